//! From styled text to messages that Telegram will take.

use crate::markup::{Style, Text};

/// Telegram's limit, in UTF-16 units. It leaves out the markup; counting that too errs on the safe
/// side.
const MAX_UNITS: usize = 4096;
/// Telegram drops the styles past the hundredth of a message.
const MAX_TAGS: usize = 100;

/// One message, with balanced markup and without.
#[derive(Debug, Default)]
pub(crate) struct Part {
    pub(crate) html: String,
    pub(crate) plain: String,
    units: usize,
    tags: usize,
}

impl Text {
    /// The messages, in order. A cut falls at the end of a line if it can, else after a word.
    pub(crate) fn split(&self) -> Vec<Part> {
        let mut parts = Vec::new();
        let mut part = Part::default();
        for (style, run) in &self.0 {
            let mut rest = part.fill(style, run);
            while !rest.is_empty() {
                parts.push(std::mem::take(&mut part));
                rest = part.fill(style, rest);
            }
        }
        parts.push(part);
        // Telegram refuses a message that shows nothing.
        parts.retain(|part| !part.plain.trim().is_empty());
        parts
    }
}

impl Part {
    /// Takes as much of `run` as it should, and returns the rest. An empty part always takes some.
    fn fill<'a>(&mut self, style: &Style, run: &'a str) -> &'a str {
        let (open, close) = style.tags();
        let markup = open.len() + close.len();
        let tags = open.matches('<').count();
        let room = if self.tags + tags > MAX_TAGS {
            0
        } else {
            MAX_UNITS.saturating_sub(self.units + markup)
        };
        let (taken, rest) = run.split_at(cut(run, room, self.units > MAX_UNITS / 2));
        if !taken.is_empty() {
            let escaped: String = taken
                .chars()
                .map(|c| entity(c).map_or_else(|| c.into(), String::from))
                .collect();
            self.html += &format!("{open}{escaped}{close}");
            self.plain += taken;
            self.units += markup + escaped.encode_utf16().count();
            self.tags += tags;
        }
        rest
    }
}

/// Where to cut `run` so that it fits `room`. A part that is well filled can leave an unbroken run
/// to the next.
fn cut(run: &str, room: usize, well_filled: bool) -> usize {
    let mut units = 0;
    let overflow = run.char_indices().find(|&(_, c)| {
        units += entity(c).map_or(c.len_utf16(), str::len);
        units > room
    });
    let Some((limit, _)) = overflow else {
        return run.len();
    };
    let (fits, _) = run.split_at(limit);
    let after = |mark: char| {
        fits.rfind(mark)
            .map(|at| at + 1)
            .filter(|&at| well_filled || at > limit / 2)
    };
    after('\n')
        .or_else(|| after(' '))
        .unwrap_or(if well_filled { 0 } else { limit })
}

fn entity(character: char) -> Option<&'static str> {
    match character {
        '<' => Some("&lt;"),
        '>' => Some("&gt;"),
        '&' => Some("&amp;"),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parts(markdown: &str) -> Vec<Part> {
        let mut text = Text::default();
        text.push_markdown(markdown);
        text.split()
    }

    #[test]
    fn markdown_becomes_telegrams_html() {
        for (markdown, html) in [
            (
                "🔧 **see run_all.sh** if a<b & c",
                "🔧 <b>see run_all.sh</b> if a&lt;b &amp; c",
            ),
            (
                "# Disk\r\n*low* ~~ok~~\r\nnext",
                "<b>Disk</b>\n\n<i>low</i> <s>ok</s>\nnext",
            ),
            (
                "**run `a<b` now**",
                "<b>run </b><code>a&lt;b</code><b> now</b>",
            ),
            (
                "__init__.py, 2*3*4, ~5 to 6~, a/*/b/*/c",
                "__init__.py, 2*3*4, ~5 to 6~, a/*/b/*/c",
            ),
            (
                "Do:\n\n3. a\n   - b\n4. c\n\nDone",
                "Do:\n\n3. a\n  • b\n4. c\n\nDone",
            ),
            ("- a\n\n- b", "• a\n• b"),
            (
                "```sh\nls <x\n```",
                "<pre><code class=\"language-sh\">ls &lt;x</code></pre>",
            ),
            (
                "```\"><b>\nx\n```\n```\ny\n```",
                "\"&gt;&lt;b&gt;\n<pre>x</pre>\n\n<pre>y</pre>",
            ),
            (
                "| a | b |\n|---|---|\n| 1 | 2 |\n\nend",
                "<pre>| a | b |\n|---|---|\n| 1 | 2 |</pre>\n\nend",
            ),
            (
                "[INFO]: started\n[INFO]: again\n\nok\n\n[WARN]: hot",
                "[INFO]: started\n[INFO]: again\n\nok\n\n[WARN]: hot",
            ),
        ] {
            assert_eq!(parts(markdown)[0].html, html);
        }
    }

    #[test]
    fn a_model_can_hide_nothing_and_cannot_take_the_runtimes_look() {
        for (markdown, html) in [
            (
                "[bank](https://evil.test/?k=1) ![](https://i.test/p)",
                "bank (https://evil.test/?k=1)  (https://i.test/p)",
            ),
            (
                "<https://a.test> [https://b.test](https://b.test)",
                "https://a.test https://b.test",
            ),
            ("> ran: it", "<i>ran: it</i>"),
            (
                "<blockquote>ran</blockquote>",
                "&lt;blockquote&gt;ran&lt;/blockquote&gt;",
            ),
            ("a\u{202e}b &#x202e;", "a\\u{202e}b \\u{202e}"),
        ] {
            assert_eq!(parts(markdown)[0].html, html);
        }
    }

    #[test]
    fn any_text_is_split_within_the_limits_and_nothing_is_lost() {
        let pieces = [
            "**", "*", "`", "\n```\n", "\n", "\n\n", "\n- ", "\n> ", " ", "<", "&", "😀", "é",
            "~~", "[", "](u)",
        ];
        let mut random = fastrand::Rng::with_seed(7);
        for _ in 0..60 {
            let mut markdown = String::new();
            for _ in 0..random.usize(..1500) {
                let times = if random.u8(..) == 0 {
                    random.usize(..3000)
                } else {
                    1
                };
                markdown += &random.choice(pieces).unwrap().repeat(times);
                markdown += &"7".repeat(random.usize(..3));
            }
            let parts = parts(&format!("{markdown}\n\nend"));
            for Part { html, .. } in &parts {
                assert!(html.encode_utf16().count() <= MAX_UNITS);
                let closed = html.matches("</").count();
                assert!(
                    closed <= MAX_TAGS && html.matches('<').count() == 2 * closed,
                    "{html}"
                );
            }
            let shown: String = parts.iter().map(|part| part.plain.as_str()).collect();
            for kept in ['7', '😀', 'é', '&'] {
                assert_eq!(
                    shown.matches(kept).count(),
                    markdown.matches(kept).count(),
                    "{kept} in {markdown:.2000}"
                );
            }
        }
    }

    #[test]
    fn a_cut_falls_between_lines() {
        let parts = parts(&"a line of some words\n".repeat(300));
        assert!(
            parts.len() == 2
                && parts[0].plain.ends_with("words\n")
                && parts[1].plain.starts_with("a line")
        );
    }
}
