//! Decoding graphs against every sentence in turn, on random trees, topologies, lexicons and language models.

use crate::*;
use hmm_core::sparse::{Beam, Graph, Path, Search};
use io_formats::arpa::{self, Arpa, NGrams};
use io_formats::fst::{self, Fst};
use io_formats::lexicon::Entry;
use io_formats::symbols::SymbolTable;
use primitives::{Matrix, PdfId};
use rand::rngs::Xoshiro256PlusPlus as Rng;
use rand::{RngExt, SeedableRng};
use tree_tying::{Key, Node, Tree};

/// Homophones, a word that begins another, words of one phone, and a word with two pronunciations.
const LEXICON: [(&str, &str); 6] = [("a", "x"), ("b", "x y"), ("c", "x y"), ("d", "x y z"), ("d", "z"), ("e", "y x")];
const WORDS: [&str; 8] = ["a", "b", "c", "d", "e", "absent", "<s>", "</s>"];
const START: u32 = 6;
const END: u32 = 7;

/// Every phone needs two frames, so these hold at most four words.
const FRAMES: usize = 9;

fn random_hmms(rng: &mut Rng) -> TransitionModel {
    let phones = PhoneSet::for_bases(["x", "y", "z"]).unwrap();
    let shapes: [&[&[u32]]; 4] =
        [&[&[0, 1], &[1, 2]], &[&[0, 1, 2], &[1, 2], &[3]], &[&[1], &[0, 2], &[2, 3]], &[&[0, 1], &[2, 3], &[2, 3]]];
    let state = |(arcs, pdf_class): (&&[u32], _)| State { pdf_class, arcs: arcs.iter().map(|&to| (to, 0.3)).collect() };
    let shapes = shapes.map(|shape| shape.iter().zip(0..).map(state).collect());
    let topology = Topology::new(shapes.into(), phones.iter().map(|_| rng.random_range(0..4)).collect()).unwrap();
    let sets = (0..8).map(|_| (0..=phones.num_phones() as u32).filter(|_| rng.random()).collect()).collect();
    // A full binary tree of depth 6, in which any node may ask about anything.
    let keys = [Key::PdfClass, Key::Position(0), Key::Position(1), Key::Position(2)];
    let split = |at: u32| Node::Split {
        key: keys[rng.random_range(0..4)],
        set: rng.random_range(0..8),
        yes: 2 * at + 1,
        no: 2 * at + 2,
    };
    let nodes = (0..63).map(split).chain((0..64).map(|pdf| Node::Leaf(PdfId(pdf)))).collect();
    let mut transition_model = TransitionModel::new(phones, topology, Tree::new(3, 1, sets, nodes).unwrap()).unwrap();
    transition_model
        .reestimate(&transition_model.log_probs().iter().map(|_| rng.random_range(0.0..20.0)).collect::<Vec<_>>());
    transition_model
}

fn random_lexicon(rng: &mut Rng, phones: &PhoneSet) -> Lexicon {
    let mut probability = || rng.random_range(0.1..0.9);
    let entries = LEXICON.map(|(word, phones)| Entry {
        word: word.to_uppercase(),
        phones: phones.split(' ').map(String::from).collect(),
        probability: Some(probability()),
        silence_after: Some(probability()),
        silence_before_correction: Some(2.0 * probability()),
        nonsilence_before_correction: Some(2.0 * probability()),
        line: 1,
    });
    let pauses = Pauses {
        initial: probability(),
        between: probability(),
        end_after_pause: probability(),
        end_after_word: -probability(),
    };
    Lexicon::from_entries(&entries, phones, pauses).unwrap().0
}

