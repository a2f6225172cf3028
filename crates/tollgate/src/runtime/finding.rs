//! What `doctor` reports.

use tollgate_kernel::Error;

/// What was found on one topic. One with no lines is not shown.
pub(crate) struct Finding {
    pub(crate) topic: &'static str,
    pub(crate) health: Health,
    pub(crate) lines: Vec<String>,
}

/// From best to worst.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Health {
    Good,
    /// Worth knowing, but some uses need nothing more.
    Warning,
    Broken,
}

impl Finding {
    /// Lines about something that works, or why it does not.
    pub(crate) fn of(topic: &'static str, found: Result<Vec<String>, Error>) -> Self {
        let (health, lines) = match found {
            Ok(lines) => (Health::Good, lines),
            Err(error) => (
                Health::Broken,
                error.to_string().lines().map(Into::into).collect(),
            ),
        };
        Self {
            topic,
            health,
            lines,
        }
    }

    /// One line about something that works.
    pub(crate) fn good(topic: &'static str, line: String) -> Self {
        Self::of(topic, Ok(vec![line]))
    }

    /// One line about something whose failure is only a warning.
    pub(crate) fn optional(topic: &'static str, found: Result<String, Error>) -> Self {
        let mut finding = Self::of(topic, found.map(|line| vec![line]));
        finding.health = finding.health.min(Health::Warning);
        finding
    }

    /// Adds another finding on the same topic.
    pub(crate) fn merge(&mut self, other: Self) {
        self.health = self.health.max(other.health);
        self.lines.extend(other.lines);
    }
}
