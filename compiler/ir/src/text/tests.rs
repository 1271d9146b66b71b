use expect_test::expect;

use super::notation::{literal, parse_literal};
use super::{Origin, Printer, parse};
use crate::Scalar;

const EVERYTHING: &str = include_str!("everything.lir");

#[test]
fn a_print_reads_back_as_itself() {
    assert_eq!(parse(EVERYTHING).unwrap().to_string(), EVERYTHING);
}

#[test]
fn marks_line_ends_and_comments_change_nothing() {
    let saved = format!("\u{feff}// é\r\n{}", EVERYTHING.replace('\n', " // note\r\n"));
    assert_eq!(parse(&saved).unwrap().to_string(), EVERYTHING);
}

#[test]
fn literals_keep_every_bit() {
    let wide = (0..64).flat_map(|shift| [1 << shift, u64::MAX << shift, 0x3dcc_cccd_7fc0_0001 >> shift]);
    for bits in wide.chain(0..=0xffff) {
        for scalar in [Scalar::F16, Scalar::F32, Scalar::F64, Scalar::int(8), Scalar::I32, Scalar::I64] {
            let bits = bits & scalar.mask();
            assert_eq!(parse_literal(scalar, &literal(scalar, bits)), Some(bits), "{scalar:?}");
        }
    }
}

#[test]
fn a_damaged_file_is_refused_or_prints_stably() {
    let boundaries: Vec<_> = EVERYTHING.char_indices().map(|(at, _)| at).collect();
    for (cut, patch) in boundaries.windows(2).zip(["", "0", "%n", ".", "(", "}", "-"].iter().cycle()) {
        if let Ok(module) = parse(&format!("{}{patch}{}", &EVERYTHING[..cut[0]], &EVERYTHING[cut[1]..])) {
            assert_eq!(parse(&module.to_string()).unwrap().to_string(), module.to_string());
        }
    }
}

#[test]
fn refuses_newer_versions_and_endless_nesting() {
    let message = |text: String| {
        let parser = std::thread::Builder::new().stack_size(64 << 20);
        parser.spawn(move || parse(&text).unwrap_err().message).unwrap().join().unwrap()
    };
    assert_eq!(message("lir 2".into()), "this file is `lir 2`, and this release reads up to `lir 1`");
    assert!(message(format!("fn f() {{ {}", "block {".repeat(100_000))).contains("limit of 1023"));
    assert!(message(format!("private @a: {}", "[".repeat(100_000))).contains("limit of 1024 levels"));
    let doubling: String = (1..40).map(|n| format!("struct S{n} {{ a: S{0}, b: S{0} }}\n", n - 1)).collect();
    assert!(message(format!("struct S0 {{ a: f32 }}\n{doubling}")).contains("parts"));
}

#[test]
fn lines_lead_back_to_the_source_and_carry_comments() {
    let source = "fn f(%x: f32) -> f32 {\n  %y: f32 = fmul %x, 12.5\n  return %y\n}";
    let module = parse(source).unwrap();
    let mark = |_: &_, origin| matches!(origin, Origin::Value(_)).then(|| "divergent".to_owned());
    let listing = Printer::with_comments(&mark).function(&module.functions[0]);
    expect![[r#"
        fn f(%x: f32) -> f32 {  // %x divergent
          %y: f32 = fmul %x, 12.5  // divergent
          return %y
        }
    "#]]
    .assert_eq(&listing.text);
    let span = listing.lines[1].span();
    assert_eq!(&source[span.start as usize..span.end as usize], "%y: f32 = fmul %x, 12.5");
    let fragment = Printer::default().insts(&module.functions[0], &[listing.lines[2].inst.unwrap()]);
    assert_eq!((fragment.text.as_str(), listing.lines.len()), ("return %y\n", 4));
}
