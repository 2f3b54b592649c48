//! Reads one kubeconfig file into kube's types.
//!
//! kube's own reader refuses a whole file for what kubectl allows: a repeated key, a `null` or `""` in place of a
//! missing field, or an unused context without a cluster.

use std::{
    fs,
    path::{MAIN_SEPARATOR, Path},
};

use kube::config::Kubeconfig;
use serde_json::Value;
use serde_saphyr::DuplicateKeyPolicy;

use crate::source::encoding;

/// One kubeconfig for each YAML document. An error gives only its place, because the text there may be a token.
pub fn read(path: &Path) -> Result<Vec<Kubeconfig>, String> {
    let bytes = fs::read(path).map_err(|error| error.to_string())?;
    let options = serde_saphyr::options! { duplicate_keys: DuplicateKeyPolicy::LastWins };
    let parsed = serde_saphyr::from_multiple_with_options(&encoding::decode(&bytes), options);
    let documents: Vec<Value> = parsed.map_err(|error| {
        let place = error
            .location()
            .map(|at| format!(" at line {}, column {}", at.line(), at.column()));
        format!("it is not a valid kubeconfig{}", place.unwrap_or_default())
    })?;

    let mut kubeconfigs = Vec::new();
    for mut document in documents {
        if !document.is_object() {
            return Err("it is not a kubeconfig".to_owned());
        }
        remove_empty_fields(&mut document);
        remove_contexts_without_cluster(&mut document);
        let mut kubeconfig = serde_path_to_error::deserialize(document)
            .map_err(|error| format!("it is not a valid kubeconfig at {}", error.path()))?;
        if let Some(folder) = path.parent() {
            resolve_paths(&mut kubeconfig, folder);
        }
        kubeconfigs.push(kubeconfig);
    }
    Ok(kubeconfigs)
}

fn remove_empty_fields(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(remove_empty_fields),
        Value::Object(fields) => fields.retain(|key, field| {
            // An entry must have a name, and an extension goes to the credential plugin as it is.
            if key == "name" || key == "extension" {
                return true;
            }
            remove_empty_fields(field);
            !field.is_null() && field != ""
        }),
        _ => {}
    }
}

/// Their names stay, so that choosing one gives a clear error.
fn remove_contexts_without_cluster(document: &mut Value) {
    let Some(Value::Array(entries)) = document.get_mut("contexts") else {
        return;
    };
    for entry in entries.iter_mut().filter_map(Value::as_object_mut) {
        entry.retain(|key, field| key != "context" || field.get("cluster").is_some());
    }
}

/// A relative path starts at the kubeconfig's folder.
fn resolve_paths(kubeconfig: &mut Kubeconfig, folder: &Path) {
    let resolve = |field: &mut Option<String>| {
        if let Some(path) = field {
            *path = folder.join(&path).display().to_string();
        }
    };
    let clusters = kubeconfig.clusters.iter_mut();
    for cluster in clusters.filter_map(|entry| entry.cluster.as_mut()) {
        resolve(&mut cluster.certificate_authority);
    }
    let users = kubeconfig.auth_infos.iter_mut();
    for user in users.filter_map(|entry| entry.auth_info.as_mut()) {
        resolve(&mut user.client_certificate);
        resolve(&mut user.client_key);
        resolve(&mut user.token_file);
        // A bare name is looked for on the PATH.
        if let Some(exec) = &mut user.exec
            && matches!(&exec.command, Some(command) if command.contains(MAIN_SEPARATOR))
        {
            resolve(&mut exec.command);
        }
    }
}
