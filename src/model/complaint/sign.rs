//! What a line may say of the program that wrote it, or of a pod that it names. `phrases.toml` has the words.

use serde::Deserialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Sign {
    ExpiredCertificate,
    /// A file holds no certificate or key, or the wrong one.
    UnusablePem,
    /// A server speaks of a client's credentials, and not of its own.
    ClientTurnedAway,
    DiskFull,
    DiskFailing,
    FileUnreadable,
    AddressGone,
    OutOfMemory,
    /// The runtime says that some container has met its memory limit, but not which.
    ContainerOutOfMemory,
    SettingRefused,
    LeaseLost,
    /// An informer cannot fill its cache.
    CannotList,
    Panic,
    CannotDecrypt,

    OverQuota,
    Corrupt,
    SlowSync,
    LateHeartbeat,
    SlowRequest,
    LeaderElected,
    Leaderless,
    PeerDown,
    ClockDrift,
    /// Its data is of no use to the cluster any more.
    MemberRemoved,
    OtherCluster,
    Downgraded,
    EtcdTimesOut,

    SlowList,
    RequestTimeout,
    /// An API server got a new connection before it was ready, or late in its shutdown.
    UntimelyConnection,
    EvictionRefused,

    BackOff,
    CannotStart,
    CannotPull,
    SandboxChanged,

    Starting,
    Serving,
    WaitsForItsApi,
    ToldToStop,
    Exits,
    /// A healthy cluster writes it all day.
    Harmless,
    /// It reads like an error, whatever its level.
    Error,
    OfInterest,
}

impl Sign {
    /// Whether it is how often such lines come that matters, and not what each is about.
    pub fn is_a_rate(self) -> bool {
        matches!(
            self,
            Self::SlowSync
                | Self::LateHeartbeat
                | Self::SlowRequest
                | Self::LeaderElected
                | Self::RequestTimeout
                | Self::ClockDrift
                | Self::EtcdTimesOut
        )
    }

    /// Whether it says no more than that the line is worth keeping.
    pub fn is_vague(self) -> bool {
        self >= Self::Starting
    }
}
