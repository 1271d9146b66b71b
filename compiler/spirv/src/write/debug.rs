//! Debug information: the source's text and lines, and in full its functions, scopes and variables too.
//!
//! The full form is `NonSemantic.Shader.DebugInfo.100`, in which every number is the id of a constant.

use std::cmp::Reverse;
use std::ops::Range;
use std::sync::Arc;

use lanescope_ir::{
    CallSiteId, Constant, Function, Global, Home, Loc, Module, Name, Op, SourceLanguage, Type, Value,
    public_name,
};
use lanescope_source::Span;
use rspirv::spirv::{NonsemanticShaderDebuginfo100Op as Debug, Op as Spv};
use rustc_hash::FxHashMap;

use super::code::{Operands, Section, literals};
use super::debug_types::{DebugTypes, PUBLIC};
use super::declarations::Declarations;
use super::function::FunctionWriter;
use super::signs::is_signed;
use crate::words::Id;

const DEBUG_SET: &str = "NonSemantic.Shader.DebugInfo.100";
const FORMAT_VERSION: u32 = 100;
const DWARF_VERSION: u32 = 4;
/// Flags of variables.
const LOCAL: u32 = 1 << 2;
const DEFINITION: u32 = 1 << 3;

/// A place in the source, counted from 1.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SourceLine {
    pub file: String,
    pub line: u32,
    pub column: u32,
}

#[derive(Clone, Copy)]
pub struct DebugOptions<'a> {
    /// Where a span starts in the source.
    pub locate: &'a dyn Fn(Span) -> Option<SourceLine>,
    pub language: Option<(SourceLanguage, u32)>,
    /// The unit's files by the names that `locate` gives, the root first, with any text that is to be embedded.
    pub files: &'a [(String, Option<&'a str>)],
    /// The globals' declarations. With these, the information is in full.
    pub globals: Option<&'a [(Arc<Global>, Span)]>,
}

impl<'a> DebugOptions<'a> {
    /// For `OpLine` and nothing else.
    pub fn lines(locate: &'a dyn Fn(Span) -> Option<SourceLine>) -> Self {
        DebugOptions { locate, language: None, files: &[], globals: None }
    }
}

impl Declarations {
    /// The result type, a new id, the set and the opcode of a debug instruction.
    fn debug_head(&mut self, op: Debug) -> [u32; 4] {
        [self.ty(&Type::Void), self.new_id(), self.import(DEBUG_SET), op as u32]
    }

    /// A debug instruction outside any function.
    pub(super) fn describe(&mut self, op: Debug, operands: &[Id]) -> Id {
        let head = self.debug_head(op);
        self.definitions.declare(Spv::ExtInst, &[&head, operands]);
        head[1]
    }
}

pub(super) struct DebugWriter<'a> {
    options: DebugOptions<'a>,
    /// A run of instructions shares one span, which is located once.
    last: (Span, Option<SourceLine>),
    /// The `DebugSource` of each file.
    sources: FxHashMap<String, Id>,
    /// There are none unless the information is in full.
    types: Option<DebugTypes>,
    /// The `DebugFunction` of each function.
    functions: FxHashMap<Name, Id>,
}

/// What is known of the function that is being written. It is empty unless the information is in full.
#[derive(Default)]
pub(super) struct Scopes {
    function: Option<Id>,
    /// The lexical scopes by their tokens, each after those around it, with the index of its parent.
    blocks: Vec<(Range<u32>, Id, Option<usize>)>,
    /// The scope of each inlined call, with its `DebugInlinedAt`.
    calls: FxHashMap<CallSiteId, [Id; 2]>,
    /// The variables that each value is the home of.
    homes: FxHashMap<Value, Vec<(Debug, Id)>>,
    /// Variables with their pointers. Each is declared once its statement is over, so that it hides nothing in there.
    pending: Vec<(Option<Span>, [Id; 2])>,
    /// The variables that are constants and have yet to be given their values, the last first.
    constants: Vec<(Span, Id, Constant)>,
    /// An empty `DebugExpression`.
    expression: Id,
}

