//! Pictures of something other than a shader's colour: an expression, the cost of each pixel, or divergence.
//!
//! Each is code that is added to the fragment shader, and that writes one more output.

use std::path::PathBuf;
use std::sync::Arc;

use lanescope_driver::{Options, Purpose, Shader, optimise, optimised_module, specialized};
use lanescope_glsl::{Expression, Visible};
use lanescope_ir::{
    Builder, BuiltIn, Constant, Decoration, Function, Global, Home, Imm, Inst, Module, Op, OpClass, Region,
    Rewrite, Scalar, Space, Type, Value,
};
use lanescope_resources::{Image, TexelFormat};
use lanescope_source::{Db, Position, Span};

/// No shader has an output there.
pub(super) const LOCATION: u32 = 1 << 20;
const VEC4: Type = Type::Vector(Scalar::F32, 4);

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub enum View {
    #[default]
    Colour,
    /// The instructions that each pixel runs, in red.
    Cost,
    /// In green: the share of the rest of its quad that is idle while it runs them.
    Divergence,
    /// Its value after the last statement that starts on a line, which is counted from 1.
    Expression { text: String, file: PathBuf, line: u32 },
}

fn output() -> Arc<Global> {
    Arc::new(Global {
        name: "what is shown".into(),
        is_anonymous: false,
        space: Space::Output,
        ty: VEC4,
        decorations: [(Decoration::Location, Some(LOCATION))].into_iter().collect(),
        initializer: None,
    })
}

impl View {
    /// A fragment shader that has no errors, after the passes and with the code for this view.
    pub(crate) fn module(
        &self,
        db: &dyn Db,
        shader: Shader,
        options: &Options,
        purpose: Purpose,
    ) -> Result<Module, String> {
        let module = |purpose| {
            optimised_module(db, shader, options, purpose).cloned().map_err(|_| "the shader has errors")
        };
        let View::Expression { text, file, line } = self else {
            let mut module = module(purpose)?;
            module
                .functions
                .values_mut()
                .for_each(|func| count_instructions(Arc::make_mut(func), *self == View::Divergence));
            return Ok(module);
        };
        let mut module = module(Purpose::AsWritten)?;
        let is_on_line = |span: &&Span| {
            shader
                .locate(db, **span)
                .map(|at| Position::physical(db, at))
                .is_some_and(|at| (&at.path, at.line) == (file, *line))
        };
        let place = module
            .functions
            .values()
            .find_map(|func| Some((func.clone(), *func.debug.statements.iter().rfind(is_on_line)?)));
        let (func, statement) = place
            .ok_or_else(|| format!("the fragment shader runs no statement that starts on line {line}"))?;
        let Shader::Glsl(glsl) = shader else {
            return Err("only a GLSL shader's expressions can be shown".into());
        };

        let end = Span { start: statement.end - 1, ..statement };
        let visible = func.debug.variables_at(end).cloned().map(|local| match local.home {
            Home::Constant(value) => (Visible::Constant { name: local.name, ty: local.ty, value }, None),
            Home::Memory(value) | Home::Value(value) => (
                Visible::Local { name: local.name, ty: local.ty, passed: func.ty(value).clone() },
                Some(value),
            ),
        });
        let (visible, values): (Vec<_>, Vec<_>) = visible.unzip();
        // A scalar is grey.
        let colour = match glsl.expression(db, text, &visible)?.ty.as_vector() {
            Some((_, 1 | 3)) => format!("vec4(vec3({text}), 1.0)"),
            Some((_, 2)) => format!("vec4(vec2({text}), 0.0, 1.0)"),
            // The product is a value, where a variable alone would give a pointer.
            Some((_, 4)) => format!("vec4({text}) * 1.0"),
            _ => return Err("only a scalar or a vector can be shown".into()),
        };
        let Expression { module: own, used, .. } = glsl.expression(db, &colour, &visible)?;
        let own = specialized(own, options).ok_or("a specialization constant has a wrong value")?;
        if own.functions.contains_key(&func.name) {
            return Err("the expression calls the function that it is in".into());
        }
        let (callee, arguments) =
            (&own.functions[own.functions.len() - 1], used.into_iter().filter_map(|it| values[it]));
        let (mut func, arguments) = (Function::clone(&func), arguments.collect::<Vec<_>>());
        let place = place_after(&func, &func.body, statement).ok_or("that line has no code")?;
        func.rewrite(|code, inst| {
            if inst == place {
                let colour = code.call(&callee.name, &arguments, &VEC4).expect("it has a value");
                let pointer = code.func.global(&output());
                code.store(pointer, colour);
            }
            Rewrite::Keep
        });
        let others = std::mem::replace(&mut module.functions, own.functions);
        module.functions.extend(others);
        module.add_function(func.into());
        optimise(db, shader, options, purpose, module)
            .map_err(|_| "the expression cannot be compiled there".into())
    }

