//! Calls: finding what is called, choosing an overload, and checking each argument against it.

use std::sync::Arc;

use lanescope_ir::{ImageFormat, ImageOperands, Name, Op, Stage, TargetEnv, Traits, Type};
use lanescope_source::{Diagnostic, Span};

use super::access::memory_words;
use super::context::Checker;
use super::fold::integer_value;
use super::functions::same_types;
use super::symbols::{Symbol, shadowed_built_ins};
use crate::builtins::overload::{self, Overload, Param, Passing};
use crate::builtins::{self, constants};
use crate::emit::builtins::Lowering;
use crate::emit::textures::Role;
use crate::emit::{ByKind, Operation};
use crate::extension::Extension::{EXT_debug_printf, EXT_nonuniform_qualifier};
use crate::gate::with;
use crate::hir::{Binding, Call, Callee, Expr, ExprKind, Signature, Storage};
use crate::syntax::ast::{self, ExprKind as Syntax};
use crate::syntax::keywords::Words;
use crate::syntax::literal;
use crate::types::{Spelled, contains_handle};

/// A failed call lists at most this many candidates.
const MAX_LISTED: usize = 8;

/// What a name in call position stands for.
enum Target {
    Type(Type),
    Functions(Vec<Arc<Signature>>, Option<builtins::Function>),
}

