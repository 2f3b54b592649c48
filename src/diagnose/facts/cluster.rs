//! What every rule is given. It works out servers, members, failing workloads and witnesses once, each from the
//! `Reports` and the `Inventory` beneath it, which know nothing of them.

use std::{
    cell::{OnceCell, RefCell},
    collections::BTreeMap,
    ops::Deref,
};

pub use super::inventory::{BLIP, RECENT, SOME_RETRIES, Topology};
use super::{
    clients::Client,
    inventory::Inventory,
    members::Member,
    places::{self, Place},
    platform::FailingWorkload,
    purpose::Purpose,
    reports::Reports,
    servers::Servers,
    witnesses::Witness,
};
use crate::{
    diagnose::settings::Settings,
    model::{ClusterState, ObjectId, Time, complaint::HostPort},
};

pub struct Cluster<'a> {
    reports: Reports<'a>,
    servers: OnceCell<Servers<'a>>,
    members: OnceCell<Vec<Member>>,
    clients: OnceCell<Vec<Client>>,
    failing_workloads: OnceCell<Vec<FailingWorkload<'a>>>,
    purposes: OnceCell<Vec<Purpose<'a>>>,
    witnesses: OnceCell<Vec<Witness>>,
    places: RefCell<BTreeMap<HostPort, Place>>,
}

impl<'a> Deref for Cluster<'a> {
    type Target = Reports<'a>;

    fn deref(&self) -> &Reports<'a> {
        &self.reports
    }
}

impl<'a> Cluster<'a> {
    pub fn new(state: &'a ClusterState, clock: Time, settings: &'a Settings) -> Self {
        Self {
            reports: Reports::new(Inventory::new(state, clock, settings)),
            servers: OnceCell::new(),
            members: OnceCell::new(),
            clients: OnceCell::new(),
            failing_workloads: OnceCell::new(),
            purposes: OnceCell::new(),
            witnesses: OnceCell::new(),
            places: RefCell::default(),
        }
    }

    pub fn servers(&self) -> &Servers<'a> {
        self.servers.get_or_init(|| Servers::new(self))
    }

    pub fn members(&self) -> &[Member] {
        self.members
            .get_or_init(|| Member::all(self, self.servers()))
    }

    /// Heaviest first.
    pub fn clients(&self) -> &[Client] {
        self.clients.get_or_init(|| Client::all(self))
    }

    /// The client that outweighs all the others together, if there is one.
    pub fn dominant_client(&self) -> Option<&Client> {
        let (top, others) = self.clients().split_first()?;
        let outweighs = |figure: fn(&Client) -> u64, least| {
            figure(top) >= least && figure(top) > others.iter().map(figure).sum()
        };
        (outweighs(|c| c.slow_lists, 8)
            || outweighs(|c| c.queued, 20)
            || outweighs(|c| c.requests, 50_000))
        .then_some(top)
    }

    /// The platform's workloads, and the extensions' controllers, that are short of working pods.
    pub fn failing_workloads(&self) -> &[FailingWorkload<'a>] {
        self.failing_workloads
            .get_or_init(|| FailingWorkload::all(self))
    }

    /// Each failing workload with its purpose.
    pub fn failing_purposes(&self) -> impl Iterator<Item = (&FailingWorkload<'a>, Purpose<'a>)> {
        let workloads = self.failing_workloads();
        let purposes = self.purposes.get_or_init(|| {
            workloads
                .iter()
                .map(|workload| workload.purpose(self))
                .collect()
        });
        workloads.iter().zip(purposes.iter().copied())
    }

    pub fn witnesses(&self) -> &[Witness] {
        self.witnesses
            .get_or_init(|| Witness::all(self, self.failing_workloads()))
    }

    /// What a pod's logs and events, or any other object's events and conditions, complain of.
    pub fn witnesses_on(&self, object: &ObjectId) -> impl Iterator<Item = &Witness> {
        self.witnesses()
            .iter()
            .filter(move |witness| witness.object == *object)
    }

    pub fn place(&self, address: &HostPort) -> Place {
        let mut known = self.places.borrow_mut();
        known
            .entry(address.clone())
            .or_insert_with(|| places::find(self, self.witnesses(), address))
            .clone()
    }
}
