//! From a model's Markdown to runs of styled text.
//!
//! A link shows its address, and raw HTML stays text. Nothing here makes a block quote, so that
//! look is left to the runtime's own words.

use std::ops::Range;

use pulldown_cmark::{CodeBlockKind, Event, LinkType, Options, Parser, Tag};

/// How a run of text looks. Telegram lets no other style into or around code.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Style {
    Prose {
        bold: bool,
        italic: bool,
        struck: bool,
    },
    Code,
    /// A block of code, with its language if it names one.
    Block(String),
    /// What the runtime says.
    Runtime,
}

impl Style {
    pub(crate) const PLAIN: Self = Self::Prose {
        bold: false,
        italic: false,
        struck: false,
    };
    pub(crate) const BOLD: Self = Self::Prose {
        bold: true,
        italic: false,
        struck: false,
    };

    /// The HTML before and after text in this style.
    pub(crate) fn tags(&self) -> (String, String) {
        let names = match self {
            Self::Prose {
                bold,
                italic,
                struck,
            } => {
                let styles = [(*bold, "b"), (*italic, "i"), (*struck, "s")];
                styles
                    .into_iter()
                    .filter_map(|(is_on, name)| is_on.then_some(name))
                    .collect()
            }
            Self::Code => vec!["code"],
            Self::Block(language) if language.is_empty() => vec!["pre"],
            Self::Block(language) => {
                return (
                    format!("<pre><code class=\"language-{language}\">"),
                    "</code></pre>".into(),
                );
            }
            Self::Runtime => vec!["blockquote"],
        };
        let open = names.iter().map(|name| format!("<{name}>")).collect();
        (
            open,
            names
                .iter()
                .rev()
                .map(|name| format!("</{name}>"))
                .collect(),
        )
    }
}

/// Styled text of any length.
#[derive(Debug, Default)]
pub(crate) struct Text(pub(crate) Vec<(Style, String)>);

impl Text {
    /// Adds `text` as it is, but with characters that hide or reorder others spelled out.
    pub(crate) fn push(&mut self, style: Style, text: &str) {
        let text = tollgate_text::visible(text);
        match self.0.last_mut() {
            Some((last, run)) if *last == style => run.push_str(&text),
            _ if text.is_empty() => {}
            _ => self.0.push((style, text)),
        }
    }

    /// Ends the text so far with this many line breaks, unless there is none yet.
    pub(crate) fn break_lines(&mut self, wanted: usize) {
        if let Some((_, run)) = self.0.last() {
            let present = run
                .chars()
                .rev()
                .take(wanted)
                .take_while(|&c| c == '\n')
                .count();
            self.push(Style::PLAIN, &"\n".repeat(wanted - present));
        }
    }

    pub(crate) fn push_markdown(&mut self, source: &str) {
        let source = &source.replace("\r\n", "\n");
        let mut writer = Writer {
            text: self,
            source,
            open: Vec::new(),
            written: 0,
            at_marker: false,
        };
        let mut events = Parser::new_ext(
            source,
            Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TABLES,
        )
        .into_offset_iter();
        while let Some((event, range)) = events.next() {
            writer.catch_up(&range);
            match event {
                // Telegram has no tables, but their columns line up in a block.
                Event::Start(Tag::Table(_)) => {
                    events.find(|(event, _)| *event == Event::End(pulldown_cmark::TagEnd::Table));
                    writer.block();
                    writer.text.push(
                        Style::Block(String::new()),
                        source.get(range).unwrap_or_default().trim_end(),
                    );
                }
                event => writer.write(event, range),
            }
        }
        writer.catch_up(&(source.len()..source.len()));
    }
}

/// An element that has started and not ended.
enum Open {
    Bold,
    Italic,
    Struck,
    Block(String),
    /// A list, with the number of its next item.
    List(Option<u64>),
    Quote,
    /// Ends with this text.
    Suffix(String),
    Other,
}

/// Deeper elements add no style or indent, which bounds the work for each word.
const MAX_DEPTH: usize = 32;

struct Writer<'a> {
    text: &'a mut Text,
    source: &'a str,
    open: Vec<Open>,
    /// How much of the source the blocks so far cover.
    written: usize,
    /// Whether a list item's marker is the last thing written.
    at_marker: bool,
}

