use std::sync::Arc;

use super::{Tick::*, *};
use crate::{
    diagnose::{Banner, Command, Snapshot, advice::Done as Sign},
    model::Observed,
    testing::*,
};

impl FixStep {
    fn change(action: &str, command: Command) -> Self {
        Self::running(action, Some(command.command), true)
    }

    fn until(self, done: Sign) -> Self {
        Self { done, ..self }
    }

    fn disturbing(mut self, parts: impl IntoIterator<Item = Part>) -> Self {
        self.disturbs.extend(parts);
        self
    }
}

/// A run, in which each moment's world is diagnosed with what was remembered of the last.
struct Run {
    last: Snapshot,
}

impl Run {
    /// Offers a fix of these steps for the world's root.
    fn offering(world: World, steps: impl IntoIterator<Item = FixStep>) -> Self {
        let mut last = world.snapshot();
        let mut findings = last.diagnosis.findings.clone();
        findings[0].advice.fix = Some(Fix::new("Mend it", steps));
        let mut offered = Vec::new();
        offer(&last.cluster(), &findings[..], &mut offered);
        offered.truncate(1);
        last.diagnosis.checklists = offered;
        Self { last }
    }

    fn then(&mut self, world: World) -> &mut Self {
        self.after(0, world)
    }

    /// An incident ends in one diagnosis, and the fix learns of it in the next.
    fn after(&mut self, minutes: i64, world: World) -> &mut Self {
        let mut state = world.state();
        for _ in 0..2 {
            let mut checklists = self.last.diagnosis.checklists.clone();
            for moved in checklists
                .iter_mut()
                .flat_map(|checklist| &mut checklist.moved)
            {
                *moved -= Span::minutes(minutes);
            }
            let stored = checklists.iter().flat_map(serde_json::to_value).collect();
            for what in [
                Observation::Episodes(self.last.episodes.clone()),
                Observation::Checklists(stored),
            ] {
                state.apply(Observed { at: ago(0), what });
            }
            self.last = Snapshot::new(state.clone(), ago(0), Arc::default());
        }
        self
    }

    fn checklist(&self) -> &Checklist {
        &self.last.diagnosis.checklists[0]
    }

    fn progress(&self) -> Vec<Tick> {
        (0..self.checklist().records.len())
            .map(|at| self.checklist().progress(at))
            .collect()
    }

    fn root(&self) -> Option<&str> {
        self.last.diagnosis.root().map(|root| root.rule.id)
    }
}

fn step(command: &'static str, done: Sign) -> FixStep {
    FixStep::change("Do it.", Command::shell(command, &[], "")).until(done)
}

fn crashing() -> World {
    World::openshift().crash(API_SERVER, "master-0", "Error: unknown flag: --a")
}

fn at_revision(world: World, latest: i64, on_master_0: i64) -> World {
    let statuses = [json!({"nodeName": "master-0", "currentRevision": on_master_0})];
    let status = json!({"latestAvailableRevision": latest, "nodeStatuses": statuses});
    world.patch(Kind::KubeApiServer, "cluster", json!({"status": status}))
}

fn overridden() -> Run {
    let removed = Sign::Field {
        object: ObjectId::new(Kind::KubeApiServer, "", "cluster"),
        pointer: "/spec/unsupportedConfigOverrides".to_owned(),
        value: None,
    };
    let revision = |node: Option<&str>| Sign::Revision {
        operand: "kube-apiserver",
        after: 7,
        node: node.map(str::to_owned),
    };
    let spec = json!({"spec": {"unsupportedConfigOverrides": {"a": 1}}});
    Run::offering(
        crashing().patch(Kind::KubeApiServer, "cluster", spec),
        [
            step("copy", Sign::Unseen),
            step("patch", removed),
            step("wait", revision(None)),
            step("wait more", revision(Some("master-0"))),
        ],
    )
}

#[test]
fn steps_tick_themselves_and_what_is_left_of_the_cause_is_no_new_incident() {
    let mut run = overridden();
    assert_eq!(run.progress(), [Waiting; 4]);

    run.then(crashing());
    assert_eq!(run.progress(), [Passed, Done, Next, Waiting]);
    assert_eq!(
        (run.root(), run.last.diagnosis.banner()),
        (None, Banner::Checking)
    );
    assert_eq!(run.last.diagnosis.verdict, Verdict::Unknown);

    run.then(at_revision(crashing(), 8, 7));
    assert_eq!(run.progress(), [Passed, Done, Done, Next]);
    assert_eq!(run.checklist().fixed, None);

    run.then(at_revision(World::openshift(), 8, 8));
    assert_eq!(run.progress(), [Passed, Done, Done, Done]);
    assert!(run.checklist().fixed.is_some());
    assert_eq!(run.last.episodes.len(), 1);
}

