//! Follows a rename into the other stages of an OpenGL program, which are joined by name.
//!
//! Shaders that share a name or a `[[pipeline]]` are one program. A shader with no such partner is linked with
//! something, which is taken to be the nearest shader that matches it. If several are as near, the rename is refused.

use lanescope_driver::editor::Kind;
use lanescope_driver::project::{self, Project};
use lanescope_driver::rename::{Interface, Namesake};
use lanescope_driver::stages::{Program, programs_of};
use lanescope_driver::{Database, Location, Shader};

use super::Rename;
use crate::context::shared_folders;

/// A declaration of the old name that another stage could match.
struct Port {
    shader: Shader,
    programs: Vec<Program>,
    interface: Interface,
    at: Location,
}

pub(super) fn programs(db: &Database, shader: Shader) -> Vec<Program> {
    let path = shader.root(db).path(db);
    programs_of(db, Project::last_good(db, path).0.as_deref(), path)
}

pub(super) fn overlap(one: &[Program], other: &[Program]) -> bool {
    one.iter().any(|program| other.contains(program))
}

fn ports(db: &Database, shader: Shader, namesake: &Namesake) -> impl Iterator<Item = Port> {
    namesake.interfaces.iter().map(move |interface| Port {
        shader,
        programs: programs(db, shader),
        interface: interface.clone(),
        at: namesake.entity.declarations[0],
    })
}

pub(super) fn follow(rename: &mut Rename<'_>) -> Result<(), String> {
    let db = rename.db;
    let namesakes = || rename.users.iter().flat_map(|user| user.namesakes.iter().map(|it| (user.shader, it)));
    if !namesakes().any(|(_, namesake)| !namesake.interfaces.is_empty() && rename.is_renamed(namesake)) {
        return Ok(());
    }
    let all: Vec<_> = namesakes().flat_map(|(shader, namesake)| ports(db, shader, namesake)).collect();
    let shaders: Vec<_> = rename.shaders.iter().map(|&shader| (shader, programs(db, shader))).collect();
    let (joined, doubtful) = connections(db, &all, &shaders);
    let is_renamed = |rename: &Rename<'_>, port: &Port| rename.places.contains_key(&port.at.real_start(db));
    // The end that is not renamed yet, of each connection whose other end is.
    let loose_ends = |rename: &Rename<'_>, connections: &[[&Port; 2]]| -> Vec<_> {
        let touched = connections.iter().filter(|ends| ends.iter().any(|end| is_renamed(rename, end)));
        touched.flatten().filter(|end| !is_renamed(rename, end)).map(|end| end.at).collect()
    };
    while rename.add(loose_ends(rename, &joined)) {
        rename.spread();
    }
    if let Some(&at) = loose_ends(rename, &doubtful).first() {
        return Err(format!(
            "OpenGL may match this with `{}` at {}: list the stages that go together as `[[pipeline]]`s in {}",
            rename.old,
            rename.describe(at),
            project::FILE_NAME
        ));
    }
    // The new name must not merge two uniforms. An input that already has it is waiting for its output to follow.
    for port in all.iter().filter(|port| is_renamed(rename, port) && !port.interface.is_varying()) {
        let partners = shaders.iter().filter(|(_, its)| overlap(its, &port.programs));
        let taken =
            partners.flat_map(|(it, _)| it.editor().renaming()).flat_map(|it| it.namesakes(db, rename.new));
        let mut rivals =
            taken.filter(|it| it.interfaces.iter().any(|its| its.is_matched_with(&port.interface)));
        if let Some(rival) = rivals.next() {
            let place = rename.describe(rival.entity.declarations[0]);
            return Err(format!("OpenGL would take this for the `{}` at {place}", rename.new));
        }
    }
    Ok(())
}

/// OpenGL links several shaders of one stage, so a prototype may be of a function in a shader that has no `main`.
pub(super) fn check_prototypes(rename: &Rename<'_>) -> Result<(), String> {
    let (db, old) = (rename.db, rename.old);
    let functions = rename.users.iter().flat_map(|user| {
        let is_own = |it: &&Namesake| it.entity.kind == Kind::Function && !it.entity.declarations.is_empty();
        user.namesakes.iter().filter(is_own).map(move |function| (user, function))
    });
    let (mut definitions, prototypes): (Vec<_>, Vec<_>) =
        functions.partition(|(user, _)| user.defines(db, old));
    definitions.retain(|(user, _)| !user.shader.defines_an_entry_point(db));
    for pair in prototypes.iter().flat_map(|one| definitions.iter().map(|other| [one.1, other.1])) {
        if let [left] = Vec::from_iter(pair.into_iter().filter(|function| !rename.is_renamed(function)))[..] {
            let place = rename.describe(left.entity.declarations[0]);
            return Err(format!(
                "OpenGL may link this with `{old}` at {place}: declare both through one header"
            ));
        }
    }
    Ok(())
}

/// The pairs that are joined, and those that may be.
fn connections<'a>(
    db: &Database,
    ports: &'a [Port],
    shaders: &[(Shader, Vec<Program>)],
) -> (Vec<[&'a Port; 2]>, Vec<[&'a Port; 2]>) {
    let path = |port: &Port| port.shader.root(db).path(db);
    let is_alone = |port: &Port| {
        !shaders
            .iter()
            .any(|(other, its)| other.root(db) != port.shader.root(db) && overlap(its, &port.programs))
    };
    let (mut joined, mut doubtful) = (Vec::new(), Vec::new());
    for port in ports {
        let matching = ports.iter().filter(|other| port.interface.is_matched_with(&other.interface));
        let (partners, mut others): (Vec<_>, Vec<_>) =
            matching.partition(|it| overlap(&it.programs, &port.programs));
        joined.extend(partners.iter().map(|&partner| [port, partner]));
        // A stage may well have a uniform or an output that its partner lacks, but not an input.
        if !partners.is_empty() || others.is_empty() || !port.interface.is_input() && !is_alone(port) {
            continue;
        }
        let nearness = |other: &&Port| shared_folders(path(port), path(other));
        let nearest = others.iter().map(nearness).max();
        others.retain(|other| Some(nearness(other)) == nearest);
        let is_only = others.iter().all(|other| other.at.real_start(db) == others[0].at.real_start(db));
        for other in others {
            // Unrelated programs often have uniforms of the same name.
            let is_likely = port.interface.is_varying() || is_alone(other);
            if is_likely && is_only {
                joined.push([port, other]);
            } else if is_likely || path(port).parent() == path(other).parent() {
                doubtful.push([port, other]);
            }
        }
    }
    (joined, doubtful)
}
