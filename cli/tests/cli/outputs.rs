//! Nothing is lost, and nothing stale passes for new, whichever command writes.

use crate::{Clip, MOST_WORD_ERRORS, Work, number};
use serde_json::json;
use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

/// A work folder whose corpus `c` has the recordings `s/a` and `s/b`.
fn with_corpus() -> Work {
    let work = Work::new();
    for (clip, name) in Clip::all().zip(["a", "b"]) {
        work.wav(&format!("c/s/{name}.wav"), 16_000, &clip.samples(16_000));
        work.write(&format!("c/s/{name}.lab"), clip.text());
    }
    work
}

/// The content of every file under a folder.
fn contents(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let mut files = BTreeMap::new();
    for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        match fs::read(&path) {
            Ok(bytes) => drop(files.insert(path, bytes)),
            Err(_) => files.extend(contents(&path)),
        }
    }
    files
}

#[test]
fn corrected_results_are_kept_until_overwriting_is_asked_for() {
    let work = with_corpus();
    let align = |flags: &str| work.run(format!("align c -m MODEL -o out {flags}").trim()).expect(0);
    align("");
    let fresh = work.read("out/s/a.TextGrid");
    let corrected = fresh.replacen("text = \"\"", "text = \"breath\"", 1);
    work.write("out/s/a.TextGrid", &corrected);
    assert!(align("").stdout.contains("out/s/a.aligned.TextGrid"));
    assert_eq!([work.read("out/s/a.TextGrid"), work.read("out/s/a.aligned.TextGrid")], [&*corrected, &*fresh]);

    work.write("out/s/a.aligned.TextGrid", &corrected);
    assert_eq!(align("--json").json()["renamed"], json!(["out/s/a.aligned-2.TextGrid"]));
    align("--overwrite");
    assert_eq!(work.list("out/s"), ["a.TextGrid", "a.aligned.TextGrid", "b.TextGrid"]);
    assert_eq!([work.read("out/s/a.TextGrid"), work.read("out/s/a.aligned.TextGrid")], [fresh, corrected]);
}

#[test]
fn files_that_senone_has_no_record_of_are_kept() {
    let work = with_corpus();
    let names = ["phones.ctm", "report.html", "report.json", "report_files/tiers-0.js", "s/a.json", "ali.ark", "text"];
    for name in names {
        work.write(&format!("out/{name}"), "a precious\n");
    }
    for _ in 0..2 {
        let summary = work.run("align c -m MODEL -o out --format ctm,html,json --json").expect(0).json();
        let renamed = ["out/phones.new.ctm", "out/report.new.html", "out/report.new.json", "out/s/a.aligned.json"];
        assert_eq!((&summary["renamed"], &summary["report"]), (&json!(renamed), &json!("out/report.new.json")));
        assert_eq!(summary["kept"], json!(["out/ali.ark", "out/text"]));
    }
    assert!(work.path("out/report.new_files/tiers-0.js").exists());

    work.run("decode c -m MODEL --lm @lm.arpa -o out").expect(0);
    assert!(number(&work.run("wer c out --json").expect(0).json()["wer"]) < 2.0 * MOST_WORD_ERRORS);
    assert!(!work.path("out/report.new_files").exists());
    for name in names {
        assert_eq!(work.read(&format!("out/{name}")), "a precious\n");
    }
}

#[test]
fn results_in_the_corpus_are_renewed_and_its_own_files_never_replaced() {
    let work = with_corpus();
    work.run("align c -m MODEL -o c").expect(0);
    work.write("c/s/a.lab", Clip::first().text() + " yellow");
    work.run("align c -m MODEL -o c").expect(0);
    assert!(work.read("c/s/a.TextGrid").contains("yellow"));

    let transcript = work.read("c/s/b.TextGrid");
    fs::remove_file(work.path("c/s/b.lab")).unwrap();
    for _ in 0..2 {
        work.run("align c -m MODEL -o c --overwrite").expect(0);
    }
    assert_eq!(work.list("c/s"), ["a.TextGrid", "a.lab", "a.wav", "b.TextGrid", "b.aligned.TextGrid", "b.wav"]);
    assert_eq!(work.read("c/s/b.TextGrid"), transcript);
}