/// Half of the n-grams that could follow from the order before, so that some lack their suffixes.
fn random_arpa(rng: &mut Rng, order: usize) -> Arpa {
    let (mut orders, mut histories) = (Vec::new(), vec![Vec::new()]);
    for length in 1..=order {
        let open = histories.iter().filter(|history| history.last() != Some(&END));
        let longer = open.flat_map(|history| (0..=END).map(move |word| [&history[..], &[word]].concat()));
        histories = longer.filter(|ngram| length == 1 || (ngram[length - 1] != START && rng.random())).collect();
        orders.push(NGrams {
            words: histories.concat(),
            log10_probs: histories.iter().map(|_| rng.random_range(-1.0..0.0)).collect(),
            log10_backoffs: histories.iter().map(|_| rng.random_range(-0.8..0.1)).collect(),
        });
    }
    Arpa { words: WORDS.map(String::from).into(), orders }
}

/// The best log₁₀ probability of `rest` after `history`, over all the places where one may back off.
fn log10_prob(arpa: &Arpa, history: &[u32], rest: &[u32]) -> f32 {
    let Some(word) = rest.first() else { return 0.0 };
    let history = &history[history.len().saturating_sub(arpa.orders.len() - 1)..];
    let find = |words: &[u32]| arpa.ngrams(words.len()).find(|ngram| ngram.words == words);
    let ngram = [history, &[*word]].concat();
    let direct = find(&ngram).map_or(f32::NEG_INFINITY, |it| it.log10_prob + log10_prob(arpa, &ngram, &rest[1..]));
    match history {
        [] => direct,
        [_, shorter @ ..] => {
            direct.max(find(history).map_or(0.0, |it| it.log10_backoff) + log10_prob(arpa, shorter, rest))
        }
    }
}

fn random_scores(rng: &mut Rng, frames: usize) -> Matrix<f32> {
    Matrix::from_fn(frames, 64, |_, _| rng.random_range(-12.0..0.0))
}

fn best(graph: &Graph, scores: &Matrix<f32>) -> Option<Path> {
    Search::default().best_path(graph, &mut scores.view(), Beam::default()).ok()
}

#[test]
fn the_best_path_is_the_best_of_all_sentences() {
    let digits = |length: u32, number: u32| (0..length).map(|place| number / 5u32.pow(place) % 5).collect();
    let sentences: Vec<Vec<u32>> =
        (0..=4).flat_map(|length| (0..5u32.pow(length)).map(move |number| digits(length, number))).collect();
    let mut lengths = std::collections::BTreeSet::new();
    for seed in 0..24 {
        let rng = &mut Rng::seed_from_u64(seed);
        let transition_model = random_hmms(rng);
        let (lexicon, arpa) = (random_lexicon(rng, transition_model.phones()), random_arpa(rng, 1 + seed as usize % 4));
        let penalty = rng.random_range(-4.0..2.0);
        let entries = WORDS.map(|word| lexicon.find(word).map(|id| lexicon.word(id)));
        let (pauses, piece_arcs) = (lexicon.pauses(), [usize::MAX, 1, 20][seed as usize % 3]);
        let graph = DecodingGraph::in_pieces(&transition_model, pauses, &entries, &arpa, Scales::default(), piece_arcs);
        let mut graph = graph.unwrap();
        graph.penalise_words(penalty);
        assert_eq!(graph.missing(), ["absent"]);
        let log_weights = transition_model.log_weights(Scales::default());
        let compiler = GraphCompiler::new(&transition_model, &log_weights, lexicon.pauses());
        let prepare = |sentence: &Vec<u32>| {
            let words: Vec<_> = sentence.iter().map(|&word| WORDS[word as usize]).collect();
            let ids: Vec<_> = words.iter().map(|word| lexicon.find(word).unwrap()).collect();
            let language = std::f32::consts::LN_10 * log10_prob(&arpa, &[START], &[&sentence[..], &[END]].concat());
            (words, compiler.compile(&lexicon.words(&ids), None), f64::from(language - penalty * ids.len() as f32))
        };
        let prepared: Vec<_> = sentences.iter().map(prepare).collect();
        for frames in [2, 5, FRAMES - 1, FRAMES, FRAMES] {
            let scores = random_scores(rng, frames);
            let (path, mut highest, mut own) = (best(graph.graph(), &scores), None::<f64>, None);
            for (words, transcript, language) in &prepared {
                let Some(score) = best(transcript.graph(), &scores).map(|path| path.score + language) else { continue };
                highest = Some(highest.map_or(score, |highest| highest.max(score)));
                own = own.or(path.as_ref().filter(|path| graph.words(path) == *words).map(|_| score));
            }
            assert_eq!(path.is_some(), highest.is_some(), "seed {seed}");
            if let Some(path) = path {
                let agrees = |score: Option<f64>| (score.unwrap() - path.score).abs() < 1e-3;
                assert!(agrees(highest) && agrees(own), "seed {seed}: {}, {highest:?}, {own:?}", path.score);
                lengths.insert(graph.words(&path).len());
            }
        }
    }
    assert_eq!(lengths.len(), 5, "sentences of every length should win somewhere");
}

