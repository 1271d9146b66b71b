//! Declarations: qualifiers, types, variables, blocks and prototypes.

use super::ast::{
    BaseType, Block, Declaration, DeclarationKind, Declarator, Dimension, Expr, Ident, Intrinsic, LayoutId,
    MemberGroup, Parameter, Prototype, Qualifier, TypeSpec,
};
use super::keywords::{Words, is_generic_type, is_keyword};
use super::parser::Parser;
use crate::token::TokenKind::*;

impl Parser<'_> {
    pub(super) fn item_header(&mut self, has_body: bool) -> Declaration {
        if self.at(CloseBrace) {
            self.report(self.here(), "this `}` closes nothing".into());
            self.is_lost = true;
        }
        let mut attributes = self.attributes();
        let mut declaration = self.declaration();
        attributes.extend(self.attributes());
        let attributes: Vec<_> = attributes.into_iter().map(|attribute| attribute.name).collect();
        let named = |text| attributes.iter().find(|name| name.text == text);
        if let (Some(_), Some(second)) = (named("inline"), named("noinline")) {
            self.report(second.span, "`noinline` cannot go with `inline`".into());
        }
        if matches!(declaration.kind, DeclarationKind::Function(_)) {
            let asked = [("inline", Words::INLINE), ("noinline", Words::NO_INLINE)];
            let asked =
                asked.into_iter().filter_map(|(text, word)| Some(Qualifier::Word(word, named(text)?.span)));
            declaration.qualifiers.extend(asked);
        }
        // Those that ask for an execution mode work as layout qualifiers do.
        let modes = attributes
            .into_iter()
            .filter(|name| matches!(&*name.text, "maximally_reconverges" | "subgroup_uniform_control_flow"));
        for name in modes {
            let span = name.span;
            declaration.qualifiers.push(Qualifier::Layout(vec![LayoutId { name, value: None }], span));
        }
        if !has_body {
            self.end_statement(0);
        } else if !matches!(declaration.kind, DeclarationKind::Function(_)) || !self.at(End) {
            self.expected("a function's parameters and body");
        }
        declaration
    }

    pub(super) fn at_declaration(&self) -> bool {
        match self.text(0) {
            _ if !self.at(Identifier) => false,
            "struct" => true,
            "nonuniformEXT" => self.peek(1) != OpenParen,
            word @ ("precision" | "layout") if is_keyword(word, self.dialect) => true,
            word if word.starts_with("spirv_") && is_keyword(word, self.dialect) => true,
            _ if self.is_name(0) => self.peek(self.skip_type()) == Identifier && self.names_a_variable(),
            word => Words::parse(word).is_some(),
        }
    }

    /// How far ahead the token after the type that starts here is.
    fn skip_type(&self) -> usize {
        let (mut ahead, mut open) = (1, 0);
        if self.at_generic_type() {
            while !matches!(self.peek(ahead), Semicolon | End)
                && (open > 0 || self.peek(ahead - 1) != Greater)
            {
                open +=
                    isize::from(self.peek(ahead) == OpenParen) - isize::from(self.peek(ahead) == CloseParen);
                ahead += 1;
            }
        }
        self.skip_dimensions(ahead)
    }

    pub(super) fn at_generic_type(&self) -> bool {
        self.peek(1) == Less && is_generic_type(self.text(0), self.dialect)
    }

    pub(super) fn generic_type(&mut self) -> (Ident, Vec<Expr>) {
        let name = self.take_ident();
        self.advance();
        let arguments = self.separated(|parser| Some(parser.nested(Self::type_argument)));
        self.expect(Greater);
        (name, arguments)
    }

    fn at_intrinsic(&self) -> bool {
        self.peek(1) == OpenParen
            && self.text(0).starts_with("spirv_")
            && is_keyword(self.text(0), self.dialect)
    }

    fn intrinsic(&mut self) -> Intrinsic {
        let (keyword, open) = (self.take_ident(), self.position);
        let mut intrinsic = Intrinsic { keyword, settings: Vec::new(), operands: Vec::new() };
        self.advance();
        self.separated(|parser| {
            if parser.peek(1) != Eq {
                intrinsic.operands.push(parser.nested(Self::conditional));
                return Some(());
            }
            let name = parser.name("a setting's name")?;
            parser.advance();
            let is_list = parser.eat(OpenBracket);
            let values = if is_list {
                parser.separated(|parser| Some(parser.conditional()))
            } else {
                vec![parser.conditional()]
            };
            if is_list {
                parser.expect(CloseBracket);
            }
            intrinsic.settings.push((name, values));
            Some(())
        });
        self.close_parenthesis(open);
        intrinsic
    }

    /// Tells `a b` as a declaration from a half-typed `a` on the line before a statement.
    fn names_a_variable(&self) -> bool {
        let name = self.skip_type();
        !is_keyword(self.text(name), self.dialect)
            && !matches!(self.peek(name + 1), Dot | PlusEq | MinusEq | StarEq)
    }

    /// A declaration without its `;`.
    pub(super) fn declaration(&mut self) -> Declaration {
        let start = self.position;
        let is_precision = is_keyword("precision", self.dialect) && self.eat_word("precision");
        let qualifiers = self.qualifiers();
        let is_qualified = !qualifiers.is_empty();
        let is_heap = qualifiers.iter().any(|qualifier| qualifier.is_among(Words::HEAP));
        let mut kind = match self.peek(1) {
            _ if is_precision => DeclarationKind::Precision(self.type_spec()),
            _ if is_qualified && self.at(Semicolon) => DeclarationKind::Defaults,
            _ if is_heap && self.at(OpenBrace) => self.interface_block(),
            OpenBrace if is_qualified && self.is_name(0) => self.interface_block(),
            Comma | Semicolon if is_qualified && self.is_name(0) && self.text(0) != "atomic_uint" => {
                DeclarationKind::Requalify(self.separated(|parser| parser.name("a variable's name")))
            }
            _ => self.variables_or_prototype(),
        };
        if qualifiers.iter().any(|qualifier| qualifier.has_layout("passthrough")) {
            for_each_vertex(&mut kind);
        }
        Declaration { qualifiers, kind, span: self.span_from(start) }
    }

    fn separated<T>(&mut self, mut parse: impl FnMut(&mut Self) -> Option<T>) -> Vec<T> {
        let mut items = Vec::from_iter(parse(self));
        while self.eat(Comma) {
            items.extend(parse(self));
        }
        items
    }

    fn qualifiers(&mut self) -> Vec<Qualifier> {
        let mut qualifiers = Vec::new();
        while !self.is_lost {
            let start = self.position;
            if self.peek(1) == OpenParen && self.eat_word("layout") {
                self.advance();
                let ids = self.separated(Self::layout_id);
                self.close_parenthesis(start + 1);
                qualifiers.push(Qualifier::Layout(ids, self.span_from(start)));
                continue;
            }
            if self.at_intrinsic() && self.text(0) != "spirv_type" {
                qualifiers.push(Qualifier::Intrinsic(self.intrinsic()));
                continue;
            }
            let Some((word, gate)) = Words::parse(self.text(0)) else { break };
            // In a dialect that lacks the word it may name a type, but never before two more names.
            let can_be_a_type = self.peek(1) != Identifier || !matches!(self.peek(2), Identifier | OpenBrace);
            let has_list = word == Words::SUBROUTINE && self.peek(1) == OpenParen;
            if !gate.is_open(self.dialect) && can_be_a_type && !has_list {
                break;
            }
            self.require(&gate, self.here(), &format!("`{}`", self.text(0)));
            self.advance();
            qualifiers.push(Qualifier::Word(word, self.span_from(start)));
            if has_list {
                self.advance();
                let types = self.separated(|parser| parser.name("a subroutine type"));
                self.close_parenthesis(start + 1);
                qualifiers.push(Qualifier::Subroutine(types, self.span_from(start)));
            }
        }
        qualifiers
    }

    fn layout_id(&mut self) -> Option<LayoutId> {
        // `shared` is both a keyword and a layout.
        let name = if self.at(Identifier) { self.take_ident() } else { self.name("a layout qualifier")? };
        Some(LayoutId { name, value: self.eat(Eq).then(|| self.conditional()) })
    }

    fn type_spec(&mut self) -> TypeSpec {
        let start = self.position;
        let base = if self.eat_word("struct") {
            let name = if self.at(OpenBrace) { None } else { self.name("the structure's name") };
            BaseType::Struct(name, self.nested(|parser| parser.members(None)))
        } else if self.at_generic_type() {
            let (name, arguments) = self.generic_type();
            BaseType::Generic(name, arguments)
        } else if self.at_intrinsic() {
            BaseType::Intrinsic(self.intrinsic())
        } else {
            self.name("a type").map_or(BaseType::Error, BaseType::Named)
        };
        TypeSpec { base, dimensions: self.dimensions(), span: self.span_from(start) }
    }

    fn dimensions(&mut self) -> Vec<Dimension> {
        let mut dimensions = Vec::new();
        while let start = self.position
            && self.peek(1) != OpenBracket
            && self.eat(OpenBracket)
        {
            let size = (!self.at(CloseBracket)).then(|| self.conditional());
            self.expect(CloseBracket);
            dimensions.push(Dimension { size, span: self.span_from(start) });
        }
        dimensions
    }

    /// The braces of a structure or a block. A block's members may have blocks as their types, which go to `inline`.
    fn members(&mut self, mut inline: Option<&mut Vec<Declaration>>) -> Vec<MemberGroup> {
        let mut groups = Vec::new();
        self.expect(OpenBrace);
        if self.at(CloseBrace) {
            self.report(self.here(), "a structure or block needs at least one member".into());
        }
        while !self.is_lost && !self.at(CloseBrace) && !self.at(End) {
            let start = self.position;
            let qualifiers = self.qualifiers();
            let is_reference = qualifiers.iter().any(|qualifier| qualifier.has_layout("buffer_reference"));
            let (qualifiers, ty) = match inline.as_deref_mut().filter(|_| is_reference && self.at(OpenBrace))
            {
                Some(inline) => (Vec::new(), self.inline_block(qualifiers, inline)),
                None => (qualifiers, self.type_spec()),
            };
            groups.push(MemberGroup {
                qualifiers,
                ty,
                declarators: self.separated(|parser| parser.declarator("the member's name")),
            });
            self.end_statement(start);
            if self.position == start {
                self.advance();
            }
        }
        self.expect(CloseBrace);
        groups
    }

    fn declarator(&mut self, what: &str) -> Option<Declarator> {
        let name = self.name(what)?;
        Some(Declarator {
            name,
            dimensions: self.dimensions(),
            initializer: self.eat(Eq).then(|| self.initializer()),
        })
    }

    /// Gives the type that refers to it.
    fn inline_block(&mut self, qualifiers: Vec<Qualifier>, inline: &mut Vec<Declaration>) -> TypeSpec {
        let (start, opening) = (self.position, self.here());
        let members = self.nested(|parser| parser.members(None));
        let name = Ident { text: self.text(0).into(), span: opening };
        let (block, span) = (
            Block { name: name.clone(), members, instance: None, inline: Vec::new() },
            self.span_from(start),
        );
        inline.push(Declaration { qualifiers, kind: DeclarationKind::Block(block), span });
        TypeSpec { base: BaseType::Named(name), dimensions: Vec::new(), span }
    }

    /// A heap's block may have no name.
    fn interface_block(&mut self) -> DeclarationKind {
        let (name, opening, mut inline) =
            (self.at(Identifier).then(|| self.take_ident()), self.here(), Vec::new());
        let members = self.members(Some(&mut inline));
        let instance = if self.at(Identifier) { self.declarator("the block's instance name") } else { None };
        let first = instance.iter().chain(members.iter().flat_map(|group| &group.declarators)).next();
        let made_up = || format!("{}.block", first.map_or("", |it| &it.name.text)).into();
        let name = name.unwrap_or_else(|| Ident { text: made_up(), span: opening });
        let mut block = Block { name, members, instance, inline };
        qualify_inline_names(&mut block);
        DeclarationKind::Block(block)
    }

    fn variables_or_prototype(&mut self) -> DeclarationKind {
        let ty = self.type_spec();
        if !self.is_lost && self.is_name(0) && self.peek(1) == OpenParen {
            let name = self.take_ident();
            return DeclarationKind::Function(self.prototype(ty, name));
        }
        let declares_only_a_type = matches!(self.peek(0), Semicolon | End);
        let declarators = if declares_only_a_type {
            Vec::new()
        } else {
            self.separated(|parser| parser.declarator("a name"))
        };
        DeclarationKind::Variables(ty, declarators)
    }

    fn prototype(&mut self, result: TypeSpec, name: Ident) -> Prototype {
        let open = self.position;
        self.advance();
        if self.peek(1) == CloseParen {
            self.eat_word("void");
        }
        let params =
            if self.at(CloseParen) { Vec::new() } else { self.separated(|parser| Some(parser.parameter())) };
        self.close_parenthesis(open);
        Prototype { result, name, params }
    }

    fn parameter(&mut self) -> Parameter {
        let (qualifiers, ty) = (self.qualifiers(), self.type_spec());
        let name = if self.at(Identifier) { self.name("the parameter's name") } else { None };
        Parameter { qualifiers, ty, name, dimensions: self.dimensions() }
    }
}

