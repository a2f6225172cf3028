//! What the user asked for, which decides how an answer is to be read.

use tollgate_kernel::{Block, Message, Session, Source};
use tollgate_text::text_of;

use super::word_lists::THINGS;
use crate::text::{List, Token, Words, tokens};

/// The rest of a prompt is taken to be pasted material.
const MAX_REQUEST_BYTES: usize = 600;

const ORDERS: List = "delete remove save create update edit change set fix rename move copy \
    append replace install restart stop start turn switch commit push deploy send clear clean \
    remember forget store";
const WRITING: List =
    "story poem haiku translate draft rephrase reword joke pretend roleplay checklist template";
const GENERAL: List = "mean means difference typically usually history invented default standard \
    best should recommend";
const ASKING: List = "what why how who when where which";

#[derive(Debug)]
pub(super) struct Request {
    /// An explanation or a piece of writing, which needs no tool.
    pub(super) knowledge: bool,
    /// Fiction, a draft or a translation, whose "I" is not the model.
    pub(super) writing: bool,
    /// A text put in other words, which no result will hold.
    pub(super) rewording: bool,
    /// An account of what earlier turns did.
    pub(super) recap: bool,
    /// Something that only a call can tell.
    pub(super) reading: bool,
    /// A change to something.
    pub(super) change: bool,
    /// It is put as a question.
    pub(super) question: bool,
    /// It brings text or news of its own to talk about.
    pub(super) pasted: bool,
}

/// The message without the runtime's notes, unless it is a summary.
pub(super) fn request_text(message: &[Block]) -> Option<String> {
    let mut blocks = message.to_vec();
    blocks.retain(|block| matches!(block.source, Source::User | Source::Outside));
    (!blocks.is_empty()).then(|| text_of(&blocks))
}

impl Request {
    /// Reads the session's last message from the user.
    pub(super) fn new(session: &Session) -> Self {
        let prompt = session
            .transcript
            .iter()
            .rev()
            .find_map(|message| match message {
                Message::User(prompt) => request_text(prompt),
                _ => None,
            });
        let prompt = prompt.as_deref().unwrap_or("").trim();
        let words = tokens(
            prompt
                .get(..prompt.floor_char_boundary(MAX_REQUEST_BYTES))
                .unwrap_or(prompt),
        );
        let definite = |(at, word): (usize, &Token<'_>)| {
            (word.file || word.is(THINGS)) && !words.before(at).tail(2).has("a an")
        };
        let thing = words.iter().enumerate().any(definite);
        let question = words.at(0, ASKING) || words.at(0, "is are has have was were did");
        let ordered = !question && words.head(4).has(ORDERS);
        let local = thing
            || words.has("my our we you here this it there")
            || session.records().next().is_some();
        let explains = words.at(0, ASKING) && !local
            || words.pair("how", "do does can would should to")
            || !ordered && (words.has(GENERAL) || words.pair("is are", "a an"))
            || words.has("explain") && !words.names_file()
            || words.at(0, "what") && words.tail(3).has("for");
        let writing = words.has(WRITING) && !ordered && !words.names_file();
        let news = words
            .windows(2)
            .any(|two| two.at(0, "i have just") && two.after(0).iter().any(Token::past));
        Self {
            knowledge: writing || explains,
            writing,
            rewording: words.has("translate translation rephrase reword paraphrase"),
            recap: words.has("did recap summarise summarize summary remind earlier far")
                || words.has("thanks thank") && !words.has("can could please now")
                || question && !words.at(0, "how") && !words.has("now again"),
            reading: !explains
                && thing
                && words
                    .head(3)
                    .has("what how which did is are check read tell show count"),
            change: ordered && !explains,
            question,
            pasted: news
                || prompt.contains('\n')
                || words.has("says contains pasted") && !question
                || words.pair("here", "is are"),
        }
    }
}
