//! A script's expectations. Each says what is wrong, if anything is.

use std::cmp::Ordering;

use lanescope_source::{Code, Diagnostic};

use super::data::{Number, Tolerance};
use super::{Buffer, Expectation, Fault, Likeness, Probe};

/// The share by which equal floats may differ.
const ROUNDING: f64 = 1e-8;
/// By how much a channel of 0 to 1 may differ, unless the script says.
const COLOUR_TOLERANCE: f64 = 0.002;

pub(super) fn unmet(buffer: &Buffer, expectation: &Expectation) -> Option<Fault> {
    let Expectation { ref format, offset, passes, ref tolerances, ref values, .. } = *expectation;
    let mut faults = values.iter().enumerate().filter_map(|(n, (expected, at))| {
        let place = format!("`{}` at byte {}", buffer.name, offset + format.offset(n));
        let Some(found) = buffer.bytes.get(offset..).and_then(|bytes| format.read(bytes, n)) else {
            return Some(Diagnostic::error(
                Code::FailedExpectation,
                at.clone(),
                format!("there is no {place}, as it has {} bytes", buffer.bytes.len()),
            ));
        };
        let expected = Number(found.0, *expected);
        let [a, b] = [found, expected].map(Number::as_float);
        let order = match found.0.is_float() {
            _ if Tolerance::allows(tolerances, n % format.rows, a, b) => Some(Ordering::Equal),
            true if passes == [Ordering::Equal] && (a - b).abs() < ROUNDING * b.abs() => {
                Some(Ordering::Equal)
            }
            true => a.partial_cmp(&b).or((a.is_nan() && b.is_nan()).then_some(Ordering::Equal)),
            false => Some(found.as_integer().cmp(&expected.as_integer())),
        };
        let relation = match passes {
            [Ordering::Equal] => "",
            [Ordering::Less] => "less than ",
            [Ordering::Greater] => "more than ",
            [Ordering::Less, Ordering::Equal] => "at most ",
            [Ordering::Greater, Ordering::Equal] => "at least ",
            _ => "anything but ",
        };
        let holds = order.map_or(relation == "anything but ", |order| passes.contains(&order));
        let message = || format!("{place} is {found}, and {relation}{expected} is expected");
        (!holds).then(|| Diagnostic::error(Code::FailedExpectation, at.clone(), message()))
    });
    let first = faults.next()?;
    Some(match faults.count() {
        0 => first,
        more => first.with_note(format!("{} of the {} values are wrong", more + 1, values.len())),
    })
}

pub(super) fn difference([one, other]: [&Buffer; 2], likeness: Likeness) -> Option<String> {
    let (format, a, b) = (&one.format, &one.name, &other.name);
    if one.bytes.len() != other.bytes.len() {
        return Some(format!("`{a}` has {} bytes, and `{b}` has {}", one.bytes.len(), other.bytes.len()));
    }
    if one.bytes == other.bytes {
        return None;
    }
    let mut pairs =
        (0..).map_while(|n| Some((n, format.read(&one.bytes, n)?, format.read(&other.bytes, n)?)));
    let (error, limit, measure) = match likeness {
        Likeness::Equal => {
            let (n, found, expected) = pairs.find(|(_, found, expected)| found != expected)?;
            return Some(format!("`{a}` at byte {} is {found}, and `{b}` has {expected}", format.offset(n)));
        }
        Likeness::RootMeanSquare(limit) => {
            let squares: Vec<_> = pairs.map(|(_, a, b)| (a.as_float() - b.as_float()).powi(2)).collect();
            ((squares.iter().sum::<f64>() / squares.len().max(1) as f64).sqrt(), limit, "a root mean square")
        }
        Likeness::Histogram(_) if format.bytes != 4 || format.components() != 4 => {
            return Some("histograms are compared only of images with four 8-bit channels".into());
        }
        Likeness::Histogram(limit) => {
            let mut surplus = [[0i64; 256]; 4];
            for (n, found, expected) in pairs {
                surplus[n % 4][found.1 as usize] += 1;
                surplus[n % 4][expected.1 as usize] -= 1;
            }
            let moved = |bins: &[i64; 256]| {
                bins.iter().fold((0, 0), |(carried, sum), bin| (carried + bin, sum + (carried + bin).abs())).1
            };
            let most = surplus.iter().map(moved).max().unwrap_or(0);
            (
                most as f64 / 256.0 / (one.bytes.len() / 4) as f64,
                limit,
                "the distance between their histograms",
            )
        }
    };
    (error > limit || error.is_nan()).then(|| format!("`{a}` differs from `{b}` by {error}, as {measure}"))
}

pub(super) fn wrong_colour(buffer: &Buffer, probe: &Probe) -> Option<String> {
    let Probe { corner, size, ref colour, unit, ref tolerances, .. } = *probe;
    let (name, stride) = (&buffer.name, buffer.format.bytes * buffer.samples as usize);
    let Some(format) = buffer.format.texel else {
        return Some(format!("`{name}` has no format of an image"));
    };
    let [width, height, _] = buffer.extent.unwrap_or([(buffer.bytes.len() / stride) as u32, 1, 1]);
    if corner[0].saturating_add(size[0]) > width || corner[1].saturating_add(size[1]) > height {
        return Some(format!("`{name}` is only {width}x{height}"));
    }
    let usual = [Tolerance::absolute(COLOUR_TOLERANCE * unit)];
    let tolerances = if tolerances.is_empty() { &usual } else { &tolerances[..] };
    let mut last_passed: &[u8] = &[];
    let mut places =
        (corner[1]..corner[1] + size[1]).flat_map(|y| (corner[0]..corner[0] + size[0]).map(move |x| (x, y)));
    places.find_map(|(x, y)| {
        let start = (y as usize * width as usize + x as usize) * stride;
        let Some(texel) = buffer.bytes.get(start..start + format.size()) else {
            return Some(format!("the data of `{name}` does not fit its size"));
        };
        if std::mem::replace(&mut last_passed, texel) == texel {
            return None;
        }
        let found = format.unpack(texel).map(|channel| (channel * unit) as f32);
        let holds =
            |n: usize| format.bits_of(n) == 0 || Tolerance::allows(tolerances, n, colour[n], found[n].into());
        (!(0..colour.len()).all(holds)).then(|| {
            format!("`{name}` at ({x}, {y}) is {:?}, and {colour:?} is expected", &found[..colour.len()])
        })
    })
}