#[test]
fn it_is_not_fixed_while_a_symptom_passes_for_a_restart() {
    let mut run = overridden();
    let mended = || at_revision(World::openshift(), 8, 8);
    let restarting = mended().probed(ready(), [unready("shutdown"), ready(), ready()]);
    run.then(crashing()).then(restarting);
    assert_eq!((run.root(), run.checklist().fixed), (None, None));
    assert!(run.then(mended()).checklist().fixed.is_some());
}

#[test]
fn what_no_step_explains_still_alarms() {
    let mut run = overridden();
    run.then(crashing())
        .then(crashing().node_down("master-2", 3));
    assert_eq!(run.last.diagnosis.verdict, Verdict::Critical);
    assert!(run.checklist().is_under_way());
}

#[test]
fn an_expected_outage_that_outlasts_its_time_alarms_again() {
    let mut run = overridden();
    run.then(crashing()).after(60, crashing());
    assert_eq!(run.last.diagnosis.verdict, Verdict::Critical);
    assert!(run.checklist().is_overdue);
}

#[test]
fn what_is_stale_is_never_done() {
    let mut run = overridden();
    let stale = at_revision(crashing(), 8, 8).stale_since(Scope::all(Kind::KubeApiServer), 0);
    run.then(crashing()).then(stale);
    assert_eq!(run.progress(), [Passed, Done, Unknown, Waiting]);
}

#[test]
fn a_step_excuses_what_it_disturbs_only_once_it_is_begun() {
    let run = || {
        let restart =
            step("restart", Sign::Unseen).disturbing([Part::ApiServer("master-1".to_owned())]);
        Run::offering(World::kubeadm().pod_webhook("Fail"), [restart])
    };
    let away = || World::kubeadm().probed(ready(), [ready(), refused(), ready()]);
    assert_eq!(run().then(away()).root(), Some("apiserver.down"));
    let begun = || away().observe(Observation::Copied("restart".to_owned()));
    assert_eq!(run().then(begun()).root(), None);
    let mistyped = begun().crash(API_SERVER, "master-1", "Error: unknown flag: --a");
    assert_eq!(run().then(mistyped).root(), Some("config.setting-refused"));
}

#[test]
fn a_cause_that_passes_by_itself_was_not_fixed() {
    let mut run = Run::offering(crashing(), [step("restart", Sign::Cleared)]);
    assert_eq!(run.then(World::openshift()).last.diagnosis.checklists, []);
}

#[test]
fn a_bypass_is_remembered_until_it_is_undone() {
    let policy = |value: &str| Sign::Field {
        object: ObjectId::new(Kind::MutatingWebhooks, "", "injector"),
        pointer: "/webhooks/0/failurePolicy".to_owned(),
        value: Some(value.to_owned()),
    };
    let bypass = FixStep {
        bypass_until: Some(policy("Fail")),
        ..step("patch", policy("Ignore"))
    };
    let mut run = Run::offering(World::kubeadm().pod_webhook("Fail"), [bypass]);
    let served = |policy| World::kubeadm().served_webhook(policy);
    run.then(served("Ignore")).after(600, served("Ignore"));
    assert_eq!(run.checklist().bypasses().count(), 1);
    run.then(served("Fail"));
    let mut left = run
        .last
        .diagnosis
        .checklists
        .iter()
        .flat_map(Checklist::bypasses);
    assert!(left.next().is_none());
}

#[test]
fn the_cure_ticks_no_change_that_comes_after_the_step_that_brought_it() {
    let runs = || Sign::Runs(Program::ApiServer, "master-0".to_owned());
    let steps = [
        step("start", runs()),
        step("promote", Sign::Unseen),
        step("restart", runs()),
    ];
    let mut run = Run::offering(crashing(), steps);
    run.then(World::openshift());
    assert_eq!(run.progress(), [Done, Next, Waiting]);
    assert!(run.checklist().fixed.is_some());
    run.then(World::openshift().observe_at(
        ago(0) + Span::seconds(1),
        Observation::Copied("restart".to_owned()),
    ));
    assert_eq!(run.progress(), [Done, Passed, Done]);
}
