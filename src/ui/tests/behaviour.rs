use proptest::prelude::*;

use super::*;
use crate::model::{
    probe::{Probe, ProbeTarget},
    text,
};

#[track_caller]
fn assert_shows(screen: &str, text: &str) {
    assert!(screen.contains(text), "no {text:?} in:\n{screen}");
}

fn refused_just_now(target: &ProbeTarget) -> Probe {
    let earlier = healthy()
        .state()
        .probes(target)
        .unwrap()
        .latest
        .clone()
        .unwrap();
    Probe {
        started: ago(0),
        outcome: refused(),
        ..earlier
    }
}

fn row_of(screen: &str, text: &str) -> usize {
    screen.lines().position(|line| line.contains(text)).unwrap()
}

/// The banner's text, without its frame, its labels' padding or its line breaks.
fn squeezed(screen: &str) -> String {
    screen.replace(['│', '┃', ' ', '\n'], "")
}

#[test]
fn the_overviews_regions_stay_in_place_until_there_is_a_fix_to_show() {
    for (width, height) in [(80, 24), (160, 45)] {
        let rows = [healthy(), healthy().crash(API_SERVER, "master-1", "")].map(|world| {
            let screen = screen_at(&mut open(world.snapshot()), width, height);
            ["clients", "master-2  ", "Reboot a master?", "API p99"]
                .map(|text| row_of(&screen, text))
        });
        assert_eq!(rows[0], rows[1]);
    }
}

#[test]
fn a_long_cause_its_command_and_its_warning_are_wrapped_and_never_cut() {
    let last_words = format!("Error: unknown flag: --{}", "a-very-long-flag-".repeat(15));
    let snapshot = healthy()
        .crash(API_SERVER, "master-0", &last_words)
        .snapshot();
    let root = snapshot.diagnosis.root().unwrap().clone();
    let screen = squeezed(&screen_at(&mut open(snapshot), 80, 24));
    assert_shows(&screen, &squeezed(&root.summary));
    assert_shows(&screen, &squeezed(&root.next[0].command));
    assert_shows(&screen, &squeezed(&root.advice.avoid[0]));
}

#[test]
fn like_symptoms_fold_into_one_row() {
    let screen = screen_at(&mut open(sick().snapshot()), 160, 45);
    assert_shows(&screen, "2 operators are unhealthy: ");
}

#[test]
fn a_quotation_keeps_its_capitals() {
    let shouting = healthy().condition(
        Kind::ClusterOperator,
        "console",
        "Degraded=True",
        "CRITICAL WARNING",
        9,
    );
    assert_shows(&screen(shouting, ""), "CRITICAL WARNING");
}

#[test]
fn a_first_failed_probe_is_checking_and_not_healthy() {
    let probe = refused_just_now(&ProbeTarget::Backend("127.0.0.10:6443".into()));
    let screen = screen(healthy().observe(Observation::Probe(Box::new(probe))), "");
    assert_shows(&screen, "CHECKING");
    assert!(
        !screen.contains("HEALTHY") && !screen.contains("Yes"),
        "{screen}"
    );
}

#[test]
fn a_planned_restart_puts_no_cross_under_healthy() {
    let probe = refused_just_now(&ProbeTarget::Endpoint);
    let world = healthy().probed(ready(), [unready("shutdown"), ready(), ready()]);
    let screen = screen(world.observe(Observation::Probe(Box::new(probe))), "");
    assert_shows(&screen, "HEALTHY");
    assert_shows(&screen, "● refused");
    assert!(!screen.contains('✖'), "{screen}");
}

#[test]
fn escape_sequences_are_shown_as_text() {
    let hostile = || healthy().crash(API_SERVER, "master-0", "Error: \x1b]0;owned\x07\u{202e}");
    for keys in ["", "\n", "\n\n", "l"] {
        let screen = screen(hostile(), keys);
        assert_shows(&squeezed(&screen), "\\x1b]0;owned");
        assert!(
            !screen.replace('\n', "").contains(text::is_unsafe),
            "{screen}"
        );
    }
}

