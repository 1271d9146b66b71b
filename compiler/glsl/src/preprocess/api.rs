//! Whether a shader is written for Vulkan or for OpenGL, when nothing says so.
//!
//! It is Vulkan's unless it has something that only OpenGL takes and nothing that only Vulkan does.
//! So one slip in a Vulkan shader is an error, and not a change of dialect.

use crate::builtins;
use crate::dialect::{Dialect, Profile};
use crate::token::{TokenKind, Tokens};

/// The first sign of each kind in some code, as the end of a sentence that starts with "it".
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Signs {
    pub vulkan: Option<String>,
    pub opengl: Option<String>,
    /// It has a word that GLSL lost when it gained profiles.
    pub is_old: bool,
    pub has_precisions: bool,
}

impl Signs {
    /// `starts_whole` says that the tokens do not start in the middle of a declaration.
    pub(super) fn of(tokens: &Tokens, starts_whole: bool) -> Signs {
        let mut signs = Signs::default();
        let (mut start, mut parentheses) = (starts_whole.then_some(0), 0);
        for (at, (kind, text)) in tokens.iter().enumerate() {
            match kind {
                TokenKind::Semicolon | TokenKind::CloseBrace => (start, parentheses) = (Some(at + 1), 0),
                TokenKind::OpenBrace => start = None,
                TokenKind::OpenParen => parentheses += 1,
                TokenKind::CloseParen => parentheses -= 1,
                TokenKind::Identifier
                    if parentheses == 0 && matches!(text, "uniform" | "buffer" | "in" | "out") =>
                {
                    let lack = start.and_then(|start| lack_for_vulkan(tokens, start, at));
                    signs.opengl = signs.opengl.or(lack);
                }
                TokenKind::Identifier => {
                    signs.note_word(text, tokens.kind(at + 1), parentheses > 0 && start.is_some())
                }
                _ => {}
            }
        }
        signs
    }

    fn note_word(&mut self, word: &str, next: TokenKind, may_be_layout: bool) {
        let side = match (word, next) {
            ("gl_VertexIndex" | "gl_InstanceIndex" | "push_constant" | "input_attachment_index", _)
            | ("sampler" | "texture2D", TokenKind::Identifier) => &mut self.vulkan,
            ("set", TokenKind::Eq) if may_be_layout => &mut self.vulkan,
            ("attribute" | "varying", TokenKind::Identifier)
            | ("texture2D" | "textureCube", TokenKind::OpenParen) => {
                self.is_old = true;
                &mut self.opengl
            }
            ("gl_VertexID" | "gl_InstanceID" | "atomic_uint" | "subroutine" | "pixel_center_integer", _) => {
                &mut self.opengl
            }
            _ if (word.ends_with("2DRect") || word.ends_with("2DRectShadow"))
                && builtins::types::find(word).is_some() =>
            {
                &mut self.opengl
            }
            ("lowp" | "mediump" | "highp", _) => return self.has_precisions = true,
            _ if word.starts_with("gl_") && builtins::legacy::find(word, None).is_some() => {
                self.is_old = true;
                &mut self.opengl
            }
            _ => return,
        };
        side.get_or_insert_with(|| format!("uses `{word}`"));
    }

    pub(super) fn then(self, later: &Signs) -> Signs {
        Signs {
            vulkan: self.vulkan.or_else(|| later.vulkan.clone()),
            opengl: self.opengl.or_else(|| later.opengl.clone()),
            is_old: self.is_old || later.is_old,
            has_precisions: self.has_precisions || later.has_precisions,
        }
    }

    /// Why a shader with these signs makes sense only as OpenGL, if it does.
    pub(super) fn reason_for_opengl(&self, dialect: &Dialect) -> Option<String> {
        if dialect.version < if dialect.is_es() { 310 } else { 140 } {
            return Some(format!("has a version, {}, that Vulkan does not take", dialect.version));
        }
        let is_compatible = dialect.profile == Profile::Compatibility && dialect.version >= 150;
        let is_vulkan =
            self.vulkan.is_some() || dialect.stage.is_ray_tracing() || dialect.has_vulkan_extension();
        let profile = || is_compatible.then(|| "asks for the compatibility profile".into());
        self.opengl.clone().or_else(profile).filter(|_| !is_vulkan)
    }
}

/// What Vulkan would have against the declaration from `start` on, whose storage word is at `storage`.
fn lack_for_vulkan(tokens: &Tokens, start: usize, storage: usize) -> Option<String> {
    let is_end =
        |&at: &usize| matches!(tokens.kind(at), TokenKind::Semicolon | TokenKind::OpenBrace | TokenKind::Eq);
    let end =
        (storage..tokens.len()).filter(|&at| tokens.text(at.saturating_sub(1)) != "binding").find(is_end)?;
    let is_block = tokens.kind(end) == TokenKind::OpenBrace;
    let close = (end..tokens.len()).find(|&at| !is_block || tokens.kind(at) == TokenKind::CloseBrace)?;
    let has = |word: &str| (start..close).any(|at| tokens.text(at) == word);
    let is_name = |&at: &usize| tokens.kind(at) == TokenKind::Identifier;
    let name = tokens.text((storage + 1..end).take_while(is_name).last()?);
    let is_number = |at| builtins::types::find(tokens.text(at)).is_some_and(|(ty, _)| ty.scalar().is_some());
    let lacked = match tokens.text(storage) {
        _ if name.starts_with("gl_") => return None,
        "uniform" if (storage + 1..end).any(is_number) => {
            return Some(format!("has the uniform `{name}` outside a block"));
        }
        "uniform" | "buffer" => "binding",
        _ => "location",
    };
    (!has(lacked)).then(|| format!("gives `{name}` no `{lacked}`"))
}
