//! Stand-ins, with which a shader does some of its real work though it is given nothing.

use lanescope_ir::layout::{Layouts, MatrixLayout, little_endian, scalar_size};
use lanescope_ir::{Module, Space, Type, public_name};
use lanescope_resources::{Argument, Binding, Resources};

use super::assign::{Assignment, find, open_end};
use super::walk::{Place, each_scalar, encode, mentions, put};
use super::{Input, Slot, descriptors, zeros};
use crate::picture::uniforms::{StandIns, texture};

/// A run-time array has at least this many elements, as an invocation often takes several.
const MIN_ELEMENTS: u64 = 1024;
const LOCAL_BYTES: u64 = 32 << 10;

/// How much there is to run, which sizes and counts are made to fit.
#[derive(Clone, Copy)]
pub(crate) enum Extent<'a> {
    Invocations([u64; 3]),
    Picture(&'a StandIns<'a>),
}

/// Makes the assignments, over stand-ins for all that the resources lack. Says what still has a stand-in.
pub(crate) fn complete(
    stages: &[&Module],
    extent: Extent<'_>,
    assignments: &[Assignment],
    resources: &mut Resources,
) -> Result<Vec<String>, String> {
    let (inputs, mut notes) = (Input::all(stages), Vec::new());
    let targets: Vec<_> = assignments.iter().map(|it| find(&inputs, &it.path)).collect::<Result<_, _>>()?;
    for input in inputs.iter().filter(|input| !is_given(input, resources)).collect::<Vec<_>>() {
        if let Some(initializer) = &input.initializer {
            input.slot.fill(resources, Layouts::default().bytes_of(&input.ty, initializer));
            continue;
        }
        let bytes = match extent {
            Extent::Picture(stand_ins) => {
                for_picture(input, stand_ins, input.slot.bytes(resources).map(std::mem::take))?
            }
            Extent::Invocations(counts) => for_compute(input, counts)?,
        };
        let own = || targets.iter().filter(|target| target.input.slot == input.slot);
        if !own().any(|target| target.is_whole) {
            notes
                .extend(describe(input, &bytes, &|member| own().all(|target| target.member != Some(member))));
        }
        input.slot.fill(resources, bytes);
    }
    for (assignment, target) in assignments.iter().zip(&targets) {
        target.input.slot.bytes(resources).map_or(Ok(()), |bytes| assignment.apply(target, bytes))?;
    }
    add_images_and_local_memory(stages, resources, &mut notes)?;
    Ok(notes)
}

fn is_given(input: &Input, resources: &mut Resources) -> bool {
    let argument = if let Slot::Buffer(binding) = input.slot { binding.as_argument() } else { None };
    input.slot.bytes(resources).is_some()
        || argument.is_some_and(|index| resources.arguments.contains_key(&index))
}

fn add_images_and_local_memory(
    stages: &[&Module],
    resources: &mut Resources,
    notes: &mut Vec<String>,
) -> Result<(), String> {
    for (global, binding) in descriptors(stages) {
        let Some(declared) = global.ty.without_arrays().as_image() else { continue };
        if !resources.images.contains_key(&binding) {
            let (image, description) = texture(&global.name, declared)?;
            if !resources.images.contains_key(&Binding { element: 0, ..binding }) {
                notes.push(format!(
                    "{} = {description}, {}x{}",
                    public_name(&global.name),
                    image.extent[0],
                    image.extent[1]
                ));
            }
            resources.images.insert(binding, image);
        }
    }
    let main = &stages[0].functions[&stages[0].entry_points[0].function];
    for (index, &param) in (0..).zip(&main.body.params) {
        if main.ty(param).as_pointer().is_some_and(|to| to.space == Space::Shared) {
            resources.arguments.entry(index).or_insert_with(|| {
                notes.push(format!("argument {index} = {LOCAL_BYTES} bytes of local memory"));
                Argument::Local(LOCAL_BYTES)
            });
        }
    }
    Ok(())
}

/// It goes over what another stage's declaration has put there. A run-time array has one element.
fn for_picture(input: &Input, stand_ins: &StandIns<'_>, earlier: Option<Vec<u8>>) -> Result<Vec<u8>, String> {
    let (mut layouts, name, earlier) = (Layouts::default(), &input.names[0], earlier.unwrap_or_default());
    let open = open_end(&mut layouts, &input.ty).map(|(start, stride, _)| start.saturating_add(stride));
    let size = open.unwrap_or(layouts.of(&input.ty).capacity());
    let mut bytes = zeros(size.max(earlier.len() as u64), name)?;
    bytes[..earlier.len()].copy_from_slice(&earlier);
    each_scalar(&mut layouts, Place::whole(name, &input.ty), size, &mut |place, n, at| {
        place
            .ty
            .scalar()
            .into_iter()
            .for_each(|it| put(&mut bytes, at, it, encode(it, stand_ins.component(place, n))));
    });
    Ok(bytes)
}