#[test]
fn the_walkthrough_has_its_answers_on_the_first_screen_and_says_the_cause_once() {
    let screen = screen(sick(), "\n");
    let rows = [" Cause  ", " Caution  "].map(|label| row_of(&screen, label));
    assert!(rows.is_sorted(), "{screen}");
    assert_eq!(
        screen.matches("master-1 stopped reporting").count(),
        1,
        "{screen}"
    );
}

fn overridden() -> World {
    let spec = json!({"spec": {"unsupportedConfigOverrides": {"a": 1}}});
    healthy().patch(Kind::KubeApiServer, "cluster", spec).crash(
        API_SERVER,
        "master-0",
        "Error: unknown flag: --a",
    )
}

#[test]
fn the_fix_is_in_view_on_a_small_screen_and_in_every_report() {
    use crate::report::{chat, markdown, summary};
    let snapshot = overridden().snapshot();
    let fix = snapshot.diagnosis.findings[0].advice.fix.clone().unwrap();
    let first = fix.steps[0].command.as_deref().unwrap();
    let handover = markdown::render(&summary::handover(&snapshot));
    for output in [
        screen(overridden(), ""),
        screen(overridden(), "\n"),
        handover,
    ] {
        assert_shows(&squeezed(&output), &squeezed(first));
        assert_shows(&output, "untried");
    }
    assert_shows(&chat::summary(&snapshot), &format!("Fix: {}", fix.title));
}

#[test]
fn copying_goes_through_a_fix_whatever_is_looked_at_meanwhile() {
    let mut app = open(overridden().snapshot());
    let fix = app.snapshot().diagnosis.findings[0]
        .advice
        .fix
        .clone()
        .unwrap();
    for (keys, step) in ["c", "71c", "2c"].into_iter().zip(fix.steps) {
        assert_eq!(press(&mut app, keys), step.command.map(Effect::Copy));
    }
}

/// Its fix has nine steps, some with commands of several hundred characters.
fn with_a_member_to_replace() -> World {
    let mut world = kubeadm();
    for at in 0..3 {
        let args = [
            format!("--name=master-{at}"),
            format!("--initial-advertise-peer-urls=https://127.0.0.1{at}:2380"),
            "--data-dir=/var/lib/etcd".to_owned(),
        ];
        let spec = json!({"spec": {"containers": [{"name": "etcd", "args": args}]}});
        world = world.patch(Kind::Pod, &format!("kube-system/etcd-master-{at}"), spec);
    }
    let last_words = "panic: assertion failed: Page expected to be: 778, but self identifies as 1301414407845093877";
    world.crash(ETCD, "master-1", last_words)
}

#[test]
fn each_step_of_a_long_fix_is_whole_on_a_small_screen_when_it_is_due() {
    let mut app = open(with_a_member_to_replace().snapshot());
    let fix = app.snapshot().diagnosis.checklists[0].fix.clone();
    assert_eq!(fix.steps.len(), 9);
    press(&mut app, "2");
    let mut screens = Vec::new();
    for step in fix.steps {
        assert_eq!(press(&mut app, "c"), step.command.clone().map(Effect::Copy));
        app.message = None;
        let screen = screen_at(&mut app, 80, 24);
        for text in [&fix.title, &step.action, &step.command.unwrap()] {
            assert!(
                squeezed(&screen).contains(&squeezed(text)),
                "no {text:?} in:\n{screen}"
            );
        }
        screens.push(screen);
    }
    insta::assert_snapshot!(
        "long_fix",
        [0, 1, 5].map(|at| screens[at].as_str()).join("\n")
    );
}

