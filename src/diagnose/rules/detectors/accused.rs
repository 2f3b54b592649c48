//! Witnesses accuse a part that shows nothing itself.

use crate::diagnose::rules::prelude::*;
use crate::{
    diagnose::catalogue::when::{Accused, Suspected},
    model::complaint::Target,
};

pub fn check(cluster: &Cluster<'_>) -> Vec<Finding> {
    let mut findings = Vec::new();
    for accusation in by_duty(accusations(cluster, |part, mode| {
        kind_of(part, mode).is_some()
    })) {
        let fits =
            |rule: &&'static Rule| {
                let mut quotes = accusation
                    .witnesses
                    .iter()
                    .map(|witness| &witness.quote.text);
                rule.when.accused.as_ref().is_some_and(|when| {
                    Some(when.part) == kind_of(&accusation.part, accusation.mode)
                }) && quotes.any(|quote| rule.matches(quote))
            };
        if let Some(rule) = cluster.settings.rules().find(fits)
            && let Some(when) = &rule.when.accused
            && is_believed(cluster, when, &accusation)
        {
            findings.push(finding(cluster, rule, when, &accusation));
        }
    }
    findings
}

fn kind_of(part: &Part, mode: Mode) -> Option<Suspected> {
    Some(match part {
        Part::Aggregation => Suspected::Aggregation,
        Part::Clocks => Suspected::Clocks,
        Part::Cloud => Suspected::Cloud,
        Part::Duty(Duty::CloudController, _) => Suspected::CloudController,
        // "no such host" is an answer.
        Part::Duty(Duty::Dns, _) if mode != Mode::NoSuchHost => Suspected::Dns,
        Part::Duty(Duty::Ingress, _) => Suspected::Ingress,
        Part::Duty(Duty::Kms, _) => Suspected::Kms,
        Part::Duty(Duty::ServiceProxy, _) => Suspected::ServiceProxy,
        Part::Duty(Duty::Tunnel, _) => Suspected::Tunnel,
        Part::Encryption => Suspected::Encryption,
        Part::EtcdMember(_) => Suspected::EtcdMember,
        Part::Host(_) => Suspected::Host,
        Part::Missing(_) => Suspected::MissingObject,
        Part::Proxy => Suspected::Proxy,
        Part::Registry(_) => Suspected::Registry,
        Part::Resolver(_) => Suspected::Resolver,
        Part::Runtime(_) => Suspected::Runtime,
        Part::ServiceRange => Suspected::ServiceRange,
        _ => return None,
    })
}

/// What is said against a duty on several nodes is said against it everywhere.
fn by_duty(all: Vec<Accusation<'_>>) -> Vec<Accusation<'_>> {
    let mut merged: Vec<Accusation<'_>> = Vec::new();
    for accusation in all {
        if let (Some(last), Part::Duty(duty, _)) = (merged.last_mut(), &accusation.part)
            && last.part.overlaps(&Part::everywhere(*duty))
        {
            last.part = Part::everywhere(*duty);
            last.witnesses.extend(accusation.witnesses);
        } else {
            merged.push(accusation);
        }
    }
    merged
}

fn is_believed(cluster: &Cluster<'_>, when: &Accused, accusation: &Accusation<'_>) -> bool {
    let mut witnesses = accusation.witnesses.iter();
    let lies_elsewhere = match &accusation.part {
        // A custom resource that names a missing object is itself what needs correcting.
        Part::Missing(_) => witnesses.all(|witness| witness.object.kind.is_custom()),
        // The finding about a pod's failed pull knows which mirror was meant to deliver the image.
        Part::Registry(_) => {
            witnesses.all(|witness| witness.object.kind == Kind::Pod && witness.log.is_none())
        }
        Part::EtcdMember(node) => {
            cluster.static_pod(Operand::ETCD, node).is_some()
                || cluster
                    .hosts()
                    .iter()
                    .any(|host| host.state(Program::Etcd) != RunState::Absent)
        }
        _ => false,
    };
    !lies_elsewhere
        && if when.needs_no_standing {
            accusation.is_repeated()
        } else {
            accusation.is_credible()
        }
}

fn finding(
    cluster: &Cluster<'_>,
    rule: &'static Rule,
    when: &Accused,
    accusation: &Accusation<'_>,
) -> Finding {
    let callers: BTreeSet<_> = accusation
        .witnesses
        .iter()
        .filter_map(|witness| witness.quote.origin.node())
        .collect();
    // Where the callers on one node alone fail, it is that node which differs.
    let is_of_a_node = matches!(
        when.part,
        Suspected::Clocks | Suspected::Encryption | Suspected::Resolver
    );
    let odd = callers
        .first()
        .copied()
        .filter(|_| is_of_a_node && callers.len() == 1);
    let node = accusation.part.node().or(odd);
    let setting = setting_behind(cluster, &accusation.part);
    let name = name_of(cluster, accusation, setting.as_ref());
    let summary = rule.summary_with(&[
        ("part", &name),
        ("verb", accusation.mode.verb()),
        ("who", &accusation.who()),
        (
            "place",
            &node.map(|node| format!(" on {node}")).unwrap_or_default(),
        ),
        ("words", &accusation.words()),
    ]);
    let mut finding = accusation
        .finding(cluster, rule, summary)
        .impact(rule.impact.clone());
    if when.is_conclusive {
        finding = finding.beyond_doubt();
    }
    finding = match (node, &accusation.part) {
        (Some(member), Part::EtcdMember(_)) => finding.near(member),
        (Some(node), Part::Duty(..) | Part::Runtime(_)) => finding.on(node),
        (Some(node), _) => finding.about(&ObjectId::node(node)),
        (None, _) => finding,
    };
    finding = finding.each(&setting, |finding, setting| {
        finding.set_by(cluster, setting)
    });
    finding = finding.subject(subject_of(cluster, rule, &accusation.part).unwrap_or(name));
    // A pod whose own network is broken reaches nothing.
    if matches!(accusation.part, Part::Host(_) | Part::Resolver(_))
        && accusation.mode.is_about_the_network()
    {
        finding = finding.each(callers, |finding, node| {
            finding.needs(Need::out(Part::on_node(Duty::PodNetwork, node)))
        });
    }
    with_what_the_part_adds(cluster, finding, accusation).next([accusation.show(cluster)])
}

/// The field of OpenShift's cluster-wide configuration that names the part.
fn setting_behind<'a>(cluster: &Cluster<'a>, part: &Part) -> Option<ClusterSetting<'a>> {
    let mut all = ClusterSetting::all(cluster.state).into_iter();
    match part {
        Part::Host(address) => setting_with(cluster, host_of(address)),
        Part::Missing(object) => {
            all.find(|setting| object.rsplit(' ').next() == Some(setting.value))
        }
        Part::Proxy => all.find(|setting| setting.field.starts_with("spec.http")),
        _ => None,
    }
}

