//! A shader's resources, in a line each.

use lanescope_driver::{Database, Location, view};

use super::context::Context;

pub struct Resource {
    pub name: String,
    /// Such as `0.1 storage buffer, read and written`.
    pub summary: String,
    pub at: Option<Location>,
}

/// `None` while the shader does not compile.
pub fn resources(db: &Database, Context { shader, options, .. }: &Context) -> Option<Vec<Resource>> {
    let all = view::resources(db, *shader, options).ok()?;
    let declared: Vec<_> =
        shader.files(db).filter_map(|file| shader.editor().outline(db, file)).flatten().collect();
    let described = all.into_iter().map(|resource| {
        let slot = resource.location.map_or_else(
            || format!("{}.{}", resource.set, resource.binding),
            |location| format!("location {location},"),
        );
        let access = match (resource.read, resource.written) {
            (true, true) => "read and written",
            (true, false) => "read",
            (false, true) => "written",
            (false, false) => "not accessed",
        };
        Resource {
            summary: format!("{slot} {}, {access}", resource.kind.replace('_', " ")),
            at: declared.iter().find(|it| it.name == resource.name).map(|it| it.at),
            name: resource.name,
        }
    });
    Some(described.collect())
}