#[test]
fn a_note_is_typed_corrected_and_dropped_like_a_filter() {
    let mut app = open(healthy().snapshot());
    press(&mut app, "tpagez");
    app.handle(&Event::Key(KeyCode::Backspace.into()));
    app.handle(&Event::Paste("d Ann\x1b".to_owned()));
    assert_eq!(
        press(&mut app, "\n"),
        Some(Effect::Note("paged Ann".to_owned()))
    );
    assert_eq!(press(&mut app, "tnever mind\x1b"), None);
    assert_eq!(press(&mut app, "q"), Some(Effect::Quit));
}

#[test]
fn an_earlier_fix_does_not_say_fixed_beside_a_new_incident() {
    let mut snapshot = World::kubeadm().pod_webhook("Fail").snapshot();
    let mut earlier = snapshot.diagnosis.checklists[0].clone();
    (earlier.started, earlier.fixed) = (Some(ago(3)), Some(ago(2)));
    snapshot.diagnosis.checklists.push(earlier);
    let screen = screen_at(&mut open(snapshot), 160, 45);
    assert!(
        screen.contains("CRITICAL") && !screen.contains("Fixed at"),
        "{screen}"
    );
}

#[test]
fn masters_are_read_only_after_a_yes() {
    let destinations = |all: &[&str]| {
        Some(Effect::ReadMachines(
            all.iter().map(|text| text.parse().unwrap()).collect(),
        ))
    };
    let mut app = open(sick().snapshot());
    assert_eq!(press(&mut app, "m"), None);
    assert_shows(&screen_at(&mut app, 80, 24), "read these masters?");
    assert_eq!(press(&mut app, "\x1b\n\x1b"), None);
    assert_eq!(press(&mut app, "m-oProxyCommand=x\n"), None);
    assert_shows(&screen_at(&mut app, 80, 24), "That is no destination");
    assert_eq!(
        press(&mut app, "\x1bmroot@\n"),
        destinations(&["root@127.0.0.10", "root@127.0.0.11", "root@127.0.0.12"])
    );
    app.machines_were_read(&["cannot read the machine root@127.0.0.10: ssh failed".to_owned()]);
    assert_shows(&screen_at(&mut app, 80, 24), "ssh failed");
    assert_eq!(
        press(&mut app, "\x1bmy\n"),
        destinations(&["core@127.0.0.10", "core@127.0.0.11", "core@127.0.0.12"])
    );
}

#[test]
fn a_capture_reads_no_master() {
    let mut app = open(World::openshift().node_down("master-1", 14).snapshot());
    assert_eq!(press(&mut app, "m\n"), None);
}

#[test]
fn the_sites_runbook_stands_beside_the_cause_in_every_output() {
    use crate::report::{chat, markdown, summary};
    let link = "https://wiki.test/nodes";
    let world = || {
        let mut world = sick();
        world.settings.runbooks.insert("node.*".into(), link.into());
        world
    };
    let snapshot = world().snapshot();
    for output in [
        screen(world(), ""),
        screen(world(), "2"),
        chat::summary(&snapshot),
        markdown::render(&summary::check(&snapshot)),
        markdown::render(&summary::handover(&snapshot)),
    ] {
        for words in [link, "Runbook", "Fix", "Caution", "Do not restart"] {
            assert_shows(&output, words);
        }
    }
}

#[test]
fn evidence_from_a_stale_source_says_so() {
    let world = sick().stale_since(Scope::all(Kind::Node), 3);
    assert_shows(&screen(world, "2\n"), "stale: last read 3m ago");
}

#[test]
fn the_path_has_no_tick_for_what_can_no_longer_be_seen() {
    let world = World::openshift()
        .stale_since(Scope::all(Kind::Node), 3)
        .probed(timed_out(), [timed_out(), timed_out(), timed_out()]);
    assert_shows(&screen(world, ""), "? API servers ─▶ ? etcd");
}

#[test]
fn the_demo_says_what_to_press() {
    let mut app = App::new(
        Arc::new(sick().snapshot()),
        Travel::new(Mode::Demo),
        Theme::default(),
    );
    assert_shows(&screen_at(&mut app, 80, 24), "Press Enter to see why");
    press(&mut app, "\n");
    assert_shows(&screen_at(&mut app, 80, 24), "Enter shows the evidence");
}

