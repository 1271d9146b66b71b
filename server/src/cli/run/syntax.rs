//! The values that the options of `lanescope run` take.

use std::path::Path;

use lanescope_run::{Binding, Filter, Sampler, Wrap};

/// The most that `--buffer` makes of zeros.
const MAX_ZEROS: usize = 1 << 31;
/// Along each side of a picture.
const MAX_PIXELS: u32 = 8192;

/// A buffer, by its binding or by a name in the source.
#[derive(Clone)]
pub(super) enum Named {
    Binding(Binding),
    Path(String),
}

pub(super) fn named(text: &str) -> Result<Named, String> {
    match text.starts_with(|first: char| first.is_alphabetic() || first == '_') {
        true => Ok(Named::Path(text.into())),
        false => binding(text).map(Named::Binding),
    }
}

/// One to three numbers; those left out are `rest`.
pub(super) fn triple(text: &str, separator: char, rest: u32) -> Result<[u32; 3], String> {
    let numbers =
        text.split(separator).map(|number| number.trim().parse().ok()).collect::<Option<Vec<u32>>>();
    let numbers = numbers.filter(|numbers| numbers.len() <= 3);
    let numbers =
        numbers.ok_or_else(|| format!("expected one to three numbers with `{separator}` between them"))?;
    Ok(std::array::from_fn(|axis| numbers.get(axis).copied().unwrap_or(rest)))
}

pub(super) fn size(text: &str) -> Result<[u32; 3], String> {
    match triple(text, 'x', 0)? {
        [width @ 1..=MAX_PIXELS, height @ 1..=MAX_PIXELS, 0] => Ok([width, height, 1]),
        _ => Err(format!("expected a width and a height, of 1 to {MAX_PIXELS}")),
    }
}

fn binding(text: &str) -> Result<Binding, String> {
    match text.split('.').map(|number| number.parse().ok()).collect::<Option<Vec<u32>>>().as_deref() {
        Some(&[index]) => Ok(Binding::argument(index)),
        Some(&[set, binding]) => Ok(Binding::new(set, binding)),
        Some(&[set, binding, element]) => Ok(Binding { set, binding, element }),
        _ => Err(
            "expected SET.BINDING, SET.BINDING.ELEMENT in an array of descriptors, or a kernel's argument"
                .into(),
        ),
    }
}

pub(super) fn assignment(text: &str) -> Result<(Binding, String), String> {
    let (name, value) = text.split_once('=').ok_or("expected SET.BINDING, `=` and a value")?;
    Ok((binding(name)?, value.to_owned()))
}

pub(super) fn sampler(text: &str) -> Result<(Binding, Sampler), String> {
    let ((binding, words), mut sampler) = (assignment(text)?, Sampler::default());
    for word in words.split(',') {
        match word {
            "linear" => sampler.filter = Filter::Linear,
            "nearest" => sampler.filter = Filter::Nearest,
            "repeat" => sampler.wrap = Wrap::Repeat,
            "mirror" => sampler.wrap = Wrap::Mirror,
            "clamp" => sampler.wrap = Wrap::Clamp,
            "border" => sampler.wrap = Wrap::Border,
            _ => {
                return Err(format!("`{word}` is none of linear, nearest, repeat, mirror, clamp and border"));
            }
        }
    }
    Ok((binding, sampler))
}

pub(super) fn read(path: impl AsRef<Path>) -> Result<Vec<u8>, String> {
    std::fs::read(&path).map_err(|error| format!("cannot read `{}`: {error}", path.as_ref().display()))
}

pub(super) fn buffer(source: &str) -> Result<Vec<u8>, String> {
    match source.strip_prefix("zero:").map(str::parse) {
        Some(Ok(size @ ..=MAX_ZEROS)) => Ok(vec![0; size]),
        Some(_) => Err(format!("`{source}` needs a number of bytes, up to {MAX_ZEROS}")),
        None => read(source),
    }
}
