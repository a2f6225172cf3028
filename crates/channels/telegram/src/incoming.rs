//! What the bot does with a message, or with the press of a button.

use std::collections::{HashMap, HashSet};
use std::time::{Duration, Instant, SystemTime};

use serde_json::{Value, json};
use tollgate_inbox::{Choice, Command, Declined, Event, Inbox, Key, Refusal};
use tollgate_kernel::{Error, Sender};

use crate::files::File;
use crate::outgoing::Telegram;
use crate::pairing::Pairings;
use crate::question::parse_button;
use crate::update::{Message, Update, User};

const HELP: &str = "Write what you want done.\n/new starts a new conversation.\n\
    /continue goes on with a turn that is paused.\n\
    /compact shortens what the model keeps of this conversation.";
const UNREAD: &str = "I can only read text, photos and text files, so that was not passed on.";
/// Strangers cannot fill the log: it names this many in an hour, each once.
const MAX_LOGGED: usize = 20;

pub(crate) struct Incoming<'a> {
    bot: &'a Telegram,
    inbox: &'a Inbox,
    pairings: Option<&'a Pairings>,
    username: Option<String>,
    logged: HashSet<Sender>,
    logged_since: Instant,
    /// The notice of each command that was obeyed, by update. Until it is acknowledged, an update
    /// keeps coming.
    command_results: HashMap<i64, String>,
    pressed: HashSet<i64>,
}

impl<'a> Incoming<'a> {
    pub(crate) fn new(bot: &'a Telegram, inbox: &'a Inbox, pairings: Option<&'a Pairings>) -> Self {
        Self {
            bot,
            inbox,
            pairings,
            username: None,
            logged: HashSet::new(),
            logged_since: Instant::now(),
            command_results: HashMap::new(),
            pressed: HashSet::new(),
        }
    }

    /// Fails only if the update could not be stored, and so must come again.
    pub(crate) fn take(&mut self, update: &Update) -> Result<(), Error> {
        self.press(update);
        let Some((message, event)) = self.admitted(update) else {
            return Ok(());
        };
        let key = event.key().clone();
        // A command that came before a restart is not obeyed twice.
        if self.inbox.queue().entry(&key)?.is_some() {
            return Ok(());
        }
        match self.respond(update.update_id, message, event)? {
            Some(notice) => self.inbox.notify(&key, &notice),
            None => Ok(()),
        }
    }

    /// Obeys a press or `/stop` in an update that has to wait to be stored.
    pub(crate) fn take_urgent(&mut self, update: &Update) {
        self.press(update);
        let command = update.message.as_ref().and_then(Message::command);
        if command.is_some_and(|(command, _)| command == "stop")
            && let Some((message, event)) = self.admitted(update)
            && !matches!(self.inbox.queue().entry(event.key()), Ok(Some(_)))
        {
            // Its notice is sent when it comes again.
            _ = self.respond(update.update_id, message, event);
        }
    }

    /// Every update so far is stored, so none has to be remembered here.
    pub(crate) fn caught_up(&mut self) {
        self.command_results.clear();
        self.pressed.clear();
    }

