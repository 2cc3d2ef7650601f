//! `senone train`.

use crate::named::{self, Named};
use crate::outcome::{Result, usage};
use crate::speech::{Companions, CorpusArgs, GuardArgs};
use crate::trained::Destination;
use acoustic::interop::Origin;
use acoustic::train::{self, Classes, Covariance, Method, Options, Stage, Start};
use acoustic::{Cluster, Corpus, Language, Units, kaldi};
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

const STAGES: &[Named<Stage>] = &[
    Named(Stage::Mono, "mono", "Phones without context"),
    Named(Stage::Tri, "tri", "Tied triphone states"),
    Named(Stage::LdaMllt, "lda_mllt", "Triphones on spliced frames, with LDA and MLLT"),
    Named(Stage::Sat, "sat", "The same, adapted to each speaker with fMLLR"),
];

const METHODS: &[Named<Method>] = &[
    Named(Method::Viterbi, "viterbi", "Each frame goes to the state on the best path"),
    Named(Method::BaumWelch, "baum-welch", "By their posteriors, from forward-backward"),
];

const COVARIANCES: &[Named<Covariance>] = &[
    Named(Covariance::Diagonal, "diagonal", "The only kind that Kaldi and MFA can read"),
    Named(Covariance::Rotation, "rotation", "Diagonal along each state's own axes"),
    Named(
        Covariance::SemiTied(Classes::ByPhone),
        "semitied",
        "Diagonal after a transform that a class of states shares",
    ),
    Named(Covariance::Full, "full", "Full, smoothed toward the diagonal"),
];

const UNITS: &[Named<Units>] = &[
    Named(Units::Letters, "letters", "Each letter of a word is a phone"),
    Named(Units::Phones, "phones", "The transcripts are phones with spaces between them"),
];

/// The flags that give phones and words to start from.
const STARTS: [&str; 4] = ["lexicon", "lang", "from", "alignments"];

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("start").required(true).multiple(true).args(STARTS).arg("units"))]
pub struct Args {
    #[command(flatten)]
    corpus: CorpusArgs,
    /// Train without a lexicon
    #[arg(long, value_parser = named::parser(UNITS), conflicts_with_all = STARTS)]
    units: Option<Units>,
    /// Start from this model's alignments, and keep its features, phones and words. It may be Kaldi's or MFA's.
    /// To keep its Gaussians too, use `senone adapt`
    #[arg(long, value_name = "MODEL")]
    from: Option<PathBuf>,
    /// Start from these alignments: a folder of ali.*.gz or ali.ark, or a Kaldi specifier. The model that made them
    /// is the one in that folder, or --from
    #[arg(long, value_name = "DIR|SPECIFIER")]
    alignments: Option<PathBuf>,
    /// The model file to write
    #[arg(long, short, value_name = "MODEL", value_parser = crate::speech::output_name())]
    output: PathBuf,
    #[command(flatten)]
    guard: GuardArgs,
    /// The last stage
    #[arg(long, value_parser = named::parser(STAGES), help_heading = "Model",
        default_value = named::name_of(STAGES, Options::default().until))]
    until: Stage,
    /// Add pitch and voicing to the features, for a tone language
    #[arg(long, help_heading = "Model")]
    pitch: bool,
    /// The most tied states [default: from the amount of speech]
    #[arg(long, value_name = "N", help_heading = "Model")]
    leaves: Option<NonZeroUsize>,
    /// The most Gaussians [default: from the amount of speech]
    #[arg(long, value_name = "N", help_heading = "Model")]
    gaussians: Option<NonZeroUsize>,
    /// How frames are shared among states
    #[arg(long, value_parser = named::parser(METHODS), help_heading = "Model",
        default_value = named::name_of(METHODS, Options::default().method))]
    method: Method,
    /// The form of the Gaussians
    #[arg(long, value_parser = named::parser(COVARIANCES), help_heading = "Model",
        default_value = named::name_of(COVARIANCES, Options::default().covariance))]
    covariance: Covariance,
    /// With --covariance semitied: cluster the states into N classes [default: a class for each phone]
    #[arg(long, value_name = "N", help_heading = "Model")]
    classes: Option<NonZeroUsize>,
    /// Also train on N copies of the corpus: in noise, music and rooms, through telephones and codecs, and at other
    /// speeds. The model then holds up in such recordings [default N: one of each kind]
    #[arg(long, value_name = "N", help_heading = "Model")]
    augment: Option<Option<usize>>,
    #[command(flatten)]
    companions: Companions,
}

impl Args {
    fn options(&self) -> Result<Options> {
        let covariance = match (self.covariance, self.classes) {
            (covariance, None) => covariance,
            (Covariance::SemiTied(_), Some(count)) => Covariance::SemiTied(Classes::Clustered(count.get())),
            (_, Some(_)) => return Err(usage("--classes needs --covariance semitied")),
        };
        Ok(Options {
            until: self.until,
            leaves: self.leaves.map(usize::from),
            gaussians: self.gaussians.map(usize::from),
            method: self.method,
            covariance,
            pitch: self.pitch,
            augment: self.augment.map_or(0, |copies| copies.unwrap_or(Options::USUAL_COPIES)),
            ..Options::default()
        })
    }

    fn start_from(&self, path: &Path) -> Result<(Corpus, Start)> {
        let (mut corpus, model) = self.corpus.read_for(Default::default(), Some(path), &self.companions.options())?;
        let mut alignments = None;
        if let Some(source) = &self.alignments {
            corpus.add_inputs(&kaldi::alignment_inputs(source));
            alignments = Some(kaldi::read_alignments(source, self.corpus.allow_commands)?);
        }
        Ok((corpus, Start::Model { model, alignments }))
    }

    fn start_flat(&self) -> Result<(Corpus, Start)> {
        let Companions { lexicon, lang, mfcc_config } = &self.companions;
        if self.alignments.is_some() {
            return Err(usage("--alignments needs the model that made them: --from MODEL"));
        }
        if mfcc_config.is_some() {
            return Err(usage("--mfcc-config is for the Kaldi model of --from or --alignments"));
        }
        let corpus = self.corpus.read(Default::default(), &self.companions)?;
        let language = match (lexicon, lang, self.units) {
            (Some(lexicon), None, _) => Language::read(lexicon)?,
            (None, Some(lang), _) => kaldi::read_lang(lang)?,
            (None, None, Some(units)) => Language::from_units(corpus.texts(), units)?,
            _ => return Err(usage("--lexicon and --lang both give the words to start from; give only one")),
        };
        language.notes.iter().for_each(|note| eprintln!("note: {note}"));
        Ok((corpus, Start::Flat(language)))
    }
}

pub fn run(args: &Args, cluster: &dyn Cluster) -> Result {
    let options = args.options()?;
    let beside_alignments = args.alignments.as_ref().filter(|folder| Origin::of(folder).is_some());
    let (corpus, start) = match args.from.as_ref().or(beside_alignments) {
        Some(model) => args.start_from(model)?,
        None => args.start_flat()?,
    };
    let channel = start.channel();
    let destination = Destination { path: &args.output, guard: &args.guard, cluster };
    destination.make("Trained", &corpus, channel, |job| train::train(&corpus, start, &options, job))
}
