use crate::diagnose::rules::prelude::*;

static RULE: RuleId = RuleId("certificate.other-names");

pub fn check(host: &Host<'_>) -> Option<Finding> {
    let clients = [
        Program::ApiServer,
        Program::Kubelet,
        Program::ControllerManager,
        Program::Scheduler,
    ];
    // A balancer or a certificate by server name may stand between two files, so a client must say that it fails.
    let refused = |client| Some((client, refusal(host, client)?));
    let (client, said) = clients.into_iter().find_map(refused)?;
    let name = text::between(said.line, ", not ", "\"")
        .or_else(|| text::between(said.line, "validate certificate for ", " "))?;
    let name = name.split([' ', '\\']).next()?;
    let served = match client {
        Program::ApiServer => host.certificate_of(Program::Etcd, "--cert-file"),
        _ => host.certificate_of(Program::ApiServer, "--tls-cert-file"),
    };
    let served = served
        .and_then(|(path, chain)| Some((path, &chain.first()?.certificate.names)))
        .filter(|(_, names)| !names.iter().any(|own| own == name));
    let certificate = served.map_or("the certificate that it is served", |(path, _)| path);
    let caller = subject(host, client);
    let summary = format!("{caller} connects to {name}, which {certificate} is not valid for");
    let mut finding = RULE
        .stops(host, client, certificates(host), summary)
        .explains_the_endpoint()
        .shown_by(host, &said)
        .with("wanted_name", name)
        .with("names", format!("{},{name}", names_of_the_server(host)));
    if let Some((path, names)) = served {
        finding = finding.evidence([seen(host, path, format!("valid for {}", names.join(", ")))]);
        if client != Program::ApiServer {
            finding = finding.replaces(host, path);
        }
    }
    Some(finding)
}

/// Webhooks, kubelets and registries have certificates too.
fn refusal<'a>(host: &Host<'a>, client: Program) -> Option<Said<'a>> {
    let server = match client {
        Program::ApiServer => ":2379",
        _ => host.kubelet_endpoint().map_or(":6443", |(url, _)| url),
    };
    host.said(client).find(|said| {
        (said.says(&["x509: certificate is valid for"])
            || said.says(&["doesn't contain any IP SANs"]))
            && said.line.contains(server)
            && (said.goes_on() || host.is_down(client))
    })
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    #[test]
    fn the_name_that_is_lacking_is_given() {
        let line = concat!(
            r#"E0601 11:59:00.0 7 a.go:1] Get "https://192.0.2.11:6443/api": x509: "#,
            r#"certificate is valid for 10.96.0.1, not 192.0.2.11"#
        );
        Master::kubeadm()
            .edit(
                API_MANIFEST,
                "- --secure",
                "- --service-cluster-ip-range=10.96.0.0/12\n    - --secure",
            )
            .serving_certificate(&["10.96.0.1"], (-1, 300))
            .says("kubelet", line)
            .assert_root(
                "certificate.other-names",
                "192.0.2.11, which /etc/kubernetes/pki/apiserver.crt",
            )
            .assert_advises("Add 192.0.2.11 to apiServer.certSANs")
            .assert_never_advises("tls-san");
    }

    #[test]
    fn a_webhooks_certificate_is_not_this_machines() {
        Master::kubeadm()
            .says(
                "kube-apiserver",
                "W0601 11:59:00.0 1 a.go:1] calling webhook: x509: \
                 certificate is valid for a, not b",
            )
            .assert_quiet();
    }
}
