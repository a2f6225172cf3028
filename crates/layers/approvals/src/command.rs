//! Which rule covers a command.
//!
//! Many options run a program, such as `cargo --config` and `go test -exec`, and no list of them
//! could be complete. So a rule that ends in "…" exists only for the commands in the table below,
//! and takes only the options that are listed there. Any other command is covered word for word.

use tollgate_shell_syntax::Analysis;

use crate::approval::Rule;
use crate::line::quote;

/// Commands that may be given more arguments.
struct Family {
    /// How they start, parted by commas.
    prefixes: &'static str,
    /// Options with no value.
    flags: &'static str,
    /// Options whose value is only text.
    with_value: &'static str,
}

const FAMILIES: &[Family] = &[
    Family {
        prefixes: "cargo test, cargo build, cargo check, cargo clippy, cargo fmt, cargo run, \
            cargo bench, cargo doc",
        flags: "-- -q -v -r --quiet --verbose --release --workspace --all --all-targets --lib \
            --bins --tests --examples --doc --all-features --no-default-features --offline \
            --locked --frozen --no-run --no-fail-fast --no-deps --check --nocapture --no-capture \
            --show-output --exact --ignored --include-ignored --list",
        with_value: "-p -j -F -D -W -A --package --exclude --bin --test --example --bench \
            --features --jobs --color --message-format --test-threads --skip",
    },
    Family {
        prefixes: "go test, go build, go vet",
        flags: "-v -race -short -cover -failfast -json",
        with_value: "-run -count -timeout -bench -tags",
    },
    Family {
        prefixes: "pytest, python -m pytest, python3 -m pytest",
        flags: "-q -qq -v -vv -x -s -l -ra --quiet --verbose --exitfirst --lf --ff --no-header \
            --collect-only",
        with_value: "-k -m --tb --maxfail --durations --color",
    },
    Family {
        prefixes: "python -m unittest, python3 -m unittest",
        flags: "-q -v -f -b --quiet --verbose --failfast --buffer",
        with_value: "-k -s -p -t",
    },
    Family {
        prefixes: "node --test",
        flags: "--test-only",
        with_value: "--test-name-pattern --test-concurrency --test-timeout",
    },
    Family {
        prefixes: "npm test, npm run test, npm run build, npm run lint, pnpm test, yarn test",
        flags: "-- --silent --verbose",
        with_value: "",
    },
    Family {
        prefixes: "git add",
        flags: "-- -A -u -v -N --all --update --verbose",
        with_value: "",
    },
    Family {
        prefixes: "git commit",
        flags: "-- -a -q -s --all --quiet --signoff --allow-empty",
        with_value: "-m -am -qm -qam --message",
    },
];

/// With these options and a count, they only print their input.
const FILTERS: &str = "cat grep head tail wc";
const FILTER_OPTIONS: &str = "-n -c -l -i -v -w -E -F -A -B -C";

/// What these run is in their arguments, so no rule for one would say what it covers.
const INTERPRETERS: &str = "sh bash dash zsh ksh mksh ash fish csh tcsh python pypy node nodejs \
    deno bun perl ruby php lua tclsh Rscript awk gawk mawk nawk sed";

/// The widest rule that covers the command, if any can.
pub(crate) fn rule_for(words: &[String]) -> Option<Rule> {
    for family in FAMILIES {
        for prefix in family.prefixes.split(", ") {
            let prefix: Vec<String> = prefix.split(' ').map(String::from).collect();
            if let Some(args) = words.strip_prefix(prefix.as_slice()) {
                return family.takes(args).then_some(Rule::CommandPrefix(prefix));
            }
        }
    }
    (!is_given_code(words)).then(|| Rule::Command(words.into()))
}

/// Whether the command only shortens the output that is piped to it. It must name no file, since
/// in a writer it could print part of a secret.
pub(crate) fn is_filter(words: &[String]) -> bool {
    let Some((program, args)) = words.split_first() else {
        return false;
    };
    let is_harmless = |arg: &String| match arg.strip_prefix('-') {
        Some(count) if count.parse::<u32>().is_ok() => true,
        Some(_) => lists(FILTER_OPTIONS, arg),
        None => true,
    };
    lists(FILTERS, program)
        && args.iter().all(is_harmless)
        && Analysis::parse(&quote(words)).paths.is_empty()
}

impl Family {
    fn takes(&self, args: &[String]) -> bool {
        let mut args = args.iter();
        while let Some(arg) = args.next() {
            let is_harmless = match arg.split_once('=') {
                Some((option, _)) => lists(self.with_value, option),
                // A program may read a value that starts with a dash as an option of its own.
                None if lists(self.with_value, arg) => args.next().is_some_and(|it| is_operand(it)),
                None => lists(self.flags, arg) || is_operand(arg),
            };
            if !is_harmless {
                return false;
            }
        }
        true
    }
}

/// `@file` is a file of more options, and `+name` a toolchain.
fn is_operand(word: &str) -> bool {
    !word.starts_with(['-', '@', '+'])
}

/// Whether it is an interpreter that is given anything but a script's file.
fn is_given_code(words: &[String]) -> bool {
    let mut words = words.iter();
    let program = words.next().and_then(|path| path.rsplit('/').next());
    let in_version = |letter: char| letter.is_ascii_digit() || letter == '.';
    let name = program.unwrap_or_default().trim_end_matches(in_version);
    let is_file = |word: &String| {
        let is_in_name = |letter: char| letter.is_alphanumeric() || "_-./".contains(letter);
        is_operand(word) && word.contains('.') && word.chars().all(is_in_name)
    };
    lists(INTERPRETERS, name) && !words.next().is_some_and(is_file)
}

fn lists(list: &str, word: &str) -> bool {
    list.split_whitespace().any(|listed| listed == word)
}
