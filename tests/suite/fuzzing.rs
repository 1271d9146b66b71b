//! Random requests and command lines, for the parsers that only the binary has. `tests/fuzz` has the libraries'.
//! `LANESCOPE_SEEDS=FIRST..END` picks the seeds.

use fastrand::Rng;
use lanescope_testing::{Debuggee, Sandbox};
use serde_json::{Value, json};

use crate::random::seeds_or;

const SHADER: &str = "#version 450
layout(local_size_x = 4) in;
struct Part { vec3 at; mat2 turn; };
layout(binding = 0) buffer Data { Part part; float v[]; };
layout(binding = 1) uniform sampler2D picture;
shared uint tile[4];
float twice(float x) { return 2 * x; }
void main() {
    uint i = gl_LocalInvocationIndex;
    for (uint n = 0; n < i; n++) tile[n] = i;
    if (i > 1) v[i] = twice(part.at.x) / v[0];
    barrier();
    v[i] += tile[i] + texture(picture, vec2(0)).x;
}
";

const COMMANDS: &str = "setBreakpoints setExceptionBreakpoints setDataBreakpoints threads pause continue next next \
    next stepIn stepIn stepOut stepBack reverseContinue origin exceptionInfo stackTrace scopes scopes variables variables \
    evaluate evaluate dataBreakpointInfo dataBreakpointInfo lanes laneTable configurationDone launch initialize";
const NUMBERS: [i64; 14] = [0, 0, 1, 1, 1, 2, 3, 4, 10, 11, -1, 1 << 31, (1 << 32) - 1, i64::MAX];
const TOKENS: &str = "i v v[i] v[99999999] part part.at part.turn[i] tile tile[-1] picture twice( twice(1) main() ( ) [ ] { } \
    . , ; = + / % ? : > 0 3 4294967295 1e99 gl_SubgroupID barrier() float[ vec2( # \" é \\ /* \n";

fn pick<'a>(random: &mut Rng, words: &'a str) -> &'a str {
    random.choice(words.split(' ').filter(|word| !word.is_empty()).collect::<Vec<_>>()).unwrap()
}

fn text(random: &mut Rng, words: &str) -> String {
    (0..random.choice([1, 1, 1, 2, 3, 6]).unwrap()).map(|_| pick(random, words)).collect()
}

/// With every field that any request has, less a few.
fn arguments(random: &mut Rng, source: &Value, data_ids: &[Value]) -> Value {
    let mut all = json!({ "source": source, "filters": [pick(random, "nan fault other")] });
    for name in "threadId frameId variablesReference startFrame levels start count line column".split(' ') {
        all[name] = random.choice(NUMBERS).into();
    }
    for name in "expression name condition hitCondition logMessage".split(' ') {
        all[name] = text(random, TOKENS).into();
    }
    (all["filter"], all["accessType"]) =
        (pick(random, "indexed named").into(), pick(random, "read write readWrite").into());
    (all["expressions"], all["dataId"]) =
        (json!([text(random, TOKENS)]), random.choice(data_ids).unwrap().clone());
    all.as_object_mut().unwrap().retain(|name, value| match value.as_i64() {
        Some(-1) => random.u8(..8) == 0,
        _ => random.u8(..if name.ends_with("ondition") || name == "frameId" { 2 } else { 12 }) != 0,
    });
    all["breakpoints"] = json!([all]);
    all
}

#[test]
fn the_debug_adapter_answers_any_request() {
    let sandbox = Sandbox::with(&[("a.comp", SHADER)]);
    for seed in seeds_or("0..3") {
        let (mut random, source) = (Rng::with_seed(seed), json!({ "path": sandbox.path("a.comp") }));
        let (mut data_ids, mut answered) = (vec![json!("0")], 0);
        for _ in 0..8 {
            let mut debuggee =
                Debuggee::launch(&sandbox, "a.comp --groups 2", json!({ "stopOnEntry": true }));
            debuggee.go("configurationDone");
            for _ in 0..60 {
                let (command, arguments) =
                    (pick(&mut random, COMMANDS), arguments(&mut random, &source, &data_ids));
                match debuggee.request(command, arguments.clone()) {
                    Ok(body) => {
                        answered += 1;
                        data_ids.extend(body.get("dataId").cloned());
                    }
                    Err(message) => {
                        assert!(!message.contains("internal"), "seed {seed}: {command} {arguments}")
                    }
                }
            }
            assert!(!debuggee.console.contains("internal"), "seed {seed}: {}", debuggee.console);
        }
        assert!(answered > 100, "only {answered} requests of seed {seed} were valid");
    }
}

/// Each command, its options, and then what may be joined to one or follow it.
const COMMAND_LINES: [(&str, &str, &str); 3] = [
    (
        "glslc",
        "-c -S -E -M -MD -MF -MT -o -D -I -O -g -w -x -std= -mfmt= --target-env= --target-spv= -fshader-stage= \
         -fentry-point= -fauto-bind-uniforms -fubo-binding-base -fresource-set-binding -flimit= @ -",
        "a.comp out comp glsl 450core 310es c num vulkan1.3 opengl spv1.4 main = 0 4294967295 -1 é .",
    ),
    (
        "glslang",
        "-V -G -E -H -l -x -o -e -S -D -U -I -P -g -gVS -Od --vn --amb --aml --client --target-env --glsl-version \
         --shift-ssbo-binding --ssb --sub --rsb --depfile --define-macro --source-entrypoint --uniform-base",
        "a.comp out comp frag 100 450 vulkan100 vulkan1.2 spirv1.5 main = 0 4294967295 -1 é .",
    ),
    (
        "run",
        "--set --buffer --image --sampler --print --groups --trace --spec --push --size --subgroup-size --check",
        "0.0 0.1 picture part v [ ] .at .turn = , : x zero: 0 3 64 4294967296 -1 1e99 vec3( ) linear lod é",
    ),
];

#[test]
fn any_command_line_is_taken_or_refused() {
    for seed in seeds_or("0..20") {
        let mut random = Rng::with_seed(seed);
        for (command, options, values) in COMMAND_LINES {
            let mut line = format!("{command} a.comp");
            for _ in 0..random.u8(1..4) {
                let (option, value) = (pick(&mut random, options), text(&mut random, values));
                line += &[format!(" {option}"), format!(" {option}{value}"), format!(" {option} {value}")]
                    [random.usize(..4).min(2)];
            }
            let outcome = Sandbox::with(&[("a.comp", SHADER)]).run(&line);
            let is_orderly = matches!(outcome.code, Some(0..=4)) && !outcome.err.contains("panicked");
            assert!(is_orderly && !outcome.err.contains("internal"), "{line}: {outcome:?}");
        }
    }
}
