//! Places in memory: where a pointer points, and whether two pointers may meet.

use lanescope_ir::{BuiltIn, Decoration, Function, InstData, Op, Space, Type, Value, ValueDef};
use smallvec::SmallVec;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Step {
    /// A member, or an index that is known.
    Fixed(u32),
    Dynamic(Value),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Place {
    /// A variable, a global, a parameter, or a pointer that was made from an address.
    pub root: Value,
    pub space: Space,
    pub steps: SmallVec<[Step; 4]>,
    /// Whether each access has to happen as written, because others watch or change the place.
    pub is_volatile: bool,
}

pub(crate) fn pointee(func: &Function, pointer: Value) -> &Type {
    &func.ty(pointer).as_pointer().expect("the value is a pointer").pointee
}

pub(crate) fn is_variable(func: &Function, value: Value) -> bool {
    func.producer(value).is_some_and(|inst| inst.op == Op::Variable)
}

/// An index that is known to be within `whole`.
pub(crate) fn index_within(func: &Function, index: Value, whole: &Type) -> Option<u32> {
    let index = u32::try_from(func.as_constant(index)?.as_int()?).ok()?;
    (index < whole.part_count()?).then_some(index)
}

impl Place {
    /// A texel counts as its whole image.
    pub(crate) fn of(func: &Function, pointer: Value) -> Place {
        let space = func.ty(pointer).as_pointer().expect("the value is a pointer").space;
        let (mut steps, mut root, mut is_qualified) = (SmallVec::new(), pointer, false);
        for deref in func.derefs(pointer) {
            is_qualified |= deref.op == Op::DerefAccess;
            steps.extend(match deref.op {
                Op::DerefMember => Some(Step::Fixed(deref.imm.indices()[0])),
                Op::DerefIndex => {
                    let known =
                        func.as_constant(deref.args[1]).and_then(|index| index.as_int()?.try_into().ok());
                    Some(known.map_or(Step::Dynamic(deref.args[1]), Step::Fixed))
                }
                _ => None,
            });
            root = deref.args[0];
        }
        steps.reverse();
        let is_volatile = match (space, func.as_global(root)) {
            // On an image, the decorations are about its texels.
            (space, _) if space.holds_handles() => false,
            (Space::Function | Space::Private, _) if !is_qualified => false,
            (Space::Input, Some(global))
                if global.decorations.built_in() == Some(BuiltIn::HelperInvocation) =>
            {
                true
            }
            (_, Some(_)) => func.access(pointer).is_observed(),
            // In a kernel, or through an address, only the pointer can say so.
            (Space::Function | Space::Private | Space::Physical, None)
            | (Space::Global | Space::Constant | Space::Generic, None) => func.access(pointer).is_observed(),
            // What was passed may have been declared so.
            (_, None) => true,
        };
        Place { root, space, steps, is_volatile }
    }

    /// The indices from the step `from` on, if all are known and within their arrays.
    pub(crate) fn fixed_path(&self, func: &Function, from: usize) -> Option<SmallVec<[u32; 4]>> {
        let mut ty = pointee(func, self.root).clone();
        let mut path = SmallVec::new();
        for (position, &step) in self.steps.iter().enumerate() {
            match step {
                Step::Fixed(index) if position >= from && index < ty.part_count()? => path.push(index),
                _ if position >= from => return None,
                _ => {}
            }
            ty = step.into_type(&ty)?;
        }
        Some(path)
    }

    /// Whether its contents stay the same throughout the invocation.
    pub(crate) fn is_constant(&self, func: &Function) -> bool {
        (self.space.is_read_only() || self.is_constant_table(func)) && !self.is_volatile
    }

    /// Whether it is in a private global that holds its initializer for good.
    pub(crate) fn is_constant_table(&self, func: &Function) -> bool {
        matches!(self.space, Space::Private | Space::Constant)
            && func.as_global(self.root).is_some_and(|global| global.decorations.has(Decoration::NonWritable))
    }

    /// Whether `inner` is certainly this place or a part of it.
    pub(crate) fn covers(&self, inner: &Place) -> bool {
        self.root == inner.root && inner.steps.starts_with(&self.steps)
    }

    /// Whether an instruction with effects, other than a load or a store, may use it or let other
    /// invocations do so.
    pub(crate) fn is_within_reach(&self, func: &Function, inst: &InstData) -> bool {
        let is_passed = |&arg: &Value| {
            func.ty(arg).as_pointer().is_some() && Place::of(func, arg).may_overlap(self, func)
        };
        match self.space {
            // A kernel may have passed on the address of a variable.
            Space::Function | Space::Private if inst.imm.functions().next().is_some() => true,
            Space::Function | Space::Private => inst.args.iter().any(is_passed),
            _ => true,
        }
    }

    pub(crate) fn may_overlap(&self, other: &Place, func: &Function) -> bool {
        if self.space != other.space {
            let spaces = [self.space, other.space];
            return spaces.contains(&Space::Generic)
                || (spaces.contains(&Space::Physical) && spaces.contains(&Space::Storage));
        }
        // Two descriptors may be bound to one buffer, and shared blocks lie over each other.
        let ty = pointee(func, self.root);
        let is_aliased = self.space == Space::Storage
            || (self.space == Space::Shared && ty.as_struct().is_some_and(|block| block.is_block));
        if self.root != other.root {
            let is_foreign = |root| func.as_global(root).is_none() && !is_variable(func, root);
            let is_param = |root: Value| matches!(func[root].def, ValueDef::Param(_));
            // What a caller passes cannot be a variable of this function.
            let roots = [self.root, other.root];
            let is_own_and_passed =
                roots.into_iter().any(is_param) && roots.iter().any(|&root| is_variable(func, root));
            return is_aliased || (roots.into_iter().any(is_foreign) && !is_own_and_passed);
        }
        let descriptors = std::iter::successors(ty.as_array(), |array| array.element.as_array()).count();
        if is_aliased && self.steps.iter().zip(&other.steps).take(descriptors).any(|(a, b)| a != b) {
            return true;
        }
        !self
            .steps
            .iter()
            .zip(&other.steps)
            .any(|pair| matches!(pair, (Step::Fixed(a), Step::Fixed(b)) if a != b))
    }
}

impl Step {
    fn into_type(self, whole: &Type) -> Option<Type> {
        match self {
            Step::Fixed(index) if whole.as_struct().is_some() => whole.part(index),
            _ => whole.element(),
        }
    }
}
