//! One command: its program, and each argument in the role that the table gives it.

use super::{Input, Walk, special};
use crate::analysis::{Command, system_name};
use crate::arg::Arg;
use crate::doubt::DoubtKind;
use crate::parse::Parsed;
use crate::programs::{
    Class, Grammar, Program, Role, ScriptEffects, Sorted, awk, is_harmless_setting,
    is_harmless_to_store, sed,
};
use crate::tree::HOLE;

const DECLARING: [&str; 5] = ["declare", "export", "local", "readonly", "typeset"];

impl Walk<'_> {
    pub(super) fn command(&mut self, words: &[Arg], input: &Input) -> Parsed<()> {
        let Some((first, args)) = words.split_first() else {
            return Ok(());
        };
        let program = first.shown();
        let program = system_name(&program);
        let (folder, name) = program.rsplit_once('/').unwrap_or(("", program));
        if first.is_computed() {
            self.doubt(DoubtKind::ComputedProgram, &first.source);
            if name.contains(HOLE) || first.glob {
                return self.program("", &Program::UNKNOWN, args, input);
            }
        }
        // A program from elsewhere may be the one that its name says, so its arguments count, but
        // it is no reader.
        self.line.changes |= name != program;
        if name != program && !folder.ends_with("bin") {
            self.path(Role::Guess, first);
        }
        self.line.commands.push(Command {
            program: program.replace(HOLE, "$…"),
            args: literal(args),
        });
        let row = Program::find(name).unwrap_or(&Program::UNKNOWN);
        if matches!(args, [only] if row.is_version_or_help(name, &only.text)) {
            return Ok(());
        }
        self.line.changes |= row.class == Class::Unlisted;
        match row.grammar {
            Grammar::Plain | Grammar::Xargs => self.program(name, row, args, input)?,
            Grammar::InShell => self.arguments(name, row, args, input)?,
            Grammar::Tar => self.program(name, row, &special::dashed(args), input)?,
            Grammar::Dd => self.program(name, row, &special::keyed(args), input)?,
            Grammar::Ln => self.program(name, row, &special::from_link(args), input)?,
            Grammar::Cd => self.change_folder(name, args),
            Grammar::Test => self.test(args),
            Grammar::Mktemp => self.mktemp(row, args),
            Grammar::Find => self.find(args)?,
            Grammar::Shell => self.shell(first, name, args, input)?,
            Grammar::Source => self.source(first, args, input)?,
        }
        Ok(())
    }

    fn program(&mut self, name: &str, row: &Program, args: &[Arg], input: &Input) -> Parsed<()> {
        self.scoped(|walk| walk.arguments(name, row, args, input))?;
        Ok(())
    }

    fn arguments(&mut self, name: &str, row: &Program, args: &[Arg], input: &Input) -> Parsed<()> {
        let sorted = row.sort(args);
        let ending = row.operands.last().copied();
        let mut own_args = sorted.roles.iter().map(|(_, arg)| arg);
        let unquoted = own_args.find(|arg| arg.splits);
        if ending == Some(Role::Verb)
            && !sorted.rest.is_empty()
            && !name.contains(':')
            && let Some(command) = self.line.commands.last_mut()
        {
            // In `git -C $d status`, another subcommand may come out of `$d`.
            command.args = literal(sorted.rest);
            if unquoted.is_some() {
                command.args.insert(0, None);
            }
        }
        self.own_arguments(name, row, &sorted)?;
        let lists = sorted.has(Role::Packs) || sorted.lists();
        let Some((next, after)) = sorted.rest.split_first().filter(|_| !lists) else {
            self.line.changes |= row.class != Class::Reads && !lists;
            return Ok(());
        };
        if ending == Some(Role::Verb) {
            let name = format!("{name}:{}", next.text);
            let row = Program::find(&name).unwrap_or(&Program::UNKNOWN);
            return self.arguments(&name, row, after, input);
        }
        if let Some(unquoted) = unquoted {
            self.doubt(DoubtKind::UnquotedExpansion, &unquoted.source);
        }
        self.line.changes |= row.class != Class::Reads;
        if ending == Some(Role::Joined) {
            let texts: Vec<&str> = sorted.rest.iter().map(|arg| arg.text.as_str()).collect();
            let doubtful = sorted
                .rest
                .iter()
                .find(|arg| arg.is_computed())
                .unwrap_or(next);
            let in_shell = row.grammar == Grammar::InShell;
            return self.script_in(&doubtful.part(texts.join(" ")), in_shell);
        }
        self.budget.spend(sorted.rest.len())?;
        if row.grammar == Grammar::Xargs {
            return self.nested(|walk| walk.command(&with_input(&sorted), &Input::Unknown));
        }
        self.nested(|walk| walk.command(sorted.rest, input))
    }

    /// Visits the options and operands that come before any command or subcommand.
    fn own_arguments(&mut self, name: &str, row: &Program, sorted: &Sorted<'_>) -> Parsed<()> {
        let packs = sorted.has(Role::Packs);
        let lists = packs || sorted.lists();
        let in_place = sorted.has(Role::InPlace);
        let in_shell = row.grammar == Grammar::InShell;
        for (role, arg) in &sorted.roles {
            match role {
                Role::Read if in_place => self.path(Role::Write, arg),
                Role::Replaced | Role::Archive if arg.text == "-" => {}
                Role::Replaced if lists => self.path(Role::Read, arg),
                Role::Replaced => {
                    // The new file gets the old one's mode, which a reader cannot set even in its
                    // private folder.
                    self.line.changes = true;
                    self.path(Role::Write, arg);
                }
                Role::Archive => self.path(if packs { Role::Write } else { Role::Read }, arg),
                Role::Subject | Role::Variable | Role::Script if lists => {}
                Role::Key if !lists => self.store_setting(sorted),
                Role::Variable if name == "unset" && self.functions.contains(&arg.text) => {
                    self.doubt(DoubtKind::UnsetFunction, &arg.source);
                }
                // `local t` and `export t` give it no value.
                Role::Variable if DECLARING.contains(&name) && !arg.text.contains('=') => {
                    self.judge_variable(&arg.text)
                }
                Role::Script if in_shell && arg.text == "-" => {}
                // A trap runs later, so its `cd` and its functions count for nothing here.
                Role::Script => _ = self.scoped(|walk| walk.script_in(arg, in_shell))?,
                Role::Source => {
                    self.line.changes |= row.operands.first() != Some(&Role::Pattern);
                    self.path(Role::Read, arg);
                }
                _ => self.argument(*role, arg)?,
            }
        }
        Ok(())
    }

    fn argument(&mut self, role: Role, arg: &Arg) -> Parsed<()> {
        match role {
            Role::Sed | Role::Awk | Role::Code if arg.text.chars().eq([HOLE]) => {
                self.doubt(DoubtKind::ComputedScript, &arg.source);
            }
            Role::Sed => self.script_effects(sed::analyse(&arg.text), arg),
            Role::Awk => self.script_effects(awk::analyse(&arg.text), arg),
            Role::Subject | Role::Alters | Role::InPlace => self.line.changes = true,
            Role::Folder => self.enter(arg),
            Role::Variable => self.assignment(arg),
            Role::Arithmetic => self.expression(&arg.text),
            Role::Setting if is_harmless_setting(&arg.text) => {}
            Role::ShellOption if !matches!(&*arg.text, "keyword" | "histexpand") => {
                self.path(Role::Text, arg)
            }
            Role::Setting | Role::ShellOption | Role::Runs | Role::Hides => {
                self.doubt(DoubtKind::RunsProgram, &arg.source)
            }
            Role::Macro => {
                self.doubt(DoubtKind::RunsProgram, &arg.source);
                let body = match arg.text.split_once('=') {
                    Some((name, body)) if !name.contains(' ') => body,
                    _ => &arg.text,
                };
                self.script_in(&arg.part(body), false)?;
            }
            _ => self.path(role, arg),
        }
        Ok(())
    }

    /// `git config` writes git's config as surely as a redirection does, unless the setting can run
    /// nothing.
    fn store_setting(&mut self, sorted: &Sorted<'_>) {
        let args = sorted
            .with_role(Role::Key)
            .chain(sorted.with_role(Role::Subject));
        let words = args.map(|arg| arg.text.as_str());
        let words: Vec<&str> = words.skip_while(|word| *word == "set").collect();
        if let [key, value, ..] = words.as_slice()
            && !matches!(*key, "get" | "unset")
            && !is_harmless_to_store(key, value)
        {
            let usual = Arg {
                text: ".git/config".into(),
                ..Arg::default()
            };
            let file = sorted.with_role(Role::Read).next().unwrap_or(&usual);
            self.path(Role::Write, file);
        }
    }

    fn script_effects(&mut self, effects: ScriptEffects, script: &Arg) {
        self.line.changes |= effects.changes;
        for (role, file) in effects.files {
            self.path(role, &script.part(file));
        }
    }

    /// Visits a script that is an argument. Unless it runs in `this_shell`, no function is known in
    /// it.
    pub(super) fn script_in(&mut self, script: &Arg, this_shell: bool) -> Parsed<()> {
        if script.is_computed() {
            self.doubt(DoubtKind::ComputedScript, &script.source);
        }
        if this_shell {
            return self.nested(|walk| walk.script(&script.text));
        }
        let functions = std::mem::take(&mut self.functions);
        self.scoped(|walk| walk.nested(|walk| walk.script(&script.text)))?;
        self.functions = functions;
        Ok(())
    }

    /// Visits a script for the shell `name`.
    pub(super) fn script_for(&mut self, name: &str, script: &Arg) -> Parsed<()> {
        let outer = self.plain_sh;
        self.plain_sh = name != "bash";
        self.script_in(script, false)?;
        self.plain_sh = outer;
        Ok(())
    }
}

fn literal(args: &[Arg]) -> Vec<Option<String>> {
    args.iter()
        .map(|arg| (!arg.is_computed()).then(|| arg.shown()))
        .collect()
}

/// The command that `xargs` runs, with holes for what it reads.
fn with_input(sorted: &Sorted<'_>) -> Vec<Arg> {
    match sorted.with_role(Role::Placeholder).next_back() {
        Some(placeholder) if placeholder.is_computed() => vec![placeholder.clone()],
        Some(placeholder) => special::with_holes(sorted.rest, &placeholder.text),
        None => [sorted.rest, &[Arg::unknown("the input of xargs")]].concat(),
    }
}
