//! What each step sees when no rule fires: all is well, it cannot be known, or it does not apply here.

mod control_plane;
mod extensions;
mod kubernetes;
mod machines;
mod openshift;

pub use self::kubernetes::is_cluster_dns;
use super::{Step, StepState};
use crate::{
    diagnose::{Cluster, Evidence, Finding, Flavor, Topology, conclusions::proof},
    model::{Kind, Object, Scope, Time, sync_state::SyncState, view::Operand},
};

const MAX_EVIDENCE: usize = 12;
const RUNS_ELSEWHERE: &str = "the control plane runs elsewhere";

pub struct Survey {
    pub state: StepState,
    pub summary: String,
    pub evidence: Vec<Evidence>,
    pub stale_since: Option<Time>,
}

pub fn survey(cluster: &Cluster<'_>, step: Step, findings: &[Finding]) -> Survey {
    if let Some(why) = why_not_applicable(cluster, step) {
        return Survey::not_applicable(why);
    }
    if cluster.has_only_machines() {
        return machines::survey(cluster, step)
            .unwrap_or_else(|| Survey::unknown("only the API can tell"));
    }
    let survey = through_the_api(cluster, step, findings);
    if survey.state == StepState::Unknown
        && let Some(first_hand) = machines::survey(cluster, step)
    {
        return first_hand;
    }
    survey
}

fn through_the_api(cluster: &Cluster<'_>, step: Step, findings: &[Finding]) -> Survey {
    match step {
        Step::Access => control_plane::access(cluster),
        Step::Operators => openshift::operators(cluster),
        Step::Conditions => openshift::conditions(cluster, findings),
        Step::OperatorPod => openshift::operator_pods(cluster),
        Step::ApiServers => control_plane::api_servers(cluster),
        Step::Revisions => openshift::revisions(cluster),
        Step::Nodes => control_plane::nodes(cluster),
        Step::Etcd => control_plane::etcd(cluster),
        Step::ControllerManager => kubernetes::leader(cluster, Operand::CONTROLLER_MANAGER),
        Step::Scheduler => kubernetes::leader(cluster, Operand::SCHEDULER),
        Step::Dns => kubernetes::dns(cluster),
        Step::PodNetwork => kubernetes::pod_network(cluster),
        Step::Versions => kubernetes::versions(cluster),
        Step::Certificates => control_plane::certificates(cluster),
        Step::Balancer => control_plane::balancer(cluster),
        Step::Admission => extensions::admission(cluster),
        Step::Extensions => extensions::extensions(cluster),
        Step::Events => extensions::events(cluster),
    }
}

fn why_not_applicable(cluster: &Cluster<'_>, step: Step) -> Option<&'static str> {
    let is_openshift = cluster.flavor == Flavor::OpenShift;
    if step.is_only_for_openshift() && !is_openshift && !may_be_openshift(cluster) {
        return Some("only OpenShift has cluster operators");
    }
    if step.is_covered_by_an_operator() && is_openshift {
        return Some("a cluster operator answers for this");
    }
    match (step, cluster.topology()) {
        (Step::Access, _) if cluster.has_only_machines() => Some("the API was not asked"),
        (Step::Access, _) if !cluster.is_live() => Some("read from a file"),
        (Step::OperatorPod | Step::Revisions | Step::Etcd, Topology::Managed) => {
            Some(RUNS_ELSEWHERE)
        }
        (Step::Balancer | Step::Certificates, Topology::Managed) if !cluster.is_live() => {
            Some(RUNS_ELSEWHERE)
        }
        (Step::Balancer, Topology::SingleNode) => Some("a single node has no load balancer"),
        _ => None,
    }
}

/// A list of cluster operators that is forbidden, or has not answered, does not show that there are none.
fn may_be_openshift(cluster: &Cluster<'_>) -> bool {
    use SyncState::{Failed, Forbidden, Loading};
    let operators = cluster.state.source(&Scope::all(Kind::ClusterOperator));
    operators.is_some_and(|source| matches!(source.state, Loading | Failed | Forbidden))
}

impl Survey {
    fn new(state: StepState, summary: impl Into<String>) -> Self {
        Self {
            state,
            summary: summary.into(),
            evidence: Vec::new(),
            stale_since: None,
        }
    }

    fn ok(summary: impl Into<String>) -> Self {
        Self::new(StepState::Ok, summary)
    }

    fn unknown(why: impl Into<String>) -> Self {
        Self::new(StepState::Unknown, why)
    }

    fn not_applicable(why: &str) -> Self {
        Self::new(StepState::NotApplicable, why)
    }

    fn evidence(mut self, evidence: impl IntoIterator<Item = Evidence>) -> Self {
        let room = MAX_EVIDENCE - self.evidence.len();
        self.evidence.extend(evidence.into_iter().take(room));
        self
    }

    /// Quotes the condition of this name, of each object that has it.
    fn conditions<'o>(self, name: &str, objects: impl Iterator<Item = &'o Object>) -> Self {
        self.evidence(
            objects.filter_map(|object| Some(Evidence::condition(object, object.condition(name)?))),
        )
    }

    /// The answer holds only while `scope` is fresh. Otherwise the step is unknown, and says why.
    fn rests_on(mut self, cluster: &Cluster<'_>, scope: &Scope) -> Self {
        if cluster.state.is_fresh(scope) {
            return self;
        }
        if let Some(source) = cluster.state.source(scope)
            && source.state == SyncState::Stale
        {
            self.stale_since = source.as_of;
        }
        self.state = StepState::Unknown;
        self.summary = proof::why_unread(cluster, scope);
        self
    }

    /// A capture holds the events of some namespaces, where a live run watches every warning.
    fn rests_on_events(self, cluster: &Cluster<'_>) -> Self {
        if cluster.is_live() {
            let warnings = Scope::all(Kind::Event).with_field("type", "Warning");
            self.rests_on(cluster, &warnings)
        } else if cluster.events().is_empty() {
            self.rests_on(cluster, &Scope::all(Kind::Event))
        } else {
            self
        }
    }
}