#[test]
fn steps_that_cannot_apply_are_hidden() {
    let screen = screen_at(&mut open(managed().snapshot()), 160, 45);
    assert_shows(&screen, "Cluster DNS");
    assert!(
        !screen.contains("Operators") && !screen.contains("Revisions"),
        "{screen}"
    );
}

#[test]
fn a_kubelet_outside_the_skew_has_no_tick() {
    let newer = json!({"status": {"nodeInfo": {"kubeletVersion": "v1.32.0"}}});
    let mut app = open(kubeadm().patch(Kind::Node, "worker-0", newer).snapshot());
    press(&mut app, "6");
    let screen = screen_at(&mut app, 160, 45);
    assert_shows(&screen, "▲ 1.32.0");
    assert_shows(&screen, "✔ 1.31.4");
}

#[test]
fn the_cursor_stays_on_its_finding_when_a_worse_one_arrives() {
    let unmanaged = || {
        healthy().patch(
            Kind::Etcd,
            "cluster",
            json!({"spec": {"managementState": "Unmanaged"}}),
        )
    };
    let mut app = open(unmanaged().snapshot());
    press(&mut app, "k");
    screen_at(&mut app, 80, 24);
    app.set_latest(Arc::new(unmanaged().node_down("master-2", 3).snapshot()));
    screen_at(&mut app, 80, 24);
    assert_eq!(
        press(&mut app, "c"),
        Some(Effect::Copy(
            r#"oc patch etcd cluster --type merge -p '{"spec":{"managementState":"Managed"}}'"#
                .into()
        ))
    );
}

#[test]
fn copying_a_command_that_changes_the_cluster_says_so() {
    let overrides = json!({"spec": {"unsupportedConfigOverrides": {"v": 2}}});
    let world = healthy()
        .patch(Kind::KubeApiServer, "cluster", overrides)
        .crash(API_SERVER, "master-0", "Error: unknown flag: --v");
    let mut app = open(world.snapshot());
    assert!(press(&mut app, "c").is_some());
    assert!(!app.message.as_ref().unwrap().contains("CHANGES"));
    let Some(Effect::Copy(command)) = press(&mut app, "c") else {
        panic!("nothing was copied")
    };
    assert_shows(&command, "oc patch kubeapiserver");
    assert_shows(app.message.as_ref().unwrap(), "CHANGES THE CLUSTER");
}

#[test]
fn one_key_copies_the_summary() {
    let mut app = open(sick().snapshot());
    let Some(Effect::Copy(summary)) = press(&mut app, "C") else {
        panic!("nothing was copied")
    };
    assert_shows(&summary, "master-1 stopped reporting");
}

#[test]
fn yaml_can_be_searched() {
    assert_shows(&screen(sick(), "y/Unknown\n"), "NodeStatusUnknown");
}

#[test]
fn a_filter_keeps_the_rows_that_match() {
    let filtered = screen(sick(), "3/console\n");
    assert!(
        filtered.contains("console") && !filtered.contains("kube-scheduler"),
        "{filtered}"
    );
}

#[test]
fn an_open_log_is_asked_for() {
    let mut app = open(sick().snapshot());
    press(&mut app, "4jl");
    let pods: Vec<_> = app.wants().logs.into_keys().map(|log| log.pod).collect();
    assert_eq!(pods, ["kube-apiserver-master-0"]);
}

#[test]
fn a_log_shows_level_and_message_and_can_show_errors_only() {
    let long = format!(
        r#"{{"level":"error","msg":"lost {}the end"}}"#,
        "again ".repeat(20)
    );
    let world = || {
        healthy()
            .log(
                API_SERVER,
                "master-0",
                r#"{"level":"info","msg":"serving"}"#,
                1,
            )
            .log(API_SERVER, "master-0", &long, 1)
    };
    let all = screen(world(), "4jl");
    for text in ["INFO  serving", "ERROR lost again", "the end"] {
        assert_shows(&all, text);
    }
    assert!(!screen(world(), "4jlf").contains("serving"));
    assert!(!screen(world(), "4jlw").contains("the end"));
    assert_shows(
        &screen(world(), "4jlr"),
        r#"{"level":"info","msg":"serving"}"#,
    );
}

