use expect_test::expect;
use lanescope_source::{Code, Diagnostic, Span};

use super::{describe, shader, text_at};
use crate::item::{item_index, items, locate, preprocessed_text, resolve_diagnostic, tokens_at};
use crate::test_db::TestDb;

/// Its item's tokens are `int f ( ) { return ( ab + 1 ) ; }`.
const FUNCTION: &str = "#define INC(x) (x + 1)\nint f() { return /* c */ INC(ab); }\n";

#[test]
fn locates_spans_through_macros() {
    let (db, unit) = shader(FUNCTION);
    let item = items(&db, unit)[0];
    let anchor = item.anchor(&db);
    assert_eq!(items(&db, unit)[item_index(&db, unit, anchor).unwrap()], item);
    let at = |start, end| locate(&db, unit, Span { anchor, start, end }).unwrap();
    let texts = [(1, 2), (7, 8), (9, 10), (5, 11)].map(|(start, end)| text_at(&db, at(start, end)));
    assert_eq!(texts, ["f", "ab", "INC(ab)", "return /* c */ INC(ab)"]);
    assert_eq!((at(2, 2).start, at(2, 2).end), (at(1, 2).end, at(1, 2).end));
    assert_eq!(at(13, 14).start, at(12, 13).end);
    assert_eq!(locate(&db, unit, Span::NONE), None);
}

#[test]
fn finds_the_tokens_at_an_offset() {
    let (db, unit) = shader(FUNCTION);
    let file = unit.root(&db);
    let at =
        |text| tokens_at(&db, unit, file, file.text(&db).find(text).unwrap() as u32).map(|found| found.1);
    let found = ["f()", "ab", "INC(ab", "/* c", "#define"].map(at);
    assert_eq!(found, [Some(1..2), Some(7..8), Some(6..11), Some(6..6), None]);
}

#[test]
fn labels_the_macro_and_the_includes() {
    let (db, unit) = TestDb::unit(&[("a.comp", "#version 450\n#include \"b.h\""), ("b.h", FUNCTION)]);
    let span = Span { anchor: items(&db, unit)[0].anchor(&db), start: 9, end: 10 };
    expect![[r#"
        Error b.h:2 `INC(ab)`: bad
          b.h:1 `INC`: expanded from macro `INC`
          a.comp:2 `"b.h"`: included from here
    "#]]
    .assert_eq(&describe(
        &db,
        unit,
        &resolve_diagnostic(&db, unit, Diagnostic::error(Code::Syntax, span, "bad")),
    ));
}

#[test]
fn prints_readable_text_with_its_sources() {
    let (db, unit) = shader(
        "#pragma debug(on)\n#define N 2\nuniform B{int a[N];}b;void f(){for(int i=0;i<N;++i){x=-a[i]-1;}\
         if(!c){i++;}else{return -(1);}}",
    );
    let printed = preprocessed_text(&db, unit);
    let lines = printed.text.lines().zip(&printed.lines);
    let shown = lines.map(|(line, at)| format!("{line:36}|{}\n", at.map_or("", |at| text_at(&db, at))));
    expect![[r#"
        #version 450                        |#version 450
        #pragma debug(on)                   |#pragma debug(on)
        uniform B {                         |uniform B{
            int a[2];                       |int a[N];
        } b;                                |}b;
                                            |
        void f() {                          |void f(){
            for (int i = 0; i < 2; ++i) {   |for(int i=0;i<N;++i){
                x = -a[i] - 1;              |x=-a[i]-1;
            }                               |}
            if (!c) {                       |if(!c){
                i++;                        |i++;
            } else {                        |}else{
                return -(1);                |return -(1);
            }                               |}
        }                                   |}
    "#]]
    .assert_eq(&shown.collect::<String>());
}
