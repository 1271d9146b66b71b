//! The kinds of diagnostic. Users' scripts and project files name them, so a name never changes.

macro_rules! codes {
    (errors { $($error:ident $error_name:literal;)* } warnings { $($warning:ident $warning_name:literal;)* }) => {
        /// `docs/diagnostics.md` says what each one means.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub enum Code {
            $($error,)*
            $($warning,)*
        }

        impl Code {
            pub const ALL: &[Code] = &[$(Code::$error,)* $(Code::$warning,)*];
            /// Those that a warning can have. In some dialects a few of them are errors.
            pub const OF_WARNINGS: &[Code] = &[$(Code::$warning,)*];

            pub fn name(self) -> &'static str {
                match self {
                    $(Code::$error => $error_name,)*
                    $(Code::$warning => $warning_name,)*
                }
            }
        }
    };
}

codes! {
    errors {
        Unreadable "unreadable";
        ProjectFile "project-file";
        Internal "internal";
        Unsupported "unsupported";
        Limit "limit";
        Preprocessor "preprocessor";
        MissingInclude "missing-include";
        ErrorDirective "error-directive";
        Syntax "syntax";
        Unavailable "unavailable";
        Undeclared "undeclared";
        Redeclared "redeclared";
        TypeMismatch "type-mismatch";
        NotConstant "not-constant";
        NotAssignable "not-assignable";
        InvalidIndex "invalid-index";
        InvalidCall "invalid-call";
        InvalidType "invalid-type";
        InvalidDeclaration "invalid-declaration";
        InvalidQualifier "invalid-qualifier";
        InvalidLayout "invalid-layout";
        MissingLayout "missing-layout";
        InvalidStatement "invalid-statement";
        Recursion "recursion";
        Link "link";
        CompilerError "compiler-error";
        CompilerFailed "compiler-failed";
        InvalidSpecialization "invalid-specialization";
        SpirvInput "spirv-input";
        InvalidIr "invalid-ir";
        CodeGeneration "code-generation";
        RunFailed "run-failed";
        StepLimit "step-limit";
        FailedExpectation "failed-expectation";
    }
    warnings {
        MissingVersion "missing-version";
        GuessedOpenGl "guessed-opengl";
        UnknownExtension "unknown-extension";
        ReservedName "reserved-name";
        NotPortable "not-portable";
        Deprecated "deprecated";
        NoEffect "no-effect";
        Unused "unused";
        Uninitialised "uninitialised";
        MissingReturn "missing-return";
        NotReadable "not-readable";
        CompilerWarning "compiler-warning";
        BindingClash "binding-clash";
        StageMismatch "stage-mismatch";
        DivergentBarrier "divergent-barrier";
        DivergentDerivative "divergent-derivative";
        DivergentDescriptor "divergent-descriptor";
        OutOfBounds "out-of-bounds";
        InactiveLane "inactive-lane";
        DataRace "data-race";
    }
}

#[cfg(test)]
mod tests {
    use super::Code;

    #[test]
    fn the_manual_explains_every_code() {
        let manual = include_str!("../../../docs/diagnostics.md");
        let is_missing = |code: &&Code| !manual.contains(&format!("`{}`", code.name()));
        assert_eq!(Code::ALL.iter().find(is_missing), None);
    }
}
