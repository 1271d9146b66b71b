//! `lanescope run --cost` and `lanescope show cost --run`: the cost view, with the weights of a run.

use lanescope_driver::view::{self, Cost};
use lanescope_driver::{Database, Options, Shader};
use lanescope_run::{Failure, Focus, Picture};

use super::Arguments;

/// Of a picture, it is the fragment shader's. That is found by a pixel that it draws: the centre, or that of `--trace`.
pub(in crate::cli) fn weighted_cost(
    arguments: &Arguments,
    db: &Database,
    stages: &[(Shader, Options)],
    function: Option<&str>,
) -> Result<(Shader, Cost), Failure> {
    let [width, height] = arguments.picture.size;
    let at = match stages {
        [(shader, options)] if !Picture::takes(db, *shader, options) => [0; 3],
        _ => arguments.trace.unwrap_or([width / 2, height / 2, 0]),
    };
    let (launch, _) = arguments.launch(db, stages, Focus { at, corner: None })?;
    let cost = launch
        .frequencies()
        .and_then(|it| view::cost(db, launch.shader, &launch.options, function, Some(&it)));
    Ok((launch.shader, cost.map_err(|error| Failure { shader: Some(launch.shader), error })?))
}
