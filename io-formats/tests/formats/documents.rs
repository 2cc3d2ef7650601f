//! Lexicons, data directories, TextGrids, CTM and ARPA.

use crate::*;
use io_formats::arpa::{self, NGram};
use io_formats::data_dir::{DataDir, Segment};
use io_formats::script::Commands;
use io_formats::textgrid::{Interval, TextGrid, Tier, TierKind};
use io_formats::{ErrorKind, ctm, lexicon, text};

const LEXICON: &str = ";;; made up\n# so is this\ntomato T AH0 M EY1 T OW2\ntomato(2)  T AH0 M AA1 T OW2 # British\n\
    #sign S AY1 N\n(paren P ER0 EH1 N #1\n";
const TEXTGRID: &str = "File type = \"ooTextFile\"\nObject class = \"TextGrid\"\n\n0\n1.5\n<exists>\n2\n\
    \"IntervalTier\"\n\"Zoë\"\n0\n1.5\n2\n0\n0.25\n\"\"\n0.25 ! 9 is not a time\n1.5\n\"say \"\"3 = x\"\"\nnow\"\n\
    \"TextTier\"\n\"tones\"\n0\n1.5\n1\n7.5e-1\n\"H*\"\n";
const CTM: &str = "utt 1 0.10 0.25 yes 0.9\n;; a comment\nutt 1 0.35 0.05 no\n";
const ARPA: &str = "A preamble that names \\data\\ too.\n\n\\data\\\nngram 1=3\nngram 2=2\n\n\\1-grams:\n-99\t<s>\t-0.5\n\
    -0.25 yes -0.125\n-0.5 </s>\n\n\\2-grams:\n-0.1 <s> yes\n-0.2\tyes </s>\n\n\\end\\\n";
pub const SAMPLES: [(&str, Kind); 4] =
    [(LEXICON, Kind::Lexicon), (TEXTGRID, Kind::TextGrid), (CTM, Kind::Ctm), (ARPA, Kind::Arpa)];

fn rewritten(text: &str) -> String {
    let mut out = Vec::new();
    lexicon::write(&mut out, &lexicon::parse(text).unwrap()).unwrap();
    String::from_utf8(out).unwrap()
}

#[test]
fn lexicons_of_every_dialect() {
    assert_eq!(
        rewritten(LEXICON),
        "tomato\tT AH0 M EY1 T OW2\ntomato\tT AH0 M AA1 T OW2\n#sign\tS AY1 N\n(paren\tP ER0 EH1 N\n"
    );
    assert_eq!(rewritten("a 1.0 ah\na 1e-3 ey\nb 1 b iy"), "a\t1.0\tah\na\t0.001\tey\nb\t1.0\tb iy\n");
    assert_eq!(rewritten("a 1 ah\nb 1 b iy"), "a\t1.0\tah\nb\t1.0\tb iy\n");
    assert_eq!(rewritten("t\t0,99\t0\t2\t1\ttʰ i\nu\tj u"), "t\t0.99\t0.0\t2.0\t1.0\ttʰ i\nu\tj u\n");
    // X-SAMPA's digits are phones.
    assert_eq!(rewritten("eux 2\ny 1 k\nra 4 a"), "eux\t2\ny\t1 k\nra\t4 a\n");
    assert_eq!(rewritten("ra 0.5 4 a\neux 1 2"), "ra\t0.5\t4 a\neux\t1.0\t2\n");

    let entry = lexicon::parse("\nw 0.1 0.2 0.3 0.4 p").unwrap().remove(0);
    let numbers =
        [entry.probability, entry.silence_after, entry.silence_before_correction, entry.nonsilence_before_correction];
    assert_eq!((numbers, entry.line), ([0.1, 0.2, 0.3, 0.4].map(Some), 2));
}

