//! Every kind of file gives the sweep that was put in, at the right time, or a clear error.

use crate::signals::{distortion, pcm16, sweep, wav_bytes};
use frontend::{AudioError, AudioInfo, AudioSource, Mfcc, MfccOptions, Span, probe, read_samples};
use rand::{RngExt, SeedableRng, rngs::Xoshiro256PlusPlus};

/// Name, rate, channels, and the most distortion that the codec explains.
const COMPRESSED: [(&str, u32, usize, f32); 15] = [
    ("mono.flac", 16000, 1, 1e-7),
    ("mono.aiff", 8000, 1, 1e-7),
    ("alac.m4a", 16000, 1, 1e-7),
    ("mono.ogg", 16000, 1, 0.1),
    ("stereo.ogg", 44100, 2, 0.01),
    ("mono.mp3", 16000, 1, 0.01),
    ("stereo.mp3", 44100, 2, 0.01),
    ("mono.m4a", 16000, 1, 0.01),
    ("itunes.m4a", 16000, 1, 0.01),
    ("stereo.m4a", 48000, 2, 0.05),
    ("chapters.m4b", 16000, 1, 0.01),
    ("video.mov", 16000, 1, 0.01),
    ("mono.opus", 48000, 1, 0.05),
    ("opus.mp4", 48000, 2, 0.05),
    ("mono.w64", 8000, 1, 1e-7),
];

/// Files that do not say where the recording ends, and most of them not where it starts: name, rate, and the length
/// of the codec's frame.
const OPEN_ENDED: [(&str, u32, usize); 7] = [
    ("laced.mka", 48000, 960),
    ("untagged.mp3", 16000, 1152),
    ("copied.mp3", 16000, 1152),
    ("mono.aac", 16000, 1024),
    ("fragmented.m4a", 16000, 1024),
    ("chapters.mkv", 16000, 1024),
    ("live.webm", 48000, 960),
];

