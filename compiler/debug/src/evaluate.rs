//! Expressions: each is compiled as GLSL once for each place, and then run beside the machine.

use std::cell::{OnceCell, RefCell};
use std::path::Path;
use std::rc::Rc;

use lanescope_driver::{Contents, Database, Error, Shader, UnitOptions, shader_at, specialized};
use lanescope_glsl::{Expression, Visible};
use lanescope_interpret::{Component, Location, Machine, Pointer, Probe};
use lanescope_ir::layout::Layouts;
use lanescope_ir::{Home, Name, Op, Stage, Traits, Type, Value};
use lanescope_resources::Stop;
use lanescope_run::Launch;
use lanescope_source::{Code, Span};
use rustc_hash::FxHashMap;

use crate::datum::Datum;
use crate::frame::locals_at;

/// The empty function that `eval` adds to a GLSL file, so that it has something to run.
pub const EVAL_ENTRY: &str = "lanescope_eval";
/// Each hover compiles one more.
const MAX_CACHED: usize = 256;

/// What an expression sees, besides the module's own names, when the shader is in another language.
const BLANK_SHADER: &str = "#version 460
#extension GL_EXT_shader_explicit_arithmetic_types : enable
#extension GL_KHR_shader_subgroup_arithmetic : enable
#extension GL_KHR_shader_subgroup_ballot : enable
#extension GL_KHR_shader_subgroup_shuffle : enable
#extension GL_KHR_shader_subgroup_vote : enable
void main() {}
";

pub(crate) struct Compiled {
    probe: RefCell<Probe>,
    /// The values of the stopped function that it takes.
    arguments: Vec<Value>,
    pub ty: Type,
    /// In the IR. It is a pointer if the expression names something in memory.
    result: Type,
    /// Its value depends on which other lanes run it.
    pub is_convergent: bool,
}

/// By their text, and the function and the span that they are seen from.
type Cache = FxHashMap<(String, Name, Span), Rc<Compiled>>;

#[derive(Default)]
pub(crate) struct Expressions {
    cache: RefCell<Cache>,
    blank: OnceCell<Database>,
    /// What the functions that they call have printed.
    pub printed: RefCell<String>,
}

fn describe(stop: Stop) -> String {
    match stop {
        Stop::Unbound(message) => message,
        Stop::Fault(fault) => fault.message,
        Stop::OutOfSteps(_) => "this takes too long to evaluate".into(),
    }
}

impl Expressions {
    pub(crate) fn compile(
        &self,
        launch: &Launch<'_>,
        machine: &Machine,
        at: Location<'_>,
        text: &str,
    ) -> Result<Rc<Compiled>, String> {
        let (func, key) = (at.function, (text.to_owned(), at.function.name.clone(), at.loc().span));
        if let Some(known) = self.cache.borrow().get(&key) {
            return Ok(known.clone());
        }
        let is_glsl = matches!(launch.shader, Shader::Glsl(_));
        let globals = launch.written.globals_of(&launch.written.entry_points[0]).into_iter();
        // The code has a system value for a built-in input, and so has an expression.
        let globals = globals.filter(|global| {
            !is_glsl
                && (global.decorations.built_in().is_none() || machine.pointer_to_global(global).is_some())
        });
        let mut names: Vec<_> = globals.map(|global| (Visible::Global(global.clone()), None)).collect();
        names.extend(locals_at(func, at.loc().span).into_iter().map(|local| {
            let (name, ty) = (local.name, local.ty);
            match local.home {
                Home::Constant(value) => (Visible::Constant { name, ty, value }, None),
                Home::Value(value) if let Some(value) = func.as_constant(value).cloned() => {
                    (Visible::Constant { name, ty, value }, None)
                }
                Home::Memory(value) | Home::Value(value) => {
                    (Visible::Local { name, ty, passed: func.ty(value).clone() }, Some(value))
                }
            }
        }));
        let (visible, values): (Vec<_>, Vec<_>) = names.into_iter().unzip();
        let Expression { module, used, ty } =
            self.translate(launch, machine.entry().stage, text, &visible)?;
        let module =
            specialized(module, &launch.options).ok_or("a specialization constant has a wrong value")?;
        let mut insts = module.functions.values().flat_map(|func| func.insts.values());
        let compiled = Rc::new(Compiled {
            is_convergent: insts
                .any(|inst| inst.traits().intersects(Traits::CONVERGENT | Traits::DERIVATIVE)),
            result: module.functions.last().map_or(Type::Void, |(_, func)| func.result.clone()),
            probe: machine.probe(&module).map_err(describe)?.into(),
            arguments: used.into_iter().filter_map(|index| values[index]).collect(),
            ty,
        });
        let mut cache = self.cache.borrow_mut();
        if cache.len() >= MAX_CACHED {
            cache.clear();
        }
        cache.insert(key, compiled.clone());
        Ok(compiled)
    }

