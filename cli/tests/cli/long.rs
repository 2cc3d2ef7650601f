//! Long recordings, and transcripts that are not quite right.

use crate::{Clip, Work, share_within, word_times};
use serde_json::Value;

/// Joins clips into `corpus/long.wav`, and returns each word with its true times.
fn join(work: &Work, clips: impl Iterator<Item = Clip>) -> Vec<(String, [f64; 2])> {
    let (mut samples, mut words) = (Vec::new(), Vec::new());
    let truth = std::fs::read_to_string(crate::demo("words.ctm")).unwrap();
    let rows = io_formats::ctm::parse(&truth).unwrap();
    for clip in clips {
        let offset = samples.len() as f64 / 16_000.0;
        let own = rows.iter().filter(|row| row.key == clip.id);
        words.extend(own.map(|row| (row.token.to_string(), [offset + row.start, offset + row.start + row.duration])));
        samples.extend(clip.samples(16_000));
    }
    work.wav("corpus/long.wav", 16_000, &samples);
    words
}

fn align(work: &Work, model: &str, words: &[&str]) -> Value {
    work.write("corpus/long.lab", words.join(" "));
    work.run(&format!("align corpus --model {model} -o out --format json")).expect(0);
    work.json("out/long.json")
}

fn flags(recording: &Value) -> Vec<[f64; 2]> {
    let flags = recording["utterances"][0]["flags"].as_array().unwrap();
    flags.iter().map(|flag| ["start", "end"].map(|side| flag[side].as_f64().unwrap())).collect()
}

#[test]
fn one_long_recording_of_several_voices_trains_and_aligns() {
    let work = Work::new();
    let truth = join(&work, Clip::all().take(64));
    let (words, times): (Vec<_>, Vec<_>) = truth.iter().map(|(word, times)| (word.as_str(), *times)).unzip();
    let found = align(&work, "MODEL", &words);
    assert!(share_within(0.05, &word_times(&found), &times) > 0.95 && flags(&found).len() <= 2);
    work.run("train corpus --lexicon @lexicon.txt -o own").expect(0);
    assert!(share_within(0.05, &word_times(&align(&work, "own", &words)), &times) > 0.9);
}

#[test]
fn training_on_a_long_recording_with_the_wrong_transcript_is_refused() {
    let work = Work::new();
    let truth = join(&work, Clip::all().take(16));
    work.write("corpus/long.lab", truth.iter().rev().map(|(word, _)| word.as_str()).collect::<Vec<_>>().join(" "));
    work.run("train corpus --lexicon @lexicon.txt -o own").fails_with(1, "could not match the long recordings");
    assert!(!work.path("own").exists());
}

#[test]
fn errors_in_a_transcript_stay_local_and_are_flagged() {
    let work = Work::new();
    let truth = join(&work, Clip::all().take(32));
    let (mut typed, mut missing) = (Vec::new(), Vec::new());
    for (at, (word, times)) in truth.iter().enumerate().filter(|(_, (_, times))| times[0] > 60.0) {
        let kept = (word.as_str(), Some(*times));
        typed.extend(match at % 60 {
            0 => vec![("photograph", None)],
            20 => vec![],
            40 => vec![("photograph", None), kept],
            _ => vec![kept],
        });
        // A missing word shorter than this can merge with its neighbours and do no harm.
        missing.extend((at % 60 == 20 && times[1] - times[0] > 0.15).then_some(*times));
    }
    let recording = align(&work, "MODEL", &typed.iter().map(|(word, _)| *word).collect::<Vec<_>>());
    let pairs =
        word_times(&recording).into_iter().zip(&typed).filter_map(|(found, (_, truth))| Some((found, (*truth)?)));
    let (found, expected): (Vec<_>, Vec<_>) = pairs.unzip();
    assert!(share_within(0.05, &found, &expected) > 0.93);
    let flags = flags(&recording);
    assert!(
        missing.len() >= 3
            && missing.iter().all(|span| flags.iter().any(|flag| flag[0] < span[1] && span[0] < flag[1]))
    );
    let unheard = recording["utterances"][0]["flags"].to_string().matches("photograph").count();
    assert_eq!(unheard, typed.iter().filter(|(word, truth)| *word == "photograph" && truth.is_none()).count());
    let preamble: f64 = flags.iter().filter(|flag| flag[0] < 60.0).map(|flag| flag[1] - flag[0]).sum();
    assert!(preamble > 45.0, "{preamble}");
}

