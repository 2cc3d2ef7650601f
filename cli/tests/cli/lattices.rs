//! `senone decode --lattices` and `--nbest`, and the confidences of recognised words.

use crate::kaldi::{Folder, KALDI};
use crate::{Clip, Work, demo, number};
use acoustic::Model;
use io_formats::ctm;
use io_formats::kaldi::Object;
use io_formats::lattice::{Lattice, Weight};
use io_formats::symbols::SymbolTable;
use io_formats::table::{ReadSpecifier, TableReader};
use std::collections::{BTreeMap, HashSet};

fn cost(weight: &Weight) -> f64 {
    f64::from(weight.graph_cost) + f64::from(weight.acoustic_cost) / 15.0
}

#[derive(Clone, Default)]
struct Path {
    cost: f64,
    words: Vec<u32>,
    transition_ids: Vec<i32>,
}

/// The `count` cheapest paths, by keeping as many into every state.
fn cheapest(lattice: &Lattice, count: usize) -> Vec<Path> {
    let end = lattice.states.len();
    let mut into = vec![Vec::<Path>::new(); end + 1];
    into[0].push(Path::default());
    for (number, state) in lattice.states.iter().enumerate() {
        let paths = std::mem::take(&mut into[number]);
        let arcs = state.arcs.iter().map(|arc| (arc.word, &arc.weight, arc.next as usize));
        for (word, weight, next) in arcs.chain(state.final_weight.iter().map(|weight| (0, weight, end))) {
            assert!(next > number);
            for mut path in paths.iter().cloned() {
                path.cost += cost(weight);
                path.words.extend((word != 0).then_some(word));
                path.transition_ids.extend(weight.transition_ids.iter().map(|&id| id as i32));
                into[next].push(path);
            }
            into[next].sort_by(|a, b| a.cost.total_cmp(&b.cost));
            into[next].truncate(count);
        }
    }
    into.swap_remove(end)
}

/// Checks the files of a run with `--lattices --nbest 5`, whose names have `shard` in them, against each other.
fn check_files(work: &Work, out: &str, shard: &str) -> usize {
    let model = Model::load(&crate::MODEL).unwrap();
    let symbols = SymbolTable::read(work.path(format!("{out}/words{shard}.txt"))).unwrap();
    let names = symbols.names();
    let table = TableReader::open(&ReadSpecifier::archive(work.path(format!("{out}/lat{shard}.ark")))).unwrap();
    let lattices: Vec<(String, Lattice)> = table.into_values().map(Result::unwrap).collect();
    let (text, nbest) = (work.read(&format!("{out}/text{shard}")), work.read(&format!("{out}/nbest{shard}.txt")));
    let report = work.json(&format!("{out}/report{shard}.json"));
    assert_eq!(lattices.len(), text.lines().count());
    for (((id, lattice), line), entry) in lattices.iter().zip(text.lines()).zip(report["decoded"].as_array().unwrap()) {
        let spelt = |path: &Path| path.words.iter().map(|word| names[word]).collect::<Vec<_>>().join(" ");
        let paths = cheapest(lattice, 5);
        assert_eq!(format!("{id} {}", spelt(&paths[0])), line);
        assert!((paths[0].cost + number(&entry["score"])).abs() < 0.02);
        let rows: Vec<Vec<_>> = nbest.lines().map(|row| row.splitn(6, ' ').collect()).collect();
        let rows: Vec<_> = rows.iter().filter(|row| row[0] == id).collect();
        assert_eq!(rows.iter().map(|row| row[5]).collect::<HashSet<_>>().len(), paths.len());
        assert_eq!(rows[0][5], spelt(&paths[0]));
        for ((row, path), rank) in rows.iter().zip(&paths).zip(1..) {
            let [listed_rank, score, graph, acoustic] = [1, 2, 3, 4].map(|at| row[at].parse::<f64>().unwrap());
            assert_eq!(listed_rank, f64::from(rank));
            assert!((score + path.cost).abs() < 0.01 && (score + graph + acoustic / 15.0).abs() < 0.01);
            assert!((path.transition_ids.len() as f64 - 100.0 * number(&entry["seconds"])).abs() < 3.0);
            assert!(speech_graph::Alignment::from_kaldi(&path.transition_ids, &model.transition_model).is_some());
        }
    }
    nbest.lines().count()
}

#[test]
fn the_best_path_is_the_result_and_the_next_are_the_alternatives_also_in_shards() {
    let work = Work::new();
    work.run("decode @test -m MODEL --lm @lm.arpa --save-graph graph -o out --lattices --nbest 5").expect(0);
    assert!(check_files(&work, "out", "") > 40);
    let (text, words) = (work.read("out/text"), work.read("out/words.ctm"));
    for part in 1..=2 {
        work.run(&format!("decode @test -m MODEL --graph graph -o parts --lattices --nbest 5 --shard {part}/2"))
            .expect(0);
        check_files(&work, "parts", &format!(".{part}"));
    }

    work.run("decode @test -m MODEL --graph graph -o out").expect(0);
    assert_eq!(work.list("out"), ["report.json", "text", "words.ctm"]);
    assert_eq!((work.read("out/text"), work.read("out/words.ctm")), (text, words));
    work.run("decode @test -m MODEL --graph graph -o out --nbest 0").expect(2);
    work.run("decode @test -m MODEL --graph graph -o out --nbest 10001").fails_with(1, "at most 10,000");
}

