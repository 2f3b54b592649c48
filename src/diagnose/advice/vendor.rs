//! What each distribution's support asks for, and how it renews certificates.

use super::{Action, ApiAccess, Command};
use crate::diagnose::catalogue::Setup;
use crate::diagnose::{Cluster, Distribution};

/// toolbox needs a terminal, and not every version of it runs its arguments.
const SOS_REPORT: &str =
    "sudo toolbox # then, in its shell: sos report -k crio.all=on -k crio.logs=on";

/// Gathers what support will ask for.
pub fn collect(cluster: &Cluster<'_>) -> Option<Command> {
    let why = "Collects what support will ask for.";
    let into_a_file = |journal: Command| Command {
        command: format!("{} > journal.txt", journal.command),
        ..journal
    };
    let api_works = cluster.api_access() != ApiAccess::Down;
    if let Some(host) = cluster.hosts().first()
        && (cluster.has_only_machines() || !api_works)
    {
        return Some(match cluster.distribution() {
            Distribution::OpenShift => host.in_a_terminal(SOS_REPORT, why),
            _ => into_a_file(host.command("sudo journalctl --since -2h", &[], why)),
        });
    }
    let master = cluster
        .masters
        .iter()
        .find(|node| node.not_ready().is_none())
        .map(|node| node.name());
    Some(match cluster.distribution() {
        Distribution::OpenShift if api_works => cluster.kubectl("adm must-gather", &[], why),
        Distribution::OpenShift => Command::shell(
            "ssh -t {} {}",
            &[&cluster.ssh_destination(master?), SOS_REPORT],
            why,
        ),
        Distribution::Talos => cluster.talosctl(master?, "support", why),
        _ if api_works => cluster.kubectl(
            "cluster-info dump --output-directory cluster-dump",
            &[],
            why,
        ),
        _ => into_a_file(cluster.on_node(master?, "journalctl --since -2h", why)),
    })
}

/// For a certificate on a master's disk.
pub fn renew_certificates(cluster: &Cluster<'_>, node: &str) -> Vec<Action> {
    let when = "A certificate has expired, or soon will";
    if Setup::Managed.fits(cluster) {
        return vec![Action::look(
            when,
            "Open a case with whoever runs the control plane.",
            None,
        )];
    }
    let on_node = |command| cluster.on_node(node, command, "");
    let mut actions = Vec::new();
    if let Some(check) = cluster.check_certificates(node) {
        actions.push(Action::look(
            "First",
            "See which have expired, on each master. What follows does not renew a CA.",
            check,
        ));
    }
    actions.extend(match cluster.distribution() {
        Distribution::Kubeadm | Distribution::Kubespray => vec![
            Action::change(
                when,
                "Keep a copy of /etc/kubernetes. Then renew them, on one master at a time.",
                on_node("kubeadm certs renew all"),
            ),
            Action::manual(
                "They are renewed",
                "Restart each static pod there: move its manifest out of /etc/kubernetes/manifests for 20 seconds, and back.",
            ),
            Action::manual(
                "Every master is done",
                "Replace each copy of admin.conf, such as ~/.kube/config. It still holds the old certificate.",
            ),
        ],
        Distribution::K3s | Distribution::Rke2 | Distribution::K0s => vec![Action::change(
            when,
            "Restart the service, which renews them: on one server at a time, and then on the other nodes.",
            cluster.restart_kubelet(node),
        )],
        Distribution::OpenShift => vec![
            Action::manual("It is a named certificate of yours", "Put a new one into its Secret in openshift-config."),
            Action::look(
                "It is the cluster's own",
                "Its operator renews it once that runs. Look for kubelet CSRs that hold it up.",
                cluster.kubectl("get csr", &[], ""),
            ),
        ],
        _ => vec![Action::manual(when, "Renew it with the tool that installed the cluster, on one master at a time.")],
    });
    actions
}
