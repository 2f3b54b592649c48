//! Where each repair is documented: `assets/catalogue/pages.toml`.

use std::{collections::BTreeMap, sync::LazyLock};

/// By section and name.
static PAGES: LazyLock<BTreeMap<String, BTreeMap<String, String>>> =
    LazyLock::new(|| super::built_in(include_str!("../../../assets/catalogue/pages.toml")));

fn entry(section: &str, name: &str) -> Option<&'static str> {
    Some(PAGES.get(section)?.get(name)?)
}

pub(super) fn exists(name: &str) -> bool {
    entry("general", name).is_some()
}

/// The page of the first of `sections` that has its own, or else the general one. A URL stands for itself.
pub fn url(link: &'static str, sections: &[&str]) -> &'static str {
    let own = sections
        .iter()
        .find_map(|section| entry(section, link))
        .unwrap_or(link);
    entry("general", own).unwrap_or(own)
}

/// The page for one minor release, or else the one that leads to them all.
pub fn of_release(name: &'static str, minor: u32) -> &'static str {
    entry("general", &format!("{name}-{minor}")).unwrap_or(name)
}
