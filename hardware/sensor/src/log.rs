//! A sensor's log: two files of bounded size, of which the older is replaced when the newer is full.
//!
//! After a line with the version, each line is `[TIME,{"temperature °C":21.5}]`. One that a power
//! cut has torn is no longer JSON, so it cannot pass for another number.

use std::fs::File;
use std::io::{self, ErrorKind, Write};
use std::ops::RangeInclusive;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use serde_json::{Map, Value as Json, json};
use tollgate_device::replace_file;

use crate::value::Value;

const HEADER: &str = "tollgate-sensor-log 1\n";
const MAX_FILE_BYTES: u64 = 512 << 10;

/// The logged readings of one value.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Series {
    /// Such as `temperature`.
    pub name: String,
    /// Such as `°C`. It may be empty.
    pub unit: String,
    /// Each time in seconds since 1970, with its number, oldest first. A failed read leaves a gap.
    pub points: Vec<(u64, f64)>,
}

pub(crate) struct Log {
    newer: PathBuf,
    older: PathBuf,
}

impl Log {
    pub(crate) fn new(folder: &Path, sensor: &str) -> Self {
        Self {
            newer: folder.join(format!("{sensor}.log")),
            older: folder.join(format!("{sensor}.old.log")),
        }
    }

    pub(crate) fn append<'a>(
        &self,
        time: u64,
        numbers: impl Iterator<Item = (&'a Value, f64)>,
    ) -> Result<(), String> {
        let mut entry = Map::new();
        for (value, number) in numbers {
            entry.insert(value.label(), number.into());
        }
        if entry.is_empty() {
            return Ok(());
        }
        self.append_line(&format!("{}\n", json!([time, entry])))
            .map_err(|error| format!("cannot add to its log {:?}: {error}", self.newer))
    }

    pub(crate) fn read(
        &self,
        values: &[Value],
        times: RangeInclusive<u64>,
    ) -> Result<Vec<Series>, String> {
        let text = read_entries(&self.older)? + "\n" + &read_entries(&self.newer)?;
        let labels: Vec<String> = values.iter().map(Value::label).collect();
        let empty = |value: &Value| Series {
            name: value.name.clone(),
            unit: value.unit.clone(),
            points: Vec::new(),
        };
        let mut all: Vec<Series> = values.iter().map(empty).collect();
        for entry in text.lines().filter_map(|line| line.parse::<Json>().ok()) {
            let time = entry.get(0).and_then(Json::as_u64);
            let Some((time, numbers)) = time.filter(|it| times.contains(it)).zip(entry.get(1))
            else {
                continue;
            };
            for (Series { points, .. }, label) in all.iter_mut().zip(&labels) {
                if let Some(number) = numbers.get(label).and_then(Json::as_f64) {
                    // This is the end, unless the clock was set back.
                    let place = points.partition_point(|point| point.0 <= time);
                    points.insert(place, (time, number));
                }
            }
        }
        Ok(all)
    }

    fn append_line(&self, line: &str) -> io::Result<()> {
        let start = || replace_file(&self.newer, format!("{HEADER}{line}").as_bytes(), true);
        let mut file = match File::options().read(true).append(true).open(&self.newer) {
            Err(error) if error.kind() == ErrorKind::NotFound => return start(),
            file => file?,
        };
        let (mut header, mut last) = ([0; HEADER.len()], [0]);
        if file.read_exact_at(&mut header, 0).is_err() || header != HEADER.as_bytes() {
            return Err(unknown_format());
        }
        let length = file.metadata()?.len();
        if length + line.len() as u64 >= MAX_FILE_BYTES {
            std::fs::rename(&self.newer, &self.older)?;
            return start();
        }
        file.read_exact_at(&mut last, length.saturating_sub(1))?;
        let mend = if last == *b"\n" { "" } else { "\n" };
        file.write_all(format!("{mend}{line}").as_bytes())
    }
}

/// The lines after the header.
fn read_entries(file: &Path) -> Result<String, String> {
    let entries = match std::fs::read(file) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(String::new()),
        bytes => bytes.and_then(|bytes| {
            let entries = bytes.strip_prefix(HEADER.as_bytes());
            Ok(String::from_utf8_lossy(entries.ok_or_else(unknown_format)?).into())
        }),
    };
    entries.map_err(|error| format!("cannot read its log {file:?}: {error}"))
}

fn unknown_format() -> io::Error {
    io::Error::other("it is damaged, or from a newer tollgate; move it away")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::value::Item;

    fn temperature(unit: &'static str) -> [Value; 1] {
        [Value::new(&Item::named("temperature").0, &|_| Ok(unit)).unwrap()]
    }

    fn points(log: &Log, unit: &'static str) -> Vec<(u64, f64)> {
        let mut all = log.read(&temperature(unit), 0..=u64::MAX).unwrap();
        all.remove(0).points
    }

    fn append(log: &Log, time: u64, number: f64) -> Result<(), String> {
        log.append(time, temperature("°C").iter().map(|it| (it, number)))
    }

    #[test]
    fn it_keeps_the_newest_entries_in_bounded_space() {
        let folder = tempfile::tempdir().unwrap();
        let log = Log::new(folder.path(), "air");
        for time in 0..40_000 {
            append(&log, time, 21.125).unwrap();
        }
        let files = std::fs::read_dir(folder.path()).unwrap();
        let bytes: u64 = files.map(|it| it.unwrap().metadata().unwrap().len()).sum();
        assert!(bytes <= 2 * MAX_FILE_BYTES, "{bytes}");
        let kept = points(&log, "°C");
        let first = kept[0].0;
        assert!((1..28_000).contains(&first), "{first}");
        assert!(kept.iter().map(|point| point.0).eq(first..40_000));
    }

    #[test]
    fn version_1_opens_and_a_torn_line_costs_only_itself() {
        let folder = tempfile::tempdir().unwrap();
        let log = Log::new(folder.path(), "air");
        std::fs::write(&log.newer, include_str!("../tests/fixtures/log-1.log")).unwrap();
        append(&log, 1_767_146_000, 5.0).unwrap();
        let expected = [
            (1_767_146_000, 5.0),
            (1_767_146_400, 4.5),
            (1_767_146_700, -0.25),
        ];
        assert_eq!(points(&log, "°C"), expected);
        assert_eq!(points(&log, "°F"), []);
    }

    #[test]
    fn a_newer_version_is_left_alone() {
        let folder = tempfile::tempdir().unwrap();
        let log = Log::new(folder.path(), "air");
        std::fs::write(&log.newer, "tollgate-sensor-log 2\n").unwrap();
        assert!(append(&log, 1, 1.0).unwrap_err().contains("newer"));
        assert!(log.read(&[], 0..=1).unwrap_err().contains("newer"));
    }
}
