//! Shows on a terminal that a long run is still going, and how far it has come.

use std::io::IsTerminal;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use lanescope_run::progress::finished_workgroups;

/// A run that ends sooner shows nothing.
const DELAY: Duration = Duration::from_secs(1);
const INTERVAL: Duration = Duration::from_millis(200);

/// Does `work`, which has to print through the bar. A dispatch knows its `workgroups`, and a draw does not.
pub(super) fn during<T>(workgroups: Option<u64>, work: impl FnOnce(ProgressBar) -> T) -> T {
    let bar = ProgressBar::with_draw_target(workgroups, ProgressDrawTarget::hidden());
    if !std::io::stderr().is_terminal() {
        return work(bar);
    }
    let template = match workgroups {
        Some(_) => "Running for {elapsed} {wide_bar} {pos} of {len} workgroups",
        None => "Running for {elapsed} {spinner}",
    };
    bar.set_style(ProgressStyle::with_template(template).expect("the template is valid"));
    let ((running, ended), before) = (mpsc::channel::<()>(), finished_workgroups());
    std::thread::scope(|scope| {
        let shown = bar.clone();
        scope.spawn(move || {
            let goes_on_for = |time| ended.recv_timeout(time) == Err(RecvTimeoutError::Timeout);
            if goes_on_for(DELAY) {
                shown.set_draw_target(ProgressDrawTarget::stderr());
                while goes_on_for(INTERVAL) {
                    shown.set_position(finished_workgroups() - before);
                }
                shown.finish_and_clear();
            }
        });
        let _until_the_end = running;
        work(bar)
    })
}
