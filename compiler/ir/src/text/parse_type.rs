//! Parses types, constants and decorations, against the declarations so far.

use std::sync::Arc;

use rspirv::spirv::{BuiltIn, Decoration, ImageFormat};
use rustc_hash::FxHashMap;

use super::cursor::{Cursor, Key, Parsed};
use super::notation::{self, DIMS, SPACES, meaning_of, numeric_type};
use crate::Name;
use crate::constant::Constant;
use crate::decoration::Decorations;
use crate::function::Global;
use crate::types::{ArrayType, ImageType, Length, OpaqueType, Scalar, Type, TypeOperand};

/// How deep a type or a specialization constant may be, counting what its declarations mention.
const MAX_DEPTH: usize = 1024;
/// How many types and constants one of them may mention, counting repeats.
const MAX_MENTIONS: usize = 1 << 20;

/// The size of the tree that a declaration stands for.
#[derive(Clone, Copy, Default)]
pub(super) struct Extent {
    depth: usize,
    mentions: usize,
}

pub(super) struct Parser<'t> {
    pub cursor: Cursor<'t>,
    pub structs: FxHashMap<Key, (Type, Extent)>,
    pub specs: FxHashMap<Key, (Constant, Extent)>,
    pub globals: FxHashMap<Name, Arc<Global>>,
    /// Of what was parsed since this was last taken.
    pub extent: Extent,
    depth: usize,
}

impl<'t> Parser<'t> {
    pub(super) fn new(text: &'t str) -> Self {
        Parser {
            cursor: Cursor::new(text),
            structs: FxHashMap::default(),
            specs: FxHashMap::default(),
            globals: FxHashMap::default(),
            extent: Extent::default(),
            depth: 0,
        }
    }

    /// One or more items with commas between them.
    pub(super) fn list<T>(&mut self, mut item: impl FnMut(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.cursor.eat(",") {
            items.push(item(self)?);
        }
        Ok(items)
    }

    /// Any number of items with commas between them, then `close`.
    pub(super) fn list_until<T>(
        &mut self,
        close: &str,
        item: impl FnMut(&mut Self) -> Parsed<T>,
    ) -> Parsed<Vec<T>> {
        let items = if self.cursor.sees(close) { Vec::new() } else { self.list(item)? };
        self.cursor.expect(close)?;
        Ok(items)
    }

    fn mention(&mut self, extent: Extent) -> Parsed<()> {
        self.extent.depth = self.extent.depth.max(self.depth + extent.depth);
        self.extent.mentions += extent.mentions;
        let limit = match self.extent {
            Extent { depth, .. } if depth > MAX_DEPTH => format!("{MAX_DEPTH} levels"),
            Extent { mentions, .. } if mentions > MAX_MENTIONS => format!("{MAX_MENTIONS} parts"),
            _ => return Ok(()),
        };
        self.cursor
            .error_from(self.cursor.position(), format!("a type or constant is over the limit of {limit}"))
    }

    fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        self.depth += 1;
        self.mention(Extent::default())?;
        let parsed = parse(self);
        self.depth -= 1;
        parsed
    }

    pub(super) fn ty(&mut self) -> Parsed<Type> {
        self.mention(Extent { depth: 0, mentions: 1 })?;
        self.nested(Self::type_contents)
    }

    fn type_contents(&mut self) -> Parsed<Type> {
        let (start, word) = (self.cursor.position(), self.cursor.peek_word());
        if self.cursor.eat("&") {
            let space = self.cursor.word("an address space", |word| meaning_of(SPACES, word))?;
            return Ok(Type::pointer(space, self.ty()?));
        }
        if self.cursor.eat("[") {
            return self.array();
        }
        if !notation::is_reserved(word) {
            let key = self.cursor.key().or_else(|_| self.cursor.expected("a type"))?;
            let Some((ty, extent)) = self.structs.get(&key).cloned() else {
                return self.cursor.error_from(start, "no type of this name is declared above");
            };
            return self.mention(extent).map(|()| ty);
        }
        self.cursor.eat(word);
        match (word, numeric_type(word), notation::matrix_shape(word)) {
            (_, Some(ty), _) => Ok(ty),
            (_, _, Some((columns, rows))) => {
                self.cursor.expect("<")?;
                let scalar = self.scalar()?;
                self.cursor.expect(">").map(|()| Type::Matrix { scalar, columns, rows })
            }
            ("image", ..) => self.image().map(Type::Image),
            ("sampled", ..) => self.image().map(Type::SampledImage),
            ("opaque", ..) => self.opaque(),
            ("sampler", ..) => Ok(Type::Sampler { compare: self.cursor.eat("<compare>") }),
            _ => self.cursor.error_from(start, "expected a type"),
        }
    }

