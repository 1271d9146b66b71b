//! The state of a run: setting it up, starting each workgroup, and saying what went wrong where.

use std::collections::BTreeMap;
use std::rc::Rc;

use indexmap::{IndexMap, IndexSet};
use lanescope_ir::layout::{Layout, Layouts};
use lanescope_ir::{
    BuiltIn, Constant, EntryPoint, Function, Global, InstData, Module, Name, Space, Stage, Type,
};
use lanescope_resources::{Argument, Binding, Dispatch, Image, Resources, Sampler, Stop};
use lanescope_source::{Code, Diagnostic, Span};
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::flow::{Lanes, Open};
use crate::frame::{Doubt, Frame, Plan, Word};
use crate::memory::{Address, Memory, Owner, Pointer};
use crate::subgroup::InactiveRead;

const MAX_INVOCATIONS: u64 = 1 << 16;
/// For the values and variables of one workgroup.
const MAX_BYTES: u64 = 2 << 30;

pub(super) struct Machine<'a> {
    pub module: &'a Module,
    pub dispatch: Dispatch,
    pub memory: Memory,
    pub layouts: Layouts,
    /// For each of the module's functions, but for the one that is running.
    pub frames: Vec<Frame>,
    pub frame: Frame,
    /// The constructs around the running instruction, through all calls.
    pub open: Vec<Open>,
    /// Holds a value on its way from some words to others.
    pub scratch: Vec<Word>,

    pub buffers: BTreeMap<Binding, Address>,
    pub arguments: BTreeMap<u32, Argument>,
    push_constants: Option<Address>,
    /// A handle is a number from 1 among these, or among the samplers. An image's bytes are in memory.
    pub images: Vec<(Binding, Image, Address)>,
    pub samplers: Vec<(Binding, Sampler)>,
    globals: FxHashMap<Name, Address>,
    shared_blocks: Option<Address>,
    /// The globals that each workgroup starts afresh, with their initial words if they have any.
    transient: Vec<(Address, Rc<Layout>, Vec<u64>)>,
    bytes_used: u64,

    workgroup_size: [u32; 3],
    workgroup: [u32; 3],
    pub lanes: usize,
    /// The lanes that have left the entry point.
    pub finished: usize,
    pub steps_left: u64,

    /// A [`Doubt`] counts these from 1.
    pub inactive_reads: IndexSet<InactiveRead, FxBuildHasher>,
    warnings: IndexMap<Span, Diagnostic, FxBuildHasher>,
    /// What each lane has printed since the last barrier.
    pub printed: BTreeMap<usize, String>,
    print: &'a mut dyn FnMut(&str),
}

impl<'a> Machine<'a> {
    /// Takes the resources' contents, until [`Machine::finish`].
    pub(super) fn new(
        module: &'a Module,
        dispatch: Dispatch,
        resources: &mut Resources,
        print: &'a mut dyn FnMut(&str),
    ) -> Self {
        let mut memory = Memory::default();
        let mut adopt = |bytes: &mut Vec<u8>| memory.adopt(std::mem::take(bytes));
        let buffers = resources.buffers.iter_mut().map(|(&binding, bytes)| (binding, adopt(bytes))).collect();
        let images = resources.images.iter_mut().map(|(&binding, image)| {
            let address = adopt(&mut image.bytes);
            (binding, image.clone(), address)
        });
        Machine {
            module,
            dispatch,
            buffers,
            arguments: resources.arguments.clone(),
            images: images.collect(),
            samplers: resources.samplers.clone().into_iter().collect(),
            push_constants: resources.push_constants.clone().map(|bytes| memory.adopt(bytes)),
            memory,
            layouts: Layouts::default(),
            frames: Vec::new(),
            frame: Frame::default(),
            open: Vec::new(),
            scratch: Vec::new(),
            globals: FxHashMap::default(),
            shared_blocks: None,
            transient: Vec::new(),
            bytes_used: 0,
            workgroup_size: [1; 3],
            workgroup: [0; 3],
            lanes: 0,
            finished: 0,
            steps_left: 0,
            inactive_reads: IndexSet::default(),
            warnings: IndexMap::default(),
            printed: BTreeMap::new(),
            print,
        }
    }

    /// Gives the warnings.
    pub(super) fn finish(mut self, resources: &mut Resources) -> Vec<Diagnostic> {
        self.flush_printed();
        let addresses = self.buffers.into_values().chain(self.images.iter().map(|image| image.2));
        let contents =
            resources.buffers.values_mut().chain(resources.images.values_mut().map(|image| &mut image.bytes));
        contents.zip(addresses).for_each(|(bytes, address)| *bytes = self.memory.give_back(address));
        self.warnings.into_values().collect()
    }

