//! Shader info and summaries as plain text, which leaves out what is empty or false.

use std::fmt::{self, Display, Formatter};

use super::resources::{Field, Resource, public_name};
use super::summary::Access;
use super::{Effects, EntryInfo, Interface, ShaderInfo, Summary};

fn row<T: Display>(f: &mut Formatter<'_>, label: &str, items: impl IntoIterator<Item = T>) -> fmt::Result {
    let items: Vec<_> = items.into_iter().map(|item| item.to_string()).collect();
    if items.is_empty() { Ok(()) } else { writeln!(f, "  {label}: {}", items.join(", ")) }
}

fn those_that_hold<'a>(facts: &'a [(bool, &'a str)]) -> impl Iterator<Item = &'a str> {
    facts.iter().filter(|fact| fact.0).map(|fact| fact.1)
}

fn non_zero<T: Default + PartialEq>(count: T) -> Option<T> {
    (count != T::default()).then_some(count)
}

impl Display for ShaderInfo {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str(&self.entry_points.iter().map(ToString::to_string).collect::<Vec<_>>().join("\n"))
    }
}

impl Display for EntryInfo {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(f, "entry point {} ({})", self.name, self.stage)?;
        let open = if self.workgroup_size_is_specializable { " (specializable)" } else { "" };
        row(f, "workgroup size", self.workgroup_size.map(|[x, y, z]| format!("{x} x {y} x {z}{open}")))?;
        let mode = |(name, literals): (&String, &Vec<u32>)| {
            literals.iter().fold(name.clone(), |text, n| format!("{text} {n}"))
        };
        row(f, "declares", self.execution_modes.iter().map(mode))?;
        row(f, "advanced blending", &self.blend_equations)?;
        let laid_out = if self.shared_memory_has_layout { ", in blocks" } else { "" };
        let zeroed = if self.zeroes_shared_memory { ", zeroed" } else { "" };
        row(
            f,
            "shared memory",
            non_zero(self.shared_bytes).map(|bytes| format!("{bytes} bytes{laid_out}{zeroed}")),
        )?;
        row(f, "task payload", non_zero(self.task_payload_bytes).map(|bytes| format!("{bytes} bytes")))?;
        row(f, "pointers", self.pointer_bits.map(|bits| format!("{bits} bits")))?;
        write!(f, "{}{}", self.interface, self.effects)?;
        let needs = [
            (
                self.needs_helper_lanes,
                if self.needs_all_helper_lanes { "all helper lanes" } else { "helper lanes" },
            ),
            (self.is_bindless, "bindless descriptors"),
            (self.uses_barycentrics, "barycentrics"),
            (self.needs_full_quads, "full quads"),
            (self.uses_sample_shading, "sample shading"),
            (self.uses_framebuffer_fetch, "framebuffer fetch"),
            (self.interface.uses_dual_source_blend, "dual-source blending"),
        ];
        row(f, "needs", those_that_hold(&needs))?;
        row(f, "instructions", [self.instructions])?;
        self.resources.iter().try_for_each(|resource| write!(f, "{resource}"))?;
        if let Some(block) = &self.push_constants {
            writeln!(f, "  push constants: {}, {} bytes", block.name, block.size)?;
            layout(f, &block.members, 0)?;
        }
        self.specialization_constants.iter().try_for_each(|constant| {
            writeln!(
                f,
                "  specialization constant {}: {}: {} = {}",
                constant.id, constant.name, constant.ty, constant.default
            )
        })
    }
}