fn fixture(name: &str) -> Vec<u8> {
    std::fs::read(format!("{}/tests/frontend/data/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

fn read(bytes: &[u8], rate: u32) -> Result<Vec<f32>, AudioError> {
    read_samples(&AudioSource::bytes(bytes), Span { channel: Some(0), ..Span::WHOLE }, rate)
}

fn plain() -> Vec<u8> {
    wav_bytes(1, 16, 1, 8000, &pcm16(&sweep(8000)))
}

fn sphere(fields: &str, data: &[u8]) -> Vec<u8> {
    let header = format!("NIST_1A\n   1024\nsample_rate -i 8000\nsample_count -i 3200\n{fields}\nend_head\n");
    [format!("{header:1024}").as_bytes(), data].concat()
}

#[track_caller]
fn assert_in_time(found: &[f32], expected: &[f32], limit: f32, name: &str) {
    assert!(distortion(found, expected) < limit, "{name}: {}", distortion(found, expected));
    // The correlation is as high a sample early as a sample late: the delay is under a quarter of one.
    let dot = |a: &[f32], b: &[f32]| a.iter().zip(b).map(|(a, b)| f64::from(a * b)).sum::<f64>();
    let early = dot(found, &expected[1..]);
    let now = dot(found, expected);
    let late = dot(&found[1..], expected);
    assert!((late - early).abs() < 0.5 * (2.0 * now - early - late), "{name}: {early} {now} {late}");
}

#[test]
fn a_codecs_own_delay_is_removed_where_the_file_states_none() {
    for (name, rate, frame_length) in OPEN_ENDED {
        let expected = sweep(rate);
        let found = read(&fixture(name), rate).unwrap();
        assert!((0..frame_length).contains(&(found.len() - expected.len())), "{name}: {} samples", found.len());
        assert_in_time(&found[..expected.len()], &expected, 0.05, name);
    }
}

#[test]
fn times_in_a_video_are_on_the_pictures_clock() {
    let expected = [vec![0.0; 8000], sweep(16000)].concat();
    for name in ["late.mp4", "late.mkv"] {
        assert_in_time(&read(&fixture(name), 16000).unwrap(), &expected, 1e-7, name);
    }
}

#[test]
fn a_browsers_recording_has_no_sizes_and_may_have_gaps() {
    const CLUSTER: [u8; 4] = [0x1f, 0x43, 0xb6, 0x75];
    let mut file = fixture("live.webm");
    let whole = read(&file, 48000).unwrap();
    let cluster = file.windows(4).position(|bytes| bytes == CLUSTER).unwrap();
    assert_eq!(file[cluster + 4] >> 6, 1, "a size of two bytes");
    file[cluster + 4..cluster + 6].copy_from_slice(&[0x7f, 0xff]);
    assert!(read(&file, 48000).unwrap() == whole);

    // The same cluster again, stamped 2000 ms where the first has 0.
    assert_eq!(file[cluster + 6..cluster + 9], [0xe7, 0x81, 0]);
    let again = [&file[..], &file[cluster..cluster + 6], &[0xe7, 0x82, 0x07, 0xd0], &file[cluster + 9..]].concat();
    let found = read(&again, 48000).unwrap();
    assert!(found.len().abs_diff(96_000 + whole.len()) <= 48, "{} samples", found.len());
    assert!(found[whole.len()..95_000].iter().all(|&sample| sample == 0.0));
}

#[test]
fn compressed_files_have_the_right_length_and_no_delay() {
    for (name, rate, channels, limit) in COMPRESSED {
        let (bytes, expected) = (fixture(name), sweep(rate));
        let info = AudioInfo { rate, channels, samples: Some(expected.len() as u64) };
        assert_eq!(probe(&AudioSource::bytes(&bytes[..])).unwrap(), info, "{name}");
        let found = read(&bytes, rate).unwrap();
        assert_in_time(&found, &expected, limit, name);
    }
    // ADPCM fills its last block.
    assert!(distortion(&read(&fixture("adpcm.wav"), 16000).unwrap()[..6400], &sweep(16000)) < 0.01);
}

#[test]
fn every_wav_encoding_is_read_plain_and_extensible() {
    type Encode = fn(f32) -> Vec<u8>;
    let encodings: [(u16, u16, f32, Encode); 6] = [
        (1, 8, 1e-3, |x| vec![(x / 256.0 + 128.5) as u8]),
        (1, 16, 1e-8, |x| pcm16(&[x])),
        (1, 24, 1e-12, |x| ((x * 256.0) as i32).to_le_bytes()[..3].to_vec()),
        (1, 32, 1e-12, |x| ((x * 65536.0) as i32).to_le_bytes().to_vec()),
        (3, 32, 0.0, |x| (x / 32768.0).to_le_bytes().to_vec()),
        (3, 64, 0.0, |x| f64::from(x / 32768.0).to_le_bytes().to_vec()),
    ];
    for (tag, bits, limit, encode) in encodings {
        let data: Vec<u8> = sweep(8000).into_iter().flat_map(|x| [x, 0.0]).flat_map(encode).collect();
        let mut extensible = wav_bytes(0xfffe, bits, 2, 8000, &data);
        extensible[16] = 40;
        let extension = [22, 0, bits as u8, 0, 3, 0, 0, 0, tag as u8, 0];
        extensible.splice(36..36, extension.into_iter().chain(*b"\0\0\0\0\x10\0\x80\0\0\xaa\0\x38\x9b\x71"));
        for file in [wav_bytes(tag, bits, 2, 8000, &data), extensible] {
            assert!(distortion(&read(&file, 8000).unwrap(), &sweep(8000)) <= limit, "format {tag}, {bits} bits");
        }
    }
}

#[test]
fn companded_bytes_are_those_of_g711() {
    let read = |tag, bytes: &[u8]| read(&wav_bytes(tag, 8, 1, 8000, bytes), 8000).unwrap();
    assert_eq!(read(7, &[0x00, 0x80, 0xff, 0xfe, 0xef, 0x4a]), [-32124.0, 32124.0, 0.0, 8.0, 132.0, -1244.0]);
    assert_eq!(read(6, &[0x2a, 0xaa, 0xd5, 0x55, 0xc5, 0x00]), [-32256.0, 32256.0, 8.0, -8.0, 264.0, -5504.0]);
}

#[test]
fn streamed_lengths_other_chunks_and_sphere_change_nothing() {
    let (expected, data) = (read(&plain(), 8000).unwrap(), pcm16(&sweep(8000)));
    let sized = |size: u32| [&plain()[..40], &size.to_le_bytes(), &data].concat();
    let swapped: Vec<u8> = data.chunks(2).flat_map(|pair| [pair[1], pair[0]]).collect();
    let long_sizes = [&b"ds64\x1c\0\0\0"[..], &[0; 8], &6400u64.to_le_bytes(), &[0; 12]].concat();
    let files = [
        sized(0),
        sized(u32::MAX),
        sized(0x7fff_f000),
        [&plain()[..12], b"JUNK\x03\0\0\0abc\0", &plain()[12..], b"LIST\x04\0\0\0INFO"].concat(),
        [b"RF64\xff\xff\xff\xffWAVE", &long_sizes[..], &sized(u32::MAX)[12..], b"LIST\x04\0\0\0INFO"].concat(),
        sphere("sample_n_bytes -i 2\nsample_byte_format -s2 01", &data),
        sphere("sample_byte_format -s2 10\nsample_coding -s3 pcm\nchannel_count -i 1", &swapped),
    ];
    for (index, file) in files.iter().enumerate() {
        assert!(read(file, 8000).unwrap() == expected, "file {index}");
    }
    let telephone = sphere("sample_coding -s4 ulaw\nchannel_count -i 2\nsample_n_bytes -i 1", &[0xfe, 0].repeat(3200));
    assert_eq!(read(&telephone, 8000).unwrap(), [8.0; 3200]);
}

#[test]
fn bad_files_are_explained() {
    let floats = |bad: f32| wav_bytes(3, 32, 1, 8000, &[&[0; 3200][..], &bad.to_le_bytes()].concat());
    let files = [
        ("empty", vec![]),
        ("no samples", wav_bytes(1, 16, 1, 8000, &[])),
        ("text", b"The ferry left the harbour.\n".repeat(99)),
        ("an archive", [b"utt-1 ", &plain()[..], b"utt-2 ", &plain()].concat()),
        ("half a header", plain()[..30].to_vec()),
        ("half a WAV", plain()[..3244].to_vec()),
        ("half a SPHERE", sphere("", &[0; 3200])),
        ("NaN", floats(f32::NAN)),
        ("huge", floats(1e30)),
        ("no channels", wav_bytes(1, 16, 0, 8000, &[0; 8])),
        ("no rate", wav_bytes(1, 16, 1, 0, &[0; 8])),
        ("a bad FLAC frame", [&fixture("mono.flac")[..1500], &fixture("mono.flac")[1510..]].concat()),
        ("two MP3s", fixture("mono.mp3").repeat(2)),
        ("two Oggs", [fixture("mono.ogg"), fixture("stereo.ogg")].concat()),
        ("a video with no sound", fixture("mute.mp4")),
        ("WavPack", b"wvpk".repeat(9)),
        ("GSM", wav_bytes(0x31, 0, 1, 8000, &[0; 65])),
        ("Shorten", sphere("sample_coding -s26 pcm,embedded-shorten-v2.00", b"ajkg")),
    ];
    let messages = files.map(|(name, bytes)| format!("{name}: {}\n", read(&bytes, 8000).unwrap_err()));
    insta::assert_snapshot!(messages.concat());
}

#[test]
#[cfg(unix)]
fn the_converting_command_quotes_the_name() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("it's $5.wv");
    std::fs::write(&path, b"wvpk").unwrap();
    let message = probe(&AudioSource::path(path)).unwrap_err().to_string();
    let stem = format!(r"{}/it'\''s $5", folder.path().display());
    assert!(message.ends_with(&format!("ffmpeg -i '{stem}.wv' '{stem}.wav'")), "{message}");
}

#[test]
fn a_file_that_is_cut_off_never_passes_for_whole() {
    for (name, rate, ..) in COMPRESSED.into_iter().chain([("chapters.mkv", 16000, 1, 0.0)]) {
        let bytes = fixture(name);
        for tenths in 1..9 {
            let outcome = read(&bytes[..bytes.len() * tenths / 10], rate).map(|samples| samples.len());
            assert!(matches!(outcome, Err(AudioError::Truncated { .. })), "{name} at {tenths}0%: {outcome:?}");
        }
    }
}

#[test]
fn damaged_files_give_an_error_or_finite_features() {
    let (mfcc, mut rng) = (Mfcc::new(&MfccOptions::default()).unwrap(), Xoshiro256PlusPlus::seed_from_u64(3));
    let others = [plain(), sphere("", &[0; 6400]), fixture("adpcm.wav")];
    let names = COMPRESSED.map(|(name, ..)| name).into_iter().chain(OPEN_ENDED.map(|(name, ..)| name));
    for original in names.map(fixture).chain(others) {
        for round in 0..100 {
            let mut bytes = original.clone();
            let reach = if round % 2 == 0 { bytes.len() } else { 100 };
            (0..3).for_each(|_| bytes[rng.random_range(0..reach)] = rng.random());
            if let Ok(audio) = mfcc.of_audio(&AudioSource::bytes(bytes), &[Span::WHOLE]) {
                assert!(audio.features[0].as_slice().iter().all(|value| value.is_finite()));
            }
        }
    }
}

#[test]
fn a_broken_mp3_frame_moves_nothing_in_time_and_many_are_an_error() {
    const ID3_BYTES: usize = 20;
    const FRAME_BYTES: usize = 144;
    // Without tags, copies of a file are one longer stream.
    let sound = fixture("untagged.mp3")[ID3_BYTES..].repeat(4);
    let broken = |count: usize| {
        let mut bytes = sound.clone();
        // Such side information asks for more values than a granule has.
        bytes.chunks_mut(FRAME_BYTES).skip(3).take(count).for_each(|frame| frame[5..13].fill(0xff));
        read(&bytes, 16_000)
    };
    let (whole, found) = (broken(0).unwrap(), broken(1).unwrap());
    assert!(found != whole && found.len() == whole.len());
    assert!(found[whole.len() / 2..] == whole[whole.len() / 2..]);
    assert!(matches!(broken(11), Err(AudioError::Damaged { .. })));
}
