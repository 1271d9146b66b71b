//! Where each variable and each of the application's resources lies in memory.

use std::collections::BTreeMap;
use std::rc::Rc;

use lanescope_ir::layout::Layout;
use lanescope_ir::{Function, Global, Name, Space, Type};
use lanescope_resources::{Argument, Binding, Image, Resources, Sampler, Stop, stream_name};
use lanescope_source::{Code, Diagnostic, Span};
use rustc_hash::FxHashMap;

use crate::frame::{Frame, Plan, Taint, Word};
use crate::machine::Machine;
use crate::memory::{Address, Memory, Origin, Owner};
use crate::undefined::Cause;

/// For the values and variables of one workgroup.
const MAX_BYTES: u64 = 2 << 30;

/// An input or an output: each lane's variable, and the array with an element for each vertex or pixel.
#[derive(Clone)]
pub(crate) struct Stream {
    pub variable: Address,
    pub array: Address,
    pub element: Rc<Layout>,
}

/// It is complete once each function has its frame.
#[derive(Clone, Default)]
pub(crate) struct Variables {
    pub buffers: BTreeMap<Binding, Address>,
    pub arguments: BTreeMap<u32, Argument>,
    push_constants: Option<Address>,
    /// A handle is a number from 1 among these, or among the samplers. An image's bytes are in memory.
    pub images: Vec<(Binding, Image, Address)>,
    pub samplers: Vec<(Binding, Sampler)>,
    streams: BTreeMap<Name, Address>,
    pub inputs: Vec<Stream>,
    pub outputs: Vec<Stream>,
    pub globals: FxHashMap<Name, Address>,
    shared_blocks: Option<Address>,
    /// What each workgroup starts afresh, with its initial bytes if those are not zeros.
    transient: Vec<(Address, Rc<[u8]>)>,
    bytes_used: u64,
}

impl Variables {
    pub(crate) fn address_of(&self, global: &Name) -> Option<Address> {
        self.globals.get(global).copied()
    }

    pub(crate) fn new(resources: &Resources, memory: &mut Memory) -> Variables {
        let mut variables = Variables {
            arguments: resources.arguments.clone(),
            samplers: resources.samplers.clone().into_iter().collect(),
            push_constants: resources
                .push_constants
                .as_ref()
                .map(|bytes| memory.copy_in(Origin::PushConstants, bytes)),
            ..Variables::default()
        };
        for (&binding, bytes) in &resources.buffers {
            variables.buffers.insert(binding, memory.copy_in(Origin::Buffer(binding), bytes));
        }
        for (&binding, image) in &resources.images {
            let address = memory.copy_in(Origin::Image(binding), &image.bytes);
            variables.images.push((binding, Image { bytes: Vec::new(), ..*image }, address));
        }
        for (name, bytes) in &resources.streams {
            variables.streams.insert(name.clone(), memory.copy_in(Origin::Stream(name.clone()), bytes));
        }
        variables
    }

    /// Leaves the variables that it has so far out of each later reset.
    pub(crate) fn forget_transient(&mut self) {
        self.transient.clear();
    }
}

impl Machine {
    /// Gives the buffers, images and streams that the machine was made with the contents that they have now.
    pub fn copy_results_to(&self, resources: &mut Resources) {
        for (origin, bytes) in self.memory.allocations() {
            let given = match origin {
                Origin::Buffer(binding) => resources.buffers.get_mut(binding),
                Origin::Image(binding) => resources.images.get_mut(binding).map(|image| &mut image.bytes),
                Origin::Stream(name) => resources.streams.get_mut(name),
                _ => None,
            };
            given.into_iter().for_each(|given| bytes.clone_into(given));
        }
    }

