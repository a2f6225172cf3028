//! Turns Markdown into a tree of a few harmless elements, which the page builds node by node.
//!
//! Raw HTML stays text, an image becomes a link, and a link leads only to a web page.

use pulldown_cmark::{Alignment, CodeBlockKind, Event, HeadingLevel, Options, Parser, Tag};
use serde::Serialize;

/// What lies deeper is kept, as part of the element at this depth.
const MAX_DEPTH: usize = 24;

#[derive(Serialize)]
#[serde(untagged)]
pub(super) enum Node {
    Text(String),
    Element(Element),
}

#[derive(Default, Serialize)]
pub(super) struct Element {
    tag: &'static str,
    children: Vec<Node>,
    #[serde(skip_serializing_if = "Option::is_none")]
    href: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    start: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    align: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    language: Option<String>,
}

pub(super) fn parse(text: &str) -> Vec<Node> {
    let options =
        Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS;
    let mut tree = Tree::default();
    for event in Parser::new_ext(&text.replace("\r\n", "\n"), options) {
        tree.take(event);
    }
    tree.current.children
}

/// Text that is not Markdown, with its line breaks.
pub(super) fn plain(text: &str) -> Vec<Node> {
    let mut paragraph = Element::new("p");
    for line in text.lines() {
        if !paragraph.children.is_empty() {
            paragraph.push(Element::new("br"));
        }
        paragraph.push_text(line);
    }
    vec![Node::Element(paragraph)]
}

#[derive(Default)]
struct Tree {
    current: Element,
    parents: Vec<Element>,
    /// How many elements are open beyond [`MAX_DEPTH`].
    too_deep: usize,
    /// Those of the table that is open.
    alignments: Vec<Alignment>,
}

impl Tree {
    fn take(&mut self, event: Event<'_>) {
        match event {
            Event::Start(tag) => self.open(tag),
            Event::End(_) => self.close(),
            Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) => {
                self.current.push_text(&text);
            }
            Event::Code(text) => self.current.push(Element::with_text("code", &text)),
            // As in a chat, a line that the model broke stays broken.
            Event::SoftBreak | Event::HardBreak => self.current.push(Element::new("br")),
            Event::Rule => self.current.push(Element::new("hr")),
            Event::TaskListMarker(true) => self.current.push_text("☑ "),
            Event::TaskListMarker(false) => self.current.push_text("☐ "),
            // The other kinds are not switched on.
            _ => {}
        }
    }

    fn open(&mut self, tag: Tag<'_>) {
        if self.parents.len() == MAX_DEPTH {
            self.too_deep += 1;
            return;
        }
        let element = self.element(tag);
        let parent = std::mem::replace(&mut self.current, element);
        self.parents.push(parent);
    }

    fn close(&mut self) {
        if self.too_deep > 0 {
            self.too_deep -= 1;
        } else if let Some(parent) = self.parents.pop() {
            let mut element = std::mem::replace(&mut self.current, parent);
            element.finish_link();
            self.current.push(element);
        }
    }

    fn element(&mut self, tag: Tag<'_>) -> Element {
        match tag {
            Tag::List(Some(start)) => Element {
                start: Some(start),
                ..Element::new("ol")
            },
            Tag::CodeBlock(CodeBlockKind::Fenced(language)) => Element {
                language: Some(language.to_string()),
                ..Element::new("pre")
            },
            Tag::Link { dest_url, .. } => Element {
                href: Some(dest_url.to_string()),
                ..Element::new("a")
            },
            Tag::Image { dest_url, .. } => Element {
                href: Some(dest_url.to_string()),
                ..Element::with_text("a", "Image: ")
            },
            Tag::Table(alignments) => {
                self.alignments = alignments;
                Element::new("table")
            }
            Tag::TableCell => self.cell(),
            tag => Element::new(name(&tag)),
        }
    }

    fn cell(&self) -> Element {
        let row = &self.current;
        let align = match self.alignments.get(row.children.len()) {
            Some(Alignment::Center) => Some("center"),
            Some(Alignment::Right) => Some("right"),
            _ => None,
        };
        Element {
            align,
            ..Element::new(if row.tag == "thead" { "th" } else { "td" })
        }
    }
}

/// The page's own headings are the first two levels.
fn name(tag: &Tag<'_>) -> &'static str {
    match tag {
        Tag::Paragraph => "p",
        Tag::Heading { level, .. } => match level {
            HeadingLevel::H1 => "h3",
            HeadingLevel::H2 => "h4",
            _ => "h5",
        },
        Tag::BlockQuote(_) => "blockquote",
        Tag::CodeBlock(_) | Tag::HtmlBlock => "pre",
        Tag::List(_) => "ul",
        Tag::Item => "li",
        Tag::TableHead => "thead",
        Tag::TableRow => "tr",
        Tag::Emphasis => "em",
        Tag::Strong => "strong",
        Tag::Strikethrough => "del",
        _ => "span",
    }
}

impl Element {
    fn new(tag: &'static str) -> Self {
        Self {
            tag,
            ..Self::default()
        }
    }

    fn with_text(tag: &'static str, text: &str) -> Self {
        let mut element = Self::new(tag);
        element.push_text(text);
        element
    }

    fn push(&mut self, child: Self) {
        self.children.push(Node::Element(child));
    }

    fn push_text(&mut self, text: &str) {
        match self.children.last_mut() {
            Some(Node::Text(last)) => last.push_str(text),
            _ => self.children.push(Node::Text(text.into())),
        }
    }

    /// A link to anything but a web page is shown as its words, followed by its address.
    fn finish_link(&mut self) {
        let is_web = |href: &str| {
            let scheme = href.split_once("://").unwrap_or_default().0;
            scheme.eq_ignore_ascii_case("http") || scheme.eq_ignore_ascii_case("https")
        };
        if let Some(href) = self.href.take_if(|href| !is_web(href)) {
            self.tag = "span";
            self.push_text(&format!(" ({href})"));
        }
    }
}
