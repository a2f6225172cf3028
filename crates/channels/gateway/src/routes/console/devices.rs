//! Shows the devices, and the sensors' logs at a size that a page can plot.

use std::sync::Arc;

use axum::extract::{Query, State};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::viewer::Overseer;
use super::{Answered, Shown, present};
use crate::app::App;
use crate::sources::Series;

/// About as many points as one plot gets.
const POINTS: u64 = 240;

pub(super) async fn list(State(app): State<Arc<App>>, _: Overseer) -> Answered {
    app.with_sources(|sources, _| {
        let devices = present(&sources.devices, "devices")?.list()?;
        Ok(Shown(json!({ "devices": devices })))
    })
    .await
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Period {
    #[serde(default)]
    since: u64,
}

pub(super) async fn sensors(
    State(app): State<Arc<App>>,
    _: Overseer,
    Query(Period { since }): Query<Period>,
) -> Answered {
    app.with_sources(move |sources, _| {
        let mut plots = Vec::new();
        let logs = present(&sources.sensors, "logged sensors")?;
        logs.read(since, &mut |series| plots.extend(plot(&series)))?;
        Ok(Shown(json!({ "series": plots })))
    })
    .await
}

fn plot(series: &Series) -> Option<Value> {
    Some(json!({
        "sensor": series.sensor,
        "quantity": series.quantity,
        "unit": series.unit,
        "last": series.readings.last()?,
        "points": thinned(&series.readings),
    }))
}

/// The readings of one stretch of time.
#[derive(Serialize)]
struct Point {
    time: u64,
    low: f64,
    mean: f64,
    high: f64,
}

/// Each point keeps the extremes of the readings that it stands for, so that no spike is lost.
fn thinned(readings: &[(u64, f64)]) -> Vec<Point> {
    let times = || readings.iter().map(|(time, _)| *time);
    let span = times().max().unwrap_or(0) - times().min().unwrap_or(0);
    let stretch = span / POINTS + 1;
    let point = |readings: &[(u64, f64)]| {
        let values = || readings.iter().map(|(_, value)| *value);
        Some(Point {
            time: readings.first()?.0,
            low: values().reduce(f64::min)?,
            mean: values().sum::<f64>() / readings.len() as f64,
            high: values().reduce(f64::max)?,
        })
    };
    readings
        .chunk_by(|(one, _), (next, _)| one / stretch == next / stretch)
        .filter_map(point)
        .collect()
}
