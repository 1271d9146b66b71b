//! What a file includes and where its functions are, from its punctuation alone.
//!
//! Macros are not expanded and every branch of an `#if` counts, so an outline is only a guide. It never decides
//! what code means.

use std::ops::Range;
use std::sync::Arc;

use crate::tokens::{Kind, Token, tokenize};

#[derive(Debug, PartialEq, Eq)]
pub struct Outline {
    pub text: Arc<str>,
    /// All but the directives.
    tokens: Vec<Token>,
    directives: Vec<Range<u32>>,
    /// For each opening bracket, the token that closes it, or else the last one.
    closers: Vec<usize>,
    heads: Vec<Head>,
}

/// A function that has a body, by the indices of its tokens.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Head {
    /// Its first attribute, or else its first word.
    pub(crate) first: usize,
    pub(crate) name: usize,
    /// The `(`.
    pub(crate) parameters: usize,
    /// The `{`.
    pub(crate) body: usize,
    /// It is in no struct and no namespace.
    pub(crate) is_global: bool,
}

/// A file that another may need.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Include {
    /// The paths that it could have, from the folder of the file or from an include folder.
    pub names: Vec<String>,
    pub range: Range<u32>,
}

impl Outline {
    pub fn of(text: Arc<str>, is_wgsl: bool) -> Outline {
        let (directives, tokens): (Vec<_>, _) =
            tokenize(&text, is_wgsl).into_iter().partition(|token| token.kind == Kind::Directive);
        let directives = directives.into_iter().map(|token| token.range).collect();
        let mut outline = Outline { text, tokens, directives, closers: Vec::new(), heads: Vec::new() };
        outline.closers = outline.match_brackets();
        outline.heads = outline.find_heads();
        outline
    }

    pub(crate) fn len(&self) -> usize {
        self.tokens.len()
    }

    pub fn slice(&self, range: Range<u32>) -> &str {
        &self.text[range.start as usize..range.end as usize]
    }

    /// Empty past the last token.
    pub(crate) fn word(&self, token: usize) -> &str {
        self.tokens.get(token).map_or("", |token| self.slice(token.range.clone()))
    }

    pub(crate) fn words(&self, tokens: Range<usize>) -> impl Iterator<Item = &str> {
        tokens.map(|token| self.word(token))
    }

    /// Whether these tokens stand in a row anywhere.
    pub fn has_words(&self, words: &[&str]) -> bool {
        (0..self.len()).any(|token| self.is_at(token, words))
    }

    pub(crate) fn is_at(&self, token: usize, words: &[&str]) -> bool {
        self.words(token..token + words.len()).eq(words.iter().copied())
    }

    pub(crate) fn is_word(&self, token: usize) -> bool {
        self.tokens.get(token).is_some_and(|token| token.kind == Kind::Word)
    }

    pub(crate) fn range(&self, token: usize) -> Range<u32> {
        self.tokens[token].range.clone()
    }

    pub(crate) fn closer(&self, opener: usize) -> usize {
        self.closers[opener]
    }

    /// The first token that ends after a byte.
    pub(crate) fn token_from(&self, offset: u32) -> usize {
        self.tokens.partition_point(|token| token.range.end <= offset)
    }

    /// The name at a byte, if a call or a list of parameters follows it.
    pub fn callee_at(&self, offset: u32) -> Option<Range<u32>> {
        let token = self.token_from(offset);
        let is_callee = self.is_word(token) && matches!(self.word(token + 1), "(" | "<");
        is_callee.then(|| self.range(token)).filter(|range| range.start <= offset)
    }

    /// The bytes between the `;` or brace before a byte and the one after it.
    pub fn statement_around(&self, offset: u32) -> Range<u32> {
        let (here, ends) =
            (self.token_from(offset), |&token: &usize| matches!(self.word(token), ";" | "{" | "}"));
        let start = (0..here).rfind(ends).map_or(0, |token| self.range(token).end);
        start..(here..self.len()).find(ends).map_or(self.text.len() as u32, |token| self.range(token).end)
    }

