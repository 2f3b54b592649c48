//! Whether a program runs. systemd, the runtime and the listeners say so best; the logs show a crash loop that is
//! caught between two crashes.

use super::{Host, READING_TIME};
use crate::model::{
    Span,
    complaint::{Mode, Sign},
    log::{Ending, Run},
    machine::{Layout, Program, Unit},
};

/// How long a program may take to start, and a machine to bring its control plane up.
pub(super) const START_UP: Span = Span::minutes(3);
/// The kubelet takes up to 20 s to notice that a manifest has changed, and gives the pod 30 s to stop.
pub const TIME_TO_STOP: Span = Span::seconds(75);
/// The kubelet's longest wait before a restart.
const BACK_OFF: Span = Span::minutes(5);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RunState {
    /// This machine has no such program, or none that is a process of its own.
    Absent,
    Unknown,
    Running,
    Starting,
    /// It is not running, and did not fail by itself.
    Stopped,
    /// It exits, or is killed, soon after each start.
    Crashing,
    /// It runs, and does not get ready.
    Stuck,
}

impl RunState {
    /// Follows the program's name in a sentence.
    pub fn verb(self) -> &'static str {
        match self {
            Self::Absent => "is not installed",
            Self::Unknown => "cannot be seen to run",
            Self::Running => "runs",
            Self::Starting => "is still starting",
            Self::Stopped => "is not running",
            Self::Crashing => "keeps failing",
            Self::Stuck => "runs, but does not get ready",
        }
    }

    pub fn is_down(self) -> bool {
        matches!(self, Self::Stopped | Self::Crashing | Self::Stuck)
    }
}

/// The programs beneath `program` have been judged already.
pub(super) fn judge(host: &Host<'_>, program: Program) -> RunState {
    if !is_expected(host, program) {
        return RunState::Absent;
    }
    let state = match host.unit(program) {
        Some((_, unit)) if unit.active.is_some() => of_unit(host, program, unit),
        _ => of_process(host, program),
    };
    match state {
        RunState::Running if is_not_ready(host, program) => RunState::Stuck,
        RunState::Crashing
            if waits_out_its_back_off(host, program)
                || met_its_predecessor(host, program)
                || awaits_a_new_kubelet(host, program) =>
        {
            RunState::Starting
        }
        RunState::Stopped | RunState::Stuck if host.is_recent(host.system().booted, START_UP) => {
            RunState::Starting
        }
        RunState::Unknown if has_running_dependants(host, program) => RunState::Running,
        state => state,
    }
}

/// Whether it is being stopped, is gone, or has only just been started again.
pub(super) fn is_restarting(host: &Host<'_>, program: Program) -> bool {
    match host.state(program) {
        RunState::Stopped | RunState::Starting => return true,
        RunState::Absent | RunState::Crashing => return false,
        _ => {}
    }
    // The kubelet deletes the log of a pod that it replaces.
    host.runs(program).last().is_none_or(|run| {
        // A log that lacks its start has been cut, and only looks young.
        let shows_its_start =
            run.has_served || (program != Program::Etcd && run.length() < Some(Span::seconds(10)));
        let is_young = shows_its_start && host.is_recent(run.first, Span::seconds(45));
        is_young || host.is_told_to_stop(program)
    })
}

/// The program without which another exits.
pub(super) fn beneath(program: Program) -> Option<Program> {
    match program {
        Program::Kubelet => Some(Program::Runtime),
        Program::ApiServer => Some(Program::Etcd),
        Program::ControllerManager | Program::Scheduler => Some(Program::ApiServer),
        _ => None,
    }
}

/// Whether it last failed while what it stands on was away, and that has only just come back.
fn waits_out_its_back_off(host: &Host<'_>, program: Program) -> bool {
    let Some(beneath) =
        beneath(program).filter(|beneath| host.state(*beneath) == RunState::Running)
    else {
        return false;
    };
    let back = host
        .runs(beneath)
        .last()
        .filter(|run| run.has_served)
        .and_then(|run| run.first);
    let failure = host
        .runs(program)
        .into_iter()
        .rfind(|run| run.fatal.is_some() || run.last_error.is_some());
    let was_for_want_of_it = failure.is_some_and(|run| {
        let words = run.last_words().unwrap_or_default();
        let gave_up = Mode::of(words).is_some_and(Mode::is_no_answer)
            || words.contains("server is not initialized yet");
        gave_up && run.last < back.map(|back| back + Span::seconds(30))
    });
    was_for_want_of_it && host.is_recent(back, START_UP)
}

