//! Reads and measures source files, on every core.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use anyhow::{Result, anyhow};
use proc_macro2::{Span, TokenStream};

use super::cfg::Cfg;
use super::syntax::Syntax;
use super::tokens::{MAX_DEPTH, Scan};

/// Room for the parser at [`MAX_DEPTH`], even unoptimised. Only used pages take memory.
const STACK_BYTES: usize = 256 << 20;

/// Non-blank lines, those of them that hold more than comments, and the tokens on them.
#[derive(Default, Clone, Copy)]
pub(super) struct Lines {
    pub(super) all: usize,
    pub(super) code: usize,
    pub(super) tokens: usize,
}

#[derive(Default)]
pub(super) struct File {
    /// Its lines, grouped by the conditions on which they are built.
    pub(super) lines: BTreeMap<Vec<Cfg>, Lines>,
    pub(super) syntax: Syntax,
    pub(super) cfg_features: usize,
    /// Why it does not parse. Then only its lines count, and all as code.
    pub(super) error: Option<String>,
}

impl File {
    pub(super) fn read_all(paths: &[PathBuf]) -> Result<BTreeMap<PathBuf, Self>> {
        let next = AtomicUsize::new(0);
        let work = || {
            let mine = std::iter::from_fn(|| paths.get(next.fetch_add(1, Ordering::Relaxed)));
            mine.map(|path| (path.clone(), Self::read(path)))
                .collect::<Vec<_>>()
        };
        thread::scope(|scope| {
            let threads = thread::available_parallelism()
                .map_or(1, usize::from)
                .min(paths.len())
                .min(8);
            let spawn = |_| {
                thread::Builder::new()
                    .stack_size(STACK_BYTES)
                    .spawn_scoped(scope, work)
            };
            let mut files = BTreeMap::new();
            for worker in (0..threads).map(spawn).collect::<Result<Vec<_>, _>>()? {
                files.extend(worker.join().map_err(|_| anyhow!("the parser panicked"))?);
            }
            Ok(files)
        })
    }

    fn read(path: &Path) -> Self {
        let bytes = match std::fs::read(path) {
            Ok(bytes) => bytes,
            Err(error) => {
                return Self {
                    error: Some(format!("it cannot be read: {error}")),
                    ..Self::default()
                };
            }
        };
        let text = String::from_utf8_lossy(&bytes);
        let text = tollgate_text::without_bom(&text);
        let filled: Vec<bool> = text.lines().map(|line| !line.trim().is_empty()).collect();
        let parsed = match str::from_utf8(&bytes) {
            Ok(_) => parse(text, filled.len()),
            Err(_) => Err("it is not UTF-8".into()),
        };
        // The parser keeps a copy of every text for as long as its spans may be used.
        proc_macro2::extra::invalidate_current_thread_spans();
        match parsed {
            Ok((scan, syntax)) => Self {
                lines: group(&filled, &scan.code, &scan.tokens, &syntax),
                syntax,
                cfg_features: scan.cfg_features,
                error: None,
            },
            Err(error) => Self {
                lines: group(&filled, &filled, &[], &Syntax::default()),
                error: Some(error),
                ..Self::default()
            },
        }
    }
}

fn parse(text: &str, lines: usize) -> Result<(Scan, Syntax), String> {
    let at =
        |span: Span, error: &dyn std::fmt::Display| format!("line {}: {error}", span.start().line);
    let shebang = text
        .strip_prefix("#!")
        .is_some_and(|rest| !rest.trim_start().starts_with('['));
    let text = if shebang {
        text.trim_start_matches(|character| character != '\n')
    } else {
        text
    };
    let unbalanced = "a bracket, string or comment is not closed, or a character is not Rust";
    let tokens = text
        .parse::<TokenStream>()
        .map_err(|error| at(error.span(), &unbalanced))?;
    let scan = Scan::of(tokens.clone(), lines)
        .ok_or_else(|| format!("it nests over {MAX_DEPTH} tokens deep"))?;
    let file = syn::parse2(tokens).map_err(|error| at(error.span(), &error))?;
    Ok((scan, Syntax::of(&file)))
}

fn group(
    filled: &[bool],
    code: &[bool],
    tokens: &[usize],
    syntax: &Syntax,
) -> BTreeMap<Vec<Cfg>, Lines> {
    let mut conditions = vec![Vec::new(); filled.len()];
    for (lines, cfg) in &syntax.gates {
        let governed = conditions
            .iter_mut()
            .take(*lines.end())
            .skip(lines.start().saturating_sub(1));
        for conditions in governed {
            conditions.push(cfg);
        }
    }
    let mut groups = BTreeMap::<Vec<&Cfg>, Lines>::new();
    for (index, conditions) in conditions.into_iter().enumerate() {
        if filled.get(index) == Some(&true) {
            let lines = groups.entry(conditions).or_default();
            lines.all += 1;
            lines.code += usize::from(code.get(index) == Some(&true));
            lines.tokens += tokens.get(index).unwrap_or(&0);
        }
    }
    groups
        .into_iter()
        .map(|(conditions, lines)| (conditions.into_iter().cloned().collect(), lines))
        .collect()
}
