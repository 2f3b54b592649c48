//! Where a repair is made, and all that is known there to fill its blanks.

use super::{
    case::{Case, Fact},
    command::{arguments_for, is_plain},
    reach::ApiAccess,
    roster::Roster,
    shell::Shell,
};
use crate::{
    diagnose::{
        Cluster, Distribution, Flavor, Topology,
        catalogue::{Setup, repair},
        facts::machine::{Host, RunState},
    },
    model::{
        machine::{Layout, Program, file_name},
        text,
        view::{Operand, Version},
    },
};

/// Few masters have etcdutl, but etcd's image does.
const IN_ETCDS_IMAGE: &str = "ctr -n k8s.io run --rm --mount type=bind,src={data},dst={data},options=rbind:rw \
                              {etcd_image} etcd-restore etcdutl";

#[derive(Clone, Copy)]
pub(super) struct Site<'c, 'a> {
    pub cluster: &'c Cluster<'a>,
    pub case: &'c Case,
    pub roster: &'c Roster<'c, 'a>,
    pub node: Option<&'c str>,
    /// A master that can be relied on.
    pub peer: Option<&'c str>,
    pub program: Option<Program>,
}

/// Whether this OpenShift has `quorum-restore.sh`.
pub fn restores_quorum(openshift: Version) -> bool {
    (openshift.major, openshift.minor) >= (4, 18)
}

impl<'c, 'a> Site<'c, 'a> {
    /// `need` is the name of a fact that must be known, or with a `!`, must not be.
    pub fn meets(self, need: &str) -> bool {
        let name = need.trim_start_matches('!');
        (self.fact(name).is_known() || self.tool(name).is_some()) == (name == need)
    }

    pub fn sentence(self, template: &str) -> Option<String> {
        repair::expand(template, |name| match self.fact(name) {
            Fact::Object(id) => Some(id.to_string()),
            Fact::Words(words) if words.is_empty() => self.tool(name),
            Fact::Words(words) => Some(text::some_of(&words, 4)),
        })
    }

    /// A blank may stand within any kind of quotes, so a word that would need quoting gives no command at all.
    pub fn line(self, template: &str) -> Option<String> {
        repair::expand(template, |name| match self.fact(name) {
            Fact::Object(id) => Some(arguments_for(&id)),
            Fact::Words(words) if words.is_empty() => self.tool(name),
            Fact::Words(words) => words
                .iter()
                .all(|word| is_plain(word))
                .then(|| words.join(" ")),
        })
    }

    /// The start of a command line, which is already quoted.
    fn tool(self, name: &str) -> Option<String> {
        let (cluster, shell) = (self.cluster, Shell(self.cluster));
        match name {
            "kubectl" => {
                let may_serve =
                    !cluster.has_only_machines() || cluster.hosts().iter().any(Host::is_ready);
                (may_serve && cluster.api_access() != ApiAccess::Down).then(|| shell.client())
            }
            "adm" if cluster.flavor == Flavor::OpenShift => Some(self.tool("kubectl")? + " adm"),
            "adm" => self.tool("kubectl"),
            "etcdctl" => shell.etcdctl(
                self.peer
                    .or(self.node)
                    .filter(|node| self.roster.holds_a_member(node))?,
            ),
            "own_etcdctl" => shell.etcdctl(self.node?),
            "etcdutl" => self.line(IN_ETCDS_IMAGE).or(Some("etcdutl".to_owned())),
            _ => shell.line(name, self.node.unwrap_or_default(), self.container()),
        }
    }

    pub fn fact(self, name: &str) -> Fact {
        let known = self.case.facts.get(name).cloned();
        let derived = || {
            self.of_the_masters(name)
                .or_else(|| self.of_etcd(name))
                .or_else(|| self.of_the_node(name))
        };
        known.or_else(derived).into()
    }

    fn host(self) -> Option<&'c Host<'a>> {
        self.cluster.host(self.node?)
    }

    fn version(self) -> Option<Version> {
        Version::parse(&self.cluster.version()?)
    }

    /// The unit that runs the program, unless that is a static pod.
    fn unit(self) -> Option<String> {
        match (self.host(), self.program?) {
            (Some(host), program) => host.service_of(program).map(str::to_owned),
            (None, program)
                if program == Program::Kubelet || Setup::OneService.fits(self.cluster) =>
            {
                Shell(self.cluster).line("kubelet_unit", self.node?, None)
            }
            _ => None,
        }
    }

