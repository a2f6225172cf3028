//! Layer 1: who may talk to the agent, and where.

mod rules;

use std::sync::Arc;

use serde::Deserialize;
use tollgate_kernel::{Error, Layer, Request, Sender, Verdict};

/// The channels of what acts under its own name. Only the config can make one, so no list need
/// name it again.
const AUTOMATIONS: [&str; 2] = ["schedule", "trigger"];

/// The `[access]` section, which is also the layer. The operator is always admitted.
#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Access {
    allowed_users: Vec<Id>,
    allowed_chats: Vec<Id>,
    #[serde(skip)]
    paired: Option<Arc<IsPaired>>,
}

type IsPaired = dyn Fn(&Sender) -> Result<bool, Error> + Send + Sync;

/// A user or chat. People write `4242` and `"4242"` alike, and `"telegram:4242"` for one channel
/// only.
#[derive(Debug, Clone, Deserialize)]
#[serde(untagged, expecting = "an id must be a string or a whole number")]
enum Id {
    Number(i64),
    Text(String),
}

impl Access {
    /// Whether the lists admit nobody but the operator.
    pub fn is_closed(&self) -> bool {
        self.allowed_users.is_empty()
    }

    /// Also admits those for whom `is_paired` holds, in their own private chat and in the listed
    /// chats.
    ///
    /// It is asked each time, so a change counts at once.
    pub fn with_paired(
        self,
        is_paired: impl Fn(&Sender) -> Result<bool, Error> + Send + Sync + 'static,
    ) -> Self {
        Self {
            paired: Some(Arc::new(is_paired)),
            ..self
        }
    }
}

impl Layer for Access {
    fn number(&self) -> u8 {
        1
    }

    fn admit(&self, sender: &Sender) -> Result<(), Error> {
        let Some(user) = &sender.user else {
            return Ok(());
        };
        if sender.chat.is_none() && AUTOMATIONS.contains(&sender.channel.as_str()) {
            return Ok(());
        }
        let chat = sender.chat.as_ref().unwrap_or(user);
        let user_listed = is_listed(&self.allowed_users, &sender.channel, user);
        let chat_listed = is_listed(&self.allowed_chats, &sender.channel, chat);
        // With no chats listed, a listed user may still talk in private, where nobody else reads
        // the answer.
        if user_listed && (chat_listed || (self.allowed_chats.is_empty() && chat == user)) {
            return Ok(());
        }
        let paired = match &self.paired {
            Some(is_paired) => is_paired(sender)?,
            None => false,
        };
        if paired && (chat_listed || chat == user) {
            return Ok(());
        }
        if user_listed || paired {
            return Err(rules::unlisted_chat(chat).into());
        }
        Err(rules::unlisted_user(user).into())
    }

    /// Everything is decided in `admit`, which the engine asks first.
    fn judge(&self, _: &Request<'_>) -> Result<Verdict, Error> {
        Ok(Verdict::Pass)
    }
}

fn is_listed(list: &[Id], channel: &str, id: &str) -> bool {
    list.iter().any(|entry| match entry {
        Id::Number(number) => number.to_string() == id,
        Id::Text(text) => text == id || text.split_once(':') == Some((channel, id)),
    })
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn admit(settings: Value, channel: &str, user: &str, chat: Option<&str>) -> Result<(), Error> {
        let sender = Sender::remote(channel, user, chat.map(String::from));
        Access::deserialize(settings).unwrap().admit(&sender)
    }

    fn rule(result: Result<(), Error>) -> String {
        match result {
            Err(Error::Forbidden(reason)) => reason.rule,
            other => panic!("{other:?}"),
        }
    }

    #[test]
    fn a_refusal_names_the_id_and_the_setting() {
        assert_eq!(
            rules::unlisted_user("alice").message,
            "the sender \"alice\" is not in access.allowed_users"
        );
        assert_eq!(
            rules::unlisted_chat("-100").message,
            "the chat \"-100\" is not in access.allowed_chats"
        );
    }

    #[test]
    fn empty_lists_admit_only_the_operator() {
        assert!(
            Access::default()
                .admit(&Sender::operator("terminal"))
                .is_ok()
        );
        for user in ["alice", "operator", ""] {
            assert_eq!(
                rule(admit(json!({}), "terminal", user, None)),
                "access.unlisted_user"
            );
        }
    }

    #[test]
    fn an_id_matches_as_a_number_or_a_string_and_only_whole() {
        for entry in [json!(4242), json!("4242"), json!("telegram:4242")] {
            let settings = json!({ "allowed_users": [entry] });
            assert!(admit(settings.clone(), "telegram", "4242", Some("4242")).is_ok());
            assert!(admit(settings, "telegram", "424", Some("424")).is_err());
        }
        assert!(
            admit(
                json!({ "allowed_users": ["telegram:4242"] }),
                "gateway",
                "4242",
                None
            )
            .is_err()
        );
    }

    #[test]
    fn a_group_must_be_listed() {
        let refusal = admit(
            json!({ "allowed_users": [1] }),
            "telegram",
            "1",
            Some("-100"),
        );
        assert_eq!(rule(refusal), "access.unlisted_chat");
        let settings = json!({ "allowed_users": [1], "allowed_chats": [-100] });
        assert!(admit(settings.clone(), "telegram", "1", Some("-100")).is_ok());
        assert!(admit(settings.clone(), "telegram", "2", Some("-100")).is_err());
        assert!(admit(settings, "telegram", "1", None).is_err());
    }

    #[test]
    fn pairing_opens_the_private_chat_and_no_unlisted_group() {
        let access =
            Access::deserialize(json!({ "allowed_users": [1], "allowed_chats": [-100] })).unwrap();
        let access = access.with_paired(|sender| match sender.user.as_deref() {
            Some("2") => Ok(true),
            Some("3") => Ok(false),
            _ => Err(Error::new("the store is damaged")),
        });
        let admits = |user: &str, chat: &str| {
            access
                .admit(&Sender::remote("telegram", user, Some(chat.into())))
                .is_ok()
        };
        assert!(
            admits("2", "2") && admits("2", "-100") && !admits("2", "-200") && !admits("3", "3")
        );
        assert!(
            admits("1", "-100") && !admits("4", "4"),
            "a damaged store shuts out only the unlisted"
        );
    }
}
