//! Commands to suggest. Names from the cluster only ever enter them quoted.

use super::ApiAccess;
use crate::{
    diagnose::{Cluster, Distribution, Flavor},
    model::{ObjectId, complaint::Refusal, log::LogId, text},
};

#[derive(Clone, Debug, PartialEq)]
pub struct Command {
    pub command: String,
    pub why: &'static str,
    pub needs: Needs,
}

/// What must work in the cluster for a command to work.
#[derive(Clone, Debug, PartialEq)]
pub enum Needs {
    /// It runs on the engineer's own machine, or on a node over ssh.
    Nothing,
    Api,
    /// The API, the pod, a container that has run, and the kubelet of its node.
    Log(LogId),
}

impl Command {
    /// Fills each `{}` of `template` with the next of `names`, as one shell word.
    pub fn shell(template: &'static str, names: &[&str], why: &'static str) -> Self {
        Self {
            command: fill(template, names),
            why,
            needs: Needs::Nothing,
        }
    }

    pub fn needs(self, needs: Needs) -> Self {
        Self { needs, ..self }
    }
}

pub(in crate::diagnose) fn fill(template: &'static str, names: &[&str]) -> String {
    let mut names = names.iter();
    let mut filled = String::new();
    for literal in template.split("{}") {
        filled.push_str(literal);
        if let Some(name) = names.next() {
            filled.push_str(&quote(name));
        }
    }
    filled
}

pub(super) fn quote(name: &str) -> String {
    // A leading dash would make it an option, quoted or not.
    let guard = if name.starts_with('-') { " " } else { "" };
    let name = format!("{guard}{}", text::printable(name));
    shlex::try_quote(&name).map_or_else(|_| "''".to_owned(), Into::into)
}

