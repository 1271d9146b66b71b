//! Finds recursion, which GLSL forbids.

use lanescope_ir::Name;
use lanescope_source::{Code, Diagnostic, Span};
use rustc_hash::FxHashMap;

#[derive(Clone, Copy, PartialEq)]
enum State {
    Unseen,
    Open,
    Done,
}

/// An error for each call that closes a cycle, given each function's symbol and calls.
pub(super) fn find(functions: &[(&Name, &[(Name, Span)])]) -> Vec<Diagnostic> {
    let indices: FxHashMap<_, _> =
        functions.iter().enumerate().map(|(index, (symbol, _))| (*symbol, index)).collect();
    let (mut states, mut errors) = (vec![State::Unseen; functions.len()], Vec::new());
    let source_name = |symbol: &Name| symbol.split('.').next().unwrap_or_default().to_owned();
    for root in 0..functions.len() {
        let mut path =
            Vec::from_iter((states[root] == State::Unseen).then(|| (root, functions[root].1.iter())));
        while let Some((caller, calls)) = path.last_mut() {
            states[*caller] = State::Open;
            let Some((symbol, span)) = calls.next() else {
                states[*caller] = State::Done;
                path.pop();
                continue;
            };
            match indices.get(symbol).map(|&callee| (callee, states[callee])) {
                Some((callee, State::Unseen)) => path.push((callee, functions[callee].1.iter())),
                Some((callee, State::Open)) => {
                    let through = if callee == *caller {
                        String::new()
                    } else {
                        format!(" through `{}`", source_name(functions[*caller].0))
                    };
                    errors.push(Diagnostic::error(
                        Code::Recursion,
                        *span,
                        format!("`{}` calls itself{through}, and GLSL has no recursion", source_name(symbol)),
                    ));
                }
                _ => {}
            }
        }
    }
    errors
}
