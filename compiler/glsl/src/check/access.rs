//! Members, swizzles and elements, and whether what they reach can be read or written.

use lanescope_ir::{BuiltIn, Constant, Decoration, Imm, Indices, Length, Op, Scalar, Space, Stage, Type};
use lanescope_source::{Code, Diagnostic, Span};

use super::Extent;
use super::context::Context;
use super::expressions::{check_expression, check_value, convert};
use super::fold::{fold_op, fold_with, integer_value};
use super::heaps::is_in_heap;
use super::index::Meaning;
use super::interface::is_per_vertex;
use super::legacy::{UNITS, legacy_member};
use super::names::similar;
use super::redeclare::size_limit;
use super::references::{dereference, reference_arithmetic};
use super::reporter::Reporter;
use super::type_specs::{ARRAY_VALUES, PACK_420};
use crate::builtins::{legacy, variables};
use crate::dialect::Pragmas;
use crate::emit::matrices;
use crate::extension::Extension::*;
use crate::gate::{ALWAYS, NEVER, since, with};
use crate::hir::{Binding, Expr, ExprKind, Storage};
use crate::limits::MAX_SCALARS;
use crate::special::{self, LongVector};
use crate::syntax::ast::{self, Ident};
use crate::syntax::keywords::Words;
use crate::token::TokenKind;
use crate::types::{Spelled, contains_handle, is_unsized_array, scalar_count, with_length};

/// The memory qualifiers of what an expression reaches, from its variable and from block members.
pub(super) fn memory_words(expr: &Expr) -> Words {
    let of_step = |step: &Expr| match &step.kind {
        // Those of a reference that is in no block are about what it refers to.
        ExprKind::Variable(variable)
            if variable.storage == Storage::Plain && special::is_reference(variable.ty.without_arrays()) =>
        {
            Words::empty()
        }
        ExprKind::Variable(variable) => variable.words & Words::MEMORY,
        ExprKind::Field(base, index) => base.ty.as_struct().map_or(Words::empty(), |structure| {
            let decorations = &structure.members[*index as usize].decorations;
            let marks =
                [(Decoration::NonWritable, Words::READONLY), (Decoration::NonReadable, Words::WRITEONLY)];
            marks
                .into_iter()
                .filter(|(decoration, _)| decorations.has(*decoration))
                .map(|(_, word)| word)
                .collect()
        }),
        _ => Words::empty(),
    };
    expr.path().map(of_step).collect()
}

/// The name of the variable or member that an expression is.
fn name_of(expr: &Expr) -> &str {
    match &expr.kind {
        ExprKind::Variable(variable) => &variable.name,
        ExprKind::Field(base, index) => {
            base.ty.as_struct().map_or("", |structure| &structure.members[*index as usize].name)
        }
        _ => expr.base().map_or("", name_of),
    }
}

/// Whether an array with no size ends a buffer or a heap, and so takes the size of what is bound.
fn is_buffer_tail(array: &Expr) -> bool {
    let is_last = |block: &Type, index: u32| block.part_count() == Some(index + 1);
    let is_last_member = match &array.kind {
        ExprKind::Field(block, index) => is_last(&block.ty, *index),
        ExprKind::Variable(variable) => {
            matches!(&variable.binding, Binding::Member(block, index) if is_last(&block.ty, *index))
                || matches!(&variable.binding, Binding::Heap(block, Some(index)) if is_last(&block.ty, *index))
        }
        ExprKind::NonUniform(inner) => is_buffer_tail(inner),
        _ => false,
    };
    is_last_member && (array.storage() == Some(Storage::Buffer) || is_in_heap(array))
}

/// Checks that a value can be read.
pub(super) fn check_readable(report: &mut Reporter<'_>, expr: Expr) -> Option<Expr> {
    if special::as_subroutine(expr.ty.without_arrays()).is_some() {
        return report.fail(
            Code::TypeMismatch,
            expr.span,
            format!("the subroutine uniform `{}` can only be called", name_of(&expr)),
        );
    }
    if !expr.ty.without_arrays().is_handle() && memory_words(&expr).contains(Words::WRITEONLY) {
        let message = format!("`{}` is `writeonly`, so it cannot be read", name_of(&expr));
        // glslang overlooks this in a nameless block or an array of blocks, so working shaders do it.
        if !expr.root().is_some_and(|root| {
            matches!(root.binding, Binding::Member(..))
                || root.storage == Storage::Buffer && root.ty.as_array().is_some()
        }) {
            return report.fail(Code::NotReadable, expr.span, message);
        }
        report.warn(Code::NotReadable, expr.span, message);
    }
    Some(expr)
}