impl Cluster<'_> {
    /// `template`, run by `oc` or `kubectl` against this cluster.
    pub fn kubectl(&self, template: &'static str, names: &[&str], why: &'static str) -> Command {
        self.kubectl_with(&fill(template, names), why)
    }

    /// `arguments` are already quoted. The flags come first, since what follows `--` or `|` is not kubectl's.
    pub(in crate::diagnose) fn kubectl_with(&self, arguments: &str, why: &'static str) -> Command {
        self.kubectl_at(self.api_access(), self.kubeconfig_flags(), arguments, why)
    }

    fn kubectl_at(
        &self,
        access: ApiAccess<'_>,
        mut flags: String,
        arguments: &str,
        why: &'static str,
    ) -> Command {
        let tool = match self.flavor {
            Flavor::OpenShift => "oc",
            Flavor::Kubernetes => "kubectl",
        };
        if let ApiAccess::Direct(address) = access {
            let server = format!("https://{address}");
            flags += &fill(
                " --server {} --tls-server-name {}",
                &[&server, self.tls_server_name()],
            );
        }
        Command {
            command: format!("{tool}{flags} {arguments}"),
            why,
            needs: Needs::Api,
        }
    }

    /// The name that an API server's certificate must have.
    pub fn tls_server_name(&self) -> &str {
        let chosen = self.state.identity().tls_server_name.as_deref();
        chosen.unwrap_or(self.api_host())
    }

    /// The flags by which the user chose this cluster and who to be there, each after a space.
    pub(in crate::diagnose) fn kubeconfig_flags(&self) -> String {
        self.flags_as(self.state.identity().impersonate.as_deref())
    }

    fn flags_as(&self, user: Option<&str>) -> String {
        let identity = self.state.identity();
        let mut flags = String::new();
        if let Some(path) = &identity.kubeconfig {
            flags += &fill(" --kubeconfig {}", &[path]);
        }
        if let Some(context) = &identity.context {
            flags += &fill(" --context {}", &[context]);
        }
        if let Some(user) = user {
            flags += &fill(" --as {}", &[user]);
        }
        flags
    }

    pub fn describe(&self, id: &ObjectId) -> Command {
        self.kubectl_with(
            &format!("describe {}", arguments_for(id)),
            "The object's conditions and recent events.",
        )
    }

    pub fn show(&self, id: &ObjectId) -> Command {
        self.kubectl_with(
            &format!("get {} -o yaml", arguments_for(id)),
            "The object's whole spec and status.",
        )
    }

    pub fn show_log(&self, log: &LogId) -> Command {
        let names: [&str; 3] = [&log.namespace, &log.pod, &log.container];
        let command = if log.previous {
            self.kubectl(
                "logs -n {} {} -c {} --previous --tail=100",
                &names,
                "What the container logged before it ended.",
            )
        } else {
            self.kubectl(
                "logs -n {} {} -c {} --tail=100",
                &names,
                "What the container logs now.",
            )
        };
        command.needs(Needs::Log(log.clone()))
    }

    pub fn show_pods(&self, namespace: &str) -> Command {
        self.kubectl(
            "get pods -n {} -o wide",
            &[namespace],
            "Which pods run there, and on which nodes.",
        )
    }

    /// Asks whether what RBAC refused would still be refused. kubectl takes one `--as`, so the user's own is left out.
    pub fn can_i(&self, refusal: &Refusal) -> Command {
        let mut arguments = fill("auth can-i {} {}", &[&refusal.verb, &refusal.resource]);
        if let Some(subresource) = &refusal.subresource {
            arguments += &fill(" --subresource {}", &[subresource]);
        }
        match &refusal.namespace {
            Some(namespace) => arguments += &fill(" -n {}", &[namespace]),
            None => arguments += " -A",
        }
        self.kubectl_at(
            self.api_access(),
            self.flags_as(Some(&refusal.user)),
            &arguments,
            "Whether it still lacks that right.",
        )
    }

    /// Asks for one health check at `path`. It goes to a server that fails the check, since any other says "ok".
    pub fn ask_check(&self, check: &str, path: &str, why: &'static str) -> Command {
        let mut access = self.api_access();
        for server in &self.servers().all {
            if let (Some(address), Some(checks)) = (server.address, server.failed_checks())
                && checks.failed.iter().any(|failed| failed == check)
            {
                access = ApiAccess::Direct(address);
                break;
            }
        }
        let arguments = fill("get --raw {}", &[path]);
        self.kubectl_at(access, self.kubeconfig_flags(), &arguments, why)
    }

    /// From OpenShift 4.19, only /livez has the check.
    pub fn check_etcd(&self) -> Command {
        self.ask_check(
            "etcd",
            "/livez/etcd",
            "Whether the API server reaches etcd, and if not, why.",
        )
    }

    /// Of the API server at `address`, or else of the endpoint.
    pub fn curl_readyz(&self, address: Option<&str>) -> Command {
        let server = match address {
            Some(address) => format!("https://{address}"),
            None => self.state.identity().server.clone(),
        };
        if server.is_empty() {
            return self.kubectl(
                "get --raw '/readyz?verbose'",
                &[],
                "Which of the API server's checks fail.",
            );
        }
        let url = format!("{}/readyz?verbose", server.trim_end_matches('/'));
        let why = match self.distribution() {
            Distribution::K3s | Distribution::Rke2 | Distribution::K0s | Distribution::Talos => {
                "Whether it answers. This sends no credentials, so 401 is a good sign."
            }
            _ => "The same probe by hand; it sends no credentials.",
        };
        Command::shell("curl -vk -m 10 {}", &[&url], why)
    }
}

/// How kubectl is told one object: `pod etcd-0 -n kube-system`.
pub(super) fn arguments_for(id: &ObjectId) -> String {
    let kind = id.kind.for_kubectl();
    if id.namespace.is_empty() {
        fill("{} {}", &[&kind, &id.name])
    } else {
        fill("{} {} -n {}", &[&kind, &id.name, &id.namespace])
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::testing::seeded())]

        #[test]
        fn any_name_stays_one_word_and_no_option(name in "[-;$`'\"\\\\ \n{}a-z]{0,12}") {
            let words = shlex::split(&Command::shell("get {} {} -o yaml", &[&name, "b"], "").command).unwrap();
            prop_assert_eq!(&words[2..], ["b", "-o", "yaml"]);
            prop_assert!(!words[1].starts_with('-'));
        }
    }
}