/// Whether the kubelet has only just started. A run that ended without an error, as in a reboot, is then no crash.
fn awaits_a_new_kubelet(host: &Host<'_>, program: Program) -> bool {
    if !program.is_a_static_pod() || host.state(Program::Kubelet) != RunState::Running {
        return false;
    }
    let started = host.runs(Program::Kubelet).last().and_then(|run| run.first);
    let runs = host.runs(program);
    let has_failed = runs.iter().rev().take(2).any(|run| run.fatal.is_some());
    host.is_recent(started, Span::seconds(30)) && !runs.is_empty() && !has_failed
}

/// Whether it has just failed, once, on a port that no other program holds: the run before had not yet let go of it.
fn met_its_predecessor(host: &Host<'_>, program: Program) -> bool {
    let runs = host.runs(program);
    let failures: Vec<_> = runs.iter().filter(|run| run.fatal.is_some()).collect();
    let ([only], Some(_)) = (&failures[..], &host.system().listeners) else {
        return false;
    };
    let words = only.fatal.as_deref().unwrap_or_default();
    let port = words
        .split_once(": bind: address already in use")
        .and_then(|(before, _)| before.rsplit(':').next()?.parse().ok());
    let is_free = |port: u16| {
        let mut holders = host.system().listeners_on(port);
        holders.all(|holder| holder.process.as_deref().and_then(Program::named) == Some(program))
    };
    port.is_some_and(is_free) && host.is_recent(only.last, Span::seconds(30))
}

fn is_expected(host: &Host<'_>, program: Program) -> bool {
    let machine = host.machine;
    if machine.has_only_logs {
        return machine.log(program).is_some();
    }
    let has_manifest = machine
        .manifests
        .iter()
        .any(|manifest| manifest.program == Some(program));
    match (program, host.layout()) {
        (Program::Supervisor, layout) => layout.supervisor().is_some(),
        (Program::Balancer, _) => {
            has_manifest
                || host
                    .unit(program)
                    .is_some_and(|(_, unit)| unit.why_not_started().is_none())
        }
        (Program::Kernel, _) | (_, Layout::K3s) => false,
        // Their supervisor exits when these do, and a k0s controller need not have them.
        (Program::Runtime, Layout::Rke2) | (Program::Runtime | Program::Kubelet, Layout::K0s) => {
            false
        }
        (Program::Runtime | Program::Kubelet, _) => true,
        // An RKE2 server may have etcd alone, or everything but etcd.
        (_, Layout::Rke2) => has_manifest,
        (Program::Etcd, _) => {
            has_manifest
                || host.unit(program).is_some()
                || host.uses_local_etcd()
                || (host.layout() == Layout::K0s && machine.log(program).is_some())
        }
        _ => host.is_control_plane(),
    }
}

fn of_unit(host: &Host<'_>, program: Program, unit: &Unit) -> RunState {
    let runs = host.runs(program);
    let has_failed = |run: &&&Run| run.ending == Some(Ending::Failed);
    let failures = |window| {
        runs.iter()
            .filter(has_failed)
            .filter(|run| host.is_recent(run.last, window))
            .count()
    };
    let latest = runs.last();
    // systemd is asked before the journal is read, so a unit may start again in between.
    let is_trying_again =
        latest.is_some_and(|run| !run.has_ended() && host.is_recent(run.first, READING_TIME));
    if !unit.is_active() && is_trying_again && failures(Span::minutes(20)) == 1 {
        RunState::Starting
    } else if unit.has_failed() {
        RunState::Crashing
    } else if unit.is_active() {
        let is_young = latest.is_some_and(|run| host.is_recent(run.first, Span::seconds(30)));
        let has_got_further = matches!(runs[..], [.., previous, current] if current.has_served && !previous.has_served);
        if is_young && !has_got_further && failures(Span::minutes(2)) >= 2 {
            RunState::Crashing
        } else {
            RunState::Running
        }
    } else if unit.is_starting() {
        if failures(Span::minutes(20)) > 0 {
            RunState::Crashing
        } else if latest.is_some_and(|run| host.is_recent(run.first, START_UP)) {
            RunState::Starting
        } else {
            RunState::Stuck
        }
    } else if latest.filter(has_failed).is_some() {
        RunState::Crashing
    } else {
        RunState::Stopped
    }
}

