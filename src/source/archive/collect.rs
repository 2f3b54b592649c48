//! Gathers what the files hold, and works out what the archive can be said to cover.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt::Display,
    io::Read,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use serde_json::Value;

use super::{
    Capture, Error, LOG_TAIL_BYTES, MAX_OBJECT_BYTES, documents, extras, layout::Role, lists::Found, object_too_large,
    walk::Entry,
};
use crate::{
    model::{
        Identity, Json, Kind, MAX_EVENTS, Object, ObjectId, Observation, Scope, Time,
        alert::Alert,
        intake::Intake,
        keep_newest_events,
        knowledge::{Knowledge, SourceId},
        log::{Digester, LogDigest, LogId},
        parse_time,
        view::{Event, Operand},
    },
    source::encoding,
};

const MAX_NAMED_FILES: usize = 20;

pub struct Collector<'a> {
    intake: &'a Intake,
    progress: &'a (dyn Fn(usize) + Sync),
    found: Mutex<Contents>,
}

#[derive(Default)]
struct Contents {
    files: usize,
    /// Objects that no rule reads still show that the input was the right sort of thing.
    saw_an_object: bool,
    objects: BTreeMap<ObjectId, Arc<Object>>,
    events: Vec<Arc<Object>>,
    dropped_events: usize,
    empty_lists: BTreeSet<Kind>,
    logs: BTreeMap<LogId, LogDigest>,
    endless_logs: BTreeSet<LogId>,
    timestamps: Vec<Time>,
    alerts: Option<Vec<Alert>>,
    etcd_info: BTreeMap<String, Value>,
    is_insights: bool,
    broken: BTreeMap<String, String>,
}

impl<'a> Collector<'a> {
    pub fn new(intake: &'a Intake, progress: &'a (dyn Fn(usize) + Sync)) -> Self {
        Self { intake, progress, found: Mutex::default() }
    }

    fn found(&self) -> MutexGuard<'_, Contents> {
        self.found.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn broken(&self, path: &str, why: &dyn Display) {
        self.found().broken.insert(path.to_owned(), why.to_string());
    }

    pub fn read(&self, Entry { path, role, is_tail }: Entry, mut bytes: impl Read) {
        if let Err(why) = self.parse(role, &mut bytes, is_tail) {
            self.broken(&path, &why);
        }
        let mut found = self.found();
        found.files += 1;
        (self.progress)(found.files);
    }

    fn parse(&self, role: Role, bytes: &mut dyn Read, is_tail: bool) -> Result<(), String> {
        match role {
            Role::Objects(implied) => objects(bytes, implied.is_some(), |found| self.take(found, implied.as_ref()))?,
            Role::DumpedLogs => drop(objects(bytes, false, |found| self.take(found, None))),
            Role::Log(id) => self.digest(id, &whole_text(bytes)?, is_tail),
            Role::Timestamp => {
                let text = whole_text(bytes)?;
                self.found().timestamps.extend(extras::timestamps(&text));
            }
            Role::Alerts => {
                let alerts = Alert::firing_in(&whole_json(bytes)?);
                let known = &mut self.found().alerts;
                *known = known.take().into_iter().chain(alerts).max_by_key(Vec::len);
            }
            Role::EtcdInfo(name) => {
                let json = whole_json(bytes)?;
                self.found().etcd_info.insert(name, json);
            }
            Role::InsightsMarker => self.found().is_insights = true,
            Role::InsightsEvents => {
                let mut index = 0;
                objects(bytes, false, |found| match found {
                    Found::Object(event) if event.at("metadata").is_null() => {
                        index += 1;
                        self.take(Found::Object(extras::insights_event(index, &event)), None);
                    }
                    other => self.take(other, None),
                })?;
            }
        }
        Ok(())
    }

    fn take(&self, found: Found, implied: Option<&Kind>) {
        match found {
            Found::Object(json) => {
                let json = extras::complete(json, implied);
                let is_object = !json.text("kind").is_empty() && !json.text("apiVersion").is_empty();
                let object = is_object.then(|| self.intake.admit(json)).flatten();
                let mut found = self.found();
                found.saw_an_object |= is_object;
                object.into_iter().for_each(|object| found.add(Arc::new(object)));
            }
            Found::ListOf { api_version, kind } => {
                let mut found = self.found();
                found.saw_an_object = true;
                found.empty_lists.insert(Kind::new(&kind, api_version.split_once('/').map_or("", |(group, _)| group)));
            }
            Found::Deferred => {}
            Found::Log { title, tail } => {
                let named =
                    title.split_once(" of pod ").and_then(|(container, path)| Some((container, path.split_once('/')?)));
                if let Some((container, (namespace, pod))) = named {
                    let (namespace, pod, container) = (namespace.into(), pod.into(), container.into());
                    let is_tail = tail.len() as u64 == LOG_TAIL_BYTES;
                    self.digest(
                        LogId { namespace, pod, container, previous: false },
                        &encoding::decode(&tail),
                        is_tail,
                    );
                }
            }
        }
    }

