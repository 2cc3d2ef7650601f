//! The built-in English model, which has never heard the demo's voices.

use crate::{Clip, Work, number, share_within, word_times};
use acoustic::inference::Guesser;
use acoustic::{Aligner, Model, english};
use std::collections::BTreeSet;

#[test]
fn it_aligns_one_recording_with_no_model_named_and_says_so() {
    let (work, clip) = (Work::new(), Clip::first());
    let ran =
        work.run_with("align -o out --format json", &[clip.path.to_str().unwrap(), "--text", &clip.text()]).expect(0);
    assert!(ran.stderr.contains("the built-in English model"), "{}", ran.stderr);
    let found = word_times(&work.json(&format!("out/{}.json", clip.id)));
    assert!(share_within(0.05, &found, &clip.true_words()) > 0.9, "{found:?}");
}

#[test]
fn it_recognises() {
    let work = Work::new();
    work.run("decode @test --lm @lm.arpa -o out").expect(0);
    let errors = work.run("wer @test.txt out/text --json").expect(0).json();
    // Synthetic voices are unlike its own, and trainings that are alike on real speech make from 14 to 24% here.
    assert!(number(&errors["wer"]) < 30.0, "{errors}");
}

#[test]
fn other_languages_are_left_out_and_names_and_jargon_are_not() {
    let (work, clip) = (Work::new(), Clip::first());
    let align = |text: &str, more: &str| {
        work.run_with(&format!("align -o out {more}"), &[clip.path.to_str().unwrap(), "--text", text])
    };
    for text in [
        "ella tuvo que llevar unas cajas pesadas hasta la esquina",
        "она несла тяжёлые коробки",
        "她把沉重的箱子搬到了街角",
    ] {
        let ran = align(text, "--json");
        assert!(ran.code != 0 && (ran.stdout + &ran.stderr).contains("is not in English"), "{text}: {}", ran.stderr);
    }
    align("ella tuvo que llevar unas cajas pesadas", "--strict").expect(0);
    // Doubling the last consonant spells a word as no lexicon has it, but as it sounds.
    let respelt = |word: &str| {
        if word.len() > 4 && word.ends_with(['d', 'f', 'l', 't']) {
            word.to_owned() + &word[word.len() - 1..]
        } else {
            word.into()
        }
    };
    align(&clip.text().split(' ').map(respelt).collect::<Vec<_>>().join(" "), "--json").expect(0);
}

/// English backwards is clear speech in no language.
#[test]
fn other_speech_is_not_recognised_as_english_unless_a_bad_fit_could_have_another_cause() {
    let (work, model) = (Work::new(), english::model());
    let text: String = Clip::all().map(|clip| clip.text().to_lowercase() + " ").collect();
    let common: BTreeSet<_> = text.split(|it: char| !it.is_alphabetic()).filter(|word| !word.is_empty()).collect();
    let rare = model.lexicon.iter().skip(1).step_by(6).map(|(_, word)| word.spelling.to_lowercase());
    let mut lines: Vec<_> =
        rare.filter(|word| !common.contains(word.as_str())).map(|word| format!("-5 {word}")).collect();
    lines.extend(common.iter().map(|word| format!("-3 {word}")).chain(["-99 <s>".into(), "-1 </s>".into()]));
    work.write(
        "large.arpa",
        format!("\\data\\\nngram 1={}\n\n\\1-grams:\n{}\n\n\\end\\\n", lines.len(), lines.join("\n")),
    );
    let mut samples: Vec<_> = Clip::all().take(5).flat_map(|clip| clip.samples(16_000)).collect();
    work.wav("corpus/ann/forwards.wav", 16_000, &samples);
    samples.reverse();
    work.wav("corpus/bob/backwards.wav", 16_000, &samples);

    work.run("decode corpus --lm large.arpa --save-graph graph -o out").expect(3);
    assert!(work.read("out/text").contains("forwards") && !work.read("out/text").contains("backwards"));
    let report = work.read("out/report.json");
    assert!(report.contains("is not in English") && report.contains("senone train"), "{report}");
    for excuse in ["--graph graph --any-language", "--graph graph --beam 8", "--lm @lm.arpa"] {
        work.run(&format!("decode corpus/bob {excuse} -o out")).expect(0);
    }
}

#[test]
fn it_is_under_ten_megabytes_and_its_stored_guesser_is_the_one_that_its_words_teach() {
    assert!(english::FILE.len() < 10_000_000);
    let model = english::model();
    let learnt = Guesser::default().store_in(Model::new(model.clone().into_parts()).unwrap());
    assert!(model.guesser().unwrap().to_tables() == learnt.guesser().unwrap().to_tables());
    let aligner = Aligner::new(&model);
    assert_eq!(aligner.transcripts(&["flimbing"]).unknown[0].guess.as_deref().map(|it| &it[..9]), Some("F L IH1 M"));
}

#[test]
fn a_compact_export_aligns_as_its_model_does() {
    let work = Work::new();
    work.corpus("corpus", 1);
    work.run("export MODEL --format compact -o small").expect(0);
    let times = ["MODEL", "small"].map(|model| {
        work.run(&format!("align corpus --model {model} -o out --format json")).expect(0);
        let clip = Clip::first();
        word_times(&work.json(&format!("out/{}/{}.json", clip.speaker, clip.id)))
    });
    assert!(share_within(0.011, &times[0], &times[1]) > 0.9);
    work.write("precious", "mine");
    work.run("export MODEL --format compact -o precious").fails_with(1, "not an earlier model");
}
