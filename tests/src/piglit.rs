//! Piglit's OpenCL tests: a header of `[config]` and `[test]` sections, which give launches and results.

use std::collections::BTreeMap;

use crate::{Sandbox, ptx};

/// One `[test]`, with the settings that it takes over from `[config]`.
#[derive(Clone, Default)]
pub struct Launch {
    settings: BTreeMap<String, String>,
    inputs: Vec<String>,
    outputs: Vec<String>,
}

pub fn launches(text: &str) -> Vec<Launch> {
    let header = text
        .split_once("/*!")
        .and_then(|(_, rest)| rest.split_once("!*/"))
        .map_or(text, |(header, _)| header);
    let uncommented: Vec<_> =
        header.lines().map(|line| line.split('#').next().unwrap_or_default().trim()).collect();
    let mut sections = vec![Launch::default()];
    for line in uncommented.join("\n").replace("\\\n", " ").lines() {
        if line.trim() == "[test]" {
            sections.push(sections[0].clone());
        }
        let (section, Some((key, value))) = (sections.last_mut().unwrap(), line.split_once(':')) else {
            continue;
        };
        match key.trim() {
            "arg_in" => section.inputs.push(value.into()),
            "arg_out" => section.outputs.push(value.into()),
            key => _ = section.settings.insert(key.into(), value.trim().into()),
        }
    }
    sections.split_off(1)
}

impl Launch {
    pub fn name(&self) -> &str {
        self.settings.get("name").map_or("", String::as_str)
    }

    /// As many numbers as the launch has dimensions.
    fn extents(&self, key: &str) -> Option<Vec<u32>> {
        let dimensions = self.settings.get("dimensions").map_or(1, |count| count.parse().unwrap());
        Some(
            self.settings
                .get(key)?
                .split_whitespace()
                .take(dimensions)
                .map(|it| it.parse().unwrap())
                .collect(),
        )
    }

    /// How many workgroups there are, and how large each is.
    fn shape(&self) -> [Vec<u32>; 2] {
        let global = self.extents("global_size").unwrap_or(vec![1]);
        let local = self.extents("local_size").unwrap_or(global.clone());
        [global.iter().zip(&local).map(|(all, each)| all / each).collect(), local]
    }

    /// Runs its PTX in the model. `None` if it has a global offset, which CUDA's launches lack.
    pub fn check_ptx(&self, sandbox: &Sandbox, module: &str) -> Option<Result<(), String>> {
        let run = || {
            sandbox
                .run(&format!(
                    "build {module} --target ptx --entry {} -o a.ptx",
                    self.settings["kernel_name"]
                ))
                .result()?;
            let (inputs, outputs) = (parse_all(&self.inputs)?, parse_all(&self.outputs)?);
            let (mut buffers, mut given) = (vec![Vec::new(); inputs.len() + outputs.len()], BTreeMap::new());
            for (argument, is_input) in
                outputs.iter().map(|it| (it, false)).chain(inputs.iter().map(|it| (it, true)))
            {
                buffers[argument.index as usize] =
                    if is_input { argument.bytes() } else { vec![0; argument.size()] };
                given.insert(format!("argument{}", argument.index), argument);
            }
            let argument = |name: &str, address_of: &dyn Fn(usize) -> u64| match given[name] {
                local if local.values.is_empty() => (u64::from(local.index) << 12).to_le_bytes().into(),
                buffer if buffer.is_buffer => address_of(buffer.index as usize).to_le_bytes().into(),
                value => value.bytes(),
            };
            let shape =
                self.shape().map(|extents| [0, 1, 2].map(|axis| extents.get(axis).copied().unwrap_or(1)));
            ptx::simulate_grid(
                &String::from_utf8(sandbox.read("a.ptx")).unwrap(),
                shape,
                &mut buffers,
                argument,
            )?;
            outputs.iter().try_for_each(|output| output.compare(&buffers[output.index as usize]))
        };
        self.extents("global_offset").is_none_or(|offset| offset.iter().all(|&it| it == 0)).then(run)
    }

    /// Runs it from a module in the sandbox, and says what went wrong.
    pub fn check(&self, sandbox: &Sandbox, module: &str, options: &str) -> Result<(), String> {
        let [groups, local] = self.shape();
        let list = |numbers: &[u32]| numbers.iter().map(u32::to_string).collect::<Vec<_>>().join(",");
        let (kernel, offset) =
            (&self.settings["kernel_name"], self.extents("global_offset").unwrap_or(vec![0]));
        let mut command = format!("run {module} {options} --entry {kernel} --dimensions {}", local.len());
        command += &format!(
            " --groups {} --local {} --global-offset {}",
            list(&groups),
            list(&local),
            list(&offset)
        );

        let (inputs, outputs) = (parse_all(&self.inputs)?, parse_all(&self.outputs)?);
        for Argument { index, .. } in &outputs {
            command += &format!(" --out {index}={index}");
        }
        let blanks = outputs.iter().filter(|output| inputs.iter().all(|input| input.index != output.index));
        for (argument, is_given) in blanks.map(|it| (it, false)).chain(inputs.iter().map(|it| (it, true))) {
            let (index, size) = (argument.index, argument.size());
            sandbox.write(&index.to_string(), if is_given { argument.bytes() } else { vec![0; size] });
            command += &if argument.values.is_empty() {
                format!(" --arg {index}=local:{size}")
            } else {
                format!(" --arg {index}={index}")
            };
        }
        sandbox.run(&command).result()?;
        outputs.iter().try_for_each(|output| output.compare(&sandbox.read(&output.index.to_string())))
    }
}

