//! The readers of pictures and meshes. A file's first bytes pick one.

#![no_main]

use std::sync::LazyLock;

use lanescope_run::{Mesh, decode_image};
use tempfile::TempDir;

static FOLDER: LazyLock<TempDir> = LazyLock::new(|| TempDir::new().unwrap());

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let name = match bytes {
        [b'{', ..] | [b'g', b'l', b'T', b'F', ..] => "a.gltf",
        [b'v', ..] => "a.obj",
        _ => return drop(decode_image(bytes)),
    };
    let path = FOLDER.path().join(name);
    std::fs::write(&path, bytes).unwrap();
    _ = Mesh::named(&path);
});
