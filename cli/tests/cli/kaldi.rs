//! Exchanging models, features and alignments with Kaldi and MFA.

use acoustic::interop::OpenOptions;
use acoustic::{Model, kaldi};
use io_formats::Matrix;
use io_formats::table::{ReadSpecifier, TableReader};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::sync::LazyLock;

/// Made once: `model`, trained on the demo corpus; its export `exp`; and `data`, the test set's features and text.
static SHARED: LazyLock<PathBuf> = LazyLock::new(|| {
    let folder = Folder::new("shared");
    folder.run(
        r#"senone train "$DEMO/train" --lexicon "$DEMO/lexicon.txt" -o model --leaves 200 --gaussians 500
        senone export model -o exp
        mkdir data
        senone features "$DEMO/test" -m model --raw -o "ark,scp:$PWD/raw.ark,data/feats.scp"
        cp "$DEMO/test.txt" data/text
        awk '{ split($1, parts, "_"); print $1, parts[1] }' data/text > data/utt2spk"#,
    );
    folder.0
});

/// Defines what Kaldi's recipes do around their programs, and leaves normalised features in `cmvn.ark`.
pub const KALDI: &str = r#"
    PATH="${KALDI_BIN:?set it to the folder of the Kaldi programs}:$PATH"
    align() { gmm-align-compiled --acoustic-scale=0.1 --self-loop-scale=0.1 --beam=100 "$@"; }
    awk '{ all[$2] = all[$2] " " $1 } END { for (name in all) print name all[name] }' data/utt2spk > spk2utt
    awk 'NR == FNR { id[$1] = $2; next } { for (at = 2; at <= NF; at++) $at = id[$at]; print }' \
        exp/lang/words.txt data/text > words
    compute-cmvn-stats --spk2utt=ark:spk2utt scp:data/feats.scp ark:stats
    apply-cmvn $(cat exp/cmvn_opts) --utt2spk=ark:data/utt2spk ark:stats scp:data/feats.scp ark:cmvn.ark
    splice-feats $(cat exp/splice_opts) ark:cmvn.ark ark:- | transform-feats exp/final.mat ark:- ark:plain.ark
    make_graph() {
        arpa2fst --disambig-symbol='#0' --read-symbol-table=exp/lang/words.txt "$DEMO/lm.arpa" G.fst
        fsttablecompose exp/lang/L_disambig.fst G.fst | fstdeterminizestar --use-log=true | fstminimizeencoded |
            fstcomposecontext --read-disambig-syms=exp/lang/phones/disambig.int labels | fstarcsort > CLG.fst
        make-h-transducer --disambig-syms-out=markers labels exp/tree exp/final.mdl | fsttablecompose - CLG.fst |
            fstrmsymbols markers | add-self-loops --self-loop-scale=0.1 exp/final.mdl > HCLG.fst
    }
    adapt() {
        ali-to-post "$1" ark:- | weight-silence-post 0 $(cat exp/lang/phones/silence.csl) exp/final.mdl ark:- ark:- |
            gmm-post-to-gpost exp/final.alimdl ark:plain.ark ark:- ark:gpost
        gmm-est-fmllr-gpost --spk2utt=ark:spk2utt exp/final.mdl ark:plain.ark ark:gpost ark:fmllr
        transform-feats --utt2spk=ark:data/utt2spk ark:fmllr ark:plain.ark ark:adapted.ark
    }
"#;

/// A place to run shell scripts in.
pub struct Folder(PathBuf);

impl Folder {
    fn new(name: &str) -> Self {
        let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join("kaldi").join(name);
        let _ = fs::remove_dir_all(&path);
        fs::create_dir_all(&path).unwrap();
        Self(path)
    }

    /// With a copy of what is [`SHARED`].
    pub fn prepared(name: &str) -> Self {
        let folder = Self::new(name);
        assert!(Command::new("cp").arg("-R").arg(SHARED.join(".")).arg(&folder.0).status().unwrap().success());
        folder
    }

    fn output(&self, script: &str) -> Output {
        let mut bash = Command::new("bash");
        bash.args(["-eo", "pipefail", "-c", &format!("senone() {{ \"$SENONE\" \"$@\"; }}\n{script}")]);
        bash.env("SENONE", env!("CARGO_BIN_EXE_senone")).env("DEMO", concat!(env!("CARGO_MANIFEST_DIR"), "/demo/data"));
        bash.env("OPENBLAS_NUM_THREADS", "1").current_dir(&self.0).output().unwrap()
    }

