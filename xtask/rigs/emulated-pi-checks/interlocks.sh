# An output that requires an input, and excludes another output.
fill='"pin":"fill","state":"on"' drain='"pin":"drain","state":"on"'
start
expect "an empty tank refuses it" "$(call gpio_write "$fill"), $(pin 5)" '*only while tank is on*, input'
set_input 22 1
expect "a full one does not" "$(call gpio_write "$fill"), $(pin 5)" '*fill is on*, drives 1'
expect "the excluded output is refused" "$(call gpio_write "$drain"), $(pin 6)" '*never on together*, input'
expect "in another process too" "$(once gpio_write "$drain"), $(pin 6)" '*never on together*, input'
kill -STOP $process
set_input 22 0
expect "it is cut when the tank empties, under SIGSTOP" "$(until_pin 5 "drives 0")" "drives 0"
kill -CONT $process
expect "then the other may run" "$(call gpio_write "$drain"), $(pin 6)" '*drain is on*, drives 1'
finish
