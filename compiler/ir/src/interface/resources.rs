//! Uniforms and resources that the application cannot satisfy: two kinds at one binding, and one that
//! two stages of a pipeline declare differently.
//!
//! Vulkan asks this only of what is statically used, and usage is worked out only where there is a clash.

use std::collections::BTreeMap;
use std::ops::Range;

use lanescope_source::{Code, Diagnostic, Span};

use super::stage::{Mismatch, StageInterface};
use crate::layout::{Field, Layouts};
use crate::{Decoration, Dim, Global, Length, Member, Name, Space, StructType, Type, public_name};

/// So many resources are compared at one binding, which keeps the work linear.
const MAX_ALIASES: usize = 64;

#[derive(Clone, Copy)]
struct Resource<'a> {
    owner: &'a StageInterface<'a>,
    global: &'a Global,
    span: Span,
}

/// What makes two declarations the same resource.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Key {
    /// With the set.
    Binding(u32, u32),
    PushConstants,
    /// Of a block, or of a uniform outside any.
    Name(bool, Name),
}

impl Resource<'_> {
    fn block(&self) -> Option<&StructType> {
        self.global.ty.without_arrays().as_struct().filter(|block| block.is_block)
    }

    /// It is empty in a module whose names have been stripped.
    fn name(&self) -> &str {
        public_name(self.block().map_or(&self.global.name, |block| &block.name))
    }

    /// Its name as the subject of a sentence.
    fn subject(&self) -> String {
        match self.name() {
            "" => "a resource with no name".into(),
            name => format!("`{name}`"),
        }
    }

    fn binding(&self) -> Option<Key> {
        let number = |kind| self.global.decorations.get(kind);
        match self.global.space {
            Space::PushConstant => Some(Key::PushConstants),
            _ => Some(Key::Binding(
                number(Decoration::DescriptorSet).unwrap_or(0),
                number(Decoration::Binding)?,
            )),
        }
    }

    /// The kind of descriptor that it needs. A texture and a sampler can share a combined one.
    fn kind(&self) -> &'static str {
        match (self.global.space, self.global.ty.without_arrays()) {
            (Space::Uniform, _) => "a uniform buffer",
            (Space::Storage, _) => "a storage buffer",
            (Space::PushConstant, _) => "push constants",
            (_, Type::Image(image) | Type::SampledImage(image)) => match (image.dim, image.storage) {
                (Dim::Subpass, _) => "an input attachment",
                (Dim::Buffer, true) => "a storage texel buffer",
                (Dim::Buffer, false) => "a uniform texel buffer",
                (_, true) => "a storage image",
                (_, false) => "a texture or sampler",
            },
            (_, Type::Sampler { .. }) => "a texture or sampler",
            _ => "an acceleration structure",
        }
    }

    /// An array with no size is the usual form of mutable descriptors, whose elements differ in kind.
    fn needs_another_kind_than(&self, other: &Resource<'_>) -> bool {
        let is_open =
            |it: &Resource<'_>| it.global.ty.as_array().is_some_and(|array| array.length == Length::Runtime);
        self.kind() != other.kind() && !(is_open(self) && is_open(other))
    }

    fn is_used(&self, member: Option<u32>) -> bool {
        (self.owner.is_used)(&self.global.name, member)
    }
}

fn resources<'a>(owner: &'a StageInterface<'a>) -> impl Iterator<Item = Resource<'a>> {
    let all = owner.globals.iter().map(move |(global, span)| Resource { owner, global, span: *span });
    all.filter(|it| {
        matches!(it.global.space, Space::Uniform | Space::Storage | Space::Handle | Space::PushConstant)
    })
}

fn grouped<'a>(
    all: impl Iterator<Item = Resource<'a>>,
    key: impl Fn(&Resource<'a>) -> Option<Key>,
) -> BTreeMap<Key, Vec<Resource<'a>>> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for (key, resource) in all.filter_map(|resource| Some((key(&resource)?, resource))) {
        let group = groups.entry(key).or_default();
        group.extend((group.len() < MAX_ALIASES).then_some(resource));
    }
    groups
}

