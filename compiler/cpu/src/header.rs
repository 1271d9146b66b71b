//! The C header of an object file. It is C11 and C++11, and asserts every offset that the code relies on.

use std::fmt::Write;

use lanescope_ir::layout::{Layouts, MatrixLayout};
use lanescope_ir::{Scalar, Space, Stage, Type, public_name};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::Object;
use crate::interface::{Interface, Slot, Source, image_format};

const COMMON: &str = include_str!("common.h");

/// The words of C and C++, and the lower-case macros of their libraries, that a shader may use as names.
const RESERVED: &str = "alignas alignof and and_eq asm assert auto bitand bitor bool break case catch char char8_t \
    char16_t char32_t class co_await co_return co_yield compl complex concept const const_cast consteval constexpr \
    constinit continue decltype default delete do double dynamic_cast else enum errno explicit export extern false \
    float for friend goto if inline int int8_t int16_t int32_t int64_t linux long mutable namespace new noexcept not \
    not_eq nullptr offsetof operator or or_eq private protected public register reinterpret_cast requires restrict \
    return short signed size_t sizeof static static_assert static_cast stderr stdin stdout struct switch template this \
    thread_local throw true try typedef typeid typename typeof uint8_t uint16_t uint32_t uint64_t union unix unsigned \
    using virtual void volatile wchar_t while xor xor_eq NULL";

/// A name that C takes.
pub fn identifier(name: &str) -> String {
    let plain: String = name.chars().map(|c| if c.is_ascii_alphanumeric() { c } else { '_' }).collect();
    match plain.starts_with(|c: char| c.is_ascii_alphabetic()) {
        true if RESERVED.split(' ').any(|word| word == plain) => plain + "_",
        true => plain,
        false => format!("n{plain}"),
    }
}

/// The names in one of C's scopes.
#[derive(Default)]
struct Names(FxHashSet<String>);

impl Names {
    fn add(&mut self, wanted: &str) -> String {
        let wanted = identifier(wanted);
        let numbered = (2..).map(|n| format!("{wanted}_{n}"));
        let free = [wanted.clone()].into_iter().chain(numbered).find(|name| self.0.insert(name.clone()));
        free.expect("there are numbers enough")
    }
}

pub(crate) struct Header {
    text: String,
    names: Names,
    layouts: Layouts,
    /// By the type, and the size that it is padded to.
    structures: FxHashMap<(Type, u64), String>,
    prefix: String,
}

/// A C type: its name, the dimensions that follow a declarator, and its size.
struct Declared(String, String, u64);

fn scalar_name(scalar: Scalar) -> String {
    match scalar {
        Scalar::F32 => "float".into(),
        Scalar::F64 => "double".into(),
        Scalar::BOOL => "uint32_t".into(),
        _ => format!("{}int{}_t", if scalar.is_signed() { "" } else { "u" }, scalar.bits.max(8)),
    }
}

fn string_literal(text: &str) -> String {
    let escape = |byte: u8| match byte {
        b' '..=b'~' if !b"\"\\?".contains(&byte) => char::from(byte).to_string(),
        _ => format!("\\{byte:03o}"),
    };
    format!("\"{}\"", text.bytes().map(escape).collect::<String>())
}

impl Header {
    pub(crate) fn new(name: &str) -> Header {
        let text = format!(
            "{}\n#ifndef LANESCOPE_{name}_H\n#define LANESCOPE_{name}_H\n\n{COMMON}",
            Object::HEADER_START
        );
        let (names, layouts, structures, prefix) = Default::default();
        Header { text, names, layouts, structures, prefix }
    }

    pub(crate) fn finish(self) -> String {
        self.text + "\n#ifdef __cplusplus\n}\n#endif\n#endif\n"
    }

