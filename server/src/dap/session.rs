//! One launched shader: the loop that serves it, and the requests that move it.

use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering;
use std::sync::mpsc::TryRecvError;

use lanescope_debug::{Debugger, Motion, Place, Stop, at_each_place};
use lanescope_driver::disk::canonical_path;
use lanescope_driver::{Database, Position};
use serde::Deserialize;
use serde_json::{Value, json};

use super::Configuration;
use super::breakpoints::Watchable;
use super::connection::{Connection, Request, unless_panicking};
use super::inspect::Expandable;
use crate::cli::{as_plain_text, to_json};

/// The steps between two looks for a request: a few milliseconds.
const SLICE: u32 = 4096;

enum State {
    Configuring,
    Running,
    Stopped(Stop),
    Ended,
}

/// What a request leaves to be done after its response.
pub(super) enum Sequel {
    Run(Motion, Option<usize>),
    StepBack(usize),
    ReverseContinue,
    Stop(Stop),
    Disconnect,
}

pub(super) struct Session<'a> {
    pub connection: &'a mut Connection,
    pub db: &'a Database,
    pub debugger: Debugger<'a>,
    configuration: Configuration,
    state: State,
    pub sequel: Option<Sequel>,
    /// What each `variablesReference` of this stop stands for, counted from 1.
    pub expandable: Vec<Expandable>,
    /// The same for each `dataId`.
    pub watchable: Vec<Watchable>,
    /// Each file that the client has named, by our path for it and then by the client's.
    spellings: Vec<(PathBuf, PathBuf)>,
    has_errors: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct OfThread {
    thread_id: usize,
}

impl<'a> Session<'a> {
    pub(super) fn new(
        connection: &'a mut Connection,
        db: &'a Database,
        debugger: Debugger<'a>,
        configuration: Configuration,
    ) -> Self {
        let program = configuration.program.as_ref().and_then(|path| std::path::absolute(path).ok());
        Session {
            connection,
            db,
            debugger,
            spellings: program.into_iter().map(|path| (canonical_path(&path), path)).collect(),
            configuration,
            state: State::Configuring,
            sequel: None,
            expandable: Vec::new(),
            watchable: Vec::new(),
            has_errors: false,
        }
    }

    pub(super) fn serve(mut self) {
        self.connection.send_event("initialized", json!({}));
        loop {
            let request = match self.state {
                State::Running => self.connection.poll(),
                _ => self.connection.receive().ok_or(TryRecvError::Disconnected),
            };
            match request {
                Ok(request) => {
                    let outcome = unless_panicking(|| self.answer(&request));
                    self.connection.respond(&request, outcome);
                }
                Err(TryRecvError::Disconnected) => return,
                Err(TryRecvError::Empty) => {}
            }
            if matches!(self.sequel, Some(Sequel::Disconnect)) {
                return;
            }
            let stop = unless_panicking(|| Ok(self.advance())).unwrap_or_else(|message| {
                self.connection.print("important", &format!("{message}\n"));
                Some(Stop::End)
            });
            self.send_output();
            stop.into_iter().for_each(|stop| self.stop(stop));
        }
    }

    fn answer(&mut self, request: &Request) -> Result<Value, String> {
        let command = request.command.as_str();
        let sequel = match command {
            "setBreakpoints" => return self.set_breakpoints(request.arguments()?),
            "setExceptionBreakpoints" => return Ok(self.set_exception_breakpoints(request.arguments()?)),
            "setDataBreakpoints" => return Ok(self.set_data_breakpoints(request.arguments()?)),
            "threads" => return Ok(self.list_threads()),
            "disconnect" => Some(Sequel::Disconnect),
            "terminate" => Some(Sequel::Stop(Stop::End)),
            "configurationDone" => matches!(self.state, State::Configuring).then(|| {
                self.debugger.stops_at_faults &= !self.configuration.no_debug;
                Sequel::Run(
                    if self.configuration.stop_on_entry { Motion::Entry } else { Motion::Continue },
                    None,
                )
            }),
            "pause" => {
                self.connection.interrupt.store(false, Ordering::Relaxed);
                matches!(self.state, State::Running).then(|| Sequel::Stop(self.debugger.pause()))
            }
            _ => return self.answer_when_stopped(request),
        };
        self.sequel = sequel;
        Ok(Value::Null)
    }

    fn answer_when_stopped(&mut self, request: &Request) -> Result<Value, String> {
        let stop = match &self.state {
            State::Stopped(stop) => stop.clone(),
            State::Configuring => return Err("the shader has not started".into()),
            State::Running => return Err("the shader is running".into()),
            State::Ended => return Err("the shader has ended".into()),
        };
        let lane = || self.lane_of(request.arguments()?);
        self.sequel = Some(match request.command.as_str() {
            "continue" => {
                self.sequel = Some(Sequel::Run(Motion::Continue, None));
                return Ok(json!({ "allThreadsContinued": true }));
            }
            "next" => Sequel::Run(Motion::StepOver, Some(lane()?)),
            "stepIn" => Sequel::Run(Motion::StepIn, Some(lane()?)),
            "stepOut" => Sequel::Run(Motion::StepOut, Some(lane()?)),
            "stepBack" => Sequel::StepBack(lane()?),
            "reverseContinue" => Sequel::ReverseContinue,
            "origin" => Sequel::Stop(self.origin(request.arguments()?)?),
            "exceptionInfo" => return self.exception_info(&stop),
            "stackTrace" => return self.stack_trace(request.arguments()?),
            "scopes" => return self.scopes(request.arguments()?),
            "variables" => return self.variables(request.arguments()?),
            "evaluate" => return self.evaluate(request.arguments()?),
            "dataBreakpointInfo" => return Ok(self.data_breakpoint_info(request.arguments()?)),
            "lanes" => return self.lanes(request.arguments()?),
            "laneTable" => return self.lane_table(request.arguments()?),
            other => return Err(format!("lanescope does not support the request `{other}`")),
        });
        Ok(Value::Null)
    }

