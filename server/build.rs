//! Links the binary at a fixed address, as compilers usually are. Relocating its tables would be a
//! quarter of the time that a small shader takes, and loading C++'s library for SPIRV-Cross would be an eighth.

use std::path::PathBuf;
use std::process::Command;

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let target = std::env::var("TARGET").unwrap_or_default();
    let is_static =
        std::env::var("CARGO_CFG_TARGET_FEATURE").is_ok_and(|features| features.contains("crt-static"));
    if target.ends_with("linux-gnu") && !is_static {
        println!("cargo::rustc-link-arg-bins=-no-pie");
        if let Some(folder) = static_cpp_library()
            .filter(|_| cfg!(feature = "spirv-cross") && std::env::var("HOST") == Ok(target))
        {
            println!("cargo::rustc-link-search=native={}", folder.display());
            println!("cargo::rustc-link-lib=static:-bundle=stdc++");
        }
    }
}

/// Its folder. Some distributions have it in a package of its own.
fn static_cpp_library() -> Option<PathBuf> {
    let said = Command::new("c++").arg("-print-file-name=libstdc++.a").output().ok()?.stdout;
    let path = PathBuf::from(String::from_utf8(said).ok()?.trim_end());
    Some(path.parent().filter(|_| path.is_absolute())?.into())
}
