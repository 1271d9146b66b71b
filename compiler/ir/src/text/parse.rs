//! Parses a module's declarations. Each comes before its uses, but for an entry point's function.

use std::sync::Arc;

use lanescope_source::{Diagnostic, Span};

use super::cursor::{Key, Parsed};
use super::notation::{SPACES, meaning_of};
use super::parse_type::{Extent, Parser};
use super::{VERSION, parse_body, parse_immediate};
use crate::constant::Constant;
use crate::function::Global;
use crate::immediate::Imm;
use crate::module::{EntryPoint, Mode, Module};
use crate::op::Op;
use crate::stage::Stage;
use crate::types::{Member, StructType, Type};
use crate::validate::{validate, validate_constant, validate_global};

/// Parses and validates a module, and gives its first fault otherwise. Spans are ranges of bytes.
pub fn parse(text: &str) -> Result<Module, Diagnostic> {
    let mut entry_span = Span::NONE;
    let module = module(&mut Parser::new(text), &mut entry_span).map_err(|fault| *fault)?;
    // Only an entry point has no span in the IR.
    validate(&module).map_err(|fault| fault.map(|at| if at.is_none() { entry_span } else { at }))?;
    Ok(module)
}

fn module(parser: &mut Parser<'_>, entry_span: &mut Span) -> Parsed<Module> {
    version(parser)?;
    let mut module = Module::default();
    while !parser.cursor.rest().is_empty() {
        parser.extent = Extent::default();
        let (start, keyword) = (parser.cursor.position(), parser.cursor.peek_word());
        let is_new = match keyword {
            "struct" | "block" if parser.cursor.eat(keyword) => structure(parser, keyword == "block")?,
            "spec" if parser.cursor.eat(keyword) => spec(parser)?,
            "capability" if parser.cursor.eat(keyword) => {
                module.capabilities.insert(parser.cursor.word("a capability", |word| word.parse().ok())?)
            }
            "extension" if parser.cursor.eat(keyword) => module.extensions.insert(parser.cursor.string()?),
            "source" if parser.cursor.eat(keyword) => {
                let language = parser.cursor.word("a source language", |word| word.parse().ok())?;
                module.source.replace((language, parser.cursor.number()?)).is_none()
            }
            "keep" if parser.cursor.eat(keyword) => {
                parser.list(|parser| kept(parser, &mut module)).map(|_| true)?
            }
            "entry" if parser.cursor.eat(keyword) => {
                module.entry_points.push(entry_point(parser)?);
                *entry_span = parser.cursor.span_from(start);
                true
            }
            "fn" if parser.cursor.eat(keyword) => {
                let func = parse_body::function(parser)?;
                module.functions.insert(func.name.clone(), Arc::new(func)).is_none()
            }
            _ => global(parser)?,
        };
        if !is_new {
            return parser.cursor.error_from(start, "this name is declared twice");
        }
    }
    Ok(module)
}

fn version(Parser { cursor, .. }: &mut Parser<'_>) -> Parsed<()> {
    let start = cursor.position();
    let version = if cursor.eat("lir") { cursor.number()? } else { 1 };
    if (1..=VERSION).contains(&version) {
        return Ok(());
    }
    cursor.error_from(
        start,
        format!("this file is `lir {version}`, and this release reads up to `lir {VERSION}`"),
    )
}

fn structure(parser: &mut Parser<'_>, is_block: bool) -> Parsed<bool> {
    let key = parser.cursor.key()?;
    parser.cursor.expect("{")?;
    let mut members = Vec::new();
    while !parser.cursor.eat("}") {
        let name = parser.cursor.name()?;
        parser.cursor.expect(":")?;
        members.push(Member { name, ty: parser.ty()?, decorations: parser.decorations()? });
        parser.cursor.eat(",");
    }
    let structure = StructType { name: key.name.clone().unwrap_or_default(), members, is_block };
    Ok(parser.structs.insert(key, (Type::Struct(Arc::new(structure)), parser.extent)).is_none())
}

fn spec(parser: &mut Parser<'_>) -> Parsed<bool> {
    let start = parser.cursor.position();
    parser.cursor.expect("$")?;
    let key = parser.cursor.key()?;
    parser.cursor.expect(":")?;
    let ty = parser.ty()?;
    parser.cursor.expect("=")?;
    let constant =
        if parser.cursor.eat("input") { input(parser, &key, &ty)? } else { derived(parser, &ty.signless())? };
    let Some(constant) = constant else {
        return parser.cursor.error_from(start, "this is not a specialization constant of its type");
    };
    Ok(parser.specs.insert(key, (constant, parser.extent)).is_none())
}

