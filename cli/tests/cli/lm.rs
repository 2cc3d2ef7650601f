//! `senone lm`, `decode --phrases`, and the words that a lexicon lacks.

use crate::{Clip, MOST_WORD_ERRORS, Work, demo, number};
use std::path::Path;
use std::process::Command;

/// The id and the words of each of the demo's test utterances.
fn test_set() -> Vec<(String, String)> {
    let text = std::fs::read_to_string(demo("test.txt")).unwrap();
    text.lines().map(|line| line.split_once(' ').unwrap()).map(|(id, words)| (id.into(), words.into())).collect()
}

/// The demo's test sentences, as prose has them.
fn typed_sentences() -> Vec<String> {
    test_set().iter().map(|(_, words)| format!("{}{}.", words[..1].to_uppercase(), &words[1..])).collect()
}

#[test]
fn a_model_of_typed_text_recognises_it_with_guesses_and_from_a_saved_graph() {
    let work = Work::new();
    work.write("prose.txt", typed_sentences().join(" "));
    let made = work.run("lm prose.txt @train --test @test -o words.arpa.gz --json").expect(0).json();
    assert!(number(&made["test"]["perplexity"]) < 10.0 && made["test"]["unknown_words"] == 0, "{made}");
    assert!(made["test"]["sentences"] == 12 && number(&made["sentences"]) > 12.0 + Clip::all().count() as f64);

    let lexicon = std::fs::read_to_string(demo("lexicon.txt")).unwrap();
    let is_kept = |line: &&str| !["silver", "basket"].iter().any(|word| line.to_lowercase().starts_with(word));
    work.write("small.txt", lexicon.lines().filter(is_kept).collect::<Vec<_>>().join("\n"));
    work.run("decode @test -m MODEL --lexicon small.txt --lm words.arpa.gz --save-graph graph -o built").expect(0);
    assert!(number(&work.run("wer @test built --json").expect(0).json()["wer"]) < MOST_WORD_ERRORS);
    let (text, report) = (work.read("built/text"), work.json("built/report.json"));
    for word in ["silver", "basket"] {
        assert!(text.contains(word) && report["guessed_words"].as_array().unwrap().contains(&word.into()), "{text}");
    }
    work.run("decode @test -m MODEL --lexicon small.txt --graph graph -o reused").expect(0);
    for name in ["text", "words.ctm", "report.json"] {
        assert_eq!(work.read(&format!("built/{name}")), work.read(&format!("reused/{name}")));
    }
}

#[test]
fn the_same_words_give_the_same_model_however_they_are_kept() {
    let work = Work::new();
    let model_of = |source: &str| {
        work.run(&format!("lm {source} --lexicon @lexicon.txt -o out.arpa")).expect(0);
        work.read("out.arpa")
    };
    let rows =
        |row: &dyn Fn(&str, &str) -> String| test_set().iter().map(|(id, words)| row(id, words)).collect::<String>();
    let plain = rows(&|_, words| format!("{words}\n"));
    work.write("plain.txt", &plain);
    let expected = model_of("plain.txt");

    io_formats::write_atomic(work.path("packed.gz"), |out| out.write_all(plain.as_bytes())).unwrap();
    work.write("windows.txt", format!("\u{feff}{}", plain.replace('\n', " \r\n\r\n")));
    work.write("marked.txt", rows(&|_, words| format!("<s> [noise] {words} </s>\n")));
    work.write("data/text", rows(&|id, words| format!("{} {words}\n", id.replace(char::is_numeric, "x"))));
    work.write("data/wav.scp", "one false |\n");
    work.write("list.csv", format!("path,text\n{}", rows(&|id, words| format!("{id}.wav,{words}\n"))));
    for (index, line) in plain.lines().enumerate() {
        work.write(&format!("books/{}/{index}.txt", index % 2), line);
    }
    let others = ["packed.gz", "windows.txt", "marked.txt", "data", "data/text", "list.csv", "books", "@test.txt"];
    for source in others.into_iter().chain(["plain.txt --threads 1"]) {
        assert_eq!(model_of(source), expected, "{source}");
    }

    let prose = typed_sentences().join(" ");
    let words: Vec<_> = prose.split(' ').collect();
    work.write("prose.txt", &prose);
    work.write("wrapped.txt", words.chunks(7).map(|line| line.join(" ") + "\n").collect::<String>());
    for source in ["prose.txt", "wrapped.txt"] {
        assert_eq!(model_of(source), expected, "{source}");
    }
}

