//! MFA's archives of every age, and Kaldi's and MFA's files as Windows saves them.

use crate::Work;
use acoustic::Model;
use acoustic::interop::{self, OpenOptions};
use std::fs;

fn open(work: &Work, name: &str) -> Model {
    interop::open(&work.path(name), &OpenOptions::default()).unwrap().0
}

/// The shared model as Kaldi's folder `exp`, and as MFA's folder `mfa` with no `final.alimdl` and no metadata.
fn exported() -> Work {
    let work = Work::new();
    work.run("export MODEL -o exp").expect(0);
    for (from, to) in
        [("final.mdl", "final.mdl"), ("tree", "tree"), ("final.mat", "lda.mat"), ("phones.txt", "phones.txt")]
    {
        work.write(&format!("mfa/{to}"), fs::read(work.path("exp").join(from)).unwrap());
    }
    work.write("mfa/words.dict", fs::read(crate::demo("lexicon.txt")).unwrap());
    work
}

#[test]
fn an_archive_without_an_alignment_model_is_adapted_where_mfa_would() {
    let work = exported();
    assert_eq!(open(&work, "mfa").summary().stage, "sat", "the oldest archives have no metadata");
    for (meta, is_adapted) in [
        ("version: 1.0.0\nfeatures: mfcc+deltas", true),
        ("version: 0.9.0", true),
        ("version: 2.0.0\nfeatures: {fmllr: true}", true),
        ("version: 2.0.0\nfeatures: {fmllr: false}", false),
        ("version: 3.0.0\nfeatures: {uses_speaker_adaptation: yes}", true),
        ("version: 10.0.0\nfeatures: {uses_speaker_adaptation: no}", false),
    ] {
        work.write("mfa/meta.yaml", meta);
        let model = open(&work, "mfa");
        assert_eq!(model.unadapted.as_ref(), is_adapted.then_some(&model.mixtures), "{meta}");
    }

    let phones = |meta: &str, output: &str| {
        work.write("mfa/meta.yaml", meta);
        work.run(&format!("align @test/awb3 -m mfa --format ctm -o {output}")).expect(0);
        work.read(&format!("{output}/phones.ctm"))
    };
    let one_pass = phones("version: 2.0.0", "one-pass");
    let early = phones("version: 1.0.0", "early");
    fs::copy(work.path("mfa/final.mdl"), work.path("mfa/final.alimdl")).unwrap();
    assert_eq!(early, phones("version: 2.0.0", "two-passes"));
    assert_ne!(early, one_pass);
}

#[test]
fn text_files_may_be_saved_as_on_windows() {
    let work = exported();
    work.write(
        "mfa/meta.yaml",
        "version: 2.0.0\nsilence_probability: 0.2\nfeatures:\n  snip_edges: False\n  dither: 0\n",
    );
    let names = [
        "exp/cmvn_opts",
        "exp/splice_opts",
        "exp/mfcc.conf",
        "exp/phones.txt",
        "exp/lang/topo",
        "exp/lang/phones.txt",
        "exp/lang/words.txt",
        "exp/lang/oov.txt",
        "exp/lang/phones/silence.csl",
        "exp/lang/phones/optional_silence.csl",
        "mfa/meta.yaml",
        "mfa/phones.txt",
        "mfa/words.dict",
    ];
    let read_all = || {
        let language = interop::kaldi::read_lang(&work.path("exp/lang")).unwrap();
        (open(&work, "exp").to_bytes(), open(&work, "mfa").to_bytes(), language.topology)
    };
    let expected = read_all();
    let texts = names.map(|name| format!("\u{feff}{}\r\n", work.read(name).replace('\n', "\r\n")));
    let utf_8 = |text: &str| text.as_bytes().to_vec();
    let utf_16 = |text: &str| text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for encode in [utf_8, utf_16] {
        for (name, text) in names.iter().zip(&texts) {
            work.write(name, encode(text));
        }
        assert!(read_all() == expected);
    }
}

#[test]
fn a_zip_may_have_backslashes_in_its_names() {
    let work = Work::new();
    work.run("export MODEL --format mfa -o model.zip").expect(0);
    let mut bytes = fs::read(work.path("model.zip")).unwrap();
    let names: Vec<_> = (0..bytes.len()).filter(|&at| bytes[at..].starts_with(b"model/")).collect();
    assert!(!names.is_empty());
    for at in names {
        bytes[at + "model".len()] = b'\\';
    }
    work.write("windows.zip", bytes);
    assert!(open(&work, "windows.zip").to_bytes() == open(&work, "model.zip").to_bytes());
}

#[test]
fn the_channel_of_an_mfcc_conf_becomes_the_models() {
    let work = exported();
    assert_eq!(open(&work, "exp").settings().channel, Some(0));
    work.write("exp/mfcc.conf", work.read("exp/mfcc.conf") + "--channel=1\n");
    work.run("export exp -o again").expect(0);
    assert_eq!(open(&work, "again").settings().channel, Some(1));
}

#[test]
fn the_library_names_no_flag_and_the_command_does() {
    let work = exported();
    fs::remove_file(work.path("mfa/words.dict")).unwrap();
    fs::rename(work.path("exp/lang"), work.path("lang")).unwrap();
    for (name, flag) in [("mfa", "--lexicon"), ("exp", "--lang")] {
        let error = interop::open(&work.path(name), &OpenOptions::default()).unwrap_err();
        assert!(matches!(error, interop::Error::NeedsLexicon { .. } | interop::Error::NeedsLang { .. }));
        assert!(!error.to_string().contains("--"), "{error}");
        work.run(&format!("align @test/awb3 -m {name} -o none")).fails_with(1, flag);
    }
}
