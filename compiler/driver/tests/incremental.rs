//! After any edits, the database gives exactly what a fresh one gives.

use std::path::Path;

use lanescope_driver::view::{self, Kind, Request};
use lanescope_driver::{Contents, Database, Error, Location, Options, shader_at};

const PATHS: [&str; 2] = ["/nonexistent/a.comp", "/nonexistent/b.glsl"];
const TEXTS: [&str; 2] = [
    "#version 450
#extension GL_KHR_shader_subgroup_arithmetic : require
layout(local_size_x = 8) in;
#include \"b.glsl\"
layout(binding = 0) buffer Data { Pair pair; float values[]; };
shared float scratch[COUNT];
float low(float x) { return x * GAIN; }
float low(int x) { return x + 1; }
float high(float x) {
    float y = low(x) + low(COUNT);
    for (int i = 0; i < COUNT; i++) y += scratch[i];
    if (y > 2) barrier();
    return subgroupAdd(y);
}
void main() {
    scratch[0] = pair.x;
    values[gl_LocalInvocationIndex] = high(values[gl_LocalInvocationIndex]) + both(pair);
}
",
    "#define GAIN 2
const int COUNT = 4;
struct Pair { float x; float y; };
float both(Pair pair) { return pair.x * pair.y; }
",
];

/// Words that can stand for one another, so that most edits leave code that compiles.
const KIN: [&[&str]; 4] =
    [&["1", "2", "4", "8", "GAIN", "COUNT"], &["low", "high", "abs"], &["x", "y"], &["float", "int"]];

fn edit(text: &str, random: &mut fastrand::Rng) -> String {
    let mut lines: Vec<_> = text.lines().map(str::to_owned).collect();
    let (one, other) = (random.usize(..lines.len()), random.usize(..lines.len()));
    match random.u8(..8) {
        0 => lines.swap(one, other),
        1 => lines.insert(other, lines[one].clone()),
        2 => lines[one].insert_str(0, ["// ", "\n\n", "/* */", "{", "#undef GAIN\n"][random.usize(..5)]),
        _ => {
            let kin = KIN[random.usize(..KIN.len())];
            let (old, new) = (kin[random.usize(..kin.len())], kin[random.usize(..kin.len())]);
            let line = lines
                .iter()
                .cycle()
                .skip(one)
                .take(lines.len())
                .position(|line| line.contains(&format!(" {old}")));
            let line = line.map_or(one, |line| (one + line) % lines.len());
            lines[line] = lines[line].replacen(&format!(" {old}"), &format!(" {new}"), 1);
        }
    }
    lines.join("\n")
}

/// Everything that a user can be shown, and whether the shader compiles.
fn all_answers(db: &Database) -> (Vec<String>, bool) {
    let shader = shader_at(db, Path::new(PATHS[0]), &Default::default());
    let place = |at: Location| format!("{}:{:?}", at.file.path(db).display(), at.range());
    let reports = shader.diagnostics(db);
    let mut answers: Vec<_> =
        reports.iter().map(|report| format!("{:?}", report.clone().map(place))).collect();
    let functions = shader.functions(db).into_iter().map(|function| Some(function.symbol.to_string()));
    for function in functions.chain([None]) {
        for kind in [Kind::Ir, Kind::Code, Kind::Info] {
            let request = Request {
                kind,
                function: function.clone(),
                after: None,
                diff: false,
                options: Options::default(),
            };
            answers.push(match view::view(db, shader, &request) {
                Ok(view) => view.text + &view.lines.iter().map(|(_, at)| place(*at)).collect::<String>(),
                Err(Error::Input(reports)) => reports.into_iter().map(|report| report.message).collect(),
                Err(Error::Usage(message)) => message,
            });
        }
    }
    let words = shader.editor().classify(db, shader.root(db)).unwrap();
    answers.extend(words.iter().map(|word| format!("{} {:?}", place(word.at), word.kind)));
    (answers, reports.iter().all(|report| !report.is_error()))
}

fn load(db: &mut Database, texts: &[String; 2]) {
    PATHS
        .iter()
        .zip(texts)
        .for_each(|(path, text)| db.set_contents(Path::new(path), Contents::from_text(text)));
}

#[test]
fn edits_give_what_a_fresh_database_gives() {
    let (mut random, mut db) = (fastrand::Rng::with_seed(1), Database::default());
    let (mut texts, mut sound, mut compiled) = (TEXTS.map(str::to_owned), TEXTS.map(str::to_owned), 0);
    for _ in 0..150 {
        let file = random.usize(..3) / 2;
        texts[file] = edit(&texts[file], &mut random);
        let mut fresh = Database::default();
        load(&mut db, &texts);
        load(&mut fresh, &texts);
        let answers = all_answers(&db);
        assert_eq!(answers, all_answers(&fresh), "{texts:#?}");
        if answers.1 {
            (sound, compiled) = (texts.clone(), compiled + 1);
        } else if random.u8(..4) > 0 {
            texts = sound.clone();
        }
    }
    assert!(compiled > 30, "only {compiled} of the edits left a shader that compiles");
}
