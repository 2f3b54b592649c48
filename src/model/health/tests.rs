use serde_json::json;

use super::*;

fn health_of(json: Value) -> Health {
    assess(&Kind::new("Widget", "a.example"), &json, &[]).health
}

fn with_condition(name: &str, status: &str, reason: &str) -> Health {
    health_of(
        json!({"status": {"conditions": [{"type": name, "status": status, "reason": reason}]}}),
    )
}

#[test]
fn conditions_of_either_polarity_are_read() {
    assert_eq!(with_condition("Ready", "True", ""), Health::Healthy);
    assert_eq!(
        with_condition("Ready", "False", "InstallFailed"),
        Health::Degraded
    );
    assert_eq!(
        with_condition("Ready", "False", "WaitingForPods"),
        Health::Progressing
    );
    assert_eq!(with_condition("Ready", "Unknown", ""), Health::Progressing);
    assert_eq!(with_condition("Degraded", "True", ""), Health::Degraded);
    assert_eq!(with_condition("Paused", "True", ""), Health::Suspended);
}

#[test]
fn phases_counts_generations_and_pauses_are_read() {
    assert_eq!(
        health_of(json!({"status": {"phase": "NotReady"}})),
        Health::Degraded
    );
    assert_eq!(
        health_of(json!({"status": {"state": "CREATE_IN_PROGRESS"}})),
        Health::Progressing
    );
    assert_eq!(
        health_of(json!({"status": {"replicas": 3, "readyReplicas": 2}})),
        Health::Progressing
    );
    assert_eq!(
        health_of(json!({"spec": {"suspend": true}, "status": {"phase": "Failed"}})),
        Health::Suspended
    );
    let behind = json!({"metadata": {"generation": 2}, "status": {"observedGeneration": 1, "phase": "Ready"}});
    assert_eq!(health_of(behind), Health::Progressing);
}

#[test]
fn no_status_is_unknown_rather_than_healthy() {
    assert_eq!(health_of(json!({"spec": {}})), Health::Unknown);
    assert_eq!(health_of(json!({"status": {"url": "x"}})), Health::Unknown);
}

fn of_conditions(conditions: &[(&str, &str, &str)]) -> Health {
    let written =
        |&(name, status, reason)| json!({"type": name, "status": status, "reason": reason});
    let conditions: Vec<_> = conditions.iter().map(written).collect();
    health_of(json!({"status": {"conditions": conditions}}))
}

const READY: (&str, &str, &str) = ("Ready", "True", "");

#[test]
fn the_absence_of_a_failure_or_a_first_step_is_not_health() {
    assert_eq!(with_condition("Degraded", "False", ""), Health::Unknown);
    assert_eq!(
        with_condition("Initialized", "True", ""),
        Health::Progressing
    );
    let counted = json!({"replicas": 1, "readyReplicas": 1, "failedShards": 2});
    assert_eq!(health_of(json!({"status": counted})), Health::Unknown);
}

#[test]
fn ready_does_not_outweigh_a_part_that_is_broken() {
    let with = |other| of_conditions(&[READY, other]);
    assert_eq!(
        with(("StorageHealthy", "False", "DiskFull")),
        Health::Degraded
    );
    assert_eq!(with(("Finished", "True", "UploadFailed")), Health::Degraded);
    assert_eq!(with(("BackupReady", "False", "Disabled")), Health::Healthy);
    assert_eq!(
        with(("Warning", "True", "DeprecatedField")),
        Health::Healthy
    );
    let deep = json!({"phase": "Ready", "shards": [{"primary": {"state": "Crashed"}}]});
    assert_eq!(health_of(json!({"status": deep})), Health::Degraded);
}

#[test]
fn a_controller_that_denies_being_degraded_is_believed() {
    let conditions = [
        ("Available", "True", ""),
        ("Failing", "False", ""),
        ("RetrievedUpdates", "False", "RemoteFailed"),
        ("EntitlementsAvailable", "False", "NotFound"),
    ];
    assert_eq!(of_conditions(&conditions), Health::Healthy);
}

#[test]
fn an_imitator_of_a_deployment_is_read_as_one() {
    let with = |available, reason| {
        of_conditions(&[
            ("Available", available, ""),
            ("Progressing", "True", reason),
        ])
    };
    assert_eq!(with("True", "ReplicaSetUpdated"), Health::Progressing);
    assert_eq!(with("True", "NewReplicaSetAvailable"), Health::Healthy);
}

#[test]
fn a_count_of_the_ready_is_compared_with_the_count_beside_it() {
    let with =
        |ready| health_of(json!({"status": {"zones": [{"brokers": 3, "readyBrokers": ready}]}}));
    assert_eq!((with(2), with(3)), (Health::Progressing, Health::Healthy));
}

