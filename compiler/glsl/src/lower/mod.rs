//! Lowering: from the checked tree of one function to IR.
//!
//! It is literal. Every local is a variable and every use of one a load, which the first pass turns
//! into SSA; only constants are folded.

mod calls;
mod expressions;
mod heaps;
mod places;
mod precise;
mod statements;

use std::sync::Arc;

use cranelift_entity::SecondaryMap;
use lanescope_ir::{
    Attributes, Builder, Function, Global, Home, Imm, Inst, Length, Name, Op, SourceVariable, Space, Type,
    Value,
};
use lanescope_language::Unit;
use lanescope_source::{Db, Span};
use rustc_hash::FxHashMap;

use crate::builtins::overload::{Param, Passing};
use crate::check::{check_body, check_header, decorations};
use crate::extension::Extension;
use crate::hir::{Binding, Body, Expr, Local, LocalId, Variable};
use crate::item::Item;
use crate::special;
use crate::survey::{Adjustments, adjustments};
use crate::syntax::keywords::Words;
use crate::types::{contains_handle, is_unsized_array, with_length};
use places::Access;
pub(crate) use precise::spread_through_globals;

struct Lowerer<'a> {
    db: &'a dyn Db,
    unit: Unit,
    b: Builder<'a>,
    body: &'a Body,
    locals: SecondaryMap<LocalId, Option<Slot>>,
    globals: FxHashMap<Name, Value>,
    /// What the address of each block that a reference leads to is a multiple of.
    alignments: FxHashMap<Value, u32>,
    /// The loops and switches around the present statement.
    breakable: Vec<Inst>,
    has_precise_result: bool,
    /// The values that end up in something `precise`.
    precise: Vec<Value>,
}

#[derive(Clone, Copy)]
enum Slot {
    Pointer(Value),
    /// A parameter that is never written.
    Value(Value),
}

/// A function's IR, unless it has an error or depends on a declaration with one.
#[salsa::tracked]
pub(crate) fn function_ir<'db>(db: &'db dyn Db, function: Item<'db>) -> Option<Arc<Function>> {
    let (header, checked) = (check_header(db, function), check_body(db, function));
    let signature = header.signature().filter(|_| !header.is_broken && !checked.is_broken)?;
    if is_bindless(db, function) {
        return None;
    }
    let mut func = Function::new(signature.symbol.clone(), signature.result.signless());
    func.span = signature.span;
    func.result_decorations = decorations(signature.words & Words::RELAXED);
    func.attributes.set(Attributes::INLINE, signature.words.contains(Words::INLINE));
    func.attributes.set(Attributes::NO_INLINE, signature.words.contains(Words::NO_INLINE));
    let tokens = function.header(db).len() + function.body(db).len();
    func.insts.reserve(tokens / 2);
    func.values.reserve(tokens * 2 / 3);
    let mut lowerer = Lowerer::new(db, function.unit(db), &mut func, &checked.body);
    lowerer.has_precise_result = signature.words.contains(Words::PRECISE);
    lowerer.b.loc.span = signature.span;
    checked.body.locals.keys().zip(&signature.params).for_each(|(id, param)| lowerer.parameter(id, param));
    let precise = lowerer.finish(Span { start: tokens as u32 - 1, end: tokens as u32, ..signature.span });
    precise::mark(&mut func, precise);
    func.shrink_to_fit();
    Some(func.into())
}

/// Whether the unit uses handles as plain values, which the IR has no form for.
fn is_bindless(db: &dyn Db, item: Item<'_>) -> bool {
    item.dialect(db).has(Extension::ARB_bindless_texture) && adjustments(db, item.unit(db)).is_bindless
}

/// The function that initialises a declaration's globals, if that has to wait until run time.
pub(crate) fn initializer_ir(db: &dyn Db, declaration: Item<'_>) -> Option<Arc<Function>> {
    let checked = check_header(db, declaration);
    let span = checked.body.statements.first()?.span;
    let mut func = Function::new(format!("{}.init", checked.named().next_back()?.0).into(), Type::Void);
    func.span = span;
    let precise = Lowerer::new(db, declaration.unit(db), &mut func, &checked.body).finish(span);
    precise::mark(&mut func, precise);
    Some(func.into())
}

/// A function that gives an expression's value, or a pointer to it if it is in memory. It takes some locals, each as
/// a value of that type, which may be a pointer.
pub(crate) fn detached_ir(
    db: &dyn Db,
    unit: Unit,
    name: Name,
    body: &Body,
    params: &[(LocalId, Type)],
    expr: &Expr,
) -> Function {
    let mut func = Function::new(name, Type::Void);
    let mut lowerer = Lowerer::new(db, unit, &mut func, body);
    for (id, ty) in params {
        let param = lowerer.b.func.add_param(ty.clone());
        lowerer.b.func[param].name = Some(body.locals[*id].name.clone());
        lowerer.locals[*id] =
            Some(if ty.as_pointer().is_some() { Slot::Pointer(param) } else { Slot::Value(param) });
    }
    let value = match expr.storage().map(|_| lowerer.access(expr)) {
        Some(Access::Pointer(pointer)) => Some(pointer),
        Some(Access::Components(_, picks, _)) if picks.len() == 1 => Some(lowerer.pointer_to(expr)),
        Some(access) => Some(lowerer.read(&access, expr)),
        None => lowerer.evaluate(expr),
    };
    lowerer.b.func.result = value.map_or(Type::Void, |value| lowerer.b.ty(value).clone());
    lowerer.b.inst(Op::Return, Imm::None, value.as_slice());
    lowerer.b.finish();
    func
}

