//! A recording's alignments as an ELAN file.

use crate::{Recording, Source};
use io_formats::elan::Link;
use io_formats::folder_of;
use io_formats::textgrid::Tier;
use std::path::{Component, Path, PathBuf};

/// A path with `/` between its folders, and without the prefix that Windows gives to canonical ones.
fn slashed(path: &Path) -> String {
    let text = path.to_string_lossy();
    text.trim_start_matches(r"\\?\").replace(std::path::MAIN_SEPARATOR, "/")
}

/// How the result `name` in the folder `out` finds `audio`.
fn link(audio: &Path, out: &Path, name: &Path) -> Option<Link> {
    let audio = folder_of(audio).canonicalize().ok()?.join(audio.file_name()?);
    let result = out.canonicalize().or_else(|_| std::path::absolute(out)).ok()?.join(name);
    let folder = folder_of(&result);
    let shared = folder.components().zip(audio.components()).take_while(|(own, other)| own == other).count();
    let up = folder.components().skip(shared).map(|_| Component::ParentDir);
    let relative: PathBuf = up.chain(audio.components().skip(shared)).collect();
    Some(Link { absolute: slashed(&audio), relative: slashed(&relative) })
}

/// The recording's own ELAN file, or a new one, with `tiers` added.
pub(super) fn elan(recording: &Recording, tiers: &[Tier], out: &Path) -> String {
    let link = match &recording.source {
        Source::File(audio) => link(audio, out, &recording.name).unwrap_or_default(),
        _ => Link::default(),
    };
    recording.elan.as_ref().unwrap_or(&Default::default()).with_tiers(tiers, &link)
}