#[test]
fn a_warning_in_a_health_field_is_degraded() {
    let status = json!({"phase": "Ready", "storage": {"health": "HEALTH_WARN"}});
    assert_eq!(health_of(json!({"status": status})), Health::Degraded);
}

#[test]
fn what_is_scaled_to_zero_need_not_be_available() {
    let conditions = json!([{"type": "Available", "status": "False", "message": "no replicas"}]);
    let json =
        json!({"spec": {"replicas": 0}, "status": {"replicas": 0, "conditions": conditions}});
    assert_eq!(health_of(json), Health::Healthy);
}

#[test]
fn a_conditions_type_is_judged_by_its_last_word() {
    for name in [
        "UnsupportedConfigOverridesUpgradeable",
        "FailureDomainsReady",
    ] {
        assert_eq!(of_conditions(&[READY, (name, "True", "")]), Health::Healthy);
    }
}

#[test]
fn only_the_present_counts() {
    assert_eq!(
        with_condition("Ready", "True", "InstallFailed"),
        Health::Healthy
    );
    let appended = [("Ready", "False", "InstallFailed"), READY];
    assert_eq!(of_conditions(&appended), Health::Healthy);
    let status = json!({"phase": "Ready", "history": [{"state": "Failed"}]});
    assert_eq!(health_of(json!({"status": status})), Health::Healthy);
}

#[test]
fn running_is_the_goal_of_a_service_but_not_of_a_task() {
    let json = json!({"status": {"phase": "Running"}});
    let health = |name| assess(&Kind::new(name, "a.example"), &json, &[]).health;
    assert_eq!(health("Database"), Health::Healthy);
    assert_eq!(health("DatabaseBackup"), Health::Progressing);
}

#[test]
fn a_users_rule_wins_for_its_kind_alone() {
    let rule: HealthRule = toml::from_str(
        "kind = 'Widget.a.example'\nfield = 'status.phase'\nis = ['Ready']\nhealth = 'degraded'",
    )
    .unwrap();
    let json = json!({"status": {"phase": "Ready"}});
    let health = |name| {
        assess(
            &Kind::new(name, "a.example"),
            &json,
            std::slice::from_ref(&rule),
        )
        .health
    };
    assert_eq!(
        (health("Widget"), health("Gadget")),
        (Health::Degraded, Health::Healthy)
    );
}

fn of_status(status: Value) -> Health {
    health_of(json!({"status": status}))
}

fn explained(name: &str, status: &str, reason: &str, message: &str) -> Value {
    json!({"type": name, "status": status, "reason": reason, "message": message})
}

fn beside_ready(other: Value) -> Health {
    of_status(json!({"conditions": [explained("Ready", "True", "", ""), other]}))
}

#[test]
fn the_outcome_of_the_last_attempt_stands() {
    let with = |field: &str, value| of_status(json!({"phase": "Ready", field: value}));
    assert_eq!(with("lastSyncStatus", json!("Failed")), Health::Degraded);
    assert_eq!(
        with("lastOperation", json!({"state": "Processing"})),
        Health::Progressing
    );
    assert_eq!(with("lastState", json!("Failed")), Health::Healthy);
    assert_eq!(
        with("lastFailedBackup", json!({"state": "Failed"})),
        Health::Healthy
    );
}

#[test]
fn a_status_that_contradicts_itself_is_unknown() {
    assert_eq!(
        of_status(json!({"phase": "Ready", "lastError": "no route"})),
        Health::Unknown
    );
    assert_eq!(
        of_status(json!({"phase": "Ready", "message": "could not resize"})),
        Health::Unknown
    );
    let ready = [explained("Ready", "True", "", "")];
    assert_eq!(
        of_status(json!({"conditions": ready, "error": "no route"})),
        Health::Unknown
    );
    assert_eq!(
        of_status(json!({"conditions": ready, "lastError": "no route"})),
        Health::Healthy
    );
}

#[test]
fn an_error_with_nothing_against_it_is_degraded() {
    assert_eq!(
        of_status(json!({"message": "login timed out"})),
        Health::Degraded
    );
    assert_eq!(
        of_status(json!({"agents": [{"errors": [{"message": "no route"}]}]})),
        Health::Degraded
    );
}

#[test]
fn a_message_counts_only_where_a_good_condition_does_not_hold() {
    let with = |name, reason| beside_ready(explained(name, "False", reason, "the upload failed"));
    assert_eq!(with("Published", ""), Health::Degraded);
    assert_eq!(with("Degraded", ""), Health::Healthy);
    assert_eq!(with("Drainable", "HookPresent"), Health::Healthy);
    assert_eq!(with("MirrorReady", "Retrying"), Health::Progressing);
}

