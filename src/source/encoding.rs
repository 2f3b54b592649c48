//! Text files as people save them: with a byte-order mark, as UTF-16 from PowerShell, or with stray bytes.

use encoding_rs::{Encoding, UTF_8, UTF_16LE};

pub fn decode(bytes: Vec<u8>) -> String {
    let looks_like_utf16 = matches!(bytes[..], [1..=127, 0, 1..=127, 0, ..]);
    match Encoding::for_bom(&bytes).map(|(encoding, _)| encoding).or(looks_like_utf16.then_some(UTF_16LE)) {
        Some(encoding) => encoding.decode(&bytes).0.into_owned(),
        None => String::from_utf8(bytes).unwrap_or_else(|invalid| UTF_8.decode(invalid.as_bytes()).0.into_owned()),
    }
}
