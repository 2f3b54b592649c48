//! A TCP relay that stands in for a load balancer, or for the wire to etcd, and fails on demand.

use std::{
    net::{Ipv4Addr, SocketAddr},
    sync::{Arc, Mutex},
};

use tokio::{
    net::{TcpListener, TcpStream},
    runtime::Handle,
    task::{JoinHandle, JoinSet},
};

use super::common::free_port;

pub struct Relay {
    pub port: u16,
    runtime: Handle,
    /// The ports that connections go to, in turn. With none, connections are accepted and never answered.
    pool: Arc<Mutex<Vec<u16>>>,
    task: Option<JoinHandle<()>>,
}

impl Relay {
    pub fn new(runtime: &Handle, pool: &[u16]) -> Self {
        let mut relay = Self {
            port: free_port(),
            runtime: runtime.clone(),
            pool: Arc::default(),
            task: None,
        };
        relay.restart(pool);
        relay
    }

    /// Changes where new connections go, as a health check would.
    pub fn route(&self, pool: &[u16]) {
        *self.pool.lock().unwrap() = pool.to_vec();
    }

    /// Like `route`, but also cuts the connections that are open.
    pub fn restart(&mut self, pool: &[u16]) {
        self.stop();
        self.route(pool);
        let listener = self
            .runtime
            .block_on(TcpListener::bind(loopback(self.port)))
            .unwrap();
        self.task = Some(self.runtime.spawn(accept(listener, self.pool.clone())));
    }

    /// Cuts the connections that are open, and refuses new ones.
    pub fn stop(&mut self) {
        if let Some(task) = self.task.take() {
            task.abort();
            let _ = self.runtime.block_on(task);
        }
    }
}

fn loopback(port: u16) -> SocketAddr {
    (Ipv4Addr::LOCALHOST, port).into()
}

async fn accept(listener: TcpListener, pool: Arc<Mutex<Vec<u16>>>) {
    let mut connections = JoinSet::new();
    let mut unanswered = Vec::new();
    for turn in 0_usize.. {
        let Ok((client, _)) = listener.accept().await else {
            continue;
        };
        let pool = pool.lock().unwrap();
        if pool.is_empty() {
            unanswered.push(client);
        } else {
            connections.spawn(forward(client, pool[turn % pool.len()]));
        }
    }
}

async fn forward(mut client: TcpStream, port: u16) -> std::io::Result<()> {
    let mut server = TcpStream::connect(loopback(port)).await?;
    client.set_nodelay(true)?;
    server.set_nodelay(true)?;
    tokio::io::copy_bidirectional(&mut client, &mut server).await?;
    Ok(())
}
