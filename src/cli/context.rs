//! What every command starts from: the global options, the config, and the ways to a snapshot.

use std::{
    io,
    path::Path,
    sync::{Arc, Mutex},
    time::Duration,
};

use color_eyre::eyre::{Result, bail, eyre};
use tracing_subscriber::{filter::Targets, layer::SubscriberExt, util::SubscriberInitExt};

use super::args::Global;
use crate::{
    config::{self, Config},
    diagnose::{Cluster, Settings, Snapshot},
    model::{
        decoder::{Decoder, Detail},
        secrets,
        wants::Wants,
    },
    session::{EngineSetup, Recorder, Session},
    source::{
        live::{self, Live},
        recording::RecordingFile,
    },
};

const NO_TIMEOUT: Duration = Duration::from_mins(10);

pub struct Context {
    pub global: Global,
    pub config: Config,
    pub settings: Arc<Settings>,
}

/// How long a live run lasts.
#[derive(Clone, Copy, PartialEq)]
pub enum Invocation {
    /// Lists once, without watches.
    Once(Detail),
    /// The same, with one sample of /metrics.
    Measuring(Detail),
    Follow,
    /// Also keeps a history to go back in.
    Dashboard,
}

impl Invocation {
    fn detail(self) -> Detail {
        match self {
            Self::Once(detail) | Self::Measuring(detail) => detail,
            Self::Follow | Self::Dashboard => Detail::Lean,
        }
    }
}

impl Context {
    pub fn new(global: Global) -> Result<Self> {
        if global.at.is_some() && global.from.is_none() {
            bail!("--at needs --from: a live cluster has only the present");
        }
        let config = Config::load(global.config.as_deref())?;
        Ok(Self {
            settings: Arc::new(config.settings()),
            config,
            global,
        })
    }

    pub fn decoder(&self, detail: Detail) -> Decoder {
        Decoder {
            health_rules: self.config.health.clone().into(),
            detail,
        }
    }

    pub fn request_timeout(&self) -> Duration {
        Some(self.global.request_timeout)
            .filter(|limit| !limit.is_zero())
            .unwrap_or(NO_TIMEOUT)
    }

    /// One snapshot: of `--from`, or of the live cluster once it has answered.
    pub async fn snapshot(
        &self,
        run: Invocation,
        add_wants: impl Fn(&Cluster<'_>, &mut Wants) + Send + 'static,
    ) -> Result<Arc<Snapshot>> {
        if let Some(path) = &self.global.from {
            let input = self.open(path, run.detail())?;
            return input
                .into_snapshot(self, run.detail(), self.global.at, add_wants)
                .map(Arc::new);
        }
        let (mut session, limit) = (
            self.connect(run, add_wants).await?,
            self.request_timeout() * 2,
        );
        Ok(match run {
            Invocation::Measuring(_) => session.measured(limit).await,
            _ => session.complete(limit).await,
        })
    }

    pub async fn connect(
        &self,
        run: Invocation,
        add_wants: impl Fn(&Cluster<'_>, &mut Wants) + Send + 'static,
    ) -> Result<Session> {
        let global = &self.global;
        if global.from.is_some() {
            bail!(
                "this command follows a live cluster, so it does not take --from; use `check --from`"
            );
        }
        let state_folder = config::state_folder();
        let follow = matches!(run, Invocation::Follow | Invocation::Dashboard);
        let options = live::Options {
            kubeconfig: global.kubeconfig.clone(),
            context: global.context.clone(),
            impersonate: global.impersonate.clone(),
            request_timeout: self.request_timeout(),
            follow,
            measure: !matches!(run, Invocation::Once(_)),
            decoder: self.decoder(run.detail()),
            state_folder: state_folder.clone(),
        };
        let cluster = match Live::open(options).await {
            Ok(live) => {
                let probing = self.probing(&live);
                Some((live, probing))
            }
            Err(error) if self.goes_on_without_a_cluster(&error) => None,
            Err(error) => return Err(error.into()),
        };
        let machines = self.open_machines(cluster.is_some()).await?;
        state_folder.iter().for_each(|folder| start_log(folder));
        let file = global
            .record
            .as_deref()
            .map(|path| self.create_recording(path))
            .transpose()?;
        let is_saved = run == Invocation::Dashboard && self.config.history.save_incidents;
        let recorder = match (file, config::incidents_folder().filter(|_| is_saved)) {
            (None, Some(folder)) => Some(Recorder::new(None).saving_to(folder)),
            (file, _) => {
                (file.is_some() || run == Invocation::Dashboard).then(|| Recorder::new(file))
            }
        };
        Ok(Session::start(EngineSetup {
            cluster,
            machines,
            follow,
            settings: self.settings.clone(),
            recorder,
            add_wants: Box::new(add_wants),
        })?)
    }

    fn probing(&self, live: &Live) -> live::Probing {
        let global = &self.global;
        let mut probing = self.config.probing(live.name());
        probing.direct =
            (probing.direct || !global.backends.is_empty()) && !global.no_direct_probes;
        probing
            .backends
            .extend(global.backends.iter().map(|address| address.0.clone()));
        probing
    }

    pub fn create_recording(&self, path: &Path) -> Result<RecordingFile> {
        RecordingFile::create(path, self.global.overwrite)
            .map_err(|error| cannot_create(path, &error))
    }
}

pub fn cannot_create(path: &Path, error: &io::Error) -> color_eyre::Report {
    let path = path.display();
    match error.kind() {
        io::ErrorKind::AlreadyExists => {
            eyre!("{path} already exists; choose another name, or pass --overwrite")
        }
        _ => eyre!("cannot create {path}: {error}"),
    }
}

/// Each write is one whole line of the log.
struct Redacting<W>(W);

impl<W: io::Write> io::Write for Redacting<W> {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        let text = String::from_utf8_lossy(line);
        self.0.write_all(secrets::redact(&text).as_bytes())?;
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

/// Only our own lines are logged: kube's may quote a response. A log that cannot be written is no reason to stop.
fn start_log(folder: &Path) {
    let files = tracing_appender::rolling::Builder::new()
        .rotation(tracing_appender::rolling::Rotation::HOURLY)
        .max_log_files(24)
        .filename_prefix("kubevitals")
        .filename_suffix("log");
    if std::fs::create_dir_all(folder).is_ok()
        && let Ok(file) = files.build(folder)
    {
        let layer = tracing_subscriber::fmt::layer()
            .with_writer(Mutex::new(Redacting(file)))
            .with_target(false)
            .log_internal_errors(false);
        let _ = tracing_subscriber::registry()
            .with(layer)
            .with(Targets::new().with_target("kubevitals", tracing::Level::INFO))
            .try_init();
    }
}
