//! Reads a result as the JSON, YAML, table or list of settings that it is.

use saphyr_parser::{Event, Parser};

/// A longer line is prose or packed data, whose words do not name its values.
const MAX_LINE_BYTES: usize = 300;
const DELIMITERS: [char; 4] = ['\t', '|', ',', ';'];

/// A value, with the key or column that it stands under, if it has one.
#[derive(Debug)]
pub(crate) struct Cell {
    pub(crate) key: String,
    pub(crate) text: String,
}

/// The values of one object or line.
#[derive(Debug, Default)]
pub(crate) struct Row {
    /// What the row is about: the key above an object, or the first cell of a line.
    pub(crate) label: String,
    pub(crate) cells: Vec<Cell>,
}

/// An object or list that is still open.
#[derive(Default)]
struct Open {
    row: Row,
    is_object: bool,
    /// The key whose value comes next.
    key: Option<String>,
}

pub(super) fn rows(text: &str) -> Vec<Row> {
    let text = text.trim_start_matches('\u{feff}').trim();
    let first = text.lines().next().unwrap_or_default();
    let is_json = text.starts_with(['{', '[']);
    let is_yaml = first.starts_with("- ") || first.contains(": ") || first.ends_with(':');
    let mut rows = Vec::new();
    // Of JSON that was cut short, the start still counts.
    if (is_json || is_yaml) && read_document(text, &mut rows).is_some() || is_json && rows.len() > 1
    {
        return rows;
    }
    lines(text, "")
}

/// YAML includes JSON, and what Python prints. Aliases are not expanded, so the time is linear.
fn read_document(text: &str, rows: &mut Vec<Row>) -> Option<()> {
    let mut stack: Vec<Open> = Vec::new();
    for event in Parser::new_from_str(text) {
        match event.ok()?.0 {
            event @ (Event::MappingStart(..) | Event::SequenceStart(..)) => {
                let mut open = Open {
                    is_object: matches!(event, Event::MappingStart(..)),
                    ..Open::default()
                };
                open.row.label = stack.last_mut().map(Open::take_key).unwrap_or_default();
                stack.push(open);
            }
            Event::MappingEnd | Event::SequenceEnd => rows.push(stack.pop()?.row),
            Event::Scalar(text, ..) => stack.last_mut()?.add(&text, rows),
            _ => {}
        }
    }
    Some(())
}

impl Open {
    fn take_key(&mut self) -> String {
        self.key.take().unwrap_or_else(|| self.row.label.clone())
    }

    fn add(&mut self, scalar: &str, rows: &mut Vec<Row>) {
        // Between single quotes, YAML leaves Python's escapes as they are.
        let text = scalar.replace("\\n", "\n");
        if self.is_object && self.key.is_none() {
            self.key = Some(text);
            return;
        }
        let key = self.take_key();
        if text.trim().contains('\n') {
            rows.extend(lines(&text, &key));
        }
        self.row.cells.push(Cell { key, text });
    }
}

/// A row for each line. The keys are those of a header, or else of lines such as `port = 8443`.
fn lines(text: &str, label: &str) -> Vec<Row> {
    let mut lines = text
        .lines()
        .map(str::trim)
        .filter(|line| !line.is_empty())
        .peekable();
    let first = lines.peek().copied().unwrap_or_default();
    let is_header = |delimiter: &char| {
        let mut keys = first.trim_matches('|').split(*delimiter);
        first.contains(*delimiter)
            && keys.all(|key| {
                key.trim().starts_with(char::is_alphabetic) && key.split_whitespace().count() <= 3
            })
    };
    match DELIMITERS
        .into_iter()
        .find(is_header)
        .filter(|_| text.trim().contains('\n'))
    {
        Some(delimiter) => lines
            .skip(1)
            .map(|line| table_row(first, line, delimiter))
            .collect(),
        None => lines.map(|line| plain_row(line, label)).collect(),
    }
}

fn table_row(header: &str, line: &str, delimiter: char) -> Row {
    let [keys, texts] = [header, line].map(|line| {
        let fields = line.trim_matches('|').split(delimiter);
        fields.map(|field| field.trim_matches([' ', '"']))
    });
    let cells: Vec<Cell> = keys.zip(texts).map(cell).collect();
    let label = cells
        .first()
        .map(|cell| cell.text.clone())
        .unwrap_or_default();
    Row { label, cells }
}

/// `port = 8443`, or words such as `48 util.py`, of which the first that is no number is the label.
fn plain_row(line: &str, label: &str) -> Row {
    if line.len() > MAX_LINE_BYTES {
        return Row::default();
    }
    let setting = line
        .split_once(" = ")
        .or(line.split_once(": "))
        .or(line.split_once('='));
    if let Some((key, text)) = setting.filter(|(key, _)| key.split_whitespace().count() <= 3) {
        let cells = vec![cell((
            key.trim_start_matches(['-', ' ']),
            text.trim_matches([' ', '"']),
        ))];
        return Row {
            label: label.into(),
            cells,
        };
    }
    let words = line.split([' ', '\t', ',']).filter(|word| !word.is_empty());
    let mut names = words
        .clone()
        .filter(|word| !word.starts_with(|c: char| c.is_ascii_digit()));
    let label = names
        .next()
        .filter(|_| words.clone().count() <= 3)
        .unwrap_or_default();
    Row {
        label: label.into(),
        cells: words.map(|word| cell(("", word))).collect(),
    }
}

fn cell((key, text): (&str, &str)) -> Cell {
    Cell {
        key: key.into(),
        text: text.into(),
    }
}

impl Cell {
    /// The number that it is, with or without a currency or a unit.
    pub(crate) fn number(&self) -> Option<f64> {
        let text = self.text.trim_start_matches(['$', '€', '£', '-']);
        let digits = text.trim_end_matches(|c: char| c.is_alphabetic() || " %°/".contains(c));
        let is_short =
            digits.starts_with(|c: char| c.is_ascii_digit()) && text.len() < digits.len() + 8;
        digits.replace(',', "").parse().ok().filter(|_| is_short)
    }
}
