//! The public test suites with their verdicts, which are kept outside the repository.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use globset::Glob;

pub type Row = BTreeMap<String, String>;

/// `LANESCOPE_CORPUS`, or `shared/corpus` beside the repository.
pub fn folder() -> PathBuf {
    std::env::var_os("LANESCOPE_CORPUS")
        .map_or_else(|| crate::in_repository("../shared/corpus"), PathBuf::from)
}

/// The rows of one of its tab-separated tables, by the names in the first line.
pub fn table(name: &str) -> Vec<Row> {
    let path = folder().join(name);
    let text = std::fs::read_to_string(&path).unwrap_or_else(|error| panic!("{}: {error}", path.display()));
    let mut lines = text.lines().map(|line| line.split('\t').map(str::to_owned));
    let names: Vec<_> = lines.next().expect("a table has a heading").collect();
    lines.map(|cells| names.iter().cloned().zip(cells).collect()).collect()
}

/// Holds a run to a list of known failures, which may only shrink: a failure that is not listed
/// fails the test, and so does a listed one that is gone. `UPDATE_EXPECT=1` strikes those out.
pub fn expect_failures(list: &str, failures: &BTreeMap<String, String>) {
    let path = crate::in_repository(list);
    let text = std::fs::read_to_string(&path).unwrap();
    let known: BTreeSet<_> = text.lines().collect();
    let new: Vec<_> = failures.iter().filter(|(case, _)| !known.contains(case.as_str())).collect();
    let report: String =
        new.iter().map(|(case, why)| format!("{case}\t{}\n", why.lines().next().unwrap_or(""))).collect();
    assert!(new.is_empty(), "{} failures are not in {list}:\n{report}", new.len());
    let mended: Vec<_> = known.iter().filter(|case| !failures.contains_key(**case)).collect();
    if std::env::var_os("UPDATE_EXPECT").is_some() {
        std::fs::write(path, failures.keys().flat_map(|case| [case, "\n"]).collect::<String>()).unwrap();
    } else {
        assert!(mended.is_empty(), "these pass now, so take them out of {list}: {mended:#?}");
    }
}

/// Checks the row of the table in `docs/conformance.md` that starts with `cases` and `measure`.
/// `UPDATE_EXPECT=1` writes its counts instead.
pub fn expect_count(cases: &str, measure: &str, passed: usize, total: usize) {
    // Tests in several threads rewrite the one page.
    static PAGE: Mutex<()> = Mutex::new(());
    let _guard = PAGE.lock().unwrap_or_else(PoisonError::into_inner);
    let path = crate::in_repository("docs/conformance.md");
    let page = std::fs::read_to_string(&path).unwrap();
    let start = format!("| {cases} | {measure} |");
    let wanted = format!("{start} {passed} | {total} |");
    let Some(row) = page.lines().find(|line| line.starts_with(&start)) else {
        panic!("docs/conformance.md needs this row:\n{wanted}");
    };
    if row != wanted {
        let is_updating = std::env::var_os("UPDATE_EXPECT").is_some();
        assert!(is_updating, "docs/conformance.md is stale, and UPDATE_EXPECT=1 writes this row:\n{wanted}");
        std::fs::write(path, page.replace(row, &wanted)).unwrap();
    }
}

/// Holds the differences that each case shows to a list of those that are right. A line of the list is a
/// difference, as a glob, and then perhaps `in` and a case. A line that nothing
/// matches fails the test too.
pub fn expect_differences(list: &str, differences: &[(String, String)]) {
    let text = std::fs::read_to_string(crate::in_repository(list)).unwrap();
    let lines: Vec<_> = text.lines().filter(|line| line.starts_with(['+', '-'])).collect();
    let pattern = |line: &&str| {
        let anywhere = if line.contains(" in ") { "" } else { " in *" };
        Glob::new(&format!("{line}{anywhere}")).unwrap().compile_matcher()
    };
    let patterns: Vec<_> = lines.iter().map(pattern).collect();
    let (mut unused, mut report) = (BTreeSet::from_iter(&lines), String::new());
    for difference in differences.iter().map(|(case, difference)| format!("{difference} in {case}")) {
        match patterns.iter().position(|pattern| pattern.is_match(&difference)) {
            Some(index) => _ = unused.remove(&lines[index]),
            None => report.extend([&difference, "\n"]),
        }
    }
    assert!(report.is_empty(), "these differences are not in {list}:\n{report}");
    assert!(unused.is_empty(), "nothing shows these any more, so take them out of {list}: {unused:#?}");
}
