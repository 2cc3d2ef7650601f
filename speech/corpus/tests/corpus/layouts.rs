//! Corpora with manifests, and transcripts in other programs' formats.

use crate::{Folder, tier};
use io_formats::elan::Document;
use senone_corpus::{Corpus, ReadOptions};

/// Each utterance as `id by speaker: text`.
fn lines(corpus: &Corpus) -> Vec<String> {
    let line =
        |it: &senone_corpus::Utterance| format!("{} by {}: {}", it.id, corpus.speakers[it.speaker], it.text.trim());
    corpus.utterances.iter().map(line).collect()
}

fn with_clips(names: &[&str]) -> Folder {
    let folder = Folder::new();
    names.iter().for_each(|name| folder.clip(name));
    folder
}

fn read(folder: &Folder, name: &str) -> Corpus {
    Corpus::read(&folder.path(name), &ReadOptions::default()).unwrap()
}

#[test]
fn ljspeech_gives_its_normalised_text_and_accounts_for_what_is_missing() {
    let folder = with_clips(&["wavs/LJ1.wav", "wavs/LJ2.wav", "wavs/LJ3.wav", "wavs/LJ5.wav"]);
    folder.put(
        "metadata.csv",
        "LJ1|\"In 1455, he|\"In fourteen fifty-five, he\r\nLJ2|said so.\"\r\n\r\nLJ4|gone|gone\r\n",
    );
    folder.put("wavs/LJ5.lab", "its own");
    let listed = ["LJ1 by wavs: \"In fourteen fifty-five, he", "LJ2 by wavs: said so.\""];
    let corpus = folder.read();
    assert_eq!(lines(&corpus), [listed[0], listed[1], "LJ5 by wavs: its own"]);
    assert_eq!(folder.files(&corpus.skipped), ["metadata.csv", "wavs/LJ3.wav"]);
    assert!(corpus.skipped[0].reason.starts_with("line 4: its audio \"LJ4\""), "{:?}", corpus.skipped);
    assert!(corpus.inputs.contains(&folder.path("metadata.csv")));
    assert_eq!(lines(&read(&folder, "metadata.csv")), listed);
    assert_eq!(folder.read_with(&ReadOptions { untranscribed: true, ..Default::default() }).utterances.len(), 4);
}

#[test]
fn tables_of_any_dialect_give_the_same_corpus() {
    let folder = with_clips(&["wavs/a.wav", "wavs/b.wav"]);
    let tables = [
        "a|7|Yes, \"I\" do\nb|7|Nothing of the kind",
        "wavs/a.wav|Yes, \"I\" do|7\nwavs\\b.wav|Nothing of the kind|7",
        "audio_file|text|speaker_name\nwavs/a.wav|Yes, \"I\" do|7\nwavs/b.wav|Nothing of the kind|7",
        "\u{feff}file_name,transcription,speaker\nwavs/a.wav,\"Yes, \"\"I\"\" do\",7\n,,\nwavs/b.wav,Nothing of the kind,7",
        "My corpus\n\nID;Speaker ID;Text\na;7;Yes, \"I\" do\nb;7;Nothing of the kind",
        "client_id\tpath\tsentence\n7\ta.mp3\t\"Yes, \"\"I\"\" do\"\n7\tb.mp3\tNothing of the kind",
        r#"{"audio_filepath": "wavs/a.wav", "duration": 0.05, "text": "Yes, \"I\" do", "speaker": 7, "snr": NaN}
           {"audio": {"path": "wavs/b.wav"}, "sentence": "Nothing of the kind", "speaker_id": "7"}"#,
        r#"[{"wav": "a", "txt": "Yes, \"I\" do", "spk": 7}, {"wav": "b", "txt": "Nothing of the kind", "spk": 7}]"#,
    ];
    for table in tables {
        let name = if table.starts_with(['{', '[']) { "train.json" } else { "list.csv" };
        folder.put(name, table);
        for corpus in [folder.read(), read(&folder, name)] {
            assert_eq!(lines(&corpus), ["a by 7: Yes, \"I\" do", "b by 7: Nothing of the kind"], "{table}");
            assert!(corpus.skipped.is_empty() && corpus.unused.is_empty() && corpus.utterances[0].span.end.is_none());
        }
        std::fs::remove_file(folder.path(name)).unwrap();
    }
    for table in ["a\tYes, I do\nb\tNo", "a;Yes, I do\r\nb;No", "a,\"Yes, I do\"\nb,No"] {
        folder.put("list.csv", table);
        assert_eq!(Vec::from_iter(read(&folder, "list.csv").texts()), ["Yes, I do", "No"]);
    }
    folder.put("speakers.csv", "file,gender\nwavs/a.wav,female");
    assert_eq!(folder.files(&folder.read().skipped), ["wavs/a.wav", "wavs/b.wav"]);
    let error = Corpus::read(&folder.path("speakers.csv"), &ReadOptions::default()).unwrap_err();
    assert!(error.to_string().contains("lists no audio with its text"), "{error}");
}