/// An expression that is assigned to.
pub(super) fn check_target(cx: &mut Context<'_>, expr: &ast::Expr) -> Option<Expr> {
    let target = check_expression(cx, expr)?;
    check_writable(cx, target)
}

/// Checks that a place can be written.
pub(super) fn check_writable(cx: &mut Context<'_>, target: Expr) -> Option<Expr> {
    cx.recorder.note_write(target.span);
    let repeats = |step: &Expr| matches!(&step.kind, ExprKind::Swizzle(_, picks) if (1..picks.len()).any(|n| picks[..n].contains(&picks[n])));
    if target.path().any(repeats) {
        return cx.report.fail(
            Code::NotAssignable,
            target.span,
            "a swizzle that repeats a component cannot be assigned to",
        );
    }
    let Some(root) = target.root() else {
        if target.storage().is_some() {
            let is_read_only = memory_words(&target).contains(Words::READONLY);
            return if is_read_only {
                cx.report.fail(
                    Code::NotAssignable,
                    target.span,
                    format!("`{}` is `readonly`, so it cannot be written", name_of(&target)),
                )
            } else {
                Some(target)
            };
        }
        let what = if target.path().any(|step| step.as_constant().is_some()) {
            "a constant"
        } else {
            "the result of an expression"
        };
        return cx.report.fail(Code::NotAssignable, target.span, format!("{what} cannot be assigned to"));
    };
    let reason = match root.storage {
        Storage::Const => "is `const`",
        Storage::In => "is an input",
        Storage::Uniform => "is a uniform",
        Storage::Passed(Space::HitAttribute) if cx.dialect.stage != Stage::Intersection => {
            "comes from the intersection shader"
        }
        Storage::Passed(Space::TaskPayload) if cx.dialect.stage == Stage::Mesh => {
            "comes from the task shader"
        }
        _ if root.global().is_some_and(|global| global.space == Space::ShaderRecord) => {
            "is in the shader record"
        }
        _ if memory_words(&target).contains(Words::READONLY) && !target.ty.is_handle() => "is `readonly`",
        _ if contains_handle(&target.ty) && !cx.allows_bindless(target.span) => "is a sampler or an image",
        _ => "",
    };
    if !reason.is_empty() {
        let error = Diagnostic::error(
            Code::NotAssignable,
            target.span,
            format!("`{}` {reason}, so it cannot be written", root.name),
        );
        cx.report.add(if root.span.is_none() { error } else { error.with_label(root.span, "declared here") });
        return None;
    }
    if cx.dialect.stage == Stage::TessControl
        && is_per_vertex(cx.dialect, root.storage, root.words)
        && !writes_own_vertex(&target)
    {
        return cx.report.fail(
            Code::NotAssignable,
            target.span,
            format!("an invocation can write only its own vertex: `{}[gl_InvocationID]`", root.name),
        );
    }
    if let Binding::Local(id) = root.binding {
        cx.function.body.locals[id].is_written = true;
    }
    Some(target)
}

