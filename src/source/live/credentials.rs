//! Keeps the credentials current: when they expire, when the server rejects them, and when their files change.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
    time::{Duration, SystemTime},
};

use chrono::Utc;
use tokio::{
    sync::{Mutex, Notify, watch},
    time::{Instant, timeout},
};

use super::{
    Options, Shared,
    access::{self, Access},
    backoff::Backoff,
    kubeconfig::{AccessError, ConfigFiles, KubeContext},
};
use crate::{model::Observation, source::Prompts};

const CHECK_INTERVAL: Duration = Duration::from_secs(2);
/// A rejection this long after the last one is a new matter, rather than a sign that renewing did not help.
const QUIET_TIME: Duration = Duration::from_mins(2);

pub struct Credentials {
    access: watch::Sender<Arc<Access>>,
    rejected: Notify,
    problem: watch::Sender<Option<String>>,
    /// The name of the context that the run began with.
    pub context: String,
    login: Mutex<Login>,
}

impl Credentials {
    /// Reads the kubeconfig, and runs its credential plugin, which may prompt on the terminal.
    pub async fn load(options: &Options) -> Result<Self, AccessError> {
        let login = Login::read(options)?;
        let impersonate = options.impersonate.as_deref();
        let access = Access::new(&login.context, impersonate, Prompts::Allowed).await?;
        Ok(Self {
            access: watch::Sender::new(Arc::new(access)),
            rejected: Notify::new(),
            problem: watch::Sender::new(None),
            context: login.context.name.clone(),
            login: Mutex::new(login),
        })
    }

    pub fn current(&self) -> Arc<Access> {
        self.access.borrow().clone()
    }

    pub fn changes(&self) -> watch::Receiver<Arc<Access>> {
        self.access.subscribe()
    }

    /// Has the credentials renewed, after a 401.
    pub fn note_rejected(&self) {
        self.rejected.notify_one();
    }
}

impl Shared {
    pub(super) async fn set_credentials_problem(&self, problem: Option<String>) {
        let previous = self.credentials.problem.send_replace(problem.clone());
        if previous != problem {
            self.emit(Observation::Credentials(problem)).await;
        }
    }
}

pub async fn keep_current(shared: Arc<Shared>) {
    let credentials = &shared.credentials;
    let mut login = credentials.login.lock().await;
    let mut backoff = Backoff::new(Duration::from_secs(2), Duration::from_secs(60));
    let mut next_try = Instant::now();
    let mut last_rejection: Option<Instant> = None;
    loop {
        let rejection = credentials.rejected.notified();
        let was_rejected = timeout(CHECK_INTERVAL, rejection).await.is_ok();
        let old = credentials.current();
        let has_expired = is_due(&old);
        let has_changed = login.follow_files(shared.options.context.as_deref());
        let may_try = Instant::now() >= next_try;
        if !(has_changed || (may_try && (was_rejected || has_expired))) {
            continue;
        }

        let impersonate = shared.options.impersonate.as_deref();
        let renewed = Access::new(&login.context, impersonate, Prompts::Never).await;
        let is_new = matches!(&renewed, Ok(new) if !new.has_same_credentials(&old));
        // A 401 for credentials that have expired or been replaced says nothing of the new ones.
        let is_explained = is_new && (has_expired || has_changed);
        let was_rejected_lately = last_rejection.is_some_and(|time| time.elapsed() < QUIET_TIME);
        let mut is_stuck = renewed.as_ref().map_or(true, is_due);
        if was_rejected && !is_explained {
            last_rejection = Some(Instant::now());
            if !is_new || was_rejected_lately {
                is_stuck = true;
                let problem = match &renewed {
                    Ok(new) => new.explain_rejection(Utc::now()),
                    Err(error) => error.to_string(),
                };
                shared.set_credentials_problem(Some(problem)).await;
            }
        }
        if !is_stuck {
            backoff.reset();
        }
        next_try = Instant::now() + backoff.next();

        match renewed {
            // Every connection is made anew for it, so it is passed on only if something differs.
            Ok(new) if is_new || has_changed || new.renew_at != old.renew_at => {
                tracing::info!(is_new, "credentials read again");
                credentials.access.send_replace(Arc::new(new));
            }
            Ok(_) => {}
            Err(error) => tracing::info!(%error, "credentials not renewed"),
        }
    }
}

