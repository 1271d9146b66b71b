//! The languages, their versions, and the subgroup operations that each has.

use std::collections::BTreeMap;
use std::fmt;

use lanescope_ir::{Op, Stage};
use lanescope_passes::lower::subgroups::{Filter, Profile, ProfileSpec};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Language {
    Msl,
    Hlsl,
    Wgsl,
    /// For desktop OpenGL.
    Glsl,
    Essl,
}

/// A language, and perhaps the version to write.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TextTarget {
    pub language: Language,
    /// Without any point: 21 for Metal 2.1.
    pub(crate) version: Option<u16>,
}

impl Language {
    pub const ALL: [Language; 5] =
        [Language::Msl, Language::Hlsl, Language::Wgsl, Language::Glsl, Language::Essl];

    /// As a target.
    pub fn name(self) -> &'static str {
        ["msl", "hlsl", "wgsl", "glsl", "essl"][self as usize]
    }

    pub fn title(self) -> &'static str {
        ["Metal", "HLSL", "WGSL", "GLSL", "GLSL ES"][self as usize]
    }

    /// Those of its files, the usual one first.
    pub fn suffixes(self) -> &'static [&'static str] {
        [&["metal", "msl"][..], &["hlsl"], &["wgsl"], &["glsl"], &["essl"]][self as usize]
    }

    /// Its name in editors.
    pub fn syntax(self) -> &'static str {
        ["cpp", "hlsl", "wgsl", "glsl", "glsl"][self as usize]
    }

    pub fn check_built(self) -> Result<(), String> {
        let (feature, is_built) = match self {
            Language::Wgsl => ("to-wgsl", cfg!(feature = "wgsl")),
            _ => ("spirv-cross", cfg!(feature = "spirv-cross")),
        };
        if is_built {
            Ok(())
        } else {
            Err(format!("this lanescope was built without the feature `{feature}`"))
        }
    }

    fn versions(self) -> &'static [u16] {
        match self {
            Language::Msl => &[20, 21, 22, 23, 24, 30, 31, 32],
            Language::Hlsl => &[50, 51, 60, 61, 62, 63, 64, 65, 66, 67, 68],
            Language::Wgsl => &[],
            Language::Glsl => &[330, 400, 410, 420, 430, 440, 450, 460],
            Language::Essl => &[300, 310, 320],
        }
    }

    /// The versions to try in turn if none is named.
    pub(crate) fn usual_versions(self) -> &'static [u16] {
        match self {
            Language::Msl => &[23, 30, 31, 32],
            Language::Hlsl => &[51, 60, 62, 65, 68],
            Language::Wgsl => &[],
            Language::Glsl => &[450, 460],
            Language::Essl => &[310, 320],
        }
    }

    pub(crate) fn has_stage(self, stage: Stage) -> bool {
        match stage {
            Stage::Vertex | Stage::Fragment | Stage::Compute => true,
            Stage::TessControl | Stage::TessEvaluation => matches!(self, Language::Glsl | Language::Essl),
            Stage::Geometry => matches!(self, Language::Glsl | Language::Essl | Language::Hlsl),
            Stage::Task | Stage::Mesh => matches!(self, Language::Msl | Language::Hlsl),
            _ => false,
        }
    }

    /// What its subgroups have, as far as its translator knows. GLSL has everything.
    pub fn profile(self) -> Option<Profile> {
        use Op::*;
        let names = |ops: &[Op]| ops.iter().map(|op| op.name().to_owned()).collect();
        let on_numbers = |operations, operators| Filter {
            operations: names(operations),
            operators: names(operators),
            bits: vec![16, 32],
            clusters: vec![0],
        };
        let votes: &[Op] = match self {
            Language::Glsl | Language::Essl => return None,
            Language::Wgsl => &[VoteAll, VoteAny],
            Language::Msl | Language::Hlsl => &[VoteAll, VoteAny, Elect],
        };
        let moves = [
            BroadcastFirst,
            ShuffleXor,
            ShuffleUp,
            ShuffleDown,
            QuadSwapHorizontal,
            QuadSwapVertical,
            QuadSwapDiagonal,
        ];
        let native = vec![
            Filter { operations: names(votes), ..Filter::default() },
            on_numbers(&moves, &[]),
            on_numbers(&[Reduce], &[]),
            on_numbers(&[InclusiveScan, ExclusiveScan], &[IAdd, IMul, FAdd, FMul]),
        ];
        let rules = ["boolean_shuffle", "read_first_invocation", "shuffle_to_32bit", "broadcast_to_32bit"];
        let spec = ProfileSpec {
            base: Some("portable".into()),
            lower: rules.into_iter().map(|rule| (rule.into(), true)).collect(),
            native: Some(native),
            ..ProfileSpec::default()
        };
        let profile = Profile::named(self.name(), &BTreeMap::from([(self.name().into(), spec)]));
        Some(profile.expect("its rules and operations exist"))
    }
}

impl TextTarget {
    /// Each language with no version, and then with each.
    pub fn all() -> impl Iterator<Item = TextTarget> {
        let with_versions = |language: Language| {
            language.versions().iter().map(move |&it| TextTarget { language, version: Some(it) })
        };
        Language::ALL
            .into_iter()
            .map(TextTarget::from)
            .chain(Language::ALL.into_iter().flat_map(with_versions))
    }
}

impl From<Language> for TextTarget {
    fn from(language: Language) -> TextTarget {
        TextTarget { language, version: None }
    }
}

/// A version as its language spells it.
pub(crate) fn spell(version: u16) -> String {
    if version < 100 { format!("{}.{}", version / 10, version % 10) } else { version.to_string() }
}

impl fmt::Display for TextTarget {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.language.name())?;
        self.version.map_or(Ok(()), |version| write!(f, ":{}", spell(version)))
    }
}
