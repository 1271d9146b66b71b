//! Reads global variables and entry points.

use std::sync::Arc;

use lanescope_ir::{
    BuiltIn, Capability, Constant, Decoration, EntryPoint, ExecutionMode, Global, Imm, Mode, Op, Scalar,
    Space, SpecKind, Stage, Type,
};
use lanescope_source::Diagnostic;
use rspirv::spirv::{ExecutionModel, Op as Spv};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Read;
use super::declarations::{Declarations, Def};
use super::piece::{Instruction, Piece};
use super::types::PointerInfo;
use crate::opcodes::{self, meaning};
use crate::words::{Id, decode_string};

/// The built-in that a variable is, if the IR loads it with `load_system_value`.
pub(super) fn system_value(global: &Global) -> Option<BuiltIn> {
    // These may be interpolated, which takes a variable.
    let is_value = |it: &BuiltIn| !matches!(it, BuiltIn::BaryCoordKHR | BuiltIn::BaryCoordNoPerspKHR);
    let is_interpolated =
        global.decorations.has(Decoration::Sample) || global.decorations.has(Decoration::Centroid);
    let is_plain = global.space == Space::Input && global.ty.scalar().is_some() && !is_interpolated;
    global.decorations.built_in().filter(|_| is_plain).filter(is_value)
}

/// The type of a variable's data, and its initializer.
pub(super) fn variable_parts(inst: Instruction<'_>, pointer: PointerInfo) -> (Id, Option<Id>) {
    match *inst.operands {
        [_, data, ref rest @ ..] if pointer.is_untyped => (data, rest.first().copied()),
        _ => (pointer.pointee, inst.operands.get(1).copied()),
    }
}

impl Declarations {
    pub(super) fn read_global(&mut self, inst: Instruction<'_>, id: Id, ty: Id) -> Read<Global> {
        let pointer = self.pointer_info(ty).ok_or("the type of a variable is a pointer")?;
        let (pointee, initializer) = variable_parts(inst, pointer);
        let (space, ty) = (pointer.space, self.data_type(pointee)?.clone());
        if space == Space::Handle && !ty.without_arrays().is_handle() {
            return Err("a uniform outside a block, as OpenGL has them, is not supported".into());
        }
        let initializer = initializer.map(|id| self.constant(id).cloned()).transpose()?;
        if space == Space::Constant && initializer.is_none() {
            return Err("a variable that another module defines is not supported".into());
        }
        let mut decorations = self.piece.decorations(id, None).filtered(|kind| match kind {
            Decoration::AliasedPointer | Decoration::RestrictPointer => *ty.without_arrays() == Type::ADDRESS,
            _ => !self.is_kernel || kind == Decoration::BuiltIn,
        });
        decorations.extend((space == Space::Constant).then_some((Decoration::NonWritable, None)));

        let declared = self.piece.name(id, None).filter(|name| !name.is_empty()).cloned();
        let of_block = || Some(ty.without_arrays().as_struct()?.name.clone()).filter(|name| !name.is_empty());
        let name =
            declared.clone().or_else(of_block).unwrap_or_else(|| format!("{space:?}").to_lowercase().into());
        let (name, is_anonymous) = (self.unique_name(&name, false), declared.is_none());
        Ok(Global { name, is_anonymous, space, ty, decorations, initializer })
    }

    /// Gives each buffer the name of its counter, which may be declared after it.
    pub(super) fn name_counters(&mut self) {
        for (&(buffer, _), counter) in
            self.piece.notes.iter().filter_map(|(key, notes)| Some((key, notes.counter?)))
        {
            let Some(Def::Variable(counter, _)) = self.defs.get(counter as usize) else { continue };
            let name = counter.name.clone();
            if let Some(Def::Variable(buffer, _)) = self.defs.get_mut(buffer as usize) {
                Arc::make_mut(buffer).decorations.insert_text(Decoration::CounterBuffer, name);
            }
        }
    }

    /// Whether an application can reflect on a variable. A kernel's built-ins are rewritten.
    fn is_reflected(&self, global: &Global) -> bool {
        !self.is_kernel && !matches!(global.space, Space::Private | Space::Shared)
    }

    /// The variables that applications can reflect on, and that no entry point lists.
    pub(super) fn unlisted_globals(&self) -> Vec<Arc<Global>> {
        let listed: FxHashSet<_> =
            self.entry_points.iter().flat_map(|entry| &entry.interface).map(|global| &global.name).collect();
        let globals = self
            .defs
            .iter()
            .filter_map(|def| if let Def::Variable(global, _) = def { Some(global) } else { None });
        globals
            .filter(|global| self.is_reflected(global) && !listed.contains(&global.name))
            .cloned()
            .collect()
    }

    /// Those that an application can set.
    pub(super) fn spec_constants(&self) -> Vec<Constant> {
        let constants = self
            .defs
            .iter()
            .filter_map(|def| if let Def::Constant(constant, _) = def { Some(constant) } else { None });
        let is_input = |constant: &&Constant| {
            constant.as_spec().is_some_and(|spec| matches!(spec.kind, SpecKind::Input { .. }))
        };
        constants.filter(is_input).cloned().collect()
    }

