//! Gives each descriptor of a pipeline its part of a run's resources.

use ash::vk::{self, DescriptorType as Kind, ImageViewType as View};
use indexmap::IndexMap;
use lanescope_ir::{Border, Dim, Filter, ImageType, Type, Wrap};
use lanescope_resources::{Binding, Encoding, Image, Resources, Sampler, TexelFormat};
use lanescope_vulkan::protocol::{self, Bound, Command, ImageShape, Memory, Pipeline, Run, Shape};

use crate::Program;

/// All of a [`Run`] but its command.
pub(super) struct Copies {
    pub pipeline: Pipeline,
    memory: Vec<Memory>,
    bindings: Vec<Bound>,
    push_constants: Vec<u8>,
}

/// Where the first memories came from, in order: each binding, and whether it is among the images; and then
/// whether a shader can write it.
#[derive(Default)]
pub(super) struct Places(IndexMap<(Binding, bool), bool>);

impl Places {
    pub(super) fn take_back(&self, memory: &mut [Vec<u8>], resources: &mut Resources) {
        for ((&(binding, is_image), _), bytes) in
            self.0.iter().zip(memory).filter(|((_, is_writable), _)| **is_writable)
        {
            let place = match is_image {
                true => resources.images.get_mut(&binding).map(|image| &mut image.bytes),
                false => resources.buffers.get_mut(&binding),
            };
            place.into_iter().for_each(|place| *place = std::mem::take(bytes));
        }
    }
}

