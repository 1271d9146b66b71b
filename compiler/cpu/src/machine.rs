//! The machines that code is made for, and putting a lowered function in one of Cranelift's modules.

use cranelift_codegen::Context;
use cranelift_codegen::ir::{Function, UserExternalName};
use cranelift_codegen::isa::{self, OwnedTargetIsa};
use cranelift_codegen::settings::{self, Configurable};
use cranelift_module::{DataDescription, FuncId, Linkage, Module as Output, ModuleError};
use lanescope_ir::{EntryPoint, Module};
use lanescope_source::{Code as DiagnosticCode, Diagnostic, Span};

use crate::Options;
use crate::interface::Interface;
use crate::lower::lower;
use crate::simd::{Code, Features, Import};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Architecture {
    /// This machine, with all that its processor has.
    Host,
    /// Linux on x86-64-v2, which has SSE4.2.
    X86_64,
    /// Linux on ARMv8.0.
    Aarch64,
}

pub(crate) fn failure(at: Span, error: impl std::fmt::Display) -> Diagnostic {
    Diagnostic::error(DiagnosticCode::CodeGeneration, at, format!("cannot generate machine code: {error}"))
}

impl Architecture {
    pub const ALL: [Architecture; 3] = [Architecture::Host, Architecture::X86_64, Architecture::Aarch64];

    /// As a target.
    pub fn name(self) -> &'static str {
        match self {
            Architecture::Host => "cpu",
            Architecture::X86_64 => "x86-64",
            Architecture::Aarch64 => "aarch64",
        }
    }

    /// Code for an object file is position-independent.
    pub(crate) fn isa(self, is_for_object: bool) -> Result<OwnedTargetIsa, String> {
        let named = |triple| isa::lookup_by_name(triple).map_err(|error| error.to_string());
        let mut builder = match self {
            Architecture::Host => cranelift_native::builder()?,
            Architecture::X86_64 => named("x86_64-unknown-linux-gnu")?,
            Architecture::Aarch64 => named("aarch64-unknown-linux-gnu")?,
        };
        if self == Architecture::X86_64 {
            builder.enable("x86-64-v2").map_err(|error| error.to_string())?;
        }
        let (mut flags, switch) = (settings::builder(), |is_on| if is_on { "true" } else { "false" });
        for (name, value) in [
            ("opt_level", "none"),
            ("is_pic", switch(is_for_object)),
            ("enable_verifier", switch(cfg!(debug_assertions))),
            ("enable_probestack", "true"),
            ("probestack_strategy", "inline"),
            ("unwind_info", "false"),
        ] {
            flags.set(name, value).map_err(|error| error.to_string())?;
        }
        builder.finish(settings::Flags::new(flags)).map_err(|error| error.to_string())
    }
}

pub(crate) fn lower_for(
    isa: &dyn isa::TargetIsa,
    (module, entry): (&Module, &EntryPoint),
    options: &Options,
    checks: bool,
) -> Result<(Code, Interface), Diagnostic> {
    let features = Features { is_x86: isa.name() == "x64", has_fma: isa.has_native_fma() };
    lower(&module.functions[&entry.function], entry, options, (features, isa.default_call_conv()), checks)
}

/// Compiles a function into a module, with what it imports. The context has the compiled code.
pub(crate) fn define(
    output: &mut impl Output,
    symbol: &str,
    code: Code,
) -> Result<(FuncId, Context), Box<ModuleError>> {
    let Code { mut func, imports } = code;
    let id = output.declare_function(symbol, Linkage::Export, &func.signature)?;
    link_imports(output, &mut func, imports)?;
    let mut context = Context::for_function(func);
    output.define_function(id, &mut context)?;
    Ok((id, context))
}

fn link_imports(
    output: &mut impl Output,
    func: &mut Function,
    imports: Vec<Import>,
) -> Result<(), Box<ModuleError>> {
    let references: Vec<_> = func.params.user_named_funcs().keys().collect();
    for (reference, import) in references.into_iter().zip(imports) {
        let name = match import {
            Import::Function(name, signature) => {
                UserExternalName::new(0, output.declare_function(name, Linkage::Import, &signature)?.as_u32())
            }
            Import::Data { bytes, is_writable } => {
                let (id, mut data) =
                    (output.declare_anonymous_data(is_writable, false)?, DataDescription::new());
                data.define(if bytes.is_empty() { [0].into() } else { bytes.into() });
                data.set_align(16);
                output.define_data(id, &data)?;
                UserExternalName::new(1, id.as_u32())
            }
        };
        func.params.reset_user_func_name(reference, name);
    }
    Ok(())
}