    fn scalar(&mut self) -> Parsed<Scalar> {
        self.cursor
            .word("a scalar type", |word| numeric_type(word).filter(|ty| ty.components() == 1)?.scalar())
    }

    fn array(&mut self) -> Parsed<Type> {
        let element = self.ty()?;
        let length = match self.cursor.eat(";") {
            true if self.cursor.sees("$") => Length::Spec(self.constant(Some(&Type::I32))?),
            true => Length::Fixed(self.cursor.number()?),
            false => Length::Runtime,
        };
        let mut stride = None;
        if self.cursor.eat(",") {
            self.cursor.expect("stride")?;
            stride = Some(self.cursor.number()?);
        }
        self.cursor.expect("]")?;
        Ok(Type::Array(Arc::new(ArrayType { element, length, stride })))
    }

    fn opaque(&mut self) -> Parsed<Type> {
        self.cursor.expect("<")?;
        let opcode = self.cursor.word("a SPIR-V opcode", notation::parse_spirv_opcode)?;
        let mut opaque = OpaqueType { opcode, operands: Vec::new(), is_handle: false };
        while self.cursor.eat(",") {
            match self.cursor.peek_word() {
                "literal" if self.cursor.eat("literal") => {
                    opaque.operands.push(TypeOperand::Literal(self.cursor.number()?))
                }
                "handle" => opaque.is_handle = self.cursor.eat("handle"),
                "type" if self.cursor.eat("type") => opaque.operands.push(TypeOperand::Type(self.ty()?)),
                _ => opaque.operands.push(TypeOperand::Constant(self.constant(None)?)),
            }
        }
        self.cursor.expect(">").map(|()| Type::Opaque(Arc::new(opaque)))
    }

    fn image(&mut self) -> Parsed<ImageType> {
        self.cursor.expect("<")?;
        let scalar = self.scalar()?;
        self.cursor.expect(",")?;
        let dim = self.cursor.word("a dimension, such as `2d`", |word| meaning_of(DIMS, word))?;
        let (arrayed, multisampled, depth, storage, format) =
            (false, false, false, false, ImageFormat::Unknown);
        let mut image = ImageType { scalar, dim, arrayed, multisampled, depth, storage, format };
        while self.cursor.eat(",") {
            self.cursor.word("a property of an image, or its format", |word| {
                match word {
                    "arrayed" => image.arrayed = true,
                    "multisampled" => image.multisampled = true,
                    "depth" => image.depth = true,
                    "storage" => image.storage = true,
                    _ => image.format = word.parse().ok()?,
                }
                Some(())
            })?;
        }
        self.cursor.expect(">").map(|()| image)
    }

    pub(super) fn decorations(&mut self) -> Parsed<Decorations> {
        let mut decorations = Decorations::default();
        if self.cursor.eat("[") {
            self.list_until("]", |parser| parser.decoration(&mut decorations))?;
        }
        Ok(decorations)
    }

    fn decoration(&mut self, into: &mut Decorations) -> Parsed<()> {
        let cursor = &mut self.cursor;
        if cursor.eat(notation::NON_TEMPORAL) {
            into.is_non_temporal = true;
            return Ok(());
        }
        let kind: Decoration = cursor.word("a decoration", |word| word.parse().ok())?;
        if !cursor.eat("(") {
            into.insert(kind, None);
            return Ok(());
        }
        match kind {
            Decoration::BuiltIn => {
                into.insert(
                    kind,
                    Some(cursor.word("a built-in", |word| word.parse::<BuiltIn>().ok())? as u32),
                );
            }
            _ if cursor.sees("\"") => into.insert_text(kind, cursor.string()?),
            _ => into.insert(kind, Some(cursor.number()?)),
        }
        cursor.expect(")")
    }

