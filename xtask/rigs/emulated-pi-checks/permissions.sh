# A user without permission, and a Pi without its chip.
chown 0:999 /dev/spidev0.0
report=$(su pi -c 'HOME=/tmp ./tollgate doctor')
expect "GPIO" "$report" '*gpio.led: permission denied for /dev/*'
expect "SPI" "$report" '*permission denied for /dev/spidev0.0*usermod -aG spi*'
expect "USB" "$report" '*permission denied for /dev/bus/usb/*udev rule*'

mv /dev/gpiochip0 /dev/hidden
expect "a Pi without its chip" "$(once gpio_read '"pin":"led"')" '*Raspberry Pi 3*not found*gpiochip0 ?pinctrl-bcm2835?*'
mv /dev/hidden /dev/gpiochip0