#[test]
fn the_way_a_file_is_saved_changes_nothing() {
    let folder = Folder::new();
    let (topology, features) =
        (text::read(fixture("topo.txt")).unwrap(), text::read(fixture("feats.ark.txt")).unwrap());
    for (sample, kind) in SAMPLES.into_iter().chain([(&*topology, Kind::Topology), (&features, Kind::Matrix)]) {
        let name = format!("{kind}.txt");
        let clean = copied(folder.put(&name, sample), Format::Text, Some(kind));
        let windows = format!("\u{feff}{}\r\n", sample.replace('\n', "\r\n"));
        let utf16: Vec<u8> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
        for saved in [sample.trim_end().as_bytes(), windows.as_bytes(), &utf16, sample.replace('\n', "\r").as_bytes()] {
            assert_eq!(copied(folder.put(&name, saved), Format::Text, None), clean, "{kind}");
        }
    }
    assert_eq!(Vec::from_iter(text::lines("a\r\rb \r\n\nc")), [(1, "a"), (3, "b"), (5, "c")]);
}

#[test]
fn a_textgrid_is_read_short_and_written_long() {
    let grid = TextGrid::parse(TEXTGRID).unwrap();
    assert_eq!(grid.tiers[0].intervals[1], Interval { start: 0.25, end: 1.5, text: "say \"3 = x\"\nnow".into() });
    assert_eq!((grid.tiers[1].kind, grid.tiers[1].intervals[0].end), (TierKind::Points, 0.75));
    let long = String::from_utf8(grid.to_bytes()).unwrap();
    assert_eq!(TextGrid::parse(&long).unwrap(), grid);
    insta::assert_snapshot!(long);

    for (end, written) in [(0.1 + 0.2, "0.3"), (3600.0, "3600"), (1.0 / 3.0, "0.3333333333333333"), (-2.5, "-2.5")] {
        let text = String::from_utf8(TextGrid { end, ..TextGrid::default() }.to_bytes()).unwrap();
        assert!(text.contains(&format!("xmin = 0 \nxmax = {written} \n")), "{text}");
    }
}

#[test]
fn a_covering_tier_has_no_gap_overlap_or_sliver() {
    let label = |(start, end, text): (f64, f64, &str)| Interval { start, end, text: text.into() };
    let given =
        [(0.1, 0.3, "a"), (0.1 + 0.2, 0.5, "b"), (0.4, 0.6, "c"), (0.6, 0.6, "d"), (0.6, 0.7, ""), (0.8, 1.2, "e")];
    let expected = [(0.0, 0.1, ""), (0.1, 0.3, "a"), (0.3, 0.5, "b"), (0.5, 0.6, "c"), (0.6, 0.8, ""), (0.8, 1.0, "e")];
    assert_eq!(Tier::covering("words", 0.0, 1.0, given.map(label)).intervals, expected.map(label));
}

#[test]
fn ctm_rows_stay_one_line_of_six_fields() {
    let (rows, mut out) = (ctm::parse(CTM).unwrap(), Vec::new());
    rows[0].write(&mut out);
    ctm::Row { key: "my file", token: "two\nlines", start: 0.00006, duration: 12.00006, ..rows[1] }.write(&mut out);
    assert_eq!(out, b"utt 1 0.1000 0.2500 yes 0.9000\nmy_file 1 0.0001 12.0000 two_lines\n");
}

#[test]
fn an_arpa_model_has_its_ngrams_in_order() {
    let model = arpa::parse(ARPA).unwrap();
    assert_eq!(model.words, ["<s>", "yes", "</s>"]);
    assert_eq!(model.ngrams(1).nth(1).unwrap(), NGram { words: &[1], log10_prob: -0.25, log10_backoff: -0.125 });
    assert_eq!(model.ngrams(2).nth(1).unwrap(), NGram { words: &[1, 2], log10_prob: -0.2, log10_backoff: 0.0 });
    let folder = Folder::new();
    io_formats::write_atomic(folder.path("lm.gz"), |out| model.write(out)).unwrap();
    assert_eq!(arpa::read(folder.path("lm.gz")).unwrap().model, model);
}