impl<'a> DebugWriter<'a> {
    pub(super) fn new(module: &mut Declarations, options: DebugOptions<'a>) -> Self {
        let (sources, functions) = Default::default();
        let mut writer = DebugWriter { options, last: (Span::NONE, None), sources, types: None, functions };
        let (language, version) = options.language.unwrap_or((SourceLanguage::Unknown, 0));
        // OpenCL's environments have a debug set of their own.
        let Some((globals, (root, _))) =
            options.globals.zip(options.files.first()).filter(|_| !module.is_kernel)
        else {
            options
                .files
                .iter()
                .for_each(|(name, text)| module.source(language, version, Some((name, *text))));
            return writer;
        };
        module.source(language, version, None);
        for (name, text) in options.files {
            let mut parts = text.iter().flat_map(|text| literals(text));
            let operands: Operands =
                [name.clone()].into_iter().chain(parts.next()).map(|it| module.string(&it)).collect();
            writer.sources.insert(name.clone(), module.describe(Debug::DebugSource, &operands));
            for part in parts {
                let part = module.string(&part);
                module.describe(Debug::DebugSourceContinued, &[part]);
            }
        }
        let source = writer.sources[root];
        let [format, dwarf, language] =
            [FORMAT_VERSION, DWARF_VERSION, language as u32].map(|it| module.uint(it));
        let unit = module.describe(Debug::DebugCompilationUnit, &[format, dwarf, source, language]);
        writer.types = Some(DebugTypes::new(unit, source));
        globals.iter().for_each(|(global, span)| writer.global(module, global, *span));
        writer
    }

    /// Whether it has written an `OpSource`.
    pub(super) fn states_language(&self) -> bool {
        !self.options.files.is_empty()
    }

    fn locate(&mut self, span: Span) -> Option<&SourceLine> {
        if span != self.last.0 {
            self.last = (span, if span.is_none() { None } else { (self.options.locate)(span) });
        }
        self.last.1.as_ref()
    }

    /// The source, the line and the column, as operands.
    fn position(&mut self, module: &mut Declarations, span: Span) -> Option<[Id; 3]> {
        let SourceLine { file, line, column } = self.locate(span)?.clone();
        let source = *self.sources.entry(file).or_insert_with_key(|file| {
            let name = module.string(file);
            module.describe(Debug::DebugSource, &[name])
        });
        Some([source, module.uint(line), module.uint(column)])
    }

    /// As [`Self::position`], where one is needed. What no text made is at the start of the root.
    fn some_position(&mut self, module: &mut Declarations, span: Span) -> [Id; 3] {
        let root = self.sources[&self.options.files[0].0];
        self.position(module, span).unwrap_or_else(|| [root, module.uint(1), module.uint(0)])
    }

    fn types(&mut self) -> &mut DebugTypes {
        self.types.as_mut().expect("only full information describes anything")
    }

    fn global(&mut self, module: &mut Declarations, global: &Global, span: Span) {
        let Some(&variable) = module.globals.get(&global.name) else { return };
        let name = module.string(if global.is_anonymous { "" } else { public_name(&global.name) });
        let (ty, at) = (self.types().of(module, &global.ty), self.some_position(module, span));
        let rest = [self.types().unit, name, variable, module.uint(DEFINITION)];
        module.describe(Debug::DebugGlobalVariable, &[&[name, ty][..], &at, &rest].concat());
    }

    fn function(&mut self, module: &mut Declarations, name: &Name, span: Span, types: &[&Type]) -> Id {
        let flags = module.uint(PUBLIC);
        let types = types.iter().map(|ty| self.types().of(module, ty));
        let signature: Operands = [flags].into_iter().chain(types).collect();
        let signature = module.describe(Debug::DebugTypeFunction, &signature);
        let (name, at) = (module.string(public_name(name)), self.some_position(module, span));
        let rest = [self.types().unit, name, flags, at[1]];
        module.describe(Debug::DebugFunction, &[&[name, signature][..], &at, &rest].concat())
    }

