//! Statements, and the expressions that have side effects.
//!
//! GLSL leaves the order of most operands open, so a side effect stands only where a sequence point
//! separates it from the rest of its expression.

use super::expressions::{TAME, room};
use super::forms::APPROXIMATE;
use super::types::{BOOL, FLOAT, INT, Scalar, Type, UINT};
use super::{APPROXIMATIONS, Generator, Variable};

/// The most turns that a loop takes.
const TURNS: u32 = 4;

impl Generator {
    /// Statements in a scope of their own. What they declare usually goes into the hash.
    pub(super) fn block(&mut self, depth: u32, most: u32) {
        let outer = self.variables.len();
        // A copy that hides an outer variable, which its own initializer still sees.
        let hidden = self.random.choice(&self.variables).filter(|variable| {
            variable.is_writable && variable.name.starts_with(['v', 'p']) && !variable.name.contains('[')
        });
        if let Some(line) = hidden
            .map(|Variable { name, ty, .. }| format!("{ty} {name} = {name};"))
            .filter(|_| self.random.u8(..6) == 0)
        {
            self.line(&line);
        }
        (0..self.random.u32(1..=most)).for_each(|_| self.statement(depth));
        for index in outer..self.variables.len() {
            if !self.is_pure && self.chance(0.7) {
                self.hash_variable(index);
            }
        }
        self.variables.truncate(outer);
    }

    fn nested(&mut self, head: &str, depth: u32, tail: &str) {
        self.line(&format!("{head} {{"));
        self.block(depth - 1, 3);
        if self.chance(0.15) {
            let jump = self.jump();
            self.line(&jump);
        }
        self.line(&format!("}}{tail}"));
    }

    pub(super) fn statement(&mut self, depth: u32) {
        self.cost += self.repeats;
        let line = match self.random.u32(..if depth == 0 { 13 } else { 21 }) {
            0..3 => self.declaration(),
            8 | 9 if let Some((call, result)) = self.call() => match result {
                Some(ty) => format!("{} = {call};", self.declare(ty)),
                None => call + ";",
            },
            10 => format!("if ({}) {}", self.condition(1), self.jump()),
            11 => self.built_in_with_outputs(),
            12 if !self.is_pure => self.output(),
            3..13 => self.assignment() + ";",
            13..17 => return self.branch(depth),
            17 => return self.switch(depth),
            _ => return self.looping(depth),
        };
        self.line(&line);
    }

    fn declaration(&mut self) -> String {
        let ty = self.some_type();
        let value = match ty.parts() {
            parts if parts.is_empty() || self.chance(0.85) => self.value(&ty),
            parts => {
                format!("{{ {} }}", parts.iter().map(|part| self.value(part)).collect::<Vec<_>>().join(", "))
            }
        };
        // There is no `precise`, which sends glslang into an endless loop in some of these programs.
        let qualifier = if self.chance(0.2) { "const " } else { "" };
        let declaration = self.declare(ty);
        self.variables.last_mut().unwrap().is_writable = qualifier.is_empty();
        format!("{qualifier}{declaration} = {value};")
    }

    fn branch(&mut self, depth: u32) {
        let mut head = format!("if ({})", self.condition(2));
        while self.chance(0.2) {
            self.nested(&head, depth, "");
            head = format!("else if ({})", self.condition(1));
        }
        self.nested(&head, depth, "");
        if self.chance(0.5) {
            self.nested("else", depth, "");
        }
    }

    fn looping(&mut self, depth: u32) {
        if self.repeats > TURNS {
            return self.branch(depth);
        }
        let (name, outer) = (self.name("i"), self.variables.len());
        let turns = if self.chance(0.5) {
            self.random.u32(..=TURNS).to_string()
        } else {
            format!("({} & 3)", self.value(&INT))
        };
        let hint = self.pick(["", "", "", "[[unroll]] ", "[[dont_unroll]] "]);
        let (head, tail) = match self.random.u8(..7) {
            0..3 => (format!("{hint}for (int {name} = 0; {name} < {turns}; {name}++)"), String::new()),
            3 => (
                format!(
                    "for (int {name} = {turns}; {name} > 0 && {}; {name} -= 1, {})",
                    self.condition(1),
                    self.assignment()
                ),
                String::new(),
            ),
            4 => (format!("int {name} = 0; while ({name}++ < {turns})"), String::new()),
            5 => (format!("int {name} = 0; while (true) if (++{name} > {turns}) break; else"), String::new()),
            _ => (format!("int {name} = 0; do"), format!(" while (++{name} < {turns});")),
        };
        self.add_variable(name, INT, false);
        self.repeats *= TURNS;
        self.inside(&["break;", "continue;"], |this| this.nested(&head, depth, &tail));
        self.repeats /= TURNS;
        self.variables.truncate(outer);
    }

