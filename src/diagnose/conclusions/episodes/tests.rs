use super::*;
use crate::testing::{Kind, World, ago, json};

fn second(second: i64) -> Time {
    ago(0) + Span::seconds(second)
}

/// A critical tree. Each finding is `id subject…`, and the first is the root.
fn tree(findings: &[&'static str]) -> Tree {
    let parse = |finding: &'static str| {
        let mut words = finding.split(' ');
        (
            words.next().unwrap(),
            words.map(str::to_owned).collect::<Vec<_>>(),
        )
    };
    let (id, subjects) = parse(findings[0]);
    let all = findings.iter().map(|finding| parse(finding));
    Tree {
        id,
        summary: findings[0].to_owned(),
        subjects,
        is_critical: true,
        since: None,
        findings: all.flat_map(|(id, subjects)| keys(id, &subjects)).collect(),
    }
}

fn at(now: i64, trees: impl Into<Vec<Tree>>) -> Moment<'static> {
    Moment {
        now: second(now),
        trees: trees.into(),
        api_down_since: None,
        is_blind: false,
        probes: None,
    }
}

fn down_since(since: i64, moment: Moment<'static>) -> Moment<'static> {
    Moment {
        api_down_since: Some(second(since)),
        ..moment
    }
}

/// Each episode's summary, start, end and downtime, in seconds.
fn episodes(moments: &[Moment<'static>]) -> Vec<(String, i64, Option<i64>, i64)> {
    let seconds = |time: Time| (time - second(0)).num_seconds();
    let episodes = moments
        .iter()
        .fold(Vec::new(), |episodes, moment| moment.advance(episodes));
    let now = moments.last().unwrap().now;
    let row = |episode: Episode| {
        let downtime = episode.api_downtime(now).num_seconds();
        (
            episode.summary,
            seconds(episode.began),
            episode.ended.map(seconds),
            downtime,
        )
    };
    episodes.into_iter().map(row).collect()
}

#[test]
fn the_cause_outlives_the_symptoms_that_linger_after_it() {
    let story = [
        down_since(0, at(2, [tree(&["endpoint.unreachable"])])),
        down_since(
            0,
            at(
                4,
                [tree(&[
                    "etcd.quorum-lost a b",
                    "endpoint.unreachable",
                    "apiserver.unready c",
                ])],
            ),
        ),
        at(
            40,
            [
                tree(&["apiserver.unready c"]),
                tree(&["endpoint.unreachable"]),
            ],
        ),
        at(42, [tree(&["etcd.member-unhealthy b"])]),
        at(45, []),
    ];
    assert_eq!(
        episodes(&story),
        [("etcd.quorum-lost a b".into(), 0, Some(45), 40)]
    );
}

#[test]
fn an_outage_that_falls_apart_into_new_roots_is_one_incident() {
    let since = |at: i64, finding| Tree {
        since: Some(second(at)),
        ..tree(&[finding])
    };
    let pieces = || {
        [
            since(0, "etcd.member-unhealthy a"),
            since(0, "etcd.member-unhealthy b"),
            since(3, "endpoint.no-backends e"),
        ]
    };
    let story = [
        down_since(0, at(4, [since(0, "etcd.quorum-lost a b")])),
        down_since(0, at(40, pieces())),
        at(42, []),
    ];
    assert_eq!(
        episodes(&story),
        [("etcd.quorum-lost a b".into(), 0, Some(42), 42)]
    );
}

#[test]
fn a_fault_that_spreads_is_named_for_its_worst() {
    let story = [
        at(0, [tree(&["etcd.member-unhealthy a"])]),
        at(600, [tree(&["etcd.quorum-lost a b"])]),
    ];
    assert_eq!(
        episodes(&story),
        [("etcd.quorum-lost a b".into(), 0, None, 0)]
    );
}

#[test]
fn independent_faults_end_separately() {
    let story = [
        at(0, [tree(&["node.not-ready a"])]),
        at(
            10,
            [
                tree(&["webhook.unreachable w"]),
                tree(&["node.not-ready a"]),
            ],
        ),
        at(20, [tree(&["webhook.unreachable w"])]),
    ];
    assert_eq!(
        episodes(&story),
        [
            ("node.not-ready a".into(), 0, Some(20), 0),
            ("webhook.unreachable w".into(), 10, None, 0)
        ]
    );
}

#[test]
fn two_episodes_with_one_cause_become_one() {
    let story = [
        at(
            0,
            [
                tree(&["operator.degraded dns"]),
                tree(&["apiserver.down a"]),
            ],
        ),
        at(
            60,
            [tree(&[
                "node.not-ready a",
                "operator.degraded dns",
                "apiserver.down a",
            ])],
        ),
    ];
    assert_eq!(episodes(&story), [("node.not-ready a".into(), 0, None, 0)]);
}

#[test]
fn only_a_quick_relapse_continues_an_episode() {
    let returning_at = |now| {
        let fault = || [tree(&["apiserver.down a"])];
        episodes(&[at(0, fault()), at(10, []), at(now, fault())]).len()
    };
    assert_eq!([returning_at(20), returning_at(60)], [1, 2]);
}

#[test]
fn nothing_ends_while_too_little_is_known() {
    let story = [
        at(0, [tree(&["node.not-ready a"])]),
        Moment {
            is_blind: true,
            ..at(10, [])
        },
    ];
    assert_eq!(episodes(&story), [("node.not-ready a".into(), 0, None, 0)]);
}

#[test]
fn an_outage_is_counted_against_one_episode() {
    let story = [
        down_since(0, at(5, [tree(&["etcd.quorum-lost a b"])])),
        down_since(
            0,
            at(
                30,
                [
                    tree(&["webhook.unreachable w"]),
                    tree(&["etcd.quorum-lost a b"]),
                ],
            ),
        ),
    ];
    let downtimes: Vec<_> = episodes(&story).iter().map(|episode| episode.3).collect();
    assert_eq!(downtimes, [30, 0]);
}

#[test]
fn a_capture_shows_its_fault_as_an_ongoing_episode() {
    let episodes = World::openshift()
        .node_down("master-1", 14)
        .snapshot()
        .episodes;
    let [episode] = &episodes[..] else {
        panic!("{episodes:?}")
    };
    assert_eq!(
        (episode.id.as_str(), episode.began, episode.ended),
        ("node.not-ready", ago(14), None)
    );
}

#[test]
fn a_healthy_cluster_has_no_episode() {
    let world = World::openshift().add(Kind::Namespace, "shop", json!({}));
    assert_eq!(world.snapshot().episodes, []);
}

#[test]
fn the_record_follows_when_the_same_fault_is_placed_elsewhere() {
    let story = [
        at(
            0,
            [tree(&["etcd.member-unhealthy a", "apiserver.unready c"])],
        ),
        at(
            10,
            [tree(&["etcd.member-unhealthy b", "apiserver.unready c"])],
        ),
        at(60, []),
    ];
    let summaries: Vec<_> = episodes(&story).into_iter().map(|row| row.0).collect();
    assert_eq!(summaries, ["etcd.member-unhealthy b"]);
}

#[test]
fn an_episode_that_was_recorded_under_a_retired_id_gets_its_successor() {
    let recorded = at(0, [tree(&["etcd.data-unusable node/master-0"])]).advance(Vec::new());
    let current = at(0, [tree(&["etcd.data-corrupt node/master-0"])]).advance(Vec::new());
    let migrated = with_current_ids(&recorded[0]);
    assert_eq!(
        (&migrated.id, &migrated.findings),
        (&current[0].id, &current[0].findings)
    );
}
