//! Transcript graphs against the enumeration of all the ways to say a transcript, and text against what people type.

mod forms;

use hmm_core::sparse::{Beam, Search};
use primitives::{Matrix, PdfId, PhoneId};
use rand::{RngExt, SeedableRng, rngs::SmallRng};
use speech_graph::{
    Alignment, GraphCompiler, Lexicon, Pauses, PhoneSet, PronunciationStats, Role, Scales, State, Topology,
    TransitionModel,
};
use tree_tying::{Key, Node, Tree};

fn lexicon(text: &str) -> (PhoneSet, Lexicon) {
    let entries = io_formats::lexicon::parse(text).unwrap();
    let phones = PhoneSet::for_bases(entries.iter().flat_map(|entry| &entry.phones).map(String::as_str)).unwrap();
    let pauses = Pauses { initial: 0.3, between: 0.4, end_after_pause: 0.2, end_after_word: -0.1 };
    (phones.clone(), Lexicon::from_entries(&entries, &phones, pauses).unwrap().0)
}

/// A skip, a backward arc and states without a loop, under a full tree of random questions.
fn random_hmms(phones: PhoneSet, rng: &mut SmallRng) -> TransitionModel {
    let state = |pdf_class, arcs: &[(u32, f32)]| State { pdf_class, arcs: arcs.to_vec() };
    let speech = vec![
        state(0, &[(1, 0.5), (2, 0.2), (3, 0.3)]),
        state(1, &[(1, 0.4), (2, 0.6)]),
        state(2, &[(0, 0.3), (3, 0.7)]),
    ];
    let hmm_of_phone = phones.iter().map(|phone| u32::from(phones.is_silence(phone))).collect();
    let topology = Topology::new(vec![speech, vec![state(0, &[(1, 0.5), (0, 0.5)])]], hmm_of_phone).unwrap();
    let sets = (0..15).map(|_| (0..=phones.num_phones() as u32).filter(|_| rng.random_bool(0.5)).collect()).collect();
    let keys = [Key::Position(0), Key::Position(1), Key::Position(2), Key::PdfClass];
    let splits =
        (0..15).map(|at| Node::Split { key: keys[rng.random_range(0..4)], set: at, yes: 2 * at + 1, no: 2 * at + 2 });
    let nodes = splits.chain((0..16).map(|pdf| Node::Leaf(PdfId(pdf)))).collect();
    TransitionModel::new(phones, topology, Tree::new(3, 1, sets, nodes).unwrap()).unwrap()
}

/// Every sequence of phones, with its log-weight.
fn ways(lexicon: &Lexicon, words: &[primitives::WordId], pause: PhoneId) -> Vec<(Vec<PhoneId>, f32)> {
    let mut ways = vec![(Vec::new(), 0.0, lexicon.pauses().initial)];
    let with_pauses = |ways: Vec<(Vec<PhoneId>, f32, f32)>| {
        ways.into_iter().flat_map(|(phones, weight, chance)| {
            [
                ([&phones[..], &[pause]].concat(), weight + chance.ln(), true),
                (phones, weight + (1.0 - chance).ln(), false),
            ]
        })
    };
    for &word in words {
        let extend = |(phones, weight, paused): (Vec<PhoneId>, f32, bool)| {
            lexicon.word(word).pronunciations.iter().map(move |way| {
                let weight = weight + way.log_weight + if paused { way.after_pause } else { way.after_word };
                ([&phones[..], &way.phones].concat(), weight, way.pause_after.unwrap_or(lexicon.pauses().between))
            })
        };
        ways = with_pauses(ways).flat_map(extend).collect();
    }
    let Pauses { end_after_pause, end_after_word, .. } = lexicon.pauses();
    with_pauses(ways)
        .map(|(phones, weight, paused)| (phones, weight + if paused { end_after_pause } else { end_after_word }))
        .collect()
}

