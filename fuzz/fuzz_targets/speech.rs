//! Senone's own model file, mfcc.conf and pitch.conf.
#![no_main]

use frontend::{MfccConf, Pitch, PitchOptions};

/// A heading (name, whether it is essential, checksum) and its content.
type Section<'a> = ((&'a str, bool, u32), &'a [u8]);

/// A mutant of a model file with the right checksums, without which it would get no further than those.
fn resealed(bytes: &[u8]) -> Option<Vec<u8>> {
    let (header, body) = bytes.split_at_checked(16)?;
    if header[8] == 1 {
        return Some([&header[..12], &crc32fast::hash(body).to_le_bytes(), body].concat());
    }
    let mut sections: Vec<Section> = postcard::from_bytes(body).ok()?;
    for ((_, _, checksum), content) in &mut sections {
        *checksum = crc32fast::hash(content);
    }
    let headings: Vec<_> = sections.iter().map(|(heading, _)| heading).collect();
    let checksum = crc32fast::hash(&postcard::to_stdvec(&headings).ok()?);
    Some([&header[..12], &checksum.to_le_bytes(), &postcard::to_stdvec(&sections).ok()?].concat())
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Ok(model) = acoustic::Model::from_bytes(resealed(bytes).as_deref().unwrap_or(bytes)) {
        acoustic::Model::from_bytes(&model.to_bytes()).unwrap();
    }
    let _ = std::str::from_utf8(bytes).map(MfccConf::parse);
    let _ = std::str::from_utf8(bytes).map(|text| Pitch::new(&PitchOptions::default().with_conf(text)?, 16_000));
});
