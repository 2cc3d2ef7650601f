//! `senone lm`.

use crate::outcome::{Result, Summary};
use crate::speech::{self, GuardArgs};
use crate::summary::{count, first_few};
use acoustic::Language;
use acoustic::interop::OpenOptions;
use acoustic::lm::{self, Options, TextSet};
use std::path::{Path, PathBuf};

pub const EXAMPLES: &str = "Examples:\n  senone lm corpus -o words.arpa\n  \
    senone lm books/ news.txt.gz --max-ngrams 500000 --test held-out.txt -o words.arpa.gz";

#[derive(clap::Args)]
pub struct Args {
    /// Text as typed, plain or gzipped, or - for standard input; a folder of such files; subtitles; or a corpus, whose
    /// transcripts are taken
    #[arg(required = true, value_name = "TEXT|CORPUS")]
    sources: Vec<PathBuf>,
    /// The file to write, in the ARPA format. A name that ends in .gz is gzipped
    #[arg(long, short, value_name = "ARPA", value_parser = speech::output_name())]
    output: PathBuf,
    /// The most words in an n-gram
    #[arg(long, value_name = "N", default_value_t = Options::default().order)]
    order: usize,
    /// Held-out text of any of the same kinds, whose perplexity to report. May be given more than once
    #[arg(long, value_name = "TEXT|CORPUS")]
    test: Vec<PathBuf>,
    /// The model whose lexicon says where words begin and end [default: the built-in English model]
    #[arg(long, short)]
    model: Option<PathBuf>,
    /// The lexicon that says so, in Kaldi's, CMUdict's or MFA's form. Chinese, Japanese and Thai need one, or a model
    #[arg(long, value_name = "FILE")]
    lexicon: Option<PathBuf>,
    #[command(flatten)]
    guard: GuardArgs,
    /// Keep at most so many n-grams in all, the most useful
    #[arg(long, value_name = "N", help_heading = "Pruning")]
    max_ngrams: Option<usize>,
    /// Drop each n-gram whose loss would raise perplexity by less than this share, such as 1e-7
    #[arg(long, value_name = "X", help_heading = "Pruning")]
    prune: Option<f64>,
    /// Drop bigrams and longer n-grams that occur fewer times than this
    #[arg(long, value_name = "N", help_heading = "Pruning")]
    min_count: Option<u32>,
    /// Keep only so many words, the commonest. The others become <unk>
    #[arg(long, value_name = "N", help_heading = "Pruning")]
    max_words: Option<usize>,
}

fn describe(made: &lm::Summary, output: &Path) -> String {
    let orders: Vec<_> = (1..).zip(&made.ngrams).map(|(order, &all)| count(all, &format!("{order}-gram"))).collect();
    let (words, sentences) = (count(made.words, "word"), count(made.sentences, "sentence"));
    let mut text = format!("Wrote {} from {words} in {sentences}: {}.\n", output.display(), orders.join(", "));
    if !made.unlisted.is_empty() {
        let (number, some) = (count(made.unlisted.len(), "word"), first_few(made.unlisted.iter()));
        text += &format!("The lexicon lacks {number}, whose sound decode will work out: {some}.\n");
    }
    if let Some(test) = &made.test {
        let (words, unknown) = (count(test.words, "word"), test.unknown_words);
        text += &format!(
            "Perplexity {:.2} on {words} of test text, less {unknown} that the model lacks.\n",
            test.perplexity
        );
    }
    if let Some(first) = made.skipped.first() {
        text += &format!("Left out {}, such as {}: {}\n", count(made.skipped.len(), "input"), first.file, first.reason);
    }
    text
}

pub fn run(args: &Args) -> Result {
    let mut options = Options::default();
    options.order = args.order;
    options.max_ngrams = args.max_ngrams;
    options.prune = args.prune;
    options.min_count = args.min_count;
    options.max_words = args.max_words;
    options.check()?;

    let mut texts = TextSet::open(&args.sources)?;
    let test = (!args.test.is_empty()).then(|| TextSet::open(&args.test)).transpose()?;
    let opening = OpenOptions { lexicon: args.lexicon.clone(), ..OpenOptions::default() };
    texts.inputs.merge(&opening.inputs(args.model.as_deref()));
    let make = |lexicon: &_| lm::make(texts, test, lexicon, &options, &args.output, &args.guard.guard());
    let made = match (&args.model, &args.lexicon) {
        (None, Some(lexicon)) => {
            let language = Language::read(lexicon)?;
            speech::print_notes(&language.notes);
            make(&language.lexicon)?
        }
        (model, _) => make(&speech::open_model(model.as_deref(), &opening)?.lexicon)?,
    };
    speech::print_notes(&made.notes);
    let mut json = serde_json::to_value(&made)?;
    json["unlisted_words"] = made.unlisted.len().into();
    Ok(Summary { text: describe(&made, &args.output), json, partial: !made.skipped.is_empty() })
}
