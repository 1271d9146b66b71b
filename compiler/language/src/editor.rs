//! What an editor can ask of a language, by file and byte, and the forms of the answers.

use std::ops::{Range, RangeInclusive};
use std::path::Path;

use lanescope_ir::Name;
use lanescope_source::{Db, Diagnostic, File, Location, Span};

use crate::rename::Renaming;

/// The editor features of one unit. Each has a default that finds nothing.
#[expect(unused_variables, reason = "the names document the parameters")]
pub trait Editor {
    /// The name at a byte, and what a hover says of it.
    fn describe(&self, db: &dyn Db, file: File, offset: u32) -> Option<(Location, Description)> {
        None
    }

    /// The name at a byte, and what it stands for.
    fn entity_at(&self, db: &dyn Db, file: File, offset: u32) -> Option<(Location, Entity)> {
        None
    }

    /// Where the unit names something, each place once. The entity may come from another unit.
    fn occurrences(&self, db: &dyn Db, entity: &Entity) -> Vec<Occurrence> {
        Vec::new()
    }

    /// The names of built-ins that came from a byte: one, or all those of a macro that is used there.
    fn built_ins_at(&self, db: &dyn Db, file: File, offset: u32) -> Vec<Span> {
        Vec::new()
    }

    /// What a file declares, in order.
    fn outline(&self, db: &dyn Db, file: File) -> Option<Vec<Outline>> {
        None
    }

    /// The regions that can be folded, in no order. `None` leaves folding to the editor.
    fn folds(&self, db: &dyn Db, file: File) -> Option<Vec<(Location, Fold)>> {
        None
    }

    /// The name in each of a file's includes, and the file that it found.
    fn includes(&self, db: &dyn Db, file: File) -> Vec<(Location, File)> {
        Vec::new()
    }

    /// What each identifier of a file is, in order, for colouring.
    fn classify(&self, db: &dyn Db, file: File) -> Option<Vec<Classified>> {
        None
    }

    /// The text that conditional compilation leaves out.
    fn inactive_regions(&self, db: &dyn Db, file: File) -> Vec<Location> {
        Vec::new()
    }

    /// The number of the branch that leaves a byte out, for [`UnitOptions::taken_branches`](crate::UnitOptions).
    fn inactive_branch(&self, db: &dyn Db, file: File, offset: u32) -> Option<u32> {
        None
    }

    fn complete(&self, db: &dyn Db, file: File, offset: u32, list: ListFolder<'_>) -> Option<Completions> {
        None
    }

    fn signature_help(&self, db: &dyn Db, file: File, offset: u32) -> Option<SignatureHelp> {
        None
    }

    /// The offset of each argument within a range, and the name of its parameter.
    fn parameter_hints(&self, db: &dyn Db, range: Location) -> Vec<(u32, Name)> {
        Vec::new()
    }

    /// The edits that would mend one of the unit's diagnostics, the likeliest first.
    fn fixes(&self, db: &dyn Db, report: &Diagnostic<Location>) -> Vec<Fix> {
        Vec::new()
    }

    fn formatter(&self) -> Option<Formatter> {
        None
    }

    fn renaming(&self) -> Option<&dyn Renaming> {
        None
    }
}

pub(crate) struct NoEditor;

impl Editor for NoEditor {}

/// Gives the names in a folder, each as a [`Kind::File`] or a [`Kind::Folder`], to complete an include with.
pub type ListFolder<'a> = &'a dyn Fn(&Path) -> Vec<(String, Kind)>;

/// Gives the edits that format a text, as far as they end within some bytes. `None` means that they would
/// change more than its blanks, which is a fault of the formatter's.
pub type Formatter = fn(&str, Indent, RangeInclusive<usize>) -> Option<Edits>;

/// Replacements of ranges of bytes, in order.
pub type Edits = Vec<(Range<usize>, String)>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    Macro,
    Function,
    Parameter,
    Variable,
    /// A variable that cannot be assigned to: a uniform or an input.
    ReadOnly,
    Constant,
    Member,
    Struct,
    Block,
    /// One that is built in.
    Type,
    /// The target of a branch.
    Label,
    Keyword,
    File,
    Folder,
}

/// Something that has a name.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entity {
    pub name: Name,
    pub kind: Kind,
    /// Each place that declares it, with its definition first. A built-in has none.
    pub declarations: Vec<Location>,
}

impl Entity {
    /// Whether two are the same, even if they were found in different shaders.
    pub fn is(&self, db: &dyn Db, other: &Entity) -> bool {
        let is_shared = |at: &Location| {
            other.declarations.iter().any(|its| at.start == its.start && at.file.is_same(db, its.file))
        };
        self.name == other.name
            && (self.declarations == other.declarations && self.kind == other.kind
                || self.declarations.iter().any(is_shared))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Occurrence {
    pub at: Location,
    pub is_declaration: bool,
    pub is_write: bool,
    /// A macro puts the name together, and `at` is the use of that macro.
    pub is_pasted: bool,
}

#[derive(Debug, Default)]
pub struct Description {
    /// In the language of the shader.
    pub code: String,
    /// Our own words, in Markdown.
    pub notes: Vec<String>,
    /// The author's comment, as plain text.
    pub comment: Option<String>,
}

#[derive(Debug)]
pub struct Outline {
    pub name: Name,
    pub kind: Kind,
    pub detail: Option<String>,
    /// Its name, which is within `whole`.
    pub at: Location,
    pub whole: Location,
    pub children: Vec<Outline>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fold {
    /// From a `{` to its `}`, or from one branch of an `#if` to the next.
    Between,
    Comment,
}

#[derive(Clone, Copy, Debug)]
pub struct Classified {
    pub at: Location,
    pub kind: Kind,
    pub is_declaration: bool,
    pub is_built_in: bool,
}

#[derive(Debug)]
pub struct Completion {
    pub label: Name,
    pub kind: Kind,
    /// Its type or signature.
    pub detail: Option<String>,
    /// Of a built-in, in Markdown.
    pub description: Option<&'static str>,
}

#[derive(Debug)]
pub struct Completions {
    /// Where the text starts that a completion replaces. It ends at the cursor.
    pub start: u32,
    /// The best first.
    pub items: Vec<Completion>,
}

#[derive(Debug, Default)]
pub struct SignatureHelp {
    /// Each with the bytes of its parameters.
    pub signatures: Vec<(String, Vec<Range<usize>>)>,
    pub description: Option<&'static str>,
    pub active_signature: usize,
    pub active_parameter: usize,
}

pub struct Fix {
    pub title: String,
    /// All in one file.
    pub edits: Vec<(Location, String)>,
}

/// One level of indentation.
#[derive(Clone, Copy, Debug)]
pub struct Indent {
    /// In columns. A tab counts as this many.
    pub width: usize,
    pub uses_tabs: bool,
}

impl Default for Indent {
    fn default() -> Self {
        Indent { width: 4, uses_tabs: false }
    }
}

impl Indent {
    /// How many columns some blanks at the start of a line take.
    pub fn measure(self, blanks: &str) -> usize {
        blanks.chars().fold(0, |column, blank| {
            if blank == '\t' { (column / self.width + 1) * self.width } else { column + 1 }
        })
    }

    /// The blanks that reach a column.
    pub fn text(self, columns: usize) -> String {
        let tabs = if self.uses_tabs { columns / self.width } else { 0 };
        "\t".repeat(tabs) + &" ".repeat(columns - tabs * self.width)
    }
}