/// A warning for each resource whose binding an earlier one needs for something else.
pub fn binding_clashes(interface: &StageInterface<'_>) -> Vec<Diagnostic> {
    // OpenGL numbers each kind apart, but a texture unit serves only one type of sampler.
    let describe = |one: &Resource<'_>, other: &Resource<'_>| match [one, other]
        .map(|it| it.global.ty.without_arrays())
    {
        _ if interface.is_vulkan => {
            one.needs_another_kind_than(other).then(|| [one, other].map(|it| it.kind().to_owned()))
        }
        types @ [Type::SampledImage(_), Type::SampledImage(_)] if types[0] != types[1] => {
            Some(types.map(|ty| format!("a `{}`", (interface.spell)(ty))))
        }
        _ => None,
    };
    let mut warnings = Vec::new();
    for group in grouped(resources(interface), Resource::binding).values() {
        for (index, later) in group.iter().enumerate() {
            warnings.extend(group[..index].iter().find_map(|earlier| {
                let [own, other] =
                    describe(later, earlier).filter(|_| later.is_used(None) && earlier.is_used(None))?;
                let message = format!(
                    "{} is {own}, and {} at the same binding is {other}",
                    later.subject(),
                    earlier.subject()
                );
                Some(
                    Diagnostic::warning(Code::BindingClash, later.span, message)
                        .with_label(earlier.span, "the other one"),
                )
            }));
        }
    }
    warnings
}

/// A warning for each uniform or resource of `own` that another stage of its pipeline declares differently.
/// `other_name` is a phrase for that stage within a sentence.
pub fn unmatched_resources(
    own: &StageInterface<'_>,
    other: &StageInterface<'_>,
    other_name: &str,
) -> Vec<Mismatch> {
    let is_vulkan = own.is_vulkan && other.is_vulkan;
    let key = |it: &Resource<'_>| match is_vulkan {
        true => it.binding(),
        false => (!it.name().is_empty()).then(|| Key::Name(it.block().is_some(), it.name().into())),
    };
    let theirs = grouped(resources(other), key);
    let mismatch = |own: Resource<'_>| {
        let counterparts = theirs.get(&key(&own)?)?;
        let compare = |its: &Resource<'_>| match is_vulkan {
            true => vulkan_difference(&own, its),
            false => opengl_difference(&own, its),
        };
        // Several views of one binding are deliberate, so it is enough that one fits.
        let [here, there] = counterparts.iter().map(compare).collect::<Option<Vec<_>>>()?.swap_remove(0);
        let message = format!("{} {here}, and in {other_name} it {there}", own.subject());
        Some(Mismatch {
            warning: Diagnostic::warning(Code::StageMismatch, own.span, message),
            counterpart: Some((counterparts[0].span, "the other declaration")),
        })
    };
    resources(own).filter_map(mismatch).collect()
}

/// What each of two declarations says, as the rest of a sentence that starts with its name.
type Difference = [String; 2];

/// OpenGL links by name, and wants the same declaration whether or not it is used.
fn opengl_difference(own: &Resource<'_>, other: &Resource<'_>) -> Option<Difference> {
    let pair = [own, other];
    let structures = pair.map(|it| it.global.ty.without_arrays().as_struct());
    if let [Some(ours), Some(theirs)] = structures {
        let differs = |&index: &usize| match (ours.members.get(index), theirs.members.get(index)) {
            (Some(one), Some(other)) => one.name != other.name || !is_laid_out_alike(one, other),
            _ => true,
        };
        if let Some(index) = (0..ours.members.len().max(theirs.members.len())).find(differs) {
            let describe = |member| describe_member(member, own.owner.spell);
            return Some(
                [ours, theirs].map(|it| it.members.get(index).map_or("ends sooner".into(), describe)),
            );
        }
    }
    if !is_same_type(&own.global.ty, &other.global.ty) {
        return Some(pair.map(|it| format!("is a `{}`", (own.owner.spell)(&it.global.ty))));
    }
    [(Decoration::Binding, "binding"), (Decoration::Location, "location")].into_iter().find_map(
        |(kind, word)| {
            let numbers = [own.global.decorations.get(kind)?, other.global.decorations.get(kind)?];
            (numbers[0] != numbers[1]).then(|| numbers.map(|number| format!("has the {word} {number}")))
        },
    )
}

