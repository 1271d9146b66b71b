//! glslang's command line.

use std::io::Write;
use std::path::{Path, PathBuf};

use lanescope_driver::numbering::{Class, Shift};
use lanescope_driver::{
    Encoding, STANDARD_STREAM, Stage, TargetEnv, VersionRule, check_version, has_suffix, word_list,
};

use super::compilation::{Compilation, Message, Settings, WarningMode, make_rule};
use super::words::{Word, Words, stage, unsupported};

const USAGE: &str = include_str!("glslang.txt");
/// The release whose command line this is. Build scripts read it to learn which flags they may use.
const FOLLOWED_VERSION: &str = "11:16.6.0";

const BAD_USAGE: u8 = 1;
const BAD_SHADER: u8 = 2;

/// The flags that shift bindings, with their short forms. The last is for HLSL alone.
const SHIFTS: [(&str, &str, Option<Class>); 9] = [
    ("sampler", "--ssb", Some(Class::Sampler)),
    ("texture", "--stb", Some(Class::Texture)),
    ("combined-sampler", "--scsb", Some(Class::CombinedSampler)),
    ("image", "--sib", Some(Class::Image)),
    ("ubo", "--sub", Some(Class::UniformBuffer)),
    ("cbuffer", "--scb", Some(Class::UniformBuffer)),
    ("ssbo", "--sbb", Some(Class::StorageBuffer)),
    ("as", "--sab", Some(Class::AccelerationStructure)),
    ("uav", "--suavb", None),
];

#[derive(Default)]
struct Command {
    settings: Settings,
    inputs: Vec<PathBuf>,
    stage: Option<Stage>,
    output: Option<PathBuf>,
    depfile: Option<PathBuf>,
    only_preprocesses: bool,
    links: bool,
    writes_numbers: bool,
    array_name: Option<String>,
    prints_assembly: bool,
    renames_main: bool,
    is_quiet: bool,
    is_silent: bool,
    shows_columns: bool,
    shows_absolute_paths: bool,
    /// What is printed in place of any work.
    answer: Option<String>,
}

fn print(text: &str) {
    _ = std::io::stdout().write_all(text.as_bytes());
}

pub(super) fn run(words: Words) -> u8 {
    Command::parse(words).and_then(Command::run).unwrap_or_else(|message| {
        _ = writeln!(std::io::stderr(), "glslang: Error: {message} (use -h for usage)");
        BAD_USAGE
    })
}

impl Command {
    fn parse(mut words: Words) -> Result<Command, String> {
        let mut command = Command { settings: Settings::new(), ..Command::default() };
        command.settings.options.source.version = VersionRule::Default("100".into());
        while let Some(word) = words.next() {
            match word {
                Word::File(path) if has_suffix(&path, &["conf", "hlsl"]) => {
                    return Err(unsupported(&format!(".{}", path.extension().unwrap_or_default().display())));
                }
                Word::File(path) => command.inputs.push(path),
                Word::Flag(flag) if flag.starts_with("--") => command.take_long(&flag, &mut words)?,
                Word::Flag(flag) => command.take_short(&flag, &mut words)?,
            }
        }
        let settings = &mut command.settings;
        settings.is_for_spirv |= settings.env.is_some();
        if !settings.is_for_spirv {
            settings.env = Some(TargetEnv::OpenGl);
        }
        settings.options.conventions.entry_name.take_if(|_| !command.renames_main);
        command.conflict().map_or(Ok(command), |message| Err(message.into()))
    }

