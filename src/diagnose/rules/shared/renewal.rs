//! Advice that the rules about certificate files share.

use crate::diagnose::rules::prelude::*;

/// How each distribution issues its certificates anew, under the same CA.
pub fn renewal(host: &Host<'_>, used: &[&CertificateUse<'_>]) -> Vec<Action> {
    let (kubelets, others): (Vec<&CertificateUse<'_>>, Vec<_>) = used
        .iter()
        .partition(|used| used.needed_by == Some(Program::Kubelet));
    let first = "First, on one master at a time";
    if used.iter().any(|used| used.leaf.is_self_signed()) {
        let how = "A CA is among them, and renewal does not replace a CA. \
                   Back up etcd and the certificates, then rotate the CA as \
            your distribution documents.";
        return vec![Action::manual("First", how)];
    }
    match host.layout() {
        Layout::K3s | Layout::Rke2 | Layout::K0s => vec![host.restart(
            "It renews them when it starts, so on one server at a time",
            Program::Supervisor,
        )],
        Layout::OpenShift => vec![Action::manual(
            first,
            "Leave the masters running: the operators issue new certificates. Then \
             check and approve the kubelets' pending CSRs. If you cannot log in, use \
             localhost-recovery.kubeconfig in \
             /etc/kubernetes/static-pod-resources/kube-apiserver-certs/secrets/node-kubeconfigs.",
        )],
        Layout::Kubeadm => {
            let mut actions = Vec::new();
            if !others.is_empty() {
                actions.push(host.change(
                    first,
                    "Keep a copy of the old files.",
                    "sudo cp -a --backup=numbered -T /etc/kubernetes \
                     /etc/kubernetes.before-renewal",
                    &[],
                ));
                actions.push(host.change(
                    "Then",
                    "Renew them under the same CA.",
                    "sudo kubeadm certs renew all",
                    &[],
                ));
                let programs = [
                    Program::Etcd,
                    Program::ApiServer,
                    Program::ControllerManager,
                    Program::Scheduler,
                ];
                let present = programs
                    .into_iter()
                    .filter(|program| host.state(*program) != RunState::Absent);
                actions.extend(present.map(|program| host.restart("Then", program)));
                actions.push(Action::manual(
                    "Then",
                    "Replace each copy of admin.conf, such as ~/.kube/config.",
                ));
            }
            if !kubelets.is_empty() {
                actions.extend(renew_the_kubelets(host));
            }
            actions
        }
    }
}

/// kubeadm leaves the kubelet's client certificate to the kubelet, which cannot renew one that has expired.
pub fn renew_the_kubelets(host: &Host<'_>) -> Vec<Action> {
    let write = format!(
        "On a master with ca.key, run `kubeadm kubeconfig user --org system:nodes \
         --client-name system:node:{}`. Correct the server in what it prints, and \
         save that here as /etc/kubernetes/kubelet.conf.",
        host.name()
    );
    vec![
        Action::manual(
            "For the kubelet's certificate",
            "Move /etc/kubernetes/kubelet.conf and \
             /var/lib/kubelet/pki/kubelet-client* aside.",
        ),
        Action::manual("Then", write),
        host.restart("Then", Program::Kubelet),
        Action::manual(
            "Once /var/lib/kubelet/pki/kubelet-client-current.pem is back",
            "Name that file as client-certificate and client-key in kubelet.conf, in \
             place of the embedded ones, and restart the kubelet again. Otherwise it \
             expires again in a year.",
        ),
    ]
}

/// How each distribution replaces one certificate that is not a CA's.
pub fn reissue(host: &Host<'_>) -> &'static str {
    match host.layout() {
        Layout::Kubeadm => {
            "Move the certificate and its key aside, and issue it again with `kubeadm \
             init phase certs NAME --config FILE`. Without the cluster's \
             configuration it loses its extra names. For a kubeconfig, the \
             phase is kubeconfig."
        }
        Layout::OpenShift => {
            "The file is a copy of a Secret. While another master serves the API, set \
             a new spec.forceRedeploymentReason on the operator's resource, such as \
             kubeapiserver/cluster, and its installer writes the file again. With no \
             API, ask support: OpenShift documents no repair by hand."
        }
        Layout::K3s | Layout::Rke2 | Layout::K0s => {
            "Move the certificate and its key aside. The service issues it again when \
             it starts."
        }
    }
}

/// Has `program` use a certificate that `reissue` replaces.
pub fn restart_after_reissue(host: &Host<'_>, program: Program) -> Action {
    match host.layout() {
        Layout::Kubeadm | Layout::OpenShift => host.restart("Then", program),
        Layout::K3s | Layout::Rke2 | Layout::K0s => host.restart("Then", Program::Supervisor),
    }
}

/// Whether `text` names the kubelet's client certificate, which `reissue` cannot replace on kubeadm.
pub fn is_the_kubelets(host: &Host<'_>, text: &str) -> bool {
    host.layout() == Layout::Kubeadm
        && text::contains_any(text, &["/kubelet-client-", "/kubelet.conf"])
}

/// The distribution's own list of its certificates and their ends.
pub fn list_certificates(host: &Host<'_>, path: &str) -> Command {
    let why = "When the certificates end.";
    match host.layout() {
        Layout::Kubeadm if !path.contains("kubelet-client-") => {
            host.command("sudo kubeadm certs check-expiration", &[], why)
        }
        Layout::K3s => host.command("sudo k3s certificate check", &[], why),
        Layout::Rke2 => host.command("sudo rke2 certificate check", &[], why),
        _ => host.command(
            "sudo openssl x509 -noout -subject -dates -in {}",
            &[path],
            why,
        ),
    }
}
