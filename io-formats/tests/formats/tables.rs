//! Archives, scripts, specifiers, gzip and commands.

use crate::*;
use io_formats::script::Commands;
use io_formats::table::{ReadSpecifier, Table, TableReader, TableWriter, WriteSpecifier};
use io_formats::{ErrorKind, Matrix, Result, write_atomic};

type Entries = Vec<(String, Matrix<f32>)>;

/// Keys of several lengths put the values at every alignment, and the whole is several stream buffers long.
fn sample() -> Entries {
    let entry = |index: usize| {
        let rows = if index == 20 { 30_000 } else { 1 + index * 7 };
        let matrix = Matrix::from_fn(rows, 3, |row, col| (index + row) as f32 - col as f32 / 8.0);
        (format!("{}{index}", "é".repeat(index % 3)), matrix)
    };
    (0..40).rev().map(entry).collect()
}

fn write(specifier: &str, entries: &Entries) -> Result<()> {
    let mut writer = TableWriter::create(&specifier.parse()?)?;
    entries.iter().try_for_each(|(key, matrix)| writer.write_matrix(key, matrix.view()))?;
    writer.finish()
}

fn read(specifier: &str) -> Result<Entries> {
    TableReader::open(&specifier.parse()?)?.into_values().collect()
}

/// Reads in all four ways: in order and by key, owned and lent.
#[track_caller]
fn check(specifier: &str, entries: &Entries) {
    assert!(read(specifier).unwrap() == *entries, "{specifier}");
    let specifier: ReadSpecifier = specifier.parse().unwrap();
    let mut reader = TableReader::open(&specifier).unwrap();
    let (table, mut scratch) = (Table::<Matrix<f32>>::open(&specifier).unwrap(), Vec::new());
    for ((key, matrix), (late_key, late)) in entries.iter().zip(entries.iter().rev()) {
        assert!(reader.next_matrix().unwrap() == Some((key, matrix.view())), "{key}");
        assert!(table.get(late_key).unwrap().as_ref() == Some(late), "{late_key}");
        assert!(table.view(key, &mut scratch).unwrap() == Some(matrix.view()), "{key}");
    }
    assert!(reader.next_matrix().unwrap().is_none() && table.get("absent").unwrap().is_none());
}

#[test]
fn every_route_gives_the_same_table() {
    let (folder, entries) = (Folder::new(), sample());
    let [ark, scp, gz] = ["with space.ark", "a.scp", "a.gz"].map(|name| folder.path(name));
    for format in ["b", "t,f"] {
        write(&format!("ark,scp,{format}:{ark},{scp}"), &entries).unwrap();
        write(&format!("ark,{format}:{gz}"), &entries).unwrap();
        for specifier in [format!("ark:{ark}"), format!("scp:{scp}"), format!("ark,s,cs,o,bg:{gz}")] {
            check(&specifier, &entries);
        }
    }
    write(&format!("ark:{ark}"), &Vec::new()).unwrap();
    check(&format!("ark:{ark}"), &Vec::new());
}

#[test]
fn only_aligned_floats_are_borrowed() {
    let folder = Folder::new();
    for (key, borrowed) in [("four", true), ("three", false)] {
        write(&format!("ark:{}", folder.path("a")), &vec![(key.to_owned(), Matrix::identity(2))]).unwrap();
        let (table, mut scratch) = (Table::open(&ReadSpecifier::archive(folder.path("a"))).unwrap(), Vec::new());
        assert_eq!(table.view(key, &mut scratch).unwrap().unwrap().as_slice(), [1.0, 0.0, 0.0, 1.0]);
        assert_eq!(scratch.is_empty(), borrowed);
    }
}

#[test]
fn ranges_include_both_ends_in_every_storage() {
    let folder = Folder::new();
    for name in ["feats.ark", "feats.ark.txt", "compressed2.ark", "compressed3.ark", "compressed5.ark"] {
        let archive = fixture(name).display().to_string();
        let whole = read(&format!("ark:{archive}")).unwrap().remove(0).1;
        let part = |key: &str, (top, rows), (left, cols)| {
            (key.to_owned(), Matrix::from_fn(rows, cols, |row, col| whole[(top + row, left + col)]))
        };
        let at = format!("{archive}:5");
        let script =
            folder.put("a.scp", format!("a {at}[2:4]\r\nb\t{at}[3:3,1:2]\r\n\r\nc {at}[:,0:0]\nd {at}[38:42]"));
        let expected = vec![
            part("a", (2, 3), (0, 3)),
            part("b", (3, 1), (1, 2)),
            part("c", (0, 40), (0, 1)),
            part("d", (38, 2), (0, 3)),
        ];
        check(&format!("scp:{script}"), &expected);
        for range in ["[38:43]", "[40:41]", "[0:1,0:3]", "[3:2]", "[a:b]"] {
            let script = folder.put("a.scp", format!("a {at}{range}"));
            assert_eq!(read(&format!("scp:{script}")).unwrap_err().kind(), ErrorKind::Malformed, "{range}");
        }
    }
}

