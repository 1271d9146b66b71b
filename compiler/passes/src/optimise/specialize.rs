//! Gives specialization constants their values: in code, in array lengths and in workgroup sizes.

use std::sync::Arc;

use lanescope_ir::{
    ArrayType, Constant, ConstantData, Function, Global, Home, Length, Member, Module, OpaqueType,
    SpecConstant, SpecKind, StructType, Type, TypeOperand, Value, ValueDef, validate,
};
use lanescope_source::{Code, Diagnostic, Span};
use rustc_hash::FxHashMap;

use crate::analysis::overlap;
use crate::edit::Replacements;

/// `value_of` is given each constant's id and default, and answers with a value of the default's
/// type, or with nothing to leave it open. It is an error if the values make the module invalid,
/// as an array of no elements would, or one that grows into its neighbour.
pub fn specialize(
    module: &mut Module,
    value_of: &dyn Fn(u32, &Constant) -> Option<Constant>,
) -> Result<bool, Diagnostic> {
    let (original, (specs, structs, globals)) = (module.entry_points.clone(), Default::default());
    let mut specializer = Specializer { value_of, specs, structs, globals, changed: false };
    for func in module.functions.values_mut() {
        specializer.function(Arc::make_mut(func));
    }
    module.globals.iter_mut().for_each(|global| *global = specializer.global(global));
    module.spec_constants.iter_mut().for_each(|constant| *constant = specializer.constant(constant));
    module.spec_constants.retain(|constant| !constant.is_known());
    for entry in &mut module.entry_points {
        entry.workgroup_size.iter_mut().flatten().for_each(|size| *size = specializer.constant(size));
        entry.interface.iter_mut().for_each(|global| *global = specializer.global(global));
    }
    let grown = specializer.structs.iter().filter(|&(before, after)| after.as_struct() != Some(before));
    let overlap = grown.filter_map(|(_, after)| overlap::of_members(after.as_struct()?)).min();
    let overlap = overlap.or_else(|| overlap::of_locations(&original, module));
    validate(module)
        .and(
            overlap
                .map_or(Ok(()), |rule| Err(Diagnostic::error(Code::InvalidSpecialization, Span::NONE, rule))),
        )
        .map_err(|fault| Diagnostic {
            message: format!(
                "with these specialization constants, the shader breaks a rule: {}",
                fault.message
            ),
            ..fault
        })?;
    Ok(specializer.changed)
}

struct Specializer<'a> {
    value_of: &'a dyn Fn(u32, &Constant) -> Option<Constant>,
    specs: FxHashMap<Arc<SpecConstant>, Constant>,
    structs: FxHashMap<Arc<StructType>, Type>,
    globals: FxHashMap<lanescope_ir::Name, Arc<Global>>,
    changed: bool,
}

