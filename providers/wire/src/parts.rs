//! The content of a message or a result, as it is sent.

use tollgate_kernel::{Block, Content, Image};

/// Text and images in their order. Text that no image separates is one part.
#[derive(Default)]
pub struct Parts<'a>(Vec<Part<'a>>);

/// A stretch of text, or an image.
#[expect(clippy::exhaustive_enums, reason = "a dialect must write every kind")]
pub enum Part<'a> {
    /// Text, which may be blank.
    Text(String),
    /// An image.
    Image(&'a Image),
}

impl<'a> Parts<'a> {
    /// Each part, in order.
    pub fn iter(&self) -> impl Iterator<Item = &Part<'a>> {
        self.0.iter()
    }

    /// The text without the images.
    pub fn text(&self) -> String {
        let texts = self.iter().filter_map(|part| match part {
            Part::Text(text) => Some(text.as_str()),
            Part::Image(_) => None,
        });
        texts.collect::<Vec<_>>().join("\n")
    }

    /// The images without the text.
    pub fn images(&self) -> impl Iterator<Item = &'a Image> {
        self.iter().filter_map(|part| match part {
            Part::Text(_) => None,
            Part::Image(image) => Some(*image),
        })
    }

    /// Whether it cannot be sent as a plain string.
    pub fn has_images(&self) -> bool {
        self.images().next().is_some()
    }

    pub(crate) fn from_blocks(blocks: &'a [Block]) -> Self {
        let mut parts = Self::default();
        for block in blocks {
            let part = match &block.content {
                Content::Text(text) => Part::Text(text.clone()),
                Content::Image(image) => Part::Image(image),
            };
            parts.push("\n", part);
        }
        parts
    }

    pub(crate) fn from_text(text: &str) -> Self {
        Self(vec![Part::Text(text.into())])
    }

    pub(crate) fn is_blank(&self) -> bool {
        !self.has_images() && self.text().trim().is_empty()
    }

    /// Puts text in the place of each image for which there is a `notice`.
    pub(crate) fn replace_images(&mut self, notice: impl Fn(&Image) -> Option<&'static str>) {
        for part in std::mem::take(&mut self.0) {
            let text = match &part {
                Part::Image(image) => notice(image),
                Part::Text(_) => None,
            };
            self.push("\n", text.map_or(part, |text| Part::Text(text.into())));
        }
    }

    /// Adds `more`, with `separator` where its text meets this one's.
    pub(crate) fn append(&mut self, separator: &str, more: Self) {
        for part in more.0 {
            self.push(separator, part);
        }
    }

    fn push(&mut self, separator: &str, part: Part<'a>) {
        match (self.0.last_mut(), part) {
            (Some(Part::Text(last)), Part::Text(text)) => {
                last.push_str(separator);
                last.push_str(&text);
            }
            (_, part) => self.0.push(part),
        }
    }
}