    /// Does what the last request left, and one slice of the run.
    fn advance(&mut self) -> Option<Stop> {
        match self.sequel.take() {
            Some(Sequel::Stop(stop)) => return Some(stop),
            Some(Sequel::StepBack(lane)) => {
                return Some(self.debugger.step_back(lane, &self.connection.interrupt));
            }
            Some(Sequel::ReverseContinue) => match self.debugger.reverse_continue(&self.connection.interrupt)
            {
                None => self.state = State::Running,
                stop => return stop,
            },
            Some(Sequel::Run(motion, lane)) => {
                self.debugger.begin(motion, lane);
                self.state = State::Running;
            }
            Some(Sequel::Disconnect) | None => {}
        }
        matches!(self.state, State::Running).then(|| self.debugger.run(SLICE))?
    }

    fn send_output(&mut self) {
        let (printed, reports) = self.debugger.take_output();
        if !printed.is_empty() {
            self.connection.print("stdout", &printed);
        }
        for report in reports {
            self.has_errors |= report.is_error();
            let (physical, mut output) =
                (|at| Position::physical(self.db, at), self.describe_place(Place::of(self.db, report.at)));
            (output["category"], output["output"]) =
                ("stderr".into(), as_plain_text(&report, &physical).into());
            self.connection.send_event("output", output);
            for fault in at_each_place(report) {
                self.connection.send_event("lanescope/fault", to_json(&fault, &physical));
            }
        }
    }

    fn stop(&mut self, stop: Stop) {
        let mut body = match &stop {
            Stop::End => {
                if !matches!(std::mem::replace(&mut self.state, State::Ended), State::Ended) {
                    self.connection.send_event("exited", json!({ "exitCode": u8::from(self.has_errors) }));
                    self.connection.send_event("terminated", json!({}));
                }
                return;
            }
            Stop::Entry => json!({ "reason": "entry" }),
            Stop::Step => json!({ "reason": "step" }),
            Stop::Paused => json!({ "reason": "pause" }),
            Stop::Breakpoint(id) => json!({ "reason": "breakpoint", "hitBreakpointIds": [id] }),
            Stop::Data(message) => {
                self.connection.print("console", &format!("{message}\n"));
                json!({ "reason": "data breakpoint" })
            }
            Stop::Fault(report) => {
                json!({ "reason": "exception", "text": report.message })
            }
            Stop::NonFinite(message) => {
                json!({ "reason": "exception", "text": message })
            }
        };
        (body["threadId"], body["allThreadsStopped"]) =
            (self.thread_of(self.debugger.focus_lane()).into(), true.into());
        self.expandable.clear();
        self.state = State::Stopped(stop);
        self.connection.send_event("stopped", body);
    }

    fn exception_info(&self, stop: &Stop) -> Result<Value, String> {
        let (id, description) = match stop {
            Stop::NonFinite(message) => ("nan", message.clone()),
            Stop::Fault(report) => {
                let labels = report.labels.iter().map(|label| {
                    let Position { path, line, .. } = Position::physical(self.db, label.at);
                    format!("{}:{line}: {}", path.file_name().unwrap_or_default().display(), label.message)
                });
                let lines: Vec<_> =
                    [report.message.clone()].into_iter().chain(labels).chain(report.notes.clone()).collect();
                (report.code.name(), lines.join("\n"))
            }
            _ => return Err("the shader has not stopped at an exception".into()),
        };
        Ok(json!({ "exceptionId": id, "description": description, "breakMode": "always" }))
    }

    fn list_threads(&self) -> Value {
        let lanes = self.debugger.threads().filter(|_| !matches!(self.state, State::Ended));
        let describe =
            |lane| json!({ "id": self.thread_of(lane), "name": self.debugger.lane(lane, true).name });
        json!({ "threads": lanes.map(describe).collect::<Value>() })
    }

    pub(super) fn thread_of(&self, lane: usize) -> usize {
        lane - self.debugger.threads().start + 1
    }

    pub(super) fn lane_of(&self, OfThread { thread_id }: OfThread) -> Result<usize, String> {
        let lane = thread_id.checked_sub(1).and_then(|index| self.debugger.threads().nth(index));
        lane.ok_or_else(|| format!("there is no thread {thread_id}"))
    }

    /// Reads a path of the client's, and keeps its spelling for the answers.
    pub(super) fn read_path(&mut self, text: &str) -> PathBuf {
        let path = self.connection.client.read_path(text);
        let own = canonical_path(&path);
        self.spellings.retain(|(known, _)| *known != own);
        self.spellings.push((own.clone(), path));
        own
    }

    /// An object with `source`, `line` and `column`.
    pub(super) fn describe_place(&self, place: Place) -> Value {
        let (own, [lines, columns]) = (place.file.path(self.db), self.connection.client.offsets());
        let path: &Path =
            self.spellings.iter().find(|(known, _)| known == own).map_or(own, |(_, spelled)| spelled);
        let source = json!({ "name": path.file_name().map(|name| name.to_string_lossy()), "path": self.connection.client.write_path(path) });
        json!({ "source": source, "line": place.line - lines, "column": place.column - columns })
    }
}