    pub(super) fn read_entry_points(&mut self, piece: &Piece) -> Result<(), Diagnostic> {
        let mut modes = FxHashMap::<Id, Vec<_>>::default();
        for inst in
            piece.instructions().filter(|inst| matches!(inst.op, Spv::ExecutionMode | Spv::ExecutionModeId))
        {
            modes.entry(inst.operands[0]).or_default().push(inst);
        }
        let common_size = self.workgroup_size_built_in();
        for inst in piece.instructions().filter(|inst| inst.op == Spv::EntryPoint) {
            let mut entry = self.entry_point(inst).map_err(|rule| piece.error(inst.index, rule))?;
            for &mode in modes.get(&inst.operands[1]).into_iter().flatten() {
                self.mode(&mut entry, mode).map_err(|rule| piece.error(mode.index, rule))?;
            }
            // What single instructions forbid a driver to assume, it is forbidden throughout.
            if self.capabilities.contains(&Capability::FloatControls2)
                && !self.is_kernel
                && entry.mode(ExecutionMode::SignedZeroInfNanPreserve).is_none()
            {
                entry.modes.push(Mode { kind: ExecutionMode::SignedZeroInfNanPreserve, literals: vec![32] });
            }
            entry.workgroup_size =
                common_size.clone().or(entry.workgroup_size).filter(|_| entry.stage.has_workgroups());
            self.entry_points.push(entry);
        }
        Ok(())
    }

    fn entry_point(&self, inst: Instruction<'_>) -> Read<EntryPoint> {
        let stage =
            ExecutionModel::from_u32(inst.operands[0]).and_then(|model| meaning(opcodes::STAGES, model));
        let stage = stage.filter(|&stage| (stage == Stage::Kernel) == self.is_kernel);
        let stage = stage.ok_or("the execution model does not go with the module's addressing model")?;
        let Def::Function(function, _) = self.def(inst.operands[1])? else {
            return Err("expected a function".into());
        };
        let (name, length) = decode_string(&inst.operands[2..]);
        let mut interface = Vec::new();
        for &id in &inst.operands[2 + length..] {
            match self.def(id)? {
                Def::Variable(global, _) => {
                    interface.extend(self.is_reflected(global).then(|| global.clone()))
                }
                Def::Heap(..) => {}
                _ => return Err("an interface is made of variables".into()),
            }
        }
        // The older ray tracing instructions name their data by location, in a version that does not list it.
        let is_located = |global: &Global| matches!(global.space, Space::RayPayload | Space::CallableData);
        if stage.is_ray_tracing() && self.capabilities.contains(&Capability::RayTracingNV) {
            interface.extend(self.defs.iter().filter_map(|def| match def {
                Def::Variable(global, _) if is_located(global) => Some(global.clone()),
                _ => None,
            }));
        }
        Ok(EntryPoint {
            name: name.into(),
            stage,
            function: function.clone(),
            workgroup_size: None,
            modes: Vec::new(),
            blend_equations: Vec::new(),
            interface,
        })
    }

    fn mode(&mut self, entry: &mut EntryPoint, inst: Instruction<'_>) -> Read<()> {
        if let &[function, kind, id] = inst.operands
            && ExecutionMode::from_u32(kind).is_none()
        {
            self.id_modes.push((function, kind, self.constant(id)?.clone()));
            return Ok(());
        }
        let kind = ExecutionMode::from_u32(inst.operands[1]).ok_or("no such execution mode")?;
        match (kind, &inst.operands[2..]) {
            (ExecutionMode::LocalSize, &[x, y, z]) => {
                entry.workgroup_size = Some([x, y, z].map(Constant::i32))
            }
            (ExecutionMode::LocalSizeId, &[x, y, z]) => {
                entry.workgroup_size =
                    Some([self.constant(x)?, self.constant(y)?, self.constant(z)?].map(Constant::clone));
            }
            (ExecutionMode::LocalSizeHintId, _) => {}
            // What it forbids is forbidden here too, since all the code is precise.
            (ExecutionMode::FPFastMathDefault, &[ty, _]) => {
                let bits = self.data_type(ty)?.scalar().map_or(32, |scalar| scalar.bits);
                let mode =
                    Mode { kind: ExecutionMode::SignedZeroInfNanPreserve, literals: vec![bits.into()] };
                entry.modes.extend((!self.is_kernel).then_some(mode));
            }
            _ if inst.op == Spv::ExecutionModeId => {
                return Err(format!("the execution mode `{kind:?}` is not supported"));
            }
            (_, literals) => {
                if kind == ExecutionMode::TileShadingRateQCOM {
                    entry.workgroup_size.get_or_insert([1; 3].map(Constant::i32));
                }
                entry.modes.push(Mode { kind, literals: literals.into() })
            }
        }
        Ok(())
    }

    /// The constant that overrides every entry point's size, if there is one.
    fn workgroup_size_built_in(&self) -> Option<[Constant; 3]> {
        let is_size = |id: &Id| self.piece.decorations(*id, None).built_in() == Some(BuiltIn::WorkgroupSize);
        let size = (0..self.defs.len() as Id).filter(is_size).find_map(|id| self.constant(id).ok());
        let size = size.filter(|size| *size.ty() == Type::Vector(Scalar::I32, 3))?;
        let extent = |axis| Constant::apply(Op::Extract, &Imm::index(axis), &[size], &Type::I32);
        Some([extent(0)?, extent(1)?, extent(2)?])
    }
}
