//! The vocabulary that rules are written in.

pub(super) use std::collections::{BTreeMap, BTreeSet};

pub(super) use super::{
    Rule, links,
    shared::{
        certificates::*, crashes::*, decisions::*, endpoint::*, load::*, operators::*,
        resources::*, servers::*, services::*, suspects::*, webhooks::*, workloads::*,
    },
};
pub(super) use crate::{
    diagnose::{
        Area, Cluster, Command, Evidence, Finding, Flavor, Role, Severity, Topology,
        advice::{Action, Decision, Setup, avoid, etcd, vendor},
        cluster::{BLIP, RECENT},
        extensions::{Controller, Extension},
        facts::{
            duty::Duty,
            platform::{FailingWorkload, Reason, is_system_namespace},
            purpose::{Concern, Purpose},
            witnesses::{Origin, Witness},
        },
        finding::Step,
        map::{Class, Holder, Need, Part},
        members::Member,
        operators::{ControllerCondition, Operator},
        revisions::Rollout,
        servers::{Server, is_silence, probe_evidence},
    },
    model::{
        Kind, Object, ObjectId, Presence, Scope, Span, Time,
        address::host_of,
        complaint::{Mode, Obstacle},
        health::Health,
        log::{self, Hit, LogId},
        parse_time,
        probe::{FailureKind, Layer, Probe, ServerState},
        signature::Signature,
        sync_state::SyncState,
        text,
        view::{
            ApiService, Condition, Container, Crd, Event, KUBERNETES, Lease, Node, Operand, Pod,
            ServiceRef, Version, Webhook, Workload, extension, operator::OperatorResource,
            secret::CertificateSecret, settings::Setting,
        },
    },
};
