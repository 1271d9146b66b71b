//! The options of `lanescope run` that are for OpenCL kernels.

use clap::Args;
use lanescope_run::{Binding, Dispatch, Resources, parse_argument};

use super::syntax::{buffer, triple};

#[derive(Args)]
#[command(next_help_heading = "Kernels")]
pub(super) struct KernelOptions {
    /// An argument, from 0: a buffer's file or zero:BYTES; a value such as i32:5 or f32:1,2; local:BYTES; null
    #[arg(long = "arg", value_name = "N=VALUE", value_parser = argument)]
    arguments: Vec<(u32, String)>,
    /// The workgroup size [default: the one that the kernel requires, or 1]
    #[arg(long, value_name = "X,Y,Z", value_parser = |text: &str| triple(text, ',', 1))]
    pub local: Option<[u32; 3]>,
    /// What is added to each global id
    #[arg(long, value_name = "X,Y,Z", default_value = "0", value_parser = |text: &str| triple(text, ',', 0))]
    global_offset: [u32; 3],
    /// What get_work_dim gives [default: as many as have more than one work-item]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=3))]
    dimensions: Option<u32>,
}

fn argument(text: &str) -> Result<(u32, String), String> {
    let parsed =
        text.split_once('=').and_then(|(index, value)| Some((index.parse().ok()?, value.to_owned())));
    parsed.ok_or_else(|| "expected the argument's number, `=` and a value".into())
}

impl KernelOptions {
    pub(super) fn launch(&self, dispatch: Dispatch) -> Dispatch {
        Dispatch {
            local: self.local,
            global_offset: self.global_offset,
            dimensions: self.dimensions,
            ..dispatch
        }
    }

    pub(super) fn bind(&self, resources: &mut Resources) -> Result<(), String> {
        for (index, text) in &self.arguments {
            match parse_argument(text)? {
                Some(argument) => resources.arguments.extend([(*index, argument)]),
                None => resources.buffers.extend([(Binding::argument(*index), buffer(text)?)]),
            }
        }
        Ok(())
    }
}
