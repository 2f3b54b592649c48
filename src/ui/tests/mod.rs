mod behaviour;
mod screens;

use std::sync::Arc;

use crossterm::event::{Event, KeyCode, KeyEvent};
use ratatui::{Terminal, backend::TestBackend};

use super::{App, Effect, Mode, Theme, Travel};
use crate::{
    diagnose::Snapshot,
    model::{
        ObjectId, Span,
        vitals::{Reading, Vital, VitalsSource},
    },
    testing::*,
};

fn healthy() -> World {
    with_vitals(World::openshift()).probed(ready(), [ready(), ready(), ready()])
}

fn sick() -> World {
    let not_ready = "The master nodes not ready: node \"master-1\" not ready since then";
    with_vitals(World::openshift())
        .node_down("master-1", 14)
        .revision(7, 600, json!({"v": "2"}))
        .revision(8, 20, json!({"v": "4"}))
        .rolling_out("master-1", 12)
        .degraded(API_SERVER, "NodeController", not_ready)
        .degraded(
            ETCD,
            "EtcdMembers",
            "2 of 3 members are available, master-1 is unhealthy",
        )
        .extension()
        .widget("a", json!({"status": {"phase": "Ready"}}))
        .probed_at(2, ready(), [ready(), ready(), ready()])
        .probed(ready(), [ready(), timed_out(), ready()])
}

fn kubeadm() -> World {
    World::kubeadm().workload("kube-system/coredns")
}

/// A control plane that the provider runs: no master, and none of its pods.
fn managed() -> World {
    let mut world = kubeadm().observe(Observation::ServerVersion("v1.31.4-eks-2d5f260".into()));
    for master in ["master-0", "master-1", "master-2"] {
        world = world.observe(Observation::Gone(ObjectId::node(master)));
        for program in [
            "kube-apiserver",
            "kube-controller-manager",
            "kube-scheduler",
            "etcd",
        ] {
            let pod = ObjectId::new(Kind::Pod, "kube-system", &format!("{program}-{master}"));
            world = world.observe(Observation::Gone(pod));
        }
    }
    world
}

/// Five minutes of figures, which rise towards the end.
fn with_vitals(world: World) -> World {
    let usual = [
        (Vital::ApiLatency, 0.03),
        (Vital::ApiRequests, 120.0),
        (Vital::ApiErrors, 0.0),
        (Vital::ApiRejections, 0.0),
        (Vital::ApiInFlight, 6.0),
        (Vital::EtcdLatency, 0.01),
        (Vital::EtcdSize, 9e8),
    ];
    let mut readings = Vec::new();
    for (vital, value) in usual {
        for step in 0..=20 {
            readings.push(Reading {
                vital,
                origin: VitalsSource::ApiServer,
                subject: "master-0".into(),
                at: Some(ago(5) + Span::seconds(15) * step),
                value: value * (1.0 + f64::from(step * step) / 400.0),
            });
        }
    }
    world.observe(Observation::Vitals(readings))
}

fn open(snapshot: Snapshot) -> App {
    let mode = if snapshot.state.identity().live {
        Mode::Live
    } else {
        Mode::Capture
    };
    App::new(Arc::new(snapshot), Travel::new(mode), Theme::default())
}

/// Returns the effect of the last key.
fn press(app: &mut App, keys: &str) -> Option<Effect> {
    let mut effect = None;
    for key in keys.chars() {
        let code = match key {
            '\n' => KeyCode::Enter,
            '\t' => KeyCode::Tab,
            '\x1b' => KeyCode::Esc,
            key => KeyCode::Char(key),
        };
        effect = app.handle(&Event::Key(KeyEvent::from(code)));
    }
    effect
}

fn screen_at(app: &mut App, width: u16, height: u16) -> String {
    let mut terminal = Terminal::new(TestBackend::new(width, height)).unwrap();
    terminal
        .draw(|frame| {
            app.lay_out(frame.area());
            app.draw(frame);
        })
        .unwrap();
    let mut screen = String::new();
    for row in terminal
        .backend()
        .buffer()
        .content
        .chunks(usize::from(width).max(1))
    {
        let row: String = row.iter().map(|cell| cell.symbol()).collect();
        screen += row.trim_end();
        screen.push('\n');
    }
    screen
}

fn screen(world: World, keys: &str) -> String {
    let mut app = open(world.snapshot());
    press(&mut app, keys);
    screen_at(&mut app, 80, 24)
}
