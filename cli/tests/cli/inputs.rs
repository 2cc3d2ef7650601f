//! `senone align`: corpora as people have them.

use crate::align::read_covering;
use crate::{Clip, Work, demo, share_within, word_times};
use io_formats::textgrid::{Interval, TextGrid, Tier};
use serde_json::{Value, json};

fn labels(tier: &Tier) -> Vec<&str> {
    tier.intervals.iter().map(|it| it.text.as_str()).filter(|text| !text.is_empty()).collect()
}

#[test]
fn every_input_is_aligned_or_reported() {
    let (work, clip) = (Work::new(), Clip::first());
    let samples = clip.samples(16_000);
    for name in ["Good one.v2", "unlabelled", "empty", "garbled"] {
        work.wav(&format!("corpus/sp é/{name}.WAV"), 16_000, &samples);
    }
    work.wav("corpus/short.wav", 16_000, &samples[..1600]);
    work.wav("corpus/nothing.wav", 16_000, &[]);
    work.write("corpus/broken.wav", "RIFF");
    for name in ["sp é/Good one.v2", "short", "nothing", "broken", "orphan"] {
        work.write(&format!("corpus/{name}.lab"), clip.text());
    }
    work.write("corpus/sp é/empty.lab", " \n");
    work.write("corpus/sp é/garbled.lab", b"caf\xe9");
    work.write("corpus/README.txt", "not a transcript");
    work.write("corpus/lexicon.txt", std::fs::read(crate::demo("lexicon.txt")).unwrap());
    work.run("align corpus --model MODEL --lexicon corpus/lexicon.txt -o out").expect(3);
    let report = work.json("out/report.json");
    assert!(!report["unused"].to_string().contains("lexicon"), "{report}");
    assert!(report["aligned"][0]["id"] == "Good_one.v2" && report["aligned"][1].is_null());
    assert_eq!(work.list("out/sp é"), ["Good one.v2.TextGrid"]);
    assert_eq!(report["unused"][0]["file"], "corpus/README.txt");
    let reasons = [
        ("broken", "audio"),
        ("empty", "is empty"),
        ("garbled", "line 1"),
        ("nothing", "empty"),
        ("orphan", "no audio"),
        ("short", "frames"),
        ("unlabelled", "no transcript"),
    ];
    assert_eq!(report["skipped"].as_array().unwrap().len(), reasons.len(), "{report}");
    for (skipped, (id, reason)) in report["skipped"].as_array().unwrap().iter().zip(reasons) {
        assert!(skipped["id"] == id && skipped["reason"].as_str().unwrap().contains(reason), "{skipped}");
    }
}

#[test]
fn typography_and_encoding_change_no_time_and_spelling_is_kept() {
    let (work, clip) = (Work::new(), Clip::first());
    let plain: String = clip.text().to_lowercase().chars().filter(|c| c.is_alphabetic() || " '".contains(*c)).collect();
    let shouted =
        format!("“{}!”\r\n", plain.to_uppercase().replace('\'', "’").replacen(' ', "-", 1).replacen(' ', " … ", 2));
    let utf16: Vec<u8> = format!("\u{feff}{shouted}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for (name, text) in [("plain", plain.as_bytes()), ("shouted", &utf16)] {
        work.wav(&format!("corpus/{name}/a.wav"), 16_000, &clip.samples(16_000));
        work.write(&format!("corpus/{name}/a.txt"), text);
    }
    work.run("align corpus --model MODEL -o out --format json").expect(0);
    let [plain_json, shouted_json] = ["plain", "shouted"].map(|name| work.json(&format!("out/{name}/a.json")));
    assert_eq!(word_times(&plain_json), word_times(&shouted_json));
    assert_eq!(shouted_json["utterances"][0]["words"][0]["word"], plain.split(' ').next().unwrap().to_uppercase());
}

