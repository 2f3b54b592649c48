//! Whole captures, from their bytes to a diagnosis.

mod big;
mod damage;
mod forms;
mod fuzz;
mod layouts;
mod logs;
mod time;

use std::{fs, io::Write};

use serde_json::Value;

use super::*;
use crate::{
    diagnose::Snapshot,
    model::{Json, MAX_VALUES},
    session::diagnose_capture,
    testing::*,
};

type Files = Vec<(String, String)>;

fn diagnose(input: ArchiveInput<'_>) -> Result<Snapshot, Error> {
    let capture = load(input, "capture", &Decoder::default(), &|_| {})?;
    Ok(diagnose_capture(
        capture,
        None,
        &Default::default(),
        |_, _| {},
    ))
}

fn from_bytes(bytes: impl Into<Vec<u8>>) -> Result<Snapshot, Error> {
    diagnose(ArchiveInput::Stream(Box::new(std::io::Cursor::new(
        bytes.into(),
    ))))
}

fn in_folder(files: &Files) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (path, text) in files {
        fs::create_dir_all(folder.path().join(path).parent().unwrap()).unwrap();
        fs::write(folder.path().join(path), text).unwrap();
    }
    folder
}

fn from_files(files: &Files) -> Snapshot {
    diagnose(ArchiveInput::Path(in_folder(files).path())).unwrap()
}

fn tar(files: &[(impl AsRef<Path>, impl AsRef<[u8]>)]) -> Vec<u8> {
    let mut tar = tar::Builder::new(Vec::new());
    for (path, bytes) in files {
        let mut header = tar::Header::new_gnu();
        header.set_size(bytes.as_ref().len() as u64);
        tar.append_data(&mut header, path, bytes.as_ref()).unwrap();
    }
    tar.into_inner().unwrap()
}

fn gzip(bytes: impl AsRef<[u8]>) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes.as_ref()).unwrap();
    encoder.finish().unwrap()
}

fn zip(files: &Files) -> Vec<u8> {
    let mut zip = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    for (path, text) in files {
        zip.start_file(path, zip::write::SimpleFileOptions::default())
            .unwrap();
        zip.write_all(text.as_bytes()).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

fn yaml(value: &Value) -> String {
    serde_saphyr::to_string(value).unwrap()
}

fn sick() -> Vec<Value> {
    World::openshift().crash(ETCD, "master-2", "").manifests()
}

fn must_gather() -> Files {
    let place = |json: &Value| {
        let object = object(json.clone());
        let api = object.id.kind.api().unwrap();
        let scope = match object.namespace() {
            "" => "cluster-scoped-resources".to_owned(),
            namespace => format!("namespaces/{namespace}"),
        };
        let group = if api.group.is_empty() {
            "core"
        } else {
            &api.group
        };
        let path = format!("{scope}/{group}/{}/{}.yaml", api.plural, object.name());
        (path, yaml(json))
    };
    let log = "2026-06-01T11:00:00Z routine\n".repeat(20_000)
        + "2026-06-01T11:59:00Z walpb: crc mismatch\n";
    let extras = [
        (
            "timestamp",
            "2026-06-01 11:59:30.1 +0000 UTC m=+0.1\n2026-06-01 14:00:00 +0200 CEST m=+30\n",
        ),
        (
            "namespaces/openshift-etcd/pods/etcd-master-2/etcd/etcd/logs/previous.log",
            &log,
        ),
        ("namespaces/openshift-etcd/core/pods.yaml", ""),
        ("namespaces/shop/batch/jobs.yaml", "{{ never parsed"),
        (
            "etcd_info/member_list.json",
            r#"{"members": [{"ID": 18446744073709551615, "name": "master-2", "clientURLs": ["u"]}]}"#,
        ),
        (
            "etcd_info/endpoint_health.json",
            r#"[{"endpoint": "u", "health": false, "error": "deadline"}]"#,
        ),
        (
            "monitoring/prometheus/rules.json",
            r#"{"data": {"groups": [{"rules": [{"alerts": [
                {"state": "firing", "labels": {"alertname": "etcdMembersDown"}}]}]}]}}"#,
        ),
    ];
    let files = sick()
        .iter()
        .map(place)
        .chain(extras.map(|(path, text)| (path.to_owned(), text.to_owned())))
        .collect::<Vec<_>>();
    files
        .into_iter()
        .map(|(path, text)| (format!("must-gather.local.1/image-sha256-0/{path}"), text))
        .collect()
}

fn files(files: &[(&str, &str)]) -> Files {
    let owned = |(path, text): &(&str, &str)| (path.to_string(), text.to_string());
    files.iter().map(owned).collect()
}

fn list(items: impl Into<Value>) -> Value {
    json!({"apiVersion": "v1", "kind": "List", "items": items.into()})
}

fn node(name: &str) -> Value {
    manifest(&Kind::Node, name, json!({}))
}

fn names(snapshot: &Snapshot, kind: &Kind) -> Vec<String> {
    let objects = snapshot.state.all(kind);
    objects.map(|object| object.name().to_owned()).collect()
}

fn notices(snapshot: &Snapshot) -> String {
    let notices: Vec<_> = snapshot.state.notices().iter().cloned().collect();
    notices.join("\n")
}

fn refusal(bytes: impl Into<Vec<u8>>) -> String {
    from_bytes(bytes).expect_err("it is refused").to_string()
}
