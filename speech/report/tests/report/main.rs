//! The report as files, and in a browser.

#[cfg(unix)]
mod browser;
#[cfg(unix)]
mod chromium;

use frontend::AudioSource;
use report::{Interval, Report, Skipped, UnknownWord, Utterance};
use serde_json::{Value, json};
use std::fs;
use std::path::Path;

const MARKUP: &str = "</script><!--<script><b id=\"bold\">'&amp;\\\u{2028}";

/// SPHERE at 8 kHz, which no browser plays.
fn sphere(samples: impl Iterator<Item = i16>) -> AudioSource {
    let header = format!("{:1024}", "NIST_1A\n   1024\nsample_rate -i 8000\nend_head\n");
    AudioSource::bytes(header.bytes().chain(samples.flat_map(i16::to_le_bytes)).collect::<Vec<_>>())
}

/// 25 s of silence, but for 2 kHz from 19.5 s to 20.5 s.
fn beep() -> AudioSource {
    let sample = |i: usize| if (156_000..164_000).contains(&i) { [0i16, 9000, 0, -9000][i % 4] } else { 0 };
    sphere((0..200_000).map(sample))
}

fn interval(start: f64, end: f64, label: &str, confidence: f32) -> Interval {
    Interval { start, end, label: label.into(), confidence: Some(confidence), flag: Some(label.into()) }
}

/// The worst utterance has markup wherever text can go.
fn write(folder: &Path, sound_hours: f64) {
    let plain = |id: &str, confidence, recording| Utterance {
        id: id.into(),
        end: 2.0,
        confidence,
        recording,
        ..Default::default()
    };
    let utterances = [
        plain("good", Some(0.9), 0),
        plain("lost", Some(0.5), 1),
        Utterance {
            speaker: MARKUP.into(),
            start: 0.25,
            end: 25.0,
            flags: vec![MARKUP.into()],
            words: vec![interval(1.0, 2.0, "hush", 1.0), interval(19.5, 20.5, MARKUP, 0.1)],
            phones: vec![interval(19.5, 20.0, "b", 0.1), interval(20.0, 20.5, "iː", f32::NAN)],
            ..plain(MARKUP, Some(0.6), 0)
        },
        plain("mute", Some(0.7), 2),
    ];
    let unknown_words = vec![UnknownWord { word: MARKUP.into(), count: 1, guess: Some(MARKUP.into()) }];
    let skipped = vec![Skipped { name: MARKUP.into(), reason: MARKUP.into() }];
    let audio = |recording| match recording {
        0 => Ok(beep()),
        1 => Ok(AudioSource::path(folder.join("gone.wav"))),
        _ => Err("it has no audio".into()),
    };
    Report { title: MARKUP.into(), unknown_words, skipped, sound_hours }
        .write(utterances, &audio, &folder.join("report.html"))
        .unwrap();
}

fn between(text: &str, before: &str, after: &str) -> Value {
    serde_json::from_str(text.split_once(before).unwrap().1.split_once(after).unwrap().0).unwrap()
}

fn index(folder: &Path) -> Value {
    between(&fs::read_to_string(folder.join("report.html")).unwrap(), "application/json\">", "</script>")
}

fn column(index: &Value, name: &str) -> Value {
    index["rows"].as_array().unwrap().iter().map(|row| row[name].clone()).collect()
}

#[test]
fn utterances_come_worst_first_and_text_stays_text() {
    let folder = tempfile::tempdir().unwrap();
    write(folder.path(), 1.0);
    let index = index(folder.path());
    assert_eq!(column(&index, "id"), json!([MARKUP, "lost", "mute", "good"]));
    assert_eq!(column(&index, "pieces"), json!([2, 0, 0, 1]));
    assert!(index["rows"][1]["unreadable"].as_str().unwrap().starts_with("cannot read the audio"));
    assert!(!fs::read_to_string(folder.path().join("report.html")).unwrap().contains("<!--"));
}

#[test]
fn sound_goes_to_the_worst_until_it_runs_out() {
    let folder = tempfile::tempdir().unwrap();
    write(folder.path(), 1.0 / 3600.0);
    assert_eq!(column(&index(folder.path()), "pieces"), json!([2, 0, 0, 0]));
    assert_eq!(fs::read_dir(folder.path().join("report_files")).unwrap().count(), 3);
}

#[test]
fn each_row_finds_its_tiers_among_many() {
    let folder = tempfile::tempdir().unwrap();
    let utterance = |n: usize| Utterance {
        id: n.to_string(),
        confidence: Some((n % 7) as f32 / 7.0),
        phones: vec![interval(0.0, 0.1, &n.to_string(), 1.0); 200],
        ..Default::default()
    };
    Report::default()
        .write((0..300).map(utterance), &|_| Err(String::new()), &folder.path().join("report.html"))
        .unwrap();
    let script = |n: usize| fs::read_to_string(folder.path().join(format!("report_files/tiers-{n}.js"))).ok();
    let shards: Vec<Value> = (0..).map_while(script).map(|script| between(&script, ",", ");\n")).collect();
    assert!(shards.len() > 1);
    for row in index(folder.path())["rows"].as_array().unwrap() {
        let [shard, place] = [0, 1].map(|i| row["tiers"][i].as_u64().unwrap() as usize);
        assert_eq!(shards[shard][place][1][0], json!([0, 100, row["id"], 1.0, row["id"]]));
    }
}

#[test]
fn a_new_report_keeps_no_speech_of_the_one_before() {
    let folder = tempfile::tempdir().unwrap();
    let files = folder.path().join("report_files");
    write(folder.path(), 1.0);
    fs::write(files.join("sound-of-mine.js"), "precious").unwrap();
    write(folder.path(), 0.0);
    let mut names: Vec<_> = fs::read_dir(files).unwrap().map(|entry| entry.unwrap().file_name()).collect();
    names.sort();
    assert_eq!(names, ["sound-of-mine.js", "tiers-0.js"]);
}