#[test]
fn results_stay_for_as_long_as_they_hold() {
    let work = with_corpus();
    work.run("align c -m MODEL -o out --format textgrid,ctm,html").expect(0);
    work.run("align c -m MODEL -o out --format json").expect(0);
    assert_eq!(work.list("out"), ["phones.ctm", "report.html", "report.json", "report_files", "s", "words.ctm"]);
    assert_eq!(work.list("out/s"), ["a.TextGrid", "a.json", "b.TextGrid", "b.json"]);

    work.write("c/s/b.lab", "");
    work.write("out/s/b.json", "edited");
    let summary = work.run("align c -m MODEL -o out --format json --json").expect(3).json();
    assert_eq!(work.list("out"), ["report.json", "s"]);
    assert_eq!(work.list("out/s"), ["a.json", "b.json"], "without b, the speaker's mean and so a's times are others");
    assert_eq!(summary["kept"], json!(["out/s/b.json"]));

    work.run("align @test/awb3/awb3_1.ogg -m MODEL -o out --format ctm").expect(0);
    work.write("c/s/a.wav", "damaged");
    let summary = work.run("decode c -m MODEL --lm @lm.arpa -o out --json").expect(3).json();
    assert_eq!(summary["removed"], json!(["out/phones.ctm"]));
    assert_eq!(work.list("out/s"), ["a.json", "b.json"]);
    work.run("align c -m MODEL -o out").expect(3);
    assert_eq!(work.list("out/s"), ["b.json"]);
}

#[test]
fn the_result_of_a_recording_that_has_left_the_corpus_is_named() {
    let work = with_corpus();
    for extension in ["wav", "lab"] {
        fs::rename(work.path(format!("c/s/b.{extension}")), work.path(format!("c/s/é.{extension}"))).unwrap();
    }
    work.run("align c -m MODEL -o out").expect(0);
    for extension in ["wav", "lab"] {
        fs::remove_file(work.path(format!("c/s/é.{extension}"))).unwrap();
    }
    assert_eq!(work.run("align c -m MODEL -o out --json").expect(0).json()["kept"], json!(["out/s/é.TextGrid"]));
}

#[test]
fn shards_share_a_folder_and_retire_those_of_a_larger_array() {
    let work = Work::new();
    for count in [3, 2] {
        let command =
            |part| work.command(&format!("align @test -m MODEL -o out --format ctm,json --shard {part}/{count}"));
        let running: Vec<_> =
            (1..=count).map(|part| command(part).stdout(std::process::Stdio::null()).spawn().unwrap()).collect();
        for mut shard in running {
            assert!(shard.wait().unwrap().success());
        }
    }
    let tables: Vec<_> = work.list("out").into_iter().filter(|name| name.contains('.')).collect();
    assert_eq!(
        tables,
        ["phones.1.ctm", "phones.2.ctm", "report.1.json", "report.2.json", "words.1.ctm", "words.2.ctm"]
    );
    assert_eq!(work.list("out/awb3"), ["awb3_1.json", "awb3_2.json", "awb3_3.json"]);
}

#[test]
fn what_was_recognised_is_not_taken_for_the_reference() {
    let work = with_corpus();
    work.run("decode c/s -m MODEL --lm @lm.arpa -o c").expect(0);
    work.write("c/s/a.lab", "nothing of the kind");
    assert!(number(&work.run("wer c c/text --json").expect(0).json()["wer"]) > 30.0);

    work.write("ref/text", "a nothing of\nb the kind\n");
    work.run("decode c -m MODEL --lm @lm.arpa -o ref").expect(0);
    assert!(number(&work.run("wer ref ref --json").expect(0).json()["wer"]) > 100.0);
}

