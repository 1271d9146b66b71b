//! Types as they are written: names, structures and array dimensions.

use lanescope_ir::{Constant, Imm, Length, Member, Name, Op, Space, SpecKind, StructType, Type};
use lanescope_source::{Code, Span};
use rustc_hash::FxHashMap;

use super::context::Context;
use super::fold::{constant_integer, fold_op};
use super::generics::generic_type;
use super::intrinsics::declared_type;
use super::layout::{Place, check_layout};
use super::names::{Wanted, undeclared};
use super::precisions::with_precision;
use super::qualifiers::{allow_words, decorations, keywords_of};
use super::reporter::Reporter;
use super::symbols::Symbol;
use crate::builtins;
use crate::extension::Extension::{ARB_arrays_of_arrays, ARB_shading_language_420pack};
use crate::gate::{Gate, NEVER, since};
use crate::limits::{MAX_SCALARS, MAX_STRUCT_MEMBERS, MAX_TYPE_DEPTH};
use crate::special;
use crate::syntax::ast::{self, BaseType, Declarator, Dimension, Ident, MemberGroup, TypeSpec};
use crate::syntax::keywords::Words;
use crate::types::{Spelled, is_unsized_array, scalar_count};

/// Arrays as values: in constructors, assignments, comparisons and results.
pub(super) const ARRAY_VALUES: Gate = since(120, 300);
/// What GLSL 4.20 relaxed.
pub(super) const PACK_420: Gate = since(420, NEVER).or(&[ARB_shading_language_420pack]);

/// The depth of a type, and its members with nested ones counted each time.
fn measure(ty: &Type) -> (usize, usize) {
    match ty {
        Type::Array(array) => {
            let (depth, members) = measure(&array.element);
            (depth + 1, members)
        }
        Type::Struct(structure) => structure
            .members
            .iter()
            .map(|member| measure(&member.ty))
            .fold((1, 0), |(depth, members), part| (depth.max(part.0 + 1), members + part.1 + 1)),
        _ => (0, 0),
    }
}

/// Whether an expression has two different specialization constants, or one that only a driver knows.
fn has_several_inputs(constant: &Constant) -> bool {
    fn has_another(constant: &Constant, first: &mut Option<u32>) -> bool {
        match constant.as_spec().map(|spec| &spec.kind) {
            Some(SpecKind::Input { id, .. }) => first.get_or_insert(*id) != id,
            Some(SpecKind::Derived { op: Op::Opaque, .. }) => true,
            Some(SpecKind::Derived { args, .. }) => args.iter().any(|arg| has_another(arg, first)),
            None => false,
        }
    }
    has_another(constant, &mut None)
}

pub(super) fn type_spec(cx: &mut Context<'_>, spec: &TypeSpec) -> Option<Type> {
    let base = match &spec.base {
        BaseType::Error => cx.report.fail_quietly(),
        BaseType::Named(name) => named_type(cx, &name.text, name.span),
        BaseType::Generic(name, arguments) => generic_type(cx, name, arguments),
        BaseType::Intrinsic(intrinsic) => declared_type(cx, intrinsic),
        BaseType::Struct(name, members) => check_structure(cx, name.as_ref(), members, spec.span),
    };
    if !spec.dimensions.is_empty() {
        cx.report.require(ARRAY_VALUES, spec.span, "an array size on a type");
    }
    with_dimensions(cx, base, &spec.dimensions)
}

pub(super) fn named_type(cx: &mut Context<'_>, name: &Name, span: Span) -> Option<Type> {
    let built_in = builtins::types::find(name);
    if let Some((ty, _)) = built_in.as_ref().filter(|(_, gate)| gate.is_open(cx.dialect)) {
        return Some(ty.clone());
    }
    match (cx.scopes.lookup(name), built_in) {
        (Some(Symbol::Struct(ty, _)), _) => Some(ty),
        (Some(Symbol::Reference(referent, _)), _) => {
            Some(special::reference(name.clone(), referent.map_or(Space::Physical, |it| it.space)))
        }
        (Some(Symbol::Invalid), _) => cx.report.fail_quietly(),
        (Some(Symbol::SubroutineType(_)), _) => cx.report.fail(
            Code::InvalidType,
            span,
            format!("only a `subroutine uniform` can be of the type `{name}`"),
        ),
        (Some(_), _) => cx.report.fail(Code::Undeclared, span, format!("`{name}` is not a type")),
        (None, Some((_, gate))) => {
            cx.report.fail(Code::Unavailable, span, format!("`{name}` {}", gate.explain(cx.dialect)))
        }
        (None, None) => undeclared(cx, name, span, Wanted::Type),
    }
}

/// An array of `element`, outermost dimension first.
pub(super) fn with_dimensions(
    cx: &mut Context<'_>,
    element: Option<Type>,
    dimensions: &[Dimension],
) -> Option<Type> {
    dimensions
        .iter()
        .rev()
        .fold(element, |element, dimension| array_of(cx, element, dimension.size.as_ref(), dimension.span))
}

pub(super) fn array_of(
    cx: &mut Context<'_>,
    element: Option<Type>,
    size: Option<&ast::Expr>,
    span: Span,
) -> Option<Type> {
    let length = size.map_or(Some(Length::Runtime), |size| array_length(cx, size));
    let element = element?;
    if element == Type::Void {
        return cx.report.fail(Code::InvalidType, span, "there are no arrays of `void`");
    }
    if element.as_array().is_some() {
        cx.report.require(since(430, 310).or(&[ARB_arrays_of_arrays]), span, "an array of arrays");
    }
    within_limits(&mut cx.report, Type::array(element, length?), span)
}

