//! Follows a rename to where the compiler binds the name to nothing: a branch of an `#if` that no variant takes,
//! a macro that is never used, or code with an error.
//!
//! Such a place is renamed if nothing else that could be in scope there has the name, since then the rename is
//! right whichever branches are taken. Otherwise it is refused.

use std::collections::{BTreeMap, HashSet};

use lanescope_driver::editor::Kind;
use lanescope_driver::rename::{Form, Namesake, WrittenName};
use lanescope_driver::{Database, Location};

use super::stages::{overlap, programs};
use super::{Rename, User};

pub(super) fn follow(rename: &mut Rename<'_>) -> Result<(), String> {
    let db = rename.db;
    let renamed: Vec<_> = rename.users.iter().map(|user| renamed_for(rename, user)).collect();
    let old_names = unbound_names(db, &rename.users, rename.old);
    let has_form = |form| old_names.iter().any(|(name, _)| name.form == form);
    let (has_selections, has_global) =
        (has_form(Form::Selection), has_form(Form::GlobalDeclaration) || has_form(Form::MacroDefinition));
    let is_in_library = renamed.iter().flatten().any(|it| is_for_other_shaders(rename, it));
    let mut found = Vec::new();
    for (name, users) in &old_names {
        let (old, new, place) = (rename.old, rename.new, || rename.describe(name.at));
        let doubt = || {
            format!(
                "`{old}` at {} is in code that is not compiled or has an error, and may mean something else \
                 there. Give that code a variant, or rename that place first",
                place()
            )
        };
        let meant = users.iter().flat_map(|&user| &renamed[user]).find(|it| may_mean(db, name, it));
        let Some(meant) = meant else {
            let lacks_it = |&user: &usize| is_undeclared(db, &rename.users[user], name);
            if is_in_library && users.iter().any(lacks_it) {
                return Err(format!("`{old}` at {} has no declaration, so it may be this one", place()));
            }
            continue;
        };
        // Another shader may compile this place. What is local or a member there is so everywhere.
        let mut all = rename.users.iter().flat_map(|user| &user.namesakes);
        match all.find(|it| it.occurrences.iter().any(|it| is_at(db, it.at, name.at))) {
            Some(bound) if bound.scope.is_some() || bound.is_member => continue,
            Some(bound) if !rename.is_renamed(bound) => return Err(doubt()),
            _ => {}
        }
        let users = || users.iter().map(|&user| &rename.users[user]);
        let is_plain = match name.form {
            _ if meant.entity.kind == Kind::Macro => true,
            _ if users().any(|user| user.language.is_built_in(old, meant.is_member)) => false,
            Form::Use => meant.scope.is_none() || !has_global,
            Form::Selection | Form::GlobalDeclaration => true,
            Form::InnerDeclaration => meant.scope.is_some() && !meant.is_member && !has_selections,
            Form::MacroDefinition | Form::Condition => false,
        };
        let mut rivals = users().flat_map(|user| &user.namesakes).filter(|it| !rename.is_renamed(it));
        let is_rival = |it: &Namesake| !it.is_member || name.form == Form::Selection;
        if !is_plain || rivals.any(|it| is_rival(it) && may_mean(db, name, it)) {
            return Err(doubt());
        }
        let mut taken = users().flat_map(|user| user.language.namesakes(db, new));
        if taken.any(|it| is_rival(&it) && may_mean(db, name, &it)) {
            return Err(format!("`{new}` would collide with another name at {}", place()));
        }
        found.push(name.at);
    }
    check_new_name(rename, &renamed)?;
    rename.add(found);
    Ok(())
}

/// Refuses a new name that code which is not compiled already has, within the scope of what is renamed.
fn check_new_name(rename: &Rename<'_>, renamed: &[Vec<&Namesake>]) -> Result<(), String> {
    let db = rename.db;
    for (user, renamed) in rename.users.iter().zip(renamed).filter(|(_, renamed)| !renamed.is_empty()) {
        let namesakes = user.language.namesakes(db, rename.new);
        let user = [User { namesakes, files: user.files.clone(), ..*user }];
        // A plain use of the new name with no declaration is one that has been renamed by hand.
        let declarations = unbound_names(db, &user, rename.new).into_iter().map(|(name, _)| name);
        let mut declarations = declarations.filter(|name| !matches!(name.form, Form::Use | Form::Selection));
        if let Some(name) = declarations.find(|name| renamed.iter().any(|it| may_mean(db, name, it))) {
            return Err(format!(
                "`{}` would collide with another name at {}",
                rename.new,
                rename.describe(name.at)
            ));
        }
    }
    Ok(())
}

