//! What is particular to lattices. Their fixtures also go through all the tests of Kaldi's objects.

use crate::*;
use io_formats::kaldi::Object;
use io_formats::lattice::{Arc, Lattice, Weight};
use io_formats::table::{ReadSpecifier, TableReader};

fn read_all(path: impl AsRef<Path>) -> Vec<Lattice> {
    let table = TableReader::open(&ReadSpecifier::archive(path.as_ref())).unwrap();
    table.into_values().map(|entry| entry.unwrap().1).collect()
}

#[test]
fn costs_words_and_transition_ids_are_those_that_kaldi_was_given() {
    let weight = |ids: &[u32]| Weight { graph_cost: 1.5, acoustic_cost: 200.25, transition_ids: ids.into() };
    for ending in ["", ".txt"] {
        let [none, one, two] = &read_all(fixture(&format!("compact.ark{ending}")))[..] else { panic!("three") };
        assert_eq!((none.start, none.states.len()), (None, 0));
        assert_eq!(one.states[0].final_weight, Some(Weight::default()));
        assert_eq!(two.states[0].arcs[0], Arc { word: 5, weight: weight(&[3, 4, 4]), next: 1 });
        assert!(two.compact && two.states[0].final_weight.is_none());
        assert_eq!(two.states[1].final_weight.as_ref().unwrap().transition_ids, [7]);

        let by_frame = &read_all(fixture(&format!("lattices.ark{ending}")))[2];
        assert!(!by_frame.compact);
        assert_eq!((by_frame.states[0].arcs[0].word, &by_frame.states[0].arcs[0].weight), (5, &weight(&[3])));
    }
}

#[test]
fn text_loses_no_bit_of_any_state() {
    let folder = Folder::new();
    for name in ["compact.ark", "lattices.ark"] {
        let text = folder.put(name, copied(fixture(name), Format::Text, None));
        assert_eq!(read_all(text)[2].states, read_all(fixture(name))[2].states);
    }
}

#[test]
fn a_typed_lattice_may_have_spaces_other_line_endings_and_an_arc_of_minutes() {
    let folder = Folder::new();
    let typed = format!("a\r\n0 1 5 1,2,{}7\r\n1\r\n\r\n", "1234_".repeat(30_000));
    let copy = folder.put("copy", copied(folder.put("typed", typed), Format::Binary, None));
    assert_eq!(read_all(copy)[0].states[0].arcs[0].weight.transition_ids.len(), 30_001);

    let padded = std::fs::read_to_string(fixture("compact.ark.txt")).unwrap().replace('\n', "  \n");
    let copy = folder.put("unpadded", copied(folder.put("padded", padded), Format::Binary, None));
    assert_eq!(read_all(copy), read_all(fixture("compact.ark.txt")));
}

#[test]
fn what_no_lattice_can_be_is_refused() {
    for (text, reason) in [
        ("0 1 5 1,2,3\n1 2 3 5 1,2\n", "another type of lattice"),
        ("0 1 5 1,2\n", "from to word"),
        ("0 1 5 nan,2,\n", "NaN"),
        ("0 1 5 1,2,3_x\n", "a transition-id"),
        ("0 2000000000 5\n", "far past"),
    ] {
        let message = Lattice::from_bytes(text.as_bytes()).unwrap_err().to_string();
        assert!(message.contains(reason), "{message}");
    }
    let compact = Lattice::from_bytes(b"0 1 5 1,2,3_4\n1\n").unwrap();
    assert!(Lattice { compact: false, ..compact }.to_bytes(Format::Binary).is_err());
    assert!(Lattice::read(fixture("vector.fst")).unwrap_err().to_string().contains("standard arcs"));
}
