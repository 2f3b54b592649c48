//! A program of the control plane that does not work, be it a container that the API shows or a unit on a machine.

use std::{fmt, net::IpAddr};

use super::{
    cluster::{Cluster, RECENT},
    machine::{Host, RunState},
    said::{Said, Speaker},
};
use crate::model::{
    complaint::Sign,
    log::Level,
    machine::{Program, Setting},
    secrets, text,
    view::{Container, Operand, Pod},
};

pub struct Process<'c, 'a> {
    pub cluster: &'c Cluster<'a>,
    pub program: Program,
    pub node: &'a str,
    pub state: RunState,
    pub seen: Seen<'c, 'a>,
    /// Why it is down: its last words, and why it cannot be started again.
    pub reasons: Vec<Said<'a>>,
    /// Its other troubled lines, the newest first.
    pub said: Vec<Said<'a>>,
    pub settings: Vec<Setting>,
}

#[derive(Clone, Copy)]
pub enum Seen<'c, 'a> {
    OnMachine(&'c Host<'a>),
    InPod(&'static Operand, Pod<'a>, Container<'a>),
}

impl<'a> Cluster<'a> {
    /// On each node, from the foundations up. A machine knows better than the API how its own programs are.
    pub fn failing_processes(&self) -> Vec<Process<'_, 'a>> {
        let mut all = Vec::new();
        for host in self.hosts() {
            let balancer = Some(Program::Balancer).filter(|balancer| host.is_down(*balancer));
            all.extend(
                host.down()
                    .chain(balancer)
                    .map(|program| Process::on_machine(self, host, program)),
            );
        }
        for operand in [Operand::ETCD, Operand::API_SERVER]
            .into_iter()
            .chain(Operand::ELECTED)
        {
            for process in self
                .static_pods(operand)
                .filter_map(|pod| Process::in_pod(self, operand, pod))
            {
                if all
                    .iter()
                    .all(|known| (known.node, known.program) != (process.node, process.program))
                {
                    all.push(process);
                }
            }
        }
        all
    }
}

impl<'c, 'a> Process<'c, 'a> {
    fn on_machine(cluster: &'c Cluster<'a>, host: &'c Host<'a>, program: Program) -> Self {
        // A supervisor writes its children's files from its own settings.
        let settings = host
            .machine
            .settings_of(program)
            .chain(host.machine.settings_of(Program::Supervisor));
        Self {
            cluster,
            program,
            node: host.name(),
            state: host.state(program),
            seen: Seen::OnMachine(host),
            reasons: host.reasons(program).collect(),
            said: host.said(program).collect(),
            settings: settings.cloned().collect(),
        }
    }

    fn in_pod(cluster: &'c Cluster<'a>, operand: &'static Operand, pod: Pod<'a>) -> Option<Self> {
        let program = Program::named(operand.name)?;
        let is_current = !cluster.is_node_down(pod.node());
        let (state, container) = match pod.crashing_container(operand.name, cluster.now) {
            Some(container) if is_current || !Operand::ELECTED.contains(&operand) => {
                (RunState::Crashing, container)
            }
            _ if is_current && !pod.is_ready() => (RunState::Stuck, pod.container(operand.name)?),
            _ => return None,
        };
        let logs = [false, true].map(|previous| {
            cluster
                .state
                .logs()
                .get(&pod.log(container.name(), previous))
        });
        let mut said = Vec::new();
        for log in logs.into_iter().flatten() {
            said.extend(cluster.said_in(log, |sample| {
                sample.last.is_none_or(|last| cluster.age(last) <= RECENT)
            }));
        }
        let at_exit = |line| {
            Said::at_exit(
                Speaker::Status(&pod.0.id),
                Some(pod.node()),
                line,
                container.exited_at(),
            )
        };
        said.extend(container.exit_message().lines().rev().map(at_exit));
        let mut reasons = Vec::new();
        if state == RunState::Crashing && !container.was_oom_killed() {
            reasons.extend(cluster.last_words(pod, container));
            // A panic or a usage text may have pushed the reason out of its last words.
            let is_telling = |said: &&Said<'_>| {
                said.is_conclusive() || said.has(Sign::SettingRefused) && said.level == Level::Fatal
            };
            reasons.extend(said.iter().find(is_telling));
        }
        let setting = |(name, value): (&str, &str)| Setting {
            program,
            file: "its manifest".to_owned(),
            line: 0,
            name: name.to_owned(),
            value: value.to_owned(),
        };
        Some(Self {
            cluster,
            program,
            node: pod.node(),
            state,
            seen: Seen::InPod(operand, pod, container),
            reasons,
            said,
            settings: pod.spec().flags().map(setting).collect(),
        })
    }

    pub fn host(&self) -> Option<&'c Host<'a>> {
        match self.seen {
            Seen::OnMachine(host) => Some(host),
            Seen::InPod(..) => None,
        }
    }

    /// What a person calls it.
    pub fn short_name(&self) -> &'a str {
        self.host()
            .map_or(self.program.name(), |host| host.name_of(self.program))
    }

    /// The reason with this sign, if it has one.
    pub fn fails_on(&self, sign: Sign) -> Option<Said<'a>> {
        self.reasons.iter().copied().find(|said| said.has(sign))
    }

    /// Its reasons, and then all else that it said.
    pub fn lines(&self) -> impl Iterator<Item = Said<'a>> {
        self.reasons.iter().chain(&self.said).copied()
    }

    pub fn setting(&self, name: &str) -> Option<&Setting> {
        self.settings
            .iter()
            .rfind(|setting| setting.program == self.program && setting.name == name)
    }

    /// Where the file that a setting names is on the machine, if the program can see it at all.
    pub fn host_path(&self, setting: &Setting) -> Option<String> {
        match self.seen {
            Seen::OnMachine(host) => host.host_path(setting),
            Seen::InPod(_, pod, _) => pod.spec().host_path_of(&setting.value),
        }
    }

    /// Its machine's addresses, as far as they are known.
    pub fn addresses(&self) -> Vec<IpAddr> {
        match self.host() {
            Some(host) => host.system().addresses.clone(),
            None => {
                let stated = self
                    .cluster
                    .node(self.node)
                    .into_iter()
                    .flat_map(|node| node.addresses());
                stated.filter_map(|address| address.parse().ok()).collect()
            }
        }
    }
}

/// `kubelet on master-0`
impl fmt::Display for Process<'_, '_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} on {}", self.short_name(), self.node)
    }
}

/// The setting that a program's message is about: the one of which it repeats the longest name or value.
pub fn setting_named_in<'s>(
    settings: impl Iterator<Item = &'s Setting>,
    message: &str,
) -> Option<&'s Setting> {
    let longest_mention = |setting: &Setting| {
        let name = setting.name.trim_start_matches('-');
        let is_distinct = |word: &&str| {
            word.len() >= 6
                && !secrets::is_redacted(word)
                && !matches!(
                    *word,
                    "config" | "server" | "enabled" | "version" | "kubernetes"
                )
        };
        // A flag of one word, such as `--controllers`, may stand in any sentence.
        let is_plain_word =
            setting.is_flag() && !name.contains('-') && !message.contains(&format!("-{name}"));
        let words = setting
            .value
            .split([',', '='])
            .chain((!is_plain_word).then_some(name))
            .filter(is_distinct);
        words
            .filter(|word| text::mentions(message, word))
            .map(str::len)
            .max()
    };
    let mentioned = settings.filter_map(|setting| Some((longest_mention(setting)?, setting)));
    mentioned
        .max_by_key(|(length, _)| *length)
        .map(|(_, setting)| setting)
}
