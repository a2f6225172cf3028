# PWM, as the kernel's driver has accepted it: the pulse and the period in nanoseconds, and whether it is enabled.
signal() { (cd "/sys/class/pwm/pwmchip0/pwm$1" && cat duty_cycle period enable | xargs); }

start
expect "a duty cycle" "$(call pwm_write '"pin":"fan","duty":0.25'), $(signal 0)" '*at duty 0.25*, 250000 1000000 1'
expect "one out of range" "$(call pwm_write '"pin":"fan","duty":0.9'), $(signal 0)" '*LAYER 3*, 250000 1000000 1'
expect "a servo's angle" "$(call pwm_write '"pin":"vent","angle":90'), $(signal 1)" '*at angle 90*, 1500000 20000000 1'
kill -STOP $process
expect "its time limit parks it under SIGSTOP" "$(eventually '1100000 *' signal 1)" "1100000 20000000 1"
before=$(signal 0)
finish KILL
expect "kill -9 stops the fan" "$before, $(eventually '0 *' signal 0)" "250000 1000000 1, 0 1000000 1"
