//! The library's surroundings, which the command line does not vary: the memory budget and the cluster.

use crate::{Work, demo};
use acoustic::align::{Format, Output, align};
use acoustic::train::{Options, Start, Trained, train};
use acoustic::{Cluster, Corpus, Job, Language, Model};
use std::collections::BTreeSet;
use std::sync::{Barrier, Mutex};

fn trained(work: &Work, job: &Job<'_>) -> Trained {
    let corpus = Corpus::read(&work.path("corpus"), &Default::default()).unwrap();
    train(&corpus, Start::Flat(Language::read(&demo("lexicon.txt")).unwrap()), &Options::default(), job).unwrap()
}

#[test]
fn features_on_disk_give_the_same_model_and_leave_no_file() {
    let work = Work::new();
    work.corpus("corpus", 20);
    let on_disk = trained(&work, &Job { memory: 0, spill_folder: work.path(""), ..Job::default() });
    assert!(on_disk.model.to_bytes() == trained(&work, &Job::default()).model.to_bytes());
    assert_eq!(work.list(""), ["corpus"]);
}

/// A thread that plays a process.
struct Rank<'a>(usize, &'a Barrier, &'a Mutex<Vec<Vec<u8>>>);

impl Cluster for Rank<'_> {
    fn rank(&self) -> usize {
        self.0
    }

    fn size(&self) -> usize {
        self.2.lock().unwrap().len()
    }

    fn sum(&self, values: &mut [f64]) {
        let all = self.gather(&values.iter().flat_map(|value| value.to_le_bytes()).collect::<Vec<_>>());
        for (at, value) in values.iter_mut().enumerate() {
            *value = all.iter().map(|bytes| f64::from_le_bytes(bytes.as_chunks().0[at])).sum();
        }
    }

    fn gather(&self, bytes: &[u8]) -> Vec<Vec<u8>> {
        self.2.lock().unwrap()[self.0] = bytes.to_vec();
        self.1.wait();
        let all = self.2.lock().unwrap().clone();
        self.1.wait();
        all
    }
}

#[test]
fn a_cluster_trains_one_model_as_good_as_a_single_process_even_with_an_idle_rank() {
    let work = Work::new();
    work.corpus("corpus", 48);
    let shifted = crate::train::shift_transcripts(&work, 48, 24);
    let (alone, barrier, board) =
        (trained(&work, &Job::default()).report, Barrier::new(4), Mutex::new(vec![Vec::new(); 4]));
    let ranks = [0, 1, 2, 3].map(|rank| Rank(rank, &barrier, &board));
    let [first, second, _, idle] = std::thread::scope(|scope| {
        let running =
            ranks.each_ref().map(|cluster| scope.spawn(|| trained(&work, &Job { cluster, ..Job::default() })));
        running.map(|thread| thread.join().unwrap())
    });
    assert!(first.model.to_bytes() == second.model.to_bytes() && first.model.to_bytes() == idle.model.to_bytes());
    assert_eq!((first.report.utterances, first.report.speakers), (46, 3));
    assert_eq!(idle.report.skipped.iter().map(|it| it.id.clone()).collect::<Vec<_>>(), shifted);
    let (ours, theirs) = (&first.report.rounds[1], &alone.rounds[1]);
    assert!((ours.frames - theirs.frames).abs() < 0.1 && (ours.log_likelihood - theirs.log_likelihood).abs() < 1e-4);
    assert!((first.report.log_likelihood - alone.log_likelihood).abs() < 0.5);
}

#[test]
fn the_processes_of_a_cluster_write_one_report_and_retire_what_a_single_one_wrote() {
    let work = Work::new();
    work.run("align @test -m MODEL -o out --format ctm,html").expect(0);
    let sorted_rows = || work.read("out/words.ctm").lines().map(String::from).collect::<BTreeSet<_>>();
    let rows_alone = sorted_rows();
    let model = Model::load(&crate::MODEL).unwrap();
    let out = work.path("out");
    let run = |cluster: &Rank<'_>| {
        let mut output = Output::new(&out);
        output.cluster = cluster;
        let corpus = output.prepare(Corpus::read(&demo("test"), &Default::default()).unwrap()).unwrap();
        let aligned = align(&corpus, &model, &Default::default(), &Job::default()).unwrap();
        aligned.write(&output, &[Format::Ctm, Format::Html]).unwrap()
    };
    let barrier = Barrier::new(2);
    let board = Mutex::new(vec![Vec::new(); 2]);
    let ranks = [0, 1].map(|rank| Rank(rank, &barrier, &board));
    let [first, second] =
        std::thread::scope(|scope| ranks.each_ref().map(|rank| scope.spawn(|| run(rank))).map(|it| it.join().unwrap()));
    assert_eq!((first.aligned.len(), &first.aligned, &first.changes), (12, &second.aligned, &second.changes));
    assert_eq!(sorted_rows(), rows_alone);
    let pages = ["report-1.html", "report-1_files", "report-2.html", "report-2_files"];
    assert_eq!(work.list("out"), [&["phones.ctm"], &pages[..], &["report.json", "words.ctm"]].concat());
}
