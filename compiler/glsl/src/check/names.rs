//! Names in expressions: user variables, built-in variables and constants, and misspellings.

use std::sync::Arc;

use lanescope_ir::{
    Constant, Decoration, Decorations, Global, Imm, Length, Name, Op, Scalar, Space, Stage, Type,
};
use lanescope_source::{Code, Diagnostic, Span};

use super::built_in_blocks::{built_in_block, built_in_member, built_in_members};
use super::context::Context;
use super::index::Meaning;
use super::interface::is_per_vertex;
use super::layout::{Setting, arrayed_length, workgroup_size};
use super::legacy::legacy_variable;
use super::scopes::Scopes;
use super::symbols::{Key, Symbol, global_names};
use crate::builtins::variables::{self, Kind};
use crate::builtins::{self, constants, legacy};
use crate::gate::{ALWAYS, Stages};
use crate::hir::{Binding, Expr, ExprKind, Storage, Variable};
use crate::item::has_preprocessor_errors;
use crate::special;
use crate::syntax::keywords::{Words, is_reserved};
use crate::types::{is_unsized_array, with_length};

/// Past this many errors in an item, looking for similar names is not worth its time.
const MAX_SUGGESTIONS: usize = 50;

/// The candidate that a name is most likely a slip for.
pub(super) fn similar<'a>(name: &str, candidates: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let (lower, tolerance) = (name.to_lowercase(), name.len().min(12) / 3);
    let near = candidates.filter(|candidate| {
        *candidate != name && name.len() <= 100 && candidate.len().abs_diff(name.len()) <= tolerance
    });
    let scored = near.map(|candidate| (strsim::osa_distance(&lower, &candidate.to_lowercase()), candidate));
    scored.min().filter(|(distance, _)| *distance <= tolerance).map(|(_, candidate)| candidate)
}

/// What GLSL calls something that HLSL has under another name.
fn from_hlsl(name: &str) -> Option<String> {
    let renamed = [
        ("lerp", "mix"),
        ("rsqrt", "inversesqrt"),
        ("ddx", "dFdx"),
        ("ddy", "dFdy"),
        ("atan2", "atan"),
        ("asuint", "floatBitsToUint"),
    ];
    let vectors = [("float", "vec"), ("half", "vec"), ("int", "ivec"), ("uint", "uvec"), ("bool", "bvec")];
    let vector = |(scalar, vector): (&str, &str)| match name.strip_prefix(scalar)? {
        size @ ("2" | "3" | "4") => Some(format!("{vector}{size}")),
        size @ ("2x2" | "3x3" | "4x4") if vector == "vec" => Some(format!("mat{}", &size[..1])),
        _ => None,
    };
    renamed
        .iter()
        .find(|(old, _)| *old == name)
        .map(|(_, new)| (*new).to_owned())
        .or_else(|| vectors.into_iter().find_map(vector))
}

pub(super) fn name_expression(cx: &mut Context<'_>, name: &Name, span: Span) -> Option<Expr> {
    let variable = find_variable(cx, name, span)?;
    cx.recorder.note_use(span, || Meaning::Symbol(Symbol::Variable(variable.clone())));
    let mut ty = variable.ty.clone();
    if let Binding::Constant(constant) = &variable.binding {
        let constant = constant.clone();
        return Some(Expr::new(ty, ExprKind::Variable(variable), span).folded_to(Some(constant)));
    }
    if is_unsized_array(&ty)
        && is_per_vertex(cx.dialect, variable.storage, variable.words)
        && let Binding::Global(global) = &variable.binding
        && let Some((length, _)) =
            arrayed_length(&default_settings(&mut cx.scopes, variable.storage), cx.dialect.stage, global)
    {
        ty = with_length(&ty, Length::Fixed(length));
    }
    if let Binding::Local(id) = variable.binding {
        cx.function.body.locals[id].is_named = true;
    }
    cx.function.body.has_non_uniform |= variable.words.contains(Words::NON_UNIFORM);
    Some(Expr::new(ty, ExprKind::Variable(variable), span))
}

