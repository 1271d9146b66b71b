//! Lanescope's own estimate of what each instruction costs a GPU, and of the registers that are live at it.
//!
//! It is for any stage and no GPU in particular. Values are taken apart into *cells*, one for each scalar, since a
//! GPU computes and keeps only the components that are needed. A cell is live from its definition to its last use,
//! in the order of the code, and throughout a loop that uses it and did not make it.

use std::ops::Range;

use cranelift_entity::SecondaryMap;
use lanescope_ir::{
    Expansions, Function, Hardware, Inst, InstData, Loc, Name, Op, OpClass, Region, Space, Traits, Type,
    Value,
};
use lanescope_passes::analysis::divergence::Divergence;
use lanescope_passes::optimise::{number_values, remove_dead_code};
use smallvec::SmallVec;

use crate::listing::Unit;

pub struct Estimate {
    /// In the order of the code.
    pub steps: Vec<Step>,
    /// Those that are needed and take registers.
    cells: Vec<Cell>,
}

#[derive(Clone, Copy)]
pub struct Step {
    /// The instruction that it is, or is a part of.
    pub inst: Inst,
    pub loc: Loc,
    pub unit: Unit,
    pub instructions: u32,
    /// In words of 32 bits for each lane. A value that is the same in all lanes takes none.
    pub live_registers: u32,
}

/// A part of a variable, or of a nameless result.
pub struct Held {
    pub name: Option<Name>,
    pub defined_at: Loc,
    pub registers: u32,
}

type Cells = SmallVec<[usize; 4]>;

struct Cell {
    /// The step that makes it, and the last at which it is needed.
    life: Range<usize>,
    words: u32,
    instructions: u32,
    name: Option<Name>,
}

/// A step reads `cell`, for the sake of another or else for an effect.
struct Use {
    cell: usize,
    for_cell: Option<usize>,
    until: usize,
}

struct Walk<'a> {
    func: &'a Function,
    expansions: Expansions,
    divergence: Divergence,
    steps: Vec<Step>,
    cells: Vec<Cell>,
    of_value: SecondaryMap<Value, Option<Cells>>,
    uses: Vec<Use>,
    /// The open loops, outermost first: where each began, and the uses that last until it ends.
    loops: Vec<(usize, Vec<usize>)>,
    users: SecondaryMap<Value, (u32, Option<Op>)>,
}

/// `func` has no calls left.
pub fn estimate(func: &Function) -> Estimate {
    let mut func = func.clone();
    let hardware = Hardware {
        has_vectors: false,
        has_fma: true,
        has_halves: true,
        has_samplers: true,
        instructions: &[Op::FRsq, Op::FFract, Op::FClamp, Op::UBitfieldExtract, Op::IBitfieldExtract],
    };
    let expansions = func.expand(hardware);
    number_values(&mut func);
    remove_dead_code(&mut func);
    let mut users = SecondaryMap::<_, (u32, _)>::new();
    for inst in func.walk().map(|inst| &func[inst]) {
        inst.args.iter().for_each(|&arg| users[arg] = (users[arg].0 + 1, Some(inst.op)));
    }
    let mut walk = Walk {
        func: &func,
        expansions,
        divergence: Divergence::of(&func),
        steps: Vec::new(),
        cells: Vec::new(),
        of_value: SecondaryMap::new(),
        uses: Vec::new(),
        loops: Vec::new(),
        users,
    };
    walk.region(&func.body);
    walk.finish()
}

/// How many cells a value has. An array or a structure is one, of all its words.
fn cell_count(ty: &Type) -> usize {
    match *ty {
        Type::Vector(_, count) => count.into(),
        Type::Matrix { columns, rows, .. } => usize::from(columns) * usize::from(rows),
        _ => 1,
    }
}

/// A boolean is a mask of the subgroup's, and takes no register of a lane's.
fn words(ty: &Type) -> u32 {
    const MAX_WORDS: u32 = 1 << 16;
    let all = match ty {
        Type::Array(array) => words(&array.element).saturating_mul(array.length.default_value().unwrap_or(0)),
        Type::Struct(structure) => {
            structure.members.iter().map(|it| words(&it.ty)).fold(0, u32::saturating_add)
        }
        _ => {
            ty.scalar().filter(|it| !it.is_bool()).map_or(0, |it| u32::from(it.bits).div_ceil(32))
                * cell_count(ty) as u32
        }
    };
    all.min(MAX_WORDS)
}

