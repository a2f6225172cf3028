//! Gives each argument its role, reading options as getopt does.

use std::slice::Iter;

use super::{Program, Role};
use crate::arg::{Arg, split_assignment};
use crate::tree::HOLE;

/// A command's arguments, sorted by its row of the table.
pub(crate) struct Sorted<'a> {
    /// The options and operands in their order.
    pub(crate) roles: Vec<(Role, Arg)>,
    /// The command, script or subcommand that it ends in.
    pub(crate) rest: &'a [Arg],
}

impl Sorted<'_> {
    /// The arguments that have one role.
    pub(crate) fn with_role(&self, wanted: Role) -> impl DoubleEndedIterator<Item = &Arg> {
        let matching = self.roles.iter().filter(move |(role, _)| *role == wanted);
        matching.map(|(_, arg)| arg)
    }

    pub(crate) fn has(&self, wanted: Role) -> bool {
        self.roles.iter().any(|(role, _)| *role == wanted)
    }

    /// Whether an option makes it only list things. None does after a script or a variable: `trap
    /// ls EXIT -l` sets it.
    pub(crate) fn lists(&self) -> bool {
        let roles = self.roles.iter().map(|(role, _)| *role);
        roles
            .take_while(|role| !matches!(role, Role::Script | Role::Variable))
            .any(|role| role == Role::Lists)
    }
}

impl Role {
    fn takes_value(self) -> bool {
        use Role::{Alters, Braces, Flag, Hides, InPlace, Lists, NoPattern, Packs, Suffix};
        !matches!(
            self,
            Flag | Suffix | Braces | InPlace | Alters | Lists | Packs | NoPattern | Hides
        )
    }
}

/// Each option with its role, and each operand with none yet.
type Found = Vec<(Option<Role>, Arg)>;

impl Program {
    pub(crate) fn sort<'a>(&self, args: &'a [Arg]) -> Sorted<'a> {
        let mut found = Found::new();
        let mut args = args.iter();
        let mut count = 0;
        // After `--`, every argument is an operand.
        let mut options = true;
        while let Some(arg) = args.as_slice().first() {
            let dashed =
                arg.text.starts_with('-') && (arg.text.len() > 1 || self.option("-").is_some());
            if !(options && dashed) {
                match self.operand(count) {
                    Role::Environment if arg.text.contains('=') => {
                        found.push((Some(Role::Variable), arg.clone()))
                    }
                    Role::Environment | Role::Command | Role::Joined | Role::Verb => break,
                    _ => {
                        found.push((None, arg.clone()));
                        count += 1;
                    }
                }
            }
            args.next();
            if options && arg.text == "--" {
                options = false;
            } else if options && dashed {
                self.read_option(arg, &mut args, &mut found);
            }
        }
        Sorted {
            roles: self.name_operands(found, count),
            rest: args.as_slice(),
        }
    }

    fn operand(&self, place: usize) -> Role {
        self.operands
            .get(place)
            .or(self.operands.last())
            .copied()
            .unwrap_or(Role::Guess)
    }

    fn name_operands(&self, found: Found, count: usize) -> Vec<(Role, Arg)> {
        let first = self.operand(0);
        let replaces = |role| role == first || role == Role::Source || role == Role::NoPattern;
        let replaced = matches!(first, Role::Pattern | Role::Sed | Role::Awk)
            && found.iter().filter_map(|(role, _)| *role).any(replaces);
        let mut place = usize::from(replaced);
        let mut roles = Vec::new();
        for (role, arg) in found {
            if let Some(role) = role {
                roles.push((role, arg));
                continue;
            }
            let role = match self.operand(place) {
                Role::Copied if place + 1 == count => Role::Write,
                Role::Copied => Role::Read,
                role => role,
            };
            roles.push((role, arg));
            place += 1;
        }
        roles
    }

    /// An option with two dashes may be cut short.
    fn option(&self, given: &str) -> Option<Role> {
        let find = |fits: &dyn Fn(&str) -> bool| {
            self.options
                .iter()
                .find(|(_, names)| names.split(' ').any(fits))
        };
        let shortened =
            || find(&|name| given.len() > 2 && given.starts_with("--") && name.starts_with(given));
        find(&|name| name == given)
            .or_else(shortened)
            .map(|&(role, _)| role)
    }

    fn read_option(&self, arg: &Arg, args: &mut Iter<'_, Arg>, found: &mut Found) {
        let takes_paths = self
            .operands
            .iter()
            .any(|role| !matches!(role, Role::Text | Role::Variable | Role::Arithmetic));
        let unknown_role = if takes_paths { Role::Guess } else { Role::Text };
        // A few programs have long options with one dash, as in `xxd -len`.
        if arg.text.starts_with("--") || (arg.text.len() > 2 && self.option(&arg.text).is_some()) {
            let (name, value) = split_assignment(&arg.text);
            if name.contains([HOLE, '*', '?', '[']) {
                found.push((Some(Role::Text), Arg::unknown(&arg.source)));
            } else if let Some(role) = self.option(name).or(value.map(|_| unknown_role)) {
                push_option(role, arg, value, args, found);
            }
            return;
        }
        let mut letters = arg.text.chars();
        letters.next();
        while let Some(letter) = letters.next() {
            let attached = Some(letters.as_str()).filter(|rest| !rest.is_empty());
            match self.option(&format!("-{letter}")) {
                Some(role)
                    if role.takes_value()
                        || matches!(role, Role::Suffix | Role::Braces | Role::InPlace) =>
                {
                    return push_option(role, arg, attached, args, found);
                }
                Some(role) => push_option(role, arg, None, args, found),
                None if letter.is_ascii_alphanumeric() => {}
                None if letter == HOLE => {
                    found.push((Some(Role::Text), Arg::unknown(&arg.source)));
                    return;
                }
                // It was no cluster of flags, but an option with a value, such as `-o/etc/x`.
                None => {
                    let value: String = arg.text.chars().skip(2).collect();
                    found.push((Some(unknown_role), arg.part(value)));
                    return;
                }
            }
        }
    }
}

fn push_option(
    role: Role,
    option: &Arg,
    attached: Option<&str>,
    args: &mut Iter<'_, Arg>,
    found: &mut Found,
) {
    let value = match attached {
        Some(value) => Some(option.part(value)),
        None if role.takes_value() => args.next().cloned(),
        None => Some(option.part(if role == Role::Braces { "{}" } else { "" })),
    };
    let (role, value) = match role {
        Role::Pair => (Role::Text, args.next().cloned()),
        Role::NamedFile => (Role::Read, args.next().cloned()),
        Role::Braces => (Role::Placeholder, value),
        _ => (role, value),
    };
    found.extend(value.map(|value| (Some(role), value)));
}
