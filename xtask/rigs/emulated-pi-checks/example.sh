# The manual's example.
./tollgate --config config.toml --json run --replay blink.jsonl "Blink the LED" >/tmp/report 2>/dev/null </dev/null &
levels=$(level 17; while [ ! -s /tmp/report ] && kill -0 $! 2>/dev/null; do level 17; done; level 17)
expect "the LED lights" "$(echo "$levels" | uniq | tr -d '\n')" '01*0'
wait $!
expect "and the turn ends well" "$?, $(cat /tmp/report)" '0, *5 times, and is off*'