impl Walk<'_> {
    fn region(&mut self, region: &Region) {
        region.insts.iter().for_each(|&inst| self.instruction(inst));
    }

    fn instruction(&mut self, inst: Inst) {
        let (func, data) = (self.func, &self.func[inst]);
        let (unit, for_whole, for_each) = self.price(data);
        let inst_before = self.expansions.origin(inst);
        self.steps.push(Step {
            inst: inst_before,
            loc: data.loc,
            unit,
            instructions: for_whole,
            live_registers: 0,
        });
        if let Some(cells) = self.renaming(data) {
            let name = &func[data.result()].name;
            for &cell in cells.iter().filter(|&&cell| cell != usize::MAX && name.is_some()) {
                self.cells[cell].name.get_or_insert_with(|| name.clone().unwrap_or_default());
            }
            self.of_value[data.result()] = Some(cells);
            return;
        }
        if !data.regions.is_empty() {
            return self.construct(data);
        }
        let results = data.results.first().map(|&result| self.define(result, for_each)).unwrap_or_default();
        let has_effect = results.is_empty() || data.traits().contains(Traits::WRITES);
        for cells in data.args.iter().map(|&arg| self.cells_of(arg)).collect::<Vec<_>>() {
            for (index, &cell) in cells.iter().enumerate() {
                match () {
                    () if has_effect => self.read(cell, None),
                    () if for_each > 0 && cells.len() == results.len() => {
                        self.read(cell, Some(results[index]))
                    }
                    () => results.iter().for_each(|&result| self.read(cell, Some(result))),
                }
            }
        }
    }

    fn construct(&mut self, data: &InstData) {
        for cell in data.args.iter().flat_map(|&arg| self.cells_of(arg)).collect::<Vec<_>>() {
            self.read(cell, None);
        }
        self.loops.extend((data.op == Op::Loop).then(|| (self.steps.len(), Vec::new())));
        for region in &data.regions {
            // A parameter is made anew in each turn, so it does not last for the whole loop.
            self.steps.push(Step { instructions: 0, ..self.steps[self.steps.len() - 1] });
            region.params.iter().for_each(|&param| _ = self.define(param, 0));
            self.region(region);
        }
        if data.op == Op::Loop {
            let (_, lasting) = self.loops.pop().expect("it was pushed above");
            lasting.into_iter().for_each(|index| self.uses[index].until = self.steps.len());
        }
        self.steps.push(Step { instructions: 0, loc: data.loc, ..self.steps[self.steps.len() - 1] });
        data.results.iter().for_each(|&result| _ = self.define(result, 0));
    }

    /// `usize::MAX` stands for a component that is constant.
    fn cells_of(&self, value: Value) -> Cells {
        self.of_value[value]
            .clone()
            .unwrap_or_else(|| Cells::from_elem(usize::MAX, cell_count(self.func.ty(value))))
    }

    fn define(&mut self, value: Value, instructions: u32) -> Cells {
        let (func, step, first) = (self.func, self.steps.len() - 1, self.cells.len());
        let (count, pointer) = (cell_count(func.ty(value)), func.ty(value).as_pointer());
        let words = match pointer {
            Some(to) if func.producer(value).is_some_and(|it| it.op == Op::Variable) => words(&to.pointee),
            _ if self.divergence.is_divergent(value) => words(func.ty(value)) / count as u32,
            _ => 0,
        };
        let cell = |_| Cell { life: step..step, words, instructions, name: func[value].name.clone() };
        self.cells.extend((0..count).map(cell));
        self.of_value[value].insert((first..first + count).collect()).clone()
    }

    fn read(&mut self, cell: usize, for_cell: Option<usize>) {
        let Some(made) = self.cells.get(cell).map(|cell| cell.life.start) else { return };
        let outermost = self.loops.iter_mut().find(|(start, _)| *start > made);
        outermost.into_iter().for_each(|(_, lasting)| lasting.push(self.uses.len()));
        self.uses.push(Use { cell, for_cell, until: self.steps.len() - 1 });
    }

    /// The cells of a result that only has those of its operands in another order.
    fn renaming(&self, data: &InstData) -> Option<Cells> {
        let is_flat = |value: &Value| self.func.ty(*value).scalar().is_some();
        let all = || data.args.iter().flat_map(|&arg| self.cells_of(arg)).collect::<Cells>();
        if data.op.is_deref() {
            return Some(all().into_iter().filter(|&cell| cell != usize::MAX).collect());
        }
        if data.op.class() != OpClass::Move || !data.args.iter().chain(&data.results).all(is_flat) {
            return None;
        }
        let start = || {
            let step = |(start, ty): (usize, Type), &index: &u32| {
                let part = ty.part(index)?;
                Some((start + index as usize * cell_count(&part), part))
            };
            data.imm
                .indices()
                .iter()
                .try_fold((0, self.func.ty(data.args[0]).clone()), step)
                .map(|found| found.0)
        };
        match data.op {
            Op::Construct => Some(all()),
            Op::Extract => {
                Some(all().get(start()?..)?.get(..cell_count(self.func.ty(data.result())))?.into())
            }
            Op::Swizzle => {
                let all = all();
                data.imm.indices().iter().map(|&index| all.get(index as usize).copied()).collect()
            }
            Op::Insert => {
                let (mut whole, part) = (self.cells_of(data.args[0]), self.cells_of(data.args[1]));
                whole.get_mut(start()?..)?.get_mut(..part.len())?.copy_from_slice(&part);
                Some(whole)
            }
            _ => None,
        }
    }

    /// The unit that an instruction keeps busy, and its instructions as a whole and for each component that is used.
    fn price(&self, data: &InstData) -> (Unit, u32, u32) {
        use Op::*;
        let func = self.func;
        let is_constant = |index: usize| func.as_constant(data.args[index]).is_some();
        let each = match data.op {
            LoadDeref | StoreDeref => {
                let to = func.ty(data.args[0]).as_pointer().expect("it is valid");
                return match to.space {
                    Space::PushConstant | Space::Handle => (Unit::Arithmetic, 0, 0),
                    Space::Input => (Unit::Arithmetic, 0, 1),
                    _ => (Unit::Memory, words(&to.pointee).div_ceil(4).max(1), 0),
                };
            }
            Atomic | Barrier | EmitVertex | EndPrimitive => return (Unit::Memory, 1, 0),
            SampledImage | ImageOf => 0,
            _ if data.op.class() == OpClass::Image => return (Unit::Texture, 1, 0),
            DerefIndex => return (Unit::Arithmetic, (!is_constant(1)).into(), 0),
            If | Loop | Switch => return (Unit::Arithmetic, 2, 0),
            Opaque | Demote | Terminate => return (Unit::Arithmetic, 1, 0),
            _ if matches!(data.op.class(), OpClass::Memory | OpClass::Control) => 0,
            // These are modifiers of other instructions' operands, or no more than names.
            FNeg | FAbs | Bitcast | Construct | Extract | Insert | Swizzle => 0,
            FMul if matches!(self.users[data.result()], (1, Some(FAdd | FSub))) => 0,
            FDiv if is_constant(1) => 1,
            FDiv | FExp | FLog | FSin | FCos => 2,
            FPow => 3,
            FTan | FSinh | FCosh | FTanh | FAsinh | FAcosh | FAtanh => 6,
            FAsin | FAcos | FAtan | FAtan2 => 16,
            IDiv | UDiv | IRem | UMod => {
                if is_constant(1) {
                    3
                } else {
                    20
                }
            }
            Reduce | InclusiveScan | ExclusiveScan => 10,
            _ if data.op.class() == OpClass::Derivative => 2,
            _ => 1,
        };
        (Unit::Arithmetic, 0, each)
    }

    fn finish(mut self) -> Estimate {
        // A cell is made after those that it is made of, so one backward pass finds all that are needed.
        let mut is_needed = vec![false; self.cells.len()];
        for Use { cell, for_cell, until } in self.uses.into_iter().rev() {
            if for_cell.is_none_or(|user| is_needed[user]) {
                is_needed[cell] = true;
                self.cells[cell].life.end = self.cells[cell].life.end.max(until);
            }
        }
        let needed =
            || self.cells.iter().zip(&is_needed).filter(|(_, is_needed)| **is_needed).map(|(cell, _)| cell);
        let mut changes = vec![0i64; self.steps.len() + 1];
        for cell in needed() {
            self.steps[cell.life.start].instructions += cell.instructions;
            changes[cell.life.start] += i64::from(cell.words);
            changes[cell.life.end] -= i64::from(cell.words);
        }
        let mut live = 0;
        for (step, change) in self.steps.iter_mut().zip(changes) {
            live += change;
            step.live_registers = live.try_into().unwrap_or(u32::MAX);
        }
        let cells =
            self.cells.into_iter().zip(is_needed).filter(|(cell, is_needed)| *is_needed && cell.words > 0);
        Estimate { steps: self.steps, cells: cells.map(|(cell, _)| cell).collect() }
    }
}

impl Estimate {
    /// What is in the registers at a step, a scalar at a time, in the order in which it was made.
    pub fn held_at(&self, step: usize) -> impl Iterator<Item = Held> {
        self.cells.iter().filter(move |cell| cell.life.contains(&step)).map(|cell| Held {
            name: cell.name.clone(),
            defined_at: self.steps[cell.life.start].loc,
            registers: cell.words,
        })
    }
}