#[test]
fn a_librispeech_reader_is_one_speaker_through_all_chapters() {
    let folder = with_clips(&["dev/19/1/19-1-0000.wav", "dev/19/2/19-2-0000.wav", "dev/26/1/26-1-0000.wav"]);
    for chapter in ["19/1/19-1", "19/2/19-2", "26/1/26-1"] {
        folder.put(format!("dev/{chapter}.trans.txt"), format!("{}-0000 CHAPTER ONE\n", &chapter[5..]));
    }
    let corpus = folder.read();
    assert_eq!(
        lines(&corpus),
        ["19-1-0000 by 19", "19-2-0000 by 19", "26-1-0000 by 26"].map(|it| format!("{it}: CHAPTER ONE"))
    );
    assert!(corpus.skipped.is_empty() && corpus.unused.is_empty());
}

#[test]
fn common_voice_gives_its_validated_clips_or_the_list_that_is_named() {
    let folder = with_clips(&["clips/a.mp3", "clips/b.mp3", "clips/c.mp3"]);
    let rows = ["ann\ta.mp3\t1\t\"Go, she said.\t2\n", "bo\tb.mp3\t2\tStay.\t2\n", "cy\tc.mp3\t3\tMumbled.\t0\n"];
    for (name, rows) in [("validated", &rows[..2]), ("test", &rows[1..2]), ("invalidated", &rows[2..]), ("dev", &[])] {
        folder
            .put(format!("{name}.tsv"), format!("client_id\tpath\tsentence_id\tsentence\tup_votes\n{}", rows.concat()));
    }
    folder.put("clip_durations.tsv", "clip\tduration[ms]\na.mp3\t100\n");
    let corpus = folder.read();
    assert_eq!(lines(&corpus), ["a by ann: \"Go, she said.", "b by bo: Stay."]);
    assert_eq!(
        (corpus.skipped.len(), folder.files(&corpus.unused)),
        (0, vec!["test.tsv".into(), "clips/c.mp3".into()])
    );
    assert_eq!(lines(&read(&folder, "test.tsv")), ["b by bo: Stay."]);
    assert_eq!(senone_corpus::wer::read_references(&folder.path("test.tsv")).unwrap()["b"], "Stay.");
}

#[test]
fn a_manifest_may_cut_audio_that_lies_elsewhere_and_a_bad_line_stops_no_other() {
    let folder = with_clips(&["audio/x/a.wav", "audio/y/a.wav"]);
    let lines_of_file = [
        r#"{"audio_filepath": "../audio/x/a.wav", "offset": 1.5, "duration": 2, "text": "one"}"#.into(),
        r#"{"audio_filepath": "../audio/x/a.wav", "offset": 4, "duration": 1, "text": "two"}"#.into(),
        r#"{"audio_filepath": "../audio/x/a.wav", "offset": 4, "duration": 1, "text": "too"}"#.into(),
        r#"{"audio_filepath": "cut off"#.into(),
        serde_json::json!({"audio_filepath": folder.path("audio/y/a.wav"), "text": "three"}).to_string(),
    ];
    folder.put("lists/manifest.json", lines_of_file.join("\n"));
    for corpus in [read(&folder, "lists/manifest.json"), read(&folder, "lists")] {
        assert_eq!(lines(&corpus), ["x-a-0001 by x-a: one", "x-a-0002 by x-a: two", "y-a by y-a: three"]);
        assert_eq!(corpus.utterances[0].times(9.0), (1.5, 3.5));
        assert_eq!(Vec::from_iter(corpus.recordings.iter().map(|it| it.name.to_str().unwrap())), ["x/a", "y/a"]);
        assert_eq!(Vec::from_iter(corpus.skipped.iter().map(|it| &it.reason[..6])), ["line 3", "line 4"]);
    }
}

