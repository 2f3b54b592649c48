//! Witnesses accuse a part that shows nothing itself.

use crate::diagnose::catalogue::when::{Accused, Suspected};
use crate::diagnose::rules::prelude::*;

pub fn check(cluster: &Cluster<'_>) -> Vec<Finding> {
    let all = accusations(cluster, |part, mode| kind_of(part, mode).is_some());
    let judge = |accusation: Accusation<'_>| {
        let kind = kind_of(&accusation.part, accusation.mode)?;
        let (rule, when) = cluster.settings.rules().find_map(|rule| {
            let when = rule.when.accused.as_ref().filter(|own| own.part == kind)?;
            let mut quotes = accusation.witnesses.iter().map(|one| &one.quote.text);
            quotes.any(|one| rule.matches(one)).then_some((rule, when))
        })?;
        is_believed(cluster, when, &accusation).then(|| finding(cluster, rule, when, &accusation))
    };
    by_duty(all).into_iter().filter_map(judge).collect()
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
            let runs_etcd = |host: &Host<'_>| host.state(Program::Etcd) != RunState::Absent;
            cluster.static_pod(Operand::ETCD, node).is_some()
                || cluster.hosts().iter().any(runs_etcd)
        }
        _ => false,
    };
    !lies_elsewhere
        && accusation.is_repeated()
        && (when.needs_no_standing || accusation.is_credible())
}

fn finding(
    cluster: &Cluster<'_>,
    rule: &'static Rule,
    when: &Accused,
    accusation: &Accusation<'_>,
) -> Finding {
    let (part, callers) = (&accusation.part, accusation.callers());
    // Where the callers on one node alone fail, it is that node which differs.
    let is_of_a_node = matches!(part, Part::Clocks | Part::Encryption | Part::Resolver(_));
    let odd = callers.iter().copied().exactly_one().ok();
    let node = part.node().or(odd.filter(|_| is_of_a_node));
    let setting = setting_behind(cluster, part);
    let name = name_of(cluster, accusation, setting.as_ref());
    let summary = rule.summary_with(&[
        ("part", &name),
        ("verb", accusation.mode.verb()),
        ("who", &accusation.who()),
        ("place", &whereabouts(node)),
        ("words", &accusation.words()),
    ]);
    let mut finding = accusation.finding(cluster, rule, summary);
    if when.is_conclusive {
        finding = finding.beyond_doubt();
    }
    finding = match part {
        Part::EtcdMember(_) => finding.each(node, Finding::near),
        Part::Duty(..) | Part::Runtime(_) => finding.each(node, Finding::on),
        _ => finding.each(node, Finding::about_node),
    };
    let subject = rule.subject.clone().or_else(|| subject_of(cluster, part));
    finding = finding
        .each(&setting, |finding, own| finding.set_by(cluster, own))
        .subject(subject.unwrap_or(name))
        .impact(rule.impact.clone());
    with_what_the_part_adds(cluster, finding, accusation).next([accusation.show(cluster)])
}

/// The field of OpenShift's cluster-wide configuration that names the part.
fn setting_behind<'a>(cluster: &Cluster<'a>, part: &Part) -> Option<ClusterSetting<'a>> {
    match part {
        Part::Host(address) => setting_with(cluster, address),
        Part::Missing(name) => cluster.setting(|own| name.rsplit(' ').next() == Some(own.value)),
        Part::Proxy => cluster.setting(|setting| setting.field.starts_with("spec.http")),
        _ => None,
    }
}

fn name_of(
    cluster: &Cluster<'_>,
    accusation: &Accusation<'_>,
    setting: Option<&ClusterSetting<'_>>,
) -> String {
    let mut complaints = accusation.complaints();
    let dialled = complaints.find_map(|complaint| match &complaint.target {
        Target::Proxy(address) => address.as_ref(),
        _ => None,
    });
    match (&accusation.part, setting, dialled) {
        (Part::Proxy, Some(setting), _) => format!("the proxy {}", setting.value),
        (Part::Proxy, None, Some(address)) => format!("the proxy at {address}"),
        (Part::Duty(Duty::Tunnel, _), ..) => {
            let agents = workload_on(cluster, Duty::Tunnel);
            agents.map_or("konnectivity".to_owned(), |agents| agents.name.to_string())
        }
        (part, ..) => part.to_string(),
    }
}

fn workload_on(cluster: &Cluster<'_>, duty: Duty) -> Option<ObjectId> {
    let mut pods = cluster.pods_on_duty(duty);
    pods.find_map(|pod| cluster.workload_of(pod))
}

fn subject_of(cluster: &Cluster<'_>, part: &Part) -> Option<String> {
    match part {
        Part::Duty(duty, _) => Some(workload_on(cluster, *duty)?.to_string()),
        Part::EtcdMember(member) => Some(format!("etcd/{member}")),
        Part::Host(address) => Some(format!("endpoint/{address}")),
        Part::Missing(object) => Some(object.replacen(' ', "/", 1)),
        Part::Registry(host) => Some(format!("registry/{host}")),
        _ => None,
    }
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
                let mut witnesses = accusation.witnesses.iter();
                witnesses.any(|witness| *witness.object.namespace == *service.namespace)
            };
            let groups = ApiService::all(cluster.state)
                .filter(|api| api.service().is_some_and(complains))
                .map(|api| Part::ApiGroup(api.group().to_owned()));
            let finding = finding.needs(Need::unwell(Part::Any(Class::Certificate)));
            finding.each(groups, Finding::explains)
        }
        Part::Host(_) | Part::Resolver(_) if accusation.mode.is_about_the_network() => {
            finding.each(accusation.callers(), Finding::needs_the_network_of)
        }
        Part::Clocks => finding.breaks(Part::Tokens),
        Part::EtcdMember(_) => finding.next([Shell(cluster).check_etcd()]),
        Part::Duty(Duty::Ingress, _) => {
            let routers = Part::Any(Class::WorkloadIn("openshift-ingress".to_owned()));
            finding
                .needs(Need::unwell(routers))
                .explains_operator("ingress")
        }
        Part::Duty(Duty::Kms, _) => {
            on_duty(cluster, finding, Duty::Kms).next([ask_the_kms_check(cluster)])
        }
        Part::Duty(duty, _) => on_duty(cluster, finding, *duty),
        _ => finding,
    }
}

/// The check is kms-providers, or with KMS v1 one for each plugin, from kms-provider-0.
fn ask_the_kms_check(cluster: &Cluster<'_>) -> Command {
    let (shell, servers) = (Shell(cluster), cluster.servers());
    for checks in servers.all.iter().filter_map(Server::failed_checks) {
        let mut failed = checks.failed.iter();
        if let Some(check) = failed.find(|check| check.starts_with("kms-provider")) {
            return shell.ask_check(check, &checks.path_of(check), "Why the KMS check fails.");
        }
    }
    let why = "Whether a KMS check fails.";
    shell.kubectl("get --raw '/readyz?verbose'", &[], why)
}
