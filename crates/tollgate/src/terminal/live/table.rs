//! Lays out a Markdown table.

use super::row::Row;
use crate::terminal::{DIM, PLAIN};

const GAP: usize = 2;

/// Columns if they fit in `width`, and otherwise a paragraph for each row. The first row is the
/// head.
pub(super) fn lay_out(cells: &[Vec<Row>], width: usize) -> Vec<Row> {
    let Some((head, body)) = cells.split_first() else {
        return Vec::new();
    };
    let widest = |column| {
        let widths = cells
            .iter()
            .filter_map(|row| row.get(column))
            .map(Row::width);
        widths.max().unwrap_or(0)
    };
    let widths: Vec<usize> = (0..head.len()).map(widest).collect();
    let total = widths.iter().sum::<usize>() + GAP * widths.len().saturating_sub(1);
    if total > width && !body.is_empty() {
        let paragraphs: Vec<_> = body.iter().map(|row| labelled(head, row, width)).collect();
        return paragraphs.join(&Row::default());
    }
    let mut rows = vec![in_columns(head, &widths), Row::of(DIM, &"╌".repeat(total))];
    rows.extend(body.iter().map(|row| in_columns(row, &widths)));
    rows
}

fn in_columns(cells: &[Row], widths: &[usize]) -> Row {
    let mut row = Row::default();
    let mut padding = 0;
    for (cell, width) in cells.iter().zip(widths) {
        row = row.add(PLAIN, &" ".repeat(padding)).join(cell);
        padding = width - cell.width() + GAP;
    }
    row
}

fn labelled(head: &[Row], cells: &[Row], width: usize) -> Vec<Row> {
    let pairs = head.iter().zip(cells);
    let lines = pairs.map(|(label, cell)| label.clone().add(PLAIN, ": ").join(cell));
    lines.flat_map(|line| line.wrap(width)).collect()
}
