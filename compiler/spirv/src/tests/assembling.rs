//! The assembler: literals, errors, and agreement with SPIRV-Tools.

use std::path::{Path, PathBuf};
use std::process::Command;

use expect_test::expect;
use indexmap::IndexSet;

use crate::grammar::{self, Context};
use crate::words::instructions;
use crate::{Output, assemble, disassemble, read};

#[test]
fn literals_have_the_bits_of_their_types() {
    let cases: &[(&str, &str, &[u32])] = &[
        ("Int 16 1", "-2", &[0xffff_fffe]),
        ("Int 16 1", "0x8000", &[0xffff_8000]),
        ("Int 16 0", "0x8000", &[0x8000]),
        ("Int 32 0", "010", &[8]),
        ("Int 64 1", "-9223372036854775808", &[0, 0x8000_0000]),
        ("Float 16", "0.3", &[0x34cc]),
        ("Float 16", "-0x1p-24", &[0x8001]),
        ("Float 32", "1e-3", &[0x3a83_126f]),
        ("Float 32", "-0x1p+128", &[0xff80_0000]),
        ("Float 32", "0x1.8p+128", &[0x7fc0_0000]),
        ("Float 64", "0x1.8p+1", &[0, 0x4008_0000]),
        ("Int 8 1", "128", &[]),
        ("Int 32 0", "-1", &[]),
        ("Float 32", "1e39", &[]),
        ("Float 32", "inf", &[]),
    ];
    for (ty, literal, bits) in cases {
        let assembly = assemble(&format!("%t = OpType{ty}\r\n%c = OpConstant %t {literal};comment"));
        assert_eq!(
            instructions(&assembly.words).last().unwrap().get(3..).unwrap_or_default(),
            *bits,
            "{literal}"
        );
        assert_eq!(assembly.errors.is_empty(), !bits.is_empty(), "{literal}");
    }
}

#[test]
fn each_broken_statement_is_reported_at_its_token() {
    let text = "OpCapability Shadow
        %a = OpTypeInt 32
        %a = OpTypeBool
        OpTypeVoid
        %b = OpFrobnicate %a
        %c = OpReturn
        OpStore %a %nowhere Aligned|Volatile 4 5
        %d =
        %e = OpTypeVoid
        OpName %e \"größe";
    let report = |error: &lanescope_source::Diagnostic| {
        format!("{}: {}\n", &text[error.at.start as usize..error.at.end as usize], error.message)
    };
    expect![[r#"
        Shadow: expected a name for the Capability, not `Shadow`
        OpTypeInt: `OpTypeInt` lacks an operand: a number
        %a: `%a` is defined twice
        OpTypeVoid: `OpTypeVoid` needs `%name =` before it
        OpFrobnicate: `OpFrobnicate` is not an instruction
        OpReturn: `OpReturn` has no result
        %nowhere: `%nowhere` is not defined
        5: `OpStore` has no more operands
        %d =: an instruction has to follow `=`
        "größe: expected a string, not `"größe`
    "#]]
    .assert_eq(&assemble(text).errors.iter().map(report).collect::<String>());
}

#[test]
#[ignore = "needs the corpus and spirv-as"]
fn the_corpus_assembles_and_disassembles_as_with_spirv_tools() {
    let beside = || Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared/corpus");
    let corpus = std::env::var_os("LANESCOPE_CORPUS").map_or_else(beside, PathBuf::from);
    let table = std::fs::read_to_string(corpus.join("spirv.tsv")).unwrap();
    for row in table.lines().skip(1).map(|row| Vec::from_iter(row.split('\t'))) {
        let path = corpus.join(row[0]);
        let text = std::fs::read_to_string(&path).unwrap();
        let theirs = read::words(
            &Command::new("spirv-as")
                .arg(&path)
                .args(["--target-env", row[1], "-o", "-"])
                .output()
                .unwrap()
                .stdout,
        )
        .unwrap();
        let ours = assemble(&text);
        assert_eq!(ours.errors, [], "{}", path.display());
        // Only the older debug information has enumerants that the grammar lacks.
        if !text.contains("DebugInfo\"") {
            let locs = instructions(&theirs).map(|_| Default::default()).collect();
            let again =
                assemble(&disassemble(&Output { words: theirs.clone(), locs, functions: Vec::new() }).text);
            for words in [ours.words, again.words] {
                assert!(with_ids_in_order(&words) == with_ids_in_order(&theirs), "{}", path.display());
            }
        }
    }
}

/// The instructions, with their ids numbered by where they first stand.
fn with_ids_in_order(module: &[u32]) -> Vec<u32> {
    let (mut context, mut ids, mut renumbered) = (Context::default(), IndexSet::new(), Vec::new());
    for words in instructions(module) {
        let row = grammar::row(words[0] & 0xffff).unwrap();
        let mut copy = words.to_vec();
        let renumber = |kind, range: std::ops::Range<usize>| {
            if grammar::is_id(kind) {
                copy[range.start] = ids.insert_full(words[range.start]).0 as u32;
            }
        };
        context.operands(row, words, renumber).unwrap();
        context.note(row, words);
        renumbered.extend(copy);
    }
    renumbered
}