/// A value or a buffer. One with no values is local memory.
struct Argument {
    index: u32,
    is_buffer: bool,
    is_float: bool,
    /// Of one scalar.
    bytes: usize,
    components: usize,
    length: usize,
    /// Their bits.
    values: Vec<u64>,
    tolerance: f64,
}

fn parse_all(lines: &[String]) -> Result<Vec<Argument>, String> {
    lines.iter().map(|line| Argument::parse(line)).collect()
}

impl Argument {
    fn parse(line: &str) -> Result<Argument, String> {
        let (line, tolerance) = line.split_once("tolerance").unwrap_or((line, "0"));
        let mut words = line.split_whitespace().filter(|word| !["buffer", "repeat", "NULL"].contains(word));
        let (index, ty) = (words.next().unwrap().parse().unwrap(), words.next().unwrap());
        let (ty, length) = ty.trim_end_matches(']').split_once('[').unwrap_or((ty, "1"));
        let scalar = ty.trim_end_matches(|c: char| c.is_ascii_digit());
        let (is_float, bytes) = match scalar.trim_start_matches('u') {
            "char" => (false, 1),
            "short" => (false, 2),
            "int" => (false, 4),
            "long" => (false, 8),
            "half" => (true, 2),
            "float" => (true, 4),
            "double" => (true, 8),
            _ => return Err(format!("an argument is of type `{ty}`")),
        };
        let bits = |word: &str| match (is_float, bytes) {
            (false, _) => integer(word) as u64,
            (_, 2) => half::f16::from_f64(float(word)).to_bits().into(),
            (_, 4) => (float(word) as f32).to_bits().into(),
            _ => float(word).to_bits(),
        };
        let (components, length) = (ty[scalar.len()..].parse().unwrap_or(1), length.parse().unwrap());
        Ok(Argument {
            index,
            is_buffer: line.contains("buffer"),
            is_float,
            bytes,
            components,
            length,
            values: words.map(bits).collect(),
            tolerance: float(tolerance.trim()),
        })
    }

    fn size(&self) -> usize {
        self.length * self.components.next_power_of_two() * self.bytes
    }

    /// Each value with where it starts. Too few values repeat.
    fn places(&self) -> impl Iterator<Item = (usize, u64)> {
        let (width, stride) = (self.components, self.components.next_power_of_two());
        let starts = (0..self.length * width).map(move |n| (n / width * stride + n % width) * self.bytes);
        starts.zip(self.values.iter().copied().cycle())
    }

    fn bytes(&self) -> Vec<u8> {
        let mut bytes = vec![0; self.size()];
        self.places().for_each(|(at, bits)| {
            bytes[at..][..self.bytes].copy_from_slice(&bits.to_le_bytes()[..self.bytes])
        });
        bytes
    }

    fn compare(&self, found: &[u8]) -> Result<(), String> {
        let expected = self.bytes();
        for (at, _) in self.places() {
            let [found, expected] = [found, &expected].map(|bytes| &bytes[at..][..self.bytes]);
            let [a, b] = [found, expected].map(|bytes| match *bytes {
                [low, high] => half::f16::from_le_bytes([low, high]).to_f64(),
                [a, b, c, d] => f32::from_le_bytes([a, b, c, d]).into(),
                _ => bytes.try_into().map_or(0.0, f64::from_le_bytes),
            });
            let is_close = self.is_float && ((a.is_nan() && b.is_nan()) || (a - b).abs() <= self.tolerance);
            if found != expected && !is_close {
                return Err(format!(
                    "byte {at} of argument {} has {found:x?}, not {expected:x?}",
                    self.index
                ));
            }
        }
        Ok(())
    }
}

fn integer(word: &str) -> i128 {
    let word = word.to_lowercase();
    let radix = if word.contains("0x") { 16 } else { 10 };
    i128::from_str_radix(&word.replacen("0x", "", 1), radix)
        .unwrap_or_else(|_| panic!("`{word}` is no integer"))
}

/// As C reads it, in decimal or in hexadecimal.
fn float(word: &str) -> f64 {
    word.parse().unwrap_or_else(|_| {
        let (digits, exponent) = word.split_once(['p', 'P']).unwrap_or((word, "0"));
        let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
        let power = exponent.parse::<i32>().unwrap() - 4 * fraction.len() as i32;
        let magnitude = integer(&format!("{whole}{fraction}")).abs() as f64
            * 2f64.powi(power / 2)
            * 2f64.powi(power - power / 2);
        if word.starts_with('-') { -magnitude } else { magnitude }
    })
}
