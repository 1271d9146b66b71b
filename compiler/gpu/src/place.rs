//! Where a pointer points, in bytes.
//!
//! A type has the offsets and strides that it declares, and otherwise those of C, with a vector of
//! three as large as one of four and a boolean as large as a 32-bit integer.

use std::sync::Arc;

use lanescope_ir::{
    Constant, ConstantData, Decoration, Decorations, Function, Global, Imm, InstData, Op, Scalar, Space,
    StructType, Type, Value,
};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// What buffers and variables are aligned to.
pub(crate) const BASE_ALIGNMENT: u64 = 16;

/// Signed indices, each with what it is multiplied by.
pub(crate) type Terms = SmallVec<[(Value, u64); 2]>;

#[derive(Clone, Debug)]
pub(crate) struct Place {
    /// A global, a variable, a parameter, or a pointer that was made from an address.
    pub root: Value,
    pub space: Space,
    /// These add up to the index within an array of descriptors.
    pub descriptor: Terms,
    /// These and the offset add up to the bytes from the root.
    pub terms: Terms,
    pub offset: i64,
    /// The bytes from one component of a vector here to the next.
    pub step: u64,
    /// Others may change or watch it while the shader runs.
    pub is_coherent: bool,
    pub is_read_only: bool,
    /// The address is `residue` more than a multiple of this.
    alignment: u64,
    residue: i64,
}

impl Place {
    /// A power of two that divides the address of the byte that far on.
    pub(crate) fn alignment_at(&self, bytes: u64) -> u64 {
        lowest_bit(self.alignment | (self.residue as u64).wrapping_add(bytes))
    }

    /// The start of the variable or the buffer that it is in.
    pub(crate) fn whole(&self) -> Place {
        Place { terms: Terms::new(), offset: 0, ..self.clone() }
    }

    fn advance(&mut self, bytes: i64) {
        self.offset = self.offset.wrapping_add(bytes);
        self.residue = self.residue.wrapping_add(bytes);
    }

    fn heed(&mut self, decorations: &Decorations) {
        self.is_coherent |= decorations.has(Decoration::Coherent) || decorations.has(Decoration::Volatile);
        self.is_read_only |= decorations.has(Decoration::NonWritable);
    }
}

fn lowest_bit(number: u64) -> u64 {
    number & number.wrapping_neg()
}

pub(crate) fn pointee(func: &Function, pointer: Value) -> &Type {
    &func.ty(pointer).as_pointer().expect("the value is a pointer").pointee
}

/// The instruction that made a pointer to a texel.
pub(crate) fn texel_of(func: &Function, pointer: Value) -> &InstData {
    let mut derefs =
        std::iter::successors(func.producer(pointer), |deref| func.producer(*deref.args.first()?));
    derefs.find(|deref| deref.op == Op::DerefTexel).expect("with no calls, nothing else makes one")
}

pub(crate) fn size_of(scalar: Scalar) -> u64 {
    if scalar.is_bool() { 4 } else { u64::from(scalar.bits / 8) }
}

pub(crate) fn is_descriptor(global: &Global) -> bool {
    matches!(global.space, Space::Uniform | Space::Storage | Space::Handle)
}

/// How many descriptors a binding of this type has. A run-time array counts as one element.
pub(crate) fn descriptor_count(ty: &Type) -> u64 {
    let arrays = std::iter::successors(ty.as_array(), |array| array.element.as_array());
    arrays.map(|array| array.length.default_value().unwrap_or(1).into()).fold(1, u64::saturating_mul)
}

#[derive(Debug, Default)]
struct StructLayout {
    offsets: Vec<u64>,
    size: u64,
    alignment: u64,
}

/// Lays out each structure once. Sizes saturate.
#[derive(Default)]
pub(crate) struct Layouts(FxHashMap<*const StructType, StructLayout>);

impl Layouts {
    /// With a run-time array taken as empty.
    pub(crate) fn size(&mut self, ty: &Type) -> u64 {
        self.measure(ty, &Decorations::NONE).0
    }

