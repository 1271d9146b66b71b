//! A draw on the device. The rasteriser's enumerations are in Vulkan's order, so each is its own number there.

use ash::vk;
use lanescope_driver::Error;
use lanescope_raster::record::Key;
use lanescope_raster::{Draw, Equation, Framebuffer, State, Topology};
use lanescope_vulkan::protocol::{
    self, Attribute, Command, FixedFunctions, GraphicsState, ImageShape, Shape,
};

use super::bind::{Copies, vulkan_format};
use super::{Device, pipeline};
use crate::{Context, Program};

pub(crate) fn draw(
    (device, programs, patch_vertices): (Device, &[Program<'_>], u32),
    (state, draw): (&State, &Draw<'_>),
    target: &mut Framebuffer,
    context: &mut Context<'_>,
) -> Result<(), Error> {
    let refusal = |what: &str| Error::Usage(format!("a draw on a device cannot have {what}"));
    if target.samples > 1 {
        return Err(refusal("several samples, since those cannot be copied to it"));
    }
    let (mut copies, places) =
        Copies::of(pipeline(programs)?, programs, context.resources).map_err(Error::Usage)?;
    let mut fixed = GraphicsState {
        topology: draw.topology as i32,
        patch_points: if draw.topology == Topology::PatchList { patch_vertices } else { 0 },
        samples: 1,
        fixed: FixedFunctions { primitive_restart: draw.restart.is_some(), ..fixed_functions(state) },
        ..GraphicsState::default()
    };
    let mut vertex_buffers = Vec::new();
    for (buffer, attribute) in (0..).zip(&draw.attributes) {
        let (Key::Location(location), Some(format)) = (attribute.key, vulkan_format(attribute.format)) else {
            return Err(refusal("an attribute in a format that Vulkan lacks"));
        };
        fixed.attributes.push(Attribute { location, format, buffer, offset: 0 });
        fixed.vertex_buffers.push((attribute.stride as u32, attribute.is_per_instance));
        vertex_buffers.push(copies.add(Shape::Buffer, attribute.bytes.to_vec()));
    }
    let widened = |&index: &u32| if Some(index) == draw.restart { u32::MAX } else { index }.to_le_bytes();
    let indices =
        draw.indices.map(|indices| copies.add(Shape::Buffer, indices.iter().flat_map(widened).collect()));

    let ([width, height], view) = (target.size, vk::ImageViewType::TYPE_2D.as_raw());
    let shape = |format, texel_bytes| {
        Shape::Image(ImageShape {
            format,
            texel_bytes,
            view,
            extent: [width, height, 1],
            layers: 1,
            levels: 1,
        })
    };
    target.colours.sort_by_key(|(location, _)| *location);
    let mut attachments = Vec::new();
    for (location, image) in &target.colours {
        let format =
            vulkan_format(image.format).ok_or_else(|| refusal("a colour in a format that Vulkan lacks"))?;
        fixed.colours.resize((*location).min(u8::MAX.into()) as usize, None);
        fixed.colours.push(Some(format));
        attachments.push(copies.add(shape(format, image.format.size() as u32), image.bytes.clone()));
    }
    if let Some((format, bytes)) = depths_and_stencils(target) {
        fixed.fixed.depth_stencil_format = Some(format.as_raw());
        attachments.push(copies.add(shape(format.as_raw(), 4), bytes));
    }
    if target.depth.is_none() {
        (fixed.fixed.depth_compare_op, fixed.fixed.depth_bounds) = (None, None);
    }
    copies.pipeline.state = fixed;

    let whole = [[0.0; 2], target.size.map(|side| side as f32), [0.0, 1.0]];
    let command = Command::Draw(protocol::Draw {
        size: target.size,
        viewport: state.viewport.map_or(whole, |it| [it.origin, it.size, it.depths]),
        attachments: attachments.clone(),
        vertex_buffers,
        indices,
        first: draw.first,
        count: draw.count,
        vertex_offset: draw.vertex_offset as i32,
        first_instance: draw.first_instance,
        instances: draw.instances,
    });
    let mut memory = device.run(&programs[0], copies, command, &mut |text| context.host.print(text))?;
    places.take_back(&mut memory, context.resources);
    let mut attached = attachments.into_iter().map(|index| std::mem::take(&mut memory[index]));
    target.colours.iter_mut().zip(&mut attached).for_each(|((_, image), bytes)| image.bytes = bytes);
    if let Some(bytes) = attached.next() {
        let (depths, stencils) = bytes.split_at(4 * width as usize * height as usize);
        let depths = || depths.as_chunks().0.iter().map(|&bits| f32::from_le_bytes(bits)).collect();
        target.depth.iter_mut().for_each(|depth| depth.values = depths());
        target.stencil.iter_mut().for_each(|stencil| *stencil = stencils.to_vec());
    }
    Ok(())
}

/// Depths are floats on the device, whatever their format is here.
fn depths_and_stencils(target: &Framebuffer) -> Option<(vk::Format, Vec<u8>)> {
    let mut bytes: Vec<_> =
        target.depth.iter().flat_map(|it| &it.values).flat_map(|it| it.to_le_bytes()).collect();
    let Some(stencils) = &target.stencil else {
        return target.depth.as_ref().map(|_| (vk::Format::D32_SFLOAT, bytes));
    };
    bytes.resize(4 * stencils.len(), 0);
    bytes.extend(stencils);
    Some((vk::Format::D32_SFLOAT_S8_UINT, bytes))
}

fn fixed_functions(state: &State) -> FixedFunctions {
    let (depth, blend) = (&state.depth, &state.blend);
    let equation = |it: Equation| [it.source as i32, it.destination as i32, it.op as i32];
    let stencil = state.stencil.map(|face| protocol::Stencil {
        fail_op: face.fail as i32,
        pass_op: face.pass as i32,
        depth_fail_op: face.depth_fail as i32,
        compare_op: face.compare as i32,
        compare_mask: face.compare_mask.into(),
        write_mask: face.write_mask.into(),
        reference: face.reference.into(),
    });
    FixedFunctions {
        rasterizer_discard: state.discards_primitives,
        depth_clamp: depth.clamps,
        polygon_mode: state.polygon_mode as i32,
        cull_mode: u32::from(state.culls_front) | u32::from(state.culls_back) << 1,
        front_face: state.is_front_clockwise.into(),
        depth_bias: depth.bias.is_enabled.then_some([
            depth.bias.constant,
            depth.bias.clamp,
            depth.bias.slope,
        ]),
        line_width: state.line_width,
        alpha_to_coverage: state.alpha_to_coverage,
        depth_compare_op: depth.tests.then_some(depth.compare as i32),
        depth_write: depth.writes,
        depth_bounds: depth.tests_bounds.then_some(depth.bounds),
        stencil: state.tests_stencil.then_some(stencil),
        blend: blend.is_enabled.then(|| [blend.colour, blend.alpha].map(equation)),
        blend_constants: blend.constant,
        logic_op: blend.has_logic_op.then_some(blend.logic_op.into()),
        color_write_mask: blend.write_mask.into(),
        ..FixedFunctions::default()
    }
}
