//! The machines that code is made for, the choice of a back end, and linking what it gives.

use std::ops::Range;

use cranelift_codegen::control::ControlPlane;
use cranelift_codegen::ir::Function;
use cranelift_codegen::isa::{self, OwnedTargetIsa, TargetIsa};
use cranelift_codegen::settings::{self, Configurable};
use cranelift_codegen::{CodegenError, Context};
use cranelift_module::{
    DataDescription, FuncId, Linkage, Module as Output, ModuleError, ModuleReloc, ModuleRelocTarget,
};
use lanescope_ir::{EntryPoint, Module};
use lanescope_source::{Code as DiagnosticCode, Diagnostic, Span};

use crate::interface::Interface;
use crate::lower::lower;
use crate::simd::{Features, IMPORTS, Import};
use crate::{Options, avx2, unwind};

/// That of the widest vector.
const ALIGNMENT: u64 = 32;
/// Wide gangs spill much. A thread that runs the code has twice this much stack.
pub(crate) const MAX_FRAME_BYTES: usize = 32 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Architecture {
    /// This machine, with all that its processor has.
    Host,
    /// Linux on x86-64-v2, which has SSE4.2.
    X86_64,
    /// Linux on ARMv8.0.
    Aarch64,
    /// Windows on x86-64-v2.
    X86_64Windows,
    /// macOS on Apple silicon.
    Aarch64MacOs,
}

pub(crate) fn failure(at: Span, error: impl std::fmt::Display) -> Diagnostic {
    Diagnostic::error(DiagnosticCode::CodeGeneration, at, format!("cannot generate machine code: {error}"))
}

impl Architecture {
    pub const ALL: [Architecture; 5] = [
        Architecture::Host,
        Architecture::X86_64,
        Architecture::Aarch64,
        Architecture::X86_64Windows,
        Architecture::Aarch64MacOs,
    ];

    /// As a target.
    pub fn name(self) -> &'static str {
        match self {
            Architecture::Host => "cpu",
            Architecture::X86_64 => "x86-64",
            Architecture::Aarch64 => "aarch64",
            Architecture::X86_64Windows => "x86-64-windows",
            Architecture::Aarch64MacOs => "aarch64-macos",
        }
    }

    /// Code for an object file is position-independent.
    pub(crate) fn isa(self, is_for_object: bool) -> Result<OwnedTargetIsa, String> {
        let named = |triple| isa::lookup_by_name(triple).map_err(|error| error.to_string());
        let mut builder = match self {
            Architecture::Host => cranelift_native::builder()?,
            Architecture::X86_64 => named("x86_64-unknown-linux-gnu")?,
            Architecture::Aarch64 => named("aarch64-unknown-linux-gnu")?,
            Architecture::X86_64Windows => named("x86_64-pc-windows-msvc")?,
            Architecture::Aarch64MacOs => named("aarch64-apple-macosx11.0.0")?,
        };
        let is_windows_on_x86 = self == Architecture::X86_64Windows
            || self == Architecture::Host && cfg!(all(windows, target_arch = "x86_64"));
        if matches!(self, Architecture::X86_64 | Architecture::X86_64Windows) {
            builder.enable("x86-64-v2").map_err(|error| error.to_string())?;
        }
        let (mut flags, switch) = (settings::builder(), |is_on| if is_on { "true" } else { "false" });
        for (name, value) in [
            ("opt_level", "none"),
            ("is_pic", switch(is_for_object)),
            ("enable_verifier", switch(cfg!(debug_assertions))),
            ("enable_probestack", "true"),
            ("probestack_strategy", "inline"),
            ("unwind_info", switch(is_windows_on_x86)),
        ] {
            flags.set(name, value).map_err(|error| error.to_string())?;
        }
        builder.finish(settings::Flags::new(flags)).map_err(|error| error.to_string())
    }
}

/// A function's code. Its relocations name its imports by their positions.
#[derive(Default)]
pub(crate) struct MachineCode {
    pub bytes: Vec<u8>,
    pub relocations: Vec<ModuleReloc>,
    /// In order: some bytes, and the number of the IR's instruction that they came from.
    pub origins: Vec<(Range<u32>, u32)>,
    pub imports: Vec<Import>,
    pub frame_bytes: usize,
    /// Windows's `UNWIND_INFO`. Other systems follow the frame pointer, and have none.
    pub unwind_info: Vec<u8>,
}

