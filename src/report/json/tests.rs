use schemars::{JsonSchema, generate::SchemaSettings};

use crate::{diagnose::preflight, report::episodes::Turn, review::verify, testing::*};

fn assert_schema<T: JsonSchema>(name: &str, _: T) {
    let settings = SchemaSettings::draft2020_12()
        .for_serialize()
        .with(|settings| settings.inline_subschemas = true);
    let mut schema = settings.into_generator().into_root_schema_for::<T>();
    schema.insert("title".to_owned(), format!("kubevitals {name}").into());
    assert_generated(
        &format!("docs/schema/{name}.json"),
        &format!("{:#}\n", schema.as_value()),
    );
}

#[test]
fn the_schemas_are_those_of_the_wire_types() {
    let snapshot = World::kubeadm().node_down("master-1", 5).snapshot();
    let cluster = snapshot.cluster();
    let references = verify::References {
        baseline: None,
        minimum: None,
        exercise: None,
    };
    assert_schema("check", super::diagnosis(&snapshot, &cluster));
    assert_schema(
        "event",
        super::event(&snapshot, Turn::Opened, &snapshot.episodes[0]),
    );
    assert_schema(
        "preflight",
        super::preflight(&preflight::run(&cluster, &snapshot.diagnosis, None)),
    );
    assert_schema("resources", super::resources(&[]));
    assert_schema("explain", super::rules(&[], &snapshot.settings));
    assert_schema("diff", super::diff(&Default::default()));
    assert_schema(
        "verify",
        super::verification(&verify::verify(&snapshot, "a.test", &references)),
    );
}