#[test]
fn faults_are_explained_and_no_file_is_lost() {
    let work = Work::new();
    work.write("text.txt", "yes\nno\n");
    work.write("marks.txt", "...\n");
    work.write("latin.txt", b"yes\nn\xe9e\n");
    let lm = |rest: &str| work.run(&format!("lm --lexicon @lexicon.txt {rest}"));
    lm("marks.txt -o out.arpa").fails_with(1, "marks.txt: has no words");
    lm("text.txt --test marks.txt -o out.arpa").fails_with(1, "marks.txt: has no words");
    lm("latin.txt -o out.arpa").fails_with(1, "latin.txt, line 2");
    lm("absent.txt -o out.arpa").fails_with(1, "absent.txt");
    lm("text.txt --order 0 -o out.arpa").fails_with(1, "order");
    lm("text.txt --prune 2 -o out.arpa").fails_with(1, "not a count");
    lm("text.txt -o text.txt --overwrite").expect(2);
    lm("text.txt -o marks.txt").fails_with(1, "--overwrite");
    assert_eq!(work.list("."), ["latin.txt", "marks.txt", "text.txt"]);

    lm("@lm.arpa -o out.arpa").fails_with(1, "a language model already");

    work.run("decode @test -o out").fails_with(2, "senone lm");
    work.run("decode @test -m MODEL --phrases marks.txt -o out").fails_with(1, "no phrase");
    work.write("greek.txt", "yes\n\nναι\n");
    work.run("decode @test -m MODEL --phrases greek.txt -o out").fails_with(1, "greek.txt: line 3");
}

#[test]
fn an_utterance_is_one_of_the_phrases_as_typed_or_none() {
    let work = Work::new();
    let mut phrases = typed_sentences();
    phrases[0] = "“She carried a basket — of apples — to the village shop!”".into();
    phrases[9] = "The old man found 1 silver key, under the woodden bridge [sigh]".into();
    let absent = phrases.pop().unwrap();
    let rivals =
        ["The rain", "The rain had washed the dust from the leaves of the trees", "He left his keys by the door"];
    work.write("phrases.txt", phrases.join("\r\n") + "\r\n\r\n" + &rivals.join("\r\n"));
    phrases.push(String::new());
    let expected: String = test_set()
        .iter()
        .zip(&phrases)
        .map(|((id, _), phrase)| format!("{id} {phrase}").trim().to_owned() + "\n")
        .collect();

    let ran = work.run("decode @test --phrases phrases.txt --save-graph graph -o out").expect(0);
    assert_eq!(work.read("out/text"), expected);
    assert!(ran.stdout.contains("None of the phrases was heard in 1 utterance") && !expected.contains(&absent));
    assert_eq!(work.json("out/report.json")["guessed_words"], serde_json::json!(["woodden"]));
    work.run("decode @test --graph graph -o reused").expect(0);
    assert_eq!(work.read("reused/words.ctm"), work.read("out/words.ctm"));

    work.run("decode @test/slt3/slt3_3.ogg --phrases phrases.txt --forced-choice -o forced").expect(0);
    let forced = work.read("forced/text");
    assert!(work.read("phrases.txt").lines().any(|phrase| Some(phrase) == forced.trim().strip_prefix("slt3_3 ")));
    work.wav("quiet.wav", 16_000, &[0.0; 16_000]);
    work.run("decode quiet.wav --phrases phrases.txt -o quiet").expect(0);
    assert_eq!(work.read("quiet/text"), "quiet\n");
}

#[test]
#[ignore = "needs Kaldi"]
fn kaldi_reads_whole_and_pruned_models() {
    let work = Work::new();
    let kaldi = std::env::var("KALDI_BIN").expect("KALDI_BIN must name the folder of Kaldi's programs");
    for flags in ["--order 1", "--order 4", "--max-ngrams 1000", "--min-count 2 --max-words 50"] {
        work.run(&format!("lm @train {flags} -o words.arpa")).expect(0);
        let mut command = Command::new(Path::new(&kaldi).join("arpa2fst"));
        let output =
            command.current_dir(&work.0).args(["--disambig-symbol=#0", "words.arpa", "G.fst"]).output().unwrap();
        let log = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.success() && !log.contains("WARNING"), "{log}");
    }
}
