//! The `senone` command: flags, progress bars, messages and exit codes. The work is done by the libraries.

mod adapt;
mod align;
mod copy;
mod decode;
mod demo;
mod eval;
mod export;
mod features;
mod g2p;
mod hmm;
mod info;
mod launch;
mod lm;
mod named;
mod outcome;
mod progress;
mod remedy;
mod speech;
mod summary;
mod train;
mod trained;
mod wer;

pub use remedy::{file_error, remedy};

use clap::Parser;
use std::ffi::OsString;
use std::num::NonZeroUsize;

/// Train GMM-HMM acoustic models, align speech to text and recognise it.
#[derive(Parser)]
#[command(name = "senone", version, arg_required_else_help = true, after_help = outcome::EXIT_CODES)]
struct Cli {
    /// Threads to use [default: all cores]
    #[arg(long, global = true, value_name = "N", help_heading = "General")]
    threads: Option<NonZeroUsize>,
    /// Print the summary as JSON on standard output
    #[arg(long, global = true, help_heading = "General")]
    json: bool,
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Train, align and recognise a small synthetic corpus that is built in
    Demo(demo::Args),
    /// Train an acoustic model on audio, transcripts and a lexicon
    #[command(after_help = "Example:\n  senone train corpus --lexicon lexicon.txt -o speech.senone")]
    Train(train::Args),
    /// Move a model toward a corpus's voices, accents or noise, and keep what it knows
    #[command(after_help = "Example:\n  senone adapt corpus --model speech.senone -o adapted.senone")]
    Adapt(adapt::Args),
    /// Find the time of every word and phone
    #[command(after_help = "Examples:\n  senone align corpus --model speech.senone -o aligned\n  \
        senone align talk.mp4 --transcript talk.srt -o aligned --format srt,textgrid\n  \
        senone align one.wav --text \"hello there\" -o aligned")]
    Align(align::Args),
    /// Fit hidden Markov models to any table of numbers or symbols, and apply them
    #[command(subcommand, after_help = hmm::EXAMPLES)]
    Hmm(hmm::Command),
    /// Write a model as a Kaldi model directory or an MFA archive
    #[command(after_help = "Examples:\n  senone export speech.senone -o exp/senone\n  \
        senone export speech.senone --format mfa -o speech.zip")]
    Export(export::Args),
    /// Write a corpus's features as a Kaldi table
    #[command(after_help = "Examples:\n  senone features corpus -o ark,scp:feats.ark,feats.scp\n  \
        senone features one.wav --model speech.senone -o ark,t:-")]
    Features(features::Args),
    Info(info::Args),
    Copy(copy::Args),
    /// Make an n-gram language model from text or transcripts, for decode
    #[command(after_help = lm::EXAMPLES)]
    Lm(lm::Args),
    /// Recognise speech with a language model, or as one of a list of phrases
    #[command(
        after_help = "Examples:\n  senone decode recordings --model speech.senone --lm words.arpa -o decoded\n  \
        senone decode one.wav --phrases commands.txt -o decoded"
    )]
    Decode(decode::Args),
    /// Count the word errors of recognised text
    #[command(after_help = "Example:\n  senone wer corpus decoded/text")]
    Wer(wer::Args),
    /// Score the times of words and phones against a reference
    #[command(after_help = "Examples:\n  senone eval corrected aligned\n  senone eval phones.ctm aligned/phones.ctm")]
    Eval(eval::Args),
    /// Print pronunciations as lexicon lines, with guesses for the words that the lexicon lacks
    #[command(after_help = g2p::EXAMPLES)]
    G2p(g2p::Args),
}

impl Command {
    fn run(self, json: bool, cluster: &dyn acoustic::Cluster) -> outcome::Result {
        match self {
            Self::Demo(args) => demo::run(&args, json),
            Self::Train(args) => train::run(&args, cluster),
            Self::Adapt(args) => adapt::run(&args, cluster),
            Self::Align(args) => align::run(&args, cluster),
            Self::Hmm(command) => hmm::run(&command, json),
            Self::Export(args) => export::run(&args),
            Self::Features(args) => features::run(&args),
            Self::Info(args) => info::run(args),
            Self::Copy(args) => copy::run(args),
            Self::Lm(args) => lm::run(&args),
            Self::Decode(args) => decode::run(&args, cluster),
            Self::Wer(args) => wer::run(&args),
            Self::Eval(args) => eval::run(&args),
            Self::G2p(args) => g2p::run(&args),
        }
    }
}

/// Runs the command, and returns its exit code. The `arguments` begin with the program's name.
///
/// It is a process's whole job: it sets up rayon's global pool, and after `--help` or wrong usage it exits.
pub fn run(arguments: impl IntoIterator<Item = OsString>) -> u8 {
    let cli = Cli::parse_from(arguments);
    let pool = rayon::ThreadPoolBuilder::new().num_threads(cli.threads.map_or(0, usize::from)).use_current_thread();
    let shares_work =
        matches!(cli.command, Command::Train(_) | Command::Adapt(_) | Command::Align(_) | Command::Decode(_));
    launch::launch(shares_work, cli.json, |cluster| {
        pool.build_global()?;
        cli.command.run(cli.json, cluster)
    })
}
