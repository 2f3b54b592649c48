//! API extensions: each group's CRDs, the controller behind them, and their resources.

use crate::model::health::Health;
use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;

use crate::model::Filter;
use crate::model::{
    ClusterState, Kind, Object, Scope, Time,
    decoder::SYNC_WAVE,
    health::Tally,
    view::{Crd, Lease, ServiceRef, Webhook, Workload, olm_labels, rbac},
};

use super::evidence::Evidence;
use crate::diagnose::facts::inventory::Inventory;

#[derive(Default)]
pub struct Extension<'a> {
    pub group: &'a str,
    pub crds: Vec<Crd<'a>>,
    pub kinds: Vec<Kind>,
    pub controllers: Vec<Controller<'a>>,
    /// Where the evidence says that a controller would run.
    pub namespaces: BTreeSet<&'a str>,
    pub tally: Tally,
}

#[derive(Clone)]
pub struct Controller<'a> {
    pub workload: Workload<'a>,
    pub found_by: String,
}

const PRODUCT_LABELS: [&str; 3] = [
    "app.kubernetes.io/name",
    "app.kubernetes.io/instance",
    "app.kubernetes.io/part-of",
];

/// A service account that may write a group's status, and the role that lets it.
type Writers<'a> = BTreeMap<&'a str, BTreeSet<(&'a str, &'a str, &'a str)>>;

/// Says why a workload is taken for the controller, if it is.
type Method<'a> = &'a dyn Fn(Workload<'_>) -> Option<String>;

impl<'a> Extension<'a> {
    pub(in crate::diagnose) fn all(inventory: &Inventory<'a>) -> Vec<Self> {
        let state = inventory.state;
        let mut groups = BTreeMap::<&str, Self>::new();
        for crd in state.all(&Kind::Crd).map(Crd) {
            groups.entry(crd.group()).or_default().crds.push(crd);
        }
        for kind in state.kinds().filter(|kind| state.tally(kind).total() > 0) {
            if kind.is_custom() || groups.contains_key(kind.group()) {
                let extension = groups.entry(kind.group()).or_default();
                extension.kinds.push(kind.clone());
            }
        }
        let (writers, webhooks) = (status_writers(state), Webhook::all(state).collect_vec());
        for (group, extension) in &mut groups {
            extension.group = group;
            extension.tally = extension.kinds.iter().map(|kind| state.tally(kind)).sum();
            extension.find_controllers(state, &writers, &webhooks);
        }
        groups.into_values().collect()
    }

    /// Tries each kind of evidence, strongest first, and keeps what the first that finds anything finds.
    fn find_controllers(
        &mut self,
        state: &'a ClusterState,
        writers: &Writers<'a>,
        webhooks: &[Webhook<'a>],
    ) {
        let accounts: Vec<_> = writers.get(self.group).into_iter().flatten().collect();
        let services = self.services(webhooks);
        let stated = self.crds.iter().flat_map(|crd| crd.installed_in());
        let namespaces = accounts
            .iter()
            .map(|(namespace, ..)| *namespace)
            .chain(services.iter().map(|s| s.namespace));
        self.namespaces = namespaces.chain(stated).collect();

        let writer_of = |kind| {
            let assessment = state.all(kind).next()?.assessment.as_ref()?;
            assessment.status_writer.as_deref()
        };
        let managers: BTreeSet<_> = self.kinds.iter().filter_map(writer_of).collect();
        let by_rbac = |workload: Workload<'_>| {
            let account = (workload.0.namespace(), workload.service_account());
            let (.., role) = accounts
                .iter()
                .find(|(namespace, name, _)| (*namespace, *name) == account)?;
            Some(format!(
                "role {role} lets its service account write the status"
            ))
        };
        let by_manager = |w: Workload<'_>| {
            managers
                .contains(w.0.name())
                .then(|| "it is the status's field manager".to_owned())
        };
        let by_olm = |workload: Workload<'_>| {
            let shared = olm_labels(workload.0)
                .find(|label| self.crds.iter().any(|crd| crd.0.label(label).is_some()))?;
            Some(format!("OLM installed it with the CRD ({shared})"))
        };
        let by_service = |workload: Workload<'_>| {
            let service = services.iter().find(|service| {
                let mut found = state.in_scope(&service.itself());
                service.namespace == workload.0.namespace()
                    && found.any(|found| workload.is_behind(found))
            })?;
            Some(format!("it serves the group's webhook Service {service}"))
        };
        let by_label = |workload: Workload<'_>| {
            let key = PRODUCT_LABELS.into_iter().find(|key| {
                let own = workload.0.label(key);
                own.is_some() && self.crds.iter().any(|crd| crd.0.label(key) == own)
            })?;
            Some(format!("it shares the label {key} with the CRD"))
        };
        let nearby = self
            .namespaces
            .iter()
            .flat_map(|namespace| Workload::within(state, namespace));
        let named = managers.iter().flat_map(|name| {
            state
                .all(&Kind::Deployment)
                .filter(move |found| found.name() == *name)
        });
        let candidates: BTreeMap<_, _> = nearby
            .chain(named.map(Workload))
            .map(|workload| (&workload.0.id, workload))
            .collect();
        let methods: [Method<'_>; 5] = [&by_rbac, &by_manager, &by_olm, &by_service, &by_label];
        let mut results = methods.iter().map(|method| {
            let controller =
                |&workload| method(workload).map(|found_by| Controller { workload, found_by });
            let found = candidates.values().filter_map(controller);
            found.take(4).collect_vec()
        });
        self.controllers = results.find(|found| !found.is_empty()).unwrap_or_default();
    }

    fn services(&self, webhooks: &[Webhook<'a>]) -> Vec<ServiceRef<'a>> {
        let admission = webhooks
            .iter()
            .filter(|webhook| webhook.names_group(self.group))
            .filter_map(|webhook| webhook.service());
        self.crds
            .iter()
            .filter_map(|crd| crd.conversion_service())
            .chain(admission)
            .collect()
    }

    pub fn webhooks(&self, state: &'a ClusterState) -> impl Iterator<Item = Webhook<'a>> + use<'a> {
        let group = self.group;
        Webhook::all(state).filter(move |webhook| webhook.names_group(group))
    }

    /// What a live cluster is asked for: the kinds that have a status to judge.
    pub fn scopes(&self) -> impl Iterator<Item = Scope> {
        let readable = self
            .crds
            .iter()
            .filter(|crd| crd.is_established() && crd.has_status());
        readable
            .map(|crd| crd.kind())
            .filter(Kind::is_custom)
            .map(custom_scope)
    }

    /// Its degraded and progressing resources, each with the time since which it has been so.
    pub fn unwell(&self, state: &'a ClusterState) -> impl Iterator<Item = (&'a Object, Time)> {
        self.kinds
            .iter()
            .filter(|kind| kind.is_custom())
            .flat_map(|kind| state.unwell(kind))
    }

    /// Whether a resource is unwell, or has no status while others of its kind have one.
    pub fn has_work_undone(&self, state: &'a ClusterState) -> bool {
        let is_neglected = |kind: &Kind| {
            let tally = state.tally(kind);
            kind.is_custom() && tally.of(Health::Unknown) > 0 && tally.of(Health::Healthy) > 0
        };
        self.unwell(state).next().is_some() || self.kinds.iter().any(is_neglected)
    }

    /// OpenShift's own groups are judged by their cluster operators.
    pub fn is_platform(&self) -> bool {
        self.group.ends_with(".openshift.io")
            && self
                .controllers
                .iter()
                .all(|c| c.workload.0.label("olm.owner").is_none())
    }
}

fn status_writers(state: &ClusterState) -> Writers<'_> {
    let mut writers = Writers::new();
    for binding in rbac::bindings(state) {
        if rbac::service_accounts(binding).next().is_none() {
            continue;
        }
        let Some(role) = rbac::role_of(state, binding) else {
            continue;
        };
        for group in rbac::status_groups(role).filter(|group| !Kind::is_built_in_group(group)) {
            let accounts = rbac::service_accounts(binding)
                .map(|(namespace, account)| (namespace, account, role.name()));
            writers.entry(group).or_default().extend(accounts);
        }
    }
    writers
}

