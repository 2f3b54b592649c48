//! The JSON contract, which docs/formats.md describes.
//!
//! Every key and every fixed word is spelt out in this folder, so a rename elsewhere cannot change the output. Fields
//! may be added; none is ever renamed or removed.

#![expect(
    non_camel_case_types,
    reason = "`object!` names the type of each value after its key"
)]

/// A JSON object whose keys stay in this order, which those of `serde_json::json!` do not.
macro_rules! object {
    ($($(#[$attribute:meta])* $key:ident: $value:expr,)*) => {{
        #[derive(serde::Serialize)]
        #[cfg_attr(test, derive(schemars::JsonSchema))]
        struct Object<$($key),*> {
            $($(#[$attribute])* $key: $key,)*
        }
        Object { $($key: $value,)* }
    }};
}

/// One of a fixed set of words, which the schema lists.
macro_rules! word {
    ($value:expr, { $($pattern:pat => $word:literal,)* }) => {{
        #[derive(serde::Serialize)]
        #[cfg_attr(test, derive(schemars::JsonSchema), schemars(extend("enum" = [$($word),*])))]
        struct Word(&'static str);
        Word(match $value { $($pattern => $word,)* })
    }};
}

mod cluster;
mod explain;
mod finding;
mod preflight;
mod report;
mod resources;
mod review;
#[cfg(test)]
mod tests;

use std::fmt::Write;

use serde::Serialize;

use crate::model::text;

pub use explain::rules;
pub use preflight::preflight;
pub use report::{diagnosis, event};
pub use resources::resources;
pub use review::{diff, verification};

/// What is printed. A test makes `docs/schema/` from these same types.
#[cfg(not(test))]
pub use serde::Serialize as Wire;
#[cfg(test)]
pub trait Wire: Serialize + schemars::JsonSchema {}
#[cfg(test)]
impl<T: Serialize + schemars::JsonSchema> Wire for T {}

const SCHEMA: u32 = 1;

#[derive(Clone, Copy)]
pub enum Spacing {
    Indented,
    OneLine,
}

fn array<T, J: Serialize>(items: impl IntoIterator<Item = T>, json: impl Fn(T) -> J) -> Vec<J> {
    items.into_iter().map(json).collect()
}

/// Also escapes C1 controls and direction marks: JSON allows them, but it is often read on a terminal.
pub fn render(value: &impl Serialize, layout: Spacing) -> String {
    let json = match layout {
        Spacing::Indented => serde_json::to_string_pretty(value),
        Spacing::OneLine => serde_json::to_string(value),
    };
    let mut safe = String::new();
    for c in json.expect("reports have only string keys").chars() {
        if c != '\n' && text::is_unsafe(c) {
            let _ = write!(safe, "\\u{:04x}", u32::from(c));
        } else {
            safe.push(c);
        }
    }
    safe + "\n"
}
