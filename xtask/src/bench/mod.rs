//! Measures each piece of work beside its baseline, in the same run. docs/benchmarks.md gives the
//! method.

mod billing;
mod data;
mod exec;
mod long;
mod model;
mod network;
mod processes;
mod rig;
mod serve;
mod undo;

use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};

use self::rig::Rig;

type Bench = fn(&Rig) -> Result<Vec<Row>>;

const BENCHES: [(&str, Bench); 14] = [
    ("turn", processes::turn),
    ("start", processes::start),
    ("check", processes::check),
    ("shell", processes::shell),
    ("project", processes::project),
    ("proxy", network::proxy),
    ("exec", exec::exec),
    ("receipt", data::receipt),
    ("audit", data::audit),
    ("search", data::search),
    ("memory", data::memory),
    ("serve", serve::serve),
    ("long", long::long),
    ("undo", undo::undo),
];

/// One line of the table.
struct Row {
    work: String,
    ours: String,
    baseline: String,
    /// What is held to the target: a ratio, or else megabytes.
    figure: f64,
    unit: &'static str,
    /// The most that the figure should be.
    target: Option<f64>,
}

impl Row {
    fn ratio(work: &str, baseline: &str, [ours, theirs]: [f64; 2], target: Option<f64>) -> Self {
        let baseline = format!("{baseline}: {}", time(theirs));
        Self {
            work: work.into(),
            ours: time(ours),
            baseline,
            figure: ours / theirs,
            unit: "x",
            target,
        }
    }

    fn memory(work: &str, figure: f64, target: Option<f64>) -> Self {
        Self {
            work: work.into(),
            ours: String::new(),
            baseline: String::new(),
            figure,
            unit: " MB",
            target,
        }
    }

    fn print(&self) {
        let Self {
            work,
            ours,
            baseline,
            figure,
            unit,
            target,
        } = self;
        let verdict = |most: f64| {
            format!(
                "{most}{unit}, {}",
                if *figure <= most { "met" } else { "**missed**" }
            )
        };
        println!(
            "| {work} | {ours} | {baseline} | {figure:.2}{unit} | {} |",
            target.map(verdict).unwrap_or_default()
        );
    }
}

fn time(seconds: f64) -> String {
    format!("{:.2?}", std::time::Duration::from_secs_f64(seconds))
}

pub(crate) fn run(args: &[String]) -> Result<()> {
    let (mut args, mut wanted, mut lines) = (args.iter(), Vec::new(), None);
    let mut binary = None;
    while let Some(arg) = args.next() {
        match BENCHES.iter().find(|(name, _)| name == arg) {
            Some(bench) => wanted.push(*bench),
            None if arg == "--lines" => {
                lines = Some(PathBuf::from(args.next().context("--lines needs a file")?))
            }
            None if arg == "--binary" => {
                let file = args.next().context("--binary needs a file")?;
                binary = Some(std::fs::canonicalize(file).with_context(|| file.clone())?);
            }
            None => bail!(
                "usage: cargo xtask bench [--lines FILE] [--binary FILE] [{}]…",
                BENCHES.map(|(name, _)| name).join("|")
            ),
        }
    }
    let rig = match binary {
        Some(binary) => Rig::of(binary, lines),
        None => Rig::new(lines)?,
    };
    println!("| Work | Tollgate | Baseline | Result | Target |\n|---|--:|---|--:|---|");
    let mut failed = 0;
    for (name, bench) in if wanted.is_empty() {
        BENCHES.into()
    } else {
        wanted
    } {
        match bench(&rig) {
            Ok(rows) => rows.iter().for_each(Row::print),
            Err(error) => {
                eprintln!("{name} could not be measured: {error:#}");
                failed += 1;
            }
        }
    }
    ensure!(
        failed == 0,
        "{failed} of the benchmarks could not be measured"
    );
    Ok(())
}
