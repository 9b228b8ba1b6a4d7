//! Standard error: messages, and on a terminal a bar while work takes long.

use std::io::{IsTerminal, Write};
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use indicatif::{HumanCount, ProgressBar, ProgressStyle};
use kelir::Progress;
use tokio::task::AbortHandle;

const DELAY: Duration = Duration::from_millis(700);
const TICK: Duration = Duration::from_millis(100);

/// What every context of this process reports to.
pub static SCANS: LazyLock<Progress> = LazyLock::new(Progress::default);

enum State {
    Off,
    Waiting,
    Visible(ProgressBar),
}

static STATE: Mutex<State> = Mutex::new(State::Off);

fn state() -> MutexGuard<'static, State> {
    STATE.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Writes a line to standard error. A failure is ignored, since it could not be reported anywhere.
pub fn tell(line: &str) {
    let write = || writeln!(std::io::stderr(), "{line}").is_ok();
    match &*state() {
        State::Visible(bar) => bar.suspend(write),
        _ => write(),
    };
}

/// Takes the bar away for the rest of this work.
pub fn hide() {
    if let State::Visible(bar) = std::mem::replace(&mut *state(), State::Off) {
        bar.finish_and_clear();
    }
}

/// Hides the bar when dropped.
pub struct BarGuard(Option<AbortHandle>);

impl Drop for BarGuard {
    fn drop(&mut self) {
        if let Some(ticking) = &self.0 {
            ticking.abort();
        }
        hide();
    }
}

/// Shows a bar while files are scanned. Other work has no known length, and gets only a spinner.
fn update(bar: &ProgressBar, (read, expected): (u64, u64), elapsed: Duration) {
    let is_scanning = read > 0 && read < expected;
    let template = if is_scanning { "{spinner} {bar:30} {msg}" } else { "{spinner} {msg}" };
    if let Ok(style) = ProgressStyle::with_template(template) {
        bar.set_style(style);
    }
    bar.set_length(expected);
    bar.set_position(read);
    let rows = if read > 0 { format!("{} rows read", HumanCount(read)) } else { "working".to_owned() };
    bar.set_message(format!("{rows}, {} s", elapsed.as_secs()));
    bar.tick();
}

pub fn show() -> BarGuard {
    if !std::io::stderr().is_terminal() {
        return BarGuard(None);
    }
    *state() = State::Waiting;
    let start = Instant::now();
    let read = SCANS.rows_read();
    let expected = SCANS.rows_expected();
    let ticking = tokio::spawn(async move {
        tokio::time::sleep(DELAY).await;
        loop {
            match &mut *state() {
                State::Off => return,
                State::Visible(bar) => {
                    update(bar, (SCANS.rows_read() - read, SCANS.rows_expected() - expected), start.elapsed())
                }
                waiting => *waiting = State::Visible(ProgressBar::new(0)),
            }
            tokio::time::sleep(TICK).await;
        }
    });
    BarGuard(Some(ticking.abort_handle()))
}
