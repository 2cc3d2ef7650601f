//! Conversions, and the same steps done by Kaldi's own programs.

use crate::oracle::{Frame, frames, gather, options, phones, shared_root};
use io_formats::kaldi::{self as files, Format, Object};
use primitives::Matrix;
use std::fmt::Write;
use tree_tying::{ContextStats, Criterion, Moments, PdfId, PhoneId, Root, Tree, cluster_phones, grow, kaldi};

const PHONES: u32 = 7;

/// Phone 1 has no context.
fn roots() -> Vec<Root> {
    vec![shared_root([1]), shared_root(2..=4), Root::new(phones([5, 7]), 3), shared_root([6])]
}

fn questions(stats: &ContextStats) -> Vec<Vec<PhoneId>> {
    cluster_phones(stats, &(1..=PHONES).map(|id| phones([id])).collect::<Vec<_>>(), &[0.01]).unwrap()
}

/// Utterances as Kaldi's alignments, each state lasting two frames, and the frames with their contexts.
fn corpus() -> Vec<(Vec<u32>, Vec<Frame>)> {
    let random = frames(1, 4000, 3, PHONES, 5);
    let utterance = |some: &[Frame]| {
        let spoken = phones([0].into_iter().chain(some.iter().map(|frame| frame.context[1].0)).chain([0]));
        let (mut ids, mut frames) = (Vec::new(), Vec::new());
        for (window, t) in spoken.windows(3).flat_map(|window| (0..6).map(move |t| (window, t))) {
            // Each state has a loop and then an exit; an alignment gives the exit first.
            ids.push(6 * (window[1].0 - 1) + t / 2 * 2 + 2 - t % 2);
            let key = |at: usize| (window[at].0 * 5 + t / 2) as usize;
            let noise = &random[(ids.len() * 37 + some[0].values[0].to_bits() as usize) % random.len()].values;
            let value = |d: usize| noise[d] + (0..3).map(|at| random[key(at) + 50 * at].values[d]).sum::<f32>();
            let unknown = ContextStats::UNKNOWN;
            let context = if window[1].0 == 1 { vec![unknown, window[1], unknown] } else { window.to_vec() };
            frames.push(Frame { context, class: t / 2, values: (0..5).map(value).collect(), weight: 1.0 });
        }
        (ids, frames)
    };
    random[..1500].chunks(25).map(utterance).collect()
}

fn all_frames() -> Vec<Frame> {
    corpus().into_iter().flat_map(|(_, frames)| frames).collect()
}

#[test]
fn trees_give_the_same_answers_after_conversion_either_way() {
    let stats = gather(&all_frames(), false);
    let grown = grow(&stats, &roots(), &questions(&stats), &options(60)).unwrap().tree;
    let monophone = |groups: &[&[u32]]| {
        Tree::monophone(&groups.iter().map(|ids| shared_root(ids.to_vec())).collect::<Vec<_>>()).unwrap()
    };
    for tree in [grown, monophone(&[&[1], &[3]]), monophone(&[&[2, 5]])] {
        let theirs = files::Tree::from_bytes(&files::Tree::from(&tree).to_bytes(Format::Binary).unwrap()).unwrap();
        let back = Tree::try_from(&theirs).unwrap();
        for code in 0..4000 {
            let (ids, class) = (&[code / 100 % 10, code / 10 % 10, code % 10][..tree.width()], code / 1000);
            let context = phones(ids.to_vec());
            assert_eq!(theirs.lookup(ids, class).map(PdfId), tree.lookup(&context, class));
            assert_eq!(back.lookup(&context, class), tree.lookup(&context, class));
            let subtree = tree.subtree(context[tree.centre()], class);
            assert_eq!(theirs.lookup(ids, class).map(PdfId), tree.lookup_from(subtree, &context, class));
            assert_eq!(back.reachable(context[0], class), tree.reachable(context[0], class));
        }
    }
    let cycle = vec![files::Node::Table { key: 0, children: vec![0] }];
    assert!(Tree::try_from(&files::Tree { width: 1, centre: 0, nodes: cycle }).is_err());
}

#[test]
fn statistics_and_questions_come_back_and_a_wrong_window_is_refused() {
    let (diagonal, full) = (gather(&all_frames(), false), gather(&all_frames(), true));
    let theirs = kaldi::stats_to(&diagonal, 0.01);
    assert_eq!(kaldi::stats_to(&full, 0.01), theirs);
    assert_eq!(kaldi::stats_to(&kaldi::stats_from(&theirs, 3, 1).unwrap(), 0.01), theirs);
    assert!(kaldi::stats_from(&theirs, 2, 1).is_err() && kaldi::stats_from(&theirs, 3, 0).is_err());
    assert_eq!(kaldi::questions_from(&kaldi::questions_to(&questions(&full), 3, 3)), questions(&full));
}

/// A folder with the corpus, a monophone model and Kaldi's tree statistics.
struct Experiment(tempfile::TempDir);

