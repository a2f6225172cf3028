//! The report for people: tables with bars, for a terminal or in Markdown.

use tollgate_text::visible_line;

use super::report::{Counts, Member, Report, divide};

const BAR_WIDTH: usize = 16;
/// Longer lists are cut here; `--json` has them whole.
const MAX_ROWS: usize = 40;

#[derive(Clone, Copy)]
pub(super) enum Style {
    Terminal,
    Markdown,
}

type Row = Vec<String>;

pub(super) fn render(report: &Report, style: Style) -> String {
    let mut parts = vec![
        crate_table(report, style),
        findings(report, style),
        file_table(report, style),
        feature_table(report, style),
        unparsed_table(report, style),
        left_out_table(report, style),
    ];
    parts.retain(|part| !part.is_empty());
    parts.join("\n")
}

fn crate_table(report: &Report, style: Style) -> String {
    let most = report
        .crates
        .first()
        .map_or(0, |member| member.counts.lines);
    let mut rows = Vec::new();
    for Member { name, counts, .. } in &report.crates {
        rows.push(crate_row(name, counts, bar(counts.lines, most)));
    }
    rows.push(crate_row("total", &report.total, String::new()));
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
    style.table(&columns, rows)
}

fn crate_row(name: &str, counts: &Counts, bar: String) -> Row {
    let figures = [
        counts.files,
        counts.lines,
        counts.source_lines,
        counts.test_lines,
        counts.traits,
        counts.trait_impls,
        counts.inherent_impls,
        counts.features,
        counts.cfg_features,
    ];
    let mut row = vec![name.into()];
    row.extend(figures.map(number));
    row.push(bar);
    row
}

fn file_table(report: &Report, style: Style) -> String {
    let most = report.largest_files.first().map_or(0, |file| file.lines);
    let files = report.largest_files.iter();
    let rows = files.map(|file| vec![file.path.clone(), number(file.lines), bar(file.lines, most)]);
    style.list(&["largest files", "lines", ""], rows.collect())
}

fn feature_table(report: &Report, style: Style) -> String {
    let most = report.feature_lines.first().map_or(0, |first| first.lines);
    let rows = report.feature_lines.iter().map(|feature| {
        vec![
            format!("{}/{}", feature.package, feature.name),
            number(feature.lines),
            number(feature.crates.len()),
            number(feature.gated_lines),
            bar(feature.lines, most),
        ]
    });
    let columns = [
        "feature",
        "lines it pulls in",
        "crates",
        "lines it gates",
        "",
    ];
    style.list(&columns, rows.collect())
}

fn unparsed_table(report: &Report, style: Style) -> String {
    let files = report.unparsed.iter();
    let rows = files.map(|file| vec![file.path.clone(), file.error.clone()]);
    let columns = ["not parsed; its lines still count", "why"];
    style.list(&columns, rows.collect())
}

fn left_out_table(report: &Report, style: Style) -> String {
    let entries = report.left_out.iter();
    let rows = entries.map(|entry| vec![entry.path.clone(), entry.reason.clone()]);
    style.list(&["left out", "why"], rows.collect())
}

fn findings(report: &Report, style: Style) -> String {
    let Report { total, ratio, .. } = report;
    let all_traits = format!(
        "Traits to impl blocks: {} to {}{}, with {} more impl blocks inside macros.",
        number(total.traits),
        number(total.impls),
        one_to(ratio.impls_per_trait),
        number(total.impls_in_macros),
    );
    let own_traits = format!(
        "Its own traits to their impls, outside tests: {} to {}{}.",
        number(ratio.own_traits),
        number(ratio.own_trait_impls),
        one_to(divide(ratio.own_trait_impls, ratio.own_traits)),
    );
    let lines = [all_traits, own_traits, kernel_finding(report)];
    lines
        .map(|line| format!("- {}\n", style.text(&line)))
        .concat()
}

fn kernel_finding(report: &Report) -> String {
    let Some(kernel) = &report.kernel else {
        let lines = number(report.total.code_lines);
        return format!("No crate stands out as a kernel: {lines} lines of code.");
    };
    let guess = if kernel.guessed {
        " (a guess, as most members depend on it; --kernel names another)"
    } else {
        ""
    };
    format!(
        "Kernel {}{guess}: {} lines of code, {:.1}% of all, with {} around it. \
         It has {} tokens and {} public items.",
        kernel.name,
        number(kernel.code_lines),
        100.0 * kernel.share.unwrap_or(0.0),
        number(kernel.breadth_lines),
        number(kernel.tokens),
        number(kernel.public_items),
    )
}

fn one_to(ratio: Option<f64>) -> String {
    ratio.map_or(String::new(), |ratio| format!(" (1 : {ratio:.1})"))
}

impl Style {
    fn list(self, columns: &[&str], mut rows: Vec<Row>) -> String {
        let more = rows.len().saturating_sub(MAX_ROWS);
        rows.truncate(MAX_ROWS);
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
    let eighths = (value * BAR_WIDTH * 8).div_ceil(most.max(1));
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
