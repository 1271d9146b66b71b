//! GLSL has every editor feature. This file only says which module answers each.

use lanescope_ir::Name;
use lanescope_language::editor::{
    Classified, Completions, Description, Editor, Entity, Fix, Fold, Formatter, Kind, ListFolder, Occurrence,
    Outline, SignatureHelp,
};
use lanescope_language::rename::{Fingerprint, Namesake, Renaming, WrittenName};
use lanescope_source::{Db, Diagnostic, File, Location, Span};

use super::{classify, complete, describe, fixes, format, namesakes, occurrences, signatures, structure};
use crate::language::Glsl;
use crate::outline::built_ins_at;
use crate::preprocess::branches;

impl Editor for Glsl {
    fn describe(&self, db: &dyn Db, file: File, offset: u32) -> Option<(Location, Description)> {
        describe::describe(db, self.0, file, offset)
    }

    fn entity_at(&self, db: &dyn Db, file: File, offset: u32) -> Option<(Location, Entity)> {
        occurrences::entity_at(db, self.0, file, offset)
    }

    fn occurrences(&self, db: &dyn Db, entity: &Entity) -> Vec<Occurrence> {
        occurrences::occurrences(db, self.0, entity)
    }

    fn built_ins_at(&self, db: &dyn Db, file: File, offset: u32) -> Vec<Span> {
        built_ins_at(db, self.0, file, offset)
    }

    fn outline(&self, db: &dyn Db, file: File) -> Option<Vec<Outline>> {
        Some(structure::outline(db, self.0, file))
    }

    fn folds(&self, db: &dyn Db, file: File) -> Option<Vec<(Location, Fold)>> {
        Some(structure::folds(db, file))
    }

    fn includes(&self, db: &dyn Db, file: File) -> Vec<(Location, File)> {
        structure::includes(db, self.0, file)
    }

    fn classify(&self, db: &dyn Db, file: File) -> Option<Vec<Classified>> {
        Some(classify::classify(db, self.0, file))
    }

    fn inactive_regions(&self, db: &dyn Db, file: File) -> Vec<Location> {
        classify::inactive_regions(db, self.0, file)
    }

    fn inactive_branch(&self, db: &dyn Db, file: File, offset: u32) -> Option<u32> {
        branches::inactive_branch(db, self.0, file, offset)
    }

    fn complete(&self, db: &dyn Db, file: File, offset: u32, list: ListFolder<'_>) -> Option<Completions> {
        Some(complete::complete(db, self.0, file, offset, list))
    }

    fn signature_help(&self, db: &dyn Db, file: File, offset: u32) -> Option<SignatureHelp> {
        signatures::signature_help(db, self.0, file, offset)
    }

    fn parameter_hints(&self, db: &dyn Db, range: Location) -> Vec<(u32, Name)> {
        signatures::parameter_hints(db, self.0, range)
    }

    fn fixes(&self, db: &dyn Db, report: &Diagnostic<Location>) -> Vec<Fix> {
        fixes::fixes(db, self.0, report)
    }

    fn formatter(&self) -> Option<Formatter> {
        Some(format::format)
    }

    fn renaming(&self) -> Option<&dyn Renaming> {
        Some(self)
    }
}

impl Renaming for Glsl {
    fn why_fixed(&self, entity: &Entity) -> Option<&'static str> {
        match entity.kind {
            Kind::Macro if entity.declarations.is_empty() => {
                Some("is defined by the project file or the settings")
            }
            _ if entity.declarations.is_empty() || entity.name.starts_with("gl_") => Some("is built in"),
            Kind::Function if entity.name == "main" => Some("is the entry point"),
            _ => None,
        }
    }

    fn is_built_in(&self, name: &str, as_member: bool) -> bool {
        namesakes::is_built_in(name, as_member)
    }

    fn namesakes(&self, db: &dyn Db, name: &str) -> Vec<Namesake> {
        namesakes::namesakes(db, self.0, name)
    }

    fn written_names(&self, db: &dyn Db, file: File, name: &str) -> Vec<WrittenName> {
        namesakes::written_names(db, file, name)
    }

    fn fingerprint(&self, db: &dyn Db, names: [&str; 2]) -> Fingerprint {
        occurrences::fingerprint(db, self.0, names)
    }
}
