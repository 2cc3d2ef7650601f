//! Subtitles and ELAN files, in and out.

use crate::{Clip, Work, share_within};
use io_formats::subtitles::{Cue, Dialect, Subtitles};
use io_formats::textgrid::TextGrid;
use std::process::Command;

/// What could be taken for markup.
const AWKWARD: &str = "<i> & &amp; <laughs> a --> b \"é\"";

/// Joins clips into `talk.wav`, and returns a cue for each with its true times.
fn talk(work: &Work, clips: usize) -> Subtitles {
    let mut samples = Vec::new();
    let mut cues = Vec::new();
    for clip in Clip::all().take(clips) {
        let offset = samples.len() as f64 / 16_000.0;
        let words = clip.true_words();
        cues.push(Cue::new(offset + words[0][0], offset + words[words.len() - 1][1], "", &clip.text()));
        samples.extend(clip.samples(16_000));
    }
    work.wav("talk.wav", 16_000, &samples);
    Subtitles { cues, ..Subtitles::default() }
}

fn times(subtitles: &Subtitles) -> Vec<[f64; 2]> {
    subtitles.cues.iter().map(|cue| [cue.start, cue.end]).collect()
}

fn texts(subtitles: &Subtitles) -> Vec<String> {
    subtitles.cues.iter().map(Cue::text).collect()
}

