//! Tells which object a text is at a fraction of the cost of parsing it, so that most of a big capture is never parsed.

use serde::Deserialize;

use super::split::{Syntax, Text, TextLine, unquoted};

/// A field is `None` if the object lacks it, or writes it in an unusual way.
#[derive(Debug, Default, Deserialize, PartialEq)]
#[serde(default, rename_all = "camelCase")]
pub struct Header<'a> {
    #[serde(borrow)]
    pub api_version: Option<&'a str>,
    pub kind: Option<&'a str>,
    pub metadata: Metadata<'a>,
}

#[derive(Debug, Default, Deserialize, PartialEq)]
#[serde(default, rename_all = "camelCase")]
pub struct Metadata<'a> {
    #[serde(borrow)]
    pub namespace: Option<&'a str>,
    pub name: Option<&'a str>,
    pub resource_version: Option<&'a str>,
}

impl<'a> Header<'a> {
    pub fn of(text: &'a Text) -> Self {
        match text.syntax {
            Syntax::Json => serde_json::from_slice(&text.bytes).unwrap_or_default(),
            Syntax::Yaml => Self::of_yaml(&text.bytes),
        }
    }

    fn of_yaml(yaml: &'a [u8]) -> Self {
        let mut header = Self::default();
        let mut margin = None;
        let mut is_in_metadata = false;
        let mut metadata_indent = None;
        for bytes in yaml.split(|byte| *byte == b'\n') {
            let mut line = TextLine::new(bytes);
            if margin.is_none() && line.is_dash() {
                let after_dash = TextLine::new(&line.content[1..]);
                line.indent += 1 + after_dash.indent;
                line.content = after_dash.content;
            }
            if line.is_blank() {
                continue;
            }
            if line.indent == *margin.get_or_insert(line.indent) {
                let is_typed = header.api_version.is_some() && header.kind.is_some();
                if is_in_metadata && is_typed {
                    break;
                }
                is_in_metadata = false;
                match line.key() {
                    Some((b"apiVersion", value)) => header.api_version = word(value),
                    Some((b"kind", value)) => header.kind = word(value),
                    Some((b"metadata", _)) => is_in_metadata = true,
                    _ => {}
                }
            } else if is_in_metadata && line.indent == *metadata_indent.get_or_insert(line.indent) {
                let metadata = &mut header.metadata;
                match line.key() {
                    Some((b"namespace", value)) => metadata.namespace = word(value),
                    Some((b"name", value)) => metadata.name = word(value),
                    Some((b"resourceVersion", value)) => metadata.resource_version = word(value),
                    _ => {}
                }
            }
        }
        header
    }
}

/// A scalar so simple that it can have only one meaning.
fn word(value: &[u8]) -> Option<&str> {
    let value = unquoted(value);
    let is_plain = |byte: &u8| byte.is_ascii_alphanumeric() || b"-./:".contains(byte);
    if value.is_empty() || value == b"null" || !value.iter().all(is_plain) {
        return None;
    }
    std::str::from_utf8(value).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn yaml(source: &str) -> Text {
        Text {
            syntax: Syntax::Yaml,
            line: 1,
            anchors: String::new(),
            bytes: source.into(),
        }
    }

    #[test]
    fn only_the_objects_own_fields_are_read() {
        let text = yaml(
            "- apiVersion: v1\n  data:\n    kind: Other\n  kind: \"Pod\"\n  metadata:\n    labels:\n      \
             namespace: other\n    name: web\n    namespace: shop\n    ownerReferences:\n    - name: other\n    \
             resourceVersion: '7'\n  spec:\n    name: other\n",
        );
        let expected = Header {
            api_version: Some("v1"),
            kind: Some("Pod"),
            metadata: Metadata {
                namespace: Some("shop"),
                name: Some("web"),
                resource_version: Some("7"),
            },
        };
        assert_eq!(Header::of(&text), expected);
    }

    #[test]
    fn an_unusual_value_is_left_to_the_parser() {
        for value in [
            "*alias",
            "&anchor shop",
            ">-",
            "!!str shop",
            "",
            "\"sh\\x6fp\"",
        ] {
            let text = yaml(&format!("kind: Pod\nmetadata:\n  namespace: {value}\n"));
            assert_eq!(Header::of(&text).metadata.namespace, None, "{value}");
        }
    }
}
