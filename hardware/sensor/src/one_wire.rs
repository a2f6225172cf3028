//! The answer of a 1-Wire thermometer, such as the DS18B20.

/// Unlike the file `temperature`, this one shows the checksum's verdict and the chip's bytes.
pub(crate) const FILE: &str = "w1_slave";
/// How the id of each DS18B20 starts.
pub(crate) const DS18B20_FAMILY: &str = "28-";
const AFTER_RESET: &str = "it gave 85 °C, its value after a reset; check its power";

/// Reads two lines such as these:
///
/// ```text
/// 72 01 4b 46 7f ff 0e 10 57 : crc=57 YES
/// 72 01 4b 46 7f ff 0e 10 57 t=23125
/// ```
pub(crate) fn millidegrees(text: &str) -> Result<f64, &'static str> {
    let no_answer = "the probe did not answer; check the wiring";
    let (verdict, reading) = text.split_once('\n').ok_or(no_answer)?;
    // After a failed checksum, the second line still holds the last good value.
    if !verdict.trim_end().ends_with("YES") {
        return Err("its checksum failed; check the wiring and the pull-up resistor");
    }
    // A data line that is held low reads as zeros, whose checksum is right.
    if verdict.split(' ').take(9).all(|byte| byte == "00") {
        return Err("it sent only zeros; check the wiring and the pull-up resistor");
    }
    let (_, number) = reading.split_once("t=").ok_or(no_answer)?;
    check(number.trim().parse::<i32>().map_err(|_| no_answer)?.into())
}

/// The temperature, if a working chip could have given it.
pub(crate) fn check(millidegrees: f64) -> Result<f64, &'static str> {
    match millidegrees {
        85_000.0 => Err(AFTER_RESET),
        -55_000.0..=125_000.0 => Ok(millidegrees),
        _ => Err("it gave a value that it cannot measure; check its power"),
    }
}
