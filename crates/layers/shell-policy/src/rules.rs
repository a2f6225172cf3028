//! The rules of layer 4 for command lines: their ids and their wording.

use tollgate_kernel::Reason;
use tollgate_shell_syntax::{Doubt, DoubtKind, Limit, excerpt};

/// The line has a forbidden command. `can_lift` says that it is forbidden only by default.
pub(crate) fn forbidden(entry: &str, can_lift: bool) -> Reason {
    let mut message = format!("\"{entry}\" is a forbidden command (shell.forbidden_commands)");
    if entry == "rm" {
        message += "; to delete a file or a folder, use the tool file_delete";
    }
    if can_lift {
        message += "; shell.lift_forbidden takes a default away";
    }
    Reason::block("shell.forbidden", entry, message).with_setting("shell.forbidden_commands")
}

/// The line is too long, too deep or too large once expanded, or it holds a NUL.
pub(crate) fn over_limit(limit: Limit) -> Reason {
    let (subject, problem) = match limit {
        Limit::Length { bytes, max_bytes } => (
            "length",
            format!(
                "has {bytes} bytes, over the limit of {} KiB",
                max_bytes >> 10
            ),
        ),
        Limit::Depth(max) => ("depth", format!("is nested deeper than the limit of {max}")),
        Limit::Expansion(max) => (
            "expansion",
            format!("expands to over the limit of {} MiB", max >> 20),
        ),
        Limit::Nul => (
            "nul",
            "holds a NUL character, which bash cannot be given".into(),
        ),
    };
    let fix = "no setting lifts this, so split it or put it in a file";
    let message = format!("the command line {problem}; {fix}");
    Reason::block("shell.over_limit", subject, message)
}

/// A tool declared a command line and did not attach its analysis.
pub(crate) fn no_analysis() -> Reason {
    let message = "the command line came without its analysis";
    Reason::block("shell.no_analysis", "", message)
}

/// Scratch files are put in `/tmp` by habit, so a refusal of such a path says where they can go.
pub(crate) fn with_tmpdir_hint(mut refusal: Reason) -> Reason {
    refusal.message += "; a command's own temporary folder is $TMPDIR";
    refusal
}

/// Something in a line that `shell.unlisted_commands` decides about.
#[derive(PartialEq)]
pub(crate) enum Objection<'a> {
    /// The analysis may have missed a command.
    Doubt(&'a Doubt),
    /// A command may turn out to be this forbidden entry.
    MaybeForbidden(String),
    /// No list has the command that starts with these words.
    Unlisted(String),
}