#[track_caller]
fn output_of(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success() && output.stderr.is_empty(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn cues_are_retimed_however_far_off_they_were() {
    let work = Work::new();
    let truth = talk(&work, 16);
    let mut results = Vec::new();
    for (shift, stretch) in [(0.0, 1.0), (30.0, 1.04)] {
        let mut given = truth.clone();
        for cue in &mut given.cues {
            [cue.start, cue.end] = [cue.start, cue.end].map(|time| shift + stretch * time);
            cue.markup = format!("<i>{}</i>", cue.markup);
        }
        work.write("given.srt", given.to_text(Dialect::SubRip));
        work.run("align talk.wav --transcript given.srt --model MODEL -o out --format srt,textgrid").expect(0);
        results.push(work.read("out/talk.srt"));
    }
    let found = Subtitles::parse(&results[0]).unwrap();
    assert_eq!((&results[0], texts(&found)), (&results[1], texts(&truth)));
    assert!(results[0].contains("<i>") && share_within(0.1, &times(&found), &times(&truth)) > 0.9, "{}", results[0]);
}

#[test]
fn no_result_replaces_the_transcript_or_is_taken_for_it() {
    let work = Work::new();
    let mut given = talk(&work, 2);
    given.cues[0].markup.insert_str(0, "<v Ann>");
    work.write("talk.vtt", given.to_text(Dialect::WebVtt));
    let all = "--model MODEL -o . --format srt,vtt,eaf,json,textgrid --overwrite";
    work.run(&format!("align talk.wav --transcript talk.vtt {all}")).expect(0);
    let files = work.list(".");
    assert!(files.contains(&"talk.aligned.vtt".into()) && work.read("talk.vtt") == given.to_text(Dialect::WebVtt));
    assert_eq!(TextGrid::read(work.path("talk.TextGrid")).unwrap().tiers.last().unwrap().name, "Ann");

    given.cues[1].markup += " !!";
    work.write("talk.vtt", given.to_text(Dialect::WebVtt));
    work.run(&format!("align . {all}")).expect(0);
    assert!(work.list(".") == files && work.read("talk.srt").contains(" !!"), "{:?}", work.list("."));

    work.write("talk.srt", "1\n00:00:01,000 --> 00:0\nHello");
    work.run(&format!("align talk.wav --transcript talk.srt {all}")).fails_with(1, "talk.srt, line 2: expected times");
    work.run(&format!("align . --transcript talk.vtt {all}")).fails_with(1, "is for one audio file");
}

#[test]
#[ignore = "needs ffmpeg"]
fn ffmpeg_reads_our_subtitles_and_we_read_its() {
    let work = Work::new();
    let mut given = talk(&work, 3);
    let text = format!("{} {AWKWARD}", given.cues[1].text());
    given.cues[1] = Cue::new(given.cues[1].start, given.cues[1].end, "Ann", &text);
    work.write("given.vtt", given.to_text(Dialect::WebVtt));
    work.run("align talk.wav --transcript given.vtt --model MODEL -o out --format srt,vtt").expect(0);
    for name in ["out/talk.srt", "out/talk.vtt"] {
        let ours = Subtitles::parse(&work.read(name)).unwrap();
        let convert = |format: &[&str]| {
            output_of(Command::new("ffmpeg").args(["-v", "error", "-i"]).arg(work.path(name)).args(format).arg("-"))
        };
        // The codec `text` writes what a viewer would see.
        let seen = convert(&["-c:s", "text", "-f", "srt"]).replace('\u{2060}', "");
        assert!(texts(&given).iter().all(|text| seen.contains(text)), "{seen}");
        for format in ["srt", "webvtt"] {
            let theirs = Subtitles::parse(&convert(&["-f", format])).unwrap();
            assert_eq!((times(&theirs), &texts(&theirs)[0]), (times(&ours), &texts(&given)[0]));
        }
    }
}

#[test]
#[ignore = "needs pympi-ling, in the Python that SENONE_PYTHON names"]
fn pympi_reads_our_elan_files_and_we_read_its() {
    const WRITE: &str = "
import json, pympi, sys
eaf = pympi.Elan.Eaf()
eaf.add_linguistic_type('translation', 'Symbolic_Association', False)
eaf.add_tier('Zoë')
eaf.add_tier('free', 'translation', 'Zoë')
for start, end, text in json.loads(sys.argv[1]):
    eaf.add_annotation('Zoë', start, end, text)
    eaf.add_ref_annotation('free', 'Zoë', start + 1, sys.argv[2])
eaf.to_file('talk.eaf')";
    const READ: &str = "
import json, pympi, sys
eaf = pympi.Elan.Eaf(sys.argv[1])
tiers = {name: eaf.get_annotation_data_for_tier(name) for name in eaf.get_tier_names()}
types = [eaf.linguistic_types[tier[2]['LINGUISTIC_TYPE_REF']] for tier in eaf.tiers.values()]
print(json.dumps({**tiers, 'media': eaf.media_descriptors[0]['RELATIVE_MEDIA_URL']}))";
    let work = Work::new();
    let python = |script: &str, arguments: &[&str]| {
        let program = std::env::var_os("SENONE_PYTHON").unwrap_or("python3".into());
        output_of(Command::new(program).args(["-c", script]).args(arguments).current_dir(work.path(".")))
    };
    let given = talk(&work, 3);
    let turn = |cue: &Cue| ((1e3 * cue.start - 100.0).max(0.0) as u64, (1e3 * cue.end + 50.0) as u64, cue.text());
    let turns = serde_json::json!(Vec::from_iter(given.cues.iter().map(turn)));
    python(WRITE, &[&turns.to_string(), AWKWARD]);
    work.write("plain.txt", texts(&given).join(" "));
    for transcript in ["plain.txt", "talk.eaf"] {
        work.run(&format!("align talk.wav --transcript {transcript} --model MODEL -o out --format eaf,json")).expect(0);
        let read: serde_json::Value = serde_json::from_str(&python(READ, &["out/talk.eaf"])).unwrap();
        let seconds = |word: &serde_json::Value| [0, 1].map(|side| crate::number(&word[side]) / 1e3);
        let words: Vec<_> = read["words"].as_array().unwrap().iter().map(seconds).collect();
        assert_eq!(share_within(0.0006, &words, &crate::word_times(&work.json("out/talk.json"))), 1.0);
        assert_eq!(read["media"], "../talk.wav");
        if transcript == "talk.eaf" {
            assert!(read["Zoë"] == turns && read["free"][2][2] == AWKWARD, "{read}");
        }
    }
}
