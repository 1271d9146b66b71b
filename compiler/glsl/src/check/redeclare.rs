//! Declarations that adjust a variable that exists already, built in or not.

use std::sync::Arc;

use lanescope_ir::{Constant, Length, Stage, Type};
use lanescope_source::Code;

use super::Extent;
use super::context::Checker;
use super::layout::{Layout, Meaning, Place};
use super::symbols::Symbol;
use crate::builtins::{constants, legacy};
use crate::extension::Extension::*;
use crate::gate::{NEVER, since};
use crate::hir::{Binding, Storage, Variable};
use crate::syntax::ast::{Declarator, Ident, Qualifier};
use crate::syntax::keywords::Words;
use crate::types::{Spelled, is_unsized_array, with_length};

/// Whether a redeclared type is the built-in one, at most with a size added.
pub(super) fn matches_built_in(declared: &Type, built_in: &Type) -> bool {
    declared == built_in
        || (is_unsized_array(built_in) && with_length(declared, Length::Runtime) == *built_in)
}

/// The constant that bounds the size of a built-in array.
pub(super) fn size_limit(array: &str) -> Option<(&'static str, u32)> {
    let name = match array {
        "gl_ClipDistance" => "gl_MaxClipDistances",
        "gl_CullDistance" => "gl_MaxCullDistances",
        "gl_TexCoord" => "gl_MaxTextureCoords",
        "gl_FragData" => "gl_MaxDrawBuffers",
        "gl_SampleMask" | "gl_SampleMaskIn" => return Some(("(gl_MaxSamples + 31) / 32", 1)),
        _ => return None,
    };
    Some((name, constants::limit(name, 0)))
}