    /// Declares an entry point, and gives the name of its function.
    pub(crate) fn add(&mut self, prefix: &str, interface: &Interface, subgroup_size: u32) -> String {
        self.prefix = self.names.add(prefix);
        let (mut names, mut members, mut offsets) = (Names::default(), String::new(), Vec::new());
        for slot in &interface.slots {
            let (name, (ty, note)) = (names.add(public_name(&slot.name)), self.slot(slot));
            let ty = if slot.is_array {
                format!("struct {{ const {ty} *elements; uint64_t count; }}")
            } else {
                ty
            };
            _ = writeln!(members, "    {ty} {name}; /* {note} */");
            offsets.push((name, slot.offset));
        }
        let [bindings, dispatch, workgroups] = ["bindings", "dispatch", "workgroups"]
            .map(|name| self.names.add(&format!("{}_{name}", self.prefix)));
        self.define(&bindings, &members, &offsets);

        let (prefix, [x, y, z]) = (&self.prefix, interface.workgroup_size);
        let (meaning, count) = match interface.stage {
            Stage::Vertex => (
                "the number of vertices, and the instance",
                format!("(groups[0] + UINT64_C({})) / {x}", x - 1),
            ),
            Stage::Fragment => (
                "the width and the height in pixels",
                format!(
                    "(groups[0] + UINT64_C({})) / {} * ((groups[1] + UINT64_C(1)) / 2)",
                    x / 2 - 1,
                    x / 2
                ),
            ),
            _ => ("the workgroups along each axis", "(uint64_t)groups[0] * groups[1] * groups[2]".into()),
        };
        if !interface.prints.is_empty() {
            let formats: Vec<_> =
                interface.prints.iter().map(|print| string_literal(&print.format)).collect();
            _ = writeln!(self.text, "\n#define {prefix}_formats {{{}}}", formats.join(", "));
        }
        _ = write!(
            self.text,
            "
enum {{ {prefix}_size_x = {x}, {prefix}_size_y = {y}, {prefix}_size_z = {z}, {prefix}_subgroup_size = {subgroup_size} }};

/* `groups` is {meaning}. */
static inline uint64_t {workgroups}(const uint32_t groups[3]) {{ return {count}; }}

/* Runs `count` of those workgroups, from `first`. Threads may run different ones at once.
   Gives 0, or 1 if there is no memory. */
int {dispatch}(const {bindings} *bindings, const uint32_t groups[3], uint64_t first, uint64_t count);
"
        );
        dispatch
    }

    fn define(&mut self, name: &str, members: &str, offsets: &[(String, u64)]) {
        let members = if members.is_empty() { "    uint8_t unused;\n" } else { members };
        _ = writeln!(self.text, "\ntypedef struct {name} {{\n{members}}} {name};");
        for (member, offset) in offsets {
            _ = writeln!(self.text, "LANESCOPE_OFFSET({name}, {member}, {offset});");
        }
    }

    /// The type of one descriptor, and a comment.
    fn slot(&mut self, slot: &Slot) -> (String, String) {
        let at = |binding: lanescope_resources::Binding| {
            format!("set {}, binding {}", binding.set, binding.binding)
        };
        let space = slot.ty.as_pointer().map(|to| to.space);
        let note = match slot.source {
            Source::Image(binding) => {
                let format = slot.ty.as_image().map(image_format).map(|format| format!(", {format:?}"));
                return ("lanescope_image".into(), at(binding) + &format.unwrap_or_default());
            }
            Source::Sampler(binding) => return ("lanescope_sampler".into(), at(binding)),
            Source::Launch => return ("lanescope_launch".into(), "may be zeros".into()),
            Source::Printer => return ("lanescope_printer".into(), "may be null".into()),
            Source::Buffer(binding) => at(binding),
            Source::PushConstants => "push constants".into(),
            Source::Argument(index) if space == Some(Space::Shared) => {
                format!("argument {index}: only the size counts")
            }
            Source::Argument(index) => format!("argument {index}"),
            Source::Input(_) => "input, for each invocation".into(),
            Source::Output(_) => "output, for each invocation".into(),
            Source::Uniform | Source::Regions | Source::Steps => "uniform".into(),
        };
        let ty = slot.ty.as_pointer().map_or(&slot.ty, |to| &to.pointee);
        let is_block = matches!(slot.source, Source::Buffer(_) | Source::PushConstants);
        let size = if is_block { 0 } else { self.layouts.of(ty).size };
        let Declared(name, dimensions, _) = self.declare(ty, MatrixLayout::default(), size);
        let data = if dimensions.is_empty() { "*data".into() } else { format!("(*data){dimensions}") };
        let buffer = self.names.add(&format!("{}_{}_buffer", self.prefix, public_name(&slot.name)));
        _ = writeln!(self.text, "\ntypedef struct {{ {name} {data}; uint64_t bytes; }} {buffer};");
        (buffer, note)
    }

