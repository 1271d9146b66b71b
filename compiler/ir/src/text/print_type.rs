//! Prints types, constants and globals, and declares on first use those that go by a name.

use std::fmt::Write;
use std::sync::Arc;

use rspirv::spirv::{Decoration, ImageFormat};
use rustc_hash::{FxHashMap, FxHashSet};

use super::notation::{self, DIMS, SPACES, identifier, literal, scalar_name, symbol, word_for};
use super::print_immediate;
use crate::Name;
use crate::constant::{Constant, ConstantData, SpecConstant, SpecKind};
use crate::decoration::Decorations;
use crate::function::Global;
use crate::types::{ImageType, Length, OpaqueType, Scalar, StructType, Type, TypeOperand};

/// Tells apart the things of one name: `y`, `y.1`, `y.2`. Those with none are numbered.
#[derive(Default)]
pub(super) struct Namer {
    uses: FxHashMap<String, u32>,
    unnamed: u32,
}

impl Namer {
    /// `base` is as it is printed.
    pub(super) fn unique(&mut self, base: &str) -> String {
        let uses = self.uses.entry(base.to_owned()).or_default();
        *uses += 1;
        if *uses == 1 { base.to_owned() } else { format!("{base}.{}", *uses - 1) }
    }

    pub(super) fn number(&mut self) -> String {
        self.unnamed += 1;
        (self.unnamed - 1).to_string()
    }
}

#[derive(Default)]
pub(super) struct Declarations {
    /// Structures and specialization constants, each after those that it mentions.
    pub types: String,
    pub globals: String,
    structs: FxHashMap<Arc<StructType>, String>,
    struct_names: Namer,
    specs: FxHashMap<Arc<SpecConstant>, String>,
    spec_names: Namer,
    declared_globals: FxHashSet<Name>,
}

impl Declarations {
    pub(super) fn ty(&mut self, ty: &Type) -> String {
        match ty {
            Type::Void => "void".into(),
            Type::Scalar(scalar) => scalar_name(*scalar),
            Type::Vector(scalar, count) => format!("{}x{count}", scalar_name(*scalar)),
            Type::Matrix { scalar, columns, rows } => {
                format!("mat{columns}x{rows}<{}>", scalar_name(*scalar))
            }
            Type::Array(array) => {
                let element = self.ty(&array.element);
                let length = match &array.length {
                    Length::Fixed(length) => format!("; {length}"),
                    Length::Spec(length) => format!("; {}", self.constant(length, false)),
                    Length::Runtime => String::new(),
                };
                let stride = array.stride.map(|stride| format!(", stride {stride}")).unwrap_or_default();
                format!("[{element}{length}{stride}]")
            }
            Type::Struct(structure) => self.structure(structure),
            Type::Pointer(to) => format!("&{} {}", word_for(SPACES, &to.space), self.ty(&to.pointee)),
            Type::Image(image) => image_type("image", image),
            Type::SampledImage(image) => image_type("sampled", image),
            Type::Sampler { compare: false } => "sampler".into(),
            Type::Sampler { compare: true } => "sampler<compare>".into(),
            Type::Opaque(opaque) => self.opaque(opaque),
        }
    }

    fn opaque(&mut self, opaque: &OpaqueType) -> String {
        let mut words = vec![notation::spirv_opcode(opaque.opcode)];
        words.extend(opaque.is_handle.then(|| "handle".into()));
        words.extend(opaque.operands.iter().map(|operand| match operand {
            TypeOperand::Type(ty) => format!("type {}", self.ty(ty)),
            TypeOperand::Literal(word) => format!("literal {word}"),
            TypeOperand::Constant(constant) => self.constant(constant, false),
        }));
        format!("opaque<{}>", words.join(", "))
    }

    fn structure(&mut self, structure: &Arc<StructType>) -> String {
        if let Some(name) = self.structs.get(structure) {
            return name.clone();
        }
        let mut members = String::new();
        for member in &structure.members {
            let (name, ty) = (identifier(&member.name), self.ty(&member.ty));
            _ = writeln!(members, "  {name}: {ty}{}", decorations(&member.decorations));
        }
        let name = if notation::is_reserved(&structure.name) {
            self.struct_names.unique(&notation::quoted(&structure.name))
        } else {
            self.struct_names.unique(&identifier(&structure.name))
        };
        let keyword = if structure.is_block { "block" } else { "struct" };
        _ = writeln!(self.types, "{keyword} {name} {{\n{members}}}");
        self.structs.insert(structure.clone(), name.clone());
        name
    }

