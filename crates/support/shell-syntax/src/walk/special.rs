//! The programs whose arguments are not options and operands.

use super::{Input, Walk};
use crate::arg::Arg;
use crate::doubt::DoubtKind;
use crate::parse::Parsed;
use crate::programs::Role;
use crate::tree::{HOLE, HOME};

/// The words of `find` and `test` whose next argument matters.
#[rustfmt::skip]
const FIND: [(Role, &str); 4] = [
    (Role::Command, "-exec -execdir -ok -okdir"),
    (Role::Write, "-fprint -fprint0 -fprintf -fls"),
    (Role::Read, "-newer -anewer -cnewer -samefile -files0-from"),
    (Role::Text, "-name -iname -path -ipath -wholename -iwholename -regex -iregex -lname -ilname \
                  -printf -perm -D"),
];
const FILE_TESTS: &str = "-b -c -d -e -f -g -h -k -p -r -s -u -w -x -G -L -N -O -S";
const FILE_COMPARISONS: &str = "-nt -ot -ef";

impl Walk<'_> {
    pub(super) fn test(&mut self, args: &[Arg]) {
        self.quoted_code.evaluates = true;
        for (first, second) in args.iter().zip(args.iter().skip(1)) {
            if among(FILE_TESTS, first) || among(FILE_COMPARISONS, first) {
                self.path(Role::Read, second);
            } else if among(FILE_COMPARISONS, second) {
                self.path(Role::Read, first);
            } else if among("-eq -ne -lt -le -gt -ge", second) {
                self.expression(&first.text);
            } else if among("-eq -ne -lt -le -gt -ge -v", first) {
                self.expression(&second.text);
            }
        }
    }

    pub(super) fn find(&mut self, args: &[Arg]) -> Parsed<()> {
        let mut args = args.iter();
        while let Some(arg) = args.next() {
            match FIND.iter().find(|(_, words)| among(words, arg)) {
                Some((Role::Command, _)) => {
                    let command = take_find_command(&mut args);
                    self.find_command(arg, &command)?;
                }
                Some(&(role, _)) => {
                    if let Some(value) = args.next() {
                        self.path(role, value);
                    }
                    // It takes a format after its file.
                    if arg.text == "-fprintf" {
                        args.next();
                    }
                }
                None if arg.text == "-delete" => self.line.changes = true,
                // The other values, such as `f` and `+7`, pass as harmless relative paths.
                None if !arg.text.starts_with('-') => self.path(Role::Read, arg),
                None => {}
            }
        }
        Ok(())
    }

    /// Visits the command of an `action` such as `-exec`.
    fn find_command(&mut self, action: &Arg, command: &[Arg]) -> Parsed<()> {
        self.budget.spend(command.len())?;
        let command = with_holes(command, "{}");
        self.scoped(|walk| {
            if action.text.ends_with("dir") {
                walk.dir = super::WorkingDir::default();
            }
            walk.nested(|walk| walk.command(&command, &Input::Unknown))
        })?;
        Ok(())
    }

    pub(super) fn shell(
        &mut self,
        program: &Arg,
        name: &str,
        args: &[Arg],
        input: &Input,
    ) -> Parsed<()> {
        let mut args = args.iter().peekable();
        let mut flags = String::new();
        while let Some(option) = args.next_if(|arg| arg.text.starts_with(['-', '+'])) {
            let letters = if option.text.starts_with("--") {
                ""
            } else {
                &option.text
            };
            let runs_more =
                letters.contains(['i', 'k']) || among("--rcfile --init-file --debugger", option);
            let values = letters.matches(['o', 'O']).count()
                + usize::from(among("--rcfile --init-file", option));
            let mut values = args.by_ref().take(values);
            if values.any(|value| value.is_computed() || value.text == "keyword")
                || runs_more
                || option.is_computed()
            {
                self.doubt(DoubtKind::RunsProgram, &option.source);
            }
            flags.push_str(letters);
            if among("- --", option) {
                break;
            }
        }
        let script = args.next_if(|_| flags.contains('c') || !flags.contains('s'));
        match script {
            Some(script) if flags.contains('c') => return self.script_for(name, script),
            Some(file) if flags == "-n" => self.path(Role::Read, file),
            None if flags == "-n" => {}
            _ => self.script_file(program, name, script, input)?,
        }
        for arg in args {
            self.path(Role::Guess, arg);
        }
        Ok(())
    }

    pub(super) fn source(&mut self, program: &Arg, args: &[Arg], input: &Input) -> Parsed<()> {
        let file = args.iter().find(|arg| arg.text != "--");
        self.script_file(program, "bash", file, input)
    }

    /// A script in a file is out of sight, as a Python program is. One from a pipe is computed.
    fn script_file(
        &mut self,
        program: &Arg,
        shell: &str,
        file: Option<&Arg>,
        input: &Input,
    ) -> Parsed<()> {
        let file = file.filter(|file| !among("/dev/stdin /dev/fd/0", file));
        match (file, input) {
            (Some(file), _) | (None, Input::File(file)) => {
                if file.is_computed() || file.text.contains("/fd/") || file.text.contains("dev/std")
                {
                    self.doubt(DoubtKind::ComputedScript, &file.source);
                }
                self.line.changes = true;
                self.path(Role::Read, file);
            }
            (None, Input::Text(text)) => {
                self.script_for(
                    shell,
                    &Arg {
                        source: program.source.clone(),
                        ..text.clone()
                    },
                )?;
            }
            (None, Input::Unknown) => self.doubt(DoubtKind::PipedScript, &program.source),
        }
        Ok(())
    }
}