    /// Each directive's bytes, its name, and what follows that.
    pub(crate) fn directives(&self) -> impl Iterator<Item = (Range<u32>, &str, &str)> {
        self.directives.iter().map(|range| {
            let text = self.slice(range.clone())[1..].trim_start();
            let (name, rest) = text.split_at(text.find(|c: char| !c.is_alphabetic()).unwrap_or(text.len()));
            (range.clone(), name, rest.trim())
        })
    }

    pub fn has_directive(&self, name: &str) -> bool {
        self.directives().any(|directive| directive.1 == name)
    }

    fn match_brackets(&self) -> Vec<usize> {
        let mut closers = vec![self.len().saturating_sub(1); self.len()];
        let mut open: [Vec<usize>; 3] = Default::default();
        for token in 0..self.len() {
            let word = self.word(token);
            if let Some(kind) = ["(", "[", "{"].iter().position(|&it| it == word) {
                open[kind].push(token);
            } else if let Some(opener) =
                [")", "]", "}"].iter().position(|&it| it == word).and_then(|kind| open[kind].pop())
            {
                closers[opener] = token;
            }
        }
        closers
    }

    /// A function is a name, a list in parentheses and a block, with no `;` or `=` between them.
    fn find_heads(&self) -> Vec<Head> {
        let (mut heads, mut first, mut named, mut depth, mut token) = (Vec::new(), 0, None, 0_usize, 0);
        // The name before the `<` of a list of generic parameters.
        let mut generic = None;
        while token < self.len() {
            let before = |count: usize| token.checked_sub(count).map_or("", |token| self.word(token));
            match self.word(token) {
                "(" => {
                    let is_attribute = before(2) == "@" || before(2) == ":" && before(3) != ":";
                    match before(1) {
                        _ if named.is_some()
                            && before(2) != "fn"
                            && !self.is_word(token.saturating_sub(2)) => {}
                        ">" => named = generic.map(|name| (name, token)),
                        _ if token > 0 && self.is_word(token - 1) && !is_attribute => {
                            named = Some((token - 1, token))
                        }
                        _ => {}
                    }
                    token = self.closer(token);
                }
                "[" => token = self.closer(token),
                "<" if token > 0 && self.is_word(token - 1) => generic = Some(token - 1),
                "struct" | "cbuffer" | "namespace" | "=" => named = None,
                end @ ("{" | "}" | ";") => {
                    match (end, named.take()) {
                        ("{", Some((name, parameters))) => {
                            heads.push(Head { first, name, parameters, body: token, is_global: depth == 0 });
                            token = self.closer(token);
                        }
                        ("{", None) => depth += 1,
                        ("}", _) => depth = depth.saturating_sub(1),
                        _ => {}
                    }
                    (first, generic) = (token + 1, None);
                }
                _ => {}
            }
            token += 1;
        }
        heads
    }

    /// In order.
    pub fn heads(&self) -> &[Head] {
        &self.heads
    }

    /// The function whose text covers a byte.
    pub fn head_at(&self, offset: u32) -> Option<&Head> {
        let before = self.heads.partition_point(|head| self.range(head.first).start <= offset);
        self.heads[..before].last().filter(|head| offset <= self.range(self.closer(head.body)).end)
    }

    pub fn name_of(&self, head: &Head) -> Range<u32> {
        self.range(head.name)
    }

    /// From a function's name to its last parameter, on one line.
    pub fn signature_of(&self, head: &Head) -> String {
        let text = self.slice(self.range(head.name).start..self.range(self.closer(head.parameters)).end);
        text.split_whitespace().collect::<Vec<_>>().join(" ")
    }

    /// The tokens between the braces of each struct of this name.
    pub(crate) fn members_of(&self, name: &str) -> impl Iterator<Item = Range<usize>> {
        let declarations = (0..self.len())
            .filter(move |&token| self.word(token) == "struct" && self.word(token + 1) == name);
        declarations.filter_map(|token| {
            let open = (token..self.len()).find(|&token| matches!(self.word(token), "{" | ";"))?;
            (self.word(open) == "{").then(|| open + 1..self.closer(open))
        })
    }