fn array_length(cx: &mut Context<'_>, size: &ast::Expr) -> Option<Length> {
    let (mut constant, value) = constant_integer(cx, size, "an array's size")?;
    if !constant.is_known() && *constant.ty() != Type::I32 {
        constant = fold_op(Op::U2U, &Imm::None, &[&constant], &Type::I32).unwrap_or(constant);
    }
    // The defaults of several constants need not suit one another, if the application always sets them.
    if value <= 0
        && has_several_inputs(&constant)
        && *constant.ty() == Type::I32
        && let Some(length) = at_least_one(&constant)
    {
        return Some(Length::Spec(length));
    }
    if value <= 0 {
        let qualifier = if constant.is_known() { "" } else { " unless it is specialized" };
        return cx.report.fail(
            Code::InvalidType,
            size.span,
            format!("an array's size must be above zero, and this is {value}{qualifier}"),
        );
    }
    Some(if constant.is_known() || *constant.ty() != Type::I32 {
        Length::Fixed(value.min(u32::MAX.into()) as u32)
    } else {
        Length::Spec(constant)
    })
}

fn at_least_one(length: &Constant) -> Option<Constant> {
    let one = Constant::i32(1);
    let is_less = fold_op(Op::ILt, &Imm::None, &[length, &one], &Type::BOOL)?;
    fold_op(Op::Bcsel, &Imm::None, &[&is_less, &one, length], &Type::I32)
}

pub(super) fn within_limits(report: &mut Reporter<'_>, ty: Type, span: Span) -> Option<Type> {
    let (depth, members) = measure(&ty);
    if depth > MAX_TYPE_DEPTH {
        report.fail(
            Code::Limit,
            span,
            format!("this type is nested more deeply than the limit of {MAX_TYPE_DEPTH} levels"),
        )
    } else if members > MAX_STRUCT_MEMBERS {
        report.fail(
            Code::Limit,
            span,
            format!("this type has more than the limit of {MAX_STRUCT_MEMBERS} members"),
        )
    } else if scalar_count(&ty) > MAX_SCALARS {
        report.fail(
            Code::Limit,
            span,
            format!("`{}` holds more than the limit of {MAX_SCALARS} scalars", Spelled(&ty)),
        )
    } else {
        Some(ty)
    }
}

fn check_structure(
    cx: &mut Context<'_>,
    name: Option<&Ident>,
    groups: &[MemberGroup],
    span: Span,
) -> Option<Type> {
    let mut members = Vec::new();
    for group in groups {
        let mut words = keywords_of(cx, &group.qualifiers);
        allow_words(
            &mut cx.report,
            &group.qualifiers,
            Words::PRECISION | Words::PRECISE,
            "a structure's member",
        );
        check_layout(cx, &group.qualifiers, Place::empty(), "a structure's member");
        cx.facts.has_precise_members |= words.contains(Words::PRECISE);
        let base = member_type(cx, group, &mut words);
        for declarator in &group.declarators {
            let member = check_member(cx, base.clone(), declarator, words & Words::RELAXED);
            if member.as_ref().is_some_and(|member| member.ty.contains(&is_unsized_array)) {
                members.push(cx.report.fail(
                    Code::InvalidType,
                    declarator.name.span,
                    "an array in a structure needs a size",
                ));
            }
            members.push(member);
        }
    }
    check_member_names(&mut cx.report, groups);
    let ty = members.into_iter().collect::<Option<Vec<_>>>().filter(|members| !members.is_empty()).and_then(
        |members| {
            let name = name.map(|name| name.text.clone()).unwrap_or_default();
            within_limits(
                &mut cx.report,
                Type::Struct(StructType { name, members, is_block: false }.into()),
                span,
            )
        },
    );
    cx.recorder.note_members(groups, if let Some(Type::Struct(owner)) = &ty { Some(owner) } else { None });
    if let Some(name) = name {
        cx.define(name, ty.clone().map_or(Symbol::Invalid, |ty| Symbol::Struct(ty, name.span)));
    }
    ty.or_else(|| cx.report.fail_quietly())
}

/// The type that the members of one declaration share.
pub(super) fn member_type(cx: &mut Context<'_>, group: &MemberGroup, words: &mut Words) -> Option<Type> {
    if matches!(group.ty.base, BaseType::Struct(..)) && (cx.dialect.version > 110 || cx.dialect.is_es()) {
        return cx.report.fail(
            Code::InvalidDeclaration,
            group.ty.span,
            "a structure cannot be defined inside another, or inside a block",
        );
    }
    let ty = type_spec(cx, &group.ty)?;
    *words = with_precision(cx, *words, &ty, group.ty.span);
    if ty == Type::Void || special::is_stateful(&ty) {
        return cx.report.fail(
            Code::InvalidType,
            group.ty.span,
            format!("a member cannot be a `{}`", Spelled(&ty)),
        );
    }
    Some(ty)
}

pub(super) fn check_member(
    cx: &mut Context<'_>,
    base: Option<Type>,
    declarator: &Declarator,
    words: Words,
) -> Option<Member> {
    if let Some(initializer) = &declarator.initializer {
        cx.report.error(Code::InvalidDeclaration, initializer.span, "a member cannot have an initialiser");
    }
    let ty = with_dimensions(cx, base, &declarator.dimensions)?;
    Some(Member { name: declarator.name.text.clone(), ty, decorations: decorations(words) })
}

pub(super) fn check_member_names(report: &mut Reporter<'_>, groups: &[MemberGroup]) {
    let mut seen = FxHashMap::default();
    for Declarator { name, .. } in groups.iter().flat_map(|group| &group.declarators) {
        report.check_new_name(name);
        if let Some(previous) = seen.insert(&name.text, name.span) {
            report.already_declared(name, previous);
        }
    }
}
