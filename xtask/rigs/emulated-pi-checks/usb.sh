# USB, and then the same adapter as a serial port.
start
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

export TOLLGATE_CONFIG=/test/safe-bytes.toml
exec 5</dev/board
start && call serial_write '"port":"motor","text":"GO"' >/dev/null
finish KILL
expect "kill -9 sends a port its safe text" "$(timeout 30 grep -m 1 STOP <&5)" STOP
exec 5<&-