    /// `is_typed` says that the reader knows the type from elsewhere.
    pub(super) fn constant(&mut self, constant: &Constant, is_typed: bool) -> String {
        let ty = constant.ty();
        let (contents, is_evident) = match (constant.data(), ty) {
            (ConstantData::Spec(spec), _) => return self.spec(spec),
            (ConstantData::Undefined, _) => return self.filler("undef", ty, is_typed),
            (ConstantData::Zero, _) => return self.filler("zero", ty, is_typed),
            (ConstantData::Components(bits), &Type::Scalar(scalar)) => {
                if is_typed || is_default(scalar) {
                    return literal(scalar, bits[0]);
                }
                (literal(scalar, bits[0]), false)
            }
            (ConstantData::Components(bits), &Type::Vector(scalar, _)) => match constant.as_splat() {
                Some(bits) => (literal(scalar, bits), false),
                None => {
                    let components: Vec<_> = bits.iter().map(|&bits| literal(scalar, bits)).collect();
                    (components.join(", "), is_default(scalar))
                }
            },
            (ConstantData::Components(_), _) => (self.parts((0..).map_while(|n| constant.part(n))), false),
            (ConstantData::Parts(parts), _) => (self.parts(parts.iter().cloned()), false),
        };
        if is_typed || is_evident { format!("({contents})") } else { format!("{}({contents})", self.ty(ty)) }
    }

    fn parts(&mut self, parts: impl Iterator<Item = Constant>) -> String {
        parts.map(|part| self.constant(&part, true)).collect::<Vec<_>>().join(", ")
    }

    fn filler(&mut self, word: &str, ty: &Type, is_typed: bool) -> String {
        if is_typed { word.into() } else { format!("{word}<{}>", self.ty(ty)) }
    }

    fn spec(&mut self, spec: &Arc<SpecConstant>) -> String {
        if let Some(name) = self.specs.get(spec) {
            return name.clone();
        }
        let ty = spec.default.ty();
        let (name, ty, definition) = match &spec.kind {
            SpecKind::Input { name, id, signed } => {
                let signed = ty.scalar().filter(|scalar| *signed && scalar.is_int());
                let ty =
                    signed.map_or_else(|| ty.clone(), |scalar| Type::Scalar(Scalar::signed(scalar.bits)));
                let definition = format!("input<{id}> {}", self.constant(&spec.default, true));
                (self.spec_names.unique(&identifier(name)), ty, definition)
            }
            SpecKind::Derived { op, imm, args } => {
                let operands = args.iter().map(|arg| self.constant(arg, false)).collect();
                let definition =
                    print_immediate::operation(*op, imm, operands, args.first().map(Constant::ty));
                (self.spec_names.number(), ty.clone(), definition)
            }
        };
        let (name, ty) = (format!("${name}"), self.ty(&ty));
        _ = writeln!(self.types, "spec {name}: {ty} = {definition}");
        self.specs.insert(spec.clone(), name.clone());
        name
    }

    pub(super) fn global(&mut self, global: &Global) -> String {
        let name = format!("@{}", symbol(&global.name));
        if self.declared_globals.insert(global.name.clone()) {
            let anonymous = if global.is_anonymous { "anonymous " } else { "" };
            let (space, ty) = (word_for(SPACES, &global.space), self.ty(&global.ty));
            let initializer =
                global.initializer.as_ref().map(|value| format!(" = {}", self.constant(value, true)));
            let (decorations, initializer) =
                (decorations(&global.decorations), initializer.unwrap_or_default());
            _ = writeln!(self.globals, "{anonymous}{space} {name}: {ty}{decorations}{initializer}");
        }
        name
    }
}

fn is_default(scalar: Scalar) -> bool {
    scalar.is_bool() || scalar.bits == 32
}

fn image_type(keyword: &str, image: &ImageType) -> String {
    let mut text = format!("{keyword}<{}, {}", scalar_name(image.scalar), word_for(DIMS, &image.dim));
    let traits = [image.arrayed, image.multisampled, image.depth, image.storage];
    for (_, word) in traits.iter().zip(["arrayed", "multisampled", "depth", "storage"]).filter(|has| *has.0) {
        _ = write!(text, ", {word}");
    }
    if image.format != ImageFormat::Unknown {
        _ = write!(text, ", {:?}", image.format);
    }
    text + ">"
}

pub(super) fn decorations(decorations: &Decorations) -> String {
    let one = |(kind, literal)| match (literal, decorations.built_in()) {
        (_, Some(built_in)) if kind == Decoration::BuiltIn => format!("BuiltIn({built_in:?})"),
        (Some(literal), _) => format!("{kind:?}({literal})"),
        (None, _) => format!("{kind:?}"),
    };
    let mut list: Vec<_> = decorations.iter().map(one).collect();
    list.extend(decorations.texts().map(|(kind, text)| format!("{kind:?}({})", notation::quoted(text))));
    list.extend(decorations.is_non_temporal.then(|| notation::NON_TEMPORAL.into()));
    if list.is_empty() { String::new() } else { format!(" [{}]", list.join(", ")) }
}
