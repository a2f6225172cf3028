//! Recognises known values in any text: as written, in base64 and in hex, however it is wrapped or
//! quoted.
//!
//! Text and patterns are both [`Folded`] first. A few bytes of each pattern are then looked up at
//! every position, and a hit is extended in both directions.

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD_NO_PAD;

use crate::fold::Folded;
use crate::spans::lines_of;
use crate::words::{is_readable, looks_random, part};

/// The bytes that are looked up. A shorter pattern cannot be found.
pub(crate) const SEED_BYTES: usize = 6;
/// A longer value becomes several patterns, so that each lies well within `Secrets::REACH` in any
/// encoding.
const MAX_VALUE_BYTES: usize = 256;
/// This much of a random value gives it away, as when a program shortens it or `xxd` breaks it up.
const MIN_PART_BYTES: usize = 16;
/// Keys of one service start alike but do not end alike, so less of the end is enough.
const MIN_END_BYTES: usize = 8;
/// Ordinary lines end in a shorter start of some pattern too often to be held back for it.
const MIN_START_BYTES: usize = 4;

/// How much of a value must be there.
#[derive(Clone, Copy)]
pub(crate) enum Extent {
    Whole,
    /// Not for text that the model can choose: it would confirm a guess one byte at a time.
    Part,
}

type Seed = [u8; SEED_BYTES];

#[derive(Default)]
pub(crate) struct Matcher {
    patterns: Vec<Pattern>,
    /// The pattern that each seed is from, and its offset there.
    seeds: HashMap<Seed, Vec<(usize, usize)>>,
    filter: SeedFilter,
    known: BTreeSet<Vec<u8>>,
}

/// A bit for each hash of a seed, which spares nearly all lookups.
struct SeedFilter(Vec<u64>);

impl Default for SeedFilter {
    fn default() -> Self {
        Self(vec![0; 1 << 10])
    }
}

impl SeedFilter {
    fn insert(&mut self, seed: &Seed) {
        let (index, bit) = Self::locate(seed);
        if let Some(word) = self.0.get_mut(index) {
            *word |= bit;
        }
    }

    fn may_contain(&self, seed: &Seed) -> bool {
        let (index, bit) = Self::locate(seed);
        self.0.get(index).is_none_or(|word| word & bit != 0)
    }

    /// The top ten bits of a multiplicative hash pick the word, and the next six the bit.
    fn locate(&[a, b, c, d, e, f]: &Seed) -> (usize, u64) {
        let hash = u64::from_le_bytes([a, b, c, d, e, f, 0, 0]).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        ((hash >> 54) as usize, 1 << (hash >> 48 & 63))
    }
}

struct Pattern {
    folded: Vec<u8>,
    /// How much of its start is a name, which stays.
    name_bytes: usize,
    /// The shortest part that counts as a match.
    min_bytes: usize,
    /// Whether it could be part of an ordinary word, and so must stand alone.
    is_word: bool,
}

impl Matcher {
    pub(crate) fn len(&self) -> usize {
        self.known.len()
    }

    /// Adds a value that is recognised wherever it stands.
    pub(crate) fn add(&mut self, value: &[u8]) {
        for start in (0..value.len()).step_by(MAX_VALUE_BYTES) {
            let end = value.len().min(start + MAX_VALUE_BYTES);
            self.add_named(part(value, end.saturating_sub(MAX_VALUE_BYTES)..end), 0);
        }
    }

    /// Adds a value that is recognised only after its name, which is the first `name_bytes` of
    /// `setting`.
    pub(crate) fn add_named(&mut self, setting: &[u8], name_bytes: usize) {
        if !self.known.insert(setting.to_owned()) {
            return;
        }
        let in_parts = name_bytes == 0 && (looks_random(setting) || !setting.is_ascii());
        let shortest = |bytes: usize| if in_parts { bytes } else { usize::MAX };
        let is_word = name_bytes > 0 || setting.len() < MIN_PART_BYTES && is_readable(setting);
        self.insert(
            setting,
            Folded::new(part(setting, 0..name_bytes)).bytes.len(),
            shortest(MIN_PART_BYTES),
            is_word,
        );
        self.insert(
            hex::encode(setting).as_bytes(),
            0,
            shortest(2 * MIN_PART_BYTES),
            false,
        );
        // Base64 spells a value in three ways, by its offset. Letters shared with its neighbours
        // are left out.
        for offset in 0..3 {
            let shifted = [&vec![0; offset], setting].concat();
            let own_letters = (offset * 4).div_ceil(3)..shifted.len() * 4 / 3;
            let encoded = STANDARD_NO_PAD.encode(&shifted);
            self.insert(
                part(encoded.as_bytes(), own_letters),
                0,
                shortest(MIN_PART_BYTES * 4 / 3),
                false,
            );
        }
    }

