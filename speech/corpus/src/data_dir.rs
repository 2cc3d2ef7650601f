//! A corpus from a Kaldi data directory.

use crate::Result;
use crate::records::{Builder, ReadOptions, Recording, Source, Utterance};
use frontend::Span;
use io_formats::Input;
use io_formats::data_dir::DataDir;
use io_formats::script::Commands;
use std::collections::BTreeMap;

/// An id as one file name. Ids may hold anything, and none may lead out of the output folder or collide.
fn file_name(id: &str) -> String {
    let escape = |(at, c): (usize, char)| match c {
        '/' | '\\' | '%' | '\0' => format!("%{:02X}", c as u8),
        '.' if at == 0 => "%2E".into(),
        c => c.into(),
    };
    id.char_indices().map(escape).collect()
}

pub(super) fn read(mut dir: DataDir, commands: Commands, options: &ReadOptions, builder: &mut Builder) -> Result<()> {
    let has_features = dir.utterances.iter().any(|utterance| utterance.features.is_some());
    let use_features = has_features && (options.prefer_features || dir.recordings.is_empty());
    // A command in a file that will not be used is no reason to refuse.
    dir.cmvn.clear();
    if use_features {
        dir.recordings.clear();
    } else {
        dir.utterances.iter_mut().for_each(|utterance| utterance.features = None);
    }
    dir.check(commands)?;

    let mut groups = BTreeMap::<String, (Source, Vec<_>)>::new();
    for utterance in dir.utterances {
        let id = utterance.id;
        let audio = utterance.segment.and_then(|segment| {
            let entry = dir.recordings.get(&segment.recording)?;
            let source = match &entry.input {
                Input::File { path, offset: 0 } => Source::File(path.clone()),
                _ => Source::Script(entry.clone()),
            };
            Some((segment.recording, source, Span { start: segment.start, end: segment.end, channel: segment.channel }))
        });
        let features = utterance.features.map(|entry| (id.clone(), Source::Features(entry), Span::WHOLE));
        let Some((recording, source, span)) = features.or(audio) else {
            let script = if use_features { "feats.scp" } else { "wav.scp" };
            builder.skip(&id, dir.path.join(script).display(), format!("{script} has no line for it; add one"));
            continue;
        };
        let Some(text) = utterance.text.or(options.untranscribed.then(String::new)) else {
            builder.skip(&id, source.describe(), "no transcript; add a line for it to the file `text`");
            continue;
        };
        let speaker = utterance.speaker.unwrap_or_else(|| id.clone());
        let utterance = Utterance::draft(id, &speaker, span, text);
        groups.entry(recording).or_insert((source, Vec::new())).1.push((speaker, utterance));
    }
    for (id, (source, mut utterances)) in groups {
        utterances.sort_by(|a, b| a.1.span.start.total_cmp(&b.1.span.start));
        builder.add(Recording { name: file_name(&id).into(), id, source, grid: None }, utterances);
    }
    Ok(())
}