    fn take_short(&mut self, flag: &str, words: &mut Words) -> Result<(), String> {
        let settings = &mut self.settings;
        let options = &mut settings.options;
        match flag {
            "-V" | "-V100" | "-H" => {
                settings.env =
                    settings.env.filter(|&env| env != TargetEnv::OpenGl).or(Some(TargetEnv::Vulkan(0)));
                self.prints_assembly |= flag == "-H";
            }
            "-G" | "-G100" => settings.env = Some(TargetEnv::OpenGl),
            "-E" => self.only_preprocesses = true,
            "-S" => {
                let name = words.text(flag)?;
                self.stage = Some(stage(&name).ok_or_else(|| format!("there is no stage `{name}`"))?);
            }
            "-o" => self.output = Some(words.path(flag)?),
            "-x" => self.writes_numbers = true,
            "-O" | "-Os" | "-Od" => options.optimise = flag != "-Od",
            "-g" => {
                (options.debug.has_lines, options.debug.has_source, options.spirv.strips_names) =
                    (true, true, false)
            }
            "-gV" | "-gVS" => {
                (options.debug.has_lines, options.debug.is_full) = (true, true);
                options.debug.has_source = flag == "-gVS";
            }
            "-g0" => (options.debug, options.spirv.strips_names) = (Default::default(), true),
            "-d" if matches!(options.source.version, VersionRule::Forced(_)) => {}
            "-d" => options.source.version = VersionRule::Default("110".into()),
            "-e" => options.conventions.entry_name = Some(words.text(flag)?),
            "-s" => self.is_silent = true,
            "-w" => settings.warnings = WarningMode::Hidden,
            "-h" => self.answer = Some(USAGE.into()),
            "-v" => return self.take_long("--version", words),
            "-dumpversion" | "-dumpfullversion" => self.answer = Some(format!("{FOLLOWED_VERSION}\n")),
            "-l" => self.links = true,
            // Every error is reported anyway, and the last is for HLSL.
            "-C" | "-t" | "-fhlsl_functionality1" => {}
            _ if flag.len() > 2 && flag.starts_with("-D") => settings.define(&flag[2..]),
            _ if flag.len() > 2 && flag.starts_with("-U") => options.source.undefines.push(flag[2..].into()),
            _ if flag.len() > 2 && flag.starts_with("-I") => settings.include_dirs.push(flag[2..].into()),
            _ if flag.len() > 2 && flag.starts_with("-P") => {
                settings.preamble += &format!("{}\n", &flag[2..])
            }
            _ if let Some((name, location)) =
                flag.strip_prefix("-u").and_then(|rest| rest.split_once(':')) =>
            {
                let location =
                    location.parse().map_err(|_| format!("`{flag}` needs a number after its `:`"))?;
                settings.numbering.uniform_locations.push((name.into(), location));
            }
            _ => return Err(unsupported(flag)),
        }
        Ok(())
    }

