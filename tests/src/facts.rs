//! What a SPIR-V module says that `spirv-val` cannot judge: its capabilities, modes, decorations and memory
//! operands. Two compilers' modules for one shader can be compared by these, whatever their code looks like.

use std::collections::{BTreeMap, BTreeSet};

/// What a block's variable may say for all of its members, or each of them for itself.
const INHERITED: [&str; 10] = [
    "Coherent",
    "Volatile",
    "Restrict",
    "NonWritable",
    "NonReadable",
    "Patch",
    "PerPrimitiveEXT",
    "PerTaskNV",
    "PerVertexKHR",
    "Invariant",
];

/// The facts about each subject. The module as a whole is the subject with no name.
#[derive(Default)]
pub struct Facts(BTreeMap<String, BTreeSet<String>>);

impl Facts {
    /// `listing` is from `spirv-dis --raw-id`.
    pub fn of(listing: &str) -> Facts {
        let module = Module::of(listing);
        let mut facts = Facts::default();
        for inst in &module.instructions {
            module.describe(inst, &mut facts);
        }
        facts
    }

    fn add(&mut self, subject: &str, fact: String) {
        self.0.entry(subject.to_owned()).or_default().insert(fact);
    }

    /// `- fact` for each that only `theirs` has, and `+ fact` for each that only this has. Of a subject that
    /// one module lacks, only that is said.
    pub fn differences(&self, theirs: &Facts) -> Vec<String> {
        let only_in = |sign: char, one: &Facts, other: &Facts| -> Vec<String> {
            let shared =
                one.0.iter().filter_map(|(subject, facts)| Some((subject, facts, other.0.get(subject)?)));
            let differing = shared.flat_map(|(subject, facts, others)| {
                facts.difference(others).map(move |fact| (subject, fact))
            });
            differing
                .map(|(subject, fact)| format!("{sign} {fact} {subject}").trim_end().to_owned())
                .collect()
        };
        [only_in('-', theirs, self), only_in('+', self, theirs)].concat()
    }
}

struct Instruction<'t> {
    result: &'t str,
    op: &'t str,
    operands: Vec<&'t str>,
}

#[derive(Default)]
struct Module<'t> {
    instructions: Vec<Instruction<'t>>,
    definitions: BTreeMap<&'t str, usize>,
    /// By id and member.
    names: BTreeMap<(&'t str, Option<&'t str>), &'t str>,
    decorations: BTreeMap<(&'t str, Option<&'t str>), Vec<usize>>,
}

impl<'t> Module<'t> {
    fn of(listing: &'t str) -> Self {
        let mut module = Module::default();
        for line in listing.lines().map(str::trim).filter(|line| line.starts_with(['%', 'O'])) {
            let (result, rest) =
                line.split_once(" = ").filter(|_| line.starts_with('%')).unwrap_or(("", line));
            let mut words = rest.split(' ');
            let Some(op) = words.next().and_then(|word| word.strip_prefix("Op")) else { continue };
            let (operands, index): (Vec<_>, _) = (words.collect(), module.instructions.len());
            let target = || (operands[0], op.starts_with("Member").then(|| operands[1]));
            match op {
                "Name" | "MemberName" => {
                    _ = module.names.insert(target(), operands[operands.len() - 1].trim_matches('"'))
                }
                "Decorate" | "DecorateId" | "DecorateString" | "MemberDecorate" | "MemberDecorateString" => {
                    module.decorations.entry(target()).or_default().push(index)
                }
                _ => _ = module.definitions.insert(result, index),
            }
            module.instructions.push(Instruction { result, op, operands });
        }
        module
    }

