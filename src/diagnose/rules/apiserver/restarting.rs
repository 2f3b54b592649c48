use crate::diagnose::rules::prelude::*;

static RULE: RuleId = RuleId("apiserver.restarting");

pub fn check(cluster: &Cluster<'_>) -> Vec<Finding> {
    let servers = cluster.servers();
    let planned = servers.all.iter().filter_map(|server| {
        let (since, why) = server.planned.as_ref()?;
        let finding = RULE
            .info(format!(
                "the API server on {} is restarting: {why}",
                server.name
            ))
            .planned()
            .since(*since);
        Some(
            server_at_fault(cluster, finding, server)
                .next([Shell(cluster).curl_readyz(server.address)]),
        )
    });
    let alone = servers.restarts_alone(cluster).map(|since| {
        let finding = RULE
            .info("the API server is restarting: it was stopped gracefully".to_owned())
            .planned()
            .subject("endpoint")
            .part(Part::ApiServer(cluster.api_host().to_owned()))
            .since(since);
        finding
            .evidence([Evidence::new(
                "probe of endpoint",
                "/readyz: fails shutdown",
                Some(since),
            )])
            .next([Shell(cluster).curl_readyz(None)])
    });
    // While nothing serves, a restart cannot be told from an outage.
    let is_served = servers.ready().next().is_some()
        || servers
            .endpoint
            .is_none_or(|endpoint| endpoint.state() == ServerState::Ready);
    let unless_served = |finding: Finding| match is_served || servers.all.len() > 1 {
        true => finding,
        false => Finding {
            severity: Severity::Critical,
            ..finding
        }
        .pending(),
    };
    planned.chain(alone).map(unless_served).collect()
}

#[cfg(test)]
mod tests {
    use crate::{
        diagnose::Snapshot,
        model::{
            Observed,
            probe::{Probe, ProbeTarget},
        },
        testing::*,
    };

    #[test]
    fn a_graceful_stop_is_healthy_while_it_is_within_its_grace() {
        let stopped = |minutes| {
            World::kubeadm()
                .probed_at(minutes, ready(), [ready(), unready("shutdown"), ready()])
                .probed(ready(), [ready(), refused(), ready()])
        };
        stopped(1).assert_healthy();
        stopped(6).assert_root("apiserver.down", "master-1");
    }

    #[test]
    fn the_note_stays_from_the_first_refusal_on() {
        for away in [
            refused(),
            Outcome::Status(403),
            unready("poststarthook/start"),
        ] {
            let mut state = World::kubeadm()
                .probed_at(1, ready(), [ready(), unready("shutdown"), ready()])
                .state();
            let target = ProbeTarget::Backend("127.0.0.11:6443".into());
            let last = state.probes(&target).unwrap().latest.clone().unwrap();
            let what = Observation::Probe(Box::new(Probe {
                started: ago(0),
                outcome: away,
                ..last
            }));
            state.apply(Observed { at: ago(0), what });
            assert_eq!(
                Snapshot::new(state, ago(0), Default::default())
                    .diagnosis
                    .findings[0]
                    .rule
                    .id,
                super::RULE.id
            );
        }
    }

    #[test]
    fn a_cold_start_learns_of_the_rollout_from_the_cluster() {
        World::openshift()
            .rolling_out("master-1", 3)
            .probed(ready(), [ready(), refused(), ready()])
            .assert_healthy();
    }

    #[test]
    fn a_master_that_was_just_cordoned_may_go_before_its_node_is_missed() {
        let cordoned = |minutes| {
            World::kubeadm()
                .cordoned("master-1", minutes)
                .probed(ready(), [ready(), timed_out(), ready()])
        };
        cordoned(2).assert_healthy();
        cordoned(600).assert_root("apiserver.down", "master-1");
    }

    #[test]
    fn a_server_that_leaves_the_endpoints_at_once_was_told_to_stop() {
        let listing = |masters: &[u8]| {
            let endpoints: Vec<_> = masters
                .iter()
                .map(|at| json!({"addresses": [format!("127.0.0.1{at}")]}))
                .collect();
            let metadata = json!({
                "namespace": "default",
                "name": "kubernetes",
                "labels": {"kubernetes.io/service-name": "kubernetes"},
            });
            let slice = json!({
                "apiVersion": "discovery.k8s.io/v1",
                "kind": "EndpointSlice",
                "metadata": metadata,
                "addressType": "IPv4",
                "endpoints": endpoints,
                "ports": [{"port": 6443}],
            });
            Observation::Seen(object(slice).into())
        };
        let withdrawn_after = |seconds| {
            World::kubeadm()
                .observe_at(ago(2), listing(&[0, 1, 2]))
                .probed_at(1, ready(), [ready(), ready(), ready()])
                .observe_at(
                    ago(1) + chrono::TimeDelta::seconds(seconds),
                    listing(&[0, 2]),
                )
                .probed(ready(), [ready(), refused(), ready()])
        };
        withdrawn_after(1).assert_healthy();
        withdrawn_after(9).assert_root("apiserver.down", "master-1");
    }

    #[test]
    fn the_only_server_is_not_called_healthy_while_it_is_away() {
        let probed = World::kubeadm()
            .probed(ready(), [ready(), ready(), ready()])
            .state();
        let sample = probed
            .probes(&ProbeTarget::Endpoint)
            .unwrap()
            .latest
            .clone()
            .unwrap();
        let mut state = World::kubeadm()
            .without_any(Kind::Node)
            .without_any(Kind::Pod)
            .state();
        for (minutes, outcome) in [(2, unready("shutdown")), (1, refused()), (0, refused())] {
            let probe = Probe {
                started: ago(minutes),
                outcome,
                ..sample.clone()
            };
            state.apply(Observed {
                at: ago(minutes),
                what: Observation::Probe(Box::new(probe)),
            });
        }
        let diagnosis = Snapshot::new(state, ago(0), Default::default()).diagnosis;
        let restart = diagnosis
            .findings
            .iter()
            .find(|finding| finding.rule.id == super::RULE.id)
            .unwrap();
        assert_eq!(
            restart.pending_as,
            Some(crate::diagnose::Severity::Critical)
        );
        assert_eq!(diagnosis.verdict, crate::diagnose::Verdict::Unknown);
    }
}
