//! Everything in a module that comes before its functions, each thing declared at its first use.

use lanescope_ir::{
    BuiltIn, Constant, Decoration, Decorations, Name, SourceLanguage, Space, Stage, Type, public_name,
};
use lanescope_source::{Code, Diagnostic, Span};
use rspirv::spirv::{AddressingModel, Capability, LinkageType, MemoryModel, Op as Spv};
use rustc_hash::{FxHashMap, FxHashSet};

use super::code::{Operands, Section, literals};
use super::requirements::{Narrow, Requirements};
use super::version::Version;
use crate::words::{Id, encode_string};

pub(super) struct Declarations {
    pub version: Version,
    pub is_kernel: bool,
    pub strips_names: bool,
    pub has_exact_signs: bool,
    /// The functions that are kernels' entry points.
    pub kernels: FxHashSet<Name>,
    pub stages: Vec<Stage>,
    pub requires: Requirements,
    /// Types, constants and variables.
    pub definitions: Section,
    /// By whether a block is a `BufferBlock`.
    pub types: [FxHashMap<Type, (Id, Narrow)>; 2],
    /// By whether integers are signed.
    pub constants: [FxHashMap<Constant, Id>; 2],
    pub globals: FxHashMap<Name, Id>,
    /// The input variables of built-ins, by whether they are flat, with their declared types.
    pub system_values: FxHashMap<(BuiltIn, bool), (Id, Type)>,
    /// The operands of each execution mode that takes constants. An instruction says it, for every entry point.
    pub id_modes: Vec<Operands>,
    last_id: Id,
    imports: Section,
    strings: Section,
    names: Section,
    annotations: Section,
    /// By opcode and operands.
    interned: FxHashMap<(Spv, Operands), Id>,
    functions: FxHashMap<Name, Id>,
    marks: FxHashSet<(Id, Decoration)>,
    /// The buffers that have a counter, with its name.
    counters: Vec<(Id, Name)>,
    /// The first thing that could not be written. Writing goes on, and its result is dropped.
    error: Option<Diagnostic>,
}

impl Declarations {
    pub(super) fn new(version: Version, is_kernel: bool) -> Self {
        Declarations {
            version,
            is_kernel,
            strips_names: false,
            has_exact_signs: false,
            kernels: FxHashSet::default(),
            stages: Vec::new(),
            requires: Requirements::new(version, is_kernel),
            definitions: Section::default(),
            types: Default::default(),
            constants: Default::default(),
            globals: FxHashMap::default(),
            system_values: FxHashMap::default(),
            id_modes: Vec::new(),
            last_id: 0,
            imports: Section::default(),
            strings: Section::default(),
            names: Section::default(),
            annotations: Section::default(),
            interned: FxHashMap::default(),
            functions: FxHashMap::default(),
            marks: FxHashSet::default(),
            counters: Vec::new(),
            error: None,
        }
    }

    pub(super) fn new_id(&mut self) -> Id {
        self.last_id += 1;
        self.last_id
    }

    pub(super) fn fail(&mut self, span: Span, message: impl Into<String>) {
        self.error.get_or_insert_with(|| Diagnostic::error(Code::Unsupported, span, message));
    }

    /// The id that goes with a key, and whether the key is new.
    pub(super) fn intern(&mut self, op: Spv, key: Operands) -> (Id, bool) {
        let id = *self.interned.entry((op, key)).or_insert(self.last_id + 1);
        let is_new = id > self.last_id;
        self.last_id = self.last_id.max(id);
        (id, is_new)
    }

    /// A type, or with `ty` a constant, that its operands alone identify.
    pub(super) fn define(&mut self, op: Spv, ty: Option<Id>, operands: &[u32]) -> Id {
        let (id, is_new) = self.intern(op, ty.iter().chain(operands).copied().collect());
        if is_new {
            self.definitions.declare(op, &[ty.as_slice(), &[id], operands]);
        }
        id
    }

    pub(super) fn function(&mut self, name: &Name) -> Id {
        *self.functions.entry(name.clone()).or_insert_with(|| {
            self.last_id += 1;
            self.last_id
        })
    }

    /// An extended instruction set.
    pub(super) fn import(&mut self, set: &str) -> Id {
        let name = encode_string(set);
        let (id, is_new) = self.intern(Spv::ExtInstImport, name[..].into());
        if is_new {
            self.imports.declare(Spv::ExtInstImport, &[&[id], &name]);
            if set.starts_with("NonSemantic.") {
                self.requires.extension("SPV_KHR_non_semantic_info");
            }
        }
        id
    }

    pub(super) fn string(&mut self, text: &str) -> Id {
        let text = encode_string(text);
        let (id, is_new) = self.intern(Spv::String, text[..].into());
        if is_new {
            self.strings.declare(Spv::String, &[&[id], &text]);
        }
        id
    }

    /// Names an id, or one of its members.
    pub(super) fn name(&mut self, id: Id, member: Option<u32>, name: &str) {
        if self.strips_names {
            return;
        }
        let op = if member.is_some() { Spv::MemberName } else { Spv::Name };
        self.names.declare(op, &[&[id], member.as_slice(), &encode_string(public_name(name))]);
    }

    pub(super) fn decorate(&mut self, id: Id, kind: Decoration, literal: Option<u32>) {
        self.annotate(id, None, kind, literal);
    }