    fn container(self) -> Option<&'static str> {
        let program = self
            .program
            .filter(|program| program.is_a_static_pod() && self.unit().is_none());
        program.map(Program::name)
    }

    /// From the node's own manifest, or else from its mirror pod.
    fn flag(self, program: Program, name: &str) -> Option<&'c str> {
        let stated = self
            .host()
            .and_then(|host| host.machine.setting(program, name));
        stated.map(|setting| &*setting.value).or_else(|| {
            let operand = Operand::ALL
                .into_iter()
                .find(|operand| operand.name == program.name())?;
            let pod = self.cluster.static_pod(operand, self.node?)?;
            pod.spec().flag(name.trim_start_matches('-'))
        })
    }

    fn of_the_masters(self, name: &str) -> Option<Fact> {
        let (cluster, roster) = (self.cluster, self.roster);
        let others = |name: &&&str| Some(**name) != self.node;
        Some(match name {
            "masters" => roster.masters.iter().collect(),
            "members" => roster
                .healthy()
                .filter(|name| roster.holds_a_member(name))
                .collect(),
            "ready_master" => roster.healthy().take(1).collect(),
            "lacking" => {
                let operand = Operand::ELECTED
                    .into_iter()
                    .find(|operand| Some(operand.name) == self.container());
                let has_no_pod = |node: &&str| {
                    operand.is_some_and(|operand| cluster.static_pod(operand, node).is_none())
                };
                let without = roster
                    .healthy()
                    .filter(|node| cluster.node(node).is_some())
                    .filter(has_no_pod);
                self.node
                    .into_iter()
                    .chain(without.filter(|node| Some(*node) != self.node))
                    .collect()
            }
            "peer" => self.peer.into(),
            "peer_or_self" => self
                .peer
                .or(self.node.filter(|node| roster.masters.contains(node)))
                .into(),
            "addresses" => {
                let all = roster.masters.iter().map(|node| {
                    Self {
                        node: Some(node),
                        ..self
                    }
                    .address()
                });
                let all: Option<Vec<_>> = all
                    .map(|address| address.filter(|own| !own.contains(':')))
                    .collect();
                all.filter(|all| all.len() > 1)
                    .map(|all| all.join(","))
                    .into()
            }
            "lost" => (roster.is_lost(self.node?) && roster.holds_a_member(self.node?)).into(),
            "quorum" => roster.has_quorum().into(),
            "survivor" => roster.survivor().into(),
            "all_lost" => roster.is_all_lost().into(),
            "damaged" => roster.damaged.iter().collect(),
            "other_damaged" => roster.damaged.iter().filter(others).collect(),
            "gone" => roster.gone.iter().collect(),
            // With quorum, another master's silence is another incident.
            "silent" => roster
                .gone
                .iter()
                .filter(|name| !roster.has_quorum() || !others(name))
                .collect(),
            "has_quorum_script" => {
                let is_its_own =
                    cluster.flavor == Flavor::OpenShift && cluster.topology() != Topology::TwoNode;
                (is_its_own && restores_quorum(self.version()?)).into()
            }
            "kubeadm_api" if self.version().is_some_and(|version| version.minor < 31) => {
                "kubeadm.k8s.io/v1beta3".into()
            }
            "kubeadm_api" => "kubeadm.k8s.io/v1beta4".into(),
            _ => return None,
        })
    }

    fn of_etcd(self, name: &str) -> Option<Fact> {
        let flag = |name| self.flag(Program::Etcd, name);
        let of_the_peer = || Self {
            node: self.peer.or(self.node),
            ..self
        };
        Some(match name {
            "etcd_pod" => {
                let has_a_pod = |site: Self| site.flag(Program::Etcd, "--name").is_some();
                let is_kubeadms = Shell(self.cluster).distribution() == Distribution::Kubeadm;
                (is_kubeadms && (has_a_pod(self) || has_a_pod(of_the_peer()))).into()
            }
            "etcd_image" => {
                let host = self
                    .host()
                    .filter(|host| host.runtime_name() == "containerd")?;
                host.machine
                    .pods_of(Program::Etcd)
                    .next()?
                    .1
                    .image
                    .as_str()
                    .into()
            }
            "member" => flag("--name").into(),
            "peer_url" => flag("--initial-advertise-peer-urls").into(),
            "data" => self.cluster.etcd_data_folder(self.node?).into(),
            // As its etcd sees it: the only folder of the machine that the container keeps.
            "peer_data" => of_the_peer()
                .flag(Program::Etcd, "--data-dir")
                .or(flag("--data-dir"))
                .into(),
            "snapshot" if self.meets("lost") => self.sentence("{data}/backup.db").into(),
            "snapshot" => self.sentence("{data}/member/snap/db").into(),
            _ => return None,
        })
    }

    fn of_the_node(self, name: &str) -> Option<Fact> {
        let (node, host) = (self.node?, self.host());
        Some(match name {
            "node" => node.into(),
            "address" => self.address().into(),
            "program" => host
                .map_or(self.program?.name(), |host| {
                    host.name_of(self.program.unwrap_or(Program::Kubelet))
                })
                .into(),
            "unit" => self.unit().into(),
            // RKE2 writes the manifests from its own settings.
            "owner" if host?.layout() == Layout::Rke2 => host?.layout().supervisor().into(),
            "owner" => self.unit().into(),
            "component" => self.container()?.strip_prefix("kube-").into(),
            "is_etcd" => (self.program? == Program::Etcd).into(),
            "stopped" => (host?.state(self.program?) == RunState::Stopped
                && host?.unit(self.program?).is_some())
            .into(),
            "masked" => (host?.unit(self.program?)?.1.why_not_started()? == "masked").into(),
            "services" => {
                match host.map(|host| (host.layout().supervisor(), host.runtime_name()))? {
                    (Some(supervisor), _) => supervisor.into(),
                    (None, runtime) => [runtime, "kubelet"].into_iter().collect(),
                }
            }
            "copy" => self.copy_of_the_manifest().into(),
            "copy_name" => file_name(self.copy_of_the_manifest()?)
                .trim_start_matches('.')
                .into(),
            "service_range" => self
                .flag(Program::ApiServer, "--service-cluster-ip-range")
                .into(),
            "server" => {
                let ours = Some(&*self.cluster.state.identity().server)
                    .filter(|server| !server.is_empty());
                host.and_then(Host::kubelet_endpoint)
                    .map(|(url, _)| url)
                    .or(ours)
                    .into()
            }
            _ => return None,
        })
    }

    fn address(self) -> Option<&'c str> {
        let listed = Some(self.cluster.address_of(self.node?))
            .filter(|name| name.parse::<std::net::IpAddr>().is_ok());
        self.flag(Program::ApiServer, "--advertise-address")
            .or(listed)
    }

    fn copy_of_the_manifest(self) -> Option<&'c str> {
        self.host()?.copy_of_manifest(self.program?)
    }
}