    fn switch(&mut self, depth: u32) {
        let mut labels = ["case 0:", "case 1:", "case -2: case 2:", "case -1:", "default:"];
        self.random.shuffle(&mut labels);
        let head = format!("switch (({} & 7) - 2) {{", self.value(&INT));
        self.line(&head);
        for label in &labels[..self.random.usize(1..5)] {
            let tail = if self.chance(0.65) { " break;" } else { "" };
            self.inside(&["break;"], |this| this.nested(label, depth, tail));
        }
        self.line("}");
    }

    fn inside(&mut self, jumps: &[&'static str], build: impl FnOnce(&mut Self)) {
        self.jumps.extend(jumps);
        build(self);
        self.jumps.truncate(self.jumps.len() - jumps.len());
    }

    fn jump(&mut self) -> String {
        match self.returns.clone() {
            _ if !self.jumps.is_empty() && self.chance(0.75) => self.pick(self.jumps.clone()).into(),
            Some(Some(ty)) => format!("return {};", self.value(&ty)),
            Some(None) => "return;".into(),
            None => ";".into(),
        }
    }

    /// A place to write, with its type.
    fn target(&mut self) -> Option<(String, Type)> {
        let writable: Vec<_> = self
            .variables
            .iter()
            .filter(|variable| variable.is_writable)
            .map(|variable| variable.ty.clone())
            .collect();
        let mut ty = self.random.choice(writable)?;
        while ty.scalars() > 4 && self.chance(0.7) || ty.scalars() > 1 && self.chance(0.3) {
            ty = match ty {
                Type::Vector(scalar, count) => Type::Vector(scalar, self.random.usize(1..count)),
                _ => self.pick(ty.parts()),
            };
        }
        Some((self.place(&ty, true)?.0, ty))
    }

    /// As an expression.
    fn assignment(&mut self) -> String {
        let Some((place, ty)) = self.target() else { return "0".into() };
        // The place is named again, so its indices must not depend on it.
        let is_fixed = !place.contains('%');
        match ty {
            Type::Vector(Scalar::Int(_) | Scalar::Uint(_), _) if self.chance(0.6) => {
                let forms = [
                    "P += $x",
                    "P -= $s",
                    "P *= $x",
                    "P ^= $x",
                    "P |= $x",
                    "P &= $s",
                    "P <<= 1",
                    "P >>= $u & 7u",
                    "P /= #(3)",
                    "P++",
                    "--P",
                ];
                let form = self.pick(forms);
                self.fill(form, &ty, 1, TAME).replacen('P', &place, 1)
            }
            Type::Vector(Scalar::Float(_), _) | Type::Matrix(..) if is_fixed && self.chance(0.4) => {
                let form = self.pick(["P += $x", "P -= $s", "P *= $s", "P++", "--P"]);
                let update = self.fill(form, &ty, 1, room(&ty) / 3).replacen('P', &place, 1);
                format!("{update}, {place} = {}", self.tame(&ty, &place))
            }
            _ => format!("{place} = {}", self.value(&ty)),
        }
    }

    fn condition(&mut self, depth: u32) -> String {
        let inner = depth.saturating_sub(1);
        match self.random.u8(..if depth == 0 { 7 } else { 11 }) {
            0 => format!("({}, {})", self.assignment(), self.value(&BOOL)),
            1 if let Some((counter, _)) = self.place(&INT, true) => format!("({counter}++ & 1) == 0"),
            2 if let Some((call, result)) = self.call() => match result {
                Some(ty @ Type::Vector(..)) => format!("bool({call}.x) != bool({}.x)", self.literal(&ty)),
                _ => format!("({call}, {})", self.value(&BOOL)),
            },
            7 | 8 => format!("({} && {})", self.condition(inner), self.condition(inner)),
            9 => format!("({} || {})", self.condition(inner), self.condition(inner)),
            10 => {
                format!("({} ? {} : {})", self.condition(inner), self.condition(inner), self.condition(inner))
            }
            _ => self.expression(&BOOL, self.expression_depth, TAME),
        }
    }

    /// No two outputs go to one variable, since the order of their copies is open.
    fn call(&mut self) -> Option<(String, Option<Type>)> {
        let is_pure = self.is_pure;
        let function = self.callee(|function| !is_pure || function.is_pure)?;
        let (mut args, mut written) = (Vec::new(), Vec::new());
        for (passing, ty) in &function.params {
            args.push(if passing.ends_with("out") {
                let (place, variable) =
                    self.place(ty, true).filter(|(_, variable)| !written.contains(variable))?;
                written.push(variable);
                place
            } else if *ty == UINT && self.chance(0.3) {
                self.value(&INT)
            } else {
                self.value(ty)
            });
        }
        Some((format!("{}({})", function.name, args.join(", ")), function.result))
    }

    fn built_in_with_outputs(&mut self) -> String {
        let (first, second, count) = (self.name("v"), self.name("v"), self.random.usize(1..=4));
        let (scalar, form) = self.pick([
            (Scalar::Uint(32), "J = uaddCarry($x, $x, K);"),
            (Scalar::Uint(32), "J = usubBorrow($x, $x, K);"),
            (Scalar::Uint(32), "umulExtended($x, $x, J, K);"),
            (Scalar::Int(32), "imulExtended($x, $x, J, K);"),
            (Scalar::Int(32), "J = #(frexp(abs($F) + 0.25, K) * 256.0);"),
            (FLOAT, "J = modf(abs($x), K) + 1.0; K = max(K, 1.0);"),
        ]);
        let ty = Type::Vector(scalar, count);
        let call = self.fill(&form.replace('J', &first).replace('K', &second), &ty, 1, TAME);
        let line = format!("{ty} {first}, {second}; {call}");
        [first, second].into_iter().for_each(|name| self.add_variable(name, ty.clone(), true));
        line
    }

    /// Something that shows in the buffers.
    fn output(&mut self) -> String {
        match self.random.u8(..4) {
            0 => {
                let (slot, operation) = self.pick([(0, "Add"), (1, "Xor"), (2, "Max"), (3, "Or")]);
                format!(
                    "atomic{operation}({}[{slot}], {});",
                    self.pick(["counters", "tallies"]),
                    self.value(&UINT)
                )
            }
            _ => {
                let (form, slot) = (self.pick(APPROXIMATE), self.random.usize(..APPROXIMATIONS));
                format!("approximations[id][{slot}] = {};", self.fill(form, &Type::Vector(FLOAT, 4), 1, TAME))
            }
        }
    }

    /// Mixes up to four vectors of a variable into the hash.
    pub(super) fn hash_variable(&mut self, index: usize) {
        for _ in 0..self.variables[index].ty.scalars().div_ceil(4).min(4) {
            let (mut text, mut ty) = (self.variables[index].name.clone(), self.variables[index].ty.clone());
            let (scalar, count) = loop {
                let Type::Vector(scalar, count) = ty else {
                    let (part, inner) = self.pick((0..).zip(ty.parts()).collect::<Vec<_>>());
                    text += &if matches!(ty, Type::Struct(..)) {
                        format!(".m{part}")
                    } else {
                        format!("[{part}]")
                    };
                    ty = inner;
                    continue;
                };
                break (scalar, count);
            };
            let bits = match scalar {
                Scalar::Float(_) => format!("{}({text} * {ty}(4))", Type::Vector(Scalar::Int(32), count)),
                _ if scalar.bits() == 64 => format!("{text} ^ {text} >> 31"),
                _ => text,
            };
            let (words, slots) = (Type::Vector(Scalar::Uint(32), count), &"xyzw"[..count]);
            self.line(&format!("hash.{slots} = hash.{slots} * 31u + {words}({bits});"));
        }
    }
}
