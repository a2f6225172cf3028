//! `cargo xtask thickness`: how much code a Cargo workspace has, and where. It builds and fetches
//! nothing.

mod cfg;
mod features;
mod file;
mod modules;
mod render;
mod report;
mod syntax;
mod tokens;
mod workspace;

use std::io::{ErrorKind, Write};
use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use render::Style;
use report::Report;
use tollgate_text::visible_line;
use workspace::Workspace;

/// The most lines of code that the kernel may have, without tests, comments and blanks.
const BUDGET: usize = 1200;

const USAGE: &str = "usage: cargo xtask thickness [PATH] [OPTIONS]
  PATH            a workspace's folder or Cargo.toml [default: this workspace]
  --json          print everything as one JSON object
  --markdown      print Markdown tables
  --kernel NAME   the crate to take for the kernel
  --check         fail if the kernel has more lines of code than its budget
  --budget N      that budget [default: 1200]";

#[derive(Default)]
struct Options {
    path: Option<PathBuf>,
    json: bool,
    markdown: bool,
    kernel: Option<String>,
    check: bool,
    budget: Option<usize>,
}

impl Options {
    fn parse(args: &[String]) -> Result<Self> {
        let (mut options, mut args) = (Self::default(), args.iter());
        while let Some(arg) = args.next() {
            let mut value = || {
                args.next()
                    .with_context(|| format!("{arg} needs a value\n{USAGE}"))
            };
            match arg.as_str() {
                "--json" => options.json = true,
                "--markdown" => options.markdown = true,
                "--check" => options.check = true,
                "--kernel" => options.kernel = Some(value()?.clone()),
                "--budget" => {
                    options.budget = Some(
                        value()?
                            .parse()
                            .context("--budget takes a number of lines")?,
                    )
                }
                path if !path.starts_with('-') && options.path.is_none() => {
                    options.path = Some(path.into())
                }
                _ => bail!("unexpected argument {arg:?}\n{USAGE}"),
            }
        }
        ensure!(
            !(options.json && options.markdown),
            "give --json or --markdown, not both"
        );
        Ok(options)
    }
}

pub(crate) fn run(args: &[String]) -> Result<()> {
    if args.iter().any(|arg| arg == "--help" || arg == "-h") {
        return print(&format!("{USAGE}\n"));
    }
    let options = Options::parse(args)?;
    let workspace = Workspace::find(&options.path.unwrap_or_else(crate::root))?;
    let kernel = workspace.kernel(options.kernel.as_deref())?;
    let report = Report::new(&workspace, &modules::place(&workspace)?, kernel);
    print(&match (options.json, options.markdown) {
        (true, _) => serde_json::to_string_pretty(&report)? + "\n",
        (_, true) => render::render(&report, Style::Markdown),
        _ => render::render(&report, Style::Terminal),
    })?;
    if options.check {
        check(&report, options.budget.unwrap_or(BUDGET))
    } else {
        Ok(())
    }
}

fn check(report: &Report, budget: usize) -> Result<()> {
    let kernel = report.kernel.as_ref().filter(|kernel| !kernel.guessed);
    let kernel = kernel.context(
        "no one crate is named `kernel` or `…-kernel`; say which to check with --kernel",
    )?;
    let (name, lines) = (&kernel.name, kernel.code_lines);
    if let Some(file) = report.unparsed.iter().find(|file| file.package == *name) {
        bail!(
            "{name} cannot be checked, as {} does not parse",
            visible_line(&file.path)
        );
    }
    ensure!(
        lines <= budget,
        "{name} has {lines} lines of code, {} over its budget of {budget}",
        lines - budget
    );
    eprintln!("{name} has {lines} lines of code, within its budget of {budget}");
    Ok(())
}

/// A reader such as `head` may leave early.
fn print(text: &str) -> Result<()> {
    match std::io::stdout().write_all(text.as_bytes()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(()),
    }
}