    pub(super) fn run(&mut self, entry: &EntryPoint) -> Result<(), Stop> {
        let module = self.module;
        let (index, _, main) = module.functions.get_full(&entry.function).expect("the module is valid");
        self.size_workgroup(entry, main.span)?;
        self.frames.resize_with(module.functions.len(), Frame::default);
        for func in module.reachable_from(&entry.function) {
            let index = module.functions.get_index_of(&func.name).expect("it came from the module");
            self.frames[index] = self.prepare(func)?;
        }
        self.frame = std::mem::take(&mut self.frames[index]);
        for (&param, words) in main.body.params.iter().zip(self.arguments(main)?) {
            (0..self.lanes).for_each(|lane| self.frame.set(param, lane, words.iter().copied()));
        }
        let [across, down, deep] = self.dispatch.groups;
        for z in 0..deep * u32::from(across > 0 && down > 0) {
            for y in 0..down {
                for x in 0..across {
                    self.start_workgroup([x, y, z]);
                    self.run_entry_point(main, (0..self.lanes).collect::<Lanes>())?;
                    self.flush_printed();
                }
            }
        }
        Ok(())
    }

    fn size_workgroup(&mut self, entry: &EntryPoint, at: Span) -> Result<(), Stop> {
        if !matches!(entry.stage, Stage::Compute | Stage::Kernel) {
            let stage = entry.stage.describe();
            return Err(Diagnostic::error(
                Code::Limit,
                at,
                format!("the interpreter runs compute shaders, and this is a {stage} shader"),
            )
            .into());
        }
        let extent = |extent: &Constant| extent.default_value().as_uint().unwrap_or(1) as u32;
        let declared = entry.workgroup_size.as_ref().map(|size| size.each_ref().map(extent));
        self.workgroup_size = declared.or(self.dispatch.local).unwrap_or([1; 3]);
        if self.dispatch.local.is_some_and(|given| given != self.workgroup_size) {
            let [x, y, z] = self.workgroup_size;
            return Err(Stop::Unbound(format!("the entry point requires a workgroup size of {x},{y},{z}")));
        }
        let lanes =
            self.workgroup_size.iter().fold(1u64, |product, &extent| product.saturating_mul(extent.into()));
        if !(1..=MAX_INVOCATIONS).contains(&lanes) {
            let message = format!(
                "a workgroup has {lanes} invocations, and the interpreter runs 1 to {MAX_INVOCATIONS}"
            );
            return Err(Diagnostic::error(Code::Limit, at, message).into());
        }
        self.lanes = lanes as usize;
        Ok(())
    }

    fn prepare(&mut self, func: &Function) -> Result<Frame, Stop> {
        let plan = Plan::new(func, &mut self.layouts, self.lanes);
        self.spend((plan.words as u64).saturating_mul(size_of::<Word>() as u64), func.span)?;
        let mut addresses = Vec::new();
        for &value in plan.fixed.iter().filter(|&&value| func.as_constant(value).is_none()) {
            addresses.push(match func.as_global(value) {
                Some(global) => self.global(global, func.span)?,
                None => self.allocate(Owner::Invocation, plan.layout(value).size, func.span)?,
            });
        }
        Ok(plan.into_frame(func, &mut self.layouts, &addresses))
    }

    fn spend(&mut self, bytes: u64, at: Span) -> Result<(), Diagnostic> {
        self.bytes_used = self.bytes_used.saturating_add(bytes);
        if self.bytes_used <= MAX_BYTES {
            return Ok(());
        }
        let limit = MAX_BYTES >> 30;
        Err(Diagnostic::error(
            Code::RunFailed,
            at,
            format!("a workgroup's values and variables need more than the interpreter's {limit} GiB"),
        ))
    }

    pub(super) fn allocate(&mut self, owner: Owner, size: u64, at: Span) -> Result<Address, Diagnostic> {
        let copies = if owner == Owner::Invocation { self.lanes } else { 1 };
        self.spend(size.saturating_mul(copies as u64), at)?;
        Ok(self.memory.allocate(owner, size as usize, copies))
    }

    /// Zeros that each workgroup starts afresh.
    pub(super) fn allocate_transient(
        &mut self,
        owner: Owner,
        size: u64,
        at: Span,
    ) -> Result<Address, Diagnostic> {
        let address = self.allocate(owner, size, at)?;
        self.transient.push((address, Rc::default(), Vec::new()));
        Ok(address)
    }