#[test]
fn a_long_recording_has_one_lattice_and_a_silent_one_has_no_words() {
    let work = Work::new();
    work.wav("long.wav", 16_000, &Clip::all().take(16).flat_map(|clip| clip.samples(16_000)).collect::<Vec<_>>());
    work.run("decode long.wav -m MODEL --lm @lm.arpa -o out --lattices --nbest 5").expect(0);
    assert_eq!(check_files(&work, "out", ""), 5);

    work.wav("silent.wav", 16_000, &[0.0; 16_000]);
    work.run("decode silent.wav -m MODEL --lm @lm.arpa -o out --lattices --nbest 5").expect(0);
    assert_eq!(work.read("out/nbest.txt"), "silent 1 0.000 0.000 0.000\n");
    assert_eq!(work.run("copy out/lat.ark - --text").expect(0).stdout, "silent \n0\n\n");
}

/// The built-in model makes enough errors on the demo's voices.
#[test]
fn wrong_words_have_low_confidences() {
    let work = Work::new();
    work.run("decode @test --lm @lm.arpa -o out").expect(0);
    let (found, truth) = (work.read("out/words.ctm"), std::fs::read_to_string(demo("words.ctm")).unwrap());
    let truth = ctm::parse(&truth).unwrap();
    let mut confidences = BTreeMap::<bool, Vec<f64>>::new();
    for row in ctm::parse(&found).unwrap() {
        let is_same = |it: &ctm::Row| it.key == row.key && it.token.eq_ignore_ascii_case(row.token);
        let is_right = truth.iter().any(|it| is_same(it) && (it.start - row.start).abs() < 0.15);
        confidences.entry(is_right).or_default().push(row.confidence.unwrap());
    }
    let pairs = confidences[&true].iter().flat_map(|right| confidences[&false].iter().map(move |wrong| right > wrong));
    let auc = pairs.clone().filter(|&is_ranked| is_ranked).count() as f64 / pairs.count() as f64;
    assert!(auc > 0.8, "{auc}");
}

/// Decodes with `$1` as more arguments, and has Kaldi's programs take the lattices apart. The model is not speaker-adapted,
/// so that Kaldi can score the same frames.
const CHECK: &str = r#"
    check() {
        senone decode data -m exp -o out --lattices --nbest 5 "$@" > /dev/null
        spell() { awk 'NR == FNR { word[$2] = $1; next } { for (at = 2; at <= NF; at++) $at = word[$at]; $1 = $1; print }' out/words.txt -; }
        scores() { lattice-1best --lm-scale=15 "$1" ark:- | nbest-to-linear ark:- ark:/dev/null ark:/dev/null ark,t:$2.graph ark,t:$2.acoustic; }
        agree() { paste $1 $2 | awk -v most=$3 '$2 - $4 > most || $4 - $2 > most { print > "/dev/stderr"; bad = 1 } END { exit bad || NR != 12 }'; }
        lattice-best-path --lm-scale=15 ark:out/lat.ark ark,t:- ark:best.ali | spell | diff - out/text >&2
        lattice-to-nbest --lm-scale=15 --n=5 ark:out/lat.ark ark:- | nbest-to-linear ark:- ark:/dev/null ark,t:- | spell |
            diff - <(cut -d' ' -f1,2,6- out/nbest.txt | sed 's/ /-/') >&2

        scores ark:out/lat.ark ours
        gmm-rescore-lattice exp/final.mdl ark:out/lat.ark ark:plain.ark ark:rescored
        scores ark:rescored theirs
        agree ours.acoustic theirs.acoustic $MOST_ACOUSTIC

        arpa2fst --disambig-symbol='#0' --read-symbol-table=out/words.txt "$DEMO/lm.arpa" | fstproject --project_type=output > G
        lattice-lmrescore --lm-scale=-1 ark:out/lat.ark G ark:bare
        lattice-lmrescore --lm-scale=1 ark:bare G ark:again
        scores ark:again again
        agree ours.graph again.graph 0.01

        lattice-align-words exp/lang/phones/word_boundary.int exp/final.mdl ark:out/lat.ark ark:aligned 2> log
        if grep WARNING log >&2; then false; fi
        lattice-best-path --lm-scale=15 ark:aligned ark,t:- | spell | diff - out/text >&2

        lattice-copy ark:out/lat.ark ark:kaldis; senone copy kaldis ours.txt --text > /dev/null
        lattice-copy ark:ours.txt ark,t:- | diff - <(lattice-copy ark:kaldis ark,t:-) >&2
    }
"#;

#[test]
#[ignore = "needs Kaldi"]
fn kaldi_finds_our_results_in_our_lattices_and_rescores_and_aligns_them() {
    let folder = Folder::prepared("live_lattices");
    folder.run(
        r#"senone train "$DEMO/train" --lexicon "$DEMO/lexicon.txt" -o plain --leaves 200 --gaussians 500 --until lda_mllt
        rm -r exp; senone export plain -o exp"#,
    );
    let script = r#"
        MOST_ACOUSTIC=5
        check --lm "$DEMO/lm.arpa"
        make_graph; mkdir graph; cp HCLG.fst exp/lang/words.txt graph
        check --graph graph
        diff out/words.txt graph/words.txt >&2"#;
    folder.run(&format!("{KALDI}{CHECK}{script}"));
}
