#!/bin/sh
# Runs inside the emulated Pi. Pin levels come from the chip's registers, and bus traffic from the kernel's trace.
export TOLLGATE_CONFIG=/test/bench.toml
tracing=/sys/kernel/debug/tracing
passed=0 failed=0

# expect WHAT TEXT PATTERN
expect() {
  case $2 in
    $3) passed=$((passed + 1)) && echo "ok    $1" ;;
    *) failed=$((failed + 1)) && echo "FAIL  $1: wanted $3, got $2" ;;
  esac
}

level() { echo $(($(devmem 0x3f200034) >> $1 & 1)); }
mode() { echo $(($(devmem $((0x3f200000 + $1 / 10 * 4))) >> ($1 % 10 * 3) & 7)); }
pin() { case $(mode "$1") in 0) echo input ;; 1) echo "drives $(level "$1")" ;; *) echo other ;; esac; }
traced() { grep -v '^#' $tracing/trace; : >$tracing/trace; }

# until_pin NUMBER STATE: waits up to about 30 s, and prints what the pin does then.
until_pin() {
  for try in $(seq 300); do [ "$(pin "$1")" = "$2" ] && break; sleep 0.1; done
  pin "$1"
}

# One process for one call.
once() { ./tollgate --json call "{\"tool\":\"$1\",\"args\":{$2}}" </dev/null; }

# One process for many: `start`, then `call` for each, then `finish` with a signal or none.
start() {
  rm -f /tmp/in /tmp/out && mkfifo /tmp/in /tmp/out
  ./tollgate --json call </tmp/in >/tmp/out &
  process=$!
  exec 3>/tmp/in 4</tmp/out
}
send() { echo "{\"tool\":\"$1\",\"args\":{$2}}" >&3; }
call() { send "$@" && read -r reply <&4 && printf '%s\n' "$reply"; }
finish() {
  if [ -n "$1" ]; then kill "-$1" $process; else exec 3>&-; fi
  wait $process 2>/dev/null
  exec 3>&- 4<&-
}

echo "GPIO"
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
call gpio_write '"pin":"led","state":"on"' >/dev/null
finish KILL
expect "kill -9 switches it off" "$(until_pin 17 "drives 0")" "drives 0"
start

call gpio_write '"pin":"pump","state":"on"' >/dev/null
expect "the longest on-time holds with no call" "$(pin 23), $(until_pin 23 "drives 0")" "drives 1, drives 0"
expect "then the pump must rest" "$(call gpio_write '"pin":"pump","state":"on"')" '*LAYER 3*max_on_secs*'
expect "the UART keeps its pin" "$(call gpio_write '"pin":"uart","state":"on"'), $(pin 14)" '*is in use*, other'
expect "a low input" "$(call gpio_read '"pin":"button"')" '*button is on*'
devmem 0x3f20001c 32 $((1 << 27))
expect "a high input" "$(call gpio_read '"pin":"button"')" '*button is off*'
expect "a wait times out" "$(call gpio_wait '"pin":"button","timeout_ms":100')" '*no change in 0.1 s*'

echo "SPI and I2C"
for event in spi/spi_transfer_stop i2c/i2c_write i2c/i2c_read; do echo 1 >$tracing/events/$event/enable; done
expect "a transfer" "$(call spi_transfer '"device":"display","data":"de ad be ef","read":1')" '*"00 00 00 00 00"*'
expect "the kernel sent its bytes" "$(traced)" '*len=5 tx=?de-ad-be-ef-00?*'
large='"device":"display","data":"01","read":4999'
expect "too large a transfer sends nothing" "$(call spi_transfer "$large")|$(traced)" '*limit of 4096*bufsiz*|'
call spi_transfer "$large,\"split\":true" >/dev/null
expect "it is split on request" "$(traced)" '*len=4096*len=904*'
expect "a bus that is not enabled" "$(call spi_transfer '"device":"absent","data":"01"')" '*raspi-config nonint do_spi*'
expect "an I2C write" "$(call i2c_write '"device":"sensor","data":"01 60"')|$(traced)" '*wrote 2*|*a=048*?01-60?*'
expect "an I2C read" "$(call i2c_read '"device":"sensor","register":5,"length":2')|$(traced)" '*"00 00"*|*?05?*i2c_read*l=2*'
expect "a scan" "$(call i2c_scan '"device":"sensor"')" '*"0x48 answers"*'
expect "a missing chip" "$(call i2c_read '"device":"silent","length":1')" '*no chip answers at 0x48*'

