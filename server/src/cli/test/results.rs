//! The results of tests, for a person, for an editor and for a CI service.

use std::path::PathBuf;
use std::time::Duration;

use lanescope_debug::testing::options_for;
use lanescope_driver::{Database, Position};
use quick_junit::{NonSuccessKind, TestCase, TestCaseStatus, TestSuite};
use serde_json::{Value, json};

use super::Collected;
use super::discover::{Case, Kind};
use crate::cli::messages::{self, Messages, as_plain_text};

pub(super) struct Outcome {
    case: Case,
    shown_path: PathBuf,
    /// A test that is only listed has none.
    time: Option<Duration>,
    printed: String,
    /// The first error, and the text of all reports.
    failure: Option<(String, String)>,
    /// With physical positions and whole paths, as an editor needs them.
    diagnostics: Vec<Value>,
}

impl Outcome {
    pub(super) fn new(
        db: &Database,
        messages: &Messages,
        case: Case,
        (collected, usage): (&Collected, Option<String>),
        time: Option<Duration>,
    ) -> Outcome {
        let reports = || collected.reports.iter();
        let text =
            reports().map(|(shader, report)| as_plain_text(report, &|at| messages.position(db, *shader, at)));
        let first = reports().find(|(_, report)| report.is_error()).map(|(_, report)| report.message.clone());
        let printed = collected.printed.clone()
            + &usage.as_ref().map(|it| format!("error: {it}\n")).unwrap_or_default();
        Outcome {
            shown_path: messages.shown(&case.path),
            failure: first.or(usage).map(|first| (first, text.collect())),
            diagnostics: reports()
                .map(|(_, report)| messages::to_json(report, &|at| Position::physical(db, at)))
                .collect(),
            case,
            time,
            printed,
        }
    }

    pub(super) fn has_failed(&self) -> bool {
        self.failure.is_some()
    }

    /// With what it printed.
    pub(super) fn line(&self) -> String {
        let verdict = match self.time {
            None => "",
            Some(_) if self.has_failed() => " ... FAILED",
            Some(_) => " ... ok",
        };
        format!(
            "{}:{}: {}{verdict}\n{}",
            self.shown_path.display(),
            self.case.line,
            self.case.name,
            self.printed
        )
    }

    /// The words after `lanescope run` that run it, and that the debugger takes.
    fn run_arguments(&self) -> Option<Vec<String>> {
        let Kind::Function { root, test } = &self.case.kind else { return None };
        let variant = self.case.variant.iter().map(|name| format!("--variant={name}"));
        Some([root.to_string_lossy().into()].into_iter().chain(options_for(test)).chain(variant).collect())
    }
}

pub(super) fn summary(outcomes: &[Outcome]) -> String {
    match (outcomes.len(), outcomes.iter().filter(|outcome| outcome.has_failed()).count()) {
        (0, _) => "there are no tests\n".into(),
        (all, failed) => format!("{} passed, {failed} failed\n", all - failed),
    }
}

pub(super) fn to_json(outcomes: &[Outcome]) -> Value {
    let describe = |outcome: &Outcome| {
        let Case { path, line, name, .. } = &outcome.case;
        let mut object = json!({ "path": path.to_string_lossy(), "line": line, "name": name, "run": outcome.run_arguments() });
        if let Some(time) = outcome.time {
            object["passed"] = (!outcome.has_failed()).into();
            object["milliseconds"] = (time.as_secs_f64() * 1e3).into();
            object["output"] = outcome.printed.clone().into();
            object["diagnostics"] = outcome.diagnostics.clone().into();
        }
        object
    };
    outcomes.iter().map(describe).collect()
}

/// A suite for each file.
pub(super) fn to_junit(outcomes: &[Outcome]) -> std::io::Result<Vec<u8>> {
    let mut report = quick_junit::Report::new("lanescope");
    for of_one_file in outcomes.chunk_by(|one, other| one.case.path == other.case.path) {
        let file = of_one_file[0].shown_path.to_string_lossy();
        let mut suite = TestSuite::new(&*file);
        for outcome in of_one_file {
            let status = outcome.failure.as_ref().map_or_else(TestCaseStatus::success, |(first, all)| {
                let mut status = TestCaseStatus::non_success(NonSuccessKind::Failure);
                status.set_message(first).set_description(all);
                status
            });
            let mut case = TestCase::new(&outcome.case.name, status);
            case.set_classname(&*file).set_time(outcome.time.unwrap_or_default());
            case.system_out = (!outcome.printed.is_empty()).then(|| outcome.printed.as_str().into());
            suite.add_test_case(case);
        }
        report.add_test_suite(suite);
    }
    let mut xml = Vec::new();
    report.serialize(&mut xml).map_err(std::io::Error::other)?;
    Ok(xml)
}
