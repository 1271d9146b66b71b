//! Reads a buffer in place of a variable that is only a copy of a part of it, as drivers do.
//!
//! `Mesh mesh = meshes[i]; mesh.lods[k]` would otherwise load the whole structure, and keep it in scratch memory
//! so that it can be indexed.

use std::ops::RangeInclusive;

use indexmap::IndexMap;
use lanescope_ir::layout::Layouts;
use lanescope_ir::{
    Builder, Decoration, Function, Imm, Inst, InstFlags, Op, Region, Rewrite, Space, Traits, Type, Value,
    ValueDef,
};
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use smallvec::SmallVec;

use crate::place::{Place, pointee};

/// A larger variable is left, as each of its vectors is traced to its source.
const MAX_BYTES: u64 = 1 << 18;

type Path = SmallVec<[u32; 4]>;
/// Instructions by their numbers in the order of the text.
type Extent = RangeInclusive<usize>;

/// Where everything is in a function.
#[derive(Default)]
struct Survey {
    numbers: FxHashMap<Inst, usize>,
    /// For each instruction, the number of the last one that its region contains.
    region_ends: Vec<usize>,
    loops: Vec<Extent>,
    /// What may change a buffer, or let another invocation's change be seen.
    writes: Vec<usize>,
    /// What uses each variable, other than to point into it.
    accesses: IndexMap<Value, Vec<Inst>, FxBuildHasher>,
    trusts_readonly: bool,
}

/// What a variable is a copy of: the part of `base` that a path leads to.
#[derive(Clone, PartialEq)]
struct Source {
    base: Value,
    path: Path,
    /// Those that it was loaded with.
    flags: InstFlags,
}

/// A Vulkan driver `trusts_readonly`: it takes no other descriptor to write what a `readonly` one reads.
pub(super) fn read_copies_at_their_source(func: &mut Function, trusts_readonly: bool) -> bool {
    let (mut survey, mut layouts) = (Survey { trusts_readonly, ..Survey::default() }, Layouts::default());
    survey.region(func, &func.body);
    let (mut sources, mut stores) = (FxHashMap::default(), FxHashSet::default());
    for (&variable, accesses) in &survey.accesses {
        if let Some(found) = survey.sources(func, &mut layouts, variable, accesses) {
            stores.extend(accesses.iter().copied().filter(|&inst| func[inst].op == Op::StoreDeref));
            sources.extend(found);
        }
    }
    !sources.is_empty()
        && func.rewrite(|b, inst| match sources.get(&inst) {
            Some(Source { base, path, flags }) => {
                b.flags |= *flags;
                let source = path.iter().fold(*base, |whole, &index| b.deref_part(whole, index));
                let (pointer, ty) = (b.func[inst].args[0], b.ty(b.func[inst].result()).clone());
                let pointer = rebase(b, pointer, source);
                Rewrite::Replace(load_as(b, pointer, &ty))
            }
            None if stores.contains(&inst) => Rewrite::Remove,
            None => Rewrite::Keep,
        })
}

impl Survey {
    fn region(&mut self, func: &Function, region: &Region) {
        for &inst in &region.insts {
            let (data, number) = (&func[inst], self.region_ends.len());
            self.numbers.insert(inst, number);
            self.region_ends.push(number);
            let space = |&arg: &Value| func.ty(arg).as_pointer().map(|to| to.space);
            for &pointer in
                data.args.iter().filter(|arg| space(arg) == Some(Space::Function) && !data.op.is_deref())
            {
                self.accesses.entry(func.root_pointer(pointer)).or_default().push(inst);
            }
            let is_elsewhere = data.op == Op::StoreDeref
                && matches!(
                    space(&data.args[0]),
                    Some(Space::Function | Space::Private | Space::Output | Space::Shared)
                );
            let is_control = data.op.is_construct() || data.op.is_terminator() || data.op == Op::Demote;
            if data.traits().contains(Traits::WRITES) && !is_elsewhere && !is_control {
                self.writes.push(number);
            }
            data.regions.iter().for_each(|inner| self.region(func, inner));
            self.loops.extend((data.op == Op::Loop).then(|| number..=self.region_ends.len() - 1));
        }
        let end = self.region_ends.len().saturating_sub(1);
        region.insts.iter().for_each(|inst| self.region_ends[self.numbers[inst]] = end);
    }