/// Puts a block's name before those of the blocks within it, which no code can then spell.
fn qualify_inline_names(block: &mut Block) {
    for declaration in &mut block.inline {
        let DeclarationKind::Block(Block { name, .. }) = &mut declaration.kind else { continue };
        name.text = format!("{}.{}", block.name.text, name.text).into();
        if let Some(group) = block.members.iter_mut().find(|group| group.ty.span == declaration.span) {
            group.ty.base = BaseType::Named(name.clone());
        }
    }
}

/// An input that a geometry shader passes through may be declared as for one vertex. It is an array all the same.
fn for_each_vertex(kind: &mut DeclarationKind) {
    let declarators = match kind {
        DeclarationKind::Variables(_, declarators) => &mut declarators[..],
        DeclarationKind::Block(Block { name, instance, .. }) => {
            let text =
                if name.text == "gl_PerVertex" { "gl_in".into() } else { format!("{}.in", name.text).into() };
            let name = Ident { text, span: name.span };
            instance.get_or_insert(Declarator { name, dimensions: Vec::new(), initializer: None });
            instance.as_mut_slice()
        }
        _ => return,
    };
    for declarator in declarators.iter_mut().filter(|it| it.dimensions.is_empty()) {
        declarator.dimensions.push(Dimension { size: None, span: declarator.name.span });
    }
}
