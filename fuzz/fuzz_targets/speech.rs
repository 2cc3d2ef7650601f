//! Senone's own model file, audio headers and mfcc.conf.
#![no_main]

use frontend::{AudioSource, MfccOptions};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Some((header, body)) = bytes.split_at_checked(16) {
        // A mutant would never get past the checksum, so it is given the right one.
        let sealed = [&header[..12], &crc32fast::hash(body).to_le_bytes(), body].concat();
        if let Ok(model) = acoustic::Model::from_bytes(&sealed) {
            acoustic::Model::from_bytes(&model.to_bytes()).unwrap();
        }
    }
    let _ = frontend::probe(&AudioSource::bytes(bytes));
    let _ = std::str::from_utf8(bytes).map(MfccOptions::from_conf);
});