/// Takes the words after `-exec`, and the `;` or `{} +` that ends them.
fn take_find_command(args: &mut std::slice::Iter<'_, Arg>) -> Vec<Arg> {
    let mut command: Vec<Arg> = Vec::new();
    for word in args {
        let follows_braces = command.last().is_some_and(|last| last.text == "{}");
        if word.text == ";" || (word.text == "+" && follows_braces) {
            break;
        }
        command.push(word.clone());
    }
    command
}

/// The words with a hole wherever `placeholder` stands.
pub(super) fn with_holes(words: &[Arg], placeholder: &str) -> Vec<Arg> {
    words
        .iter()
        .map(|word| word.part(word.text.replace(placeholder, &HOLE.to_string())))
        .collect()
}

/// Rewrites `tar cfz a.tgz` as `tar -c -f a.tgz -z`.
pub(super) fn dashed(args: &[Arg]) -> Vec<Arg> {
    let Some((first, rest)) = args
        .split_first()
        .filter(|(first, _)| !first.text.starts_with('-'))
    else {
        return args.to_vec();
    };
    let mut dashed = Vec::new();
    let mut rest = rest.iter().cloned();
    for letter in first.text.chars() {
        dashed.push(first.part(format!("-{letter}")));
        if "bCfFgHITX".contains(letter) {
            dashed.extend(rest.next());
        }
    }
    dashed.extend(rest);
    dashed
}

/// Rewrites `dd if=a` as `dd --if=a`.
pub(super) fn keyed(args: &[Arg]) -> Vec<Arg> {
    args.iter()
        .map(|arg| arg.part(format!("--{}", arg.text)))
        .collect()
}

/// The relative target of `ln -s` starts at the folder of the link, not at the current one.
pub(super) fn from_link(args: &[Arg]) -> Vec<Arg> {
    let mut args = args.to_vec();
    if let [options @ .., target, link] = args.as_mut_slice()
        && options
            .iter()
            .any(|option| option.text.starts_with('-') && option.text.contains('s'))
        && options
            .iter()
            .all(|option| !option.text.contains(['r', 't']))
        && !target.text.starts_with(['/', '-', HOME, HOLE])
        && let Some((folder, _)) = link.text.rsplit_once('/')
    {
        target.text = format!("{folder}/{}", target.text);
    }
    args
}

fn among(words: &str, arg: &Arg) -> bool {
    words.split(' ').any(|word| word == arg.text)
}