    fn global(&mut self, global: &Global, at: Span) -> Result<Address, Stop> {
        if let Some(&address) = self.globals.get(&global.name) {
            return Ok(address);
        }
        let address = match (Binding::among_resources(global), global.space) {
            (Some(binding), _) => self.descriptors(global, binding)?,
            (_, Space::PushConstant) => self
                .push_constants
                .ok_or_else(|| Stop::Unbound("the shader reads push constants, and none are given".into()))?,
            _ if global.overlays_shared_memory() => self.shared_blocks(at)?,
            (_, space) => {
                let layout = self.layouts.of(&global.ty);
                let owner = match space {
                    Space::Shared => Owner::Workgroup,
                    Space::Global | Space::Constant => Owner::Application,
                    _ => Owner::Invocation,
                };
                let address = self.allocate(owner, layout.size, at)?;
                let initial = global.initializer.as_ref().map(|initial| self.layouts.words_of(initial));
                match owner {
                    Owner::Application => {
                        initialize(&mut self.memory, 0, address, &layout, &initial.unwrap_or_default())
                    }
                    _ => self.transient.push((address, layout, initial.unwrap_or_default())),
                }
                address
            }
        };
        self.globals.insert(global.name.clone(), address);
        Ok(address)
    }

    /// The memory that all shared blocks lie in.
    fn shared_blocks(&mut self, at: Span) -> Result<Address, Diagnostic> {
        if let Some(known) = self.shared_blocks {
            return Ok(known);
        }
        let globals = self.module.functions.values().flat_map(|func| func.used_globals());
        let blocks = globals.filter(|global| global.overlays_shared_memory());
        let bytes = blocks.map(|block| self.layouts.of(&block.ty).capacity()).max().unwrap_or(0);
        let address = self.allocate_transient(Owner::Workgroup, bytes, at)?;
        Ok(*self.shared_blocks.insert(address))
    }

    /// A buffer's own address; or that of a table with the words of each descriptor, up to the last
    /// that is given.
    fn descriptors(&mut self, global: &Global, first: Binding) -> Result<Address, Stop> {
        let element = global.ty.without_arrays();
        let name = element
            .as_struct()
            .map_or(&global.name, |block| &block.name)
            .split('.')
            .next()
            .unwrap_or_default();
        let is_own = |binding: &Binding| Binding { element: 0, ..*binding } == first;
        let sampler_at = |binding| {
            (1..).zip(&self.samplers).find(|(_, given)| given.0 == binding).map_or(0, |(number, _)| number)
        };
        let mut given: Vec<(u32, Vec<u64>)> = Vec::new();
        let kind = match element {
            Type::Sampler { .. } => {
                let own = self.samplers.iter().filter(|sampler| is_own(&sampler.0));
                given.push((0, vec![0]));
                given.extend(own.map(|&(binding, _)| (binding.element, vec![sampler_at(binding)])));
                "sampler"
            }
            Type::Image(declared) | Type::SampledImage(declared) => {
                for (number, (binding, image, _)) in
                    (1..).zip(&self.images).filter(|(_, image)| is_own(&image.0))
                {
                    image.check(*declared).map_err(|fault| {
                        Stop::Unbound(format!("the image for `{name}` at {binding} {fault}"))
                    })?;
                    let sampler = matches!(element, Type::SampledImage(_)).then(|| sampler_at(*binding));
                    given.push((binding.element, [number].into_iter().chain(sampler).collect()));
                }
                "image"
            }
            _ => {
                let own = self.buffers.iter().filter(|(binding, _)| is_own(binding));
                given.extend(own.map(|(binding, address)| (binding.element, vec![address.0])));
                "buffer"
            }
        };
        given.retain(|&(element, _)| element == 0 || global.ty.as_array().is_some());
        let Some((last, words)) = given.last() else {
            return Err(Stop::Unbound(format!(
                "the shader uses the {kind} `{name}` at {first}, and none is given"
            )));
        };
        if global.ty.as_struct().is_some() {
            return Ok(Address(words[0]));
        }
        let stride = 8 * words.len() as u64;
        let table = self.allocate(Owner::Application, (u64::from(*last) + 1) * stride, Span::NONE)?;
        for (element, words) in given {
            for (n, word) in (0..).zip(words) {
                self.memory.write(0, table.plus(u64::from(element) * stride + 8 * n), 8, word.into());
            }
        }
        Ok(table)
    }

    fn start_workgroup(&mut self, workgroup: [u32; 3]) {
        (self.workgroup, self.finished, self.steps_left) = (workgroup, 0, self.dispatch.max_steps);
        for (address, layout, initial) in &self.transient {
            for lane in 0..if self.memory.owner(*address) == Owner::Invocation { self.lanes } else { 1 } {
                self.memory.clear(lane, *address);
                initialize(&mut self.memory, lane, *address, layout, initial);
            }
        }
    }

