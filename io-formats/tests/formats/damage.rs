//! Cut-off, mutated and oversized input gets an error, and never a panic, a hang or a huge allocation.

use crate::*;
use io_formats::kaldi::{Object, Tree};
use io_formats::{ErrorKind, Place, limits, write_atomic};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

#[test]
fn every_truncation_of_a_binary_file_is_noticed() {
    for (name, kind) in PAIRS.into_iter().chain(BINARY_ONLY) {
        let whole = bytes(fixture(name));
        let mut accepted = 0;
        for length in 1..whole.len() {
            let _ = survive::read(&whole[..length], None);
            match survive::read(&whole[..length], Some(kind)) {
                Ok(()) => accepted += 1,
                Err(error) => assert!(error.place().unwrap() <= Place::Byte(length as u64), "{name}: {error}"),
            }
        }
        // An archive may end after any entry, and old accumulators have no totals.
        let complete = if name.ends_with(".ark") { 2 } else { usize::from(kind == Kind::GmmAccs) };
        assert!(accepted <= complete, "{name}: {accepted} cut-off files were accepted");
    }
}

#[test]
fn mutations_never_panic() {
    let mut samples: Vec<_> = BINARY_ONLY.into_iter().map(|(name, kind)| (bytes(fixture(name)), kind)).collect();
    for (name, kind) in PAIRS {
        samples.extend([(bytes(fixture(name)), kind), (bytes(fixture(&format!("{name}.txt"))), kind)]);
    }
    samples.extend([(bytes(fixture("topo.txt")), Kind::Topology), (bytes(fixture("phones.txt")), Kind::Symbols)]);
    samples.extend(documents::SAMPLES.map(|(text, kind)| (text.into(), kind)));

    let mut rng = Xoshiro256PlusPlus::seed_from_u64(5);
    let splices: [&[u8]; 8] =
        [b"\xff\xff\xff\x7f", b"\xff\xff\xff\xff", b"\0\0\0\0", b" 2147483647 ", b"\n", b"]", b"nan", b"\""];
    let mut refused = 0;
    for (sample, kind) in &samples {
        for _ in 0..400 {
            let (mut mutant, at) = (sample.clone(), rng.random_range(0..sample.len()));
            let (splice, end) =
                (splices[rng.random_range(0..splices.len())], |length: usize| sample.len().min(at + length));
            match rng.random_range(0..4) {
                0 => mutant[at] ^= 1 << rng.random_range(0..8),
                1 => drop(mutant.splice(at..end(splice.len()), splice.iter().copied())),
                2 => drop(mutant.drain(at..end(rng.random_range(1..20)))),
                _ => mutant.truncate(at),
            }
            let _ = survive::read(&mutant, None);
            refused += usize::from(survive::read(&mutant, Some(*kind)).is_err());
        }
    }
    assert!(refused > samples.len() * 200, "only {refused} mutants were refused");
}

#[test]
fn huge_claims_are_refused_with_their_key_and_offset() {
    let folder = Folder::new();
    let most = b"\xff\xff\xff\x7f";
    let claims = [
        [&b"utt \0BFM \x04"[..], most, b"\x04\x0d\0\0\0"].concat(),
        [&b"utt \0BFM \x04"[..], most, b"\x04\0\0\0\0"].concat(),
        [&b"utt \0BDM \x04"[..], most, b"\x04", most].concat(),
        [&b"utt \0BCM \0\0\0\0\0\0\0\0"[..], most, most].concat(),
        [&b"utt \0BDP \x04"[..], most].concat(),
        [&b"\0BBTS \xfc"[..], most].concat(),
        b"utt \n0\t2000000000\t1\t1\n\n".to_vec(),
        b"<Topology> <TopologyEntry> <ForPhones> 2000000000 </ForPhones> </TopologyEntry> </Topology>".to_vec(),
    ];
    let describe = |path: String| folder.message(any::describe(&path, Options::default()));
    let mut messages: Vec<_> = claims.iter().map(|claim| describe(folder.put("huge", claim))).collect();
    write_atomic(folder.path("huge.gz"), |out| out.write_all(&[&claims[0][..], &[0; 1 << 20]].concat())).unwrap();
    messages.push(describe(folder.path("huge.gz")));
    insta::assert_snapshot!(messages.join("\n"));
}

#[test]
fn a_tree_may_be_deep_but_not_endless() {
    let nested = |depth: usize| {
        let (open, close) = ("SE 0 [ 1 ] { CE 0 ".repeat(depth), "} ".repeat(depth));
        Tree::from_bytes(format!("ContextDependency 1 0 ToPdf {open} CE 1 {close} EndContextDependency").as_bytes())
    };
    let deep = nested(limits::TREE_DEPTH).unwrap();
    assert_eq!(deep.lookup(&[2], 0), Some(1));
    assert!(Tree::from_bytes(&deep.to_bytes(Format::Binary).unwrap()).unwrap() == deep);
    assert_eq!(nested(1_000_000).unwrap_err().kind(), ErrorKind::Limit);
}

#[test]
fn gzip_that_unpacks_to_gigabytes_is_refused_early() {
    let folder = Folder::new();
    for filler in [0, b'a', b'\n'] {
        write_atomic(folder.path("part.gz"), |out| out.write_all(&vec![filler; 4 << 20])).unwrap();
        let bomb = folder.put("bomb.gz", bytes(folder.path("part.gz")).repeat(1000));
        assert!(any::describe(&bomb, Options::default()).is_err());
        assert_eq!(io_formats::arpa::read(&bomb).unwrap_err().kind(), ErrorKind::Limit);
    }
}

#[test]
fn endless_gzipped_numbers_meet_the_limit() {
    let folder = Folder::new();
    let packed = |text: String| {
        write_atomic(folder.path("part.gz"), |out| out.write_all(text.as_bytes())).unwrap();
        bytes(folder.path("part.gz"))
    };
    let bomb = [packed("utt [ ".into()), packed("0.1234567 ".repeat(400_000)).repeat(1000)].concat();
    let error = any::describe(&folder.put("bomb.gz", bomb), Options::default()).unwrap_err();
    assert_eq!((error.kind(), error.key()), (ErrorKind::Limit, Some("utt")));
}

#[test]
fn cut_off_gzip_is_an_error() {
    let folder = Folder::new();
    for name in ["feats.ark", "final.mdl"] {
        write_atomic(folder.path("a.gz"), |out| out.write_all(&bytes(fixture(name)))).unwrap();
        let whole = bytes(folder.path("a.gz"));
        assert_eq!(copied(folder.path("a.gz"), Format::Binary, None), bytes(fixture(name)));
        for length in [whole.len() / 2, whole.len() - 1] {
            assert!(any::describe(&folder.put("a.gz", &whole[..length]), Options::default()).is_err());
        }
    }
}
