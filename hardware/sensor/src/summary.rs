//! A stretch of the log in a few lines, so that a model has no sums to do.

use crate::clock::Local;
use crate::log::Series;
use crate::value::{round, with_unit};

const HOUR: u64 = 3600;
const DAY: u64 = 24 * HOUR;
/// The table takes the shortest of these steps that gives no more than [`MAX_STEPS`].
const STEPS: [u64; 7] = [300, 900, HOUR, 3 * HOUR, 6 * HOUR, 12 * HOUR, DAY];
const MAX_STEPS: u64 = 24;

/// The lowest, highest and mean of each value, and then a table of its range over time.
pub(crate) fn summarise(all: &[Series], from: u64, to: u64) -> String {
    let mut lines = vec![format!(
        "log from {} to {} ({})",
        Local::at(from).date_and_time(),
        Local::at(to).date_and_time(),
        Local::at(to).zone()
    )];
    lines.extend(all.iter().map(overall));
    let points = || all.iter().flat_map(|series| &series.points);
    let times = || points().map(|point| point.0);
    if let Some((first, last)) = times().min().zip(times().max()) {
        lines.extend(table(all, first, last));
    }
    lines.join("\n")
}

fn overall(series: &Series) -> String {
    let Series { name, unit, points } = series;
    let Some((lowest, highest)) = extremes(points) else {
        return format!("{name}: no readings");
    };
    let at = |(time, number)| {
        let time = Local::at(time).date_and_time();
        format!("{} at {time}", with_unit(number, unit))
    };
    let mean = points.iter().map(|point| point.1).sum::<f64>() / points.len() as f64;
    format!(
        "{name}: lowest {}, highest {}, mean {} of {}",
        at(lowest),
        at(highest),
        with_unit(round(mean), unit),
        tollgate_text::counted(points.len() as u64, "reading")
    )
}

/// Each row starts at a round local time. A gap in the log is a row too.
fn table(all: &[Series], first: u64, last: u64) -> Vec<String> {
    let needed = (last - first).div_ceil(MAX_STEPS);
    let step = STEPS.into_iter().find(|step| *step >= needed);
    let step = step.unwrap_or(needed.next_multiple_of(DAY));
    let mut start = first.saturating_sub(Local::at(first).second_of_day() % step);
    let mut rows = vec![format!("lowest to highest in each {} minutes:", step / 60)];
    while start <= last {
        let ranges = all.iter().filter_map(|Series { name, unit, points }| {
            let place = |time| points.partition_point(|point| point.0 < time);
            let (lowest, highest) = extremes(points.get(place(start)..place(start + step))?)?;
            Some(format!(
                "{name} {} to {}",
                lowest.1,
                with_unit(highest.1, unit)
            ))
        });
        let ranges = ranges.collect::<Vec<_>>().join(", ");
        let ranges = if ranges.is_empty() {
            "no readings"
        } else {
            &ranges
        };
        rows.push(format!(
            "from {}: {ranges}",
            Local::at(start).date_and_time()
        ));
        start += step;
    }
    rows
}

/// The lowest point and the highest.
fn extremes(points: &[(u64, f64)]) -> Option<((u64, f64), (u64, f64))> {
    let by_number = |one: &(u64, f64), other: &(u64, f64)| one.1.total_cmp(&other.1);
    let points = || points.iter().copied();
    points().min_by(by_number).zip(points().max_by(by_number))
}
