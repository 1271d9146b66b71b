//! What an application binds and sets: descriptors, block layouts and specialization constants.

use std::collections::BTreeMap;
use std::sync::Arc;

use lanescope_ir::interface::located_parts;
use lanescope_ir::layout::{self, Layout, Layouts, MatrixLayout};
use lanescope_ir::{
    Constant, Decoration, Dim, EntryPoint, Function, Global, ImageFormat, Length, Module, Scalar, Space,
    SpecConstant, SpecKind, StructType, Type,
};
use rustc_hash::FxHashSet;
use serde::Serialize;

use super::summary::{Access, Index, Summary, UsedGlobal};

/// A block is listed with no more fields than this, counting those of its structures.
const MAX_FIELDS: usize = 1 << 16;

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Resource {
    pub set: u32,
    pub binding: u32,
    /// OpenGL's uniforms outside blocks have this in place of a binding.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub location: Option<u32>,
    /// For a buffer, the name of its block.
    pub name: String,
    /// Vulkan's descriptor type, such as `storage_buffer`.
    pub kind: &'static str,
    pub read: bool,
    pub written: bool,
    /// How many descriptors it has, or none for an array with no length.
    pub count: Option<u32>,
    pub indexed_dynamically: bool,
    #[serde(rename = "type")]
    pub ty: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub format: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub input_attachment_index: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub block: Option<Block>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Block {
    pub name: String,
    /// In bytes, to the end of the last member, with a run-time array taken as empty.
    pub size: u64,
    pub members: Vec<Field>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Field {
    pub name: String,
    #[serde(rename = "type")]
    pub ty: String,
    /// From the start of the block or structure that it is in.
    pub offset: u32,
    pub size: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub array_stride: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub matrix_stride: Option<u32>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub row_major: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub members: Vec<Field>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct SpecializationConstant {
    pub id: u32,
    pub name: String,
    #[serde(rename = "type")]
    pub ty: String,
    pub default: String,
}

pub(super) fn descriptors(summary: &Summary) -> Vec<Resource> {
    let mut resources: Vec<_> = summary.globals.values().filter_map(descriptor).collect();
    resources.sort_by_key(|resource| {
        (resource.kind == "uniform", resource.set, resource.binding, resource.location)
    });
    resources
}

fn descriptor(UsedGlobal { global, access, paths }: &UsedGlobal) -> Option<Resource> {
    let element = global.ty.without_arrays();
    let image = element.as_image();
    let kind = match (global.space, element, image.map(|image| (image.dim, image.storage))) {
        (Space::Uniform, ..) => "uniform_buffer",
        (Space::Storage, ..) => "storage_buffer",
        (.., Some((Dim::Subpass, _))) => "input_attachment",
        (.., Some((Dim::Buffer, true))) => "storage_texel_buffer",
        (.., Some((Dim::Buffer, false))) => "uniform_texel_buffer",
        (.., Some((_, true))) => "storage_image",
        (_, Type::SampledImage(_), _) => "combined_image_sampler",
        (_, Type::Image(_), _) => "sampled_image",
        (_, Type::Sampler { .. }, _) => "sampler",
        (Space::Handle, Type::Opaque(opaque), _) if !opaque.operands.is_empty() => "tensor",
        (Space::Handle, Type::Opaque(_), _) => "acceleration_structure",
        (Space::Handle, ..) => "uniform",
        (Space::Counter, ..) => "atomic_counter",
        _ => return None,
    };
    let block = Block::of(element).filter(|_| global.space.has_layout());
    let mut arrays = std::iter::successors(global.ty.as_array(), |array| array.element.as_array());
    Some(Resource {
        set: global.decorations.get(Decoration::DescriptorSet).unwrap_or(0),
        binding: global.decorations.get(Decoration::Binding).unwrap_or(0),
        location: global.decorations.get(Decoration::Location),
        name: block.as_ref().map_or_else(|| public_name(&global.name), |block| block.name.clone()),
        kind,
        read: access.contains(Access::READ),
        written: access.contains(Access::WRITE),
        count: arrays
            .try_fold(1u32, |count, array| Some(count.saturating_mul(array.length.default_value()?))),
        indexed_dynamically: paths.keys().flatten().any(|index| !matches!(index, Index::Fixed(_))),
        ty: type_name(&global.ty),
        format: image
            .filter(|image| image.format != ImageFormat::Unknown)
            .map(|image| format!("{:?}", image.format)),
        input_attachment_index: global.decorations.get(Decoration::InputAttachmentIndex),
        block,
    })
}

pub(super) fn public_name(name: &str) -> String {
    lanescope_ir::public_name(name).to_owned()
}

/// As in the text form, but without strides.
/// An input or an output that is not built in.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Varying {
    pub location: u32,
    pub component: u32,
    pub name: String,
    #[serde(rename = "type")]
    pub ty: String,
}

/// Those that an entry point declares, used or not, by location.
pub(super) fn varyings(module: &Module, entry: &EntryPoint, space: Space) -> Vec<Varying> {
    let globals = module.globals_of(entry).into_iter().filter(|global| global.space == space);
    let describe = |global: &Arc<Global>| {
        let (location, component, _) = located_parts(global, entry.stage).next()?;
        Some(Varying { location, component, name: public_name(&global.name), ty: type_name(&global.ty) })
    };
    let mut all: Vec<_> = globals.filter_map(describe).collect();
    all.sort_by_key(|it| (it.location, it.component));
    all
}

fn type_name(ty: &Type) -> String {
    match ty {
        Type::Struct(structure) => public_name(&structure.name),
        Type::Array(array) => {
            let length = array.length.default_value().map(|length| format!("; {length}"));
            format!("[{}{}]", type_name(&array.element), length.unwrap_or_default())
        }
        _ => ty.to_string(),
    }
}

impl Block {
    pub(super) fn of(ty: &Type) -> Option<Block> {
        let block = ty.as_struct()?;
        let layout = Layouts::default().structure(block);
        let members = fields(block, &layout, &mut { MAX_FIELDS });
        Some(Block {
            name: public_name(&block.name),
            size: layout.occupied(MatrixLayout::default()),
            members,
        })
    }
}

fn fields(structure: &StructType, layout: &Layout, budget: &mut usize) -> Vec<Field> {
    let listed = &structure.members[..structure.members.len().min(*budget)];
    *budget -= listed.len();
    let field = |(member, placed): (&lanescope_ir::Member, &layout::Field)| {
        let members = member
            .ty
            .without_arrays()
            .as_struct()
            .map(|inner| fields(inner, placed.layout.without_arrays(), budget))
            .unwrap_or_default();
        Field {
            name: member.name.to_string(),
            ty: type_name(&member.ty),
            offset: member.decorations.get(Decoration::Offset).unwrap_or(0),
            size: placed.occupied(),
            array_stride: member.ty.as_array().and_then(|array| array.stride),
            matrix_stride: member.decorations.get(Decoration::MatrixStride),
            row_major: member.decorations.has(Decoration::RowMajor),
            members,
        }
    };
    listed.iter().zip(layout.fields()).map(field).collect()
}

/// The bytes that variables take in a row, aligned as in `std430`, with a boolean in 32 bits.
pub(super) fn packed_size<'t>(types: impl Iterator<Item = &'t Type>) -> u64 {
    packed_row(types).0
}

/// The size and the alignment.
fn packed_row<'t>(types: impl Iterator<Item = &'t Type>) -> (u64, u64) {
    types.map(packed).fold((0, 1), |(end, widest), (size, alignment)| {
        (round_up(end, alignment).saturating_add(size), widest.max(alignment))
    })
}

