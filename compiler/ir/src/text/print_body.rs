//! Prints the instructions of one function. It takes invalid ones too, so that faults can be shown.

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;

use super::notation::{FLAGS, identifier, literal, symbol};
use super::print::{Comments, Line, Listing, Origin};
use super::print_immediate::{flag_names, opcode, operation};
use super::print_type::{Declarations, Namer, decorations};
use crate::function::{Function, InstData, Loc, Region, Value};
use crate::immediate::{Case, Imm, Inst};
use crate::op::Op;
use crate::types::{Scalar, Type};

/// Deeper code is indented no further, so that the text stays linear in size.
const MAX_INDENT: usize = 64;

/// What a jump with no label refers to.
#[derive(Clone, Copy, Default)]
pub(super) struct Surroundings {
    /// The construct directly around it.
    pub parent: Option<Inst>,
    /// The innermost construct that is not an `if`.
    pub breakable: Option<Inst>,
    pub innermost_loop: Option<Inst>,
}

impl Surroundings {
    pub(super) fn inside(self, construct: Inst, op: Op) -> Self {
        Surroundings {
            parent: Some(construct),
            breakable: if op == Op::If { self.breakable } else { Some(construct) },
            innermost_loop: if op == Op::Loop { Some(construct) } else { self.innermost_loop },
        }
    }

    pub(super) fn implied_target(self, jump: Op) -> Option<Inst> {
        match jump {
            Op::Break => self.breakable,
            Op::Continue => self.innermost_loop,
            _ => self.parent,
        }
    }
}

pub(super) struct BodyPrinter<'a> {
    func: &'a Function,
    declarations: &'a mut Declarations,
    comments: Option<Comments<'a>>,
    out: Listing,
    depth: usize,
    /// How each value is written; empty until it is met.
    names: SecondaryMap<Value, String>,
    value_names: Namer,
    /// The constructs that need a label, with that label once it is met.
    labels: FxHashMap<Inst, Option<String>>,
    label_names: Namer,
}

impl<'a> BodyPrinter<'a> {
    pub(super) fn new(
        func: &'a Function,
        declarations: &'a mut Declarations,
        comments: Option<Comments<'a>>,
    ) -> Self {
        BodyPrinter {
            func,
            declarations,
            comments,
            out: Listing::default(),
            depth: 0,
            names: SecondaryMap::new(),
            value_names: Namer::default(),
            labels: FxHashMap::default(),
            label_names: Namer::default(),
        }
    }

    /// `earlier` is the same function before some passes.
    pub(super) fn keep_names_of(&mut self, earlier: &Function) {
        let mut declarations = Declarations::default();
        let mut printer = BodyPrinter::new(earlier, &mut declarations, None);
        printer.function();
        (self.names, self.value_names) = (printer.names, printer.value_names);
        // Constants and globals are declared as they are met.
        self.names.values_mut().filter(|name| !name.starts_with('%')).for_each(String::clear);
    }

    pub(super) fn function(&mut self) -> Listing {
        let func = self.func;
        let params = self.definitions(&func.body.params);
        let result = match &func.result {
            Type::Void => String::new(),
            ty => format!(" -> {}{}", self.declarations.ty(ty), decorations(&func.result_decorations)),
        };
        let attributes: String = flag_names(&func.attributes).iter().map(|word| format!(" {word}")).collect();
        let loc = Loc { span: func.span, inlined_at: None };
        self.line(
            &format!("fn {}({params}){result}{attributes} {{", symbol(&func.name)),
            loc,
            None,
            &func.body.params,
        );
        self.find_labels(&func.body.insts, Surroundings::default());
        self.region(&func.body, Surroundings::default());
        self.line("}", Loc::default(), None, &[]);
        std::mem::take(&mut self.out)
    }

    pub(super) fn fragment(mut self, insts: &[Inst]) -> Listing {
        self.find_labels(insts, Surroundings::default());
        insts.iter().for_each(|&inst| self.inst(inst, Surroundings::default()));
        self.out
    }

    fn find_labels(&mut self, insts: &[Inst], around: Surroundings) {
        let func = self.func;
        for &inst in insts {
            let data = &func[inst];
            if let Some(target) = self.far_target(data, around) {
                self.labels.insert(target, None);
            }
            for region in &data.regions {
                self.find_labels(&region.insts, around.inside(inst, data.op));
            }
        }
    }

