//! Follows Markdown as it streams, far enough to tell code from prose.

/// The least marks in a fence, and the least spaces before an indented block.
const FENCE_MARKS: usize = 3;
const CODE_INDENT: usize = 4;

/// Where a text has got to.
#[derive(Debug, Default)]
pub(crate) struct Position {
    /// The marks that opened the code in hand.
    opener: Option<Marks>,
    /// The marks that the text ends with. More may follow.
    run: Option<Marks>,
    line: usize,
    indent: usize,
    line_has_text: bool,
}

/// A run of backticks or tildes.
#[derive(Debug, Clone, Copy)]
struct Marks {
    mark: char,
    count: usize,
    line: usize,
    starts_line: bool,
}

impl Marks {
    fn is_fence(self) -> bool {
        self.starts_line && self.count >= FENCE_MARKS
    }

    fn closes(self, opener: Self) -> bool {
        if self.mark != opener.mark {
            false
        } else if self.line == opener.line {
            self.count == opener.count
        } else {
            self.starts_line && self.count >= opener.count
        }
    }
}

impl Position {
    pub(crate) fn advance(&mut self, character: char) {
        if let Some(run) = self.run.as_mut().filter(|run| run.mark == character) {
            run.count += 1;
            return;
        }
        self.end_run();
        match character {
            '\n' => self.end_line(),
            ' ' if !self.line_has_text => self.indent += 1,
            '\t' if !self.line_has_text => self.indent += CODE_INDENT,
            '`' | '~' => {
                self.run = Some(Marks {
                    mark: character,
                    count: 1,
                    line: self.line,
                    starts_line: self.starts_line(),
                });
                self.line_has_text = true;
            }
            _ => self.line_has_text = true,
        }
    }

    /// Whether the next character, which is no backtick or tilde, is code.
    pub(crate) fn is_code(&mut self) -> bool {
        self.end_run();
        self.opener.is_some() || self.indent >= CODE_INDENT
    }

    /// Whether the next character is the first of its line, apart from spaces.
    pub(crate) fn starts_line(&self) -> bool {
        !self.line_has_text
    }

    fn end_run(&mut self) {
        let Some(run) = self.run.take() else { return };
        match self.opener {
            Some(opener) if run.closes(opener) => self.opener = None,
            None if run.is_fence() || run.mark == '`' => self.opener = Some(run),
            _ => {}
        }
    }

    fn end_line(&mut self) {
        // A stray backtick must not make all that follows code.
        self.opener.take_if(|opener| !opener.is_fence());
        self.line += 1;
        self.indent = 0;
        self.line_has_text = false;
    }
}
