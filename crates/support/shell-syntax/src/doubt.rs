//! Why the analysis of a command line may be incomplete. The shell policy puts these into words.

/// A reason why a line may run something that the analysis has not seen.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Doubt {
    /// What is in doubt.
    pub kind: DoubtKind,
    /// The word that it is about, unless the kind says otherwise. `$…` stands for a computed part.
    pub subject: String,
}

/// What is in doubt.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[expect(clippy::exhaustive_enums, reason = "each needs its own rule")]
pub enum DoubtKind {
    /// The line does not parse. The subject is the parser's error.
    UnparsedLine,
    /// A script inside the line does not parse. The subject is the parser's error.
    UnparsedScript,
    /// Bash is known to misread the construct that the subject names.
    BashQuirk,
    /// A script for `sh` has syntax that only bash reads this way: `sh -c '[[ a ]]'`.
    Bashism,
    /// `$x a`
    ComputedProgram,
    /// `eval "$x"`
    ComputedScript,
    /// `cat x | sh`
    PipedScript,
    /// `timeout $t ls`
    UnquotedExpansion,
    /// `rg --pre x`
    RunsProgram,
    /// `PATH=./bin sort`
    ProgramVariable,
    /// `export "$x=1"`
    ComputedVariable,
    /// `${x@P}`
    PromptExpansion,
    /// `x='a[$(ls)]'; echo $((x))`
    CodeInValue,
    /// `f() { f; }`
    RecursiveFunction,
    /// `f() { :; }; unset f`
    UnsetFunction,
    /// `{Z..a}`, which passes the backquote.
    BraceSubstitution,
    /// `ls >&'$(x)'`
    DoubleExpansion,
    /// `cat < /dev/tcp/host/80`
    NetworkRedirection,
}

/// A limit that a line is over, so that its analysis was given up.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[expect(clippy::exhaustive_enums, reason = "each needs its own rule")]
pub enum Limit {
    /// Its text is too long.
    Length {
        /// How long it is.
        bytes: usize,
        /// How long it may be.
        max_bytes: usize,
    },
    /// It is nested deeper than this.
    Depth(usize),
    /// Braces, or scripts within scripts, grow it past this many bytes.
    Expansion(usize),
    /// It holds a NUL character.
    Nul,
}
