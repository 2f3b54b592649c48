//! The ways in which a call fails.

use serde::Deserialize;

/// A line that has the words of several modes takes the first, since a timeout often wraps the real error.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Mode {
    /// An admission policy or a webhook said no.
    Denied,
    /// A certificate or a token is from the future, so a clock is wrong.
    NotYetValid,
    Expired,
    UnknownAuthority,
    WrongName,
    /// A token was not signed by a key that the server knows, or is from another issuer.
    BadSignature,
    /// Any other failure of TLS.
    Tls,
    NoSpace,
    InUse,
    NoEndpoints,
    NoSuchHost,
    Refused,
    /// No connection was made: packets were dropped, or there is no route.
    Unreachable,
    /// The connection was made, but the large packets of the TLS handshake did not arrive.
    HandshakeTimedOut,
    Throttled,
    Unauthorized,
    Forbidden,
    Invalid,
    NotFound,
    /// No answer came in time. It may or may not have connected.
    TimedOut,
    Closed,
    Unavailable,
    /// The line names what failed, but not in a way that is known here.
    Failed,
}

impl Mode {
    /// Whether the fault could lie anywhere on the way, and not only with the target.
    pub fn is_about_the_network(self) -> bool {
        matches!(
            self,
            Self::Unreachable | Self::HandshakeTimedOut | Self::TimedOut
        )
    }

    /// Whether the target gave no answer at all.
    pub fn is_no_answer(self) -> bool {
        self.is_about_the_network()
            || matches!(self, Self::Refused | Self::Closed | Self::NoSuchHost)
    }

    /// Whether a program that exits on it would do so with any configuration.
    pub fn is_no_fault_of_a_setting(self) -> bool {
        self.is_no_answer()
            || self.is_about_a_certificate()
            || matches!(self, Self::NoSpace | Self::InUse)
    }

    pub fn is_about_a_certificate(self) -> bool {
        matches!(
            self,
            Self::NotYetValid | Self::Expired | Self::UnknownAuthority | Self::WrongName
        )
    }

    /// What the target does, to follow its name in a sentence.
    pub fn verb(self) -> &'static str {
        match self {
            Self::Denied => "denies requests",
            Self::NotYetValid => "disagree",
            Self::Expired => "has an expired certificate",
            Self::UnknownAuthority => "has a certificate from a CA that is not trusted",
            Self::WrongName => "has a certificate for other names",
            Self::BadSignature => "does not accept the token's signature",
            Self::Tls => "fails the TLS handshake",
            Self::NoSpace => "has no space left",
            Self::InUse => "is already in use",
            Self::NoEndpoints => "has no ready endpoints",
            Self::NoSuchHost => "does not resolve",
            Self::Refused => "refuses connections",
            Self::Unreachable => "cannot be reached",
            Self::HandshakeTimedOut => "does not finish the TLS handshake",
            Self::Throttled => "throttles requests",
            Self::Unauthorized => "rejects the credentials",
            Self::Forbidden => "forbids the request",
            Self::Invalid => "is invalid",
            Self::NotFound => "is not found",
            Self::TimedOut => "does not answer in time",
            Self::Closed => "closes connections",
            Self::Unavailable => "is unavailable",
            Self::Failed => "fails",
        }
    }
}
