# Triggers, in the shipped unit under a real systemd.
export TOLLGATE_CONFIG=/test/service.toml XDG_RUNTIME_DIR=/run/user/0
units=/root/.config/systemd/user
mkdir -p /run/systemd/system $XDG_RUNTIME_DIR $units/tollgate.service.d /sys/fs/cgroup/user
cp tollgate.service $units/
printf '[Service]\nWatchdogSec=20\nStandardOutput=append:/tmp/serve.log\n' >$units/tollgate.service.d/rig.conf
sh -c 'echo $$ >/sys/fs/cgroup/user/cgroup.procs; exec /lib/systemd/systemd --user' >/dev/null 2>&1 &
eventually running sh -c 'systemctl --user is-system-running 2>&1' >/dev/null

unit() { systemctl --user show tollgate --value --property "$1"; }
# open_door STARTS: gives the input an edge, once the service has been started so often and watches it.
open_door() {
  eventually "$1" grep -c 'trigger:door watches' /tmp/serve.log >/dev/null
  set_input 26 1 && until_pin 17 "drives 1" && set_input 26 0
}

expect "the thermal sensor gives a value" "$(once sensor_read '"sensor":"cpu"')" '*25.*°C*'
systemctl --user start tollgate
expect "serve tells systemd that it is ready" "$(unit ActiveState)" active
expect "a threshold starts a fixed call" "$(until_pin 16 "drives 1")" "drives 1"
expect "which meets the device's limit" "$(until_pin 16 "drives 0")" "drives 0"
expect "an edge starts one too" "$(open_door 1)" "drives 1"
sleep 25
expect "the watchdog is fed" "$(unit NRestarts), $(pin 17)" "0, drives 1"

kill -STOP "$(unit MainPID)"
expect "it ends a frozen serve" "$(until_pin 17 "drives 0"), $(eventually 1 unit NRestarts)" "drives 0, 1"
expect "the new one works, and gives the fan no new time" "$(open_door 2), $(pin 16)" "drives 1, drives 0"

process=$(unit MainPID)
kill -STOP $process && kill -KILL "$(keeper)" $process
expect "the unit makes safe what two killed processes left on" "$(until_pin 17 "drives 0")" "drives 0"
before=$(open_door 3)
systemctl --user stop tollgate
expect "so does stopping it" "$before, $(pin 17), $(unit Result)" "drives 1, drives 0, success"
expect "the audit log names the trigger" "$(./tollgate --json audit show)" '*trigger:door*'
[ $failed = 0 ] || cat /tmp/serve.log