    fn definition(&self, id: &str) -> Option<&Instruction<'t>> {
        self.definitions.get(id).map(|&index| &self.instructions[index])
    }

    fn name(&self, id: &'t str, member: Option<&'t str>) -> &'t str {
        self.names.get(&(id, member)).copied().unwrap_or_default()
    }

    /// With the value of each constant, and the name of each other id.
    fn spelled(&self, operands: &[&'t str]) -> String {
        let spell = |&word: &&'t str| match self.definition(word).filter(|_| word.starts_with('%')) {
            Some(constant) if matches!(constant.op, "Constant" | "SpecConstant") => constant.operands[1],
            Some(_) => self.name(word, None),
            None => word,
        };
        operands.iter().map(spell).collect::<Vec<_>>().join(" ")
    }

    fn decorations(&self, id: &str, member: Option<&str>) -> Vec<String> {
        let found = self.decorations.get(&(id, member)).into_iter().flatten();
        found
            .map(|&index| {
                self.spelled(&self.instructions[index].operands[1 + usize::from(member.is_some())..])
            })
            .collect()
    }

    /// The storage class of what a pointer points to.
    fn class(&self, pointer: &str) -> &'t str {
        let ty = self.definition(pointer).and_then(|pointer| self.definition(pointer.operands[0]));
        ty.map_or("", |ty| ty.operands[0])
    }

    fn describe(&self, inst: &Instruction<'t>, facts: &mut Facts) {
        let (op, operands) = (inst.op, &inst.operands[..]);
        let mut say = |fact: String| facts.add("", fact);
        match op {
            "Capability" | "Extension" => say(format!("{op} {}", operands[0].trim_matches('"'))),
            "Source" => say(format!("{op} {} {}", operands[0], operands[1])),
            "MemoryModel" => say(format!("{op} {}", operands[1])),
            "ExecutionMode" | "ExecutionModeId" => {
                say(format!("ExecutionMode {}", self.spelled(&operands[1..]).replace("SizeId", "Size")))
            }
            "SelectionMerge" if operands[1] != "None" => say(format!("{op} {}", operands[1])),
            "LoopMerge" if operands[2] != "None" => say(format!("{op} {}", operands[2..].join(" "))),
            "Function" if operands[1] != "None" => say(format!("{op} {}", operands[1])),
            "Kill" | "TerminateInvocation" | "DemoteToHelperInvocation" => say(op.into()),
            "ControlBarrier" | "MemoryBarrier" => say(format!("{op} {}", self.spelled(operands))),
            "Load" | "Store" => {
                self.access(op, operands[usize::from(op == "Load")], &operands[2..]).into_iter().for_each(say)
            }
            "Variable" if !matches!(operands[1], "Function" | "Private") => {
                return self.variable(inst, facts);
            }
            _ if op.starts_with("Atomic") => {
                let at = usize::from(op != "AtomicStore");
                let count = 2 + usize::from(op == "AtomicCompareExchange");
                say(format!(
                    "Atomic {} {}",
                    self.class(operands[at]).replace("Uniform", "StorageBuffer"),
                    self.spelled(&operands[at + 1..=at + count])
                ))
            }
            _ if op.starts_with("Image") => self.texel_access(op, operands).into_iter().for_each(say),
            _ => {}
        }
        if !op.starts_with("Type") {
            let what = if op == "ExtInst" { operands[2] } else { op };
            self.decorations(inst.result, None)
                .into_iter()
                .for_each(|it| facts.add("", format!("{it} on {what}")));
        }
    }

    fn access(&self, op: &str, pointer: &str, operands: &[&'t str]) -> Vec<String> {
        let Some((mask, rest)) = operands.split_first() else { return Vec::new() };
        let scope = rest.last().filter(|_| mask.contains("Make")).map(|&id| self.spelled(&[id]));
        let bits = mask.split('|').filter(|bit| !matches!(*bit, "None" | "Aligned"));
        bits.map(|bit| format!("{op} {} {}", self.class(pointer), with_scope(bit, scope.as_deref())))
            .collect()
    }

    fn texel_access(&self, op: &str, operands: &[&'t str]) -> Vec<String> {
        let Some(mask) = operands.iter().find(|word| !word.starts_with('%')) else { return Vec::new() };
        let scope = operands.last().filter(|_| mask.contains("Make")).map(|&id| self.spelled(&[id]));
        let bits = mask
            .split('|')
            .filter(|bit| ["Texel", "Extend", "temporal"].iter().any(|word| bit.contains(word)));
        let verb = if op == "ImageWrite" { "Write" } else { "Read" };
        bits.map(|bit| format!("Image{verb} {}", with_scope(bit, scope.as_deref()))).collect()
    }

    fn variable(&self, inst: &Instruction<'t>, facts: &mut Facts) {
        let mut decorations = self.decorations(inst.result, None);
        let Some(ty) = self.definition(inst.operands[0]).map(|pointer| pointer.operands[1]) else { return };
        let built_in = decorations.iter().find_map(|it| it.strip_prefix("BuiltIn ")).map(str::to_owned);
        let (element, is_block) = self.element(ty);
        let is_buffer = self.decorations(element, None).contains(&"BufferBlock".into());
        let class = if is_buffer { "StorageBuffer" } else { inst.operands[1] };
        let slots = decorations
            .iter()
            .filter(|it| ["Binding", "DescriptorSet", "Location"].iter().any(|slot| it.starts_with(slot)));
        let slots = Vec::from_iter(BTreeSet::from_iter(slots.map(String::as_str))).join(" ");
        let name = Some(self.name(if is_block { element } else { inst.result }, None))
            .filter(|name| !name.is_empty());
        let name = built_in.or(name.map(str::to_owned)).unwrap_or(slots);
        facts.add("", format!("Variable {class} {name}"));
        let lists =
            |entry: &Instruction<'t>| entry.op == "EntryPoint" && entry.operands.contains(&inst.result);
        decorations.extend(self.instructions.iter().any(lists).then(|| "Listed".into()));
        let inherited: Vec<_> =
            decorations.extract_if(.., |it| is_block && INHERITED.contains(&it.as_str())).collect();
        self.part(&format!("of {class} {name}"), ty, decorations, &inherited, facts);
    }

    /// What is left of a type without its arrays, and whether that is a block.
    fn element(&self, ty: &'t str) -> (&'t str, bool) {
        match self.definition(ty) {
            Some(array) if array.op.ends_with("Array") => self.element(array.operands[0]),
            _ => (ty, self.decorations(ty, None).iter().any(|it| it.ends_with("Block"))),
        }
    }

    /// `for_members` are the decorations that each member of a block gets from its variable.
    fn part(
        &self,
        subject: &str,
        ty: &'t str,
        decorations: Vec<String>,
        for_members: &[String],
        facts: &mut Facts,
    ) {
        let Some(definition) = self.definition(ty) else { return };
        facts.0.entry(subject.to_owned()).or_default().extend(
            decorations
                .into_iter()
                .chain(self.decorations(ty, None).iter().map(|it| it.replace("BufferBlock", "Block"))),
        );
        match definition.op {
            "TypeArray" | "TypeRuntimeArray" => {
                facts.add(subject, format!("Length {}", self.spelled(&definition.operands[1..])));
                self.part(&format!("{subject}[]"), definition.operands[0], Vec::new(), for_members, facts);
            }
            "TypeStruct" => {
                for (index, &member) in definition.operands.iter().enumerate() {
                    let index = index.to_string();
                    let name = self
                        .names
                        .get(&(ty, Some(&index)))
                        .copied()
                        .filter(|name| !name.is_empty())
                        .unwrap_or(&index);
                    let decorations = [self.decorations(ty, Some(&index)), for_members.to_vec()].concat();
                    self.part(&format!("{subject}.{name}"), member, decorations, &[], facts);
                }
            }
            "TypeImage" => facts.add(subject, format!("Image {}", definition.operands[1..].join(" "))),
            "TypeSampledImage" => self.part(subject, definition.operands[0], Vec::new(), &[], facts),
            _ => {}
        }
    }
}

fn with_scope(bit: &str, scope: Option<&str>) -> String {
    scope.filter(|_| bit.starts_with("Make")).map_or_else(|| bit.to_owned(), |scope| format!("{bit} {scope}"))
}
