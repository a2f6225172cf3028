//! Finds the commands of a sed script that touch a file or run a program.

use std::iter::Peekable;
use std::str::Chars;

use super::{Role, ScriptEffects};
use crate::tree::HOLE;

type Script<'a> = Peekable<Chars<'a>>;

pub(crate) fn analyse(script: &str) -> ScriptEffects {
    let mut effects = ScriptEffects::default();
    effects.changes = read(&mut script.chars().peekable(), &mut effects.files).is_none();
    effects
}

/// Gives up at `e`, and at anything that it does not know.
fn read(script: &mut Script<'_>, files: &mut Vec<(Role, String)>) -> Option<()> {
    while let Some(command) = script.next() {
        match command {
            '/' => delimited(script, '/', true)?,
            '\\' => {
                let delimiter = script.next()?;
                delimited(script, delimiter, true)?;
            }
            's' | 'y' => {
                let delimiter = script.next()?;
                delimited(script, delimiter, command == 's')?;
                delimited(script, delimiter, false)?;
                // The flags `w` and `e` are left, to be read as the commands that they resemble.
                let is_flag = |flag: &char| "gpiImM".contains(*flag) || flag.is_ascii_digit();
                while script.next_if(is_flag).is_some() {}
            }
            'r' | 'R' => files.push((Role::Read, up_to(script, "\n"))),
            'w' | 'W' => files.push((Role::Write, up_to(script, "\n"))),
            'a' | 'i' | 'c' => while up_to(script, "\n").ends_with('\\') {},
            '#' => _ = up_to(script, "\n"),
            ':' | 'b' | 't' | 'T' => _ = up_to(script, ";\n"),
            '0'..='9' | HOLE => {}
            _ if " \t\n;,~+$!{}IM=dDFgGhHlnNpPqQxz".contains(command) => {}
            _ => return None,
        }
    }
    Some(())
}

fn up_to(script: &mut Script<'_>, ends: &str) -> String {
    script
        .take_while(|&letter| !ends.contains(letter))
        .collect::<String>()
        .trim()
        .into()
}

fn delimited(script: &mut Script<'_>, delimiter: char, regex: bool) -> Option<()> {
    loop {
        match script.next()? {
            letter if letter == delimiter => return Some(()),
            '\\' => _ = script.next(),
            '[' if regex => bracket(script)?,
            _ => {}
        }
    }
}

/// Skips the rest of a set such as `[^/[:space:]]`.
pub(super) fn bracket(script: &mut Script<'_>) -> Option<()> {
    script.next_if_eq(&'^');
    script.next_if_eq(&']');
    loop {
        match script.next()? {
            ']' => return Some(()),
            '[' if script.next_if_eq(&':').is_some() => _ = script.find(|&letter| letter == ']'),
            _ => {}
        }
    }
}
