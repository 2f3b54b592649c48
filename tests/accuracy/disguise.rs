//! Gives a capture other names and another order, neither of which may change its diagnosis.

use std::{fs, io::Read, path::Path};

use base64::{Engine, engine::general_purpose::STANDARD};
use lzma_rust2::XzReader;
use serde_json::Value;

/// They sort in another order. Each is as long as the name that it replaces, which a certificate needs.
const NAMES: [(&str, &str); 4] = [
    ("master-0", "zq7ctl-c"),
    ("master-1", "zq7ctl-a"),
    ("master-2", "zq7ctl-b"),
    ("worker-0", "ab3run-x"),
];
const BEGIN: &str = "-----BEGIN CERTIFICATE-----\n";
const END: &str = "\n-----END CERTIFICATE-----";

pub fn unpack(archive: &Path, folder: &Path) {
    let mut archive = tar::Archive::new(XzReader::new(fs::File::open(archive).unwrap(), false));
    for entry in archive.entries().unwrap() {
        let mut entry = entry.unwrap();
        if !entry.header().entry_type().is_file() {
            continue;
        }
        let path = folder.join(rename(entry.path().unwrap().to_str().unwrap()));
        let mut bytes = Vec::new();
        entry.read_to_end(&mut bytes).unwrap();
        let text = rename_in_certificates(&rename(&String::from_utf8_lossy(&bytes)));
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, reverse_a_list(text)).unwrap();
    }
}

/// Puts the real names back.
pub fn undo(text: &str) -> String {
    NAMES.iter().fold(text.to_owned(), |text, (real, other)| {
        text.replace(other, real)
    })
}

fn rename(text: &str) -> String {
    NAMES.iter().fold(text.to_owned(), |text, (real, other)| {
        text.replace(real, other)
    })
}

fn rename_in_certificates(text: &str) -> String {
    let mut renamed = text.to_owned();
    for block in text.split(BEGIN).skip(1) {
        let Some((encoded, _)) = block.split_once(END) else {
            continue;
        };
        let Ok(mut certificate) = STANDARD.decode(encoded.replace('\n', "")) else {
            continue;
        };
        for (real, other) in NAMES {
            while let Some(at) = memchr::memmem::find(&certificate, real.as_bytes()) {
                certificate[at..at + real.len()].copy_from_slice(other.as_bytes());
            }
        }
        renamed = renamed.replace(encoded, &STANDARD.encode(certificate));
    }
    renamed
}

fn reverse_a_list(text: String) -> String {
    let Ok(mut list) = serde_json::from_str::<Value>(&text) else {
        return text;
    };
    let Some(items) = list.get_mut("items").and_then(Value::as_array_mut) else {
        return text;
    };
    items.reverse();
    list.to_string()
}
