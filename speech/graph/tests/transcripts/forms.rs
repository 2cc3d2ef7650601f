//! Readings and asides, against the plain transcripts that they stand for.

use crate::{lexicon, random_hmms};
use hmm_core::sparse::{Beam, Search};
use primitives::Matrix;
use rand::{RngExt, SeedableRng, rngs::SmallRng};
use speech_graph::{Aside, GraphCompiler, Lexicon, Readings, Said, Scales, Word};

const LEXICON: &str = "a 1.0 0.2 1.5 0.7 x\nb 1.0 0.5 1.0 1.0 y\nc 0.8 0.1 2.5 0.4 x z\n";

fn aside(lexicon: &Lexicon, words: usize, is_noise: bool, said: Said) -> Word {
    Word::from_aside("aside".into(), Aside { words, is_noise, said }, lexicon.word(Lexicon::UNKNOWN))
}

#[test]
fn a_graph_holds_exactly_the_transcripts_that_it_stands_for() {
    use Readings::{Choice, Sequence};
    let (phones, lexicon) = lexicon(LEXICON);
    let word = |spelling: &str| lexicon.word(lexicon.find(spelling).unwrap());
    let [a, b, c] = ["a", "b", "c"].map(|spelling| Readings::Word(word(spelling).pronunciations[0].clone()));
    let optional = |readings| Choice(vec![Sequence(Vec::new()), readings]);
    let read = |readings| Word::from_readings("read".into(), readings).unwrap();
    let required = read(Choice(vec![Sequence(vec![optional(a.clone()), b.clone(), optional(c.clone())]), c]));
    let unsaid = read(Sequence(vec![optional(a), optional(b)]));
    let never = aside(&lexicon, 2, false, Said::Never);
    let cases: [(Vec<&Word>, &[&str]); 3] = [
        (vec![word("a"), &required], &["a b", "a a b", "a b c", "a a b c", "a c"]),
        (vec![word("c"), &unsaid, word("c")], &["c c", "c a c", "c b c", "c a b c"]),
        (vec![word("b"), &never, word("a"), &required, word("c"), &never, word("a")], &["b c"]),
    ];
    let mut rng = SmallRng::seed_from_u64(1);
    for (words, transcripts) in cases.iter().cycle().take(12) {
        let transition_model = random_hmms(phones.clone(), &mut rng);
        let log_weights = transition_model.log_weights(Scales { acoustic: 1.0, self_loop: 1.0, transition: 1.0 });
        let scores = Matrix::from_fn(9, 16, |_, _| rng.random_range(-4.0..0.0));
        let likelihood = |words: &[&Word]| {
            let graph = GraphCompiler::new(&transition_model, &log_weights, lexicon.pauses()).compile(words, None);
            Search::default()
                .posteriors(graph.graph(), &mut scores.view(), Beam::default())
                .unwrap()
                .log_likelihood
                .exp()
        };
        let sum: f64 = transcripts.iter().map(|text| likelihood(&text.split(' ').map(word).collect::<Vec<_>>())).sum();
        assert!((likelihood(words) / sum - 1.0).abs() < 1e-4, "{transcripts:?}");
    }
}

#[test]
fn a_run_of_notes_makes_a_graph_of_linear_size() {
    let (phones, lexicon) = lexicon(LEXICON);
    let transition_model = random_hmms(phones, &mut SmallRng::seed_from_u64(1));
    let log_weights = transition_model.log_weights(Scales::default());
    let compiler = GraphCompiler::new(&transition_model, &log_weights, lexicon.pauses());
    let note = aside(&lexicon, 0, true, Said::Seldom);
    let [short, long] = [500, 2_000].map(|notes| compiler.compile(&vec![&note; notes], None).graph().num_arcs());
    assert!(long < 5 * short, "{short} and {long}");
}
