//! Which files of a folder are taken for what.

use crate::{Folder, tier};
use senone_corpus::{Corpus, ReadOptions};

fn texts(corpus: &Corpus) -> Vec<(&str, &str)> {
    corpus.utterances.iter().map(|utterance| (utterance.id.as_str(), utterance.text.as_str())).collect()
}

#[test]
#[cfg(target_os = "linux")]
fn names_that_are_not_utf_8_stay_apart() {
    use std::os::unix::ffi::OsStrExt;
    let folder = Folder::new();
    // Two speakers and three words in CP1251.
    for (name, text) in [(b"\xc0\xed/\xe4\xe0", "da"), (b"\xc0\xed/\xed\xee", "no"), (b"\xdf\xed/\xee\xed", "on")] {
        let path = std::path::Path::new(std::ffi::OsStr::from_bytes(name));
        folder.clip(path.with_extension("wav"));
        folder.put(path.with_extension("lab"), text);
    }
    let corpus = folder.read();
    assert_eq!(texts(&corpus), [("%E4%E0", "da"), ("%ED%EE", "no"), ("%EE%ED", "on")]);
    assert_eq!(corpus.speakers, ["%C0%ED", "%DF%ED"]);
}

#[test]
fn names_match_whatever_their_letter_case_or_normalisation() {
    let folder = Folder::new();
    folder.clip("Caf\u{e9}.WAV");
    folder.put("cafe\u{301}.Lab", "coffee");
    assert_eq!(texts(&folder.read()), [("Caf\u{e9}", "coffee")]);
    assert_eq!(
        Corpus::read(&folder.path("Caf\u{e9}.WAV"), &ReadOptions::default()).unwrap().utterances[0].text,
        "coffee"
    );
}

#[test]
fn the_transcript_is_chosen_among_several_and_the_others_are_named() {
    let folder = Folder::new();
    let sentence = || vec![tier("Ann", &[(1.0, 3.0, "from the grid")])];
    let words = vec![tier("words", &[(1.0, 1.5, "an"), (1.5, 2.0, "alignment")]), tier("phones", &[(1.0, 1.1, "a")])];
    for name in ["a", "b", "c", "d", "e"] {
        folder.clip(format!("{name}.wav"));
    }
    folder.put("a.lab", "from the lab");
    folder.grid("a.TextGrid", vec![tier("marks", &[(1.0, 1.3, "vowel")])]);
    folder.put("b.txt", "from the text file");
    folder.grid("b.TextGrid", vec![tier("marks", &[(1.0, 1.3, "vowel")])]);
    folder.put("c.txt", "recorded on Monday");
    folder.grid("c.TextGrid", sentence());
    folder.put("d.lab", "\r\n");
    folder.grid("d.TextGrid", sentence());
    folder.put("e.txt", "corrected");
    folder.grid("e.TextGrid", words);

    let corpus = folder.read();
    let expected = ["from the lab", "from the text file", "from the grid", "from the grid", "corrected"];
    assert_eq!(Vec::from_iter(corpus.texts()), expected);
    assert_eq!(folder.files(&corpus.unused), ["a.TextGrid", "b.TextGrid", "c.txt", "d.lab", "e.TextGrid"]);
    assert_eq!(corpus.choices(None).transcripts.into_values().collect::<Vec<_>>(), [2, 1, 2]);
    assert_eq!(texts(&folder.read_with(&ReadOptions { untranscribed: true, ..Default::default() })), texts(&corpus));

    let named = folder.read_with(&ReadOptions { tiers: vec!["Marks".into()], ..Default::default() });
    assert_eq!(texts(&named), [("a", "vowel"), ("b", "vowel"), ("c", "recorded on Monday"), ("e", "corrected")]);
    assert!(named.skipped[0].id == "d" && named.skipped[0].reason.contains("\"Ann\""), "{:?}", named.skipped);
}

#[test]
fn every_transcript_and_media_file_is_accounted_for() {
    let folder = Folder::new();
    let matroska = b"\x1a\x45\xdf\xa3 and more";
    for name in ["film.mkv", "converted.mkv", "untranscribed.w64"] {
        folder.put(name, matroska);
    }
    for name in ["converted.wav", "odd.dat", "twice.wav", "twice.wave"] {
        folder.clip(name);
    }
    for name in ["film.txt", "converted.lab", "odd.txt", "twice.lab", "orphan.lab", "README.txt", "README.md"] {
        folder.put(name, "some words");
    }
    folder.grid("stray.TextGrid", vec![tier("Ann", &[(1.0, 3.0, "some words")])]);
    folder.grid("out/odd.TextGrid", vec![tier("words", &[]), tier("phones", &[])]);

    let corpus = folder.read();
    let names: Vec<_> = corpus.recordings.iter().map(|recording| recording.name.to_str().unwrap()).collect();
    assert_eq!(names, ["converted", "film", "odd", "twice.wav", "twice.wave"]);
    assert_eq!(folder.files(&corpus.skipped), ["orphan.lab", "stray.TextGrid", "untranscribed.w64"]);
    assert_eq!(folder.files(&corpus.unused), ["converted.mkv", "README.txt", "out/odd.TextGrid"]);
    assert!(
        corpus.inputs.contains(&folder.path("converted.mkv")) && !corpus.inputs.contains(&folder.path("README.md"))
    );
}

#[test]
fn transcripts_and_data_directories_may_be_saved_as_windows_saves_them() {
    let utf16 = |text: &str| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
    let folder = Folder::new();
    folder.clip("a.wav");
    folder.grid("a.TextGrid", vec![tier("Zoë", &[(1.5, 3.0, "déjà vu")])]);
    let grid = std::fs::read_to_string(folder.path("a.TextGrid")).unwrap();
    folder.put("a.TextGrid", utf16(&grid.replace('\n', "\r\n").replace("1.5", "1,5")));
    let data = Folder::new();
    data.put("wav.scp", "\u{feff}rec\tmy files/a.wav \r\n\r\n");
    data.put("segments", "a\trec\t1,5\t3\r\n");
    data.put("text", utf16("a  déjà vu\r\n"));
    data.put("utt2spk", "a Zoë\r");
    for corpus in [folder.read(), data.read()] {
        let utterance = &corpus.utterances[0];
        assert_eq!((texts(&corpus), utterance.tier.as_str()), (vec![("a", "déjà vu")], "Zoë"));
        assert_eq!(utterance.times(10.0), (1.5, 3.0));
    }

    folder.put("a.lab.txt", "from Notepad");
    assert_eq!(texts(&folder.read()), [("a", "from Notepad")]);
    std::fs::rename(data.path("segments"), data.path("segments.txt")).unwrap();
    assert!(Corpus::read(data.0.path(), &ReadOptions::default()).unwrap_err().to_string().contains("rename it"));
}
