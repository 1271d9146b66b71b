//! Textures and storage images, as CUDA's texture and surface objects.
//!
//! A texture object has its own sampler. A surface is bytes, so texels are packed and unpacked here.

use lanescope_ir::{
    AtomicOp, Dim, ImageOperands as Optional, ImageType, InstData, Op, Scalar, Traits, Value,
};
use lanescope_resources::{Encoding, TexelFormat};

use super::{Class, Operand, Operands, Printer, braced, emit};
use crate::place::{Place, pointee, texel_of};
use crate::{Outcome, unsupported};

fn float(value: f32) -> Operand {
    Operand::Immediate(Scalar::F32, value.to_bits().into())
}

fn geometry(image: ImageType) -> String {
    let shape = match image.dim {
        Dim::Cube if image.storage => return "a2d".into(),
        Dim::D1 | Dim::Buffer => "1d",
        Dim::D3 => "3d",
        Dim::Cube => "cube",
        _ if image.multisampled => "2dms",
        _ => "2d",
    };
    format!("{}{shape}", if image.arrayed { "a" } else { "" })
}

/// There are no vectors of three.
fn padded(mut components: Operands) -> String {
    if components.len() == 3 {
        components.push(components[2]);
    }
    braced(&components)
}

/// Where each channel is among the words of a texel: the word, the lowest bit and the width.
fn fields(format: TexelFormat) -> impl Iterator<Item = (usize, u32, u8)> {
    format.widths().to_vec().into_iter().scan(0, |start, width| {
        *start += u32::from(width);
        let at = *start - u32::from(width);
        Some((at as usize / 32, at % 32, width))
    })
}

