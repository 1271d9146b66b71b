//! Functions: a tree of regions over arenas of instructions and values.
//!
//! Invariants, which the validator checks:
//! - A region ends in one terminator, and has none before that.
//! - Scope is lexical. A value is visible after its definition in its own region and in regions
//!   nested there; it leaves a construct only as one of that construct's results. The one addition:
//!   a loop's body parameters are visible in its continue region too.
//! - A jump names an enclosing construct, at any depth, and passes a value for each of that
//!   construct's results or of the parameters of the region that it enters.
//! - Lanes that diverge within a construct reconverge after it, and at a loop's continue region.
//! - Pointers and handles are never results or parameters of a construct, and are not selected.
//!
//! The arenas may hold entries that the tree no longer reaches.

use std::ops::{Index, IndexMut};
use std::slice::Iter;
use std::sync::Arc;

use bitflags::bitflags;
use cranelift_entity::{EntityRef, PrimaryMap, entity_impl};
use indexmap::IndexMap;
use lanescope_source::Span;
use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;

use crate::constant::Constant;
use crate::debug::DebugInfo;
use crate::decoration::Decorations;
use crate::eval::evaluate_with;
use crate::immediate::{Imm, Inst};
use crate::op::{Op, Traits};
use crate::stage::describes_lane;
use crate::types::{Scalar, Space, Type};
use crate::{BuiltIn, Name};

/// An SSA value of one function.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Value(u32);
entity_impl!(Value, "value");

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct CallSiteId(u32);
entity_impl!(CallSiteId, "site");

pub type Values = SmallVec<[Value; 4]>;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Function {
    /// Unique in its module.
    pub name: Name,
    pub span: Span,
    /// Signless, or void.
    pub result: Type,
    pub result_decorations: Decorations,
    pub attributes: Attributes,
    /// Its parameters are the function's.
    pub body: Region,
    pub insts: PrimaryMap<Inst, InstData>,
    pub values: PrimaryMap<Value, ValueData>,
    /// The calls that were inlined into this function.
    pub call_sites: PrimaryMap<CallSiteId, CallSite>,
    pub debug: DebugInfo,
    constants: IndexMap<Constant, Value, FxBuildHasher>,
    globals: IndexMap<Name, Value, FxBuildHasher>,
    /// Of the parameters and variables that have any.
    decorations: FxHashMap<Value, Decorations>,
}

bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct Attributes: u8 {
        /// The author asks for its calls to be inlined.
        const INLINE = 1 << 0;
        const NO_INLINE = 1 << 1;
        /// An entry point's modes say how its floats round or which of their values it keeps, so
        /// nothing computes them ahead or rewrites them.
        const STRICT_FLOATS = 1 << 2;
        /// An invocation may move to another lane or subgroup while it runs, as it does when it traces a ray.
        const REPACKS = 1 << 3;
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Region {
    pub params: Vec<Value>,
    pub insts: Vec<Inst>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct InstData {
    pub op: Op,
    pub imm: Imm,
    pub args: Values,
    /// Only a construct has more than one.
    pub results: Values,
    /// Only a construct has any.
    pub regions: Vec<Region>,
    pub flags: InstFlags,
    pub loc: Loc,
}

bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct InstFlags: u8 {
        /// No rewrite may change the result's bits.
        const PRECISE = 1 << 0;
        /// The result selects or is a descriptor that may differ among invocations.
        const NON_UNIFORM = 1 << 1;
        /// Its 32-bit numbers may be computed in 16 bits. Integers are then extended with zeros.
        const RELAXED = 1 << 2;
        /// As `RELAXED`, for integers that are extended with their sign.
        const RELAXED_SIGNED = 1 << 3;
    }
}

impl InstFlags {
    pub const ANY_RELAXED: InstFlags = InstFlags::RELAXED.union(InstFlags::RELAXED_SIGNED);

    /// The flag that relaxes a value of this declared type, if one does.
    pub fn relaxing(declared: &Type) -> InstFlags {
        match declared.scalar() {
            Some(Scalar::S32) => InstFlags::RELAXED_SIGNED,
            Some(Scalar::I32 | Scalar::F32) => InstFlags::RELAXED,
            _ => InstFlags::empty(),
        }
    }

    /// Those for the code that an instruction is expanded into, whose steps may need every bit.
    pub fn for_expansion(self) -> InstFlags {
        self.difference(InstFlags::ANY_RELAXED)
    }
}

/// Where an instruction came from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Loc {
    pub span: Span,
    pub inlined_at: Option<CallSiteId>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CallSite {
    pub callee: Name,
    /// The call, which may itself have been inlined.
    pub loc: Loc,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ValueData {
    pub ty: Type,
    pub def: ValueDef,
    /// The source variable that it held, for people. Need not be unique.
    pub name: Option<Name>,
}

/// Constants and globals stand in no region and are visible everywhere.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ValueDef {
    Result(Inst),
    /// Of a region of that construct, or of the function itself.
    Param(Option<Inst>),
    /// Read it with [`Function::as_constant`].
    Constant(u32),
    /// A pointer to the variable.
    Global(Arc<Global>),
}

/// A variable outside any function. Every function that uses one holds an equal copy.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Global {
    /// Unique in its module.
    pub name: Name,
    /// A block with no instance name, which applications see as unnamed.
    pub is_anonymous: bool,
    pub space: Space,
    pub ty: Type,
    pub decorations: Decorations,
    pub initializer: Option<Constant>,
}

