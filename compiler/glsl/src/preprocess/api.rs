//! Whether a shader is written for Vulkan or for OpenGL, when nothing says so.
//!
//! The code suggests OpenGL if it has something that only OpenGL takes and nothing that only Vulkan
//! does. A slip in a Vulkan shader can look the same, so only the `#version` is proof.

use lanescope_source::{Label, Location};

use crate::builtins;
use crate::dialect::{Dialect, Profile};
use crate::token::{TokenKind, Tokens};

/// What one shader's code says about its API.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ApiEvidence {
    /// It uses something that only Vulkan has.
    Vulkan,
    /// It has a recent version, and every location and binding that Vulkan needs.
    LikelyVulkan,
    #[default]
    None,
    /// It only leaves out a location or a binding, which is easily forgotten.
    LikelyOpenGl,
    /// It uses something that only OpenGL has.
    OpenGl,
    /// Its version is one that Vulkan lacks, or its code needs OpenGL in a version too old to give bindings.
    OldOpenGl,
}

/// What in a unit makes sense only as OpenGL.
pub(crate) struct ReasonForOpenGl {
    /// The end of a sentence that starts with "it".
    pub text: String,
    /// The token that shows it, with the macro and the includes that led there. `None` for the `#version`.
    pub place: Option<(Location, Vec<Label<Location>>)>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Sign {
    pub token: u32,
    /// The end of a sentence that starts with "it".
    pub text: String,
}

/// The first sign of each kind in some code.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Signs {
    has_vulkan_feature: bool,
    opengl_feature: Option<Sign>,
    /// A location or a binding that is left out.
    omission: Option<Sign>,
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
                    _ = start.and_then(|start| signs.note_declaration(tokens, start, at));
                }
                TokenKind::Identifier => signs.note_word(tokens, at, parentheses > 0 && start.is_some()),
                _ => {}
            }
        }
        signs
    }

    fn note_word(&mut self, tokens: &Tokens, at: usize, may_be_layout: bool) {
        let word = tokens.text(at);
        match (word, tokens.kind(at + 1)) {
            ("gl_VertexIndex" | "gl_InstanceIndex" | "push_constant" | "input_attachment_index", _)
            | ("sampler" | "texture2D", TokenKind::Identifier) => return self.has_vulkan_feature = true,
            ("set", TokenKind::Eq) if may_be_layout => return self.has_vulkan_feature = true,
            ("attribute" | "varying", TokenKind::Identifier)
            | ("texture2D" | "textureCube", TokenKind::OpenParen) => {
                self.is_old = true;
            }
            ("gl_VertexID" | "gl_InstanceID" | "atomic_uint" | "subroutine" | "pixel_center_integer", _) => {}
            _ if (word.ends_with("2DRect") || word.ends_with("2DRectShadow"))
                && builtins::types::find(word).is_some() => {}
            ("lowp" | "mediump" | "highp", _) => return self.has_precisions = true,
            _ if word.starts_with("gl_") && builtins::legacy::find(word, None).is_some() => {
                self.is_old = true;
            }
            _ => return,
        }
        self.opengl_feature.get_or_insert_with(|| Sign { token: at as u32, text: format!("uses `{word}`") });
    }

    /// Notes what Vulkan would have against the declaration from `start` on, whose storage word is at `storage`.
    fn note_declaration(&mut self, tokens: &Tokens, start: usize, storage: usize) -> Option<()> {
        let is_end = |&at: &usize| {
            matches!(tokens.kind(at), TokenKind::Semicolon | TokenKind::OpenBrace | TokenKind::Eq)
        };
        let end = (storage..tokens.len())
            .filter(|&at| tokens.text(at.saturating_sub(1)) != "binding")
            .find(is_end)?;
        let is_block = tokens.kind(end) == TokenKind::OpenBrace;
        let close = (end..tokens.len()).find(|&at| !is_block || tokens.kind(at) == TokenKind::CloseBrace)?;
        let is_name = |&at: &usize| tokens.kind(at) == TokenKind::Identifier;
        let token = (storage + 1..end).take_while(is_name).last()?;
        let (name, sign) = (tokens.text(token), |text| Sign { token: token as u32, text });
        let is_number =
            |at| builtins::types::find(tokens.text(at)).is_some_and(|(ty, _)| ty.scalar().is_some());
        let needed = match tokens.text(storage) {
            _ if name.starts_with("gl_") => return None,
            "uniform" if (storage + 1..end).any(is_number) => {
                self.opengl_feature
                    .get_or_insert_with(|| sign(format!("has the uniform `{name}` outside a block")));
                return Some(());
            }
            "uniform" | "buffer" => "binding",
            _ => "location",
        };
        if (start..close).all(|at| tokens.text(at) != needed) {
            self.omission.get_or_insert_with(|| sign(format!("gives `{name}` no `{needed}`")));
        }
        Some(())
    }

    /// These with the signs of later code, whose first token has the number `offset`.
    pub(super) fn then(self, later: &Signs, offset: u32) -> Signs {
        let shifted =
            |sign: &Option<Sign>| sign.clone().map(|sign| Sign { token: sign.token + offset, ..sign });
        Signs {
            has_vulkan_feature: self.has_vulkan_feature || later.has_vulkan_feature,
            opengl_feature: self.opengl_feature.or_else(|| shifted(&later.opengl_feature)),
            omission: self.omission.or_else(|| shifted(&later.omission)),
            is_old: self.is_old || later.is_old,
            has_precisions: self.has_precisions || later.has_precisions,
        }
    }

    pub(super) fn evidence(&self, dialect: &Dialect) -> ApiEvidence {
        let predates_bindings = !dialect.is_es() && dialect.version < 420;
        match () {
            _ if self.version_for_opengl(dialect).is_some() => ApiEvidence::OldOpenGl,
            _ if self.needs_vulkan(dialect) => ApiEvidence::Vulkan,
            _ if predates_bindings && self.code_for_opengl(dialect).is_some() => ApiEvidence::OldOpenGl,
            _ if self.opengl_feature.is_some() => ApiEvidence::OpenGl,
            _ if self.omission.is_some() => ApiEvidence::LikelyOpenGl,
            _ if dialect.version >= 450 => ApiEvidence::LikelyVulkan,
            _ => ApiEvidence::None,
        }
    }

    fn needs_vulkan(&self, dialect: &Dialect) -> bool {
        self.has_vulkan_feature || dialect.stage.is_ray_tracing() || dialect.has_vulkan_extension()
    }

    /// Why the `#version` is not one of Vulkan's, as the end of a sentence that starts with "it".
    pub(super) fn version_for_opengl(&self, dialect: &Dialect) -> Option<String> {
        if dialect.version < if dialect.is_es() { 310 } else { 140 } {
            return Some(format!("has a version, {}, that Vulkan does not take", dialect.version));
        }
        let is_compatible = dialect.profile == Profile::Compatibility && dialect.version >= 150;
        (is_compatible && !self.needs_vulkan(dialect)).then(|| "asks for the compatibility profile".into())
    }

    /// The most telling sign that the code makes sense only as OpenGL.
    pub(super) fn code_for_opengl(&self, dialect: &Dialect) -> Option<&Sign> {
        self.opengl_feature.as_ref().or(self.omission.as_ref()).filter(|_| !self.needs_vulkan(dialect))
    }
}
