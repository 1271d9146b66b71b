//! `--set NAME=VALUE`: finding what a name stands for, and writing values there.

use std::str::FromStr;

use lanescope_driver::unknown;
use lanescope_ir::layout::{Kind, Layouts, MatrixLayout};
use lanescope_ir::{Module, Type};
use lanescope_resources::Binding;

use super::values::Values;
use super::walk::{Place, each_scalar, put};
use super::{Input, Slot, zeros};

/// Values for a uniform, a buffer or a part of one.
#[derive(Clone, Debug)]
pub struct Assignment {
    /// Such as `lights[2].colour`.
    pub(super) path: String,
    values: Values,
    /// Of a run-time array.
    length: Option<u64>,
}

impl FromStr for Assignment {
    type Err = String;

    fn from_str(text: &str) -> Result<Assignment, String> {
        let (path, value) = text.split_once('=').ok_or("expected a name, `=` and a value")?;
        let (values, length) = Values::parse(value.trim())?;
        if values.count() == Some(0) {
            return Err("expected at least one value".into());
        }
        Ok(Assignment { path: path.trim().into(), values, length })
    }
}

impl Assignment {
    /// Whether one of the stages has what it names.
    pub(crate) fn has_target(&self, stages: &[&Module]) -> bool {
        find(&Input::all(stages), &self.path).is_ok()
    }
}

/// What a path names.
pub(super) struct Target<'a> {
    pub input: &'a Input,
    /// The member of the input that it is all of, if it is not the input or less than a member.
    pub member: Option<usize>,
    pub is_whole: bool,
    ty: Type,
    start: u64,
    matrix: MatrixLayout,
}

fn member_index(ty: &Type, name: &str) -> Option<usize> {
    ty.as_struct()?.members.iter().position(|member| member.name == name)
}

/// A path starts with a block's instance or type, or with a member that only one block has.
pub(super) fn find<'a>(inputs: &'a [Input], path: &str) -> Result<Target<'a>, String> {
    let mut steps = path.split(['.', '[']).map(|step| step.trim_end_matches(']').trim()).peekable();
    let first = steps.peek().copied().unwrap_or_default();
    let second = steps.clone().nth(1).unwrap_or_default();
    let mut named = inputs.iter().filter(|input| input.names.iter().any(|name| name == first));
    // A buffer of WGSL or Slang has one name for its block and for that block's only member.
    let is_not_a_member = |input: &&Input| second.is_empty() || member_index(&input.ty, first).is_none();
    let named =
        named.clone().find(|input| member_index(&input.ty, second).is_some()).or(named.find(is_not_a_member));
    let mut holders: Vec<_> =
        inputs.iter().filter(|input| member_index(&input.ty, first).is_some()).collect();
    if holders.iter().all(|input| input.slot == holders[0].slot) {
        holders.truncate(1);
    }
    let input = match (named, &holders[..]) {
        (Some(input), _) => steps.next().map_or(input, |_| input),
        (None, &[input]) => input,
        (None, []) => {
            let members =
                inputs.iter().filter_map(|input| input.ty.as_struct()).flat_map(|block| &block.members);
            let names =
                inputs.iter().filter_map(|input| input.names.first()).chain(members.map(|it| &it.name));
            return Err(unknown("input", first, names));
        }
        (None, several) => {
            let choices: Vec<_> =
                several.iter().map(|input| format!("`{}.{first}`", input.names[0])).collect();
            return Err(format!("`{first}` may be {}", choices.join(" or ")));
        }
    };
    let mut target = Target {
        input,
        member: None,
        is_whole: true,
        ty: input.ty.clone(),
        start: 0,
        matrix: MatrixLayout::default(),
    };
    for step in steps {
        let component = || {
            matches!(target.ty, Type::Vector(..))
                .then(|| ["xyzw", "rgba"].iter().find_map(|set| set.find(step)))?
        };
        let member = member_index(&target.ty, step);
        let index = member.or_else(|| step.parse().ok().filter(|_| target.ty.as_struct().is_none()));
        let part = index.or_else(|| component().filter(|_| step.len() == 1)).and_then(|index| {
            let place = Layouts::default().of(&target.ty).part(target.matrix, index as u64)?;
            Some((target.ty.part(index.try_into().ok()?)?, place))
        });
        let (ty, (offset, matrix)) =
            part.ok_or_else(|| format!("`{path}` names nothing, as there is no `{step}` there"))?;
        let (member, start) = (member.filter(|_| target.is_whole), target.start.saturating_add(offset));
        target = Target { input, member, is_whole: false, ty, start, matrix };
    }
    Ok(target)
}

