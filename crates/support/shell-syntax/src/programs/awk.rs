//! Finds the places where an awk program touches a file or runs a program.

use std::iter::{Peekable, from_fn};
use std::str::Chars;

use super::{Role, ScriptEffects, sed};
use crate::tree::{HOLE, in_name};

pub(crate) fn analyse(program: &str) -> ScriptEffects {
    let mut effects = ScriptEffects::default();
    effects.changes = read(&mut program.chars().peekable(), &mut effects.files).is_none();
    effects
}

/// Gives up at `system`, a pipe, a computed output file, and an open string.
fn read(program: &mut Peekable<Chars<'_>>, files: &mut Vec<(Role, String)>) -> Option<()> {
    // After a value, a slash divides. In a `print`, a `>` outside its parentheses redirects.
    let mut after_value = false;
    let mut depth = 0_i32;
    // The depth at which the current `print` started.
    let mut printing = None;
    let mut in_getline = false;
    let mut last = ' ';
    while let Some(letter) = program.next() {
        let follows_value = std::mem::take(&mut after_value);
        match letter {
            ' ' | '\t' | '\\' => {
                program.next_if(|&next| letter == '\\' && next == '\n');
                after_value = follows_value;
                continue;
            }
            '#' => while program.next_if(|&letter| letter != '\n').is_some() {},
            '/' if follows_value => {}
            '"' | '/' => {
                quoted(program, letter)?;
                after_value = true;
            }
            '+' | '-' if program.next_if_eq(&letter).is_some() => after_value = follows_value,
            '(' | '[' => depth += 1,
            ')' | ']' => {
                depth -= 1;
                after_value = true;
                in_getline = false;
            }
            '\n' if last == ',' => {}
            ';' | '\n' | '{' | '}' => {
                printing = None;
                in_getline = false;
            }
            '|' => _ = program.next_if_eq(&'|')?,
            '@' => return None,
            '>' if printing == Some(depth) => {
                program.next_if_eq(&'>');
                files.push((Role::Write, file(program)?));
            }
            '<' if in_getline => files.extend(file(program).map(|file| (Role::Read, file))),
            HOLE | '.' => after_value = true,
            _ if in_name(letter) => {
                let mut name = String::from(letter);
                name.extend(from_fn(|| program.next_if(|&next| in_name(next))));
                match name.as_str() {
                    "system" => return None,
                    "print" | "printf" => printing = Some(depth),
                    "getline" => in_getline = true,
                    name => after_value = !matches!(name, "return" | "else" | "case"),
                }
            }
            _ => {}
        }
        last = letter;
    }
    Some(())
}

/// The string that comes next, if one does.
fn file(program: &mut Peekable<Chars<'_>>) -> Option<String> {
    while program.next_if_eq(&' ').is_some() {}
    program.next_if_eq(&'"')?;
    quoted(program, '"')
}

fn quoted(program: &mut Peekable<Chars<'_>>, close: char) -> Option<String> {
    let mut text = String::new();
    loop {
        match program.next()? {
            letter if letter == close => return Some(text),
            '\\' => text.push(program.next()?),
            '[' if close == '/' => sed::bracket(program)?,
            letter => text.push(letter),
        }
    }
}
