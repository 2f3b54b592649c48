//! The command line. It is a contract: add to it, and never take away.

use std::{path::PathBuf, time::Duration};

use chrono::NaiveTime;
use clap::{ColorChoice, Parser, Subcommand, ValueEnum};

use crate::{
    config::BackendAddress,
    diagnose::gate::Goal,
    model::{Span, Time, machine::Destination, view::Release},
    ui::Notify,
};

/// Names the root cause of a sick Kubernetes or OpenShift control plane. It only ever reads.
///
/// Without a command, it opens the dashboard.
#[derive(Parser)]
#[command(name = "kubevitals", version, max_term_width = 110)]
#[command(
    after_help = "Exit codes of check: 0 healthy, 1 warning, 2 critical, 3 unknown. 64 is wrong usage or bad input."
)]
pub struct Args {
    #[command(subcommand)]
    pub command: Option<Command>,
    #[command(flatten)]
    pub dashboard: Dashboard,
    #[command(flatten)]
    pub global: Global,
}

#[derive(Subcommand)]
pub enum Command {
    /// The dashboard on a recorded incident; needs no cluster
    Demo(Dashboard),
    /// One diagnosis; the exit code is the verdict
    Check {
        /// The format
        #[arg(short, long, default_value = "text")]
        output: CheckFormat,
        /// Exit 3 in place of 0 while a finding is pending or a step is unknown
        #[arg(long)]
        strict: bool,
        /// Print only the verdict and its reason, on one line
        #[arg(short, long, conflicts_with = "output")]
        quiet: bool,
    },
    /// Whether it is safe to upgrade; exits 0 for go, 1 for caution, 2 for stop and 3 for unknown
    Preflight {
        /// The target; the next minor version if left out
        #[arg(long, value_name = "VERSION")]
        to: Option<Release>,
        /// The format
        #[arg(short, long, default_value = "text")]
        output: Format,
    },
    /// A report at the start, and one whenever the verdict or a finding changes
    Watch {
        /// The format; json is one report a line
        #[arg(short, long, default_value = "text")]
        output: PlainFormat,
        /// Print only a short line of JSON whenever an incident opens, changes or ends
        #[arg(long)]
        events: bool,
    },
    /// One incident as Markdown: from --from, or else from the history that a dashboard saved last
    Postmortem {
        /// Its number, counted from 1, or its key; the last one if left out
        #[arg(long, value_name = "WHICH")]
        incident: Option<String>,
    },
    /// Every custom resource, with its health
    Resources {
        /// The format
        #[arg(short, long, default_value = "text")]
        output: PlainFormat,
        /// Only those that are degraded or progressing
        #[arg(long)]
        unhealthy: bool,
    },
    /// Wait until something holds; exits 1 on timeout
    Wait(Wait),
    /// Write a baseline, or a capture to hand over
    Snapshot {
        /// The file to create
        file: PathBuf,
    },
    /// What changed among CRDs, webhooks, APIServices and RBAC, and what is worse; exits 1 if anything is
    Diff {
        /// A snapshot, or anything else that --from takes. Manifests alone are judged against the live cluster
        before: PathBuf,
        /// The same, or manifests that are yet to be applied; the live cluster if left out
        after: Option<PathBuf>,
        /// The format
        #[arg(short, long, default_value = "text")]
        output: Format,
    },
    /// The evidence that one extension works; exits 1 if a check fails, 3 if one cannot be verified
    Verify(Verify),
    /// What a finding means; without an id, list them all
    Explain {
        /// Such as etcd.quorum-lost, or the name of an alert
        #[arg(value_name = "FINDING-ID")]
        id: Option<String>,
        /// The format
        #[arg(short, long, default_value = "text")]
        output: PlainFormat,
    },
    /// Print the script that --node and --this-node run
    NodeScript,
    /// Print a shell's completion script
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
    /// Print the man page
    Man,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Global options")]
pub struct Global {
    /// Read a must-gather, an Insights archive, an sos report, a dump, YAML or JSON, a log, a snapshot or a
    /// recording; - is standard input
    #[arg(long, global = true, value_name = "PATH", conflicts_with = "record")]
    pub from: Option<PathBuf>,
    /// With --from: the moment to diagnose, in RFC 3339, or a time of day in UTC such as 11:59:40
    #[arg(long, global = true, value_name = "TIME", value_parser = time)]
    pub at: Option<Moment>,
    /// The kubeconfig, in place of KUBECONFIG and ~/.kube/config
    #[arg(long, global = true, value_name = "FILE")]
    pub kubeconfig: Option<PathBuf>,
    /// The kubeconfig's context
    #[arg(long, global = true, value_name = "NAME")]
    pub context: Option<String>,
    /// The user to impersonate
    #[arg(long = "as", global = true, value_name = "USER")]
    pub impersonate: Option<String>,
    /// The limit for one request, watches and probes aside; 0 means ten minutes
    #[arg(long, global = true, value_name = "DURATION", default_value = "30s", value_parser = duration)]
    pub request_timeout: Duration,
    /// An API server to probe directly; may be repeated
    #[arg(long = "backend", global = true, value_name = "ADDRESS")]
    pub backends: Vec<BackendAddress>,
    /// Talk only to the kubeconfig's server
    #[arg(long, global = true, conflicts_with = "backends")]
    pub no_direct_probes: bool,
    /// Also read this master's own files, through your ssh and its sudo; may be repeated
    #[arg(
        long = "node",
        global = true,
        value_name = "SSH-DESTINATION",
        conflicts_with = "from"
    )]
    pub nodes: Vec<Destination>,
    /// Also read this machine's own files, as root or through sudo
    #[arg(long, global = true, conflicts_with = "from")]
    pub this_node: bool,
    /// Record the live run to a new file
    #[arg(long, global = true, value_name = "FILE")]
    pub record: Option<PathBuf>,
    /// Let --record and snapshot replace a file
    #[arg(long, global = true)]
    pub overwrite: bool,
    /// The config file, in place of $XDG_CONFIG_HOME/kubevitals/config.toml
    #[arg(long, global = true, value_name = "FILE")]
    pub config: Option<PathBuf>,
    /// When to use colour; auto honours NO_COLOR
    #[arg(long, global = true, value_name = "WHEN", default_value = "auto")]
    pub color: ColorChoice,
    /// Draw with ASCII only
    #[arg(long, global = true)]
    pub ascii: bool,
}

