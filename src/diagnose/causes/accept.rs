//! Applies the site's config to the findings: its runbooks, and what it has accepted.

use super::{lineage, link};
use crate::diagnose::{
    Accepted, Cluster, Finding, Role, Severity,
    facts::witnesses::Quote,
    map::{self, Part},
};

/// Runs before the linker, to which an accepted finding is then a note: a bare need hangs nothing under it.
pub(super) fn apply(cluster: &Cluster<'_>, findings: &mut [Finding]) {
    let settings = cluster.settings;
    for finding in findings.iter_mut() {
        finding.runbook = settings.runbook(finding.rule.id).map(str::to_owned);
        let mut acceptances = settings.accepted.iter();
        if let Some(accepted) = acceptances.find(|accepted| names(cluster, accepted, finding)) {
            let why = format!("{} (until {})", accepted.reason, accepted.until);
            accept(finding, why);
        }
    }
    if findings.iter().any(|finding| finding.accepted.is_some()) {
        accept_symptoms(cluster, findings);
    }
}

fn names(cluster: &Cluster<'_>, accepted: &Accepted, finding: &Finding) -> bool {
    let is_here = |context: &String| *context == cluster.state.identity().name;
    let is_all_it_blames = |subject: &String| finding.subjects.iter().all(|own| own == subject);
    accepted.id == finding.rule.id
        && cluster.now.date_naive() <= accepted.until
        && accepted.context.as_ref().is_none_or(is_here)
        && accepted.subject.as_ref().is_none_or(is_all_it_blames)
}

fn accept(finding: &mut Finding, why: String) {
    finding.accepted = Some(why);
    finding.severity = Severity::Info;
    finding.pending_as = None;
}

/// The linker's best guess is not enough to silence a finding. Each step up to the accepted one must be no outage,
/// be accounted for in full by its cause, and point at no other alarm.
fn accept_symptoms(cluster: &Cluster<'_>, findings: &mut [Finding]) {
    let mut linked = findings.to_vec();
    link::link(cluster, &mut linked);
    let is_accepted = |at: usize| linked[at].accepted.is_some();
    let other_alarms: Vec<_> = (0..linked.len())
        .filter(|&at| linked[at].is_alarm() && !lineage(&linked, at).any(is_accepted))
        .collect();
    let only_follows = |symptom: &Finding| {
        let share_of = |cause: usize| share(cluster, &linked[cause], symptom);
        symptom.role != Role::Fault
            && symptom.pending_as.unwrap_or(symptom.severity) != Severity::Critical
            && symptom.caused_by.map(share_of) == Some(Share::All)
            && other_alarms
                .iter()
                .all(|&at| share_of(at) == Share::Nothing)
    };
    for (at, finding) in findings.iter_mut().enumerate() {
        if (finding.is_alarm() || finding.is_pending())
            && let Some(top) =
                lineage(&linked, at).find(|&at| is_accepted(at) || !only_follows(&linked[at]))
            && let Some(why) = &linked[top].accepted
        {
            accept(finding, format!("with {}, {why}", linked[top].rule.id));
        }
    }
}

/// How much of a symptom a cause accounts for. One finding may tell of several objects, each with its own trouble.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Share {
    Nothing,
    Some,
    All,
}

impl Share {
    fn of<T>(items: &[T], is_accounted_for: impl Fn(&T) -> bool) -> Self {
        match items.iter().filter(|item| is_accounted_for(item)).count() {
            0 => Self::Nothing,
            count if count < items.len() => Self::Some,
            _ => Self::All,
        }
    }
}

