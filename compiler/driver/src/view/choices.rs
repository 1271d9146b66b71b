//! The values that a view's options can take, for an editor's pickers.

use lanescope_passes::lower::subgroups::Profile;
use lanescope_passes::pipeline::PASSES;
use lanescope_source::Db;
use serde::Serialize;

use crate::options::Options;
use crate::shader::Shader;
use crate::target::Target;

#[derive(Serialize)]
pub struct Choices {
    passes: Vec<&'static str>,
    profiles: Vec<String>,
    targets: Vec<String>,
    functions: Vec<String>,
}

pub fn choices(db: &dyn Db, shader: Shader, options: &Options) -> Choices {
    let built_in = Profile::built_in().map(|profile| profile.name);
    let others = built_in.filter(|name| !options.own_profiles.contains_key(name));
    Choices {
        passes: ["input"].into_iter().chain(PASSES.iter().map(|pass| pass.name)).collect(),
        profiles: options.own_profiles.keys().cloned().chain(others).collect(),
        targets: Target::all().map(|target| target.to_string()).collect(),
        functions: shader.functions(db).into_iter().map(|function| function.symbol.into()).collect(),
    }
}
