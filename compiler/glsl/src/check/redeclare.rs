//! Declarations that adjust a variable that exists already, built in or not.

use std::sync::Arc;

use lanescope_ir::{Decoration, Global, Length, Stage, Type};

use super::Extent;
use super::blocks::BlockMember;
use super::context::Checker;
use super::layout::Place;
use super::names::PER_VERTEX;
use super::symbols::Symbol;
use super::variables::Shared;
use crate::builtins::{constants, variables};
use crate::extension::Extension::ARB_fragment_coord_conventions;
use crate::gate::{NEVER, Stages, since};
use crate::hir::{Binding, Storage, Variable};
use crate::syntax::ast::{Block, Declarator, Ident, Qualifier};
use crate::syntax::keywords::Words;
use crate::types::{Spelled, is_unsized_array, with_length};

/// Whether a redeclared type is the built-in one, at most with a size added.
fn matches_built_in(declared: &Type, built_in: &Type) -> bool {
    declared == built_in
        || (is_unsized_array(built_in) && with_length(declared, Length::Runtime) == *built_in)
}

/// The constant that bounds the size of a built-in array.
pub(super) fn size_limit(array: &str) -> Option<(&'static str, u32)> {
    let name = match array {
        "gl_ClipDistance" => "gl_MaxClipDistances",
        "gl_CullDistance" => "gl_MaxCullDistances",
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
            let span = names.first().map_or(qualifiers[0].span(), |name| name.span);
            return self.error(span, "a declaration needs both a type and a name");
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
                self.error(name.span, "`invariant` belongs outside any function");
            } else if words.contains(Words::INVARIANT) && !may_be_invariant {
                self.error(
                    name.span,
                    format!("`{}` is not an output, so it cannot be `invariant`", name.text),
                );
            } else if let Binding::Local(id) = variable.binding {
                self.body.locals[id].is_precise = true;
            } else {
                self.claims.requalified.extend(variable.part().map(|part| (part, words, name.span)));
            }
        }
        // Naming a built-in here is not a use that would forbid redeclaring it.
        if self.is_global_scope() {
            self.claims.built_ins.clear();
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
        let place = match name.text.as_str() {
            "gl_FragCoord" => Place::FRAG_COORD,
            "gl_FragDepth" => Place::FRAG_DEPTH,
            "gl_ClipDistance"
            | "gl_CullDistance"
            | "gl_SampleMask"
            | "gl_SampleMaskIn"
            | "gl_FragStencilRefARB" => Place::empty(),
            "gl_Position" | "gl_PointSize" if self.dialect.version <= 140 && !self.dialect.is_es() => {
                Place::empty()
            }
            _ => return self.check_new_name(name),
        };
        let what = format!("`{}`", name.text);
        self.layout(qualifiers, place, &what);
        let (Some(ty), Some(original)) =
            (self.with_dimensions(base, &declarator.dimensions), self.variable(&name.text, name.span))
        else {
            return;
        };
        self.claims.built_ins.clear();
        let (storage, word) = self.storage(words);
        self.allow_words(qualifiers, word | Words::PRECISION | Words::PRECISE | Words::INVARIANT, &what);
        if ty.as_array().is_none() {
            self.require(
                since(130, NEVER).or(&[ARB_fragment_coord_conventions]),
                name.span,
                format_args!("redeclaring {what}"),
            );
        }
        if !matches_built_in(&ty, &original.ty) {
            return self.error(
                name.span,
                format!("{what} is a `{}`, and a redeclaration cannot change that", Spelled(&original.ty)),
            );
        }
        if storage != original.storage {
            let direction = if original.storage == Storage::In { "in" } else { "out" };
            return self.error(name.span, format!("{what} must be redeclared as `{direction}`"));
        }
        if let Some(initializer) = &declarator.initializer {
            self.error(initializer.span, "a built-in variable cannot have an initialiser");
        }
        self.check_built_in_size(name, &ty);
        if let Some(part) = original.part() {
            let length = ty.as_array().and_then(|array| array.length.default_value());
            self.claims
                .extents
                .extend(length.map(|length| (part.clone(), Extent::Exactly(length), name.span)));
            self.claims.requalified.extend(
                words.intersects(Words::INVARIANT | Words::PRECISE).then_some((part, words, name.span)),
            );
        }
        self.insert(
            &name.text,
            Symbol::Variable(Variable { ty, span: name.span, ..(*original).clone() }.into()),
        );
    }

    fn check_built_in_size(&mut self, name: &Ident, ty: &Type) {
        if let Some((limit_name, limit)) =
            size_limit(&name.text).filter(|(_, limit)| ty.part_count() > Some(*limit))
        {
            self.error(
                name.span,
                format!("`{}` can have at most `{limit_name}` elements, which is {limit}", name.text),
            );
        }
    }

    /// `out gl_PerVertex { ... };`, which picks some of the built-in members.
    pub(super) fn redeclare_per_vertex(
        &mut self,
        shared: &Shared,
        block: &Block,
        members: &mut [BlockMember<'_>],
    ) -> Option<(Arc<Global>, Type)> {
        let (stage, span) = (self.dialect.stage, block.name.span);
        let instance = match shared.storage {
            Storage::In if Stages::PER_VERTEX_IN.has(stage) => Some("gl_in"),
            Storage::Out if stage == Stage::TessControl => Some("gl_out"),
            Storage::Out if Stages::LAST_VERTEX.has(stage) => None,
            _ => {
                return self.fail(
                    span,
                    format!("a {} shader has no such `{PER_VERTEX}` to redeclare", stage.describe()),
                );
            }
        };
        let declared = block.instance.as_ref();
        if declared.map(|declared| (declared.name.text.as_str(), declared.dimensions.len()))
            != instance.map(|name| (name, 1))
        {
            let ending =
                instance.map_or("no instance name".into(), |name| format!("the instance name `{name}[]`"));
            return self.fail(
                declared.map_or(span, |declared| declared.name.span),
                format!("this `{PER_VERTEX}` must have {ending}"),
            );
        }
        let built_in = self.per_vertex_members();
        for BlockMember { name, member, layout, .. } in members.iter_mut() {
            let is_available =
                variables::find(&name.text, self.dialect).is_some_and(|row| row.gate.is_open(self.dialect));
            let Some(original) =
                built_in.iter().find(|original| original.name == name.text).filter(|_| is_available)
            else {
                return self
                    .fail(name.span, format!("`{PER_VERTEX}` has no member `{}` in this GLSL", name.text));
            };
            if !matches_built_in(&member.ty, &original.ty) {
                return self.fail(
                    name.span,
                    format!(
                        "`{}` is a `{}`, and a redeclaration cannot change that",
                        name.text,
                        Spelled(&original.ty)
                    ),
                );
            }
            if layout.decorations().has(Decoration::Location)
                || shared.layout.decorations().has(Decoration::Location)
            {
                return self.fail(name.span, "a built-in variable cannot have a location");
            }
            self.check_built_in_size(name, &member.ty);
            member.decorations.extend(original.decorations.iter());
        }
        let mut decorations = shared.layout.decorations();
        if shared.storage == Storage::Out {
            self.capture_members(members, &mut decorations);
        }
        let members = members.iter().map(|member| member.member.clone()).collect();
        let global =
            self.per_vertex_global(declared.map(|declared| &declared.name.text), shared.storage, members);
        let mut ty = global.ty.clone();
        if let Some(declared) = declared {
            let array = self.with_dimensions(ty.element(), &declared.dimensions)?;
            ty = self.per_vertex_array(shared.storage, shared.words, array, &declared.name)?.0;
        }
        Some((Global { ty: ty.clone(), decorations, ..(*global).clone() }.into(), ty))
    }
}
