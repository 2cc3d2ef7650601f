//! Kaldi's and OpenFst's objects, against the files that those programs wrote.

use crate::*;
use io_formats::fst::{Arc, Fst, Layout};
use io_formats::kaldi::*;
use io_formats::symbols::SymbolTable;
use io_formats::table::{ReadSpecifier, TableReader};
use io_formats::{ErrorKind, Matrix};
use serde_json::json;

fn values<T: Object>(name: &str) -> Vec<T> {
    let reader = TableReader::open(&ReadSpecifier::archive(fixture(name))).unwrap();
    reader.into_values().map(|entry| entry.unwrap().1).collect()
}

#[test]
fn binary_files_are_recognised_and_come_back_byte_for_byte() {
    let mut summaries = String::new();
    for (name, kind) in PAIRS.into_iter().chain(BINARY_ONLY) {
        let description = any::describe(fixture(name).to_str().unwrap(), Options::default()).unwrap();
        assert_eq!(description.kind, kind.name(), "{name}");
        assert_eq!(copied(fixture(name), Format::Binary, None), bytes(fixture(name)), "{name}");
        assert_eq!(copied(fixture(name), Format::Binary, Some(kind)), bytes(fixture(name)), "{name}");
        summaries += &format!("== {name}\n{description}");
    }
    insta::assert_snapshot!(summaries);
}

#[test]
fn text_agrees_with_kaldis_both_ways_and_loses_no_bit() {
    let folder = Folder::new();
    for (name, kind) in PAIRS {
        let (kaldis, ours) = (fixture(&format!("{name}.txt")), copied(fixture(name), Format::Text, None));
        assert_same_text(&ours, &bytes(&kaldis), name);
        assert_same_text(&copied(&kaldis, Format::Text, None), &bytes(&kaldis), name);

        let recognised = any::describe(kaldis.to_str().unwrap(), Options::default()).unwrap().kind;
        let in_text = match kind {
            Kind::DoubleMatrix => Kind::Matrix,
            Kind::Integer => Kind::Integers,
            kind => kind,
        };
        assert_eq!(recognised, in_text.name(), "{name}");
        // Only the binary form of an FST or a lattice has its cached properties.
        if !matches!(kind, Kind::Fst | Kind::Lattice) {
            assert_eq!(copied(folder.put(name, ours), Format::Binary, Some(kind)), bytes(fixture(name)), "{name}");
        }
    }
}

#[test]
fn compression_matches_kaldi_to_the_bit_both_ways() {
    use Compression::*;
    let methods = [Automatic, Percentiles, TwoBytes, TwoByteIntegers, OneByte, OneByteIntegers, OneByteFractions];
    for (number, method) in (1..).zip(methods) {
        let name = format!("compressed{number}.ark");
        assert_eq!(values::<Matrix<f32>>(&name), values(&format!("unpacked{number}.ark")), "{name}");
        let compress = |matrix: Matrix<f32>| CompressedMatrix::new(matrix.view(), method).unwrap();
        assert_eq!(Vec::from_iter(values("feats.ark").into_iter().map(compress)), values(&name), "{name}");
    }
    assert!(CompressedMatrix::new(Matrix::from_rows(&[[1.0, f32::NAN]]).unwrap().view(), Automatic).is_err());
}

#[test]
fn empty_matrices_have_one_shape_and_survive_kaldis_extra_bytes() {
    let empty = Matrix::<f32>::zeros(0, 0);
    let compressed = CompressedMatrix::new(Matrix::zeros(0, 13).view(), Compression::Automatic).unwrap();
    assert_eq!(compressed.to_bytes(Format::Binary).unwrap(), empty.to_bytes(Format::Binary).unwrap());
    assert_eq!(Matrix::<f32>::zeros(5, 0).to_bytes(Format::Text).unwrap(), b" [ ]\n");

    let folder = Folder::new();
    let archive = folder.put("a.ark", [&b"a \0BCM "[..], &[0; 20], b"b [ 1 ]\n"].concat());
    assert_eq!(copied(archive, Format::Text, None), b"a  [ ]\nb  [\n  1 ]\n");
}

