//! The directives that choose the dialect, and the macros that a dialect predefines.

use lanescope_ir::TargetEnv;
use lanescope_source::{Code, Diagnostic};

use super::lexer::lex;
use super::macros::{Fault, expected, fault};
use crate::dialect::{Dialect, Profile};
use crate::extension::Extension;
use crate::token::{TokenKind, Tokens};

const DESKTOP_VERSIONS: [u16; 13] = [110, 120, 130, 140, 150, 330, 400, 410, 420, 430, 440, 450, 460];
const ES_VERSIONS: [u16; 4] = [100, 300, 310, 320];
/// Desktop GLSL has profiles from this version on. Those before it keep the old features.
const FIRST_WITH_PROFILES: u16 = 150;

pub(super) fn end_of_line(line: &Tokens, at: usize) -> Result<(), Fault> {
    if at < line.len() { Err(expected("the end of the line", line, at)) } else { Ok(()) }
}

/// The version that an option spells as `450`, `310es` or `330 core`.
pub(super) fn parse_version(text: &str) -> Result<(u16, Profile), String> {
    let (number, profile) = text.split_at(text.find(|c: char| !c.is_ascii_digit()).unwrap_or(text.len()));
    let mut version = (0, Profile::Core);
    let line = lex(&format!("#version {number} {profile}"));
    read_version(&mut version, &line.runs[0].tokens).map(|()| version).map_err(|fault| fault.message)
}

/// Why some text cannot be in a [`VersionRule`](lanescope_language::VersionRule).
pub fn check_version(text: &str) -> Result<(), String> {
    parse_version(text).map(drop)
}

/// Applies a `#version` line, as far as it makes sense.
pub(super) fn version(dialect: &mut Dialect, line: &Tokens) -> Result<(), Fault> {
    let mut version = (dialect.version, dialect.profile);
    let result = read_version(&mut version, line);
    (dialect.version, dialect.profile) = version;
    result
}

fn read_version(read: &mut (u16, Profile), line: &Tokens) -> Result<(), Fault> {
    if line.kind(2) != TokenKind::Number {
        return Err(expected("a version number", line, 2));
    }
    let known = |version: &u16| DESKTOP_VERSIONS.contains(version) || ES_VERSIONS.contains(version);
    let Some(version) = line.text(2).parse().ok().filter(known) else {
        return Err(fault(2, format!("there is no GLSL version `{}`", line.text(2))).with_note(
            "the versions are 110 to 150, 330 and 400 to 460, and for ES 100, 300 es, 310 es and 320 es",
        ));
    };
    let is_es = ES_VERSIONS.contains(&version);
    let profile = if is_es {
        Profile::Es
    } else if version < FIRST_WITH_PROFILES || line.text(3) == "compatibility" {
        Profile::Compatibility
    } else {
        Profile::Core
    };
    *read = (version, profile);
    match line.text(3) {
        "" if version < FIRST_WITH_PROFILES || !is_es => Ok(()),
        _ if version < FIRST_WITH_PROFILES => Err(fault(3, format!("version {version} takes no profile"))),
        "es" if is_es => end_of_line(line, 4),
        _ if is_es => Err(expected(&format!("`es` after version {version}"), line, 3)),
        "core" | "compatibility" => end_of_line(line, 4),
        _ => Err(expected("`core` or `compatibility`", line, 3)),
    }
}

/// Applies an `#extension` line. What it reports may be a warning.
pub(super) fn extension(dialect: &mut Dialect, line: &Tokens) -> Result<(), Fault> {
    if line.kind(2) != TokenKind::Identifier {
        return Err(expected("an extension name", line, 2));
    }
    if line.kind(3) != TokenKind::Colon {
        return Err(expected("`:`", line, 3));
    }
    let (name, behaviour) = (line.text(2), line.text(4));
    if !matches!(behaviour, "require" | "enable" | "warn" | "disable") {
        return Err(expected("`require`, `enable`, `warn` or `disable`", line, 4));
    }
    let on = behaviour != "disable";
    if name == "all" {
        if matches!(behaviour, "require" | "enable") {
            return Err(fault(4, "`all` takes only `warn` or `disable`"));
        }
        // Vulkan's own would choose the dialect and the memory model for a shader that uses none of them.
        for &extension in Extension::ALL.iter().filter(|extension| !(on && extension.is_for_vulkan())) {
            dialect.extensions.set(extension, on);
        }
    } else if let Some(extension) = Extension::from_name(name) {
        dialect.extensions.set(extension, on);
    } else {
        if on {
            dialect.unsupported_extension.get_or_insert_with(|| name.into());
        }
        let report = if behaviour == "require" { Diagnostic::error } else { Diagnostic::warning };
        return Err(report(
            Code::UnknownExtension,
            2..3,
            format!("lanescope does not support the extension `{name}`"),
        ));
    }
    end_of_line(line, 5)
}

/// The value of a predefined macro that depends on neither the place nor the stage.
pub(super) fn predefined_value(dialect: &Dialect, name: &str) -> Option<u16> {
    let has_profiles = !dialect.is_es() && dialect.version >= FIRST_WITH_PROFILES;
    let is_defined = match name {
        "__VERSION__" => return Some(dialect.version),
        "VULKAN" => return (dialect.env != Some(TargetEnv::OpenGl)).then_some(100),
        "GL_ES" => dialect.is_es(),
        "GL_core_profile" => has_profiles,
        "GL_compatibility_profile" => has_profiles && dialect.profile == Profile::Compatibility,
        "GL_FRAGMENT_PRECISION_HIGH" => dialect.is_es() || dialect.version >= 130,
        _ => Extension::from_name(name).is_some_and(|extension| extension.is_offered_in(dialect)),
    };
    is_defined.then_some(1)
}
