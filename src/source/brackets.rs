//! Finds the brackets of JSON, or of YAML's flow style, in text that arrives in pieces.

#[derive(Default)]
pub struct Scanner {
    /// The quotation mark of the string that is open.
    quote: Option<u8>,
    is_escaped: bool,
    /// The last byte outside a string that was not white space.
    pub last: u8,
}

impl Scanner {
    /// The position of the next bracket that is not in a string.
    pub fn next_bracket(&mut self, bytes: &[u8], mut at: usize) -> Option<usize> {
        while let Some(&byte) = bytes.get(at) {
            at += 1;
            match (self.quote, byte) {
                (Some(_), _) if self.is_escaped => self.is_escaped = false,
                (Some(b'"'), b'\\') => self.is_escaped = true,
                (Some(quote), _) if byte == quote => self.quote = None,
                (Some(quote), _) => at += memchr::memchr2(quote, b'\\', &bytes[at..])?,
                (None, b' ' | b'\t' | b'\r' | b'\n') => {}
                (None, b'{' | b'[' | b'}' | b']') => {
                    self.last = byte;
                    return Some(at - 1);
                }
                (None, _) => {
                    if byte == b'"' || (byte == b'\'' && b":,[{'".contains(&self.last)) {
                        self.quote = Some(byte);
                    }
                    self.last = byte;
                }
            }
        }
        None
    }

    /// Ends the string that is open, if any is: its closing mark is lost.
    pub fn leave_string(&mut self) {
        self.quote = None;
        self.is_escaped = false;
    }
}
