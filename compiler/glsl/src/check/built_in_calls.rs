//! The rules of particular built-in functions that their parameters' types do not express.

use lanescope_ir::{
    AtomicOp, Decoration, ImageFormat, ImageOperands, MemorySemantics, Name, Op, Scope, Space, Stage,
    TargetEnv, Traits, Type,
};
use lanescope_source::{Code, Diagnostic, Span};

use super::context::Checker;
use super::fold::integer_value;
use super::layout::{Group, Meaning};
use super::symbols::{PASSED, Symbol, declared_anywhere};
use crate::builtins::constants;
use crate::builtins::overload::{Overload, Param, Passing};
use crate::emit::builtins::{Lowering, Update};
use crate::emit::matrices::Callback;
use crate::emit::textures::Role;
use crate::emit::{ByKind, Operation};
use crate::extension::Extension::*;
use crate::gate::with;
use crate::hir::{Binding, Call, Callee, Expr, ExprKind, Storage, Variable};
use crate::special;
use crate::syntax::ast::{self, ExprKind as Syntax};
use crate::syntax::keywords::Words;
use crate::syntax::literal;
use crate::types::{Spelled, holds_minifloats};

/// What follows the symbol of a decoding function in that of the one that SPIR-V calls in its place.
pub(crate) const DECODER: &str = ".decoder";

