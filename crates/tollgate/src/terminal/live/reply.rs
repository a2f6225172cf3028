//! A reply that is still coming in. Rows are given up for printing once they can no longer change.

use super::markdown::render;
use super::row::Row;

pub(super) struct Reply {
    /// From the start of the first block that has not been printed whole.
    source: String,
    /// Fixed for the reply, since `printed` counts rows of this width.
    width: usize,
    printed: usize,
}

impl Reply {
    pub(super) fn new(width: usize) -> Self {
        Self {
            source: String::new(),
            width,
            printed: 0,
        }
    }

    pub(super) fn push(&mut self, text: &str) {
        self.source.push_str(text);
    }

    /// Takes the rows that are final. Half a line settles nothing: `#` may become `#1`.
    pub(super) fn take_settled(&mut self) -> Vec<Row> {
        let mut rows = Vec::new();
        let mut page = render(whole_lines(&self.source), self.width);
        let ended = whole_lines(self.source.get(..page.last_block).unwrap_or_default());
        if !ended.trim().is_empty() {
            rows = self.unprinted(render(ended, self.width).rows);
            rows.push(Row::default());
            self.source.drain(..ended.len());
            self.printed = 0;
            page = render(whole_lines(&self.source), self.width);
        }
        page.rows.truncate(page.settled);
        rows.extend(self.unprinted(page.rows));
        self.printed = self.printed.max(page.settled);
        rows
    }

    /// The other rows, as they look for now.
    pub(super) fn rest(&self) -> Vec<Row> {
        self.unprinted(render(&self.source, self.width).rows)
    }

    fn unprinted(&self, rows: Vec<Row>) -> Vec<Row> {
        rows.into_iter().skip(self.printed).collect()
    }
}

fn whole_lines(text: &str) -> &str {
    let end = text.rfind('\n').map_or(0, |newline| newline + 1);
    text.get(..end).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    const TEXT: &str = "# Title\n\nSome *long\nwords* that wrap around the edge\n#1 too\n\n\
        1. one\n   - inner `code`\n\n2. two\n   ```sh\n   a\n\n   b\n   ```\n3.\n\n\
        > quoted\nlazily\n\n\
        a | b\n-|-\n1 | a wider cell\n\n    indented\n\n    more\n\n---\nSetext\n===\n\n\
        [name]: http://example.com\n\n<div>\nhtml\n</div>\n\nend";

    #[test]
    fn a_reply_looks_the_same_in_whatever_pieces_it_comes() {
        let shown =
            |rows: Vec<Row>| Vec::from_iter(rows.iter().map(|row| row.styled().for_stderr()));
        let whole = shown(render(TEXT, 20).rows);
        assert!(whole.concat().contains("http://example.com"));
        for size in 1..40 {
            let (mut reply, mut rows) = (Reply::new(20), Vec::new());
            for piece in TEXT.as_bytes().chunks(size) {
                reply.push(&String::from_utf8_lossy(piece));
                rows.extend(reply.take_settled());
            }
            rows.extend(reply.rest());
            assert_eq!(shown(rows), whole, "in pieces of {size}");
        }
    }
}
