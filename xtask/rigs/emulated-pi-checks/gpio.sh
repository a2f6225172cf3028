# Pins, and their safe state after each signal.
expect "doctor sees the pins" "$(./tollgate doctor)" '*gpio.led: output on BCM 17*'
./tollgate check '{"tool":"gpio_write","args":{"pin":"led","state":"on"}}' >/dev/null
expect "doctor and check leave a pin alone" "$(pin 17)" input
start
expect "a write has a receipt" "$(call gpio_write '"pin":"led","state":"on"')" '*"receipt":"tg-*'
expect "the pin is high" "$(pin 17)" "drives 1"
expect "a read says so, and leaves it an output" "$(call gpio_read '"pin":"led"'), $(pin 17)" '*led is on*, drives 1'
expect "a second process cannot drive it" "$(once gpio_write '"pin":"led","state":"on"')" '*another tollgate process*'
expect "it can read it, and its exit changes nothing" "$(once gpio_read '"pin":"led"'), $(pin 17)" '*is on*, drives 1'
call gpio_write '"pin":"relay","state":"on"' >/dev/null
call gpio_write '"pin":"lamp","state":"on"' >/dev/null
expect "an active-low relay is on at low" "$(pin 24)" "drives 0"
finish TERM
expect "SIGTERM leaves the safe states" "$(pin 17), $(pin 24)" "drives 0, drives 1"
expect "a pin that holds its level stays on" "$(pin 25)" "drives 1"

for signal in INT HUP QUIT ""; do
  start && call gpio_write '"pin":"led","state":"on"' >/dev/null
  before=$(pin 17)
  finish "$signal"
  expect "${signal:-the end of input} switches it off" "$before, $(pin 17)" "drives 1, drives 0"
done

start && send gpio_pulse '"pin":"led","ms":500000'
before=$(until_pin 17 "drives 1")
finish TERM
expect "SIGTERM ends a pulse" "$before, $(pin 17)" "drives 1, drives 0"

start && call gpio_write '"pin":"led","state":"on"' >/dev/null
before=$(pin 17)
kill -TSTP $process
expect "Ctrl-Z switches it off" "$before, $(until_pin 17 "drives 0")" "drives 1, drives 0"
sleep 2 && kill -CONT $process
call gpio_write '"pin":"led","state":"on"' >/dev/null
before=$(pin 17)
./tollgate stop >/dev/null 2>&1
expect "tollgate stop switches it off" "$before, $(until_pin 17 "drives 0")" "drives 1, drives 0"
./tollgate resume >/dev/null 2>&1

call gpio_write '"pin":"pump","state":"on"' >/dev/null
expect "the longest on-time holds with no call" "$(pin 23), $(until_pin 23 "drives 0")" "drives 1, drives 0"
expect "then the pump must rest" "$(call gpio_write '"pin":"pump","state":"on"')" '*LAYER 3*max_on_secs*'
expect "the UART keeps its pin" "$(call gpio_write '"pin":"uart","state":"on"'), $(pin 14)" '*is in use*, other'
expect "a low input" "$(call gpio_read '"pin":"button"')" '*button is on*'
set_input 27 1
expect "a high input" "$(call gpio_read '"pin":"button"')" '*button is off*'
expect "a wait times out" "$(call gpio_wait '"pin":"button","timeout_ms":100')" '*no change in 0.1 s*'
finish
