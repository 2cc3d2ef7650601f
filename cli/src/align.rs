//! `senone align`.

use crate::named::{self, Named};
use crate::outcome::{Result, usage};
use crate::speech::{self, CorpusArgs, ModelArgs, OutputArgs};
use crate::summary::{Account, count, duration};
use acoustic::Cluster;
use acoustic::align::{self, Format, Hop, Options, Report};
use acoustic::corpus::ReadOptions;
use acoustic::model::Settings;
use std::num::NonZeroU32;
use std::path::{Path, PathBuf};

const fn named(format: Format, help: &'static str) -> Named<Option<Format>> {
    Named(Some(format), format.name(), help)
}

/// `None` stands for durations, which other flags complete.
const FORMATS: &[Named<Option<Format>>] = &[
    named(Format::TextGrid, "A TextGrid for each recording, with tiers `words` and `phones`"),
    named(
        Format::Srt,
        "SubRip subtitles for each recording: your cues with new times, or else cues made from your text",
    ),
    named(Format::Vtt, "The same as WebVTT"),
    named(Format::Eaf, "An ELAN file for each recording, with the tiers of the TextGrid"),
    named(Format::Ctm, "words.ctm and phones.ctm, with confidences"),
    named(Format::Json, "A JSON file for each recording, with confidences and flagged spans"),
    named(Format::Ali, "ali.ark: Kaldi's transition-ids"),
    Named(
        None,
        "durations",
        "durations.tsv: whole frames for each phone, for speech synthesis; needs --hop and --rate",
    ),
    named(Format::Html, "report.html: spectrograms, tiers and sound in a browser, worst utterance first"),
];

/// Whether the transcripts are phones.
const UNITS: &[Named<bool>] = &[
    Named(false, "words", "Text as it is typed"),
    Named(true, "phones", "The model's phones with spaces between them, as for speech synthesis"),
];

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    corpus: CorpusArgs,
    #[command(flatten)]
    model: ModelArgs,
    #[command(flatten)]
    output: OutputArgs,
    /// The transcript of the one audio file
    #[arg(long, allow_hyphen_values = true)]
    text: Option<String>,
    /// The same as a file: plain text, SubRip, WebVTT, Whisper's JSON, a TextGrid or an ELAN file
    #[arg(long, value_name = "FILE", conflicts_with = "text")]
    transcript: Option<PathBuf>,
    /// What to write; several may be given, with commas between them
    #[arg(long, value_parser = named::parser(FORMATS), value_delimiter = ',', ignore_case = true,
        default_value = named::name_of(FORMATS, Some(Format::default())))]
    format: Vec<Option<Format>>,
    /// For durations: the synthesiser's samples per frame
    #[arg(long, value_name = "N", requires = "rate")]
    hop: Option<NonZeroU32>,
    /// For durations: the synthesiser's sample rate
    #[arg(long, value_name = "R", requires = "hop")]
    rate: Option<NonZeroU32>,
    #[arg(long, value_name = "X", help = format!(
        "The first beam; a search that fails is tried again with wider ones [default: {}, or {} for a Kaldi, MFA or augmented model]",
        Settings::senone().alignment_beam, Settings::kaldi().alignment_beam))]
    beam: Option<f32>,
    /// Take every transcript on trust: plain forced alignment, which never passes over a word or over speech
    #[arg(long)]
    strict: bool,
    /// What the transcripts are made of
    #[arg(long, value_parser = named::parser(UNITS), action = clap::ArgAction::Set,
        default_value = named::name_of(UNITS, Options::default().text_is_phones))]
    units: bool,
}

impl Args {
    fn formats(&self) -> Result<Vec<Format>> {
        let durations = self.hop.zip(self.rate).map(|(samples, rate)| Format::Durations(Hop { samples, rate }));
        let formats: Option<_> = self.format.iter().map(|format| format.or(durations)).collect();
        formats.ok_or_else(|| usage("--format durations needs --hop and --rate"))
    }
}

fn describe(report: &Report, folder: &Path) -> String {
    let utterances = count(report.aligned.len(), "utterance");
    let mut text = format!("Aligned {utterances} ({}) into {}.\n", duration(report.seconds()), folder.display());
    if let Some(page) = &report.page {
        text += &format!("Open {} in a browser to see and hear them.\n", page.display());
    }
    let flagged = report.num_flagged();
    if flagged > 0 {
        let path = report.path.display();
        text += &format!("Audio and transcript disagree somewhere in {flagged} of them; {path} has the times.\n");
    }
    let poor = report.num_poor();
    if poor > 0 {
        text +=
            &format!("The audio of {poor} of them is poor, or unlike the model's, so their times are less exact.\n");
    }
    text
}

pub fn run(args: &Args, cluster: &dyn Cluster) -> Result {
    let formats = args.formats()?;
    let mut options = Options::default();
    options.beam = args.beam;
    options.strict = args.strict;
    options.text_is_phones = args.units;
    options.transition_ids = formats.contains(&Format::Ali);
    let reading = ReadOptions { text: args.text.clone(), transcript: args.transcript.clone(), ..Default::default() };
    let (corpus, model) =
        args.corpus.read_for(reading, args.model.model.as_deref(), &args.model.companions.options())?;
    let output = args.output.output(cluster);
    let corpus = output.prepare(corpus)?;
    let aligned = speech::with_job_for(&output, |job| align::align(&corpus, &model, &options, job))?;
    let report = aligned.write(&output, &formats)?;

    let json = serde_json::json!({
        "aligned": report.aligned.len(),
        "seconds": report.seconds(),
        "flagged": report.num_flagged(),
        "poor_audio": report.num_poor(),
        "unknown_words": report.unknown_words,
    });
    let account = Account {
        unknown_words: &report.unknown_words,
        mixed_speakers: &report.mixed_speakers,
        changes: report.changes.clone(),
        report: Some(&report.path),
        ..Account::new(&corpus, model.settings().channel, &report.skipped)
    };
    Ok(account.after(describe(&report, output.folder), json))
}
