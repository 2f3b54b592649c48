//! The vocabulary that rules are written in.

pub(super) use std::collections::{BTreeMap, BTreeSet};

pub(super) use itertools::Itertools;

pub(super) use super::shared::{
    certificates::*, correction::*, crashes::*, endpoint::*, load::*, machines::*, operators::*,
    renewal::*, resources::*, servers::*, services::*, suspects::*, webhooks::*, workloads::*,
};
pub(super) use crate::{
    diagnose::{
        Cluster, Command, Evidence, Finding, Flavor, Role, Rule, Severity, Topology,
        advice::{Fact, Shell},
        catalogue::{RuleId, known_words},
        cluster::{BLIP, RECENT, SOME_RETRIES},
        extensions::{Controller, Extension},
        facts::{
            duty::{Duty, is_system_namespace},
            inventory::operand_named,
            machine::{CertificateUse, Host, RunState},
            platform::{FailingWorkload, Reason},
            process::{Process, Seen},
            purpose::{Concern, Purpose, is_refused_its_image},
            said::Said,
            witnesses::{Origin, Witness},
        },
        map::{Class, Holder, Need, Part},
        members::Member,
        operators::{ControllerCondition, Operator},
        revisions::Rollout,
        servers::{Server, is_silence, probe_evidence},
    },
    model::{
        Kind, Object, ObjectId, Presence, Scope, Span, Time,
        address::{address_of, host_of},
        complaint::{Complaint, Mode, Obstacle, Refusal, Sign, Target},
        health::Health,
        log::{self, LogId},
        machine::{Layout, Program, Setting, file_name, is_within},
        parse_time,
        probe::{FailureKind, Layer, Probe, ServerState},
        sync_state::SyncState,
        text,
        view::{
            ApiService, Condition, Container, Crd, Event, KUBERNETES, Lease, Node, Operand, Pod,
            ServiceRef, Version, Webhook, Workload, extension, operator::OperatorResource,
            secret::CertificateSecret, settings::ClusterSetting,
        },
    },
};