    /// Its `#include`s, and Slang's `import`s. Where a macro names a file, any macro that is a string may.
    pub fn includes(&self) -> Vec<Include> {
        let quoted = |text: &str| {
            let close = if text.starts_with('<') { '>' } else { '"' };
            Some(text.strip_prefix(['"', '<'])?.split_once(close)?.0.replace('\\', "/"))
        };
        let of_directive = |(range, name, rest): (Range<u32>, &str, &str)| {
            let file = match name {
                "include" => quoted(rest)?,
                "define" => quoted(rest.split_once(char::is_whitespace)?.1.trim_start())?,
                _ => return None,
            };
            Some(Include { names: vec![file], range })
        };
        let imports = (0..self.len()).filter_map(|token| self.import_at(token));
        self.directives().filter_map(of_directive).chain(imports).collect()
    }

    /// `import a.b_c;` finds `a/b_c.slang` or `a/b-c.slang`.
    fn import_at(&self, token: usize) -> Option<Include> {
        if !matches!(self.word(token), "import" | "__import" | "__include" | "implementing") {
            return None;
        }
        let is_in_name = |&token: &usize| self.is_word(token) || self.word(token).starts_with(['.', '"']);
        let end = (token + 1..self.len())
            .take(64)
            .find(|token| !is_in_name(token))
            .filter(|&end| self.word(end) == ";")?;
        let name: String = self.words(token + 1..end).collect();
        let path = match name.strip_prefix('"') {
            Some(path) => path.trim_end_matches('"').to_owned(),
            None => name.replace('.', "/"),
        };
        let file = format!("{}.slang", path.trim_end_matches(".slang"));
        let mut names = vec![file.replace('_', "-"), file];
        names.dedup();
        Some(Include { names, range: self.range(token).start..self.range(end).end })
    }
}

#[cfg(test)]
mod tests {
    use super::Outline;

    fn functions(text: &str, is_wgsl: bool) -> Vec<String> {
        let outline = Outline::of(text.into(), is_wgsl);
        outline.heads().iter().map(|head| outline.signature_of(head)).collect()
    }

    #[test]
    fn functions_are_told_from_blocks_and_initializers() {
        let hlsl = r#"
            cbuffer Camera : register(b0) { float4 eye; }
            DECLARE(x) struct Light { float3 lit(float3 n) { return n; } };
            static const float k[2] = { f(1), 2 };
            void declared(int a); // void commented() {}
            T largest<T : IComparable>(T a, T b) where T : IFloat { if (a) { return a; } }
            [shader("pixel")] float4 main(float2 uv : TEXCOORD0) : SV_Target { return 0; }"#;
        assert_eq!(
            functions(hlsl, false),
            ["lit(float3 n)", "largest<T : IComparable>(T a, T b)", "main(float2 uv : TEXCOORD0)"]
        );
        let wgsl = "/* /* */ fn no() {} */ @fragment fn fs(@location(0) a: f32) -> @location(0) vec4<f32> {}";
        assert_eq!(functions(wgsl, true), ["fs(@location(0) a: f32)"]);
    }

    #[test]
    fn includes_and_imports_name_their_files() {
        let text = "# include <a.h>\r\n#define X \"b\\c.h\"\nimport d.e_f; __include \"g\"; // #include \"h\"\nint import = 1;";
        let names: Vec<_> =
            Outline::of(text.into(), false).includes().into_iter().flat_map(|it| it.names).collect();
        assert_eq!(names, ["a.h", "b/c.h", "d/e-f.slang", "d/e_f.slang", "g.slang"]);
    }

    #[test]
    fn no_beginning_of_a_text_causes_a_panic() {
        let text = "#if é\\\n(>(struct S { [a(\"é\\\"\")] T f<é>(x) : y(z) { /* é */ } }; import a.b;";
        for (end, _) in text.char_indices() {
            let outline = Outline::of(text[..end].into(), false);
            outline.includes();
            assert!(outline.heads().iter().all(|head| outline.signature_of(head).starts_with('f')));
        }
    }
}