    /// These are taken in either case.
    fn take_long(&mut self, flag: &str, words: &mut Words) -> Result<(), String> {
        let (settings, name) = (&mut self.settings, flag.to_ascii_lowercase());
        let options = &mut settings.options;
        let is_shift = |(class, short, _): &&(&str, &str, _)| {
            name == *short || name.trim_end_matches('s') == format!("--shift-{class}-binding")
        };
        match &name[..] {
            "--client" | "--target-env" => match &words.text(flag)?[..] {
                "vulkan100" => return self.take_short("-V", words),
                "opengl100" => settings.env = Some(TargetEnv::OpenGl),
                env if let Some(minor) = (0..=6).find(|minor| env == format!("spirv1.{minor}")) => {
                    options.spirv.version = Some(minor)
                }
                env => {
                    settings.env =
                        Some(TargetEnv::from_name(env).ok_or_else(|| unsupported(&format!("{flag} {env}")))?)
                }
            },
            "--d" | "--define-macro" => settings.define(&words.text(flag)?),
            "--u" | "--undef-macro" => options.source.undefines.push(words.text(flag)?),
            "--p" | "--preamble-text" => settings.preamble += &format!("{}\n", words.text(flag)?),
            "--glsl-version" => {
                let version = words.text(flag)?;
                // The versions that only ES has may go without their suffix.
                let version =
                    if matches!(&version[..], "300" | "310" | "320") { version + "es" } else { version };
                check_version(&version)?;
                options.source.version = VersionRule::Forced(version);
            }
            "--stdin" => self.inputs.push(STANDARD_STREAM.into()),
            "--entry-point" => return self.take_short("-e", words),
            "--source-entrypoint" | "--sep" => match &words.text(flag)?[..] {
                "main" => self.renames_main = true,
                _ => return Err("the entry point of GLSL is `main`".into()),
            },
            "--variable-name" | "--vn" => {
                (self.array_name, self.writes_numbers) = (Some(words.text(flag)?), true)
            }
            "--depfile" => self.depfile = Some(words.path(flag)?),
            "--spirv-dis" => self.prints_assembly = true,
            "--auto-map-binding" | "--auto-map-bindings" | "--amb" => {
                settings.numbering.assigns_bindings = true
            }
            "--auto-map-locations" | "--aml" => settings.numbering.assigns_locations = true,
            "--uniform-base" => settings.numbering.first_uniform_location = words.number(flag)?,
            "--resource-set-binding" | "--resource-set-bindings" | "--rsb" => {
                settings.numbering.set =
                    words.number(flag).map_err(|_| unsupported(&format!("{flag} STAGE")))?
            }
            _ if let Some(&(.., class)) = SHIFTS.iter().find(is_shift) => {
                let (stage, mut first) = (words.take_if(stage), Some(words.number(flag)?));
                while let Some(by) = first.take().or_else(|| words.number(flag).ok()) {
                    let set = words.number(flag).ok();
                    settings.shifts.extend(class.map(|class| (stage, Shift { class, set, by })));
                }
            }
            "--invert-y" | "--iy" => options.conventions.inverts_y = true,
            "--nan-clamp" => options.conventions.prefers_numbers = true,
            "--discard-is-terminate" => settings.terminates_on_discard = true,
            "--quiet" => self.is_quiet = true,
            "--suppress-warnings" => settings.warnings = WarningMode::Hidden,
            "--error-column" => self.shows_columns = true,
            "--absolute-path" => self.shows_absolute_paths = true,
            "--help" => self.answer = Some(USAGE.into()),
            "--version" => {
                let own = env!("CARGO_PKG_VERSION");
                self.answer = Some(format!(
                    "Glslang Version: {FOLLOWED_VERSION}\nlanescope {own}, in place of glslang\n"
                ));
            }
            // Every module is validated, and is one whole stage. The rest mean nothing to GLSL.
            "--spirv-val"
            | "--lto"
            | "--enhanced-msgs"
            | "--hlsl-dx-position-w"
            | "--hlsl-dx9-compatible"
            | "--hlsl-enable-16bit-types"
            | "--hlsl-iomap"
            | "--hlsl-iomapper"
            | "--hlsl-iomapping" => {}
            _ => return Err(unsupported(flag)),
        }
        Ok(())
    }