fn input(parser: &mut Parser<'_>, key: &Key, ty: &Type) -> Parsed<Option<Constant>> {
    let &Type::Scalar(scalar) = ty else { return Ok(None) };
    parser.cursor.expect("<")?;
    let id = parser.cursor.number()?;
    parser.cursor.expect(">")?;
    let default = Constant::splat(ty, parser.literal(scalar)?);
    Ok(Some(Constant::spec_input(key.name.clone().unwrap_or_default(), id, scalar.is_signed(), default)))
}

fn derived(parser: &mut Parser<'_>, ty: &Type) -> Parsed<Option<Constant>> {
    let op = parser.cursor.word("`input` or an instruction", Op::from_name)?;
    if op == Op::Opaque {
        let (query, measured) = (parse_immediate::bracketed(&mut parser.cursor, op)?, parser.constant(None)?);
        return Ok(Constant::apply(op, &query, &[&measured], ty));
    }
    let (mut args, mut imm) = (Vec::<Constant>::new(), Imm::None);
    parser.list(|parser| {
        if parser.cursor.sees(".") {
            imm = parse_immediate::path(&mut parser.cursor, args.first().map(Constant::ty))?;
        } else {
            args.push(parser.constant(None)?);
        }
        Ok(())
    })?;
    let types: Vec<_> = args.iter().map(Constant::ty).collect();
    let fits = op.is_specializable()
        && op.takes(&imm)
        && args.iter().chain([&Constant::undefined(ty)]).all(|arg| validate_constant(arg).is_ok())
        && op.result_type(&imm, &types, Some(ty)).as_ref() == Some(ty);
    Ok(fits.then(|| Constant::apply(op, &imm, &args.iter().collect::<Vec<_>>(), ty)).flatten())
}

fn global(parser: &mut Parser<'_>) -> Parsed<bool> {
    let start = parser.cursor.position();
    let is_anonymous = parser.cursor.eat("anonymous");
    let space = parser.cursor.word("a declaration", |word| meaning_of(SPACES, word))?;
    parser.cursor.expect("@")?;
    let name = parser.cursor.symbol()?;
    parser.cursor.expect(":")?;
    let (ty, decorations) = (parser.ty()?, parser.decorations()?);
    let initializer = if parser.cursor.eat("=") { Some(parser.constant(Some(&ty))?) } else { None };
    let global = Global { name: name.clone(), is_anonymous, space, ty, decorations, initializer };
    validate_global(&global).or_else(|rule| parser.cursor.error_from(start, rule))?;
    Ok(parser.globals.insert(name, Arc::new(global)).is_none())
}

fn named_global(parser: &mut Parser<'_>) -> Parsed<Arc<Global>> {
    let start = parser.cursor.position();
    parser.cursor.expect("@")?;
    let global = parser.globals.get(&parser.cursor.symbol()?).cloned();
    global.map_or_else(|| parser.cursor.error_from(start, "nothing of this name is declared above"), Ok)
}

fn kept(parser: &mut Parser<'_>, module: &mut Module) -> Parsed<()> {
    if parser.cursor.sees("$") {
        module.spec_constants.push(parser.constant(None)?);
    } else {
        module.globals.push(named_global(parser)?);
    }
    Ok(())
}

fn entry_point(parser: &mut Parser<'_>) -> Parsed<EntryPoint> {
    let named = |word: &str| Stage::all().chain([Stage::Kernel]).find(|stage| stage.name() == word);
    let stage = parser.cursor.word("a stage, such as `frag`", named)?;
    let name = parser.cursor.symbol()?;
    parser.cursor.expect("=")?;
    let function = parser.cursor.symbol()?;
    let mut entry = EntryPoint {
        name,
        stage,
        function,
        workgroup_size: None,
        modes: vec![],
        blend_equations: vec![],
        interface: vec![],
    };
    if parser.cursor.eat("{") {
        while !parser.cursor.eat("}") {
            entry_fact(parser, &mut entry)?;
        }
    }
    Ok(entry)
}

fn entry_fact(parser: &mut Parser<'_>, entry: &mut EntryPoint) -> Parsed<()> {
    let start = parser.cursor.position();
    if parser.cursor.eat("workgroup_size") {
        let Ok(size) = parser.list(|parser| parser.constant(Some(&Type::I32)))?.try_into() else {
            return parser.cursor.error_from(start, "a workgroup size has three numbers");
        };
        entry.workgroup_size = Some(size);
    } else if parser.cursor.eat("mode") {
        let kind = parser.cursor.word("an execution mode", |word| word.parse().ok())?;
        let literals = if parser.cursor.eat("(") {
            parser.list_until(")", |parser| parser.cursor.number())?
        } else {
            vec![]
        };
        entry.modes.push(Mode { kind, literals });
    } else if parser.cursor.eat("blend") {
        entry.blend_equations.extend(parser.list(|parser| parser.cursor.symbol())?);
    } else if parser.cursor.eat("interface") {
        entry.interface.extend(parser.list(named_global)?);
    } else {
        return parser.cursor.expected("`workgroup_size`, `mode`, `blend` or `interface`");
    }
    Ok(())
}