/// A static pod, a supervisor's child, or a service of which systemd's state was not collected.
fn of_process(host: &Host<'_>, program: Program) -> RunState {
    let runs = host.runs(program);
    let latest = runs.last();
    let has_ended = latest.is_some_and(|run| run.has_ended());
    let is_backing_off = host.is_backing_off(program, BACK_OFF + Span::minutes(1));
    match is_alive(host, program) {
        Some(true) if is_between_crashes(host, program, &runs, is_backing_off) => {
            RunState::Crashing
        }
        Some(true) => RunState::Running,
        None if !has_ended => RunState::Unknown,
        _ if !has_ended && is_newer_than_the_list(host, program) => RunState::Starting,
        _ => {
            let has_failed = |run: &&Run| run.fatal.is_some() || run.ending == Some(Ending::Failed);
            let recent = runs
                .iter()
                .filter(|run| host.is_recent(run.last, BACK_OFF * 3));
            // Without a kubelet, nothing kills a static pod or starts it again.
            let is_left_alone = program.is_a_static_pod() && host.is_away(Program::Kubelet);
            let is_killed_again = (is_backing_off || recent.count() >= 2) && !is_left_alone;
            if is_being_replaced(host, program, latest.copied()) {
                RunState::Starting
            } else if latest.is_some_and(has_failed)
                || (is_killed_again && !is_stopped_by_an_edit(host, program))
            {
                RunState::Crashing
            } else {
                RunState::Stopped
            }
        }
    }
}

/// The runtime is asked before the logs are read, so a container may start in between. The list then lacks it, or has
/// it as only just created.
fn is_newer_than_the_list(host: &Host<'_>, program: Program) -> bool {
    let Some(containers) = &host.system().containers else {
        return false;
    };
    let listed = containers.iter().filter(|one| one.program == program);
    let newest = listed.map(|one| one.created).max();
    let started = host.runs(program).last().and_then(|run| run.first);
    host.is_recent(started, READING_TIME * 2)
        && newest.is_none_or(|created| host.is_recent(created, Span::seconds(1)))
}

/// The kubelet deletes the log of a pod that it replaces, and counts that stop towards a back-off.
fn is_stopped_by_an_edit(host: &Host<'_>, program: Program) -> bool {
    if host.runs(program).is_empty() {
        return host.manifests_changed_within(TIME_TO_STOP).is_some()
            && host.start_error(program).is_none();
    }
    host.is_told_to_stop(program) && host.manifests_changed_within(START_UP).is_some()
}

/// Whether its process exists, by the runtime's list or else by its port.
fn is_alive(host: &Host<'_>, program: Program) -> Option<bool> {
    let system = host.system();
    let is_static_pod = program.is_a_static_pod() && host.layout().manifest_folder().is_some();
    if let Some(containers) = &system.containers
        && is_static_pod
    {
        return Some(
            containers
                .iter()
                .any(|container| container.program == program && container.is_running),
        );
    }
    let listeners = system.listeners.as_ref()?;
    let port = host
        .port_of(program)
        .or((program == Program::Supervisor).then_some(6443))?;
    Some(listeners.iter().any(|listener| match &listener.process {
        Some(process) => Program::named(process) == Some(program),
        None => listener.port == port,
    }))
}

