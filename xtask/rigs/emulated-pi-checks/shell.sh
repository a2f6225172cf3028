# The guide's last step, as an ordinary user.
mkdir -p /home/pi/tollgate && echo private >/home/pi/diary && chown -R pi /home/pi
as_pi() { su pi -c "unset TOLLGATE_CONFIG; cd ~/tollgate && $1" </dev/null 2>&1; }

expect "the sandbox passes its self-test" "$(as_pi 'tollgate doctor' | grep '^[^a-z]*\(ok\)* *sandbox')" '*namespaces*'
expect "a command runs" "$(as_pi 'tollgate call -- uname -m')" '*aarch64*'
as_pi 'echo "echo made >made; cat /home/pi/diary; echo spoilt >/home/pi/diary" >script'
said=$(as_pi 'tollgate --autonomy full call -- sh script')
expect "it writes in the workspace" "$(cat /home/pi/tollgate/made)" made
expect "and reaches nothing beside it" "$(echo "$said" | grep -c private), $(cat /home/pi/diary)" "0, private"
