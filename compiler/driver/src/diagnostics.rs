//! All that is reported of one shader alone: what its front end finds, and the warnings about its IR.

use std::sync::Arc;

use lanescope_ir::Function;
use lanescope_source::{Db, Diagnostic};

use crate::error::{Error, Report, insert_in_order};
use crate::shader::Shader;
use crate::warnings::ir_warnings;

impl Shader {
    /// Its errors and warnings, short of linking, in source order.
    pub fn diagnostics(self, db: &dyn Db) -> Vec<Report> {
        let mut reports = self.check(db);
        if !reports.iter().any(Report::is_error) {
            for warning in ir_warnings(db, self) {
                insert_in_order(&mut reports, self.resolve(db, warning.clone()));
            }
        }
        reports
    }

    /// Its warnings, or else the failure that its errors are.
    pub fn require_no_errors(self, db: &dyn Db) -> Result<Vec<Report>, Error> {
        let reports = self.diagnostics(db);
        if reports.iter().any(Report::is_error) { Err(Error::Input(reports)) } else { Ok(reports) }
    }

    /// Why something could not be made of it: its own errors if it has any, or else `later` ones.
    pub fn failure(self, db: &dyn Db, later: impl IntoIterator<Item = Diagnostic>) -> Error {
        let later = later.into_iter().map(|diagnostic| self.resolve(db, diagnostic));
        self.require_no_errors(db)
            .map_or_else(|own| own, |warnings| Error::Input(warnings.into_iter().chain(later).collect()))
    }

    pub(crate) fn require_function(self, db: &dyn Db, symbol: &str) -> Result<Arc<Function>, Error> {
        self.function(db, symbol).ok_or_else(|| self.no_function(db, symbol))
    }

    /// Why there is no IR for a function: an error in the shader, or else a wrong name.
    pub(crate) fn no_function(self, db: &dyn Db, symbol: &str) -> Error {
        let symbols = || self.functions(db).into_iter().map(|function| function.symbol);
        self.require_no_errors(db).err().unwrap_or_else(|| Error::unknown("function", symbol, symbols()))
    }
}
