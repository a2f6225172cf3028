//! The chat's commands, such as `/help`.

use tollgate_kernel::Error;

use super::chat::Chat;
use super::{model, pause};
use crate::commands::turn::Person;
use crate::features;
use crate::terminal::{self, PLAIN, styled};

/// Of 1, how like a command a word must be for it to be suggested.
const MIN_LIKENESS: f64 = 0.8;

const COMMANDS: &[Command] = &[
    Command::new("/help", "", "Show this list", help),
    Command::new("/new", "", "Start a new session", new),
    Command::new("/model", "[NAME]", "Show or change the model", change_model),
    Command::new("/compact", "", "Summarise the history", compact),
    Command::new("/continue", "", "Go on with a paused turn", go_on),
    #[cfg(feature = "undo")]
    Command::new(
        "/diff",
        "[ID]",
        "Show what a turn changed",
        super::undo::diff,
    ),
    #[cfg(feature = "undo")]
    Command::new("/undo", "[ID]", "Take its changes back", super::undo::undo),
    Command::new("/exit", "", "Leave, as does Ctrl-D", exit),
];

const ALIASES: [(&str, &str); 2] = [("/quit", "/exit"), ("/clear", "/new")];

const KEYS: &[(&str, &str)] = &[
    ("!COMMAND", "Run a command yourself"),
    ("Ctrl-C", "Stop the turn"),
    #[cfg(feature = "interactive")]
    ("\\ Enter", "Begin another line"),
    #[cfg(feature = "interactive")]
    ("Up, Ctrl-R", "Recall an earlier line"),
];

struct Command {
    name: &'static str,
    /// As the help shows it. If it is empty, the command takes none.
    argument: &'static str,
    summary: &'static str,
    run: Action,
}

type Action = fn(&mut Chat, &str) -> Result<(), Error>;

impl Command {
    const fn new(
        name: &'static str,
        argument: &'static str,
        summary: &'static str,
        run: Action,
    ) -> Self {
        Self {
            name,
            argument,
            summary,
            run,
        }
    }
}

pub(super) fn names() -> Vec<&'static str> {
    COMMANDS.iter().map(|command| command.name).collect()
}

pub(super) fn run(chat: &mut Chat, name: &str, argument: &str) -> Result<(), Error> {
    let alias = ALIASES.iter().find(|(alias, _)| *alias == name);
    let name = alias.map_or(name, |(_, name)| name);
    let Some(command) = COMMANDS.iter().find(|command| command.name == name) else {
        return Err(unknown(name));
    };
    if command.argument.is_empty() && !argument.is_empty() {
        return Err(Error::new(format!("{name} takes nothing after it")));
    }
    (command.run)(chat, argument)
}

fn unknown(word: &str) -> Error {
    let likeness = |name: &&str| strsim::jaro(name, word);
    let likely = names()
        .into_iter()
        .filter(|name| likeness(name) >= MIN_LIKENESS);
    let advice = match likely.max_by(|one, other| likeness(one).total_cmp(&likeness(other))) {
        Some(name) => format!("Did you mean {name}? /help lists them"),
        None => "/help lists them".into(),
    };
    Error::new(format!(
        "unknown command {word}, so nothing was sent. {advice}"
    ))
}

fn help(_: &mut Chat, _: &str) -> Result<(), Error> {
    let row = |keys: &str, summary: &str| {
        styled(PLAIN.bold(), &format!("{keys:<14}"))
            .add(PLAIN, summary)
            .add(PLAIN, "\n")
            .say();
    };
    for command in COMMANDS {
        row(
            &format!("{} {}", command.name, command.argument),
            command.summary,
        );
    }
    for (keys, summary) in KEYS {
        row(keys, summary);
    }
    terminal::note("What you type during a turn reaches\nthe model at its next step.");
    Ok(())
}

fn new(chat: &mut Chat, _: &str) -> Result<(), Error> {
    let last = std::mem::replace(&mut chat.session, chat.store.start()?);
    if chat.runtime.session_ender()?(&last.id) > 0 {
        terminal::note("The last session's jobs are ended.");
    }
    chat.attached.clear();
    terminal::note("This is a new session, with no history and none of the last one's approvals.");
    Ok(())
}

fn change_model(chat: &mut Chat, name: &str) -> Result<(), Error> {
    if !name.is_empty() {
        if chat.is_recorded {
            return Err(Error::new(
                "a recording holds one model; leave out --record and --replay to change it",
            ));
        }
        chat.agent = model::change(&mut chat.runtime, &chat.agent, name)?;
        chat.store.attach(&mut chat.agent);
        chat.store.note_model(&chat.session, &chat.runtime);
    }
    terminal::note(&format!("The model is {}.", model::describe(&chat.runtime)));
    Ok(())
}

fn compact(chat: &mut Chat, _: &str) -> Result<(), Error> {
    if !cfg!(feature = "compaction") {
        return Err(features::lacks("/compact", "compaction"));
    }
    let person = Person::new(&chat.terminal, chat.approver.as_deref());
    let cancel = chat.interrupt.cancel();
    let was_paused = pause::unmark(&mut chat.session);
    let result = tollgate_context::compact(&chat.agent, &mut chat.session, &person, &cancel);
    chat.terminal.settle();
    if was_paused {
        pause::mark(&chat.agent, &mut chat.session)?;
    }
    terminal::note(&result?);
    Ok(())
}

fn go_on(chat: &mut Chat, _: &str) -> Result<(), Error> {
    if !pause::is_unfinished(&chat.session) {
        return Err(Error::new("no turn is paused; type a task"));
    }
    // With a message, it would be a new turn.
    let attached = std::mem::take(&mut chat.attached);
    let report = chat.turn(Vec::new());
    chat.attached = attached;
    report.map(drop)
}

fn exit(chat: &mut Chat, _: &str) -> Result<(), Error> {
    chat.has_ended = true;
    Ok(())
}
