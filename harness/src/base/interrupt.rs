//! Ctrl-C and SIGTERM during a run. Launches stop, finished answers are stored, and then the signal takes its course.

use std::sync::{LazyLock, Once};
use std::time::{Duration, Instant};

use tokio::sync::watch;

/// Tools such as `timeout` send one signal twice. A signal that comes later than this is a second request.
const SAME_REQUEST: Duration = Duration::from_secs(1);

static SIGNAL: LazyLock<watch::Sender<Option<i32>>> = LazyLock::new(|| watch::Sender::new(None));

/// From now on, the first signal only asks the run to stop. A second signal ends the process at once.
pub fn defer() {
    static STARTED: Once = Once::new();
    STARTED.call_once(|| {
        let Ok(signals) = system::signals() else { return };
        std::thread::spawn(move || {
            let mut first = None;
            for signal in signals {
                SIGNAL.send_replace(Some(signal));
                if first.get_or_insert_with(Instant::now).elapsed() > SAME_REQUEST {
                    finish();
                }
            }
        });
    });
}

pub fn is_requested() -> bool {
    SIGNAL.borrow().is_some()
}

/// Resolves when the user asks the run to stop.
pub async fn requested() {
    let _ = SIGNAL.subscribe().wait_for(Option::is_some).await;
}

/// Ends the process as the signal would have, if one came.
pub fn finish() {
    if let Some(signal) = *SIGNAL.borrow() {
        system::end_by(signal);
    }
}

#[cfg(unix)]
mod system {
    use signal_hook::consts::{SIGINT, SIGTERM};

    pub fn signals() -> std::io::Result<impl Iterator<Item = i32>> {
        let mut signals = signal_hook::iterator::Signals::new([SIGINT, SIGTERM])?;
        Ok(std::iter::from_fn(move || signals.forever().next()))
    }

    pub fn end_by(signal: i32) {
        let _ = signal_hook::low_level::emulate_default_handler(signal);
    }
}

/// Windows has no signals. Ctrl-C goes by the exit status with which it ends a process.
#[cfg(windows)]
mod system {
    const STATUS_CONTROL_C_EXIT: i32 = 0xC000_013A_u32.cast_signed();

    pub fn signals() -> std::io::Result<impl Iterator<Item = i32>> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build()?;
        let mut presses = runtime.block_on(async { tokio::signal::windows::ctrl_c() })?;
        Ok(std::iter::from_fn(move || runtime.block_on(presses.recv()).map(|()| STATUS_CONTROL_C_EXIT)))
    }

    pub fn end_by(status: i32) {
        std::process::exit(status);
    }
}
