# SPI and I2C.
start
traced >/dev/null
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
finish

export TOLLGATE_CONFIG=/test/safe-bytes.toml
start
call spi_transfer '"device":"dac","data":"0f ff"' >/dev/null
call i2c_write '"device":"relays","data":"fe"' >/dev/null
finish KILL
expect "kill -9 sends the safe transfer" "$(eventually '*5a-a5*' cat $tracing/trace)" '*0f-ff*5a-a5*'
expect "and the safe message" "$(eventually '*a=020*\[ff*' cat $tracing/trace)" '*a=020*\[fe*a=020*\[ff*'
traced >/dev/null
start && call i2c_write '"device":"relays","data":"fe"' >/dev/null
kill -STOP $process
expect "a chip's time limit holds under SIGSTOP" "$(eventually '*\[ff*' cat $tracing/trace)" '*\[fe*\[ff*'
finish KILL
