# The limits and the safe state, through kills, freezes, new processes and changes of the date.
switch_on() { call gpio_write "\"pin\":\"$1\",\"state\":\"on\"" >/dev/null; }

start && switch_on led
before=$(pin 17)
finish KILL
expect "kill -9 switches it off" "$before, $(until_pin 17 "drives 0")" "drives 1, drives 0"

start && switch_on led
before=$(pin 17)
echo 1000 >/proc/$process/oom_score_adj && echo f >/proc/sysrq-trigger
expect "so does the out-of-memory killer" "$before, $(until_pin 17 "drives 0")" "drives 1, drives 0"
finish
expect "which did strike" "$(dmesg)" '*Out of memory: Killed process*(tollgate)*'

for signal in KILL STOP; do
  start && switch_on led
  before=$(pin 17)
  kill -$signal "$(keeper)"
  expect "SIG$signal of the keeper switches it off" "$before, $(until_pin 17 "drives 0")" "drives 1, drives 0"
  finish
done

start && switch_on led
kill -STOP $process && kill -KILL "$(keeper)" && finish KILL
before=$(pin 17)
./tollgate call </dev/null
expect "after both are killed, the next start switches it off" "$before, $(pin 17)" "drives 1, drives 0"

start && switch_on mist
kill -STOP $process
expect "max_on_secs holds under SIGSTOP" "$(pin 12), $(until_pin 12 "drives 0")" "drives 1, drives 0"
finish KILL
expect "the next process must let it rest" "$(once gpio_write '"pin":"mist","state":"on"')" '*LAYER 3*rest_secs*'
expect "devices says why" "$(device mist)" '*its time was up*'

dose='"pin":"dose","ms":4000'
expect "a loop of calls ends at the daily total" "$(for n in 1 2 3; do once gpio_pulse "$dose"; done)" \
  '*was on*was on*max_on_secs_per_day*'
for day in 2031-01-01 2030-01-01; do
  date -s "$day 12:00" >/dev/null
  expect "the date $day gives nothing back" "$(once gpio_pulse "$dose")" '*max_on_secs_per_day*'
done
