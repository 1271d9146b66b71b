//! The values that the options of `lanescope run` take.

use std::path::Path;

use lanescope_run::{Binding, Border, Compare, Filter, Sampler, Wrap};

/// The most that `--buffer` makes of zeros.
const MAX_ZEROS: usize = 1 << 31;
/// Along each side of a picture.
const MAX_PIXELS: u32 = 8192;

/// A resource, by its binding or by a name in the source.
#[derive(Clone, Debug)]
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

pub(super) fn numbers<const N: usize>(text: &str) -> Result<[f32; N], String> {
    let all = text.split(',').map(|number| number.trim().parse().ok()).collect::<Option<Vec<f32>>>();
    all.and_then(|all| all.try_into().ok()).ok_or(format!("expected {N} numbers with `,` between them"))
}

pub(super) fn size(text: &str) -> Result<[u32; 2], String> {
    match triple(text, 'x', 0)? {
        [width @ 1..=MAX_PIXELS, height @ 1..=MAX_PIXELS, 0] => Ok([width, height]),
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

pub(super) fn named_assignment(text: &str) -> Result<(Named, String), String> {
    let (name, value) = text.split_once('=').ok_or("expected SET.BINDING or a name, `=` and a value")?;
    Ok((named(name)?, value.to_owned()))
}

/// A filter or a way to wrap holds for all that comes after it too.
pub(super) fn sampler(text: &str) -> Result<(Named, Sampler), String> {
    const FILTERS: [(&str, Filter); 2] = [("linear", Filter::Linear), ("nearest", Filter::Nearest)];
    const WRAPS: [(&str, Wrap); 5] = [
        ("repeat", Wrap::Repeat),
        ("mirror", Wrap::Mirror),
        ("clamp", Wrap::Clamp),
        ("border", Wrap::Border),
        ("mirror-once", Wrap::MirrorOnce),
    ];
    const BORDERS: [(&str, Border); 2] = [("black", Border::OpaqueBlack), ("white", Border::OpaqueWhite)];
    const COMPARISONS: [(&str, Compare); 8] = [
        ("never", Compare::Never),
        ("less", Compare::Less),
        ("equal", Compare::Equal),
        ("less-or-equal", Compare::LessOrEqual),
        ("greater", Compare::Greater),
        ("not-equal", Compare::NotEqual),
        ("greater-or-equal", Compare::GreaterOrEqual),
        ("always", Compare::Always),
    ];
    fn find<T: Copy>(table: &[(&str, T)], word: &str) -> Option<T> {
        table.iter().find(|row| row.0 == word).map(|row| row.1)
    }

    let ((name, words), mut sampler) = (named_assignment(text)?, Sampler::default());
    let (mut filters, mut given) = ([Filter::default(); 3], [0; 2]);
    for word in words.split(',') {
        if let Some(filter) = find(&FILTERS, word) {
            filters.iter_mut().skip(given[0]).for_each(|own| *own = filter);
            given[0] += 1;
        } else if let Some(wrap) = find(&WRAPS, word) {
            sampler.wrap.iter_mut().skip(given[1]).for_each(|own| *own = wrap);
            given[1] += 1;
        } else if let Some(border) = find(&BORDERS, word) {
            sampler.border = border;
        } else if let Some(compare) = find(&COMPARISONS, word) {
            sampler.compare = compare;
        } else if let Some((least, greatest)) = word.split_once("..") {
            sampler.lod_range =
                numbers::<2>(&format!("{least},{greatest}"))?.map(|lod| (lod * Sampler::LOD_STEPS) as u16);
        } else {
            return Err(format!(
                "`{word}` is no filter, way to wrap, border colour, comparison or range of levels"
            ));
        }
    }
    [sampler.magnify, sampler.minify, sampler.mipmap] = filters;
    Ok((name, sampler))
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
