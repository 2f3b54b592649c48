//! What the repair of a certificate's file needs to know.

use crate::diagnose::rules::prelude::*;

const PKI: &str = "/etc/kubernetes/pki/";

impl Finding {
    /// These have ended, or soon will. `path` is that of the one which matters most.
    pub(in crate::diagnose) fn renews(
        self,
        host: &Host<'_>,
        path: &str,
        used: &[CertificateUse<'_>],
    ) -> Self {
        // kubeadm leaves the kubelet's certificate to the kubelet, which cannot renew one that has expired.
        let is_the_kubelets = |used: &CertificateUse<'_>| used.needed_by == Some(Program::Kubelet);
        let is_authority = used.iter().any(|used| used.leaf.is_self_signed());
        let has_others = !used.iter().all(is_the_kubelets);
        self.subject(path)
            .next([list_certificates(host, path)])
            .with("is_authority", is_authority)
            .with("is_the_kubelets", used.iter().any(is_the_kubelets))
            .with("holders", has_others.then(|| host.name()))
    }

    /// This file must be replaced: from another master if all have the same, and else by a new one.
    pub(in crate::diagnose) fn replaces(self, host: &Host<'_>, path: &str) -> Self {
        let (stem, _) = path.rsplit_once('.').unwrap_or((path, ""));
        let pair = |end| Fact::from_iter([format!("{stem}.{end}"), format!("{stem}.key")]);
        let finding = self.with("names", names_of_the_server(host));
        match (
            stem.strip_prefix(PKI),
            stem.strip_prefix("/etc/kubernetes/"),
        ) {
            _ if text::contains_any(path, &["/kubelet-client-", "kubelet.conf"]) => {
                finding.with("is_the_kubelets", true)
            }
            (Some("sa"), _) => finding.with("shared", pair("pub")),
            (Some("ca" | "front-proxy-ca" | "etcd/ca"), _) => finding.with("shared", pair("crt")),
            (Some(name), _)
                if name.starts_with("apiserver")
                    || name.starts_with("etcd/")
                    || name == "front-proxy-client" =>
            {
                let phase = Fact::from_iter(["certs", &name.replace('/', "-")]);
                finding.with("issued", pair("crt")).with("phase", phase)
            }
            (_, Some(name @ ("controller-manager" | "scheduler"))) => finding
                .with("issued", path)
                .with("phase", Fact::from_iter(["kubeconfig", name])),
            (_, Some(_)) if host.is_control_plane() => finding.with("shared", path),
            _ => finding,
        }
    }
}

/// Those in its certificate, and those by which its own kubeconfigs call it.
pub fn names_of_the_server(host: &Host<'_>) -> String {
    let served = host.certificate_of(Program::ApiServer, "--tls-cert-file");
    let leaf = served.and_then(|(_, chain)| chain.first());
    let listed = leaf.into_iter().flat_map(|leaf| &leaf.certificate.names);
    let kubeconfigs = host.machine.kubeconfigs.iter();
    let called = kubeconfigs.filter_map(|config| Some(host_of(config.server.as_ref()?)));
    let names: BTreeSet<_> = listed.map(String::as_str).chain(called).collect();
    names.iter().join(",")
}

/// The distribution's own list of its certificates and their ends.
fn list_certificates(host: &Host<'_>, path: &str) -> Command {
    let why = "When the certificates end.";
    let list = match host.layout() {
        Layout::Kubeadm if !path.contains("kubelet-client-") => {
            "sudo kubeadm certs check-expiration"
        }
        Layout::K3s => "sudo k3s certificate check",
        Layout::Rke2 => "sudo rke2 certificate check",
        _ => {
            return host.command(
                "sudo openssl x509 -noout -subject -dates -in {}",
                &[path],
                why,
            );
        }
    };
    host.command(list, &[], why)
}

pub fn valid_until(host: &Host<'_>, used: &CertificateUse<'_>) -> Evidence {
    let end = text::timestamp(used.not_after());
    seen(host, used.path, format!("valid until {end}"))
}