#[test]
fn whispers_json_is_read_from_each_of_its_programs() {
    let files: [&[u8]; 7] = [
        br#"{"text": " Hello there. Bye now.", "segments": [{"start": 0, "end": 2, "text": " Hello there.", "tokens": [1]},
            {"start": 2, "end": 3, "text": " Bye now.", "avg_logprob": -Infinity}], "language": "en"}"#,
        br#"{"segments": [{"start": 0, "end": 2, "text": "Hello there.", "speaker": "SPEAKER_00", "words": [{"word": "NaN\"", "start": NaN}]},
            {"start": NaN, "end": NaN, "text": "Bye now."}], "word_segments": []}"#,
        b"{\"transcription\": [{\"offsets\": {\"from\": 0, \"to\": 2000}, \"text\": \" Hello there. Bye now.\", \"tokens\": [{\"text\": \"\xe4\"}]}]}",
        br#"{"transcription": [{"text": ""}, {"text": " Hel"}, {"text": "lo"}, {"text": " there."}, {"text": " Bye"}, {"text": " now."}]}"#,
        br#"{"text": "Hello there. Bye now.", "words": [{"word": "Hello", "start": 0, "end": 0.4}]}"#,
        br#"{"text": "", "chunks": [{"timestamp": [0, 2], "text": " Hello there."}, {"timestamp": [2, null], "text": " Bye now."}]}"#,
        br#"{"text": "Hello there. Bye now."}"#,
    ];
    let folder = with_clips(&["a.wav"]);
    for file in files {
        folder.put("a.wav.json", file);
        assert_eq!(
            lines(&folder.read())[0].replace('\n', " "),
            "a by : Hello there. Bye now.",
            "{}",
            file.escape_ascii()
        );
    }
    folder.put("a.wav.json", r#"{"rate": 16000}"#);
    assert!(folder.read().skipped[0].reason.starts_with("no transcript"));
    folder.put("a.wav.json", "{\"segments\":\n[");
    assert!(folder.read().skipped[0].reason.contains("a.wav.json, line 2: this is not JSON"));
}

#[test]
fn subtitles_are_found_beside_their_audio_and_two_languages_are_not_guessed_between() {
    let folder = with_clips(&["a.wav", "b.wav", "c.wav", "d.wav", "e.wav"]);
    let srt = "1\n00:00:01,000 --> 00:00:02,000\n- <i>Hello.</i>\n- ANN: Hi.\n";
    let utf16: Vec<_> = format!("\u{feff}{srt}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for name in ["a.SRT", "b.en-GB.vtt", "c.en.srt", "c.de.srt", "d.srt", "e.txt", "orphan.srt"] {
        folder.put(name, &utf16);
    }
    folder.put("d.txt", "corrected");
    let corpus = folder.read();
    assert_eq!(
        Vec::from_iter(corpus.texts()),
        ["Hello.\nANN: Hi.\n", "Hello.\nANN: Hi.\n", "corrected", "Hello.\nANN: Hi.\n"]
    );
    assert!(corpus.skipped.len() == 1 && corpus.skipped[0].reason.contains("rename the right one to c.srt"));
    assert_eq!(folder.files(&corpus.unused), ["c.de.srt", "c.en.srt", "d.srt", "orphan.srt"]);
    assert_eq!(lines(&read(&folder, "b.wav")).len(), 1);
}

#[test]
fn an_elan_files_speech_is_told_from_its_numbering_and_translation() {
    let folder = with_clips(&["a.wav"]);
    let tiers = [("ref@A", "story.001"), ("tx@A", "les chats"), ("ft@A", "the cats")];
    let file =
        Document::default().with_tiers(&tiers.map(|(name, text)| tier(name, &[(1.0, 3.0, text)])), &Default::default());
    folder.put("a.eaf", file.replace("TIER_ID=\"tx@A\"", "TIER_ID=\"tx@A\" PARENT_REF=\"ref@A\""));
    let corpus = folder.read();
    assert_eq!((lines(&corpus), corpus.utterances[0].times(9.0)), (vec!["a by /tx@A: les chats".into()], (1.0, 3.0)));
    let named = |tier: &str| ReadOptions {
        tiers: vec![tier.into()],
        transcript: Some(folder.path("a.eaf")),
        ..Default::default()
    };
    assert_eq!(Corpus::read(&folder.path("a.wav"), &named("ft@A")).unwrap().utterances[0].text, "the cats");
    assert!(Corpus::read(&folder.path("a.wav"), &named("B")).unwrap_err().to_string().contains("\"tx@A\""));
}
