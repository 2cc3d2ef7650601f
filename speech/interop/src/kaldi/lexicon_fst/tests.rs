use super::read::Fault;
use super::{Compiler, read};
use io_formats::fst::Fst;
use io_formats::kaldi::Object;
use io_formats::symbols::SymbolTable;
use primitives::PhoneId;
use speech_graph::{Lexicon, Pauses, PhoneSet, Pronunciation, Word};

fn plain_phones() -> PhoneSet {
    PhoneSet::new(["sil", "spn", "a", "b"].map(String::from).into(), vec![PhoneId(1), PhoneId(2)], PhoneId(1), "spn")
        .unwrap()
}

fn lexicon(phones: &PhoneSet) -> Lexicon {
    let text = "a 0.5 0.2 1.5 0.7 a\nab 1.0 0.9 0.4 1.1 a b\nabbe 1.0 a b\nb b\nhush sil\n<s> sil";
    let pauses = Pauses { initial: 0.8, between: 0.3, end_after_pause: 0.25, end_after_word: -1.5 };
    Lexicon::from_entries(&io_formats::lexicon::parse(text).unwrap(), phones, pauses).unwrap().0
}

/// All that a search sees of some words, rounded.
fn weights<'a>(words: impl Iterator<Item = &'a Word>, pauses: Pauses) -> Vec<String> {
    let round = |values: &[f32]| values.iter().map(|value| (value * 1e3).round() as i32).collect::<Vec<_>>();
    let variants = words.flat_map(|word| word.pronunciations.iter().map(move |variant| (&word.spelling, variant)));
    let describe = |(spelling, variant): (_, &Pronunciation)| {
        let (pause, own) = (variant.pause_after.unwrap_or(pauses.between), variant.log_weight);
        let phones: Vec<_> = variant.phones.iter().map(|phone| phone.0).collect();
        format!("{spelling} {phones:?} {:?}", round(&[own + variant.after_word, own + variant.after_pause, pause]))
    };
    let edges = round(&[pauses.initial, pauses.between, pauses.end_after_pause, pauses.end_after_word]);
    variants.map(describe).chain([format!("{edges:?}")]).collect()
}

fn read_text(fst: &str) -> Result<Vec<String>, Fault> {
    let table = SymbolTable::new(["<eps>", "x", "y"]);
    read(&Fst::from_bytes(fst.as_bytes()).unwrap(), &table, &plain_phones()).map(|it| weights(it.0.iter(), it.1))
}

#[test]
fn every_weight_survives_a_round_trip() {
    for phones in [plain_phones(), PhoneSet::for_bases(["a", "b"]).unwrap()] {
        let lexicon = lexicon(&phones);
        let compiler = Compiler::new(&lexicon, &phones);
        for disambiguated in [false, true] {
            let (words, pauses) =
                read(&compiler.compile(disambiguated, 0.0).unwrap(), &compiler.word_table(), &phones).unwrap();
            assert_eq!(weights(words.iter(), pauses), weights(compiler.words.iter().copied(), lexicon.pauses()));
        }
    }
}

#[test]
fn homophones_and_prefixes_are_disambiguated() {
    let phones = plain_phones();
    let lexicon = lexicon(&phones);
    // <unk>, a (a prefix), ab and abbe (homophones), b, hush.
    assert_eq!(Compiler::new(&lexicon, &phones).disambiguation, [0, 1, 1, 2, 0, 0]);
}

#[test]
fn layouts_of_one_lexicon_read_alike() {
    // x = a, y = a b with probability e⁻¹, and a pause has probability 0.25.
    let (pause, none) = (-0.25f32.ln(), -0.75f32.ln());
    let words = |from: u32, more: f32| {
        format!("{from} 1 3 1 {}\n{from} 2 3 1 {}\n{from} 3 3 2 {}\n", none + more, pause + more, 1.0 + more)
    };
    let rest = format!("{}3 1 4 0 {none}\n3 2 4 0 {pause}\n2 1 1 0\n1\n", words(1, 0.0));
    let expected = ["x [3] [0, 0, 250]", "y [3, 4] [-1000, -1000, 250]", "[250, 250, 0, 0]"];
    assert_eq!(read_text(&format!("0 1 0 0 {none}\n0 2 0 0 {pause}\n{rest}")).unwrap(), expected);
    assert_eq!(read_text(&format!("0 1 1 0 {pause}\n{}0 {none}\n{rest}", words(0, none))).unwrap(), expected);
    assert_eq!(read_text("0 0 3 1\n0\n").unwrap(), ["x [3] [0, 0, 0]", "[0, 0, 0, 0]"]);
}

#[test]
fn cycles_and_late_labels_are_refused() {
    assert_eq!(read_text("0 1 3 1\n1 1 4 0\n1 0 3 0\n0\n"), Err(Fault::Endless));
    assert_eq!(read_text("0 1 3 0\n1 0 4 1\n0\n"), Err(Fault::Layout));
}
