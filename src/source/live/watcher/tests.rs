//! The watcher's state machine, on a paused clock.

use std::time::Duration;

use serde_json::{Value, json};

use super::machine::{Next, Pause, Reply, Report, Request, Signal, StateMachine};
use crate::{
    model::{
        Kind,
        probe::{Failure, FailureKind, Layer},
        wants::Want,
    },
    source::live::{client::Error, list::Freshness},
};

fn listed() -> Reply {
    Reply::Listed(Some("7".to_owned()))
}

fn status(json: Value) -> Reply {
    Reply::Failed(Error::Status(serde_json::from_value(json).unwrap()))
}

fn code(code: u16) -> Reply {
    status(json!({"code": code}))
}

fn broken() -> Reply {
    Reply::Failed(Failure::new(Layer::Http, FailureKind::Closed, "reset").into())
}

fn endless() -> Reply {
    Reply::Failed(Error::Endless("no end".to_owned()))
}

fn times(count: usize, outcome: impl Fn() -> Reply) -> Vec<Reply> {
    std::iter::repeat_with(outcome).take(count).collect()
}

fn after_a_list(outcomes: Vec<Reply>) -> Vec<Reply> {
    std::iter::once(listed()).chain(outcomes).collect()
}

fn watch() -> Request {
    Request::Watch("7".to_owned())
}

fn list_again() -> Request {
    Request::List(Freshness::NotOlderThan("7".to_owned()))
}

const FIRST_LIST: Request = Request::List(Freshness::AnyCache);

fn length(pause: &Pause) -> Duration {
    match pause {
        Pause::None => Duration::ZERO,
        Pause::Retry(length) | Pause::Fixed(length) | Pause::UntilDefined(length) => *length,
    }
}

fn answer(machine: &mut StateMachine, outcome: Reply) -> Next {
    machine.send();
    machine.next(outcome)
}

#[derive(Debug, PartialEq)]
enum Said {
    Nothing,
    Stale,
    Forbidden,
    NotServed,
}