    /// Also gives a place to each variable that the function uses.
    pub(crate) fn new_frame(&mut self, func: &Function) -> Result<Frame, Stop> {
        let plan = Plan::new(func, &mut self.layouts, self.grid.lanes);
        self.spend((plan.words as u64).saturating_mul(size_of::<Word>() as u64), func.span)?;
        let mut addresses = Vec::new();
        for &value in plan.fixed.iter().filter(|&&value| func.as_constant(value).is_none()) {
            let origin = || Origin::Variable { function: func.name.clone(), pointer: value };
            addresses.push(match func.as_global(value) {
                Some(global) => self.global(global, func.span)?,
                None => {
                    let address =
                        self.allocate(origin(), Owner::Invocation, plan.layout(value).size, func.span)?;
                    self.starts_undefined(address)
                }
            });
        }
        let undefined = if self.is_checked { self.causes.taint(Cause::Constant) } else { Taint::NONE };
        Ok(plan.into_frame(func, &mut self.layouts, &addresses, undefined))
    }

    /// Such memory holds zeros here, and a checked run reports what relies on that.
    pub(crate) fn starts_undefined(&mut self, address: Address) -> Address {
        if self.is_checked {
            self.memory.track_writes(address);
        }
        address
    }

    fn spend(&mut self, bytes: u64, at: Span) -> Result<(), Diagnostic> {
        self.variables.bytes_used = self.variables.bytes_used.saturating_add(bytes);
        if self.variables.bytes_used <= MAX_BYTES {
            return Ok(());
        }
        let limit = MAX_BYTES >> 30;
        Err(Diagnostic::error(
            Code::RunFailed,
            at,
            format!("a workgroup's values and variables need more than the interpreter's {limit} GiB"),
        ))
    }

    fn allocate(&mut self, origin: Origin, owner: Owner, size: u64, at: Span) -> Result<Address, Diagnostic> {
        let copies = if owner == Owner::Invocation { self.grid.lanes } else { 1 };
        self.spend(size.saturating_mul(copies as u64), at)?;
        Ok(self.memory.allocate(origin, owner, size as usize, copies))
    }

    /// Shared memory, which each workgroup finds as zeros.
    pub(crate) fn allocate_shared(
        &mut self,
        origin: Origin,
        size: u64,
        at: Span,
    ) -> Result<Address, Diagnostic> {
        let address = self.allocate(origin, Owner::Workgroup, size, at)?;
        self.variables.transient.push((address, Rc::default()));
        Ok(address)
    }

    fn global(&mut self, global: &Global, at: Span) -> Result<Address, Stop> {
        if let Some(&address) = self.variables.globals.get(&global.name) {
            return Ok(address);
        }
        let stream = self.variables.streams.get(stream_name(global)).copied();
        let address = match (Binding::among_resources(global), global.space, stream) {
            (Some(binding), ..) => self.descriptors(global, binding)?,
            (_, Space::PushConstant, _) => self
                .variables
                .push_constants
                .ok_or_else(|| Stop::Unbound("the shader reads push constants, and none are given".into()))?,
            (_, Space::Handle, Some(uniform)) => uniform,
            (_, space @ (Space::Input | Space::Output), Some(array)) => {
                let stream = Stream {
                    variable: self.variable_for(global, at)?,
                    array,
                    element: self.layouts.of(&global.ty),
                };
                let streams = if space == Space::Input {
                    &mut self.variables.inputs
                } else {
                    &mut self.variables.outputs
                };
                streams.push(stream.clone());
                stream.variable
            }
            _ if global.overlays_shared_memory() => self.shared_blocks(at)?,
            _ => self.variable_for(global, at)?,
        };
        self.variables.globals.insert(global.name.clone(), address);
        Ok(address)
    }

