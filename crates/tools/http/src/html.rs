//! HTML as readable text.
//!
//! A few bytes of HTML can cost the parser or the renderer gigabytes. So the tree is measured as it
//! grows, and the renderer gets only what it handles in bounded time.

use html2text::{Element, Handle, RcDom};
use html5ever::interface::{NodeOrText, TreeSink, create_element};
use html5ever::tokenizer::{BufferQueue, Token, TokenSink, TokenSinkResult, Tokenizer};
use html5ever::tree_builder::{TreeBuilder, TreeBuilderOpts};
use html5ever::{QualName, TokenizerResult, ns};
use tollgate_kernel::{Cancel, Error};

const PIECE_BYTES: usize = 8 << 10;
const MAX_DEPTH: usize = 256;
/// Each 64 bytes of an attribute count as one more node.
const MAX_NODES: usize = 300_000;
/// The limit on depth times lines, since each level copies the lines inside it.
const MAX_WORK: usize = 20_000_000;

/// Wide enough that most paragraphs stay on one line.
const WIDTH: usize = 1000;

pub(crate) fn to_text(html: &str, cancel: &Cancel) -> Result<String, Error> {
    let dom = parse(html, cancel)?;
    flatten_tables(&dom);
    let style = html2text::config::plain()
        .allow_width_overflow()
        .no_link_wrapping();
    let text = style
        .dom_to_render_tree(&dom)
        .and_then(|tree| style.render_to_string(tree, WIDTH));
    text.map_err(|error| Error::new(format!("the page cannot be turned into text: {error}")))
}

fn parse(mut html: &str, cancel: &Cancel) -> Result<RcDom, Error> {
    let options = TreeBuilderOpts {
        scripting_enabled: false,
        ..Default::default()
    };
    let tokenizer = Tokenizer::new(
        FewAttributes(TreeBuilder::new(RcDom::default(), options)),
        Default::default(),
    );
    let input = BufferQueue::default();
    let lines = html.matches(['\n', '\r']).count();
    while !html.is_empty() {
        cancel.check()?;
        let (piece, rest) = html.split_at(html.floor_char_boundary(PIECE_BYTES));
        input.push_back(piece.into());
        // It pauses at each script, and at a declared charset.
        while !matches!(tokenizer.feed(&input), TokenizerResult::Done) {}
        measure(&tokenizer.sink.0.sink.document, lines)?;
        html = rest;
    }
    tokenizer.end();
    Ok(tokenizer.sink.0.sink)
}

/// Passes on only the attributes that show in the text. The parser may copy a tag's attributes many
/// times.
struct FewAttributes(TreeBuilder<Handle, RcDom>);

impl TokenSink for FewAttributes {
    type Handle = Handle;

    fn process_token(&self, mut token: Token, line: u64) -> TokenSinkResult<Handle> {
        if let Token::TagToken(tag) = &mut token {
            tag.attrs.retain(|attribute| match &*attribute.name.local {
                "href" | "src" | "alt" => true,
                "start" => attribute.value.parse::<i32>().is_ok(),
                _ => false,
            });
        }
        self.0.process_token(token, line)
    }

    fn end(&self) {
        self.0.end();
    }

    fn adjusted_current_node_present_but_not_in_html_namespace(&self) -> bool {
        self.0
            .adjusted_current_node_present_but_not_in_html_namespace()
    }
}

fn measure(document: &Handle, lines: usize) -> Result<(), Error> {
    let mut left = vec![(document.clone(), 0)];
    let mut nodes = 0;
    while let Some((node, depth)) = left.pop() {
        nodes += 1;
        left.extend(
            node.children
                .borrow()
                .iter()
                .map(|child| (child.clone(), depth + 1)),
        );
        if let Element {
            attrs,
            template_contents,
            ..
        } = &node.data
        {
            nodes += attrs
                .borrow()
                .iter()
                .map(|attribute| attribute.value.len() / 64)
                .sum::<usize>();
            left.extend(
                template_contents
                    .borrow()
                    .clone()
                    .map(|contents| (contents, depth + 1)),
            );
        }
        if depth > MAX_DEPTH || nodes > MAX_NODES || depth.saturating_mul(nodes + lines) > MAX_WORK
        {
            return Err(Error::new(
                "the page is over the limit on nesting and size for HTML",
            ));
        }
    }
    Ok(())
}

/// Makes each row a line, with a bar after each cell. Laying out columns is slow, and spends tokens
/// on padding.
fn flatten_tables(dom: &RcDom) {
    let mut left = vec![dom.document.clone()];
    while let Some(node) = left.pop() {
        for child in node.children.borrow_mut().iter_mut() {
            let Element { name, .. } = &child.data else {
                continue;
            };
            let plain = match &*name.local {
                "table" | "caption" | "thead" | "tbody" | "tfoot" | "tr" => Some("div"),
                "td" | "th" => Some("span"),
                _ => None,
            };
            if let Some(plain) = plain {
                let replacement = create_element(
                    dom,
                    QualName::new(None, ns!(html), plain.into()),
                    Vec::new(),
                );
                dom.reparent_children(child, &replacement);
                replacement.parent.swap(&child.parent);
                if plain == "span" {
                    dom.append(&replacement, NodeOrText::AppendText(" | ".into()));
                }
                *child = replacement;
            }
            left.push(child.clone());
        }
    }
}
