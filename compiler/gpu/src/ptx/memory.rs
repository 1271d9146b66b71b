//! Parameters and variables, and the instructions that go through pointers to them.

use lanescope_ir::layout::scalar_size;
use lanescope_ir::{
    AtomicOp, Global, Imm, InstData, MemoryOrder, MemorySemantics, Op, Scalar, Space, Traits, Type, Value,
};
use rustc_hash::FxHashSet;

use super::threads::scope_name;
use super::{Class, Operand, Operands, Printer, braced, emit};
use crate::lower::binding_of;
use crate::place::{BASE_ALIGNMENT, Place, Terms, block_size, is_descriptor, last_array, pointee};
use crate::{Outcome, unsupported};

/// What every GPU from `sm_75` on has for a kernel.
const MAX_PARAMETER_BYTES: u64 = 4096;
const MAX_SHARED_BYTES: u64 = 48 << 10;

#[derive(Default)]
pub(super) struct Declarations {
    pub in_file: String,
    pub parameters: String,
    pub in_entry: String,
    pub shared_bytes: u64,
}

fn parameter_of(global: &Global) -> String {
    let (set, binding) = binding_of(global);
    format!("set{set}_binding{binding}")
}

/// An address and a size, or a texture or surface object.
fn descriptor_size(global: &Global) -> u64 {
    if global.space == Space::Handle { 8 } else { 16 }
}

/// What follows `ld` or `st`: the type, and before it the count of a vector.
fn memory_type(scalar: Scalar, count: usize) -> String {
    let vector = if count > 1 { format!(".v{count}") } else { String::new() };
    format!("{vector}.{}{}", if scalar.is_float() { 'b' } else { 'u' }, 8 * scalar_size(scalar))
}

fn listed(operands: &[Operand]) -> String {
    if let [only] = operands { only.to_string() } else { braced(operands) }
}

