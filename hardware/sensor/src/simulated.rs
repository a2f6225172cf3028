//! A sensor of the simulated board. Its trace holds finished values, as `temperature=21.5`.

use tollgate_device::SimulatedPart;
use tollgate_kernel::Error;

use crate::value::{Value, parse_number};

/// What `value` was last set to.
pub(crate) fn read(part: &SimulatedPart, sensor: &str, value: &Value) -> Result<f64, String> {
    let step = part.setting().map_err(|error| error.to_string())?;
    let number = step.and_then(|step| find(&step.value, &value.name));
    number.ok_or_else(|| {
        let name = &value.name;
        format!("it has no value yet; run `tollgate --simulate devices set {sensor} {name}=NUMBER`")
    })
}

/// Takes `name=number` for any of the values, or a bare number for the first. The rest stay.
pub(crate) fn set(part: &SimulatedPart, values: &[Value], text: &str) -> Result<(), Error> {
    part.set(text, &|text| {
        let mut given = Vec::new();
        for word in text.split([' ', ',']).filter(|word| !word.is_empty()) {
            let (value, number) = match word.split_once('=') {
                Some((name, number)) => (values.iter().find(|it| it.name == name), number),
                None => (values.first().filter(|_| word == text.trim()), word),
            };
            let (value, number) = value
                .zip(parse_number(number))
                .ok_or_else(|| usage(values))?;
            given.push((&value.name, number));
        }
        if given.is_empty() {
            return Err(usage(values));
        }
        let history = part.input.after(None).map_err(Error::new)?;
        let line = values.iter().filter_map(|Value { name, .. }| {
            let new = given.iter().rev().find(|it| it.0 == name).map(|it| it.1);
            let old = || history.iter().rev().find_map(|it| find(&it.value, name));
            Some(format!("{name}={}", new.or_else(old)?))
        });
        Ok(line.collect::<Vec<_>>().join(" "))
    })
}

fn find(line: &str, name: &str) -> Option<f64> {
    let mut pairs = line.split(' ').filter_map(|word| word.split_once('='));
    parse_number(pairs.find(|pair| pair.0 == name)?.1)
}

fn usage(values: &[Value]) -> Error {
    let pairs: Vec<String> = values
        .iter()
        .map(|it| it.name.clone() + "=NUMBER")
        .collect();
    let pairs = pairs.join(" ");
    Error::new(format!("give a number, any of \"{pairs}\", or unplugged"))
}
