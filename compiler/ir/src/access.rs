//! How memory is accessed: what a pointer says of that, and what the declarations on its way say.

use rspirv::spirv::{Decoration, Scope};

use crate::decoration::Decorations;
use crate::function::{Function, InstData, Value};
use crate::immediate::Imm;
use crate::op::Op;
use crate::types::{Space, Type};

/// How the loads and stores through one pointer are made.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Access {
    /// A power of two that the address is a multiple of.
    pub alignment: Option<u32>,
    /// Each has to happen as written.
    pub is_volatile: bool,
    /// Barriers and atomics order them, under the Vulkan memory model.
    pub is_non_private: bool,
    /// The scope that a store is made available to, and a load visible from, under that model.
    pub coherence: Option<Scope>,
    /// They are not worth caching.
    pub is_non_temporal: bool,
}

impl Access {
    /// Whether others may watch or change the place.
    pub fn is_observed(self) -> bool {
        self.is_volatile || self.is_non_private || self.coherence.is_some()
    }

    /// The literal of `Coherent` is its scope. The invocation's own means only that it is not private.
    pub fn declared_by(decorations: &Decorations) -> Access {
        let is_coherent = decorations.has(Decoration::Coherent);
        let scope =
            || decorations.get(Decoration::Coherent).and_then(Scope::from_u32).unwrap_or(Scope::QueueFamily);
        Access {
            alignment: None,
            is_volatile: decorations.has(Decoration::Volatile),
            is_non_private: is_coherent,
            coherence: is_coherent.then(scope).filter(|&scope| scope != Scope::Invocation),
            is_non_temporal: decorations.is_non_temporal,
        }
    }

    /// The inverse of [`Access::declared_by`].
    pub fn declare_in(self, decorations: &mut Decorations) {
        let scope = self.coherence.or(self.is_non_private.then_some(Scope::Invocation));
        let literal = |scope| (scope != Scope::QueueFamily).then_some(scope as u32);
        decorations.extend(scope.map(|scope| (Decoration::Coherent, literal(scope))));
        decorations.extend(self.is_volatile.then_some((Decoration::Volatile, None)));
        decorations.is_non_temporal |= self.is_non_temporal;
    }

    /// What satisfies both, with the alignment of the first.
    pub fn join(self, other: Access) -> Access {
        Access {
            alignment: self.alignment,
            is_volatile: self.is_volatile || other.is_volatile,
            is_non_private: self.is_non_private || other.is_non_private,
            coherence: self.coherence.into_iter().chain(other.coherence).max_by_key(|&scope| reach(scope)),
            is_non_temporal: self.is_non_temporal || other.is_non_temporal,
        }
    }

    /// What the members of a type ask for, at any depth.
    fn within(ty: &Type) -> Access {
        let members = ty.without_arrays().as_struct().into_iter().flat_map(|structure| &structure.members);
        members.fold(Access::default(), |all, member| {
            all.join(Access::declared_by(&member.decorations)).join(Access::within(&member.ty))
        })
    }
}

/// Orders the scopes from the narrowest.
fn reach(scope: Scope) -> u8 {
    match scope {
        Scope::Invocation => 0,
        Scope::ShaderCallKHR => 1,
        Scope::Subgroup => 2,
        Scope::Workgroup => 3,
        Scope::QueueFamily => 4,
        Scope::Device => 5,
        Scope::CrossDevice => 6,
    }
}

impl Function {
    /// The instructions that derive a pointer from its root, the last one first.
    pub fn derefs(&self, pointer: Value) -> impl Iterator<Item = &InstData> + Clone {
        let step = |pointer| self.producer(pointer).filter(|inst| inst.op.is_deref());
        std::iter::successors(step(pointer), move |inst| step(inst.args[0]))
    }

    /// The decorations of each member that a pointer leads through, the last one first, then its root's.
    pub fn decorations_along(&self, pointer: Value) -> impl Iterator<Item = &Decorations> + Clone {
        let members = self.derefs(pointer).filter(|step| step.op == Op::DerefMember).filter_map(|step| {
            let whole = self.ty(step.args[0]).as_pointer()?.pointee.as_struct()?;
            Some(&whole.members.get(step.imm.indices()[0] as usize)?.decorations)
        });
        members.chain([self.decorations(self.root_pointer(pointer))])
    }

    /// What the `deref_access` instructions on a pointer's way ask for, with the last one's alignment.
    pub fn explicit_access(&self, pointer: Value) -> Access {
        let given = |step: &InstData| if let Imm::Access(access) = step.imm { Some(access) } else { None };
        self.derefs(pointer).filter_map(given).reduce(Access::join).unwrap_or_default()
    }

    /// What the declarations ask for of all that a pointer points to. For an image, that is its texels.
    pub fn declared_access(&self, pointer: Value) -> Access {
        let shared =
            self.ty(pointer).as_pointer().filter(|to| !matches!(to.space, Space::Function | Space::Private));
        let within = shared.map(|to| Access::within(&to.pointee)).unwrap_or_default();
        let decorations = self.decorations_along(pointer).filter(|decorations| !decorations.is_empty());
        decorations.map(Access::declared_by).fold(within, Access::join)
    }

    /// All that is asked of an access through a pointer.
    pub fn access(&self, pointer: Value) -> Access {
        self.explicit_access(pointer).join(self.declared_access(pointer))
    }

    /// All that is asked of an access to the texels of an image.
    pub fn texel_access(&self, image: Value) -> Access {
        match self.producer(image) {
            Some(load) if load.op == Op::LoadDeref => self.access(load.args[0]),
            Some(made) if matches!(made.op, Op::SampledImage | Op::ImageOf) => {
                self.texel_access(made.args[0])
            }
            _ => Access::default(),
        }
    }
}
