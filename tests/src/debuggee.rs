//! A client of the debug adapter.

use std::collections::{BTreeMap, VecDeque};
use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use serde_json::{Value, json};

use crate::Sandbox;

/// Long enough for a busy machine. It only keeps a hang from lasting.
const PATIENCE: Duration = Duration::from_secs(120);

pub struct Debuggee<'a> {
    sandbox: &'a Sandbox,
    adapter: Child,
    inbox: Receiver<Value>,
    events: VecDeque<Value>,
    sent: u64,
    /// That of the last stop.
    pub thread: u64,
    /// All that has gone to the debug console.
    pub console: String,
}

impl<'a> Debuggee<'a> {
    /// An adapter that has been initialised.
    pub fn new(sandbox: &'a Sandbox) -> Self {
        let mut command = Command::new(crate::binary());
        let mut adapter = command.arg("dap").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let (mut output, (sender, inbox)) = (BufReader::new(adapter.stdout.take().unwrap()), channel());
        std::thread::spawn(move || -> Option<()> {
            loop {
                let header: Vec<_> = output.by_ref().lines().take(2).collect::<Result<_, _>>().ok()?;
                let mut body = vec![0; header.first()?.strip_prefix("Content-Length: ")?.parse().ok()?];
                output.read_exact(&mut body).ok()?;
                sender.send(serde_json::from_slice(&body).ok()?).ok()?;
            }
        });
        let mut this = Debuggee {
            sandbox,
            adapter,
            inbox,
            events: VecDeque::new(),
            sent: 0,
            thread: 0,
            console: String::new(),
        };
        this.ask("initialize", json!({ "adapterID": "lanescope" }));
        this
    }

    /// `command` is what would follow `lanescope run`, and `more` has the other attributes.
    pub fn try_launch(&mut self, command: &str, mut more: Value) -> Result<Value, String> {
        let words: Vec<_> = command.split_whitespace().collect();
        (more["program"], more["args"], more["cwd"]) =
            (words[0].into(), words[1..].into(), json!(self.sandbox.root()));
        self.request("launch", more)
    }

    #[track_caller]
    pub fn launch(sandbox: &'a Sandbox, command: &str, more: Value) -> Self {
        let mut this = Debuggee::new(sandbox);
        this.try_launch(command, more).unwrap();
        this
    }

    pub fn id(&self) -> u32 {
        self.adapter.id()
    }

    pub fn send_bytes(&mut self, body: &[u8]) {
        let input = self.adapter.stdin.as_mut().unwrap();
        input
            .write_all(&[format!("Content-Length: {}\r\n\r\n", body.len()).as_bytes(), body].concat())
            .unwrap();
    }

    fn receive(&mut self) -> Value {
        let message = self.inbox.recv_timeout(PATIENCE).expect("the adapter is silent");
        self.console.extend(message["body"]["output"].as_str());
        message
    }

    pub fn request(&mut self, command: &str, arguments: Value) -> Result<Value, String> {
        self.sent += 1;
        let request =
            json!({ "seq": self.sent, "type": "request", "command": command, "arguments": arguments });
        self.send_bytes(request.to_string().as_bytes());
        loop {
            let mut message = self.receive();
            match message["success"].as_bool() {
                Some(true) => return Ok(message["body"].take()),
                Some(false) => return Err(message["message"].as_str().unwrap().into()),
                None => self.events.push_back(message),
            }
        }
    }

    #[track_caller]
    pub fn ask(&mut self, command: &str, arguments: Value) -> Value {
        self.request(command, arguments).unwrap()
    }

    /// Each breakpoint has `at`, which is some text of its line, in place of `line`.
    #[track_caller]
    pub fn break_at(&mut self, file: &str, mut breakpoints: Value) -> Value {
        let text = String::from_utf8(self.sandbox.read(file)).unwrap();
        for breakpoint in breakpoints.as_array_mut().unwrap() {
            let line = text.lines().position(|line| line.contains(breakpoint["at"].as_str().unwrap()));
            breakpoint["line"] = (line.unwrap() + 1).into();
        }
        let arguments = json!({ "source": { "path": self.sandbox.path(file) }, "breakpoints": breakpoints });
        self.ask("setBreakpoints", arguments)["breakpoints"].take()
    }

    /// Waits for the next stop, and gives its reason and the text of its line, or `terminated`.
    pub fn wait(&mut self) -> String {
        loop {
            let event = self.events.pop_front().unwrap_or_else(|| self.receive());
            match event["event"].as_str() {
                Some("terminated") => return "terminated".into(),
                Some("stopped") => self.thread = event["body"]["threadId"].as_u64().unwrap(),
                _ => continue,
            }
            let top = self.frames(self.thread)[0].take();
            let text = std::fs::read_to_string(top["source"]["path"].as_str().unwrap()).unwrap();
            let line = text.lines().nth(top["line"].as_u64().unwrap() as usize - 1).unwrap();
            return format!("{}: {}", event["body"]["reason"].as_str().unwrap(), line.trim());
        }
    }

    /// Sends a request that resumes the run, and [waits](Self::wait).
    #[track_caller]
    pub fn go(&mut self, command: &str) -> String {
        self.ask(command, json!({ "threadId": self.thread }));
        self.wait()
    }

    pub fn frames(&mut self, thread: u64) -> Value {
        self.ask("stackTrace", json!({ "threadId": thread }))["stackFrames"].take()
    }

    /// The value of an expression in the focus, or `error: ` and why there is none.
    pub fn value(&mut self, expression: &str) -> String {
        match self.request("evaluate", json!({ "expression": expression })) {
            Ok(body) => body["result"].as_str().unwrap().into(),
            Err(message) => format!("error: {message}"),
        }
    }

    /// Each scope of the focus's innermost frame, with a line for each variable.
    pub fn scopes(&mut self) -> BTreeMap<String, String> {
        let text = |value: &Value| value.as_str().unwrap().to_owned();
        let scopes = self.ask("scopes", json!({}))["scopes"].take();
        let describe = |scope: &Value| {
            let variables = self.ask("variables", scope.clone())["variables"].take();
            let line = |it: &Value| {
                format!("{} {} = {}\n", text(&it["type"]), text(&it["name"]), text(&it["value"]))
            };
            (text(&scope["name"]), variables.as_array().unwrap().iter().map(line).collect())
        };
        scopes.as_array().unwrap().iter().map(describe).collect()
    }
}

impl Drop for Debuggee<'_> {
    fn drop(&mut self) {
        _ = self.adapter.kill();
        _ = self.adapter.wait();
    }
}