#[test]
fn a_long_timeline_is_built_as_far_as_it_is_read() {
    let event = |world: World, at: i64| {
        world.event(
            Kind::Pod,
            &format!("shop/pod-{at}"),
            "BackOff",
            &format!("number {at}."),
            at,
        )
    };
    let mut app = open((1..=900).fold(healthy(), event).snapshot());
    press(&mut app, "7");
    screen_at(&mut app, 80, 24);
    assert!(app.view.panes.iter().any(|pane| pane.unbuilt > 500));
    for (keys, shown) in [
        ("j".repeat(299), "number 300."),
        ("G".into(), "number 900."),
        ("g/number 800".into(), "number 800."),
    ] {
        press(&mut app, &keys);
        assert_shows(&screen_at(&mut app, 80, 24), shown);
    }
}

#[test]
fn an_alert_opens_its_step_without_any_monitoring() {
    let mut app = open(sick().snapshot());
    app.open_on_alert("KubeClientCertificateExpiration");
    assert_shows(&screen_at(&mut app, 80, 24), "Has a certificate expired");
}

#[test]
fn stepping_back_shows_the_past_and_one_key_returns() {
    let mut app = open(sick().snapshot());
    app.travel.span = Some((ago(30), ago(0)));
    press(&mut app, "[[");
    assert!(
        app.travel
            .position
            .is_some_and(|position| position < ago(0))
    );
    app.set_past(Some(Arc::new(healthy().snapshot())));
    let past = screen_at(&mut app, 80, 24);
    assert_shows(&past, "the past");
    assert_shows(&past, "HEALTHY");
    press(&mut app, "0");
    assert_shows(&screen_at(&mut app, 80, 24), "CRITICAL");
}

#[test]
fn an_incident_is_remembered_and_enter_goes_back_to_it() {
    let mut episodes = sick().snapshot().episodes;
    episodes[0].diagnosed_at = ago(12);
    episodes[0].ended = Some(ago(9));
    episodes[0].past_outages = Span::seconds(40);
    let mut app = open(
        healthy()
            .observe(Observation::Episodes(episodes))
            .snapshot(),
    );
    app.travel.span = Some((ago(30), ago(0)));
    assert_shows(
        &screen_at(&mut app, 80, 24),
        "over after 5m, API down 40s  master-1 stopped",
    );
    press(&mut app, "G\n");
    assert_eq!(app.travel.position, Some(ago(12)));
}

#[test]
fn ascii_mode_draws_nothing_else() {
    let theme = Theme {
        ascii: true,
        ..Theme::default()
    };
    let mut app = App::new(Arc::new(sick().snapshot()), Travel::new(Mode::Live), theme);
    for key in "1234567v?".chars() {
        press(&mut app, &key.to_string());
        assert!(screen_at(&mut app, 160, 45).is_ascii());
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn any_keys_on_any_state_at_any_size_show_the_verdict(
        which in 0..5_usize,
        keys in "[1-7jkgGJK\n\t\x1b/ldDyvi?cCafwr\\[\\]<> nN漢]{0,12}",
        width in 0..200_u16,
        height in 0..60_u16,
    ) {
        let wide = || World::kubeadm().extension().widget("漢字", json!({"status": {"phase": "失敗 Failed"}}));
        let snapshot = [sick, healthy, managed, wide, || healthy().upgrading(200)][which]().snapshot();
        let word = snapshot.diagnosis.banner().word();
        let mut app = open(snapshot);
        for key in keys.chars() {
            press(&mut app, &key.to_string());
            let screen = screen_at(&mut app, width, height);
            prop_assert!(width < 12 || height == 0 || screen.contains(word), "{}", screen);
        }
    }
}