impl Global {
    /// Whether it is a shared block. Those all lie in the same memory.
    pub fn overlays_shared_memory(&self) -> bool {
        self.space == Space::Shared && self.ty.as_struct().is_some_and(|block| block.is_block)
    }

    /// The descriptor heap that it is a view of, as an array, if it is one.
    pub fn heap(&self) -> Option<BuiltIn> {
        self.decorations
            .built_in()
            .filter(|&built_in| matches!(built_in, BuiltIn::ResourceHeapEXT | BuiltIn::SamplerHeapEXT))
    }
}

impl InstData {
    /// Whether its result depends on which lane of which subgroup runs it.
    pub fn depends_on_lane(&self) -> bool {
        self.traits().contains(Traits::SUBGROUP)
            || matches!(self.imm, Imm::SystemValue(built_in) if describes_lane(built_in))
    }

    /// The result of an instruction that has exactly one.
    pub fn result(&self) -> Value {
        self.results[0]
    }

    /// Its opcode's traits, refined by its immediate. A construct's do not cover what it contains.
    pub fn traits(&self) -> Traits {
        self.op.traits_with(&self.imm)
    }
}

impl Function {
    /// A function with no parameters and an empty body.
    pub fn new(name: Name, result: Type) -> Function {
        Function {
            name,
            span: Span::NONE,
            result,
            result_decorations: Decorations::default(),
            attributes: Attributes::empty(),
            body: Region::default(),
            insts: PrimaryMap::new(),
            values: PrimaryMap::new(),
            call_sites: PrimaryMap::new(),
            debug: DebugInfo::default(),
            constants: IndexMap::default(),
            globals: IndexMap::default(),
            decorations: FxHashMap::default(),
        }
    }

    /// Gives up the arenas' spare room, for a function that will be kept as it is.
    pub fn shrink_to_fit(&mut self) {
        // An allocator need not move a block that shrinks, so these are new ones.
        fn exact<K: EntityRef, V>(arena: &mut PrimaryMap<K, V>) {
            let mut entries = Vec::with_capacity(arena.len());
            entries.append(&mut std::mem::take(arena).into());
            *arena = entries.into();
        }
        exact(&mut self.insts);
        exact(&mut self.values);
    }

    pub fn new_value(&mut self, ty: Type, def: ValueDef) -> Value {
        self.values.push(ValueData { ty, def, name: None })
    }

    pub fn add_param(&mut self, ty: Type) -> Value {
        let param = self.new_value(ty, ValueDef::Param(None));
        self.body.params.push(param);
        param
    }

    /// Gives an instruction one more result.
    pub fn add_result(&mut self, inst: Inst, ty: Type) -> Value {
        let result = self.new_value(ty, ValueDef::Result(inst));
        self[inst].results.push(result);
        result
    }

    /// The one value that stands for a constant, so equal constants are equal values.
    pub fn constant(&mut self, constant: Constant) -> Value {
        let entry = self.constants.entry(constant);
        let index = entry.index() as u32;
        *entry.or_insert_with_key(|constant| {
            self.values.push(ValueData {
                ty: constant.ty().clone(),
                def: ValueDef::Constant(index),
                name: None,
            })
        })
    }

    /// The one value that points to a global.
    pub fn global(&mut self, global: &Arc<Global>) -> Value {
        *self.globals.entry(global.name.clone()).or_insert_with(|| {
            let ty = Type::pointer(global.space, global.ty.clone());
            self.values.push(ValueData { ty, def: ValueDef::Global(global.clone()), name: None })
        })
    }

    pub fn ty(&self, value: Value) -> &Type {
        &self[value].ty
    }

    /// Any kind of constant: ask it whether it [is known](Constant::is_known).
    pub fn as_constant(&self, value: Value) -> Option<&Constant> {
        let ValueDef::Constant(index) = self[value].def else { return None };
        self.constants.get_index(index as usize).map(|(constant, _)| constant)
    }

    /// A known integer or boolean scalar, zero-extended.
    pub fn as_uint(&self, value: Value) -> Option<u64> {
        self.as_constant(value)?.as_uint()
    }

    pub fn as_global(&self, value: Value) -> Option<&Arc<Global>> {
        if let ValueDef::Global(global) = &self[value].def { Some(global) } else { None }
    }

    /// Those of a global, a parameter or a variable.
    pub fn decorations(&self, value: Value) -> &Decorations {
        static NONE: Decorations = Decorations::NONE;
        let own = || self.decorations.get(&value).unwrap_or(&NONE);
        self.as_global(value).map_or_else(own, |global| &global.decorations)
    }

