//! A scripted HTTP/1.1 server, for what a real one cannot be made to do on cue.

use std::{
    io::{BufRead, BufReader, Write},
    net::{TcpListener, TcpStream},
    sync::{Arc, Mutex},
    time::Duration,
};

use serde_json::{Value, json};

pub struct Mock {
    pub url: String,
    requests: Arc<Mutex<Vec<String>>>,
}

pub enum Reply {
    /// As a healthy cluster of one worker would.
    Usual,
    /// The status, with any header lines after it; and the body.
    With(&'static str, String),
    /// This text over and over, with a pause between, for as long as it is read.
    Endless(String, Duration),
    /// The start of a list, and then these items over and over.
    EndlessList(String),
    /// No answer: the connection is closed.
    Close,
}

pub fn list(items: Value) -> Reply {
    Reply::With(
        "200 OK",
        json!({"metadata": {"resourceVersion": "7"}, "items": items}).to_string(),
    )
}

impl Mock {
    /// `script` is given the request's head, and how many requests for the same objects came before it.
    pub fn start(script: impl Fn(&str, usize) -> Reply + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let mock = Self {
            url: format!("http://{}", listener.local_addr().unwrap()),
            requests: Arc::default(),
        };
        let script = Arc::new(script);
        let requests = mock.requests.clone();
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let script = script.clone();
                let requests = requests.clone();
                std::thread::spawn(move || serve(&stream, &*script, &requests));
            }
        });
        mock
    }

    /// The heads of the requests that hold `part`.
    pub fn requests(&self, part: &str) -> Vec<String> {
        self.requests
            .lock()
            .unwrap()
            .iter()
            .filter(|head| head.contains(part))
            .cloned()
            .collect()
    }
}

fn serve(
    mut stream: &TcpStream,
    script: &dyn Fn(&str, usize) -> Reply,
    requests: &Mutex<Vec<String>>,
) {
    let mut lines = BufReader::new(stream).lines().map_while(Result::ok);
    let path = |head: &str| head.split([' ', '?']).nth(1).unwrap_or_default().to_owned();
    let asks_for = |head: &str| (path(head), head.contains("labelSelector"));
    loop {
        let head = lines
            .by_ref()
            .take_while(|line| !line.is_empty())
            .collect::<Vec<_>>()
            .join("\n");
        if head.is_empty() {
            return;
        }
        let earlier = requests
            .lock()
            .unwrap()
            .iter()
            .filter(|other| asks_for(other) == asks_for(&head))
            .count();
        requests.lock().unwrap().push(head.clone());
        let reply = match script(&head, earlier) {
            Reply::Usual if head.contains("watch=true") => {
                let _ = stream.write_all(b"HTTP/1.1 200 OK\r\n\r\n");
                // The watch stays open until the client leaves.
                lines.next();
                return;
            }
            Reply::Usual if path(&head).ends_with('z') => Reply::With("200 OK", "ok".into()),
            Reply::Usual if head.contains("openshift.io") => {
                Reply::With("404 Not Found", String::new())
            }
            Reply::Usual if asks_for(&head) == ("/api/v1/nodes".to_owned(), false) => {
                let conditions = json!([{"type": "Ready", "status": "True"}]);
                list(
                    json!([{"metadata": {"name": "worker"}, "status": {"conditions": conditions}}]),
                )
            }
            Reply::Usual => list(json!([])),
            Reply::Endless(text, pause) => {
                let _ = stream.write_all(b"HTTP/1.1 200 OK\r\n\r\n");
                while stream.write_all(text.as_bytes()).is_ok() {
                    std::thread::sleep(pause);
                }
                return;
            }
            Reply::EndlessList(items) => {
                let _ = stream.write_all(b"HTTP/1.1 200 OK\r\n\r\n{\"items\":[");
                while stream.write_all(items.as_bytes()).is_ok() {}
                return;
            }
            Reply::Close => return,
            scripted => scripted,
        };
        if let Reply::With(status, body) = reply {
            let _ = write!(
                stream,
                "HTTP/1.1 {status}\r\ncontent-length: {}\r\n\r\n{body}",
                body.len()
            );
        }
    }
}
