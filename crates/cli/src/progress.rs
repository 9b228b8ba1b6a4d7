//! Standard error: messages, and on a terminal a bar while work takes long.

use std::io::{IsTerminal, Write};
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use indicatif::{HumanCount, ProgressBar, ProgressStyle};
use kelir::Progress;
use tokio::task::AbortHandle;

const QUIET: Duration = Duration::from_millis(700);
const TICK: Duration = Duration::from_millis(100);

/// What every context of this process reports to.
pub static SCANS: LazyLock<Progress> = LazyLock::new(Progress::default);

enum State {
    Off,
    Waiting,
    Shown(ProgressBar),
}

static STATE: Mutex<State> = Mutex::new(State::Off);

fn state() -> MutexGuard<'static, State> {
    STATE.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A line for the user. If even that cannot be written, nobody is left to tell.
pub fn tell(line: &str) {
    let write = || writeln!(std::io::stderr(), "{line}").is_ok();
    match &*state() {
        State::Shown(bar) => bar.suspend(write),
        _ => write(),
    };
}

/// Takes the bar away for the rest of this work.
pub fn hide() {
    if let State::Shown(bar) = std::mem::replace(&mut *state(), State::Off) {
        bar.finish_and_clear();
    }
}

/// The bar lasts as long as this.
pub struct Shown(Option<AbortHandle>);

impl Drop for Shown {
    fn drop(&mut self) {
        self.0.iter().for_each(AbortHandle::abort);
        hide();
    }
}

/// Work on a server, and what comes before and after the scans, has no measure. It only spins.
fn update(bar: &ProgressBar, (read, expected): (u64, u64), elapsed: Duration) {
    let is_scanning = read > 0 && read < expected;
    let template = if is_scanning { "{spinner} {bar:30} {msg}" } else { "{spinner} {msg}" };
    ProgressStyle::with_template(template).into_iter().for_each(|style| bar.set_style(style));
    bar.set_length(expected);
    bar.set_position(read);
    let rows = if read > 0 { format!("{} rows read", HumanCount(read)) } else { "working".to_owned() };
    bar.set_message(format!("{rows}, {} s", elapsed.as_secs()));
    bar.tick();
}

pub fn show() -> Shown {
    if !std::io::stderr().is_terminal() {
        return Shown(None);
    }
    *state() = State::Waiting;
    let start = Instant::now();
    let read = SCANS.rows_read();
    let expected = SCANS.rows_expected();
    let ticking = tokio::spawn(async move {
        tokio::time::sleep(QUIET).await;
        loop {
            match &mut *state() {
                State::Off => return,
                State::Shown(bar) => {
                    update(bar, (SCANS.rows_read() - read, SCANS.rows_expected() - expected), start.elapsed())
                }
                waiting => *waiting = State::Shown(ProgressBar::new(0)),
            }
            tokio::time::sleep(TICK).await;
        }
    });
    Shown(Some(ticking.abort_handle()))
}
