//! Translates one function: what its ids stand for, and which part of the reader takes each instruction.

use std::collections::BTreeSet;
use std::ops::Range;

use lanescope_ir::{
    Attributes, DebugInfo, Decoration, EntryPoint, Function, Home, Imm, InstFlags, Name, Op, SourceVariable,
    Space, Type, ValueDef, validate_function,
};
use lanescope_source::{Diagnostic, Span};
use rspirv::spirv::{FunctionControl, Op as Spv};
use rustc_hash::FxHashMap;

use super::debug::{DebugVariable, describes};
use super::declarations::{Declarations, Def};
use super::emit::Emitter;
use super::graph::Graph;
use super::interface::system_value;
use super::outline::is_debug_set;
use super::piece::{FIRST_LOCAL, Instruction, Piece};
use super::term::{Term, Terms};
use super::types::TypeKind;
use super::untyped::HeapPlace;
use super::variable_pointers::Places;
use super::{MISFIT, Read, flow, plan, scope};
use crate::opcodes::{GLSL_SET, OPENCL_SET};
use crate::words::Id;

pub(super) struct Body<'a> {
    pub module: &'a Declarations,
    pub piece: &'a Piece,
    pub e: &'a Emitter,
    /// The module's, with any that this function is the first to need.
    pub places: std::borrow::Cow<'a, Places>,
    locals: Vec<Option<Local<'a>>>,
    /// The module's constants and variables, as far as they were asked for.
    globals: FxHashMap<Id, Local<'a>>,
}

#[derive(Clone, Copy)]
pub(super) struct Local<'a> {
    pub held: Held<'a>,
    /// `None` for a value that the reader made up.
    pub ty: Option<Id>,
}