#[test]
fn odd_floats_survive_text() {
    let values = vec![0.0, -0.0, 1e-45, f32::MAX, 1e-4, 16_777_216.0, 0.1, f32::INFINITY, f32::NAN];
    let text = values.to_bytes(Format::Text).unwrap();
    assert_eq!(text, b" [ 0 -0 1e-45 3.4028235e38 0.0001 1.6777216e7 0.1 inf nan ]\n");
    let bits = |values: Vec<f32>| values.into_iter().map(f32::to_bits).collect::<Vec<_>>();
    assert_eq!(bits(Vec::from_bytes(&text).unwrap()), bits(values));
    assert_eq!(Matrix::<f64>::from_bytes(b"[1 2; 3 4]").unwrap().row(1), [3.0, 4.0]);
}

#[test]
fn transition_ids_give_the_phones_that_kaldi_found() {
    let model = TransitionModel::read(fixture("final.mdl")).unwrap();
    let transitions = model.transitions().unwrap();
    for (alignment, phones) in values::<Vec<i32>>("ali.ark").into_iter().zip(values::<Vec<(i32, i32)>>("phones.ark")) {
        let frames: Vec<_> = alignment.iter().map(|&id| transitions[id as usize - 1]).collect();
        let expected = phones.iter().flat_map(|&(phone, length)| vec![phone as u32; length as usize]);
        assert!(frames.iter().map(|frame| frame.phone).eq(expected));
        assert_eq!(frames.iter().filter(|frame| frame.is_final).count(), phones.len());
    }
    assert_eq!(model.topology.by_phone(), Topology::read(fixture("topo.txt")).unwrap().by_phone());

    let chain = TransitionModel::read(fixture("chain.trans")).unwrap();
    let rebuilt = TransitionModel::new(chain.topology.clone(), chain.states.iter().rev().copied().collect()).unwrap();
    assert_same_text(&rebuilt.to_bytes(Format::Text).unwrap(), &bytes(fixture("chain.trans.txt")), "rebuilt");
    assert_eq!(chain.transitions().unwrap()[..2].iter().map(|it| it.pdf).collect::<Vec<_>>(), [1, 0]);
}

#[test]
fn a_mixture_made_from_moments_has_kaldis_constants() {
    let kaldis = DiagGmm::read(fixture("diag.ubm")).unwrap();
    let ours = DiagGmm::new(&kaldis.weights, kaldis.means().view(), kaldis.variances().view()).unwrap();
    assert_same_text(&ours.to_bytes(Format::Text).unwrap(), &bytes(fixture("diag.ubm.txt")), "from moments");
}

#[test]
fn a_tree_answers_as_its_text_reads() {
    let text = "ContextDependency 3 1 ToPdf TE 1 3 ( NULL CE 0 SE -1 [ 0 ] { SE 2 [ 0 2 ] { CE 1 CE 2 } CE 3 } ) \
                EndContextDependency";
    let tree = Tree::from_bytes(text.as_bytes()).unwrap();
    let asked = [([1, 0, 1], 0), ([2, 1, 2], 1), ([1, 2, 0], 0), ([1, 2, 1], 0), ([1, 2, 1], 1), ([1, 3, 1], 0)];
    let answers = asked.map(|(context, class)| tree.lookup(&context, class));
    assert_eq!(answers, [None, Some(0), Some(1), Some(2), Some(3), None]);
}

