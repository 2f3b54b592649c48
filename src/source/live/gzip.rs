//! Decompresses a gzipped response as it arrives, in pieces of bounded size.

use std::io::{self, Write};

use bytes::{Buf, Bytes};
use flate2::write::GzDecoder;

/// Deflate compresses at most about a thousandfold, so one step gives at most a MiB.
const STEP_BYTES: usize = 1024;
const PIECE_BYTES: usize = 64 << 10;

pub struct Gunzip {
    decoder: GzDecoder<Vec<u8>>,
    waiting: Bytes,
}

impl Gunzip {
    pub fn new() -> Self {
        Self {
            decoder: GzDecoder::new(Vec::new()),
            waiting: Bytes::new(),
        }
    }

    /// Call it only once `piece` has returned `None`.
    pub fn push(&mut self, compressed: Bytes) {
        self.waiting = compressed;
    }

    pub fn piece(&mut self) -> io::Result<Option<Bytes>> {
        while self.waiting.has_remaining() && self.decoder.get_ref().len() < PIECE_BYTES {
            self.decoder
                .write_all(&self.waiting.split_to(STEP_BYTES.min(self.waiting.len())))?;
        }
        let piece = std::mem::take(self.decoder.get_mut());
        Ok((!piece.is_empty()).then(|| piece.into()))
    }

    /// The last piece. Fails if the stream was cut off.
    pub fn finish(self) -> io::Result<Bytes> {
        self.decoder.finish().map(Bytes::from)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn compressed(plain: &[u8]) -> Vec<u8> {
        let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::default());
        encoder.write_all(plain).unwrap();
        encoder.finish().unwrap()
    }

    fn pieces(compressed: &[u8], chunk: usize) -> io::Result<Vec<Bytes>> {
        let mut gunzip = Gunzip::new();
        let mut pieces = Vec::new();
        for chunk in compressed.chunks(chunk) {
            gunzip.push(Bytes::copy_from_slice(chunk));
            while let Some(piece) = gunzip.piece()? {
                pieces.push(piece);
            }
        }
        pieces.push(gunzip.finish()?);
        Ok(pieces)
    }

    #[test]
    fn any_chunking_gives_the_same_bytes_in_small_pieces() {
        let plain = vec![b'x'; 8 << 20];
        for chunk in [1, 700, 1 << 20] {
            let pieces = pieces(&compressed(&plain), chunk).unwrap();
            assert!(
                pieces.concat() == plain && pieces.iter().all(|piece| piece.len() < 2 << 20),
                "{chunk}"
            );
        }
    }

    #[test]
    fn what_is_cut_off_or_no_gzip_is_an_error() {
        let whole = compressed(b"a list");
        assert!(
            pieces(&whole[..whole.len() - 3], 5).is_err()
                && pieces(b"plain text, not gzip", 5).is_err()
        );
    }
}
