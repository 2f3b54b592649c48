//! One file a screen. Each turns a snapshot into a `Page`.

mod extensions;
mod grid;
mod operators;
mod overview;
mod servers;
mod timeline;
mod upgrade;
mod walkthrough;

use super::{news::Acknowledged, page::Page};
use crate::diagnose::{Cluster, Snapshot};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Screen {
    Overview,
    Walkthrough,
    Operators,
    ApiServers,
    Extensions,
    Upgrade,
    Timeline,
}

pub struct Setting<'s, 'a> {
    pub snapshot: &'a Snapshot,
    pub cluster: &'s Cluster<'a>,
    pub acknowledged: &'s Acknowledged,
    pub width: usize,
    pub height: usize,
    /// A long page need not build more rows than this.
    pub depth: usize,
}

impl Screen {
    pub const ALL: [Self; 7] = [
        Self::Overview,
        Self::Walkthrough,
        Self::Operators,
        Self::ApiServers,
        Self::Extensions,
        Self::Upgrade,
        Self::Timeline,
    ];

    /// From the longest to the shortest.
    pub fn titles(self) -> [&'static str; 3] {
        match self {
            Self::Overview => ["Overview", "Overview", "Home"],
            Self::Walkthrough => ["Walkthrough", "Walk", "Walk"],
            Self::Operators => ["Operators", "Operators", "Ops"],
            Self::ApiServers => ["API servers", "API", "API"],
            Self::Extensions => ["Extensions", "Extensions", "Ext"],
            Self::Upgrade => ["Upgrade", "Upgrade", "Upg"],
            Self::Timeline => ["Timeline", "Timeline", "Log"],
        }
    }

    pub fn page(self, setting: &Setting<'_, '_>) -> Page {
        match self {
            Self::Overview => overview::page(setting),
            Self::Walkthrough => walkthrough::page(setting),
            Self::Operators => operators::page(setting),
            Self::ApiServers => servers::page(setting),
            Self::Extensions => extensions::page(setting),
            Self::Upgrade => upgrade::page(setting),
            Self::Timeline => timeline::page(setting),
        }
    }
}