#[test]
fn a_data_directory_is_joined_by_id() {
    let folder = Folder::new();
    folder.put("wav.scp", "z my folder/z.wav\nrec sox a.flac -t wav - |\n");
    folder.put("text", "b hello  there\nB\n");
    folder.put("spk2utt", "ann b z\n");
    let dir = DataDir::read(folder.path("")).unwrap();
    assert_eq!(
        Vec::from_iter(dir.utterances.iter().map(|it| (&*it.id, it.segment.is_some()))),
        [("B", false), ("b", false), ("rec", true), ("z", true)]
    );
    assert_eq!(dir.recordings["z"].input, Path::new("my folder/z.wav").into());
    assert!(folder.message(dir.check(Commands::Refuse)).starts_with("wav.scp, key \"rec\", line 2: the command"));
    dir.check(Commands::Allow).unwrap();

    folder.put("segments", "b rec 1.5 -1 1\n");
    folder.put("utt2spk", "b bob\n");
    folder.put("feats.scp", format!("b {}:5[0:9]\n", fixture("feats.ark").display()));
    let [_, b] = DataDir::read(folder.path("")).unwrap().utterances.try_into().unwrap();
    assert_eq!((b.speaker.unwrap(), b.text.unwrap()), ("bob".into(), "hello  there".into()));
    assert_eq!(b.segment.unwrap(), Segment { recording: "rec".into(), start: 1.5, end: None, channel: Some(1) });
    assert_eq!(b.features.unwrap().load::<io_formats::Matrix<f32>>(Commands::Refuse).unwrap().rows(), 10);
}

#[test]
fn faults_are_named_with_file_and_line() {
    let folder = Folder::new();
    folder.put("wav.scp", "a a.wav\n");
    folder.put("text", "a one\n\na two\n");
    let describe = |name, content: &[u8]| folder.message(any::describe(&folder.put(name, content), Options::default()));
    let messages = [
        folder.message(DataDir::read(folder.path(""))),
        describe("lexicon.txt", b"a ah\n\xe4\xe0 d a\n\xed\xe5\xf2 n e t\n"),
        describe("lexicon.txt", b";;; nothing yet\n\n"),
        describe("lexicon.txt", b"a ah\nb\n"),
        describe("lexicon.txt", b"a 1.5 ah\n"),
        describe("words.txt", b"<eps> 0\na 1\nb 1\n"),
        describe("a.ctm", b"utt 1 soon 0.1 yes\n"),
        describe("a.TextGrid", TEXTGRID.replace("1\n7.5", "2\n7.5").as_bytes()),
        describe("a.TextGrid", TEXTGRID.replace("<exists>\n2", "<exists>\n1").as_bytes()),
        describe("lm.arpa", ARPA.replace("\\end\\", "").as_bytes()),
        describe("lm.arpa", ARPA.replace("2=2", "2=1").as_bytes()),
        describe("lm.arpa", ARPA.replace("<s> yes", "<s>").as_bytes()),
        describe("picture.png", b"\x89PNG\r\n\x1a\n\0\0"),
        describe("plda", b"\0B<Plda> "),
        describe("final.mdl", &bytes(fixture("final.mdl"))[..900]),
        describe("empty", b""),
        describe("mfcc.conf", b"--use-energy=false # as in most recipes\n"),
        describe("feats.scp", b"utt no-such.ark:4\n"),
        folder.message(TextGrid::read(folder.put("b.TextGrid", b"ooBinaryFile\x08TextGrid\0"))),
    ];
    insta::assert_snapshot!(messages.join("\n"));
}

#[test]
fn an_entry_that_is_not_text_is_left_out_and_reported() {
    let folder = Folder::new();
    for mark in [&b""[..], "\u{feff}".as_bytes()] {
        let words = b";;; \xa9 1993\nDEJA D EY1\nD\xc9J\xc0 D EY2\nCAFE K AE1 # caf\xe9\nZO\xcb\nZO\xc3\x8b Z OW1\n";
        let path = folder.put("lexicon.txt", [mark, words].concat());
        let read = lexicon::read(&path).unwrap();
        assert_eq!(Vec::from_iter(read.entries.iter().map(|entry| &*entry.word)), ["DEJA", "CAFE", "ZOË"]);
        let note = read.undecodable.unwrap().note("cmudict");
        assert!(note.starts_with("cmudict, line 3: \"D�J� D EY2\" is not UTF-8") && note.contains("1 more"), "{note}");

        let (unigrams, bigrams) = ARPA.split_once("\n\n\\2-grams:\n").unwrap();
        let unigrams = unigrams.replace("1=3", "1=4").replace("2=2", "2=3");
        let added = b"\n-2 caf\xe9 -0.3\n\n\\2-grams:\n-0.7 caf\xe9 yes\n";
        let lm = folder.put("lm.arpa", [mark, unigrams.as_bytes(), added, bigrams.as_bytes()].concat());
        let read = arpa::read(&lm).unwrap();
        assert_eq!(read.model, arpa::parse(ARPA).unwrap());
        assert_eq!(read.undecodable.map(|lost| (lost.count, lost.first_line)), Some((2, 11)));

        for file in [path, lm] {
            assert!(any::describe(&file, Options::default()).unwrap().to_string().contains("not UTF-8: 2"));
            let before = bytes(&file);
            assert!(any::copy(&file, &file, Format::Text, Options::default()).is_err());
            assert_eq!(bytes(&file), before);
        }
    }
}

