use std::path::Path;

use expect_test::expect;
use lanescope_language::{Unit, UnitOptions};
use lanescope_source::{Db, Span};

use super::{diagnostics, outline, shader};
use crate::item::split::split;
use crate::item::{Item, items, locate, preprocessed_text, unit_dialect};
use crate::preprocess::preprocess;
use crate::test_db::TestDb;

const SHADER: &str = "#define A 1\n#define B(x) (x + C)\n#define C 2\n\
    int f() {\n    return A;\n}\nint g() {\n    return B(3);\n}\nint h() {\n    return 4;\n}\n";

/// Stands for the parser: it reads all that an item has.
#[salsa::tracked(returns(copy))]
fn read_item<'db>(db: &'db dyn Db, item: Item<'db>) -> usize {
    item.header(db).len() + item.body(db).len() + usize::from(item.dialect(db).version)
}

#[salsa::tracked(returns(copy))]
fn read_unit(db: &dyn Db, unit: Unit) -> usize {
    items(db, unit).iter().map(|&item| read_item(db, item)).sum::<usize>()
        + usize::from(unit_dialect(db, unit).version)
}

/// The queries that an edit runs again, less those that every edit does.
fn reruns(old: &str, new: &str) -> String {
    let (mut db, unit) = shader(SHADER);
    read_unit(&db, unit);
    db.edit("a.comp", old, new);
    db.take_log();
    read_unit(&db, unit);
    let mut log = db.take_log();
    log.retain(|name| {
        !["chunks", "preprocess", "placed_items", "items", "unit_dialect"].contains(&name.as_str())
    });
    log.join(" ")
}

#[test]
fn a_comment_reruns_nothing_after_the_split() {
    expect!["excerpts lex_chunk run_signs split_run"].assert_eq(&reruns("int h", "// comment\n\nint h"));
}

#[test]
fn a_body_edit_redoes_one_chunk_and_one_item() {
    expect!["excerpts lex_chunk expand_run run_signs split_run read_item"].assert_eq(&reruns("B(3)", "B(5)"));
}

#[test]
fn a_macro_edit_reaches_only_its_users() {
    // The chunk of the definition holds `f` too, which is expanded again to the same tokens.
    expect!["excerpts lex_chunk expand_run expand_run run_signs run_signs split_run split_run read_item"]
        .assert_eq(&reruns("C 2", "C 6"));
}

#[test]
fn units_share_the_work_on_a_header() {
    let (db, first) =
        TestDb::unit(&[("a.comp", "#include \"h\""), ("b.vert", "#include <h>"), ("h", SHADER)]);
    read_unit(&db, first);
    db.take_log();
    read_unit(&db, Unit::new(&db, db.loaded_file(Path::new("b.vert")), UnitOptions::default()));
    let mut log = db.take_log();
    log.retain(|name| name.ends_with("_chunk") || name.ends_with("_run"));
    assert_eq!(log, ["lex_chunk"]);
}

/// All that can be seen of a unit.
fn snapshot(db: &TestDb, unit: Unit) -> String {
    let places = items(db, unit).iter().map(|item| {
        let span = Span { anchor: item.anchor(db), start: 0, end: u32::MAX };
        (span.anchor, locate(db, unit, span).map(|at| at.range()))
    });
    format!("{}{}{:?}", outline(db, unit), diagnostics(db, unit), places.collect::<Vec<_>>())
}

#[test]
fn edits_give_what_a_fresh_database_gives() {
    const FRAGMENTS: &str = "{|}|\n}\n|(|)|;|,|/*|*/|//|\\\n|\n|\r|\"|é|A|B(|B|P(A,)|P(,C)|__LINE__|[[|]|=|layout|\
        uniform U {|void k() {|\n#if A\n|\n#else\n|\n#endif\n|\n#undef C\n|\n#define P(a,b) a##b\n|\
        \n#define C B(\n|\n#line 7\n|\n#include \"h\"\n";
    let fragments: Vec<_> = FRAGMENTS.split('|').collect();
    let mut seed = 1_u64;
    let mut random = |below: usize| {
        seed = seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (seed >> 33) as usize % below
    };
    for _ in 0..40 {
        let mut files =
            [("a.comp", format!("#version 450\n#include \"h\"\n{SHADER}")), ("h", SHADER.to_owned())];
        let fresh = |files: &[(&str, String); 2]| {
            TestDb::unit(&files.each_ref().map(|(path, text)| (*path, &**text)))
        };
        let (mut db, unit) = fresh(&files);
        for _ in 0..25 {
            let (path, text) = &mut files[random(2)];
            let start = text.floor_char_boundary(random(text.len()));
            let end = text.floor_char_boundary(start + random(3) * random(3));
            text.replace_range(start..end, fragments[random(fragments.len())]);
            db.write(path, text);
            let (other, other_unit) = fresh(&files);
            assert_eq!(snapshot(&db, unit), snapshot(&other, other_unit), "{files:?}");
            assert_pieces_do_not_matter(&db, unit);
            // A lone carriage return ends a line but never a chunk.
            let (whole, whole_unit) = fresh(&files.clone().map(|(path, text)| (path, one_chunk(&text))));
            assert_eq!(
                preprocessed_text(&db, unit).text,
                preprocessed_text(&whole, whole_unit).text,
                "{files:?}"
            );
        }
    }
}

fn one_chunk(text: &str) -> String {
    text.replace("\r\n", "\r").replace('\n', "\r")
}

fn assert_pieces_do_not_matter(db: &TestDb, unit: Unit) {
    let tokens = preprocess(db, unit).tokens();
    let at_once: Vec<_> =
        split(&tokens, true).items.into_iter().map(|item| (item.header, item.body)).collect();
    let in_pieces: Vec<_> =
        items(db, unit).iter().map(|item| (item.header(db).clone(), item.body(db).clone())).collect();
    assert_eq!(in_pieces, at_once);
}