impl Writer<'_> {
    fn write(&mut self, event: Event<'_>, range: Range<usize>) {
        match event {
            Event::Start(tag) => {
                let open = self.start(tag, range);
                self.open.push(open);
            }
            Event::End(_) => match (self.open.pop(), self.text.0.last_mut()) {
                (Some(Open::Suffix(suffix)), _) => self.words(&suffix),
                (Some(Open::Block(_)), Some((Style::Block(_), code))) if code.ends_with('\n') => {
                    _ = code.pop()
                }
                _ => {}
            },
            Event::Text(words) | Event::Html(words) | Event::InlineHtml(words) => {
                self.words(&words)
            }
            Event::Code(code) => {
                self.at_marker = false;
                self.text.push(Style::Code, &code);
            }
            Event::SoftBreak | Event::HardBreak => self.words("\n"),
            Event::Rule => {
                self.block();
                self.words("———");
            }
            _ => {}
        }
    }

    fn start(&mut self, tag: Tag<'_>, range: Range<usize>) -> Open {
        let before = self.source.get(..range.start).unwrap_or_default();
        let source = self.source.get(range).unwrap_or_default();
        match tag {
            Tag::Strong => self.emphasis(Open::Bold, before, source.get(..2)),
            Tag::Emphasis => self.emphasis(Open::Italic, before, source.get(..1)),
            Tag::Strikethrough if source.starts_with("~~") => Open::Struck,
            Tag::Strikethrough => self.literal("~"),
            Tag::Link {
                link_type: LinkType::Autolink | LinkType::Email,
                ..
            } => Open::Other,
            Tag::Link { dest_url, .. } if source.starts_with(&format!("[{dest_url}]")) => {
                Open::Other
            }
            Tag::Link {
                dest_url, title, ..
            }
            | Tag::Image {
                dest_url, title, ..
            } => Open::Suffix(format!(" ({})", format!("{dest_url} {title}").trim_end())),
            Tag::List(first) => {
                self.block();
                Open::List(first)
            }
            Tag::Item => self.item(),
            tag => {
                self.block();
                match tag {
                    Tag::Heading { .. } => Open::Bold,
                    Tag::BlockQuote(_) => Open::Quote,
                    Tag::CodeBlock(CodeBlockKind::Fenced(info)) => self.fence(&info),
                    Tag::CodeBlock(_) => Open::Block(String::new()),
                    _ => Open::Other,
                }
            }
        }
    }

    /// In `__init__.py` and `2*3*4` the marks are meant as they stand.
    fn emphasis(&mut self, style: Open, before: &str, mark: Option<&str>) -> Open {
        match mark {
            Some(mark)
                if mark == "__"
                    || before.ends_with(|c: char| c.is_ascii_alphanumeric() || c == '/') =>
            {
                self.literal(mark)
            }
            _ => style,
        }
    }

    /// A label that is not plainly the name of a language is shown above the code.
    fn fence(&mut self, label: &str) -> Open {
        let is_plain = label.len() <= 20
            && label
                .chars()
                .all(|c| c.is_ascii_alphanumeric() || "+#-".contains(c));
        if label.is_empty() || (is_plain && label.starts_with(|c: char| c.is_ascii_alphabetic())) {
            return Open::Block(label.into());
        }
        self.words(&format!("{label}\n"));
        Open::Block(String::new())
    }

    fn literal(&mut self, mark: &str) -> Open {
        self.words(mark);
        Open::Suffix(mark.into())
    }

    fn item(&mut self) -> Open {
        let indent = "  ".repeat(self.lists().saturating_sub(1));
        let marker = match self.open.last_mut() {
            Some(Open::List(Some(next))) => {
                let marker = format!("{next}.");
                *next += 1;
                marker
            }
            _ => "•".into(),
        };
        self.text.break_lines(1);
        self.text.push(Style::PLAIN, &format!("{indent}{marker} "));
        self.at_marker = true;
        Open::Other
    }

    fn lists(&self) -> usize {
        self.open
            .iter()
            .take(MAX_DEPTH)
            .filter(|open| matches!(open, Open::List(_)))
            .count()
    }

    fn block(&mut self) {
        if !self.at_marker {
            self.text.break_lines(if self.lists() > 0 { 1 } else { 2 });
        }
    }

    fn words(&mut self, words: &str) {
        let any = |wanted: fn(&Open) -> bool| self.open.iter().take(MAX_DEPTH).any(wanted);
        let style = match self.open.last() {
            Some(Open::Block(language)) => Style::Block(language.clone()),
            _ => Style::Prose {
                bold: any(|open| matches!(open, Open::Bold)),
                italic: any(|open| matches!(open, Open::Italic | Open::Quote)),
                struck: any(|open| matches!(open, Open::Struck)),
            },
        };
        self.at_marker = false;
        self.text.push(style, words);
    }

    /// Writes what the parser passed over between two blocks: to it, `[INFO]: started` defines a
    /// link.
    fn catch_up(&mut self, next: &Range<usize>) {
        if self.open.is_empty() {
            let skipped = self
                .source
                .get(self.written..next.start)
                .unwrap_or_default()
                .trim();
            self.written = next.end;
            self.at_marker = false;
            if !skipped.is_empty() {
                self.block();
                self.words(skipped);
            }
        }
    }
}