/// The probability of the frames from `frame` on, given that it is in a state of the phone at `at`, from the definitions.
fn onward(
    transition_model: &TransitionModel,
    phones: &[PhoneId],
    scores: &Matrix<f32>,
    at: usize,
    state: u32,
    frame: usize,
) -> f64 {
    if at == phones.len() || frame == scores.rows() {
        return f64::from(u8::from(at == phones.len() && frame == scores.rows()));
    }
    let context = [at.wrapping_sub(1), at, at + 1].map(|at| phones.get(at).copied().unwrap_or(PhoneId::EDGE));
    let hmm = transition_model.topology().hmm(phones[at]);
    let pdf = transition_model.tree().lookup(&context, hmm[state as usize].pdf_class).unwrap();
    let next = |&(to, chance): &(u32, f32)| {
        let (at, to) = if to as usize == hmm.len() { (at + 1, 0) } else { (at, to) };
        f64::from(chance) * onward(transition_model, phones, scores, at, to, frame + 1)
    };
    f64::from(scores[(frame, pdf.index())]).exp() * hmm[state as usize].arcs.iter().map(next).sum::<f64>()
}

#[test]
fn a_graph_holds_exactly_the_ways_to_say_its_transcript() {
    let (phones, lexicon) =
        lexicon("a 1.0 0.2 1.5 0.7 x\na 0.5 0.6 0.9 1.2 y x\nb y\nc 0.8 0.1 2.5 0.4 x z\nc 1.0 0.5 1.0 1.0 z\n");
    let mut rng = SmallRng::seed_from_u64(7);
    for text in ["", "a", "b b", "a c", "c a b", "a a c"].repeat(4) {
        let transition_model = random_hmms(phones.clone(), &mut rng);
        let words: Vec<_> = lexicon.tokenize(text).iter().map(|token| token.word.unwrap()).collect();
        let scores = Matrix::from_fn(8, 16, |_, _| rng.random_range(-4.0..0.0));
        let graph = GraphCompiler::new(
            &transition_model,
            &transition_model.log_weights(Scales { acoustic: 1.0, self_loop: 1.0, transition: 1.0 }),
            lexicon.pauses(),
        )
        .compile(&lexicon.words(&words), None);
        let found = Search::default().posteriors(graph.graph(), &mut scores.view(), Beam::default()).unwrap();
        let all = ways(&lexicon, &words, phones.pause());
        let total: f64 = all
            .iter()
            .map(|(phones, weight)| f64::from(*weight).exp() * onward(&transition_model, phones, &scores, 0, 0, 0))
            .sum();
        assert!(
            (found.log_likelihood - total.ln()).abs() < 1e-4,
            "{text}: {} and {}",
            found.log_likelihood,
            total.ln()
        );

        let alignment = graph.alignment(&found.best);
        assert!(all.iter().any(|(way, _)| way.iter().eq(alignment.phones.iter().map(|span| &span.phone))));
        let pdfs = found.best.states(graph.graph()).map(|state| graph.graph().pdf(state).unwrap());
        assert!(pdfs.eq(alignment.transitions.iter().map(|&id| transition_model.source(id).pdf)));
        let back = Alignment::from_kaldi(&alignment.to_kaldi(&transition_model), &transition_model).unwrap();
        assert_eq!(back.transitions, alignment.transitions);
        assert!(back.phones.iter().map(|span| &span.frames).eq(alignment.phones.iter().map(|span| &span.frames)));
    }
}

#[test]
fn topologies_without_a_way_out_are_refused() {
    let state = |arcs: &[(u32, f32)]| State { pdf_class: 0, arcs: arcs.to_vec() };
    for hmm in [
        vec![],
        vec![state(&[(0, 1.0)])],
        vec![state(&[(2, 1.0)])],
        vec![state(&[(1, 0.0)])],
        vec![state(&[(1, 1.0)]), state(&[(0, 1.0)])],
    ] {
        assert!(Topology::new(vec![hmm], vec![0]).is_err());
    }
}

