//! Tells GLSL from the other languages that use its suffixes, such as C# in `.cs` and F# in `.fs`.
//!
//! The first sign of either kind decides. A program may hold a whole shader in a string, but then the quote
//! or a word of its own language comes before it.

use crate::builtins;
use crate::preprocess::lex;
use crate::token::TokenKind::*;
use crate::token::Tokens;

/// How much of a file [`looks_like_glsl`] reads.
pub const RECOGNISED_BYTES: usize = 64 << 10;

/// Whether a text has a sign of GLSL before any of another language.
pub fn looks_like_glsl(text: &str) -> bool {
    let start = &text[..text.floor_char_boundary(RECOGNISED_BYTES)];
    let runs = lex(start.trim_start_matches('\u{feff}')).runs;
    // A variant of a shader is often nothing but a few `#define`s and an `#include`.
    let is_wrapper = || {
        runs.iter().all(|run| run.tokens.kind(0) == Hash)
            && runs
                .iter()
                .any(|run| run.tokens.text(1) == "include" && matches!(run.tokens.kind(2), String | Less))
    };
    let verdict = |tokens: &Tokens| match tokens.kind(0) {
        Hash => of_directive(tokens),
        _ => (0..tokens.len()).find_map(|at| of_code(tokens, at)),
    };
    runs.iter().find_map(|run| verdict(&run.tokens)).unwrap_or_else(is_wrapper)
}

/// Whether declarations of another language start with a word, and none of GLSL does.
pub(super) fn is_foreign_keyword(word: &str) -> bool {
    const WORDS: &str = "cbuffer class def enum export extern fn from func function import internal let module \
        namespace open package private public template typedef using var";
    WORDS.split(' ').any(|foreign| foreign == word)
}

fn of_directive(line: &Tokens) -> Option<bool> {
    match (line.text(1), line.text(2)) {
        ("!", _) => Some(false),
        ("version", number) if line.kind(2) == Number && number.len() == 3 => Some(true),
        ("extension", name) if name.starts_with("GL_") => Some(true),
        ("pragma", "shader_stage") | ("ifdef", "GL_ES") => Some(true),
        _ => None,
    }
}

fn of_code(tokens: &Tokens, at: usize) -> Option<bool> {
    let is_type = |word| builtins::types::find(word).is_some();
    let (word, next) = (tokens.text(at), tokens.text(at + 1));
    let is_glsl = match (tokens.kind(at), word) {
        (String, _) => return Some(false),
        (Colon, _) if next == ":" => return Some(false),
        (Stray, _) if word.starts_with(['"', '\'', '`', '\0']) => return Some(false),
        (Identifier, _) if tokens.kind(at + 1) == Identifier && is_foreign_keyword(word) => {
            return Some(false);
        }
        (Identifier, "layout") => next == "(",
        (Identifier, "precision") => matches!(next, "lowp" | "mediump" | "highp"),
        (Identifier, "uniform" | "varying" | "attribute") => is_type(next),
        (Identifier, "void") => next == "main" && matches!(tokens.text(at + 3), ")" | "void"),
        (Identifier, "gl_Position" | "gl_FragColor" | "gl_FragCoord") => true,
        // Scalars are in every language of C's family, so only other types count.
        (Identifier, _) => {
            let declares = tokens.kind(at + 1) == Identifier
                && matches!(
                    tokens.kind(at + 2),
                    Semicolon | Eq | Comma | OpenParen | CloseParen | OpenBracket
                );
            declares && ["vec", "mat", "sampler"].iter().any(|kind| word.contains(kind)) && is_type(word)
        }
        _ => false,
    };
    is_glsl.then_some(true)
}