    /// Gives a parameter or a variable its decorations.
    pub fn decorate(&mut self, value: Value, decorations: Decorations) {
        if !decorations.is_empty() {
            self.decorations.insert(value, decorations);
        }
    }

    /// Whether an operation gives here what [`evaluate`](crate::evaluate) says, and obeys the laws of arithmetic.
    pub fn is_predictable(&self, op: Op, args: &[Value], result: &Type) -> bool {
        let is_fractional = |ty: &Type| ty.scalar().is_some_and(Scalar::is_fractional);
        !self.attributes.contains(Attributes::STRICT_FLOATS)
            || op.only_moves()
            || !(is_fractional(result) || args.iter().any(|&arg| is_fractional(self.ty(arg))))
    }

    /// The result of an operation on known constants, if it may be computed ahead.
    pub fn fold(
        &self,
        flags: InstFlags,
        op: Op,
        imm: &Imm,
        args: &[Value],
        result: &Type,
    ) -> Option<Constant> {
        let constants: SmallVec<[_; 4]> =
            args.iter().map(|&arg| self.as_constant(arg)).collect::<Option<_>>()?;
        self.is_predictable(op, args, result).then(|| evaluate_with(flags, op, imm, &constants, result))?
    }

    /// The instruction that a value is a result of.
    pub fn producer(&self, value: Value) -> Option<&InstData> {
        if let ValueDef::Result(inst) = self[value].def { Some(&self[inst]) } else { None }
    }

    /// The variable, global or parameter that a pointer was derived from.
    pub fn root_pointer(&self, mut pointer: Value) -> Value {
        while let Some(step) = self.producer(pointer).filter(|inst| inst.op.is_deref()) {
            pointer = step.args[0];
        }
        pointer
    }

    /// Every instruction of the body, in order, each construct before what it contains.
    pub fn walk(&self) -> impl Iterator<Item = Inst> + '_ {
        self.walk_region(&self.body)
    }

    pub fn walk_region<'a>(&'a self, region: &'a Region) -> impl Iterator<Item = Inst> + 'a {
        Walk { func: self, current: region.insts.iter(), pending: Vec::new() }
    }

    /// Frees the names of some globals for others to take, and gives the values that have to be replaced.
    pub fn take_globals(&mut self, is_taken: impl Fn(&Global) -> bool) -> Vec<(Value, Arc<Global>)> {
        let all = self.globals.values().filter_map(|&value| Some((value, self.as_global(value)?.clone())));
        let taken: Vec<_> = all.filter(|(_, global)| is_taken(global)).collect();
        self.globals.retain(|_, value| taken.iter().all(|(other, _)| other != value));
        taken
    }

    /// The globals that instructions refer to, in order and with repeats.
    pub fn used_globals(&self) -> impl Iterator<Item = &Arc<Global>> {
        let insts = self.walk().take_while(|_| !self.globals.is_empty());
        insts.flat_map(|inst| &self[inst].args).filter_map(|&arg| self.as_global(arg))
    }

    /// The functions that it calls, in order and with repeats.
    pub fn callees(&self) -> impl Iterator<Item = &Name> {
        self.calls().flat_map(|inst| inst.imm.functions())
    }

    /// The instructions that may name a function, in order.
    pub fn calls(&self) -> impl Iterator<Item = &InstData> {
        let insts = self.walk().map(|inst| &self[inst]);
        insts.filter(|inst| matches!(inst.imm, Imm::Callee(_) | Imm::Opaque(_)))
    }
}

struct Walk<'a> {
    func: &'a Function,
    current: Iter<'a, Inst>,
    /// What is left of the other regions, the next one last.
    pending: Vec<Iter<'a, Inst>>,
}

impl<'a> Walk<'a> {
    #[inline(never)]
    fn enter(&mut self, regions: &'a [Region]) {
        self.pending.push(std::mem::take(&mut self.current));
        self.pending.extend(regions.iter().rev().map(|region| region.insts.iter()));
    }
}

impl Iterator for Walk<'_> {
    type Item = Inst;

    #[inline]
    fn next(&mut self) -> Option<Inst> {
        loop {
            let Some(&inst) = self.current.next() else {
                self.current = self.pending.pop()?;
                continue;
            };
            let regions = &self.func[inst].regions;
            if !regions.is_empty() {
                self.enter(regions);
            }
            return Some(inst);
        }
    }
}

impl Index<Inst> for Function {
    type Output = InstData;

    fn index(&self, inst: Inst) -> &InstData {
        &self.insts[inst]
    }
}

impl IndexMut<Inst> for Function {
    fn index_mut(&mut self, inst: Inst) -> &mut InstData {
        &mut self.insts[inst]
    }
}

impl Index<Value> for Function {
    type Output = ValueData;

    fn index(&self, value: Value) -> &ValueData {
        &self.values[value]
    }
}

impl IndexMut<Value> for Function {
    fn index_mut(&mut self, value: Value) -> &mut ValueData {
        &mut self.values[value]
    }
}
