//! `GL_EXT_spirv_intrinsics`: instructions, types, decorations and modes that the shader spells out.

use std::sync::Arc;

use lanescope_ir::{
    Capability, Decoration, ExecutionMode, Name, Opaque, OpaqueOperand, Traits, Type, TypeOperand,
};
use lanescope_source::Code;
use rspirv::spirv::StorageClass;

use super::built_in_calls::string_literal;
use super::context::Context;
use super::expressions::check_value;
use super::layout::{Group, Meaning, Setting};
use super::reporter::Reporter;
use super::type_specs::named_type;
use crate::builtins::{self, overload::Param};
use crate::special;
use crate::syntax::ast::{self, Intrinsic, Qualifier};
use crate::syntax::keywords::Words;

/// The `name = value` arguments.
#[derive(Default)]
struct Named {
    id: Option<u32>,
    set: Option<Name>,
    capabilities: Vec<u32>,
    extensions: Vec<Name>,
}

fn constant_word(cx: &mut Context<'_>, expr: &ast::Expr) -> Option<u32> {
    let value = check_value(cx, expr)?;
    let bits =
        value.as_constant().filter(|_| value.ty.components() == 1).and_then(|constant| constant.as_splat());
    bits.map(|bits| bits as u32)
        .or_else(|| cx.report.fail(Code::NotConstant, expr.span, "this must be a constant scalar"))
}

fn constant_string(report: &mut Reporter<'_>, expr: &ast::Expr) -> Option<Name> {
    match &expr.kind {
        ast::ExprKind::String(text) => string_literal(report, text, expr.span),
        _ => report.fail(Code::InvalidQualifier, expr.span, "this must be a string"),
    }
}

fn named_operand(cx: &mut Context<'_>, intrinsic: &Intrinsic) -> Option<Named> {
    let mut named = Named::default();
    for (name, value) in
        intrinsic.settings.iter().flat_map(|(name, values)| values.iter().map(move |value| (name, value)))
    {
        match name.text.as_str() {
            "id" => named.id = Some(constant_word(cx, value)?),
            "set" => named.set = Some(constant_string(&mut cx.report, value)?),
            "capabilities" => named.capabilities.push(constant_word(cx, value)?),
            "extensions" => named.extensions.push(constant_string(&mut cx.report, value)?),
            other => {
                return cx.report.fail(
                    Code::InvalidQualifier,
                    name.span,
                    format!("`{other}` is not `id`, `set`, `capabilities` or `extensions`"),
                );
            }
        }
    }
    if intrinsic.keyword.text != "spirv_instruction" {
        cx.facts.capabilities.extend(named.capabilities.iter().copied().filter_map(Capability::from_u32));
    }
    Some(named)
}

fn intrinsic_id(cx: &mut Context<'_>, intrinsic: &Intrinsic) -> Option<(u32, Named)> {
    let (named, keyword) = (named_operand(cx, intrinsic)?, &intrinsic.keyword);
    match named.id {
        Some(id) => Some((id, named)),
        None => {
            cx.report.fail(Code::InvalidQualifier, keyword.span, format!("`{}` needs an `id`", keyword.text))
        }
    }
}

/// The instruction that a prototype stands for, if it does.
pub(super) fn declared_instruction(
    cx: &mut Context<'_>,
    qualifiers: &[Qualifier],
    params: &[Param],
) -> Option<Arc<Opaque>> {
    let intrinsic = qualifiers.iter().find_map(|qualifier| match qualifier {
        Qualifier::Intrinsic(intrinsic) if intrinsic.keyword.text == "spirv_instruction" => Some(intrinsic),
        _ => None,
    })?;
    let (opcode, Named { set, capabilities, extensions, .. }) = intrinsic_id(cx, intrinsic)?;
    let operand = |param: &Param| match param.words.contains(Words::LITERAL) {
        true => OpaqueOperand::Literal(0),
        false => OpaqueOperand::Value { signed: false },
    };
    // Nothing is known of what it does.
    let traits = Traits::READS | Traits::WRITES | Traits::CONVERGENT;
    let operands = params.iter().map(operand).collect();
    Some(Opaque { set, opcode, operands, signed_result: false, traits, capabilities, extensions }.into())
}