#[tokio::test(start_paused = true)]
async fn each_history_leads_to_its_report_pause_and_request() {
    use Said::{Forbidden, NotServed, Nothing, Stale};
    let nodes = || StateMachine::new(Kind::Node, Want::MASTERS);
    let leases = || StateMachine::new(Kind::Lease, Want::POLLED);
    let operators = || StateMachine::new(Kind::ClusterOperator, Want::MASTERS);
    let widgets = || StateMachine::new(Kind::new("Widget", "shop.test"), Want::BULK);
    let filling = || status(json!({"code": 429, "message": "storage is (re)initializing"}));
    let busy =
        |seconds: u32| status(json!({"code": 429, "details": {"retryAfterSeconds": seconds}}));
    let restored = status(
        json!({"code": 504, "details": {"causes": [{"reason": "ResourceVersionTooLarge"}]}}),
    );
    let garbled = Reply::Failed(Error::malformed("no event"));
    let unversioned = Reply::Listed(None);
    let forbidden_then = |last| vec![code(403), code(403), code(403), last];
    let unwatchable = || after_a_list(times(4, || code(403)));
    let then = |mut outcomes: Vec<Reply>, last| {
        outcomes.push(last);
        outcomes
    };
    let from_etcd = || Request::List(Freshness::FromEtcd);

    // The name, the machine and the outcomes; then the last report, the last pause in seconds, and the next request.
    #[rustfmt::skip]
    let table = [
        ("a list is watched", nodes(), vec![listed()], Nothing, 0.0..=0.0, watch()),
        ("or polled", leases(), vec![listed()], Nothing, 120.0..=180.0, list_again()),
        ("no version, no watch", nodes(), vec![unversioned], Nothing, 60.0..=90.0, from_etcd()),
        ("a watch is resumed", nodes(), vec![listed(), Reply::WatchEnded], Nothing, 0.1..=0.15, watch()),
        ("one break is no news", nodes(), vec![listed(), broken()], Nothing, 0.5..=0.75, watch()),
        ("two are", nodes(), after_a_list(times(2, broken)), Stale, 0.5..=0.75, watch()),
        ("breaks back off", nodes(), times(20, broken), Stale, 30.0..=45.0, FIRST_LIST),
        ("expired", nodes(), vec![listed(), code(410)], Stale, 0.1..=0.15, list_again()),
        ("expired, and can wait", widgets(), vec![listed(), code(410)], Stale, 0.1..=20.15, list_again()),
        ("expired again", nodes(), vec![listed(), code(410), listed(), code(410)], Stale, 0.2..=0.3, list_again()),
        ("an event is garbled", nodes(), vec![listed(), garbled], Stale, 0.1..=0.15, list_again()),
        ("etcd was restored", nodes(), vec![listed(), restored], Stale, 0.1..=0.15, from_etcd()),
        ("a storm", widgets(), vec![listed(), Reply::Storm, listed()], Nothing, 15.0..=22.5, list_again()),
        ("one 403 is not believed", nodes(), vec![code(403)], Nothing, 0.1..=0.15, FIRST_LIST),
        ("three are", nodes(), times(3, || code(403)), Forbidden, 600.0..=900.0, FIRST_LIST),
        ("the API may be absent", operators(), times(3, || code(403)), Nothing, 0.0..=0.0, Request::CheckGroup),
        ("and is", operators(), forbidden_then(code(404)), NotServed, 600.0..=900.0, FIRST_LIST),
        ("or is not", operators(), forbidden_then(Reply::GroupExists), Forbidden, 600.0..=900.0, FIRST_LIST),
        ("no right to watch", nodes(), unwatchable(), Nothing, 0.0..=0.0, list_again()),
        ("so it is polled", nodes(), then(unwatchable(), listed()), Nothing, 60.0..=90.0, list_again()),
        ("in bulk, seldom", widgets(), then(unwatchable(), listed()), Nothing, 600.0..=900.0, list_again()),
        ("not served", operators(), vec![code(404)], NotServed, 600.0..=900.0, FIRST_LIST),
        ("not served yet", widgets(), vec![code(404)], NotServed, 0.2..=0.3, FIRST_LIST),
        ("nor later", widgets(), times(6, || code(404)), NotServed, 60.0..=90.0, FIRST_LIST),
        ("nor ever", widgets(), times(14, || code(404)), NotServed, 600.0..=900.0, FIRST_LIST),
        ("a 404 of a starting server", nodes(), after_a_list(times(5, || code(404))), Nothing, 1.6..=2.4, watch()),
        ("the cache is filling", widgets(), vec![filling()], Nothing, 0.05..=0.075, FIRST_LIST),
        ("and never fills", widgets(), times(6, filling), Stale, 3.2..=4.8, FIRST_LIST),
        ("Retry-After is obeyed", nodes(), vec![busy(7)], Stale, 7.0..=10.5, FIRST_LIST),
        ("within reason", nodes(), vec![busy(86_400)], Stale, 120.0..=180.0, FIRST_LIST),
        ("a list without end", nodes(), vec![endless()], Stale, 60.0..=90.0, FIRST_LIST),
        ("backs off", nodes(), times(9, endless), Stale, 600.0..=900.0, FIRST_LIST),
    ];
    for (name, mut machine, outcomes, said, seconds, request) in table {
        let mut last = None;
        for outcome in outcomes {
            let step = answer(&mut machine, outcome);
            tokio::time::advance(length(&step.pause)).await;
            last = Some(step);
        }
        let last = last.unwrap();
        let reported = match last.report {
            None => Nothing,
            Some(Report::Stale(_)) => Stale,
            Some(Report::Forbidden) => Forbidden,
            Some(Report::NotServed) => NotServed,
            Some(other) => panic!("{name}: {other:?}"),
        };
        assert_eq!(reported, said, "{name}");
        assert!(
            seconds.contains(&length(&last.pause).as_secs_f64()),
            "{name}: {last:?}"
        );
        assert_eq!(machine.send(), request, "{name}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_storm_is_polled_for_four_minutes_and_then_watched_again() {
    let mut machine = StateMachine::new(Kind::ApiService, Want::PLATFORM);
    answer(&mut machine, listed());
    answer(&mut machine, Reply::Storm);
    tokio::time::advance(Duration::from_secs(239)).await;
    answer(&mut machine, listed());
    assert!(!machine.watches());
    tokio::time::advance(Duration::from_secs(1)).await;
    answer(&mut machine, listed());
    assert_eq!(machine.send(), watch());
}

#[tokio::test(start_paused = true)]
async fn a_watch_that_has_worked_starts_the_backoff_over_and_resumes_where_it_was() {
    let mut machine = StateMachine::new(Kind::Node, Want::MASTERS);
    for outcome in after_a_list(times(10, broken)) {
        answer(&mut machine, outcome);
    }
    machine.send();
    machine.watched_to("9".to_owned());
    tokio::time::advance(Duration::from_mins(1)).await;
    let step = machine.next(broken());
    assert!(
        step.report.is_none() && length(&step.pause) < Duration::from_secs(1),
        "{step:?}"
    );
    assert_eq!(machine.send(), Request::Watch("9".to_owned()));
}

#[tokio::test(start_paused = true)]
async fn a_kind_that_was_not_served_is_tried_again_soon_once_it_has_a_crd() {
    let mut machine = StateMachine::new(Kind::ClusterOperator, Want::MASTERS);
    assert!(matches!(
        answer(&mut machine, code(404)).pause,
        Pause::UntilDefined(_)
    ));
    machine.set_has_crd(true);
    assert!(length(&answer(&mut machine, code(404)).pause) < Duration::from_secs(1));
}

#[tokio::test(start_paused = true)]
async fn a_kind_with_an_old_crd_gets_no_quick_tries() {
    let mut machine = StateMachine::new(Kind::ClusterOperator, Want::MASTERS);
    machine.set_has_crd(true);
    machine.set_crd_is_old();
    assert!(length(&answer(&mut machine, code(404)).pause) >= Duration::from_mins(1));
}

#[tokio::test(start_paused = true)]
async fn only_trouble_with_the_server_concerns_the_other_watchers() {
    let signal =
        |outcome| answer(&mut StateMachine::new(Kind::Node, Want::MASTERS), outcome).signal;
    let busy = status(json!({"code": 429, "details": {"retryAfterSeconds": 3}}));
    assert_eq!(signal(busy), Some(Signal::Throttle(Duration::from_secs(3))));
    assert_eq!(signal(broken()), Some(Signal::CheckLink));
    assert_eq!(signal(code(500)), Some(Signal::CheckLink));
    assert_eq!(signal(code(403)), None);
    assert_eq!(signal(endless()), None);
}
