//! Which credential plugins the user's kuberc lets a kubeconfig run.

use std::{
    env, fs, io,
    path::{Path, PathBuf},
};

use serde::Deserialize;

use crate::source::encoding;

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Preference {
    credential_plugin_policy: Option<String>,
    credential_plugin_allowlist: Option<Vec<Allowed>>,
}

#[derive(Deserialize)]
struct Allowed {
    /// Kubernetes 1.35 calls it `name`.
    #[serde(alias = "name")]
    command: String,
}

/// Fails, with the rest of a sentence about the plugin, unless it may run. A policy that cannot be read allows nothing.
pub fn allow(program: &str) -> Result<(), String> {
    let named = env::var_os("KUBERC").filter(|path| !path.is_empty());
    let is_off = named.as_ref().is_some_and(|path| path == "off")
        || env::var("KUBECTL_KUBERC").is_ok_and(|gate| gate.eq_ignore_ascii_case("false"));
    let usual = env::home_dir().map(|home| home.join(".kube").join("kuberc"));
    let path = named.clone().map(PathBuf::from).or(usual);
    let Some(path) = path.filter(|_| !is_off) else {
        return Ok(());
    };
    let verdict = match fs::read(&path) {
        Ok(bytes) => judge(&encoding::decode(&bytes), program),
        Err(error) if error.kind() == io::ErrorKind::NotFound && named.is_none() => Ok(()),
        Err(error) => Err(format!("cannot be read: {error}")),
    };
    verdict.map_err(|why| format!("was not run, since {} {why}", path.display()))
}

fn judge(kuberc: &str, program: &str) -> Result<(), String> {
    let options = serde_saphyr::options! { with_snippet: false };
    let documents: Vec<Preference> = serde_saphyr::from_multiple_with_options(kuberc, options)
        .map_err(|error| format!("is not valid: {error}"))?;
    for preference in documents {
        let policy = preference.credential_plugin_policy.unwrap_or_default();
        let is_it = |allowed: &Allowed| is_same_program(&allowed.command, program);
        let why = match (policy.as_str(), preference.credential_plugin_allowlist) {
            ("" | "AllowAll", None) => continue,
            ("Allowlist", Some(list)) if list.iter().any(is_it) => continue,
            ("Allowlist", _) => "does not have it in its credentialPluginAllowlist",
            ("DenyAll", _) => "has the credentialPluginPolicy DenyAll",
            ("" | "AllowAll", _) => "has a credentialPluginAllowlist, but not the policy Allowlist",
            (other, _) => &format!("has the unknown credentialPluginPolicy {other:?}"),
        };
        return Err(why.to_owned());
    }
    Ok(())
}

/// As in kubectl, a bare name stands for the program that the PATH gives, and links are not followed.
fn is_same_program(allowed: &str, program: &str) -> bool {
    let resolve = |name| which::which(name).ok();
    Path::new(allowed) == Path::new(program)
        || resolve(allowed).is_some_and(|path| Some(path) == resolve(program))
}

#[cfg(unix)]
#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_the_policy_allows_may_run() {
        let sh = which::which("sh").unwrap();
        let sh = sh.to_str().unwrap();
        let list = |entry: &str| {
            format!("credentialPluginPolicy: Allowlist\ncredentialPluginAllowlist:\n- {entry}")
        };
        for (kuberc, program, may_run) in [
            (String::new(), "sh", true),
            ("kind: Preference\naliases: []".to_owned(), "sh", true),
            ("credentialPluginPolicy: AllowAll".to_owned(), "sh", true),
            ("credentialPluginPolicy: DenyAll".to_owned(), "sh", false),
            ("credentialPluginPolicy: denyall".to_owned(), "sh", false),
            ("credentialPluginPolicy: Allowlist".to_owned(), "sh", false),
            (
                "credentialPluginAllowlist: [{command: sh}]".to_owned(),
                "sh",
                false,
            ),
            ("credentialPluginPolicy: [".to_owned(), "sh", false),
            (list("command: sh"), "sh", true),
            (list("name: sh"), sh, true),
            (list(&format!("command: {sh}")), "sh", true),
            (list("command: sh"), "/tmp/sh", false),
            (list("command: env"), "sh", false),
        ] {
            assert_eq!(
                judge(&kuberc, program).is_ok(),
                may_run,
                "{program} under {kuberc}"
            );
        }
    }
}