echo "USB and serial"
adapter=$(dirname "$(grep -l 0403 /sys/bus/usb/devices/*/idVendor)")
expect "the list" "$(call usb_list)" '*echo: 0403:6001*QEMU USB SERIAL*'
expect "the endpoints" "$(call usb_describe '"device":"echo"')" '*(0x81): bulk in*(0x02): bulk out*'
descriptor='"device":"echo","request_type":128,"request":6,"value":256,"length":18'
expect "a control read" "$(call usb_control "$descriptor")" '*"12 01 *03 04 01 60*'
expect "a control write" "$(call usb_control '"device":"echo","request_type":64,"request":9,"value":4')" '*sent 0 bytes*'
expect "a bulk write" "$(call usb_bulk '"device":"echo","endpoint":2,"data":"68 69 00 ff"')" '*sent 4 bytes*'
expect "its echo" "$(call usb_bulk '"device":"echo","endpoint":129,"length":64')" '*68 69 00 ff"*'

# until_file PATTERN: waits up to about 30 s.
until_file() {
  for try in $(seq 300); do ls -d $1 >/dev/null 2>&1 && break; sleep 0.1; done
  sleep 1
}

# Without its driver, the hub drops the adapter.
printf 1-1:1.0 >/sys/bus/usb/drivers/hub/unbind
expect "unplugged" "$(call usb_describe '"device":"echo"')" '*not plugged in*'
printf 1-1:1.0 >/sys/bus/usb/drivers/hub/bind
until_file "$adapter/*:1.0"
expect "plugged in again" "$(call usb_control "$descriptor")" '*"12 01 *'

insmod /mod/usbserial.ko && insmod /mod/ftdi_sio.ko
expect "a driver keeps its device" "$(call usb_bulk '"device":"echo","endpoint":2,"data":"00"')" '*detach_driver*'
ln -s /dev/ttyUSB0 /dev/board
expect "the ports" "$(call serial_list)" '*board: /dev/board, 115200 baud, present*'
ping='"port":"board","text":"PING\u000a","until":"\u000a","timeout_ms":20000'
expect "a serial echo" "$(call serial_write "$ping")" '*"PING?n"*'
# This removes the port, and makes a new one. QEMU would crash if the hub dropped the adapter during a transfer.
echo 0 >"$adapter/authorized"
echo 1 >"$adapter/authorized"
until_file "/dev/ttyUSB?" && ln -sf /dev/ttyUSB? /dev/board
expect "and another after it is plugged in again" "$(call serial_write "$ping")" '*"PING?n"*'
finish

echo "A user without permission"
printf 'pi:x:1000:1000::/tmp:/bin/sh\n' >/etc/passwd && printf 'root:x:0:\nspi:x:999:\n' >/etc/group
chown 0:999 /dev/spidev0.0
report=$(su pi -c 'HOME=/tmp ./tollgate doctor')
expect "GPIO" "$report" '*gpio.led: permission denied for /dev/*'
expect "SPI" "$report" '*permission denied for /dev/spidev0.0*usermod -aG spi*'
expect "USB" "$report" '*permission denied for /dev/bus/usb/*udev rule*'

echo "The manual's example"
./tollgate --config config.toml --json run --replay blink.jsonl "Blink the LED" >/tmp/report 2>/dev/null </dev/null &
levels=$(level 17; while [ ! -s /tmp/report ] && kill -0 $! 2>/dev/null; do level 17; done; level 17)
expect "the LED lights" "$(echo "$levels" | uniq | tr -d '\n')" '01*0'
wait $!
expect "and the turn ends well" "$?, $(cat /tmp/report)" '0, *5 times, and is off*'

mv /dev/gpiochip0 /dev/hidden
expect "a Pi without its chip" "$(once gpio_read '"pin":"led"')" '*Raspberry Pi 3*not found*gpiochip0 ?pinctrl-bcm2835?*'

echo "$passed passed, $failed failed"
[ $failed = 0 ]
