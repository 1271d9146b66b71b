//! `GL_EXT_spirv_intrinsics`: instructions, types, decorations and modes that the shader spells out.

use std::sync::Arc;

use lanescope_ir::{
    Capability, Decoration, ExecutionMode, Name, Opaque, OpaqueOperand, Traits, Type, TypeOperand,
};
use lanescope_source::Code;
use rspirv::spirv::StorageClass;

use super::context::Checker;
use super::layout::{Group, Meaning, Setting};
use crate::builtins::{self, overload::Param};
use crate::special;
use crate::syntax::ast::{self, Intrinsic, Qualifier};
use crate::syntax::keywords::Words;
use crate::syntax::literal;

/// The `name = value` arguments.
#[derive(Default)]
struct Named {
    id: Option<u32>,
    set: Option<Name>,
    capabilities: Vec<u32>,
    extensions: Vec<Name>,
}

impl Checker<'_> {
    fn word(&mut self, expr: &ast::Expr) -> Option<u32> {
        let value = self.value(expr)?;
        let bits = value
            .as_constant()
            .filter(|_| value.ty.components() == 1)
            .and_then(|constant| constant.as_splat());
        bits.map(|bits| bits as u32)
            .or_else(|| self.fail(Code::NotConstant, expr.span, "this must be a constant scalar"))
    }

    fn string(&mut self, expr: &ast::Expr) -> Option<Name> {
        match &expr.kind {
            ast::ExprKind::String(text) => Some(literal::string(text).into()),
            _ => self.fail(Code::InvalidQualifier, expr.span, "this must be a string"),
        }
    }

    fn named(&mut self, intrinsic: &Intrinsic) -> Option<Named> {
        let mut named = Named::default();
        for (name, value) in
            intrinsic.settings.iter().flat_map(|(name, values)| values.iter().map(move |value| (name, value)))
        {
            match name.text.as_str() {
                "id" => named.id = Some(self.word(value)?),
                "set" => named.set = Some(self.string(value)?),
                "capabilities" => named.capabilities.push(self.word(value)?),
                "extensions" => named.extensions.push(self.string(value)?),
                other => {
                    return self.fail(
                        Code::InvalidQualifier,
                        name.span,
                        format!("`{other}` is not `id`, `set`, `capabilities` or `extensions`"),
                    );
                }
            }
        }
        if intrinsic.keyword.text != "spirv_instruction" {
            self.claims
                .capabilities
                .extend(named.capabilities.iter().copied().filter_map(Capability::from_u32));
        }
        Some(named)
    }

    fn id(&mut self, intrinsic: &Intrinsic) -> Option<(u32, Named)> {
        let (named, keyword) = (self.named(intrinsic)?, &intrinsic.keyword);
        match named.id {
            Some(id) => Some((id, named)),
            None => {
                self.fail(Code::InvalidQualifier, keyword.span, format!("`{}` needs an `id`", keyword.text))
            }
        }
    }

    /// The instruction that a prototype stands for, if it does.
    pub(super) fn declared_instruction(
        &mut self,
        qualifiers: &[Qualifier],
        params: &[Param],
    ) -> Option<Arc<Opaque>> {
        let intrinsic = qualifiers.iter().find_map(|qualifier| match qualifier {
            Qualifier::Intrinsic(intrinsic) if intrinsic.keyword.text == "spirv_instruction" => {
                Some(intrinsic)
            }
            _ => None,
        })?;
        let (opcode, Named { set, capabilities, extensions, .. }) = self.id(intrinsic)?;
        let operand = |param: &Param| match param.words.contains(Words::LITERAL) {
            true => OpaqueOperand::Literal(0),
            false => OpaqueOperand::Value { signed: false },
        };
        // Nothing is known of what it does.
        let traits = Traits::READS | Traits::WRITES | Traits::CONVERGENT;
        let operands = params.iter().map(operand).collect();
        Some(Opaque { set, opcode, operands, signed_result: false, traits, capabilities, extensions }.into())
    }

    pub(super) fn declared_type(&mut self, intrinsic: &Intrinsic) -> Option<Type> {
        let (opcode, _) = self.id(intrinsic)?;
        let operand = |operand: &ast::Expr| match &operand.kind {
            ast::ExprKind::Name(name) if builtins::types::find(name).is_some() => {
                self.named_type(name, operand.span).map(TypeOperand::Type)
            }
            _ => match self.value(operand)?.as_constant() {
                Some(constant) if !constant.is_known() => Some(TypeOperand::Constant(constant.clone())),
                _ => self.word(operand).map(TypeOperand::Literal),
            },
        };
        Some(special::opaque(opcode, intrinsic.operands.iter().map(operand).collect::<Option<_>>()?))
    }

    /// The keyword that a `spirv_storage_class` stands for.
    pub(super) fn declared_storage(&mut self, intrinsic: &Intrinsic) -> Option<Words> {
        let class = intrinsic.operands.first().filter(|_| intrinsic.keyword.text == "spirv_storage_class")?;
        self.named(intrinsic)?;
        Some(match StorageClass::from_u32(self.word(class)?) {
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
                return self.fail(
                    Code::Unsupported,
                    class.span,
                    "lanescope does not support this storage class",
                );
            }
        })
    }

    /// A decoration or an execution mode, as a layout qualifier. The other intrinsics give none.
    pub(super) fn declared_setting(&mut self, intrinsic: &Intrinsic) -> Option<Setting> {
        let Intrinsic { keyword, operands, .. } = intrinsic;
        if matches!(&*keyword.text, "spirv_instruction" | "spirv_storage_class") {
            return None;
        }
        self.named(intrinsic)?;
        let unsupported = format!(
            "lanescope supports only `spirv_decorate` and `spirv_execution_mode` with one literal at most, and not this `{}`",
            keyword.text
        );
        let (number, value) = match &operands[..] {
            _ if keyword.text.ends_with("_id") || keyword.text.ends_with("_string") => {
                return self.fail(Code::Unsupported, keyword.span, unsupported);
            }
            [number] => (self.word(number)?, None),
            [number, value] => (self.word(number)?, Some(self.word(value)?)),
            _ => return self.fail(Code::Unsupported, keyword.span, unsupported),
        };
        let meaning = match &*keyword.text {
            "spirv_decorate" => Decoration::from_u32(number).map(Meaning::Decorate),
            _ => ExecutionMode::from_u32(number).map(|mode| Meaning::Mode(mode, Group::Repeatable)),
        };
        let setting = meaning.map(|meaning| Setting {
            name: "spirv_execution_mode",
            meaning,
            value,
            span: keyword.span,
        });
        setting.or_else(|| {
            self.fail(
                Code::Unsupported,
                operands[0].span,
                format!("lanescope knows no SPIR-V enumerant {number} of this kind"),
            )
        })
    }
}
