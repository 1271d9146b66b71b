//! Finds Mesa's drivers, and starts them with no GPU.
//!
//! Mesa's *DRM shims* are preloaded libraries that answer in place of the kernel's driver. Only the environment says
//! which Mesa is used, since a project's file comes with a cloned repository.

use std::path::{Path, PathBuf};
use std::process::Command;

use crate::driver::{Chip, Family};
use crate::protocol::Failure;

const ROOT_VARIABLE: &str = "LANESCOPE_MESA";

/// Mesa's names for the parts of one driver.
struct Parts {
    library: &'static str,
    shim: &'static str,
    /// Tells the shim which chip to be.
    chip_variable: Option<&'static str>,
}

fn parts(family: Family) -> Parts {
    let (library, shim, chip_variable) = match family {
        Family::Radv => ("radeon", "amdgpu", Some("AMDGPU_GPU_ID")),
        Family::Nvk => ("nouveau", "nouveau", Some("NOUVEAU_CHIPSET")),
        Family::Turnip => ("freedreno", "freedreno", Some("FD_GPU_ID")),
        Family::Asahi => ("asahi", "asahi", None),
        Family::Anv => ("intel", "intel", Some("INTEL_STUB_GPU_PLATFORM")),
        Family::Panvk => ("panfrost", "panfrost", Some("PAN_GPU_ID")),
    };
    Parts { library, shim, chip_variable }
}

/// The files of one driver.
#[derive(Debug, PartialEq)]
pub(crate) struct Installation {
    folder: PathBuf,
    pub library: PathBuf,
    shim: String,
    /// A root that was unpacked from another release of a system needs its own C library.
    loader: Option<PathBuf>,
}

fn root() -> PathBuf {
    let given = std::env::var_os(ROOT_VARIABLE).and_then(|root| std::path::absolute(root).ok());
    given.unwrap_or_else(|| "/".into())
}

pub(crate) fn is_installed(family: Family) -> bool {
    Installation::find(family).is_ok()
}

impl Installation {
    pub(crate) fn find(family: Family) -> Result<Installation, Failure> {
        Installation::under(&root(), family)
    }

    fn under(root: &Path, family: Family) -> Result<Installation, Failure> {
        if !cfg!(target_os = "linux") {
            return Err(Failure::Missing("Mesa's drivers run with no GPU only on Linux".into()));
        }
        let parts = parts(family);
        let library = format!("libvulkan_{}.so", parts.library);
        let shim = format!("lib{}_noop_drm_shim.so", parts.shim);
        let multiarch = format!("lib/{}-linux-gnu", std::env::consts::ARCH);
        let folders = ["usr/local", "usr", ""].into_iter().flat_map(|prefix| {
            [&multiarch, "lib64", "lib"].map(|libraries| root.join(prefix).join(libraries))
        });
        let with_library: Vec<_> = folders.filter(|folder| folder.join(&library).is_file()).collect();
        let Some(folder) = with_library.iter().find(|folder| folder.join(&shim).is_file()) else {
            let file = if with_library.is_empty() { &library } else { &shim };
            return Err(Failure::Missing(format!(
                "there is no `{file}` under `{}`: install Mesa with its DRM shims (Debian's `mesa-vulkan-drivers` \
                 and `mesa-drm-shim` have most; a build needs `-Dtools=drm-shim`), or name the root of one in \
                 {ROOT_VARIABLE} or the user setting `lanescope.mesa`",
                root.display()
            )));
        };
        let is_loader = |path: &PathBuf| {
            path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"ld-linux"))
        };
        let files = || folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
        let loader = (root != Path::new("/")).then(|| files().find(is_loader)).flatten();
        Ok(Installation { folder: folder.clone(), library: folder.join(library), shim, loader })
    }

    /// The shim goes by its bare name, since a list of preloaded libraries cannot hold a path with a space.
    pub(crate) fn command(&self, chip: &Chip, program: &Path) -> Command {
        let mut command = Command::new(self.loader.as_deref().unwrap_or(program));
        match self.loader {
            Some(_) => {
                command.arg("--library-path").arg(&self.folder).args(["--preload", &self.shim]).arg(program)
            }
            None => command.env("LD_LIBRARY_PATH", &self.folder).env("LD_PRELOAD", &self.shim),
        };
        command.envs(parts(chip.family).chip_variable.map(|variable| (variable, chip.id)));
        command.env("PAN_I_WANT_A_BROKEN_VULKAN_DRIVER", "1").env("MESA_VK_IGNORE_CONFORMANCE_WARNING", "1");
        command
    }
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::{Family, Installation};

    #[test]
    fn the_message_names_the_part_that_is_missing() {
        let root = tempfile::tempdir().unwrap();
        let folder = root.path().join("usr/lib64");
        std::fs::create_dir_all(&folder).unwrap();
        let find = || Installation::under(root.path(), Family::Nvk);
        for file in ["libvulkan_nouveau.so", "libnouveau_noop_drm_shim.so"] {
            assert!(find().unwrap_err().to_string().starts_with(&format!("there is no `{file}`")));
            std::fs::write(folder.join(file), "").unwrap();
        }
        assert_eq!(find().unwrap().loader, None);
        std::fs::write(folder.join("ld-linux-x86-64.so.2"), "").unwrap();
        assert_eq!(find().unwrap().loader, Some(folder.join("ld-linux-x86-64.so.2")));
    }
}