/// An array with no size that was never indexed has one element.
fn sized_type(local: &Local) -> Type {
    if is_unsized_array(&local.ty) { with_length(&local.ty, Length::Fixed(1)) } else { local.ty.clone() }
}

impl<'a> Lowerer<'a> {
    fn new(db: &'a dyn Db, unit: Unit, func: &'a mut Function, body: &'a Body) -> Self {
        Lowerer {
            db,
            unit,
            b: Builder::new(func),
            body,
            locals: SecondaryMap::with_capacity(body.locals.len()),
            globals: FxHashMap::default(),
            alignments: FxHashMap::default(),
            breakable: Vec::new(),
            has_precise_result: false,
            precise: Vec::new(),
        }
    }

    /// Lowers the statements, and gives the precise values. `end` is where control leaves if they do not return.
    fn finish(mut self, end: Span) -> Vec<Value> {
        self.statements(&self.body.statements);
        self.begin_statement(end);
        self.return_if_reached();
        self.b.func.debug.statements.sort_unstable_by_key(|statement| statement.start);
        self.b.func.debug.variables = self.source_variables(end);
        self.b.finish();
        self.precise
    }

    /// Those that the code reaches. `end` is the function's last token.
    fn source_variables(&self, end: Span) -> Vec<SourceVariable> {
        let describe = |(variable, scope_end): &(Arc<Variable>, u32)| {
            let (home, ty) = match variable.binding {
                Binding::Local(id) => match self.locals[id]? {
                    Slot::Pointer(pointer) => (Home::Memory(pointer), sized_type(&self.body.locals[id])),
                    Slot::Value(value) => (Home::Value(value), variable.ty.clone()),
                },
                Binding::Constant(ref constant) => (Home::Constant(constant.clone()), variable.ty.clone()),
                _ => return None,
            };
            let scope = Span { end: end.end.min(*scope_end), ..variable.span };
            Some(SourceVariable { name: variable.name.clone(), ty, scope, home })
        };
        self.body.scopes.iter().filter_map(describe).collect()
    }

    fn parameter(&mut self, id: LocalId, param: &Param) {
        let local = &self.body.locals[id];
        let (space, ty) = match param.passing {
            _ if special::is_counter(param.ty.without_arrays()) => {
                (Some(Space::Counter), param.ty.with_element(Type::I32))
            }
            _ if contains_handle(&param.ty) => (Some(Space::Handle), param.ty.clone()),
            _ if special::is_stateful(&param.ty) => (Some(Space::Private), param.ty.clone()),
            Passing::In | Passing::Constant => (None, param.ty.signless()),
            _ => (Some(Space::Function), param.ty.clone()),
        };
        let value =
            self.b.func.add_param(space.map_or_else(|| ty.clone(), |space| Type::pointer(space, ty.clone())));
        self.b.func[value].name = Some(local.name.clone()).filter(|name| !name.is_empty());
        let kept = if space == Some(Space::Handle) { Words::RELAXED | Words::MEMORY } else { Words::RELAXED };
        self.b.func.decorate(value, decorations(param.words & kept));
        // Only memory can be indexed at run time, so one copy now saves one at each use.
        let needs_memory = local.is_written || param.ty.contains(&|part| part.as_array().is_some());
        if space.is_none() && needs_memory {
            let copy = self.declare(id);
            self.b.store(copy, value);
        } else {
            self.locals[id] = Some(if space.is_some() { Slot::Pointer(value) } else { Slot::Value(value) });
        }
    }

    /// A pointer to a local, which is made here unless it has been already.
    fn declare(&mut self, id: LocalId) -> Value {
        if let Some(Slot::Pointer(pointer)) = self.locals[id] {
            return pointer;
        }
        let local = &self.body.locals[id];
        let pointer = self.b.variable(&sized_type(local));
        self.b.func[pointer].name = Some(local.name.clone());
        self.b.func.decorate(pointer, decorations(local.words & Words::RELAXED));
        self.locals[id] = Some(Slot::Pointer(pointer));
        pointer
    }

    fn adjustments(&self) -> &'a Adjustments {
        adjustments(self.db, self.unit)
    }

    fn global(&mut self, declared: &Arc<Global>) -> Value {
        if let Some(&pointer) = self.globals.get(&declared.name) {
            return pointer;
        }
        let global = if Adjustments::may_apply_to(declared) {
            self.adjustments().apply(declared)
        } else {
            declared.clone()
        };
        let pointer = self.b.func.global(&global);
        self.globals.insert(declared.name.clone(), pointer);
        pointer
    }
}