/// The reasons for a line's objections.
///
/// They are read together, joined by "; ", so only the last one names the fix and the setting. The
/// engine keeps just one block, so a block has all the messages under the first rule.
pub(crate) fn for_objections(objections: &[Objection<'_>], blocks: bool) -> Vec<Reason> {
    let mut reasons = Vec::new();
    for objection in objections {
        let reason = match objection {
            Objection::Doubt(doubt) => for_doubt(doubt),
            Objection::MaybeForbidden(entry) => maybe_forbidden(entry),
            Objection::Unlisted(words) => unlisted(words),
        };
        reasons.push(reason.with_setting("shell.unlisted_commands"));
    }
    let Some(last) = reasons.last_mut() else {
        return reasons;
    };
    let is_unlisted = |objection: &Objection<'_>| matches!(objection, Objection::Unlisted(_));
    if objections.iter().any(is_unlisted) {
        last.message += "; to allow a command, add it to shell.also_allowed";
    }
    let value = if blocks { "block" } else { "ask" };
    last.message += &format!(" (shell.unlisted_commands = \"{value}\")");
    if blocks {
        return as_one_block(reasons).into_iter().collect();
    }
    reasons
}

fn as_one_block(reasons: Vec<Reason>) -> Option<Reason> {
    let mut reasons = reasons.into_iter();
    let mut block = reasons.next()?;
    block.blocks = true;
    for reason in reasons {
        block.message += &format!("; {}", reason.message);
    }
    Some(block)
}

/// The line has a command that is on no list.
fn unlisted(words: &str) -> Reason {
    let message = format!("{:?} is not in shell.allowed_commands", excerpt(words));
    Reason::ask("shell.unlisted", words, message)
}

/// A computed argument may make a command a forbidden one, as in `git "$verb"`.
fn maybe_forbidden(entry: &str) -> Reason {
    let message = format!(
        "a computed argument may make this \"{entry}\", which is in shell.forbidden_commands"
    );
    Reason::ask("shell.maybe_forbidden", entry, message)
}

fn for_doubt(doubt: &Doubt) -> Reason {
    let rule = match doubt.kind {
        DoubtKind::UnparsedLine => unparsed_line,
        DoubtKind::UnparsedScript => unparsed_script,
        DoubtKind::BashQuirk => bash_quirk,
        DoubtKind::Bashism => bashism,
        DoubtKind::ComputedProgram => computed_program,
        DoubtKind::ComputedScript => computed_script,
        DoubtKind::PipedScript => piped_script,
        DoubtKind::UnquotedExpansion => unquoted_expansion,
        DoubtKind::RunsProgram => runs_program,
        DoubtKind::ProgramVariable => program_variable,
        DoubtKind::ComputedVariable => computed_variable,
        DoubtKind::PromptExpansion => prompt_expansion,
        DoubtKind::CodeInValue => code_in_value,
        DoubtKind::RecursiveFunction => recursive_function,
        DoubtKind::UnsetFunction => unset_function,
        DoubtKind::BraceSubstitution => brace_substitution,
        DoubtKind::DoubleExpansion => double_expansion,
        DoubtKind::NetworkRedirection => network_redirection,
    };
    rule(&doubt.subject)
}

/// The line does not parse.
fn unparsed_line(error: &str) -> Reason {
    let message = format!("the command line cannot be parsed: {error}");
    Reason::ask("shell.unparsed_line", error, message)
}

/// A script inside the line does not parse.
fn unparsed_script(error: &str) -> Reason {
    let message = format!("a script in the command line cannot be parsed: {error}");
    Reason::ask("shell.unparsed_script", error, message)
}

/// The line has a construct that bash is known to misread.
fn bash_quirk(construct: &str) -> Reason {
    let message = format!("bash may misread {construct}");
    Reason::ask("shell.bash_quirk", construct, message)
}

/// A script for `sh` has syntax that bash and `sh` read differently.
fn bashism(word: &str) -> Reason {
    let message = format!("{word:?} means one thing to bash and another to sh, so use bash -c");
    Reason::ask("shell.bashism", word, message)
}

/// A program's name is computed when the line runs.
fn computed_program(word: &str) -> Reason {
    let message = format!("{word:?} is a computed program name");
    Reason::ask("shell.computed_program", word, message)
}

/// A script is computed when the line runs.
fn computed_script(word: &str) -> Reason {
    let message = format!("{word:?} is a computed script");
    Reason::ask("shell.computed_script", word, message)
}

/// A shell reads its script from a pipe.
fn piped_script(word: &str) -> Reason {
    let message = format!("{word:?} reads a computed script from its input");
    Reason::ask("shell.piped_script", word, message)
}

/// An unquoted expansion stands among a wrapper's options.
fn unquoted_expansion(word: &str) -> Reason {
    let message =
        format!("{word:?} may expand to options or a command, unless it is in double quotes");
    Reason::ask("shell.unquoted_expansion", word, message)
}

/// An option or a builtin names a program, or changes what a name runs.
fn runs_program(word: &str) -> Reason {
    let message = format!("{word:?} can make another program run");
    Reason::ask("shell.runs_program", word, message)
}

/// The line sets a variable that selects programs or moves paths, such as `PATH`.
fn program_variable(word: &str) -> Reason {
    let message = format!("{word:?} is a variable that can change which program runs");
    Reason::ask("shell.program_variable", word, message)
}

/// The line sets a variable whose name is computed.
fn computed_variable(word: &str) -> Reason {
    let message = format!("{word:?} sets a variable whose name is computed");
    Reason::ask("shell.computed_variable", word, message)
}

/// The line expands a variable as a prompt, with `@P`.
fn prompt_expansion(word: &str) -> Reason {
    let message = format!("{word:?} runs the commands in a variable's value");
    Reason::ask("shell.prompt_expansion", word, message)
}

/// Quoted text such as `a[$(ls)]` may be evaluated as a number or a variable.
fn code_in_value(word: &str) -> Reason {
    let message = format!("{word:?} runs a command if bash takes it for a number or a variable");
    Reason::ask("shell.code_in_value", word, message)
}

/// A function is called before its definition ends.
fn recursive_function(word: &str) -> Reason {
    let message = format!(
        "{word:?} is called before its definition as a function ends, so it may never return"
    );
    Reason::ask("shell.recursive_function", word, message)
}

/// The line unsets a function, so its name may then run a program.
fn unset_function(word: &str) -> Reason {
    let message = format!("{word:?} may no longer be a function");
    Reason::ask("shell.unset_function", word, message)
}

/// A brace expansion yields a backquote.
fn brace_substitution(word: &str) -> Reason {
    let message = format!("{word:?} may expand to a substitution");
    Reason::ask("shell.brace_substitution", word, message)
}

/// The word after `>&` holds text that bash would expand again.
fn double_expansion(word: &str) -> Reason {
    let message = format!("{word:?} is expanded twice after >&");
    Reason::ask("shell.double_expansion", word, message)
}

/// A redirection names `/dev/tcp` or `/dev/udp`.
fn network_redirection(word: &str) -> Reason {
    let message = format!("{word:?} opens a network connection");
    Reason::ask("shell.network_redirection", word, message)
}
