//! Starts workers, keeps them between requests, and turns a crash or a hang into a message.

use std::io::{self, BufReader};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::sync::{Mutex, PoisonError};

use serde::de::DeserializeOwned;

use crate::driver::{Driver, Family};
use crate::mesa::Installation;
use crate::protocol::{self, Compiled, Description, Failure, Pipeline, Ran, Request, Run};
use crate::{RUNS_VARIABLE, WORKER_COMMAND};
use lanescope_program::time_limit;

/// How many workers wait for a request, besides one for each core. The longest idle go first.
const SPARE_WORKERS: usize = 12;

/// How much a driver is asked to tell. Each step takes longer than the one before.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verbosity {
    Statistics,
    /// Its IR and its machine code too.
    Code,
    /// Its IR with offsets into the SPIR-V, which only RADV prints. It counts those marks as instructions, so the
    /// statistics of such a compile are wrong.
    Trace,
}

pub struct Answer<T> {
    pub reply: T,
    /// What the driver wrote to its standard output and error meanwhile.
    pub printed: String,
}

type Environment = &'static [(&'static str, &'static str)];

/// What a driver has to be told before it starts.
fn debug_variables(driver: Driver, verbosity: Verbosity) -> Environment {
    match (driver.family(), verbosity) {
        (Some(Family::Asahi), Verbosity::Code) => &[("AGX_MESA_DEBUG", "shaders")],
        (Some(Family::Radv), Verbosity::Trace) => &[
            ("RADV_DEBUG", "nirdebuginfo,preoptir,ir,vs,tcs,tes,gs,ps,task,mesh,cs"),
            ("ACO_DEBUG", "liveinfo"),
        ],
        _ => &[],
    }
}

struct Worker {
    kind: (Driver, Environment),
    child: Child,
    /// A thread writes them, so that a worker that never reads cannot block the caller.
    requests: Sender<Request>,
    /// Each with what was printed before it. The last has no message.
    replies: Receiver<(Option<Vec<u8>>, Vec<u8>)>,
}

static IDLE: Mutex<Vec<Worker>> = Mutex::new(Vec::new());

impl Driver {
    pub fn describe(self) -> Result<Description, Failure> {
        Ok(self.ask(&[], Request::Describe)?.reply)
    }

    /// Blocks until the driver has made the pipeline, or has been stopped.
    pub fn compile(self, pipeline: Pipeline, verbosity: Verbosity) -> Result<Answer<Compiled>, Failure> {
        self.ask(
            debug_variables(self, verbosity),
            Request::Compile { pipeline, wants_code: verbosity == Verbosity::Code },
        )
    }

    /// Accesses are robust, where the device allows that.
    pub fn run(self, run: Run) -> Result<Ran, Failure> {
        Ok(self.ask(&[(RUNS_VARIABLE, "1")], Request::Run(run))?.reply)
    }

    fn ask<T: DeserializeOwned>(
        self,
        variables: Environment,
        request: Request,
    ) -> Result<Answer<T>, Failure> {
        let kind = (self, variables);
        let mut worker = Worker::take_idle(kind).map_or_else(|| Worker::start(kind), Ok)?;
        let Answer { reply, printed } = worker.ask::<Result<T, Failure>>(request)?;
        let reply = match reply {
            Ok(reply) => Ok(reply),
            Err(Failure::Unsupported(lack)) => Err(Failure::Unsupported(format!("`{self}` {lack}"))),
            // It may be installed by the next time, and a device that has failed may be lost, so these workers go.
            Err(Failure::Missing(cause)) => {
                return Err(Failure::Missing(format!("`{self}` {cause}{}", last_words(&printed))));
            }
            Err(Failure::Failed(cause)) => {
                return Err(Failure::Failed(format!("`{self}` {cause}{}", last_words(&printed))));
            }
        };
        worker.rest();
        reply.map(|reply| Answer { reply, printed })
    }
}

