//! Turns Markdown into rows for the screen.

use std::ops::Range;

use anstyle::{AnsiColor, Style};
use pulldown_cmark::{CodeBlockKind, Event, HeadingLevel, Options, Parser, Tag, TagEnd};

use super::row::Row;
use super::table;
use crate::terminal::{DIM, PLAIN};

const CODE: Style = AnsiColor::Cyan.on_default();
const MIN_WIDTH: usize = 10;
/// Deeper lists and quotes are indented no further.
const MAX_INDENTS: usize = 12;

/// A text as it is shown.
#[derive(Default)]
pub(super) struct Page {
    pub(super) rows: Vec<Row>,
    /// How many of the rows will stay as they are, whatever lines are added to the text.
    pub(super) settled: usize,
    /// Where in the text its last outermost block starts.
    pub(super) last_block: usize,
}

pub(super) fn render(source: &str, width: usize) -> Page {
    let mut renderer = Renderer {
        source,
        width,
        ..Renderer::default()
    };
    let options =
        Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS;
    for (event, range) in Parser::new_ext(source, options).into_offset_iter() {
        renderer.event(event, range);
    }
    renderer.show_skipped(source.len());
    renderer.page
}

#[derive(Default)]
struct Renderer<'a> {
    source: &'a str,
    width: usize,
    page: Page,
    /// The end of the last outermost block.
    read_to: usize,
    /// The style inside each open tag.
    styles: Vec<Style>,
    line: Row,
    /// For each open item or quote, what goes before its next row and before those after that.
    indents: Vec<(String, String)>,
    /// For each open list, its next number.
    lists: Vec<Option<u64>>,
    /// For each open link, its address, unless that is also its text.
    links: Vec<Option<String>>,
    /// The open block of code or HTML.
    verbatim: Option<String>,
    cells: Vec<Vec<Row>>,
}

