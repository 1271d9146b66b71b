//! A *gang* of lanes as Cranelift code.
//!
//! A [`Val`] is one scalar in every lane. It remembers what the lanes have in common, so what is
//! uniform stays in scalar registers and what is constant costs nothing. Nothing here knows of masks
//! or shaders: an operation computes all lanes, and none can trap.

/// Appends one instruction to a gang's current block. Its operands may append others first.
macro_rules! emit {
    ($gang:expr, $method:ident($($operand:expr),*)) => { emit!(@ $gang, $method, [] $($operand,)*) };
    (@ $gang:expr, $method:ident, [$($done:ident)*] $next:expr, $($rest:expr,)*) => {{
        let operand = $next;
        emit!(@ $gang, $method, [$($done)* operand] $($rest,)*)
    }};
    (@ $gang:expr, $method:ident, [$($done:ident)*]) => {{
        use cranelift_codegen::cursor::{Cursor, FuncCursor};
        use cranelift_codegen::ir::InstBuilder;
        let mut func = $gang.func.borrow_mut();
        let cursor = FuncCursor::new(&mut func).with_srcloc($gang.loc.get());
        cursor.at_bottom($gang.block.get()).ins().$method($($done),*)
    }};
}

mod arithmetic;
mod blocks;
mod convert;
mod lanes;
mod maths;
mod memory;
mod native;
mod shuffle;
mod tidy;
mod value;

use std::cell::{Cell, RefCell};

use cranelift_codegen::ir::{
    self, AbiParam, Block, ExtFuncData, ExternalName, GlobalValueData, Signature, SourceLoc, StackSlot,
    StackSlotData, StackSlotKind, UserExternalName, types,
};
use cranelift_codegen::isa::CallConv;
use lanescope_ir::Scalar;

pub(crate) use blocks::{Edge, Header, Shape};
pub(crate) use maths::LIBM;
pub(crate) use memory::{Word, bytes_of};
pub(crate) use value::Val;
use value::{Facts, Form, scalar_type};

/// The namespace of the names that [`Import`]s have until they are linked.
pub(crate) const IMPORTS: u32 = u32::MAX;

/// What the instruction set has.
#[derive(Clone, Copy)]
pub(crate) struct Features {
    pub is_x86: bool,
    pub has_fma: bool,
    /// The function is for [`crate::avx2`], and has what that adds to Cranelift's IR.
    pub has_wide_vectors: bool,
}

/// Something outside the function. Its external name is its place among [`Code::imports`].
#[derive(Clone, PartialEq)]
pub(crate) enum Import {
    Function(&'static str, Signature),
    Data { bytes: Vec<u8>, is_writable: bool },
}

pub(crate) struct Code {
    pub func: ir::Function,
    pub imports: Vec<Import>,
    pub has_wide_vectors: bool,
}

/// A function that is being built.
pub(crate) struct Gang {
    /// A power of two up to 64, whose 32-bit lanes fill at least one vector.
    pub width: usize,
    pub features: Features,
    func: RefCell<ir::Function>,
    block: Cell<Block>,
    loc: Cell<SourceLoc>,
    /// Whether new blocks seldom run.
    is_cold: Cell<bool>,
    values: RefCell<Vec<(Scalar, Form)>>,
    facts: RefCell<Vec<Facts>>,
    /// Where vectors are taken apart and put together. Its users do not nest.
    spill: StackSlot,
    /// Where a wide vector of offsets is taken apart.
    offsets: StackSlot,
    imports: RefCell<Vec<Import>>,
}

fn signature(convention: CallConv, params: &[Scalar], result: Option<Scalar>) -> Signature {
    let abi = |&ty: &Scalar| AbiParam::new(scalar_type(ty));
    let (params, returns) = (params.iter().map(abi).collect(), result.iter().map(abi).collect());
    Signature { params, returns, call_conv: convention }
}

impl Gang {
    /// A function that takes 64-bit integers and returns a 32-bit one.
    pub(crate) fn new(width: usize, features: Features, convention: CallConv, params: usize) -> Gang {
        let mut func = ir::Function::new();
        func.signature = signature(convention, &vec![Scalar::I64; params], Some(Scalar::I32));
        // Origins are kept relative to this, and the one just before it would be lost.
        func.params.ensure_base_srcloc(SourceLoc::new(0));
        let entry = func.dfg.make_block();
        func.layout.append_block(entry);
        (0..params).for_each(|_| _ = func.dfg.append_block_param(entry, types::I64));
        let [spill, offsets] = [0, if features.has_wide_vectors { 32 } else { 0 }].map(|size| {
            func.create_sized_stack_slot(StackSlotData::new(StackSlotKind::ExplicitSlot, size, 4))
        });
        Gang {
            width,
            features,
            func: func.into(),
            block: entry.into(),
            loc: Cell::default(),
            is_cold: false.into(),
            values: RefCell::default(),
            facts: RefCell::default(),
            spill,
            offsets,
            imports: RefCell::default(),
        }
    }

