//! A language client that has `lanescope lsp` running in a sandbox.

use std::collections::{HashMap, VecDeque};
use std::io::BufReader;
use std::process::{Child, ChildStdin, Command, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use lsp_server::{Message, Notification, Request, Response};
use lsp_types::Url;
use serde_json::{Value, json};

use crate::Sandbox;

/// Only a hang takes this long.
const PATIENCE: Duration = Duration::from_secs(120);

pub struct Editor {
    pub sandbox: Sandbox,
    /// What the server answered to `initialize`.
    pub capabilities: Value,
    server: Child,
    input: ChildStdin,
    output: Receiver<Message>,
    /// The server's notifications and requests that nobody has waited for yet.
    unread: VecDeque<(String, Value)>,
    requests: i32,
    /// The version and text of each open file.
    buffers: HashMap<String, (i32, String)>,
}

impl Editor {
    pub fn with(files: &[(&str, &str)]) -> Editor {
        Editor::start(Sandbox::with(files), json!({}))
    }

    /// `parameters` go over the defaults of `initialize`. Unless they name a GPU, the machine's drivers play no part.
    pub fn start(sandbox: Sandbox, mut parameters: Value) -> Editor {
        if parameters["initializationOptions"]["gpu"].is_null() {
            parameters["initializationOptions"]["gpu"] = "none".into();
        }
        Editor::launch(Command::new(crate::binary()).arg("lsp"), sandbox, parameters).unwrap()
    }

    /// The processor time so far of the server, and of its child processes, in Linux's clock ticks.
    pub fn ticks(&self) -> [u64; 2] {
        let read = |path: String| std::fs::read_to_string(path).unwrap_or_default();
        let ticks = |process: &str| -> u64 {
            let status = read(format!("/proc/{process}/stat"));
            let fields = status.rsplit(')').next().unwrap().split_whitespace();
            fields.skip(11).take(2).map(|field| field.parse::<u64>().unwrap()).sum()
        };
        let threads = std::fs::read_dir(format!("/proc/{}/task", self.server.id())).unwrap().flatten();
        let children: String =
            threads.map(|thread| read(format!("{}/children", thread.path().display()))).collect();
        [ticks(&self.server.id().to_string()), children.split_whitespace().map(ticks).sum()]
    }

    /// Another language server, unless it is not installed.
    pub fn start_peer(program: &str, sandbox: Sandbox) -> Option<Editor> {
        Editor::launch(&mut Command::new(program), sandbox, json!({}))
    }

    /// The server that a command starts.
    pub fn launch(command: &mut Command, sandbox: Sandbox, parameters: Value) -> Option<Editor> {
        let mut server = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().ok()?;
        let (input, mut reader) =
            (server.stdin.take().unwrap(), BufReader::new(server.stdout.take().unwrap()));
        let (sender, output) = channel();
        std::thread::spawn(move || {
            // The answer to a malformed message has no id, and cannot be read as a `Message`.
            std::iter::from_fn(|| Message::read(&mut reader).transpose())
                .flatten()
                .try_for_each(|message| sender.send(message).ok())
        });
        let root = Url::from_file_path(sandbox.root()).unwrap();
        let (unread, buffers) = Default::default();
        let mut editor = Editor {
            sandbox,
            capabilities: Value::Null,
            server,
            input,
            output,
            unread,
            requests: 0,
            buffers,
        };
        let document = json!({
            "hover": { "contentFormat": ["markdown"] },
            "documentSymbol": { "hierarchicalDocumentSymbolSupport": true },
        });
        let usual = json!({ "rootUri": root, "capabilities": { "textDocument": document } });
        let parameters = merged(usual, parameters);
        editor.capabilities = editor.request("initialize", parameters).unwrap()["capabilities"].take();
        editor.notify("initialized", json!({}));
        Some(editor)
    }

    pub fn uri(&self, name: &str) -> Value {
        json!(Url::from_file_path(self.sandbox.path(name)).unwrap())
    }

    pub fn text(&self, name: &str) -> &str {
        &self.buffers[name].1
    }

    /// The server's resident memory in KiB, which only Linux tells.
    pub fn resident_kib(&self) -> u64 {
        let status = std::fs::read_to_string(format!("/proc/{}/status", self.server.id())).unwrap();
        let line = status.lines().find_map(|line| line.strip_prefix("VmRSS:")).unwrap();
        line.trim_end_matches("kB").trim().parse().unwrap()
    }

    pub fn notify(&mut self, method: &str, parameters: Value) {
        Message::from(Notification::new(method.into(), parameters)).write(&mut self.input).unwrap();
    }

    /// The result, or the message of the error.
    pub fn request(&mut self, method: &str, parameters: Value) -> Result<Value, String> {
        self.send(method, parameters);
        self.response()
    }

    /// Sends a request without waiting.
    pub fn send(&mut self, method: &str, parameters: Value) {
        self.requests += 1;
        Message::from(Request::new(self.requests.into(), method.into(), parameters))
            .write(&mut self.input)
            .unwrap();
    }

    /// The answer to the last request that was sent.
    pub fn response(&mut self) -> Result<Value, String> {
        loop {
            if let Some(response) = self.receive().filter(|response| response.id == self.requests.into()) {
                return response
                    .error
                    .map_or(Ok(response.result.unwrap_or_default()), |error| Err(error.message));
            }
        }
    }

    /// Sends any bytes as one message.
    pub fn send_raw(&mut self, body: &[u8]) {
        let message = [format!("Content-Length: {}\r\n\r\n", body.len()).as_bytes(), body].concat();
        std::io::Write::write_all(&mut self.input, &message).unwrap();
    }

    /// Sends a request, and cancels it at once.
    pub fn abandon(&mut self, method: &str, parameters: Value) {
        self.send(method, parameters);
        self.notify("$/cancelRequest", json!({ "id": self.requests }));
    }

    /// A request about a file.
    pub fn ask(&mut self, method: &str, name: &str, parameters: Value) -> Result<Value, String> {
        self.request(method, merged(json!({ "textDocument": { "uri": self.uri(name) } }), parameters))
    }

    /// A `textDocument/` request at a place that [`Editor::position`] finds.
    #[track_caller]
    pub fn ask_at(&mut self, method: &str, name: &str, needle: &str) -> Value {
        let position = self.position(name, needle);
        self.ask(&format!("textDocument/{method}"), name, json!({ "position": position })).unwrap()
    }

    /// Where some text first stands in an open file: its start, or the place of a `|` in it.
    #[track_caller]
    pub fn position(&self, name: &str, needle: &str) -> Value {
        let (before, after) = needle.split_once('|').unwrap_or(("", needle));
        let start =
            self.text(name).find(&format!("{before}{after}")).unwrap_or_else(|| panic!("no `{needle}`"));
        position_of(self.text(name), start + before.len())
    }

    /// The parameters of the next message of this method that `is_wanted`.
    pub fn wait_for(&mut self, method: &str, is_wanted: impl Fn(&Value) -> bool) -> Value {
        loop {
            if let Some(at) = self.unread.iter().position(|(name, found)| name == method && is_wanted(found))
            {
                return self.unread.remove(at).unwrap().1;
            }
            self.receive();
        }
    }

    /// Drops the messages that have come so far.
    pub fn forget(&mut self) {
        self.unread.clear();
    }

    pub fn open(&mut self, name: &str) {
        let text = String::from_utf8(self.sandbox.read(name)).unwrap();
        let document = json!({ "uri": self.uri(name), "languageId": "glsl", "version": 1, "text": text });
        self.buffers.insert(name.into(), (1, text));
        self.notify("textDocument/didOpen", json!({ "textDocument": document }));
    }

    /// Replaces the first `old` in an open file.
    #[track_caller]
    pub fn replace(&mut self, name: &str, old: &str, new: &str) {
        let uri = self.uri(name);
        let (version, text) = self.buffers.get_mut(name).unwrap();
        let start = text.find(old).unwrap_or_else(|| panic!("no `{old}`"));
        let range = json!({ "start": position_of(text, start), "end": position_of(text, start + old.len()) });
        text.replace_range(start..start + old.len(), new);
        *version += 1;
        let document = json!({ "uri": uri, "version": version });
        let changes = json!([{ "range": range, "text": new }]);
        self.notify("textDocument/didChange", json!({ "textDocument": document, "contentChanges": changes }));
    }

    pub fn save(&mut self, name: &str) {
        self.sandbox.write(name, self.text(name));
        self.notify("textDocument/didSave", json!({ "textDocument": { "uri": self.uri(name) } }));
    }

    /// The next diagnostics for the present text of a file.
    pub fn diagnostics(&mut self, name: &str) -> Vec<Value> {
        let (uri, version) = (self.uri(name), self.buffers[name].0);
        let is_current = |found: &Value| found["uri"] == uri && found["version"] == version;
        self.wait_for("textDocument/publishDiagnostics", is_current)["diagnostics"]
            .as_array()
            .unwrap()
            .clone()
    }

    /// Asks the server to leave, and gives its exit status.
    pub fn quit(mut self) -> Option<i32> {
        self.request("shutdown", Value::Null).unwrap();
        self.notify("exit", Value::Null);
        self.server.wait().unwrap().code()
    }

    fn receive(&mut self) -> Option<Response> {
        match self.output.recv_timeout(PATIENCE).expect("the server has stopped answering") {
            Message::Response(response) => return Some(response),
            Message::Notification(notice) => self.unread.push_back((notice.method, notice.params)),
            Message::Request(request) => {
                let result = if request.method == "window/showDocument" {
                    json!({ "success": true })
                } else {
                    Value::Null
                };
                Message::from(Response::new_ok(request.id, result)).write(&mut self.input).unwrap();
                self.unread.push_back((request.method, request.params));
            }
        }
        None
    }
}

impl Drop for Editor {
    fn drop(&mut self) {
        _ = self.server.kill();
        _ = self.server.wait();
    }
}

/// A text, which is ASCII, after some edits that are in order.
pub fn edited(text: &str, edits: &Value) -> String {
    let offset = |at: &Value| {
        let lines = text.split_inclusive('\n').take(at["line"].as_u64().unwrap() as usize);
        lines.map(str::len).sum::<usize>() + at["character"].as_u64().unwrap() as usize
    };
    let mut result = text.to_owned();
    for edit in edits.as_array().unwrap().iter().rev() {
        let [start, end] = ["start", "end"].map(|side| offset(&edit["range"][side]));
        result.replace_range(start..end, edit["newText"].as_str().unwrap());
    }
    result
}

fn position_of(text: &str, offset: usize) -> Value {
    let line = text[..offset].rsplit('\n').next().unwrap();
    json!({ "line": text[..offset].matches('\n').count(), "character": line.encode_utf16().count() })
}

fn merged(mut base: Value, more: Value) -> Value {
    base.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    base
}
