//! Finds the text that is not GLSL, which the formatter leaves as it is: a loader's `@import`, a template's
//! `{{ holes }}`, or the C++ half of a shared header.
//!
//! Nothing says how far such text reaches or which of its blanks matter, so the whole declaration or function
//! around it is left. Taking GLSL for foreign costs only some tidiness.

use std::ops::Range;

use crate::editor::recognise::is_foreign_keyword;
use crate::preprocess::Run;
use crate::token::TokenKind::{self, *};
use crate::token::Tokens;

/// The macros that only the compilers of other languages define.
const OTHER_COMPILERS: &str = "__cplusplus __STDC__ __OBJC__ __CUDACC__ __OPENCL_VERSION__ __OPENCL_C_VERSION__ \
    __METAL_VERSION__ __METAL__ __HLSL_VERSION __hlsl_dx_compiler __SLANG__";

struct Placed<'a> {
    kind: TokenKind,
    text: &'a str,
    bytes: Range<usize>,
}

/// An `#if` whose `#endif` is still to come.
struct Conditional {
    /// The brackets that were open at its start.
    depth: usize,
    is_foreign: bool,
    /// This branch or an earlier one is always taken in GLSL.
    is_decided: bool,
}

/// Whether each token of code is foreign, in order. The tokens of directives are not counted.
pub(super) fn foreign_tokens(text: &str, runs: &[Run]) -> Vec<bool> {
    let (mut verdicts, mut conditionals) = (Vec::new(), Vec::<Conditional>::new());
    // The declaration so far, and the number of each of its tokens.
    let (mut item, mut numbers, mut depth) = (Vec::<Placed<'_>>::new(), Vec::new(), 0_usize);
    let finish = |item: &mut Vec<Placed<'_>>, numbers: &mut Vec<usize>, verdicts: &mut Vec<bool>| {
        let is_foreign = !is_understood(&std::mem::take(item));
        numbers.drain(..).for_each(|number| verdicts[number] = is_foreign);
    };
    for run in runs {
        if run.tokens.kind(0) == Hash {
            if depth == 0 {
                finish(&mut item, &mut numbers, &mut verdicts);
            }
            follow(&run.tokens, &mut conditionals, &mut depth);
            continue;
        }
        if conditionals.iter().any(|conditional| conditional.is_foreign) {
            verdicts.extend(std::iter::repeat_n(true, run.tokens.len()));
            continue;
        }
        for ((kind, spelling), place) in run.tokens.iter().zip(&run.places) {
            let bytes = place.start as usize..place.end as usize;
            let ends_item = |last: &Placed<'_>| {
                matches!(last.kind, Semicolon | CloseBrace)
                    && text[last.bytes.end..bytes.start].contains(['\n', '\r'])
            };
            if depth == 0 && item.last().is_some_and(ends_item) {
                finish(&mut item, &mut numbers, &mut verdicts);
            }
            match kind {
                OpenParen | OpenBracket | OpenBrace => depth += 1,
                CloseParen | CloseBracket | CloseBrace => depth = depth.saturating_sub(1),
                _ => {}
            }
            item.push(Placed { kind, text: spelling, bytes });
            numbers.push(verdicts.len());
            verdicts.push(false);
        }
    }
    finish(&mut item, &mut numbers, &mut verdicts);
    verdicts
}

/// Keeps the open conditionals up to date after a directive. Each branch starts with the same brackets open.
fn follow(directive: &Tokens, conditionals: &mut Vec<Conditional>, depth: &mut usize) {
    match directive.text(1) {
        "if" | "ifdef" | "ifndef" => {
            conditionals.push(Conditional { depth: *depth, is_foreign: false, is_decided: false });
        }
        "elif" | "else" => {}
        "endif" => return conditionals.truncate(conditionals.len().saturating_sub(1)),
        _ => return,
    }
    if let Some(conditional) = conditionals.last_mut() {
        let holds = holds_in_glsl(directive);
        if !conditional.is_foreign {
            *depth = conditional.depth;
        }
        conditional.is_foreign = conditional.is_decided || holds == Some(false);
        conditional.is_decided |= holds == Some(true);
    }
}

/// The value of a condition that only asks about other compilers, or is `0`.
fn holds_in_glsl(directive: &Tokens) -> Option<bool> {
    let is_other = |word| OTHER_COMPILERS.split(' ').any(|other| other == word);
    let words = || directive.iter().skip(2).filter(|&(kind, word)| kind == Identifier && word != "defined");
    if directive.len() == 3 && directive.text(2) == "0" {
        return Some(false);
    }
    let is_negated = directive.text(1) == "ifndef" || directive.kind(2) == Bang;
    (words().next().is_some() && words().all(|(_, word)| is_other(word))).then_some(is_negated)
}

/// Whether tokens at the top level could be GLSL, with any identifier taken for a possible macro.
fn is_understood(item: &[Placed<'_>]) -> bool {
    let Some(first) = item.first() else { return true };
    let starts_well = match first.kind {
        Identifier => !is_foreign_keyword(first.text),
        OpenBracket => item.get(1).is_some_and(|second| second.kind == OpenBracket),
        kind => matches!(kind, OpenBrace | CloseBrace | Semicolon),
    };
    let may_have_colon = item.iter().any(|token| matches!(token.text, "?" | "case" | "default"));
    let is_known = |token: &Placed<'_>| match token.kind {
        Colon => may_have_colon,
        kind => !matches!(kind, Stray | Hash | HashHash),
    };
    starts_well
        && item.iter().all(is_known)
        && item.windows(2).all(|pair| can_follow(pair[0].kind, pair[1].kind))
        && !item.windows(3).any(starts_hole)
}

/// Whether tokens start as a template's `{{ hole }}`, `{hole}`, `%hole%`, `<hole>` or `%d` does.
fn starts_hole(tokens: &[Placed<'_>]) -> bool {
    let touches = |at: usize| tokens[at].bytes.end == tokens[at + 1].bytes.start;
    match [0, 1, 2].map(|at| tokens[at].kind) {
        [OpenBrace, OpenBrace, _] => touches(0),
        [OpenBrace, Identifier | Number, CloseBrace | Colon] => touches(0) && touches(1),
        [Percent, Identifier, Percent] | [Less, Identifier, Greater] => touches(0) && touches(1),
        [_, Percent, Identifier] => touches(1) && matches!(tokens[2].text, "d" | "f" | "i" | "s" | "u"),
        _ => false,
    }
}

/// Other languages' operators, such as `->`, `=>` and `::`, are pairs of tokens that GLSL never has.
fn can_follow(left: TokenKind, right: TokenKind) -> bool {
    let ends_operand = matches!(
        left,
        Identifier | Number | String | CloseParen | CloseBracket | CloseBrace | PlusPlus | MinusMinus
    );
    let is_operator =
        !ends_operand && !matches!(left, OpenParen | OpenBracket | OpenBrace | Comma | Colon | Semicolon);
    match (left, right) {
        (Dot, _) => right == Identifier,
        (Number, Number) => false,
        (_, Identifier | Number | String | OpenParen | OpenBracket | OpenBrace) => true,
        (_, Plus | Minus | PlusPlus | MinusMinus | Bang | Tilde) => true,
        // A type may end in `>`.
        (_, CloseParen | CloseBracket | CloseBrace | Comma | Semicolon) => !is_operator || left == Greater,
        _ => ends_operand,
    }
}
