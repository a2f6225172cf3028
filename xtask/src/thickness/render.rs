//! The report for people: tables with bars, for a terminal or in Markdown.

use tollgate_text::visible_line;

use super::report::{Counts, Report, divide};

const BAR: usize = 16;
/// Longer lists are cut here; `--json` has them whole.
const MOST_ROWS: usize = 40;

#[derive(Clone, Copy)]
pub(super) enum Style {
    Terminal,
    Markdown,
}

type Row = Vec<String>;

pub(super) fn render(report: &Report, style: Style) -> String {
    let most = report
        .crates
        .first()
        .map_or(0, |member| member.counts.lines);
    let crates = report
        .crates
        .iter()
        .map(|member| counts(&member.name, &member.counts, bar(member.counts.lines, most)));
    let crates = crates
        .chain([counts("total", &report.total, String::new())])
        .collect();
    let columns = [
        "crate",
        "files",
        "lines",
        "source",
        "tests",
        "traits",
        "trait impls",
        "inherent",
        "features",
        "cfg",
        "",
    ];

    let most = report.largest_files.first().map_or(0, |file| file.lines);
    let files = report
        .largest_files
        .iter()
        .map(|file| vec![file.path.clone(), number(file.lines), bar(file.lines, most)]);

    let most = report
        .feature_lines
        .first()
        .map_or(0, |feature| feature.lines);
    let features = report.feature_lines.iter().map(|feature| {
        let name = format!("{}/{}", feature.package, feature.name);
        vec![
            name,
            number(feature.lines),
            number(feature.crates.len()),
            number(feature.gated_lines),
            bar(feature.lines, most),
        ]
    });

    let unparsed = report
        .unparsed
        .iter()
        .map(|file| vec![file.path.clone(), file.error.clone()]);
    let left_out = report
        .left_out
        .iter()
        .map(|one| vec![one.path.clone(), one.reason.clone()]);
    let parts = [
        style.table(&columns, crates),
        findings(report)
            .iter()
            .map(|line| format!("- {}\n", style.text(line)))
            .collect(),
        style.list(&["largest files", "lines", ""], files.collect()),
        style.list(
            &[
                "feature",
                "lines it pulls in",
                "crates",
                "lines it gates",
                "",
            ],
            features.collect(),
        ),
        style.list(
            &["not parsed; its lines still count", "why"],
            unparsed.collect(),
        ),
        style.list(&["left out", "why"], left_out.collect()),
    ];
    parts
        .into_iter()
        .filter(|part| !part.is_empty())
        .collect::<Vec<_>>()
        .join("\n")
}

fn counts(name: &str, counts: &Counts, bar: String) -> Row {
    let Counts {
        files,
        lines,
        source_lines,
        test_lines,
        traits,
        trait_impls,
        inherent_impls,
        ..
    } = *counts;
    let figures = [
        files,
        lines,
        source_lines,
        test_lines,
        traits,
        trait_impls,
        inherent_impls,
    ];
    let figures = figures
        .into_iter()
        .chain([counts.features, counts.cfg_features])
        .map(number);
    [name.into()]
        .into_iter()
        .chain(figures)
        .chain([bar])
        .collect()
}

fn findings(
    Report {
        total,
        ratio,
        kernel,
        ..
    }: &Report,
) -> [String; 3] {
    let one_to = |ratio: Option<f64>| {
        ratio
            .map(|ratio| format!(" (1 : {ratio:.1})"))
            .unwrap_or_default()
    };
    let (traits, impls, in_macros) = (
        number(total.traits),
        number(total.impls),
        number(total.impls_in_macros),
    );
    let all = one_to(ratio.impls_per_trait);
    let own = one_to(divide(ratio.own_trait_impls, ratio.own_traits));
    let (own_traits, own_impls) = (number(ratio.own_traits), number(ratio.own_trait_impls));
    let kernel = kernel.as_ref().map(|kernel| {
        let guess = if kernel.guessed {
            " (a guess, as most members depend on it; --kernel names another)"
        } else {
            ""
        };
        let (code, breadth) = (number(kernel.code_lines), number(kernel.breadth_lines));
        let share = 100.0 * kernel.share.unwrap_or(0.0);
        format!(
            "Kernel {}{guess}: {code} lines of code, {share:.1}% of all, with {breadth} around it.",
            kernel.name
        )
    });
    [
        format!(
            "Traits to impl blocks: {traits} to {impls}{all}, with {in_macros} more impl blocks inside macros."
        ),
        format!("Its own traits to their impls, outside tests: {own_traits} to {own_impls}{own}."),
        kernel.unwrap_or_else(|| {
            format!(
                "No crate stands out as a kernel: {} lines of code.",
                number(total.code_lines)
            )
        }),
    ]
}

impl Style {
    fn list(self, columns: &[&str], mut rows: Vec<Row>) -> String {
        let more = rows.len().saturating_sub(MOST_ROWS);
        rows.truncate(MOST_ROWS);
        match (rows.len(), more) {
            (0, _) => String::new(),
            (_, 0) => self.table(columns, rows),
            _ => format!(
                "{}\nAnd {more} more, which --json lists.\n",
                self.table(columns, rows)
            ),
        }
    }

    /// The first and last columns are text, and those between are figures.
    fn table(self, columns: &[&str], rows: Vec<Row>) -> String {
        let is_text = |column: usize| column == 0 || column + 1 == columns.len();
        let mut rows: Vec<Row> = rows
            .iter()
            .map(|row| row.iter().map(|cell| self.text(cell)).collect())
            .collect();
        rows.insert(0, columns.iter().map(|&name| name.into()).collect());
        if let Self::Markdown = self {
            rows.insert(
                1,
                (0..columns.len())
                    .map(|column| if is_text(column) { "---" } else { "--:" }.into())
                    .collect(),
            );
            return rows
                .iter()
                .map(|row| format!("| {} |\n", row.join(" | ")))
                .collect();
        }
        let width = |column| {
            rows.iter()
                .filter_map(|row| row.get(column))
                .map(|cell: &String| cell.chars().count())
                .max()
        };
        let widths: Vec<usize> = (0..columns.len()).filter_map(width).collect();
        let pad = |(column, (cell, &width)): (usize, (&String, &usize))| {
            if is_text(column) {
                format!("{cell:<width$}  ")
            } else {
                format!("{cell:>width$}  ")
            }
        };
        let line = |row: &Row| {
            row.iter()
                .zip(&widths)
                .enumerate()
                .map(pad)
                .collect::<String>()
        };
        rows.iter()
            .map(|row| format!("{}\n", line(row).trim_end()))
            .collect()
    }

    /// Names come from someone else's workspace, and must stay text.
    fn text(self, text: &str) -> String {
        let markup =
            |character| matches!(self, Self::Markdown) && "\\|`*_[]<&~".contains(character);
        visible_line(text)
            .chars()
            .flat_map(|it| markup(it).then_some('\\').into_iter().chain([it]))
            .collect()
    }
}

fn bar(value: usize, most: usize) -> String {
    let eighths = (value * BAR * 8).div_ceil(most.max(1));
    let part = (eighths % 8)
        .checked_sub(1)
        .and_then(|index| "▏▎▍▌▋▊▉".chars().nth(index));
    std::iter::repeat_n('█', eighths / 8).chain(part).collect()
}

fn number(value: usize) -> String {
    if value < 1000 {
        value.to_string()
    } else {
        format!("{},{:03}", number(value / 1000), value % 1000)
    }
}
