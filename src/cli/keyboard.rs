//! Reads keys from the terminal.
//!
//! crossterm's reader waits for ever for the end of an escape sequence, and swallows every key meanwhile, Ctrl-C
//! too. Esc, `[` and `<` are all bound, and arrive as one burst over a slow link. This one gives up on a sequence.
//! A paste, or a terminal's reply to some earlier program, is never taken for keys.

use std::{
    collections::BTreeSet,
    fs::File,
    io::{self, IsTerminal, Read},
    os::fd::AsFd,
    time::Duration,
};

use crossterm::event::{Event, KeyCode, KeyEvent, KeyModifiers, MouseEvent, MouseEventKind};
use tokio::{
    sync::mpsc,
    time::{Instant, timeout_at},
};

const ESCAPE: u8 = 0x1b;
const CTRL_C: u8 = 0x03;
const BELL: u8 = 0x07;
const PASTE_START: &[u8] = b"\x1b[200~";
const PASTE_END: &[u8] = b"\x1b[201~";
/// So many different characters in one burst were not typed, whether or not the terminal marks a paste.
const PASTED_CHARACTERS: usize = 6;

/// How long the rest of an escape sequence may take to arrive.
const SEQUENCE_TIMEOUT: Duration = Duration::from_millis(40);
/// The same for one that has gone on for too long to have been typed.
const LONG_SEQUENCE_TIMEOUT: Duration = Duration::from_secs(1);

pub struct Keyboard {
    reads: mpsc::UnboundedReceiver<Vec<u8>>,
    /// Bytes that are not a whole key yet.
    pending: Vec<u8>,
    last_read: Instant,
}

impl Keyboard {
    pub fn open() -> io::Result<Self> {
        // Standard input may be the capture that was piped in.
        let mut terminal = if io::stdin().is_terminal() {
            File::from(io::stdin().as_fd().try_clone_to_owned()?)
        } else {
            File::open("/dev/tty")?
        };
        let (sender, reads) = mpsc::unbounded_channel();
        std::thread::spawn(move || {
            let mut buffer = [0; 4096];
            loop {
                match terminal.read(&mut buffer) {
                    Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                    Ok(count @ 1..) if sender.send(buffer[..count].to_vec()).is_ok() => {}
                    _ => return,
                }
            }
        });
        Ok(Self {
            reads,
            pending: Vec::new(),
            last_read: Instant::now(),
        })
    }

    /// All that has been typed since the last call, or `None` once the terminal is gone. It is cancel-safe.
    pub async fn next(&mut self) -> Option<Vec<Event>> {
        let bytes = if self.pending.is_empty() {
            self.reads.recv().await?
        } else {
            let timeout = if may_be_typed(&self.pending) {
                SEQUENCE_TIMEOUT
            } else {
                LONG_SEQUENCE_TIMEOUT
            };
            match timeout_at(self.last_read + timeout, self.reads.recv()).await {
                Ok(bytes) => bytes?,
                Err(_) => return Some(give_up(&mut self.pending)),
            }
        };
        self.last_read = Instant::now();
        self.pending.extend(bytes);
        while let Ok(bytes) = self.reads.try_recv() {
            self.pending.extend(bytes);
        }
        Some(decode(&mut self.pending))
    }
}

/// Takes every whole key off the front of `bytes`.
fn decode(bytes: &mut Vec<u8>) -> Vec<Event> {
    let mut events = Vec::new();
    let mut used = 0;
    while let Some((length, event)) = first_key(&bytes[used..]) {
        used += length;
        events.extend(event);
    }
    bytes.drain(..used);
    as_paste(&events).map_or(events, |paste| vec![paste])
}

/// For a terminal that does not mark a paste.
fn as_paste(burst: &[Event]) -> Option<Event> {
    let mut text = String::new();
    for key in burst.iter().filter_map(Event::as_key_event) {
        if key.modifiers == KeyModifiers::CONTROL && key.code == KeyCode::Char('c') {
            return None;
        }
        text.extend(key.code.as_char().filter(|_| key.modifiers.is_empty()));
    }
    let different: BTreeSet<_> = text.chars().collect();
    (different.len() >= PASTED_CHARACTERS).then_some(Event::Paste(text))
}