/// Whether the run before failed, and this one has not yet got further.
fn is_between_crashes(
    host: &Host<'_>,
    program: Program,
    runs: &[&Run],
    is_backing_off: bool,
) -> bool {
    let [.., previous, current] = runs else {
        return false;
    };
    // The kubelet also backs off after a manifest was moved away and back.
    let changed = host.manifests_changed_within(BACK_OFF * 2);
    let is_from_an_edit =
        changed.is_some_and(|changed| previous.last < Some(changed + TIME_TO_STOP));
    // A run that ends without a word was ended from outside, as by a loss of power.
    let has_failed = previous.fatal.is_some() || (is_backing_off && !is_from_an_edit);
    if !has_failed || !host.is_recent(previous.last, BACK_OFF * 2) {
        return false;
    }
    // A failing probe takes minutes to kill it, and a crash takes seconds.
    let longest = if previous.fatal.is_some() {
        Span::minutes(1)
    } else {
        BACK_OFF
    };
    if !current.has_served && !host.is_ready() {
        return host.is_recent(current.first, longest);
    }
    // It serves now, but so did the run before, and it has not yet outlived that.
    let lifetime = previous.length().unwrap_or(longest);
    let may_be_killed = previous.fatal.is_some() || !program.is_elected();
    previous.has_served
        && is_backing_off
        && may_be_killed
        && lifetime <= longest
        && host.is_recent(current.first, lifetime + Span::seconds(20))
}

/// A changed manifest makes the kubelet stop the old container before it starts the new one. And a program that had
/// served, and has ended once, is started again at once.
fn is_being_replaced(host: &Host<'_>, program: Program, latest: Option<&Run>) -> bool {
    let has_just_ended = latest.is_some_and(|run| {
        let has_ended_well = run.ending == Some(Ending::Stopped) && run.fatal.is_none();
        let had_lasted = run.length() > Some(Span::minutes(1));
        let has_lost_its_lease = program.is_elected() && had_lasted;
        (has_ended_well || has_lost_its_lease) && host.is_recent(run.last, Span::minutes(1))
    });
    let is_killed_again =
        host.is_backing_off(program, BACK_OFF) && host.manifests_changed_within(START_UP).is_none();
    has_just_ended
        && (program.is_elected() || !is_killed_again)
        && host.machine.pods_of(program).next().is_some()
        && !host.is_down(Program::Kubelet)
}

fn is_not_ready(host: &Host<'_>, program: Program) -> bool {
    let is_young = host
        .runs(program)
        .last()
        .is_some_and(|run| run.has_served && host.is_recent(run.first, START_UP));
    if program == Program::Runtime {
        return is_missed_by_the_kubelet(host);
    }
    let fails_its_etcd_check = host
        .system()
        .readyz
        .as_ref()
        .is_some_and(|readyz| readyz.failed_checks.iter().any(|check| check == "etcd"));
    if program == Program::Etcd {
        return fails_its_etcd_check
            && host.said(program).any(|said| {
                said.goes_on()
                    && said.says(&[
                        "etcdserver: request timed out",
                        "context deadline exceeded",
                        "waiting for ReadIndex",
                    ])
            });
    }
    if program != host.process_of(Program::ApiServer) || (is_young && !fails_its_etcd_check) {
        return false;
    }
    let listens = |port| {
        host.system().listeners.is_none() || host.system().listeners_on(port).next().is_some()
    };
    let port = host.port_of(Program::ApiServer).unwrap_or(6443);
    let is_on_localhost = host
        .system()
        .listeners_on(6443)
        .any(|listener| listener.address.is_none());
    match &host.system().readyz {
        // A server that is shutting down on purpose fails that check alone.
        Some(readyz) if readyz.status.is_some_and(|status| status >= 500) => {
            readyz.failed_checks != ["shutdown"]
        }
        Some(readyz) if readyz.status.is_none() && port == 6443 && is_on_localhost => true,
        _ => {
            !listens(port)
                || host
                    .said(program)
                    .any(|said| said.goes_on() && said.has(Sign::WaitsForItsApi))
        }
    }
}

/// The kubelet says so once its calls have failed for 30 s, and then every 5 s until one is answered.
fn is_missed_by_the_kubelet(host: &Host<'_>) -> bool {
    let started = host.runs(Program::Runtime).last().and_then(|run| run.first);
    let is_new = host.is_recent(started, Span::seconds(30));
    host.said(Program::Kubelet).any(|said| {
        let is_said_now =
            !is_new && said.count >= 3 && host.is_recent(said.last, Span::seconds(30));
        (said.goes_on() || is_said_now)
            && said.says(&[
                "container runtime is down",
                "PLEG is not healthy: pleg was last seen",
            ])
    })
}

/// Containers that run show that their runtime does.
fn has_running_dependants(host: &Host<'_>, program: Program) -> bool {
    program == Program::Runtime
        && host
            .system()
            .containers
            .iter()
            .flatten()
            .any(|container| container.is_running)
}
