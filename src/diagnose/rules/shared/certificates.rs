//! Certificates in Secrets, and those that servers present.

use crate::diagnose::rules::prelude::*;
use crate::model::certificate::Certificate;

pub fn rotated_certificates<'a>(
    cluster: &Cluster<'a>,
) -> impl Iterator<Item = CertificateSecret<'a>> {
    // A replaced master's certificates stay behind, and nothing rotates or uses them.
    let is_of_a_gone_node = |secret: &Object| {
        let mut leads = ["etcd-peer-", "etcd-serving-metrics-", "etcd-serving-"].iter();
        let node = leads.find_map(|lead| secret.name().strip_prefix(lead));
        let presence = node.map(|node| cluster.state.presence(&Kind::Node, "", node));
        matches!(presence, Some(Presence::Absent))
    };
    let secrets = cluster.state.all(&Kind::Secret);
    secrets
        .filter(move |secret| !is_of_a_gone_node(secret))
        .filter_map(CertificateSecret::new)
        .filter(|certificate| certificate.is_rotated_by_an_operator())
        .sorted_by_key(|certificate| certificate.not_after)
}

pub fn is_rotation_error(condition: &ControllerCondition<'_>) -> bool {
    condition.name.starts_with("CertRotation")
        || condition.controller() == "EtcdCertSignerController"
}

/// `the certificates a, b`
pub fn certificate_names(all: &[CertificateSecret<'_>]) -> String {
    let names: Vec<_> = all.iter().map(|one| one.object.name()).collect();
    text::the("certificate", &names, 3)
}

pub fn certificates_at_fault(
    cluster: &Cluster<'_>,
    finding: Finding,
    certificates: &[CertificateSecret<'_>],
) -> Finding {
    finding.each(certificates, |finding, certificate| {
        let secret = certificate.object;
        let [from, until] = [certificate.not_before, certificate.not_after].map(text::timestamp);
        let validity = format!("valid from {from} until {until}");
        let is_its_own = |operand: &&Operand| secret.namespace().starts_with(operand.namespace);
        let operand = Operand::ALL.into_iter().find(is_its_own);
        let operand = operand.unwrap_or(Operand::API_SERVER);
        let dates = Shell(cluster).kubectl(
            "get secret {} -n {} -o jsonpath='{.metadata.annotations}'",
            &[secret.name(), secret.namespace()],
            "Its validity, without its key.",
        );
        let errors = cluster
            .bad_conditions()
            .filter(|condition| is_rotation_error(condition) && condition.operator == operand.name);
        finding
            .about(&secret.id)
            .part(Part::Rotation(operand.name.to_owned()))
            .explains_operator(operand.name)
            .evidence([Evidence::proof(&secret.id, validity)])
            .evidence(errors.map(ControllerCondition::evidence))
            .next([operator_log(cluster, operand), dates])
    })
}

pub fn served_certificate(probe: &Probe, leaf: &Certificate) -> Evidence {
    let (subject, issuer) = (&leaf.subject, &leaf.issuer);
    let names = text::some_of(&leaf.names, 4);
    let until = text::timestamp(leaf.not_after);
    let text = format!("\"{subject}\" for {names}, issued by \"{issuer}\", valid until {until}");
    let server = probe.target.address().unwrap_or("the endpoint");
    let source = format!("certificate served by {server}");
    Evidence::new(source, text, Some(probe.started)).into_proof()
}

pub fn inspect_certificate(cluster: &Cluster<'_>, probe: &Probe) -> Command {
    let server = &cluster.state.identity().server;
    // Without a port, openssl would dial 4433.
    let with_port =
        |url: http::Uri| Some(format!("{}:{}", url.host()?, url.port_u16().unwrap_or(443)));
    let endpoint = server.parse().ok().and_then(with_port);
    let address = probe.target.address().or(endpoint.as_deref());
    Command::shell(
        "openssl s_client -connect {} -servername {} </dev/null | openssl x509 -noout -subject -issuer -dates",
        &[address.unwrap_or(server), Shell(cluster).tls_server_name()],
        "The certificate that is served there.",
    )
}

/// From Go's `current time … is after 2026-01-01T00:00:00Z`.
pub fn expiry_in(error: &str) -> Option<Time> {
    let (_, rest) = error.split_once(" is after ")?;
    parse_time(rest.get(..20)?)
}

/// `expires in 3d`, or `expired 2h ago`.
pub fn expiry(cluster: &Cluster<'_>, end: Time) -> String {
    if end > cluster.now {
        return format!("expires in {}", text::span(end - cluster.now));
    }
    format!("expired {}", cluster.ago(end))
}
