//! Splits a request's JSON into its messages as it arrives.
//!
//! A client sends the whole chat each time, with every file that was ever attached. So the body is
//! never held whole, and no message is parsed together with another.

/// A longer string is cut. The largest image that a model takes is shorter, in base64.
pub(super) const MAX_STRING_BYTES: usize = 5 << 20;
/// Ends a string that was cut. Unicode keeps these two for a program's own use.
pub(super) const CUT: &str = "\u{fdd0}\u{fdd1}";
/// Of one message, after its strings were cut.
pub(super) const MAX_MESSAGE_BYTES: usize = 24 << 20;
/// The depth inside the list of messages.
const LIST_DEPTH: usize = 2;
const ESCAPE_BYTES: usize = r"\u0000".len();

/// Follows only strings and brackets. Whether the parts are JSON is left to their parser.
#[derive(Default)]
pub(super) struct Splitter {
    /// The body, with an empty list in place of its messages.
    pub(super) rest: Vec<u8>,
    /// The message that is arriving, while the list is open.
    message: Option<Vec<u8>>,
    depth: usize,
    string: Option<OpenString>,
}

#[derive(Default)]
struct OpenString {
    length: usize,
    is_escaped: bool,
    /// How many digits of a `\u` are still to come.
    digits: u8,
    is_cut: bool,
}

impl Splitter {
    /// Returns the message that this byte ends. One that is over the limit is a byte longer than it.
    pub(super) fn push(&mut self, byte: u8) -> Option<Vec<u8>> {
        if let Some(string) = &mut self.string {
            if byte == b'"' && !string.is_escaped {
                if string.is_cut {
                    CUT.bytes().for_each(|byte| self.keep(byte));
                }
                self.string = None;
            } else if !string.takes(byte) {
                return None;
            }
            self.keep(byte);
            return None;
        }
        let mut ended = None;
        let is_in_list = self.depth == LIST_DEPTH && self.message.is_some();
        match byte {
            b',' if is_in_list => return self.message.replace(Vec::new()),
            b'"' => self.string = Some(OpenString::default()),
            b'[' | b'{' => self.depth += 1,
            b']' | b'}' => {
                self.depth = self.depth.saturating_sub(1);
                ended = self.message.take_if(|_| is_in_list);
            }
            _ => {}
        }
        let opens_list = byte == b'[' && self.depth == LIST_DEPTH && self.is_at_messages();
        self.keep(byte);
        if opens_list {
            self.message = Some(Vec::new());
        }
        ended.filter(|message| !message.trim_ascii().is_empty())
    }

    fn is_at_messages(&self) -> bool {
        let key = self.rest.trim_ascii_end().strip_suffix(b":");
        key.is_some_and(|key| key.trim_ascii_end().ends_with(br#""messages""#))
    }

    fn keep(&mut self, byte: u8) {
        match &mut self.message {
            Some(message) if message.len() > MAX_MESSAGE_BYTES => {}
            Some(message) => message.push(byte),
            None => self.rest.push(byte),
        }
    }
}

impl OpenString {
    /// Whether the next byte is kept. The cut is never inside an escape.
    fn takes(&mut self, byte: u8) -> bool {
        self.is_cut |= self.length >= MAX_STRING_BYTES && !self.is_escaped && self.digits == 0;
        self.length += 1;
        self.digits = match byte {
            b'u' if self.is_escaped => 4,
            _ => self.digits.saturating_sub(1),
        };
        self.is_escaped = byte == b'\\' && !self.is_escaped;
        !self.is_cut
    }
}

/// JSON with U+FFFD for each broken character. JavaScript leaves half a surrogate pair when it cuts
/// a string in an emoji, and the parser would refuse that.
pub(super) fn mended(json: Vec<u8>) -> String {
    let mut json = String::from_utf8(json)
        .unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned());
    let mut next = 0;
    while let Some(found) = json.get(next..).and_then(|rest| rest.find('\\')) {
        let start = next + found;
        let end = start + ESCAPE_BYTES;
        next = match (code_unit(&json, start), code_unit(&json, end)) {
            (Some(0xd800..0xdc00), Some(0xdc00..0xe000)) => end + ESCAPE_BYTES,
            (Some(0xd800..0xe000), _) => {
                json.replace_range(start..end, r"\ufffd");
                end
            }
            _ => start + r"\n".len(),
        };
    }
    json
}

fn code_unit(json: &str, start: usize) -> Option<u16> {
    let digits = json.get(start..start + ESCAPE_BYTES)?.strip_prefix(r"\u")?;
    u16::from_str_radix(digits, 16).ok()
}
