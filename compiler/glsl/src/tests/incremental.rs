//! An edit costs what it changed: these read the log of executed queries.

use lanescope_ir::Name;
use lanescope_language::Unit;
use salsa::Database;

use crate::diagnostics::diagnostics;
use crate::link::link;
use crate::lower::function_ir;
use crate::outline::{definition, function_info, functions};
use crate::test_db::TestDb;

const PATH: &str = "/a.comp";
const SOURCE: &str = "#version 450
#define GAIN 2.0
layout(local_size_x = 8) in;
layout(binding = 0) buffer Data { float v[]; } data;
const int TAPS = 3;
float boost(float x) { return x * GAIN; }
float shift(float x) { return x + 1.5; }
float both(float x) { return boost(shift(x)); }
float blur(float x) { float taps[TAPS]; taps[0] = x; return taps[0]; }
void main() { data.v[0] = both(data.v[1]) + blur(data.v[2]); }
";

/// The queries that run again after an edit, as an editor asks for diagnostics and all the IR.
struct Rerun {
    queries: Vec<String>,
    checked: Vec<Name>,
    lowered: Vec<Name>,
}

fn analyse(db: &TestDb, unit: Unit) {
    diagnostics(db, unit);
    functions(db, unit).iter().for_each(|&function| _ = function_ir(db, function));
}

fn rerun(old: &str, new: &str) -> Rerun {
    let (mut db, unit) = TestDb::unit(&[(PATH, SOURCE)]);
    analyse(&db, unit);
    db.take_log();
    db.edit(PATH, old, new);
    analyse(&db, unit);
    let log = db.take_keys();
    let name_of =
        |key: &salsa::DatabaseKeyIndex| db.ingredient_debug_name(key.ingredient_index()).into_owned();
    let ran = |query: &str| {
        let is_logged = |item| {
            log.iter()
                .any(|key| name_of(key) == query && key.key_index() == salsa::plumbing::AsId::as_id(item))
        };
        functions(&db, unit)
            .iter()
            .filter(|item| is_logged(*item))
            .map(|&item| function_info(&db, item).unwrap().name)
            .collect()
    };
    Rerun {
        queries: log.iter().map(name_of).collect(),
        checked: ran("check_body"),
        lowered: ran("function_ir"),
    }
}

#[test]
fn a_body_edit_checks_and_lowers_that_function_alone() {
    let rerun = rerun("1.5", "2.5 * sin(x)");
    assert_eq!((rerun.checked, rerun.lowered), (vec!["shift".into()], vec!["shift".into()]));
    for query in ["parse_header", "check_header", "name_index", "survey"] {
        assert!(!rerun.queries.contains(&query.into()), "{:?}", rerun.queries);
    }
}

#[test]
fn a_comment_runs_nothing_after_the_split() {
    for (old, new) in [("float shift", "// moves it\n\n\nfloat shift"), ("x + 1.5", "x /* up */   + 1.5")] {
        let after_the_split = [
            "parse_header",
            "name_index",
            "visible",
            "check_header",
            "check_body",
            "body_facts",
            "survey",
            "function_ir",
        ];
        let queries = rerun(old, new).queries;
        assert!(queries.contains(&"placed_items".into()));
        assert!(!queries.iter().any(|query| after_the_split.contains(&query.as_str())), "{queries:?}");
    }
}

#[test]
fn a_macro_edit_touches_only_its_users() {
    let rerun = rerun("GAIN 2.0", "GAIN 3.0");
    assert_eq!((rerun.checked, rerun.lowered), (vec!["boost".into()], vec!["boost".into()]));
}

#[test]
fn a_signature_edit_touches_the_function_and_its_callers() {
    assert_eq!(rerun("float shift(float x)", "float shift(double x)").checked, ["shift", "both"]);
    assert_eq!(rerun("float blur(float x)", "precise float blur(float x)").checked, ["blur", "main"]);
}

#[test]
fn a_constant_edit_touches_only_its_users() {
    assert_eq!(rerun("TAPS = 3", "TAPS = 4").checked, ["blur"]);
}

#[test]
fn a_new_function_is_the_only_one_checked() {
    let rerun = rerun("float both", "float extra() { return 1.0; }\nfloat both");
    assert_eq!((rerun.checked, rerun.lowered), (vec!["extra".into()], vec!["extra".into()]));
}

#[test]
fn half_typed_code_leaves_the_other_functions_whole() {
    for broken in ["return x + ", "if (x > 0.0) { return x", "return max(x, ", "float y = x.", "for (int"] {
        let (mut db, unit) = TestDb::unit(&[(PATH, SOURCE)]);
        db.edit(PATH, "return x + 1.5; }", broken);
        assert_eq!(diagnostics(&db, unit).iter().filter(|found| found.is_error()).count(), 1, "{broken}");
        for name in ["boost", "shift", "both", "blur", "main"] {
            assert_eq!(
                function_ir(&db, definition(&db, unit, name).unwrap()).is_some(),
                name != "shift",
                "{broken}: {name}"
            );
        }
    }
}

#[test]
fn after_any_edits_the_results_are_those_of_a_fresh_database() {
    const SNIPPETS: [&str; 12] =
        ["", "}", "{", ";", "float ", "boost", "(", "\n", "TAPS", "/*", "int q[];", "\n#undef GAIN\n"];
    let results = |db: &TestDb, unit| {
        let found: Vec<_> =
            diagnostics(db, unit).into_iter().map(|found| (found.message, found.at.range())).collect();
        (found, link(db, unit))
    };
    let mut state = 1_u64;
    let mut below = |limit: usize| {
        state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (state >> 33) as usize % limit
    };
    let (mut db, unit) = TestDb::unit(&[(PATH, SOURCE)]);
    let mut text = SOURCE.to_owned();
    for _ in 0..600 {
        if below(3) == 0 {
            text = SOURCE.to_owned();
        }
        let start = below(text.len());
        text.replace_range(start..text.len().min(start + below(6)), SNIPPETS[below(SNIPPETS.len())]);
        db.write(PATH, &text);
        let (fresh, fresh_unit) = TestDb::unit(&[(PATH, &text)]);
        assert_eq!(results(&db, unit), results(&fresh, fresh_unit), "{text}");
    }
}
