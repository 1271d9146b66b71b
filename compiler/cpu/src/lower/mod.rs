//! From an entry point with no calls to a dispatch function, in which a gang of lanes runs under a mask.
//!
//! Whenever code runs, at least one lane of the mask is active. A value is the list of its scalars.

mod access;
mod compute;
mod dispatch;
mod flow;
mod image;
mod pointer;
mod stage;
mod subgroup;
mod variables;

use std::fmt::Display;
use std::rc::Rc;

use cranelift_codegen::isa::CallConv;
use cranelift_entity::{EntityRef, SecondaryMap};
use lanescope_ir::layout::Layouts;
use lanescope_ir::{
    BuiltIn, EntryPoint, Expansions, Function, Hardware, ImageOperands, Imm, Inst, InstData, Op, Scalar,
    Stage, Traits, Type, Value,
};
use lanescope_source::{Code as DiagnosticCode, Diagnostic, Span};

use crate::Options;
use crate::interface::Interface;
use crate::simd::{Code, Features, Gang, Val};
use dispatch::Launch;
use flow::{Flow, Guesses};
use pointer::Pointer;
use variables::Storage;

/// The most scalars in a value that is held in registers.
const MAX_WORDS: usize = 1 << 14;
/// The most of Cranelift's instructions in a function.
const MAX_INSTRUCTIONS: usize = 4 << 20;
const MAX_INVOCATIONS: u64 = 1 << 16;
/// A kernel's workgroup, if nothing gives its size.
const KERNEL_WORKGROUP: [u32; 3] = [64, 1, 1];

type Lowered<T = ()> = Result<T, Diagnostic>;
type Words<'g> = Vec<Val<'g>>;