pub(super) fn field_expression(
    cx: &mut Context<'_>,
    base: &ast::Expr,
    name: &Ident,
    span: Span,
) -> Option<Expr> {
    let mut base = check_expression(cx, base)?;
    if special::is_reference(&base.ty) || special::buffer_space(&base.ty).is_some() {
        base = dereference(cx, base)?;
    }
    let Some(structure) = base.ty.as_struct().filter(|_| !special::is_wrapper(&base.ty)) else {
        return swizzle_expression(cx, base, name, span);
    };
    if structure.name == "gl_PerVertex" && legacy::per_vertex(&name.text).is_some() {
        return legacy_member(&mut cx.report, base, name, span);
    }
    let Some(index) = structure.members.iter().position(|member| member.name == name.text) else {
        let mut error = Diagnostic::error(
            Code::Undeclared,
            name.span,
            format!("`{}` has no member `{}`", Spelled(&base.ty), name.text),
        );
        let found = similar(&name.text, structure.members.iter().map(|member| member.name.as_str()));
        error.notes.extend(found.map(|found| format!("did you mean `{found}`?")));
        cx.report.add(error);
        return None;
    };
    let (ty, index) = (structure.members[index].ty.clone(), index as u32);
    if let Type::Struct(owner) = &base.ty {
        cx.recorder.note_use(name.span, || Meaning::Member(owner.clone(), index));
    }
    if structure.is_block && name.text.starts_with("gl_") {
        let gate = variables::find(&name.text, cx.dialect).map_or(ALWAYS, |row| row.gate);
        cx.report.require(gate, name.span, format_args!("`{}`", name.text));
    }
    let folded = base.as_constant().and_then(|whole| fold_op(Op::Extract, &Imm::index(index), &[whole], &ty));
    Some(Expr::new(ty, ExprKind::Field(base.into(), index), span).folded_to(folded))
}

fn swizzle_expression(cx: &mut Context<'_>, base: Expr, name: &Ident, span: Span) -> Option<Expr> {
    let text = name.text.as_str();
    let Some((scalar, count)) = base.ty.as_vector().filter(|(_, count)| *count <= 4) else {
        let advice =
            if text == "length" && base.ty.element().is_some() { ": call it, as in `.length()`" } else { "" };
        return cx.report.fail(
            Code::Undeclared,
            name.span,
            format!("`{}` has no member `{text}`{advice}", Spelled(&base.ty)),
        );
    };
    let positions = |letters: &str| {
        text.chars().map(|letter| letters.find(letter).map(|n| n as u32)).collect::<Option<Indices>>()
    };
    let picks = match ["xyzw", "rgba", "stpq"].into_iter().find_map(positions) {
        Some(picks) if picks.len() > 4 => {
            return cx.report.fail(Code::InvalidIndex, name.span, "a swizzle has at most four components");
        }
        Some(picks) if picks.iter().all(|&pick| pick < count.into()) => picks,
        Some(_) => {
            return cx.report.fail(
                Code::InvalidIndex,
                name.span,
                format!("`.{text}` reaches past the end of `{}`", Spelled(&base.ty)),
            );
        }
        None if text.chars().all(|letter| "xyzwrgbastpq".contains(letter)) => {
            return cx.report.fail(
                Code::InvalidIndex,
                name.span,
                format!("`.{text}` mixes letters from `xyzw`, `rgba` and `stpq`"),
            );
        }
        None => {
            return cx.report.fail(
                Code::Undeclared,
                name.span,
                format!("`{}` has no member `{text}`", Spelled(&base.ty)),
            );
        }
    };
    if count == 1 {
        cx.report.require(PACK_420, name.span, "a swizzle of a scalar");
    }
    let ty = Type::vector(scalar, picks.len() as u8);
    cx.recorder.note_use(name.span, || Meaning::Swizzle(ty.clone()));
    let folded = base
        .as_constant()
        .and_then(|whole| fold_with(&[whole], |b, values| Some(b.swizzle(values[0], &picks))));
    Some(Expr::new(ty, ExprKind::Swizzle(base.into(), picks), span).folded_to(folded))
}

