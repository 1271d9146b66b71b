//! What `--set` gives after its `=`: a list, a series, random numbers or a NumPy file.

use std::path::Path;

use lanescope_driver::parse_scalar;
use lanescope_ir::Scalar;
use lanescope_source::has_suffix;
use npyz::{DType, NpyFile, Order, TypeChar};

use super::walk::encode;

/// Numbers for the scalars of a variable, in the order of their declaration.
#[derive(Clone, Debug)]
pub(super) enum Values {
    /// As they were typed, since what fits depends on the scalar that each is for.
    Typed(Vec<String>),
    Integers(Vec<i128>),
    Floats(Vec<f64>),
    Series {
        start: f64,
        step: f64,
    },
    /// With no range, floats are in 0 to 1 and integers in 0 to 256.
    Random {
        numbers: fastrand::Rng,
        range: Option<[f64; 2]>,
    },
}

impl Values {
    /// Also gives the length that is asked for, of a run-time array.
    pub(super) fn parse(text: &str) -> Result<(Values, Option<u64>), String> {
        if has_suffix(Path::new(text), &["npy"]) {
            let values = std::fs::read(text).and_then(|file| read_npy(&file));
            return Ok((values.map_err(|error| format!("cannot read `{text}`: {error}"))?, None));
        }
        let mut parts = text.split(':').map(str::trim);
        let (first, mut settings) = (parts.next().unwrap_or_default(), Vec::new());
        if matches!(first, "series" | "random") {
            let given = parts.next().into_iter().flat_map(words).map(|word| word.parse::<f64>());
            settings = given
                .collect::<Result<_, _>>()
                .map_err(|_| format!("`{text}` has a word where a number belongs"))?;
        }
        let random =
            |seed: f64, range| Values::Random { numbers: fastrand::Rng::with_seed(seed as u64), range };
        let values = match (first, &settings[..]) {
            ("series", &[]) => Values::Series { start: 0.0, step: 1.0 },
            ("series", &[start]) => Values::Series { start, step: 1.0 },
            ("series", &[start, step]) => Values::Series { start, step },
            ("series", _) => return Err("a series is `series:START,STEP`".into()),
            ("random", &[]) => random(1.0, None),
            ("random", &[seed]) => random(seed, None),
            ("random", &[seed, low, high]) => random(seed, Some([low, high])),
            ("random", _) => return Err("random numbers are `random:SEED` or `random:SEED,LOW,HIGH`".into()),
            _ => Values::Typed(words(first).map(str::to_owned).collect()),
        };
        match (parts.next().map(str::parse).transpose(), parts.next()) {
            (Ok(length), None) => Ok((values, length)),
            _ => Err(format!("`{text}` has to end with the number of elements")),
        }
    }

    /// How many there are, unless they go on without end or one stands for all.
    pub(super) fn count(&self) -> Option<usize> {
        match self {
            Values::Typed(words) => Some(words.len()).filter(|&count| count != 1),
            Values::Integers(numbers) => Some(numbers.len()),
            Values::Floats(numbers) => Some(numbers.len()),
            Values::Series { .. } | Values::Random { .. } => None,
        }
    }

    /// The bits of the one with that index. A list begins again after its end.
    pub(super) fn get(&mut self, index: usize, scalar: Scalar) -> Result<u64, String> {
        Ok(match self {
            Values::Typed(words) => {
                let word = &words[index % words.len()];
                // A block holds a boolean as an integer.
                let number = match word.as_str() {
                    "true" => "1",
                    "false" => "0",
                    _ if word.starts_with("0x") || word.ends_with("inf") => word,
                    _ => word.trim_end_matches(['u', 'U', 'f', 'F']),
                };
                let kind = if scalar.is_float() { "a number" } else { "an integer that fits" };
                parse_scalar(number, scalar).ok_or_else(|| format!("`{word}` is not {kind}"))?
            }
            Values::Integers(numbers) if scalar.is_int() => {
                numbers[index % numbers.len()] as u64 & scalar.mask()
            }
            Values::Integers(numbers) => encode(scalar, numbers[index % numbers.len()] as f64),
            Values::Floats(numbers) => encode(scalar, numbers[index % numbers.len()]),
            Values::Series { start, step } => encode(scalar, *start + *step * index as f64),
            Values::Random { numbers, range } => {
                let [low, high] = range.unwrap_or([0.0, if scalar.is_fractional() { 1.0 } else { 256.0 }]);
                let value = low + (high - low) * numbers.f64();
                encode(scalar, if scalar.is_fractional() { value } else { value.floor() })
            }
        })
    }
}

/// The numbers of `1, 2`, `[1 2]` or `vec2(1, 2)`.
fn words(text: &str) -> impl Iterator<Item = &str> {
    let separated =
        text.split_inclusive([',', '(', ')', '[', ']', '{', '}', ' ']).filter(|word| !word.ends_with('('));
    separated
        .map(|word| word.trim_end_matches([',', ')', '[', ']', '{', '}', ' ']))
        .filter(|word| !word.is_empty())
}

fn read_npy(file: &[u8]) -> std::io::Result<Values> {
    let (size, file) = (file.len() as u64, NpyFile::new(file)?);
    let refuse = |reason: &str| Err(std::io::Error::other(reason));
    let DType::Plain(ty) = file.dtype() else { return refuse("it has records, and not plain numbers") };
    if file.order() == Order::Fortran && file.shape().len() > 1 {
        return refuse("it is in Fortran order; save `numpy.ascontiguousarray` of it");
    }
    if file.len().saturating_mul(ty.size_field()) > size {
        return refuse("it is shorter than its header says");
    }
    fn all<T: npyz::Deserialize + Into<Wide>, Wide>(file: NpyFile<&[u8]>) -> std::io::Result<Vec<Wide>> {
        Ok(file.into_vec::<T>()?.into_iter().map(T::into).collect())
    }
    Ok(match (ty.type_char(), ty.size_field()) {
        (TypeChar::Float, 2) => Values::Floats(all::<half::f16, _>(file)?),
        (TypeChar::Float, 4) => Values::Floats(all::<f32, _>(file)?),
        (TypeChar::Float, 8) => Values::Floats(all::<f64, _>(file)?),
        (TypeChar::Bool, _) => Values::Integers(all::<bool, _>(file)?),
        (TypeChar::Int, 1) => Values::Integers(all::<i8, _>(file)?),
        (TypeChar::Int, 2) => Values::Integers(all::<i16, _>(file)?),
        (TypeChar::Int, 4) => Values::Integers(all::<i32, _>(file)?),
        (TypeChar::Int, 8) => Values::Integers(all::<i64, _>(file)?),
        (TypeChar::Uint, 1) => Values::Integers(all::<u8, _>(file)?),
        (TypeChar::Uint, 2) => Values::Integers(all::<u16, _>(file)?),
        (TypeChar::Uint, 4) => Values::Integers(all::<u32, _>(file)?),
        (TypeChar::Uint, 8) => Values::Integers(all::<u64, _>(file)?),
        _ => {
            return refuse(&format!(
                "its type is `{ty}`, and only integers, floats and booleans can be read"
            ));
        }
    })
}
