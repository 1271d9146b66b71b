//! GLSL as a [`Language`]. Every answer comes from queries on items, so none needs the linked module.

use std::borrow::Cow;
use std::sync::Arc;

use lanescope_ir::interface::StageInterface;
use lanescope_ir::{
    Constant, DescriptorIndexing, Function, Global, Module, Name, SourceLanguage, TargetEnv, Type,
};
use lanescope_language::editor::Editor;
use lanescope_language::{EntryInfo, FunctionInfo, Language, LoadFile, PreprocessedText, Preprocessor, Unit};
use lanescope_source::{Db, Diagnostic, File, Location, Position, Span};

use crate::check::check_body;
use crate::check::symbols::{Key, Symbol, declared_anywhere};
use crate::preprocess::{SourceName, include};
use crate::survey::survey;
use crate::types::Spelled;
use crate::{diagnostics, guess, item, link, lower, outline, usage};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Glsl(pub Unit);

impl Language for Glsl {
    fn name(&self) -> &'static str {
        "glsl"
    }

    fn unit(&self) -> Unit {
        self.0
    }

    fn check(&self, db: &dyn Db) -> Vec<Diagnostic<Location>> {
        diagnostics::diagnostics(db, self.0)
    }

    fn module<'db>(&self, db: &'db dyn Db) -> Result<Cow<'db, Module>, Vec<Diagnostic>> {
        link::link(db, self.0).map(Cow::Owned)
    }

    fn module_for_function(&self, db: &dyn Db, symbol: &str) -> Option<Result<Module, Vec<Diagnostic>>> {
        link::link_function(db, self.0, symbol)
    }

    fn declared_type(&self, db: &dyn Db, global: &Global) -> Option<Type> {
        let (_, variable) =
            survey(db, self.0).globals.iter().find(|(declared, _)| declared.name == global.name)?;
        if !global.is_anonymous {
            return Some(variable.ty.clone());
        }
        let mut block = global.ty.as_struct()?.clone();
        for member in &mut block.members {
            let declarations = declared_anywhere(db, self.0, Key::from(&member.name));
            member.ty = declarations.iter().rev().find_map(Symbol::as_variable)?.ty.clone();
        }
        Some(Type::Struct(block.into()))
    }

    fn locate(&self, db: &dyn Db, span: Span) -> Option<Location> {
        item::locate(db, self.0, span)
    }

    fn load_files(&self, db: &dyn Db, load: LoadFile<'_>) {
        include::follow_all(db, self.0, load);
    }

    fn preprocessor(&self) -> Option<&dyn Preprocessor> {
        Some(self)
    }

    fn editor(&self) -> &dyn Editor {
        self
    }

    fn resolve(&self, db: &dyn Db, diagnostic: Diagnostic) -> Diagnostic<Location> {
        item::resolve_diagnostic(db, self.0, diagnostic)
    }

    fn position(&self, db: &dyn Db, at: Location) -> Position {
        let (physical, logical) = (Position::physical(db, at), item::logical_position(db, self.0, at));
        let path = match logical.source {
            Some(SourceName::Path(path)) => path.into(),
            Some(SourceName::Number(_)) | None => physical.path,
        };
        Position { path, line: logical.line, column: physical.column }
    }

    fn source_language(&self, db: &dyn Db) -> Option<(SourceLanguage, u32)> {
        let dialect = item::unit_dialect(db, self.0);
        Some((
            if dialect.is_es() { SourceLanguage::ESSL } else { SourceLanguage::GLSL },
            dialect.version.into(),
        ))
    }

    fn functions(&self, db: &dyn Db) -> Vec<FunctionInfo> {
        outline::functions(db, self.0).iter().filter_map(|&item| outline::function_info(db, item)).collect()
    }

    fn defines(&self, db: &dyn Db, symbol: &str) -> bool {
        outline::definition(db, self.0, symbol).is_some()
    }

    fn function_at(&self, db: &dyn Db, file: File, offset: u32) -> Option<FunctionInfo> {
        outline::function_info(db, outline::function_at(db, self.0, file, offset)?)
    }

    fn function(&self, db: &dyn Db, symbol: &str) -> Option<Arc<Function>> {
        lower::function_ir(db, outline::definition(db, self.0, symbol)?).clone()
    }

    /// A unit has its stage even before `main` is written.
    fn entry_points(&self, db: &dyn Db) -> Vec<EntryInfo> {
        vec![EntryInfo { function: "main".into(), stage: item::stage(db, self.0) }]
    }

    fn workgroup_size(&self, db: &dyn Db, _: usize) -> Option<[Constant; 3]> {
        link::workgroup_size(db, self.0)
    }

    fn interface<'db>(&self, db: &'db dyn Db, _: usize) -> Option<StageInterface<'db>> {
        let (unit, globals) = (self.0, &survey(db, self.0).globals);
        Some(StageInterface {
            stage: item::stage(db, unit),
            is_vulkan: item::unit_dialect(db, unit).is_vulkan(),
            globals: globals.iter().map(|(global, variable)| (global.clone(), variable.span)).collect(),
            is_used: Box::new(move |global, member| usage::is_used(db, unit, global, member)),
            spell: |ty| Spelled(ty).to_string(),
        })
    }

    fn target_env(&self, db: &dyn Db) -> Option<TargetEnv> {
        item::target_env(db, self.0)
    }

    fn descriptor_indexing(&self, db: &dyn Db) -> DescriptorIndexing {
        item::descriptor_indexing(db, self.0)
    }

    fn describe_dialect(&self, db: &dyn Db) -> Option<String> {
        Some(item::describe_dialect(db, self.0))
    }

    fn opengl_guess(&self, db: &dyn Db) -> Option<Diagnostic<Location>> {
        guess::opengl_guess(db, self.0)
    }

    fn task_count(&self, db: &dyn Db) -> usize {
        2 * outline::functions(db, self.0).len()
    }

    /// All functions are checked before any is lowered. Lowering one may need what checking says of all, which one
    /// thread would otherwise work out alone.
    fn run_task(&self, db: &dyn Db, index: usize) -> Option<Name> {
        let functions = outline::functions(db, self.0);
        let Some(index) = index.checked_sub(functions.len()) else {
            check_body(db, functions[index]);
            return None;
        };
        Some(lower::function_ir(db, functions[index]).as_ref()?.name.clone())
    }
}

impl Preprocessor for Glsl {
    fn included_files<'db>(&self, db: &'db dyn Db) -> &'db [File] {
        item::included_files(db, self.0)
    }

    fn includable_files<'db>(&self, db: &'db dyn Db) -> &'db [File] {
        include::includable_files(db, self.0)
    }

    fn preprocessed(&self, db: &dyn Db) -> Option<PreprocessedText> {
        (!item::has_preprocessor_errors(db, self.0)).then(|| item::preprocessed_text(db, self.0))
    }
}