    /// Describes a function, with its scopes and its variables.
    pub(super) fn open_function(&mut self, module: &mut Declarations, func: &Function) -> Scopes {
        if self.types.is_none() {
            return Scopes::default();
        }
        let variables = &func.debug.variables;
        // A parameter is declared before anything else, and its variable knows its sign.
        let declared = |&param: &Value| {
            let own = variables.iter().find(|variable| Some(&variable.name) == func[param].name.as_ref());
            own.map_or(func.ty(param), |variable| &variable.ty)
        };
        let types: Vec<_> = [&func.result].into_iter().chain(func.body.params.iter().map(declared)).collect();
        let function = self.function(module, &func.name, func.span, &types);
        self.functions.insert(func.name.clone(), function);
        let expression = module.describe(Debug::DebugExpression, &[]);
        let mut scopes = Scopes { function: Some(function), expression, ..Scopes::default() };
        let by_end = self.lexical_blocks(module, func, &mut scopes);

        let mut params: Vec<_> = func.body.params.iter().map(|&param| func[param].name.as_ref()).collect();
        for variable in variables {
            let (name, ty) = (module.string(&variable.name), self.types().of(module, &variable.ty));
            let mut operands = [&[name, ty][..], &self.some_position(module, variable.scope)].concat();
            operands.extend([by_end[&variable.scope.end], module.uint(LOCAL)]);
            if let Some(index) = params.iter().position(|param| *param == Some(&variable.name)) {
                params[index] = None;
                operands.push(module.uint(index as u32 + 1));
            }
            let id = module.describe(Debug::DebugLocalVariable, &operands);
            // To `spirv-val` this is a use, which needs the capability to compute with a narrow type.
            let is_wide = module.narrow_scalars(&variable.ty).is_empty();
            match variable.home {
                Home::Memory(pointer) if func.producer(pointer).is_none_or(|it| it.op == Op::Variable) => {
                    scopes.homes.entry(pointer).or_default().push((Debug::DebugDeclare, id))
                }
                Home::Value(value) if is_wide => match func.as_constant(value) {
                    Some(constant) => scopes.constants.push((variable.scope, id, constant.clone())),
                    None => scopes.homes.entry(value).or_default().push((Debug::DebugValue, id)),
                },
                Home::Constant(ref constant) if is_wide => {
                    scopes.constants.push((variable.scope, id, constant.clone()))
                }
                _ => {}
            }
        }
        scopes.constants.reverse();
        for (id, site) in func.call_sites.iter() {
            let callee = self.function(module, &site.callee, site.loc.span, &[&Type::Void]);
            let operands =
                [&[self.some_position(module, site.loc.span)[1]][..], &scopes.at(func, site.loc)].concat();
            scopes.calls.insert(id, [callee, module.describe(Debug::DebugInlinedAt, &operands)]);
        }
        scopes
    }

    /// The variables whose scopes end together are those of one block. Gives each block by that end.
    fn lexical_blocks(
        &mut self,
        module: &mut Declarations,
        func: &Function,
        scopes: &mut Scopes,
    ) -> FxHashMap<u32, Id> {
        let mut starts = FxHashMap::<u32, Span>::default();
        func.debug
            .variables
            .iter()
            .for_each(|variable| _ = starts.entry(variable.scope.end).or_insert(variable.scope));
        let mut blocks: Vec<_> = starts.into_values().collect();
        blocks.sort_unstable_by_key(|block| (block.start, Reverse(block.end)));
        let (function, last) = (scopes.function.unwrap_or_default(), func.debug.statements.last());
        let mut by_end = FxHashMap::default();
        for block in blocks {
            let parent = scopes.innermost(block.start);
            let id = if last.is_some_and(|last| block.end >= last.end) {
                function
            } else {
                let at = self.some_position(module, block);
                let parent = parent.map_or(function, |index| scopes.blocks[index].1);
                module.describe(Debug::DebugLexicalBlock, &[&at[..], &[parent]].concat())
            };
            scopes.blocks.push((block.start..block.end, id, parent));
            by_end.insert(block.end, id);
        }
        by_end
    }

    /// Appends the instructions of one block, and says wherever their place changes.
    pub(super) fn append_block(
        &mut self,
        module: &mut Declarations,
        (func, scopes): (&Function, &Scopes),
        block: Section,
        code: &mut Section,
    ) {
        let (mut line, mut scope) = (None, Operands::new());
        code.append_marked(block, |code, loc| {
            if scopes.function.is_none() {
                let at = self.locate(loc.span).map(|at| [module.string(&at.file), at.line, at.column]);
                if let Some(at) = at.filter(|&at| line.replace(at) != Some(at)) {
                    code.push(Spv::Line as u32, loc, &[&at]);
                }
                return;
            }
            if scope.is_empty() || !loc.span.is_none() && scopes.at(func, loc) != scope {
                scope = scopes.at(func, loc);
                code.push(Spv::ExtInst as u32, loc, &[&module.debug_head(Debug::DebugScope), &scope]);
            }
            // A debugger steps from one `DebugLine` to the next, so there is one for each statement.
            let is_own = loc.inlined_at.is_none() && !func.debug.statements.is_empty();
            let span = if is_own { func.debug.statement_at(loc.span) } else { Some(loc.span) };
            let at = span.and_then(|span| self.position(module, span));
            if let Some([source, row, column]) = at.filter(|&at| line.replace(at) != Some(at)) {
                let head = module.debug_head(Debug::DebugLine);
                code.push(Spv::ExtInst as u32, loc, &[&head, &[source, row, row, column, column]]);
            }
        });
    }