impl Specializer<'_> {
    fn function(&mut self, func: &mut Function) {
        func.result = self.ty(&func.result);
        let mut replacements = Replacements::default();
        for value in func.values.keys().collect::<Vec<Value>>() {
            if let Some(constant) = func.as_constant(value) {
                let specialized = func.constant(self.constant(constant));
                if specialized != value {
                    replacements.insert(func, value, specialized);
                }
                continue;
            }
            func[value].ty = self.ty(func.ty(value));
            if let ValueDef::Global(global) = &mut func[value].def {
                *global = self.global(global);
            }
        }
        replacements.apply(func);
        for variable in &mut func.debug.variables {
            variable.ty = self.ty(&variable.ty);
            if let Home::Constant(constant) = &mut variable.home {
                *constant = self.constant(constant);
            }
        }
    }

    fn global(&mut self, global: &Global) -> Arc<Global> {
        if let Some(done) = self.globals.get(&global.name) {
            return done.clone();
        }
        let (ty, initializer) =
            (self.ty(&global.ty), global.initializer.as_ref().map(|value| self.constant(value)));
        self.globals
            .entry(global.name.clone())
            .or_insert(Arc::new(Global { ty, initializer, ..global.clone() }))
            .clone()
    }

    fn ty(&mut self, ty: &Type) -> Type {
        match ty {
            Type::Pointer(to) => Type::pointer(to.space, self.ty(&to.pointee)),
            Type::Array(array) => {
                let length = match &array.length {
                    Length::Spec(length) => {
                        let length = self.constant(length);
                        // A negative length becomes zero, which the validator refuses.
                        length
                            .as_int()
                            .map_or(Length::Spec(length), |known| Length::Fixed(known.max(0) as u32))
                    }
                    other => other.clone(),
                };
                Type::Array(Arc::new(ArrayType {
                    element: self.ty(&array.element),
                    length,
                    stride: array.stride,
                }))
            }
            Type::Struct(structure) if !self.structs.contains_key(structure) => {
                let members = structure
                    .members
                    .iter()
                    .map(|member| Member { ty: self.ty(&member.ty), ..member.clone() });
                let done = StructType {
                    members: members.collect(),
                    name: structure.name.clone(),
                    is_block: structure.is_block,
                };
                self.structs.entry(structure.clone()).or_insert(Type::Struct(Arc::new(done))).clone()
            }
            Type::Struct(structure) => self.structs[structure].clone(),
            Type::Opaque(opaque) => {
                let operands = opaque.operands.iter().map(|operand| match operand {
                    TypeOperand::Type(ty) => TypeOperand::Type(self.ty(ty)),
                    TypeOperand::Literal(word) => TypeOperand::Literal(*word),
                    TypeOperand::Constant(constant) => TypeOperand::Constant(self.constant(constant)),
                });
                Type::Opaque(Arc::new(OpaqueType { operands: operands.collect(), ..**opaque }))
            }
            _ => ty.clone(),
        }
    }

    fn constant(&mut self, constant: &Constant) -> Constant {
        let ty = self.ty(constant.ty());
        match constant.data() {
            ConstantData::Components(_) => constant.clone(),
            ConstantData::Parts(parts) => {
                Constant::from_parts(&ty, parts.iter().map(|part| self.constant(part)))
            }
            ConstantData::Zero => Constant::zero(&ty),
            ConstantData::Undefined => Constant::undefined(&ty),
            ConstantData::Spec(spec) if self.specs.contains_key(spec) => self.specs[spec].clone(),
            ConstantData::Spec(spec) => {
                let value = match &spec.kind {
                    SpecKind::Input { id, .. } => {
                        (self.value_of)(*id, &spec.default).filter(|value| *value.ty() == ty)
                    }
                    SpecKind::Derived { op, imm, args } => {
                        let args: Vec<_> = args.iter().map(|arg| self.constant(arg)).collect();
                        Constant::apply(*op, imm, &args.iter().collect::<Vec<_>>(), &ty)
                    }
                };
                self.changed |= value.as_ref().is_some_and(Constant::is_known);
                self.specs.entry(spec.clone()).or_insert(value.unwrap_or_else(|| constant.clone())).clone()
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use expect_test::expect;

    use lanescope_ir::Constant;

    use super::specialize;
    use crate::testing::module;

    #[test]
    fn an_array_cannot_grow_into_its_neighbour() {
        let fault = |declarations: &str| {
            let text = format!("spec $N: s32 = input<0> 1\n{declarations}\nfn main() {{ return }}");
            specialize(&mut module(&text), &|_, _| Some(Constant::i32(2))).err().map(|fault| fault.message)
        };
        let buffer = |members: &str| {
            fault(&format!(
                "block B {{ {members} }}\nstorage @b: B\nentry frag main = main {{ interface @b }}"
            ))
        };
        assert!(buffer("a: [f32; $N, stride 4] [Offset(0)], z: f32 [Offset(4)]").unwrap().contains("`z`"));
        assert!(
            buffer("a: [[f32; $N, stride 4]; 2, stride 4] [Offset(0)]").unwrap().contains("elements of `a`")
        );
        assert_eq!(buffer("a: [f32; $N, stride 4] [Offset(0)], z: f32 [Offset(8)]"), None);
        assert_eq!(buffer("z: f32 [Offset(0)], a: [f32; $N, stride 4] [Offset(4)]"), None);
        let outputs = |location: u32| {
            fault(&format!(
                "output @a: [f32; $N] [Location(0)]\noutput @z: f32 [Location({location})]
                entry frag main = main {{ interface @a, @z }}"
            ))
        };
        assert!(outputs(1).unwrap().contains("location 1"));
        assert_eq!(outputs(2), None);
    }

    #[test]
    fn values_reach_lengths_and_sizes_and_the_rest_stay_open() {
        let input = "
            spec $N: s32 = input<0> 4
            spec $M: s32 = input<1> 9
            spec $0: i32 = imul $N, 2
            spec $1: i32 = iadd $0, $M
            shared @tile: [i32; $0]
            entry comp main = main { workgroup_size $N, 1, 1 }
            fn main() {
              %0: &shared i32 = deref_index @tile, $N
              store_deref %0, $1
              return
            }";
        let with = |n| move |id, _: &Constant| (id == 0).then(|| Constant::i32(n));
        assert!(specialize(&mut module(input), &with(0)).is_err());
        let mut module = module(input);
        assert!(specialize(&mut module, &with(16)).unwrap());
        expect![[r#"
            lir 1

            spec $M: s32 = input<1> 9
            spec $0: i32 = iadd 32, $M

            shared @tile: [i32; 32]

            entry comp main = main {
              workgroup_size 16, 1, 1
            }

            fn main() {
              %0: &shared i32 = deref_index @tile, 16
              store_deref %0, $0
              return
            }
        "#]]
        .assert_eq(&module.to_string());
    }
}
