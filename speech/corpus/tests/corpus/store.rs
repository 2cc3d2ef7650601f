//! The feature store, against MFCCs of the same samples computed one utterance at a time.

use crate::{Folder, RATE, noise};
use frontend::{Mfcc, MfccOptions};
use senone_corpus::store::Workspace;
use senone_corpus::{Corpus, FeatureStore, Record, Source};
use senone_model::FrontEnd;

fn options() -> MfccOptions {
    MfccOptions { dither: 0.0, ..MfccOptions::default() }
}

fn compute(corpus: &Corpus, channel: Option<usize>, folder: &Folder, memory: usize) -> FeatureStore {
    let front = FrontEnd::plain(options().num_ceps, Some(options()));
    FeatureStore::compute(corpus, &front, channel, &Workspace::new(folder.0.path(), memory), &()).unwrap()
}

#[track_caller]
fn assert_features(store: &FeatureStore, utterance: usize, samples: &[i16]) {
    let samples: Vec<_> = samples.iter().copied().map(f32::from).collect();
    let expected = Mfcc::new(&options()).unwrap().compute(&samples);
    assert!(expected.rows() > 0 && store.statics(utterance).unwrap().as_slice() == expected.as_slice(), "{utterance}");
}

#[test]
fn each_utterance_gets_its_own_frames_in_memory_and_on_disk() {
    let folder = Folder::new();
    let (talk, spoken) = (noise(1, 3.0), noise(2, 0.7));
    let as_floats: Vec<_> = spoken.iter().map(|&sample| f32::from(sample) / 32_768.0).collect();
    folder.wav("talk.wav", std::slice::from_ref(&talk));
    let part = |id: &str, seconds| Record::new(id, Source::File(folder.path("talk.wav")), "").within("talk", seconds);
    let corpus = Corpus::from_records([
        Record::new("absent", Source::File(folder.path("absent.wav")), ""),
        Record::new("floats", Source::samples(&as_floats, RATE), ""),
        Record::new("integers", Source::samples(&spoken, RATE), ""),
        part("first", 0.5..1.5),
        part("too-long", 1.0..3.6),
        part("last", 2.0..3.4),
        part("too-late", 3.0..3.2),
    ])
    .unwrap();
    for memory in [0, usize::MAX] {
        let store = compute(&corpus, None, &folder, memory);
        assert_features(&store, 1, &spoken);
        assert_features(&store, 2, &spoken);
        assert_features(&store, 3, &talk[8_000..24_000]);
        assert_features(&store, 5, &talk[32_000..]);
        for (utterance, reason) in [(0, "cannot read"), (4, "ends at 3.6 s"), (6, "starts at 3 s")] {
            assert!(store.statics(utterance).unwrap_err().contains(reason), "{utterance}");
        }
        assert_eq!((store.durations(), store.get(5).unwrap().seconds()), (&[0.0, 0.7, 0.7, 3.0][..], 2.0..3.0));
        assert_eq!(folder.0.path().read_dir().unwrap().count(), 1);
    }
}

#[test]
fn the_channel_is_the_callers_the_utterances_the_models_or_the_corpuss() {
    let folder = Folder::new();
    let channels = [0, 1, 2, 3].map(|seed| noise(seed, 0.5));
    folder.wav("a.wav", &channels);
    folder.put("wav.scp", format!("a {}\n", folder.path("a.wav").display()));
    folder.put("segments", "own a 0 -1 2\nplain a 0 -1\n");
    folder.put("text", "own x\nplain x\n");
    let mut corpus = folder.read();
    for (given, model, expected) in [(None, None, [2, 0]), (None, Some(1), [2, 1]), ("3".parse().ok(), Some(1), [3, 3])]
    {
        corpus.channel = given;
        let store = compute(&corpus, model, &folder, usize::MAX);
        for (utterance, channel) in expected.into_iter().enumerate() {
            assert_features(&store, utterance, &channels[channel]);
        }
    }
    assert_eq!(corpus.choices(None).to_string(), "channel 3");
}