    /// The size and the alignment, within a member that has these decorations.
    pub(crate) fn measure(&mut self, ty: &Type, member: &Decorations) -> (u64, u64) {
        match *ty {
            Type::Scalar(scalar) => (size_of(scalar), size_of(scalar)),
            Type::Vector(scalar, count) => {
                let size = size_of(scalar) * u64::from(count.next_power_of_two());
                (size, size)
            }
            Type::Matrix { scalar, columns, rows } => {
                let (column, row) = matrix_steps(scalar, rows, member);
                ((column * u64::from(columns)).max(row * u64::from(rows)), size_of(scalar))
            }
            Type::Array(ref array) => {
                let (size, alignment) = self.measure(&array.element, member);
                let count = array.length.default_value().unwrap_or(0);
                (array.stride.map_or(size, u64::from).saturating_mul(count.into()), alignment)
            }
            Type::Struct(ref structure) => {
                let layout = self.structure(structure);
                (layout.size, layout.alignment)
            }
            _ => (8, 8),
        }
    }

    fn structure(&mut self, structure: &Arc<StructType>) -> &StructLayout {
        let key = Arc::as_ptr(structure);
        if !self.0.contains_key(&key) {
            let round_up = |size: u64, to| size.checked_next_multiple_of(to).unwrap_or(u64::MAX);
            let mut layout = StructLayout { alignment: 1, ..StructLayout::default() };
            for member in &structure.members {
                let (size, alignment) = self.measure(&member.ty, &member.decorations);
                let declared = member.decorations.get(Decoration::Offset);
                let offset = declared.map_or_else(|| round_up(layout.size, alignment), u64::from);
                layout.offsets.push(offset);
                layout.size = layout.size.max(offset.saturating_add(size));
                layout.alignment = layout.alignment.max(alignment);
            }
            if !structure.is_block {
                layout.size = round_up(layout.size, layout.alignment);
            }
            self.0.insert(key, layout);
        }
        &self.0[&key]
    }

    /// The bytes from one element, column or component to the next, if components are `step` apart.
    fn stride(&mut self, whole: &Type, member: &Decorations, step: Option<u64>) -> u64 {
        match *whole {
            Type::Array(ref array) => {
                array.stride.map_or_else(|| self.measure(&array.element, member).0, u64::from)
            }
            Type::Matrix { scalar, rows, .. } => matrix_steps(scalar, rows, member).0,
            _ => step.or(whole.scalar().map(size_of)).unwrap_or(0),
        }
    }

    /// The offset and the stride of the array that ends a block.
    pub(crate) fn last_array(&mut self, block: &Type) -> (u64, u64) {
        let Type::Struct(structure) = block else { return (0, 1) };
        let last = structure.members.len() - 1;
        let member = &structure.members[last];
        (self.structure(structure).offsets[last], self.stride(&member.ty, &member.decorations, None).max(1))
    }

