//! Whether the control plane is fit to lose its masters one at a time.

use super::{Check, Outcome, Plan, or_else};
use crate::{
    diagnose::{
        Evidence, Severity, Topology,
        conclusions::{
            Diagnosis,
            status::vitals::next_expiry,
            verdict::{Banner, Verdict},
        },
        facts::vitals,
    },
    model::{Kind, Span, text, view::upgrade::etcd_backup_time, vitals::Vital},
};

const CERTIFICATES_LAST: Span = Span::days(30);
const BACKUPS_LAST: Span = Span::days(1);

pub fn health(diagnosis: &Diagnosis) -> Check {
    if let Some(root) = diagnosis
        .root()
        .filter(|_| diagnosis.banner() != Banner::Unknown)
    {
        let check =
            Outcome::stop_if(root.tree_severity == Severity::Critical).because(&root.summary);
        let check = check.fix("Repair it first: `kubevitals check` shows how.");
        return Check {
            evidence: root.evidence.clone(),
            fix: root.advice.fix.clone().or(check.fix),
            ..check
        };
    }
    match diagnosis.banner() {
        Banner::Healthy => Outcome::Go.because("the cluster is healthy"),
        _ if diagnosis.verdict == Verdict::Unknown => Outcome::Unknown.because(&diagnosis.headline),
        _ => Outcome::Caution
            .because(&diagnosis.headline)
            .fix("Wait until `kubevitals check --strict` passes."),
    }
}

pub fn redundancy(plan: &Plan<'_, '_>) -> Vec<Check> {
    let cluster = plan.cluster;
    let (all, up) = cluster.etcd_count();
    let are_known = all > 0 && cluster.members().iter().all(|member| member.is_known);
    vec![match cluster.topology() {
        Topology::Managed => return Vec::new(),
        _ if up < all => Outcome::Stop
            .because(format!(
                "etcd has {up} of {all} members up, and the upgrade restarts each of them"
            ))
            .fix("Bring every member back first."),
        Topology::SingleNode => {
            Outcome::Go.because("there is one master, so the API is away while that is upgraded")
        }
        _ if !are_known => Outcome::Unknown.because("not every member of etcd can be seen"),
        topology if all == 2 && topology != Topology::TwoNode => Outcome::Caution
            .because("etcd needs both of its two members, so the API is away while either restarts")
            .fix("Add a third member."),
        _ => Outcome::Go.because(format!(
            "etcd has {up} of {all} members up, and can spare one"
        )),
    }]
}

pub fn space(plan: &Plan<'_, '_>) -> Vec<Check> {
    if plan.cluster.topology() == Topology::Managed {
        return Vec::new();
    }
    let size = vitals::chart(plan.cluster, Vital::EtcdSize)
        .ok()
        .and_then(|chart| chart.overall.latest());
    let Some((size, quota)) = size
        .map(|point| point.value)
        .zip(vitals::etcd_quota(plan.cluster))
    else {
        return vec![
            Outcome::Unknown.because("etcd's size or quota is not known: /metrics tells the size"),
        ];
    };
    let summary = format!(
        "etcd uses {} of its quota of {}",
        text::bytes(size),
        text::bytes(quota)
    );
    if size < quota * 0.8 {
        return vec![Outcome::Go.because(summary)];
    }
    let check = Outcome::stop_if(size >= quota * 0.95)
        .because(summary)
        .fix("Compact and defragment it.");
    vec![check.repair(plan, "free-etcd", None)]
}

pub fn certificates(plan: &Plan<'_, '_>) -> Vec<Check> {
    let cluster = plan.cluster;
    vec![match next_expiry(cluster) {
        _ if cluster.topology() == Topology::Managed => return Vec::new(),
        None => {
            Outcome::Unknown.because("no certificate was seen; --node reads those on the masters")
        }
        Some(next) if next.at <= cluster.now => Outcome::Stop
            .because(format!(
                "the certificate {} expired {}",
                next.name,
                cluster.ago(next.at)
            ))
            .fix("Renew it first."),
        Some(next) if next.is_rotated => {
            Outcome::Go.because("an operator renews the certificate that expires first")
        }
        Some(next) => {
            let left = next.at - cluster.now;
            let summary = format!(
                "of the certificates seen, {} expires first, in {}",
                next.name,
                text::span(left)
            );
            match left < CERTIFICATES_LAST {
                true => Outcome::Caution
                    .because(summary)
                    .fix("Renew it first, unless the upgrade does, as kubeadm's does."),
                false => Outcome::Go.because(summary),
            }
        }
    }]
}

/// Most backups leave no trace in the API. Then there is no check, and the report says so.
pub fn backup(plan: &Plan<'_, '_>) -> Vec<Check> {
    let (cluster, state) = (plan.cluster, plan.cluster.state);
    let kinds = state
        .kinds()
        .filter(|kind| **kind == Kind::Pod || kind.name().to_lowercase().starts_with("etcd"));
    let backups = kinds
        .flat_map(|kind| state.all(kind))
        .filter_map(|found| Some((etcd_backup_time(found)?, found)));
    let Some((taken, object)) = backups.max_by_key(|(taken, _)| *taken) else {
        return Vec::new();
    };
    let summary = format!(
        "the last backup of etcd that can be seen was taken {}",
        cluster.ago(taken)
    );
    let stale = Outcome::Caution.because(&summary).fix("Take a new one.");
    let stale = Check {
        evidence: vec![Evidence::new(&object.id, "taken then", Some(taken))],
        ..stale
    };
    or_else(
        (cluster.age(taken) > BACKUPS_LAST).then_some(stale),
        Outcome::Go.because(summary),
    )
}
