use proptest::prelude::*;

use super::*;
use crate::{
    model::{Presence, health::Health},
    testing::{ago, json, known, seeded},
};

fn fold(observations: impl IntoIterator<Item = Observation>) -> ClusterState {
    let mut state = ClusterState::default();
    observations
        .into_iter()
        .for_each(|what| state.apply(Observed { at: ago(0), what }));
    state
}

fn pod(path: &str) -> Arc<Object> {
    Arc::new(known(Kind::Pod, path, json!({})))
}

fn listed(scope: &Scope, objects: Vec<Arc<Object>>) -> Observation {
    Observation::Listed {
        scope: scope.clone(),
        objects,
        as_of: None,
        problem: None,
    }
}

#[test]
fn only_a_fresh_list_can_say_that_something_is_absent() {
    let scope = Scope::within(Kind::Pod, "a");
    let marked = |state| Observation::source(SourceId::Objects(scope.clone()), state, None);
    let is_absent = |state: ClusterState, namespace| {
        matches!(state.presence(&Kind::Pod, namespace, "x"), Presence::Absent)
    };
    assert!(is_absent(fold([listed(&scope, vec![])]), "a"));
    assert!(!is_absent(fold([listed(&scope, vec![])]), "b"));
    assert!(!is_absent(
        fold([marked(SyncState::Loading), Observation::Seen(pod("a/y"))]),
        "a"
    ));
    for state in [
        SyncState::Stale,
        SyncState::Forbidden,
        SyncState::NotCaptured,
    ] {
        assert!(
            !is_absent(fold([listed(&scope, vec![]), marked(state)]), "a"),
            "{state:?}"
        );
    }
}

#[test]
fn a_relist_replaces_only_its_own_scope() {
    let [a, b] = ["a", "b"].map(|namespace| Scope::within(Kind::Pod, namespace));
    let state = fold([
        listed(&a, vec![pod("a/old")]),
        listed(&b, vec![pod("b/other")]),
        listed(&a, vec![pod("a/new")]),
    ]);
    assert_eq!(
        state.all(&Kind::Pod).map(Object::name).collect::<Vec<_>>(),
        ["new", "other"]
    );
}

#[test]
fn dropping_a_scope_keeps_what_another_still_covers() {
    let (wide, narrow) = (
        Scope::within(Kind::Pod, "a"),
        Scope::within(Kind::Pod, "a").named("x"),
    );
    let state = fold([
        listed(&wide, vec![pod("a/x"), pod("a/y")]),
        listed(&narrow, vec![pod("a/x")]),
        Observation::Dropped(SourceId::Objects(wide)),
    ]);
    assert_eq!(
        state.all(&Kind::Pod).map(Object::name).collect::<Vec<_>>(),
        ["x"]
    );
}

#[test]
fn an_object_that_comes_and_goes_without_pause_leaves_the_rest_of_the_timeline() {
    let [once, often] = ["a", "b"].map(|name| Arc::new(known(Kind::ApiService, name, json!({}))));
    let storm = (0..MAX_TRANSITIONS).flat_map(|_| {
        [
            Observation::Seen(often.clone()),
            Observation::Gone(often.id.clone()),
        ]
    });
    let state = fold([Observation::Seen(once)].into_iter().chain(storm));
    let told: Vec<_> = state
        .other_facts
        .transitions
        .iter()
        .map(|own| format!("{} {}", own.subject, own.text))
        .collect();
    assert_eq!(
        told,
        [
            "apiservice/a created",
            "apiservice/b created",
            "apiservice/b deleted"
        ]
    );
}

#[test]
fn a_storm_of_events_is_capped_and_says_so() {
    let event = |nth: i64| {
        known(
            Kind::Event,
            &format!("a/{nth}"),
            json!({"lastTimestamp": ago(6000 - nth)}),
        )
    };
    let state = fold((0..6000).map(|nth| Observation::Seen(Arc::new(event(nth)))));
    assert!(
        state.all(&Kind::Event).count() <= MAX_EVENTS
            && state.find(&Kind::Event, "a", "5999").is_some()
    );
    assert_eq!(state.other_facts.notices.len(), 1);
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn tallies_match_the_objects_through_any_changes_and_a_keyframe(
        changes in prop::collection::vec((0..4_usize, 0..5_usize), 0..30),
    ) {
        let kind = Kind::new("Widget", "a.test");
        let state = fold(changes.into_iter().map(|(name, change)| {
            let phase = ["Ready", "Failed", "Pending"][change % 3];
            let widget = Arc::new(known(kind.clone(), &name.to_string(), json!({"status": {"phase": phase}})));
            match change {
                3 => Observation::Gone(widget.id.clone()),
                4 => listed(&Scope::all(kind.clone()), vec![widget]),
                _ => Observation::Seen(widget),
            }
        }));
        let restored = ClusterState::from(state.keyframe(ago(0)));
        prop_assert_eq!(&restored.other_facts, &state.other_facts);
        for state in [state, restored] {
            let healths = || state.all(&kind).map(|widget| widget.assessment.as_ref().unwrap().health);
            let count = |health| healths().filter(|found| *found == health).count();
            prop_assert_eq!(Health::ALL.map(|health| state.tally(&kind).of(health)), Health::ALL.map(count));
            prop_assert_eq!(state.unwell(&kind).count(), count(Health::Degraded) + count(Health::Progressing));
        }
    }
}

#[test]
fn a_machine_that_is_renamed_replaces_its_earlier_reading() {
    use crate::model::machine::MachineOrigin;
    let names = |origin: MachineOrigin| {
        let read = |name: &str| {
            let machine = Machine {
                name: name.to_owned(),
                origin: origin.clone(),
                ..Machine::default()
            };
            Observation::Machine(Arc::new(machine))
        };
        let state = fold([read("old"), read("new")]);
        Vec::from_iter(state.machines().map(|machine| machine.name.clone()))
    };
    assert_eq!(names(MachineOrigin::ThisMachine), ["new"]);
    assert_eq!(names(MachineOrigin::Copy), ["new", "old"]);
}

#[test]
fn what_a_machine_lacked_is_forgotten_when_it_is_read_whole() {
    let reading = |gaps: &[&str]| {
        Observation::Machine(Arc::new(Machine {
            name: "master-0".to_owned(),
            gaps: gaps.iter().map(|gap| (*gap).to_owned()).collect(),
            ..Machine::default()
        }))
    };
    let notices = |last| {
        fold([reading(&["crictl ps"]), reading(last)])
            .notices()
            .len()
    };
    assert_eq!([notices(&["crictl ps"]), notices(&[])], [1, 0]);
}
