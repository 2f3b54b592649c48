//! Text files as people save them: with a byte-order mark, as UTF-16 from PowerShell, or with stray bytes.

use std::io::{self, BufRead, BufReader, Read};

use encoding_rs::{Encoding, UTF_8, UTF_16LE};
use encoding_rs_io::DecodeReaderBytesBuilder;

/// What to assume unless a byte-order mark says otherwise.
fn likely_encoding(start: &[u8]) -> &'static Encoding {
    if matches!(start, [1..=127, 0, 1..=127, 0, ..]) {
        UTF_16LE
    } else {
        UTF_8
    }
}

pub fn decode(bytes: &[u8]) -> String {
    likely_encoding(bytes).decode(bytes).0.into_owned()
}

/// Text from a web page or a chat has no-break spaces.
pub fn with_plain_spaces(text: &str) -> String {
    text.replace('\u{a0}', " ")
}

/// Gives valid UTF-8 as the bytes arrive.
pub fn decoding(mut bytes: impl Read) -> io::Result<impl BufRead> {
    let mut start = Vec::new();
    bytes.by_ref().take(4).read_to_end(&mut start)?;
    let mut builder = DecodeReaderBytesBuilder::new();
    builder.encoding(Some(likely_encoding(&start)));
    builder.bom_override(true).strip_bom(true);
    Ok(BufReader::new(
        builder.build(io::Cursor::new(start).chain(bytes)),
    ))
}
