//! `senone train`.

use crate::outcome::{Result, Summary, usage};
use crate::speech::{self, CorpusArgs, count};
use acoustic::train::{self, Classes, Options, Start};
use acoustic::{Cluster, Job, Language};
use clap::ValueEnum;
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

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("words").required(true))]
pub struct Args {
    #[command(flatten)]
    corpus: CorpusArgs,
    /// Words and their phones, in Kaldi's, CMUdict's or MFA's form
    #[arg(long, value_name = "FILE", group = "words")]
    lexicon: Option<PathBuf>,
    /// Train without a lexicon
    #[arg(long, value_enum, group = "words")]
    units: Option<Units>,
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
        })
    }

    /// The folder of the model, made now so that a wrong name fails before the work and not after it.
    fn output_folder(&self) -> Result<&Path> {
        let output = self.output.canonicalize().ok();
        let is_input = self
            .lexicon
            .iter()
            .chain([&self.corpus.corpus])
            .any(|input| output.is_some() && input.canonicalize().ok() == output);
        if is_input || self.output.is_dir() || self.output.as_os_str().as_encoded_bytes().ends_with(b"/") {
            return Err(
                format!("{}: is a folder or an input; give -o the name of a new file", self.output.display()).into()
            );
        }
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

pub fn run(args: &Args, cluster: &dyn Cluster) -> Result {
    let options = args.options()?;
    let corpus = args.corpus.read(Default::default())?;
    let language = match (&args.lexicon, args.units) {
        (Some(lexicon), _) => Language::read(lexicon)?,
        (None, Some(Units::Phones)) => Language::from_units(&corpus, acoustic::Units::Phones)?,
        (None, _) => Language::from_units(&corpus, acoustic::Units::Letters)?,
    };
    let folder = args.output_folder()?;
    let report_path = args.beside(".report.json");
    let train::Trained { model, report } = speech::with_job(cluster, folder, |job| -> Result<_> {
        let job = Job { checkpoint_folder: Some(args.beside(".work")), ..job };
        let trained = train::train(&corpus, Start::Flat(language), &options, &job)?;
        if cluster.rank() == 0 {
            trained.model.save(&args.output)?;
            // A report that is there already would otherwise be taken for this model's.
            if !trained.report.skipped.is_empty() || report_path.exists() {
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
    let full_list = if report.skipped.is_empty() { Path::new("--json") } else { &report_path };
    text += &speech::problems(&report.unknown_words, &report.skipped, full_list);
    let mut json = serde_json::to_value(&report)?;
    json["model"] = serde_json::to_value(summary)?;
    Ok(Summary { text, json, partial: !report.skipped.is_empty() })
}