    pub(super) fn entry_points(&mut self, module: &mut Declarations, written: &Module) {
        for entry in &written.entry_points {
            if let Some(&function) = self.functions.get(&entry.function) {
                let [compiler, arguments] = ["lanescope", ""].map(|text| module.string(text));
                module.describe(Debug::DebugEntryPoint, &[function, self.types().unit, compiler, arguments]);
            }
        }
    }
}

impl Scopes {
    fn innermost(&self, token: u32) -> Option<usize> {
        let last = self.blocks.partition_point(|(tokens, ..)| tokens.start <= token).checked_sub(1);
        std::iter::successors(last, |&index| self.blocks[index].2)
            .find(|&index| self.blocks[index].0.contains(&token))
    }

    /// The operands of a `DebugScope`.
    fn at(&self, func: &Function, loc: Loc) -> Operands {
        if let Some(call) = loc.inlined_at.and_then(|site| self.calls.get(&site)) {
            return call[..].into();
        }
        let block = self.innermost(loc.span.start).filter(|_| loc.span.anchor == func.span.anchor);
        block.map(|index| self.blocks[index].1).or(self.function).into_iter().collect()
    }

    fn emit(writer: &mut FunctionWriter<'_>, op: Debug, operands: &[Id]) {
        let head = writer.module.debug_head(op);
        writer.emit_words(Spv::ExtInst as u32, &[&head, operands]);
    }

    /// At the start of the first block.
    pub(super) fn begin(&mut self, writer: &mut FunctionWriter<'_>) {
        if let Some(function) = self.function {
            let (func, own) = (writer.func, writer.module.function(&writer.func.name));
            Scopes::emit(writer, Debug::DebugFunctionDefinition, &[function, own]);
            self.note_definitions(writer, &func.body.params);
            self.declare_pending(writer, |_| true);
        }
    }

    /// Takes note of the variables that live in some values, which have just been defined.
    pub(super) fn note_definitions(&mut self, writer: &mut FunctionWriter<'_>, values: &[Value]) {
        for &value in values.iter().filter(|_| self.function.is_some()) {
            // A value that is made anew at each use has no id.
            let Some(id) = Some(writer.value(value)).filter(|&id| id != 0) else { continue };
            let statement = writer.func.debug.statement_at(writer.loc.span);
            for (op, variable) in self.homes.remove(&value).into_iter().flatten() {
                match op {
                    Debug::DebugDeclare => self.pending.push((statement, [variable, id])),
                    // Only here is the value sure to be defined.
                    _ => Scopes::emit(writer, op, &[variable, id, self.expression]),
                }
            }
        }
    }

    fn declare_pending(&mut self, writer: &mut FunctionWriter<'_>, is_over: impl Fn(Option<Span>) -> bool) {
        for (_, [variable, id]) in self.pending.extract_if(.., |(statement, ..)| is_over(*statement)) {
            Scopes::emit(writer, Debug::DebugDeclare, &[variable, id, self.expression]);
        }
    }

    /// Declares the variables whose scopes the writer has come to.
    pub(super) fn catch_up(&mut self, writer: &mut FunctionWriter<'_>) {
        let (at, func) = (writer.loc.span, writer.func);
        self.declare_pending(writer, |own| own.is_none() || own != func.debug.statement_at(at));
        while let Some((_, variable, constant)) =
            self.constants.pop_if(|(scope, ..)| scope.anchor == at.anchor && scope.start <= at.start)
        {
            let id = writer.module.constant(&constant, is_signed(constant.ty()));
            Scopes::emit(writer, Debug::DebugValue, &[variable, id, self.expression]);
        }
    }
}