#[test]
#[cfg(unix)]
fn an_output_that_is_an_input_is_refused_before_any_work() {
    let work = with_corpus();
    fs::copy(&*crate::MODEL, work.path("m")).unwrap();
    work.run("export m -o exp").expect(0);
    work.run("features c -m m --raw -o ark,scp:f.ark,f.scp").expect(0);
    work.write("data/feats.scp", work.read("f.scp"));
    work.write("data/text", "a the\nb the\n");
    work.write("t.csv", "x\n1\n2\n4\n3\n");
    work.run("hmm fit t.csv --states 1 -o hmm.json").expect(0);
    work.run("decode c -m m --lm @lm.arpa --save-graph g -o out").expect(0);
    fs::hard_link(work.path("c/s/a.wav"), work.path("hard")).unwrap();
    std::os::unix::fs::symlink("c/s", work.path("soft")).unwrap();
    let before = contents(&work.path(""));
    for line in [
        "features c/s/a.wav -o c/s/a.wav",
        "features c/s/a.wav -o c/s/a.lab",
        "features c -o ark,scp:new.ark,hard",
        "features c -m m -o ./m",
        "features c -m exp -o exp/final.mdl",
        "features data -o f.ark",
        "train c --lexicon @lexicon.txt -o soft/a.wav",
        "train c --lexicon @lexicon.txt -o c/s/b.lab --overwrite",
        "train c --lang exp/lang -o exp/lang/L.fst",
        "train data --from m -o data/text",
        "decode c -m m --graph g --save-graph g -o out",
        "export exp -o exp --overwrite",
        "copy scp:f.scp ark:f.ark",
        "hmm fit t.csv --init hmm.json -o hmm.json",
    ] {
        let ran = work.run(line);
        assert!(!ran.stderr.contains("reading audio"), "{line}");
        ran.fails_with(2, "would replace an input");
    }
    work.run("copy ark:f.ark ark,scp:f.ark,./f.ark").fails_with(2, "cannot both be");
    assert!(contents(&work.path("")) == before);
    for _ in 0..2 {
        work.run("features c -m exp -o exp/feats.ark").expect(0);
    }
}

#[test]
fn a_training_report_or_a_graph_replaces_only_an_earlier_one() {
    let work = with_corpus();
    work.write("c/s/b.lab", "");
    work.write("m.report.json", "precious");
    work.write("g/graph.senone", "precious");
    let summary = work.run("train c --lexicon @lexicon.txt -o m --json").expect(3).json();
    assert_eq!(work.json(summary["report"].as_str().unwrap())["skipped"][0]["id"], "b");
    work.run("decode c -m MODEL --lm @lm.arpa --save-graph g -o out").fails_with(1, "--overwrite");
    assert_eq!([work.read("m.report.json"), work.read("g/graph.senone")], ["precious"; 2]);
}

#[test]
#[cfg(unix)]
fn a_killed_writer_leaves_nothing_once_the_command_has_run_again() {
    use std::io::Write;
    let work = Work::new();
    let mut child = work.command("copy ark:- ark:out.ark").stdin(std::process::Stdio::piped()).spawn().unwrap();
    // A pipe holds far less than this, so the copy is under way when the last of it has been taken.
    let entries: String = (0..400_000).map(|key| format!("u{key} [ 1.5 2.5 ]\n")).collect();
    child.stdin.as_mut().unwrap().write_all(entries.as_bytes()).unwrap();
    child.kill().unwrap();
    child.wait().unwrap();
    assert!(!work.path("out.ark").exists());
    work.write("in.ark", "one [ 1.5 ]\n");
    work.run("copy ark:in.ark ark:out.ark").expect(0);
    assert_eq!(work.list(""), ["in.ark", "out.ark"]);
}

#[test]
fn a_dash_is_not_taken_for_the_name_of_an_output() {
    let work = with_corpus();
    let commands = ["align c", "decode c --lm @lm.arpa", "lm c", "adapt c", "train c --units letters", "export MODEL"];
    for command in commands {
        work.run(&format!("{command} -o -")).fails_with(2, "standard output");
    }
}
