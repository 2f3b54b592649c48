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
    pub decoder: Decoder,
}

/// How long a live run lasts.
#[derive(Clone, Copy, PartialEq)]
pub enum Invocation {
    /// Lists once, without watches.
    Once,
    /// The same, with one sample of /metrics.
    Measuring,
    Follow,
    /// Also keeps a history to go back in.
    Dashboard,
}

impl Context {
    pub fn new(mut global: Global, detail: Detail) -> Result<Self> {
        if global.at.is_some() && global.from.is_none() {
            bail!("--at needs --from: a live cluster has only the present");
        }
        if global.request_timeout.is_zero() {
            global.request_timeout = NO_TIMEOUT;
        }
        let config = Config::load(global.config.as_deref())?;
        Ok(Self {
            settings: Arc::new(config.settings()),
            decoder: Decoder {
                health_rules: config.health.clone().into(),
                detail,
            },
            config,
            global,
        })
    }

    /// One snapshot: of `--from`, or of the live cluster once it has answered.
    pub async fn snapshot(
        &self,
        run: Invocation,
        add_wants: impl Fn(&Cluster<'_>, &mut Wants) + Send + 'static,
    ) -> Result<Arc<Snapshot>> {
        if let Some(path) = &self.global.from {
            return self.diagnose(self.open(path)?, self.global.at, add_wants);
        }
        let mut session = self.connect(run, add_wants).await?;
        let limit = self.global.request_timeout * 2;
        Ok(match run {
            Invocation::Measuring => session.measured(limit).await,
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
            request_timeout: global.request_timeout,
            follow,
            measure: run != Invocation::Once,
            decoder: self.decoder.clone(),
            state_folder: state_folder.clone(),
        };
        let cluster = match Live::open(options).await {
            Ok(live) => Some((self.probing(&live), live)),
            Err(error) if self.goes_on_without_a_cluster(&error) => None,
            Err(error) => return Err(error.into()),
        };
        let machines = self.open_machines(cluster.is_some()).await?;
        state_folder.iter().for_each(|folder| start_log(folder));
        let is_saved = run == Invocation::Dashboard && self.config.history.save_incidents;
        let recorder = match (&global.record, config::incidents_folder()) {
            (Some(path), _) => {
                let file = RecordingFile::create(path, global.overwrite);
                let file = file.map_err(|error| cannot_create(path, &error))?;
                Some(Recorder::new(Some(file)))
            }
            (None, Some(folder)) if is_saved => Some(Recorder::default().saving_to(folder)),
            (None, _) => (run == Invocation::Dashboard).then(Recorder::default),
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
        let named = global.backends.iter().map(|address| address.0.clone());
        probing.backends.extend(named);
        probing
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
