//! A report in the form that each service takes. A model's words stay text in all of them: they
//! mention nobody, and make no link, picture or format.

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use serde::Deserialize;
use serde_json::{Value, json};
use tollgate_inbox::{Key, Reply};
use tollgate_text::{visible, visible_line};

const FOOTER: &str = "checked by tollgate";
const CUT: &str = "… [cut to fit]";
const MAX_TITLE_BYTES: usize = 200;

/// The service behind a hook.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Kind {
    Ntfy,
    HomeAssistant,
    Slack,
    Discord,
    Json,
}

pub(crate) struct Message {
    pub(crate) headers: Vec<(&'static str, String)>,
    pub(crate) body: String,
}

impl Kind {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Ntfy => "ntfy",
            Self::HomeAssistant => "Home Assistant",
            Self::Slack => "Slack",
            Self::Discord => "Discord",
            Self::Json => "JSON",
        }
    }

    pub(crate) fn message(self, key: &Key, reply: &Reply) -> Message {
        let title = visible_line(reply.heading.as_deref().unwrap_or("Tollgate"));
        let title = self.fit(&title, MAX_TITLE_BYTES);
        let text = self.text(reply);
        match self {
            Self::Ntfy => Message {
                headers: vec![
                    ("content-type", "text/plain; charset=utf-8".into()),
                    ("title", header_text(&title)),
                ],
                body: text,
            },
            Self::Slack => as_json(&json!({
                "text": format!("{title}\n{text}"),
                "mrkdwn": false, "unfurl_links": false, "unfurl_media": false,
            })),
            Self::Discord => {
                const SUPPRESS_EMBEDS: u8 = 4;
                as_json(&json!({
                    "content": format!("```\n{title}\n\n{text}\n```"),
                    "allowed_mentions": { "parse": [] }, "flags": SUPPRESS_EMBEDS,
                }))
            }
            Self::HomeAssistant | Self::Json => as_json(&json!({
                "id": key.id(), "title": title, "message": text, "failed": reply.failed,
            })),
        }
    }

    /// The answer, and under it the runtime's own account, which no answer can push out.
    fn text(self, reply: &Reply) -> String {
        let mut footer = String::new();
        if !reply.footer.is_empty() {
            let lines = Vec::from_iter(reply.footer.iter().map(|line| visible_line(line)));
            footer = format!("\n\n{FOOTER}\n{}", lines.join("\n"));
        }
        // Only the runtime writes these words, so that no answer can bring an account of its own.
        let answer = visible(reply.answer.trim()).replace(FOOTER, "checked by (the model)");
        let answer = if answer.is_empty() {
            "(no text)"
        } else {
            &answer
        };
        let room = self.max_bytes();
        let left_by_answer = room.saturating_sub(self.fit(answer, room).len());
        let footer = self.fit_ends(&footer, left_by_answer.max(room / 2));
        self.fit(answer, room.saturating_sub(footer.len())) + &footer
    }

    /// The room for the text. A byte is never less than a character, however a service counts.
    fn max_bytes(self) -> usize {
        match self {
            // Discord takes 2,000 characters, with the title.
            Self::Discord => 1750,
            // Past 4,096 bytes ntfy makes an attachment of it, and a phone's push service refuses
            // it. Slack advises 4,000 characters.
            Self::Ntfy | Self::HomeAssistant | Self::Slack => 3500,
            Self::Json => 64 << 10,
        }
    }

    /// The same as `fit`, but the cut is in the middle, since a footer ends with its doubts.
    fn fit_ends(self, text: &str, max_bytes: usize) -> String {
        let whole = self.fit(text, usize::MAX);
        if whole.len() <= max_bytes {
            return whole;
        }
        let mut end = String::new();
        for line in whole.rsplit('\n') {
            if end.len() + line.len() >= max_bytes / 2 {
                break;
            }
            end = format!("\n{line}{end}");
        }
        self.fit(text, max_bytes - end.len()) + &end
    }

    /// `text`, escaped, and cut between characters if it is then longer than `max_bytes`.
    fn fit(self, text: &str, max_bytes: usize) -> String {
        let mut fitted = String::new();
        let mut last_cut = 0;
        for character in text.chars() {
            if fitted.len() + CUT.len() <= max_bytes {
                last_cut = fitted.len();
            }
            self.push(&mut fitted, character);
            if fitted.len() > max_bytes {
                fitted.truncate(last_cut);
                return fitted + CUT;
            }
        }
        fitted
    }

    fn push(self, text: &mut String, character: char) {
        match (self, character) {
            // Every mention and link of Slack's is between angle brackets.
            (Self::Slack, '&') => *text += "&amp;",
            (Self::Slack, '<') => *text += "&lt;",
            (Self::Slack, '>') => *text += "&gt;",
            // Nothing is markup in a code block, and only this could end it.
            (Self::Discord, '`') => text.push('\''),
            // Its notifications render HTML and Markdown, and would fetch a picture's address.
            (Self::HomeAssistant, '<') => text.push('‹'),
            (Self::HomeAssistant, '[') => text.push('('),
            (Self::HomeAssistant, ']') => text.push(')'),
            // An automation may put the text through a template once more.
            (Self::HomeAssistant, '{' | '%' | '#') if text.ends_with('{') => {
                text.extend([' ', character]);
            }
            _ => text.push(character),
        }
    }
}

fn as_json(body: &Value) -> Message {
    Message {
        headers: vec![("content-type", "application/json".into())],
        body: body.to_string(),
    }
}

/// A header holds only ASCII. ntfy reads anything else in the form of RFC 2047.
fn header_text(text: &str) -> String {
    if text.is_ascii() {
        return text.into();
    }
    format!("=?UTF-8?B?{}?=", STANDARD.encode(text))
}