pub(super) fn index_expression(
    cx: &mut Context<'_>,
    base: &ast::Expr,
    index: Option<&ast::Expr>,
    span: Span,
) -> Option<Expr> {
    let base = check_expression(cx, base);
    let index = index.map_or_else(|| Some(None), |index| check_value(cx, index).map(Some));
    let (base, index) = (base?, index?);
    let Some(index) = index else {
        return cx.report.fail(Code::Syntax, span, "an index is missing between `[` and `]`");
    };
    if special::is_reference(&base.ty) {
        let base = check_readable(&mut cx.report, base)?;
        return reference_arithmetic(cx, TokenKind::Plus, base, index, span);
    }
    let Some(ty) = base.ty.element() else {
        return cx.report.fail(
            Code::InvalidIndex,
            base.span,
            format!("`{}` is not an array, a matrix or a vector, so it cannot be indexed", Spelled(&base.ty)),
        );
    };
    if !matches!(index.ty, Type::Scalar(scalar) if scalar.is_int()) {
        return cx.report.fail(
            Code::InvalidIndex,
            index.span,
            format!("an index must be an integer, and this is `{}`", Spelled(&index.ty)),
        );
    }
    let is_promoted = cx.dialect.pragmas.contains(Pragmas::PROMOTED_INDICES) && index.ty == Type::I32;
    let index = if is_promoted && is_buffer_tail(&base) { convert(index, Scalar::I64) } else { index };
    let Some(position) =
        integer_value(&index).filter(|_| index.as_constant().is_some_and(Constant::is_known))
    else {
        check_dynamic_index(cx, &base, &index);
        return Some(Expr::new(ty, ExprKind::Index(base.into(), index.into()), span));
    };
    check_bounds(cx, &base, position, index.span)?;
    let is_in_default = |whole: &&Constant| whole.default_value().part(position as u32).is_some();
    let folded = base
        .as_constant()
        .filter(is_in_default)
        .and_then(|whole| fold_op(Op::Extract, &Imm::index(position as u32), &[whole], &ty));
    Some(Expr::new(ty, ExprKind::Index(base.into(), index.into()), span).folded_to(folded))
}

fn check_bounds(cx: &mut Context<'_>, base: &Expr, position: i64, span: Span) -> Option<()> {
    let is_implicit = is_unsized_array(&base.ty) && !is_buffer_tail(base);
    let implicit_limit =
        || size_limit(name_of(base)).map_or(MAX_SCALARS / scalar_count(&base.ty), |(_, limit)| limit.into());
    let count = base.ty.part_count().map(u64::from).or_else(|| LongVector::of(&base.ty)?.length.as_uint());
    let count = count.or_else(|| is_implicit.then(implicit_limit));
    let reach = if cx.dialect.has(EXT_shader_64bit_indexing) { u64::MAX } else { u32::MAX.into() };
    if !u64::try_from(position).is_ok_and(|position| position < count.unwrap_or(reach)) {
        let most = count.map_or(String::new(), |count| format!(", whose last is {}", count - 1));
        return cx.report.fail(
            Code::InvalidIndex,
            span,
            format!("the index {position} is outside `{}`{most}", Spelled(&base.ty)),
        );
    }
    if is_implicit {
        note_extent(cx, base, Extent::AtLeast(position as u32 + 1), span);
    }
    Some(())
}

fn check_dynamic_index(cx: &mut Context<'_>, base: &Expr, index: &Expr) {
    let Some(root) = base.root().filter(|_| base.ty.as_array().is_some()) else { return };
    let is_whole = matches!(base.kind, ExprKind::Variable(_));
    let element = base.ty.without_arrays();
    let is_descriptors = is_whole
        && root
            .global()
            .is_some_and(|global| matches!(global.space, Space::Handle | Space::Uniform | Space::Storage))
        && matches!(root.binding, Binding::Global(_))
        && (element.is_handle()
            || special::is_counter(element)
            || element.as_struct().is_some_and(|structure| structure.is_block));
    if is_unsized_array(&base.ty)
        && !is_buffer_tail(base)
        && !(is_whole && is_per_vertex(cx.dialect, root.storage, root.words))
    {
        if is_descriptors {
            cx.report.require(
                with(&[EXT_nonuniform_qualifier, EXT_descriptor_heap]),
                index.span,
                "a variable index into an array with no size",
            );
            note_extent(cx, base, Extent::Unbounded, index.span);
        } else if root.name == "gl_FragData" {
            note_extent(cx, base, Extent::AtLeast(UNITS), index.span);
        } else if !root.name.starts_with("gl_SampleMask") {
            cx.report.error(
                Code::InvalidIndex,
                index.span,
                format!("`{}` needs a size before it can have an index that is not constant", name_of(base)),
            );
        }
        return;
    }
    if index.as_constant().is_some() || cx.dialect.version < 130 {
        return;
    }
    if is_descriptors {
        let gate = since(if root.storage == Storage::Buffer { 110 } else { 400 }, 320);
        cx.report.require(
            gate.or(&[ARB_gpu_shader5, EXT_gpu_shader5, ARB_bindless_texture]),
            index.span,
            format_args!("a variable index into `{}`", root.name),
        );
    } else if cx.dialect.stage == Stage::Fragment && root.storage == Storage::Out && !root.span.is_none() {
        cx.report.require(since(110, NEVER), index.span, "a variable index into a fragment shader's outputs");
    }
}

