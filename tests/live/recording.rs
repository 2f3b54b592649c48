//! Reads a recording as docs/formats.md describes it, without the product's code.

use crate::common::User;

/// The text of a recording, which may be still being written.
pub fn recorded(user: &User, name: &str) -> String {
    const FILE_HEADER: usize = 25;
    const FRAME_HEADER: usize = 18;
    const KEYFRAME: u8 = 1;

    let file = std::fs::read(user.path(name)).unwrap_or_default();
    let mut frames = file.get(FILE_HEADER..).unwrap_or_default();
    let mut segments: Vec<Vec<u8>> = Vec::new();
    while let Some((header, rest)) = frames.split_first_chunk::<FRAME_HEADER>() {
        let length = u32::from_le_bytes(header[10..14].try_into().unwrap());
        let (payload, rest) = rest.split_at(rest.len().min(length as usize));
        if header[0] == KEYFRAME {
            segments.push(Vec::new());
        }
        segments.last_mut().unwrap().extend(payload);
        frames = rest;
    }
    let mut text = Vec::new();
    for segment in segments {
        // A segment's stream is flushed but never ended, so the decoder reports an early end after all of its text.
        let _ = zstd::stream::copy_decode(&segment[..], &mut text);
    }
    String::from_utf8_lossy(&text).into_owned()
}