#[test]
fn the_graph_does_not_depend_on_the_number_of_threads() {
    let rng = &mut Rng::seed_from_u64(1);
    let model = random_hmms(rng);
    let (lexicon, arpa) = (random_lexicon(rng, model.phones()), random_arpa(rng, 4));
    let entries = WORDS.map(|word| lexicon.find(word).map(|id| lexicon.word(id)));
    let build = || DecodingGraph::in_pieces(&model, lexicon.pauses(), &entries, &arpa, Scales::default(), 1).unwrap();
    let [one, many] = [1, 4].map(|threads| rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap());
    assert_eq!(one.install(build), many.install(build));
}

#[test]
fn the_best_path_through_phrases_is_that_of_the_best_phrase_or_has_no_words() {
    let phrases = [vec![0], vec![0, 3], vec![0, 3, 1], vec![4, 0, 0], vec![3], vec![3]];
    let mut cheapened = 0;
    let mut outcomes = std::collections::BTreeSet::new();
    for seed in 0..40 {
        let rng = &mut Rng::seed_from_u64(seed);
        let model = random_hmms(rng);
        let lexicon = random_lexicon(rng, model.phones());
        let words: Vec<_> = WORDS[..5].iter().map(|word| lexicon.word(lexicon.find(word).unwrap())).collect();
        let log_weights = model.log_weights(Scales::default());
        let compiler = GraphCompiler::new(&model, &log_weights, lexicon.pauses());
        let scores = random_scores(rng, 4 + seed as usize % 12);
        let own_best = |phrase: &Vec<usize>| {
            let said: Vec<_> = phrase.iter().map(|&word| words[word]).collect();
            let score = best(compiler.compile(&said, None).graph(), &scores)?.score;
            Some((score, said.iter().map(|word| word.spelling.as_str()).collect::<Vec<_>>()))
        };
        let (score, said) = phrases.iter().filter_map(own_best).max_by(|a, b| a.0.total_cmp(&b.0)).unwrap();
        let mut dearer = score;
        for contrast in [None, Some(1.0), Some(0.5)] {
            let graph =
                DecodingGraph::of_phrases(&model, lexicon.pauses(), &words, &phrases, contrast, Scales::default());
            let graph = graph.unwrap();
            let path = best(graph.graph(), &scores).unwrap();
            if contrast.is_some() && graph.words(&path).is_empty() {
                assert!(path.score > score && path.score >= dearer, "seed {seed}");
                cheapened += usize::from(contrast < Some(1.0) && path.score > dearer);
                dearer = path.score;
            } else {
                assert!(graph.words(&path) == said && (path.score - score).abs() < 1e-3, "seed {seed}");
            }
            outcomes.insert(graph.words(&path).len());
        }
    }
    assert!(cheapened > 0, "other speech costs less under a model of less contrast");
    assert_eq!(outcomes.len(), 4, "phrases of every length, and none, should win somewhere");
}