impl Copies {
    /// An element of an array that is given nothing has the array's stand-in, or else its first element.
    pub(super) fn of(
        pipeline: Pipeline,
        programs: &[Program<'_>],
        resources: &Resources,
    ) -> Result<(Copies, Places), String> {
        let mut push_constants = resources.push_constants.clone().unwrap_or_default();
        if pipeline.push_constant_bytes > 0 && resources.push_constants.is_none() {
            return Err("the shader reads push constants, and none are given".into());
        }
        push_constants.resize(pipeline.push_constant_bytes as usize, 0);
        let (mut memory, mut bindings, mut places) = (Vec::new(), Vec::new(), Places::default());
        for (index, descriptor) in pipeline.descriptors.iter().enumerate() {
            let (first, kind) =
                (Binding::new(descriptor.set, descriptor.binding), Kind::from_raw(descriptor.kind));
            let declared = programs.iter().find_map(|program| program.declared(first));
            let (image_type, is_image) = (declared.and_then(Type::as_image), !is_buffer(kind)?);
            for element in 0..descriptor.count {
                let candidates =
                    [element, Binding::ANY_ELEMENT, 0].map(|element| Binding { element, ..first });
                let mut bound = Bound { descriptor: index, element, memory: None, sampler: None };
                if kind != Kind::SAMPLER {
                    let is_given = |it: &Binding| {
                        if is_image {
                            resources.images.contains_key(it)
                        } else {
                            resources.buffers.contains_key(it)
                        }
                    };
                    let what = if is_image { "image" } else { "buffer" };
                    let given = candidates.into_iter().find(is_given);
                    let given = given.ok_or_else(|| format!("no {what} is given for {}", candidates[0]))?;
                    let is_writable = matches!(
                        kind,
                        Kind::STORAGE_BUFFER | Kind::STORAGE_IMAGE | Kind::STORAGE_TEXEL_BUFFER
                    );
                    let (place, known) = places.0.insert_full((given, is_image), is_writable);
                    if known.is_none() {
                        memory.push(match image_type.filter(|_| is_image) {
                            Some(declared) => image(&resources.images[&given], declared)
                                .map_err(|fault| format!("the image at {given} {fault}"))?,
                            None if is_image => {
                                return Err(format!("{given} is used as two kinds of descriptor"));
                            }
                            None => Memory { shape: Shape::Buffer, bytes: resources.buffers[&given].clone() },
                        });
                    }
                    bound.memory = Some(place);
                }
                if matches!(kind, Kind::SAMPLER | Kind::COMBINED_IMAGE_SAMPLER) {
                    let given = candidates.iter().find_map(|it| resources.samplers.get(it)).copied();
                    let compares = matches!(declared, Some(Type::Sampler { compare: true }))
                        || image_type.is_some_and(|image| image.depth);
                    let is_integer = image_type.is_some_and(|image| image.scalar.is_int());
                    bound.sampler = Some(sampler(given.unwrap_or_default(), compares, is_integer));
                }
                bindings.push(bound);
            }
        }
        Ok((Copies { pipeline, memory, bindings, push_constants }, places))
    }

    /// Returns its index.
    pub(super) fn add(&mut self, shape: Shape, bytes: Vec<u8>) -> usize {
        self.memory.push(Memory { shape, bytes });
        self.memory.len() - 1
    }

    pub(super) fn into_run(self, command: Command) -> Run {
        let Copies { pipeline, memory, bindings, push_constants } = self;
        Run { pipeline, memory, bindings, push_constants, command }
    }
}

fn is_buffer(kind: Kind) -> Result<bool, String> {
    match kind {
        Kind::ACCELERATION_STRUCTURE_KHR => Err("a run on a device has no acceleration structures".into()),
        Kind::INPUT_ATTACHMENT => Err("a run on a device has no input attachments".into()),
        _ => Ok(matches!(kind, Kind::UNIFORM_BUFFER | Kind::STORAGE_BUFFER)),
    }
}

/// The first of Vulkan's formats whose texels are packed like this.
pub(super) fn vulkan_format(format: TexelFormat) -> Option<i32> {
    let is_it =
        |&raw: &i32| TexelFormat::of_vulkan(&format!("{:?}", vk::Format::from_raw(raw))) == Some(format);
    (1..=vk::Format::E5B9G9R9_UFLOAT_PACK32.as_raw()).find(is_it)
}

/// An error is to follow the image's name.
fn image(image: &Image, declared: ImageType) -> Result<Memory, String> {
    image.check(declared)?;
    if declared.multisampled {
        return Err("has several samples, and those cannot be copied to a device".into());
    }
    // A depth beside a stencil is sampled as a float.
    let has_format = vulkan_format(image.format).is_some() || declared.storage || image.format.is_integer();
    let floats = TexelFormat::plain(Encoding::Float, 32, if image.format.bits_of(1) == 0 { 1 } else { 4 });
    let image = if has_format { image } else { &image.converted(floats) };
    let format = match vulkan_format(image.format).map(vk::Format::from_raw) {
        // Only a format of depths can be compared with a reference.
        Some(vk::Format::R32_SFLOAT) if declared.depth => vk::Format::D32_SFLOAT,
        Some(vk::Format::R16_UNORM) if declared.depth => vk::Format::D16_UNORM,
        format => format.ok_or("has a format that Vulkan lacks")?,
    };
    let ([width, height, depth], format) = (image.extent, format.as_raw());
    let (view, extent, layers) = match (declared.dim, declared.arrayed) {
        (Dim::Buffer, _) => {
            return Ok(Memory { shape: Shape::TexelBuffer(format), bytes: image.bytes.clone() });
        }
        (Dim::D1, false) => (View::TYPE_1D, image.extent, 1),
        (Dim::D1, true) => (View::TYPE_1D_ARRAY, [width, 1, 1], height),
        (Dim::D3, _) => (View::TYPE_3D, image.extent, 1),
        (Dim::Cube, false) => (View::CUBE, [width, height, 1], depth),
        (Dim::Cube, true) => (View::CUBE_ARRAY, [width, height, 1], depth),
        (_, false) => (View::TYPE_2D, image.extent, 1),
        (_, true) => (View::TYPE_2D_ARRAY, [width, height, 1], depth),
    };
    let (texel_bytes, view) = (image.format.size() as u32, view.as_raw());
    if image.bytes.len() < image.level_bytes(image.levels - 1, declared.dim).end {
        return Err("has fewer bytes than texels".into());
    }
    let shape = ImageShape { format, texel_bytes, view, extent, layers, levels: image.levels };
    Ok(Memory { shape: Shape::Image(shape), bytes: image.bytes.clone() })
}

fn sampler(sampler: Sampler, compares: bool, is_integer: bool) -> protocol::Sampler {
    use vk::SamplerAddressMode as Mode;
    // Nearest is 0 and linear is 1, as a filter and as a mode between levels.
    let filter = |filter| i32::from(filter == Filter::Linear && !is_integer);
    let address = |wrap| match wrap {
        Wrap::Repeat => Mode::REPEAT,
        Wrap::Mirror => Mode::MIRRORED_REPEAT,
        Wrap::Clamp => Mode::CLAMP_TO_EDGE,
        Wrap::Border => Mode::CLAMP_TO_BORDER,
        Wrap::MirrorOnce => Mode::MIRROR_CLAMP_TO_EDGE,
    };
    let border = match sampler.border {
        Border::TransparentBlack => vk::BorderColor::FLOAT_TRANSPARENT_BLACK,
        Border::OpaqueBlack => vk::BorderColor::FLOAT_OPAQUE_BLACK,
        Border::OpaqueWhite => vk::BorderColor::FLOAT_OPAQUE_WHITE,
    };
    protocol::Sampler {
        mag_filter: filter(sampler.magnify),
        min_filter: filter(sampler.minify),
        mipmap_mode: filter(sampler.mipmap),
        address_modes: sampler.wrap.map(|wrap| address(wrap).as_raw()),
        // Each border of integers follows that of floats.
        border_color: border.as_raw() + i32::from(is_integer),
        compare_op: compares.then_some(sampler.compare as i32),
        lod_range: sampler.lod_range.map(|steps| f32::from(steps) / Sampler::LOD_STEPS),
        unnormalized_coordinates: sampler.is_unnormalised,
    }
}