#[test]
fn a_step_that_lacks_something_is_degraded() {
    assert_eq!(
        with_condition("Attached", "False", "DiskNotFound"),
        Health::Degraded
    );
    assert_eq!(with_condition("Attached", "False", ""), Health::Progressing);
    assert_eq!(
        with_condition("Placed", "False", "Pending"),
        Health::Progressing
    );
    assert_eq!(
        of_conditions(&[READY, ("Attached", "False", "DiskNotFound")]),
        Health::Degraded
    );
}

#[test]
fn the_conditions_of_parts_count() {
    let part = json!({"conditions": [explained("Ready", "False", "NoLeader", "")]});
    let status = json!({"conditions": [explained("Ready", "True", "", "")], "shards": [part]});
    assert_eq!(of_status(status), Health::Degraded);
}

#[test]
fn an_agent_that_stopped_reporting_is_degraded() {
    let silent = explained(
        "Ready",
        "Unknown",
        "",
        "The agent stopped sending heartbeats.",
    );
    assert_eq!(of_status(json!({"conditions": [silent]})), Health::Degraded);
}

#[test]
fn giving_up_is_not_a_pause() {
    assert_eq!(with_condition("Stopped", "True", ""), Health::Suspended);
    assert_eq!(
        with_condition("InstallStopped", "True", "RetriesExhausted"),
        Health::Degraded
    );
    assert_eq!(
        of_conditions(&[READY, ("Suspended", "False", "Suspended")]),
        Health::Healthy
    );
}

#[test]
fn a_failure_of_the_latest_spec_is_not_a_lag() {
    let with = |seen| {
        let failed = json!({"type": "Ready", "status": "False", "reason": "ApplyFailed", "observedGeneration": seen});
        let status = json!({"observedGeneration": 1, "conditions": [failed]});
        health_of(json!({"metadata": {"generation": 2}, "status": status}))
    };
    assert_eq!((with(1), with(2)), (Health::Progressing, Health::Degraded));
}

#[test]
fn flags_and_unusual_statuses_are_read() {
    assert_eq!(of_status(json!({"valid": true})), Health::Healthy);
    assert_eq!(of_status(json!({"successful": false})), Health::Degraded);
    assert_eq!(
        of_status(json!({"paused": true, "ready": true})),
        Health::Suspended
    );
    assert_eq!(
        of_status(json!({"phase": "Ready", "probes": [{"success": false}]})),
        Health::Healthy
    );
    assert_eq!(
        of_status(json!({"readyZones": 1, "desiredZones": 2})),
        Health::Progressing
    );
    assert_eq!(
        with_condition("Available", "Degraded", ""),
        Health::Degraded
    );
    assert_eq!(
        of_conditions(&[READY, ("NoWarnings", "True", "")]),
        Health::Healthy
    );
}

#[test]
fn a_tally_in_the_message_of_a_running_task_is_no_failure() {
    let running = explained("Succeeded", "Unknown", "Running", "done: 2, failed: 0");
    assert_eq!(
        of_status(json!({"conditions": [running]})),
        Health::Progressing
    );
}

#[test]
fn a_plain_failure_counts_in_a_field_of_any_name() {
    assert_eq!(
        of_status(json!({"phase": "Ready", "mirror": "Degraded"})),
        Health::Degraded
    );
    assert_eq!(
        of_status(json!({"phase": "Ready", "logLevel": "error"})),
        Health::Healthy
    );
    assert_eq!(
        of_status(json!({"phase": "PartiallyReady"})),
        Health::Degraded
    );
}

#[test]
fn a_part_that_is_not_in_use_says_nothing() {
    for unused in ["Disabled", "NotRequired"] {
        assert_eq!(
            of_status(json!({"phase": "Ready", "mirrorState": unused})),
            Health::Healthy
        );
    }
}

#[test]
fn conditions_listed_by_part_are_read() {
    let zones = json!({
        "east": [explained("Ready", "False", "WriteFailed", "")],
        "west": [explained("Ready", "True", "", "")],
    });
    assert_eq!(
        of_status(json!({"phase": "Ready", "zoneConditions": zones})),
        Health::Degraded
    );
}

#[test]
fn a_snapshot_is_healthy_once_it_is_ready_to_use() {
    assert_eq!(of_status(json!({"readyToUse": true})), Health::Healthy);
    assert_eq!(of_status(json!({"readyToUse": false})), Health::Progressing);
}

#[test]
fn an_update_may_be_named_by_its_first_word() {
    let with = |name| of_conditions(&[READY, (name, "True", "")]);
    assert_eq!(with("UpdatingImage"), Health::Progressing);
    assert_eq!(with("AcceptingWrites"), Health::Healthy);
}
