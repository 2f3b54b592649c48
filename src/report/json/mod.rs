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
        struct Object<$($key),*> {
            $($(#[$attribute])* $key: $key,)*
        }
        Object { $($key: $value,)* }
    }};
}

mod cluster;
mod finding;
mod report;
mod resources;
mod review;

use std::fmt::Write;

pub use report::diagnosis;
pub use resources::resources;
pub use review::{diff, verification};
use serde::Serialize;

use crate::model::text;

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
fn render(value: &impl Serialize, layout: Spacing) -> String {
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
