//! What an item is.
//!
//! An item is identified by what it declares, never by where. Its tokens hold no positions, so an
//! edit that only moves text changes nothing that the parser, checker or lowering read. A span
//! within an item counts the tokens of its header and then those of its body.

use std::ops::Range;
use std::sync::Arc;

use lanescope_language::Unit;
use lanescope_source::{Anchor, Db};

use crate::dialect::Dialect;
use crate::token::Tokens;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(unreachable_pub, reason = "salsa names it in the interface of `Item`")]
pub(crate) enum ItemKind {
    /// A function with a body.
    Function,
    /// Anything else, up to and including its `;`.
    Declaration,
}

#[salsa::tracked(debug)]
pub(crate) struct Item<'db> {
    #[returns(copy)]
    pub(crate) unit: Unit,
    #[returns(copy)]
    pub(crate) kind: ItemKind,
    /// A hash of the kind, name, parameter-type tokens and a tie-breaker; unique within the unit.
    #[returns(copy)]
    pub(crate) anchor: Anchor,
    /// A function up to its `{`, or the whole of a declaration.
    #[tracked]
    pub(crate) header: Arc<Tokens>,
    /// A function from its `{` to its `}`, which may be missing. Empty for a declaration.
    #[tracked]
    pub(crate) body: Arc<Tokens>,
    /// The dialect in force at the item's last token.
    #[tracked]
    pub(crate) dialect: Arc<Dialect>,
}

impl Item<'_> {
    /// A copy of the tokens in a span.
    pub(crate) fn tokens(self, db: &dyn Db, range: Range<u32>) -> Tokens {
        let (header, start, end) = (self.header(db), range.start as usize, range.end as usize);
        let mut tokens = header.slice(start.min(header.len())..end.min(header.len()));
        tokens.append(self.body(db), start.saturating_sub(header.len())..end.saturating_sub(header.len()));
        tokens
    }
}
