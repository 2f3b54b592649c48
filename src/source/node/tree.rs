//! The files of one machine, as the readers look them up.

use std::collections::BTreeMap;

use super::layout::FileRole;
use crate::model::machine::{file_name, is_within};

/// One machine's files, by their paths on it.
#[derive(Default)]
pub(super) struct Tree {
    pub files: BTreeMap<String, File>,
    pub links: BTreeMap<String, String>,
    pub is_partial: bool,
}

#[derive(Clone)]
pub(super) struct File {
    pub role: FileRole,
    pub size: u64,
    pub text: String,
}

impl Tree {
    pub fn text(&self, path: &str) -> Option<&str> {
        self.files.get(path).map(|file| file.text.as_str())
    }

    /// The name and output of each command whose name starts with `prefix`.
    pub fn outputs<'a>(&'a self, prefix: &'a str) -> impl Iterator<Item = (&'a str, &'a str)> {
        self.all().filter_map(move |(path, role, text)| {
            let name = file_name(path);
            let is_an_output = role == FileRole::State && is_within(path, "/sos_commands");
            (is_an_output && name.starts_with(prefix)).then_some((name, text))
        })
    }

    pub fn output(&self, name: &'static str) -> Option<&str> {
        let (_, text) = self.outputs(name).find(|(found, _)| *found == name)?;
        Some(text)
    }

    pub fn journals(&self) -> impl Iterator<Item = (&str, &str)> {
        let journals = self.all().filter(|(_, role, _)| *role == FileRole::Journal);
        journals.map(|(path, _, text)| (path, text))
    }

    /// Each file's path, role and text.
    pub fn all(&self) -> impl Iterator<Item = (&str, FileRole, &str)> {
        self.files
            .iter()
            .map(|(path, file)| (path.as_str(), file.role, file.text.as_str()))
    }
}
