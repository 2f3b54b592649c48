//! Whether the control plane is fit to lose its masters one at a time.

use super::{Check, Outcome, Plan};
use crate::{
    diagnose::{
        Evidence, Severity, Topology,
        advice::Case,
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
    let headline = &diagnosis.headline;
    match (diagnosis.banner(), diagnosis.root()) {
        (banner, Some(root)) if banner != Banner::Unknown => {
            let outcome = Outcome::stop_if(root.tree_severity == Severity::Critical);
            let fix = "Repair it first: `kubevitals check` shows how.";
            let mut check = outcome.with(&root.summary, fix);
            check.fix = root.advice.fix.clone().or(check.fix);
            check.quoting(root.evidence.clone())
        }
        (Banner::Healthy, _) => Check::go("the cluster is healthy"),
        _ if diagnosis.verdict == Verdict::Unknown => Check::unknown(headline),
        _ => Outcome::Caution.with(headline, "Wait until `kubevitals check --strict` passes."),
    }
}

pub fn redundancy(plan: &Plan<'_, '_>) -> Vec<Check> {
    let cluster = plan.cluster;
    let (all, up) = cluster.etcd_count();
    let are_known = all > 0 && cluster.members().iter().all(|member| member.is_known);
    let count = format!("etcd has {up} of {all} members up");
    vec![match cluster.topology() {
        _ if up < all => {
            let summary = format!("{count}, and the upgrade restarts each of them");
            Outcome::Stop.with(summary, "Bring every member back first.")
        }
        Topology::SingleNode => {
            Check::go("there is one master, so the API is away while that is upgraded")
        }
        _ if !are_known => Check::unknown("not every member of etcd can be seen"),
        topology if all == 2 && topology != Topology::TwoNode => Outcome::Caution.with(
            "etcd needs both of its two members, so the API is away while either restarts",
            "Add a third member.",
        ),
        _ => Check::go(format!("{count}, and can spare one")),
    }]
}

pub fn space(plan: &Plan<'_, '_>) -> Vec<Check> {
    let chart = vitals::chart(plan.cluster, Vital::EtcdSize).ok();
    let size = chart.and_then(|chart| Some(chart.overall.latest()?.value));
    let Some((size, quota)) = size.zip(vitals::etcd_quota(plan.cluster)) else {
        let why = "etcd's size or quota is not known: /metrics tells the size";
        return vec![Check::unknown(why)];
    };
    let (used, limit) = (text::bytes(size), text::bytes(quota));
    let summary = format!("etcd uses {used} of its quota of {limit}");
    if size < quota * 0.8 {
        return vec![Check::go(summary)];
    }
    let check = Outcome::stop_if(size >= quota * 0.95).with(summary, "Compact and defragment it.");
    vec![check.repair(plan, "free-etcd", Case::default())]
}

pub fn certificates(plan: &Plan<'_, '_>) -> Vec<Check> {
    let Some(next) = next_expiry(plan.cluster) else {
        let why = "no certificate was seen; --node reads those on the masters";
        return vec![Check::unknown(why)];
    };
    let (name, left) = (next.name, next.at - plan.cluster.now);
    let span = text::span(left.abs());
    let summary = format!("of the certificates seen, {name} expires first, in {span}");
    vec![if left <= Span::zero() {
        let summary = format!("the certificate {name} expired {span} ago");
        Outcome::Stop.with(summary, "Renew it first.")
    } else if next.is_rotated {
        Check::go("an operator renews the certificate that expires first")
    } else if left < CERTIFICATES_LAST {
        let fix = "Renew it first, unless the upgrade does, as kubeadm's does.";
        Outcome::Caution.with(summary, fix)
    } else {
        Check::go(summary)
    }]
}

/// Most backups leave no trace in the API. Then there is no check, and the report says so.
pub fn backup(plan: &Plan<'_, '_>) -> Vec<Check> {
    let (cluster, state) = (plan.cluster, plan.cluster.state);
    let may_tell =
        |kind: &&Kind| **kind == Kind::Pod || kind.name().to_lowercase().starts_with("etcd");
    let objects = state
        .kinds()
        .filter(may_tell)
        .flat_map(|kind| state.all(kind));
    let backups = objects.filter_map(|found| Some((etcd_backup_time(found)?, found)));
    let Some((taken, object)) = backups.max_by_key(|(taken, _)| *taken) else {
        return Vec::new();
    };
    let ago = cluster.ago(taken);
    let summary = format!("the last backup of etcd that can be seen was taken {ago}");
    if cluster.age(taken) <= BACKUPS_LAST {
        return vec![Check::go(summary)];
    }
    let check = Outcome::Caution.with(summary, "Take a new one.");
    vec![check.quoting(vec![Evidence::new(&object.id, "taken then", Some(taken))])]
}