#[test]
fn unknown_words_are_guessed_counted_and_marked() {
    let (work, clip) = (Work::new(), Clip::first());
    let text = format!("{} Blinter blinter [noise]", clip.text());
    let summary = work
        .run_with("align --model MODEL -o out --format json --json --text", &[text.as_ref(), clip.path.as_os_str()])
        .expect(0)
        .json();
    let unknown = &summary["unknown_words"];
    assert!(
        unknown[0]["word"] == "Blinter"
            && unknown[0]["count"] == 2
            && unknown[0]["guess"].as_str().unwrap().starts_with("b l"),
        "{unknown}"
    );
    assert!(unknown[1]["word"] == "[noise]" && unknown[1].get("guess") == Some(&Value::Null), "{unknown}");
    let recording = work.json(&format!("out/{}.json", clip.id));
    let statuses: Vec<_> = recording["utterances"][0]["words"]
        .as_array()
        .unwrap()
        .iter()
        .rev()
        .take(4)
        .map(|word| &word["status"])
        .collect();
    assert_eq!(statuses, ["unknown", "guessed", "guessed", "known"]);
    assert_eq!(work.list(""), ["out"]);
}

/// Two speakers, one after the other, and where the second starts.
fn dialogue(work: &Work) -> ([Clip; 2], [f64; 3]) {
    let clips = [Clip::first(), Clip::all().last().unwrap()];
    let [first, second] = [0, 1].map(|index| clips[index].samples(16_000));
    work.wav("corpus/talk.wav", 16_000, &[&first[..], &second].concat());
    (clips, [0, first.len(), first.len() + second.len()].map(|samples| samples as f64 / 16_000.0))
}

#[test]
fn a_textgrid_gives_speakers_keeps_its_tiers_and_is_never_overwritten() {
    let work = Work::new();
    let (clips, edges) = dialogue(&work);
    let tier = |name: &str, at: usize, text: String| {
        Tier::covering(name, 0.0, edges[2], [Interval { start: edges[at], end: edges[at + 1], text }])
    };
    let tiers =
        vec![tier("Ann", 0, clips[0].text()), tier("Bo", 1, clips[1].text()), tier("notes", 0, "a \"remark\"".into())];
    TextGrid { start: 0.0, end: edges[2], tiers }.write(work.path("corpus/talk.TextGrid")).unwrap();
    let before = work.read("corpus/talk.TextGrid");
    for _ in 0..2 {
        work.run("align corpus --model MODEL -o corpus/. --format textgrid,json").expect(0);
        assert_eq!(work.read("corpus/talk.TextGrid"), before);
    }
    let grid = read_covering(&work, "corpus/talk.aligned.TextGrid", edges[2]);
    let names: Vec<_> = grid.tiers.iter().map(|tier| tier.name.as_str()).collect();
    assert_eq!(names, ["Ann - words", "Ann - phones", "Bo - words", "Bo - phones", "Ann", "Bo", "notes"]);
    assert_eq!(labels(&grid.tiers[6]), ["a \"remark\""]);
    let mut truth = clips[0].true_words();
    truth.extend(clips[1].true_words().iter().map(|word| word.map(|time| time + edges[1])));
    assert!(share_within(0.04, &word_times(&work.json("corpus/talk.json")), &truth) > 0.85);
}

#[test]
fn a_data_directory_may_have_segments_and_odd_ids_but_runs_commands_only_when_allowed() {
    let work = Work::new();
    let (clips, edges) = dialogue(&work);
    work.write("data/wav.scp", "../up cat corpus/talk.wav |\n");
    work.write("data/segments", format!("z ../up 0 {0}\na ../up {0} -1\nlate ../up 900 901\n", edges[1]));
    work.write("data/text", format!("z {}\na {}\nlate the\nlost the\n", clips[0].text(), clips[1].text()));
    work.run("align data --model MODEL -o out").fails_with(1, "--allow-commands");
    let summary =
        work.run("align data --model MODEL -o out --allow-commands --format ctm,textgrid --json").expect(3).json();
    assert!(summary["skipped"][0]["id"] == "late" && summary["skipped"][1]["id"] == "lost", "{summary}");
    assert_eq!(work.list("out"), ["%2E.%2Fup.TextGrid", "phones.ctm", "report.json", "words.ctm"]);
    let text = work.read("out/words.ctm");
    let rows = io_formats::ctm::parse(&text).unwrap();
    let second: Vec<_> =
        rows.iter().filter(|row| row.key == "a").map(|row| [row.start, row.start + row.duration]).collect();
    assert!(share_within(0.04, &second, &clips[1].true_words()) > 0.8);
}

