//! Reads a static pod's manifest, in YAML or JSON.

use serde_json::Value;

use super::settings;
use crate::{
    model::{
        Json,
        machine::{
            HttpProbe, Manifest, Mount, Program, Setting, StaticPod, SyntaxError, file_name,
        },
    },
    source::quote,
};

/// The manifest, and the flags of its main container.
pub(super) fn read(path: &str, text: &str) -> (Manifest, Vec<Setting>) {
    let mut flags = Vec::new();
    let (program, pod) = match parse(text) {
        Ok(json) => {
            let containers = json.items("spec.containers");
            let program_of = |container: &Value| Program::named(container.text("name"));
            let known = containers.iter().find(|own| program_of(own).is_some());
            let container = known.or(containers.first()).unwrap_or(&Value::Null);
            let program = program_of(container);
            for argument in container.texts("command").chain(container.texts("args")) {
                if let Some((program, (name, value))) = program.zip(settings::flag(argument)) {
                    let line = line_of(text, argument).or(line_of(text, name)).unwrap_or(1);
                    flags.push(settings::setting(program, path, line, name, value));
                }
            }
            (program, Ok(static_pod(&json, container, text)))
        }
        Err(mut error) => {
            error.is_of_indentation = parse(&with_flags_aligned(text)).is_ok();
            let is_named = |program: &Program| file_name(path).contains(program.name());
            let by_name = Program::CONTROL_PLANE.into_iter().find(is_named);
            (by_name, Err(error))
        }
    };
    let path = path.to_owned();
    (Manifest { path, program, pod }, flags)
}

fn static_pod(pod: &Value, container: &Value, text: &str) -> StaticPod {
    let mounts = container.items("volumeMounts").iter();
    let probes = ["startupProbe", "livenessProbe"].map(|field| probe(field, container, text));
    let memory_limit = container.at("resources.limits.memory").as_str();
    StaticPod {
        name: pod.text("metadata.name").to_owned(),
        namespace: pod.text("metadata.namespace").to_owned(),
        image: container.text("image").to_owned(),
        mounts: mounts.map(|own| mount(own, pod)).collect(),
        probes: probes.into_iter().flatten().collect(),
        memory_limit: memory_limit.map(str::to_owned),
    }
}

fn parse(text: &str) -> Result<Value, SyntaxError> {
    // As the kubelet's parser, which lets a key be repeated. A snippet of the file could hold a credential.
    let options = serde_saphyr::options! {
        duplicate_keys: serde_saphyr::DuplicateKeyPolicy::LastWins,
        with_snippet: false,
    };
    let is_a_pod =
        |json: &Value| json["kind"] == "Pod" && !json.items("spec.containers").is_empty();
    let (line, message) = match serde_saphyr::from_str_with_options(text, options) {
        Ok(json) if is_a_pod(&json) => return Ok(json),
        Ok(_) if text.trim().is_empty() => (None, "the file is empty".to_owned()),
        Ok(_) => (None, "it is not a Pod with containers".to_owned()),
        Err(error) => {
            let line = error.location().and_then(|at| at.line().try_into().ok());
            (line, quote(&error.to_string(), 200))
        }
    };
    Err(SyntaxError {
        line: line.map(|line| tab_below(text, line).unwrap_or(line)),
        message,
        is_of_indentation: false,
    })
}

fn with_flags_aligned(text: &str) -> String {
    let align = |line: &str| match line.trim_start().strip_prefix('-').map(str::trim_start) {
        Some(flag) if flag.starts_with("--") && line != "---" => format!("    - {flag}\n"),
        _ => format!("{line}\n"),
    };
    text.lines().map(align).collect()
}

/// The parser blames the value that a tab follows, and not the tab's own line.
fn tab_below(text: &str, line: u32) -> Option<u32> {
    let next = text.lines().nth(line as usize)?.trim_start_matches(' ');
    next.starts_with('\t').then_some(line + 1)
}

fn mount(mount: &Value, pod: &Value) -> Mount {
    let mut volumes = pod.items("spec.volumes").iter();
    let volume = volumes.find(|volume| volume.text("name") == mount.text("name"));
    let host_path = volume.and_then(|volume| volume.at("hostPath.path").as_str());
    Mount {
        path: mount.text("mountPath").to_owned(),
        host_path: host_path.map(|path| match mount.at("subPath").as_str() {
            Some(within) => format!("{}/{within}", path.trim_end_matches('/')),
            None => path.to_owned(),
        }),
    }
}

fn probe(field: &str, container: &Value, text: &str) -> Option<HttpProbe> {
    let request = container.at(field).get("httpGet")?;
    let mut ports = container.items("ports").iter();
    let named = ports.find(|port| port.at("name") == request.at("port"));
    let port = request.int("port").or_else(|| named?.int("containerPort"));
    Some(HttpProbe {
        field: field.to_owned(),
        host: request.at("host").as_str().map(str::to_owned),
        port: port.and_then(|port| port.try_into().ok()),
        line: line_of(text, field),
    })
}

fn line_of(text: &str, needle: &str) -> Option<u32> {
    let is_it = |line: &str| line.contains(needle) && !line.trim_start().starts_with('#');
    u32::try_from(text.lines().position(is_it)? + 1).ok()
}
