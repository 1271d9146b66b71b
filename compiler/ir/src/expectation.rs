//! What a shader's test expects, as an opaque instruction that only the interpreter acts on.

use crate::immediate::Opaque;

/// The first operand says whether it holds. Those after it are shown when it does not.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Expectation {
    /// `expect(condition)`
    Holds = 1,
    /// `expectEqual(got, wanted)`
    Equal,
    /// `expectNear(got, wanted, tolerance)`
    Near,
}

impl Expectation {
    pub const SET: &str = "NonSemantic.Lanescope.Test";

    pub fn of(opaque: &Opaque) -> Option<Expectation> {
        let all = [Expectation::Holds, Expectation::Equal, Expectation::Near].into_iter();
        all.filter(|_| opaque.set.as_deref() == Some(Expectation::SET)).find(|&it| it as u32 == opaque.opcode)
    }
}