pub(super) fn find_variable(cx: &mut Context<'_>, name: &Name, span: Span) -> Option<Arc<Variable>> {
    let what = match cx.scopes.lookup(name) {
        Some(Symbol::Variable(variable)) => return Some(variable),
        Some(Symbol::Invalid) => return cx.report.fail_quietly(),
        Some(Symbol::Function(_)) => "a function",
        Some(Symbol::Struct(..) | Symbol::Reference(..) | Symbol::SubroutineType(_)) => "a type",
        Some(_) => "the name of a block",
        None if name.starts_with("gl_") => return built_in_variable(cx, name, span).map(Arc::new),
        None if builtins::types::find(name).is_some_and(|(_, gate)| gate.is_open(cx.dialect)) => "a type",
        None if builtins::function(name).is_some() => {
            return cx.report.fail(Code::Undeclared, span, format!("`{name}` is not declared as a variable"));
        }
        None => return undeclared(cx, name, span, Wanted::Variable),
    };
    cx.report.fail(Code::Undeclared, span, format!("`{name}` is {what}, not a variable"))
}

/// What the place of a name calls for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Wanted {
    Variable,
    /// Or a type, whose constructor is called.
    Function,
    Type,
    SubroutineType,
}

impl Wanted {
    /// What goes before the name in a message.
    fn prefix(self) -> &'static str {
        match self {
            Wanted::Variable => "",
            Wanted::Function => "the function ",
            Wanted::Type => "the type ",
            Wanted::SubroutineType => "the subroutine type ",
        }
    }

    fn admits(self, symbol: &Symbol) -> bool {
        match symbol {
            Symbol::Variable(variable) if special::as_subroutine(&variable.ty).is_some() => true,
            Symbol::Variable(_) => self == Wanted::Variable,
            Symbol::Function(_) => self == Wanted::Function,
            Symbol::Struct(..) | Symbol::Reference(..) => matches!(self, Wanted::Function | Wanted::Type),
            Symbol::SubroutineType(_) => matches!(self, Wanted::Type | Wanted::SubroutineType),
            _ => false,
        }
    }
}

/// Reports an unknown name, once in each scope.
pub(super) fn undeclared<T>(cx: &mut Context<'_>, name: &Name, span: Span, wanted: Wanted) -> Option<T> {
    // A header that is missing, or a macro that failed, may be where the name was to come from.
    if has_preprocessor_errors(cx.db, cx.item.unit(cx.db)) {
        return cx.report.fail_quietly();
    }
    let mut error =
        Diagnostic::error(Code::Undeclared, span, format!("{}`{name}` is not declared", wanted.prefix()));
    if is_reserved(name, cx.dialect) {
        error.message = format!("`{name}` is a reserved word, which has no meaning in this GLSL");
    } else if cx.report.count() < MAX_SUGGESTIONS {
        error.notes.extend(hint_for(cx, name, wanted));
    }
    cx.report.add(error);
    if !cx.scopes.is_global_scope() {
        cx.insert(name, Symbol::Invalid);
    }
    None
}

fn hint_for(cx: &mut Context<'_>, name: &str, wanted: Wanted) -> Option<String> {
    if global_names(cx.db, cx.item).any(|(global, is_earlier)| global == name && !is_earlier) {
        return Some("it is declared further down, and GLSL needs that to come first".into());
    }
    if let Some(own) = from_hlsl(name) {
        return Some(format!("did you mean `{own}`?"));
    }
    let globals =
        global_names(cx.db, cx.item).filter(|(_, is_earlier)| *is_earlier).map(|(global, _)| global);
    let is_near = |other: &&Name| similar(name, [other.as_str()].into_iter()).is_some();
    let mut declared: Vec<_> = cx.scopes.own_names().chain(globals).filter(is_near).cloned().collect();
    declared.retain(|other| cx.scopes.lookup(other).is_some_and(|symbol| wanted.admits(&symbol)));
    let variables = variables::ALL.iter().filter(|row| row.gate.is_open(cx.dialect)).map(|row| row.name);
    let variables = variables.chain(["gl_WorkGroupSize"]).filter(|_| wanted == Wanted::Variable);
    let functions = builtins::function_names().filter(|_| wanted == Wanted::Function);
    let types = ["float", "vec2", "vec3", "vec4", "mat4"].into_iter().filter(|_| wanted != Wanted::Variable);
    let found = similar(name, declared.iter().map(Name::as_str))
        .or_else(|| similar(name, variables.chain(functions).chain(types)))?;
    Some(format!("did you mean `{found}`?"))
}