pub(super) fn declared_type(cx: &mut Context<'_>, intrinsic: &Intrinsic) -> Option<Type> {
    let (opcode, _) = intrinsic_id(cx, intrinsic)?;
    let operand = |operand: &ast::Expr| match &operand.kind {
        ast::ExprKind::Name(name) if builtins::types::find(name).is_some() => {
            named_type(cx, name, operand.span).map(TypeOperand::Type)
        }
        _ => match check_value(cx, operand)?.as_constant() {
            Some(constant) if !constant.is_known() => Some(TypeOperand::Constant(constant.clone())),
            _ => constant_word(cx, operand).map(TypeOperand::Literal),
        },
    };
    Some(special::opaque(opcode, intrinsic.operands.iter().map(operand).collect::<Option<_>>()?))
}

/// The keyword that a `spirv_storage_class` stands for.
pub(super) fn declared_storage(cx: &mut Context<'_>, intrinsic: &Intrinsic) -> Option<Words> {
    let class = intrinsic.operands.first().filter(|_| intrinsic.keyword.text == "spirv_storage_class")?;
    named_operand(cx, intrinsic)?;
    Some(match StorageClass::from_u32(constant_word(cx, class)?) {
        Some(StorageClass::Private) => Words::empty(),
        Some(StorageClass::Input) => Words::IN,
        Some(StorageClass::Output) => Words::OUT,
        Some(StorageClass::Uniform | StorageClass::UniformConstant) => Words::UNIFORM,
        Some(StorageClass::StorageBuffer) => Words::BUFFER,
        Some(StorageClass::Workgroup) => Words::SHARED,
        Some(StorageClass::RayPayloadKHR) => Words::RAY_PAYLOAD,
        Some(StorageClass::IncomingRayPayloadKHR) => Words::RAY_PAYLOAD_IN,
        Some(StorageClass::HitAttributeKHR) => Words::HIT_ATTRIBUTE,
        Some(StorageClass::CallableDataKHR) => Words::CALLABLE_DATA,
        Some(StorageClass::IncomingCallableDataKHR) => Words::CALLABLE_DATA_IN,
        Some(StorageClass::TaskPayloadWorkgroupEXT) => Words::TASK_PAYLOAD,
        _ => {
            return cx.report.fail(
                Code::Unsupported,
                class.span,
                "lanescope does not support this storage class",
            );
        }
    })
}

/// A decoration or an execution mode, as a layout qualifier. The other intrinsics give none.
pub(super) fn declared_setting(cx: &mut Context<'_>, intrinsic: &Intrinsic) -> Option<Setting> {
    let Intrinsic { keyword, operands, .. } = intrinsic;
    if matches!(&*keyword.text, "spirv_instruction" | "spirv_storage_class") {
        return None;
    }
    named_operand(cx, intrinsic)?;
    let unsupported = format!(
        "lanescope supports only `spirv_decorate` and `spirv_execution_mode` with one literal at most, and not this `{}`",
        keyword.text
    );
    let (number, value) = match &operands[..] {
        _ if keyword.text.ends_with("_id") || keyword.text.ends_with("_string") => {
            return cx.report.fail(Code::Unsupported, keyword.span, unsupported);
        }
        [number] => (constant_word(cx, number)?, None),
        [number, value] => (constant_word(cx, number)?, Some(constant_word(cx, value)?)),
        _ => return cx.report.fail(Code::Unsupported, keyword.span, unsupported),
    };
    let meaning = match &*keyword.text {
        "spirv_decorate" => Decoration::from_u32(number).map(Meaning::Decorate),
        _ => ExecutionMode::from_u32(number).map(|mode| Meaning::Mode(mode, Group::Repeatable)),
    };
    let setting =
        meaning.map(|meaning| Setting { name: "spirv_execution_mode", meaning, value, span: keyword.span });
    setting.or_else(|| {
        cx.report.fail(
            Code::Unsupported,
            operands[0].span,
            format!("lanescope knows no SPIR-V enumerant {number} of this kind"),
        )
    })
}