    /// A constant, which has the signless form of `expected` if that is given.
    pub(super) fn constant(&mut self, expected: Option<&Type>) -> Parsed<Constant> {
        let (start, expected) = (self.cursor.position(), expected.map(Type::signless));
        let constant = self.nested(|parser| parser.constant_contents(expected.as_ref()))?;
        match expected {
            Some(ty) if ty != *constant.ty() => self.cursor.error_from(start, format!("expected a `{ty}`")),
            _ => Ok(constant),
        }
    }

    fn constant_contents(&mut self, expected: Option<&Type>) -> Parsed<Constant> {
        let (start, word) = (self.cursor.position(), self.cursor.peek_word());
        if self.cursor.eat("$") {
            let Some((constant, extent)) = self.specs.get(&self.cursor.key()?).cloned() else {
                return self
                    .cursor
                    .error_from(start, "no specialization constant of this name is declared above");
            };
            return self.mention(Extent { mentions: extent.mentions + 1, ..extent }).map(|()| constant);
        }
        if self.cursor.eat("undef") || self.cursor.eat("zero") {
            let ty = self.type_argument(expected)?;
            return Ok(if word == "zero" { Constant::zero(&ty) } else { Constant::undefined(&ty) });
        }
        let is_literal = self.cursor.rest().starts_with(|c: char| c == '-' || c.is_ascii_digit());
        if is_literal || matches!(word, "true" | "false" | "inf" | "nan") {
            let scalar = expected.and_then(Type::scalar);
            let scalar = scalar.unwrap_or_else(|| notation::default_scalar(self.cursor.peek_literal()));
            return Ok(Constant::splat(&Type::Scalar(scalar), self.literal(scalar)?));
        }
        let ty = if self.cursor.sees("(") { expected.cloned() } else { Some(self.ty()?) };
        self.cursor.expect("(")?;
        let constant = match &ty {
            Some(ty) if ty.as_vector().is_none() => self.aggregate(ty)?,
            _ => self.vector(ty.as_ref().and_then(Type::as_vector))?,
        };
        constant.map_or_else(|| self.cursor.error_from(start, "the parts do not fit the constant's type"), Ok)
    }

    fn type_argument(&mut self, expected: Option<&Type>) -> Parsed<Type> {
        if let Some(ty) = expected.filter(|_| !self.cursor.sees("<")) {
            return Ok(ty.clone());
        }
        self.cursor.expect("<")?;
        let ty = self.ty()?;
        self.cursor.expect(">").map(|()| ty)
    }

    pub(super) fn literal(&mut self, scalar: Scalar) -> Parsed<u64> {
        let start = self.cursor.position();
        match notation::parse_literal(scalar, self.cursor.literal()) {
            Some(bits) => Ok(bits),
            None => self
                .cursor
                .error_from(start, format!("expected a literal that fits `{}`", Type::Scalar(scalar))),
        }
    }

    /// One literal serves every component of a vector whose type is given.
    fn vector(&mut self, shape: Option<(Scalar, u8)>) -> Parsed<Option<Constant>> {
        let scalar =
            shape.map_or_else(|| notation::default_scalar(self.cursor.peek_literal()), |shape| shape.0);
        let components = self.list_until(")", |parser| parser.literal(scalar))?;
        let count = shape.map_or(components.len().clamp(1, 16) as u8, |shape| shape.1);
        let ty = Type::vector(scalar, count);
        Ok(match components[..] {
            [bits] => Some(Constant::splat(&ty, bits)),
            _ => (components.len() == ty.components()).then(|| Constant::from_components(&ty, components)),
        })
    }

    fn aggregate(&mut self, ty: &Type) -> Parsed<Option<Constant>> {
        let mut types = (0..).map(|index| ty.part(index));
        let parts = self.list_until(")", |parser| match types.next().flatten() {
            Some(part) => parser.constant(Some(&part)),
            None => parser.cursor.expected("no more parts"),
        })?;
        let count = ty.part_count().or_else(|| ty.as_array()?.length.default_value());
        let fits = count == Some(parts.len() as u32) && parts.iter().all(Constant::is_known);
        Ok(fits.then(|| Constant::from_parts(ty, parts)))
    }
}
