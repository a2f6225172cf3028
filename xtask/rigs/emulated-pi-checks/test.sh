#!/bin/sh
# Runs inside the emulated Pi. Pin levels come from the chip's registers, and bus traffic from the kernel's trace.
# Each part is a file beside this one.
# They drive pins and set the date, so they must never run on a real machine.
grep -q rig=emulated-pi /proc/cmdline || { echo "run this with: cargo xtask pi" >&2 && exit 2; }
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

# eventually PATTERN COMMAND...: waits a minute or so for the command to print that, and prints what it does then.
eventually() {
  pattern=$1 && shift
  for try in $(seq 500); do
    seen=$("$@")
    case $seen in $pattern) break ;; esac
    sleep 0.1
  done
  printf '%s\n' "$seen"
}
until_pin() { eventually "$2" pin "$1"; }

# set_input NUMBER LEVEL: QEMU lets these two registers set the level of an input too.
set_input() { devmem $((0x3f200028 - $2 * 12)) 32 $((1 << $1)); }
device() { ./tollgate --json devices | grep "\"name\":\"$1\""; }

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
keeper() { cat /proc/[0-9]*/stat 2>/dev/null | awk -v parent=$process '$2 == "(tg-keeper)" && $4 == parent { print $1 }'; }
finish() {
  if [ -n "$1" ]; then kill "-$1" $process; else exec 3>&-; fi
  wait $process 2>/dev/null
  exec 3>&- 4<&-
}

printf 'root:x:0:0::/root:/bin/sh\npi:x:1000:1000::/home/pi:/bin/sh\n' >/etc/passwd
printf 'root:x:0:\nspi:x:999:\n' >/etc/group
ln -s /test/tollgate /usr/bin/
for event in spi/spi_transfer_stop i2c/i2c_write i2c/i2c_read; do echo 1 >$tracing/events/$event/enable; done

for part in gpio limits interlocks pwm buses usb permissions example shell service; do
  echo "== $part"
  export TOLLGATE_CONFIG=/test/bench.toml
  . "./$part.sh"
done

echo "$passed passed, $failed failed"
[ $failed = 0 ]