    /// Memory for a global that the application does not give.
    fn variable_for(&mut self, global: &Global, at: Span) -> Result<Address, Diagnostic> {
        let owner = match global.space {
            Space::Shared => Owner::Workgroup,
            Space::Global | Space::Constant => Owner::Application,
            _ => Owner::Invocation,
        };
        let size = self.layouts.of(&global.ty).capacity();
        let address = self.allocate(Origin::Global(global.name.clone()), owner, size, at)?;
        let initial = global.initializer.as_ref().map(|initial| self.layouts.bytes_of(&global.ty, initial));
        // A probe's own input is one that the run does not use, and so was not given.
        let is_missing = self.is_probe && global.space == Space::Input;
        if is_missing
            || initial.is_none() && matches!(global.space, Space::Shared | Space::Private | Space::Output)
        {
            self.starts_undefined(address);
        }
        match owner {
            Owner::Application => self.memory.reset(0, address, &initial.unwrap_or_default()),
            _ => self.variables.transient.push((address, initial.unwrap_or_default().into())),
        }
        Ok(address)
    }

    /// The memory that all shared blocks lie in.
    fn shared_blocks(&mut self, at: Span) -> Result<Address, Diagnostic> {
        if let Some(known) = self.variables.shared_blocks {
            return Ok(known);
        }
        let globals = self.program.module.functions.values().flat_map(|func| func.used_globals());
        let blocks: Vec<_> = globals.filter(|global| global.overlays_shared_memory()).collect();
        let is_zeroed = blocks.iter().any(|block| block.initializer.is_some());
        let bytes = blocks.iter().map(|block| self.layouts.of(&block.ty).capacity()).max().unwrap_or(0);
        let address = self.allocate_shared(Origin::SharedBlocks, bytes, at)?;
        if !is_zeroed {
            self.starts_undefined(address);
        }
        Ok(*self.variables.shared_blocks.insert(address))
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
            (1..)
                .zip(&self.variables.samplers)
                .find(|(_, given)| given.0 == binding)
                .map_or(0, |(number, _)| number)
        };
        let mut given: Vec<(u32, Vec<u64>)> = Vec::new();
        let kind = match element {
            Type::Sampler { .. } => {
                let own = self.variables.samplers.iter().filter(|sampler| is_own(&sampler.0));
                given.push((0, vec![0]));
                given.extend(own.map(|&(binding, _)| (binding.element, vec![sampler_at(binding)])));
                "sampler"
            }
            Type::Image(declared) | Type::SampledImage(declared) => {
                for (number, (binding, image, _)) in
                    (1..).zip(&self.variables.images).filter(|(_, image)| is_own(&image.0))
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
                let own = self.variables.buffers.iter().filter(|(binding, _)| is_own(binding));
                given.extend(own.map(|(binding, address)| (binding.element, vec![address.0])));
                "buffer"
            }
        };
        given.retain(|&(element, _)| element == 0 || global.ty.as_array().is_some());
        if let Some((_, stand_in)) = given.pop_if(|(element, _)| *element == Binding::ANY_ELEMENT) {
            // The descriptors that are given come later, and so replace it.
            given.splice(..0, (0..Binding::STAND_INS).map(|element| (element, stand_in.clone())));
        }
        let Some((last, words)) = given.iter().max_by_key(|(element, _)| *element) else {
            return Err(Stop::Unbound(format!(
                "the shader uses the {kind} `{name}` at {first}, and none is given"
            )));
        };
        if global.ty.as_struct().is_some() {
            return Ok(Address(words[0]));
        }
        let stride = 8 * words.len() as u64;
        let table = self.allocate(
            Origin::Descriptors(first),
            Owner::Application,
            (u64::from(*last) + 1) * stride,
            Span::NONE,
        )?;
        for (element, words) in given {
            for (n, word) in (0..).zip(words) {
                self.memory.write(0, table.plus(u64::from(element) * stride + 8 * n), 8, word.into());
            }
        }
        Ok(table)
    }

    /// Gives shared memory and each lane's globals their initial contents.
    pub(crate) fn reset_variables(&mut self) {
        for (address, initial) in &self.variables.transient {
            let copies = if self.memory.owner(*address) == Owner::Invocation { self.grid.lanes } else { 1 };
            (0..copies).for_each(|lane| self.memory.reset(lane, *address, initial));
        }
    }
}
