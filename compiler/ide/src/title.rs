//! The titles of views, such as `IR of shade after ssa (cut-out, portable)`.

use lanescope_driver::view::{Kind, Request};
use lanescope_driver::{Database, Options, Target};

use super::context::Context;

pub fn of_view(db: &Database, context: &Context, request: &Request) -> String {
    let Request { kind, after, diff, options, .. } = request;
    let subject = subject(db, context, request);
    let target = Some(options.target).filter(|&target| target != Target::Spirv);
    let title = match (kind, after, target) {
        (Kind::Ir, ..) if *diff => {
            format!("{subject} changed by {}", after.as_deref().unwrap_or("the pipeline"))
        }
        (Kind::Ir, Some(pass), _) => format!("IR of {subject} after {pass}"),
        (Kind::Ir, None, _) => format!("IR of {subject}"),
        (Kind::Code, _, None) => format!("SPIR-V of {subject}"),
        (Kind::Code, _, Some(target)) => format!("{target} code of {subject}"),
        (Kind::Cost, _, None) => format!("Cost of {subject}"),
        (Kind::Cost, _, Some(target)) => format!("Cost of {subject} on {target}"),
        (Kind::Subgroups, ..) => format!("Subgroups of {subject}"),
        (Kind::Info, ..) => format!("Info of {subject}"),
        (Kind::Passes, ..) => format!("Passes of {subject}"),
        (Kind::Preprocessed, ..) => format!("Preprocessed {}", file_name(db, context)),
    };
    // Such a target brings a profile of its own.
    let gpu = target.filter(|it| matches!(it, Target::Gpu(_)) && ![Kind::Code, Kind::Cost].contains(kind));
    title + &choices(context, options, gpu)
}

pub fn of_gpus(db: &Database, context: &Context, options: &Options) -> String {
    format!("GPUs for {}{}", file_name(db, context), choices(context, options, None))
}

/// The function, or else the shader.
pub fn subject(db: &Database, context: &Context, request: &Request) -> String {
    request.function.clone().unwrap_or_else(|| file_name(db, context))
}

fn file_name(db: &Database, context: &Context) -> String {
    context.shader.root(db).path(db).file_name().unwrap_or_default().to_string_lossy().into()
}

fn choices(context: &Context, options: &Options, gpu: Option<Target>) -> String {
    let lanes = options.subgroup_size.map(|size| format!("{size} lanes"));
    let all = [context.variant.clone(), gpu.map(|gpu| gpu.to_string()), options.profile.clone(), lanes];
    let words: Vec<_> = all.into_iter().flatten().collect();
    if words.is_empty() { String::new() } else { format!(" ({})", words.join(", ")) }
}
