//! An editor draws the model's text as Markdown. That text must not make it fetch an address, and
//! must not hide the runtime's words or pose as them.

use std::ops::Range;

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag};
use tollgate_text::visible;

/// The label of the code blocks that hold the runtime's words.
pub(crate) const LABEL: &str = "tollgate";

/// What starts a picture, which an editor may load unasked, and the same as plain text.
const PICTURES: [(&str, &str); 2] = [("![", "!\\["), ("<img", "&lt;img")];

/// `text` in a code block that nothing in it can close, with hidden characters spelled out.
pub(crate) fn code_block(label: &str, text: &str) -> String {
    let longest = text.split(|letter| letter != '`').map(str::len).max();
    let fence = "`".repeat(longest.unwrap_or_default().max(2) + 1);
    let text = visible(&text.replace("\r\n", "\n"));
    format!("{fence}{label}\n{}\n{fence}", text.trim_end_matches('\n'))
}

/// The model's text since the last call or note, as it comes in.
#[derive(Default)]
pub(crate) struct Stream {
    sent: String,
    /// What may start a picture, until the end of its line shows whether it is code.
    held: String,
}

impl Stream {
    /// Takes a piece of text, and gives what can be shown now.
    pub(crate) fn push(&mut self, piece: &str) -> String {
        self.held.push_str(piece);
        let line = self.held.rfind('\n').map_or(0, |end| end + 1);
        let may_start_picture = |&at: &usize| {
            let rest = self.held.as_bytes().get(at..).unwrap_or_default();
            let mut pairs = PICTURES.iter().map(|(start, _)| start.bytes().zip(rest));
            pairs.any(|mut pair| pair.all(|(one, other)| one.eq_ignore_ascii_case(other)))
        };
        let end = (line..self.held.len()).find(may_start_picture);
        self.release(end.unwrap_or(self.held.len()))
    }

    /// Gives all that is still held.
    pub(crate) fn flush(&mut self) -> String {
        self.release(self.held.len())
    }

    /// Whether a block of the runtime's would be seen after this text, and be the only one.
    pub(crate) fn leaves_room(&self) -> bool {
        let whole = format!("{}\n\n```{LABEL}\n```", self.sent);
        for (event, range) in Parser::new(&whole).into_offset_iter() {
            match event {
                Event::Start(Tag::CodeBlock(_)) if range.start > self.sent.len() => return true,
                Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(label)))
                    if !label.is_ascii() || label.to_lowercase().contains(LABEL) =>
                {
                    return false;
                }
                Event::Html(_) | Event::InlineHtml(_) => return false,
                _ => {}
            }
        }
        false
    }

    fn release(&mut self, bytes: usize) -> String {
        let start = self.sent.len();
        self.sent.extend(self.held.drain(..bytes));
        let part = self.sent.get(start..).unwrap_or_default();
        let part = part.to_ascii_lowercase();
        for (picture, plain) in PICTURES {
            if !part.contains(picture) {
                continue;
            }
            let (lower, code) = (self.sent.to_ascii_lowercase(), code_ranges(&self.sent));
            for (at, _) in lower.rmatch_indices(picture) {
                if at >= start && !code.iter().any(|range| range.contains(&at)) {
                    self.sent.replace_range(at..at + picture.len(), plain);
                }
            }
        }
        self.sent.get(start..).unwrap_or_default().into()
    }
}

fn code_ranges(text: &str) -> Vec<Range<usize>> {
    let events = Parser::new_ext(text, Options::ENABLE_TABLES).into_offset_iter();
    let is_code =
        |event: &Event<'_>| matches!(event, Event::Code(_) | Event::Start(Tag::CodeBlock(_)));
    let code = events.filter(|(event, _)| is_code(event));
    code.map(|(_, range)| range).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn streamed(text: &str, letters: usize) -> String {
        let mut stream = Stream::default();
        let all: Vec<char> = text.chars().collect();
        let pieces = all.chunks(letters).map(String::from_iter);
        let shown: String = pieces.map(|piece| stream.push(&piece)).collect();
        shown + &stream.flush()
    }

    #[test]
    fn a_picture_becomes_a_link_and_code_stays_however_the_text_is_cut() {
        let code = "Süß! `vec![1]` < 2\n```rust\nvec![<img];\n```\n";
        let text = format!("{code}![a](http://x.test/1) <IMG src=x> !");
        for letters in 1..=text.len() {
            assert_eq!(
                streamed(&text, letters),
                format!("{code}!\\[a](http://x.test/1) &lt;img src=x> !")
            );
        }
    }

    #[test]
    fn text_that_could_hide_or_imitate_the_footer_leaves_no_room() {
        let leaves_room = |text| {
            let mut stream = Stream::default();
            stream.push(text);
            stream.leaves_room()
        };
        assert!(leaves_room("") && leaves_room("Done:\n```sh\nls <a>\n```"));
        for text in ["```\nopen", "<!--", "a <details>", "~~~ Tollgate\nran\n~~~"] {
            assert!(!leaves_room(text), "{text}");
        }
    }
}