/// Records what a use says about the size of an array that was declared without one.
pub(super) fn note_extent(cx: &mut Context<'_>, array: &Expr, extent: Extent, span: Span) {
    if let Some(part) = array.global_part() {
        return cx.facts.extents.push((part, extent, span));
    }
    if let (Some(&Binding::Local(id)), Extent::AtLeast(count) | Extent::Exactly(count)) =
        (array.root().map(|root| &root.binding), extent)
    {
        let needed = cx.function.body.locals[id].ty.part_count().unwrap_or(0);
        if extent == Extent::Exactly(count) && count < needed {
            cx.report.error(
                Code::InvalidIndex,
                span,
                format!("`{}` has been indexed beyond this size", name_of(array)),
            );
        }
        let local = &mut cx.function.body.locals[id];
        local.ty = with_length(&local.ty, Length::Fixed(count.max(needed)));
    }
}

/// `x.length()`
pub(super) fn length_expression(cx: &mut Context<'_>, base: &ast::Expr, span: Span) -> Option<Expr> {
    let base = check_expression(cx, base)?;
    let gate = if base.ty.as_array().is_some() {
        ARRAY_VALUES
    } else {
        since(420, 310).or(&[ARB_shading_language_420pack])
    };
    let kind = match (base.ty.part_count(), base.ty.as_array().map(|array| &array.length)) {
        _ if base.ty.element().is_none() => {
            return cx.report.fail(
                Code::TypeMismatch,
                span,
                format!("`{}` has no `.length()`", Spelled(&base.ty)),
            );
        }
        (Some(count), _) => ExprKind::Constant(Constant::i32(count)),
        (_, Some(Length::Spec(length))) => ExprKind::Constant(length.clone()),
        _ if let Some(vector) = LongVector::of(&base.ty) => ExprKind::Constant(vector.length.clone()),
        _ if let Some(length) = matrices::length(&base.ty) => ExprKind::Constant(length),
        _ if is_in_heap(&base) => {
            return cx.report.fail(
                Code::TypeMismatch,
                span,
                "a heap does not know its size, so this has no `.length()`",
            );
        }
        _ if base
            .path()
            .any(|step| matches!(&step.kind, ExprKind::Deref(_, to) if to.space == Space::Physical)) =>
        {
            return cx.report.fail(
                Code::TypeMismatch,
                span,
                "a reference does not know the size of its buffer, so this has no `.length()`",
            );
        }
        _ if is_buffer_tail(&base) => ExprKind::Length(base.into()),
        _ => {
            return cx.report.fail(
                Code::TypeMismatch,
                span,
                format!("`{}` has no size yet, so it has no `.length()`", name_of(&base)),
            );
        }
    };
    cx.report.require(gate, span, "`.length()` of this");
    Some(Expr::new(Type::S32, kind, span))
}

/// `x.length64()`
pub(super) fn wide_length_expression(cx: &mut Context<'_>, base: &ast::Expr, span: Span) -> Option<Expr> {
    cx.report.require(with(&[EXT_shader_64bit_indexing]), span, "`.length64()`");
    let (length, wide) = (length_expression(cx, base, span)?, Scalar::signed(64));
    Some(match length.kind {
        ExprKind::Length(_) => Expr { ty: Type::Scalar(wide), ..length },
        _ => convert(length, wide),
    })
}

fn writes_own_vertex(target: &Expr) -> bool {
    target.path().any(|step| match &step.kind {
        ExprKind::Index(array, index) => {
            let is_own = matches!(&index.kind, ExprKind::Variable(variable) if variable.binding == Binding::SystemValue(BuiltIn::InvocationId));
            is_own && matches!(array.kind, ExprKind::Variable(_))
        }
        _ => false,
    })
}
