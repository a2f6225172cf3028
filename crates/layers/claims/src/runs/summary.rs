//! Reads the counts that test runners print at their end.

use crate::text::{List, Term, terms};

const PASSED: List = "passed passing pass";
const FAILED: List = "failed failing fail failures failure errors error";
const TOTAL: List = "ran run examples total";
const LEFT_OUT: List = "deselected filtered";

#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Summary {
    pub(crate) passed: Option<u64>,
    pub(crate) failed: Option<u64>,
    total: Option<u64>,
    pub(super) left_out: u64,
    /// Whether it has a line that tells of failure with no count, as Go's `FAIL` does.
    has_verdict_of_failure: bool,
}

impl Summary {
    pub(super) fn read(output: &str) -> Self {
        let mut summary = Self::default();
        for line in output
            .lines()
            .map(str::trim)
            .filter(|line| line.len() < 200)
        {
            // Jest and Vitest count files too.
            if !["Test Suites", "Test Files", "Snapshots"]
                .iter()
                .any(|it| line.starts_with(it))
            {
                summary.add(line);
            }
        }
        let rest = summary
            .total
            .map(|total| total.saturating_sub(summary.failed.unwrap_or(0)));
        summary.passed = summary.passed.or(rest);
        summary
    }

    pub(super) fn tells_of_failure(&self) -> bool {
        self.failed.is_some_and(|failed| failed > 0) || self.has_verdict_of_failure
    }

    fn add(&mut self, line: &str) {
        let terms: Vec<Term<'_>> = terms(line).collect();
        let count = |words: List| {
            let counts = (0..terms.len()).filter_map(|at| count_at(line, &terms, at, words));
            counts.reduce(u64::saturating_add)
        };
        // Cargo prints a summary for each test program. The others end with one of all.
        let is_one_of_many = line.starts_with("test result:");
        let merge = |old: Option<u64>, new: Option<u64>| match (old, new) {
            (Some(old), Some(new)) if is_one_of_many => Some(old.saturating_add(new)),
            _ => new.or(old),
        };
        let passed = count(PASSED);
        let total =
            count(TOTAL).filter(|_| terms.iter().any(|term| term.is("test tests examples")));
        // `error: 3` in a test's own output is no summary.
        let is_summary = passed.or(total).is_some()
            || terms.len() <= 3 && count("failed failing fail").is_some()
            || line.starts_with(['=', '#'])
            || line.starts_with("FAILED (")
            || line.ends_with('s') && line.contains(" in ");
        self.passed = merge(self.passed, passed);
        self.total = total.or(self.total);
        self.failed = merge(self.failed, count(FAILED).filter(|_| is_summary));
        self.left_out = self.left_out.saturating_add(count(LEFT_OUT).unwrap_or(0));
        self.has_verdict_of_failure |= line == "FAIL"
            || line.starts_with("FAIL\t")
            || line.starts_with("error: could not compile");
    }
}

/// The number that belongs to the word at `at`, as in `3 passed`, `3 tests passed`, `# pass 3`,
/// `Passed: 3` and `Ran 3 tests`.
fn count_at(line: &str, terms: &[Term<'_>], at: usize, words: List) -> Option<u64> {
    let word = terms.get(at).filter(|word| word.is(words))?;
    let is_label = |next: &&Term<'_>| {
        [":", "="].contains(&next.gap.trim()) && !word.is("error")
            || next.gap.trim().is_empty() && (at == 0 || line.starts_with('ℹ') && at == 1)
    };
    let mut before = terms.get(..at)?.iter().rev();
    let before = before.find(|term| !term.is("test tests")).filter(|term| {
        word.gap == " " && term.gap != "." && !line.contains(&format!("{}%", term.text))
    });
    let number = |term: &Term<'_>| term.text.parse().ok();
    terms
        .get(at + 1)
        .filter(is_label)
        .and_then(number)
        .or_else(|| number(before?))
}
