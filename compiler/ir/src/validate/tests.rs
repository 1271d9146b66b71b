use crate::text::parse;

#[track_caller]
fn refuses(text: &str, at: &str, because: &str) {
    let fault = parse(text).unwrap_err();
    assert!(fault.message.contains(because), "{}", fault.message);
    assert!(text[fault.at.start as usize..].starts_with(at), "at {}", &text[fault.at.start as usize..]);
}

#[track_caller]
fn refuses_body(body: &str, at: &str, because: &str) {
    let params = "%c: bool, %n: i32, %x: f32, %uv: f32x2, %t: sampled<f32, 2d>, %p: &function i32";
    refuses(&format!("fn f({params}) {{\n{}\nreturn\n}}", body.replace("; ", "\n")), at, because);
}

#[test]
fn scope_is_lexical() {
    refuses_body("if %c { %y: f32 = fneg %x }; %z: f32 = fneg %y", "%z", "not in scope");
    refuses_body("%y: f32 = fneg %y", "%y", "not in scope");
    refuses_body(
        "loop { %y: f32 = fneg %x; continue } continue { %z: f32 = fneg %y; repeat }",
        "%z",
        "scope",
    );
}

#[test]
fn jumps_fit_their_targets() {
    refuses_body("block ^a { break }; block { break ^a }", "break ^a", "around it");
    refuses_body("%y: f32 = if %c { yield 1 } else { yield 1.0 }", "yield 1 ", "do not fit");
    refuses_body("loop { break } continue { continue }", "continue }", "body of a loop");
    refuses_body("loop { repeat }", "repeat", "end of a continue region");
    refuses_body("switch %n { case default { fallthrough } }", "fallthrough", "another follows");
    refuses_body("switch %n { case 1 { break } }", "switch", "one default");
    refuses_body("return", "return", "none before");
    refuses_body("%q: &function i32 = block { break %p }", "%q", "pointers and handles");
}

#[test]
fn operands_fit_their_opcodes() {
    refuses_body("%y: f32 = fadd %x, 1", "%y", "do not fit `fadd`");
    refuses_body("%y: f32 = fneg %x, .0", "%y", "immediate");
    refuses_body("%y: s32 = ineg %n", "%y", "signless");
    refuses_body("%y: f32 = reduce<fadd> %x, %n", "%y", "cluster size");
    refuses_body("%y: i32 = atomic<iadd, Device> %p, 1", "%y", "atomics work on");
    refuses_body("%y: f32x4 = tex_sample %t, %x", "%y", "coordinate");
    refuses_body("%y: f32x3 = tex_sample %t, %uv", "%y", "texel or result");
    refuses_body("%y: f32x4 = tex_sample<bias, lod> %t, %uv, %x, %x", "%y", "optional operands");
    refuses_body(
        "%o: i32x2 = construct %n, %n; %y: f32x4 = tex_sample<offset> %t, %uv, %o",
        "%y",
        "constant",
    );
}

#[test]
fn declarations_and_calls_agree() {
    refuses("block B { a: f32 }\nuniform @b: B", "uniform", "needs `Offset`");
    refuses("private @a: [f32]", "private", "no length");
    refuses("fn f() { call f()\nreturn }", "call", "comes before");
    refuses("fn f(%x: f32) { return }\nfn g() { call f(1)\nreturn }", "call", "signature");
    refuses("entry vert main = f\nfn f() { terminate }", "terminate", "only for fragment");
    refuses("entry comp main = missing", "entry", "function is missing");
}