    fn is_yield(&self, jump: &InstData, around: Surroundings) -> bool {
        let names_parent = |parent| jump.imm.target() == Some(parent) && self.func[parent].op == Op::If;
        jump.op == Op::Break && around.parent.is_some_and(names_parent)
    }

    /// The target of a jump that has to name it.
    fn far_target(&self, jump: &InstData, around: Surroundings) -> Option<Inst> {
        jump.imm
            .target()
            .filter(|&to| around.implied_target(jump.op) != Some(to) && !self.is_yield(jump, around))
    }

    fn line(&mut self, text: &str, loc: Loc, inst: Option<Inst>, defined: &[Value]) {
        self.out.text.extend(std::iter::repeat_n("  ", self.depth.min(MAX_INDENT)));
        self.out.text.push_str(text);
        if let Some(comments) = self.comments {
            let mut remarks: Vec<_> =
                inst.and_then(|inst| comments(self.func, Origin::Inst(inst))).into_iter().collect();
            for &value in defined {
                // On the line of a construct, a remark with no name would seem to be about its branch.
                let is_sole_result = defined.len() == 1
                    && self.func.producer(value).is_some_and(|inst| !inst.op.is_construct());
                remarks.extend(comments(self.func, Origin::Value(value)).map(|remark| {
                    if is_sole_result { remark } else { format!("{} {remark}", self.names[value]) }
                }));
            }
            if !remarks.is_empty() {
                self.out.text.push_str("  // ");
                self.out.text.push_str(&remarks.join(", ").replace(['\n', '\r'], " "));
            }
        }
        self.out.text.push('\n');
        self.out.lines.push(Line { loc, function: Some(self.func.name.clone()), inst });
    }

    fn value(&mut self, value: Value) -> String {
        if self.names[value].is_empty() {
            let source_name = self.func[value].name.as_ref().and_then(|name| name.split('.').next());
            self.names[value] = match (self.func.as_constant(value), self.func.as_global(value), source_name)
            {
                (Some(constant), ..) => self.declarations.constant(constant, false),
                (_, Some(global), _) => self.declarations.global(global),
                (.., None | Some("")) => format!("%{}", self.value_names.number()),
                (.., Some(name)) => format!("%{}", self.value_names.unique(&identifier(name))),
            };
        }
        self.names[value].clone()
    }

    fn values(&mut self, values: &[Value]) -> Vec<String> {
        values.iter().map(|&value| self.value(value)).collect()
    }

    fn definition(&mut self, value: Value) -> String {
        let (name, ty) = (self.value(value), self.declarations.ty(self.func.ty(value)));
        format!("{name}: {ty}{}", decorations(self.func.decorations(value)))
    }

    fn definitions(&mut self, values: &[Value]) -> String {
        values.iter().map(|&value| self.definition(value)).collect::<Vec<_>>().join(", ")
    }

    fn parameters(&mut self, region: &Region) -> String {
        if region.params.is_empty() {
            String::new()
        } else {
            format!(" ({})", self.definitions(&region.params))
        }
    }

    fn label(&mut self, construct: Inst) -> String {
        let Some(label) = self.labels.get_mut(&construct) else { return String::new() };
        format!(" ^{}", label.get_or_insert_with(|| self.label_names.unique(self.func[construct].op.name())))
    }

    fn region(&mut self, region: &Region, around: Surroundings) {
        self.depth += 1;
        region.insts.iter().for_each(|&inst| self.inst(inst, around));
        self.depth -= 1;
    }