impl Display for Interface {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        for (label, locations) in [
            ("inputs read", &self.inputs_read),
            ("outputs written", &self.outputs_written),
            ("outputs read back", &self.outputs_read),
            ("inputs indexed dynamically", &self.inputs_indexed_dynamically),
            ("outputs indexed dynamically", &self.outputs_indexed_dynamically),
            ("16-bit inputs", &self.inputs_16bit),
            ("16-bit outputs", &self.outputs_16bit),
            ("64-bit inputs", &self.inputs_64bit),
            ("64-bit outputs", &self.outputs_64bit),
            ("dual-slot inputs", &self.dual_slot_inputs),
            ("dual-slot outputs", &self.dual_slot_outputs),
            ("per-patch inputs", &self.patch_inputs),
            ("per-patch outputs", &self.patch_outputs),
            ("per-primitive inputs", &self.per_primitive_inputs),
            ("per-primitive outputs", &self.per_primitive_outputs),
            ("per-view outputs", &self.per_view_outputs),
            ("inputs of other invocations", &self.cross_invocation_inputs),
            ("outputs of other invocations", &self.cross_invocation_outputs),
        ] {
            let unit = if locations.len() == 1 { "location" } else { "locations" };
            let mut numbers = locations.iter();
            let first = numbers.next().map(|first| format!("{unit} {first}"));
            row(f, label, first.into_iter().chain(numbers.map(ToString::to_string)))?;
        }
        row(f, "system values", &self.system_values)?;
        row(f, "built-ins written", &self.built_ins_written)?;
        row(f, "clip distances", non_zero(self.clip_distances))?;
        row(f, "cull distances", non_zero(self.cull_distances))?;
        let strides = self.transform_feedback_strides.iter();
        row(
            f,
            "transform feedback",
            strides.map(|(buffer, stride)| format!("buffer {buffer} with stride {stride}")),
        )
    }
}

impl Display for Effects {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        row(f, "uses", self.labels())?;
        let extent = |extent: Option<u32>| extent.map_or("?".into(), |extent| extent.to_string());
        row(f, "launches", self.mesh_dispatch_sizes.iter().map(|size| size.map(extent).join(" x ")))?;
        row(f, "streams", &self.streams)?;
        row(f, "subgroup operations", &self.subgroup_operations)?;
        row(f, "float widths", &self.float_widths)?;
        row(f, "integer widths", &self.int_widths)
    }
}

impl Display for Resource {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self.location.filter(|_| self.kind == "uniform") {
            Some(location) => write!(f, "  location {location}")?,
            None => write!(f, "  set {}, binding {}", self.set, self.binding)?,
        }
        write!(f, ": {} {}", self.kind.replace('_', " "), self.name)?;
        if self.ty != self.name {
            write!(f, ": {}", self.ty)?;
        }
        if let Some(block) = self.block.as_ref().filter(|block| block.size > 0) {
            write!(f, ", {} bytes", block.size)?;
        }
        let facts = [
            (self.read, "read"),
            (self.written, "written"),
            (self.indexed_dynamically, "indexed dynamically"),
        ];
        those_that_hold(&facts).try_for_each(|fact| write!(f, ", {fact}"))?;
        writeln!(f)?;
        self.block.iter().try_for_each(|block| layout(f, &block.members, 0))
    }
}

/// A line for each field, after its offset.
fn layout(f: &mut Formatter<'_>, fields: &[Field], indent: usize) -> fmt::Result {
    for field in fields {
        write!(f, "    {:indent$}{:>4}  {}: {}", "", field.offset, field.name, field.ty)?;
        non_zero(field.size).iter().try_for_each(|size| write!(f, ", {size} bytes"))?;
        field.array_stride.iter().try_for_each(|stride| write!(f, ", stride {stride}"))?;
        let vectors = if field.row_major { "row" } else { "column" };
        field.matrix_stride.iter().try_for_each(|stride| write!(f, ", {vectors} stride {stride}"))?;
        writeln!(f)?;
        layout(f, &field.members, indent + 4)?;
    }
    Ok(())
}

impl Display for Summary {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        for (label, access) in [("reads", Access::READ), ("writes", Access::WRITE)] {
            let params = self.params.iter().filter(|param| param.1.contains(access));
            let params = params.filter_map(|param| param.0.as_deref().map(public_name));
            let globals = self.globals.values().filter(|used| used.access.contains(access)).map(|used| {
                let block = used.global.ty.as_struct().filter(|_| used.global.is_anonymous);
                public_name(block.map_or(&used.global.name, |block| &block.name))
            });
            row(f, label, params.chain(globals))?;
        }
        row(f, "system values", self.system_values.iter().map(|built_in| format!("{built_in:?}")))?;
        write!(f, "{}", self.effects)?;
        let inlined = (self.inlined_instructions != self.instructions)
            .then(|| format!("{} with its calls", self.inlined_instructions));
        row(f, "instructions", [self.instructions.to_string()].into_iter().chain(inlined))
    }
}
