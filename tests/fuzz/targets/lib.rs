//! What the fuzz targets share. Any input may be refused, and none may panic or hang.

use std::path::Path;

use lanescope_driver::{Contents, Database, Options, Shader, shader_at};

/// A shader that is in no folder, so that it can include nothing from the disk by a relative name.
pub fn shader(name: &str, contents: Contents) -> (Database, Shader) {
    let (mut db, path) = (Database::default(), Path::new("/nonexistent").join(name));
    db.set_contents(&path, contents);
    let shader = shader_at(&db, &path, &Default::default());
    (db, shader)
}

/// Through the front end, the optimiser and the SPIR-V writer.
pub fn compile(name: &str, contents: Contents) {
    let (db, shader) = shader(name, contents);
    _ = lanescope_driver::compile(&db, shader, &Options::default(), "shader");
}