    fn digest(&self, id: LogId, text: &str, is_tail: bool) {
        let mut digester =
            Digester::new(id.clone(), if Operand::is_control_plane_namespace(&id.namespace) { 200 } else { 20 });
        text.lines().skip(is_tail.into()).filter(|line| !line.is_empty()).for_each(|line| digester.read_line(line));
        let digest = digester.finish();
        // A failed first try leaves an empty file beside the `.insecure` one.
        if !digest.tail.is_empty() {
            self.found().logs.insert(id, digest);
        } else if is_tail {
            self.found().endless_logs.insert(id);
        }
    }

    pub fn finish(self, name: &str) -> Result<Capture, Error> {
        let found = self.found.into_inner().unwrap_or_else(PoisonError::into_inner);
        match found.broken.first_key_value() {
            _ if found.saw_an_object => Ok(found.into_capture(name)),
            Some((path, why)) if path == name => Err(Error::Unreadable(why.clone())),
            Some((path, why)) => Err(Error::Unreadable(format!("{path}: {why}"))),
            None => Err(Error::Empty),
        }
    }
}

fn objects(bytes: &mut dyn Read, is_kind_implied: bool, mut take: impl FnMut(Found) + Send) -> Result<(), String> {
    let text = encoding::decoding(bytes).map_err(|error| error.to_string())?;
    documents::read(text, is_kind_implied, &mut take)
}

fn whole_text(bytes: &mut dyn Read) -> Result<String, String> {
    let mut held = Vec::new();
    match bytes.take(MAX_OBJECT_BYTES + 1).read_to_end(&mut held) {
        Ok(count) if count as u64 > MAX_OBJECT_BYTES => Err(object_too_large().to_string()),
        Ok(_) => Ok(encoding::decode(&held)),
        Err(error) => Err(error.to_string()),
    }
}

fn whole_json(bytes: &mut dyn Read) -> Result<Value, String> {
    let text = whole_text(bytes)?;
    serde_json::from_str(if text.trim().is_empty() { "null" } else { &text }).map_err(|error| error.to_string())
}

impl Contents {
    fn add(&mut self, object: Arc<Object>) {
        if object.id.kind == Kind::Event {
            self.events.push(object);
            if self.events.len() >= 2 * MAX_EVENTS {
                self.dropped_events += keep_newest_events(&mut self.events, MAX_EVENTS).len();
            }
            return;
        }
        // Collection takes minutes, and files are read in any order, so the newer of two copies must win.
        let newness = |object: &Object| (object.int("metadata.resourceVersion"), !object.at("status").is_null());
        match self.objects.get(&object.id) {
            Some(known) if newness(known) > newness(&object) => {}
            _ => drop(self.objects.insert(object.id.clone(), object)),
        }
    }

