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
        let commands = self
            .all()
            .filter(|(path, role, _)| *role == FileRole::State && is_within(path, "/sos_commands"));
        commands
            .map(|(path, _, text)| (file_name(path), text))
            .filter(move |(name, _)| name.starts_with(prefix))
    }

    pub fn output(&self, name: &'static str) -> Option<&str> {
        self.outputs(name)
            .find(|(found, _)| *found == name)
            .map(|(_, text)| text)
    }

    pub fn journals(&self) -> impl Iterator<Item = (&str, &str)> {
        self.all()
            .filter(|(_, role, _)| *role == FileRole::Journal)
            .map(|(path, _, text)| (path, text))
    }

    /// Each file's path, role and text.
    pub fn all(&self) -> impl Iterator<Item = (&str, FileRole, &str)> {
        self.files
            .iter()
            .map(|(path, file)| (path.as_str(), file.role, file.text.as_str()))
    }
}