#[test]
fn text_is_looked_up_before_anything_is_stripped() {
    let (_, lexicon) = lexicon(
        "a: x\na y\n'em x\nwell x\nknown y\nx-ray x\ndon't x\nl' x\nhomme y\ncafé x\nUS x\nus y\nmr. x\n\
        iki x\nırmak x\nsık x\nsik y\nilik x\nIŞIK x\n",
    );
    let cases = [
        ("a: a, “a:”", "a:=a: a=a a:=a:"),
        ("“'Em,” DON’T!", "'Em='em DON’T=don't"),
        ("Well-known X-ray… -- well…known", "Well=well known=known X-ray=x-ray well=well known=known"),
        ("l'homme CAFE\u{301} Mr.,", "l'=l' homme=homme CAFE\u{301}=café Mr.=mr."),
        ("US us Us", "US=US us=us Us=us"),
        ("[noise], <unk> 3.14 'new'", "[noise]=? noise=? <unk>=<unk> 3.14=? new=?"),
        (
            "İki İKİ IRMAK Sık SIK SİK ılık ışık ilik",
            "İki=iki İKİ=iki IRMAK=ırmak Sık=sık SIK=sık SİK=sik ılık=? ışık=IŞIK ilik=ilik",
        ),
    ];
    for (text, expected) in cases {
        let entry = |word: Option<_>| word.map_or("?", |word| &lexicon.word(word).spelling);
        let tokens: Vec<_> =
            lexicon.tokenize(text).iter().map(|token| format!("{}={}", token.text, entry(token.word))).collect();
        assert_eq!(tokens.join(" "), expected);
    }
}

#[test]
fn usage_gives_smoothed_relative_frequencies() {
    let (phones, mut lexicon) = lexicon("a x\na y\n");
    let word = lexicon.find("a").unwrap();
    let span = |role| speech_graph::PhoneSpan { phone: phones.pause(), frames: 0..1, role };
    let mut usage = PronunciationStats::new(&lexicon);
    for pronunciation in [0, 0, 0, 0, 0, 0, 0, 1] {
        let roles =
            [Role::Word { index: 0, pronunciation }].into_iter().chain((pronunciation == 0).then_some(Role::Pause));
        usage.add(&lexicon, &[word], &Alignment { transitions: Vec::new(), phones: roles.map(span).collect() });
    }
    usage.apply(&mut lexicon);
    let [common, rare] = &lexicon.word(word).pronunciations[..] else { panic!("two pronunciations") };
    assert!(common.log_weight == 0.0 && ((2.0 * rare.log_weight).exp() - 2.0 / 8.0).abs() < 1e-6);
    assert!((lexicon.pauses().between - 0.8).abs() < 1e-6 && (rare.pause_after.unwrap() - 1.6 / 3.0).abs() < 1e-6);
}

#[test]
fn a_retimed_alignment_is_a_path_through_the_same_states() {
    let (phones, _) = lexicon("ab a b");
    let spoken = phones.iter().find(|&phone| !phones.is_silence(phone)).unwrap();
    let model = TransitionModel::monophone(phones.clone(), Topology::standard(&phones)).unwrap();
    // Two phones, whose states last so many frames.
    let path = |lengths: [usize; 6]| {
        let visit = |(index, length): (usize, usize)| {
            let arcs: Vec<_> = model.transitions(model.state_in_context([spoken; 3], index as u32 % 3)).collect();
            std::iter::repeat_n(arcs[0].0.0 as i32, length - 1).chain([arcs[1].0.0 as i32])
        };
        let ids: Vec<_> = lengths.into_iter().enumerate().flat_map(visit).collect();
        speech_graph::Alignment::from_kaldi(&ids, &model).unwrap()
    };
    let original = path([1, 4, 1, 2, 2, 2]);
    assert_eq!(original.retimed(&[0.0, 6.0, 12.0], &model).as_ref(), Some(&original));
    assert_eq!(original.retimed(&[0.0, 12.0, 15.0], &model), Some(path([2, 8, 2, 1, 1, 1])));
    assert_eq!(original.retimed(&[0.0, 1.0, 7.0], &model), Some(path([1, 1, 1, 1, 1, 2])));
    assert_eq!(original.retimed(&[0.0, 2.0, 5.0], &model), None);
}