/// Whether an unfinished sequence could be Esc and another key or two.
fn may_be_typed(bytes: &[u8]) -> bool {
    bytes.len() <= 3
}

/// What looked like the start of a sequence was Esc, and whatever was typed after it.
fn give_up(bytes: &mut Vec<u8>) -> Vec<Event> {
    let mut events = Vec::new();
    if bytes.first() == Some(&ESCAPE) && may_be_typed(bytes) {
        bytes.remove(0);
        events.push(plain(KeyCode::Esc));
        events.extend(decode(bytes));
    }
    bytes.clear();
    events
}

fn plain(code: KeyCode) -> Event {
    Event::Key(code.into())
}

/// How many bytes the first key takes, and the key unless it means nothing here. `None` if it is incomplete.
fn first_key(bytes: &[u8]) -> Option<(usize, Option<Event>)> {
    let code = match bytes {
        [] | [ESCAPE] | [ESCAPE, b']' | b'P' | b'_'] => return None,
        _ if bytes.starts_with(PASTE_START) => return paste(bytes),
        // How the replies of terminals begin: OSC, DCS and APC.
        [ESCAPE, b']', b'0'..=b'9' | b'l' | b'L', ..]
        | [ESCAPE, b'P', b'0'..=b'9' | b'>' | b'!', ..]
        | [ESCAPE, b'_', b'G', ..] => return reply(bytes),
        [ESCAPE, b'[' | b'O', rest @ ..] => return sequence(rest),
        [ESCAPE, ..] => KeyCode::Esc,
        [b'\r' | b'\n', ..] => KeyCode::Enter,
        [b'\t', ..] => KeyCode::Tab,
        [0x7f | 0x08, ..] => KeyCode::Backspace,
        [control @ 1..=26, ..] => {
            let letter = KeyCode::Char(char::from(control - 1 + b'a'));
            let key = KeyEvent::new(letter, KeyModifiers::CONTROL);
            return Some((1, Some(Event::Key(key))));
        }
        _ => return character(bytes),
    };
    Some((1, Some(plain(code))))
}

fn character(bytes: &[u8]) -> Option<(usize, Option<Event>)> {
    let start = &bytes[..bytes.len().min(4)];
    match start.utf8_chunks().next()?.valid().chars().next() {
        Some(character) => {
            let key = (!character.is_control()).then(|| plain(KeyCode::Char(character)));
            Some((character.len_utf8(), key))
        }
        None if str::from_utf8(start).is_err_and(|error| error.error_len().is_none()) => None,
        None => Some((1, None)),
    }
}

/// Ctrl-C gets through even a paste that has no end.
fn paste(bytes: &[u8]) -> Option<(usize, Option<Event>)> {
    let Some(end) = memchr::memmem::find(bytes, PASTE_END) else {
        return Some((memchr::memchr(CTRL_C, bytes)?, None));
    };
    let text = String::from_utf8_lossy(&bytes[PASTE_START.len()..end]);
    Some((end + PASTE_END.len(), Some(Event::Paste(text.into_owned()))))
}

/// It ends with a bell, or with `ESC \`.
fn reply(bytes: &[u8]) -> Option<(usize, Option<Event>)> {
    let end = 1 + memchr::memchr3(BELL, ESCAPE, CTRL_C, &bytes[1..])?;
    match bytes[end..] {
        [ESCAPE] => None,
        [ESCAPE, b'\\', ..] => Some((end + 2, None)),
        [BELL, ..] => Some((end + 1, None)),
        _ => Some((end, None)),
    }
}