    /// An update's message and its event, unless layer 1 turns its sender away.
    fn admitted<'u>(&mut self, update: &'u Update) -> Option<(&'u Message, Event)> {
        let message = update
            .message
            .as_ref()
            .filter(|message| !message.is_service())?;
        let user = message.author()?;
        let sender = message.sender(user);
        if let Err(refusal) = self.inbox.admit(&sender) {
            self.refuse_stranger(message, user, &refusal);
            return None;
        }
        let key = Key::new(
            message.route(),
            format!("{}:{}", self.bot.api.bot_id(), update.update_id),
        );
        let mut event = Event::new(key, sender, message.words().unwrap_or_default());
        event.sender_name = Some(user.name()).filter(|name| !name.is_empty());
        event.sent = message.sent();
        event.continues_with = message.continues_with().map(String::from);
        Some((message, event))
    }

    /// Obeys a command or queues a turn. Returns what the runtime has to say at once.
    fn respond(
        &mut self,
        update: i64,
        message: &Message,
        mut event: Event,
    ) -> Result<Option<String>, Error> {
        if let Some(notice) = self.command_results.get(&update) {
            return Ok(Some(notice.clone()));
        }
        // In a group, a message with no words was probably not meant for the bot.
        if event.text.is_empty() && !message.is_private() && !message.is_in_album() {
            return Ok(None);
        }
        match message.file().map(File::attachment) {
            Some(Ok(attachment)) => event.attachments.push(attachment),
            Some(Err(error)) => return Ok(Some(format!("Not run: {error}"))),
            None if event.text.is_empty() => {
                return Ok(message.is_private().then(|| UNREAD.into()));
            }
            None => {}
        }
        if let Some((command, bot)) = message.command() {
            if bot.is_some_and(|bot| self.is_another(bot)) {
                return Ok(None);
            }
            if let Some(outcome) = self.run_command(&command, &event) {
                if let Ok(notice) = &outcome {
                    // A later `/stop` that was obeyed out of turn must not be undone by this.
                    self.command_results
                        .retain(|&other, _| command != "resume" || other < update);
                    self.command_results.insert(update, notice.clone());
                }
                return Ok(Some(
                    outcome.unwrap_or_else(|error| format!("Not done: {error}")),
                ));
            }
            event.command = Command::named(&command);
        }
        if event.command.is_some() {
            return self.submit(&event);
        }
        if let Some(notice) = self.deny_with_words(message, &event) {
            self.command_results.insert(update, notice.clone());
            return Ok(Some(notice));
        }
        if let Some(text) = message.with_outside_text(&event.text) {
            let typed = std::mem::replace(&mut event.text, text);
            event.own_words = (!message.is_second_hand()).then_some(typed);
            event.outside_text = true;
        }
        self.submit(&event)
    }

    fn submit(&self, event: &Event) -> Result<Option<String>, Error> {
        match self.inbox.submit(event) {
            Ok(_) => Ok(None),
            Err(Refusal::Failed(error)) => Err(error),
            Err(refusal) => Ok(Some(format!("Not run: {refusal}"))),
        }
    }

    /// Takes a reply to an open question as its denial. A reply to one that has ended is an
    /// ordinary message.
    fn deny_with_words(&self, message: &Message, event: &Event) -> Option<String> {
        let question = message.replied_question(&self.bot.questions)?;
        let choice = Choice::DenyWith(event.text.clone());
        match self.inbox.answer(&question, &event.sender, choice) {
            Ok(()) => Some("Denied, and the model gets your words. Only a button approves.".into()),
            Err(Declined::Gone) => None,
            Err(declined) => Some(format!("Not done: {declined}")),
        }
    }

    /// Any other word after a slash, such as a path, is ordinary text.
    fn run_command(&self, command: &str, event: &Event) -> Option<Result<String, Error>> {
        let Event {
            sender,
            conversation,
            ..
        } = event;
        let until = || match self.inbox.check_approver(sender) {
            Ok(()) => "until /resume",
            Err(_) => "until the operator runs `tollgate resume`",
        };
        Some(match command {
            "start" | "help" => Ok(self.help(sender, until())),
            "new" => self
                .reset_conversation(conversation, sender)
                .map(|()| "Started a new conversation.".into()),
            "stop" => self
                .inbox
                .stop(sender)
                .map(|()| format!("Stopped. Every call is blocked {}.", until())),
            // It could undo a stop that was made after it was sent.
            "resume" if event.is_stale() => Err(Error::new(
                "this /resume is stale; send it again if you still mean it",
            )),
            "resume" => self.inbox.resume(sender).map(|()| "Resumed.".into()),
            _ => return None,
        })
    }

    fn help(&self, sender: &Sender, stopped_until: &str) -> String {
        let mut lines = vec![HELP.to_owned()];
        if self.inbox.may_diff(sender) {
            lines.push("/diff shows what the last turn changed.".into());
            if self.inbox.check_undoer(sender).is_ok() {
                lines.push("/undo takes that back.".into());
            }
        }
        lines.push(format!(
            "/stop ends running calls and blocks new ones, {stopped_until}."
        ));
        lines.join("\n")
    }

    /// A turn that is under way would store the old conversation again.
    fn reset_conversation(&self, conversation: &str, sender: &Sender) -> Result<(), Error> {
        if self
            .inbox
            .queue()
            .recent(&self.inbox.conversation_of(conversation, sender), 100)?
            .iter()
            .any(|event| event.reply.is_none())
        {
            return Err(Error::new(
                "an earlier message is still being worked on; send /new after its answer",
            ));
        }
        self.inbox.reset(conversation, sender.clone())
    }

    /// Whether `bot` is known to be some other bot in the group.
    fn is_another(&mut self, bot: &str) -> bool {
        if self.username.is_none()
            && let Ok(me) = self.bot.api.call("getMe", &json!({}))
        {
            self.username = me.get("username").and_then(Value::as_str).map(String::from);
        }
        self.username
            .as_ref()
            .is_some_and(|own| !own.eq_ignore_ascii_case(bot))
    }

    /// A stranger's press gets no answer at all.
    fn press(&mut self, update: &Update) {
        let Some(press) = &update.callback_query else {
            return;
        };
        let is_new = self.pressed.insert(update.update_id);
        if !is_new {
            return;
        }
        let Some(sender) = press
            .sender()
            .filter(|sender| self.inbox.admit(sender).is_ok())
        else {
            return;
        };
        let mut text = String::new();
        if let Some((question, choice)) = parse_button(&press.data)
            && let Err(declined) = self.inbox.answer(question, &sender, choice)
        {
            text = format!("{:.100}", declined.to_string());
        }
        self.bot.call_in_background(
            "answerCallbackQuery",
            json!({ "callback_query_id": press.id, "text": text }),
        );
    }

    /// Nothing that a stranger sends is kept, and no error here holds up anyone else's messages.
    fn refuse_stranger(&mut self, message: &Message, user: &User, refusal: &Error) {
        let offer = self
            .offer_code(message, user)
            .unwrap_or_else(|error| format!("; no pairing code: {error}"));
        if self.logged_since.elapsed() > Duration::from_secs(3600) {
            self.logged.clear();
            self.logged_since = Instant::now();
        }
        if self.logged.len() < MAX_LOGGED && self.logged.insert(message.sender(user)) {
            self.inbox.warn(&format!("telegram: {refusal}{offer}"));
        }
    }

    /// Returns a note for the log.
    fn offer_code(&self, message: &Message, user: &User) -> Result<String, Error> {
        let Some(pairings) = self.pairings.filter(|_| message.is_private()) else {
            return Ok(String::new());
        };
        let code = pairings.request(user.id, &user.name(), SystemTime::now())?;
        let text = format!(
            "This bot does not know you (id {}). Its operator can let you in, within an hour, \
            with:\ntollgate pair {code}\nThen write again.",
            user.id
        );
        // The key is the code's, so however often a stranger writes, it is sent once.
        self.inbox
            .notify(&Key::new(message.route(), format!("pairing:{code}")), &text)?;
        Ok("; `tollgate pair` shows the request".into())
    }
}