    /// Decorates an id, or one of its members.
    pub(super) fn decorate_all(&mut self, id: Id, member: Option<u32>, decorations: &Decorations) {
        for (kind, literal) in decorations.iter() {
            self.annotate(id, member, kind, literal);
        }
        for (kind, text) in decorations.texts() {
            if kind == Decoration::CounterBuffer {
                self.counters.push((id, text.clone()));
                continue;
            }
            self.require_for_reflection(kind);
            let op = if member.is_some() { Spv::MemberDecorateString } else { Spv::DecorateString };
            self.annotations.declare(op, &[&[id], member.as_slice(), &[kind as u32], &encode_string(text)]);
        }
    }

    /// Decorates a variable or a parameter. One that holds an address has to say whether that is aliased.
    pub(super) fn decorate_holder(&mut self, id: Id, ty: &Type, decorations: &Decorations) {
        self.decorate_all(id, None, decorations);
        let (held, [aliased, restricted]) = match ty.as_pointer() {
            Some(to) if to.space != Space::Physical => {
                (&to.pointee, [Decoration::AliasedPointer, Decoration::RestrictPointer])
            }
            to => (to.map_or(ty, |_| &Type::ADDRESS), [Decoration::Aliased, Decoration::Restrict]),
        };
        if *held.without_arrays() == Type::ADDRESS
            && !decorations.has(aliased)
            && !decorations.has(restricted)
        {
            self.decorate(id, aliased, None);
        }
    }

    fn require_for_reflection(&mut self, kind: Decoration) {
        self.requires.extension("SPV_GOOGLE_hlsl_functionality1");
        if kind == Decoration::UserTypeGOOGLE {
            self.requires.extension("SPV_GOOGLE_user_type");
        }
    }

    /// Ties each buffer to its counter, once every global is declared.
    pub(super) fn decorate_counters(&mut self) {
        for (buffer, name) in std::mem::take(&mut self.counters) {
            if let Some(&counter) = self.globals.get(&name) {
                self.require_for_reflection(Decoration::CounterBuffer);
                self.decorate_with_id(buffer, Decoration::CounterBuffer, counter);
            }
        }
    }

    /// `file` has a name, and may have its text.
    pub(super) fn source(
        &mut self,
        language: SourceLanguage,
        version: u32,
        file: Option<(&str, Option<&str>)>,
    ) {
        let name = file.map(|(name, _)| self.string(name));
        let mut parts =
            file.and_then(|(_, text)| text).into_iter().flat_map(literals).map(|it| encode_string(&it));
        let first = parts.next().unwrap_or_default();
        self.strings.declare(Spv::Source, &[&[language as u32, version], name.as_slice(), &first]);
        parts.for_each(|part| self.strings.declare(Spv::SourceContinued, &[&part]));
    }

    pub(super) fn has_memory_model(&self) -> bool {
        self.requires.has(Capability::VulkanMemoryModel)
    }

    pub(super) fn export(&mut self, function: &Name) {
        let head = [self.function(function), Decoration::LinkageAttributes as u32];
        self.annotations
            .declare(Spv::Decorate, &[&head, &encode_string(function), &[LinkageType::Export as u32]]);
    }

    pub(super) fn decorate_with_id(&mut self, id: Id, kind: Decoration, value: Id) {
        self.annotations.declare(Spv::DecorateId, &[&[id, kind as u32, value]]);
    }

    pub(super) fn mark_non_uniform(&mut self, id: Id) {
        self.mark(id, Decoration::NonUniform);
    }

    /// Decorates an id, however often that is asked for, once.
    pub(super) fn mark(&mut self, id: Id, kind: Decoration) {
        if self.marks.insert((id, kind)) {
            self.decorate(id, kind, None);
        }
    }

    fn annotate(&mut self, id: Id, member: Option<u32>, kind: Decoration, literal: Option<u32>) {
        // Under Vulkan's memory model each access says these, and the literal is only for that.
        if matches!(kind, Decoration::Coherent | Decoration::Volatile) && self.has_memory_model() {
            return;
        }
        let literal = literal.filter(|_| kind != Decoration::Coherent);
        // OpenCL's layout is implied, and its code is precise throughout.
        let is_for_shaders =
            matches!(kind, Decoration::NonWritable | Decoration::ArrayStride | Decoration::NoContraction);
        if self.is_kernel && (is_for_shaders || member.is_some()) {
            return;
        }
        self.requires.enumerant(kind);
        let op = if member.is_some() { Spv::MemberDecorate } else { Spv::Decorate };
        self.annotations.declare(op, &[&[id], member.as_slice(), &[kind as u32], literal.as_slice()]);
    }

    /// The sections in the order that SPIR-V asks for.
    pub(super) fn finish(self, entry_points: Section) -> Result<Section, Diagnostic> {
        let mut code = Section::default();
        let addressing = match self.requires.has(Capability::PhysicalStorageBufferAddresses) {
            _ if self.is_kernel => AddressingModel::Physical64,
            true => AddressingModel::PhysicalStorageBuffer64,
            false => AddressingModel::Logical,
        };
        let model = match self.has_memory_model() {
            _ if self.is_kernel => MemoryModel::OpenCL,
            true => MemoryModel::Vulkan,
            false => MemoryModel::GLSL450,
        };
        self.requires.write(&mut code);
        code.append(self.imports);
        code.declare(Spv::MemoryModel, &[&[addressing as u32, model as u32]]);
        for section in [entry_points, self.strings, self.names, self.annotations, self.definitions] {
            code.append(section);
        }
        self.error.map_or(Ok(code), Err)
    }
}
