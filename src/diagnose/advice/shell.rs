//! The engineer's shell: how a command reaches this cluster's API, or one of its nodes.

use itertools::Itertools;

use super::{
    command::{Command, Needs, arguments_for, by_way_of, fill, over_ssh},
    reach::ApiAccess,
};
use crate::{
    diagnose::{
        Cluster, Distribution, Flavor,
        catalogue::{Setup, repair},
        facts::said::{Said, Speaker},
    },
    model::{
        ObjectId,
        complaint::Refusal,
        log::LogId,
        machine::{Machine, MachineOrigin},
        view::{Operand, Pod},
    },
};

#[derive(Clone, Copy)]
pub struct Shell<'c, 'a>(pub &'c Cluster<'a>);

/// Through the API.
impl<'c> Shell<'c, '_> {
    /// `template`, run by `oc` or `kubectl` against this cluster.
    pub fn kubectl(self, template: &'static str, names: &[&str], why: &'static str) -> Command {
        self.kubectl_with(&fill(template, names), why)
    }

    /// `arguments` are already quoted.
    pub(in crate::diagnose) fn kubectl_with(self, arguments: &str, why: &'static str) -> Command {
        Command::new(format!("{} {arguments}", self.client()), why).needs(Needs::Api)
    }

    /// `oc` or `kubectl`, with its flags. They come first, since what follows `--` or `|` is not kubectl's.
    pub(super) fn client(self) -> String {
        self.client_at(self.0.api_access(), &self.kubeconfig_flags())
    }

    fn client_at(self, access: ApiAccess<'_>, flags: &str) -> String {
        let client = match self.0.flavor {
            Flavor::OpenShift => format!("oc{flags}"),
            Flavor::Kubernetes => format!("kubectl{flags}"),
        };
        let ApiAccess::Direct(address) = access else {
            return client;
        };
        let names = [&format!("https://{address}"), self.tls_server_name()];
        client + &fill(" --server {} --tls-server-name {}", &names)
    }

    /// The name that an API server's certificate must have.
    pub fn tls_server_name(self) -> &'c str {
        let chosen = self.0.state.identity().tls_server_name.as_deref();
        chosen.unwrap_or(self.0.api_host())
    }

    /// The flags by which the user chose this cluster and who to be there, each after a space.
    pub(in crate::diagnose) fn kubeconfig_flags(self) -> String {
        self.flags_as(self.0.state.identity().impersonate.as_deref())
    }

    fn flags_as(self, user: Option<&str>) -> String {
        let identity = self.0.state.identity();
        let flag =
            |flag, value: Option<&str>| value.map_or(String::new(), |value| fill(flag, &[value]));
        flag(" --kubeconfig {}", identity.kubeconfig.as_deref())
            + &flag(" --context {}", identity.context.as_deref())
            + &flag(" --as {}", user)
    }

    pub fn describe(self, id: &ObjectId) -> Command {
        let why = "The object's conditions and recent events.";
        self.kubectl_with(&format!("describe {}", arguments_for(id)), why)
    }

    pub fn show(self, id: &ObjectId) -> Command {
        let why = "The object's whole spec and status.";
        self.kubectl_with(&format!("get {} -o yaml", arguments_for(id)), why)
    }

    pub fn show_log(self, log: &LogId) -> Command {
        let names: [&str; 3] = [&log.namespace, &log.pod, &log.container];
        let command = if log.previous {
            let why = "What the container logged before it ended.";
            self.kubectl("logs -n {} {} -c {} --previous --tail=100", &names, why)
        } else {
            let why = "What the container logs now.";
            self.kubectl("logs -n {} {} -c {} --tail=100", &names, why)
        };
        command.needs(Needs::Log(log.clone()))
    }

    /// The command that shows a line in its log.
    pub fn show_said(self, said: &Said<'_>) -> Option<Command> {
        match said.source {
            Speaker::Pod(log) => Some(self.show_log(log)),
            Speaker::Machine(name, log) => Some(self.0.host(name)?.show_log(log.program)),
            Speaker::Status(pod) => Some(self.describe(pod)),
        }
    }

    pub fn show_pods(self, namespace: &str) -> Command {
        let why = "Which pods run there, and on which nodes.";
        self.kubectl("get pods -n {} -o wide", &[namespace], why)
    }

    /// Asks whether what RBAC refused would still be refused. kubectl takes one `--as`, so the user's own is left out.
    pub fn can_i(self, refusal: &Refusal) -> Command {
        let mut command = self.client_at(self.0.api_access(), &self.flags_as(Some(&refusal.user)));
        command += &fill(" auth can-i {} {}", &[&refusal.verb, &refusal.resource]);
        if let Some(subresource) = &refusal.subresource {
            command += &fill(" --subresource {}", &[subresource]);
        }
        match &refusal.namespace {
            Some(namespace) => command += &fill(" -n {}", &[namespace]),
            None => command += " -A",
        }
        Command::new(command, "Whether it still lacks that right.").needs(Needs::Api)
    }

    /// Asks for one health check at `path`. It goes to a server that fails the check, since any other says "ok".
    pub fn ask_check(self, check: &str, path: &str, why: &'static str) -> Command {
        let failing = self.0.servers().all.iter().find_map(|server| {
            let mut failed = server.failed_checks()?.failed.iter();
            server
                .address
                .filter(|_| failed.any(|failed| failed == check))
        });
        let access = failing.map_or_else(|| self.0.api_access(), ApiAccess::Direct);
        let client = self.client_at(access, &self.kubeconfig_flags());
        Command::new(client + &fill(" get --raw {}", &[path]), why).needs(Needs::Api)
    }

    /// From OpenShift 4.19, only /livez has the check.
    pub fn check_etcd(self) -> Command {
        let why = "Whether the API server reaches etcd, and if not, why.";
        self.ask_check("etcd", "/livez/etcd", why)
    }

    /// Of the API server at `address`, or else of the endpoint.
    pub fn curl_readyz(self, address: Option<&str>) -> Command {
        let server = match address {
            Some(address) => format!("https://{address}"),
            None => self.0.state.identity().server.clone(),
        };
        if server.is_empty() {
            let why = "Which of the API server's checks fail.";
            return self.kubectl("get --raw '/readyz?verbose'", &[], why);
        }
        let url = format!("{}/readyz?verbose", server.trim_end_matches('/'));
        let why = match self.0.distribution() {
            Distribution::K3s | Distribution::Rke2 | Distribution::K0s | Distribution::Talos => {
                "Whether it answers. This sends no credentials, so 401 is a good sign."
            }
            _ => "The same probe by hand; it sends no credentials.",
        };
        Command::shell("curl -vk -m 10 {}", &[&url], why)
    }
}

