//! Finds the places where an awk program touches a file or runs a program.

use std::iter::{Peekable, from_fn};
use std::str::Chars;

use super::{Inner, Role, sed};
use crate::tree::{HOLE, in_name};

pub(crate) fn analyse(program: &str) -> Inner {
    let mut inner = Inner::default();
    inner.changes = read(&mut program.chars().peekable(), &mut inner.files).is_none();
    inner
}

/// Gives up at `system`, a pipe, a computed output file, and an open string.
fn read(program: &mut Peekable<Chars<'_>>, files: &mut Vec<(Role, String)>) -> Option<()> {
    // After a value, a slash divides. In a `print`, a `>` outside its parentheses redirects.
    let (mut after_value, mut depth, mut printing, mut getting, mut last) =
        (false, 0_i32, None, false, ' ');
    while let Some(letter) = program.next() {
        let follows_value = std::mem::take(&mut after_value);
        match letter {
            ' ' | '\t' | '\\' => {
                program.next_if(|&next| letter == '\\' && next == '\n');
                after_value = follows_value;
                continue;
            }
            '#' => while program.next_if(|&letter| letter != '\n').is_some() {},
            '"' => after_value = quoted(program, '"').map(|_| true)?,
            '/' if !follows_value => after_value = quoted(program, '/').map(|_| true)?,
            '+' | '-' if program.next_if_eq(&letter).is_some() => after_value = follows_value,
            '(' | '[' => depth += 1,
            ')' | ']' => (depth, after_value, getting) = (depth - 1, true, false),
            '\n' if last == ',' => {}
            ';' | '\n' | '{' | '}' => (printing, getting) = (None, false),
            '|' => drop(program.next_if_eq(&'|')?),
            '@' => return None,
            '>' if printing == Some(depth) => {
                program.next_if_eq(&'>');
                files.push((Role::Write, file(program)?));
            }
            '<' if getting => files.extend(file(program).map(|file| (Role::Read, file))),
            HOLE | '.' => after_value = true,
            _ if in_name(letter) => {
                let name: String = [letter]
                    .into_iter()
                    .chain(from_fn(|| program.next_if(|&it| in_name(it))))
                    .collect();
                match name.as_str() {
                    "system" => return None,
                    "print" | "printf" => printing = Some(depth),
                    "getline" => getting = true,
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
    program.next_if_eq(&'"').and_then(|_| quoted(program, '"'))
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