#[test]
fn permissive_reading_skips_what_is_damaged() {
    let (folder, entries) = (Folder::new(), sample()[..3].to_vec());
    let (ark, scp) = (folder.path("a.ark"), folder.path("a.scp"));
    write(&format!("ark,scp:{ark},{scp}"), &entries).unwrap();
    folder.put("a.ark", bytes(&ark).split_last().unwrap().1);
    folder.put("a.scp", [format!("gone {}:7\n", folder.path("gone")).into_bytes(), bytes(&scp)].concat());
    for specifier in [format!("ark,p:{ark}"), format!("p,scp:{scp}")] {
        check(&specifier, &entries[..2].to_vec());
    }
    assert_eq!(read(&format!("ark:{ark}")).unwrap_err().key(), Some("é37"));
    assert_eq!(read(&format!("scp:{scp}")).unwrap_err().kind(), ErrorKind::Io(std::io::ErrorKind::NotFound));
}

#[test]
fn a_script_can_say_where_values_go() {
    let (folder, entries) = (Folder::new(), sample()[..2].to_vec());
    let script = folder.put("a.scp", format!("39 {}", folder.path("one.mat")));
    assert!(folder.message(write(&format!("scp:{script}"), &entries)).contains("does not say where"));
    write(&format!("scp,p:{script}"), &entries).unwrap();
    check(&format!("scp:{script}"), &entries[..1].to_vec());
}

#[test]
fn nothing_is_lost_when_writing_fails_or_goes_over_the_source() {
    let folder = Folder::new();
    let archive = folder.put("a.ark", bytes(fixture("ali.ark")));
    assert!(write(&format!("ark:{archive}"), &vec![("two words".into(), Matrix::identity(1))]).is_err());
    assert!(write_atomic(&archive, |_| Err(std::io::Error::other("full"))).is_err());
    assert_eq!(bytes(&archive), bytes(fixture("ali.ark")));
    any::copy(&archive, &archive, Format::Text, Options::default()).unwrap();
    assert_eq!(bytes(&archive), bytes(fixture("ali.ark.txt")));
    assert_eq!(std::fs::read_dir(folder.path("")).unwrap().count(), 1);
}

#[test]
fn wrong_tables_are_explained() {
    let folder = Folder::new();
    let reading = ["feats.ark", "ark,scp:a", "ark,x:a"].map(|name| folder.message(name.parse::<ReadSpecifier>()));
    let writing = ["scp,ark:a,b", "ark,scp:-,b", "ark,s:a"].map(|name| folder.message(name.parse::<WriteSpecifier>()));
    let (gz, twice) = (folder.path("a.gz"), folder.put("twice.ark", "a 1\nb 2\na 3\n"));
    let others = [
        folder.message(write(&format!("ark,scp:{gz},{}", folder.path("a.scp")), &Vec::new())),
        folder.message(Table::<Vec<i32>>::open(&ReadSpecifier::archive(&twice))),
        folder.message(read(&format!("scp:{twice}"))),
        folder.message(read(&format!("scp:{}", folder.put("far.scp", format!("a {twice}:99"))))),
        folder.message(read(&format!("ark:{}", folder.put("ragged.ark", "a [\n 1 2\n 3 ]\n")))),
    ];
    insta::assert_snapshot!([&reading[..], &writing, &others].concat().join("\n"));
}

#[cfg(unix)]
#[test]
fn typed_commands_run_and_failures_are_reported() {
    let (folder, entries) = (Folder::new(), sample());
    let gz = folder.path("a.gz");
    write(&format!("ark:| gzip -1c > '{gz}'"), &entries).unwrap();
    check(&format!("ark:gunzip -c '{gz}' |"), &entries);

    let expected = "the command \"echo no luck >&2; exit 3\" failed (exit status: 3) and said: no luck";
    for result in [read("ark:echo no luck >&2; exit 3 |").map(drop), write("ark:| echo no luck >&2; exit 3", &entries)]
    {
        assert!(folder.message(result).ends_with(expected));
    }
    let late = any::describe("echo [ 1 ]; exit 1 |", Options::default()).unwrap_err();
    assert_eq!(late.kind(), ErrorKind::CommandFailed);
}

#[cfg(unix)]
#[test]
fn commands_inside_files_run_only_if_allowed() {
    let folder = Folder::new();
    let (mark, ran) = (folder.path("mark"), || Path::new(&folder.path("mark")).exists());
    let sink = folder.put("out.scp", format!("39 | cat > '{mark}'"));
    assert_eq!(write(&format!("scp:{sink}"), &sample()).unwrap_err().kind(), ErrorKind::CommandRefused);

    let script = folder.put("in.scp", format!("\na touch '{mark}'; echo [ 1 2 ] |"));
    for result in [read(&format!("scp,p:{script}")).map(drop), any::describe(&script, Options::default()).map(drop)] {
        let message = folder.message(result);
        assert!(message.starts_with("in.scp, key \"a\", line 2") && message.contains("not allowed"), "{message}");
    }
    assert!(!ran());
    let allowed = ReadSpecifier { commands: Commands::Allow, ..ReadSpecifier::script(script) };
    assert_eq!(Table::<Vec<f32>>::open(&allowed).unwrap().get("a").unwrap().unwrap(), [1.0, 2.0]);
    assert!(ran());
}

#[cfg(unix)]
#[test]
fn writing_follows_links_and_keeps_permissions() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let folder = Folder::new();
    let (real, link) = (folder.put("40.mdl", "old"), folder.path("final.mdl"));
    std::fs::set_permissions(&real, PermissionsExt::from_mode(0o640)).unwrap();
    symlink("40.mdl", &link).unwrap();
    write_atomic(&link, |out| out.write_all(b"new")).unwrap();
    assert_eq!((bytes(&real), std::fs::metadata(&real).unwrap().permissions().mode() & 0o777), (b"new".into(), 0o640));
}
