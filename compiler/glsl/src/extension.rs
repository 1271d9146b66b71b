//! The GLSL extensions that lanescope implements. Each is also a predefined macro.

macro_rules! extensions {
    ($($name:ident $(=> [$($implied:ident),*])?,)*) => {
        /// Named as in `#extension`, less the `GL_`.
        #[allow(non_camel_case_types)]
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub(crate) enum Extension { $($name,)* }

        impl Extension {
            pub(crate) const ALL: &[Extension] = &[$(Extension::$name,)*];

            pub(crate) fn name(self) -> &'static str {
                match self { $(Extension::$name => concat!("GL_", stringify!($name)),)* }
            }

            pub(crate) fn from_name(name: &str) -> Option<Extension> {
                match name.strip_prefix("GL_")? {
                    $(stringify!($name) => Some(Extension::$name),)*
                    _ => None,
                }
            }

            /// The extensions that switching this one on also switches on.
            pub(crate) fn implies(self) -> &'static [Extension] {
                match self { $(Extension::$name => &[$($(Extension::$implied),*)?],)* }
            }
        }
    };
}

extensions! {
    ARB_gpu_shader_int64,
    ARB_separate_shader_objects,
    ARB_shading_language_420pack,
    ARB_shading_language_include,
    GOOGLE_cpp_style_line_directive,
    GOOGLE_include_directive => [GOOGLE_cpp_style_line_directive],
    KHR_shader_subgroup_ballot => [KHR_shader_subgroup_basic],
    KHR_shader_subgroup_basic,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct ExtensionSet([u64; Extension::ALL.len().div_ceil(64)]);

impl ExtensionSet {
    pub(crate) fn contains(&self, extension: Extension) -> bool {
        self.0[extension as usize / 64] >> (extension as usize % 64) & 1 == 1
    }

    /// Switches an extension on or off, with those that it implies.
    pub(crate) fn set(&mut self, extension: Extension, on: bool) {
        let (word, bit) = (&mut self.0[extension as usize / 64], 1 << (extension as usize % 64));
        *word = if on { *word | bit } else { *word & !bit };
        for &implied in extension.implies() {
            self.set(implied, on);
        }
    }
}