    /// Why the flags make no sense together.
    fn conflict(&self) -> Option<&'static str> {
        let (is_for_spirv, has_several) = (self.settings.is_for_spirv, self.inputs.len() > 1);
        [
            (self.inputs.is_empty(), "there is no input file"),
            (self.output.is_some() && !is_for_spirv, "`-o` needs a binary, which `-V` or `-G` asks for"),
            (
                self.settings.options.spirv.version.is_some() && !is_for_spirv,
                "a version of SPIR-V needs `-V` or `-G`",
            ),
            (self.only_preprocesses && is_for_spirv, "`-E` cannot be used with `-V` or `-G`"),
            (
                has_several && self.settings.numbering.assigns_bindings,
                "lanescope supports `--auto-map-bindings` for one file at a time",
            ),
        ]
        .into_iter()
        .find_map(|(holds, message)| (holds && self.answer.is_none()).then_some(message))
    }

    /// A name is `a.frag` or `a.frag.glsl`.
    fn stage_of(&self, input: &Path) -> Result<Stage, String> {
        let name = if has_suffix(input, &["glsl"]) { input.with_extension("") } else { input.to_owned() };
        let named = || Stage::from_name(name.extension()?.to_str()?);
        self.stage
            .or_else(named)
            .ok_or_else(|| format!("the name `{}` gives no stage, so it needs `-S`", input.display()))
    }

    fn run(self) -> Result<u8, String> {
        if let Some(answer) = &self.answer {
            print(answer);
            return Ok(0);
        }
        let (mut modules, mut has_failed) = (Vec::<(Stage, Compilation, Vec<u8>)>::new(), false);
        for input in &self.inputs {
            let stage = self.stage_of(input)?;
            if modules.iter().any(|(other, ..)| *other == stage) {
                return Err("lanescope does not link several files into one stage".into());
            }
            let compilation = Compilation::new(&self.settings, input, Some(stage))
                .map_err(|reason| format!("unable to open input file `{}`: {reason}", input.display()))?;
            let (result, messages) = match self.settings.is_for_spirv {
                _ if self.only_preprocesses => compilation.preprocess(),
                true => compilation.compile(),
                false if self.links => (None, compilation.link()),
                false => (None, compilation.check()),
            };
            has_failed |= messages.iter().any(|message| message.is_error);
            self.report(input, &messages);
            match result {
                Some(text) if self.only_preprocesses => print(&String::from_utf8_lossy(&text)),
                result => modules.extend(result.map(|module| (stage, compilation, module))),
            }
        }
        if has_failed {
            return Ok(BAD_SHADER);
        }
        let dependencies: Vec<_> =
            modules.iter().flat_map(|(_, compilation, _)| compilation.dependencies()).collect();
        let mut rules = String::new();
        for (stage, compilation, module) in &mut modules {
            let output = self.output.clone().unwrap_or_else(|| format!("{}.spv", stage.name()).into());
            compilation.write(&output, &self.encode(module))?;
            rules += &make_rule(&output, &dependencies)?;
            if self.prints_assembly {
                print(&String::from_utf8_lossy(&compilation.compile_as(Encoding::Assembly)));
            }
        }
        let rule_file = self.depfile.as_ref().zip(modules.first());
        rule_file
            .map_or(Ok(()), |(path, (_, compilation, _))| compilation.write(path, rules.as_bytes()))
            .map(|()| 0)
    }

    fn encode(&self, module: &[u8]) -> Vec<u8> {
        let words = || word_list(module, 8, ",", "\t");
        match &self.array_name {
            Some(name) => {
                format!("\t// lanescope\n\t #pragma once\nconst uint32_t {name}[] = {{\n{}\n}};\n", words())
                    .into()
            }
            None if self.writes_numbers => format!("\t// lanescope\n{}\n", words()).into(),
            None => module.into(),
        }
    }

    fn report(&self, input: &Path, messages: &[Message]) {
        let mut text = String::new();
        if !self.only_preprocesses && (!messages.is_empty() || self.settings.is_for_spirv && !self.is_quiet) {
            text +=
                &if input == STANDARD_STREAM { "stdin\n".into() } else { format!("{}\n", input.display()) };
        }
        for Message { at, is_error, text: message } in messages {
            let absolute = std::path::absolute(&at.path).ok().filter(|_| self.shows_absolute_paths);
            let column = if self.shows_columns { format!(":{}", at.column) } else { String::new() };
            let (severity, path) =
                (if *is_error { "ERROR" } else { "WARNING" }, absolute.as_ref().unwrap_or(&at.path));
            text += &format!("{severity}: {}:{}{column}: {message}\n", path.display(), at.line);
        }
        let errors = messages.iter().filter(|message| message.is_error).count();
        if errors > 0 {
            text += &format!("ERROR: {errors} compilation errors.  No code generated.\n\n");
        }
        match self.only_preprocesses {
            _ if self.is_silent => {}
            true => _ = std::io::stderr().write_all(text.as_bytes()),
            false => print(&text),
        }
    }
}
