//! The one choice of machine, which views, hovers, figures and runs all follow.

use lanescope_driver::{Options, Target};

/// What is left out stays as the settings or the project have it.
#[derive(Clone, Debug, Default)]
pub struct Choice {
    pub profile: Option<String>,
    pub subgroup_size: Option<u32>,
    pub target: Option<Target>,
}

impl Choice {
    /// Puts it over some options, apart from what cannot be. That comes back as the name of its setting and the reason.
    pub fn apply(&self, options: &mut Options) -> Vec<(&'static str, String)> {
        let mut faults = Vec::new();
        let mut attempt = |setting, change: &dyn Fn(&mut Options)| {
            let mut changed = options.clone();
            change(&mut changed);
            match changed.machine() {
                Ok(_) => *options = changed,
                Err(reason) => faults.push((setting, reason)),
            }
        };
        if let Some(profile) = &self.profile {
            attempt("profile", &|options| options.profile = Some(profile.clone()));
        }
        if let Some(size) = self.subgroup_size {
            attempt("subgroupSize", &|options| options.subgroup_size = Some(size));
        }
        options.target = self.target.unwrap_or(options.target);
        faults
    }
}