    #[track_caller]
    pub fn run(&self, script: &str) -> String {
        let output = self.output(script);
        assert!(output.status.success(), "{script}\n{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }

    #[track_caller]
    fn refuses(&self, script: &str, reason: &str) {
        let output = self.output(script);
        let message = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.code() == Some(1) && message.contains(reason), "{script}\n{message}");
    }

    fn matrices(&self, name: &str) -> Vec<Matrix<f32>> {
        let table = TableReader::open(&ReadSpecifier::archive(self.0.join(name))).unwrap();
        table.into_values().map(|entry| entry.unwrap().1).collect()
    }

    /// The share of the frames that have the same transition-id in two sets of alignments.
    fn agreement(&self, one: &str, other: &str) -> f64 {
        let [one, other] = [one, other].map(|name| kaldi::read_alignments(&self.0.join(name), false).unwrap());
        assert_eq!((one.len(), other.len()), (12, 12));
        assert!(one.values().map(Vec::len).eq(other.values().map(Vec::len)));
        let pairs = one.values().flatten().zip(other.values().flatten());
        pairs.clone().filter(|(a, b)| a == b).count() as f64 / pairs.count() as f64
    }

    fn model(&self, name: &str) -> Model {
        acoustic::interop::open(&self.0.join(name), &OpenOptions::default()).unwrap().0
    }
}

#[track_caller]
fn assert_close(ours: &[Matrix<f32>], theirs: &[Matrix<f32>], tolerance: f32) {
    assert_eq!((ours.len(), theirs.len()), (12, 12));
    for (ours, theirs) in ours.iter().zip(theirs) {
        assert_eq!((ours.rows(), ours.cols()), (theirs.rows(), theirs.cols()));
        for (a, b) in ours.as_slice().iter().zip(theirs.as_slice()) {
            assert!((a - b).abs() <= tolerance * b.abs().max(1.0), "{a} is not {b}");
        }
    }
}

#[test]
fn both_exports_read_back_as_the_same_model() {
    let folder = Folder::prepared("round_trip");
    folder.run(
        "senone export model --format mfa -o model.zip
        for model in model exp model.zip; do
            senone features data -m $model --likelihoods -o $model.ark
            senone align data -m $model --format ali -o $model.ali
        done",
    );
    let original = folder.model("model");
    for name in ["exp", "model.zip"] {
        let read = folder.model(name);
        assert_eq!(
            (&read.front.mfcc, read.transition_model.log_probs()),
            (&original.front.mfcc, original.transition_model.log_probs())
        );
        assert_eq!(read.lexicon.num_words(), original.lexicon.num_words());
        assert_close(&folder.matrices(&format!("{name}.ark")), &folder.matrices("model.ark"), 1e-4);
    }
    assert!(folder.agreement("exp.ali", "model.zip.ali") > 0.999);
    let kinds = folder.run("for model in model exp model.zip; do senone info $model | grep -E '^kind|^stage'; done");
    let expected = ["Senone model", "Kaldi model directory", "MFA model"];
    assert_eq!(kinds, expected.map(|kind| format!("kind        {kind}\nstage       sat\n")).concat());
}

#[test]
fn a_kaldi_model_takes_unknown_words_as_its_lang_directory_says() {
    let script = "sed -i.old '1s/basket/baskets/' data/text; senone align data -m exp --format ctm -o out";
    let phones = Folder::prepared("unknown").run(&format!("{script}; cat out/phones.ctm"));
    assert_eq!(phones.matches(" spn").count(), 1, "{phones}");
}

#[test]
fn an_export_replaces_only_an_earlier_one() {
    let folder = Folder::prepared("replacing");
    folder.run(
        r#"senone train data --lang exp/lang --until mono -o mono
        echo mine > exp/notes; cp -R exp edited; cp -R exp decoded; mkdir theirs; echo mine > theirs/final.mat
        echo mine >> edited/lang/words.txt; echo mine > decoded/lang/G.fst; echo mine > mine.zip
        senone export mono -o exp
        test -f exp/notes -a ! -e exp/final.mat -a ! -e exp/final.alimdl -a ! -e exp/mfcc.conf
        senone export model -o decoded"#,
    );
    assert_eq!(folder.model("exp").summary().stage, "mono");
    for (name, file) in [("theirs", "final.mat"), ("edited", "lang/words.txt"), ("decoded", "lang/G.fst")] {
        folder.refuses(&format!("senone export mono -o {name}"), file);
        folder.run(&format!("grep -q mine {name}/{file}"));
    }
    folder.refuses("senone export model --format mfa -o mine.zip", "not an earlier export");
}

#[test]
fn what_cannot_be_done_is_refused_by_name() {
    let folder = Folder::prepared("refusals");
    let align = r#"senone align "$DEMO/test" -o out -m"#;
    folder.run("senone train data --from model --until lda_mllt --covariance full -o full");
    folder.refuses("senone export full -o new", "--covariance diagonal");
    folder.refuses(&format!("echo --num-ceps=10 > conf; {align} exp --mfcc-config conf"), "pitch");
    folder.refuses(&format!("mv exp/mfcc.conf .; {align} exp"), "--mfcc-config");
    folder.refuses(&format!("mv exp/lang .; {align} exp"), "--lang");
    folder.run(&format!(
        "mv exp/final.mdl exp/35.mdl; ln -s 35.mdl exp/final.mdl; {align} exp --lang lang --mfcc-config mfcc.conf"
    ));
    folder.refuses(&format!("echo --cmn-window=600 > exp/cmvn_opts; {align} exp --lang lang"), "--cmn-window");
    let network = r#"senone copy exp/35.mdl - --text | sed 's/<DIMENSION>/<Nnet3>/' > net; mv net exp/final.mdl"#;
    folder.refuses(&format!("{network}; {align} exp --lang lang"), "neural network");

    let mfa = r#"mkdir mfa; cp exp/tree exp/phones.txt mfa; cp exp/35.mdl mfa/final.mdl; cp exp/final.mat mfa/lda.mat"#;
    folder.refuses(&format!("{mfa}; {align} mfa"), "--lexicon");
    folder.refuses(&format!("echo 'features: {{pitch: true}}' > mfa/meta.yaml; {align} mfa"), "pitch");
}

#[test]
fn a_zip_is_not_unpacked_past_its_limits() {
    let folder = Folder::prepared("zip");
    folder.run("senone export model --format mfa -o model.zip");
    let sound = fs::read(folder.0.join("model.zip")).unwrap();
    for (size, reason) in
        [(0xFFFF_0000u32, "the limit is 2 GiB"), (270 << 20, "the limit is 256 MiB"), (9, "meta.json")]
    {
        let mut bytes = sound.clone();
        for entry in (0..sound.len()).filter(|&at| sound[at..].starts_with(b"PK\x01\x02")) {
            bytes[entry + 24..entry + 28].copy_from_slice(&size.to_le_bytes());
        }
        fs::write(folder.0.join("bad.zip"), bytes).unwrap();
        folder.refuses("senone info bad.zip", reason);
    }
}

#[test]
fn training_starts_from_alignments() {
    let folder = Folder::prepared("alignments");
    folder.run("senone align data -m exp --format ali -o exp; senone train data --alignments exp -o next");
    assert_eq!(folder.model("next").transition_model.phones(), folder.model("model").transition_model.phones());
    let edited = |edit: &str| {
        format!(
            "senone copy exp/ali.ark - --text | sed -E '{edit}' > ali; senone train data --from model --alignments ark:ali -o next"
        )
    };
    assert!(folder.run(&edited("1d")).contains("11 of 12 utterances had a usable alignment"));
    folder.refuses(&edited("s/^/other/"), "none of its utterance ids");
    folder.refuses(&edited("s/ [0-9]+ *$//"), "only 0 of 12 alignments");
}

#[test]
#[ignore = "needs Kaldi"]
fn kaldi_scores_aligns_and_decodes_with_an_export() {
    let folder = Folder::prepared("live_export");
    let script = r#"
        gmm-info exp/final.mdl; tree-info exp/tree
        gmm-compute-likes exp/final.mdl ark:plain.ark ark:likes.ark
        senone features data -m model -o ours.ark
        compile-train-graphs exp/tree exp/final.mdl exp/lang/L.fst ark:words ark:graphs
        align exp/final.alimdl ark:graphs ark:plain.ark ark:first
        adapt ark:first
        align exp/final.mdl ark:graphs ark:adapted.ark ark:ali.ark
        senone align data -m exp --format ali --beam 100 -o ours

        make_graph
        gmm-decode-faster --beam=10 exp/final.alimdl HCLG.fst ark:plain.ark ark:/dev/null ark:first
        adapt ark:first
        gmm-decode-faster --beam=13 exp/final.mdl HCLG.fst ark:adapted.ark ark,t:heard
        compute-wer --text ark:words ark:heard"#;
    let (printed, model) = (folder.run(&format!("{KALDI}{script}")), folder.model("model"));
    let pdfs = model.transition_model.num_pdfs();
    assert!(printed.contains(&format!("number of pdfs {pdfs}\n")) && printed.contains(&format!("num-pdfs {pdfs}\n")));
    let features = folder.matrices("ours.ark");
    assert_close(&features, &folder.matrices("plain.ark"), 1e-3);
    let scores: Vec<_> = features.iter().map(|frames| model.log_likelihoods(frames.view()).unwrap()).collect();
    assert_close(&scores, &folder.matrices("likes.ark"), 1e-3);
    let errors: f64 = printed.split("%WER ").nth(1).unwrap().split(' ').next().unwrap().parse().unwrap();
    assert!(errors < 10.0, "{printed}");
    // Ten seconds do not determine an unsmoothed transform, and rounding then decides it. So here the voices share one.
    folder.run(&format!("sed -i 's/ .*/ all/' data/utt2spk\n{KALDI}{script}"));
    let agreement = folder.agreement("ali.ark", "ours");
    assert!(agreement > 0.995, "{agreement}");
}

#[test]
#[ignore = "needs Kaldi"]
fn a_model_that_kaldi_trained_aligns_alike() {
    let folder = Folder::prepared("live_import");
    let script = r#"
        mkdir mono; echo --norm-vars=true > mono/cmvn_opts; echo --delta-order=1 --delta-window=3 > mono/delta_opts
        apply-cmvn $(cat mono/cmvn_opts) --utt2spk=ark:data/utt2spk ark:stats scp:data/feats.scp ark:- |
            add-deltas $(cat mono/delta_opts) ark:- ark:deltas
        gmm-init-mono --shared-phones=exp/lang/phones/sets.int --train-feats=ark:deltas exp/lang/topo 26 \
            mono/final.mdl mono/tree
        compile-train-graphs mono/tree mono/final.mdl exp/lang/L.fst ark:words ark:graphs
        align-equal-compiled ark:graphs ark:deltas ark:ali.ark
        for pass in 1 2 3; do
            gmm-acc-stats-ali mono/final.mdl ark:deltas ark:ali.ark sums
            gmm-est --min-gaussian-occupancy=3 --mix-up=160 mono/final.mdl sums mono/final.mdl
            align mono/final.mdl ark:graphs ark:deltas ark:ali.ark
        done
        senone align data -m mono --lang exp/lang --format ali --beam 100 -o ours
        gzip -c ali.ark > mono/ali.1.gz
        senone train data --alignments mono --lang exp/lang --until tri -o next"#;
    folder.run(&format!("{KALDI}{script}"));
    let agreement = folder.agreement("ali.ark", "ours");
    assert!(agreement > 0.995, "{agreement}");
    assert_eq!(folder.model("next").front.dim(), 26);
}

#[test]
#[ignore = "needs Kaldi"]
fn kaldi_computes_the_pitch_of_an_export_and_aligns_alike() {
    let folder = Folder::new("live_pitch");
    let work = crate::Work::new();
    let mut scp = String::new();
    for line in fs::read_to_string(crate::demo("test.txt")).unwrap().lines() {
        let id = line.split(' ').next().unwrap();
        let speaker = id.split('_').next().unwrap();
        let clip = crate::Clip {
            speaker: speaker.into(),
            id: id.into(),
            path: crate::demo(&format!("test/{speaker}/{id}.ogg")),
        };
        work.wav(id, 16_000, &clip.samples(16_000));
        scp += &format!("{id} {}\n", work.path(id).display());
    }
    fs::write(folder.0.join("wav.scp"), scp).unwrap();
    let features = r#"
        PATH="$KALDI_BIN:$PATH"
        senone train "$DEMO/train" --lexicon "$DEMO/lexicon.txt" -o model --gaussians 500 --until lda_mllt --pitch
        senone export model -o exp
        # Each side would draw its own noise.
        echo --delta-pitch-noise-stddev=0 >> exp/pitch_postprocess.conf
        mkdir data; mv wav.scp data; cp "$DEMO/test.txt" data/text; sed 's/ .*/ all/' data/text > data/utt2spk
        compute-mfcc-feats --config=exp/mfcc.conf scp:data/wav.scp ark:mfcc.ark
        compute-and-process-kaldi-pitch-feats --config=exp/pitch.conf --config=exp/pitch_postprocess.conf \
            scp:data/wav.scp ark:pitch.ark
        paste-feats --length-tolerance=2 ark:mfcc.ark ark:pitch.ark "ark,scp:$PWD/raw.ark,data/feats.scp"
    "#;
    let align = r#"
        compile-train-graphs exp/tree exp/final.mdl exp/lang/L.fst ark:words ark:graphs
        align exp/final.mdl ark:graphs ark:plain.ark ark:ali.ark
        senone align data -m exp --format ali --beam 100 -o from_audio
        senone align data -m exp --format ali --beam 100 -o from_features --features"#;
    folder.run(&format!("{features}{KALDI}{align}"));
    // In a pause many tracks of the pitch cost nearly the same, and rounding chooses among them.
    for (ours, least) in [("from_audio", 0.97), ("from_features", 0.995)] {
        let agreement = folder.agreement("ali.ark", ours);
        assert!(agreement > least, "{ours}: {agreement}");
    }
}