impl Printer<'_> {
    pub(super) fn sampled_image(&mut self, data: &InstData) -> Outcome<Operands> {
        let func = self.func;
        let [image, sampler] = [0, 1].map(|n| {
            let load = func.producer(data.args[n]).filter(|load| load.op == Op::LoadDeref)?;
            Some(Place::of(&mut self.layouts, func, load.args[0]))
        });
        let is_own = image.zip(sampler).is_some_and(|(image, sampler)| {
            let is_fixed = sampler.descriptor.iter().all(|&(index, _)| func.as_constant(index).is_some());
            let sampler = (sampler.root, sampler.descriptor);
            is_fixed && *self.samplers.entry(image.root).or_insert_with(|| sampler.clone()) == sampler
        });
        if is_own {
            Ok(self.components(data.args[0]))
        } else {
            unsupported("one texture with several samplers")
        }
    }

    pub(super) fn image(&mut self, data: &InstData, optional: Optional) -> Outcome<Operands> {
        let image = self.func.ty(data.args[0]).as_image().expect("the function is valid");
        let rest = &data.args[data.args.len() - optional.value_count()..];
        let given = |operand| optional.position(operand).map(|position| &rest[position..]);
        let has_derivatives = self.lowered.has_derivative_groups();
        match data.op {
            Op::TexQueryLod => unsupported("derivatives"),
            _ if has_derivatives && data.traits().contains(Traits::DERIVATIVE) => unsupported("derivatives"),
            _ if optional.intersects(Optional::BIAS | Optional::MIN_LOD) => {
                unsupported("a bias or a least level")
            }
            _ if image.storage && image.dim == Dim::Buffer => unsupported("storage texel buffers"),
            _ if image.storage && image.multisampled => unsupported("multisampled storage images"),
            Op::ImageSize | Op::ImageLevels | Op::ImageSamples => {
                self.query(data, image, given(Optional::LOD))
            }
            Op::TexGather | Op::ImageLoad | Op::ImageStore if optional.contains(Optional::LOD) => {
                unsupported("a level in a gather or a storage image")
            }
            Op::ImageLoad | Op::ImageStore => self.surface(data, image),
            _ => Ok(self.texture(data, image, &given)),
        }
    }

    fn query(&mut self, data: &InstData, image: ImageType, level: Option<&[Value]>) -> Outcome<Operands> {
        if data.op == Op::ImageSize && image.dim == Dim::Cube && image.arrayed {
            return unsupported("the size of an array of cubes");
        }
        let mut names = match data.op {
            Op::ImageLevels => vec!["num_mipmap_levels"],
            Op::ImageSamples => vec!["num_samples"],
            _ => ["width", "height", "depth"]
                [..usize::from(image.size_components() - u8::from(image.arrayed))]
                .into(),
        };
        names.extend((data.op == Op::ImageSize && image.arrayed).then_some("array_size"));
        let (handle, level) = (self.operand(data.args[0]), level.map(|level| self.registers_of(level[0])[0]));
        let ask = |name| {
            let answer = self.new_register(Class::Word);
            match level.filter(|_| name != "array_size") {
                _ if image.storage => emit!(self, "suq.{name}.b32 {answer}, [{handle}]"),
                Some(level) => emit!(self, "txq.level.{name}.b32 {answer}, [{handle}], {level}"),
                None => emit!(self, "txq.{name}.b32 {answer}, [{handle}]"),
            }
            answer
        };
        Ok(names.into_iter().map(ask).collect())
    }

    fn texture<'v>(
        &mut self,
        data: &InstData,
        image: ImageType,
        given: &dyn Fn(Optional) -> Option<&'v [Value]>,
    ) -> Operands {
        let (is_fetch, axes) = (data.op == Op::TexFetch, usize::from(image.dim.coordinates()));
        let mut coordinate = self.registers_of(data.args[1]);
        let layer = image.arrayed.then(|| coordinate[axes]);
        coordinate.truncate(axes);
        let mut offset = given(Optional::OFFSET).map(|offset| self.registers_of(offset[0]));
        for (at, step) in coordinate.iter_mut().zip(offset.take_if(|_| is_fetch).into_iter().flatten()) {
            *at = self.compute(Class::Word, "add.s32", &[*at, step]);
        }
        if let Some(layer) = layer {
            coordinate.insert(
                0,
                if is_fetch { layer } else { self.compute(Class::Word, "cvt.rni.u32.f32", &[layer]) },
            );
        }
        if let Some(sample) = given(Optional::SAMPLE) {
            coordinate.insert(0, self.registers_of(sample[0])[0]);
        }
        let mut tail = Vec::new();
        let opcode = if data.op == Op::TexGather {
            let channel = given(Optional::COMPONENT).and_then(|channel| self.func.as_uint(channel[0]));
            ["tld4.r", "tld4.g", "tld4.b", "tld4.a"][channel.unwrap_or(0) as usize & 3]
        } else if let Some(level) =
            given(Optional::LOD).filter(|_| !image.multisampled && image.dim != Dim::Buffer)
        {
            tail.push(self.registers_of(level[0])[0].to_string());
            "tex.level"
        } else if let Some(gradients) = given(Optional::GRADIENTS) {
            tail.extend(gradients[..2].iter().map(|&gradient| padded(self.registers_of(gradient))));
            "tex.grad"
        } else {
            "tex"
        };
        tail.extend(offset.map(padded));
        tail.extend(given(Optional::COMPARE).map(|reference| self.registers_of(reference[0])[0].to_string()));

        let kind = if image.scalar.is_float() {
            'f'
        } else if image.scalar.is_signed() {
            's'
        } else {
            'u'
        };
        let types = format!("{}.v4.{kind}32.{}32", geometry(image), if is_fetch { 's' } else { 'f' });
        let texel: Operands = (0..4).map(|_| self.new_register(Class::Word)).collect();
        let (handle, tail) = (self.operand(data.args[0]), tail.iter().map(|operand| format!(", {operand}")));
        let tail: String = tail.collect();
        emit!(self, "{opcode}.{types} {}, [{handle}, {}]{tail}", braced(&texel), padded(coordinate));
        texel
    }

    fn surface(&mut self, data: &InstData, image: ImageType) -> Outcome<Operands> {
        let (format, shape) = (TexelFormat::new(image.format), geometry(image));
        let handle = self.operand(data.args[0]);
        let address = self.texel_address(handle, data.args[1], image, format.map(TexelFormat::size));
        let mut stored = data.args.get(2).map(|&texel| self.registers_of(texel));
        stored.iter_mut().for_each(|texel| texel.resize(4, texel[0]));

        let Some(format) = format else {
            let Some(texel) = stored else {
                return unsupported("reading a storage image that declares no format");
            };
            emit!(self, "sust.p.{shape}.v4.b32.zero {address}, {}", braced(&texel));
            return Ok(Operands::new());
        };
        let is_short = format.size() < 4;
        let unit = match format.size() {
            size @ ..=4 => format!("b{}", 8 * size),
            size => format!("v{}.b32", size / 4),
        };
        if let Some(texel) = stored {
            let mut words = self.pack(format, &texel);
            if is_short {
                words[0] = self.compute(Class::Half, "cvt.u16.u32", &words);
            }
            emit!(self, "sust.b.{shape}.{unit}.zero {address}, {}", braced(&words));
            return Ok(Operands::new());
        }
        let class = if is_short { Class::Half } else { Class::Word };
        let mut words: Operands = (0..format.size().div_ceil(4)).map(|_| self.new_register(class)).collect();
        emit!(self, "suld.b.{shape}.{unit}.zero {}, {address}", braced(&words));
        if is_short {
            words[0] = self.compute(Class::Word, "cvt.u32.u16", &words);
        }
        Ok(self.unpack(format, &words))
    }

    /// A surface has atomic updates, but none that tells what was there.
    pub(super) fn reduce_texel(&mut self, data: &InstData, op: AtomicOp) -> Outcome {
        let texel = texel_of(self.func, data.args[0]);
        let image = pointee(self.func, texel.args[0]).as_image().expect("the function is valid");
        let (operation, ty) = match op {
            _ if data.results.iter().any(|&old| self.lowered.is_used(old, 0)) => {
                return unsupported("the result of an atomic operation on an image");
            }
            AtomicOp::Update(Op::IAdd) => ("add", 'u'),
            AtomicOp::Update(op @ (Op::IMin | Op::IMax)) => (&op.name()[1..], 's'),
            AtomicOp::Update(op @ (Op::UMin | Op::UMax)) => (&op.name()[1..], 'u'),
            AtomicOp::Update(op @ (Op::IAnd | Op::IOr)) => (&op.name()[1..], 'b'),
            _ => return unsupported("this atomic operation on an image"),
        };
        if image.arrayed
            || image.multisampled
            || image.scalar.bits != 32
            || matches!(image.dim, Dim::Cube | Dim::Buffer)
        {
            return unsupported("atomic operations on this kind of image");
        }
        let place = Place::of(&mut self.layouts, self.func, texel.args[0]);
        let (handle, value) = (self.descriptor_word(&place, 0)?, self.registers_of(data.args[1])[0]);
        let address = self.texel_address(handle, texel.args[1], image, Some(4));
        emit!(self, "sured.b.{operation}.{}.{ty}32.zero {address}, {value}", geometry(image));
        Ok(())
    }

    /// With a texel's size, the first coordinate counts bytes. A layer goes before it.
    fn texel_address(&mut self, handle: Operand, at: Value, image: ImageType, size: Option<usize>) -> String {
        let mut coordinate = self.registers_of(at);
        coordinate.truncate(if image.dim == Dim::Cube { 3 } else { image.size_components().into() });
        if let Some(size) = size {
            coordinate[0] =
                self.compute(Class::Word, "mul.lo.s32", &[coordinate[0], Operand::word(size as u32)]);
        }
        coordinate.rotate_right((image.arrayed || image.dim == Dim::Cube).into());
        format!("[{handle}, {}]", padded(coordinate))
    }

    fn unpack(&mut self, format: TexelFormat, words: &[Operand]) -> Operands {
        let [zero, one] = if format.is_integer() { [0, 1].map(Operand::word) } else { [0.0, 1.0].map(float) };
        let mut texel = Operands::from_slice(&[zero, zero, zero, one]);
        for (channel, (word, at, width)) in texel.iter_mut().zip(fields(format)) {
            if width == 32 {
                *channel = words[word];
                continue;
            }
            let is_signed = matches!(format.encoding, Encoding::Sint | Encoding::Snorm);
            let opcode = if is_signed { "bfe.s32" } else { "bfe.u32" };
            let mut bits = self.compute(
                Class::Word,
                opcode,
                &[words[word], Operand::word(at), Operand::word(width.into())],
            );
            *channel = match format.encoding {
                Encoding::Uint | Encoding::Sint => bits,
                Encoding::Float => {
                    if width < 16 {
                        bits =
                            self.compute(Class::Word, "shl.b32", &[bits, Operand::word((15 - width).into())]);
                    }
                    let half = self.compute(Class::Half, "cvt.u16.u32", &[bits]);
                    self.compute(Class::Word, "cvt.f32.f16", &[half])
                }
                // No shader can declare the other encodings.
                _ => {
                    let largest = (Scalar::int(width).mask() >> u8::from(is_signed)) as f32;
                    let whole = self.compute(Class::Word, "cvt.rn.f32.s32", &[bits]);
                    let scaled = self.compute(Class::Word, "mul.f32", &[whole, float(1.0 / largest)]);
                    if is_signed {
                        self.compute(Class::Word, "max.f32", &[scaled, float(-1.0)])
                    } else {
                        scaled
                    }
                }
            };
        }
        texel
    }

    fn pack(&mut self, format: TexelFormat, texel: &[Operand]) -> Operands {
        let mut words = Operands::new();
        for (&channel, (word, at, width)) in texel.iter().zip(fields(format)) {
            let largest = Scalar::int(width).mask() as u32;
            let mut step = |opcode: &str, operands: &[Operand]| {
                self.compute(
                    if opcode.starts_with("cvt.rn.f16") { Class::Half } else { Class::Word },
                    opcode,
                    operands,
                )
            };
            let bits = match format.encoding {
                _ if width == 32 => channel,
                Encoding::Uint => step("min.u32", &[channel, Operand::word(largest)]),
                Encoding::Sint => {
                    let low = step("max.s32", &[channel, Operand::word(!(largest >> 1))]);
                    step("min.s32", &[low, Operand::word(largest >> 1)])
                }
                Encoding::Unorm | Encoding::Snorm => {
                    let is_signed = format.encoding == Encoding::Snorm;
                    let low = step("max.f32", &[channel, float(if is_signed { -1.0 } else { 0.0 })]);
                    let bounded = step("min.f32", &[low, float(1.0)]);
                    let scaled = step("mul.f32", &[bounded, float((largest >> u8::from(is_signed)) as f32)]);
                    step("cvt.rni.s32.f32", &[scaled])
                }
                _ => {
                    let value = if width < 16 { step("max.f32", &[channel, float(0.0)]) } else { channel };
                    let half = step("cvt.rn.f16.f32", &[value]);
                    let bits = step("cvt.u32.u16", &[half]);
                    if width < 16 {
                        step("shr.u32", &[bits, Operand::word((15 - width).into())])
                    } else {
                        bits
                    }
                }
            };
            match words.get_mut(word) {
                Some(so_far) => {
                    *so_far =
                        step("bfi.b32", &[bits, *so_far, Operand::word(at), Operand::word(width.into())])
                }
                None => words.push(bits),
            }
        }
        words
    }
}