/// In Vulkan a stage may declare only the members that it needs, under any names.
fn vulkan_difference(own: &Resource<'_>, other: &Resource<'_>) -> Option<Difference> {
    let are_used = || own.is_used(None) && other.is_used(None);
    if own.needs_another_kind_than(other) {
        return are_used().then(|| [own, other].map(|it| format!("is {}", it.kind())));
    }
    let [ours, theirs] = [own, other].map(placed_members);
    if ours.is_empty() {
        let shape = |it: &Resource<'_>| {
            let image = it.global.ty.as_image()?;
            Some((image.dim, image.arrayed, image.multisampled, image.scalar.kind))
        };
        let differs = shape(own)? != shape(other)? && are_used();
        return differs
            .then(|| [own, other].map(|it| format!("is a `{}`", (own.owner.spell)(&it.global.ty))));
    }
    let named = theirs.iter().filter(|its| !its.member.name.is_empty());
    let by_name: BTreeMap<_, _> = named.map(|its| (&its.member.name, its)).collect();
    ours.iter().find_map(|one| {
        let after = theirs.partition_point(|its| its.bytes.end <= one.bytes.start);
        let overlapping = theirs[after..].iter().take_while(|its| its.bytes.start < one.bytes.end);
        let mut rivals = by_name.get(&one.member.name).copied().into_iter().chain(overlapping);
        let clash = |its: &PlacedMember<'_>| {
            let is_read = || own.is_used(Some(one.index)) || other.is_used(Some(its.index));
            let members = differing_members(one.member, its.member).filter(|_| are_used() && is_read())?;
            Some(members.map(|member| describe_member(member, own.owner.spell)))
        };
        rivals.find_map(clash)
    })
}

/// Two members that are laid out differently, or the first such pair within them. One structure may end before the
/// other, since HLSL's compilers put all that a block holds in one.
fn differing_members<'a>(one: &'a Member, other: &'a Member) -> Option<[&'a Member; 2]> {
    let offset = |member: &Member| member.decorations.get(Decoration::Offset);
    match one.ty.as_struct().zip(other.ty.as_struct()) {
        _ if is_padding(&one.name) || is_padding(&other.name) => None,
        Some((ours, theirs)) if offset(one) == offset(other) => {
            // After padding, members of the same index need not be at the same place.
            let pairs = ours.members.iter().zip(&theirs.members);
            let mut aligned =
                pairs.take_while(|(one, other)| !is_padding(&one.name) && !is_padding(&other.name));
            aligned.find_map(|(one, other)| differing_members(one, other))
        }
        _ => (!is_laid_out_alike(one, other)).then_some([one, other]),
    }
}

struct PlacedMember<'a> {
    index: u32,
    member: &'a Member,
    bytes: Range<u64>,
}

/// In the order of their offsets.
fn placed_members<'a>(resource: &'a Resource<'_>) -> Vec<PlacedMember<'a>> {
    let Some(block) = resource.block() else { return Vec::new() };
    let layout = Layouts::default().of(resource.global.ty.without_arrays());
    let place = |((index, member), field): ((u32, &'a Member), &Field)| PlacedMember {
        index,
        member,
        bytes: field.offset..field.offset + field.layout.extent(field.matrix).max(1),
    };
    let mut members: Vec<_> = (0..).zip(&block.members).zip(layout.fields()).map(place).collect();
    members.sort_by_key(|it| it.bytes.start);
    members
}

/// Whether a member is named as one that only holds another stage's place.
fn is_padding(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    ["pad", "unused", "dummy", "reserved"].iter().any(|word| name.contains(word))
}

fn describe_member(member: &Member, spell: fn(&Type) -> String) -> String {
    let order = if member.decorations.has(Decoration::RowMajor) { "row_major " } else { "" };
    let offset = member.decorations.get(Decoration::Offset).map(|offset| format!(" at offset {offset}"));
    let declaration = format!("{order}{} {}", spell(&member.ty), member.name);
    format!("has `{}`{}", declaration.trim_end(), offset.unwrap_or_default())
}

fn is_laid_out_alike(one: &Member, other: &Member) -> bool {
    one.decorations.get(Decoration::Offset) == other.decorations.get(Decoration::Offset)
        && one.decorations.has(Decoration::RowMajor) == other.decorations.has(Decoration::RowMajor)
        && is_same_type(&one.ty, &other.ty)
}

/// Whatever structures are called. A length that is left open fits any other.
fn is_same_type(one: &Type, other: &Type) -> bool {
    match (one, other) {
        (Type::Array(one), Type::Array(other)) => {
            !matches!((&one.length, &other.length), (Length::Fixed(m), Length::Fixed(n)) if m != n)
                && one.stride == other.stride
                && is_same_type(&one.element, &other.element)
        }
        (Type::Struct(one), Type::Struct(other)) => {
            one.members.len() == other.members.len()
                && one.members.iter().zip(&other.members).all(|(one, other)| is_laid_out_alike(one, other))
        }
        _ => one == other,
    }
}