    fn local_id(&self, lane: usize) -> [u32; 3] {
        let (index, [across, down, _]) = (lane as u32, self.workgroup_size);
        [index % across, index / across % down, index / across / down]
    }

    /// The components of a built-in input, and zeros after them.
    pub(super) fn system_value(&self, built_in: BuiltIn, lane: usize) -> Option<[u64; 4]> {
        let vector = |[x, y, z]: [u32; 3]| [x.into(), y.into(), z.into(), 0];
        let scalar = |value: usize| [value as u64, 0, 0, 0];
        let size = self.dispatch.subgroup_size as usize;
        let (own, all) = (1u128 << (lane % size), u128::MAX >> (128 - size));
        let mask = |lanes: u128| [0, 32, 64, 96].map(|shift| u64::from(((lanes & all) >> shift) as u32));
        Some(match built_in {
            BuiltIn::NumWorkgroups => vector(self.dispatch.groups),
            BuiltIn::WorkgroupSize => vector(self.workgroup_size),
            BuiltIn::WorkgroupId => vector(self.workgroup),
            BuiltIn::LocalInvocationId => vector(self.local_id(lane)),
            BuiltIn::GlobalInvocationId => {
                let [group, extent, local] =
                    [self.workgroup, self.workgroup_size, self.local_id(lane)].map(vector);
                std::array::from_fn(|axis| group[axis] * extent[axis] + local[axis])
            }
            BuiltIn::LocalInvocationIndex => scalar(lane),
            BuiltIn::SubgroupSize => scalar(size),
            BuiltIn::NumSubgroups => scalar(self.lanes.div_ceil(size)),
            BuiltIn::SubgroupId => scalar(lane / size),
            BuiltIn::SubgroupLocalInvocationId => scalar(lane % size),
            BuiltIn::SubgroupEqMask => mask(own),
            BuiltIn::SubgroupLtMask => mask(own - 1),
            BuiltIn::SubgroupLeMask => mask(own | (own - 1)),
            BuiltIn::SubgroupGeMask => mask(!(own - 1)),
            BuiltIn::SubgroupGtMask => mask(!(own | (own - 1))),
            BuiltIn::GlobalOffset => vector(self.dispatch.global_offset),
            BuiltIn::WorkDim => {
                let last =
                    (1..3).rfind(|&axis| self.dispatch.groups[axis] > 1 || self.workgroup_size[axis] > 1);
                scalar(self.dispatch.dimensions.map_or(last.unwrap_or(0) + 1, |given| given as usize))
            }
            BuiltIn::DeviceIndex => scalar(0),
            _ => return None,
        })
    }

    pub(super) fn flush_printed(&mut self) {
        std::mem::take(&mut self.printed).values().for_each(|text| (self.print)(text));
    }

    /// Such as `invocation (3, 0, 0) of workgroup (1, 0, 0)`.
    pub(super) fn describe(&self, lane: usize) -> String {
        let triple = |[x, y, z]: [u32; 3]| format!("({x}, {y}, {z})");
        format!("invocation {} of workgroup {}", triple(self.local_id(lane)), triple(self.workgroup))
    }

    /// Keeps the first warning for each place.
    pub(super) fn warn(&mut self, at: Span, make: impl FnOnce(&Self) -> Diagnostic) {
        if !self.warnings.contains_key(&at) {
            let warning = make(self);
            self.warnings.insert(at, warning);
        }
    }

    /// Notes that a value has an effect, which is when it matters that it is undefined.
    pub(super) fn rely_on(&mut self, doubt: Doubt, user: &InstData, lane: usize) {
        let Some(index) = doubt.0.checked_sub(1) else { return };
        let read = self.inactive_reads[index as usize];
        self.warn(read.at, |this| {
            let warning = Diagnostic::warning(
                Code::InactiveLane,
                read.at,
                "this reads an inactive lane, and the undefined result is used",
            );
            let warning = if user.loc.span.is_none() {
                warning
            } else {
                warning.with_label(user.loc.span, "used here")
            };
            warning
                .with_note(read.explain(this.dispatch.subgroup_size))
                .with_note(format!("first in {}", this.describe(lane)))
        });
    }
}

fn initialize(memory: &mut Memory, lane: usize, address: Address, layout: &Layout, initial: &[u64]) {
    if !initial.is_empty() {
        let mut words = initial.iter();
        Pointer::to(address).each_word(layout, |at, size| {
            words.next().and_then(|&word| memory.write(lane, at, size, word.into()));
        });
    }
}

pub(super) fn unsupported(inst: &InstData, what: impl std::fmt::Display) -> Stop {
    Stop::Fault(Diagnostic::error(
        Code::Unsupported,
        inst.loc.span,
        format!("the interpreter does not support {what}"),
    ))
}
