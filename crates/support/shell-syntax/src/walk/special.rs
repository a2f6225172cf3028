//! The programs whose arguments are not options and operands.

use super::{Input, Walk};
use crate::arg::Arg;
use crate::parse::Parsed;
use crate::programs::Role;
use crate::tree::{HOLE, HOME};

/// The words of `find` and `test` whose next argument matters.
#[rustfmt::skip]
const FIND: [(Role, &str); 4] = [
    (Role::Command, "-exec -execdir -ok -okdir"),
    (Role::Write, "-fprint -fprint0 -fprintf -fls"),
    (Role::Read, "-newer -anewer -cnewer -samefile -files0-from"),
    (Role::Text, "-name -iname -path -ipath -wholename -iwholename -regex -iregex -lname -ilname -printf -perm -D"),
];
const FILE_TESTS: &str = "-b -c -d -e -f -g -h -k -p -r -s -u -w -x -G -L -N -O -S";
const FILE_COMPARISONS: &str = "-nt -ot -ef";

fn among(words: &str, arg: &Arg) -> bool {
    words.split(' ').any(|word| word == arg.text)
}

impl Walk<'_> {
    pub(super) fn test(&mut self, args: &[Arg]) {
        self.lurking.evaluates = true;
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
                    let mut last = "";
                    let ends = |arg: &&'_ Arg, last: &str| {
                        arg.text == ";" || (arg.text == "+" && last == "{}")
                    };
                    let mut command = Vec::new();
                    for word in args.by_ref() {
                        if ends(&word, last) {
                            break;
                        }
                        last = &word.text;
                        command.push(word.clone());
                    }
                    self.budget.spend(command.len())?;
                    let command = with_holes(&command, "{}");
                    self.apart(|walk| {
                        if arg.text.ends_with("dir") {
                            walk.place = super::Place::default();
                        }
                        walk.nested(|walk| walk.command(&command, &Input::Unknown))
                    })?;
                }
                Some(&(role, _)) => {
                    args.next()
                        .into_iter()
                        .for_each(|value| self.path(role, value));
                    args.by_ref()
                        .take(usize::from(arg.text == "-fprintf"))
                        .for_each(drop);
                }
                None if arg.text == "-delete" => self.line.changes = true,
                // The other values, such as `f` and `+7`, pass as harmless relative paths.
                None if !arg.text.starts_with('-') => self.path(Role::Read, arg),
                None => {}
            }
        }
        Ok(())
    }

    pub(super) fn shell(
        &mut self,
        program: &Arg,
        name: &str,
        args: &[Arg],
        input: &Input,
    ) -> Parsed<()> {
        let (mut args, mut flags) = (args.iter().peekable(), String::new());
        while let Some(option) = args.next_if(|arg| arg.text.starts_with(['-', '+'])) {
            let letters = if option.text.starts_with("--") {
                ""
            } else {
                &option.text
            };
            let steers =
                letters.contains(['i', 'k']) || among("--rcfile --init-file --debugger", option);
            let values = letters.matches(['o', 'O']).count()
                + usize::from(among("--rcfile --init-file", option));
            let mut values = args.by_ref().take(values);
            if values.any(|value| value.is_computed() || value.text == "keyword")
                || steers
                || option.is_computed()
            {
                self.doubt(&option.source, "can make another program run");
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
        args.for_each(|arg| self.path(Role::Guess, arg));
        Ok(())
    }

    pub(super) fn source(&mut self, program: &Arg, args: &[Arg], input: &Input) -> Parsed<()> {
        self.script_file(
            program,
            "bash",
            args.iter().find(|arg| arg.text != "--"),
            input,
        )
    }

    /// A script in a file is out of sight, as a Python program is. One from a pipe is computed.
    fn script_file(
        &mut self,
        program: &Arg,
        shell: &str,
        file: Option<&Arg>,
        input: &Input,
    ) -> Parsed<()> {
        match (
            file.filter(|file| !among("/dev/stdin /dev/fd/0", file)),
            input,
        ) {
            (Some(file), _) | (None, Input::File(file)) => {
                if file.is_computed() || file.text.contains("/fd/") || file.text.contains("dev/std")
                {
                    self.doubt(&file.source, "is a computed script");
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
            (None, Input::Unknown) => {
                self.doubt(&program.source, "reads a computed script from its input")
            }
        }
        Ok(())
    }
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
    let (mut dashed, mut rest) = (Vec::new(), rest.iter().cloned());
    for letter in first.text.chars() {
        dashed.push(first.part(format!("-{letter}")));
        dashed.extend(
            rest.by_ref()
                .take(usize::from("bCfFgHITX".contains(letter))),
        );
    }
    dashed.into_iter().chain(rest).collect()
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