fn name_of(
    cluster: &Cluster<'_>,
    accusation: &Accusation<'_>,
    setting: Option<&ClusterSetting<'_>>,
) -> String {
    let mut complaints = accusation
        .witnesses
        .iter()
        .flat_map(|witness| &witness.quote.complaints);
    let dialled = complaints.find_map(|complaint| match &complaint.target {
        Target::Proxy(address) => address.as_ref(),
        _ => None,
    });
    match (&accusation.part, setting, dialled) {
        (Part::Proxy, Some(setting), _) => format!("the proxy {}", setting.value),
        (Part::Proxy, None, Some(address)) => format!("the proxy at {address}"),
        (Part::Duty(Duty::Tunnel, _), ..) => {
            let agents = cluster
                .pods_on_duty(Duty::Tunnel)
                .find_map(|pod| cluster.workload_of(pod));
            agents.map_or("konnectivity".to_owned(), |agents| agents.name.to_string())
        }
        (part, ..) => part.to_string(),
    }
}

fn subject_of(cluster: &Cluster<'_>, rule: &Rule, part: &Part) -> Option<String> {
    rule.subject.clone().or_else(|| match part {
        Part::Duty(duty, _) => Some(
            cluster
                .pods_on_duty(*duty)
                .find_map(|pod| cluster.workload_of(pod))?
                .to_string(),
        ),
        Part::EtcdMember(member) => Some(format!("etcd/{member}")),
        Part::Host(address) => Some(format!("endpoint/{address}")),
        Part::Missing(object) => Some(object.replacen(' ', "/", 1)),
        Part::Registry(host) => Some(format!("registry/{host}")),
        _ => None,
    })
}

fn with_what_the_part_adds(
    cluster: &Cluster<'_>,
    finding: Finding,
    accusation: &Accusation<'_>,
) -> Finding {
    match &accusation.part {
        // The backend may be the only one to say why its API is unavailable.
        Part::Aggregation => {
            let complains = |service: ServiceRef<'_>| {
                accusation
                    .witnesses
                    .iter()
                    .any(|witness| *witness.object.namespace == *service.namespace)
            };
            let apis =
                ApiService::all(cluster.state).filter(|api| api.service().is_some_and(complains));
            let finding = finding.needs(Need::unwell(Part::Any(Class::Certificate)));
            finding.each(apis, |finding, api| {
                finding.explains(Part::ApiGroup(api.group().to_owned()))
            })
        }
        Part::Clocks => finding.breaks(Part::Tokens),
        Part::EtcdMember(_) => finding.next([Shell(cluster).check_etcd()]),
        Part::Duty(Duty::Ingress, _) => finding
            .needs(Need::unwell(Part::Any(Class::WorkloadIn(
                "openshift-ingress".to_owned(),
            ))))
            .explains_operator("ingress"),
        Part::Duty(Duty::Kms, _) => {
            on_duty(cluster, finding, Duty::Kms).next([ask_the_kms_check(cluster)])
        }
        Part::Duty(duty, _) => on_duty(cluster, finding, *duty),
        _ => finding,
    }
}

/// The check is kms-providers, or with KMS v1 one for each plugin, from kms-provider-0.
fn ask_the_kms_check(cluster: &Cluster<'_>) -> Command {
    for checks in cluster
        .servers()
        .all
        .iter()
        .filter_map(Server::failed_checks)
    {
        if let Some(check) = checks
            .failed
            .iter()
            .find(|check| check.starts_with("kms-provider"))
        {
            return Shell(cluster).ask_check(
                check,
                &checks.path_of(check),
                "Why the KMS check fails.",
            );
        }
    }
    Shell(cluster).kubectl(
        "get --raw '/readyz?verbose'",
        &[],
        "Whether a KMS check fails.",
    )
}
