//! Rename. It changes every place that has to change, or none, and then it says which place is in the way.
//!
//! The places are those that the compiler binds to the name in any shader, then those that OpenGL matches with
//! them in other stages (`stages`), and then those in code that no variant compiles (`unbound`). The result is
//! tried out before it is given (`trial`).

mod stages;
mod trial;
mod unbound;

use std::collections::BTreeMap;
use std::path::Path;

use lanescope_driver::editor::Entity;
use lanescope_driver::project::Project;
use lanescope_driver::rename::{Namesake, Renaming};
use lanescope_driver::{Database, File, Location, Position, Shader};

use super::context::{Context, Workspace};

/// Places by [`Location::real_start`], so that one which is reached through a link counts once.
type Places<'db> = BTreeMap<(&'db Path, u32), Location>;

/// A shader that has the old name somewhere in its text.
struct User<'db> {
    shader: Shader,
    /// With those that it includes only in branches that it does not take.
    files: Vec<File>,
    language: &'db dyn Renaming,
    namesakes: Vec<Namesake>,
}

struct Rename<'db> {
    db: &'db Database,
    old: &'db str,
    new: &'db str,
    /// Every variant of every shader in the workspace.
    shaders: &'db [Shader],
    users: Vec<User<'db>>,
    places: Places<'db>,
}

/// Why something cannot be given any other name.
pub fn refusal(language: &dyn Renaming, entity: &Entity) -> Option<String> {
    language.why_fixed(entity).map(|reason| format!("`{}` {reason}, so it cannot be renamed", entity.name))
}

/// The places to put a new name, in order, or why that would change what the code means.
pub fn rename(
    db: &Database,
    workspace: &Workspace,
    context: &Context,
    entity: &Entity,
    new: &str,
) -> Result<Vec<Location>, String> {
    let language = context.shader.editor().renaming().ok_or("this language has no rename")?;
    refusal(language, entity).map_or(Ok(()), Err)?;
    if !new.starts_with(|c: char| !c.is_ascii_digit())
        || !new.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
    {
        return Err(format!("`{new}` is not a name: it takes letters, digits and `_`, and no digit first"));
    }
    let header = entity.declarations[0].file;
    // Without its project, a shader's variants and include folders are not known.
    if let Some(fault) = context.project_error.clone().or(Project::last_good(db, header.path(db)).1) {
        return Err(format!(
            "{} has to be mended first: {}",
            fault.at.file.path(db).display(),
            fault.message
        ));
    }
    let shaders = workspace.all_shaders(db, context, header);
    let places = entity.declarations.iter().map(|&at| (at.real_start(db), at)).collect();
    let mut rename = Rename { db, old: &entity.name, new, shaders: &shaders, users: Vec::new(), places };
    rename.find_users(language)?;
    rename.spread();
    stages::follow(&mut rename)?;
    stages::check_prototypes(&rename)?;
    rename.check_spellings()?;
    unbound::follow(&mut rename)?;
    trial::try_out(&rename)?;
    Ok(rename.places.into_values().collect())
}

impl User<'_> {
    fn defines(&self, db: &Database, name: &str) -> bool {
        self.shader.functions(db).iter().any(|function| function.name == name)
    }

    fn reaches(&self, db: &Database, file: File) -> bool {
        self.files.iter().any(|own| own.is_same(db, file))
    }
}

impl Rename<'_> {
    fn find_users(&mut self, own: &dyn Renaming) -> Result<(), String> {
        let (db, mut texts) = (self.db, BTreeMap::new());
        let own_namesakes = own.namesakes(db, self.old);
        // A local matters only to the shaders that have its function.
        let scope = own_namesakes.iter().filter(|it| self.is_renamed(it)).find_map(|it| it.scope);
        for shader in self.shaders {
            let Some(language) = shader.editor().renaming() else { continue };
            let files = shader.reachable_files(db).collect();
            let mut user = User { shader: *shader, files, language, namesakes: Vec::new() };
            let has_name = user.files.iter().any(|file| file.text(db).contains(self.old));
            if !has_name || scope.is_some_and(|scope| !user.reaches(db, scope.file)) {
                continue;
            }
            for file in &user.files {
                if *texts.entry(file.real_path(db)).or_insert(file.text(db)) != file.text(db) {
                    let path = file.real_path(db).display();
                    return Err(format!("{path} is open under two names, with different text"));
                }
            }
            user.namesakes = language.namesakes(db, self.old);
            self.users.push(user);
        }
        Ok(())
    }

    fn places_of(namesake: &Namesake) -> impl Iterator<Item = Location> {
        namesake.occurrences.iter().map(|it| it.at).chain(namesake.entity.declarations.iter().copied())
    }

    fn is_renamed(&self, namesake: &Namesake) -> bool {
        Rename::places_of(namesake).any(|at| self.places.contains_key(&at.real_start(self.db)))
    }

    /// A place in a header or a macro may mean one thing here and another there, and then both are renamed.
    fn spread(&mut self) {
        loop {
            let renamed = self.users.iter().flat_map(|user| &user.namesakes).filter(|it| self.is_renamed(it));
            let found: Vec<_> = renamed.flat_map(Rename::places_of).collect();
            if !self.add(found) {
                return;
            }
        }
    }

    /// Returns whether any place is new.
    fn add(&mut self, places: Vec<Location>) -> bool {
        let before = self.places.len();
        for at in places {
            self.places.entry(at.real_start(self.db)).or_insert(at);
        }
        self.places.len() > before
    }

    /// Refuses what is renamed in one shader but built in, defined outside the text or pasted together in another.
    fn check_spellings(&self) -> Result<(), String> {
        let all = self.users.iter().flat_map(|user| user.namesakes.iter().map(|it| (user.language, it)));
        for (language, namesake) in all.filter(|(_, it)| self.is_renamed(it)) {
            if let Some(pasted) = namesake.occurrences.iter().find(|occurrence| occurrence.is_pasted) {
                let (old, place) = (self.old, self.describe(pasted.at));
                return Err(format!(
                    "a macro pastes or supplies `{old}` at {place}, so it cannot be renamed"
                ));
            }
            if let Some((reason, used)) =
                refusal(language, &namesake.entity).zip(namesake.occurrences.first())
            {
                return Err(format!("at {}, {reason}", self.describe(used.at)));
            }
        }
        Ok(())
    }

    fn describe(&self, at: Location) -> String {
        let position = Position::physical(self.db, at);
        format!("{}:{}", position.path.file_name().unwrap_or_default().display(), position.line)
    }
}
