//! Where a pointer points, in bytes.

use lanescope_ir::layout::{Layouts, MatrixLayout, scalar_size};
use lanescope_ir::{
    Constant, Decoration, Decorations, Function, Global, Imm, InstData, Op, Space, Type, Value,
};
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

    fn add_qualifiers(&mut self, decorations: &Decorations) {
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

pub(crate) fn is_descriptor(global: &Global) -> bool {
    matches!(global.space, Space::Uniform | Space::Storage | Space::Handle)
}

/// How many descriptors a binding of this type has. A run-time array counts as one element.
pub(crate) fn descriptor_count(ty: &Type) -> u64 {
    let arrays = std::iter::successors(ty.as_array(), |array| array.element.as_array());
    arrays.map(|array| array.length.default_value().unwrap_or(1).into()).fold(1, u64::saturating_mul)
}

/// The offset and the stride of the array that ends a block.
pub(crate) fn last_array(layouts: &mut Layouts, block: &Type) -> (u64, u64) {
    let layout = layouts.of(block);
    let array = layout
        .fields()
        .last()
        .and_then(|last| Some((last.offset, last.layout.elements(last.matrix)?.1.max(1))));
    array.unwrap_or((0, 1))
}

/// Where the last member of a block ends, with no padding after it.
pub(crate) fn block_size(layouts: &mut Layouts, block: &Type) -> u64 {
    let layout = layouts.of(block);
    let ends = layout
        .fields()
        .iter()
        .map(|field| field.offset.saturating_add(field.layout.size_as_member(field.matrix)));
    ends.max().unwrap_or(layout.size)
}

impl Place {
    pub(crate) fn of(layouts: &mut Layouts, func: &Function, pointer: Value) -> Place {
        let (mut derefs, mut root) = (SmallVec::<[_; 8]>::new(), pointer);
        while let Some(deref) = func.producer(root).filter(|inst| inst.op.is_deref()) {
            derefs.push(deref);
            root = deref.args[0];
        }
        let global = func.as_global(root);
        let space = func.ty(pointer).as_pointer().expect("the value is a pointer").space;
        let is_ours = global.is_some() || func.producer(root).is_some_and(|inst| inst.op == Op::Variable);
        let accessed = pointee(func, pointer).scalar().map_or(1, scalar_size);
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
        global.iter().for_each(|global| place.add_qualifiers(&global.decorations));
        let (mut matrix, mut step) = (MatrixLayout::default(), None);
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
                    let (layout, index) = (layouts.of(whole), path[0] as usize);
                    matrix = layout.fields()[index].matrix;
                    place.advance(layout.fields()[index].offset as i64);
                    place.add_qualifiers(&structure.members[index].decorations);
                }
                _ if deref.op == Op::DerefTexel => {}
                (_, Type::Array(array)) if is_in_descriptors => {
                    place.descriptor.push((deref.args[1], descriptor_count(&array.element)));
                }
                _ => {
                    let stride = layouts.of(whole).elements(matrix).map_or(0, |(_, stride)| stride);
                    match func.as_constant(deref.args[1]).and_then(Constant::as_int) {
                        Some(index) => place.advance(index.wrapping_mul(stride as i64)),
                        None => {
                            place.terms.push((deref.args[1], stride));
                            place.alignment = lowest_bit(place.alignment | stride);
                        }
                    }
                    if let Type::Matrix { scalar, rows, .. } = *whole {
                        step = Some(matrix.steps(scalar_size(scalar), rows.into()).1);
                    }
                }
            }
        }
        place.step = step.unwrap_or(accessed);
        place
    }
}
