//! Tokens as the parser sees them: expanded, and with no trace of where they stood.
//!
//! Keywords are identifiers here, as which words are keywords depends on the dialect.

use std::fmt;
use std::ops::Range;

macro_rules! token_kinds {
    ($($kind:ident = $text:literal,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub(crate) enum TokenKind {
            Identifier,
            /// A preprocessing number, which may still turn out not to be a literal.
            Number,
            /// With its quotes.
            String,
            /// A character that GLSL has no use for.
            Stray,
            /// What lies past the last token.
            End,
            $($kind,)*
        }

        impl TokenKind {
            /// How punctuation is written.
            pub(crate) fn spelling(self) -> Option<&'static str> {
                match self {
                    $(TokenKind::$kind => Some($text),)*
                    _ => None,
                }
            }

            /// The punctuation that is written so.
            #[inline]
            pub(crate) fn from_spelling(text: &str) -> Option<TokenKind> {
                match text {
                    $($text => Some(TokenKind::$kind),)*
                    _ => None,
                }
            }
        }
    };
}

token_kinds! {
    OpenParen = "(", CloseParen = ")", OpenBracket = "[", CloseBracket = "]", OpenBrace = "{", CloseBrace = "}",
    Dot = ".", Comma = ",", Colon = ":", Semicolon = ";", Question = "?", Hash = "#", HashHash = "##",
    Plus = "+", Minus = "-", Star = "*", Slash = "/", Percent = "%", PlusPlus = "++", MinusMinus = "--",
    Amp = "&", Pipe = "|", Caret = "^", Tilde = "~", Shl = "<<", Shr = ">>",
    Bang = "!", AmpAmp = "&&", PipePipe = "||", CaretCaret = "^^",
    Less = "<", Greater = ">", LessEq = "<=", GreaterEq = ">=", EqEq = "==", BangEq = "!=",
    Eq = "=", PlusEq = "+=", MinusEq = "-=", StarEq = "*=", SlashEq = "/=", PercentEq = "%=",
    AmpEq = "&=", PipeEq = "|=", CaretEq = "^=", ShlEq = "<<=", ShrEq = ">>=",
}

/// A run of tokens, packed so that comparing two runs is three `memcmp`s.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
#[allow(unreachable_pub, reason = "salsa names it in the interface of `Item`")]
pub struct Tokens {
    kinds: Vec<TokenKind>,
    /// Where each token's text ends in `text`.
    ends: Vec<u32>,
    text: String,
}

impl Tokens {
    /// None yet, but room for as many as such a text usually has.
    pub(crate) fn for_text(text: &str) -> Tokens {
        let (bytes, count) = (text.len(), text.len() / 2);
        Tokens {
            kinds: Vec::with_capacity(count),
            ends: Vec::with_capacity(count),
            text: String::with_capacity(bytes),
        }
    }

    pub(crate) fn push(&mut self, kind: TokenKind, text: &str) {
        self.text.push_str(text);
        self.kinds.push(kind);
        self.ends.push(self.text.len() as u32);
    }

    pub(crate) fn len(&self) -> usize {
        self.kinds.len()
    }

    /// [`TokenKind::End`] past the end.
    pub(crate) fn kind(&self, index: usize) -> TokenKind {
        self.kinds.get(index).copied().unwrap_or(TokenKind::End)
    }

    /// Empty past the end.
    pub(crate) fn text(&self, index: usize) -> &str {
        let Some(&end) = self.ends.get(index) else { return "" };
        let start = index.checked_sub(1).map_or(0, |previous| self.ends[previous]);
        &self.text[start as usize..end as usize]
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.kinds.is_empty()
    }

    pub(crate) fn kinds(&self) -> &[TokenKind] {
        &self.kinds
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = (TokenKind, &str)> {
        (0..self.len()).map(|index| (self.kind(index), self.text(index)))
    }

    pub(crate) fn append(&mut self, other: &Tokens, range: Range<usize>) {
        let offset = |index: usize| index.checked_sub(1).map_or(0, |previous| other.ends[previous]);
        let (from, to, base) = (offset(range.start), offset(range.end), self.text.len() as u32);
        self.text.push_str(&other.text[from as usize..to as usize]);
        self.kinds.extend_from_slice(&other.kinds[range.clone()]);
        self.ends.extend(other.ends[range].iter().map(|end| end - from + base));
    }

    pub(crate) fn concat<'a>(parts: impl Iterator<Item = &'a Tokens>) -> Tokens {
        let mut all = Tokens::default();
        parts.for_each(|part| all.append(part, 0..part.len()));
        all
    }

    pub(crate) fn slice(&self, range: Range<usize>) -> Tokens {
        let mut slice = Tokens::default();
        slice.append(self, range);
        slice
    }

    pub(crate) fn truncate(&mut self, len: usize) {
        self.kinds.truncate(len);
        self.ends.truncate(len);
        self.text.truncate(self.ends.last().map_or(0, |&end| end as usize));
    }
}

impl fmt::Debug for Tokens {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&(0..self.len()).map(|index| self.text(index)).collect::<Vec<_>>().join(" "))
    }
}