/// The buffer that a path is in, and the path from that buffer's members on.
pub(crate) fn binding_of(stages: &[&Module], path: &str) -> Result<(Binding, String), String> {
    let inputs = Input::all(stages);
    let input = find(&inputs, path)?.input;
    let Slot::Buffer(binding) = input.slot else { return Err(format!("`{path}` is not in a buffer")) };
    let within = path.split_once('.').unwrap_or((path, ""));
    let is_block = input.ty.as_struct().is_some() && input.names.iter().any(|name| name == within.0);
    Ok((binding, if is_block { within.1 } else { path }.into()))
}

/// Where the run-time array at the end of a type starts, its stride, and the scalars in an element.
pub(super) fn open_end(layouts: &mut Layouts, ty: &Type) -> Option<(u64, u64, usize)> {
    let layout = layouts.of(ty);
    let (start, last) = layout.fields().last().map_or((0, &layout), |field| (field.offset, &field.layout));
    let Kind::Array { element, stride, length: None } = &last.kind else { return None };
    Some((start, *stride, element.words))
}

impl Assignment {
    /// A run-time array gets the length that is asked for, or else that of the values if they have one.
    pub(super) fn apply(&self, target: &Target<'_>, bytes: &mut Vec<u8>) -> Result<(), String> {
        let (mut layouts, mut values, path) = (Layouts::default(), self.values.clone(), &self.path);
        let layout = layouts.of(&target.ty);
        let least = target.start.saturating_add(layout.extent(target.matrix)).max(bytes.len() as u64);
        let size = match (open_end(&mut layouts, &target.ty), self.length) {
            (Some((start, stride, scalars)), length) => {
                let listed =
                    values.count().map(|count| count.saturating_sub(layout.words).div_ceil(scalars.max(1)));
                let length = length.or(listed.map(|count| count as u64));
                length.map_or(least, |length| {
                    length.saturating_mul(stride).saturating_add(target.start + start)
                })
            }
            (None, Some(_)) => return Err(format!("`{path}` has a fixed size, so it takes no length")),
            (None, None) => least,
        };
        let mut resized = zeros(size, path)?;
        resized.iter_mut().zip(&*bytes).for_each(|(to, from)| *to = *from);

        let is_one_number = matches!(&values, Values::Typed(words) if words.len() == 1);
        let (mut count, mut outcome) = (0, Ok(()));
        let place = Place { start: target.start, matrix: target.matrix, ..Place::whole(path, &target.ty) };
        each_scalar(&mut layouts, place, size, &mut |place, n, at| {
            let Some(scalar) = place.ty.scalar() else { return };
            let is_off_diagonal = matches!(*place.ty, Type::Matrix { rows, .. } if n % usize::from(rows) != n / usize::from(rows));
            match values.get(count, scalar) {
                Ok(bits) => {
                    put(&mut resized, at, scalar, if is_one_number && is_off_diagonal { 0 } else { bits })
                }
                Err(fault) => outcome = Err(format!("{fault}, as `{path}` needs")),
            }
            count += 1;
        });
        *bytes = resized;
        match values.count() {
            Some(given) if given != count && (given > count || self.length.is_none()) => {
                Err(format!("`{path}` has {count} numbers, and {given} are given"))
            }
            _ => outcome,
        }
    }
}