#[test]
fn a_model_that_does_not_adapt_also_passes_over_an_untranscribed_opening() {
    let work = Work::new();
    work.run("train @train --lexicon @lexicon.txt --until lda_mllt -o plain").expect(0);
    let truth = join(&work, Clip::all().take(32));
    let typed = truth.iter().filter(|(_, times)| times[0] > 60.0);
    let (words, times): (Vec<_>, Vec<_>) = typed.map(|(word, times)| (word.as_str(), *times)).unzip();
    assert!(share_within(0.05, &word_times(&align(&work, "plain", &words)), &times) > 0.93);
}

#[test]
fn a_transcript_that_goes_on_after_the_audio_loses_no_word() {
    let work = Work::new();
    let truth = join(&work, Clip::all().take(10));
    let mut words: Vec<_> = truth.iter().map(|(word, _)| word.as_str()).collect();
    words.extend(["yellow"; 150]);
    let found = word_times(&align(&work, "MODEL", &words));
    assert!(
        found.len() == words.len() && found.as_flattened().is_sorted() && found.iter().all(|word| word[0] < word[1])
    );
    let times: Vec<_> = truth.iter().map(|(_, times)| *times).collect();
    assert!(share_within(0.05, &found[..times.len()], &times) > 0.9);
}

#[test]
fn a_swapped_word_has_the_lowest_confidence() {
    let (work, clip) = (Work::new(), Clip::first());
    let truth = join(&work, [clip].into_iter());
    let mut words: Vec<_> = truth.iter().map(|(word, _)| word.as_str()).collect();
    words[3] = "yellow";
    let recording = align(&work, "MODEL", &words);
    let confidences: Vec<_> = recording["utterances"][0]["words"]
        .as_array()
        .unwrap()
        .iter()
        .map(|word| crate::number(&word["confidence"]))
        .collect();
    assert_eq!(confidences.iter().filter(|&&other| other <= confidences[3]).count(), 1, "{confidences:?}");
}

#[test]
fn digital_zeros_between_two_words_become_one_pause() {
    let (work, mut cuts) = (Work::new(), Vec::new());
    for clip in Clip::all().take(16) {
        let (truth, mut samples) = (clip.true_words(), clip.samples(16_000));
        let word = (2..truth.len()).find(|&at| truth[at][0] - truth[at - 1][1] < 1e-3).unwrap();
        let cut = (truth[word][0] * 16_000.0) as usize;
        samples.splice(cut..cut, [0.0; 4800]);
        work.wav(&format!("corpus/{}.wav", clip.id), 16_000, &samples);
        work.write(&format!("corpus/{}.lab", clip.id), clip.text());
        cuts.push((clip.id, word, truth[word][0]));
    }
    work.run("align corpus --model MODEL -o out --format json").expect(0);
    let gap = |(id, word, _): &(String, usize, f64)| {
        let times = word_times(&work.json(&format!("out/{id}.json")));
        [times[word - 1][1], times[*word][0]]
    };
    let (found, expected): (Vec<_>, Vec<_>) = cuts.iter().map(|cut| (gap(cut), [cut.2, cut.2 + 0.3])).unzip();
    assert!(share_within(0.02, &found, &expected) > 0.8, "{found:?} {expected:?}");
}