impl Printer<'_> {
    fn symbol(&self, root: Value) -> String {
        let global = self.func.as_global(root);
        let name = global.map(|global| &global.name).or(self.func[root].name.as_ref());
        let letters = name.iter().flat_map(|name| name.chars()).filter(char::is_ascii_alphanumeric).take(32);
        format!("{}_{}_{}", self.prefix, letters.collect::<String>(), root.as_u32())
    }

    /// Also loads a kernel's arguments.
    pub(super) fn declarations(&mut self) -> Outcome<Declarations> {
        let (func, mut out) = (self.func, Declarations::default());
        let mut parameters: Vec<(String, u64, u64)> = Vec::new();
        let globals = self.lowered.globals();
        for global in globals.iter().filter(|global| is_descriptor(global)) {
            let size = if global.ty.as_array().is_some() { 8 } else { descriptor_size(global) };
            let parameter = (parameter_of(global), size, 8);
            match parameters.last().filter(|last| last.0 == parameter.0) {
                _ if matches!(global.ty.without_arrays(), Type::Sampler { .. }) => {}
                Some(last) if *last != parameter => {
                    return unsupported("resources of different kinds at one binding");
                }
                Some(_) => {}
                None => parameters.push(parameter),
            }
        }
        let blocks = globals.iter().filter(|global| global.space == Space::PushConstant);
        let push_size = blocks.map(|global| block_size(&mut self.layouts, &global.ty)).max();
        parameters.extend(push_size.map(|size| ("push_constants".into(), size, BASE_ALIGNMENT)));
        for (index, &param) in func.body.params.iter().enumerate() {
            parameters.push(self.argument(format!("argument{index}"), param, &mut out)?);
        }
        let end = |end: u64, &(_, size, alignment): &(_, u64, u64)| end.next_multiple_of(alignment) + size;
        if parameters.iter().fold(0, end) > MAX_PARAMETER_BYTES {
            return unsupported(format!("more than {MAX_PARAMETER_BYTES} bytes of parameters"));
        }
        let declare = |(name, size, alignment): &(String, u64, u64)| {
            format!("\n    .param .align {alignment} .b8 {name}[{}]", size.max(&1))
        };
        out.parameters = parameters.iter().map(declare).collect::<Vec<_>>().join(",");

        let roots = func.walk().flat_map(|inst| func[inst].args.iter().copied());
        let mut seen = FxHashSet::default();
        for root in roots.filter(|&root| func.ty(root).as_pointer().is_some() && seen.insert(root)) {
            self.declare_variable(root, &mut out)?;
        }
        match out.shared_bytes {
            ..=MAX_SHARED_BYTES => Ok(out),
            bytes => unsupported(format!("{bytes} bytes of shared memory: the limit is {MAX_SHARED_BYTES}")),
        }
    }

    fn declare_variable(&mut self, root: Value, out: &mut Declarations) -> Outcome {
        let (func, symbol) = (self.func, self.symbol(root));
        let global = func.as_global(root);
        let is_variable = func.producer(root).is_some_and(|inst| inst.op == Op::Variable);
        let space = global.map(|global| global.space);
        if !is_variable
            && !matches!(space, Some(Space::Shared | Space::Private | Space::Global | Space::Constant))
        {
            return Ok(());
        }
        let ty = pointee(func, root);
        let layout = self.layouts.of(ty);
        let (size, alignment) = (layout.capacity(), layout.alignment);
        let rest = format!(".align {} .b8 {symbol}[{}]", alignment.max(BASE_ALIGNMENT), size.max(1));
        let initializer = global.and_then(|global| global.initializer.as_ref());
        match space {
            None => out.in_entry += &format!("    .local {rest};\n"),
            Some(Space::Shared) if initializer.is_some() => {
                return unsupported("shared variables with initializers");
            }
            Some(Space::Shared) if ty.as_struct().is_some_and(|it| it.is_block) => {
                return unsupported("shared blocks");
            }
            Some(Space::Shared) => {
                out.in_entry += &format!("    .shared {rest};\n");
                out.shared_bytes = out.shared_bytes.next_multiple_of(BASE_ALIGNMENT) + size;
            }
            Some(Space::Global) => return unsupported("variables at program scope that can be written"),
            Some(_) => {
                let bytes =
                    initializer.map(|constant| self.layouts.bytes_of(ty, constant)).unwrap_or_default();
                let row = |row: &[u8]| row.iter().map(u8::to_string).collect::<Vec<_>>().join(", ");
                let rows = bytes.chunks(16).map(row).collect::<Vec<_>>().join(",\n    ");
                let contents = if bytes.is_empty() { rows } else { format!(" = {{\n    {rows}\n}}") };
                out.in_file += &format!(".global {rest}{contents};\n");
            }
        }
        Ok(())
    }

    /// Loads it, and gives its name, size and alignment.
    fn argument(
        &mut self,
        name: String,
        param: Value,
        out: &mut Declarations,
    ) -> Outcome<(String, u64, u64)> {
        let mut ty = self.func.ty(param);
        if let Some((scalar, count)) = ty.as_vector() {
            let component =
                |n: u64| self.read("ld.param", &format!("{name}+{}", n * scalar_size(scalar)), scalar, 1)[0];
            let components = (0..count.into()).map(component).collect();
            self.values[param] = components;
        } else {
            let Some(to) = ty.as_pointer() else {
                return unsupported(format!("arguments of the type `{ty}`"));
            };
            let mut address = self.new_register(Class::Double);
            match to.space {
                Space::Function => {
                    ty = &to.pointee;
                    emit!(self, "cvta.param.u64 {address}, {name}");
                }
                _ => emit!(self, "ld.param.u64 {address}, [{name}]"),
            }
            if to.space == Space::Shared {
                let declaration =
                    format!(".extern .shared .align {BASE_ALIGNMENT} .b8 {}_local[];\n", self.prefix);
                if !out.in_file.contains(&declaration) {
                    out.in_file += &declaration;
                }
                let base = self.new_register(Class::Double);
                emit!(self, "cvta.shared.u64 {base}, {}_local", self.prefix);
                address = self.compute(Class::Double, "add.s64", &[base, address]);
            }
            self.values[param] = Operands::from_elem(address, 1);
        }
        let layout = self.layouts.of(ty);
        let (size, alignment) = (layout.capacity(), layout.alignment);
        Ok((name, size, alignment))
    }

    /// The state space of a place, with its dot. An address that was computed is a generic one.
    fn state_space(&self, place: &Place) -> Outcome<&'static str> {
        let is_declared = self.values[place.root].is_empty();
        Ok(match place.space {
            Space::Uniform | Space::Storage | Space::Physical | Space::Global | Space::Constant => ".global",
            Space::Private => ".global",
            Space::PushConstant => ".param",
            Space::Shared if is_declared => ".shared",
            Space::Function if is_declared => ".local",
            Space::Shared | Space::Function | Space::Generic => "",
            space => return unsupported(format!("memory of the kind `{space:?}`")),
        })
    }

    fn add_terms(&mut self, base: Operand, terms: &Terms, scale: u64) -> Operand {
        terms.iter().fold(base, |address, &(index, stride)| {
            let (scalar, stride) = (self.scalar(index), stride.wrapping_mul(scale));
            let mut index = self.registers_of(index)[0];
            if scalar.bits == 32 && stride <= i32::MAX as u64 {
                let bytes =
                    self.compute(Class::Double, "mul.wide.s32", &[index, Operand::word(stride as u32)]);
                return self.compute(Class::Double, "add.s64", &[address, bytes]);
            }
            index = self.convert(Op::I2I, index, scalar, Scalar::I64);
            self.compute(
                Class::Double,
                "mad.lo.s64",
                &[index, Operand::Immediate(Scalar::I64, stride), address],
            )
        })
    }

    /// Word 0 or 1 of a descriptor.
    pub(super) fn descriptor_word(&mut self, place: &Place, word: u64) -> Outcome<Operand> {
        let Some(global) = self.func.as_global(place.root) else { return unsupported("images as arguments") };
        let name = parameter_of(global);
        if global.ty.as_array().is_none() {
            return Ok(self.read("ld.param", &format!("{name}+{}", 8 * word), Scalar::I64, 1)[0]);
        }
        let table = self.read("ld.param", &name, Scalar::I64, 1)[0];
        let entry = self.add_terms(table, &place.descriptor, descriptor_size(global));
        Ok(self.read("ld.global.nc", &format!("{entry}+{}", 8 * word), Scalar::I64, 1)[0])
    }

    /// The address of a place, less its offset.
    fn base(&mut self, place: &Place) -> Outcome<Operand> {
        let key = (place.root, place.descriptor.clone(), place.terms.clone());
        if let Some(&known) = self.addresses.get(&key) {
            return Ok(known);
        }
        let address = match (place.space, self.values[place.root].first()) {
            _ if !place.terms.is_empty() => {
                let start = self.base(&place.whole())?;
                self.add_terms(start, &place.terms, 1)
            }
            (_, Some(&address)) => address,
            (Space::Uniform | Space::Storage, _) => self.descriptor_word(place, 0)?,
            (space, _) => {
                let register = self.new_register(Class::Double);
                let name = if space == Space::PushConstant {
                    "push_constants".into()
                } else {
                    self.symbol(place.root)
                };
                emit!(self, "mov.u64 {register}, {name}");
                register
            }
        };
        self.addresses.insert(key, address);
        Ok(address)
    }

    /// What goes between the brackets, for that many bytes into a place.
    fn address(&mut self, place: &Place, bytes: u64) -> Outcome<String> {
        let offset = place.offset.wrapping_add(bytes as i64);
        if place.space == Space::PushConstant && place.terms.is_empty() {
            return Ok(format!("push_constants+{}", offset as i32));
        }
        let base = self.base(place)?;
        Ok(match i32::try_from(offset) {
            Ok(0) => base.to_string(),
            Ok(offset) => format!("{base}+{offset}"),
            Err(_) => {
                let offset = Operand::Immediate(Scalar::I64, offset as u64);
                self.compute(Class::Double, "add.s64", &[base, offset]).to_string()
            }
        })
    }

    fn read(&mut self, opcode: &str, address: &str, scalar: Scalar, count: usize) -> Operands {
        let class = if scalar.is_bool() { Class::Word } else { Class::of(scalar) };
        let registers: Operands = (0..count).map(|_| self.new_register(class)).collect();
        let address = address.strip_suffix("+0").unwrap_or(address);
        emit!(self, "{opcode}{} {}, [{address}]", memory_type(scalar, count), listed(&registers));
        let decode = |word| match scalar.is_bool() {
            true => self.compute(Class::Predicate, "setp.ne.u32", &[word, Operand::ZERO]),
            false => word,
        };
        registers.into_iter().map(decode).collect()
    }

    pub(super) fn access(&mut self, data: &InstData) -> Outcome<Operands> {
        let one = |operand: Operand| Operands::from_elem(operand, 1);
        match (data.op, &data.imm) {
            (op, _) if op.is_deref() || op == Op::Variable => return Ok(Operands::new()),
            (Op::DerefCast, _) => return Ok(self.registers_of(data.args[0])),
            (_, Imm::Space(space)) => {
                let space = [(Space::Shared, "shared"), (Space::Function, "local")]
                    .into_iter()
                    .find(|row| row.0 == *space);
                let (name, address) = (space.map_or("global", |row| row.1), self.registers_of(data.args[0]));
                return Ok(one(self.compute(Class::Predicate, format_args!("isspacep.{name}"), &address)));
            }
            (Op::LoadDeref | Op::StoreDeref | Op::Atomic | Op::AddressOf | Op::ArrayLength, _) => {}
            (op, _) if op.traits().contains(Traits::DERIVATIVE) => return unsupported("derivatives"),
            (op, _) => return unsupported(format!("`{}`", op.name())),
        }
        let (place, ty) =
            (Place::of(&mut self.layouts, self.func, data.args[0]), pointee(self.func, data.args[0]));
        Ok(match (data.op, &data.imm) {
            (Op::AddressOf, _) => {
                let (base, offset) =
                    (self.base(&place)?, Operand::Immediate(Scalar::I64, place.offset as u64));
                let address = self.compute(Class::Double, "add.s64", &[base, offset]);
                one(match self.state_space(&place)? {
                    space @ (".shared" | ".local") => {
                        self.compute(Class::Double, format_args!("cvta{space}.u64"), &[address])
                    }
                    _ => address,
                })
            }
            (Op::ArrayLength, _) if place.space == Space::Storage => {
                let (start, stride) = last_array(&mut self.layouts, ty);
                let size = self.descriptor_word(&place, 1)?;
                let mut bytes = self.compute(Class::Word, "cvt.u32.u64", &[size]);
                if start > 0 {
                    let end = self.compute(Class::Word, "max.u32", &[bytes, Operand::word(start as u32)]);
                    bytes = self.compute(Class::Word, "sub.u32", &[end, Operand::word(start as u32)]);
                }
                let (opcode, by) = if stride.is_power_of_two() {
                    ("shr.u32", stride.ilog2())
                } else {
                    ("div.u32", stride as u32)
                };
                one(self.compute(Class::Word, opcode, &[bytes, Operand::word(by)]))
            }
            (Op::ArrayLength, _) => return unsupported("the length of an array outside a storage buffer"),
            (_, &Imm::Atomic(op, order)) if place.space == Space::Texel => {
                self.fence(order, MemorySemantics::RELEASE);
                self.reduce_texel(data, op)?;
                self.fence(order, MemorySemantics::ACQUIRE);
                Operands::new()
            }
            (_, &Imm::Atomic(op, order)) => self.atomic(data, &place, op, order)?,
            (Op::LoadDeref, _) if matches!(ty, Type::Sampler { .. }) => Operands::new(),
            (Op::LoadDeref, _) if ty.is_handle() => one(self.descriptor_word(&place, 0)?),
            _ => {
                let Some((scalar, count)) = ty.as_vector() else {
                    return unsupported(format!("`{ty}` in memory"));
                };
                self.transfer(data, &place, scalar.signless(), count.into())?
            }
        })
    }

    /// A load or a store, in the widest vectors that are known to be aligned.
    fn transfer(
        &mut self,
        data: &InstData,
        place: &Place,
        scalar: Scalar,
        count: usize,
    ) -> Outcome<Operands> {
        let (space, size) = (self.state_space(place)?, scalar_size(scalar));
        if place.alignment_at(0) < size {
            return unsupported("accesses that are not aligned");
        }
        let is_watched =
            place.is_coherent && !matches!(place.space, Space::Function) && !place.space.is_read_only();
        let volatile = if is_watched { ".volatile" } else { "" };
        let is_constant = matches!(place.space, Space::Uniform | Space::Constant | Space::Private);
        let stored = data.args.get(1).map(|&value| self.registers_of(value));
        let mut loaded = Operands::new();
        while loaded.len() < count {
            let (first, offset) = (loaded.len(), loaded.len() as u64 * place.step);
            let fits = |&run: &usize| {
                let bytes = run as u64 * size;
                first + run <= count && place.step == size && bytes <= place.alignment_at(offset).min(16)
            };
            let run = [4, 2].into_iter().find(fits).unwrap_or(1);
            if let Some(stored) = &stored {
                let encode = |&value: &Operand| match scalar.is_bool() {
                    true => self.compute(Class::Word, "selp.b32", &[Operand::word(1), Operand::ZERO, value]),
                    false => value,
                };
                let values: Operands = stored[first..first + run].iter().map(encode).collect();
                let address = self.address(place, offset)?;
                emit!(
                    self,
                    "st{volatile}{space}{} [{address}], {}",
                    memory_type(scalar, run),
                    listed(&values)
                );
            } else if is_watched
                || (first..first + run).any(|component| self.lowered.is_used(data.result(), component))
            {
                let (address, cache) = (self.address(place, offset)?, if is_constant { ".nc" } else { "" });
                loaded.extend(self.read(&format!("ld{volatile}{space}{cache}"), &address, scalar, run));
            }
            loaded.resize(first + run, Operand::Immediate(scalar, 0));
        }
        Ok(loaded)
    }

    fn fence(&mut self, order: MemoryOrder, wanted: MemorySemantics) {
        if order.semantics.contains(MemorySemantics::SEQUENTIALLY_CONSISTENT) {
            emit!(self, "fence.sc.{}", scope_name(order.scope));
        } else if order.semantics.intersects(wanted | MemorySemantics::ACQUIRE_RELEASE) {
            emit!(self, "fence.acq_rel.{}", scope_name(order.scope));
        }
    }

    /// A relaxed access, between the fences that its semantics ask for.
    fn atomic(
        &mut self,
        data: &InstData,
        place: &Place,
        op: AtomicOp,
        order: MemoryOrder,
    ) -> Outcome<Operands> {
        let scalar = pointee(self.func, data.args[0]).scalar().unwrap_or(Scalar::I32).signless();
        let (class, bits, scope) = (Class::of(scalar), scalar.bits, scope_name(order.scope));
        if place.space == Space::Function {
            return unsupported("atomics on a function's own variables");
        }
        if bits < 32 && !matches!(op, AtomicOp::Load | AtomicOp::Store | AtomicOp::Update(Op::FAdd)) {
            return unsupported(format!("this atomic operation on {bits} bits"));
        }
        self.fence(order, MemorySemantics::RELEASE);
        let how = format!(".relaxed.{scope}{}", self.state_space(place)?);
        let address = self.address(place, 0)?;
        let values: Operands = data.args[1..].iter().map(|&value| self.registers_of(value)[0]).collect();
        let exchange = |this: &mut Self, operation: &str, values: &[Operand]| {
            let (old, values) = (this.new_register(class), values.iter().map(|value| format!(", {value}")));
            emit!(this, "atom{how}.{operation}{bits} {old}, [{address}]{}", values.collect::<String>());
            old
        };
        let old = match op {
            AtomicOp::Load => self.read(&format!("ld{how}"), &address, scalar, 1)[0],
            AtomicOp::Store => {
                emit!(self, "st{how}{} [{address}], {}", memory_type(scalar, 1), values[0]);
                values[0]
            }
            AtomicOp::Exchange => exchange(self, "exch.b", &values),
            AtomicOp::CompareExchange => exchange(self, "cas.b", &values),
            AtomicOp::Update(op @ (Op::FMin | Op::FMax)) => {
                let retry = self.label_here();
                let seen = self.read(&format!("ld{how}"), &address, scalar, 1)[0];
                let new =
                    self.compute(class, format_args!("{}.f{bits}", &op.name()[1..]), &[seen, values[0]]);
                let old = exchange(self, "cas.b", &[seen, new]);
                let has_changed =
                    self.compute(Class::Predicate, format_args!("setp.ne.u{bits}"), &[old, seen]);
                emit!(self, "@{has_changed} bra {retry}");
                old
            }
            AtomicOp::Update(op) => {
                let operation = match op {
                    Op::FAdd if bits == 16 => "add.noftz.f",
                    Op::FAdd => "add.f",
                    Op::IAdd => "add.u",
                    Op::IMin => "min.s",
                    Op::IMax => "max.s",
                    Op::UMin => "min.u",
                    Op::UMax => "max.u",
                    Op::IAnd => "and.b",
                    Op::IOr => "or.b",
                    _ => "xor.b",
                };
                exchange(self, operation, &values)
            }
        };
        self.fence(order, MemorySemantics::ACQUIRE);
        Ok(Operands::from_elem(old, 1))
    }
}