/// `rest` follows the two bytes that begin a sequence.
fn sequence(rest: &[u8]) -> Option<(usize, Option<Event>)> {
    let end = rest.iter().position(|byte| !(b' '..=b'?').contains(byte))?;
    let first_parameter = rest[..end].split(|byte| *byte == b';').next()?;
    let wheel = |kind| {
        Event::Mouse(MouseEvent {
            kind,
            column: 0,
            row: 0,
            modifiers: KeyModifiers::NONE,
        })
    };
    let event = match (first_parameter, rest[end]) {
        (b"<64", b'M') => Some(wheel(MouseEventKind::ScrollUp)),
        (b"<65", b'M') => Some(wheel(MouseEventKind::ScrollDown)),
        (_, b'A') => Some(plain(KeyCode::Up)),
        (_, b'B') => Some(plain(KeyCode::Down)),
        (_, b'C') => Some(plain(KeyCode::Right)),
        (_, b'D') => Some(plain(KeyCode::Left)),
        (_, b'H') | (b"1" | b"7", b'~') => Some(plain(KeyCode::Home)),
        (_, b'F') | (b"4" | b"8", b'~') => Some(plain(KeyCode::End)),
        (_, b'Z') => Some(plain(KeyCode::BackTab)),
        (b"5", b'~') => Some(plain(KeyCode::PageUp)),
        (b"6", b'~') => Some(plain(KeyCode::PageDown)),
        // Function keys, the keypad, clicks and replies.
        (_, b'@'..=b'~') => None,
        // No terminal sends this, so it was typed.
        _ => return Some((1, Some(plain(KeyCode::Esc)))),
    };
    Some((2 + end + 1, event))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::ui::App;

    fn keys(codes: &[KeyCode]) -> Vec<Event> {
        codes.iter().copied().map(plain).collect()
    }

    #[test]
    fn keys_are_the_same_however_the_reads_divide_them() {
        use KeyCode::*;
        let typed = "j\x1b[B\x1bOA\x1b[1;5C\x1b[6~漢\x1b[<0;3;4M\x1b[15~\r".as_bytes();
        for at in 0..typed.len() {
            let mut pending = typed[..at].to_vec();
            let mut events = decode(&mut pending);
            pending.extend(&typed[at..]);
            events.extend(decode(&mut pending));
            assert_eq!(
                events,
                keys(&[Char('j'), Down, Up, Right, PageDown, Char('漢'), Enter]),
                "{at}"
            );
        }
    }

    #[test]
    fn an_unfinished_sequence_is_the_keys_that_were_typed() {
        use KeyCode::*;
        let mut unfinished = b"\x1b[?".to_vec();
        assert_eq!(decode(&mut unfinished), []);
        assert_eq!(give_up(&mut unfinished), keys(&[Esc, Char('['), Char('?')]));
    }

    #[test]
    fn a_terminals_reply_is_no_key_however_the_reads_divide_it() {
        for reply in [
            "\x1b]11;rgb:eeee/eeee/eeee\x07",
            "\x1b]10;rgb:0/0/0\x1b\\",
            "\x1bP>|tmux 3.4\x1b\\",
            "\x1b[?62;4c",
            "\x1b[?2004;1$y",
            "\x1b[c",
            "\x1bOq",
        ] {
            for at in 0..reply.len() {
                let mut pending = reply.as_bytes()[..at].to_vec();
                assert_eq!(decode(&mut pending), [], "{reply:?}");
                pending.extend(reply[at..].bytes().chain([b'j']));
                assert_eq!(
                    decode(&mut pending),
                    keys(&[KeyCode::Char('j')]),
                    "{reply:?}"
                );
            }
        }
        assert_eq!(give_up(&mut b"\x1b]11;rgb:ee".to_vec()), []);
    }

    #[test]
    fn a_paste_is_one_event_whether_or_not_it_is_marked() {
        for (bytes, text) in [
            ("\x1b[200~eq\x1b[201~", "eq"),
            ("oc get nodes\r", "oc get nodes"),
        ] {
            assert_eq!(decode(&mut bytes.into()), [Event::Paste(text.to_owned())]);
        }
        assert_eq!(decode(&mut b"jjjjjjjjk".to_vec()).len(), 9);
    }

    proptest! {
        #![proptest_config(crate::testing::seeded())]

        #[test]
        fn nothing_swallows_ctrl_c(
            noise in prop::collection::vec(prop::sample::select(&b"\x1b[]PO<?;120~M\xe6\xbc\xffj"[..]), 0..12),
        ) {
            let last = |key: u8| decode(&mut [&noise[..], &[key]].concat()).pop();
            prop_assert!(last(3).is_some_and(|event| App::is_interrupt(&event)));
        }
    }
}