/// The settings of every `layout(...) in;`, or its like, so far.
pub(super) fn default_settings(scopes: &mut Scopes<'_>, storage: Storage) -> Vec<Setting> {
    let layouts = scopes.all(Key::Defaults).filter_map(|symbol| match symbol {
        Symbol::Defaults(of, layout) if *of == storage => Some(layout.settings()),
        _ => None,
    });
    layouts.flatten().copied().collect()
}

fn built_in_variable(cx: &mut Context<'_>, name: &Name, span: Span) -> Option<Variable> {
    let feature = format_args!("`{name}`");
    let variable = |ty: Type, storage, binding| Variable {
        name: name.clone(),
        ty,
        span: Span::NONE,
        storage,
        words: Words::empty(),
        binding,
    };
    if let Some((ty, value, gate)) = constants::find(name, cx.dialect) {
        cx.report.require(gate, span, feature);
        return Some(variable(ty, Storage::Const, Binding::Constant(value)));
    }
    if name == "gl_WorkGroupSize" {
        cx.report.require(ALWAYS.only(Stages::WORKGROUP), span, feature);
        let size = workgroup_size_constant(cx, span)?;
        return Some(variable(size.ty().clone(), Storage::Const, Binding::Constant(size)));
    }
    if cx.facts.built_ins.iter().all(|(used, _)| used != name) {
        cx.facts.built_ins.push((name.clone(), span));
    }
    if let Some(block) = variables::BLOCKS.iter().find(|block| block.instance == Some(name)) {
        cx.report.require(block.gate, span, feature);
        let global = built_in_block(cx.dialect, block, built_in_members(cx, block));
        return Some(variable(global.ty.clone(), block.storage, Binding::Global(global)));
    }
    if let Some(row) = legacy::find(name, Some(cx.dialect)) {
        return legacy_variable(&mut cx.report, row, span);
    }
    let Some(row) = variables::find(name, cx.dialect) else {
        return undeclared(cx, name, span, Wanted::Variable);
    };
    if !row.gate.is_open(cx.dialect) {
        return cx.report.fail(
            Code::Unavailable,
            span,
            format!("{feature} {}", row.gate.explain(cx.dialect)),
        );
    }
    let storage = if matches!(row.kind, Kind::In | Kind::PatchIn) { Storage::In } else { Storage::Out };
    let binding = match row.kind {
        Kind::PerVertex | Kind::PerPrimitive => built_in_member(cx, row, span)?,
        Kind::In if row.ty().as_array().is_none() => Binding::SystemValue(row.built_in),
        _ => Binding::Global(built_in_global(row, storage)),
    };
    // An array that is not for each vertex is exempt from the rules for those that are.
    let words = if matches!(row.kind, Kind::In | Kind::Indices) { Words::empty() } else { Words::PATCH };
    Some(Variable { words, ..variable(row.ty(), storage, binding) })
}

fn workgroup_size_constant(cx: &mut Context<'_>, span: Span) -> Option<Constant> {
    if cx.scopes.all(Key::Defaults).any(|symbol| *symbol == Symbol::Invalid) {
        return cx.report.fail_quietly();
    }
    let Some(size) = workgroup_size(&default_settings(&mut cx.scopes, Storage::In)) else {
        return cx.report.fail(
            Code::MissingLayout,
            span,
            "`gl_WorkGroupSize` cannot be used before `layout(local_size_x = ...) in;`",
        );
    };
    Constant::apply(Op::Construct, &Imm::None, &size.each_ref(), &Type::Vector(Scalar::I32, 3))
}

pub(super) fn built_in_decorations(row: &variables::Variable) -> Decorations {
    let patch = matches!(row.kind, Kind::PatchIn | Kind::PatchOut).then_some((Decoration::Patch, None));
    let per_primitive = (row.kind == Kind::PerPrimitive).then_some((Decoration::PerPrimitiveEXT, None));
    let per_view = (row.name.contains("PerView") && row.gate.is_for(Stage::Mesh))
        .then_some((Decoration::PerViewNV, None));
    patch
        .into_iter()
        .chain(per_primitive)
        .chain(per_view)
        .chain([(Decoration::BuiltIn, Some(row.built_in as u32))])
        .collect()
}

fn built_in_global(row: &variables::Variable, storage: Storage) -> Arc<Global> {
    let space = if storage == Storage::In { Space::Input } else { Space::Output };
    let decorations = built_in_decorations(row);
    Arc::new(Global {
        name: row.name.into(),
        is_anonymous: false,
        space,
        ty: row.ty(),
        decorations,
        initializer: None,
    })
}