/// On a node. Its name may also be an address.
impl Shell<'_, '_> {
    /// Whose record holds. With etcd in static pods, Kubespray's is kubeadm's.
    pub(super) fn distribution(self) -> Distribution {
        let has_etcd_pods = self.0.static_pods(Operand::ETCD).next().is_some();
        match (self.0.distribution(), self.0.hosts()) {
            (Distribution::Kubespray, _) if has_etcd_pods => Distribution::Kubeadm,
            (_, [host, ..]) if self.0.masters.is_empty() => host.distribution(),
            (distribution, _) => distribution,
        }
    }

    /// One of that record's lines, for a node and a container.
    pub(super) fn line(self, name: &str, node: &str, container: Option<&str>) -> Option<String> {
        let known = self.0.node(node);
        let is_microk8s = || known.is_some_and(|node| node.has_key_under("microk8s.io/cluster"));
        let name = match name {
            "container" => return container.map(|name| fill("{}", &[name])),
            "kubelet_unit" if is_microk8s() => return Some("snap.microk8s.daemon-kubelite".into()),
            "kubelet_unit" if known.is_some() && !self.0.is_master(node) => "worker_unit",
            "kubelet_unit" => "master_unit",
            name => name,
        };
        let template = repair::line(self.distribution().name(), name)?;
        repair::expand(template, |name| self.line(name, node, container))
    }

    /// As the user who reached another machine, or else the distribution's own.
    pub fn ssh_destination(self, node: &str) -> String {
        let mut origins = self.0.hosts().iter().map(|host| &host.machine.origin);
        let known = origins.find_map(|origin| match origin {
            MachineOrigin::Ssh(to) => to.as_str().trim_start_matches("ssh://").rsplit_once('@'),
            _ => None,
        });
        let usual = repair::line(self.distribution().name(), "user");
        match known.map(|(user, _)| user).or(usual) {
            Some(user) => format!("{user}@{}", self.0.address_of(node)),
            None => self.0.address_of(node).to_owned(),
        }
    }

    fn reach(self, node: &str, line: &str) -> String {
        let known = self.0.host(node).and_then(|host| match host.name() {
            Machine::UNNAMED => Some(line.to_owned()),
            _ => by_way_of(&host.machine.origin, line),
        });
        known.unwrap_or_else(|| over_ssh(&self.ssh_destination(node), line))
    }

    /// `line`, which is already quoted, in the node's shell, if the user has one there.
    pub(super) fn on(self, node: &str, line: &str) -> Option<String> {
        let has_a_shell =
            self.distribution() != Distribution::Talos && !Setup::Managed.fits(self.0);
        let host = self.0.host(node);
        let was_reached = host.is_some_and(|host| !host.machine.has_only_logs);
        (has_a_shell || was_reached).then(|| self.reach(node, line))
    }

    /// `line` must hold no text from the cluster.
    pub fn as_root_on(self, node: &str, line: &str, why: &'static str) -> Option<Command> {
        Some(Command::new(self.on(node, &format!("sudo {line}"))?, why))
    }

