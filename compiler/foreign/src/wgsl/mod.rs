//! WGSL, through naga.
//!
//! naga is given the sources as one text. Its SPIR-V keeps what WGSL defines, such as division by zero and zeroed
//! workgroup memory. It has no bounds checks, so that a checked run can find what they would hide.

mod debug_info;
mod layouts;
mod variables;

use std::error::Error;
use std::panic::{AssertUnwindSafe, catch_unwind};

use lanescope_source::{Code, Diagnostic};
use naga::back::PipelineConstants;
use naga::back::pipeline_constants::{PipelineConstantError, process_overrides};
use naga::back::spv::{self, WriterFlags};
use naga::valid::{Capabilities, ModuleInfo, ValidationError, ValidationFlags, Validator};
use naga::{ImageClass, ImageDimension, Module, ScalarKind, Type, TypeInner, WithSpan};

use crate::outline::Outline;
use crate::places::places;
use crate::{Compiled, Place, Source};

/// The root and perhaps a preamble, as naga sees them.
struct Whole<'a> {
    sources: &'a [Source],
    /// The preamble comes first, since directives have to.
    outline: Outline,
    root_start: u32,
}

type Failure = Box<Diagnostic<Place>>;

/// `sources` are the root and perhaps a preamble. `overrides` has values by name or by `@id`.
pub fn compile(sources: &[Source], overrides: &[(String, String)]) -> Compiled {
    let preamble = sources.get(1).map_or(String::new(), |preamble| format!("{}\n", preamble.outline.text));
    let outline = Outline::of((preamble.clone() + &sources[0].outline.text).into(), true);
    let whole = Whole { sources, outline, root_start: preamble.len() as u32 };
    let outcome = catch_unwind(AssertUnwindSafe(|| whole.compile(overrides)));
    let outcome =
        outcome.unwrap_or_else(|_| Err(Whole::unsupported("naga has failed on this shader".into())));
    outcome.unwrap_or_else(|error| Compiled::failure(*error))
}

/// naga writes no SPIR-V for `texture_external`. It becomes a plain texture, as it is once a video's planes are joined.
fn make_textures_plain(module: &mut Module) {
    let is_external = |ty: &Type| matches!(ty.inner, TypeInner::Image { class: ImageClass::External, .. });
    let class = ImageClass::Sampled { kind: ScalarKind::Float, multi: false };
    for handle in Vec::from_iter(module.types.iter().filter(|it| is_external(it.1)).map(|it| it.0)) {
        let inner = TypeInner::Image { dim: ImageDimension::D2, arrayed: false, class };
        module
            .types
            .replace(handle, Type { name: Some(format!("texture_external{}", handle.index())), inner });
    }
}

fn validate(module: &Module, flags: ValidationFlags) -> Result<ModuleInfo, Box<WithSpan<ValidationError>>> {
    Validator::new(flags, Capabilities::all()).validate(module)
}

