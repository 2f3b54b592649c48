use std::collections::BTreeSet;

use super::*;
use crate::{
    diagnose::Settings,
    model::{machine::Program, text},
    testing::*,
};

/// The ids that the code names, its tests aside.
fn ids_in_the_code() -> BTreeSet<String> {
    let pattern = text::pattern(r#"RuleId\("([\w.-]+)"\)"#);
    let files = walkdir::WalkDir::new(concat!(env!("CARGO_MANIFEST_DIR"), "/src/diagnose"));
    let sources = files
        .into_iter()
        .flatten()
        .filter_map(|file| std::fs::read_to_string(file.path()).ok());
    sources
        .flat_map(|source| {
            pattern
                .captures_iter(&source)
                .map(|id| id[1].to_owned())
                .collect::<Vec<_>>()
        })
        .collect()
}

#[test]
fn each_row_is_found_by_a_detector_or_by_code_and_each_id_in_the_code_has_its_row() {
    let mut named = ids_in_the_code();
    assert_eq!(
        ALL.iter()
            .map(|rule| rule.id)
            .collect::<BTreeSet<_>>()
            .len(),
        ALL.len()
    );
    for rule in ALL.iter() {
        assert!(
            named.remove(rule.id) || rule.when.wording().is_some(),
            "nothing finds {}",
            rule.id
        );
        assert!(
            rule.meaning.ends_with('.') && rule.recovery.ends_with('.'),
            "{}",
            rule.id
        );
    }
    assert_eq!(named, BTreeSet::new());
    assert!(
        Step::ALL
            .iter()
            .all(|step| step.is_covered_by_an_operator()
                || ALL.iter().any(|rule| rule.step == *step))
    );
}

#[test]
fn each_retired_id_has_successors_and_stands_in_the_changelog() {
    let retired: BTreeMap<String, Vec<String>> =
        built_in(include_str!("../../../assets/catalogue/retired.toml"));
    for (id, successors) in retired {
        assert!(
            Rule::find(&id).is_none() && successors.iter().all(|id| Rule::find(id).is_some()),
            "{id}"
        );
        let row = include_str!("../../../CHANGELOG.md")
            .lines()
            .find(|line| line.contains(&format!("`{id}`")));
        assert!(
            row.is_some_and(|row| successors.iter().all(|id| row.contains(id))),
            "{id}"
        );
    }
}

/// Whether a row is found when its program exits on a line, or keeps logging it: in a pod, and on a machine.
fn is_found(rule: &Rule, lines: &when::Lines, line: &str) -> Vec<bool> {
    let name = lines
        .programs
        .first()
        .map_or("kube-apiserver", String::as_str);
    let operand = crate::model::view::Operand::ALL
        .into_iter()
        .find(|operand| operand.name == name);
    let master = if Program::named(name) == Some(Program::Supervisor) {
        Master::k3s()
    } else {
        Master::kubeadm()
    };
    let fatal = format!("F0601 11:59:40.000000 1 main.go:7] {line}");
    let (pod, master) = match rule.when.process {
        Some(_) => (
            operand.map(|operand| World::kubeadm().crash(operand, "master-0", &fatal)),
            master.exits_on(name, &fatal),
        ),
        None => (
            operand.map(|operand| World::kubeadm().log(operand, "master-0", line, 5)),
            master.says(name, line),
        ),
    };
    let diagnoses = pod
        .map(World::diagnosed)
        .into_iter()
        .chain([master.diagnosed()]);
    diagnoses.map(|diagnosed| diagnosed.has(rule.id)).collect()
}

#[test]
fn each_example_gives_the_same_answer_in_a_pods_log_and_on_a_machine() {
    for rule in ALL.iter() {
        let Some(lines) = rule.when.process.as_ref().or(rule.when.log.as_ref()) else {
            continue;
        };
        assert!(!rule.lookalikes.is_empty(), "{} needs a lookalike", rule.id);
        for (examples, must_fire) in [(&rule.fires, true), (&rule.lookalikes, false)] {
            for line in examples {
                let found = is_found(rule, lines, line);
                assert!(
                    found.iter().all(|is_found| *is_found == must_fire),
                    "{}: {line}: {found:?}",
                    rule.id
                );
            }
        }
    }
}

fn site(when: &str) -> Settings {
    let row = format!(
        "id = 'config.ours'\nstep = 'admission'\ntitle = 'Ours'\nmeaning = 'It is ours.'\nrecovery = 'Mend it.'\n\
         contact = 'the vault team'\ndecisions = [{{ if = 'First', change = 'Unseal it.' }}]\n{when}"
    );
    Settings {
        faults: vec![built_in::<Rule>(&row).admit().unwrap()],
        ..Settings::default()
    }
}

#[test]
fn a_sites_row_goes_before_the_built_in_ones_with_its_own_advice() {
    let mut world = World::kubeadm().crash(
        API_SERVER,
        "master-0",
        "Error: unknown flag: --vault {node}",
    );
    world.settings = site(
        "when.process.words = ['--vault']\nsummary = '{words} on {node}'\nfires = ['a --vault']",
    );
    let diagnosed = world.assert_root("config.ours", "unknown flag: --vault {node} on master-0");
    let escalation = diagnosed
        .assert_advises("Unseal it.")
        .first()
        .advice
        .escalation
        .clone();
    assert!(escalation.unwrap().when.contains("the vault team"));
}

#[test]
fn a_site_can_name_a_line_a_condition_or_a_workload() {
    let mut world = World::kubeadm().log(
        API_SERVER,
        "master-1",
        "W0601 1 a.go:1] audit sink is full",
        4,
    );
    world.settings =
        site("when.log.words = ['sink is full']\nsummary = '{process}'\nfires = ['sink is full']");
    world.assert_root("config.ours", "kube-apiserver on master-1");

    let mut world =
        World::kubeadm().condition(Kind::Node, "worker-0", "VaultSealed=True", "sealed", 9);
    world.settings = site(
        "when.condition = { kind = 'Node', types = ['VaultSealed'], is_bad_if_true = true }\nsummary = '{object}'",
    );
    world.assert_root("config.ours", "node/worker-0");

    let mut world = World::kubeadm()
        .workload("kube-system/vault")
        .crashing("kube-system/vault", "Error: sealed");
    world.settings = site("when.workload.names = ['vault']\nsummary = '{workload} {trouble}'");
    world
        .assert_root("config.ours", "sealed")
        .assert_advises("Unseal it.");
}