#[derive(Clone, Default)]
enum Item<'g> {
    #[default]
    Unknown,
    Words(Rc<[Val<'g>]>),
    Pointer(Pointer<'g>),
}

struct Lowering<'g> {
    g: &'g Gang,
    /// With its composite instructions expanded.
    func: &'g Function,
    expansions: &'g Expansions,
    entry: &'g EntryPoint,
    options: &'g Options,
    layouts: Layouts,
    items: SecondaryMap<Value, Item<'g>>,
    /// The lanes that run the current code.
    mask: Val<'g>,
    /// The instruction that is being lowered.
    span: Span,
    flow: Flow<'g>,
    guesses: &'g mut Guesses,
    launch: Launch<'g>,
    storage: Storage<'g>,
    interface: Interface,
}

/// `checks` is for code that this process runs: it counts steps, and trusts no address.
pub(crate) fn lower(
    func: &Function,
    entry: &EntryPoint,
    options: &Options,
    (features, convention): (Features, CallConv),
    checks: bool,
) -> Lowered<(Code, Interface)> {
    entry.check_default_rounding()?;
    let size = workgroup_size(entry, options, func.span)?;
    let width = gang_width(func, entry.stage, options, size, features);
    let features = Features { has_wide_vectors: features.has_wide_vectors && width >= 8, ..features };
    let interface = Interface {
        name: entry.name.clone(),
        stage: entry.stage,
        workgroup_size: size.unwrap_or([width, 1, 1]),
        lanes: width,
        slots: Vec::new(),
        prints: Vec::new(),
        loops: Vec::new(),
    };
    let mut expanded = func.clone();
    let expansions =
        expanded.expand(Hardware { has_vectors: false, has_fma: features.has_fma, ..Hardware::REFERENCE });
    let mut guesses = Guesses::default();
    loop {
        let g = Gang::new(width as usize, features, convention, 4);
        let mut lowering = Lowering {
            g: &g,
            func: &expanded,
            expansions: &expansions,
            entry,
            options,
            layouts: Layouts::default(),
            items: SecondaryMap::new(),
            mask: g.bool(true),
            span: func.span,
            flow: Flow::default(),
            guesses: &mut guesses,
            launch: Launch::new(&g, checks),
            storage: Storage::default(),
            interface: interface.clone(),
        };
        if lowering.dispatch_function(entry)? {
            return Ok((g.finish(), lowering.interface));
        }
    }
}

/// `None` in the stages that have no workgroups.
fn workgroup_size(entry: &EntryPoint, options: &Options, at: Span) -> Lowered<Option<[u32; 3]>> {
    match entry.stage {
        Stage::Compute | Stage::Kernel => {}
        Stage::Vertex | Stage::Fragment => return Ok(None),
        other => return Err(unsupported(at, format_args!("{} shaders", other.describe()))),
    }
    let extent = |extent: &lanescope_ir::Constant| extent.default_value().as_uint().unwrap_or(1) as u32;
    let declared = entry.workgroup_size.as_ref().map(|size| size.each_ref().map(extent));
    let size = declared.or(options.workgroup_size).unwrap_or(KERNEL_WORKGROUP);
    let count = size.iter().fold(1u64, |product, &extent| product.saturating_mul(extent.into()));
    if !(1..=MAX_INVOCATIONS).contains(&count) {
        let message = format!("a workgroup has {count} invocations, and the CPU runs 1 to {MAX_INVOCATIONS}");
        return Err(Diagnostic::error(DiagnosticCode::Limit, at, message));
    }
    Ok(Some(size))
}

/// A subgroup, if the shader can tell. Otherwise small code gets more lanes, which hide latency and
/// share the scalar work, and large code fewer, which compile sooner and spill less.
fn gang_width(
    func: &Function,
    stage: Stage,
    options: &Options,
    size: Option<[u32; 3]>,
    features: Features,
) -> u32 {
    const SMALL: usize = 150;
    const LARGE: usize = 3000;
    let sees_subgroups = |inst: &InstData| {
        use BuiltIn::*;
        inst.op.traits().contains(Traits::SUBGROUP) && inst.op != Op::QuadBroadcast
            || matches!(inst.imm, Imm::SystemValue(SubgroupId | NumSubgroups | SubgroupLocalInvocationId))
            || matches!(inst.imm, Imm::SystemValue(built_in) if subgroup::is_mask(built_in))
            || matches!(inst.imm, Imm::Barrier { execution: Some(lanescope_ir::Scope::Subgroup), .. })
    };
    if func.walk().any(|inst| sees_subgroups(&func[inst])) {
        return options.subgroup_size;
    }
    let cost = |inst: Inst| if matches!(func[inst].imm, Imm::Image(_)) { 100 } else { 1 };
    let wanted = match func.walk().map(cost).sum() {
        ..SMALL if stage != Stage::Fragment => 16,
        LARGE.. if !features.has_wide_vectors => 4,
        _ => 8,
    };
    size.map_or(wanted, |size| size.iter().product::<u32>().next_power_of_two().clamp(4, wanted))
}

fn unsupported(at: Span, what: impl Display) -> Diagnostic {
    Diagnostic::error(DiagnosticCode::Unsupported, at, format!("the CPU target does not support {what}"))
}

impl<'g> Lowering<'g> {
    fn unsupported<T>(&self, what: impl Display) -> Lowered<T> {
        Err(unsupported(self.span, what))
    }

    /// The type of each scalar of a value.
    fn word_types(&mut self, ty: &Type) -> Lowered<Vec<Scalar>> {
        fn collect(ty: &Type, all: &mut Vec<Scalar>) -> Option<()> {
            match ty {
                Type::Struct(whole) => {
                    whole.members.iter().try_for_each(|member| collect(&member.ty, all))?
                }
                Type::Array(array) => (0..array.length.default_value().unwrap_or(0))
                    .try_for_each(|_| collect(&array.element, all))?,
                _ => {
                    let scalar = ty.scalar().filter(|scalar| scalar.as_minifloat().is_none())?;
                    let scalar = if scalar == Scalar::ADDRESS { Scalar::I64 } else { scalar.signless() };
                    all.extend(std::iter::repeat_n(scalar, ty.components()));
                }
            }
            Some(())
        }
        if ty.scalar().is_none() && self.layouts.of(ty).words > MAX_WORDS {
            return self.unsupported(format_args!("copying a value of more than {MAX_WORDS} scalars"));
        }
        let mut all = Vec::new();
        collect(ty, &mut all)
            .map_or_else(|| self.unsupported(format_args!("values of type `{ty}`")), |()| Ok(all))
    }

    fn words(&mut self, value: Value) -> Lowered<Rc<[Val<'g>]>> {
        if let Item::Words(words) = &self.items[value] {
            return Ok(words.clone());
        }
        let Some(constant) = self.func.as_constant(value) else {
            return self.unsupported("a pointer as a value");
        };
        let types = self.word_types(constant.ty())?;
        let words: Rc<[_]> = types
            .into_iter()
            .zip(self.layouts.words_of(constant))
            .map(|(ty, bits)| self.g.constant(ty, bits))
            .collect();
        self.items[value] = Item::Words(words.clone());
        Ok(words)
    }

    /// The scalars of some values, end to end.
    fn all_words(&mut self, values: &[Value]) -> Lowered<Words<'g>> {
        let mut all = Vec::new();
        for &value in values {
            all.extend_from_slice(&self.words(value)?);
        }
        Ok(all)
    }

    fn word(&mut self, value: Value) -> Lowered<Val<'g>> {
        Ok(self.words(value)?[0])
    }

    /// Gives each of some values its share of the scalars.
    fn define(&mut self, values: &[Value], mut words: &[Val<'g>]) {
        for &value in values {
            let own = words.split_off(..self.layouts.of(self.func.ty(value)).words);
            self.items[value] = Item::Words(own.expect("each scalar is computed").into());
        }
    }

    /// Notes where what follows comes from.
    fn locate(&mut self, inst: Inst) -> Lowered {
        let span = self.func[inst].loc.span;
        self.span = if span.is_none() { self.span } else { span };
        self.g.set_origin(Some(self.expansions.origin(inst).index() as u32));
        if self.g.instructions() > MAX_INSTRUCTIONS {
            return self.unsupported(format_args!("a shader of more than {MAX_INSTRUCTIONS} instructions"));
        }
        Ok(())
    }

    /// One that is no construct and no terminator.
    fn instruction(&mut self, inst: &InstData) -> Lowered {
        let words = match (inst.op, &inst.imm) {
            (Op::Variable, _) => return self.variable(inst.result()),
            (op, _) if op.is_deref() || op == Op::DerefCast => {
                self.items[inst.result()] = Item::Pointer(self.deref(inst)?);
                return Ok(());
            }
            (_, &Imm::Barrier { execution, memory }) => {
                self.barrier(execution, memory);
                Vec::new()
            }
            (_, &Imm::SystemValue(built_in)) => self.system_value(built_in, self.func.ty(inst.result()))?,
            (_, &Imm::Image(optional)) => self.texture(inst, optional)?,
            (_, Imm::Opaque(opaque)) => self.print(inst, opaque)?,
            (Op::LoadDeref | Op::StoreDeref | Op::Atomic | Op::ArrayLength, _) => self.access(inst)?,
            (Op::AddressOf | Op::AddressIn, _) => vec![self.address(inst)?],
            (Op::SampledImage | Op::ImageOf, _) => self.all_words(&inst.args)?,
            (Op::SamplerFilter | Op::SamplerWrap, _) => vec![self.sampler_state(inst)?],
            (Op::SamplerTexel, _) => self.texture(inst, ImageOperands::empty())?,
            (op, _) if op.traits().contains(Traits::SUBGROUP) => self.subgroup_operation(inst)?,
            (op, _) if op.is_evaluable() => self.compute(inst)?,
            _ => self.fragment_operation(inst)?,
        };
        self.define(&inst.results, &words);
        Ok(())
    }
}
