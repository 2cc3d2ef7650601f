//! `senone train`.

use crate::outcome::{Result, Summary, spare, usage};
use crate::speech::{self, Companions, CorpusArgs, count};
use acoustic::interop::Origin;
use acoustic::train::{self, Classes, Options, Start};
use acoustic::{Cluster, Corpus, Job, Language, kaldi};
use clap::ValueEnum;
use std::collections::HashSet;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

#[derive(Clone, Copy, ValueEnum)]
#[value(rename_all = "snake_case")]
enum Stage {
    /// Phones without context
    Mono,
    /// Tied triphone states
    Tri,
    /// Triphones on spliced frames, with LDA and MLLT
    LdaMllt,
    /// The same, adapted to each speaker with fMLLR
    Sat,
}

#[derive(Clone, Copy, ValueEnum)]
enum Method {
    Viterbi,
    BaumWelch,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Covariance {
    /// The only kind that Kaldi and MFA can read
    Diagonal,
    /// Diagonal along each state's own axes
    Rotation,
    /// Diagonal after a transform that a class of states shares
    Semitied,
    /// Full, smoothed toward the diagonal
    Full,
}

#[derive(Clone, Copy, ValueEnum)]
enum Units {
    /// Each letter of a word is a phone
    Letters,
    /// The transcripts are phones with spaces between them
    Phones,
}

/// The flags that give phones and words to start from.
const STARTS: [&str; 4] = ["lexicon", "lang", "from", "alignments"];

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("start").required(true).multiple(true).args(STARTS).arg("units"))]
pub struct Args {
    #[command(flatten)]
    corpus: CorpusArgs,
    /// Train without a lexicon
    #[arg(long, value_enum, conflicts_with_all = STARTS)]
    units: Option<Units>,
    /// Start from this model's alignments, and keep its features, phones and words. It may be Kaldi's or MFA's
    #[arg(long, value_name = "MODEL")]
    from: Option<PathBuf>,
    /// Start from these alignments: a folder of ali.*.gz or ali.ark, or a Kaldi specifier. The model that made them
    /// is the one in that folder, or --from
    #[arg(long, value_name = "DIR|SPECIFIER")]
    alignments: Option<PathBuf>,
    /// The model file to write
    #[arg(long, short, value_name = "MODEL")]
    output: PathBuf,
    /// The last stage
    #[arg(long, value_enum, default_value = "sat", help_heading = "Model")]
    until: Stage,
    /// The most tied states [default: from the amount of speech]
    #[arg(long, value_name = "N", help_heading = "Model")]
    leaves: Option<NonZeroUsize>,
    /// The most Gaussians [default: from the amount of speech]
    #[arg(long, value_name = "N", help_heading = "Model")]
    gaussians: Option<NonZeroUsize>,
    /// How frames are shared among states
    #[arg(long, value_enum, default_value = "viterbi", help_heading = "Model")]
    method: Method,
    /// The form of the Gaussians
    #[arg(long, value_enum, default_value = "diagonal", help_heading = "Model")]
    covariance: Covariance,
    /// With --covariance semitied: cluster the states into N classes [default: a class for each phone]
    #[arg(long, value_name = "N", help_heading = "Model")]
    classes: Option<NonZeroUsize>,
    #[command(flatten)]
    companions: Companions,
}

impl Args {
    fn options(&self) -> Result<Options> {
        if self.classes.is_some() && self.covariance != Covariance::Semitied {
            return Err(usage("--classes needs --covariance semitied"));
        }
        let classes = self.classes.map_or(Classes::ByPhone, |count| Classes::Clustered(count.get()));
        Ok(Options {
            until: match self.until {
                Stage::Mono => train::Stage::Mono,
                Stage::Tri => train::Stage::Tri,
                Stage::LdaMllt => train::Stage::LdaMllt,
                Stage::Sat => train::Stage::Sat,
            },
            leaves: self.leaves.map(usize::from),
            gaussians: self.gaussians.map(usize::from),
            method: match self.method {
                Method::Viterbi => train::Method::Viterbi,
                Method::BaumWelch => train::Method::BaumWelch,
            },
            covariance: match self.covariance {
                Covariance::Diagonal => train::Covariance::Diagonal,
                Covariance::Rotation => train::Covariance::Rotation,
                Covariance::Semitied => train::Covariance::SemiTied(classes),
                Covariance::Full => train::Covariance::Full,
            },
            ..Options::default()
        })
    }

