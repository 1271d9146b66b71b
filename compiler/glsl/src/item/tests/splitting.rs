use expect_test::{Expect, expect};

use super::{outline, shader};
use crate::item::items;

fn check(text: &str, expect: Expect) {
    let (db, unit) = shader(text);
    expect.assert_eq(&outline(&db, unit));
}

#[test]
fn splits_whole_code() {
    check(
        "layout(local_size_x = 1) in;; struct S { int a; } s; in layout(location = 0) vec4 v;
         layout(binding = 0) uniform B { layout(offset = 0) uniform int a; } b[2];
         const int k[] = { f(1), { 2 } }; float f(int); precise highp float[2] g(int a[2]) { if (a) { } };
         subroutine(T) void h() [[attribute(1)]] { [[unroll]] for (;;) { } else if (a) [[flatten]] { } }
         coopmat<float, 2> m() { } struct R { int a; } r() { }",
        expect![[r#"
            layout ( local_size_x = 1 ) in ;
            struct S { int a ; } s ;
            in layout ( location = 0 ) vec4 v ;
            layout ( binding = 0 ) uniform B { layout ( offset = 0 ) uniform int a ; } b [ 2 ] ;
            const int k [ ] = { f ( 1 ) , { 2 } } ;
            float f ( int ) ;
            precise highp float [ 2 ] g ( int a [ 2 ] ) | { if ( a ) { } }
            subroutine ( T ) void h ( ) [ [ attribute ( 1 ) ] ] | { [ [ unroll ] ] for ( ; ; ) { } else if ( a ) [ [ flatten ] ] { } }
            coopmat < float , 2 > m ( ) | { }
            struct R { int a ; } r ( ) | { }
        "#]],
    );
}

#[test]
fn an_unclosed_function_ends_at_the_next() {
    check(
        "void f() { if (a) { g(1, \n highp float g() { } void h(int a { } void i( void j() { x",
        expect![[r#"
            void f ( ) | { if ( a ) { g ( 1 ,
            highp float g ( ) | { }
            void h ( int a | { }
            void i (
            void j ( ) | { x
        "#]],
    );
}

#[test]
fn an_unclosed_function_gives_back_declarations() {
    check(
        "void f() { if (a) { x; } const int k = 1; struct S { int a; }; void g() { int local; x = y
         layout(binding = 0) uniform B { int a; }; void h() { if (a) { } return; shared int s;",
        expect![[r#"
            void f ( ) | { if ( a ) { x ; }
            const int k = 1 ;
            struct S { int a ; } ;
            void g ( ) | { int local ; x = y
            layout ( binding = 0 ) uniform B { int a ; } ;
            void h ( ) | { if ( a ) { } return ;
            shared int s ;
        "#]],
    );
}

#[test]
fn a_declaration_ends_without_its_semicolon() {
    check(
        "const int k = 1 void f() { } struct S { int a; } layout(location = 0) in vec4 v uniform float u;
         uniform B { int a; layout(binding = 1) buffer C { int b; }; flo void g() { } } int z }",
        expect![[r#"
            const int k = 1
            void f ( ) | { }
            struct S { int a ; }
            layout ( location = 0 ) in vec4 v
            uniform float u ;
            uniform B { int a ;
            layout ( binding = 1 ) buffer C { int b ; } ;
            flo
            void g ( ) | { }
            }
            int z
            }
        "#]],
    );
}

#[test]
fn an_item_may_span_directives() {
    check(
        "void f(\n#if 1\nint a\n#endif\n) {\n#define X 1\nX;\n}\nint\n#undef X\nX;",
        expect![[r#"
        void f ( int a ) | { 1 ; }
        int X ;
    "#]],
    );
}

#[test]
fn anchors_are_unique_and_outlive_edits_to_the_inside() {
    let (mut db, unit) = shader(
        "int f(int); int f(int); int f(int a) { 1; } int f(float a) { } const int k = 2; uniform B { int m; } b;",
    );
    let anchors = |db: &_| items(db, unit).iter().map(|item| item.anchor(db)).collect::<Vec<_>>();
    let before = anchors(&db);
    assert_eq!(before.iter().collect::<std::collections::HashSet<_>>().len(), 6);
    for (old, new) in [("1;", "3;"), ("2;", "g(4);"), ("int m;", "vec2 n;"), ("int a", "const int z")] {
        db.edit("a.comp", old, new);
    }
    db.edit("a.comp", "int f(int);", "int f(uint c) { } int f(int);");
    assert_eq!(anchors(&db)[1..], before);
}

#[test]
fn each_of_many_unclosed_structs_is_an_item() {
    let (db, unit) = shader(&"struct S { int a; uniform int x;\n".repeat(100));
    assert_eq!(outline(&db, unit), "struct S { int a ;\nuniform int x ;\n".repeat(100));
}
