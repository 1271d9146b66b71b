//! glslc's command line.

use std::io::Write;
use std::path::{Path, PathBuf};

use lanescope_driver::numbering::{Class, Shift};
use lanescope_driver::{
    Encoding, STANDARD_STREAM, Stage, TargetEnv, VersionRule, check_version, has_suffix, word_list,
};

use super::compilation::{Compilation, Settings, WarningMode, make_rule};
use super::words::{Word, Words, stage, unsupported};

const USAGE: &str = include_str!("glslc.txt");

/// The last step that is run. Of several, the earliest wins.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Mode {
    Preprocess,
    Assemble,
    Compile,
    #[default]
    Link,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Format {
    Binary,
    Numbers,
    Initializer,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Rules {
    Alone,
    BesideOutput,
}

#[derive(Default)]
struct Command {
    settings: Settings,
    /// Each with the stage that was in force.
    inputs: Vec<(PathBuf, Option<Stage>)>,
    mode: Mode,
    format: Option<Format>,
    output: Option<PathBuf>,
    preserves_bindings: bool,
    rules: Option<Rules>,
    rule_file: Option<PathBuf>,
    rule_target: Option<PathBuf>,
    /// What is printed in place of any work.
    answer: Option<String>,
}

#[derive(Default)]
struct Counts {
    errors: usize,
    warnings: usize,
}

pub(super) fn run(words: Words) -> u8 {
    let complain = |message| _ = writeln!(std::io::stderr(), "glslc: error: {message}");
    let Ok(command) = Command::parse(words).map_err(complain) else { return 1 };
    if let Some(answer) = command.answer {
        return std::io::stdout().write_all(answer.as_bytes()).is_err().into();
    }
    let mut counts = Counts::default();
    let failures = command
        .inputs
        .iter()
        .filter_map(|input| command.process(input, &mut counts).err())
        .map(complain)
        .count();
    let counted =
        |count, noun| (count > 0).then(|| format!("{count} {noun}{}", if count == 1 { "" } else { "s" }));
    let totals = Vec::from_iter(
        counted(counts.warnings, "warning").into_iter().chain(counted(counts.errors, "error")),
    );
    if !totals.is_empty() {
        _ = writeln!(std::io::stderr(), "{} generated.", totals.join(" and "));
    }
    (failures + counts.errors > 0).into()
}

impl Command {
    fn parse(mut words: Words) -> Result<Command, String> {
        let (mut command, mut stage) = (Command { settings: Settings::new(), ..Command::default() }, None);
        let settings = &mut command.settings;
        (settings.is_for_spirv, settings.options.source.version) = (true, VersionRule::Default("110".into()));
        while let Some(word) = words.next() {
            match word {
                Word::File(path) => command.inputs.push((path, stage)),
                Word::Flag(flag) => match flag.strip_prefix("-fshader-stage=") {
                    Some(name) => {
                        stage =
                            Some(self::stage(name).ok_or_else(|| format!("stage not recognized: '{name}'"))?)
                    }
                    None => command.take(&flag, &mut words)?,
                },
            }
        }
        let options = &mut command.settings.options;
        options.spirv.strips_names = options.optimise && !options.debug.has_lines;
        options.conventions.drops_unused_resources = options.optimise && !command.preserves_bindings;
        options.spirv.encoding =
            if command.mode == Mode::Assemble { Encoding::Assembly } else { Encoding::Binary };
        command.conflict().map_or(Ok(command), |message| Err(message.into()))
    }

    fn take(&mut self, flag: &str, words: &mut Words) -> Result<(), String> {
        let (settings, invalid) = (&mut self.settings, || format!("invalid value in '{flag}'"));
        let (options, mode) = (&mut settings.options, self.mode);
        match flag.split_once('=').unwrap_or((flag, "")) {
            ("-h" | "--help", _) => self.answer = Some(USAGE.into()),
            ("--version", _) => {
                self.answer = Some(format!(
                    "lanescope {}, in place of glslc\n\nTarget: SPIR-V 1.0\n",
                    env!("CARGO_PKG_VERSION")
                ))
            }
            ("-c", "") => self.mode = mode.min(Mode::Compile),
            ("-S", "") => self.mode = mode.min(Mode::Assemble),
            ("-E", "") => self.mode = Mode::Preprocess,
            ("-M" | "-MM", "") if self.rules != Some(Rules::BesideOutput) => {
                (self.rules, self.mode, settings.warnings) =
                    (Some(Rules::Alone), Mode::Preprocess, WarningMode::Hidden)
            }
            ("-MD", "") if self.rules != Some(Rules::Alone) => self.rules = Some(Rules::BesideOutput),
            ("-M" | "-MM" | "-MD", "") => return Err("`-M` and `-MD` exclude each other".into()),
            ("-MF", "") => self.rule_file = Some(words.path(flag)?),
            ("-MT", "") => self.rule_target = Some(words.path(flag)?),
            ("-mfmt", "bin") => self.format = Some(Format::Binary),
            ("-mfmt", "num") => self.format = Some(Format::Numbers),
            ("-mfmt", "c") => self.format = Some(Format::Initializer),
            ("-O" | "-Os" | "-O0", "") => options.optimise = flag != "-O0",
            ("-g", "") => (options.debug.has_lines, options.debug.has_source) = (true, true),
            ("-w", "") => settings.warnings = WarningMode::Hidden,
            ("-Werror", "") if settings.warnings == WarningMode::Hidden => {}
            ("-Werror", "") => settings.warnings = WarningMode::Denied,
            ("-std", version) => {
                check_version(version).map_err(|_| invalid())?;
                options.source.version = VersionRule::Forced(version.into());
            }
            ("--target-env", "vulkan") => settings.env = Some(TargetEnv::Vulkan(0)),
            ("--target-env", "opengl4.5") => settings.env = Some(TargetEnv::OpenGl),
            ("--target-env", name) => settings.env = Some(TargetEnv::from_name(name).ok_or_else(invalid)?),
            ("--target-spv", name) => {
                options.spirv.version =
                    Some((0..=6).find(|minor| name == format!("spv1.{minor}")).ok_or_else(invalid)?)
            }
            ("-fauto-bind-uniforms", "") => settings.numbering.assigns_bindings = true,
            ("-fauto-map-locations", "") => settings.numbering.assigns_locations = true,
            ("-finvert-y", "") => options.conventions.inverts_y = true,
            ("-fnan-clamp", "") => options.conventions.prefers_numbers = true,
            ("-fpreserve-bindings", "") => self.preserves_bindings = true,
            ("-fimage-binding-base", "") => self.shift(&[Class::Image], flag, words)?,
            ("-fsampler-binding-base", "") => self.shift(&[Class::Sampler], flag, words)?,
            ("-ftexture-binding-base", "") => self.shift(&[Class::Texture], flag, words)?,
            ("-fssbo-binding-base", "") => self.shift(&[Class::StorageBuffer], flag, words)?,
            ("-fubo-binding-base" | "-fcbuffer-binding-base", "") => {
                self.shift(&[Class::UniformBuffer], flag, words)?
            }
            // These mean nothing to GLSL.
            ("-fuav-binding-base", "") => self.shift(&[], flag, words)?,
            (
                "-fentry-point"
                | "-fhlsl-16bit-types"
                | "-fhlsl-iomap"
                | "-fhlsl_functionality1"
                | "-fhlsl-functionality1",
                _,
            ) => {}
            ("-mfmt", _) => return Err(invalid()),
            (
                name @ ("-fauto-combined-image-sampler"
                | "-fhlsl-offsets"
                | "-flimit"
                | "-flimit-file"
                | "-fresource-set-binding"
                | "--show-limits"),
                _,
            ) => return Err(unsupported(name)),
            _ if flag.starts_with("-o") => {
                self.output = Some(if flag == "-o" { words.path(flag)? } else { flag[2..].into() })
            }
            _ if flag.starts_with("-I") => settings.include_dirs.push(words.attached(flag)?.into()),
            _ if flag.starts_with("-D") => settings.define(&words.attached(flag)?),
            _ if flag.starts_with("-x") => match &words.attached(flag)?[..] {
                "glsl" => {}
                language => return Err(unsupported(&format!("-x {language}"))),
            },
            _ => return Err(format!("unknown argument: '{flag}'")),
        }
        Ok(())
    }

    fn shift(&mut self, classes: &[Class], flag: &str, words: &mut Words) -> Result<(), String> {
        let (stage, by) = (words.take_if(stage), words.number(flag)?);
        self.settings.shifts.extend(classes.iter().map(|&class| (stage, Shift { class, set: None, by })));
        Ok(())
    }

    /// Why the flags make no sense together.
    fn conflict(&self) -> Option<&'static str> {
        let has_several = self.inputs.len() > 1;
        let has_rule_options = self.rule_file.is_some() || self.rule_target.is_some();
        [
            (self.inputs.is_empty(), "no input files"),
            (
                has_several && self.mode == Mode::Link,
                "several files cannot be linked; `-c` compiles each alone",
            ),
            (has_several && self.output.is_some(), "`-o` can name the output of only one file"),
            (has_several && has_rule_options, "`-MF` and `-MT` are for only one file"),
            (has_rule_options && self.rules.is_none(), "`-MF` and `-MT` need `-M` or `-MD`"),
            (self.format.is_some() && self.mode < Mode::Compile, "`-mfmt` is only for binary output"),
        ]
        .into_iter()
        .find_map(|(holds, message)| (holds && self.answer.is_none()).then_some(message))
    }

    /// The name that an input's module has, unless `-o` gives one. It is in the working folder.
    fn derived_name(&self, input: &Path) -> PathBuf {
        let name = Path::new(input.file_name().unwrap_or_default());
        let suffix = if self.mode == Mode::Assemble { "spvasm" } else { "spv" };
        if stage_of_suffix(name).is_some() {
            name.with_added_extension(suffix)
        } else {
            name.with_extension(suffix)
        }
    }

    fn process(&self, (input, forced): &(PathBuf, Option<Stage>), counts: &mut Counts) -> Result<(), String> {
        if has_suffix(input, &["hlsl"]) {
            return Err(unsupported("-x hlsl"));
        }
        let name = input.display();
        let compilation = Compilation::new(&self.settings, input, *forced)
            .map_err(|reason| format!("cannot open input file: '{name}': {reason}"))?;
        let needs_stage =
            self.mode != Mode::Preprocess && forced.is_none() && stage_of_suffix(input).is_none();
        if needs_stage && compilation.leaves_its_stage_open() {
            return Err(format!("'{name}': its name gives no stage, so it needs `-fshader-stage`"));
        }
        let (result, messages) =
            if self.mode == Mode::Preprocess { compilation.preprocess() } else { compilation.compile() };
        for message in messages {
            let (count, severity) = if message.is_error {
                (&mut counts.errors, "error")
            } else {
                (&mut counts.warnings, "warning")
            };
            *count += 1;
            _ = writeln!(
                std::io::stderr(),
                "{}:{}: {severity}: {}",
                message.at.path.display(),
                message.at.line,
                message.text
            );
        }
        let Some(result) = result else { return Ok(()) };

        let output = self.output.clone().unwrap_or_else(|| match self.mode {
            Mode::Preprocess => STANDARD_STREAM.into(),
            Mode::Link => "a.spv".into(),
            Mode::Assemble | Mode::Compile => self.derived_name(input),
        });
        if let Some(rules) = self.rules {
            let module = self.output.clone().filter(|_| rules == Rules::BesideOutput);
            let module = module.unwrap_or_else(|| self.derived_name(input));
            let rule = make_rule(self.rule_target.as_ref().unwrap_or(&module), &compilation.dependencies())?;
            let path = match rules {
                Rules::Alone => output.clone(),
                Rules::BesideOutput => {
                    self.rule_file.clone().unwrap_or_else(|| module.with_added_extension("d"))
                }
            };
            compilation.write(&path, rule.as_bytes())?;
        }
        match self.format {
            _ if self.rules == Some(Rules::Alone) => Ok(()),
            Some(Format::Numbers) => {
                compilation.write(&output, format!("{}\n", word_list(&result, 4, ",", "")).as_bytes())
            }
            Some(Format::Initializer) => {
                compilation.write(&output, format!("{{{}}}\n", word_list(&result, 4, ",", "")).as_bytes())
            }
            Some(Format::Binary) | None => compilation.write(&output, &result),
        }
    }
}

fn stage_of_suffix(path: &Path) -> Option<Stage> {
    Stage::from_name(path.extension()?.to_str()?)
}
