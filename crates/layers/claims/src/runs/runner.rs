//! Recognises the commands that run tests or a build, and how much of the suite they ask for.

use tollgate_shell_syntax::{Analysis, Command};

use crate::text::{List, file_name, listed, terms};

/// These run the program that follows them.
const LAUNCHERS: List = "npx bunx pnpx python python3 -m exec run dlx coverage -u -B -3";
const TEST_PROGRAMS: List =
    "pytest py.test unittest tox nox jest vitest mocha ava rspec phpunit ctest bats";
const BUILD_PROGRAMS: List = "tsc gcc g++ cc clang clang++ rustc javac ninja make";
/// Programs whose first words say what they do.
const DRIVERS: List = "cargo go npm pnpm yarn bun deno node make just mvn mvnw gradle gradlew dotnet mix swift zig cmake rake";
const INTERPRETERS: List = "python python3 node bash sh ruby perl php";
/// Options that pick some of the tests.
const FILTERS: List = "-k -m -t -g -e -E -R -run --lf --last-failed --deselect --ignore --grep --filter --tests \
    --test-name-pattern --testNamePattern --testPathPattern --skip --ignored -Dtest";
/// Options that name what to test, which may be all that there is.
const TARGETS: List = "-p --package --test --lib --bin --doc";
/// Other options whose value is the next word.
const VALUED: List = "-n -j -c -C -s -W -o --tb --maxfail --cov --features --manifest-path --reporter --config --prefix --timeout --rootdir";
const EVERYTHING: List = ". ./... ... test tests spec discover run nextest";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    Tests,
    Build,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Extent {
    Whole,
    /// The tests of a file or package.
    Named(String),
    Part,
}

/// The last command of `line` that is of this kind: its program, and its extent.
pub(super) fn find(line: &Analysis, kind: Kind) -> Option<(String, Extent)> {
    line.commands
        .iter()
        .rev()
        .find_map(|command| recognise(command, kind))
}

fn recognise(command: &Command, kind: Kind) -> Option<(String, Extent)> {
    let args = command.args.iter().map(|arg| arg.as_deref().unwrap_or("$"));
    let words: Vec<&str> = [file_name(&command.program)]
        .into_iter()
        .chain(args)
        .collect();
    let start = words.iter().position(|word| !listed(LAUNCHERS, word))?;
    let (&program, args) = words.get(start..)?.split_first()?;
    if args
        .iter()
        .any(|arg| listed("--version --help -h --collect-only --list", arg))
    {
        return None;
    }
    let verb_among = |verbs: List| {
        let is_verb = |arg: &&str| listed(verbs, arg.split(':').next().unwrap_or(arg));
        let verb = args.iter().take(4).position(is_verb);
        verb.filter(|_| listed(DRIVERS, program))
    };
    let test_verb = verb_among("test t --test nextest verify")
        .or(verb_among("check").filter(|_| program != "cargo"));
    let extent = match (kind, test_verb) {
        (Kind::Tests, _) if args.contains(&"--no-run") => return None,
        (Kind::Tests, _) if listed(TEST_PROGRAMS, program) => extent(args),
        (Kind::Tests, Some(verb)) => extent(args.get(verb + 1..)?),
        (Kind::Tests, None) => script(command, program, args)?,
        (Kind::Build, None)
            if is_build(
                program,
                args,
                verb_among("build b check compile package --build"),
            ) =>
        {
            Extent::Whole
        }
        (Kind::Build, _) => return None,
    };
    Some((program.into(), extent))
}

fn is_build(program: &str, args: &[&str], verb: Option<usize>) -> bool {
    let is_chore = args
        .iter()
        .any(|arg| listed("clean distclean install lint run deploy", arg));
    verb.is_some() || listed(BUILD_PROGRAMS, program) && !is_chore
}

/// `./run-tests.sh`, `python3 test_calc.py`.
fn script(command: &Command, program: &str, args: &[&str]) -> Option<Extent> {
    let is_run = command.program.contains('/') || listed(INTERPRETERS, &command.program);
    let script = if listed(INTERPRETERS, program) {
        args.first()?
    } else {
        program
    };
    let has = |words: List| is_run && terms(file_name(script)).any(|term| term.is(words));
    if has("tests") {
        return Some(Extent::Whole);
    }
    has("test").then(|| Extent::Named(script.into()))
}

fn extent(args: &[&str]) -> Extent {
    let mut named = Vec::new();
    let mut args = args.iter().copied().peekable();
    while let Some(arg) = args.next() {
        let (option, value) = arg.split_once('=').unwrap_or((arg, ""));
        if listed(FILTERS, option) || arg.starts_with("-k") || arg.contains("::") {
            return Extent::Part;
        } else if listed(TARGETS, option) {
            named.push(
                args.next_if(|next| value.is_empty() && !next.starts_with('-'))
                    .unwrap_or(arg),
            );
        } else if listed(VALUED, arg) {
            args.next_if(|next| !next.starts_with('-'));
        } else if !arg.starts_with('-')
            && !listed(EVERYTHING, arg.trim_end_matches('/'))
            && arg.contains(char::is_alphabetic)
        {
            named.push(arg);
        }
    }
    if named.is_empty() {
        Extent::Whole
    } else {
        Extent::Named(named.join(" "))
    }
}