    /// With 8 bits for each channel. Costs and divergence are shown as heat.
    pub fn shown(&self, image: &Image) -> Image {
        let channel = match self {
            View::Colour => return image.converted(TexelFormat::RGBA8),
            View::Expression { .. } => {
                let mut shown = image.converted(TexelFormat::RGBA8);
                shown.bytes.as_chunks_mut::<4>().0.iter_mut().for_each(|texel| texel[3] = u8::MAX);
                return shown;
            }
            View::Cost => 0,
            View::Divergence => 1,
        };
        let values = || image.bytes.chunks(image.format.size()).map(|texel| image.format.unpack(texel));
        let most = if channel == 0 { values().fold(1.0, |most, texel| texel[0].max(most)) } else { 1.0 };
        // From dark blue through red and yellow to white.
        let heat = |texel: [f64; 4]| {
            let share = texel[channel] / most;
            let colour = [
                3.0 * share,
                3.0 * share - 1.0,
                (3.0 * share - 2.0).max(0.3 - share),
                f64::from(texel[0] > 0.0),
            ];
            colour.map(|channel| (channel * 255.0).round() as u8)
        };
        Image::new(TexelFormat::RGBA8, image.extent, values().flat_map(heat).collect())
    }
}

/// The instruction that follows a statement in its own region. One that ends in a branch or a jump is its own.
fn place_after(func: &Function, region: &Region, statement: Span) -> Option<Inst> {
    let is_own = |&inst: &Inst| func.debug.statement_at(func[inst].loc.span) == Some(statement);
    let Some(own) = region.insts.iter().rposition(is_own) else {
        let mut inner = region.insts.iter().flat_map(|&inst| &func[inst].regions);
        return inner.find_map(|region| place_after(func, region, statement));
    };
    let inst = region.insts[own];
    let holds_others =
        func[inst].regions.iter().flat_map(|it| func.walk_region(it)).any(|inner| {
            func.debug.statement_at(func[inner].loc.span).is_some_and(|other| other != statement)
        });
    Some(if func[inst].op.is_terminator() || holds_others { inst } else { region.insts[own + 1] })
}

/// In simple instructions on one component.
fn cost(func: &Function, inst: Inst) -> f64 {
    let components = func[inst].results.first().map_or(1, |&result| func.ty(result).components()) as f64;
    match func[inst].op.class() {
        OpClass::Move | OpClass::Memory => 0.0,
        OpClass::Image => 16.0,
        OpClass::Elementary | OpClass::Geometry | OpClass::Matrix => 4.0 * components,
        OpClass::Control => 1.0,
        _ => components,
    }
}

/// Before each branch or jump, adds the cost of the code since the last to the output's red, and to its blue the
/// same times the share of the quad's other lanes that are idle. Green is the one over the other.
fn count_instructions(func: &mut Function, counts_idle_lanes: bool) {
    let (float, mut pending) = (Type::Scalar(Scalar::F32), 0.0);
    func.rewrite(|code, inst| {
        pending += cost(code.func, inst);
        if code.func[inst].op.class() != OpClass::Control {
            return Rewrite::Keep;
        }
        let [cost, one] =
            [std::mem::take(&mut pending), 1.0].map(|it| code.constant(Constant::float(&float, it)));
        let pointer = code.func.global(&output());
        let so_far = code.load(pointer);
        let [total, mut share, mut wasted] = [0, 1, 2].map(|channel| code.extract(so_far, channel));
        let total = code.op(Op::FAdd, &[total, cost]);
        if counts_idle_lanes {
            let idle = idle_share(code);
            wasted = code.op(Op::FFma, &[cost, idle, wasted]);
            share = code.op(Op::FDiv, &[wasted, total]);
        }
        let next = code.construct(&VEC4, &[total, share, wasted, one]);
        code.store(pointer, next);
        Rewrite::Keep
    });
}

/// Of the three other lanes of the quad.
fn idle_share(code: &mut Builder<'_>) -> Value {
    let (active, [five, within_word, four]) = (code.bool(true), [5, 28, 4].map(|number| code.i32(number)));
    let lane = code.typed(
        Op::LoadSystemValue,
        Imm::SystemValue(BuiltIn::SubgroupLocalInvocationId),
        &[],
        &Type::I32,
    );
    let (ballot, word) = (code.op(Op::Ballot, &[active]), code.op(Op::UShr, &[lane, five]));
    let (word, first) =
        (code.op(Op::ExtractDynamic, &[ballot, word]), code.op(Op::IAnd, &[lane, within_word]));
    let idle = code.op(Op::INot, &[word]);
    let quad = code.op(Op::UBitfieldExtract, &[idle, first, four]);
    let (count, float) = (code.op(Op::BitCount, &[quad]), Type::Scalar(Scalar::F32));
    let (count, three) = (code.convert(Op::I2F, count, &float), code.constant(Constant::float(&float, 3.0)));
    code.op(Op::FDiv, &[count, three])
}
