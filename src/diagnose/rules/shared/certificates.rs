//! Certificates in Secrets, and those that servers present.

use crate::diagnose::rules::prelude::*;
use crate::model::certificate::Certificate;

pub fn rotated_certificates<'a>(
    cluster: &Cluster<'a>,
) -> impl Iterator<Item = CertificateSecret<'a>> {
    // A replaced master's certificates stay behind, and nothing rotates or uses them.
    let is_of_a_gone_node = |secret: &Object| {
        let node = ["etcd-peer-", "etcd-serving-metrics-", "etcd-serving-"]
            .iter()
            .find_map(|lead| secret.name().strip_prefix(lead));
        node.is_some_and(|node| {
            matches!(
                cluster.state.presence(&Kind::Node, "", node),
                Presence::Absent
            )
        })
    };
    let in_use = cluster
        .state
        .all(&Kind::Secret)
        .filter(move |secret| !is_of_a_gone_node(secret));
    in_use
        .filter_map(CertificateSecret::new)
        .filter(|certificate| certificate.is_rotated_by_an_operator())
}

pub fn is_rotation_error(condition: &ControllerCondition<'_>) -> bool {
    condition.name.starts_with("CertRotation")
        || condition.controller() == "EtcdCertSignerController"
}

pub fn certificate_at_fault(
    cluster: &Cluster<'_>,
    finding: Finding,
    certificate: CertificateSecret<'_>,
) -> Finding {
    let secret = certificate.object;
    let validity = format!(
        "valid from {} until {}",
        text::timestamp(certificate.not_before),
        text::timestamp(certificate.not_after)
    );
    let in_its_namespaces = |operand: &&Operand| secret.namespace().starts_with(operand.namespace);
    let operand = Operand::ALL
        .into_iter()
        .find(in_its_namespaces)
        .unwrap_or(Operand::API_SERVER);
    let why = "Its validity, without its key.";
    let dates = Shell(cluster).kubectl(
        "get secret {} -n {} -o jsonpath='{.metadata.annotations}'",
        &[secret.name(), secret.namespace()],
        why,
    );
    let errors = cluster
        .bad_conditions()
        .filter(|condition| is_rotation_error(condition) && condition.operator == operand.name);
    let finding = finding
        .about(&secret.id)
        .part(Part::Rotation(operand.name.to_owned()))
        .explains_operator(operand.name)
        .evidence([Evidence::fact(secret, validity).into_proof()]);
    finding
        .evidence(errors.map(ControllerCondition::evidence))
        .next([operator_log(cluster, operand), dates])
}

pub fn served_certificate(probe: &Probe, leaf: &Certificate) -> Evidence {
    let (names, until) = (
        text::some_of(&leaf.names, 4),
        text::timestamp(leaf.not_after),
    );
    let text = format!(
        "\"{}\" for {names}, issued by \"{}\", valid until {until}",
        leaf.subject, leaf.issuer
    );
    Evidence::new(
        format!(
            "certificate served by {}",
            probe.target.address().unwrap_or("the endpoint")
        ),
        text,
        Some(probe.started),
    )
    .into_proof()
}

pub fn inspect_certificate(cluster: &Cluster<'_>, probe: &Probe) -> Command {
    let server = &cluster.state.identity().server;
    // Without a port, openssl would dial 4433.
    let endpoint = server
        .parse::<http::Uri>()
        .ok()
        .and_then(|url| Some(format!("{}:{}", url.host()?, url.port_u16().unwrap_or(443))));
    let address = probe
        .target
        .address()
        .or(endpoint.as_deref())
        .unwrap_or(server);
    Command::shell(
        "openssl s_client -connect {} -servername {} </dev/null | openssl x509 -noout -subject -issuer -dates",
        &[address, Shell(cluster).tls_server_name()],
        "The certificate that is served there.",
    )
}

/// From Go's `current time … is after 2026-01-01T00:00:00Z`.
pub fn expiry_in(error: &str) -> Option<Time> {
    let (_, rest) = error.split_once(" is after ")?;
    parse_time(rest.get(..20)?)
}
