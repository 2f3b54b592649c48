//! Reads the objects out of YAML and JSON text: single ones, lists and streams, one item at a time.

use std::{fmt, sync::LazyLock};

use regex::Regex;
use serde::de::{self, DeserializeSeed, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::{Map, Value};

use crate::model::{Json, text};

const MAX_DEPTH: usize = 120;
const LOG_START: &str = "==== START logs for container ";
const LOG_END: &str = "==== END logs for container ";

pub enum Found<'a> {
    Object(Value),
    /// A list that names its items' kind, such as `PodList`: it is complete even when it is empty.
    ListOf {
        api_version: String,
        kind: String,
    },
    /// From `cluster-info dump`: `CONTAINER of pod NAMESPACE/NAME`, and the log.
    Log(&'a str, &'a str),
}

/// Hands over all that can be read, and returns the first error, if any.
pub fn read<'a>(mut text: &'a str, take: &mut dyn FnMut(Found<'a>)) -> Result<(), String> {
    let whole = text;
    let mut first_error = Ok(());
    while !text.is_empty() {
        let (objects, rest) = text.split_once(LOG_START).unwrap_or((text, ""));
        for document in documents(objects) {
            let lines_before = || whole[..document.as_ptr().addr() - whole.as_ptr().addr()].lines().count();
            first_error = first_error
                .and(parse(document, take).map_err(|(line, what)| format!("line {}: {what}", lines_before() + line)));
        }
        let (log, after) = rest.split_once(LOG_END).unwrap_or((rest, ""));
        if let Some((title, lines)) = log.split_once(" ====") {
            take(Found::Log(title, lines));
        }
        text = after.split_once('\n').map_or("", |(_, next)| next);
    }
    first_error
}

/// Splits at `---`, and at the prompt lines that come along when output is pasted from a terminal.
fn documents(text: &str) -> impl Iterator<Item = &str> {
    static BOUNDARY: LazyLock<Regex> = LazyLock::new(|| {
        text::pattern(
            r"(?m)^(---([ \t\r].*)?|\.\.\.\r?|```.*|//.*|([^\s#-].{0,80}[$#>%❯] |[$>%❯] |PS .*> ?)?(sudo )?(oc|kubectl|k|omc|cat) [^:].*|(\[.{1,80}\][$#]|PS .*>|[^\s:]{0,80}(:~\S*)?[$❯]) ?\r?|Warning: .*|[IWE]\d{4} \d\d:.*)$",
        )
    });
    let is_json = |text: &str| text.trim_start().starts_with(['{', '[']) && text.trim_end().ends_with(['}', ']']);
    let whole = is_json(text).then_some(text);
    let split = whole.is_none().then(|| BOUNDARY.split(text)).into_iter().flatten();
    whole.into_iter().chain(split).filter(|document| !document.trim().is_empty())
}

fn parse<'a>(document: &str, take: &mut dyn FnMut(Found<'a>)) -> Result<(), (usize, String)> {
    // Text copied from a web page or a chat comes with no-break spaces.
    let respaced = document.contains('\u{a0}').then(|| document.replace('\u{a0}', " "));
    let document = respaced.as_deref().unwrap_or(document).trim_start_matches('\u{feff}');
    if !document.trim_start().starts_with(['{', '[']) {
        return yaml(document, take);
    }
    let mut values = serde_json::Deserializer::from_str(document);
    while values.end().is_err() {
        if let Err(error) = Document(take).deserialize(&mut values) {
            // YAML's flow style starts with a brace too.
            let what = error.to_string().split(" at line").next().unwrap_or_default().to_owned();
            return yaml(document, take).map_err(|_| (error.line(), what));
        }
    }
    Ok(())
}

/// The limits grow with the text, so that no real file meets them and no alias can multiply it.
fn yaml<'a>(document: &str, take: &mut dyn FnMut(Found<'a>)) -> Result<(), (usize, String)> {
    let room = document.len() * 2 + 100_000;
    let options = serde_saphyr::options! {
        with_snippet: false,
        strict_booleans: true,
        duplicate_keys: serde_saphyr::DuplicateKeyPolicy::LastWins,
        budget: serde_saphyr::budget! {
            max_depth: MAX_DEPTH,
            max_nodes: room,
            max_events: room,
            max_total_scalar_bytes: room * 2,
            enforce_alias_anchor_ratio: false,
        },
    };
    serde_saphyr::with_deserializer_from_str_with_options(document, options, |yaml| Document(take).deserialize(yaml))
        .map_err(|error| {
            let line = error.location().map_or(1, |place| place.line().try_into().unwrap_or(0));
            (line, text::brief(error.to_string().split(" at line").next().unwrap_or_default(), 120))
        })
}

/// A whole document. The items of a list are handed over as they are parsed, so the list is never held.
struct Document<'t, 'a>(&'t mut dyn FnMut(Found<'a>));

impl<'de> DeserializeSeed<'de> for Document<'_, '_> {
    type Value = ();

    fn deserialize<D: de::Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Document<'_, '_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object or a list of objects")
    }

    fn visit_unit<E>(self) -> Result<(), E> {
        Ok(())
    }

    fn visit_none<E>(self) -> Result<(), E> {
        Ok(())
    }

    /// The default error would quote the text, which may be anything.
    fn visit_str<E: de::Error>(self, _: &str) -> Result<(), E> {
        Err(E::custom("plain text, where an object was expected"))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        while let Some(item) = items.next_element::<Value>()? {
            (self.0)(Found::Object(item));
        }
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<(), A::Error> {
        let (mut fields, mut nameless, mut is_list) = (Map::new(), Vec::new(), false);
        while let Some(key) = entries.next_key::<String>()? {
            if key == "items" {
                is_list = true;
                // The list's own kind may come after its items.
                entries.next_value_seed(Document(&mut |found| match found {
                    Found::Object(item) if item.text("kind").is_empty() => nameless.push(item),
                    other => (self.0)(other),
                }))?;
            } else if is_list && key == "metadata" {
                entries.next_value::<IgnoredAny>()?;
            } else {
                fields.insert(key, entries.next_value()?);
            }
        }
        let document = Value::Object(fields);
        let (api_version, kind) =
            (document.text("apiVersion"), document.text("kind").strip_suffix("List").unwrap_or_default());
        for mut item in nameless {
            if let Some(item) = item.as_object_mut().filter(|_| !kind.is_empty()) {
                item.extend([("apiVersion".to_owned(), api_version.into()), ("kind".to_owned(), kind.into())]);
            }
            (self.0)(Found::Object(item));
        }
        match is_list {
            true if kind.is_empty() => {}
            true => (self.0)(Found::ListOf { api_version: api_version.to_owned(), kind: kind.to_owned() }),
            false => (self.0)(Found::Object(document)),
        }
        Ok(())
    }
}