impl<'a> Controller<'a> {
    pub fn evidence(&self) -> Evidence {
        Evidence::fact(
            self.workload.0,
            format!("taken for the controller because {}", self.found_by),
        )
    }

    /// The leader Lease that one of its pods holds, or held last.
    pub fn lease(&self, state: &'a ClusterState) -> Option<&'a Object> {
        let workload = self.workload.0;
        let prefix = format!("{}-", workload.name());
        let leases = state.within(&Kind::Lease, workload.namespace());
        leases
            .filter(|lease| Lease(lease).holder().starts_with(&prefix))
            .max_by_key(|lease| Lease(lease).renewed())
    }
}

/// The Argo CD or Flux object that manages `object`.
pub fn gitops_owner(object: &Object) -> Option<String> {
    let argo = object
        .annotation("argocd.argoproj.io/tracking-id")
        .and_then(|id| id.split(':').next());
    let argo = argo
        .or_else(|| object.label("argocd.argoproj.io/instance"))
        .map(|name| format!("Argo CD application {name}"));
    let flux = |tool: &str, kind: &str| {
        let part = |key| object.label(&format!("{tool}.toolkit.fluxcd.io/{key}"));
        Some(format!(
            "Flux {kind} {}/{}",
            part("namespace")?,
            part("name")?
        ))
    };
    argo.or_else(|| flux("kustomize", "Kustomization"))
        .or_else(|| flux("helm", "HelmRelease"))
}

pub fn sync_wave(object: &Object) -> Option<i64> {
    object.annotation(SYNC_WAVE)?.trim().parse().ok()
}

/// `managed by Argo CD application shop, sync wave 2`.
pub fn gitops_note(object: &Object) -> Option<String> {
    let owner = gitops_owner(object).map(|owner| format!("managed by {owner}"));
    let wave = sync_wave(object).map(|wave| format!("sync wave {wave}"));
    Some(owner.iter().chain(&wave).join(", ")).filter(|note| !note.is_empty())
}

/// OLM copies each ClusterServiceVersion into every namespace; only the originals are read.
pub fn custom_scope(kind: Kind) -> Scope {
    let mut scope = Scope::all(kind);
    if scope.kind.name_and_group() == ("ClusterServiceVersion", "operators.coreos.com") {
        scope.filter = Some(Filter::WithoutLabel("olm.copiedFrom".to_owned()));
    }
    scope
}
