//! Runs the gateway's load test at full size, against a release build.

use anyhow::{Context, Result, bail, ensure};

pub(crate) fn run(args: &[String]) -> Result<()> {
    let events: u32 = match args {
        [] => 10_000,
        [flag, count] if flag == "--events" => count
            .parse()
            .with_context(|| format!("{count} is not a number"))?,
        _ => bail!("usage: cargo xtask load [--events N]"),
    };
    let mut test = crate::cargo(&[
        "test",
        "--workspace",
        "--test",
        "gateway",
        "gateway::load",
        "--",
        "--nocapture",
    ]);
    test.env("TOLLGATE_LOAD_BINARY", crate::build("full", true)?)
        .env("TOLLGATE_LOAD_EVENTS", events.to_string());
    ensure!(test.status()?.success(), "the load run failed");
    Ok(())
}
