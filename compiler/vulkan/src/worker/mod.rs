//! The child process: it opens one device, and answers requests until its input ends.

#![allow(unsafe_op_in_unsafe_fn, reason = "every Vulkan call is unsafe")]

mod device;
mod execute;
mod features;
mod memory;
mod objects;
mod pipeline;
mod report;

use std::ffi::{OsString, c_int, c_void};
use std::io;
use std::path::Path;
use std::process::ExitCode;
use std::sync::mpsc;

use ash::vk;
use serde::Serialize;

use crate::protocol::{self, Failure, Request};
use device::Device;

unsafe extern "C" {
    fn fflush(stream: *mut c_void) -> c_int;
}

/// The arguments are the device's index, and then perhaps a driver's library to use in place of the system's loader.
pub fn serve(arguments: &[OsString]) -> ExitCode {
    let index = arguments.first().and_then(|index| index.to_str()?.parse().ok()).unwrap_or(0);
    let (were_read, requests) = mpsc::channel::<Request>();
    // It ends the process when the parent has gone, even if the driver hangs.
    std::thread::spawn(move || {
        while let Some(message) = protocol::receive(&mut io::stdin().lock(), &mut Vec::new()) {
            let Ok(request) = postcard::from_bytes(&message) else { break };
            _ = were_read.send(request);
        }
        std::process::exit(0)
    });
    // SAFETY: the user has installed the driver, and all that a fault in it can end is this process.
    let device = unsafe { Device::open(index, arguments.get(1).map(Path::new)) };
    let mut kept = None;
    for request in requests {
        let device = device.as_ref().map_err(Failure::clone);
        match request {
            Request::Describe => reply(device.map(|device| &device.description)),
            Request::Compile { pipeline, wants_code } => {
                // SAFETY: the modules are valid, and each object outlives the calls that use it.
                reply(device.and_then(|device| unsafe { report::compile(device, &pipeline, wants_code) }))
            }
            // SAFETY: as above, and the bytes of each image are as many as its shape has.
            Request::Run(run) => {
                reply(device.and_then(|device| unsafe { execute::run(device, &run, &mut kept) }))
            }
        }
    }
    ExitCode::SUCCESS
}

fn reply(answer: Result<impl Serialize, Failure>) {
    // SAFETY: a null stream stands for all of them. What the driver printed has to come before the reply.
    unsafe { fflush(std::ptr::null_mut()) };
    _ = protocol::send(&mut io::stdout().lock(), &answer);
}

impl From<vk::Result> for Failure {
    fn from(error: vk::Result) -> Failure {
        Failure::Failed(format!("failed with VK_{error:?}"))
    }
}

fn unsupported<T>(lack: impl Into<String>) -> Result<T, Failure> {
    Err(Failure::Unsupported(lack.into()))
}
