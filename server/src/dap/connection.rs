//! The protocol's messages, and how the client counts lines and spells paths.

use std::io::{BufRead, Read, Write};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Receiver, TryRecvError, channel};

use lsp_types::Url;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

#[derive(Deserialize)]
pub(super) struct Request {
    seq: i64,
    pub command: String,
    #[serde(default)]
    arguments: Value,
}

impl Request {
    pub(super) fn arguments<T: DeserializeOwned>(&self) -> Result<T, String> {
        let none = json!({});
        T::deserialize(if self.arguments.is_null() { &none } else { &self.arguments })
            .map_err(|error| format!("the arguments of `{}` are wrong: {error}", self.command))
    }
}

/// What `initialize` says.
#[derive(Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Client {
    lines_start_at1: bool,
    columns_start_at1: bool,
    path_format: String,
}

impl Default for Client {
    fn default() -> Self {
        Client { lines_start_at1: true, columns_start_at1: true, path_format: "path".into() }
    }
}

impl Client {
    /// What the client's numbers for a line and a column are less than ours.
    pub(super) fn offsets(&self) -> [u32; 2] {
        [!self.lines_start_at1, !self.columns_start_at1].map(u32::from)
    }

    pub(super) fn read_path(&self, text: &str) -> PathBuf {
        let uri = Url::parse(text).ok().filter(|_| self.path_format == "uri");
        uri.and_then(|uri| uri.to_file_path().ok()).unwrap_or_else(|| text.into())
    }

    pub(super) fn write_path(&self, path: &Path) -> String {
        let uri = Url::from_file_path(path).ok().filter(|_| self.path_format == "uri");
        uri.map_or_else(|| path.to_string_lossy().into(), String::from)
    }
}

pub(super) struct Connection {
    requests: Receiver<Request>,
    /// Set as soon as a request arrives that a long search should give way to.
    pub interrupt: Arc<AtomicBool>,
    pub client: Client,
    sent: u64,
}

/// The next message's body, or none at the end of the input.
fn read_message(input: &mut impl BufRead) -> Option<Vec<u8>> {
    let mut length = None;
    loop {
        let mut line = Vec::new();
        input.read_until(b'\n', &mut line).ok().filter(|&read| read > 0)?;
        let line = String::from_utf8_lossy(&line).trim().to_ascii_lowercase();
        match (line.strip_prefix("content-length:"), length) {
            (Some(number), _) => length = number.trim().parse().ok(),
            (None, Some(length)) if line.is_empty() => {
                let mut body = Vec::new();
                return input.take(length).read_to_end(&mut body).ok().map(|_| body);
            }
            _ => {}
        }
    }
}

pub(super) fn unless_panicking<T>(work: impl FnOnce() -> Result<T, String>) -> Result<T, String> {
    catch_unwind(AssertUnwindSafe(work))
        .unwrap_or_else(|_| Err("this is an internal error in lanescope".into()))
}

impl Connection {
    pub(super) fn on_stdio() -> Connection {
        let ((sender, requests), interrupt) = (channel(), Arc::<AtomicBool>::default());
        let flag = interrupt.clone();
        std::thread::spawn(move || {
            let mut input = std::io::stdin().lock();
            let bodies = std::iter::from_fn(|| read_message(&mut input));
            // What is no request cannot be answered.
            for request in bodies.filter_map(|body| serde_json::from_slice::<Request>(&body).ok()) {
                flag.fetch_or(
                    matches!(&*request.command, "pause" | "terminate" | "disconnect"),
                    Ordering::Relaxed,
                );
                _ = sender.send(request);
            }
            flag.store(true, Ordering::Relaxed);
        });
        Connection { requests, interrupt, client: Client::default(), sent: 0 }
    }

    /// None once the client has gone.
    pub(super) fn receive(&self) -> Option<Request> {
        self.requests.recv().ok()
    }

    pub(super) fn poll(&self) -> Result<Request, TryRecvError> {
        self.requests.try_recv()
    }

    pub(super) fn respond(&mut self, request: &Request, outcome: Result<Value, String>) {
        let mut response = json!({ "type": "response", "request_seq": request.seq, "command": request.command, "success": outcome.is_ok() });
        match outcome {
            Ok(Value::Null) => {}
            Ok(body) => response["body"] = body,
            Err(message) => {
                // As a variable, so that braces in the message stay text.
                let error = json!({ "id": 1, "format": "{_text}", "variables": { "_text": message }, "showUser": request.command == "launch" });
                (response["body"], response["message"]) = (json!({ "error": error }), message.into());
            }
        }
        self.send(response);
    }

    pub(super) fn send_event(&mut self, event: &str, body: Value) {
        self.send(json!({ "type": "event", "event": event, "body": body }));
    }

    pub(super) fn print(&mut self, category: &str, text: &str) {
        self.send_event("output", json!({ "category": category, "output": text }));
    }

    /// A client that has gone is noticed by the reader.
    fn send(&mut self, mut message: Value) {
        self.sent += 1;
        message["seq"] = self.sent.into();
        let (body, mut output) = (message.to_string(), std::io::stdout().lock());
        _ = write!(output, "Content-Length: {}\r\n\r\n{body}", body.len()).and_then(|()| output.flush());
    }
}