    fn inst(&mut self, inst: Inst, around: Surroundings) {
        let data = &self.func[inst];
        if data.args.is_empty() && self.is_yield(data, around) {
            return;
        }
        let mut text = self.definitions(&data.results);
        if !text.is_empty() {
            text.push_str(" = ");
        }
        // Flags say nothing about control flow.
        let takes_flags = !(data.op.is_construct() || data.op.is_terminator());
        for (_, word) in FLAGS.iter().filter(|flag| takes_flags && data.flags.contains(flag.0)) {
            text.extend([word, " "]);
        }
        match (data.op, &data.regions[..]) {
            (_, []) => {
                text +=
                    &if data.imm.target().is_some() { self.jump(data, around) } else { self.operation(data) };
                self.line(&text, data.loc, Some(inst), &data.results);
            }
            (op, _) => {
                text.extend([opcode(op, &data.imm), self.label(inst)]);
                let inside = around.inside(inst, op);
                match (op, &data.imm, &data.regions[..]) {
                    (Op::Loop, _, [body, next]) => self.looping(inst, text, [body, next], inside),
                    (_, Imm::Cases(cases, _), _) => self.switch(inst, text, cases, inside),
                    _ => self.arms(inst, text, inside),
                }
            }
        }
    }

    fn operation(&mut self, data: &InstData) -> String {
        let operands = self.values(&data.args);
        operation(data.op, &data.imm, operands, data.args.first().map(|&first| self.func.ty(first)))
    }

    fn jump(&mut self, data: &InstData, around: Surroundings) -> String {
        let word = if self.is_yield(data, around) { "yield" } else { data.op.name() };
        let label = self.far_target(data, around).map(|target| self.label(target)).unwrap_or_default();
        format!("{word}{label}{}", self.operands(data))
    }

    fn operands(&mut self, data: &InstData) -> String {
        if data.args.is_empty() { String::new() } else { format!(" {}", self.values(&data.args).join(", ")) }
    }

    /// An `if` or a `block`.
    fn arms(&mut self, inst: Inst, head: String, inside: Surroundings) {
        let func = self.func;
        let data = &func[inst];
        let is_empty = |arm: &Region| matches!(arm.insts[..], [only] if func[only].args.is_empty() && self.is_yield(&func[only], inside));
        let (first, second) = (&data.regions[0], data.regions.get(1).filter(|arm| !is_empty(arm)));
        let (opening, first, second) = match second {
            Some(second) if is_empty(first) => ("{} else {", second, None),
            _ => ("{", first, second),
        };
        let text = format!("{head}{} {opening}", self.operands(data));
        self.line(&text, data.loc, Some(inst), &data.results);
        self.region(first, inside);
        if let Some(second) = second {
            self.line("} else {", data.loc, None, &[]);
            self.region(second, inside);
        }
        self.line("}", Loc::default(), None, &[]);
    }

    fn looping(&mut self, inst: Inst, head: String, [body, next]: [&Region; 2], inside: Surroundings) {
        let func = self.func;
        let data = &func[inst];
        let params = body.params.iter().zip(&data.args);
        let params: Vec<_> = params
            .map(|(&param, &arg)| format!("{} = {}", self.definition(param), self.value(arg)))
            .collect();
        let params = if params.is_empty() { String::new() } else { format!(" ({})", params.join(", ")) };
        self.line(
            &format!("{head}{params} {{"),
            data.loc,
            Some(inst),
            &[&data.results[..], &body.params].concat(),
        );
        self.region(body, inside);
        let only_repeats = |only: Inst| func[only].op == Op::Repeat && func[only].args[..] == next.params[..];
        if !matches!(next.insts[..], [only] if only_repeats(only)) {
            let text = format!("}} continue{} {{", self.parameters(next));
            self.line(&text, data.loc, None, &next.params);
            self.region(next, inside);
        }
        self.line("}", Loc::default(), None, &[]);
    }

    fn switch(&mut self, inst: Inst, head: String, cases: &[Case], inside: Surroundings) {
        let func = self.func;
        let data = &func[inst];
        let text = format!("{head}{} {{", self.operands(data));
        self.line(&text, data.loc, Some(inst), &data.results);
        let scalar =
            data.args.first().and_then(|&selector| func.ty(selector).scalar()).unwrap_or(Scalar::I64);
        self.depth += 1;
        for (case, region) in cases.iter().zip(&data.regions) {
            let mut labels: Vec<_> = case.values.iter().map(|&value| literal(scalar, value)).collect();
            labels.extend(case.is_default.then(|| "default".into()));
            let text = format!("case {}{} {{", labels.join(", "), self.parameters(region));
            self.line(&text, data.loc, None, &region.params);
            self.region(region, inside);
            self.line("}", Loc::default(), None, &[]);
        }
        self.depth -= 1;
        self.line("}", Loc::default(), None, &[]);
    }
}
