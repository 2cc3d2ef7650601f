//! A corpus from a program's own records, and its shards.

use senone_corpus::{Corpus, Error, Record, Source};
use std::collections::BTreeSet;

fn file(name: &str) -> Source {
    Source::File(name.into())
}

#[test]
fn records_are_grouped_by_recording_and_sorted_by_time() {
    let corpus = Corpus::from_records([
        Record::new("late", file("talk.wav"), "bye").spoken_by("Ann").within("talk", 5.0..6.0),
        Record::new("../alone", file("alone.wav"), "hm"),
        Record::new("early", file("talk.wav"), "hi").spoken_by("Bo").within("talk", 1.0..2.0),
        Record::new("backwards", file("talk.wav"), "no").within("talk", 4.0..3.0),
        Record::new("nowhere", file("other.wav"), "no").within("other", f64::NAN..3.0),
    ])
    .unwrap();
    let names: Vec<_> = corpus.recordings.iter().map(|recording| recording.name.to_str().unwrap()).collect();
    assert_eq!(names, ["%2E.%2Falone", "talk"]);
    assert_eq!((Vec::from_iter(corpus.texts()), corpus.by_recording()), (vec!["hm", "hi", "bye"], vec![0..1, 1..3]));
    assert_eq!(corpus.speakers, ["../alone", "Bo", "Ann"]);
    assert_eq!(corpus.skipped.iter().map(|skipped| &skipped.id).collect::<Vec<_>>(), ["nowhere", "backwards"]);
}

#[test]
fn records_that_contradict_each_other_are_refused_by_id() {
    let first = || Record::new("a", file("a.wav"), "");
    for (second, culprit) in [
        (first(), "a"),
        (Record::new("b c", file("b.wav"), ""), "b c"),
        (Record::new("b", file("b.wav"), "").within("a", 0.0..1.0), "b"),
    ] {
        let error = Corpus::from_records([first(), second]).unwrap_err();
        assert!(matches!(&error, Error::Record { id, .. } if id == culprit), "{error}");
    }
}

#[test]
fn shards_divide_the_utterances_and_keep_speakers_and_recordings_whole() {
    // Each of the first recordings is shared by two neighbouring speakers, which chains four of them together.
    let record = |at: usize| {
        let recording = if at < 6 { at / 2 } else { at };
        let speaker = if at < 6 { at.div_ceil(2) } else { at % 7 + 4 };
        Record::new(format!("u{at}"), file("a.wav"), "x".repeat(at))
            .spoken_by(format!("s{speaker}"))
            .within(format!("r{recording}"), 0.0..1.0)
    };
    let corpus = Corpus::from_records((0..40).map(record)).unwrap();
    for count in [1, 3, 20] {
        let shards: Vec<_> = (0..count).map(|index| corpus.shard(index, count)).collect();
        let ids: BTreeSet<_> = shards.iter().flat_map(|shard| &shard.utterances).map(|it| &it.id).collect();
        let total = |size: fn(&Corpus) -> usize| shards.iter().map(size).sum::<usize>();
        assert_eq!((ids.len(), total(|shard| shard.utterances.len())), (40, 40));
        assert_eq!(total(|shard| shard.speakers.len()), corpus.speakers.len());
        assert_eq!(total(|shard| shard.recordings.len()), corpus.recordings.len());
        assert_eq!(total(|shard| usize::from(!shard.utterances.is_empty())), count.min(8));
    }
}
