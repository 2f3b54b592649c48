//! What a line is, from how it starts.

pub struct TextLine<'a> {
    pub indent: usize,
    /// All after the indentation, with the line's ending.
    pub content: &'a [u8],
}

impl<'a> TextLine<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        let is_space = |byte: &&u8| matches!(byte, b' ' | b'\t');
        let indent = bytes.iter().take_while(is_space).count();
        let content = &bytes[indent..];
        Self { indent, content }
    }

    /// Empty, or a comment.
    pub fn is_blank(&self) -> bool {
        is_blank(self.content)
    }

    pub fn is_dash(&self) -> bool {
        self.content.strip_prefix(b"-").is_some_and(ends_a_word)
    }

    /// What follows `---` or `...`.
    pub fn after_document_marker(&self) -> Option<&'a [u8]> {
        let (marker, rest) = self.content.split_at_checked(3)?;
        (matches!(marker, b"---" | b"...") && ends_a_word(rest)).then_some(rest)
    }

    /// A bracket opens JSON only before an object, so that `[me@host ~]$` is prose.
    pub fn opens_json(&self) -> bool {
        match self.content {
            [b'{', ..] => true,
            [b'[', rest @ ..] => matches!(rest.trim_ascii_start(), [] | [b'{' | b']' | b'"', ..]),
            _ => false,
        }
    }

    /// The key and the value of `key: value`. kubectl's own `error: …` and `Warning: …` are not keys.
    pub fn key(&self) -> Option<(&'a [u8], &'a [u8])> {
        let is_of_a_key = |byte: &u8| byte.is_ascii_alphanumeric() || b"_-./\"'".contains(byte);
        let end = self.content.iter().position(|byte| !is_of_a_key(byte))?;
        let (key, rest) = self.content.split_at(end);
        let value = rest.trim_ascii_start().strip_prefix(b":")?;
        let key = unquoted(key);
        let is_message = matches!(key, b"error" | b"Error" | b"Warning") && !is_blank(value);
        if key.is_empty() || is_message || !ends_a_word(value) {
            return None;
        }
        Some((key, value.trim_ascii()))
    }
}

pub fn is_blank(text: &[u8]) -> bool {
    matches!(text.trim_ascii_start(), [] | [b'#', ..])
}

pub fn unquoted(text: &[u8]) -> &[u8] {
    match text {
        [b'"', inner @ .., b'"'] | [b'\'', inner @ .., b'\''] => inner,
        _ => text,
    }
}

fn ends_a_word(rest: &[u8]) -> bool {
    rest.first().is_none_or(u8::is_ascii_whitespace)
}