/// What is renamed and could be declared in a shader: in one of its files, or in another stage of its program.
fn renamed_for<'a>(rename: &'a Rename<'_>, user: &User<'_>) -> Vec<&'a Namesake> {
    let (db, mut seen) = (rename.db, HashSet::new());
    let own_programs = programs(db, user.shader);
    let all = rename.users.iter().flat_map(|other| other.namesakes.iter().map(move |it| (other.shader, it)));
    let is_visible = |(shader, namesake): &(_, &Namesake)| {
        namesake.entity.declarations.iter().any(|at| user.reaches(db, at.file))
            || namesake.interfaces.iter().any(|it| it.is_opengl)
                && overlap(&own_programs, &programs(db, *shader))
    };
    let renamed = all.filter(|(_, it)| rename.is_renamed(it)).filter(is_visible).map(|(_, it)| it);
    renamed.filter(|it| seen.insert((it.entity.declarations.first().copied(), it.scope))).collect()
}

/// Whether something is global, and is declared elsewhere than in a shader with its own `main`.
fn is_for_other_shaders(rename: &Rename<'_>, namesake: &Namesake) -> bool {
    let db = rename.db;
    let is_whole_shader = |file| {
        rename.users.iter().any(|it| it.shader.root(db) == file && it.shader.defines_an_entry_point(db))
    };
    let is_global = namesake.scope.is_none() && !namesake.is_member;
    is_global && !namesake.entity.declarations.iter().all(|at| is_whole_shader(at.file))
}

/// Each place with a name, and the users that reach it but bind it in none of their variants.
fn unbound_names(db: &Database, users: &[User<'_>], name: &str) -> Vec<(WrittenName, Vec<usize>)> {
    let mut bound = HashSet::new();
    for user in users {
        let places = user.namesakes.iter().flat_map(|namesake| &namesake.occurrences);
        bound.extend(places.map(|it| (user.shader.root(db), it.at.real_start(db))));
    }
    let (mut by_file, mut found) = (BTreeMap::new(), BTreeMap::new());
    for (number, user) in users.iter().enumerate() {
        for &file in &user.files {
            let written = by_file
                .entry(file.real_path(db))
                .or_insert_with(|| user.language.written_names(db, file, name));
            for &name in
                written.iter().filter(|it| !bound.contains(&(user.shader.root(db), it.at.real_start(db))))
            {
                found.entry(name.at.real_start(db)).or_insert((name, Vec::new())).1.push(number);
            }
        }
    }
    found.into_values().collect()
}

fn is_at(db: &Database, one: Location, other: Location) -> bool {
    one.real_start(db) == other.real_start(db)
}

fn is_within(db: &Database, at: Location, outer: Location) -> bool {
    outer.range().contains(&(at.start as usize)) && at.file.is_same(db, outer.file)
}

/// Whether a name could stand for something, or declare it, by its form and its place alone.
fn may_mean(db: &Database, name: &WrittenName, namesake: &Namesake) -> bool {
    let fits = match name.form {
        _ if namesake.entity.kind == Kind::Macro => true,
        Form::Selection => namesake.is_member,
        Form::Use | Form::GlobalDeclaration => !namesake.is_member,
        Form::InnerDeclaration | Form::MacroDefinition => true,
        Form::Condition => false,
    };
    fits && namesake.scope.is_none_or(|scope| is_within(db, name.at, scope))
}

/// Whether a shader compiles a use of a name that it declares nowhere. Its header may be one that was not found.
fn is_undeclared(db: &Database, user: &User<'_>, name: &WrittenName) -> bool {
    let file = user.shader.files(db).find(|file| file.is_same(db, name.at.file));
    let is_active = |file| {
        !user
            .shader
            .editor()
            .inactive_regions(db, file)
            .into_iter()
            .any(|region| is_within(db, name.at, region))
    };
    name.form == Form::Use
        && !name.is_in_directive
        && user.namesakes.is_empty()
        && file.is_some_and(is_active)
}
