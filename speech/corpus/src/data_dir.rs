//! A corpus from a Kaldi data directory.

use crate::builder::{Builder, Record};
use crate::names::{to_file_name, to_text};
use crate::{Error, ReadOptions, Result, Skipped, Source};
use frontend::Span;
use io_formats::Input;
use io_formats::data_dir::{DataDir, Utterance};
use io_formats::script::Commands;
use std::collections::HashSet;
use std::path::Path;

/// Its files, but for `feats.scp`: unless that is read, a run may write it.
const FILES: [&str; 5] = ["wav.scp", "segments", "text", "utt2spk", "spk2utt"];

/// The channel that Kaldi's programs take unless they are told another.
const KALDI_CHANNEL: usize = 0;

/// An utterance with its features or else its audio, if it has either.
fn record(dir: &DataDir, utterance: &Utterance) -> Option<Record> {
    let text = utterance.text.clone().unwrap_or_default();
    let mut record = match &utterance.features {
        Some(entry) => Record::new(&utterance.id, Source::Features(entry.clone()), text),
        None => {
            let segment = utterance.segment.as_ref()?;
            let entry = dir.recordings.get(&segment.recording)?;
            let source = match &entry.input {
                Input::File { path, offset: 0 } => Source::File(path.clone()),
                _ => Source::Script(entry.clone()),
            };
            let span = Span { start: segment.start, end: segment.end, channel: segment.channel };
            Record { recording: segment.recording.clone(), span, ..Record::new(&utterance.id, source, text) }
        }
    };
    if let Some(speaker) = &utterance.speaker {
        record.speaker.clone_from(speaker);
    }
    Some(record)
}

pub(crate) fn read(path: &Path, options: &ReadOptions, builder: &mut Builder) -> Result<()> {
    if !options.tiers.is_empty() {
        return Err(Error::input(path, "is a Kaldi data directory, which has no tiers to choose from"));
    }
    // Notepad adds this extension, and without the file the corpus would be read as another.
    for name in ["segments", "utt2spk"] {
        let misnamed = path.join(name).with_extension("txt");
        if misnamed.exists() && !path.join(name).exists() {
            return Err(Error::input(&misnamed, format!("is read only under the name {name}; rename it")));
        }
    }
    let mut dir = DataDir::read(path)?;
    builder.corpus.default_channel = Some(KALDI_CHANNEL);
    builder.corpus.inputs.extend(FILES.map(|name| path.join(name)));
    for entry in dir.recordings.values() {
        builder.corpus.inputs.add(&entry.input);
    }

    let has_features = dir.utterances.iter().any(|utterance| utterance.features.is_some());
    let use_features = has_features && (options.prefer_features || dir.recordings.is_empty());
    let script = if use_features { "feats.scp" } else { "wav.scp" };
    builder.corpus.inputs.extend([path.join(script)]);
    // A command in a file that will not be used is no reason to refuse.
    dir.cmvn.clear();
    if use_features {
        dir.recordings.clear();
    } else {
        dir.utterances.iter_mut().for_each(|utterance| utterance.features = None);
    }
    dir.check(Commands::allowed(options.allow_commands))?;

    let mut records = Vec::new();
    for utterance in &dir.utterances {
        let recording = match record(&dir, utterance) {
            Some(record) if utterance.text.is_some() || options.untranscribed => {
                records.push(record);
                continue;
            }
            Some(record) => {
                let reason = "no transcript; add a line for it to the file `text`";
                builder.skip(&record.id, record.source.describe(), reason);
                builder.spare(&record.source);
                record.recording
            }
            None => {
                let segment = utterance.segment.as_ref().filter(|_| !use_features);
                let lacking = if segment.is_none() && !use_features && path.join("segments").exists() {
                    "segments"
                } else {
                    script
                };
                builder.skip(
                    &utterance.id,
                    to_text(path.join(lacking)),
                    format!("{lacking} has no line for it; add one"),
                );
                segment.map_or(&utterance.id, |segment| &segment.recording).clone()
            }
        };
        builder.corpus.absent_names.push(to_file_name(&recording).into());
    }
    account_for_recordings(&dir, builder);
    builder.add_records(records)
}

/// Lists the recordings that no segment is in.
fn account_for_recordings(dir: &DataDir, builder: &mut Builder) {
    let segments = dir.utterances.iter().filter_map(|utterance| utterance.segment.as_ref());
    let used: HashSet<_> = segments.map(|segment| &segment.recording).collect();
    for (id, entry) in dir.recordings.iter().filter(|(id, _)| !used.contains(id)) {
        let reason = "no line of segments is in this recording".into();
        builder.corpus.unused.push(Skipped { id: id.clone(), file: entry.input.to_string(), reason });
        builder.corpus.absent_names.push(to_file_name(id).into());
    }
}