    /// For each load from a variable, what the variable is then a copy of. `None` unless that is known for all.
    fn sources(
        &self,
        func: &Function,
        layouts: &mut Layouts,
        variable: Value,
        accesses: &[Inst],
    ) -> Option<Vec<(Inst, Source)>> {
        let ty = pointee(func, variable);
        let is_plain = |&inst: &Inst| matches!(func[inst].op, Op::LoadDeref | Op::StoreDeref);
        if func.producer(variable)?.op != Op::Variable
            || !accesses.iter().all(is_plain)
            || layouts.of(ty).capacity() > MAX_BYTES
        {
            return None;
        }
        // Stores that fill it, and then the loads before the next store.
        let runs: Vec<_> = accesses.chunk_by(|&one, &next| func[one].op == func[next].op).collect();
        let all_stores: Vec<_> = accesses
            .iter()
            .filter(|&&inst| func[inst].op == Op::StoreDeref)
            .map(|inst| self.numbers[inst])
            .collect();
        let mut found = Vec::new();
        for pair in runs.chunks(2) {
            let &[stores, loads] = pair else { return None };
            let (last_store, last_load) = (self.numbers[stores.last()?], self.numbers[loads.last()?]);
            let end = self.region_ends[last_store];
            let always_precedes =
                |store: &Inst| self.region_ends[self.numbers[store]] == end && last_load <= end;
            let is_written_in = |extent: &Extent| all_stores.iter().any(|store| extent.contains(store));
            if func[stores[0]].op != Op::StoreDeref
                || !stores.iter().all(always_precedes)
                || self.loops_around(last_load, last_store).any(is_written_in)
            {
                return None;
            }
            let copy = Filling::of(func, stores)?;
            // What a lone copy leaves out is undefined, but a later one leaves the earlier one's values.
            let is_whole = runs.len() == 2 || copy.vectors.len() == count_vectors(ty);
            let step = |whole: Type, &index: &u32| whole.part(index).or_else(|| whole.element());
            let copied = copy.source.path.iter().try_fold(pointee(func, copy.source.base).clone(), step)?;
            if !is_whole || !has_shape(&copied, ty) || !self.stays(func, layouts, &copy, last_load) {
                return None;
            }
            found.extend(loads.iter().map(|&load| (load, copy.source.clone())));
        }
        Some(found)
    }

    /// The loops that can run one instruction again without running an earlier one.
    fn loops_around(&self, later: usize, earlier: usize) -> impl Iterator<Item = &Extent> {
        self.loops.iter().filter(move |extent| extent.contains(&later) && !extent.contains(&earlier))
    }

    /// Whether the source of a copy holds the same until a later instruction has run for the last time.
    fn stays(&self, func: &Function, layouts: &mut Layouts, copy: &Filling, later: usize) -> bool {
        copy.loads.iter().all(|load| {
            let (place, first) = (Place::of(layouts, func, func[*load].args[0]), self.numbers[load]);
            let last = self.loops_around(later, first).map(|extent| *extent.end()).fold(later, usize::max);
            let is_restricted =
                func.as_global(place.root).map(|it| &it.decorations).is_some_and(|decorations| {
                    decorations.has(Decoration::Restrict)
                        || self.trusts_readonly && !decorations.has(Decoration::Aliased)
                });
            let is_buffer =
                place.space.has_layout() || matches!(place.space, Space::Global | Space::Constant);
            let next_write = self.writes.get(self.writes.partition_point(|&write| write < first));
            let is_constant = place.space.is_read_only() || place.is_read_only && is_restricted;
            is_buffer && !place.is_coherent && (is_constant || next_write.is_none_or(|&write| write > last))
        })
    }
}

/// Stores that put each part of some memory at the same place in a variable.
struct Filling {
    source: Source,
    /// The paths to the scalars and vectors that are stored.
    vectors: FxHashSet<Path>,
    loads: FxHashSet<Inst>,
}

