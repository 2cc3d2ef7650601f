//! `senone demo`: the main commands, run on a small synthetic corpus that the binary holds.

use crate::Cli;
use crate::outcome::{Result, Summary};
use acoustic::align::BoundaryErrors;
use acoustic::guard::{self, Guard};
use clap::Parser;
use io_formats::ErrorKind;
use std::ffi::OsString;
use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::time::Instant;

const FILES: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/demo_files.rs"));

/// A word that starts with `@` is a path in the demo's folder.
const COMMANDS: [&str; 4] = [
    "train @train --lexicon @lexicon.txt -o @demo.senone",
    "align @train --model @demo.senone -o @aligned --format textgrid,ctm",
    "decode @test --model @demo.senone --lm @lm.arpa -o @decoded",
    "wer @test @decoded",
];

#[derive(clap::Args)]
pub struct Args {
    /// Where the corpus, the model and the results go
    #[arg(value_name = "DIR", default_value = "senone-demo")]
    folder: PathBuf,
}

/// The file that the first of the [`COMMANDS`] writes.
const MODEL: &str = "demo.senone";

fn unpack(folder: &Path) -> Result<()> {
    let refusal = |path: &dyn Display| format!("{path} is not the demo's; give the demo a folder of its own");
    let has_run_here = FILES.iter().all(|(name, _)| folder.join(name).exists());
    if folder.join(MODEL).exists() && !has_run_here {
        return Err(refusal(&folder.join(MODEL).display()).into());
    }
    let guard = Guard::default();
    let out = guard.folder(folder);
    match out.write_set(FILES, &[]) {
        Err(error) if error.kind() == ErrorKind::InTheWay => {
            return Err(refusal(&error.file().unwrap_or_default()).into());
        }
        written => written?,
    }
    out.finish()?;
    Ok(())
}

/// A word as a shell would need it.
fn quoted(word: &OsString) -> String {
    let word = word.to_string_lossy();
    let is_plain = word.chars().all(|c| c.is_alphanumeric() || "-_./,".contains(c));
    if is_plain { word.into() } else { format!("'{}'", word.replace('\'', r"'\''")) }
}

pub fn run(args: &Args, json: bool) -> Result {
    // A name such as "-x" would be taken for a flag.
    let folder =
        if args.folder.to_string_lossy().starts_with('-') { &Path::new(".").join(&args.folder) } else { &args.folder };
    unpack(folder)?;
    let say = |text: &str| crate::outcome::say(text, json);
    say(&format!("Unpacked a synthetic corpus, spoken by flite, into {}.", folder.display()));
    let mut summaries = serde_json::Map::new();
    for command in COMMANDS {
        let word = |word: &str| word.strip_prefix('@').map_or(word.into(), |name| folder.join(name).into());
        let words: Vec<OsString> = ["senone"].into_iter().chain(command.split(' ')).map(word).collect();
        let line = words.iter().map(quoted).collect::<Vec<_>>().join(" ");
        say(&format!("\n$ {line}"));
        let started = Instant::now();
        let Summary { text, json: mut summary, .. } =
            Cli::try_parse_from(&words)?.command.run(json, &acoustic::Alone)?;
        say(&format!("{} [{:.1} s]", text.trim_end(), started.elapsed().as_secs_f64()));
        summary["command"] = line.into();
        summaries.insert(quoted(&words[1]), summary);
    }
    let result = guard::latest(&folder.join("aligned"), "phones.ctm");
    let errors = BoundaryErrors::of_files(&folder.join("phones.ctm"), &result)?;
    let text = format!(
        "\nAgainst the synthesiser's own phone boundaries: mean error {:.1} ms, {:.0}% within 25 ms.\n\
         Open a TextGrid under {} in Praat, beside its audio under {}.",
        errors.deviations.mean_ms,
        errors.deviations.within_25ms,
        folder.join("aligned").display(),
        folder.join("train").display()
    );
    summaries.insert("boundary_error".into(), serde_json::to_value(errors)?);
    Ok(Summary { text, json: summaries.into(), partial: false })
}