#[derive(Clone, Copy)]
pub(super) enum Held<'a> {
    /// For a pointer: a pointer of the IR, or its form as data.
    Term(Term<'a>),
    /// A pointer to the variable of a system value, or to one part of that.
    SystemValue(Id, Option<Term<'a>>),
    /// An untyped pointer whose use has yet to say what it points to.
    InHeap(HeapPlace<'a>),
}

/// An instruction's result, if it has one.
pub(super) type Outcome<'a> = Read<Option<Term<'a>>>;

/// `None` for a function that is only declared. Also gives the places that variable pointers point to.
pub(super) fn translate(
    module: &Declarations,
    piece: &Piece,
) -> Result<Option<(Function, Option<Places>)>, Diagnostic> {
    let (head, end) = (piece.instruction(0), piece.starts.len() as u32 - 1);
    let first_label = (1..end).find(|&index| piece.instruction(index).op != Spv::FunctionParameter);
    let Some(first_label) = first_label else { return Ok(None) };
    let (name, result, params) =
        signature(module, head.result.unwrap_or_default()).map_err(|rule| piece.error(0, rule))?;
    let declared = (1..first_label).map(|index| piece.instruction(index).ty);
    if declared.ne(params.iter().copied().map(Some)) {
        return Err(piece.error(0, "the parameters are not those of the function's type"));
    }
    let mut graph = Graph::of(piece, first_label..end)?;
    let nodes = plan::plan(piece, &mut graph, module.is_kernel)?;

    let e = Emitter::new(name.clone(), result, piece.span(0));
    describe(&mut e.func.borrow_mut(), module, head);
    let locals = vec![None; (graph.next_id - FIRST_LOCAL) as usize];
    let places = std::borrow::Cow::Borrowed(&module.places);
    let mut body = Body { module, piece, e: &e, places, locals, globals: FxHashMap::default() };
    body.instructions(1..first_label)?;
    body.compute_deferred()?;
    body.state_modes(head.result.unwrap_or_default());
    flow::build(&mut body, &graph, &nodes)?;
    let debug = body.debug_info();
    let places = if let std::borrow::Cow::Owned(more) = body.places { Some(more) } else { None };
    let mut func = e.finish();
    func.debug = debug;
    scope::bring_into_scope(&mut func)?;
    validate_function(&func)?;
    Ok(Some((func, places)))
}

/// Gives a function what its `OpFunction` and the module say of it.
fn describe(func: &mut Function, module: &Declarations, head: Instruction<'_>) {
    let control = FunctionControl::from_bits_truncate(head.operands[0]);
    func.attributes.set(Attributes::INLINE, control.contains(FunctionControl::INLINE));
    func.attributes.set(Attributes::NO_INLINE, control.contains(FunctionControl::DONT_INLINE));
    func.attributes
        .set(Attributes::STRICT_FLOATS, module.entry_points.iter().any(EntryPoint::has_float_controls));
    let decorations = module.piece.decorations(head.result.unwrap_or_default(), None);
    func.result_decorations = decorations.filtered(|kind| kind == Decoration::RelaxedPrecision);
}

/// A function's name, the type that it returns, and the ids of its parameters' types.
fn signature(module: &Declarations, function: Id) -> Read<(&Name, Type, &[Id])> {
    let Def::Function(name, ty) = module.def(function)? else { return Err("expected a function".into()) };
    let TypeKind::Function(types) = &module.type_info(*ty)?.kind else {
        return Err("expected the type of a function".into());
    };
    Ok((name, module.data_type(types[0])?.signless(), &types[1..]))
}

impl<'a> Body<'a> {
    pub(super) fn error(&self, index: u32, message: impl Into<String>) -> Diagnostic {
        self.piece.error(index, message)
    }

    fn debug_info(&mut self) -> DebugInfo {
        let (piece, module) = (self.piece, self.module);
        let span = |places: &Range<u32>| Span { anchor: piece.anchor, start: places.start, end: places.end };
        let describe = |variable: &DebugVariable| {
            let Local { held: Held::Term(holder), ty } = self.local(variable.holder).ok()? else {
                return None;
            };
            let constant = self.e.func.borrow().as_constant(holder.value).cloned();
            let (home, stored) = match constant {
                _ if holder.is_pointer() => (Home::Memory(holder.value), holder.pointee()),
                // A pointer that is held as a number has no type that a person could read it by.
                _ if module.pointer_info(ty?).is_some() => return None,
                constant => (
                    constant.map_or(Home::Value(holder.value), Home::Constant),
                    module.data_type(ty?).ok()?.clone(),
                ),
            };
            let ty = variable.ty.clone().filter(|ty| describes(ty, &stored)).unwrap_or(stored);
            Some(SourceVariable { name: variable.name.clone(), ty, scope: span(&variable.scope), home })
        };
        DebugInfo {
            variables: piece.debug.variables.iter().filter_map(describe).collect(),
            statements: piece.debug.statements.iter().map(span).collect(),
        }
    }

    /// Starts the function with the constants that it has to compute, each after those that it is made of.
    fn compute_deferred(&mut self) -> Result<(), Diagnostic> {
        let (module, mut needed) = (self.module, BTreeSet::new());
        let mut pending: Vec<_> = self.piece.global_uses.iter().map(|used| used.1).collect();
        while let Some(id) = pending.pop() {
            if let Ok(&Def::Deferred(index)) = module.def(id)
                && needed.insert(index)
            {
                pending.extend(module.piece.uses_of(index));
            }
        }
        needed.into_iter().try_for_each(|index| {
            self.instruction(&module.piece, module.piece.instruction(index).unwrapped())
        })
    }

    pub(super) fn instructions(&mut self, range: Range<u32>) -> Result<(), Diagnostic> {
        let piece = self.piece;
        range.into_iter().try_for_each(|index| self.instruction(piece, piece.instruction(index)))
    }

    fn instruction(&mut self, piece: &Piece, inst: Instruction<'a>) -> Result<(), Diagnostic> {
        let decorations = piece.decorations(inst.result.unwrap_or(Id::MAX), None);
        let is_precise = self.module.is_kernel
            || self.module.is_precise
            || decorations.has(Decoration::NoContraction)
            || decorations.has(Decoration::FPFastMathMode);
        self.e.span.set(piece.span(inst.index));
        self.e.flags.set(if is_precise { InstFlags::PRECISE } else { InstFlags::empty() });
        let earlier = self.e.count();
        let outcome = self.translate(inst).and_then(|result| {
            // The steps of an expansion may need every bit, and a load has the precision of its place.
            let is_relaxed = decorations.has(Decoration::RelaxedPrecision) && self.e.count() == earlier + 1;
            result
                .filter(|_| is_relaxed && inst.op != Spv::Load)
                .into_iter()
                .for_each(|term| self.relax(inst, term, earlier));
            self.define(inst, result)
        });
        outcome.map_err(|rule| piece.error(inst.index, rule))
    }

    /// Marks the instruction that makes a term, unless that is among the `earlier` ones.
    fn relax(&self, inst: Instruction<'a>, term: Term<'a>, earlier: usize) {
        let mut func = self.e.func.borrow_mut();
        if let (ValueDef::Result(made), Some(Ok(declared))) =
            (func[term.value].def.clone(), inst.ty.map(|ty| self.module.data_type(ty)))
            && made.as_u32() as usize >= earlier
        {
            func[made].flags |= InstFlags::relaxing(declared);
        }
    }

    /// Gives a variable or a parameter those of its decorations that suit the type that it has in the IR.
    pub(super) fn keep_decorations(&self, inst: Instruction<'a>, holder: Term<'a>) {
        let ty = holder.ty();
        let space = ty.as_pointer().map(|to| to.space);
        let is_kept = |kind| match kind {
            Decoration::RelaxedPrecision => true,
            Decoration::Restrict | Decoration::Aliased => space.is_some() || ty == Type::ADDRESS,
            Decoration::RestrictPointer | Decoration::AliasedPointer => {
                ty.as_pointer().is_some_and(|to| *to.pointee.without_arrays() == Type::ADDRESS)
            }
            Decoration::Coherent
            | Decoration::Volatile
            | Decoration::NonWritable
            | Decoration::NonReadable => {
                space.is_some_and(|space| space != Space::Function && !self.module.is_kernel)
            }
            _ => false,
        };
        let decorations = self.piece.decorations(inst.result.unwrap_or_default(), None);
        self.e.func.borrow_mut().decorate(holder.value, decorations.filtered(is_kept));
    }

    pub(super) fn translate(&mut self, inst: Instruction<'a>) -> Outcome<'a> {
        let e = self.e;
        let leave = |op, args: &[Term<'a>]| {
            e.inst(op, Imm::None, args);
            Ok(None)
        };
        match inst.op {
            Spv::FunctionParameter => self.parameter(inst).map(Some),
            Spv::FunctionCall => self.call(inst),
            Spv::Return => leave(Op::Return, &[]),
            Spv::ReturnValue => leave(Op::Return, &[self.data(inst.operands[0])?]),
            Spv::Kill | Spv::TerminateInvocation => leave(Op::Terminate, &[]),
            Spv::Unreachable => leave(Op::Unreachable, &[]),
            Spv::Undef => Ok(Some(e.undefined(&self.plain_type(inst.ty.unwrap_or_default())?))),
            Spv::CopyObject | Spv::ExpectKHR => {
                let source = self.local(inst.operands[0])?;
                self.hold(inst, source.held)
            }
            Spv::LifetimeStart | Spv::LifetimeStop | Spv::AssumeTrueKHR => Ok(None),
            Spv::ExtInst => self.extended(inst),
            // It is newer than the grammar.
            Spv::Nop => self.opaque(inst, None),
            _ => {
                let parts = [
                    Self::untyped,
                    Self::memory,
                    Self::kernel_operation,
                    Self::arithmetic,
                    Self::image,
                    Self::subgroup,
                ];
                parts.iter().find_map(|part| part(self, inst)).unwrap_or_else(|| self.opaque(inst, None))
            }
        }
    }

    fn extended(&mut self, inst: Instruction<'a>) -> Outcome<'a> {
        match self.module.def(inst.operands[0])? {
            Def::Set(name) if is_debug_set(name) => Ok(None),
            Def::Set(name) if name == GLSL_SET => self.glsl(inst, name),
            Def::Set(name) if name == OPENCL_SET && self.module.is_kernel => self.opencl(inst),
            Def::Set(name) if name.starts_with("SPV_AMD_") || name.starts_with("NonSemantic.") => {
                self.opaque(inst, Some(name))
            }
            Def::Set(name) => Err(format!("the instruction set `{}` is not supported", name.escape_debug())),
            _ => Err("expected an extended instruction set".into()),
        }
    }

    /// The outcome of an instruction that only gives a new id to something.
    pub(super) fn hold(&mut self, inst: Instruction<'a>, held: Held<'a>) -> Outcome<'a> {
        match (held, inst.result) {
            (Held::Term(term), _) => return Ok(Some(term)),
            (_, Some(id)) => _ = self.replace(id, Local { held, ty: inst.ty }),
            (_, None) => {}
        }
        Ok(None)
    }

    fn define(&mut self, inst: Instruction<'a>, result: Option<Term<'a>>) -> Read<()> {
        if self.e.has_misfit() {
            return Err(MISFIT.into());
        }
        let (Some(term), Some(id), Some(ty)) = (result, inst.result, inst.ty) else { return Ok(()) };
        let fits = match self.module.pointer_info(ty).filter(|_| term.is_pointer()) {
            Some(pointer) if pointer.is_untyped => true,
            Some(pointer) => {
                self.module.pointer_type(pointer)?.as_pointer().is_some_and(|to| to.pointee == term.pointee())
            }
            None => self.module.data_type(ty)?.signless() == term.ty(),
        };
        self.bind(id, Some(ty), term);
        if fits { Ok(()) } else { Err(MISFIT.into()) }
    }

    pub(super) fn bind(&mut self, id: Id, ty: Option<Id>, term: Term<'a>) {
        self.replace(id, Local { held: Held::Term(term), ty });
        let Some(notes) = self.piece.notes.get(&(id, None)) else { return };
        let mut func = self.e.func.borrow_mut();
        let value = &mut func[term.value];
        if value.name.is_none() && matches!(value.def, ValueDef::Result(_) | ValueDef::Param(_)) {
            value.name =
                notes.name.as_ref().filter(|name| !name.is_empty()).map(|name| name.replace('.', "_").into());
        }
        if let (ValueDef::Result(inst), true) =
            (value.def.clone(), notes.decorations.has(Decoration::NonUniform))
            && !func[inst].op.is_construct()
        {
            func[inst].flags |= InstFlags::NON_UNIFORM;
        }
    }

    /// Gives what the id stood for before.
    pub(super) fn replace(&mut self, id: Id, local: Local<'a>) -> Option<Local<'a>> {
        match id.checked_sub(FIRST_LOCAL) {
            Some(index) => self.locals[index as usize].replace(local),
            None => self.globals.insert(id, local),
        }
    }

    pub(super) fn local(&mut self, id: Id) -> Read<Local<'a>> {
        if let Some(index) = id.checked_sub(FIRST_LOCAL) {
            return self.locals[index as usize]
                .ok_or_else(|| "an operand is not a value that is defined before here".into());
        } else if let Some(&known) = self.globals.get(&id) {
            return Ok(known);
        }
        let (held, &ty) = match self.module.def(id)? {
            Def::Constant(constant, ty) => (Held::Term(self.e.constant(constant.clone())), ty),
            Def::Variable(global, ty) if system_value(global).is_some() => (Held::SystemValue(id, None), ty),
            Def::Heap(heap, ty) => (Held::InHeap(HeapPlace::start(*heap, self.e)), ty),
            Def::Variable(global, ty) => (Held::Term(self.e.global(global)), ty),
            _ => return Err("an operand is not a value".into()),
        };
        Ok(*self.globals.entry(id).or_insert(Local { held, ty: Some(ty) }))
    }

    /// A value, with a pointer in its form as data.
    pub(super) fn data(&mut self, id: Id) -> Read<Term<'a>> {
        match self.local(id)?.held {
            Held::Term(term) if term.is_pointer() => self.pointer_as_data(term),
            Held::Term(term) => Ok(term),
            Held::SystemValue(..) => Err("a pointer to a built-in can only be loaded from".into()),
            Held::InHeap(_) => Err("a pointer into a descriptor heap cannot be stored or chosen".into()),
        }
    }

    pub(super) fn all_data(&mut self, ids: &[Id]) -> Read<Terms<'a>> {
        ids.iter().map(|&id| self.data(id)).collect()
    }

    /// The type of an instruction's result, as data.
    pub(super) fn result_type(&self, inst: Instruction<'a>) -> Read<Type> {
        inst.ty.map_or(Ok(Type::Void), |ty| Ok(self.module.data_type(ty)?.signless()))
    }

    /// The type of a value that can be passed around freely.
    pub(super) fn plain_type(&self, id: Id) -> Read<Type> {
        match self.module.data_type(id)? {
            Type::Void => Err("a value cannot be void".into()),
            ty if ty.without_arrays().is_handle() => {
                Err("a choice among images or samplers is not supported".into())
            }
            ty => Ok(ty.signless()),
        }
    }

    /// The type of a parameter that stays a pointer, as all do but addresses in buffers and variable pointers.
    fn passed_pointer(&self, ty: Id) -> Read<Option<Type>> {
        let pointer = self
            .module
            .pointer_info(ty)
            .filter(|to| to.space != Space::Physical && !self.module.varies(to.space));
        if pointer.is_some_and(|it| it.is_untyped) {
            return Err(
                "an untyped pointer as a parameter is not supported: inline the function first".into()
            );
        }
        pointer.map(|pointer| self.module.pointer_type(pointer)).transpose()
    }

    fn parameter(&mut self, inst: Instruction<'a>) -> Read<Term<'a>> {
        let ty = self.passed_pointer(inst.ty.unwrap_or_default())?;
        let param = self.e.param(ty.map_or_else(|| self.result_type(inst), Ok)?);
        self.keep_decorations(inst, param);
        if !self.piece.decorations(inst.result.unwrap_or_default(), None).has(Decoration::FuncParamAttr) {
            return Ok(param);
        }
        // It is passed by value, so the caller must not see what happens to it.
        let copy = self.e.variable(&param.pointee());
        copy.store(param.load());
        Ok(copy)
    }

    fn call(&mut self, inst: Instruction<'a>) -> Outcome<'a> {
        let (name, result, params) = signature(self.module, inst.operands[0])?;
        let mut args = Terms::new();
        for (&id, &param) in inst.operands[1..].iter().zip(params) {
            let (arg, expected) = match self.passed_pointer(param)? {
                Some(ty) => (self.pointer_to_pass(id, &ty)?, ty),
                None => (self.data(id)?, self.module.data_type(param)?.signless()),
            };
            args.extend((arg.ty() == expected).then_some(arg));
        }
        if args.len() != params.len() || params.len() != inst.operands.len() - 1 {
            return Err(format!("the call does not fit the signature of `{name}`"));
        }
        Ok(self.e.call(name.clone(), &args, &result))
    }
}
