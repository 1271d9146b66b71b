//! WGSL, through naga.
//!
//! WGSL lacks much that SPIR-V has, and naga passes some of that through as if it meant the same. So each file here
//! takes one such thing out of the module first. The text is then parsed again, so that only valid WGSL leaves.

mod bindings;
mod buffers;
mod constants;
mod layers;
mod marks;
mod operations;
mod switches;
mod varyings;

use std::error::Error;
use std::panic::{AssertUnwindSafe, catch_unwind};

use lanescope_ir::{Function, Module, Op, Space, Traits, Type};
use lanescope_passes::optimise::{Inlining, inline, remove_dead_code};
use lanescope_spirv::words::{HEADER_WORDS, decode_string, instructions};
use naga::back::wgsl::{WriterFlags, write_string};
use naga::front::spv;
use naga::valid::{Capabilities, ModuleInfo, ValidationFlags, Validator};
use rspirv::spirv::{Op as Spv, StorageClass};

use crate::globals::{self, functions};
use crate::text::Draft;
use crate::{no_built_in, prepare};

pub(crate) fn translate(mut module: Module) -> Result<Draft, String> {
    let mut draft = Draft { title: "WGSL".into(), ..Draft::default() };
    if module.functions.values().any(|func| has_to_be_inlined(func)) {
        inline(&mut module, Inlining::All).map_err(|error| error.message)?;
    }
    draft.notes.extend(constants::fix_sizes(&mut module)?);
    draft.bindings = bindings::assign(&mut module);
    for global in globals::resources(&module).iter().filter(|it| it.space != Space::Handle) {
        buffers::lay_out(&mut module, global)?;
    }
    varyings::split(&mut module)?;
    for func in functions(&mut module) {
        operations::rewrite(func)?;
        layers::query_apart(func);
        constants::compute(func);
        remove_dead_code(func);
        switches::remove_fallthrough(func);
    }
    let has = |traits| {
        module.functions.values().any(|func| func.walk().any(|inst| func[inst].traits().contains(traits)))
    };
    if has(Traits::SUBGROUP) {
        draft
            .notes
            .push("A browser needs `enable subgroups;` before this text, and wgpu refuses that.".into());
    }
    let has_derivatives = has(Traits::DERIVATIVE);
    let written = prepare::spirv(&mut module, None)?;
    let through_naga = catch_unwind(AssertUnwindSafe(|| through_naga(&written, &mut draft)));
    through_naga.unwrap_or_else(|_| Err("naga has no translation of this".into()))?;
    if has_derivatives {
        // A browser would refuse a derivative in any branch that it cannot prove uniform.
        let lines =
            ["diagnostic(off, derivative_uniformity);", ""].map(|line| (line.into(), Default::default()));
        draft.lines.splice(0..0, lines);
    }
    Ok(draft)
}

/// The rewrites here follow no resource into a call. And WGSL goes on after `discard`, so it would need a result.
fn has_to_be_inlined(func: &Function) -> bool {
    let is_resource = |&param| {
        func.ty(param).is_handle()
            || func.ty(param).as_pointer().is_some_and(|to| to.space != Space::Function)
    };
    func.body.params.iter().any(is_resource)
        || func.result != Type::Void && func.walk().any(|inst| func[inst].op == Op::Terminate)
}

/// The innermost cause says the most.
fn cause(error: &dyn Error) -> String {
    std::iter::successors(Some(error), |&error| error.source())
        .last()
        .map(ToString::to_string)
        .unwrap_or_default()
}

/// naga gives these by SPIR-V's numbers.
fn describe(error: spv::Error) -> String {
    match error {
        spv::Error::UnsupportedBuiltIn(number) => no_built_in(number),
        spv::Error::InvalidTypeWidth(_) => "it has no integers of 8 or 16 bits".into(),
        spv::Error::UnsupportedImageDim(_) => {
            "it has no subpass inputs, texel buffers or rectangle textures".into()
        }
        spv::Error::UnsupportedStorageClass(class) if class == StorageClass::Image as u32 => {
            "it has no atomics on images".into()
        }
        spv::Error::UnsupportedInstruction(_, op) => format!("it has nothing for `Op{op:?}`"),
        spv::Error::InvalidStorageImageWithoutFormat => "a storage image needs a format there".into(),
        other => cause(&other),
    }
}

fn validate(module: &naga::Module, flags: ValidationFlags) -> Result<ModuleInfo, String> {
    Validator::new(flags, Capabilities::all()).validate(module).map_err(|error| cause(error.as_inner()))
}

/// Without HLSL's semantics and types, which mean nothing to the code and which naga refuses.
fn without_reflection(words: &[u32]) -> impl Iterator<Item = u32> {
    let is_for_reflection = |instruction: &&[u32]| match Spv::from_u32(instruction[0] & 0xffff) {
        Some(Spv::Extension) => decode_string(&instruction[1..]).0.starts_with("SPV_GOOGLE_"),
        op => matches!(op, Some(Spv::DecorateString | Spv::MemberDecorateString | Spv::DecorateId)),
    };
    words[..HEADER_WORDS]
        .iter()
        .chain(instructions(words).filter(move |it| !is_for_reflection(it)).flatten())
        .copied()
}

fn through_naga(written: &lanescope_spirv::Output, draft: &mut Draft) -> Result<(), String> {
    let options = spv::Options {
        adjust_coordinate_space: false,
        strict_capabilities: false,
        block_ctx_dump_prefix: None,
    };
    let mut module =
        spv::Frontend::new(without_reflection(&written.words), &options).parse().map_err(describe)?;
    layers::mend_queries(&mut module);
    let marks = marks::Marks::add(&mut module, written);
    let info = validate(&module, ValidationFlags::all())?;
    let text = write_string(&module, &info, WriterFlags::empty()).map_err(|error| cause(&error))?;
    draft.add_marked(&text, |line| marks.span_of(line));
    let text = String::from_iter(draft.lines.iter().flat_map(|(line, _)| [line, "\n"]));
    let again = naga::front::wgsl::parse_str(&text).map_err(|error| error.message().to_owned())?;
    validate(&again, ValidationFlags::all()).map(drop)
}