impl Checker<'_> {
    pub(super) fn call(&mut self, callee: &ast::Expr, args: &[ast::Expr], span: Span) -> Option<Expr> {
        let target = match &callee.kind {
            Syntax::Field(base, name) if name.text == "length" && args.is_empty() => {
                return self.length(base, span);
            }
            Syntax::Name(name) if name == "nonuniformEXT" => return self.non_uniform(args, span),
            Syntax::Name(name) if name == "debugPrintfEXT" => return self.printf(args, span),
            Syntax::Name(name) => self.call_target(name, callee.span),
            Syntax::Index(..) => self.array_type(callee, Vec::new()).map(Target::Type),
            Syntax::Error => self.fail_quietly(),
            _ => self.fail(callee.span, "only a function or a type can be called"),
        };
        let args: Vec<_> = args.iter().map(|arg| self.expression(arg)).collect();
        let args = args.into_iter().collect::<Option<Vec<_>>>()?;
        match (target?, &callee.kind) {
            (Target::Type(ty), _) => self.constructor(ty, args, span),
            (Target::Functions(declared, built_in), Syntax::Name(name)) => {
                self.function_call(name, &declared, built_in, args, span)
            }
            _ => None,
        }
    }

    fn call_target(&mut self, name: &Name, span: Span) -> Option<Target> {
        let ty = builtins::types::find(name);
        if let Some((ty, _)) = ty.as_ref().filter(|(_, gate)| gate.is_open(self.dialect)) {
            return Some(Target::Type(ty.clone()));
        }
        let built_in = builtins::function(name);
        let may_be_declared = built_in.is_none()
            || self.own(name).next().is_some()
            || shadowed_built_ins(self.db, self.item.unit(self.db)).contains(name);
        match may_be_declared.then(|| self.lookup(name)).flatten() {
            Some(Symbol::Struct(ty, _)) => Some(Target::Type(ty)),
            Some(Symbol::Invalid) => self.fail_quietly(),
            Some(Symbol::Function(_)) => {
                let mut declared: Vec<_> = self.all(name).filter_map(Symbol::as_function).cloned().collect();
                declared.sort_by(|one, other| one.symbol.cmp(&other.symbol));
                declared.dedup_by(|one, other| one.symbol == other.symbol);
                if declared.iter().any(|signature| signature.is_broken) {
                    return self.fail_quietly();
                }
                Some(Target::Functions(
                    declared,
                    built_in.filter(|function| function.availability(self.dialect).is_ok()),
                ))
            }
            Some(other) => {
                self.report(
                    Diagnostic::error(span, format!("`{name}` is not a function here"))
                        .with_label(other.span(), "this hides it or takes its name"),
                );
                None
            }
            None => match (built_in.map(|function| function.availability(self.dialect)), ty) {
                (Some(Ok(())), _) => Some(Target::Functions(Vec::new(), built_in)),
                (Some(Err(reason)), _) => self.fail(span, format!("`{name}` {reason}")),
                (None, Some((_, gate))) => {
                    self.fail(span, format!("`{name}` {}", gate.explain(self.dialect)))
                }
                (None, None) => self.undeclared(name, span, "the function "),
            },
        }
    }

    /// The type that `float[2][3]` names in call position. `inner` holds the dimensions to its right.
    fn array_type<'a>(
        &mut self,
        expr: &'a ast::Expr,
        mut inner: Vec<(Option<&'a ast::Expr>, Span)>,
    ) -> Option<Type> {
        match &expr.kind {
            Syntax::Index(base, size) => {
                inner.push((size.as_deref(), expr.span));
                self.array_type(base, inner)
            }
            Syntax::Name(name) => match self.call_target(name, expr.span)? {
                Target::Type(element) => inner
                    .into_iter()
                    .try_fold(element, |element, (size, span)| self.array_of(Some(element), size, span)),
                Target::Functions(..) => self.fail(expr.span, format!("`{name}` is not a type")),
            },
            _ => self.fail(expr.span, "only a function or a type can be called"),
        }
    }

    fn function_call(
        &mut self,
        name: &Name,
        declared: &[Arc<Signature>],
        built_in: Option<builtins::Function>,
        args: Vec<Expr>,
        span: Span,
    ) -> Option<Expr> {
        let types: Vec<_> = args.iter().map(|arg| &arg.ty).collect();
        let dialect = self.dialect;
        let users: Vec<_> = declared
            .iter()
            .filter(|signature| overload::accepts(&signature.params, &types, dialect))
            .collect();
        let mut overloads = built_in.map(|function| function.overloads(&types, dialect)).unwrap_or_default();
        overloads.retain(|overload| {
            overload::accepts(&overload.params, &types, dialect)
                && !users.iter().any(|user| same_types(&user.params, &overload.params))
        });
        let closed =
            overloads.iter().find(|overload| !overload.gate.is_open(dialect)).map(|overload| overload.gate);
        overloads.retain(|overload| overload.gate.is_open(dialect));
        let candidates: Vec<&[Param]> = users
            .iter()
            .map(|user| &user.params[..])
            .chain(overloads.iter().map(|overload| &overload.params[..]))
            .collect();
        if let Some(chosen) = overload::best(&candidates, &types) {
            return match users.get(chosen) {
                Some(user) => self.user_call(user, args, span),
                None => self.built_in_call(name, overloads.swap_remove(chosen - users.len()), args, span),
            };
        }
        let call = format!(
            "`{name}({})`",
            types.iter().map(|ty| Spelled(ty).to_string()).collect::<Vec<_>>().join(", ")
        );
        let mut listed: Vec<_> = declared
            .iter()
            .map(|signature| overload::describe(name, &signature.params, &signature.result))
            .collect();
        listed.extend(
            built_in.into_iter().flat_map(|function| function.describe_overloads(name, &types, dialect)),
        );
        let message = match closed {
            _ if !candidates.is_empty() => format!("{call} fits several overloads equally well"),
            Some(gate) => return self.fail(span, format!("{call} {}", gate.explain(dialect))),
            None if listed.len() == 1 => format!("{call} does not fit the function's parameters"),
            None => format!("no overload fits {call}"),
        };
        let mut error = Diagnostic::error(span, message);
        error.notes.extend(
            listed
                .iter()
                .take(MAX_LISTED)
                .map(|signature| format!("there is `{}", signature.replacen(')', ")`", 1))),
        );
        error
            .notes
            .extend((listed.len() > MAX_LISTED).then(|| format!("and {} more", listed.len() - MAX_LISTED)));
        self.report(error);
        None
    }

    fn user_call(&mut self, signature: &Signature, args: Vec<Expr>, span: Span) -> Option<Expr> {
        if let Some(arg) = args.iter().find(|arg| contains_handle(&arg.ty) && arg.root().is_none()) {
            return self.fail(arg.span, "a constructed sampler can only go to a built-in function: pass the texture and the sampler apart");
        }
        let args = self.arguments(&signature.params, args)?;
        if self.called.insert(signature.symbol.clone()) {
            self.claims.calls.push((signature.symbol.clone(), span));
        }
        Some(Expr {
            kind: ExprKind::Call(Call { callee: Callee::User(signature.symbol.clone()), args }.into()),
            ty: signature.result.clone(),
            span,
        })
    }

    fn built_in_call(&mut self, name: &str, overload: Overload, args: Vec<Expr>, span: Span) -> Option<Expr> {
        let Overload { params, result: ty, lowering, .. } = overload;
        let args = self.arguments(&params, args)?;
        let values: Vec<_> = args.iter().map(|(_, arg)| arg).collect();
        self.check_built_in(name, &lowering, &values, span)?;
        let folded = (!values.is_empty())
            .then(|| self.fold(&Operation::Builtin(lowering.clone()), &values, &ty))
            .flatten();
        let kind = folded.map_or_else(
            || ExprKind::Call(Call { callee: Callee::Builtin(lowering), args }.into()),
            ExprKind::Constant,
        );
        Some(Expr { kind, ty, span })
    }

    fn arguments(&mut self, params: &[Param], args: Vec<Expr>) -> Option<Vec<(Param, Expr)>> {
        let checked: Vec<_> = params
            .iter()
            .zip(args)
            .map(|(param, arg)| Some((param.clone(), self.argument(param, arg)?)))
            .collect();
        checked.into_iter().collect()
    }

    fn argument(&mut self, param: &Param, arg: Expr) -> Option<Expr> {
        let storage = arg.root().map(|root| root.storage);
        if contains_handle(&arg.ty) {
            let lost = memory_words(&arg) - param.words - Words::RESTRICT;
            if !lost.is_empty() {
                return self.fail(
                    arg.span,
                    format!("this image is `{}`, and the function does not take it as such", lost.text()),
                );
            }
            return Some(arg);
        }
        match param.passing {
            Passing::In => self.read(arg).and_then(|arg| self.coerce(arg, &param.ty, "this argument")),
            Passing::Constant if arg.as_constant().is_none() => {
                self.fail(arg.span, "this argument must be a constant expression")
            }
            Passing::Constant => self.coerce(arg, &param.ty, "this argument"),
            Passing::Out => self.write(arg),
            Passing::Atomic if !matches!(storage, Some(Storage::Buffer | Storage::Shared)) => {
                self.fail(arg.span, "an atomic operation needs a variable in a buffer, or a shared one")
            }
            Passing::InOut | Passing::Atomic => self.write(arg).and_then(|arg| self.read(arg)),
            Passing::Interpolant
                if storage == Some(Storage::In)
                    && !matches!(arg.root()?.binding, Binding::SystemValue(_)) =>
            {
                Some(arg)
            }
            Passing::Interpolant => self.fail(arg.span, "only an input variable can be interpolated"),
        }
    }

    /// The rules of particular built-ins that their parameters' types do not express.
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
                let is_in_main = self.function.as_ref().is_some_and(|function| function.name == "main");
                let flow = self.flow;
                if !is_in_main || flow.in_branch || flow.in_loop || flow.in_switch || flow.after_return {
                    return self.fail(span, "in a tessellation control shader, `barrier()` must be in `main`, under no condition and after no `return`");
                }
                Some(())
            }
            Lowering::Atomic(_) => match args[0].ty.as_image().map(|image| image.format) {
                None | Some(ImageFormat::R32i | ImageFormat::R32ui | ImageFormat::R32f) => Some(()),
                // A parameter has the format of whatever it is given.
                Some(ImageFormat::Unknown) if matches!(args[0].root()?.binding, Binding::Local(_)) => {
                    Some(())
                }
                Some(_) => self.fail(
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
            (_, _, Some(TargetEnv::Vulkan(0))) if name.starts_with("subgroup") => {
                self.fail(span, format!("`{name}` needs the target environment `vulkan1.1` or later"))
            }
            (Op::Broadcast | Op::QuadBroadcast, [_, lane], Some(TargetEnv::Vulkan(1)))
                if lane.as_constant().is_none() =>
            {
                let error = Diagnostic::error(
                    lane.span,
                    format!("before Vulkan 1.2, the lane of `{name}` must be a constant expression"),
                );
                self.report(error.with_note("`subgroupShuffle` takes any lane"));
                None
            }
            (Op::Reduce, [_, size], _) | (Op::Rotate, [_, _, size], _)
                if integer_value(size).is_some_and(|size| size.count_ones() != 1) =>
            {
                self.fail(size.span, "a cluster's size must be a power of two")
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
            return self.fail(arg.span, format!("{what} must be from {least} to {most}"));
        }
        Some(())
    }

    fn non_uniform(&mut self, args: &[ast::Expr], span: Span) -> Option<Expr> {
        self.require(with(&[EXT_nonuniform_qualifier]), span, "`nonuniformEXT`");
        let [arg] = args else { return self.fail(span, "`nonuniformEXT` takes one argument") };
        let value = self.expression(arg)?;
        self.body.has_non_uniform = true;
        Some(if value.as_constant().is_some() {
            value
        } else {
            Expr { ty: value.ty.clone(), kind: ExprKind::NonUniform(value.into()), span }
        })
    }

    fn printf(&mut self, args: &[ast::Expr], span: Span) -> Option<Expr> {
        self.require(with(&[EXT_debug_printf]), span, "`debugPrintfEXT`");
        let [ast::Expr { kind: Syntax::String(format), .. }, rest @ ..] = args else {
            return self.fail(span, "the first argument of `debugPrintfEXT` must be a string");
        };
        let printable = |arg: &ast::Expr| match self.value(arg)? {
            value if value.ty.as_vector().is_some() => Some(value),
            value => self.fail(
                value.span,
                format!("only scalars and vectors can be printed, and this is `{}`", Spelled(&value.ty)),
            ),
        };
        let values: Vec<_> = rest.iter().map(printable).collect();
        let operation = Operation::Builtin(Lowering::Printf(literal::string(format).into()));
        Some(Expr {
            kind: ExprKind::Apply(operation, values.into_iter().collect::<Option<_>>()?),
            ty: Type::Void,
            span,
        })
    }
}
