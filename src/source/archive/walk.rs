//! Finds the files of a folder, a tar, a zip or a single stream. Nothing is unpacked to disk, and no link is followed.

use std::{
    fs::File,
    io::{self, BufRead, BufReader, Read, Seek, SeekFrom},
    path::Path,
    sync::mpsc,
};

use flate2::bufread::MultiGzDecoder;
use rayon::prelude::*;

use super::{
    Error, MAX_FILE_BYTES, MAX_UNPACKED_BYTES,
    collect::Collector,
    layout::{self, Role},
};

/// A file that is worth reading, with its bytes: for a log, only its tail.
pub struct Entry {
    pub path: String,
    pub role: Role,
    pub bytes: io::Result<Vec<u8>>,
    pub is_tail: bool,
}

/// How many bytes to pass over before reading.
fn skipped(role: &Role, size: u64) -> u64 {
    match role {
        Role::Log(log) if crate::model::view::Operand::is_control_plane_namespace(&log.namespace) => {
            size.saturating_sub(512 << 10)
        }
        Role::Log(_) => size.saturating_sub(32 << 10),
        _ => 0,
    }
}

fn read_all(reader: impl Read, size: u64) -> io::Result<Vec<u8>> {
    let too_large = || io::Error::other(format!("it is larger than {} GiB", MAX_FILE_BYTES >> 30));
    if size > MAX_FILE_BYTES {
        return Err(too_large());
    }
    let mut bytes = Vec::with_capacity(usize::try_from(size).unwrap_or(0).min(64 << 20));
    let read = reader.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)?;
    if read as u64 > MAX_FILE_BYTES { Err(too_large()) } else { Ok(bytes) }
}

pub fn folder(root: &Path, collector: &Collector<'_>) {
    // The folder's own name is kept: it may be `namespaces` or `config`.
    let base = root.parent().filter(|_| root.file_name().is_some()).unwrap_or(root);
    let relative = |path: &Path| path.strip_prefix(base).unwrap_or(path).to_string_lossy().into_owned();
    walkdir::WalkDir::new(root).into_iter().par_bridge().for_each(|found| {
        let found = match found {
            Ok(found) if found.file_type().is_file() => found,
            Ok(_) => return,
            Err(error) => return collector.broken(&relative(error.path().unwrap_or(root)), &error),
        };
        let path = relative(found.path());
        let Some(role) = layout::role(&path).filter(|_| !is_also_in_a_list(found.path())) else { return };
        let start = skipped(&role, found.metadata().map_or(0, |metadata| metadata.len()));
        let bytes = File::open(found.path()).and_then(|mut file| {
            file.seek(SeekFrom::Start(start))?;
            let size = file.metadata()?.len().saturating_sub(start);
            read_all(file, size)
        });
        collector.read(Entry { path, role, bytes, is_tail: start > 0 });
    });
}

/// must-gather stores each pod twice: alone, and in its namespace's list, which can be empty.
fn is_also_in_a_list(path: &Path) -> bool {
    let pods = path
        .ancestors()
        .nth(2)
        .filter(|pods| pods.ends_with("pods") && path.extension().is_some_and(|extension| extension == "yaml"));
    pods.and_then(|pods| pods.with_file_name("core").join("pods.yaml").symlink_metadata().ok())
        .is_some_and(|list| list.is_file() && list.len() > 0)
}

pub fn file(path: &Path, collector: &Collector<'_>) -> Result<(), Error> {
    let mut reader = BufReader::with_capacity(256 << 10, File::open(path)?);
    if reader.fill_buf()?.starts_with(b"PK\x03\x04") {
        return in_parallel(collector, |hand_over| zip(reader, hand_over));
    }
    stream(Box::new(reader), &path.file_name().unwrap_or_default().to_string_lossy(), collector)
}