#[test]
fn a_script_line_gives_one_value_of_an_archive_and_needs_its_offset() {
    use io_formats::kaldi::Wave;
    use io_formats::script;
    use io_formats::table::{ReadSpecifier, TableReader};

    let folder = Folder::new();
    let mut archive = TableReader::open(&ReadSpecifier::archive(fixture("wave.ark"))).unwrap();
    let (_, Wave { bytes: wave }) = archive.next_value().unwrap().unwrap();
    let path = folder.put("wav.ark", [b"a ", &wave[..], b"b ", &wave, b"c ", &wave[..wave.len() - 1]].concat());
    let read = |name: String| script::parse(&format!("utt {name}")).unwrap()[0].read(Commands::Refuse);
    let step = wave.len() + 2;
    for offset in [2, 2 + step] {
        assert_eq!(*read(format!("{path}:{offset}")).unwrap(), *wave);
    }
    assert_eq!(read(format!("{path}:{}", 2 + 2 * step)).unwrap_err().kind(), ErrorKind::Truncated);
    assert!(read(format!("{path}:3")).unwrap_err().to_string().contains("expected a WAV file"));
    assert!(read(path).unwrap_err().to_string().contains("archive with no offset"));

    for name in ["feats.ark", "feats.ark.txt", "ali.ark"] {
        let line = format!("utt {}", fixture(name).display());
        let loaded = script::parse(&line).unwrap()[0].load::<io_formats::Matrix<f32>>(Commands::Refuse).unwrap_err();
        let described = any::describe(&folder.put("a.scp", line), Options::default()).unwrap_err();
        assert!([loaded, described].iter().all(|error| error.to_string().contains("archive with no offset")), "{name}");
    }
    for name in ["lda.mat", "lda.mat.txt", "sums.vec.txt", "final.mdl.txt", "tri.tree.txt", "diag.ubm.txt"] {
        any::describe(&folder.put("a.scp", format!("utt {}", fixture(name).display())), Options::default()).unwrap();
    }
}

#[test]
fn a_lexicon_from_a_spreadsheet_is_the_same_lexicon() {
    let clean = "the\t0.5\tD @\nit's\t1.0\t\"I t s\n1,000\t1.0\tw V n\n";
    for saved in [
        "\"the\"\t\"0.5\"\t\"D @\"\n\"it's\"\t\"1\"\t\"\"\"I t s\"\n\"1,000\"\t\"1\"\t\"w V n\"\n",
        "Word,Probability,Pronunciation\r\nthe,0.5,D @\r\n,,\r\nit's,1,\"\"\"I t s\"\r\n\"1,000\",1,w V n\r\n",
        "the;0,5;D @\nit's;1;\"I t s\n1,000;1;w V n\n",
        "word\tprob\tphones\nthe\t0,5\tD @\t\t\nit's\t1\t\"I t s\n1,000\t1\tw\tV\tn\n",
    ] {
        assert_eq!(rewritten(saved), clean, "{saved}");
    }
    for plain in ["1,000\tw V n\n", "\"quote\tk w oU t\nword\tw 3 d\n", ",\tk A m @\n"] {
        assert_eq!(rewritten(plain), plain);
    }
    assert_eq!(lexicon::parse("# two\n\na,@\n\nb,b i\n").unwrap()[1].line, 5);
}