    pub(crate) fn place(&mut self, func: &Function, pointer: Value) -> Place {
        let (mut derefs, mut root) = (SmallVec::<[_; 8]>::new(), pointer);
        while let Some(deref) = func.producer(root).filter(|inst| inst.op.is_deref()) {
            derefs.push(deref);
            root = deref.args[0];
        }
        let global = func.as_global(root);
        let space = func.ty(pointer).as_pointer().expect("the value is a pointer").space;
        let is_ours = global.is_some() || func.producer(root).is_some_and(|inst| inst.op == Op::Variable);
        let accessed = pointee(func, pointer).scalar().map_or(1, size_of);
        let mut place = Place {
            root,
            space,
            descriptor: Terms::new(),
            terms: Terms::new(),
            offset: 0,
            step: 0,
            is_coherent: false,
            is_read_only: space.is_read_only(),
            alignment: if is_ours { BASE_ALIGNMENT } else { accessed },
            residue: 0,
        };
        global.iter().for_each(|global| place.heed(&global.decorations));
        let none = Decorations::NONE;
        let (mut member, mut step) = (&none, None);
        let mut is_in_descriptors = global.is_some_and(|global| is_descriptor(global));
        for deref in derefs.into_iter().rev() {
            let whole = pointee(func, deref.args[0]);
            is_in_descriptors &= whole.as_array().is_some();
            match (&deref.imm, whole) {
                (Imm::Access(access), _) => {
                    place.is_coherent |= access.is_volatile || access.coherence.is_some();
                    let stated = access.alignment.map(u64::from);
                    if let Some(stated) = stated.filter(|&stated| !is_ours || stated > place.alignment_at(0))
                    {
                        (place.alignment, place.residue) = (stated, 0);
                    }
                }
                (Imm::Indices(path), Type::Struct(structure)) => {
                    place.advance(self.structure(structure).offsets[path[0] as usize] as i64);
                    member = &structure.members[path[0] as usize].decorations;
                    place.heed(member);
                }
                _ if deref.op == Op::DerefTexel => {}
                (_, Type::Array(array)) if is_in_descriptors => {
                    place.descriptor.push((deref.args[1], descriptor_count(&array.element)));
                }
                _ => {
                    let stride = self.stride(whole, member, step);
                    match func.as_constant(deref.args[1]).and_then(Constant::as_int) {
                        Some(index) => place.advance(index.wrapping_mul(stride as i64)),
                        None => {
                            place.terms.push((deref.args[1], stride));
                            place.alignment = lowest_bit(place.alignment | stride);
                        }
                    }
                    if let Type::Matrix { scalar, rows, .. } = *whole {
                        step = Some(matrix_steps(scalar, rows, member).1);
                    }
                }
            }
        }
        place.step = step.unwrap_or(accessed);
        place
    }

    /// A constant as it lies in memory.
    pub(crate) fn bytes(&mut self, ty: &Type, constant: &Constant) -> Vec<u8> {
        let mut bytes = vec![0; self.size(ty) as usize];
        self.write(ty, constant, &Decorations::NONE, &mut bytes);
        bytes
    }

    fn write(&mut self, ty: &Type, constant: &Constant, member: &Decorations, out: &mut [u8]) {
        match (constant.data(), ty) {
            (ConstantData::Components(components), _) => {
                let scalar = ty.scalar().expect("the constant has components");
                let rows = if let Type::Matrix { rows, .. } = *ty { rows } else { components.len() as u8 };
                let member = if matches!(ty, Type::Matrix { .. }) { member } else { &Decorations::NONE };
                let (column, row) = matrix_steps(scalar, rows, member);
                for (n, bits) in (0..).zip(components) {
                    let at = n / u64::from(rows) * column + n % u64::from(rows) * row;
                    let bytes = bits.to_le_bytes().into_iter().take(size_of(scalar) as usize);
                    out.iter_mut().skip(at as usize).zip(bytes).for_each(|(to, byte)| *to = byte);
                }
            }
            (ConstantData::Parts(parts), _) => {
                for (n, part) in parts.iter().enumerate() {
                    let (at, ty, member) = match ty {
                        Type::Struct(structure) => {
                            let member = &structure.members[n];
                            (self.structure(structure).offsets[n], member.ty.clone(), &member.decorations)
                        }
                        _ => (n as u64 * self.stride(ty, member, None), part.ty().clone(), member),
                    };
                    self.write(&ty, part, member, out.get_mut(at as usize..).unwrap_or_default());
                }
            }
            _ => {}
        }
    }
}

/// The bytes from one column to the next, and from one row to the next.
fn matrix_steps(scalar: Scalar, rows: u8, member: &Decorations) -> (u64, u64) {
    let bytes = size_of(scalar);
    match member.get(Decoration::MatrixStride) {
        None => (bytes * u64::from(rows.next_power_of_two()), bytes),
        Some(stride) if member.has(Decoration::RowMajor) => (bytes, stride.into()),
        Some(stride) => (stride.into(), bytes),
    }
}