fn packed(ty: &Type) -> (u64, u64) {
    if let Some((scalar, count)) = ty.as_vector() {
        let bytes = layout::scalar_size(scalar);
        return (bytes * u64::from(count), bytes * u64::from(count).next_power_of_two());
    }
    let ((size, alignment), count) = match ty {
        Type::Struct(structure) => (packed_row(structure.members.iter().map(|member| &member.ty)), None),
        Type::Array(array) => (packed(&array.element), array.length.default_value()),
        _ => (ty.element().map_or((0, 1), |column| packed(&column)), ty.part_count()),
    };
    (round_up(size, alignment).saturating_mul(count.unwrap_or(1).into()), alignment)
}

fn round_up(size: u64, alignment: u64) -> u64 {
    size.checked_next_multiple_of(alignment).unwrap_or(u64::MAX)
}

pub(super) fn specialization_constants(
    entry: &EntryPoint,
    functions: &[&Arc<Function>],
) -> Vec<SpecializationConstant> {
    let mut search = Search::default();
    entry.workgroup_size.iter().flatten().for_each(|size| search.constant(size));
    for func in functions {
        for &value in func.walk().flat_map(|inst| func[inst].args.iter().chain(&func[inst].results)) {
            search.ty(func.ty(value));
            let initializer = || func.as_global(value)?.initializer.as_ref();
            func.as_constant(value)
                .or_else(initializer)
                .into_iter()
                .for_each(|constant| search.constant(constant));
        }
    }
    search.found.into_values().collect()
}

#[derive(Default)]
struct Search {
    found: BTreeMap<u32, SpecializationConstant>,
    seen_specs: FxHashSet<*const SpecConstant>,
    seen_structs: FxHashSet<*const StructType>,
}

impl Search {
    fn ty(&mut self, ty: &Type) {
        match ty {
            Type::Pointer(to) => self.ty(&to.pointee),
            Type::Array(array) => {
                if let Length::Spec(length) = &array.length {
                    self.constant(length);
                }
                self.ty(&array.element);
            }
            Type::Struct(structure) if self.seen_structs.insert(Arc::as_ptr(structure)) => {
                structure.members.iter().for_each(|member| self.ty(&member.ty));
            }
            _ => {}
        }
    }

    fn constant(&mut self, constant: &Constant) {
        let Some(spec) = constant.as_spec().filter(|&spec| self.seen_specs.insert(spec)) else { return };
        match &spec.kind {
            SpecKind::Derived { args, .. } => args.iter().for_each(|arg| self.constant(arg)),
            SpecKind::Input { name, id, signed } => {
                let (Some(scalar), Some(bits)) = (constant.ty().scalar(), spec.default.as_splat()) else {
                    return;
                };
                let (scalar, default) = match scalar.is_int() {
                    true if *signed => (Scalar::signed(scalar.bits), scalar.sign_extend(bits).to_string()),
                    true => (scalar, bits.to_string()),
                    false => (scalar, spec.default.to_string()),
                };
                let (name, ty) = (public_name(name), Type::Scalar(scalar).to_string());
                self.found.insert(*id, SpecializationConstant { id: *id, name, ty, default });
            }
        }
    }
}
