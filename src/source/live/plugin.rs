//! Runs a kubeconfig's credential plugin (`exec`).
//!
//! kube can run one too, but without a time limit, and it never renews a plugin's certificate.

use std::{
    io::{self, ErrorKind, IsTerminal},
    process::Stdio,
    time::Duration,
};

use chrono::{TimeDelta, Utc};
use kube::config::{Cluster, ExecAuthCluster, ExecConfig, ExecInteractiveMode};
use secrecy::SecretString;
use serde::Deserialize;
use serde_json::json;
use tokio::{
    process::{Child, Command},
    time::timeout,
};

use super::{kuberc, tls::ClientCertificate};
use crate::{
    model::{Time, text},
    source::{Prompts, quote},
};

const V1: &str = "client.authentication.k8s.io/v1";
const V1_BETA_1: &str = "client.authentication.k8s.io/v1beta1";
/// How long a plugin may take when nobody is at the terminal to log in.
const TIME_LIMIT: Duration = Duration::from_secs(60);
/// Credentials are renewed this long before they expire, so that no request is turned away.
const RENEW_AHEAD: TimeDelta = TimeDelta::seconds(15);

/// What a plugin hands out: a token, a certificate, or both.
pub struct Issued {
    pub token: Option<SecretString>,
    pub certificate: Option<ClientCertificate>,
    pub renew_at: Option<Time>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ExecCredential {
    api_version: String,
    status: Status,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Status {
    token: Option<String>,
    client_certificate_data: Option<String>,
    client_key_data: Option<String>,
    expiration_timestamp: Option<Time>,
}

pub async fn run(exec: &ExecConfig, cluster: &Cluster, prompts: Prompts) -> Result<Issued, String> {
    let Some(program) = &exec.command else {
        return Err("the kubeconfig's credential plugin has no command".to_owned());
    };
    // Only the program is named, because its arguments may hold a secret.
    let issued = issue(program, exec, cluster, prompts).await;
    issued.map_err(|problem| format!("the credential plugin {program} {problem}"))
}

async fn issue(
    program: &str,
    exec: &ExecConfig,
    cluster: &Cluster,
    prompts: Prompts,
) -> Result<Issued, String> {
    kuberc::allow(program)?;
    let Some(api_version @ (V1 | V1_BETA_1)) = exec.api_version.as_deref() else {
        return Err(format!(
            "needs the apiVersion {V1} or v1beta1 in the kubeconfig"
        ));
    };
    let has_terminal = prompts == Prompts::Allowed && io::stdin().is_terminal();
    let is_interactive = match exec.interactive_mode {
        None if api_version == V1 => {
            return Err("needs an interactiveMode in the kubeconfig".to_owned());
        }
        Some(ExecInteractiveMode::Always) if !has_terminal => {
            let why = "needs a terminal (interactiveMode: Always); start kubevitals again in one";
            return Err(why.to_owned());
        }
        Some(ExecInteractiveMode::Never) => false,
        _ => has_terminal,
    };
    let spec = json!({"interactive": is_interactive});
    let mut info = json!({"apiVersion": api_version, "kind": "ExecCredential", "spec": spec});
    if exec.provide_cluster_info {
        let cluster = ExecAuthCluster::try_from(cluster)
            .map_err(|error| format!("cannot be told of the cluster: {error}"))?;
        info["spec"]["cluster"] = json!(cluster);
    }

    let mut command = Command::new(program);
    command.args(exec.args.iter().flatten());
    for variable in exec.env.iter().flatten() {
        if let Some(name) = variable.get("name") {
            command.env(name, variable.get("value").map_or("", String::as_str));
        }
    }
    command.env("KUBERNETES_EXEC_INFO", info.to_string());
    if !is_interactive {
        command.stdin(Stdio::null());
    }
    // Even a plugin that reads nothing may show an address at which to log in.
    if prompts == Prompts::Never {
        command.stderr(Stdio::piped());
    }
    let child = command.stdout(Stdio::piped()).kill_on_drop(true).spawn();
    let child = child.map_err(|error| match (error.kind(), &exec.install_hint) {
        (ErrorKind::NotFound, Some(hint)) => {
            format!("is not installed. {}", text::brief(hint, 400))
        }
        (ErrorKind::NotFound, None) => "is not installed".to_owned(),
        _ => format!("cannot be run: {error}"),
    })?;
    parse(&wait_for(child, prompts).await?, api_version, Utc::now())
}

/// Returns what it printed.
async fn wait_for(child: Child, prompts: Prompts) -> Result<Vec<u8>, String> {
    let is_attended =
        prompts == Prompts::Allowed && (io::stdin().is_terminal() || io::stderr().is_terminal());
    let limit = if is_attended {
        Duration::MAX
    } else {
        TIME_LIMIT
    };
    let output = match timeout(limit, child.wait_with_output()).await {
        Ok(Ok(output)) => output,
        Ok(Err(error)) => return Err(format!("cannot be run: {error}")),
        Err(_) => return Err(format!("did not finish in {} s", limit.as_secs())),
    };
    if output.status.success() {
        return Ok(output.stdout);
    }
    // Standard output is never quoted, because it may hold a token.
    let said = quote(&String::from_utf8_lossy(&output.stderr), 200);
    let separator = if said.is_empty() { "" } else { ": " };
    Err(format!("failed ({}){separator}{said}", output.status))
}

fn parse(output: &[u8], api_version: &str, now: Time) -> Result<Issued, String> {
    // JSON is YAML too, and kubectl takes both.
    let credential: ExecCredential =
        serde_saphyr::from_slice(output).map_err(|_| "printed no ExecCredential")?;
    if credential.api_version != api_version {
        return Err(format!(
            "printed another apiVersion than the kubeconfig's {api_version}"
        ));
    }
    let status = credential.status;
    let filled = |field: Option<String>| field.filter(|value| !value.is_empty());
    let token = filled(status.token).map(SecretString::from);
    let key = filled(status.client_key_data);
    let certificate = match (filled(status.client_certificate_data), key) {
        (Some(certificate), Some(key)) => {
            let parsed = ClientCertificate::from_pem(certificate.as_bytes(), key.as_bytes());
            Some(parsed.map_err(|problem| format!("printed a certificate, but {problem}"))?)
        }
        (None, None) if token.is_some() => None,
        _ => return Err("printed neither a token nor a certificate with its key".to_owned()),
    };
    Ok(Issued {
        token,
        certificate,
        renew_at: status.expiration_timestamp.map(|at| renewal_time(at, now)),
    })
}

/// A plugin with a cache hands out the same credentials to their last second, so it is asked early only once.
fn renewal_time(expiry: Time, now: Time) -> Time {
    if expiry - now > RENEW_AHEAD * 2 {
        expiry - RENEW_AHEAD
    } else {
        expiry
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn credentials_are_renewed_early_unless_they_are_about_to_expire() {
        let after = |seconds| Time::UNIX_EPOCH + TimeDelta::seconds(seconds);
        assert_eq!(renewal_time(after(900), after(0)), after(885));
        assert_eq!(renewal_time(after(900), after(885)), after(900));
    }

    #[cfg(unix)]
    #[tokio::test(start_paused = true)]
    async fn a_plugin_that_never_ends_is_given_up() {
        let exec = json!({"apiVersion": V1_BETA_1, "command": "sleep", "args": ["1000"]});
        let exec = serde_json::from_value(exec).unwrap();
        let problem = run(&exec, &Cluster::default(), Prompts::Never).await.err();
        assert_eq!(
            problem.unwrap(),
            "the credential plugin sleep did not finish in 60 s"
        );
    }
}
