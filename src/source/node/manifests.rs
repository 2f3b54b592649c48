//! Reads a static pod's manifest, in YAML or JSON.

use serde_json::Value;

use super::settings;
use crate::model::{
    Json,
    machine::{HttpProbe, Manifest, Mount, Program, Setting, StaticPod, SyntaxError, file_name},
    secrets, text,
};

/// The manifest, and the flags of its main container.
pub(super) fn read(path: &str, text: &str) -> (Manifest, Vec<Setting>) {
    let by_name = Program::CONTROL_PLANE
        .into_iter()
        .find(|program| file_name(path).contains(program.name()));
    let json = match parse(text) {
        Ok(json) => json,
        Err(mut error) => {
            error.is_of_indentation = parse(&with_flags_aligned(text)).is_ok();
            return (
                Manifest {
                    path: path.to_owned(),
                    program: by_name,
                    pod: Err(error),
                },
                Vec::new(),
            );
        }
    };
    let containers = json.items("spec.containers");
    let known = containers
        .iter()
        .find_map(|container| Some((container, Program::named(container.text("name"))?)));
    let container = known
        .map(|(container, _)| container)
        .or(containers.first())
        .unwrap_or(&Value::Null);
    let program = known.map(|(_, program)| program);

    let mut flags = Vec::new();
    if let Some(program) = program {
        for argument in container.texts("command").chain(container.texts("args")) {
            let Some((name, value)) = settings::flag(argument) else {
                continue;
            };
            let line = line_of(text, argument)
                .or_else(|| line_of(text, name))
                .unwrap_or(1);
            flags.push(settings::setting(program, path, line, name, value));
        }
    }
    let pod = StaticPod {
        name: json.text("metadata.name").to_owned(),
        namespace: json.text("metadata.namespace").to_owned(),
        image: container.text("image").to_owned(),
        mounts: container
            .items("volumeMounts")
            .iter()
            .map(|mount| self::mount(mount, &json))
            .collect(),
        probes: ["startupProbe", "livenessProbe"]
            .into_iter()
            .filter_map(|field| probe(field, container, text))
            .collect(),
        memory_limit: container
            .at("resources.limits.memory")
            .as_str()
            .map(str::to_owned),
    };
    (
        Manifest {
            path: path.to_owned(),
            program,
            pod: Ok(pod),
        },
        flags,
    )
}

fn parse(text: &str) -> Result<Value, SyntaxError> {
    // As the kubelet's parser, which lets a key be repeated. A snippet of the file could hold a credential.
    let options = serde_saphyr::options! {
        duplicate_keys: serde_saphyr::DuplicateKeyPolicy::LastWins,
        with_snippet: false,
    };
    let json: Value =
        serde_saphyr::from_str_with_options(text, options).map_err(|error| SyntaxError {
            line: error
                .location()
                .and_then(|location| u32::try_from(location.line()).ok())
                .map(|line| tab_below(text, line).unwrap_or(line)),
            message: text::brief(&secrets::redact(&error.to_string()), 200),
            is_of_indentation: false,
        })?;
    if json.text("kind") != "Pod" || json.items("spec.containers").is_empty() {
        let message = if text.trim().is_empty() {
            "the file is empty"
        } else {
            "it is not a Pod with containers"
        };
        return Err(SyntaxError {
            line: None,
            message: message.to_owned(),
            is_of_indentation: false,
        });
    }
    Ok(json)
}

fn with_flags_aligned(text: &str) -> String {
    let aligned =
        text.lines().map(
            |line| match line.trim_start().strip_prefix('-').map(str::trim_start) {
                Some(flag) if flag.starts_with("--") && line != "---" => format!("    - {flag}\n"),
                _ => format!("{line}\n"),
            },
        );
    aligned.collect()
}

/// The parser blames the value that a tab follows, and not the tab's own line.
fn tab_below(text: &str, line: u32) -> Option<u32> {
    let next = text.lines().nth(line as usize)?;
    next.trim_start_matches(' ')
        .starts_with('\t')
        .then_some(line + 1)
}

fn mount(mount: &Value, pod: &Value) -> Mount {
    let volume = pod
        .items("spec.volumes")
        .iter()
        .find(|volume| volume.text("name") == mount.text("name"));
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
    let named = container
        .items("ports")
        .iter()
        .find(|port| port.at("name") == request.at("port"));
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
    (1..)
        .zip(text.lines())
        .find(|(_, line)| is_it(line))
        .map(|(number, _)| number)
}
