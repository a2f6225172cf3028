//! Command lines from a grammar. In its rules, a Greek letter stands for a part.

use fastrand::Rng;

pub(crate) const STUBS: [&str; 8] = ["pa", "pb", "pc", "pd", "pe", "pf", "pg", "ph"];

/// λ. Here σ is a line in single quotes, and δ is the body of a here-document.
#[rustfmt::skip]
const LINES: &[&str] = &[
    "κ", "κ", "κ", "λ; λ", "λ\nλ", "κ && λ", "! κ || λ", "κ | κ", "κ |& κ", "κ & λ", "( λ )",
    "{ λ; }", "κ # κ\nλ", "time λ", "coproc κ; wait", "if λ; then λ; else λ; fi",
    "for v in ω ω; do λ; done", "while λ; do break; done",
    "for ((i = 0; i < 1; i++)); do λ; break; done", "case ω in ω) λ;; (*) λ;; esac",
    "f() { κ; }; f", "[[ ω == ω ]]", "[[ ω =~ (ω|b) ]]", "(( ω ))", "v=ω", "v=(ω ω)", "v[ω]=1",
    "export v=ω", "bash -c σ", "sh -ec σ", "eval σ", "trap σ EXIT", "bash <<< σ",
    "{ κ <<E\nδ\nE\n}", "{ κ <<'E'; κ\nδ\nE\n}", "{ κ <<-E <<F\n\tδ\n\tE\nδ\nF\n}",
    "{ bash <<'G'\nκ\nG\n}", "echo a | xargs -n 1 ν", "echo a | xargs -I % ν %",
    "find . -maxdepth 0 -exec ν {} \\;", "ν 2>&1 >out", "<<< ω κ",
];

/// κ
#[rustfmt::skip]
const COMMANDS: &[&str] = &[
    "ν", "ν", "ν ω", "ν ω", "ν ω ω", "echo ω", "v=ω ν", "env -u v w=1 ν", "nice -n 1 ν",
    "timeout -k 9 9 ν", "command ν", "command env nice ν ω", ">&-ν", "env -u β ν ν",
];

/// β. How many arguments it turns into decides which word is the program.
const BRACES: &[&str] = &[
    "a",
    "''",
    "\"\"",
    "'b'",
    "ββ",
    "{β,β}",
    "{β,}",
    "{a..β}",
    "{β..}β,β}",
    "{a.β.b}",
    "{β}β,β}",
];

/// ν, around the letter that tells the stubs apart.
const NAMES: &[&str] = &[
    "pα",
    "pα",
    "pα",
    "'p'α",
    "\"pα\"",
    "\\pα",
    "p\\\nα",
    "$'\\x70'α",
    "$'\\160α'",
    "{pα,x}",
    "p{α..α}",
    "pβ",
];

/// ω
#[rustfmt::skip]
const WORDS: &[&str] = &[
    "a", "1", "$v", "'a; pα'", "\"a | pα\"", "\\;", "a#b", "ωω", "$(λ )", "$( λ\n)", "\"$( λ )\"",
    "`ν`", "\"`ν \\`ν\\``\"", "<(κ)", "${u:-ω}", "\"${u:-ω}\"", "${v#ω}", "${u:-'$(ν)'}",
    "$((1 + ω))", "$[ω]", "${v[ω]}", "{a,ω}", "$'\\''", "'\"'", "\"'\"", "'v[$(pα)]'",
];

/// δ
const BODIES: &[&str] = &[
    "a",
    "  $(κ)",
    "`ν`",
    "'$(ν)'",
    "\\$(ν)",
    " E",
    "a\\\nE",
    "${u:-`ν`}",
    "δ\nδ",
    "# $(ν)",
];

#[rustfmt::skip]
const DAMAGE: &[&str] = &[
    "'", "\"", "`", "\\", "\\\n", "\n", " ", "\t", "\r", "#", " #", ";", "&", "|", "(", ")", "{",
    "}", "[", "]", "$", "$(", "${", "<", ">", "<<", "=", ",", "!", "-", "''", "E", " pa ", "\npb\n",
    "$(pc)", "é", "@(a)", "=(a)",
];

fn grow(rng: &mut Rng, rule: &str, depth: usize) -> String {
    let part = |rng: &mut Rng, rules: &[&str]| {
        // The first rule of each part ends the recursion.
        let rule = if depth > 4 && rules != NAMES {
            rules[0]
        } else {
            rules[rng.usize(..rules.len())]
        };
        grow(rng, rule, depth + 1)
    };
    let stub = rng.char('a'..='h');
    let grown = rule.chars().map(|letter| match letter {
        'λ' => part(rng, LINES),
        'κ' => part(rng, COMMANDS),
        'ν' => part(rng, NAMES),
        'ω' => part(rng, WORDS),
        'β' => part(rng, BRACES),
        'δ' => part(rng, BODIES),
        'σ' => format!("'{}'", part(rng, LINES).replace('\'', r"'\''")),
        'α' => stub.into(),
        _ => letter.into(),
    });
    grown.collect()
}

pub(crate) fn line(rng: &mut Rng) -> String {
    grow(rng, "λ", 0)
}

fn damage(rng: &mut Rng, text: &str, times: usize) -> String {
    let mut letters: Vec<char> = text.chars().collect();
    for _ in 0..times {
        let start = rng.usize(..=letters.len());
        let end = letters.len().min(start + rng.usize(..2));
        let put = if rng.u8(..4) == 0 {
            ""
        } else {
            DAMAGE[rng.usize(..DAMAGE.len())]
        };
        letters.splice(start..end, put.chars());
    }
    letters.into_iter().collect()
}

/// A line with a few characters added, dropped or replaced.
pub(crate) fn damaged(rng: &mut Rng) -> String {
    let line = line(rng);
    let times = rng.usize(1..=3);
    damage(rng, &line, times)
}

/// A badly damaged line, over the programs that have a grammar of their own. It is never run.
pub(crate) fn garbled(rng: &mut Rng) -> String {
    const STARTS: [&str; 9] = [
        "λ",
        "sed -n -e '1,/a[[:x:]/]/s|a|b|gw c' -e 'y/a/b/;a\\' ω",
        "awk '/[/]/ { print(\"a\\\"\" / 2) > \"b\"; getline < \"c\" }' ω",
        "tar cfC ω ω; ln -s ω a/ω",
        "git -C ω -c ω stash list --output=ω",
        "cd ~a/../ω; pushd -P ω; popd; cat ../ω",
        "echo {1..9..2}{a,{b,ω}}{z..A..-3} $'\\u00e9\\x{41}\\cA\\777'",
        "find ω -fprintf ω ω -exec κ {} + -ok κ",
        "xargs -iω -I '' κ; env -Sω; jq --arg ω",
    ];
    let start = STARTS[rng.usize(..STARTS.len())];
    let times = rng.usize(..8);
    let line = grow(rng, start, 0);
    damage(rng, &line, times)
}
