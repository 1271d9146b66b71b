//! Textures and storage images, through the image intrinsics.

use lanescope_ir::{
    AtomicOp, BuiltIn, Dim, ImageOperands as Optional, ImageType, InstData, Op, Scalar, Stage, Traits, Value,
};

use super::memory::atomic_name;
use super::{Operand, Operands, Printer, Ty, flag, float, word};
use crate::place::{Place, pointee, texel_of};
use crate::{Outcome, unsupported};

/// As the intrinsics name it. Unless it is sampled, a cube is an array of faces.
fn shape(image: ImageType, is_sampled: bool) -> String {
    let plain = match image.dim {
        Dim::Cube => return if is_sampled { "cube" } else { "2darray" }.into(),
        Dim::D1 => "1d",
        Dim::D3 => "3d",
        _ => "2d",
    };
    format!(
        "{plain}{}{}",
        if image.arrayed { "array" } else { "" },
        if image.multisampled { "msaa" } else { "" }
    )
}

impl Printer<'_> {
    pub(super) fn image(&mut self, data: &InstData, optional: Optional) -> Outcome<Operands> {
        let image = self.func.ty(data.args[0]).as_image().expect("the function is valid");
        let rest = &data.args[data.args.len() - optional.value_count()..];
        let given = |operand| optional.position(operand).map(|position| &rest[position..]);
        match data.op {
            Op::TexSample | Op::TexGather | Op::TexQueryLod => self.sample(data, image, &given),
            Op::ImageSize | Op::ImageLevels | Op::ImageSamples => {
                Ok(self.query(data, image, given(Optional::LOD)))
            }
            _ => self.texel(data, image, &given),
        }
    }

    /// Reads only the channels that the code uses. `args` follow the mask of those.
    fn read_channels(&mut self, result: Value, name: &str, overloads: &str, args: &[Operand]) -> Operands {
        let (scalar, count) = (self.scalar(result), self.func.ty(result).components());
        let mask =
            (0..count).filter(|&n| self.lowered.is_used(result, n)).map(|n| 1 << n).sum::<u32>().max(1);
        let ty = Ty::Of(Scalar::F32, mask.count_ones() as u8);
        let read = self.call(
            ty,
            &format!("amdgcn.image.{name}.{}{overloads}", ty.suffix()),
            &[&[word(mask)], args].concat(),
        );
        let mut channels = self.channels(&read, scalar).into_iter();
        let channel = |n| (mask >> n & 1 == 1).then(|| channels.next()).flatten();
        (0..count).map(channel).map(|channel| channel.unwrap_or(Operand::poison(Ty::Of(scalar, 1)))).collect()
    }

    /// The intrinsics give floats, whatever the image holds.
    pub(super) fn channels(&mut self, texel: &Operand, scalar: Scalar) -> Operands {
        self.split(texel).iter().map(|channel| self.cast("bitcast", channel, Ty::Of(scalar, 1))).collect()
    }

    fn sample<'v>(
        &mut self,
        data: &InstData,
        image: ImageType,
        given: &dyn Fn(Optional) -> Option<&'v [Value]>,
    ) -> Outcome<Operands> {
        let is_implicit = data.traits().contains(Traits::DERIVATIVE);
        let has_quads = self.stage == Stage::Fragment;
        if is_implicit && !has_quads && (data.op == Op::TexQueryLod || self.lowered.has_derivative_groups()) {
            return unsupported("derivatives outside fragment shaders");
        }
        let image = ImageType { arrayed: image.arrayed && data.op != Op::TexQueryLod, ..image };
        let scalar_of = |this: &Self, operand| given(operand).map(|values| this.operand(values[0]));
        let level = given(Optional::LOD)
            .filter(|level| self.func.as_constant(level[0]).and_then(|level| level.as_splat()) != Some(0));
        let [reference, bias, least] =
            [Optional::COMPARE, Optional::BIAS, Optional::MIN_LOD].map(|it| scalar_of(self, it));
        let gradients = given(Optional::GRADIENTS).map(|both| [0, 1].map(|n| self.components(both[n])));
        let (how, overloads) = match () {
            _ if data.op == Op::TexQueryLod => ("", ".f32"),
            _ if gradients.is_some() => (".d", ".f32.f32"),
            _ if bias.is_some() => (".b", ".f32.f32"),
            _ if level.is_some() => (".l", ".f32"),
            _ if is_implicit && has_quads => ("", ".f32"),
            _ => (".lz", ".f32"),
        };
        let (offset, least) = (
            given(Optional::OFFSET).map(|offset| self.packed_offset(offset[0])),
            least.filter(|_| how != ".lz"),
        );
        let stem = [(Op::TexGather, "gather4"), (Op::TexQueryLod, "getlod")]
            .into_iter()
            .find(|row| row.0 == data.op);
        let mark = |operand: &Option<Operand>, mark| if operand.is_some() { mark } else { "" };
        let marks = [mark(&reference, ".c"), how, mark(&least, ".cl"), mark(&offset, ".o")].concat();
        let name = format!("{}{marks}.{}", stem.map_or("sample", |row| row.1), shape(image, true));

        let mut args: Vec<_> = [offset, bias, reference].into_iter().flatten().collect();
        for gradient in gradients.into_iter().flatten() {
            args.extend(if image.dim == Dim::Cube {
                self.on_face(data.args[1], &gradient)
            } else {
                gradient
            });
        }
        args.extend(self.sampled_coordinate(data.args[1], image));
        args.extend(level.map(|level| self.operand(level[0])).or(least));
        args.extend(self.components(data.args[0]).into_iter().chain([
            flag(image.dim == Dim::Rect),
            word(0),
            word(0),
        ]));
        if data.op != Op::TexGather {
            return Ok(self.read_channels(data.result(), &name, overloads, &args));
        }
        let channel = given(Optional::COMPONENT).and_then(|channel| self.func.as_uint(channel[0]));
        args.insert(0, word(1 << (channel.unwrap_or(0) & 3)));
        let texels =
            self.call(Ty::Of(Scalar::F32, 4), &format!("amdgcn.image.{name}.v4f32{overloads}"), &args);
        Ok(self.channels(&texels, self.scalar(data.result())))
    }

    /// Six bits of a byte for each axis.
    fn packed_offset(&mut self, offset: Value) -> Operand {
        (0..).zip(self.components(offset)).fold(word(0), |packed, (axis, step)| {
            let field = self.binary("and", &step, &word(63));
            let placed = self.binary("shl", &field, &word(8 * axis));
            self.binary("or", &packed, &placed)
        })
    }

    fn sampled_coordinate(&mut self, value: Value, image: ImageType) -> Operands {
        let (mut coordinate, axes) = (self.components(value), usize::from(image.dim.coordinates()));
        let layer = image.arrayed.then(|| self.call_for(Ty::F32, "roundeven", &coordinate[axes..=axes]));
        coordinate.truncate(axes);
        if image.dim != Dim::Cube {
            return coordinate.into_iter().chain(layer).collect();
        }
        // The hardware takes a place on a face from 1 to 2, and counts eight faces to a cube.
        let [s, t, major, face] = self.project(&coordinate);
        let major = self.call_for(Ty::F32, "fabs", &[major]);
        let scale = self.call_for(Ty::F32, "amdgcn.rcp", &[major]);
        let [s, t] = [s, t].map(|along| self.call_for(Ty::F32, "fma", &[along, scale.clone(), float(1.5)]));
        let face = match layer {
            Some(layer) => self.call_for(Ty::F32, "fma", &[layer, float(8.0), face]),
            None => face,
        };
        [s, t, face].into_iter().collect()
    }

    /// The gradient of the place on a cube's face, from that of the direction, by the quotient rule.
    fn on_face(&mut self, direction: Value, gradient: &[Operand]) -> Operands {
        let direction = self.components(direction);
        let [s, t, major, face] = self.project(&direction[..3]);
        let is_negative = self.binary("fcmp olt", &major, &float(0.0));
        let sign = self.select(&is_negative, &float(-1.0), &float(1.0));
        let [is_x, is_not_z] = [2.0, 4.0].map(|first| self.binary("fcmp olt", &face, &float(first)));
        let by_axis = |this: &mut Self, [x, y, z]: [&Operand; 3]| {
            let other = this.select(&is_not_z, y, z);
            this.select(&is_x, x, &other)
        };
        let [x, y, z] = [0, 1, 2].map(|axis| &gradient[axis]);
        let [signed_x, signed_y, signed_z] = [x, y, z].map(|slope| self.binary("fmul", slope, &sign));
        let [against_y, against_z] = [y, &signed_z].map(|slope| self.binary("fmul", slope, &float(-1.0)));
        let along = [[&against_z, x, &signed_x], [&against_y, &signed_z, &against_y]]
            .map(|slopes| by_axis(self, slopes));
        let outward = by_axis(self, [&signed_x, &signed_y, &signed_z]);

        // The hardware's major axis is twice the real one.
        let major = self.call_for(Ty::F32, "fabs", &[major]);
        let scale = self.call_for(Ty::F32, "amdgcn.rcp", &[major]);
        let growth = self.binary("fmul", &outward, &scale);
        let shrinkage = self.binary("fmul", &growth, &float(-2.0));
        let slope = |(place, along): (Operand, Operand)| {
            let sum = self.call_for(Ty::F32, "fma", &[place, shrinkage.clone(), along]);
            self.binary("fmul", &sum, &scale)
        };
        [s, t].into_iter().zip(along).map(slope).collect()
    }

    /// The two coordinates along a face, twice the one across it, and the face.
    fn project(&mut self, direction: &[Operand]) -> [Operand; 4] {
        ["sc", "tc", "ma", "id"].map(|part| self.call(Ty::F32, &format!("amdgcn.cube{part}"), direction))
    }

    fn texel_coordinate(&mut self, value: Value, image: ImageType) -> Operands {
        let mut coordinate = self.components(value);
        coordinate.truncate(if image.dim == Dim::Cube { 3 } else { image.size_components().into() });
        coordinate
    }

    fn texel<'v>(
        &mut self,
        data: &InstData,
        image: ImageType,
        given: &dyn Fn(Optional) -> Option<&'v [Value]>,
    ) -> Outcome<Operands> {
        let mut args = self.texel_coordinate(data.args[1], image);
        let mut steps = given(Optional::OFFSET).map(|offset| self.components(offset[0])).unwrap_or_default();
        if image.dim == Dim::Subpass {
            steps = self.system_value(BuiltIn::FragCoord)?[..2]
                .iter()
                .map(|at| self.cast("fptoui", at, Ty::I32))
                .collect();
        }
        args.iter_mut().zip(steps).for_each(|(at, step)| *at = self.binary("add", at, &step));
        let level = given(Optional::LOD).filter(|level| self.func.as_uint(level[0]) != Some(0));
        args.extend(given(Optional::SAMPLE).or(level).map(|last| self.operand(last[0])));

        let load = self.func.producer(data.args[0]).filter(|load| load.op == Op::LoadDeref);
        let is_coherent =
            load.is_some_and(|load| Place::of(&mut self.layouts, self.func, load.args[0]).is_coherent);
        let (descriptor, policy) =
            (self.operand(data.args[0]), self.cache_policy(is_coherent, data.op != Op::ImageStore));
        let (texel_type, name) = (
            Ty::Of(Scalar::F32, 4),
            if level.is_some() { "mip." } else { "" }.to_owned() + &shape(image, false),
        );
        if image.dim == Dim::Buffer {
            args = [descriptor, args[0].clone(), word(0), word(0), policy].into_iter().collect();
        } else {
            args.extend([descriptor, word(0), policy]);
        }
        if data.op == Op::ImageStore {
            let mut channels: Operands =
                self.components(data.args[2]).iter().map(|it| self.cast("bitcast", it, Ty::F32)).collect();
            channels.resize(4, Operand::poison(Ty::F32));
            let texel = self.join(&channels);
            match image.dim {
                Dim::Buffer => self.call(
                    Ty::Void,
                    "amdgcn.struct.buffer.store.format.v4f32",
                    &[&[texel], &args[..]].concat(),
                ),
                _ => self.call(
                    Ty::Void,
                    &format!("amdgcn.image.store.{name}.v4f32.i32"),
                    &[&[texel, word(15)], &args[..]].concat(),
                ),
            };
            return Ok(Operands::new());
        }
        if image.dim != Dim::Buffer {
            return Ok(self.read_channels(data.result(), &format!("load.{name}"), ".i32", &args));
        }
        let texel = self.call_for(texel_type, "amdgcn.struct.buffer.load.format", &args);
        Ok(self.channels(&texel, self.scalar(data.result())))
    }

    fn query(&mut self, data: &InstData, image: ImageType, level: Option<&[Value]>) -> Operands {
        let descriptor = self.operand(data.args[0]);
        if image.dim == Dim::Buffer {
            return self.split(&descriptor)[2..3].into();
        }
        if data.op == Op::ImageSamples {
            // A multisampled image has the logarithm of its samples in place of its last level.
            let holder = self.split(&descriptor).swap_remove(3);
            let shifted = self.binary("lshr", &holder, &word(if self.generation < 12 { 16 } else { 15 }));
            let logarithm = self.binary("and", &shifted, &word(15));
            return Operands::from_elem(self.binary("shl", &word(1), &logarithm), 1);
        }
        let args =
            [word(15), level.map_or(word(0), |level| self.operand(level[0])), descriptor, word(0), word(0)];
        let name = format!("amdgcn.image.getresinfo.{}.v4f32.i32", shape(image, !image.storage));
        let answer = self.call(Ty::Of(Scalar::F32, 4), &name, &args);
        let mut sizes = self.channels(&answer, Scalar::I32);
        match (data.op, image.dim) {
            (Op::ImageLevels, _) => sizes.swap(0, 3),
            (_, Dim::Cube) => sizes[2] = self.binary("udiv", &sizes[2], &word(6)),
            _ => {}
        }
        sizes
    }

    /// `values` are in the intrinsics' order.
    pub(super) fn image_atomic(
        &mut self,
        pointer: Value,
        op: AtomicOp,
        values: &[Operand],
        ty: Ty,
    ) -> Outcome<Operand> {
        let (func, texel) = (self.func, texel_of(self.func, pointer));
        if ty != Ty::I32 {
            return unsupported("image atomics on other than 32-bit integers");
        }
        let (handle_type, place) =
            (pointee(func, texel.args[0]), Place::of(&mut self.layouts, func, texel.args[0]));
        let image = handle_type.as_image().expect("the function is valid");
        let (descriptor, coordinate) =
            (self.handle(&place, handle_type)?.swap_remove(0), self.texel_coordinate(texel.args[1], image));
        let (name, mut args) =
            if op == AtomicOp::Load { ("or", vec![word(0)]) } else { (atomic_name(op), values.into()) };
        if image.dim == Dim::Buffer {
            args.extend([descriptor, coordinate[0].clone(), word(0), word(0), word(0)]);
            return Ok(self.call_for(ty, &format!("amdgcn.struct.buffer.atomic.{name}"), &args));
        }
        let sample = image.multisampled.then(|| self.operand(texel.args[2]));
        args.extend(coordinate.into_iter().chain(sample).chain([descriptor, word(0), word(0)]));
        Ok(self.call(ty, &format!("amdgcn.image.atomic.{name}.{}.i32.i32", shape(image, false)), &args))
    }
}
