//! Fills the slots of an interface from an application's resources, or says what is missing.

use lanescope_ir::layout::{Layouts, MatrixLayout};
use lanescope_ir::{Space, Stage, Type, public_name};
use lanescope_resources::{Argument, Binding, Dispatch, Image, Resources, Stop};

use crate::interface::{Interface, MAX_BUFFER_BYTES, Slot, Source, texel_format};

/// It has the resources to itself, since its words point into them.
pub(crate) struct Bindings<'a> {
    resources: &'a mut Resources,
    words: Vec<u64>,
    /// Arrays of descriptors and the values of arguments.
    owned: Vec<Vec<u64>>,
    /// The images whose format is not the code's, in that format, and whether the code can write them.
    converted: Vec<(Binding, Image, bool)>,
}

fn buffer(bytes: &mut [u8]) -> Vec<u64> {
    vec![bytes.as_mut_ptr() as u64, bytes.len() as u64]
}

fn pair(low: u32, high: u32) -> u64 {
    u64::from(low) | u64::from(high) << 32
}

/// As the interpreter names it.
fn name_of(slot: &Slot) -> &str {
    public_name(slot.ty.as_struct().map_or(&slot.name, |block| &block.name))
}

impl<'a> Bindings<'a> {
    pub(crate) fn new(
        interface: &Interface,
        dispatch: Dispatch,
        resources: &'a mut Resources,
        printer: [u64; 2],
    ) -> Result<Bindings<'a>, Stop> {
        check_launch(interface, dispatch, resources).map_err(Stop::Unbound)?;
        let mut bindings =
            Bindings { resources, words: Vec::new(), owned: Vec::new(), converted: Vec::new() };
        for slot in &interface.slots {
            let words = match slot.source {
                // Each dispatch has its own.
                Source::Buffer(own) if own.is_of_pipeline() && !slot.is_array => Ok(vec![0; 2]),
                Source::Buffer(first) | Source::Image(first) | Source::Sampler(first) => {
                    bindings.descriptors(slot, first)
                }
                Source::PushConstants => match &mut bindings.resources.push_constants {
                    Some(bytes) => block(slot, bytes, "the push constants"),
                    None => Err("the shader reads push constants, and none are given".into()),
                },
                Source::Argument(index) => bindings.argument(index, &slot.ty),
                Source::Uniform | Source::Input(_) | Source::Output(_) => {
                    Ok(bindings.resources.streams.get_mut(&slot.name).map_or_else(
                        || vec![slot.initial.as_ptr() as u64, slot.initial.len() as u64],
                        |bytes| buffer(bytes),
                    ))
                }
                Source::Launch => {
                    let [x, y, z] = dispatch.global_offset;
                    let last =
                        (1..3).rfind(|&axis| dispatch.groups[axis] > 1 || interface.workgroup_size[axis] > 1);
                    Ok(vec![pair(x, y), pair(z, dispatch.dimensions.unwrap_or(last.unwrap_or(0) as u32 + 1))])
                }
                Source::Printer => Ok(printer.into()),
                Source::Regions => {
                    let all = bindings.resources.buffers.values_mut().flat_map(|bytes| buffer(bytes));
                    let table: Vec<_> = [0, 0].into_iter().chain(all).collect();
                    Ok(bindings.own(table.len() as u64 / 2, table))
                }
                Source::Steps => Ok(vec![dispatch.max_steps]),
            };
            bindings.words.extend(words.map_err(Stop::Unbound)?);
        }
        Ok(bindings)
    }

    pub(crate) fn words(&self) -> &[u64] {
        &self.words
    }

    /// Gives the images what was written to their copies.
    pub(crate) fn finish(self) {
        for (binding, copy, _) in self.converted.iter().filter(|converted| converted.2) {
            self.resources.images.entry(*binding).and_modify(|image| *image = copy.converted(image.format));
        }
    }

    /// A pointer to some words, and a size.
    fn own(&mut self, size: u64, mut words: Vec<u64>) -> Vec<u64> {
        let descriptor = vec![words.as_mut_ptr() as u64, size];
        self.owned.push(words);
        descriptor
    }

    fn descriptors(&mut self, slot: &Slot, first: Binding) -> Result<Vec<u64>, String> {
        const MAX_ELEMENTS: u32 = 1 << 20;
        let all = first..=Binding { element: if slot.is_array { MAX_ELEMENTS } else { 0 }, ..first };
        let (kind, last) = match slot.source {
            Source::Buffer(_) => {
                ("buffer", self.resources.buffers.range(all).next_back().map(|given| given.0.element))
            }
            Source::Image(_) => {
                ("image", self.resources.images.range(all).next_back().map(|given| given.0.element))
            }
            _ => (
                "sampler",
                Some(self.resources.samplers.range(all).next_back().map_or(0, |given| given.0.element)),
            ),
        };
        let stand_in = match slot.source {
            Source::Buffer(_) | Source::Image(_) if slot.is_array => {
                self.descriptor(slot, Binding { element: Binding::ANY_ELEMENT, ..first })?
            }
            _ => Vec::new(),
        };
        let last = last.max((!stand_in.is_empty()).then_some(Binding::STAND_INS - 1)).ok_or_else(|| {
            format!("the shader uses the {kind} `{}` at {first}, and none is given", name_of(slot))
        })?;
        let mut words = Vec::new();
        for element in 0..=last {
            let own = self.descriptor(slot, Binding { element, ..first })?;
            words.extend(if own.is_empty() { &stand_in } else { &own });
            words.resize((element as usize + 1) * slot.source.descriptor_bytes() as usize / 8, 0);
        }
        Ok(if slot.is_array { self.own(u64::from(last) + 1, words) } else { words })
    }

    /// Empty for an element of an array that is not given.
    fn descriptor(&mut self, slot: &Slot, binding: Binding) -> Result<Vec<u64>, String> {
        let [filter, wrap] = self.resources.samplers.get(&binding).copied().unwrap_or_default().words();
        let sampler = pair(filter, wrap);
        let Some(declared) = slot.ty.as_image() else {
            return match (slot.source, self.resources.buffers.get_mut(&binding)) {
                (Source::Sampler(_), _) => Ok(vec![sampler]),
                (_, Some(bytes)) => block(slot, bytes, &format!("the buffer at {binding}")),
                _ => Ok(Vec::new()),
            };
        };
        let Some(mut image) = self.resources.images.get_mut(&binding) else { return Ok(Vec::new()) };
        let fault = |fault| format!("the image for `{}` at {binding} {fault}", name_of(slot));
        image.check(declared).map_err(fault)?;
        let format = texel_format(declared);
        if (image.bytes.len() / image.format.size() * format.size()) as u64 > MAX_BUFFER_BYTES {
            return Err(fault(format!("takes more than {MAX_BUFFER_BYTES} bytes")));
        }
        if image.format != format {
            self.converted.push((binding, image.converted(format), declared.storage));
            image = &mut self.converted.last_mut().expect("it was just added").1;
        }
        let [width, height, depth] = image.extent;
        let levels = if declared.multisampled { image.samples } else { image.levels };
        Ok([buffer(&mut image.bytes), vec![pair(width, height), pair(depth, levels), sampler]].concat())
    }

    fn argument(&mut self, index: u32, ty: &Type) -> Result<Vec<u64>, String> {
        let (space, data) = ty.as_pointer().map_or((None, ty), |to| (Some(to.space), &to.pointee));
        let size = Layouts::default().of(data).size;
        let given = self.resources.buffers.get_mut(&Binding::argument(index));
        Ok(match (space, given, self.resources.arguments.get(&index)) {
            (Some(Space::Global | Space::Constant), Some(bytes), _) => buffer(bytes),
            (Some(Space::Global | Space::Constant), _, Some(Argument::Null)) => vec![0; 2],
            (Some(Space::Shared), _, Some(&Argument::Local(size))) => vec![0, size],
            (None | Some(Space::Function), Some(bytes), _) if bytes.len() as u64 >= size => buffer(bytes),
            (None, _, Some(Argument::Value(value))) if value.ty() == ty => {
                let width = ty
                    .scalar()
                    .map_or(8, |scalar| if scalar.is_bool() { 32 } else { usize::from(scalar.bits) });
                let mut words = vec![0; size.div_ceil(8) as usize];
                for (n, bits) in value.components().unwrap_or_default().iter().enumerate() {
                    words[n * width / 64] |= bits << (n * width % 64);
                }
                self.own(size, words)
            }
            _ => return Err(Argument::wanted(index, ty, size)),
        })
    }
}

fn block(slot: &Slot, bytes: &mut [u8], what: &str) -> Result<Vec<u64>, String> {
    let (size, needed) =
        (bytes.len() as u64, Layouts::default().of(&slot.ty).extent(MatrixLayout::default()));
    match size {
        _ if size < needed => {
            Err(format!("`{}` needs {needed} bytes, and {size} are given as {what}", name_of(slot)))
        }
        ..=MAX_BUFFER_BYTES => Ok(buffer(bytes)),
        _ => Err(format!("native code takes up to {MAX_BUFFER_BYTES} bytes, and {size} are given as {what}")),
    }
}

fn check_launch(interface: &Interface, dispatch: Dispatch, resources: &Resources) -> Result<(), String> {
    let has_workgroups = matches!(interface.stage, Stage::Compute | Stage::Kernel);
    if has_workgroups && dispatch.local.is_some_and(|given| given != interface.workgroup_size) {
        let [x, y, z] = interface.workgroup_size;
        return Err(format!("the entry point requires a workgroup size of {x},{y},{z}"));
    }
    resources.check_arguments(
        interface.slots.iter().filter(|slot| matches!(slot.source, Source::Argument(_))).count(),
    )
}