    /// A type that takes `padded` bytes, if that is more than it needs.
    fn declare(&mut self, ty: &Type, matrix: MatrixLayout, padded: u64) -> Declared {
        let layout = self.layouts.of(ty);
        let plain = match ty {
            Type::Struct(_) => return self.structure(ty, padded),
            Type::Array(array) => {
                let (count, stride) = layout.elements(matrix).unwrap_or_default();
                let Declared(name, inner, _) = self.declare(&array.element, matrix, stride);
                let length =
                    if count == u64::MAX { "LANESCOPE_ANY_LENGTH".into() } else { count.to_string() };
                Declared(
                    name,
                    format!("[{length}]{inner}"),
                    if count == u64::MAX { 0 } else { count * stride },
                )
            }
            &Type::Matrix { scalar, columns, rows } => {
                let bytes = u64::from(scalar.bits / 8);
                let (column_step, row_step) = matrix.steps(bytes, rows.into());
                let (count, step) =
                    if row_step > column_step { (rows, row_step) } else { (columns, column_step) };
                Declared(scalar_name(scalar), format!("[{count}][{}]", step / bytes), u64::from(count) * step)
            }
            &Type::Scalar(scalar) | &Type::Vector(scalar, _) => {
                let bytes = layout.extent(MatrixLayout::default()) / ty.components() as u64;
                let count = (padded / bytes.max(1)).max(ty.components() as u64);
                Declared(
                    scalar_name(scalar),
                    if count == 1 { String::new() } else { format!("[{count}]") },
                    count * bytes,
                )
            }
            _ => Declared("uint8_t".into(), String::new(), 1),
        };
        if plain.2 >= padded {
            return plain;
        }
        let name = self.names.add(&format!("{}_padded", self.prefix));
        self.define(
            &name,
            &format!("    {} value{};\n    uint8_t padding[{}];\n", plain.0, plain.1, padded - plain.2),
            &[],
        );
        Declared(name, String::new(), padded)
    }

    fn structure(&mut self, ty: &Type, padded: u64) -> Declared {
        let (layout, structure) = (self.layouts.of(ty), ty.as_struct().expect("it is a structure"));
        let mut parts: Vec<_> = structure.members.iter().zip(layout.fields()).collect();
        parts.sort_by_key(|(_, field)| field.offset);
        let (mut names, mut members, mut offsets, mut end) = (Names::default(), String::new(), Vec::new(), 0);
        let key = (ty.clone(), padded);
        if let Some(name) = self.structures.get(&key) {
            return Declared(name.clone(), String::new(), padded.max(layout.extent(MatrixLayout::default())));
        }
        let pad = |members: &mut String, names: &mut Names, bytes: u64| {
            if bytes > 0 {
                _ = writeln!(members, "    uint8_t {}[{bytes}];", names.add("padding"));
            }
        };
        for (n, (member, field)) in parts.iter().enumerate() {
            let room = parts.get(n + 1).map_or(padded, |next| next.1.offset).saturating_sub(field.offset);
            // A structure gets its tail spelt out, so that its size in C is known.
            let own = if member.ty.as_struct().is_some() { field.layout.size.min(room) } else { 0 };
            let Declared(mut c_type, mut dimensions, mut size) = self.declare(&member.ty, field.matrix, own);
            if size > room && (n + 1 < parts.len() || padded > 0) {
                // The next member lies in this one's padding, which C cannot say.
                (c_type, dimensions, size) = ("uint8_t".into(), format!("[{}]", room.max(1)), room);
            }
            pad(&mut members, &mut names, field.offset.saturating_sub(end));
            let name = names.add(public_name(&member.name));
            _ = writeln!(members, "    {c_type} {name}{dimensions};");
            offsets.push((name, field.offset));
            end = field.offset + size;
        }
        pad(&mut members, &mut names, padded.saturating_sub(end));
        let name = self.names.add(&format!("{}_{}", self.prefix, public_name(&structure.name)));
        self.define(&name, &members, &offsets);
        self.structures.insert(key, name.clone());
        Declared(name, String::new(), end.max(padded))
    }
}