#[derive(clap::Args)]
pub struct Dashboard {
    /// Open the walkthrough on the step that this alert is about
    #[arg(long, value_name = "NAME")]
    pub alert: Option<String>,
    /// How to say that the verdict changed, or that an upgrade stalled or ended
    #[arg(long, value_name = "HOW")]
    pub notify: Option<Notify>,
}

#[derive(clap::Args)]
pub struct Wait {
    /// healthy, upgraded[=VERSION], rollout, crd/NAME, controller/GROUP, KIND/NAME or KIND/NAMESPACE/NAME
    #[arg(long = "for", value_name = "GOAL")]
    pub goal: Goal,
    /// How long it must hold without a break
    #[arg(long, value_name = "DURATION", default_value = "0s", value_parser = duration)]
    pub stable: Duration,
    /// When to give up; 0 checks once
    #[arg(long, value_name = "DURATION", default_value = "10m", value_parser = duration)]
    pub timeout: Duration,
}

#[derive(clap::Args)]
pub struct Verify {
    /// Such as cert-manager.io
    #[arg(value_name = "API-GROUP")]
    pub group: String,
    /// A snapshot from before the extension was installed or changed
    #[arg(long, value_name = "FILE")]
    pub baseline: Option<PathBuf>,
    /// Roles that document the least that its controller needs
    #[arg(long, value_name = "FILE")]
    pub rbac: Option<PathBuf>,
    /// A recording in which someone stopped the controller and started it again
    #[arg(long, value_name = "FILE")]
    pub exercise: Option<PathBuf>,
    /// The format
    #[arg(short, long, default_value = "text")]
    pub output: Format,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Format {
    Text,
    Json,
    #[value(alias = "md")]
    Markdown,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum CheckFormat {
    Text,
    Json,
    /// A handover for whoever takes the incident over
    #[value(alias = "md")]
    Markdown,
    /// About ten lines, for a chat
    Summary,
    /// For the node exporter's textfile collector
    Prometheus,
}

#[derive(Clone, Copy)]
pub enum Moment {
    Exact(Time),
    OfDay(NaiveTime),
}

impl Moment {
    /// A time of day is that which is nearest to the span, and of two within it, the later.
    pub fn near(self, (start, end): (Time, Time)) -> Time {
        let time = match self {
            Self::Exact(time) => return time,
            Self::OfDay(time) => end.date_naive().and_time(time).and_utc(),
        };
        let days = [1, 0, -1]
            .into_iter()
            .filter_map(|days| time.checked_add_signed(Span::days(days)));
        days.min_by_key(|time| (start - *time).max(*time - end).max(Span::zero()))
            .unwrap_or(time)
    }
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum PlainFormat {
    Text,
    Json,
}

/// As kubectl: a bare number is seconds.
fn duration(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.parse().map(Duration::from_secs);
    match seconds.or_else(|_| humantime::parse_duration(text)) {
        Ok(duration) if duration <= Duration::from_hours(24 * 365) => Ok(duration),
        _ => Err("use a duration such as 30s, 10m or 1h30m"),
    }
}

fn time(text: &str) -> Result<Moment, &'static str> {
    let exact = crate::model::parse_time(&text.replacen(' ', "T", 1)).map(Moment::Exact);
    let moment = exact.or_else(|| text.trim_end_matches('Z').parse().ok().map(Moment::OfDay));
    moment.ok_or(
        "use a time with its zone, such as 2026-03-10T12:00:00Z, or one in UTC such as 11:59:40",
    )
}