/// `checks` is for code that this process runs.
pub(crate) fn compile(
    isa: &dyn TargetIsa,
    (module, entry): (&Module, &EntryPoint),
    options: &Options,
    checks: bool,
) -> Result<(MachineCode, Interface), Diagnostic> {
    let source = &module.functions[&entry.function];
    let (is_x86, has_fma) = (isa.name() == "x64", isa.has_native_fma());
    let features = Features { is_x86, has_fma, has_wide_vectors: avx2::suits(isa) };
    let (code, interface) = lower(source, entry, options, (features, isa.default_call_conv()), checks)?;
    let compiled = match code.has_wide_vectors {
        true => avx2::compile(&code.func, isa.flags().is_pic()),
        false => with_cranelift(isa, code.func).map_err(|error| error.to_string()),
    };
    let compiled = compiled.map_err(|error| failure(source.span, error))?;
    if compiled.frame_bytes > MAX_FRAME_BYTES {
        let message =
            format!("this shader needs more than {} MiB of stack on the CPU", MAX_FRAME_BYTES >> 20);
        return Err(Diagnostic::error(DiagnosticCode::Limit, source.span, message));
    }
    Ok((MachineCode { imports: code.imports, ..compiled }, interface))
}

fn with_cranelift(isa: &dyn TargetIsa, func: Function) -> Result<MachineCode, CodegenError> {
    let mut context = Context::for_function(func);
    context.compile(isa, &mut ControlPlane::default()).map_err(|error| error.inner)?;
    let buffer = &context.compiled_code().expect("it has just been compiled").buffer;
    let unwind_info =
        if isa.flags().unwind_info() { unwind::of_cranelift(&buffer.unwind_info) } else { Vec::new() };
    let relocation = |it| ModuleReloc::from_mach_reloc(it, &context.func, FuncId::from_u32(0));
    let origins = buffer.get_srclocs_sorted().iter().filter(|range| !range.loc.is_default());
    Ok(MachineCode {
        bytes: buffer.data().into(),
        relocations: buffer.relocs().iter().map(relocation).collect(),
        origins: origins.map(|range| (range.start..range.end, range.loc.bits())).collect(),
        imports: Vec::new(),
        frame_bytes: buffer.frame_layout().map_or(0, |frame| frame.frame_to_fp_offset as usize),
        unwind_info,
    })
}

/// Puts a dispatch function in a module, with what it imports.
pub(crate) fn define(
    output: &mut impl Output,
    symbol: &str,
    code: &MachineCode,
) -> Result<FuncId, Box<ModuleError>> {
    let id = output.declare_function(symbol, Linkage::Export, &output.make_signature())?;
    let imports: Vec<_> =
        code.imports.iter().map(|import| declare(output, import)).collect::<Result<_, _>>()?;
    let link = |relocation: &ModuleReloc| {
        let name = match relocation.name {
            ModuleRelocTarget::User { namespace: IMPORTS, index } => imports[index as usize].clone(),
            ModuleRelocTarget::FunctionOffset(_, offset) => ModuleRelocTarget::FunctionOffset(id, offset),
            ref other => other.clone(),
        };
        ModuleReloc { name, ..*relocation }
    };
    output.define_function_bytes(
        id,
        ALIGNMENT,
        &code.bytes,
        &Vec::from_iter(code.relocations.iter().map(link)),
    )?;
    Ok(id)
}

fn declare(output: &mut impl Output, import: &Import) -> Result<ModuleRelocTarget, Box<ModuleError>> {
    match import {
        Import::Function(name, signature) => {
            Ok(output.declare_function(name, Linkage::Import, signature)?.into())
        }
        Import::Data { bytes, is_writable } => {
            let (id, mut data) =
                (output.declare_anonymous_data(*is_writable, false)?, DataDescription::new());
            data.define(if bytes.is_empty() { [0].into() } else { bytes[..].into() });
            data.set_align(ALIGNMENT);
            output.define_data(id, &data)?;
            Ok(id.into())
        }
    }
}