impl Filling {
    fn of(func: &Function, stores: &[Inst]) -> Option<Filling> {
        let (mut source, mut vectors, mut loads) = (None, FxHashSet::default(), FxHashSet::default());
        for &store in stores {
            let (pointer, value) = (func[store].args[0], func[store].args[1]);
            let (root, start) = without_fixed_steps(func, pointer);
            let whole = func
                .producer(pointer)
                .filter(|deref| deref.op.is_deref())
                .map(|it| pointee(func, it.args[0]));
            if root != func.root_pointer(pointer) || whole.is_some_and(|ty| ty.as_vector().is_some()) {
                return None;
            }
            let mut pending = vec![(Path::new(), func.ty(value).clone())];
            while let Some((path, ty)) = pending.pop() {
                if ty.as_vector().is_none() {
                    for index in 0..ty.part_count()? {
                        pending.push((path.iter().copied().chain([index]).collect(), ty.part(index)?));
                    }
                    continue;
                }
                let (load, within) = loaded_from(func, value, &path)?;
                let target: Path = start.iter().chain(&path).copied().collect();
                let (base, mut steps) = without_fixed_steps(func, func[load].args[0]);
                steps.extend(within);
                let own =
                    Source { base, path: steps.strip_suffix(&target[..])?.into(), flags: func[load].flags };
                if *source.get_or_insert_with(|| own.clone()) != own {
                    return None;
                }
                vectors.insert(target);
                loads.insert(load);
            }
        }
        Some(Filling { source: source?, vectors, loads })
    }
}

/// A pointer without its last steps that are constants, and those steps.
fn without_fixed_steps(func: &Function, mut pointer: Value) -> (Value, Path) {
    let mut steps = Path::new();
    while let Some(deref) = func.producer(pointer) {
        match deref.op {
            Op::DerefAccess => {}
            Op::DerefMember => steps.insert(0, deref.imm.indices()[0]),
            Op::DerefIndex
                if let Some(index) = func.as_uint(deref.args[1]).and_then(|it| it.try_into().ok()) =>
            {
                steps.insert(0, index)
            }
            _ => break,
        }
        pointer = deref.args[0];
    }
    (pointer, steps)
}

/// The load that a part of a value came from, and the path to it in what was loaded.
fn loaded_from(func: &Function, mut value: Value, path: &[u32]) -> Option<(Inst, Path)> {
    let mut path = Path::from(path);
    loop {
        let ValueDef::Result(inst) = func[value].def else { return None };
        let data = &func[inst];
        value = match (data.op, &data.imm) {
            (Op::LoadDeref, _) => return Some((inst, path)),
            (Op::Construct, _) if !path.is_empty() => data.args[path.remove(0) as usize],
            (Op::Extract, Imm::Indices(outer)) => {
                path.insert_from_slice(0, outer);
                data.args[0]
            }
            _ => return None,
        };
    }
}

fn count_vectors(ty: &Type) -> usize {
    match ty.as_vector() {
        Some(_) => 1,
        None => (0..ty.part_count().unwrap_or(0))
            .filter_map(|n| ty.part(n))
            .map(|part| count_vectors(&part))
            .sum(),
    }
}

/// Whether every path into a variable's type leads to the same in the source's, which has a layout of its own.
fn has_shape(source: &Type, own: &Type) -> bool {
    match (source, own) {
        (Type::Array(source), Type::Array(own)) => has_shape(&source.element, &own.element),
        (Type::Struct(source), Type::Struct(own)) => {
            source.members.len() == own.members.len()
                && source.members.iter().zip(&own.members).all(|(source, own)| has_shape(&source.ty, &own.ty))
        }
        _ => source == own,
    }
}

/// The pointer that takes the same steps from `source` as another takes from its variable.
fn rebase(b: &mut Builder<'_>, pointer: Value, source: Value) -> Value {
    let Some(deref) = b.func.producer(pointer).filter(|inst| inst.op.is_deref()) else { return source };
    let (op, imm, mut args) = (deref.op, deref.imm.clone(), deref.args.clone());
    args[0] = rebase(b, args[0], source);
    if op == Op::DerefAccess { args[0] } else { b.op_with(op, imm, &args) }
}

fn load_as(b: &mut Builder<'_>, pointer: Value, ty: &Type) -> Value {
    if ty.scalar().is_some() {
        return b.load(pointer);
    }
    let part = |index| {
        let part = b.deref_part(pointer, index);
        Some(load_as(b, part, &ty.part(index)?))
    };
    let parts: Vec<_> = (0..ty.part_count().unwrap_or(0)).filter_map(part).collect();
    b.construct(ty, &parts)
}
