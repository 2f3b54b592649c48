use proptest::prelude::*;
use serde_json::{Value, json};

use super::*;
use crate::{
    source::archive::parse,
    testing::{mutate, seeded},
};

const LIMITS: MaxSizes = MaxSizes {
    object_bytes: 256 << 10,
    log_bytes: 64,
};

fn parts(text: impl Read) -> Vec<Fragment> {
    let mut parts = Vec::new();
    split(text, LIMITS, &mut |part| parts.push(part)).unwrap();
    parts
}

/// The documents, items, logs and losses, each as a string.
fn outline(text: impl Read) -> Vec<String> {
    let describe = |part| match part {
        Fragment::Document(text) | Fragment::Item(text) => String::from_utf8(text.bytes).ok(),
        Fragment::Log(DumpedLog { title, tail }) => {
            Some(format!("{title}: {}", String::from_utf8_lossy(&tail.bytes)))
        }
        Fragment::Lost(problem) => Some(problem.to_string()),
        Fragment::ListStart(_) | Fragment::ListEnd(_) => None,
    };
    parts(text).into_iter().filter_map(describe).collect()
}

fn items(text: &str) -> Vec<Value> {
    let parse = |part| match part {
        Fragment::Item(text) => Some(parse::value(&text).unwrap()),
        _ => None,
    };
    parts(text.as_bytes())
        .into_iter()
        .filter_map(parse)
        .collect()
}

#[test]
fn a_log_runs_to_its_end_mark_whatever_it_holds() {
    let title = "logs for container c of pod n/p ====";
    let text = format!("a: 1\n==== START {title}\n---\n{{last==== END {title}\nb: 2");
    assert_eq!(
        outline(text.as_bytes()),
        ["a: 1\n", "c of pod n/p: ---\n{last", "b: 2"]
    );
}

#[test]
fn what_only_looks_like_a_boundary_is_kept() {
    let long = format!("a: {}---\n", "x".repeat(CHUNK_BYTES as usize - 3));
    for text in [
        &long,
        "{\"help\": \"$ oc get pods }\"}",
        "a: |\n  ---\n  $ oc get pods\n  {\n",
        "a: {\n  b: 1\n}\nc:\n- 2\n",
        "{\n\"a\": [\n{\n},\n{\n}\n],\n\"b\":\n{\n}\n}",
    ] {
        assert_eq!(outline(text.as_bytes()), [text]);
    }
}

#[test]
fn an_object_that_is_too_large_costs_only_itself() {
    let large = "x".repeat(LIMITS.object_bytes);
    for text in [
        format!("- a: {large}\n- b: 1"),
        format!("[{{\"a\": \"{large}\"}}, {{b: 1}}]"),
    ] {
        let outline = outline(text.as_bytes());
        assert!(outline[0].starts_with("line 1: an object is larger than"));
        assert!(outline[1].contains("b: 1"));
    }
}

#[test]
fn an_object_without_end_is_given_up_and_what_came_before_it_is_kept() {
    let endless = br#"{"items": [{}, {"message": ""#.chain(io::repeat(b'x'));
    assert_eq!(outline(endless), ["{}", &Problem::Endless.to_string()]);
}

fn any_object() -> impl Strategy<Value = Value> {
    let text = r#"([a-z"'\\{}\[\],:#&*\n -]|items|---|kind: ){0,8}"#;
    let leaf = prop_oneof![
        text.prop_map(Value::from),
        any::<i8>().prop_map(Value::from)
    ];
    let key = "items|kind|apiVersion|[a-c]";
    let value = leaf.prop_recursive(3, 12, 3, move |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..3).prop_map(Value::from),
            prop::collection::btree_map(key, inner, 0..3).prop_map(Value::from_iter),
        ]
    });
    prop::collection::btree_map(key, value, 1..4).prop_map(Value::from_iter)
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn the_items_are_those_that_a_parser_finds(objects in prop::collection::vec(any_object(), 1..4)) {
        let list = json!({"apiVersion": "v1", "items": objects, "kind": "List"});
        prop_assert_eq!(&items(&list.to_string()), &objects);
        prop_assert_eq!(&items(&format!("{list:#}")), &objects);
        let yaml = serde_saphyr::to_string(&list).unwrap();
        let whole: Value = serde_saphyr::from_str(&yaml).unwrap();
        prop_assert_eq!(&json!(items(&yaml)), &whole["items"]);
    }

    #[test]
    fn an_edit_within_one_item_spares_those_before_it(
        edited in mutate::edited(vec![b"- a: [1, {b: \"c\"}]\n  d: |\n    e\n".to_vec()]),
    ) {
        let text = b"items:\n- first: 1\n- second: 2\n- third: 3\n".chain(edited.as_slice());
        let outline = outline(text);
        prop_assert_eq!(&outline[..2], ["- first: 1\n", "- second: 2\n"]);
    }

    #[test]
    fn every_list_that_starts_in_any_text_ends(text in r#"([a"'\\{}\[\],:#\n -]|items:|kind: |---\n){0,40}"#) {
        let parts = parts(text.as_bytes());
        let starts = parts.iter().filter(|part| matches!(part, Fragment::ListStart(_))).count();
        let ends = parts.iter().filter(|part| matches!(part, Fragment::ListEnd(_))).count();
        prop_assert_eq!(starts, ends);
    }
}
