//! A line that a program wrote, wherever it was read: in a pod's log, in a pod's status, or on a machine.

use crate::{
    diagnose::facts::evidence::Evidence,
    model::{
        ObjectId, Span, Time,
        complaint::{Mode, Phrases, Sign},
        log::{self, Level, LogId, Sample},
        machine::{Log, LogOrigin, Program},
        text,
        view::Operand,
    },
};

#[derive(Clone, Copy, Debug)]
pub struct Said<'a> {
    pub source: Speaker<'a>,
    pub node: Option<&'a str>,
    pub line: &'a str,
    pub level: Level,
    pub count: u32,
    pub first: Option<Time>,
    pub last: Option<Time>,
    /// Whether it was still coming when its log was read.
    pub is_current: bool,
    phrases: Option<&'a Phrases>,
}

#[derive(Clone, Copy, Debug)]
pub enum Speaker<'a> {
    Pod(&'a LogId),
    /// A container's termination message.
    Status(&'a ObjectId),
    /// With the machine's name.
    Machine(&'a str, &'a Log),
}

impl<'a> Said<'a> {
    pub(super) fn of(
        source: Speaker<'a>,
        node: Option<&'a str>,
        sample: &'a Sample,
        is_current: bool,
    ) -> Self {
        let Sample {
            level,
            count,
            first,
            last,
            ..
        } = *sample;
        Self {
            source,
            node,
            line: &sample.text,
            level,
            count,
            first,
            last,
            is_current,
            phrases: Some(sample.phrases()),
        }
    }

    /// The line that a run ended on.
    pub(super) fn at_exit(
        source: Speaker<'a>,
        node: Option<&'a str>,
        line: &'a str,
        time: Option<Time>,
    ) -> Self {
        Self {
            source,
            node,
            line,
            level: Level::Fatal,
            count: 1,
            first: time,
            last: time,
            is_current: false,
            phrases: None,
        }
    }

    fn read<T>(&self, read: impl Fn(&Phrases) -> T) -> T {
        self.phrases
            .map_or_else(|| read(&Phrases::of(self.line)), &read)
    }

    pub fn has(&self, sign: Sign) -> bool {
        self.read(|phrases| phrases.has(sign))
    }

    pub fn mode(&self) -> Option<Mode> {
        self.read(Phrases::mode)
    }

    pub fn is_conclusive(&self) -> bool {
        self.read(Phrases::are_conclusive)
    }

    pub fn says(&self, phrases: &[&str]) -> bool {
        text::contains_any(self.line, phrases)
    }

    /// Without its logger's header.
    pub fn message(&self) -> String {
        log::message(self.line)
    }

    /// Short enough for a summary.
    pub fn reason(&self) -> String {
        log::reason(self.line)
    }

    /// The name of its container or unit.
    pub fn speaker(&self) -> &'a str {
        match self.source {
            Speaker::Pod(log) => &log.container,
            Speaker::Status(pod) => &pod.name,
            Speaker::Machine(
                _,
                Log {
                    origin: LogOrigin::Journal(unit),
                    program: Program::Supervisor,
                    ..
                },
            ) => unit,
            Speaker::Machine(_, log) => log.program.name(),
        }
    }

    /// `None` unless it is a program of the control plane.
    pub fn program(&self) -> Option<Program> {
        match self.source {
            Speaker::Pod(log) if Operand::is_control_plane_namespace(&log.namespace) => {
                Program::named(&log.container)
            }
            Speaker::Machine(_, log) => Some(log.program),
            _ => None,
        }
    }

    pub fn pod_log(&self) -> Option<&'a LogId> {
        match self.source {
            Speaker::Pod(log) => Some(log),
            _ => None,
        }
    }

    /// The last path before `phrase`, as in `open /etc/x: permission denied`.
    pub fn path_before(&self, phrase: &str) -> Option<String> {
        let message = self.message();
        let (before, _) = message.split_once(phrase)?;
        let mut words = before.rsplit([' ', '"', '\'', '\\', ':', ',']);
        words
            .find(|word| word.starts_with('/') && !word.starts_with("//"))
            .map(str::to_owned)
    }

    /// The last address that it could not dial or listen on, as in `dial tcp 192.0.2.1:2379: connect`.
    pub fn address(&self) -> Option<&'a str> {
        let (_, rest) = self
            .line
            .rsplit_once("dial tcp ")
            .or_else(|| self.line.rsplit_once("listen tcp "))?;
        rest.split(": ").next()
    }

    /// Whether it is still being repeated, and has been for longer than a restart takes.
    pub fn goes_on(&self) -> bool {
        self.is_current
            && self.count >= 3
            && self.duration().is_some_and(|long| long >= Span::minutes(1))
    }

    pub fn duration(&self) -> Option<Span> {
        Some(self.last? - self.first?)
    }

    /// Whether it comes at least once every `minutes`, on average.
    pub fn is_frequent(&self, minutes: i64) -> bool {
        self.duration()
            .is_none_or(|long| long.num_minutes() <= i64::from(self.count) * minutes)
    }

    pub fn evidence(&self) -> Evidence {
        let source = match self.source {
            Speaker::Pod(log) => log.to_string(),
            Speaker::Status(pod) => pod.to_string(),
            Speaker::Machine(name, log) => match &log.origin {
                LogOrigin::File(path) => format!("{path} on {name}"),
                LogOrigin::Journal(unit) => format!("journal of {unit} on {name}"),
                LogOrigin::Kernel => format!("kernel log on {name}"),
            },
        };
        match self.count {
            0 | 1 => Evidence::new(source, self.line, self.last),
            count => Evidence::new(source, format!("(×{count}) {}", self.line), self.last),
        }
    }
}