    /// While the entry block is the current one.
    pub(crate) fn param(&self, index: usize) -> Val<'_> {
        let value = self.func.borrow().dfg.block_params(self.block.get())[index];
        self.uniform(Scalar::I64, value)
    }

    /// Marks the instructions that follow.
    pub(crate) fn set_origin(&self, origin: Option<u32>) {
        self.loc.set(origin.map(SourceLoc::new).unwrap_or_default());
    }

    pub(crate) fn instructions(&self) -> usize {
        self.func.borrow().dfg.num_insts()
    }

    pub(crate) fn finish(&self) -> Code {
        let (func, has_wide_vectors) =
            (self.func.replace(ir::Function::new()), self.features.has_wide_vectors);
        Code { func, imports: self.imports.take(), has_wide_vectors }
    }

    fn import(&self, import: Import) -> ExternalName {
        let mut imports = self.imports.borrow_mut();
        let is_shared = !matches!(import, Import::Data { is_writable: true, .. });
        let index = imports.iter().position(|known| is_shared && *known == import).unwrap_or_else(|| {
            imports.push(import);
            imports.len() - 1
        });
        let name = UserExternalName::new(IMPORTS, index as u32);
        ExternalName::User(self.func.borrow_mut().declare_imported_user_function(name))
    }

    fn signature_for(&self, args: &[Val<'_>], result: Option<Scalar>) -> Signature {
        let params: Vec<_> = args.iter().map(|arg| arg.ty()).collect();
        signature(self.func.borrow().signature.call_conv, &params, result)
    }

    /// Calls a function of the C library with uniform values.
    pub(crate) fn call(
        &self,
        name: &'static str,
        args: &[Val<'_>],
        result: Option<Scalar>,
    ) -> Option<Val<'_>> {
        let signature = self.signature_for(args, result);
        let name = self.import(Import::Function(name, signature.clone()));
        let signature = self.func.borrow_mut().import_signature(signature);
        let data = ExtFuncData { name, signature, colocated: false, patchable: false };
        let callee = self.func.borrow_mut().import_function(data);
        let args: Vec<_> = args.iter().map(|arg| arg.scalar()).collect();
        let call = emit!(self, call(callee, &args));
        result.map(|ty| self.uniform(ty, self.func.borrow().dfg.first_result(call)))
    }

    pub(crate) fn call_pointer(&self, callee: Val<'_>, args: &[Val<'_>]) {
        let signature = self.signature_for(args, None);
        let signature = self.func.borrow_mut().import_signature(signature);
        let args: Vec<_> = args.iter().map(|arg| arg.scalar()).collect();
        emit!(self, call_indirect(signature, callee.scalar(), &args));
    }

    /// The address of some bytes that go with the function.
    pub(crate) fn data(&self, bytes: Vec<u8>, is_writable: bool) -> Val<'_> {
        let name = self.import(Import::Data { bytes, is_writable });
        let symbol = GlobalValueData::Symbol { name, offset: 0.into(), colocated: false, tls: false };
        let symbol = self.func.borrow_mut().create_global_value(symbol);
        self.uniform(Scalar::I64, emit!(self, symbol_value(types::I64, symbol)))
    }

    pub(crate) fn stack_slot(&self, size: u32) -> StackSlot {
        let data = StackSlotData::new(StackSlotKind::ExplicitSlot, size, 4);
        self.func.borrow_mut().create_sized_stack_slot(data)
    }

    pub(crate) fn address_of(&self, slot: StackSlot) -> Val<'_> {
        self.uniform(Scalar::I64, emit!(self, stack_addr(types::I64, slot, 0)))
    }

    /// A 64-bit constant that [`Gang::settle`] gives its value later.
    pub(crate) fn placeholder(&self) -> Val<'_> {
        self.uniform(Scalar::I64, emit!(self, iconst(types::I64, 0)))
    }

    pub(crate) fn settle(&self, placeholder: Val<'_>, value: u64) {
        let scalar = placeholder.scalar();
        let dfg = &mut self.func.borrow_mut().dfg;
        let inst = dfg.value_def(scalar).unwrap_inst();
        dfg.insts[inst] =
            ir::InstructionData::UnaryImm { opcode: ir::Opcode::Iconst, imm: (value as i64).into() };
    }
}
