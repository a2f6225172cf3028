//! Finds the lines that are most like an `old` that does not match, in time linear in the file.

/// How much of the nearest text is shown.
const MAX_SHOWN_BYTES: usize = 2048;
/// Lines that have less of `old` than this are not worth showing.
const MIN_SHARE: f64 = 0.4;
/// What else the lines hold counts against them by this much, since `old` may be part of a line.
const SURPLUS_WEIGHT: f64 = 0.25;

/// Says where the nearest text is, and quotes it. `view` must be masked, since it is cut and shown.
pub(crate) fn describe(view: &[u8], old: &str) -> Option<String> {
    let lines: Vec<&[u8]> = view.split_inclusive(|&byte| byte == b'\n').collect();
    let count = old.trim().lines().count().max(1).min(lines.len());
    let first = best_start(&lines, count, old.as_bytes())?;
    let nearest = lines.get(first..first + count)?.concat();
    let nearest = String::from_utf8_lossy(&nearest).replace("\r\n", "\n");
    let nearest = nearest.trim_end_matches('\n');

    let place = match count {
        1 => format!("line {}", first + 1),
        _ => format!("lines {} to {}", first + 1, first + count),
    };
    let dense = |text: &str| text.split_whitespace().collect::<String>();
    let hint = if dense(nearest).contains(&dense(old)) {
        ", and differs only in white space"
    } else {
        ""
    };
    let (shown, rest) = nearest.split_at(nearest.floor_char_boundary(MAX_SHOWN_BYTES));
    let cut = if rest.is_empty() { "" } else { "…" };
    Some(format!(
        "The nearest text is on {place}{hint}:\n{shown}{cut}"
    ))
}

/// The first of the `count` lines in a row that share the most pairs of letters with `old`.
fn best_start(lines: &[&[u8]], count: usize, old: &[u8]) -> Option<usize> {
    let mut window = Window::new(old);
    let mut best = (0.0, None);
    for (index, line) in lines.iter().enumerate() {
        window.add(line);
        let Some(first) = (index + 1).checked_sub(count) else {
            continue;
        };
        if window.score() > best.0 {
            best = (window.score(), Some(first));
        }
        window.remove(lines.get(first)?);
    }
    best.1
}

/// Compares the pairs of letters in some lines with those in `old`.
struct Window {
    /// For each pair, how many more `old` has than the lines.
    lacking: Vec<i32>,
    in_old: u32,
    in_lines: u32,
    shared: u32,
}

impl Window {
    fn new(old: &[u8]) -> Self {
        let mut window = Self {
            lacking: vec![0; 1 << 16],
            in_old: 0,
            in_lines: 0,
            shared: 0,
        };
        for pair in old.split(|&byte| byte == b'\n').flat_map(pairs) {
            if let Some(lacking) = window.lacking.get_mut(pair) {
                *lacking += 1;
                window.in_old += 1;
            }
        }
        window
    }

    fn add(&mut self, line: &[u8]) {
        for pair in pairs(line) {
            if let Some(lacking) = self.lacking.get_mut(pair) {
                self.shared += u32::from(*lacking > 0);
                self.in_lines += 1;
                *lacking -= 1;
            }
        }
    }

    fn remove(&mut self, line: &[u8]) {
        for pair in pairs(line) {
            if let Some(lacking) = self.lacking.get_mut(pair) {
                *lacking += 1;
                self.in_lines -= 1;
                self.shared -= u32::from(*lacking > 0);
            }
        }
    }

    fn score(&self) -> f64 {
        let [shared, in_old, in_lines] = [self.shared, self.in_old, self.in_lines].map(f64::from);
        if shared == 0.0 || shared < MIN_SHARE * in_old {
            return 0.0;
        }
        shared / (in_old + SURPLUS_WEIGHT * (in_lines - shared))
    }
}

/// Each two neighbouring bytes as one number, ignoring case and white space.
fn pairs(line: &[u8]) -> impl Iterator<Item = usize> {
    let letters = line
        .iter()
        .filter(|byte| !byte.is_ascii_whitespace())
        .map(|byte| usize::from(byte.to_ascii_lowercase()));
    let following = letters.clone().skip(1);
    letters.zip(following).map(|(one, next)| one << 8 | next)
}
