//! Function prototypes, and the start and end of a body.

use std::sync::Arc;

use lanescope_ir::{Name, Type};
use lanescope_source::{Code, Diagnostic, Span};

use super::context::Checker;
use super::index::Meaning;
use super::layout::Place;
use super::subroutines::listed_types;
use super::symbols::{Symbol, declared_anywhere};
use super::type_specs::ARRAY_VALUES;
use crate::builtins;
use crate::builtins::overload::{Param, Passing};
use crate::extension::Extension::ARB_bindless_texture;
use crate::gate::{NEVER, since};
use crate::hir::{Binding, Local, Signature, Statement, Storage, Variable};
use crate::item::ItemKind;
use crate::limits::MAX_PARAMETERS;
use crate::special;
use crate::syntax::ast::{self, BaseType, Parameter, Prototype, Qualifier};
use crate::syntax::keywords::Words;
use crate::types::{Spelled, contains_handle, is_unsized_array};

pub(super) fn same_types(left: &[Param], right: &[Param]) -> bool {
    left.iter().map(|param| &param.ty).eq(right.iter().map(|param| &param.ty))
}

impl Checker<'_> {
    pub(super) fn prototype(&mut self, qualifiers: &[Qualifier], prototype: &Prototype) {
        let name = &prototype.name;
        let mut words = self.words(qualifiers);
        let result = self.result_type(prototype, &mut words);
        let subroutine = if self.is_global_scope() { Words::SUBROUTINE } else { Words::empty() };
        let is_reference = result.as_ref().is_none_or(|ty| special::is_reference(ty.without_arrays()));
        let memory = if is_reference { Words::MEMORY } else { Words::empty() };
        self.allow_words(
            qualifiers,
            Words::PRECISION
                | Words::PRECISE
                | Words::NON_UNIFORM
                | Words::CONST
                | Words::INLINE
                | Words::NO_INLINE
                | subroutine
                | memory,
            "a function's result",
        );
        let listed = listed_types(qualifiers);
        let place = if listed.is_some() { Place::FUNCTION | Place::SUBROUTINE } else { Place::FUNCTION };
        let layout = self.layout(qualifiers, place, "a function");
        let params: Vec<_> = prototype.params.iter().map(|param| self.parameter(param)).collect();
        for (name, param) in
            prototype.params.iter().zip(&params).filter_map(|(it, param)| Some((it.name.as_ref()?, param)))
        {
            self.note_declaration(name.span, || param.clone().map_or(Meaning::Unknown, Meaning::Parameter));
        }
        if params.len() > MAX_PARAMETERS {
            self.error(
                Code::Limit,
                name.span,
                format!("`{}` has more than the limit of {MAX_PARAMETERS} parameters", name.text),
            );
        }
        let mut signature = Signature {
            name: name.text.clone(),
            symbol: name.text.clone(),
            span: name.span,
            is_broken: result.is_none() || params.contains(&None),
            params: params
                .into_iter()
                .map(|param| param.unwrap_or(Param::new(Type::Void, Passing::In)))
                .collect(),
            result: result.unwrap_or(Type::Void),
            words,
            has_body: self.is_global_scope() && self.item.kind(self.db) == ItemKind::Function,
            instruction: None,
        };
        if words.contains(Words::SUBROUTINE) && listed.is_none() {
            return self.define_subroutine_type(name, signature);
        }
        signature.instruction = self.declared_instruction(qualifiers, &signature.params);
        if signature.instruction.is_some() && signature.has_body {
            self.error(Code::InvalidDeclaration, name.span, "a `spirv_instruction` has no body");
        }
        self.check_new_name(name);
        if name.text == "main"
            && !signature.is_broken
            && (signature.result != Type::Void || !signature.params.is_empty())
        {
            self.error(Code::InvalidDeclaration, name.span, "`main` must be `void main()`");
        }
        if !self.is_global_scope() {
            self.require(since(110, NEVER), name.span, "a prototype inside a function");
        }
        self.check_against_built_ins(&signature);
        signature.symbol = self.overload_symbol(&signature, name);
        self.inherit_from_prototypes(&mut signature);
        let signature = Arc::new(signature);
        if let Some(listed) = listed {
            self.subroutine(&signature, listed, layout);
        }
        self.insert(&name.text, Symbol::Function(signature));
    }

    /// These need saying in only one of a function's declarations.
    fn inherit_from_prototypes(&mut self, signature: &mut Signature) {
        let lasting = Words::PRECISE | Words::NON_UNIFORM | Words::INLINE | Words::NO_INLINE | Words::MEMORY;
        for earlier in self.earlier(&signature.name).iter().filter_map(Symbol::as_function) {
            if earlier.symbol == signature.symbol {
                signature.words |= earlier.words & lasting;
            }
        }
    }

    fn result_type(&mut self, prototype: &Prototype, words: &mut Words) -> Option<Type> {
        let (ty, span) = (self.type_spec(&prototype.result)?, prototype.result.span);
        *words = self.with_precision(*words, &ty, span);
        if ty.contains(&|part| part.as_array().is_some()) {
            self.require(ARRAY_VALUES, span, "an array as a function's result");
        }
        if (contains_handle(&ty) && !self.allows_bindless(span))
            || special::is_stateful(&ty)
            || ty.contains(&is_unsized_array)
        {
            return self.fail(
                Code::InvalidDeclaration,
                span,
                format!("a function cannot return a `{}`", Spelled(&ty)),
            );
        }
        Some(ty)
    }

    fn parameter(&mut self, param: &Parameter) -> Option<Param> {
        let (words, span) =
            (self.words(&param.qualifiers), param.name.as_ref().map_or(param.ty.span, |name| name.span));
        let place = if self.dialect.has(ARB_bindless_texture) { Place::IMAGE } else { Place::empty() };
        self.layout(&param.qualifiers, place, "a parameter");
        if matches!(param.ty.base, BaseType::Struct(..)) {
            return self.fail(
                Code::InvalidDeclaration,
                param.ty.span,
                "a structure cannot be defined in a parameter list",
            );
        }
        let base = self.type_spec(&param.ty);
        let ty = self.with_dimensions(base, &param.dimensions)?;
        let words = self.with_precision(words, &ty, param.ty.span);
        self.check_computable(&ty, param.ty.span);
        let allowed = Words::DIRECTION
            | Words::CONST
            | Words::PRECISION
            | Words::PRECISE
            | Words::NON_UNIFORM
            | Words::MEMORY
            | Words::BY_REFERENCE
            | Words::LITERAL;
        self.allow_words(&param.qualifiers, allowed, "a parameter");
        let passing = match words & Words::DIRECTION {
            _ if special::is_stateful(&ty) || words.contains(Words::BY_REFERENCE) => Passing::Reference,
            _ if words.contains(Words::LITERAL) => Passing::Constant,
            Words::OUT => Passing::Out,
            direction if direction.intersects(Words::INOUT | Words::OUT) => Passing::InOut,
            _ => Passing::In,
        };
        if ty == Type::Void {
            self.fail(Code::InvalidDeclaration, span, "a parameter cannot be `void`")
        } else if ty.contains(&is_unsized_array) {
            self.fail(Code::InvalidDeclaration, span, "an array parameter needs a size")
        } else if contains_handle(&ty)
            && matches!(passing, Passing::Out | Passing::InOut)
            && !self.allows_bindless(span)
        {
            self.fail(
                Code::InvalidDeclaration,
                span,
                format!("a `{}` cannot be an `out` parameter", Spelled(&ty)),
            )
        } else {
            Some(Param { ty, passing, words: words - Words::DIRECTION })
        }
    }

    /// GLSL ES keeps the built-in functions for itself: from 3.00 by name, and before by signature.
    fn check_against_built_ins(&mut self, signature: &Signature) {
        let function = builtins::function(&signature.name)
            .filter(|function| self.dialect.is_es() && function.availability(self.dialect).is_ok());
        let Some(function) = function else { return };
        let types: Vec<_> = signature.params.iter().map(|param| &param.ty).collect();
        let overloads = function.overloads(&types, self.dialect);
        if self.dialect.version >= 300
            || overloads.iter().any(|overload| {
                overload.gate.is_open(self.dialect) && same_types(&overload.params, &signature.params)
            })
        {
            self.error(
                Code::Redeclared,
                signature.span,
                format!("GLSL ES does not let the built-in function `{}` be declared again", signature.name),
            );
        }
    }

    /// The function's name in the IR, which it shares with its other declarations.
    fn overload_symbol(&mut self, signature: &Signature, name: &ast::Ident) -> Name {
        match self.in_this_scope(&name.text) {
            Some(Symbol::Function(_) | Symbol::Invalid) | None => {}
            Some(other) => self.already_declared(name, other.span()),
        }
        // A prototype in a body stands for a function that may be defined anywhere.
        let others = if self.is_global_scope() {
            self.earlier(&name.text)
        } else {
            declared_anywhere(self.db, self.item.unit(self.db), name.text.clone())
        };
        let others = || others.iter().filter_map(Symbol::as_function);
        let mut twins = others().filter(|other| {
            !other.is_broken && !signature.is_broken && same_types(&other.params, &signature.params)
        });
        let Some(first) = twins.next() else {
            let mut symbols: Vec<_> = others().map(|other| &other.symbol).collect();
            symbols.sort_unstable();
            symbols.dedup();
            return if symbols.is_empty() {
                name.text.clone()
            } else {
                format!("{}.{}", name.text, symbols.len()).into()
            };
        };
        let manner = |param: &Param| (param.passing, param.words & Words::CONST);
        let conflict = if let Some(defined) =
            std::iter::once(first).chain(twins).find(|twin| twin.has_body && signature.has_body)
        {
            Some((defined, "already has a body"))
        } else if self.dialect.version == 100 && !first.has_body && !signature.has_body {
            Some((first, "already has a prototype, and GLSL ES 1.00 allows only one"))
        } else if first.result != signature.result {
            Some((first, "was declared with these parameters and another result"))
        } else {
            let agrees = first.params.iter().map(manner).eq(signature.params.iter().map(manner));
            (!agrees).then_some((first, "was declared with other qualifiers on its parameters"))
        };
        if let Some((other, problem)) = conflict {
            self.report(
                Diagnostic::error(Code::Redeclared, name.span, format!("`{}` {problem}", name.text))
                    .with_label(other.span, "the earlier declaration"),
            );
        }
        first.symbol.clone()
    }

    /// `is_whole` says that the parser understood every statement.
    pub(super) fn function_body(
        &mut self,
        prototype: &Prototype,
        signature: &Arc<Signature>,
        body: &[ast::Statement],
        is_whole: bool,
    ) -> Vec<Statement> {
        self.function = Some(signature.clone());
        if signature.is_broken {
            self.fail_quietly::<()>();
        }
        // The function can name itself and a structure that its header defines.
        for (name, symbol) in &super::check_header(self.db, self.item).symbols {
            self.insert(name, symbol.clone());
        }
        let statements = self.scoped(|checker| {
            for (declared, param) in prototype.params.iter().zip(&signature.params) {
                checker.define_parameter(declared.name.as_ref(), param);
            }
            let mut statements = Vec::new();
            // Only in GLSL ES 1.00 does the body have a scope apart from the parameters'.
            if checker.dialect.version == 100 {
                checker.scoped(|checker| checker.statements(body, &mut statements));
            } else {
                checker.statements(body, &mut statements);
            }
            statements
        });
        if signature.result != Type::Void && !self.flow.after_return && is_whole {
            self.error(
                Code::MissingReturn,
                signature.span,
                format!(
                    "`{}` must return a `{}`, but has no `return`",
                    signature.name,
                    Spelled(&signature.result)
                ),
            );
        }
        statements
    }

    fn define_parameter(&mut self, name: Option<&ast::Ident>, param: &Param) {
        let text = name.map(|name| name.text.clone()).unwrap_or_default();
        let span = name.map_or(Span::NONE, |name| name.span);
        let id = self.body.locals.push(Local::new(text.clone(), param.ty.clone(), span, param.words));
        let Some(name) = name else { return };
        let storage = if param.words.contains(Words::CONST) { Storage::Const } else { Storage::Plain };
        let variable = Variable {
            name: text,
            ty: param.ty.clone(),
            span: name.span,
            storage,
            words: param.words,
            binding: Binding::Local(id),
        };
        self.define(
            name,
            if param.ty == Type::Void { Symbol::Invalid } else { Symbol::Variable(variable.into()) },
        );
    }
}
