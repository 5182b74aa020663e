//! Progress and notes on standard error. The bar is only drawn on a terminal.

use std::io::{IsTerminal, Write};
use std::sync::LazyLock;

use indicatif::{ProgressBar, ProgressStyle};

static BAR: LazyLock<ProgressBar> = LazyLock::new(|| {
    let style = ProgressStyle::with_template("{bar:40} {pos}/{len} launches  {elapsed}").expect("a valid template");
    ProgressBar::new(0).with_style(style)
});

/// Prints a line on standard error, above the bar.
#[macro_export]
macro_rules! note {
    ($($format:tt)*) => { $crate::base::progress::note(&format!($($format)*)) };
}

pub fn note(line: &str) {
    // With nobody reading, there is nobody to tell.
    above_bar(|| drop(writeln!(std::io::stderr(), "{}", crate::base::text::printable(line))));
}

/// Runs `print` with the bar out of the way, and draws the bar again below what it printed.
pub fn above_bar<T>(print: impl FnOnce() -> T) -> T {
    // Until a launch is expected, there is no bar to draw.
    if BAR.length() == Some(0) { print() } else { BAR.suspend(print) }
}

/// Asks a question that takes a yes or no. Without a terminal, nothing is asked and the answer is no.
pub fn user_agrees(question: &str) -> bool {
    let ask = || {
        let mut answer = String::new();
        eprint!("{question} [y/N] ");
        std::io::stdin().read_line(&mut answer).is_ok() && matches!(answer.trim().to_lowercase().as_str(), "y" | "yes")
    };
    std::io::stdin().is_terminal() && std::io::stderr().is_terminal() && above_bar(ask)
}

/// More launches have turned out to be needed.
pub fn expect(launches: usize) {
    BAR.inc_length(launches as u64);
}

pub fn advance() {
    BAR.inc(1);
}

/// Takes the bar away before results are printed.
pub fn clear() {
    BAR.finish_and_clear();
}