    fn into_capture(mut self, name: &str) -> Capture {
        self.dropped_events += keep_newest_events(&mut self.events, MAX_EVENTS).len();
        let taken = self.timestamps.iter().max().copied().or_else(|| self.newest_observed());
        // A Lease may have been collected at the very start, so it is judged as of then.
        let renewals = self
            .objects
            .values()
            .filter(|object| object.id.kind == Kind::Lease)
            .filter_map(|lease| lease.time("spec.renewTime"));
        let leases_as_of = self.timestamps.iter().min().copied().or(renewals.max());
        let infrastructure = self.objects.get(&ObjectId::new(Kind::Infrastructure, "", "cluster"));
        let server = infrastructure.map_or("", |found| found.text("status.apiServerURL")).to_owned();
        let mut observations =
            vec![Observation::Identity(Identity { name: name.to_owned(), server, context: None, live: false })];

        for (scope, objects) in self.scopes() {
            if self.is_insights && matches!(scope.kind, Kind::Pod | Kind::Csr | Kind::Event | Kind::DisruptionBudget) {
                observations.extend(objects.into_iter().map(Observation::Seen));
                observations.push(Observation::source(
                    SourceId::Objects(scope),
                    Knowledge::NotCaptured,
                    "Insights keeps only some",
                ));
            } else {
                let as_of = if scope.kind == Kind::Lease { leases_as_of } else { taken };
                observations.push(Observation::Listed { scope, objects, as_of });
            }
        }
        let is_absent =
            |kind: &&Kind| !self.empty_lists.contains(kind) && !self.objects.keys().any(|id| id.kind == **kind);
        let absent = [Kind::Node, Kind::Pod, Kind::Lease, Kind::ApiService, Kind::Crd].iter().filter(is_absent);
        observations.extend(
            absent.map(|kind| {
                Observation::source(SourceId::Objects(Scope::all(kind.clone())), Knowledge::NotCaptured, "")
            }),
        );
        observations.extend(self.logs.into_values().map(|digest| Observation::Log(Arc::new(digest))));
        observations.extend(self.alerts.map(Observation::Alerts));
        observations.push(Observation::EtcdMembers(extras::etcd_members(&self.etcd_info)));

        let unnamed = self.broken.len().saturating_sub(MAX_NAMED_FILES);
        for (path, why) in self.broken.into_iter().take(MAX_NAMED_FILES) {
            observations.push(Observation::Notice(format!("{path} could not be read whole: {why}.")));
            observations.push(Observation::source(SourceId::File(path), Knowledge::NotCaptured, why));
        }
        observations.extend(
            (unnamed > 0).then(|| Observation::Notice(format!("{unnamed} more files could not be read whole."))),
        );
        let endless = self.endless_logs.iter().take(MAX_NAMED_FILES);
        observations.extend(
            endless.map(|log| {
                Observation::Notice(format!("The {log} ends in a line too long to read, which was dropped."))
            }),
        );
        let dropped = self.dropped_events;
        observations.extend((dropped > 0).then(|| {
            Observation::Notice(format!("Only the newest {MAX_EVENTS} events are kept; {dropped} were dropped."))
        }));
        Capture { observations, taken }
    }

    /// A kind is covered in each namespace of which the archive holds anything, provided that it holds that kind at all.
    fn scopes(&self) -> BTreeMap<Scope, Vec<Arc<Object>>> {
        let mut scopes = BTreeMap::<Scope, Vec<_>>::new();
        for object in self.objects.values().chain(&self.events) {
            let is_by_namespace = !object.id.kind.is_custom() && object.id.kind != Kind::Event;
            scopes
                .entry(Scope::within(object.id.kind.clone(), if is_by_namespace { object.namespace() } else { "" }))
                .or_default()
                .push(object.clone());
        }
        let namespaces: BTreeSet<_> =
            scopes.keys().map(|scope| scope.namespace.clone()).filter(|namespace| !namespace.is_empty()).collect();
        let kinds: BTreeSet<_> =
            scopes.keys().filter(|scope| !scope.namespace.is_empty()).map(|scope| scope.kind.clone()).collect();
        // After a broken file, what is missing may have been in it.
        for kind in kinds.into_iter().filter(|_| self.broken.is_empty()) {
            for namespace in &namespaces {
                scopes.entry(Scope::within(kind.clone(), namespace)).or_default();
            }
        }
        for kind in [Kind::Crd, Kind::ApiService, Kind::ValidatingWebhooks, Kind::MutatingWebhooks]
            .into_iter()
            .filter(|kind| self.empty_lists.contains(kind))
        {
            scopes.entry(Scope::all(kind)).or_default();
        }
        scopes
    }

    /// The newest time at which anything was seen to happen. Never an expiry date, which lies ahead.
    fn newest_observed(&self) -> Option<Time> {
        let of_objects = self.objects.values().flat_map(|object| {
            let conditions = object.conditions().flat_map(|c| {
                ["lastHeartbeatTime", "lastTransitionTime", "lastUpdateTime"].map(|field| c.0.time(field))
            });
            conditions.chain([
                object.created(),
                object.time("spec.renewTime"),
                object.assessment.as_ref().and_then(|found| found.since),
            ])
        });
        let of_logs = self.logs.values().map(|log| parse_time(log.tail.last()?.split(' ').next()?));
        of_objects.chain(self.events.iter().map(|event| Event::last_seen(event))).chain(of_logs).flatten().max()
    }
}
