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

/// The kernel's budget of tokens: 115% of the 11,263 that it had at commit 89ff6f1.
const MAX_TOKENS: usize = 12_952;
/// Its budget of public items.
const MAX_PUBLIC_ITEMS: usize = 166;

const USAGE: &str = "usage: cargo xtask thickness [PATH] [OPTIONS]
  PATH            a workspace's folder or Cargo.toml [default: this workspace]
  --json          print everything as one JSON object
  --markdown      print Markdown tables
  --kernel NAME   the crate to take for the kernel
  --check         fail if the kernel is over either of its budgets
  --max-tokens N  its budget of tokens [default: that of Tollgate's kernel]
  --max-items N   its budget of public items [default: likewise]";

#[derive(Default)]
struct Options {
    path: Option<PathBuf>,
    json: bool,
    markdown: bool,
    kernel: Option<String>,
    check: bool,
    max_tokens: Option<usize>,
    max_items: Option<usize>,
}

impl Options {
    fn parse(args: &[String]) -> Result<Self> {
        let mut options = Self::default();
        let mut args = args.iter();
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
                "--max-tokens" => options.max_tokens = Some(parse_budget(arg, value()?)?),
                "--max-items" => options.max_items = Some(parse_budget(arg, value()?)?),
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
    let workspace = Workspace::find(&options.path.clone().unwrap_or_else(crate::root))?;
    let kernel = workspace.kernel(options.kernel.as_deref())?;
    let report = Report::new(&workspace, &modules::place(&workspace)?, kernel);
    print(&match (options.json, options.markdown) {
        (true, _) => serde_json::to_string_pretty(&report)? + "\n",
        (_, true) => render::render(&report, Style::Markdown),
        _ => render::render(&report, Style::Terminal),
    })?;
    if options.check {
        check(&report, &options)
    } else {
        Ok(())
    }
}

fn check(report: &Report, options: &Options) -> Result<()> {
    let kernel = report.kernel.as_ref().filter(|kernel| !kernel.guessed);
    let kernel = kernel.context(
        "no one crate is named `kernel` or `…-kernel`; say which to check with --kernel",
    )?;
    let name = &kernel.name;
    if let Some(file) = report.unparsed.iter().find(|file| file.package == *name) {
        bail!(
            "{name} cannot be checked, as {} does not parse",
            visible_line(&file.path)
        );
    }
    let max_tokens = options.max_tokens.unwrap_or(MAX_TOKENS);
    let max_items = options.max_items.unwrap_or(MAX_PUBLIC_ITEMS);
    check_budget(name, "tokens", kernel.tokens, max_tokens)?;
    check_budget(name, "public items", kernel.public_items, max_items)
}

fn check_budget(name: &str, unit: &str, count: usize, budget: usize) -> Result<()> {
    if count > budget {
        let excess = count - budget;
        bail!("{name} has {count} {unit}, {excess} over its budget of {budget}");
    }
    eprintln!("{name} has {count} {unit}, within its budget of {budget}");
    Ok(())
}

fn parse_budget(option: &str, value: &str) -> Result<usize> {
    value
        .parse()
        .with_context(|| format!("{option} takes a number"))
}

/// A reader such as `head` may leave early.
fn print(text: &str) -> Result<()> {
    match std::io::stdout().write_all(text.as_bytes()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(()),
    }
}
