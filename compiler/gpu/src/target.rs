//! The GPUs that there is code for.

use std::collections::BTreeMap;
use std::fmt;

use lanescope_passes::lower::subgroups::{Filter, Profile, ProfileSpec};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Gpu {
    /// Any of NVIDIA's from Turing on.
    Ptx,
    /// One of NVIDIA's, by its compute capability: 89 for `sm_89`.
    Sass(u16),
    /// One of AMD's: 1100 for `gfx1100`.
    Amd(u16),
}

impl Gpu {
    pub fn all() -> impl Iterator<Item = Gpu> {
        let nvidia = [75, 80, 86, 87, 89, 90, 100, 103, 110, 120, 121].map(Gpu::Sass);
        [Gpu::Ptx].into_iter().chain(nvidia).chain([1030, 1100, 1200].map(Gpu::Amd))
    }

    pub fn from_name(name: &str) -> Option<Gpu> {
        Gpu::all().find(|gpu| gpu.to_string() == name)
    }

    pub(crate) fn is_amd(self) -> bool {
        matches!(self, Gpu::Amd(_))
    }

    /// The subgroup profile of its driver in Mesa. On NVIDIA's, booleans are combined by votes, which NVK does not do.
    pub fn usual_profile(self, subgroup_size: Option<u32>) -> Result<Profile, String> {
        match self {
            Gpu::Amd(_) => Profile::named(self.profile_name(subgroup_size), &BTreeMap::new()),
            Gpu::Ptx | Gpu::Sass(_) => self.profile(subgroup_size, &["boolean_reduce"], Vec::new()),
        }
    }

    /// That of its driver, with more rules and with other exceptions to them.
    pub(crate) fn profile(
        self,
        subgroup_size: Option<u32>,
        rules: &[&str],
        native: Vec<Filter>,
    ) -> Result<Profile, String> {
        let spec = ProfileSpec {
            base: Some(self.profile_name(subgroup_size).into()),
            lower: rules.iter().map(|&rule| (rule.into(), true)).collect(),
            native: Some(native),
            ..ProfileSpec::default()
        };
        Profile::named(&self.to_string(), &[(self.to_string(), spec)].into())
    }

    fn profile_name(self, subgroup_size: Option<u32>) -> &'static str {
        match (self, subgroup_size) {
            (Gpu::Amd(_), Some(64..)) => "radv-wave64",
            (Gpu::Amd(_), _) => "radv-wave32",
            _ => "nvk",
        }
    }

    /// The size of its subgroups, given the one that was asked for.
    pub fn subgroup_size(self, wanted: Option<u32>) -> Result<u32, String> {
        match wanted.unwrap_or(32) {
            32 => Ok(32),
            64 if self.is_amd() => Ok(64),
            size => {
                let sizes = if self.is_amd() { "32 or 64" } else { "32" };
                Err(format!("the subgroups of `{self}` have {sizes} lanes, not {size}"))
            }
        }
    }
}

impl fmt::Display for Gpu {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Gpu::Ptx => f.write_str("ptx"),
            Gpu::Sass(number) => write!(f, "sm_{number}"),
            Gpu::Amd(number) => write!(f, "gfx{number}"),
        }
    }
}
