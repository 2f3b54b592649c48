//! Decisions that several rules offer.

use crate::diagnose::rules::prelude::*;

pub const ASK_THE_PROVIDER: Decision = Decision::look(
    "The cause is in the control plane",
    "Only its provider can reach it. Read their status page, and open a case.",
)
.only(Setup::Managed);

pub const RESTART_THE_SERVICE: Decision = Decision::change(
    "It runs, and is hung",
    "Restart the k3s or k0scontroller service on that server alone. Its etcd \
     member restarts too, so first see that the other members are healthy.",
)
.only(Setup::OneService);

pub const STEP_THE_CLOCK: Decision = Decision::change(
    "chrony runs, and the clock stays off",
    "It corrects a large error only slowly. Run `chronyc makestep`, on one \
     master at a time.",
);

/// k3s, RKE2, Talos and hardened clusters take no anonymous requests.
pub const CHECK_THE_PORT: Decision = Decision::change(
    "/readyz answers 401 without credentials",
    "Keep to a TCP check, or give the check credentials. One that gets 401 \
     takes every server out of the pool.",
)
.only(Setup::NotOpenShift);

pub const RENEW_THE_PULL_SECRET: Decision = Decision::change(
    "The error says unauthorized or denied",
    "Renew the pull secret.",
)
.only(Setup::NotOpenShift);

pub const RENEW_THE_GLOBAL_PULL_SECRET: Decision = Decision::change(
    "The error says unauthorized or denied",
    "Renew that registry's entry in the Secret openshift-config/pull-secret, \
     and keep the other entries. It takes a while to reach the nodes.",
)
.only(Setup::OpenShift);

pub const TRUST_THE_REGISTRY: Decision = Decision::change(
    "The error names a certificate",
    "Give the nodes' runtime the registry's CA.",
)
.only(Setup::NotOpenShift);

pub const ADD_A_TRUSTED_CA: Decision = Decision::change(
    "The error names a certificate",
    "Add the registry's CA to the ConfigMap that spec.additionalTrustedCA of \
     image.config/cluster names. Its key is the registry's host, with `..` \
     for the colon before a port.",
)
.only(Setup::OpenShift);

/// For a finding that only repeats an operator's condition.
pub const FOLLOW_THE_CONDITION: &[Decision] = &[
    Decision::look(
        "Its message names a pod, a node or another operator",
        "Look there first. The condition clears by itself.",
    ),
    Decision::look(
        "It does not",
        "Read the log of the operator's own pod. `oc adm inspect \
         clusteroperator/NAME` collects it, with the related objects.",
    ),
    Decision::change(
        "It names a setting",
        "Correct that in the cluster's configuration.",
    ),
];