/// Clips that have no sentence in common. The demo's speakers all read from one list.
fn distinct_clips() -> impl Iterator<Item = Clip> {
    let mut seen = std::collections::BTreeSet::new();
    Clip::all().filter(move |clip| {
        let sentences: Vec<_> = clip.text().split_inclusive(['.', '?', '!']).map(|it| it.trim().to_string()).collect();
        let is_new = sentences.iter().all(|sentence| !seen.contains(sentence));
        if is_new {
            seen.extend(sentences);
        }
        is_new
    })
}

/// Joins clips, leaves some out of the audio or of the text, and checks the words that are in both, and the flags.
#[track_caller]
fn check_parts(is_said: impl Fn(usize) -> bool, is_written: impl Fn(usize) -> bool) {
    let work = Work::new();
    let clips = || distinct_clips().enumerate();
    let mut said = join(&work, clips().filter(|(at, _)| is_said(*at)).map(|(_, clip)| clip)).into_iter();
    let (mut typed, mut untranscribed) = (Vec::new(), Vec::new());
    for (at, clip) in clips() {
        for word in clip.text().split(' ') {
            let times = is_said(at).then(|| said.next().unwrap().1);
            if is_written(at) { typed.push((word.to_string(), times)) } else { untranscribed.extend(times) }
        }
    }
    let recording = align(&work, "MODEL", &typed.iter().map(|(word, _)| word.as_str()).collect::<Vec<_>>());
    let (found, flags) = (word_times(&recording), flags(&recording));
    assert!(
        found.len() == typed.len() && found.as_flattened().is_sorted() && found.iter().all(|word| word[0] < word[1])
    );
    let (placed, expected): (Vec<_>, Vec<_>) =
        found.iter().zip(&typed).filter_map(|(found, it)| Some((*found, it.1?))).unzip();
    let share = share_within(0.25, &placed, &expected);
    assert!(share >= 0.97, "{share}");
    let unread = found.iter().zip(&typed).filter(|(_, it)| it.1.is_none()).map(|(found, _)| found);
    let middles: Vec<_> = unread.chain(&untranscribed).map(|times| times[0].midpoint(times[1])).collect();
    let flagged =
        middles.iter().filter(|&middle| flags.iter().any(|flag| (flag[0]..=flag[1]).contains(middle))).count();
    assert!(flagged as f64 >= 0.9 * middles.len() as f64, "{flagged} of {}", middles.len());
}

#[test]
fn text_that_was_never_read_is_passed_over() {
    check_parts(|at| at >= 12, |_| true);
    check_parts(|at| !(8..18).contains(&at), |_| true);
    check_parts(|at| at % 3 != 1, |_| true);
    check_parts(|at| (14..17).contains(&at), |_| true);
}

#[test]
fn speech_that_was_never_written_is_passed_over() {
    check_parts(|_| true, |at| !(5..20).contains(&at));
    check_parts(|_| true, |at| at % 4 != 1);
    check_parts(|_| true, |at| at == 15);
}

#[test]
fn a_passage_may_be_replaced_by_another() {
    check_parts(|at| !(5..11).contains(&at), |at| !(11..19).contains(&at));
}

#[test]
fn a_strict_alignment_never_departs_from_the_transcript() {
    let work = Work::new();
    let truth = join(&work, Clip::all().take(24));
    let mut words: Vec<_> = truth.iter().map(|(word, _)| word.as_str()).collect();
    words[40] = "photograph";
    assert!(align(&work, "MODEL", &words).to_string().contains("unheard"));
    work.run("align corpus --model MODEL -o strict --format json --strict").expect(0);
    let strict = work.json("strict/long.json");
    assert!(!strict.to_string().contains("unheard") && !strict.to_string().contains("untranscribed"));
    let times: Vec<_> = truth.iter().map(|(_, times)| *times).collect();
    assert!(share_within(0.05, &word_times(&strict), &times) > 0.93);
}
