//! How a command ends: its summary, in words or as JSON, and its exit code.

use crate::remedy::{is_usage, remedy};
use std::io::Write;

pub const EXIT_CODES: &str =
    "Exit codes: 0 all done; 1 failed; 2 wrong usage; 3 finished, but some inputs were left out.";
pub const DONE: u8 = 0;
const FAILED: u8 = 1;
const WRONG_USAGE: u8 = 2;
const PARTIAL: u8 = 3;

/// What a command that ran to its end has to say.
pub struct Summary {
    /// For people. May be empty.
    pub text: String,
    /// For `--json`. Null if the command has used standard output for its data.
    pub json: serde_json::Value,
    /// Whether some inputs were left out.
    pub partial: bool,
}

/// A library's error says all there is to say in its `Display`. A [`clap::Error`] is wrong usage.
pub type Result<T = Summary> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

/// An error that ends the program with the exit code for wrong usage.
pub fn usage(message: &str) -> Box<dyn std::error::Error + Send + Sync> {
    clap::Error::raw(clap::error::ErrorKind::ArgumentConflict, format!("{message}\n")).into()
}

/// Prints how the command ended, and returns the exit code.
pub fn finish(result: Result, json: bool) -> u8 {
    let summary = match result.map_err(|error| error.downcast::<clap::Error>()) {
        Ok(summary) => summary,
        Err(Ok(usage)) => usage.exit(),
        Err(Err(error)) => {
            eprintln!("error: {error}{}", remedy(&*error));
            return if is_usage(&*error) { WRONG_USAGE } else { FAILED };
        }
    };
    let text = match json {
        true if summary.json.is_null() => String::new(),
        true => summary.json.to_string(),
        false => summary.text,
    };
    let written = if text.is_empty() { Ok(()) } else { writeln!(std::io::stdout(), "{}", text.trim_end()) };
    match written {
        // A reader such as `head` may stop listening; that is not a failure.
        Err(error) if error.kind() != std::io::ErrorKind::BrokenPipe => {
            eprintln!("error: {error}");
            FAILED
        }
        _ if summary.partial => PARTIAL,
        _ => DONE,
    }
}

/// A line for people while a command is still at work. Under `--json` it goes with the progress.
pub fn say(line: &str, json: bool) {
    // If nobody is listening, the work is still worth finishing.
    let _ = if json { writeln!(std::io::stderr(), "{line}") } else { writeln!(std::io::stdout(), "{line}") };
}