    fn start(&self) -> Result<(Corpus, Start)> {
        let beside_alignments = self.alignments.as_ref().filter(|folder| Origin::of(folder).is_some());
        if let Some(path) = self.from.as_ref().or(beside_alignments) {
            let (corpus, model) =
                self.corpus.read_for(path, &self.companions, Default::default(), Default::default())?;
            let read = |source| kaldi::read_alignments(source, self.corpus.allow_commands);
            return Ok((corpus, Start::Model { model, alignments: self.alignments.as_deref().map(read).transpose()? }));
        }
        let Companions { lexicon, lang, mfcc_config } = &self.companions;
        if self.alignments.is_some() {
            return Err(usage("--alignments needs the model that made them: --from MODEL"));
        } else if mfcc_config.is_some() {
            return Err(usage("--mfcc-config is for the Kaldi model of --from or --alignments"));
        } else if lexicon.is_some() && lang.is_some() {
            return Err(usage("--lexicon and --lang both give the words to start from; give only one"));
        }
        let corpus = self.corpus.read(Default::default())?;
        let texts = corpus.utterances.iter().map(|utterance| utterance.text.as_str());
        let language = match (lexicon, lang, self.units) {
            (Some(lexicon), ..) => Language::read(lexicon)?,
            (_, Some(lang), _) => kaldi::read_lang(lang)?,
            (.., Some(Units::Phones)) => Language::from_units(texts, acoustic::Units::Phones)?,
            _ => Language::from_units(texts, acoustic::Units::Letters)?,
        };
        Ok((corpus, Start::Flat(language)))
    }

    /// The folder of the model, made now so that a wrong name fails before the work and not after it.
    fn output_folder(&self) -> Result<&Path> {
        if self.output.is_dir() || self.output.as_os_str().as_encoded_bytes().ends_with(b"/") {
            return Err(format!("{}: is a folder; give -o the name of a new file", self.output.display()).into());
        }
        let inputs = [&self.companions.lexicon, &self.companions.mfcc_config, &self.from, &self.alignments];
        spare(&self.output, inputs.into_iter().flatten().chain([&self.corpus.corpus]).map(PathBuf::as_path))?;
        let folder = self.output.parent().filter(|folder| *folder != "").unwrap_or(Path::new("."));
        std::fs::create_dir_all(folder)
            .map_err(|error| format!("{}: cannot make this folder: {error}", folder.display()))?;
        Ok(folder)
    }

    /// The model's path with more after it.
    fn beside(&self, ending: &str) -> PathBuf {
        let mut name = self.output.clone().into_os_string();
        name.push(ending);
        name.into()
    }
}

fn left_anything_out(report: &train::Report) -> bool {
    !(report.skipped.is_empty() && report.left_out.is_empty())
}

/// Lines on how much audio was not trained on, with the longest stretches of the utterances that were used in part.
fn unused_audio(report: &train::Report, full_list: &Path) -> String {
    const SHOWN: usize = 3;
    if report.left_out.is_empty() {
        return String::new();
    }
    let length = |it: &train::LeftOut| it.end - it.start;
    let total = speech::duration(report.left_out.iter().map(length).sum());
    let mut text = format!("Not trained on: {total} of audio, which {} lists.\n", full_list.display());
    let skipped: HashSet<_> = report.skipped.iter().map(|it| &it.id).collect();
    let mut parts: Vec<_> = report.left_out.iter().filter(|it| !skipped.contains(&it.id)).collect();
    parts.sort_by(|a, b| length(b).total_cmp(&length(a)));
    for part in parts.into_iter().take(SHOWN) {
        text += &format!("  {}, from {:.1} to {:.1} s: {}\n", part.id, part.start, part.end, part.reason);
    }
    text
}

pub fn run(args: &Args, cluster: &dyn Cluster) -> Result {
    let options = args.options()?;
    let (corpus, start) = args.start()?;
    let folder = args.output_folder()?;
    let report_path = args.beside(".report.json");
    let train::Trained { model, report } = speech::with_job(cluster, folder, |job| -> Result<_> {
        let job = Job { checkpoint_folder: Some(args.beside(".work")), ..job };
        let trained = train::train(&corpus, start, &options, &job)?;
        if cluster.rank() == 0 {
            trained.model.save(&args.output)?;
            // A report that is there already would otherwise be taken for this model's.
            if left_anything_out(&trained.report) || report_path.exists() {
                io_formats::write_atomic(&report_path, |out| Ok(serde_json::to_writer_pretty(out, &trained.report)?))?;
            }
            train::remove_checkpoint(&job);
        }
        Ok(trained)
    })?;

    let summary = model.summary();
    let mut text = format!(
        "Trained {} on {} ({}, {}): stage {}, {}, {}.\n",
        args.output.display(),
        speech::duration(report.hours * 3600.0),
        count(report.utterances, "utterance"),
        count(report.speakers, "speaker"),
        summary.stage,
        count(summary.pdfs, "pdf"),
        count(summary.gaussians, "Gaussian"),
    );
    text.extend(report.notes.iter().map(|note| format!("Note: {note}.\n")));
    let full_list = if left_anything_out(&report) { &report_path } else { Path::new("--json") };
    text += &unused_audio(&report, full_list);
    text += &speech::problems(&report.unknown_words, &report.skipped, full_list);
    let mut json = serde_json::to_value(&report)?;
    json["model"] = serde_json::to_value(summary)?;
    Ok(Summary { text, json, partial: !report.skipped.is_empty() })
}