#[test]
fn all_fst_layouts_hold_the_same_transducer() {
    let arc = |input, output, cost, next| Arc { input, output, cost, next };
    let arcs = [
        (2, arc(2, 0, 0.0, 0)),
        (0, arc(1, 1, 0.5, 0)),
        (0, arc(2, 2, -0.25, 1)),
        (1, arc(3, 0, 0.0, 0)),
        (0, arc(3, 3, 1.5, 2)),
    ];
    let expected = Fst::from_arcs(0, vec![Some(0.125), None, None], arcs.to_vec()).unwrap();
    for name in ["vector.fst", "vector.fst.txt", "const.fst", "aligned.fst", "symbols.fst"] {
        let Fst { start, final_costs, first_arc, arcs, .. } = Fst::read(fixture(name)).unwrap();
        assert_eq!(Fst { start, final_costs, first_arc, arcs, ..Fst::default() }, expected, "{name}");
    }
    assert_eq!(Fst::read(fixture("const.fst")).unwrap().layout, Layout::Const);
    let held = Fst::read(fixture("symbols.fst")).unwrap().input_symbols.unwrap();
    assert_eq!(held.symbols, SymbolTable::new(["<eps>", "sil", "a", "b"]).symbols);
    assert_eq!(held.to_bytes(Format::Text).unwrap(), bytes(fixture("phones.txt")));
    assert_eq!(SymbolTable::read(fixture("phones.txt")).unwrap().ids()["a"], 2);
}

#[test]
fn a_streamed_wave_gets_its_length() {
    let whole = values::<Wave>("wave.ark").remove(0);
    let mut streamed = whole.bytes.clone();
    streamed[4..8].fill(0xFF);
    streamed[40..44].fill(0xFF);
    assert_eq!(Wave::from_bytes(&streamed).unwrap(), whole);
}

#[test]
fn other_models_are_refused_by_name() {
    for (token, name) in [("<Nnet3> ", "nnet3"), ("<SGMM2> ", "SGMM2")] {
        let folder = Folder::new();
        let model = folder.put("final.mdl", [bytes(fixture("final.trans")), token.into()].concat());
        for error in [Model::read(&model).unwrap_err(), any::describe(&model, Options::default()).unwrap_err()] {
            assert!(error.kind() == ErrorKind::Unsupported && error.to_string().contains(name), "{error}");
        }
    }
}

#[test]
fn serde_round_trips_and_validates() {
    macro_rules! check {
        ($type:ty, $value:expr, $pointer:literal, $bad:expr) => {
            let value: $type = $value;
            let mut json = serde_json::to_value(&value).unwrap();
            assert_eq!(serde_json::from_value::<$type>(json.clone()).unwrap(), value);
            *json.pointer_mut($pointer).unwrap() = json!($bad);
            assert!(serde_json::from_value::<$type>(json).is_err(), $pointer);
        };
    }
    fn read<T: Object>(name: &str) -> T {
        T::read(fixture(name)).unwrap()
    }
    check!(Model, read("final.mdl"), "/gmms/0/inv_vars/data/0", -1.0);
    check!(Model, read("final.mdl"), "/transitions/topology/entries/0/states/0/transitions/0/0", 9);
    check!(Tree, read("tri.tree"), "/nodes/0/Table/children/1", 0);
    check!(Fst, read("symbols.fst"), "/arcs/0/next", 3);
    check!(FullGmm, read("full.ubm"), "/inv_covars/0", [1.0, 2.0]);
    check!(TreeStats, read("tree.acc"), "/items/1/stats/sums", [1.0]);
    check!(CompressedMatrix, values("compressed1.ark").remove(0), "/rows", 41);
}

#[test]
fn an_invalid_object_is_not_written() {
    let (folder, mut model) = (Folder::new(), Model::read(fixture("final.mdl")).unwrap());
    model.gmms.pop();
    let message = folder.message(model.write(folder.put("final.mdl", "old"), Format::Binary));
    assert_eq!(message, "final.mdl: the transitions use 5 pdfs, and there are 4 mixtures");
    assert_eq!(bytes(folder.path("final.mdl")), b"old");
}
