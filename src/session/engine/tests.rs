use tokio::time::{sleep, timeout_at};

use super::*;
use crate::{model::Kind, testing::*};

struct Running {
    sink: mpsc::Sender<Observation>,
    snapshots: watch::Receiver<Arc<Snapshot>>,
    /// For master-0 and master-1.
    changes: [watch::Receiver<()>; 2],
    task: tokio::task::JoinHandle<()>,
    _asked: watch::Sender<Wants>,
}

/// An engine on a cluster in which all has been read.
fn start() -> Running {
    let (sink, observations) = mpsc::channel(8);
    let (asked, asked_for) = watch::channel(Wants::default());
    let followers = ["master-0", "master-1"].map(|name| crate::session::machines::Follower {
        name: Some(name.to_owned()),
        read_soon: watch::Sender::new(()),
    });
    let changes = [0, 1].map(|at| followers[at].read_soon.subscribe());
    let mut engine = Engine {
        state: World::kubeadm().without_any(Kind::Lease).state(),
        settings: Arc::default(),
        recorder: Arc::default(),
        add_wants: Box::new(|_, _| {}),
        asked: asked_for,
        followed: Followed(Arc::new(Mutex::new(followers.into()))),
        earliest: Time::MIN_UTC,
    };
    let first = Arc::new(engine.diagnose());
    let (demands, _) = watch::channel(demand(&first));
    let (publisher, snapshots) = watch::channel(first);
    Running {
        sink,
        snapshots,
        changes,
        task: tokio::spawn(engine.run(observations, publisher, demands)),
        _asked: asked,
    }
}

#[tokio::test(start_paused = true)]
async fn a_fault_is_published_within_a_second_and_has_its_machine_read_again() {
    let running = start();
    sleep(Duration::from_mins(1)).await;
    assert_eq!(
        running.snapshots.borrow().diagnosis.verdict,
        Verdict::Healthy
    );
    let to_be_read = || {
        running
            .changes
            .each_ref()
            .map(|changes| changes.has_changed().unwrap())
    };
    assert_eq!(to_be_read(), [false, false]);

    let sick = World::kubeadm().node_down("master-1", 1).state();
    let node = sick.find(&Kind::Node, "", "master-1").unwrap().clone();
    running
        .sink
        .send(Observation::Seen(node.into()))
        .await
        .unwrap();
    sleep(Duration::from_secs(1)).await;
    assert_eq!(
        running.snapshots.borrow().diagnosis.verdict,
        Verdict::Critical
    );
    assert_eq!(to_be_read(), [false, true]);
}

#[tokio::test(start_paused = true)]
async fn with_no_news_it_still_diagnoses_and_it_ends_with_its_last_reader() {
    let mut running = start();
    for _ in 0..5 {
        let deadline = Instant::now() + Duration::from_secs(5);
        timeout_at(deadline, running.snapshots.changed())
            .await
            .unwrap()
            .unwrap();
    }
    drop(running.snapshots);
    running.task.await.unwrap();
}
