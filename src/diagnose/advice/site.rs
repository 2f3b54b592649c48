//! Where a repair is made, and all that is known there to fill its blanks.

use std::net::IpAddr;

use itertools::chain;

use super::{
    case::{Case, Fact},
    command::{arguments_for, is_plain},
    fix::operand_named,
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

const PEER_URL: &str = "--initial-advertise-peer-urls";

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
            Fact::Words(words) if words.iter().all(|word| is_plain(word)) => Some(words.join(" ")),
            Fact::Words(_) => None,
        })
    }

    /// The start of a command line, which is already quoted.
    fn tool(self, name: &str) -> Option<String> {
        let (cluster, shell, node) = (self.cluster, Shell(self.cluster), self.peer.or(self.node));
        match name {
            "kubectl" => {
                let may_serve =
                    !cluster.has_only_machines() || cluster.hosts().iter().any(Host::is_ready);
                (may_serve && cluster.api_access() != ApiAccess::Down).then(|| shell.client())
            }
            "adm" if cluster.flavor == Flavor::OpenShift => Some(self.tool("kubectl")? + " adm"),
            "adm" => self.tool("kubectl"),
            "etcdctl" if self.roster.holds_a_member(node?) => shell.etcdctl(node?),
            "etcdctl" => None,
            "own_etcdctl" => shell.etcdctl(self.node?),
            "etcdutl" => self.line(IN_ETCDS_IMAGE).or(Some("etcdutl".to_owned())),
            _ => shell.line(name, self.node.unwrap_or_default(), self.container()),
        }
    }

    pub fn fact(self, name: &str) -> Fact {
        let known = self.case.facts.get(name).cloned();
        known
            .or_else(|| self.of_the_masters(name))
            .or_else(|| self.of_etcd(name))
            .or_else(|| self.of_the_node(name))
            .into()
    }

    fn host(self) -> Option<&'c Host<'a>> {
        self.cluster.host(self.node?)
    }

    /// On another node, with the present one as its peer.
    pub fn moved(self, node: &'c str) -> Self {
        let (node, peer) = (Some(node), self.node);
        Self { node, peer, ..self }
    }

    /// The unit that runs the program, unless that is a static pod.
    fn unit(self) -> Option<String> {
        let program = self.program?;
        if let Some(host) = self.host() {
            return host.service_of(program).map(str::to_owned);
        }
        let is_the_kubelets = program == Program::Kubelet || Setup::OneService.fits(self.cluster);
        Shell(self.cluster).line("kubelet_unit", self.node.filter(|_| is_the_kubelets)?, None)
    }

    fn container(self) -> Option<&'static str> {
        let program = self.program?;
        (program.is_a_static_pod() && self.unit().is_none()).then_some(program.name())
    }

    /// From the node's own manifest, or else from its mirror pod.
    fn flag(self, program: Program, name: &str) -> Option<&'c str> {
        if let Some(setting) = self
            .host()
            .and_then(|host| host.machine.setting(program, name))
        {
            return Some(&setting.value);
        }
        let operand = operand_named(program.name())?;
        let pod = self.cluster.static_pod(operand, self.node?)?;
        pod.spec().flag(name.trim_start_matches('-'))
    }

    fn of_the_masters(self, name: &str) -> Option<Fact> {
        let (cluster, roster) = (self.cluster, self.roster);
        let is_another = |name: &str| Some(name) != self.node;
        let holds_a_member = |name: &&str| roster.holds_a_member(name);
        Some(match name {
            "masters" => roster.masters.iter().collect(),
            "members" => roster.healthy().filter(holds_a_member).collect(),
            "ready_master" => roster.healthy().take(1).collect(),
            "lacking" => {
                let mut elected = Operand::ELECTED.into_iter();
                let operand = elected.find(|operand| Some(operand.name) == self.container());
                let lacks_it = |node: &&str| {
                    let has_no_pod =
                        operand.is_some_and(|operand| cluster.static_pod(operand, node).is_none());
                    is_another(node) && cluster.node(node).is_some() && has_no_pod
                };
                chain(self.node, roster.healthy().filter(lacks_it)).collect()
            }
            "peer" => self.peer.into(),
            "peer_or_self" => {
                let own = self.node.filter(|node| roster.masters.contains(node));
                self.peer.or(own).into()
            }
            "addresses" => {
                let all = roster.masters.iter().map(|node| self.moved(node).address());
                let all: Vec<_> = all.collect::<Option<_>>()?;
                let are_usable = all.len() > 1 && !all.iter().any(|address| address.contains(':'));
                are_usable.then(|| all.join(",")).into()
            }
            "lost" => (roster.is_lost(self.node?) && roster.holds_a_member(self.node?)).into(),
            "quorum" => roster.has_quorum().into(),
            "survivor" => roster.survivor().into(),
            "all_lost" => roster.is_all_lost().into(),
            "damaged" => roster.damaged.iter().collect(),
            "other_damaged" => {
                Fact::from_iter(roster.damaged.iter().filter(|name| is_another(name)))
            }
            "gone" => roster.gone.iter().collect(),
            // With quorum, another master's silence is another incident.
            "silent" if roster.has_quorum() => {
                self.node.filter(|node| roster.gone.contains(node)).into()
            }
            "silent" => roster.gone.iter().collect(),
            "has_quorum_script" => {
                let is_its_own =
                    cluster.flavor == Flavor::OpenShift && cluster.topology() != Topology::TwoNode;
                (is_its_own && restores_quorum(cluster.running_version()?)).into()
            }
            "kubeadm_api" => match cluster.running_version() {
                Some(version) if version.minor < 31 => "kubeadm.k8s.io/v1beta3".into(),
                _ => "kubeadm.k8s.io/v1beta4".into(),
            },
            _ => return None,
        })
    }

    fn of_etcd(self, name: &str) -> Option<Fact> {
        let flag = |name| self.flag(Program::Etcd, name);
        let peers_flag = |name| self.moved(self.peer?).flag(Program::Etcd, name);
        Some(match name {
            "etcd_pod" => {
                let is_kubeadms = Shell(self.cluster).distribution() == Distribution::Kubeadm;
                (is_kubeadms && flag("--name").or(peers_flag("--name")).is_some()).into()
            }
            "etcd_image" => {
                let host = self
                    .host()
                    .filter(|host| host.runtime_name() == "containerd")?;
                let (_, pod) = host.machine.pods_of(Program::Etcd).next()?;
                pod.image.as_str().into()
            }
            "member" => flag("--name").into(),
            "peer_url" => flag(PEER_URL).into(),
            "member_id" => self.roster.member_id(flag(PEER_URL)?).into(),
            "data" => self.cluster.etcd_data_folder(self.node?).into(),
            // As its etcd sees it: the only folder of the machine that the container keeps.
            "peer_data" => peers_flag("--data-dir").or(flag("--data-dir")).into(),
            "snapshot" if self.meets("lost") => self.sentence("{data}/backup.db").into(),
            "snapshot" => self.sentence("{data}/member/snap/db").into(),
            _ => return None,
        })
    }

    fn of_the_node(self, name: &str) -> Option<Fact> {
        let (node, host, program) = (self.node?, self.host(), self.program);
        let copy = || host?.copy_of_manifest(program?);
        Some(match name {
            "node" => node.into(),
            "address" => self.address().into(),
            "program" if let Some(host) = host => host.name_of(program?).into(),
            "program" => program?.name().into(),
            "unit" => self.unit().into(),
            // RKE2 writes the manifests from its own settings.
            "owner" if host?.layout() == Layout::Rke2 => host?.layout().supervisor().into(),
            "owner" => self.unit().into(),
            "component" => self.container()?.strip_prefix("kube-").into(),
            "is_etcd" => (program? == Program::Etcd).into(),
            "stopped" if host?.state(program?) == RunState::Stopped => {
                host?.unit(program?).is_some().into()
            }
            "masked" => (host?.unit(program?)?.1.why_not_started()? == "masked").into(),
            "services" => match host?.layout().supervisor() {
                Some(supervisor) => supervisor.into(),
                None => Fact::from_iter([host?.runtime_name(), "kubelet"]),
            },
            "copy" => copy().into(),
            "copy_name" => file_name(copy()?).trim_start_matches('.').into(),
            "service_range" => {
                Fact::from(self.flag(Program::ApiServer, "--service-cluster-ip-range"))
            }
            "server" => {
                let ours = Some(&*self.cluster.state.identity().server)
                    .filter(|server| !server.is_empty());
                let kubelets = host.and_then(Host::kubelet_endpoint);
                kubelets.map(|(url, _)| url).or(ours).into()
            }
            _ => return None,
        })
    }

    fn address(self) -> Option<&'c str> {
        let listed = self.cluster.address_of(self.node?);
        let advertised = self.flag(Program::ApiServer, "--advertise-address");
        advertised.or(listed.parse::<IpAddr>().is_ok().then_some(listed))
    }
}
