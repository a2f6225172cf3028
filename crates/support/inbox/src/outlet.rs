//! What a channel implements to reach its people.

use std::time::Duration;

use tollgate_kernel::{Block, Cancel, Error};

use crate::{Attachment, Key, Pending, Reply};

const FIRST_BACKOFF: Duration = Duration::from_millis(250);
const MAX_BACKOFF: Duration = Duration::from_secs(300);
const MAX_STATED_WAIT: Duration = Duration::from_secs(24 * 3600);

/// How much of a reply is left after one part.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Sent {
    /// Another part follows.
    More,
    /// That was the last.
    All,
}

impl Sent {
    /// What an HTTP server's status and `Retry-After` mean for a reply that was posted whole.
    pub fn by_status(
        status: u16,
        retry_after: Option<&str>,
        reason: String,
    ) -> Result<Self, Failure> {
        // Discord gives fractions of a second.
        let wait =
            retry_after.and_then(|secs| Duration::try_from_secs_f64(secs.parse().ok()?).ok());
        match (status, wait) {
            (200..300, _) => Ok(Self::All),
            (408 | 425 | 429 | 500.., Some(wait)) => Err(Failure::After(wait, reason)),
            (408 | 425 | 429 | 500.., None) => Err(Failure::Again(reason)),
            _ => Err(Failure::Never(reason)),
        }
    }
}

/// Why something was not sent. The text is logged, so it must hold no secret.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Failure {
    /// Try again, with backoff.
    Again(String),
    /// Try again, but no sooner than this, up to a day.
    After(Duration, String),
    /// It will never work.
    Never(String),
}

impl Failure {
    /// How long to wait when `earlier` tries in a row have failed before this one.
    pub(crate) fn wait(&self, earlier: u32) -> Option<Duration> {
        let backoff = FIRST_BACKOFF
            .saturating_mul(2_u32.saturating_pow(earlier))
            .min(MAX_BACKOFF);
        match self {
            Self::Again(_) => Some(backoff),
            Self::After(stated, _) => Some((*stated).clamp(backoff, MAX_STATED_WAIT)),
            Self::Never(_) => None,
        }
    }

    /// The cause, for the log.
    pub fn reason(&self) -> &str {
        let (Self::Again(reason) | Self::After(_, reason) | Self::Never(reason)) = self;
        reason
    }
}

/// Sends replies and questions through one channel.
pub trait Outlet: Send + Sync {
    /// Sends part number `part` of `reply`, counted from 0, to the key's route.
    ///
    /// Progress is stored after each part, so the same reply must always split in the same way.
    fn deliver(&self, key: &Key, reply: &Reply, part: usize) -> Result<Sent, Failure>;

    /// Whether replies with this key are to be sent at all. If not, they are only kept.
    fn reaches(&self, _key: &Key) -> bool {
        true
    }

    /// Whether people read it, who need not be told the same thing twice. A program gets a reply to
    /// every event.
    fn is_chat(&self) -> bool {
        true
    }

    /// Whether it can show a question and take the answer.
    fn asks(&self) -> bool {
        false
    }

    /// Shows all of a question, or fails. Returns what [`settle`](Self::settle) needs to find the
    /// message.
    fn ask(&self, _chat: &str, _question: &Pending) -> Result<String, Failure> {
        Err(Failure::Never("this channel cannot ask".into()))
    }

    /// A question that was shown has ended, as `outcome` says.
    fn settle(&self, _chat: &str, _message: &str, _outcome: &str) {}

    /// Fetches a file that came with a message, as a model is to get it.
    fn open(&self, _attachment: &Attachment, _cancel: &Cancel) -> Result<Vec<Block>, Error> {
        Err(Error::new("this channel takes no files"))
    }

    /// A turn for this chat is running. It is called every few seconds, and must not wait.
    fn working(&self, _chat: &str) {}
}
