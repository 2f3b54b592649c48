//! The fixtures are lists, as kube-apiserver wrote it in each of its two encodings.

use proptest::prelude::*;

use super::*;
use crate::model::{Json, Kind, decoder::Decoder};

const LIST: &[u8] = include_bytes!("../../../../tests/fixtures/crds.pb");
const SAME_LIST: &str = include_str!("../../../../tests/fixtures/crds.json");
const NODES: &[u8] = include_bytes!("../../../../tests/fixtures/nodes.pb");
const SAME_NODES: &str = include_str!("../../../../tests/fixtures/nodes.json");
const REFUSAL: &[u8] = include_bytes!("../../../../tests/fixtures/refusal.pb");

fn split(kind: &Kind, bytes: &[u8], size: usize) -> (Vec<Option<Value>>, Option<Value>) {
    let (mut splitter, mut items) = (MessageSplitter::of(kind).unwrap(), Vec::new());
    for chunk in bytes.chunks(size) {
        splitter.push(chunk, |item| items.push(item));
    }
    (items, splitter.finish())
}

#[test]
fn in_any_chunks_it_gives_the_objects_that_json_gives() {
    for (kind, protobuf, json, count) in [
        (Kind::Crd, LIST, SAME_LIST, 2),
        (Kind::Node, NODES, SAME_NODES, 1),
    ] {
        let list: Value = serde_json::from_str(json).unwrap();
        let admit =
            |json| Decoder::default().admit_as(kind.clone(), list.text("apiVersion").into(), json);
        let expected: Vec<_> = list.items("items").iter().cloned().map(admit).collect();
        assert_eq!(expected.len(), count);
        for size in [1, 7, 500, protobuf.len()] {
            let (items, metadata) = split(&kind, protobuf, size);
            let found: Vec<_> = items.into_iter().map(|item| admit(item.unwrap())).collect();
            assert_eq!(found, expected);
            assert_eq!(metadata.unwrap(), list["metadata"]);
        }
    }
}

#[test]
fn a_list_that_is_cut_off_anywhere_is_not_complete() {
    // Two empty fields of the envelope follow the list.
    for length in 1..LIST.len() - 4 {
        assert_eq!(
            split(&Kind::Crd, &LIST[..length], length).1,
            None,
            "{length}"
        );
    }
}

#[test]
fn what_is_no_list_stays_bounded() {
    let mut splitter = MessageSplitter::of(&Kind::Crd).unwrap();
    for _ in 0..20 {
        splitter.push(&vec![b'<'; 1 << 20], |_| panic!("it has no items"));
    }
    assert!(splitter.waiting.len() <= MAX_ITEM_BYTES + (1 << 20));
    assert_eq!(splitter.finish(), None);
}

#[test]
fn an_object_with_too_many_values_is_left_out() {
    let finalizers = |count| [14 << 3 | 2, 0].repeat(count);
    let crd = |metadata: Vec<u8>| {
        let mut bytes = vec![1 << 3 | 2];
        leb128::write::unsigned(&mut bytes, metadata.len() as u64).unwrap();
        Converter::default().message(messages::CRD, &[bytes, metadata].concat())
    };
    assert!(crd(finalizers(100)).is_some());
    assert_eq!(crd(finalizers(MAX_VALUES)), None);
}

#[test]
fn a_refusal_keeps_its_cause() {
    let refusal = status(REFUSAL).unwrap();
    assert!(
        refusal
            .text("message")
            .contains("Too large resource version")
    );
    assert_eq!(
        refusal["details"]["causes"][0]["reason"],
        "ResourceVersionTooLarge"
    );
}

proptest! {
    #![proptest_config(crate::testing::seeded())]

    #[test]
    fn damage_gives_the_same_in_any_chunks(at in 0..LIST.len(), byte: u8, size in 1..300_usize) {
        let mut damaged = LIST.to_vec();
        damaged[at] = byte;
        prop_assert_eq!(split(&Kind::Crd, &damaged, size), split(&Kind::Crd, &damaged, damaged.len()));
    }
}