impl Checker<'_> {
    pub(super) fn built_in_call(
        &mut self,
        name: &str,
        overload: Overload,
        args: Vec<Expr>,
        span: Span,
    ) -> Option<Expr> {
        let Overload { mut params, result: ty, mut lowering, .. } = overload;
        if let Lowering::Atomic(Update::Other(AtomicOp::Load), _) = lowering {
            params[0].words |= Words::READONLY;
        }
        if !name.contains("pack")
            && !name.starts_with("coopMat")
            && !params.iter().map(|param| &param.ty).chain([&ty]).any(holds_minifloats)
        {
            params.iter().all(|param| self.check_computable(&param.ty, span));
        }
        let mut args = self.arguments(&params, args)?;
        let values: Vec<_> = args.iter().map(|(_, arg)| arg).collect();
        self.check_built_in(name, &lowering, &values, span)?;
        self.adapt(&mut lowering);
        self.claims.needs_helpers |= lowering.crosses_lanes();
        let is_foldable = values.first().is_some_and(|first| first.as_constant().is_some())
            && !matches!(lowering, Lowering::Spirv(_) | Lowering::Typed(_) | Lowering::Calling(..));
        let folded = is_foldable
            .then(|| self.fold(&Operation::Builtin(lowering.clone().into()), &values, &ty))
            .flatten();
        if name == "EmitMeshTasksEXT" {
            args.extend(
                self.passed(&[Space::TaskPayload], None, span)
                    .map(|payload| (Param::new(payload.ty.clone(), Passing::Reference), payload)),
            );
        }
        let kind = ExprKind::Call(Call { callee: Callee::Builtin(lowering), args }.into());
        Some(Expr::new(ty, kind, span).folded_to(folded))
    }

    /// Applies what the shader's memory model and derivative groups change about a built-in.
    fn adapt(&mut self, lowering: &mut Lowering) {
        match lowering {
            Lowering::Image(access) if access.reads_base_level && self.dialect.has_derivatives() => {
                let is_grouped = |meaning| matches!(meaning, Meaning::Mode(_, Group::Derivatives));
                access.reads_base_level =
                    !self.defaults(Storage::In).iter().any(|setting| is_grouped(setting.meaning));
            }
            _ if !self.dialect.has_memory_model() => {}
            Lowering::Atomic(_, scope @ Scope::Device) | Lowering::Barrier(_, scope @ Scope::Device, _) => {
                *scope = Scope::QueueFamily
            }
            Lowering::Barrier(Some(_), scope @ Scope::Invocation, memory) => {
                (*scope, *memory) = (Scope::Workgroup, MemorySemantics::OUTPUT_MEMORY)
            }
            _ => {}
        }
    }

    /// The variable in one of these spaces that has a location, or that is the only one there.
    pub(super) fn passed(&mut self, spaces: &[Space], location: Option<i64>, span: Span) -> Option<Expr> {
        let all = if self.is_global_scope() {
            self.earlier(&PASSED.into())
        } else {
            declared_anywhere(self.db, self.item.unit(self.db), PASSED.into())
        };
        let variable = all.iter().filter_map(Symbol::as_variable).find(|variable| {
            let global = variable.global().filter(|global| spaces.contains(&global.space));
            global.is_some_and(|global| {
                location.is_none() || global.decorations.get(Decoration::Location).map(i64::from) == location
            })
        })?;
        let global = variable.global()?.clone();
        let whole =
            Variable { ty: global.ty.clone(), binding: Binding::Global(global), ..(**variable).clone() };
        Some(Expr::new(whole.ty.clone(), ExprKind::Variable(whole.into()), span))
    }

    /// Takes the names of functions from among the arguments of a built-in that calls them.
    pub(super) fn call_with_functions(
        &mut self,
        callee: &ast::Expr,
        name: &Name,
        args: &[ast::Expr],
        span: Span,
    ) -> Option<Expr> {
        let (mut functions, mut values) = (Vec::new(), Vec::new());
        for arg in args {
            match if let Syntax::Name(name) = &arg.kind { self.lookup(name) } else { None } {
                Some(Symbol::Function(signature)) => functions.push((signature, arg.span)),
                _ => values.push(self.expression(arg)),
            }
        }
        let mut call =
            self.call_by_name(name, callee.span, values.into_iter().collect::<Option<_>>()?, span)?;
        let ExprKind::Call(inner) = &mut call.kind else { return Some(call) };
        let Callee::Builtin(Lowering::Calling(callback, symbols)) = &mut inner.callee else {
            return Some(call);
        };
        let decodes = *callback == Callback::LoadTensor;
        if let [_, (_, span)] = functions[..]
            && decodes
        {
            self.require(
                with(&[NV_cooperative_matrix_decode_vector]),
                span,
                "a function that decodes a vector",
            );
        } else if functions.len() > 1 || (functions.is_empty() && !decodes) {
            return self.fail(Code::InvalidCall, span, format!("`{name}` takes the name of one function"));
        }
        for (signature, span) in functions {
            let takes_block = signature.params.len() == 3 && special::is_reference(&signature.params[0].ty);
            if decodes && !takes_block {
                return self.fail(
                    Code::InvalidCall,
                    span,
                    "a decoding function takes a buffer reference, and two arrays of coordinates",
                );
            }
            if signature.params.iter().any(|param| param.passing != Passing::In) {
                return self.fail(
                    Code::InvalidCall,
                    span,
                    format!("`{}` cannot have `out` parameters here", signature.name),
                );
            }
            self.note_call(&signature, span);
            symbols.push(if decodes {
                format!("{}{DECODER}", signature.symbol).into()
            } else {
                signature.symbol.clone()
            });
        }
        Some(call)
    }

    /// Whether this is in `main`, and every invocation comes here once.
    fn is_unconditional(&self) -> bool {
        let flow = self.flow;
        self.function.as_ref().is_some_and(|function| function.name == "main")
            && !(flow.in_branch || flow.in_loop || flow.in_switch || flow.after_return)
    }

    fn check_interlock(&mut self, name: &str, span: Span) -> Option<()> {
        if !self.is_unconditional() {
            return self.fail(
                Code::InvalidCall,
                span,
                format!("`{name}()` must be in `main`, under no condition and after no `return`"),
            );
        }
        if self.interlock_calls != usize::from(name.starts_with("end")) {
            return self.fail(
                Code::InvalidCall,
                span,
                "a shader begins its interlocked code once, and then ends it once",
            );
        }
        self.interlock_calls += 1;
        Some(())
    }

    fn check_built_in(&mut self, name: &str, lowering: &Lowering, args: &[&Expr], span: Span) -> Option<()> {
        match lowering {
            Lowering::Direct(ByKind(op, ..)) | Lowering::Combine(op, _)
                if op.traits().contains(Traits::SUBGROUP) =>
            {
                self.check_subgroup_call(name, *op, args, span)
            }
            Lowering::Barrier(Some(_), ..)
                if self.dialect.stage == Stage::TessControl && name == "barrier" =>
            {
                if !self.is_unconditional() {
                    return self.fail(Code::InvalidCall, span, "in a tessellation control shader, `barrier()` must be in `main`, under no condition and after no `return`");
                }
                Some(())
            }
            _ if name.starts_with("noise") => {
                self.warn(Code::Deprecated, span, format!("`{name}` is deprecated, and always gives zero"));
                Some(())
            }
            _ if name.ends_with("InterlockARB") => self.check_interlock(name, span),
            _ if matches!(name, "controlBarrier" | "memoryBarrier") && !args.is_empty() => {
                self.check_memory_order(None, &args[args.len() - 3..])?;
                self.check_barrier(args)
            }
            _ if matches!(name, "controlBarrierArrive" | "controlBarrierWait") && !args.is_empty() => {
                self.check_memory_order(None, &args[1..])?;
                self.check_half_barrier(name, args[2], args[3])
            }
            _ if name == "saturatedConvertEXT" && args[0].ty.as_vector().is_none() => self.fail(
                Code::Unsupported,
                span,
                "lanescope does not support `saturatedConvertEXT` on cooperative matrices",
            ),
            _ if name.starts_with("coopMatLoad") || name.starts_with("coopMatStore") => {
                match args[1].storage() {
                    Some(Storage::Buffer | Storage::Shared) => Some(()),
                    _ => self.fail(
                        Code::InvalidCall,
                        args[1].span,
                        "a cooperative matrix's memory must be in a buffer, or shared",
                    ),
                }
            }
            Lowering::Atomic(update, _) if args.len() > 3 + update.value_count() => {
                let ordering = args.len() - if update.value_count() == 2 { 5 } else { 3 };
                self.check_memory_order(Some(*update), &args[ordering..])?;
                self.check_failed_comparison(&args[ordering..])?;
                self.check_built_in(name, lowering, &args[..1], span)
            }
            Lowering::Atomic(..) => match args[0].ty.as_image().map(|image| image.format) {
                None
                | Some(
                    ImageFormat::R32i
                    | ImageFormat::R32ui
                    | ImageFormat::R32f
                    | ImageFormat::R64i
                    | ImageFormat::R64ui,
                ) => Some(()),
                Some(ImageFormat::Unknown) if self.dialect.has(ARB_bindless_texture) => Some(()),
                // A parameter has the format of whatever it is given.
                Some(ImageFormat::Unknown) if matches!(args[0].root()?.binding, Binding::Local(_)) => {
                    Some(())
                }
                Some(_) => self.fail(
                    Code::InvalidCall,
                    args[0].span,
                    "an atomic operation needs an image whose format is `r32i`, `r32ui` or `r32f`",
                ),
            },
            Lowering::Image(access) => access
                .roles
                .iter()
                .zip(&args[1..])
                .try_for_each(|(role, arg)| self.check_image_operand(access.op, *role, arg)),
            _ => Some(()),
        }
    }

    fn check_subgroup_call(&mut self, name: &str, op: Op, args: &[&Expr], span: Span) -> Option<()> {
        match (op, args, self.dialect.env) {
            (_, _, Some(TargetEnv::Vulkan(0))) if name.starts_with("subgroup") => self.fail(
                Code::Unavailable,
                span,
                format!("`{name}` needs the target environment `vulkan1.1` or later"),
            ),
            (Op::Broadcast | Op::QuadBroadcast, [_, lane], Some(TargetEnv::Vulkan(1)))
                if lane.as_constant().is_none() =>
            {
                let error = Diagnostic::error(
                    Code::NotConstant,
                    lane.span,
                    format!("before Vulkan 1.2, the lane of `{name}` must be a constant expression"),
                );
                self.report(error.with_note("`subgroupShuffle` takes any lane"));
                None
            }
            (Op::Reduce, [_, size], _) | (Op::Rotate, [_, _, size], _)
                if integer_value(size).is_some_and(|size| size.count_ones() != 1) =>
            {
                self.fail(Code::InvalidCall, size.span, "a cluster's size must be a power of two")
            }
            _ => Some(()),
        }
    }

    fn check_image_operand(&mut self, op: Op, role: Role, arg: &Expr) -> Option<()> {
        let (least, most, what) = match role {
            Role::Optional(ImageOperands::COMPONENT) => (0, 3, "a component"),
            Role::Optional(ImageOperands::OFFSET) if op != Op::TexGather => (
                constants::limit("gl_MinProgramTexelOffset", 0) as i32,
                constants::limit("gl_MaxProgramTexelOffset", 0) as i32,
                "a texel offset",
            ),
            _ => return Some(()),
        };
        let components = arg.as_constant().and_then(|constant| constant.components()).unwrap_or_default();
        if components.iter().any(|&bits| !(least..=most).contains(&(bits as i32))) {
            return self.fail(Code::InvalidCall, arg.span, format!("{what} must be from {least} to {most}"));
        }
        Some(())
    }

    pub(super) fn non_uniform(&mut self, args: &[ast::Expr], span: Span) -> Option<Expr> {
        self.require(with(&[EXT_nonuniform_qualifier]), span, "`nonuniformEXT`");
        let [arg] = args else {
            return self.fail(Code::InvalidCall, span, "`nonuniformEXT` takes one argument");
        };
        let value = self.expression(arg)?;
        self.body.has_non_uniform = true;
        Some(if value.as_constant().is_some() {
            value
        } else {
            Expr::new(value.ty.clone(), ExprKind::NonUniform(value.into()), span)
        })
    }

    pub(super) fn printf(&mut self, args: &[ast::Expr], span: Span) -> Option<Expr> {
        self.require(with(&[EXT_debug_printf]), span, "`debugPrintfEXT`");
        let [ast::Expr { kind: Syntax::String(format), .. }, rest @ ..] = args else {
            return self.fail(
                Code::InvalidCall,
                span,
                "the first argument of `debugPrintfEXT` must be a string",
            );
        };
        let printable = |arg: &ast::Expr| match self.value(arg)? {
            value if value.ty.as_vector().is_some() => Some(value),
            value => self.fail(
                Code::InvalidCall,
                value.span,
                format!("only scalars and vectors can be printed, and this is `{}`", Spelled(&value.ty)),
            ),
        };
        let values: Vec<_> = rest.iter().map(printable).collect();
        let operation = Operation::Builtin(Lowering::Printf(literal::string(format).into()).into());
        Some(Expr::new(
            Type::Void,
            ExprKind::Apply(operation, values.into_iter().collect::<Option<_>>()?),
            span,
        ))
    }
}