    /// Runs one of the record's lines, of those that `[any]` has.
    fn read(self, name: &str, node: &str, container: &str, why: &'static str) -> Command {
        let line = self.line(name, node, Some(container)).unwrap_or_default();
        let command = match self.line("remote", node, None) {
            Some(remote) => format!("{remote} {} {line}", fill("{}", &[self.0.address_of(node)])),
            None => self.reach(node, &line),
        };
        Command::new(command, why)
    }

    pub fn show_interfaces(self, node: &str) -> Command {
        let why = "The MTU of each of the node's interfaces. Compare with another node's.";
        self.read("interfaces", node, "", why)
    }

    pub fn kubelet_log(self, node: &str) -> Command {
        let why = "What the kubelet on that node logs.";
        // `oc adm node-logs` goes through that very kubelet.
        if self.0.flavor == Flavor::OpenShift && self.0.reaches_kubelet(node) {
            return self.kubectl("adm node-logs {} -u kubelet --tail=200", &[node], why);
        }
        self.read("kubelet_log", node, "", why)
    }

    /// For when the API cannot be asked.
    pub fn containers_on(self, node: &str, container: &str) -> Command {
        let name = match container {
            "etcd" => "etcd_state",
            "kube-apiserver" => "server_state",
            _ => "containers",
        };
        let why = "Whether it runs, asked of the node itself.";
        self.read(name, node, container, why)
    }

    /// Shows when the certificates on a master's disk expire, where the distribution has a command for it.
    pub fn check_certificates(self, node: &str) -> Option<Command> {
        let command = self.on(node, &self.line("check_certificates", node, None)?)?;
        Some(Command::new(
            command,
            "When the certificates on that master end.",
        ))
    }

    /// etcdctl, logged in to the member on that node and to no other. Its arguments may follow.
    pub(super) fn etcdctl(self, node: &str) -> Option<String> {
        let line = |name| self.line(name, node, Some("etcd"));
        let etcdctl = line("etcdctl_line")?;
        let Some(container) = line("etcdctl_container") else {
            return self.on(node, &format!("sudo {etcdctl}"));
        };
        let is_through_the_api = self.0.host(node).is_none() && self.0.reaches_kubelet(node);
        if is_through_the_api && let Some(pod) = self.0.static_pod(Operand::ETCD, node) {
            let exec = self.client() + &fill(" exec -n {} {}", &[pod.0.namespace(), pod.name()]);
            return Some(format!("{exec} -c {container} -- {etcdctl}"));
        }
        let (crictl, find) = (line("crictl")?, line("find")?);
        let exec = format!("{crictl} exec $({find} \"^{container}$\") {etcdctl}");
        self.on(node, &exec)
    }

    /// Gathers what support will ask for.
    pub fn collect(self) -> Option<Command> {
        let (cluster, why) = (self.0, "Collects what support will ask for.");
        let api_works = cluster.api_access() != ApiAccess::Down && !cluster.has_only_machines();
        let ready = cluster
            .masters
            .iter()
            .find(|node| node.not_ready().is_none());
        let read = cluster.hosts().first().map(|host| host.name());
        let node = read.or(ready.map(|node| node.name()));
        let on_the_node = || Some(self.read("collect", node?, "", why).command);
        let command = match self.distribution() {
            Distribution::Talos => on_the_node()?,
            Distribution::OpenShift if api_works => self.client() + " adm must-gather",
            Distribution::OpenShift => on_the_node()?.replacen("ssh ", "ssh -t ", 1),
            _ if api_works => self.client() + " cluster-info dump --output-directory cluster-dump",
            _ => on_the_node()? + " > journal.txt",
        };
        Some(Command::new(command, why))
    }
}

/// What stands in for a command that cannot work.
impl Shell<'_, '_> {
    /// `commands`, each replaced or left out if it cannot work.
    pub fn usable(self, commands: Vec<Command>) -> Vec<Command> {
        let commands = commands.into_iter();
        let usable = commands.filter_map(|command| self.working_form(command));
        usable.unique().collect()
    }

    pub fn working_form(self, command: Command) -> Option<Command> {
        let api_works = self.0.api_access() != ApiAccess::Down;
        match &command.needs {
            Needs::Nothing => Some(command),
            Needs::Api => api_works.then_some(command),
            Needs::Log(log) => self.working_log(log, api_works),
        }
    }

    fn working_log(self, log: &LogId, api_works: bool) -> Option<Command> {
        let pod = Pod(self.0.state.get(&log.pod_id())?);
        let node = pod.scheduled_to()?;
        if self.0.is_node_silent(node) {
            return Some(self.kubelet_log(node));
        }
        if !api_works || self.0.is_tunnel_down() {
            return Some(self.containers_on(node, &log.container));
        }
        let container = pod.container(&log.container);
        let has_run = container.is_none_or(|container| {
            container.started().is_some() || container.exited_at().is_some()
        });
        if !has_run {
            return Some(self.describe(&pod.0.id));
        }
        let has_restarted = container.is_some_and(|container| container.restarts() > 0);
        Some(self.show_log(&pod.log(&log.container, log.previous && has_restarted)))
    }
}