    fn insert(&mut self, text: &[u8], name_bytes: usize, min_bytes: usize, is_word: bool) {
        let folded = Folded::new(text).bytes;
        let Some(last) = folded.len().checked_sub(SEED_BYTES) else {
            return;
        };
        let min_bytes = min_bytes.min(folded.len());
        // Every part of `min_bytes` then holds a whole seed.
        for offset in (0..last).step_by(min_bytes - SEED_BYTES + 1).chain([last]) {
            if let Some(seed) = folded
                .get(offset..)
                .and_then(<[u8]>::first_chunk::<SEED_BYTES>)
            {
                self.seeds
                    .entry(*seed)
                    .or_default()
                    .push((self.patterns.len(), offset));
                self.filter.insert(seed);
            }
        }
        self.patterns.push(Pattern {
            folded,
            name_bytes,
            min_bytes,
            is_word,
        });
    }

    pub(crate) fn find(&self, text: &[u8], extent: Extent) -> Vec<Range<usize>> {
        if self.patterns.is_empty() {
            return Vec::new();
        }
        let folded = Folded::new(text);
        let mut found = Vec::new();
        let mut covered = 0;
        for (at, seed) in folded.bytes.array_windows::<SEED_BYTES>().enumerate() {
            if at < covered || !self.filter.may_contain(seed) {
                continue;
            }
            for &(index, offset) in self.seeds.get(seed).into_iter().flatten() {
                let Some(pattern) = self.patterns.get(index) else {
                    continue;
                };
                let Some(run) = pattern.extend(offset, &folded.bytes, at, extent) else {
                    continue;
                };
                let places = folded.places();
                let (Some(&start), Some(&last)) = (places.get(run.start), places.get(run.end - 1))
                else {
                    continue;
                };
                let is_letter = |at: usize| text.get(at).is_some_and(u8::is_ascii_alphanumeric);
                if pattern.is_word
                    && (is_letter(last + 1) || start.checked_sub(1).is_some_and(is_letter))
                {
                    continue;
                }
                found.extend(lines_of(text, start..last + 1));
                // Without this, a value that repeats itself would be extended from every position.
                if run.len() > 4 * MIN_PART_BYTES {
                    covered = run.end - MIN_PART_BYTES;
                }
            }
        }
        found
    }

    /// Where the longest end of `text` begins that is the start of a pattern, but not all of it.
    pub(crate) fn unfinished(&self, text: &[u8]) -> Option<usize> {
        if self.patterns.is_empty() {
            return None;
        }
        let folded = Folded::new(text);
        let places = folded.places().iter().copied();
        let unfinished = places.enumerate().find(|&(at, place)| {
            let end = part(&folded.bytes, at..folded.bytes.len());
            let goes_on = |pattern: &Pattern| {
                pattern.folded.len() > end.len() && pattern.folded.starts_with(end)
            };
            if let Some(seed) = end.first_chunk::<SEED_BYTES>() {
                let hits = self.seeds.get(seed).into_iter().flatten();
                return hits
                    .filter_map(|&(index, _)| self.patterns.get(index))
                    .any(goes_on);
            }
            let starts_line = place == 0 || text.get(place - 1) == Some(&b'\n');
            (starts_line || end.len() >= MIN_START_BYTES) && self.patterns.iter().any(goes_on)
        });
        unfinished.map(|(_, place)| place)
    }
}

impl Pattern {
    /// The secret part of `text` around a hit, if enough of the pattern is there.
    fn extend(
        &self,
        offset: usize,
        text: &[u8],
        at: usize,
        extent: Extent,
    ) -> Option<Range<usize>> {
        let (pattern_before, pattern_after) = self.folded.split_at_checked(offset)?;
        let (text_before, text_after) = text.split_at_checked(at)?;
        let same = |(one, other): &(&u8, &u8)| one == other;
        let before = pattern_before
            .iter()
            .rev()
            .zip(text_before.iter().rev())
            .take_while(same)
            .count();
        let after = pattern_after
            .iter()
            .zip(text_after)
            .take_while(same)
            .count();
        let in_parts = self.min_bytes < self.folded.len();
        let is_end = in_parts && after == pattern_after.len();
        let needed = match extent {
            Extent::Whole => self.folded.len(),
            Extent::Part if is_end => self.min_bytes * MIN_END_BYTES / MIN_PART_BYTES,
            Extent::Part => self.min_bytes,
        };
        let run = at - before + self.name_bytes..at + after;
        (before + after >= needed && !run.is_empty()).then_some(run)
    }
}
