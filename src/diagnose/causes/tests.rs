//! What the linker does, whichever rules the findings come from.

use proptest::prelude::*;

use super::{link, rank};
use crate::diagnose::{
    Cluster, Finding, Role, Settings, Severity, catalogue,
    facts::witnesses::Origin,
    map::{Need, Part},
};
use crate::testing::*;

fn down(name: &str) -> Finding {
    catalogue::ALL[0]
        .critical(name.to_owned())
        .role(Role::Down)
        .outage_of(thing(name))
}

fn thing(name: &str) -> Part {
    Part::Other(name.to_owned())
}

/// Each finding's name in the order of the report, indented by its depth.
fn tree(mut findings: Vec<Finding>) -> Vec<String> {
    let (state, settings) = (World::kubeadm().state(), Settings::default());
    link::link(&Cluster::new(&state, ago(0), &settings), &mut findings);
    let ranked = rank::into_trees(findings);
    ranked
        .iter()
        .map(|finding| format!("{}{}", " ".repeat(finding.depth), finding.summary))
        .collect()
}

#[test]
fn a_complaint_outweighs_a_bare_need() {
    let proxy = down("proxy").part(Part::Proxy);
    let caller = down("caller")
        .needs(Need::out(thing("other")))
        .says("proxyconnect tcp: connection refused", &Origin::Unknown);
    assert_eq!(
        tree(vec![down("other"), proxy, caller]),
        ["proxy", " caller", "other"]
    );
}

#[test]
fn a_bare_need_links_to_an_outage_and_not_to_a_warning() {
    let slow = || {
        catalogue::ALL[0]
            .warning("slow".to_owned())
            .part(thing("slow"))
    };
    let caller = |need| down("caller").needs(need);
    assert_eq!(
        tree(vec![slow(), caller(Need::out(thing("slow")))]),
        ["caller", "slow"]
    );
    assert_eq!(
        tree(vec![slow(), caller(Need::unwell(thing("slow")))]),
        ["slow", " caller"]
    );
}

#[test]
fn a_fault_needs_no_other_cause() {
    let fault = down("fault")
        .role(Role::Fault)
        .needs(Need::out(thing("base")));
    assert_eq!(tree(vec![down("base"), fault]), ["base", "fault"]);
}

#[test]
fn time_vetoes_only_with_an_exact_onset() {
    let old = || down("old").since(ago(600)).needs(Need::out(thing("new")));
    assert_eq!(
        tree(vec![down("new").since(ago(5)), old()]),
        ["new", " old"]
    );
    assert_eq!(
        tree(vec![down("new").since(ago(5)).with_exact_onset(), old()]),
        ["new", "old"]
    );
}

#[test]
fn a_loop_is_rooted_in_what_can_be_removed() {
    let gate = || down("gate").needs(Need::out(thing("pods"))).removable();
    let pods = || down("pods").needs(Need::out(thing("gate")));
    assert_eq!(tree(vec![gate(), pods()]), ["gate", " pods"]);
    assert_eq!(tree(vec![pods(), gate()]), ["gate", " pods"]);
}

#[test]
fn a_messenger_stands_after_a_root_whose_cause_is_known() {
    assert_eq!(
        tree(vec![down("messenger").role(Role::Messenger), down("thing")]),
        ["thing", "messenger"]
    );
}

#[test]
fn a_suspect_is_told_of_only_as_the_root_of_an_alarm() {
    let suspect = || {
        catalogue::ALL[0]
            .finding(Severity::Info, "suspect".to_owned())
            .role(Role::Suspect)
            .outage_of(thing("suspect"))
    };
    let caller = || down("caller").needs(Need::out(thing("suspect")));
    assert_eq!(tree(vec![suspect(), down("other")]), ["other"]);
    assert_eq!(tree(vec![suspect(), caller()]), ["suspect", " caller"]);
    assert_eq!(
        tree(vec![
            suspect().needs(Need::out(thing("base"))),
            caller(),
            down("base")
        ]),
        ["base", " caller"]
    );
}

#[test]
fn a_fault_is_certain_only_while_it_is_the_one_incident_and_its_source_is_fresh() {
    let flag = || World::kubeadm().crash(ETCD, "master-0", "panic: walpb: crc mismatch");
    flag().diagnosed().assert_confidence(Confidence::Certain);
    flag()
        .stale_since(Scope::all(Kind::Pod), 1)
        .diagnosed()
        .assert_confidence(Confidence::Likely);
    flag()
        .node_down("worker-0", 40)
        .diagnosed()
        .assert_confidence(Confidence::Likely);
}

#[test]
fn a_messenger_says_that_its_cause_was_not_found() {
    World::openshift()
        .operator_says("console", "something is amiss")
        .assert_root("operator.degraded", "its cause was not found")
        .assert_confidence(Confidence::Possible);
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn any_web_of_needs_becomes_a_forest_with_every_finding_once(
        needs in prop::collection::vec((0..6_usize, 0..6_usize), 0..14)
    ) {
        let findings = (0..6).map(|own| {
            let its_needs = needs.iter().filter(|(from, _)| *from == own);
            down(&own.to_string()).each(its_needs, |finding, (_, on)| finding.needs(Need::out(thing(&on.to_string()))))
        });
        let mut names: Vec<_> = tree(findings.collect()).iter().map(|row| row.trim().to_owned()).collect();
        names.sort();
        prop_assert_eq!(names, ["0", "1", "2", "3", "4", "5"]);
    }
}

#[test]
fn only_a_messenger_is_linked_by_its_onset_alone() {
    let cause = || down("cause").since(ago(30));
    let later = |role, minutes| down("later").role(role).since(ago(minutes));
    assert_eq!(
        tree(vec![cause(), later(Role::Messenger, 27)]),
        ["cause", " later"]
    );
    assert_eq!(
        tree(vec![cause(), later(Role::Messenger, 5)]),
        ["cause", "later"]
    );
    assert_eq!(
        tree(vec![cause(), later(Role::Down, 27)]),
        ["cause", "later"]
    );
}
