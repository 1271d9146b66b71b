//! Compiling an expression that a debugger is asked for. It stands in no file, and sees all that the unit declares.

use std::sync::Arc;

use lanescope_ir::{Constant, Global, Member, Module, Name, Space, StructType, Type, public_name};
use lanescope_source::{Db, Span};

use crate::check::check_detached;
use crate::hir::{Binding, Body, ExprKind, Local, Storage, Variable};
use crate::item::items;
use crate::language::Glsl;
use crate::link::with_callees;
use crate::lower::detached_ir;
use crate::preprocess::expand_text;
use crate::syntax::keywords::Words;
use crate::syntax::parse_whole_expression;

/// A name that an expression sees, over those of the unit.
pub enum Visible {
    /// A local of type `ty`, which is handed over as a value of type `passed`. That may be a pointer to it.
    Local {
        name: Name,
        ty: Type,
        passed: Type,
    },
    Constant {
        name: Name,
        ty: Type,
        value: Constant,
    },
    /// Of a module that came from another language.
    Global(Arc<Global>),
}

pub struct Expression {
    /// Its last function gives the value, or a pointer to it. That takes the locals that are `used`.
    pub module: Module,
    /// Indices among the visible names.
    pub used: Vec<usize>,
    pub ty: Type,
}

impl Glsl {
    /// Of two visible names that are the same, the later one counts.
    pub fn expression(self, db: &dyn Db, text: &str, visible: &[Visible]) -> Result<Expression, String> {
        let unit = self.0;
        let last = *items(db, unit).last().ok_or("the shader declares nothing")?;
        let parsed = parse_whole_expression(&*expand_text(db, unit, text)?, last.dialect(db));
        if let Some(error) = parsed.diagnostics.into_iter().next() {
            return Err(error.message);
        }
        let (mut body, mut locals, mut variables) = (Body::default(), Vec::new(), Vec::new());
        for (index, name) in visible.iter().enumerate() {
            match name {
                Visible::Local { name, ty, passed } => {
                    let id =
                        body.locals.push(Local::new(name.clone(), ty.clone(), Span::NONE, Words::empty()));
                    locals.push((index, (id, passed.clone())));
                    let storage =
                        if ty.contains(&Type::is_handle) { Storage::Uniform } else { Storage::Plain };
                    variables.push(variable(name, ty, storage, Binding::Local(id)));
                }
                Visible::Constant { name, ty, value } => {
                    variables.push(variable(name, ty, Storage::Const, Binding::Constant(value.clone())))
                }
                Visible::Global(global) => variables.extend(foreign_variables(global)),
            }
        }
        let (expr, body) = check_detached(db, last, body, variables, &parsed.tree)
            .map_err(|error| [error.message].into_iter().chain(error.notes).collect::<Vec<_>>().join("; "))?;
        if expr.contains(&|part| matches!(part.kind, ExprKind::Assign(..) | ExprKind::Update { .. })) {
            return Err("an expression here cannot change anything".into());
        }
        if expr.ty == Type::Void {
            return Err("this has no value".into());
        }
        let (used, params): (Vec<_>, Vec<_>) =
            locals.into_iter().filter(|(_, (id, _))| body.locals[*id].is_named).unzip();
        let function = detached_ir(db, unit, "expression.0".into(), &body, &params, &expr);
        let module = with_callees(db, unit, function).map_err(|errors| {
            errors
                .into_iter()
                .next()
                .map_or("a function that this calls has an error".into(), |error| error.message)
        })?;
        Ok(Expression { module, used, ty: expr.ty })
    }
}

fn variable(name: &str, ty: &Type, storage: Storage, binding: Binding) -> Variable {
    Variable { name: name.into(), ty: ty.clone(), span: Span::NONE, storage, words: Words::empty(), binding }
}

/// The global itself, or the members of a block that has no name.
fn foreign_variables(global: &Arc<Global>) -> Vec<Variable> {
    let storage = match global.space {
        Space::Storage => Storage::Buffer,
        Space::Uniform | Space::PushConstant | Space::Handle => Storage::Uniform,
        _ => Storage::Plain,
    };
    let ty = without_layout(&global.ty);
    match ty.as_struct().filter(|_| global.is_anonymous) {
        Some(block) => (0..)
            .zip(&block.members)
            .map(|(index, member)| {
                variable(&member.name, &member.ty, storage, Binding::Member(global.clone(), index))
            })
            .collect(),
        None => vec![variable(public_name(&global.name), &ty, storage, Binding::Global(global.clone()))],
    }
}

fn without_layout(ty: &Type) -> Type {
    match ty {
        Type::Array(array) => Type::array(without_layout(&array.element), array.length.clone()),
        Type::Struct(structure) => {
            let plain = |member: &Member| Member {
                name: member.name.clone(),
                ty: without_layout(&member.ty),
                decorations: Default::default(),
            };
            let members = structure.members.iter().map(plain).collect();
            Type::Struct(
                StructType { name: structure.name.clone(), members, is_block: structure.is_block }.into(),
            )
        }
        other => other.clone(),
    }
}
