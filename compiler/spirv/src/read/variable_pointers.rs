//! A shader's pointers that are chosen, stored or returned, which the IR and most targets lack.
//!
//! Such a pointer is packed into a vector: the number of a *place*, which is a variable with a path
//! into it, and then the path's array indices, the last one first. Each access through it is a switch
//! over the places of that type. Null is all zeros. The places are the whole module's, so a module with
//! variable pointers is translated until no function adds one.

use std::sync::Arc;

use indexmap::IndexSet;
use lanescope_ir::{Capability, Case, Global, Imm, Op, Scalar, Space, Type};
use rustc_hash::FxBuildHasher;

use super::Read;
use super::body::{Body, Held, Local, Outcome};
use super::declarations::Declarations;
use super::memory::deref;
use super::piece::Instruction;
use super::term::Term;
use crate::words::Id;

const MAX_INDICES: usize = 3;
const MAX_PLACES: usize = 256;
pub(super) const PACKED: Type = Type::Vector(Scalar::I32, 1 + MAX_INDICES as u8);

pub(super) type Places = IndexSet<Place, FxBuildHasher>;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Place {
    variable: Arc<Global>,
    /// Members by their numbers, with `None` for an index.
    path: Vec<Option<u32>>,
    /// Of a pointer to it.
    ty: Type,
}

/// How many elements lie between two pointers into one array.
pub(super) fn distance<'a>(left: Term<'a>, right: Term<'a>) -> Term<'a> {
    left.part(1) - right.part(1)
}

impl Declarations {
    /// Whether the module may have variable pointers into a space.
    pub(super) fn varies(&self, space: Space) -> bool {
        let has = |capability| self.capabilities.contains(&capability);
        match space {
            Space::Storage => {
                has(Capability::VariablePointers) || has(Capability::VariablePointersStorageBuffer)
            }
            Space::Shared => has(Capability::VariablePointers),
            _ => false,
        }
    }
}

impl<'a> Body<'a> {
    pub(super) fn is_packed(&mut self, id: Id) -> bool {
        matches!(self.local(id), Ok(Local { held: Held::Term(term), .. }) if term.ty() == PACKED)
            && self.pointer_info(id).is_ok()
    }

    pub(super) fn pack(&mut self, pointer: Term<'a>) -> Read<Term<'a>> {
        let (e, mut root, mut path, mut indices) = (self.e, pointer, Vec::new(), Vec::new());
        while let Some(step) =
            root.producer().filter(|step| matches!(step.op, Op::DerefMember | Op::DerefIndex))
        {
            path.insert(0, step.imm.indices().first().copied());
            indices.extend(step.args.get(1).map(|&index| e.term(index).convert(Op::I2I, Scalar::I32)));
            root = e.term(step.args[0]);
        }
        let variable =
            e.func.borrow().as_global(root.value).filter(|global| self.module.varies(global.space)).cloned();
        let variable = variable.ok_or(
            "only a variable pointer to a storage buffer or to shared memory can be used as a value",
        )?;
        let place = Place { variable, path, ty: pointer.ty() };
        let number =
            self.places.get_index_of(&place).unwrap_or_else(|| self.places.to_mut().insert_full(place).0);
        if indices.len() > MAX_INDICES || number >= MAX_PLACES {
            return Err(format!(
                "variable pointers are over the limit of {MAX_PLACES} places, or of {MAX_INDICES} indices to one"
            ));
        }
        indices.resize(MAX_INDICES, e.i32(0));
        Ok(e.vector([e.i32(number as u32 + 1)].into_iter().chain(indices)))
    }

    /// Translates an instruction once for each place that its operand `id` may point to.
    pub(super) fn at_each_place(&mut self, id: Id, inst: Instruction<'a>) -> Outcome<'a> {
        let (e, packed, local) = (self.e, self.data(id)?, self.local(id)?);
        let (ty, result) = (self.module.pointer_type(self.pointer_info(id)?)?, self.result_type(inst)?);
        let places: Vec<_> =
            (1..).zip(self.places.iter().cloned()).filter(|(_, place)| place.ty == ty).collect();
        let Some(&(last, _)) = places.last() else {
            return Ok((result != Type::Void).then(|| e.undefined(&result)));
        };
        let case = |&(number, _): &(u64, _)| Case {
            values: Vec::from_iter((number != last).then_some(number)),
            is_default: number == last,
        };
        let switch =
            e.inst(Op::Switch, Imm::Cases(places.iter().map(case).collect(), None), &[packed.part(0)]);
        for (_, place) in places {
            e.region(switch, &[], |_| {
                let mut lanes = (1..=place.path.iter().filter(|step| step.is_none()).count() as u32).rev();
                let steps = place.path.iter().map(|step| {
                    step.map_or_else(|| packed.part(lanes.next().unwrap_or(0)), |member| e.i32(member))
                });
                self.replace(
                    id,
                    Local { held: Held::Term(steps.fold(e.global(&place.variable), deref)), ..local },
                );
                let value = match self.translate(inst)? {
                    Some(pointer) if pointer.is_pointer() => Some(self.pack(pointer)?),
                    value => value,
                };
                e.jump(Op::Break, switch, value.as_slice());
                Read::Ok(())
            })?;
        }
        self.replace(id, local);
        Ok((result != Type::Void).then(|| e.add_result(switch, &result)))
    }
}
