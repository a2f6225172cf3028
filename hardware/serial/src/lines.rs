//! Cuts what arrives into whole lines, for a sensor.

const MAX_LINE_BYTES: usize = 4096;

pub(crate) struct Lines {
    /// The line so far. None while one that has lost its start, or is too long, goes by.
    current: Option<Vec<u8>>,
}

pub(crate) fn is_break(byte: u8) -> bool {
    matches!(byte, b'\r' | b'\n')
}

impl Lines {
    pub(crate) fn new(skip_first: bool) -> Self {
        Self {
            current: (!skip_first).then(Vec::new),
        }
    }

    /// Gives `take` each line that `bytes` complete. Returns true as soon as it does.
    pub(crate) fn feed(&mut self, bytes: &[u8], take: &mut dyn FnMut(&str) -> bool) -> bool {
        for &byte in bytes {
            if is_break(byte) {
                let line = self.current.replace(Vec::new()).unwrap_or_default();
                if !line.is_empty() && take(&String::from_utf8_lossy(&line)) {
                    return true;
                }
            } else if let Some(line) = &mut self.current {
                line.push(byte);
                self.current.take_if(|line| line.len() > MAX_LINE_BYTES);
            }
        }
        false
    }
}