pub fn stream(reader: Box<dyn Read + Send + '_>, name: &str, collector: &Collector<'_>) -> Result<(), Error> {
    let (mut head, mut reader) = peek(reader)?;
    if head.starts_with(b"\x1f\x8b") {
        (head, reader) = peek(Box::new(MultiGzDecoder::new(BufReader::with_capacity(256 << 10, reader))))?;
    }
    for (magic, format) in [
        (&b"\xfd7zXZ"[..], "xz"),
        (b"BZh", "bzip2"),
        (b"\x28\xb5\x2f\xfd", "zstd"),
        (b"PK\x03\x04", "a zip in a stream"),
        (b"\x1f\x8b", "packed twice"),
    ] {
        if head.starts_with(magic) {
            return Err(Error::Unsupported(format));
        }
    }
    if head.get(257..262) == Some(b"ustar") {
        return in_parallel(collector, |hand_over| {
            tar(BufReader::with_capacity(256 << 10, reader), hand_over, collector)
        });
    }
    collector.read(Entry {
        path: name.to_owned(),
        role: Role::Objects(None),
        bytes: read_all(reader, 0),
        is_tail: false,
    });
    Ok(())
}

type Source<'a> = Box<dyn Read + Send + 'a>;

fn peek(mut reader: Source<'_>) -> io::Result<(Vec<u8>, Source<'_>)> {
    let mut head = Vec::new();
    reader.by_ref().take(512).read_to_end(&mut head)?;
    Ok((head.clone(), Box::new(io::Cursor::new(head).chain(reader))))
}

/// One thread unpacks while the others parse. The short queue bounds the memory between them.
fn in_parallel(
    collector: &Collector<'_>,
    unpack: impl FnOnce(&dyn Fn(Entry)) -> Result<(), Error> + Send,
) -> Result<(), Error> {
    let (sender, entries) = mpsc::sync_channel(32);
    std::thread::scope(|scope| {
        scope.spawn(|| entries.into_iter().par_bridge().for_each(|entry| collector.read(entry)));
        let sender = sender;
        unpack(&|entry| drop(sender.send(entry)))
    })
}

fn packed_entry(path: String, mut reader: impl Read, size: u64, total: &mut u64) -> Result<Option<Entry>, Error> {
    *total = total.saturating_add(size);
    if *total > MAX_UNPACKED_BYTES {
        return Err(Error::TooLarge);
    }
    Ok(layout::role(&path).map(|role| {
        let start = skipped(&role, size);
        let bytes =
            io::copy(&mut reader.by_ref().take(start), &mut io::sink()).and_then(|_| read_all(reader, size - start));
        Entry { path, role, bytes, is_tail: start > 0 }
    }))
}

fn tar(reader: impl Read, hand_over: &dyn Fn(Entry), collector: &Collector<'_>) -> Result<(), Error> {
    let mut total = 0;
    for entry in tar::Archive::new(reader).entries()? {
        // A download that was cut off still holds what came before the cut.
        let entry = match entry {
            Ok(entry) if entry.header().entry_type().is_file() => entry,
            Ok(_) => continue,
            Err(error) => {
                collector.broken("the rest of the archive", &error);
                break;
            }
        };
        let (path, size) = (String::from_utf8_lossy(&entry.path_bytes()).into_owned(), entry.size());
        packed_entry(path, entry, size, &mut total)?.into_iter().for_each(hand_over);
    }
    Ok(())
}

fn zip(reader: impl Read + Seek, hand_over: &dyn Fn(Entry)) -> Result<(), Error> {
    let mut archive = zip::ZipArchive::new(reader).map_err(io::Error::other)?;
    let mut total = 0;
    for index in 0..archive.len() {
        let entry = archive.by_index(index).map_err(io::Error::other)?;
        if entry.is_file() {
            let (path, size) = (String::from_utf8_lossy(entry.name_raw()).into_owned(), entry.size());
            packed_entry(path, entry, size, &mut total)?.into_iter().for_each(hand_over);
        }
    }
    Ok(())
}
