//! Where the lanes of a subgroup may part.

use lanescope_ir::Op;
use lanescope_passes::analysis::divergence::Divergence;
use lanescope_source::{Db, Location};

use crate::options::Options;
use crate::pipeline::{Purpose, function_alone};
use crate::shader::Shader;

/// The branches that the `ir` view of one function marks as divergent.
pub fn divergent_branches(db: &dyn Db, shader: Shader, options: &Options, symbol: &str) -> Vec<Location> {
    let has_branches = shader
        .function(db, symbol)
        .is_some_and(|func| func.walk().any(|inst| matches!(func[inst].op, Op::If | Op::Switch)));
    let Some(Ok(func)) = has_branches.then(|| function_alone(db, shader, options, symbol, Purpose::Reading))
    else {
        return Vec::new();
    };
    let divergence = Divergence::of(func);
    let branches = func.walk().map(|inst| &func[inst]).filter(|inst| matches!(inst.op, Op::If | Op::Switch));
    branches
        .filter(|inst| divergence.is_divergent(inst.args[0]))
        .filter_map(|inst| shader.locate(db, inst.loc.span))
        .collect()
}
