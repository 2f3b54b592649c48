//! The end of a log, which is all that is read of it.

use std::io::{self, Read};

use super::encoding;

#[derive(Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Tail {
    #[serde(skip)]
    pub bytes: Vec<u8>,
    /// Its start was cut away, most likely within a line.
    pub is_shortened: bool,
}

impl Tail {
    pub fn read(mut log: impl Read, most: u64) -> io::Result<Self> {
        let mut tail = Self::default();
        while log.by_ref().take(2 * most).read_to_end(&mut tail.bytes)? > 0 {
            tail.shorten(most as usize);
        }
        Ok(tail)
    }

    pub fn shorten(&mut self, most: usize) {
        let surplus = self.bytes.len().saturating_sub(most);
        self.bytes.drain(..surplus);
        self.is_shortened |= surplus > 0;
    }

    pub fn whole_lines(&self) -> String {
        let text = encoding::with_plain_spaces(&encoding::decode(&self.bytes));
        text.split_inclusive('\n')
            .skip(self.is_shortened.into())
            .collect()
    }
}