#[test]
fn a_damaged_model_or_a_foreign_lexicon_is_refused() {
    let work = Work::new();
    let model = std::fs::read(&*crate::MODEL).unwrap();
    work.write("cut.senone", &model[..model.len() / 2]);
    work.run("align @test --model cut.senone -o out").fails_with(1, "cut off or damaged");
    work.write("new.senone", [&model[..8], &[99], &model[9..]].concat());
    work.run("align @test --model new.senone -o out").fails_with(1, "format version 99");
    work.write("ipa.txt", "the\tð ə\n");
    work.run("align @test --model MODEL --lexicon ipa.txt -o out").fails_with(1, "another phone set");
}

#[test]
fn the_summary_says_what_was_chosen_and_flags_overrule_it() {
    let work = Work::new();
    let clips = [Clip::first(), Clip::all().last().unwrap()];
    let [left, right] = [0, 1].map(|index| clips[index].samples(16_000));
    work.stereo_wav("corpus/call.wav", 16_000, [&left, &right]);
    let end = left.len().max(right.len()) as f64 / 16_000.0;
    let tier = |name: &str, text: String| Tier::covering(name, 0.0, end, [Interval { start: 0.0, end, text }]);
    let tiers = vec![
        tier("spare", String::new()),
        tier("Ann", clips[0].text()),
        tier("Bo", clips[1].text()),
        tier("translation", "ganz etwas anderes".into()),
    ];
    TextGrid { start: 0.0, end, tiers }.write(work.path("corpus/call.TextGrid")).unwrap();
    let align = |flags: &str| work.run(format!("align corpus -m MODEL -o out --format json {flags}").trim()).expect(0);
    let assert_aligned = |truth: Vec<[f64; 2]>| {
        assert!(share_within(0.04, &word_times(&work.json("out/call.json")), &truth) > 0.85);
    };

    let line =
        r#"Took the tiers "Ann", "Bo" as speakers, and not "translation"; channel 0 for "Ann"; channel 1 for "Bo"."#;
    let summary = align("").stdout;
    assert!(summary.contains(line), "{summary}");
    assert_aligned([clips[0].true_words(), clips[1].true_words()].concat());

    assert_eq!(align("--tiers bo --channel right --json").json()["choices"]["channels"], json!({"1": ["Bo"]}));
    assert_aligned(clips[1].true_words());
    work.run("align corpus -m MODEL -o out --tiers Cy")
        .fails_with(1, r#"no TextGrid or ELAN file with a tier "Cy"; the tiers are "Ann""#);

    work.write("corpus/call.lab", clips[0].text());
    let summary = align("--channel 0").stdout;
    assert!(
        summary.contains("Took the .lab as the transcript of 1 recording that has several; channel 0."),
        "{summary}"
    );
    assert_aligned(clips[0].true_words());
}

#[test]
fn a_data_directory_or_a_kaldi_model_gets_channel_0() {
    let work = Work::new();
    let [left, right] =
        [Clip::first(), Clip::all().last().unwrap()].map(|clip| clip.samples(16_000)[..24_000].to_vec());
    work.stereo_wav("both/a.wav", 16_000, [&left, &right]);
    work.wav("left/a.wav", 16_000, &left);
    work.wav("right/a.wav", 16_000, &right);
    work.write("data/wav.scp", "a both/a.wav\n");
    work.write("plain.conf", "--dither=0\n");
    work.write("right.conf", "--dither=0\n--channel=1\n");
    work.run("export MODEL -o exp").expect(0);
    work.write("exp.conf", work.read("exp/mfcc.conf") + "--channel=1\n");
    let features = |words: &str| work.run(&format!("features {words} -o ark,t:-")).expect(0).stdout;
    for (stereo, mono) in [
        ("data", "left"),
        ("data --channel 1", "right"),
        ("data --channel mix", "both"),
        ("data --mfcc-config right.conf", "right --mfcc-config plain.conf"),
        ("both -m exp", "left -m exp"),
        ("data -m exp --mfcc-config exp.conf", "right -m exp"),
    ] {
        assert!(features(stereo) == features(mono), "{stereo}");
    }
    assert!(features("both") != features("left"));
}

#[test]
fn a_long_name_or_a_segment_past_the_end_does_not_stop_the_run() {
    let (work, clip) = (Work::new(), Clip::first());
    let name = format!("corpus/{}", "n".repeat(248));
    work.wav(&format!("{name}.wav"), 16_000, &clip.samples(16_000));
    work.write(&format!("{name}.lab"), clip.text());
    work.run("align corpus -m MODEL -o out").expect(0);
    let report = work.json("out/report.json");
    let end = clip.samples(16_000).len() as f64 / 16_000.0;
    read_covering(&work, report["renamed"][0].as_str().unwrap(), end);

    work.write("data/wav.scp", format!("a {name}.wav\n"));
    work.write("data/segments", format!("near a 0 {}\nfar a 0 400\n", end + 0.4));
    work.write("data/text", format!("near {0}\nfar {0}\n", clip.text()));
    let summary = work.run("align data -m MODEL -o out --json").expect(3).json();
    assert_eq!((&summary["aligned"], &summary["skipped"][0]["id"]), (&json!(1), &json!("far")));
    assert!(summary["skipped"][0]["reason"].as_str().unwrap().starts_with("it ends at 400 s"), "{summary}");
}

#[test]
fn a_line_that_is_not_text_costs_only_its_own_entry() {
    let work = Work::new();
    work.corpus("corpus", 3);
    let lexicon = std::fs::read(demo("lexicon.txt")).unwrap();
    work.write("latin.txt", [b"d\xe9j\xe0 d ey zh aa\n", &lexicon[..]].concat());
    let model = std::fs::read_to_string(demo("lm.arpa")).unwrap();
    let (header, ngrams) = model.split_once("\\1-grams:\n").unwrap();
    work.write("latin.arpa", [header.as_bytes(), b"\\1-grams:\n-5 d\xe9j\xe0\n", ngrams.as_bytes()].concat());
    for (line, file) in [
        ("train corpus --lexicon latin.txt -o new.senone", "latin.txt, line 1: "),
        ("align corpus -m MODEL --lexicon latin.txt -o aligned", "latin.txt, line 1: "),
        ("decode corpus -m MODEL --lm latin.arpa -o decoded", "latin.arpa, line "),
    ] {
        let notes = work.run(line).expect(0).stderr;
        assert!(notes.contains(file) && notes.contains("is not UTF-8 text and is left out"), "{line}: {notes}");
    }
    work.write("empty.txt", "\n");
    work.run("align corpus -m MODEL --lexicon empty.txt -o none").fails_with(1, "empty.txt: the lexicon has no entry");
}

#[test]
fn recordings_in_an_archive_are_those_of_their_files() {
    let work = Work::new();
    for (name, step) in [("a", 0.1), ("b", 0.3)] {
        let tone: Vec<f32> = (0..8000).map(|time| 3000.0 * (step * time as f32).sin()).collect();
        work.wav(&format!("{name}.wav"), 16_000, &tone);
    }
    work.write("files/wav.scp", "a a.wav\nb b.wav\n");
    work.write("whole/wav.scp", "b wav.ark\n");
    work.write("packed/utt2spk", "a a\nb b\n");
    work.run("copy scp:files/wav.scp ark,scp:wav.ark,packed/wav.scp").expect(0);
    let features = |folder: &str| work.run(&format!("features {folder} -o ark,t:-")).expect(0).stdout;
    assert!(features("packed") == features("files") && features("packed").contains("b  ["));
    let refused = work.run("features whole -o none.ark");
    assert!(format!("{}{}", refused.stdout, refused.stderr).contains("archive, named with no offset"));
}

#[test]
fn a_file_that_makes_the_decoder_panic_gets_only_our_message() {
    let work = Work::new();
    let mut bytes = include_bytes!("../../../speech/frontend/tests/frontend/data/fragmented.m4a").to_vec();
    let header = bytes.windows(4).position(|name| name == b"tfhd").unwrap();
    // The top byte of the fragment's offset.
    bytes[header + 12] = 0xff;
    work.write("damaged.m4a", bytes);
    let ran = work.run("features damaged.m4a -o feats.ark");
    assert!(!ran.stderr.contains("panicked"), "{}", ran.stderr);
    ran.fails_with(1, "the audio is damaged");
}
