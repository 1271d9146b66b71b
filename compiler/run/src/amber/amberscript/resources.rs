//! AmberScript's buffers, images, structures and samplers.

use lanescope_ir::{Compare, Filter, Sampler, Wrap};

use super::{Parsed, Parser};
use crate::amber::data::{DataType, Format, MAX_BYTES, Member, Number, Structure};
use crate::amber::tokens::Tokens;
use crate::amber::{Buffer, names};
use crate::images;

impl Parser<'_> {
    fn data_type(&self, name: &str) -> Parsed<DataType> {
        match (self.names.get(&("structure", name)), Format::of_amberscript(name.trim_end_matches("[]"))) {
            (Some(&index), _) if index < self.structures.len() => Ok(self.structures[index].clone()),
            (_, Some(format)) => Ok(DataType::Plain(format, name.ends_with("[]"))),
            _ => self.tokens.unsupported(name),
        }
    }

    pub(super) fn structure(&mut self) -> Parsed {
        self.declare("structure", self.structures.len())?;
        let stride = self.tokens.eat("STRIDE").then(|| self.tokens.number::<u32>()).transpose()?;
        let mut structure = Structure { stride: stride.map(|it| it as usize), members: Vec::new() };
        while let Some(ty) = self.tokens.within_block()? {
            let ty = self.data_type(ty)?;
            self.tokens.word("a name")?;
            let offset = self.tokens.eat("OFFSET").then(|| self.tokens.number::<u32>()).transpose()?;
            structure.members.push(Member { ty, offset: offset.map(|it| it as usize) });
            self.tokens.end_line()?;
        }
        match DataType::of_structure(structure) {
            Some(ty) => self.structures.push(ty),
            None => {
                return self
                    .tokens
                    .fault("the structure is empty or too large, or its members exceed its stride");
            }
        }
        Ok(())
    }

    pub(super) fn buffer(&mut self, is_image: bool) -> Parsed {
        let name = self.declare("buffer", self.script.buffers.len())?.into();
        if !self.tokens.eat("FORMAT") {
            self.tokens.expect("DATA_TYPE")?;
        }
        let ty = self.tokens.word("a type")?;
        let ty = self.data_type(ty)?;
        let (mut buffer, mut size) =
            (Buffer { extent: is_image.then_some([1; 3]), ..Buffer::new(name, ty.format(false)) }, None);
        let elements = |buffer: &Buffer, size: Option<usize>| {
            let texels =
                |extent: [u32; 3]| extent.iter().fold(1usize, |all, &axis| all.saturating_mul(axis as usize));
            buffer.extent.map(|extent| texels(extent).saturating_mul(buffer.samples as usize)).or(size)
        };
        while let Some(keyword) = self.tokens.on_line() {
            match keyword {
                "STD140" => buffer.format = ty.format(true),
                "STD430" | "DIM_1D" | "DIM_2D" | "DIM_3D" => {}
                "SIZE" => size = Some(self.tokens.number()?),
                "WIDTH" => buffer.extent.get_or_insert([1; 3])[0] = self.tokens.number()?,
                "HEIGHT" => buffer.extent.get_or_insert([1; 3])[1] = self.tokens.number()?,
                "DEPTH" => buffer.extent.get_or_insert([1; 3])[2] = self.tokens.number()?,
                "SAMPLES" => buffer.samples = self.tokens.number::<u32>()?.clamp(1, 64),
                "MIP_LEVELS" => buffer.levels = self.tokens.number::<u32>()?.clamp(1, 32),
                "FILE" if self.tokens.eat("PNG") => {
                    let decoded =
                        images::decode(&self.file_contents()?).or_else(|fault| self.tokens.fault(fault))?;
                    let image = decoded.converted(buffer.format.texel.unwrap_or(decoded.format));
                    (buffer.extent, buffer.bytes) = (Some(image.extent), image.bytes);
                }
                _ => buffer.bytes = self.contents(keyword, &buffer.format, elements(&buffer, size))?,
            }
        }
        let least = self.room(&buffer.format, elements(&buffer, size).or(Some(0)))? * buffer.format.bytes;
        buffer.bytes.resize(buffer.bytes.len().max(least), 0);
        self.script.buffers.push(buffer);
        Ok(())
    }

    fn room(&self, format: &Format, elements: Option<usize>) -> Parsed<usize> {
        let fitting = elements.filter(|&elements| elements <= MAX_BYTES / format.bytes);
        fitting.map_or_else(
            || self.tokens.fault(format!("a buffer needs a size, of up to {} GiB", MAX_BYTES >> 30)),
            Ok,
        )
    }

    fn file_contents(&mut self) -> Parsed<Vec<u8>> {
        let path = self.file()?;
        let is_fit = path.metadata().is_ok_and(|file| file.is_file() && file.len() <= MAX_BYTES as u64);
        let bytes = is_fit.then(|| std::fs::read(&path).ok()).flatten();
        bytes.map_or_else(|| self.tokens.fault(format!("cannot read `{}`", path.display())), Ok)
    }

    /// The next word, as each of an element's components.
    fn element(&mut self, format: &Format) -> Parsed<Vec<u64>> {
        let word = self.tokens.word("a number")?;
        (0..format.components()).map(|component| format.value(&self.tokens, word, component)).collect()
    }

    fn contents(&mut self, keyword: &str, format: &Format, elements: Option<usize>) -> Parsed<Vec<u8>> {
        let mut values = Vec::new();
        match keyword {
            "FILL" => {
                let element = format.pack(self.element(format)?.into_iter());
                return Ok(element.repeat(self.room(format, elements)?));
            }
            "SERIES_FROM" => {
                let first = self.element(format)?;
                self.tokens.expect("INC_BY")?;
                let step = self.element(format)?;
                let term = |n: usize| {
                    let [first, step] = [&first, &step].map(|it| Number(format.scalar(n), it[n % it.len()]));
                    match first.0.is_float() {
                        true => first.0.encode_float(first.as_float() + n as f64 * step.as_float()),
                        false => first.1.wrapping_add(step.1.wrapping_mul(n as u64)),
                    }
                };
                return Ok(format.pack((0..self.room(format, elements)? * format.components()).map(term)));
            }
            "DATA" => {
                while let Some(word) = self.tokens.within_block()? {
                    values.push(format.value(&self.tokens, word, values.len())?);
                }
            }
            "FILE" if self.tokens.eat("TEXT") => {
                let text = String::from_utf8_lossy(&self.file_contents()?).into_owned();
                let mut numbers = Tokens::new(text.trim_start_matches('\u{feff}'));
                while let Some(word) = numbers.anywhere() {
                    values.push(format.value(&self.tokens, word, values.len())?);
                }
            }
            "FILE" => return self.tokens.expect("BINARY").and_then(|()| self.file_contents()),
            _ => return self.tokens.unsupported(keyword),
        }
        self.room(format, Some(values.len().div_ceil(format.components())))?;
        Ok(format.pack(values.into_iter()))
    }

    pub(super) fn sampler(&mut self) -> Parsed {
        self.declare("sampler", self.samplers.len())?;
        let (tokens, steps) = (&mut self.tokens, |lod: f32| (lod * Sampler::LOD_STEPS) as u16);
        let mut sampler = Sampler {
            compare: Compare::Never,
            lod_range: [0, steps(1.0)],
            ..Sampler::new(Filter::Nearest, Wrap::Repeat)
        };
        while let Some(keyword) = tokens.on_line() {
            match keyword {
                "MAG_FILTER" => sampler.magnify = tokens.one_of(names::FILTERS)?,
                "MIN_FILTER" => sampler.minify = tokens.one_of(names::FILTERS)?,
                "ADDRESS_MODE_U" => sampler.wrap[0] = tokens.one_of(names::WRAPS)?,
                "ADDRESS_MODE_V" => sampler.wrap[1] = tokens.one_of(names::WRAPS)?,
                "ADDRESS_MODE_W" => sampler.wrap[2] = tokens.one_of(names::WRAPS)?,
                "BORDER_COLOR" => sampler.border = tokens.one_of(names::BORDERS)?,
                "MIN_LOD" => sampler.lod_range[0] = steps(tokens.number()?),
                "MAX_LOD" => sampler.lod_range[1] = steps(tokens.number()?),
                "NORMALIZED_COORDS" => sampler.is_unnormalised = false,
                "UNNORMALIZED_COORDS" => (sampler.is_unnormalised, sampler.lod_range) = (true, [0; 2]),
                "COMPARE" => _ = tokens.one_of(names::SWITCHES)?,
                "COMPARE_OP" => sampler.compare = tokens.one_of(names::COMPARISONS)?,
                _ => return tokens.unsupported(keyword),
            }
        }
        self.samplers.push(sampler);
        Ok(())
    }
}