/// A transcript's graph with its frames on the arcs, and word 7 on the arcs into the end.
fn as_fst(graph: &Graph) -> Fst {
    let mut fst = Fst { start: Some(Graph::START.0), ..Fst::default() };
    for state in graph.states() {
        let arcs = graph.arcs(state).map(|(id, arc)| fst::Arc {
            input: graph.label(id),
            output: if arc.to == Graph::END { 7 } else { 0 },
            cost: -arc.log_weight,
            next: arc.to.0,
        });
        fst.push_state((state == Graph::END).then_some(0.5), arcs);
    }
    fst
}

#[test]
fn a_transducer_keeps_its_scores_and_is_refused_by_another_model() {
    let symbols = SymbolTable::parse("<eps> 0\nend 7").unwrap();
    for seed in 0..20 {
        let rng = &mut Rng::seed_from_u64(seed);
        let transition_model = random_hmms(rng);
        let lexicon = random_lexicon(rng, transition_model.phones());
        let words = ["d", "a", "d", "d", "e"].map(|word| lexicon.find(word).unwrap());
        let log_weights = transition_model.log_weights(Scales::default());
        let transcript =
            GraphCompiler::new(&transition_model, &log_weights, lexicon.pauses()).compile(&lexicon.words(&words), None);
        let (fst, scores) = (as_fst(transcript.graph()), random_scores(rng, 40));
        let graph = DecodingGraph::from_kaldi(&fst, &symbols, &transition_model).unwrap();
        let path = best(graph.graph(), &scores).unwrap();
        assert!((path.score + 0.5 - best(transcript.graph(), &scores).unwrap().score).abs() < 1e-3);
        assert_eq!(graph.words(&path), ["end"]);
        let fault = |symbols, transition_model| {
            DecodingGraph::from_kaldi(&fst, symbols, transition_model).unwrap_err().to_string()
        };
        let (other, no_words) = (random_hmms(rng), SymbolTable::new(["<eps>"]));
        assert!(fault(&symbols, &other).contains("another model"));
        assert!(fault(&no_words, &transition_model).contains("word 7"));
    }
}

#[test]
fn odd_language_models_give_a_graph_or_a_reason() {
    let rng = &mut Rng::seed_from_u64(0);
    let transition_model = random_hmms(rng);
    let (lexicon, scores) = (random_lexicon(rng, transition_model.phones()), random_scores(rng, 30));
    let recognise = |unigrams: &str| {
        let arpa = arpa::parse(&format!("\\data\\\nngram 1=9\nngram 2=0\n\\1-grams:\n{unigrams}\n\\end\\")).unwrap();
        let graph = DecodingGraph::new(&transition_model, &lexicon, &arpa, Scales::default())?;
        let mut words = graph.words(&best(graph.graph(), &scores).unwrap());
        words.dedup();
        Ok::<_, Error>(words.join(" "))
    };
    assert_eq!(recognise("-0.1 a").unwrap(), "a");
    assert_eq!(recognise("-99 <S> -inf\n-inf b\n-99 c\n-0.1 e\n-1 </S>").unwrap(), "e");
    assert!(recognise("-1 absent\n-1 <unk>\n-1 </s>").unwrap_err().to_string().contains("none of its words"));
}

#[test]
fn a_language_model_of_inconsistent_values_is_refused() {
    let rng = &mut Rng::seed_from_u64(0);
    let transition_model = random_hmms(rng);
    let lexicon = random_lexicon(rng, transition_model.phones());
    for (words, log10_prob) in [(vec![1], -1.0), (vec![0, 0], -1.0), (vec![0], f32::NAN)] {
        let unigrams = NGrams { words, log10_probs: vec![log10_prob], log10_backoffs: vec![0.0] };
        let arpa = Arpa { words: vec!["a".into()], orders: vec![unigrams] };
        let built = DecodingGraph::new(&transition_model, &lexicon, &arpa, Scales::default());
        assert!(matches!(built, Err(Error::Decoding(_))), "{arpa:?}");
    }
}
