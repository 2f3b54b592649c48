//! Commands that run on a node, as each distribution spells them.

use super::{
    command::{Command, fill},
    tools,
};
use crate::{
    diagnose::{Cluster, Distribution, Flavor},
    model::{address::host_of, view::Operand},
};

impl Cluster<'_> {
    /// A laptop seldom resolves the nodes' names. `name` is a node's, an address, or an address with a port.
    pub fn address_of<'n>(&'n self, name: &'n str) -> &'n str {
        if let Some(address) = self.node(name).and_then(|node| node.addresses().next()) {
            return address;
        }
        let mut backends = self.state.backends().iter();
        match backends.find(|backend| backend.node.as_deref() == Some(name)) {
            Some(backend) => backend.address.host(),
            None => host_of(name),
        }
    }

    pub fn ssh_destination(&self, node: &str) -> String {
        match self.flavor {
            Flavor::OpenShift => format!("core@{}", self.address_of(node)),
            Flavor::Kubernetes => self.address_of(node).to_owned(),
        }
    }

    /// `command` as root on a node. It must hold no text from the cluster, since the node's shell reads it again.
    pub fn on_node(&self, node: &str, command: &str, why: &'static str) -> Command {
        let ssh = Command::shell("ssh {} sudo", &[&self.ssh_destination(node)], why);
        Command {
            command: format!("{} {command}", ssh.command),
            ..ssh
        }
    }

    /// Talos has no shell.
    pub(super) fn talosctl(&self, node: &str, arguments: &str, why: &'static str) -> Command {
        let talosctl = Command::shell("talosctl -n {}", &[self.address_of(node)], why);
        Command {
            command: format!("{} {arguments}", talosctl.command),
            ..talosctl
        }
    }

    pub fn show_interfaces(&self, node: &str) -> Command {
        let why = "The MTU of each of the node's interfaces. Compare with another node's.";
        match self.distribution() {
            Distribution::Talos => self.talosctl(node, "get links -o yaml", why),
            _ => self.on_node(node, "ip link show", why),
        }
    }

    /// The systemd unit that runs the kubelet on a node.
    fn kubelet_unit(&self, node: &str) -> &'static str {
        if self
            .node(node)
            .is_some_and(|node| node.has_key_under("microk8s.io/cluster"))
        {
            return "snap.microk8s.daemon-kubelite";
        }
        match (self.distribution(), self.is_master(node)) {
            (Distribution::K3s, true) => "k3s",
            (Distribution::K3s, false) => "k3s-agent",
            (Distribution::Rke2, true) => "rke2-server",
            (Distribution::Rke2, false) => "rke2-agent",
            (Distribution::K0s, true) => "k0scontroller",
            (Distribution::K0s, false) => "k0sworker",
            _ => "kubelet",
        }
    }

    pub fn kubelet_log(&self, node: &str) -> Command {
        let why = "What the kubelet on that node logs.";
        match self.distribution() {
            // `oc adm node-logs` goes through that very kubelet.
            Distribution::OpenShift if self.reaches_kubelet(node) => {
                self.kubectl("adm node-logs {} -u kubelet --tail=200", &[node], why)
            }
            Distribution::Talos => self.talosctl(node, "logs kubelet --tail 200", why),
            // Its service's journal has none of the kubelet's lines.
            Distribution::Rke2 => self.on_node(
                node,
                "tail -n 200 /var/lib/rancher/rke2/agent/logs/kubelet.log",
                why,
            ),
            _ => self.on_node(
                node,
                &format!("journalctl -u {} -n 200", self.kubelet_unit(node)),
                why,
            ),
        }
    }

    pub fn restart_kubelet(&self, node: &str) -> Command {
        let why = "Restarts the kubelet.";
        match self.distribution() {
            Distribution::Talos => self.talosctl(node, "service kubelet restart", why),
            _ => self.on_node(
                node,
                &format!("systemctl restart {}", self.kubelet_unit(node)),
                why,
            ),
        }
    }

    /// For when the API cannot be asked. `name` is a container's.
    pub fn containers_on(&self, node: &str, name: &str) -> Command {
        let why = "Whether it runs, asked of the node itself.";
        let is_control_plane = ["etcd", "kube-apiserver"].contains(&name);
        let has_etcd_pods = self.static_pods(Operand::ETCD).next().is_some();
        let on_node = |command| self.on_node(node, command, why);
        let crictl = match self.distribution() {
            Distribution::Talos if name == "etcd" => {
                return self.talosctl(node, "service etcd", why);
            }
            Distribution::Talos => return self.talosctl(node, "containers -k", why),
            Distribution::Kubespray if name == "etcd" && !has_etcd_pods => {
                return on_node("systemctl status etcd");
            }
            Distribution::K3s if is_control_plane => return on_node("systemctl status k3s"),
            Distribution::K0s if is_control_plane => return on_node("k0s status"),
            // k0s has no crictl.
            Distribution::K0s => return on_node("k0s ctr containers list"),
            distribution => tools::crictl(distribution),
        };
        if !name.chars().all(|c| c.is_ascii_alphanumeric() || c == '-') {
            return self.on_node(node, &format!("{crictl} ps -a"), why);
        }
        self.on_node(
            node,
            &format!("{crictl} ps -a {}", fill("--name {}", &[name])),
            why,
        )
    }

    /// Shows when the certificates on a master's disk expire, where the distribution has a command for it.
    pub fn check_certificates(&self, node: &str) -> Option<Command> {
        let command = match self.distribution() {
            Distribution::Kubeadm | Distribution::Kubespray => "kubeadm certs check-expiration",
            Distribution::K3s => "k3s certificate check",
            Distribution::Rke2 => "rke2 certificate check",
            _ => return None,
        };
        Some(self.on_node(
            node,
            command,
            "Which certificates on that master have expired.",
        ))
    }
}