fn is_due(access: &Access) -> bool {
    access.renew_at.is_some_and(|time| time <= Utc::now())
}

/// The context in use, and the files that it was read from.
struct Login {
    kubeconfig: ConfigFiles,
    context: KubeContext,
    /// Each file, with the time at which it was last seen to be modified.
    modified: Vec<(PathBuf, Option<SystemTime>)>,
}

impl Login {
    fn read(options: &Options) -> Result<Self, AccessError> {
        let kubeconfig = ConfigFiles::find(options.kubeconfig.clone());
        let mut modified = with_times(kubeconfig.paths.iter().cloned());
        let context = kubeconfig.context(options.context.as_deref())?;
        modified.extend(with_times(context.files()));
        Ok(Self {
            kubeconfig,
            context,
            modified,
        })
    }

    /// Reads the kubeconfig again if any of the files has changed, and says whether one has.
    fn follow_files(&mut self, wanted: Option<&str>) -> bool {
        let is_unchanged = |(path, time): &(PathBuf, _)| modified(path) == *time;
        if self.modified.iter().all(is_unchanged) {
            return false;
        }
        self.modified = with_times(self.kubeconfig.paths.iter().cloned());
        // `oc login` as another user makes a new context current, so that is tried first. One run stays with one
        // server, though, and a kubeconfig that is half written leaves the context as it was.
        let server = access::server_url(&self.context.cluster);
        let same_server = [wanted, Some(self.context.name.as_str())]
            .into_iter()
            .filter_map(|name| self.kubeconfig.context(name).ok())
            .find(|context| access::server_url(&context.cluster) == server);
        if let Some(context) = same_server {
            self.context = context;
        }
        self.modified.extend(with_times(self.context.files()));
        true
    }
}

fn with_times(paths: impl Iterator<Item = PathBuf>) -> Vec<(PathBuf, Option<SystemTime>)> {
    paths.map(|path| (path.clone(), modified(&path))).collect()
}

fn modified(path: &Path) -> Option<SystemTime> {
    path.metadata().ok()?.modified().ok()
}

#[cfg(test)]
mod tests {
    use tokio::{sync::mpsc, time::sleep};

    use super::*;
    use crate::source::live::{Live, Probing};

    fn log_in(path: &Path, token: &str, day: u64) {
        let kubeconfig = serde_json::json!({
            "current-context": "a",
            "contexts": [{"name": "a", "context": {"cluster": "a", "user": "a"}}],
            "clusters": [{"name": "a", "cluster": {"server": "http://127.0.0.1:1"}}],
            "users": [{"name": "a", "user": {"token": token}}],
        });
        std::fs::write(path, kubeconfig.to_string()).unwrap();
        let file = std::fs::File::options().append(true).open(path).unwrap();
        let date = SystemTime::UNIX_EPOCH + Duration::from_hours(24 * day);
        file.set_modified(date).unwrap();
    }

    #[tokio::test(start_paused = true)]
    async fn a_rejection_is_told_once_and_a_new_login_is_taken_up_at_once() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("kubeconfig");
        log_in(&path, "old", 1);
        let options = Options {
            kubeconfig: Some(path.clone()),
            context: None,
            impersonate: None,
            request_timeout: Duration::from_secs(30),
            follow: true,
            measure: true,
            decoder: Default::default(),
            state_folder: None,
        };
        let probing = Probing {
            interval: Duration::from_secs(2),
            direct: false,
            backends: Vec::new(),
            prometheus: None,
            prometheus_gets_credentials: false,
        };
        let (sink, observations) = mpsc::channel(8);
        let shared = Shared::new(Live::open(options).await.unwrap(), probing, sink);
        let changes = shared.credentials.changes();
        tokio::spawn(keep_current(shared.clone()));

        for _ in 0..300 {
            shared.credentials.note_rejected();
            sleep(Duration::from_secs(1)).await;
        }
        assert_eq!(observations.len(), 1);
        assert!(!changes.has_changed().unwrap());

        // By now it waits up to a minute between tries, which must not delay this.
        log_in(&path, "new", 2);
        sleep(CHECK_INTERVAL * 2).await;
        assert!(changes.has_changed().unwrap());
    }
}