impl Worker {
    fn take_idle(kind: (Driver, Environment)) -> Option<Worker> {
        let mut idle = IDLE.lock().unwrap_or_else(PoisonError::into_inner);
        idle.retain_mut(|worker| matches!(worker.child.try_wait(), Ok(None)));
        let index = idle.iter().rposition(|worker| worker.kind == kind)?;
        Some(idle.remove(index))
    }

    fn rest(self) {
        let mut idle = IDLE.lock().unwrap_or_else(PoisonError::into_inner);
        idle.push(self);
        if idle.len() > SPARE_WORKERS && idle.len() > SPARE_WORKERS + cores() {
            idle.remove(0);
        }
    }

    fn start(kind @ (driver, variables): (Driver, Environment)) -> Result<Worker, Failure> {
        let failed = |error: io::Error| Failure::Failed(format!("`{driver}` could not be started: {error}"));
        let program = std::env::current_exe().map_err(failed)?;
        let mut command;
        match driver {
            Driver::Mesa(chip) => {
                let installation = Installation::find(chip.family)?;
                command = installation.command(chip, &program);
                command.args([WORKER_COMMAND, "0"]).arg(&installation.library);
            }
            Driver::Device(index) => {
                command = Command::new(program);
                command.args([WORKER_COMMAND, &index.to_string()]);
            }
        }
        // Every edit would leave an entry in the cache.
        command.env("MESA_SHADER_CACHE_DISABLE", "true").envs(variables.iter().copied());
        Worker::spawn(kind, command).map_err(failed)
    }

    fn spawn(kind: (Driver, Environment), mut command: Command) -> io::Result<Worker> {
        let (output, its_output) = io::pipe()?;
        let mut child =
            command.stdin(Stdio::piped()).stderr(its_output.try_clone()?).stdout(its_output).spawn()?;
        let mut input = child.stdin.take().expect("it is piped");
        let ((requests, to_write), (were_read, replies)) = (mpsc::channel(), mpsc::channel());
        let worker = Worker { kind, child, requests, replies };
        std::thread::Builder::new()
            .spawn(move || to_write.iter().try_for_each(|request| protocol::send(&mut input, &request)))?;
        std::thread::Builder::new().spawn(move || {
            let mut output = BufReader::new(output);
            loop {
                let mut printed = Vec::new();
                let message = protocol::receive(&mut output, &mut printed);
                let has_ended = message.is_none();
                if were_read.send((message, printed)).is_err() || has_ended {
                    return;
                }
            }
        })?;
        Ok(worker)
    }

    fn ask<T: DeserializeOwned>(&mut self, request: Request) -> Result<Answer<T>, Failure> {
        let (driver, limit) = (self.kind.0, time_limit());
        // If the worker has gone, its last reply says so.
        _ = self.requests.send(request);
        let (message, printed) = match self.replies.recv_timeout(limit) {
            Err(RecvTimeoutError::Timeout) => {
                return Err(Failure::Failed(format!(
                    "`{driver}` was stopped after {} s; LANESCOPE_TIME_LIMIT allows more",
                    limit.as_secs()
                )));
            }
            received => received.unwrap_or_default(),
        };
        let printed = String::from_utf8_lossy(&printed).into_owned();
        match message.and_then(|message| postcard::from_bytes(&message).ok()) {
            Some(reply) => Ok(Answer { reply, printed }),
            None => {
                _ = self.child.kill();
                let status = self.child.wait().map_or_else(|error| error.to_string(), |it| it.to_string());
                Err(Failure::Failed(format!("`{driver}` crashed ({status}){}", last_words(&printed))))
            }
        }
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

/// The end of what a driver printed, to follow a message.
fn last_words(printed: &str) -> String {
    // Adreno's shim says this several times at every start.
    let is_telling = |line: &&str| !line.trim().is_empty() && !line.starts_with("Unknown DRM_IOCTL");
    let lines: Vec<_> = printed.lines().filter(is_telling).collect();
    lines[lines.len().saturating_sub(3)..].iter().map(|line| format!("\n{line:.300}")).collect()
}