impl Whole<'_> {
    fn source_and_offset(&self, offset: u32) -> (usize, u32) {
        offset.checked_sub(self.root_start).map_or((1, offset), |offset| (0, offset))
    }

    fn place(&self, range: std::ops::Range<usize>) -> Place {
        let (source, start) = self.source_and_offset(range.start as u32);
        let length = self.sources[source].outline.text.len() as u32;
        Place { source, range: start.min(length)..(start + range.len() as u32).min(length) }
    }

    /// At the first of its spans.
    fn error<'a>(&self, message: String, spans: impl Iterator<Item = (naga::Span, &'a str)>) -> Failure {
        let mut spans =
            spans.filter_map(|(span, label)| Some((self.place(span.to_range()?), label))).peekable();
        let mut error = Diagnostic::error(
            Code::CompilerError,
            spans.peek().map(|it| it.0.clone()).unwrap_or_default(),
            message,
        );
        for (at, label) in spans {
            // Some labels only name a part of naga's IR.
            if !label.is_empty() && !label.starts_with("naga::") && !error.message.contains(label) {
                error = error.with_label(at, label);
            }
        }
        error.into()
    }

    /// The innermost cause and the innermost span say the most.
    fn invalid(&self, error: &WithSpan<ValidationError>) -> Failure {
        let causes = std::iter::successors(Some(error.as_inner() as &dyn Error), |&cause| cause.source());
        let mut causes = Vec::from_iter(causes.map(ToString::to_string));
        let spans = Vec::from_iter(error.spans().map(|(span, label)| (*span, label.as_str())));
        let mut error = self.error(causes.pop().unwrap_or_default(), spans.into_iter().rev());
        error.notes.extend(causes.into_iter().take(1));
        error
    }

    fn unsupported(message: String) -> Failure {
        Diagnostic::error(Code::Unsupported, Place::default(), message).into()
    }

    /// Browsers need `enable subgroups;`. naga has the operations without it, and refuses it.
    fn without_enabling_subgroups(&self) -> String {
        let (outline, mut text) = (&self.outline, self.outline.text.to_string());
        for start in (0..outline.len()).filter(|&token| outline.word(token) == "enable") {
            let end = (start..outline.len()).find(|&token| outline.word(token) == ";").unwrap_or(start);
            let Some(name) = (start..end).find(|&token| outline.word(token) == "subgroups") else { continue };
            let is_alone = outline.words(start + 1..end).all(|word| matches!(word, "subgroups" | ","));
            let unwanted = if is_alone { start..=end } else { name..=name + usize::from(name + 1 < end) };
            for range in unwanted.map(|token| outline.range(token)) {
                text.replace_range(range.start as usize..range.end as usize, &" ".repeat(range.len()));
            }
        }
        text
    }

    fn parse(&self) -> Result<Module, Failure> {
        if let Some((range, name, _)) = self.outline.directives().next() {
            let message =
                format!("`#{name}` is for a preprocessor such as naga_oil, and only plain WGSL is supported");
            return Err(Diagnostic::error(
                Code::Unsupported,
                self.place(range.start as usize..range.end as usize),
                message,
            )
            .into());
        }
        naga::front::wgsl::parse_str(&self.without_enabling_subgroups()).map_err(|fault| {
            let mut error = self.error(fault.message().into(), fault.labels());
            error.notes.extend(fault.notes().map(Into::into));
            error
        })
    }

    /// naga writes no specialization constants, so each `override` becomes its value. One that has none is taken as
    /// 1 for the sake of analysis, and its name is returned.
    fn settle_overrides(
        &self,
        module: &mut Module,
        info: &ModuleInfo,
        given: &[(String, String)],
    ) -> Result<Option<String>, Failure> {
        let (mut values, mut missing) = (PipelineConstants::default(), None);
        for (handle, constant) in module.overrides.iter() {
            let (Some(name), id) = (&constant.name, constant.id.map(|id| id.to_string())) else { continue };
            let value =
                match given.iter().rfind(|(key, _)| key == name || Some(key) == id.as_ref()).map(|it| &*it.1)
                {
                    Some("true") => 1.0,
                    Some("false") => 0.0,
                    Some(text) => text.parse().map_err(|_| {
                        let at = module.overrides.get_span(handle).to_range().map(|range| self.place(range));
                        Diagnostic::error(
                            Code::InvalidSpecialization,
                            at.unwrap_or_default(),
                            format!("`{text}` is not a value for `{name}`"),
                        )
                    })?,
                    None if constant.init.is_some() => continue,
                    None => {
                        missing.get_or_insert_with(|| name.clone());
                        1.0
                    }
                };
            values.insert(id.unwrap_or_else(|| name.clone()), value);
        }
        match process_overrides(module, info, None, &values) {
            Ok((settled, _)) => *module = settled.into_owned(),
            // The fault may be that of a value which was made up.
            Err(_) if missing.is_some() => *module = Module::default(),
            Err(PipelineConstantError::ValidationError(error)) => return Err(self.invalid(&error)),
            Err(error) => {
                return Err(Diagnostic::error(
                    Code::InvalidSpecialization,
                    Place::default(),
                    error.to_string(),
                )
                .into());
            }
        }
        Ok(missing)
    }

    fn compile(&self, overrides: &[(String, String)]) -> Result<Compiled, Failure> {
        let checked = |module: &Module, flags| validate(module, flags).map_err(|error| self.invalid(&error));
        let mut module = self.parse()?;
        let mut info = checked(&module, ValidationFlags::all())?;
        let mut missing = None;
        if !module.overrides.is_empty() {
            missing = self.settle_overrides(&mut module, &info, overrides)?;
            info = checked(&module, ValidationFlags::empty())?;
        }
        let variables = variables::keep_in_memory(&mut module, &info, &self.outline);
        make_textures_plain(&mut module);
        let info = checked(&module, ValidationFlags::empty())?;
        // With no line break in the text, a column is an offset.
        let one_line = " ".repeat(self.outline.text.len());
        let options = spv::Options {
            lang_version: (1, if needs_spirv_1_4(&module) { 4 } else { 3 }),
            flags: WriterFlags::DEBUG | WriterFlags::LABEL_VARYINGS,
            force_loop_bounding: false,
            debug_info: Some(spv::DebugInfo {
                source_code: &one_line,
                file_name: "",
                language: spv::SourceLanguage::WGSL,
            }),
            ..spv::Options::default()
        };
        let words = spv::write_vec(&module, &info, &options, None)
            .map_err(|error| Self::unsupported(format!("naga cannot write this as SPIR-V: {error}")))?;
        let words = debug_info::with_variables(&layouts::only_in_buffers(&words), &variables);
        let places = places(&words, self.sources, &|at| Some(self.source_and_offset(at.column - 1)));
        let link_error = missing.map(|name| format!("the override `{name}` has no value: give it one with `-D {name}=VALUE`, or under `defines` in the project file"));
        Ok(Compiled { diagnostics: Vec::new(), words, places, link_error })
    }
}

/// Mesh shading and ray tracing need SPIR-V 1.4.
fn needs_spirv_1_4(module: &Module) -> bool {
    use naga::ShaderStage::{Compute, Fragment, Vertex};
    module.entry_points.iter().any(|entry| !matches!(entry.stage, Vertex | Fragment | Compute))
}