impl Renderer<'_> {
    fn event(&mut self, event: Event<'_>, range: Range<usize>) {
        if self.styles.is_empty() {
            self.show_skipped(range.start);
            self.separate();
            self.page.last_block = range.start;
            self.read_to = range.end;
        }
        let style = self.styles.last().copied().unwrap_or(PLAIN);
        match event {
            Event::Start(tag) => {
                self.styles.push(style_in(&tag, style));
                self.start(tag, range);
            }
            Event::End(tag) => {
                self.styles.pop();
                self.end(tag);
            }
            Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) => {
                match &mut self.verbatim {
                    Some(block) => block.push_str(&text),
                    None => self.line.push(style, &text),
                }
            }
            Event::Code(text) => self.line.push(CODE.effects(style.get_effects()), &text),
            // A model that breaks a line means it, as in an address or a list without bullets.
            Event::SoftBreak | Event::HardBreak => self.end_line(),
            Event::Rule => self.add_row(&Row::of(DIM, &"╌".repeat(self.room().min(40)))),
            Event::TaskListMarker(done) => self.line.push(DIM, if done { "[x] " } else { "[ ] " }),
            _ => {}
        }
    }

    fn start(&mut self, tag: Tag<'_>, range: Range<usize>) {
        match tag {
            Tag::Emphasis | Tag::Strong | Tag::Strikethrough | Tag::TableCell => {}
            Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. } => {
                let source = self.source.get(range).unwrap_or_default();
                let shows_itself = source.starts_with('<');
                self.links
                    .push((!shows_itself).then(|| dest_url.into_string()));
            }
            Tag::TableHead | Tag::TableRow => self.cells.push(Vec::new()),
            block => {
                self.end_line();
                self.page.settled = self.page.rows.len();
                self.start_block(block);
            }
        }
    }

    fn start_block(&mut self, tag: Tag<'_>) {
        match tag {
            Tag::List(first) => self.lists.push(first),
            Tag::Item => {
                let marker = match self.lists.last_mut() {
                    Some(Some(number)) => {
                        *number += 1;
                        format!("{}. ", *number - 1)
                    }
                    _ => "• ".into(),
                };
                let blank = " ".repeat(marker.chars().count());
                self.indents.push((marker, blank));
            }
            Tag::BlockQuote(_) => self.indents.push(("▎ ".into(), "▎ ".into())),
            Tag::CodeBlock(kind) => {
                if let CodeBlockKind::Fenced(language) = kind
                    && !language.is_empty()
                {
                    self.add_row(&Row::of(DIM, &language));
                }
                self.verbatim = Some(String::new());
            }
            Tag::HtmlBlock => self.verbatim = Some(String::new()),
            _ => {}
        }
    }

    fn end(&mut self, tag: TagEnd) {
        match tag {
            TagEnd::Paragraph | TagEnd::Heading(_) => self.end_line(),
            TagEnd::Item | TagEnd::BlockQuote(_) => {
                self.end_line();
                if self.indents.last().is_some_and(|(next, rest)| next != rest) {
                    self.add_row(&Row::default());
                }
                self.indents.pop();
            }
            TagEnd::List(_) => _ = self.lists.pop(),
            // The address is always shown, so that a link's words cannot hide where it leads.
            TagEnd::Link | TagEnd::Image => {
                if let Some(address) = self.links.pop().flatten() {
                    self.line.push(DIM, &format!(" ({address})"));
                }
            }
            TagEnd::CodeBlock => self.end_verbatim(CODE),
            TagEnd::HtmlBlock => self.end_verbatim(PLAIN),
            TagEnd::TableCell => {
                if let Some(row) = self.cells.last_mut() {
                    row.push(std::mem::take(&mut self.line));
                }
            }
            TagEnd::Table => {
                for row in table::lay_out(&std::mem::take(&mut self.cells), self.room()) {
                    self.add_row(&row);
                }
            }
            _ => {}
        }
    }

    /// Code is not wrapped, so that it can be copied.
    fn end_verbatim(&mut self, style: Style) {
        for line in self.verbatim.take().unwrap_or_default().lines() {
            self.add_row(&Row::of(style, line));
        }
        self.page.settled = self.page.rows.len();
    }

    /// The parser passes over the definitions of links, but nothing that the model wrote may be
    /// lost.
    fn show_skipped(&mut self, end: usize) {
        let skipped = self.source.get(self.read_to..end).unwrap_or_default();
        if !skipped.trim().is_empty() {
            self.separate();
            for line in skipped.trim().lines() {
                self.add_row(&Row::of(DIM, line));
            }
        }
    }

    fn separate(&mut self) {
        if !self.page.rows.is_empty() {
            self.page.rows.push(Row::default());
        }
    }

    fn end_line(&mut self) {
        if !self.line.is_empty() {
            for row in std::mem::take(&mut self.line).wrap(self.room()) {
                self.add_row(&row);
            }
        }
    }

    fn add_row(&mut self, row: &Row) {
        let mut indent = Row::default();
        for (next, rest) in self.indents.iter_mut().rev().take(MAX_INDENTS).rev() {
            indent.push(PLAIN, next);
            next.clone_from(rest);
        }
        self.page.rows.push(indent.join(row));
    }

    fn room(&self) -> usize {
        let indents = self.indents.iter().rev().take(MAX_INDENTS);
        let used = indents.map(|(_, rest)| rest.chars().count()).sum();
        self.width.saturating_sub(used).max(MIN_WIDTH)
    }
}

fn style_in(tag: &Tag<'_>, outer: Style) -> Style {
    match tag {
        Tag::Heading {
            level: HeadingLevel::H1,
            ..
        } => outer.bold().underline(),
        Tag::Heading { .. } | Tag::Strong | Tag::TableHead => outer.bold(),
        Tag::Emphasis | Tag::BlockQuote(_) => outer.italic(),
        Tag::Strikethrough => outer.strikethrough(),
        Tag::Link { .. } => outer.underline(),
        _ => outer,
    }
}
