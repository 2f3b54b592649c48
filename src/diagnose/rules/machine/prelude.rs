//! The vocabulary that the rules about a machine are written in.

pub(super) use super::{findings::*, renewal::*};
pub(super) use crate::model::address::address_of;
pub(super) use crate::{
    diagnose::{
        facts::machine::{CertificateUse, Host, RunState, Said},
        rules::prelude::*,
    },
    model::machine::{Layout, LogOrigin, Program, Setting, file_name, is_within},
};

pub(super) const NO_SUCH_FILE: &str = "no such file or directory";

/// How Go says that a file holds no certificate or key, or the wrong one.
pub(super) const UNUSABLE_PEM: [&str; 7] = [
    "private key does not match public key",
    "private key type does not match",
    "failed to find any PEM data",
    "data does not contain any valid",
    "does not contain a valid RSA",
    "x509: malformed",
    "missing content for",
];