/// Each element of an array holds its own index, which is then a valid index into any other.
fn for_compute(input: &Input, counts: [u64; 3]) -> Result<Vec<u8>, String> {
    let (mut layouts, name) = (Layouts::default(), &input.names[0]);
    let total = counts.into_iter().fold(1, u64::saturating_mul);
    let size = match open_end(&mut layouts, &input.ty) {
        Some((start, stride, _)) => stride.saturating_mul(total.max(MIN_ELEMENTS)).saturating_add(start),
        None => layouts.of(&input.ty).capacity(),
    };
    let mut bytes = zeros(size, name)?;
    each_scalar(&mut layouts, Place::whole(name, &input.ty), size, &mut |place, n, at| {
        let Some(scalar) = place.ty.scalar() else { return };
        let named = |words: &[&str]| mentions(place.name, words);
        let value = match *place.ty {
            Type::Matrix { rows, .. } => u64::from(n % usize::from(rows) == n / usize::from(rows)),
            _ if let Some(element) = place.element => element,
            // Most likely a result, or a counter.
            _ if input.is_writable => 0,
            _ if named(&["offset", "bias", "base", "first", "start", "index", "counter", "mouse"]) => 0,
            _ if named(&["time"]) && !named(&["delta", "step"]) => 0,
            Type::Vector(..) if named(&["size", "resolution", "extent", "dim"]) => counts[n.min(2)],
            _ if named(&["width"]) => counts[0],
            _ if named(&["height"]) => counts[1],
            _ if scalar.is_int()
                && (named(&["count", "size", "num", "len"]) || place.name.eq_ignore_ascii_case("n")) =>
            {
                total
            }
            _ => 1,
        };
        put(&mut bytes, at, scalar, encode(scalar, value as f64));
    });
    Ok(bytes)
}

/// A line such as `params.count = 64` for the input, or for each of its members that is wanted.
fn describe(input: &Input, bytes: &[u8], is_wanted: &dyn Fn(usize) -> bool) -> Vec<String> {
    let (mut layouts, name) = (Layouts::default(), &input.names[0]);
    let Some(block) = input.ty.as_struct() else {
        return vec![format!("{name} = {}", summary(&mut layouts, Place::whole(name, &input.ty), bytes))];
    };
    let (layout, prefix) = (
        layouts.of(&input.ty),
        if input.names.len() > 1 || !block.is_block { format!("{name}.") } else { String::new() },
    );
    let members =
        block.members.iter().zip(layout.fields()).enumerate().filter(|&(index, _)| is_wanted(index));
    let lines = members.map(|(_, (member, field))| {
        let place =
            Place { start: field.offset, matrix: field.matrix, ..Place::whole(&member.name, &member.ty) };
        format!("{prefix}{} = {}", member.name, summary(&mut layouts, place, bytes))
    });
    lines.collect()
}

fn summary(layouts: &mut Layouts, place: Place<'_>, bytes: &[u8]) -> String {
    const SHOWN: usize = 4;
    let length =
        layouts.of(place.ty).elements(MatrixLayout::default()).filter(|_| place.ty.as_array().is_some());
    match length {
        Some((u64::MAX, stride)) => {
            let count = (bytes.len() as u64).saturating_sub(place.start) / stride.max(1);
            return if count == 1 {
                "1 element".into()
            } else {
                format!("{count} elements, each holding its index")
            };
        }
        _ if matches!(place.ty.without_arrays(), Type::Matrix { .. }) => {
            let mut is_identity = true;
            each_scalar(layouts, place, 0, &mut |place, n, at| {
                let Type::Matrix { scalar, rows, .. } = *place.ty else { return };
                let expected =
                    encode(scalar, f64::from(n % usize::from(rows) == n / usize::from(rows))).to_le_bytes();
                is_identity &= bytes[at as usize..].starts_with(&expected[..scalar_size(scalar) as usize]);
            });
            return if is_identity { "the identity" } else { "the camera's" }.into();
        }
        _ => {}
    }
    let mut numbers = Vec::new();
    each_scalar(layouts, place, 0, &mut |place, _, at| {
        let Some(scalar) = place.ty.scalar().filter(|_| numbers.len() <= SHOWN) else { return };
        let bits = bytes
            .get(at as usize..)
            .and_then(|rest| rest.get(..scalar_size(scalar) as usize))
            .map_or(0, little_endian);
        numbers.push(if scalar.is_fractional() {
            scalar.decode_float(bits).to_string()
        } else {
            bits.to_string()
        });
    });
    if let Some(more) = numbers.get_mut(SHOWN) {
        *more = "...".into();
    }
    numbers.join(", ")
}