/// By the symptom's parts, the nodes that it runs on, or its complaints.
fn share(cluster: &Cluster<'_>, cause: &Finding, symptom: &Finding) -> Share {
    let (cause, symptom) = (&cause.links, &symptom.links);
    let is_among = |parts: &[Part], part: &Part| parts.iter().any(|own| own.overlaps(part));
    let is_affected = |part: &Part| is_among(&cause.parts, part) || is_among(&cause.breaks, part);
    let is_explained = |part: &Part| is_affected(part) || is_among(&cause.explains, part);
    let is_down = |node: &String| cause.breaks.contains(&Part::Node(node.clone()));
    let is_about_it = |quote: &Quote| {
        let mut blames = map::blame(cluster, quote).into_iter();
        blames.any(|blame| blame.is_target && is_affected(&blame.part))
            || cause.parts.iter().any(|part| part.is_named_in(&quote.text))
    };
    Share::of(&symptom.parts, is_explained)
        .max(Share::of(&symptom.nodes, is_down))
        .max(Share::of(&symptom.quotes, is_about_it))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        diagnose::{Rule, Settings, facts::witnesses::Origin, map::Need},
        testing::*,
    };

    const ID: &str = "apiservice.unavailable";

    fn acceptance(id: &str) -> Accepted {
        Accepted {
            id: id.into(),
            subject: None,
            context: None,
            reason: "being replaced".into(),
            until: ago(0).date_naive(),
        }
    }

    fn held_namespace(accepted: Accepted) -> World {
        let message = "unable to retrieve the complete list of server APIs: metrics.k8s.io/v1beta1";
        let mut world = World::kubeadm()
            .api_service("v1beta1.metrics.k8s.io", "MissingEndpoints", "no addresses")
            .terminating("old", "NamespaceDeletionDiscoveryFailure", message);
        world.settings.accepted.push(accepted);
        world
    }

    #[test]
    fn a_symptom_is_accepted_with_its_cause_and_the_headline_says_so() {
        let diagnosis = held_namespace(acceptance(ID)).snapshot().diagnosis;
        assert_eq!(diagnosis.verdict, Verdict::Healthy);
        let told = "Accepted in the config: apiservice.unavailable, with 1 symptom.";
        assert!(diagnosis.headline.ends_with(told), "{}", diagnosis.headline);
    }

    #[test]
    fn a_second_namespace_with_trouble_of_its_own_still_counts() {
        let remaining = "Some content in the namespace has finalizers remaining: shop.test/keep";
        let world = held_namespace(acceptance(ID));
        let world = world.terminating("older", "NamespaceFinalizersRemaining", remaining);
        let diagnosis = world.snapshot().diagnosis;
        assert_eq!(diagnosis.verdict, Verdict::Warning);
        assert!(
            diagnosis.headline.contains("but not all that follows"),
            "{}",
            diagnosis.headline
        );
    }

    #[test]
    fn accepting_a_symptom_leaves_its_cause() {
        held_namespace(acceptance("resource.namespace-stuck")).assert_root(ID, "metrics");
    }

    #[test]
    fn an_acceptance_holds_only_in_its_context() {
        let only_in = |context: &str| Accepted {
            context: Some(context.into()),
            ..acceptance(ID)
        };
        held_namespace(only_in("test")).assert_healthy();
        held_namespace(only_in("prod")).assert_root(ID, "metrics");
    }

    #[test]
    fn the_loss_of_a_master_is_not_accepted_with_its_node() {
        let mut world = World::openshift().node_down("master-1", 40);
        world.settings.accepted.push(acceptance("node.not-ready"));
        world.diagnosed().assert_verdict(Verdict::Critical);
    }

    fn warning(id: &str) -> Finding {
        Rule::find(id)
            .unwrap()
            .warning(id.to_owned())
            .role(Role::Down)
    }

    /// Whether the last of `others` is silenced by an acceptance of `cause`.
    fn is_silenced<const N: usize>(cause: Finding, others: [Finding; N]) -> bool {
        let settings = Settings {
            accepted: vec![acceptance(cause.rule.id)],
            ..Settings::default()
        };
        let mut findings: Vec<_> = [cause].into_iter().chain(others).collect();
        apply(
            &Cluster::new(&World::kubeadm().state(), ago(0), &settings),
            &mut findings,
        );
        findings[N].accepted.is_some()
    }

    #[test]
    fn what_may_have_a_cause_of_its_own_is_not_silenced() {
        let cause = || warning(ID).outage_of(Part::Proxy).explains(Part::Endpoint);
        let symptom = || warning("operator.degraded").part(Part::Endpoint);
        assert!(is_silenced(cause(), [symptom()]));
        assert!(!is_silenced(cause(), [symptom().role(Role::Fault)]));
        assert!(!is_silenced(cause(), [symptom().part(Part::Quorum)]));
        let rival = warning("node.not-ready").explains(Part::Endpoint);
        assert!(!is_silenced(cause(), [rival, symptom()]));
        let outage = || Finding {
            severity: Severity::Critical,
            ..symptom()
        };
        assert!(!is_silenced(cause(), [outage()]));
        assert!(!is_silenced(cause(), [outage().pending()]));
    }

    #[test]
    fn a_weak_link_silences_nothing() {
        let node = || Part::Node("worker-0".into());
        let symptom = || warning("operator.degraded").says("it crashed", &Origin::Unknown);
        assert!(is_silenced(
            warning(ID).outage_of(node()),
            [symptom().near("worker-0")]
        ));
        assert!(!is_silenced(
            warning(ID).part(node()),
            [symptom().near("worker-0")]
        ));
        let needy = symptom().needs(Need::unwell(node()));
        assert!(!is_silenced(
            warning(ID).outage_of(node()).role(Role::Suspect),
            [needy]
        ));
    }
}
