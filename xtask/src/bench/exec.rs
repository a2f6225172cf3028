//! What it costs to start a confined program from nothing.

use anyhow::{Result, ensure};

use super::Row;
use super::rig::{Place, Rig, race};
use crate::output;

const BWRAP: &str = "--unshare-all --ro-bind / / --dev /dev --proc /proc /bin/true";

pub(super) fn exec(rig: &Rig) -> Result<Vec<Row>> {
    let place = Place::new(&rig.full, "")?;
    let reader = |argv: &[&str]| {
        let args = [&["--autonomy", "readonly", "exec", "--"], argv].concat();
        place.program(&rig.full, &args)
    };
    ensure!(
        output(&mut reader(&["touch", "new"])).is_err() && !place.path("ws/new").exists(),
        "the reader was not confined"
    );
    let mut bwrap = place.program("bwrap", &Vec::from_iter(BWRAP.split(' ')));
    let writer = place.program(&rig.full, &["exec", "--", "/bin/true"]);
    let cases = [
        ("a reader", reader(&["/bin/true"]), Some(1.0)),
        ("a writer, with its checkpoint", writer, None),
    ];
    let mut rows = Vec::new();
    for (what, mut exec, target) in cases {
        let times = race(300, || output(&mut exec), || output(&mut bwrap))?;
        let work = format!("A cold `exec` of {what}");
        rows.push(Row::ratio(&work, "`bwrap --unshare-all`", times, target));
    }
    Ok(rows)
}
