//! Reads VkScript, which has one shader and buffers that its commands make as they go.

use std::cmp::Ordering::{Equal, Greater, Less};

use lanescope_resources::Binding;

use super::data::{Format, MAX_BYTES, Tolerance};
use super::tokens::Tokens;
use super::{Bound, Buffer, Command, Expectation, Fault, Pipeline, Role, Script, Source, SourceText};

struct Parser<'a> {
    tokens: Tokens<'a>,
    script: &'a mut Script,
    /// As the commands so far have left it.
    pipeline: Pipeline,
    tolerances: Vec<Tolerance>,
}

pub(super) fn parse(text: &str, script: &mut Script) -> Result<(), Fault> {
    let tolerances = Tolerance::parse("0.000001").into_iter().collect();
    let mut parser = Parser { tokens: Tokens::new(text), script, pipeline: Pipeline::default(), tolerances };
    while let Some(word) = parser.tokens.anywhere() {
        let start = parser.tokens.last.start;
        if word.starts_with('[') {
            parser.section(word)?;
        } else if let Some(command) = parser.command(word)? {
            parser.script.commands.push((start..parser.tokens.last.end, command));
            parser.tokens.end_line()?;
        }
    }
    Ok(())
}

impl Parser<'_> {
    fn section(&mut self, first: &str) -> Result<(), Fault> {
        let title = [first]
            .into_iter()
            .chain(std::iter::from_fn(|| self.tokens.on_line()))
            .collect::<Vec<_>>()
            .join(" ");
        let suffix = match &title[..] {
            "[test]" => return Ok(()),
            "[require]" | "[comment]" => None,
            "[compute shader]" => Some("comp"),
            "[compute shader spirv]" => Some("spvasm"),
            _ => return self.tokens.unsupported(&title),
        };
        let text = SourceText::Within(
            self.tokens
                .lines_until(|line| line.starts_with('[') && !line.starts_with("[[") && line.ends_with(']')),
        );
        if let Some(suffix) = suffix {
            self.pipeline.shader = Some(self.script.shaders.len());
            self.script.shaders.push(Source {
                name: format!("shader{}", self.script.shaders.len()),
                suffix,
                text,
            });
        }
        Ok(())
    }

    fn buffer(&mut self, role: Role, name: String) -> usize {
        if let Some(bound) = self.pipeline.bound.iter().find(|bound| bound.role == role) {
            return bound.buffer;
        }
        let buffer = self.script.buffers.len();
        self.script.buffers.push(Buffer { name, format: Format::BYTES, extent: None, bytes: Vec::new() });
        self.pipeline.bound.push(Bound { buffer, role, offset: 0, size: None });
        buffer
    }

    /// `BINDING`, or `SET:BINDING`.
    fn bound_buffer(&mut self) -> Result<usize, Fault> {
        let word = self.tokens.word("a binding")?;
        let (set, binding) = word.split_once(':').unwrap_or(("0", word));
        match set.parse().ok().zip(binding.parse().ok()) {
            Some((set, binding)) => {
                Ok(self.buffer(Role::Buffer(Binding::new(set, binding)), format!("{set}:{binding}")))
            }
            None => self.tokens.fault(format!("`{word}` is no binding")),
        }
    }

    fn format(&mut self) -> Result<Format, Fault> {
        let name = self.tokens.word("a type")?;
        Format::of_glsl(name).map_or_else(|| self.tokens.unsupported(name), Ok)
    }

    fn offset(&mut self) -> Result<usize, Fault> {
        let offset = self.tokens.number()?;
        if offset <= MAX_BYTES {
            Ok(offset)
        } else {
            self.tokens.fault(format!("a buffer holds up to {} GiB", MAX_BYTES >> 30))
        }
    }

    fn write(&mut self, buffer: usize, is_std140: bool) -> Result<Command, Fault> {
        let (format, offset) = (self.format()?, self.offset()?);
        let format = if is_std140 { format.in_std140(false) } else { format };
        let values = format.values(&mut self.tokens)?;
        // What follows a last vector of three is not its to write.
        let mut bytes = format.pack(values.iter().map(|value| value.0));
        bytes.truncate(format.offset(values.len() - 1) + usize::from(format.scalar.bits / 8));
        Ok(Command::Write { buffer, offset, bytes })
    }

    fn command(&mut self, keyword: &str) -> Result<Option<Command>, Fault> {
        Ok(Some(match keyword {
            "ssbo" => {
                let buffer = self.bound_buffer()?;
                match self.tokens.eat("subdata") {
                    true => self.write(buffer, false)?,
                    false => Command::Write { buffer, offset: self.offset()?, bytes: Vec::new() },
                }
            }
            "uniform" => {
                let buffer = match self.tokens.eat("ubo") {
                    true => self.bound_buffer()?,
                    false => self.buffer(Role::PushConstants, "push constants".into()),
                };
                self.write(buffer, true)?
            }
            "tolerance" => {
                self.tolerances = Tolerance::list(&mut self.tokens);
                return Ok(None);
            }
            "compute" if self.tokens.eat("entrypoint") => {
                self.pipeline.entry = Some(self.tokens.word("a name")?.into());
                return Ok(None);
            }
            "compute" => {
                let groups = [self.tokens.number()?, self.tokens.number()?, self.tokens.number()?];
                self.script.pipelines.push(self.pipeline.clone());
                Command::Run { pipeline: self.script.pipelines.len() - 1, groups }
            }
            "probe" if self.tokens.eat("ssbo") => Command::Expect(self.probe()?),
            _ => return self.tokens.unsupported(keyword),
        }))
    }

    fn probe(&mut self) -> Result<Expectation, Fault> {
        let (format, buffer, offset) = (self.format()?, self.bound_buffer()?, self.offset()?);
        let comparison = self.tokens.word("a comparison")?;
        let passes: &[_] = match comparison {
            "==" | "~=" => &[Equal],
            "!=" => &[Less, Greater],
            "<" => &[Less],
            "<=" => &[Less, Equal],
            ">" => &[Greater],
            ">=" => &[Greater, Equal],
            _ => return self.tokens.unsupported(comparison),
        };
        let tolerances = if comparison == "~=" { self.tolerances.clone() } else { Vec::new() };
        Ok(Expectation {
            buffer,
            format,
            offset,
            passes,
            tolerances,
            values: format.values(&mut self.tokens)?,
        })
    }
}