impl Experiment {
    fn new() -> Self {
        let (this, mut alignments, mut features) = (Self(tempfile::tempdir().unwrap()), String::new(), Vec::new());
        for (index, (ids, frames)) in corpus().into_iter().enumerate() {
            let ids: Vec<_> = ids.iter().map(u32::to_string).collect();
            writeln!(alignments, "u{index:02} {}", ids.join(" ")).unwrap();
            let rows = Matrix::from_rows(&frames.iter().map(|frame| &frame.values).collect::<Vec<_>>()).unwrap();
            features.extend(format!("u{index:02} ").bytes().chain(rows.to_bytes(Format::Binary).unwrap()));
        }
        let state = |s| format!("<State> {s} <PdfClass> {s} <Transition> {s} 0.5 <Transition> {} 0.5 </State>", s + 1);
        let states = [0, 1, 2].map(state).join("\n") + " <State> 3 </State>";
        let entry = format!("<TopologyEntry> <ForPhones> 1 2 3 4 5 6 7 </ForPhones> {states} </TopologyEntry>");
        this.write("topo", format!("<Topology> {entry} </Topology>\n"));
        this.write("roots", "shared split 1\nshared split 2 3 4\nnot-shared split 5 7\nshared split 6\n");
        this.write("sets", "1\n2\n3\n4\n5\n6\n7\n");
        this.write("ali", alignments);
        this.write("feats", features);
        this.run("gmm-init-mono topo 5 mono.mdl mono.tree");
        this.run("acc-tree-stats --ci-phones=1 mono.mdl ark:feats ark:ali treeacc");
        this
    }

    fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        std::fs::write(self.0.path().join(name), content).unwrap();
    }

    fn read<T: Object>(&self, name: &str) -> T {
        T::read(self.0.path().join(name)).unwrap()
    }

    /// Returns the program's standard output.
    fn run(&self, line: &str) -> String {
        let (program, arguments) = line.split_once(' ').unwrap();
        let program = std::path::absolute(std::env::var("KALDI_BIN").expect("KALDI_BIN is set")).unwrap().join(program);
        let output =
            std::process::Command::new(program).args(arguments.split(' ')).current_dir(&self.0).output().unwrap();
        assert!(output.status.success(), "{line}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }

    /// Kaldi makes a model from the tree in a file, and gives each frame the pdf that `tree` does.
    fn assert_same_pdfs(&self, file: &str, tree: &Tree) {
        self.run(&format!("gmm-init-model {file} treeacc topo tri.mdl"));
        self.run(&format!("convert-ali mono.mdl tri.mdl {file} ark:ali ark:tri.ali"));
        let text = self.run("ali-to-pdf tri.mdl ark:tri.ali ark,t:-");
        let theirs: Vec<_> = text.split_whitespace().filter_map(|word| word.parse().ok().map(PdfId)).collect();
        assert_eq!(theirs, all_frames().iter().map(|f| tree.lookup(&f.context, f.class).unwrap()).collect::<Vec<_>>());
    }
}

#[test]
#[ignore = "needs Kaldi"]
fn kaldi_gathers_the_same_statistics() {
    let theirs = Experiment::new().read::<files::TreeStats>("treeacc").items;
    let ours = kaldi::stats_to(&gather(&all_frames(), false), 0.01).items;
    assert_eq!(ours.len(), theirs.len());
    for (ours, theirs) in ours.into_iter().zip(theirs) {
        assert_eq!(ours.event, theirs.event);
        let [ours, theirs] =
            [ours, theirs].map(|item| item.stats.map(|s| [vec![s.count], s.sums, s.squares].concat()).unwrap());
        assert!(ours.iter().zip(theirs).all(|(ours, theirs)| (ours - theirs).abs() < 1e-6 * theirs.abs().max(1.0)));
    }
}

#[test]
#[ignore = "needs Kaldi"]
fn kaldi_gains_no_more_and_reads_the_same_pdfs_from_either_tree() {
    let (experiment, stats) = (Experiment::new(), gather(&all_frames(), false));
    experiment.run("cluster-phones treeacc sets questions.int");
    experiment.run("compile-questions topo questions.int theirs.qst");
    experiment.write("ours.qst", kaldi::questions_to(&questions(&stats), 3, 3).to_bytes(Format::Binary).unwrap());
    experiment.write("ours.acc", kaldi::stats_to(&stats, 0.01).to_bytes(Format::Binary).unwrap());
    for (acc, qst) in [("treeacc", "theirs.qst"), ("ours.acc", "ours.qst")] {
        let settings = "--max-leaves=80 --thresh=1 --cluster-thresh=0 --round-num-leaves=false";
        experiment.run(&format!("build-tree {settings} {acc} roots {qst} topo theirs.tree"));
        let theirs = Tree::try_from(&experiment.read::<files::Tree>("theirs.tree")).unwrap();
        let grown = grow(&stats, &roots(), &kaldi::questions_from(&experiment.read(qst)), &options(80)).unwrap();
        assert_eq!(grown.tree.num_pdfs(), theirs.num_pdfs());

        let (mut leaves, criterion) = (vec![Moments::diagonal(5); 80], Criterion::new(&[0.01; 5]).unwrap());
        all_frames()
            .iter()
            .for_each(|f| leaves[theirs.lookup(&f.context, f.class).unwrap().index()].add(&f.values, 1.0));
        let score: f64 = leaves.iter().map(|leaf| criterion.log_likelihood(leaf).unwrap()).sum();
        assert!(grown.log_likelihood >= score - 1e-6 * grown.gain, "{} < {score}", grown.log_likelihood);

        experiment.write("ours.tree", files::Tree::from(&grown.tree).to_bytes(Format::Binary).unwrap());
        experiment.assert_same_pdfs("ours.tree", &grown.tree);
        experiment.assert_same_pdfs("theirs.tree", &theirs);
    }
}