    fn translate(
        &self,
        launch: &Launch<'_>,
        stage: Stage,
        text: &str,
        visible: &[Visible],
    ) -> Result<Expression, String> {
        if let Shader::Glsl(glsl) = launch.shader {
            return glsl.expression(launch.db, text, visible);
        }
        let path = Path::new("/expression.glsl");
        let db = self.blank.get_or_init(|| {
            let mut db = Database::default();
            db.set_contents(path, Contents::from_text(BLANK_SHADER));
            db
        });
        let stage = Some(if stage == Stage::Kernel { Stage::Compute } else { stage });
        let Shader::Glsl(glsl) = shader_at(db, path, &UnitOptions { stage, ..UnitOptions::default() }) else {
            unreachable!("its suffix is GLSL's");
        };
        glsl.expression(db, text, visible)
    }

    /// Its value in each of some lanes of one subgroup, which are all at the place that it was compiled for.
    pub(crate) fn run(
        &self,
        compiled: &Compiled,
        machine: &Machine,
        at: Location<'_>,
        lanes: &[usize],
    ) -> Vec<Result<Datum, String>> {
        match self.run_together(compiled, machine, at, lanes) {
            Ok(values) => values,
            // One lane's fault is not the others'.
            Err(_) if lanes.len() > 1 && !compiled.is_convergent => {
                lanes.iter().flat_map(|&lane| self.run(compiled, machine, at, &[lane])).collect()
            }
            Err(message) => vec![Err(message); lanes.len()],
        }
    }

    fn run_together(
        &self,
        compiled: &Compiled,
        machine: &Machine,
        at: Location<'_>,
        lanes: &[usize],
    ) -> Result<Vec<Result<Datum, String>>, String> {
        let arguments = |lane| {
            compiled.arguments.iter().flat_map(|&value| machine.value(at.function, value, lane)).collect()
        };
        let mut probe = compiled.probe.borrow_mut();
        let probed = probe.run(machine, lanes, &arguments).map_err(describe)?;
        *self.printed.borrow_mut() = probed.printed;
        if let Some(fault) = probed.faults.into_iter().find(|fault| fault.first.code == Code::OutOfBounds) {
            return Err(fault.first.message);
        }
        let datum = |(scalars, &lane): (Option<Vec<Component>>, &usize)| {
            let (ty, scalars) = (compiled.ty.clone(), scalars.ok_or("this discards the fragment")?);
            let Some(stored) = compiled.result.as_pointer() else {
                return Ok(Datum::of_scalars(ty, scalars));
            };
            let pointer = Pointer::from_words([scalars[0].bits, scalars[1].bits]);
            let layout = Layouts::default().of(&stored.pointee);
            let is_open = layout.words == 0 && pointer.address.allocation() > 0 && ty.as_array().is_some();
            if is_open || machine.memory().remaining(pointer.address) > 0 {
                return Ok(Datum::in_memory(ty, pointer, stored, lane));
            }
            Ok(Datum::of_scalars(
                ty,
                probe.load_through(pointer, &layout, lane).ok_or("this is out of range")?,
            ))
        };
        Ok(probed.values.into_iter().zip(lanes).map(datum).collect())
    }
}

/// The value of an expression in the focus, at the first statement of the entry point. What it prints comes first.
pub fn eval(launch: &Launch<'_>, text: &str) -> Result<Result<String, String>, Error> {
    let (mut machine, expressions) = (launch.machine(), Expressions::default());
    // The initialisers of globals run before that statement.
    let is_there = |machine: &Machine| {
        let stack = machine.call_stack(0);
        stack.len() <= 1
            && stack
                .first()
                .is_none_or(|at| machine.statement_of(*at).is_some() || at.function[at.inst].op != Op::Call)
    };
    while !is_there(&machine) {
        machine.step(&mut ()).map_err(|stop| launch.error(stop))?;
    }
    let (Some(&at), lanes) = (machine.call_stack(0).first(), machine.active_lanes(0).collect::<Vec<_>>())
    else {
        return Ok(Err("an initialiser ends the shader".into()));
    };
    Ok(expressions.compile(launch, &machine, at, text).and_then(|compiled| {
        let lanes = if compiled.is_convergent { &lanes[..] } else { &lanes[..1] };
        let datum = expressions.run(&compiled, &machine, at, lanes).swap_remove(0)?;
        Ok(format!("{}{}\n", expressions.printed.take(), datum.show(&machine, usize::MAX)))
    }))
}
