//! Spoiled captures are read or refused, without a panic.

use std::sync::LazyLock;

use proptest::prelude::*;

use super::*;

static SICK: LazyLock<Value> = LazyLock::new(|| {
    let world =
        World::openshift()
            .node_down("master-1", 14)
            .crash(ETCD, "master-0", "wal: crc mismatch");
    list(world.extension().lagging_widget(9).manifests())
});

fn small_captures() -> Vec<Vec<u8>> {
    let pod = manifest(
        &Kind::Pod,
        "shop/web",
        json!({"status": {"message": "a\n\"b\""}}),
    );
    let json = list([node("a"), pod.clone(), node("b")]);
    let title = "logs for container c of pod shop/web ====";
    let files = files(&[("a.yaml", &yaml(&json)), ("b.json", &pod.to_string())]);
    vec![
        yaml(&json).into(),
        json.to_string().into(),
        format!("$ kubectl get\n{}---\n{}", yaml(&pod), yaml(&node("a"))).into(),
        format!("{json:#}\n==== START {title}\nline\n==== END {title}\n{pod:#}").into(),
        tar(&files),
        gzip(tar(&files)),
        zip(&files),
    ]
}

fn read(bytes: &[u8]) -> Result<Capture, Error> {
    load(
        ArchiveInput::Stream(Box::new(bytes)),
        "capture",
        &Decoder::default(),
        &|_| {},
    )
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn an_edited_capture_gives_objects_or_a_short_reason(bytes in mutate::edited(small_captures())) {
        match read(&bytes) {
            Ok(capture) => prop_assert!(capture.observations().len() > 1),
            Err(error) => prop_assert!(error.to_string().len() < 1000, "{error}"),
        }
    }

    #[test]
    fn extreme_values_are_diagnosed_and_are_no_damage(values in mutate::extremes_for(&SICK["items"])) {
        let is_of_a_type = |(pointer, _): &(String, Value)| {
            pointer.ends_with("/kind") || pointer.ends_with("/apiVersion")
        };
        let values = values.into_iter().filter(|value| !is_of_a_type(value)).collect();
        let snapshot = from_bytes(mutate::with_values(&SICK["items"], values).to_string()).unwrap();
        prop_assert_eq!(snapshot.state.damaged_files().count(), 0);
    }
}