impl Checker<'_> {
    /// `invariant a, b;` or `precise a, b;`
    pub(super) fn requalify(&mut self, qualifiers: &[Qualifier], names: &[Ident]) {
        let words = self.words(qualifiers);
        // `in vec3;` has this shape too.
        if !words.intersects(Words::INVARIANT | Words::PRECISE) {
            if Words::PRECISION.contains(words)
                && matches!(names, [name] if crate::builtins::types::find(&name.text).is_some())
            {
                return self.warn(
                    Code::NoEffect,
                    names[0].span,
                    "this declares nothing: a default precision starts with `precision`",
                );
            }
            let span = names.first().map_or(qualifiers[0].span(), |name| name.span);
            return self.error(Code::Syntax, span, "a declaration needs both a type and a name");
        }
        self.allow_words(qualifiers, Words::INVARIANT | Words::PRECISE, "a variable after its declaration");
        self.layout(qualifiers, Place::empty(), "a variable after its declaration");
        for name in names {
            let Some(variable) = self.variable(&name.text, name.span) else { continue };
            let may_be_invariant = variable.storage == Storage::Out
                || (variable.storage == Storage::In
                    && self.dialect.stage != Stage::Vertex
                    && !since(420, 300).is_open(self.dialect));
            if words.contains(Words::INVARIANT) && !self.is_global_scope() {
                self.error(Code::InvalidQualifier, name.span, "`invariant` belongs outside any function");
            } else if words.contains(Words::INVARIANT) && !may_be_invariant {
                self.error(
                    Code::InvalidQualifier,
                    name.span,
                    format!("`{}` is not an output, so it cannot be `invariant`", name.text),
                );
            } else if let Binding::Local(id) = variable.binding {
                self.body.locals[id].words |= Words::PRECISE;
            } else {
                self.claims.requalified.extend(variable.part().map(|part| (part, words, name.span)));
            }
        }
        // Naming a built-in here is not a use that would forbid redeclaring it.
        if self.is_global_scope() {
            self.claims.built_ins.clear();
        }
    }

    /// `layout(constant_id = 1) gl_MaxImageUnits;`
    pub(super) fn specialize_built_ins(&mut self, qualifiers: &[Qualifier], names: &[Ident]) {
        let layout = self.layout(qualifiers, Place::CONST, "a built-in constant");
        let id = layout.and_then(|layout| layout.value(Meaning::ConstantId));
        for name in names {
            let Some(original) = self.variable(&name.text, name.span) else { continue };
            let (Binding::Constant(default), Type::Scalar(scalar)) = (&original.binding, &original.ty) else {
                self.error(
                    Code::InvalidLayout,
                    name.span,
                    format!("`{}` is not a scalar constant, so it cannot be specialized", name.text),
                );
                continue;
            };
            let Some(id) = id else { continue };
            let constant = Constant::spec_input(
                name.text.clone(),
                id,
                scalar.is_signed(),
                default.default_value().clone(),
            );
            let specialized =
                Variable { span: name.span, binding: Binding::Constant(constant), ..(*original).clone() };
            self.insert(&name.text, Symbol::Variable(specialized.into()));
        }
    }

    /// `layout(depth_less) out float gl_FragDepth;` and its kind.
    pub(super) fn redeclare_built_in(
        &mut self,
        qualifiers: &[Qualifier],
        words: Words,
        base: Option<Type>,
        declarator: &Declarator,
    ) {
        let name = &declarator.name;
        if let Some(row) = legacy::find(&name.text, Some(self.dialect)) {
            let allowed =
                Words::STORAGE | Words::INTERPOLATION | Words::CENTROID | Words::INVARIANT | Words::PRECISION;
            self.allow_words(qualifiers, allowed, "a built-in variable");
            self.layout(qualifiers, Place::empty(), "a built-in variable");
            if words.intersects(Words::DIRECTION) {
                self.require(since(130, 300), name.span, "`in` or `out` on a global");
            }
            let ty = self.with_dimensions(base, &declarator.dimensions);
            let variable = ty.and_then(|ty| self.redeclare_legacy(row, name, ty, words));
            return self.insert(
                &name.text,
                variable.map_or(Symbol::Invalid, |found| Symbol::Variable(found.into())),
            );
        }
        let place = match name.text.as_str() {
            "gl_FragCoord" => Place::FRAG_COORD,
            "gl_FragDepth" => Place::FRAG_DEPTH,
            "gl_SampleMask" if self.dialect.has(NV_sample_mask_override_coverage) => Place::SAMPLE_MASK,
            "gl_ClipDistance"
            | "gl_CullDistance"
            | "gl_SampleMask"
            | "gl_SampleMaskIn"
            | "gl_PrimitiveIndicesNV"
            | "gl_PrimitivePointIndicesEXT"
            | "gl_PrimitiveLineIndicesEXT"
            | "gl_PrimitiveTriangleIndicesEXT" => Place::empty(),
            "gl_FragStencilRefARB" => Place::FRAG_STENCIL,
            "gl_Layer" if self.dialect.has(NV_viewport_array2) => Place::LAYER,
            "gl_Position" | "gl_PointSize" if self.dialect.version <= 140 && !self.dialect.is_es() => {
                Place::empty()
            }
            _ => return self.check_new_name(name),
        };
        let what = format!("`{}`", name.text);
        let layout = self.layout(qualifiers, place, &what).unwrap_or_default();
        let (Some(ty), Some(original)) =
            (self.with_dimensions(base, &declarator.dimensions), self.variable(&name.text, name.span))
        else {
            return;
        };
        self.claims.built_ins.clear();
        let added = layout.decorations();
        if !place.is_empty() {
            self.check_same_layout(name, layout);
        }
        let (storage, word) = self.storage(words);
        self.allow_words(qualifiers, word | Words::PRECISION | Words::PRECISE | Words::INVARIANT, &what);
        if ty.as_array().is_none() {
            self.require(
                since(130, NEVER).or(&[ARB_fragment_coord_conventions, EXT_conservative_depth]),
                name.span,
                format_args!("redeclaring {what}"),
            );
        }
        if !matches_built_in(&ty, &original.ty) {
            return self.error(
                Code::Redeclared,
                name.span,
                format!("{what} is a `{}`, and a redeclaration cannot change that", Spelled(&original.ty)),
            );
        }
        if storage != original.storage {
            let direction = if original.storage == Storage::In { "in" } else { "out" };
            return self.error(
                Code::Redeclared,
                name.span,
                format!("{what} must be redeclared as `{direction}`"),
            );
        }
        if let Some(initializer) = &declarator.initializer {
            self.error(Code::Redeclared, initializer.span, "a built-in variable cannot have an initialiser");
        }
        self.check_built_in_size(name, &ty);
        if let Some(part) = original.part() {
            self.claims.requalified.extend(
                words.intersects(Words::INVARIANT | Words::PRECISE).then_some((part, words, name.span)),
            );
        }
        let mut redeclared = Variable { ty, span: name.span, ..(*original).clone() };
        if let Binding::Global(global) = &mut redeclared.binding {
            Arc::make_mut(global).decorations.merge(&added);
        }
        self.claim_size(&redeclared);
        self.insert(&name.text, Symbol::Variable(redeclared.into()));
    }

    /// Says that a built-in array has the size that it is redeclared with, if that gives one.
    pub(super) fn claim_size(&mut self, redeclared: &Variable) {
        let length = redeclared.ty.as_array().and_then(|array| array.length.default_value());
        let claim = redeclared
            .part()
            .zip(length)
            .map(|(part, length)| (part, Extent::Exactly(length), redeclared.span));
        self.claims.extents.extend(claim);
    }

    /// Every redeclaration of `gl_FragCoord` or `gl_FragDepth` must have the same layout.
    fn check_same_layout(&mut self, name: &Ident, layout: Layout) {
        let covers = |one: &Layout, other: &Layout| {
            other.settings().iter().all(|setting| one.get(setting.meaning).is_some())
        };
        let differs = |symbol: &Symbol| matches!(symbol, Symbol::Defaults(_, earlier) if !(covers(earlier, &layout) && covers(&layout, earlier)));
        if self.all(&name.text).any(differs) {
            self.error(
                Code::Redeclared,
                name.span,
                format!("`{}` was redeclared before with another layout", name.text),
            );
        }
        self.insert(&name.text, Symbol::Defaults(Storage::Plain, layout));
    }

    pub(super) fn check_built_in_size(&mut self, name: &Ident, ty: &Type) {
        if let Some((limit_name, limit)) =
            size_limit(&name.text).filter(|(_, limit)| ty.part_count() > Some(*limit))
        {
            self.error(
                Code::Limit,
                name.span,
                format!("`{}` can have at most `{limit_name}` elements, which is {limit}", name.text),
            );
        }
    }
}
