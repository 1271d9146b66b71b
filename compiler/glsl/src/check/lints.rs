//! Warnings about a function that is legal: locals that nothing names, and what [`paths`] finds.

use lanescope_ir::Type;
use lanescope_source::{Code, Diagnostic};

use super::paths;
use crate::hir::{Body, Signature};
use crate::types::Spelled;

pub(super) fn lint(body: &Body, signature: &Signature) -> Vec<Diagnostic> {
    let locals = body.locals.values().skip(signature.params.len());
    let unused = locals.filter(|local| !local.is_named && !local.name.starts_with('_'));
    let mut warnings: Vec<_> = unused
        .map(|local| Diagnostic::warning(Code::Unused, local.span, format!("`{}` is never used", local.name)))
        .collect();
    let found = paths::follow(body);
    warnings.extend(found.unset_reads);
    if found.reaches_end && signature.result != Type::Void {
        let (name, result) = (&signature.name, Spelled(&signature.result));
        let message =
            format!("`{name}` must return a `{result}`, but a path reaches its end with no `return`");
        warnings.push(
            Diagnostic::warning(Code::MissingReturn, signature.span, message)
                .with_note("the result is then undefined"),
        );
    }
    warnings
}
