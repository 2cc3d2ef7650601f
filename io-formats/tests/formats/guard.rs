//! Nothing is lost: the guard, and what a copy may replace.

use crate::{Folder, bytes};
use io_formats::ErrorKind;
use io_formats::any::{self, Options};
use io_formats::guard::{self, BESIDE, Changes, Guard};
use io_formats::kaldi::Format;
use std::fs;
use std::path::Path;

/// Each file that is not hidden, as `name=content`.
fn content(folder: &Folder) -> Vec<String> {
    let names = folder.0.path().read_dir().unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap());
    let describe = |name: String| format!("{name}={}", fs::read_to_string(folder.path(&name)).unwrap_or_default());
    let mut files: Vec<_> = names.filter(|name| !name.starts_with('.')).map(describe).collect();
    files.sort();
    files
}

fn run(guard: &Guard, folder: &Folder, work: impl FnOnce(&guard::Folder<'_>)) -> Changes {
    let out = guard.folder(folder.0.path());
    work(&out);
    out.finish().unwrap()
}

fn write(guard: &Guard, folder: &Folder, name: &str, text: &str) -> Changes {
    run(guard, folder, |out| drop(out.write(name.as_ref(), BESIDE, Some(1), text.as_bytes()).unwrap()))
}

fn overwriting(guard: Guard) -> Guard {
    Guard { overwrite: true, ..guard }
}

#[test]
fn a_result_replaces_only_its_unchanged_predecessor() {
    let (folder, guard) = (Folder::new(), Guard::default());
    write(&guard, &folder, "a.ctm", "1");
    assert_eq!(write(&guard, &folder, "a.ctm", "2"), Changes::default());
    assert_eq!(content(&folder), ["a.ctm=2"]);

    folder.put("a.ctm", "x");
    write(&guard, &folder, "a.ctm", "3");
    let changes = write(&guard, &folder, "a.ctm", "4");
    assert_eq!(Vec::from_iter(changes.renamed), [folder.path("a.new.ctm")]);
    folder.put("a.new.ctm", "y");
    write(&guard, &folder, "a.ctm", "5");
    assert_eq!(content(&folder), ["a.ctm=x", "a.new-2.ctm=5", "a.new.ctm=y"]);
    assert_eq!(guard::latest(folder.0.path(), "a.ctm"), Path::new(&folder.path("a.new-2.ctm")));

    write(&overwriting(guard), &folder, "a.ctm", "6");
    assert_eq!(content(&folder), ["a.ctm=6", "a.new.ctm=y"]);
}

#[test]
fn a_file_that_happens_to_equal_a_result_stays_its_owners() {
    let (folder, guard) = (Folder::new(), Guard::default());
    folder.put("text", "right");
    assert_eq!(write(&guard, &folder, "text", "right"), Changes::default());
    write(&guard, &folder, "text", "wrong");
    assert_eq!(content(&folder), ["text.new=wrong", "text=right"]);
}

#[test]
#[cfg(unix)]
fn read_only_files_links_folders_and_inputs_are_kept() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let folder = Folder::new();
    for name in ["locked", "input"] {
        write(&Guard::default(), &folder, name, "old");
    }
    fs::set_permissions(folder.path("locked"), PermissionsExt::from_mode(0o444)).unwrap();
    fs::create_dir(folder.path("folder")).unwrap();
    symlink("locked", folder.path("link")).unwrap();
    symlink("input", folder.path("read")).unwrap();
    let guard = Guard::sparing([folder.path("read")]);
    let write_all =
        |guard: &Guard| ["folder", "input", "link", "locked"].map(|name| write(guard, &folder, name, "new"));
    assert!(write_all(&guard).iter().all(|changes| changes.renamed.len() == 1));
    write(&overwriting(guard.clone()), &folder, "link", "new");
    assert_eq!(bytes(folder.path("locked")), b"old");
    write_all(&overwriting(guard));
    let expected = ["folder.new=new", "folder=", "input.new=new", "input=old", "link=new", "locked=new", "read=old"];
    assert_eq!(content(&folder), expected);
}

#[test]
fn a_stale_result_is_removed_unless_it_was_changed() {
    let (folder, guard) = (Folder::new(), overwriting(Guard::default()));
    for name in ["edited", "stale", "valid"] {
        write(&guard, &folder, name, "old");
    }
    folder.put("edited", "mine");
    folder.put("foreign", "mine");
    let changes = run(&guard, &folder, |out| {
        for (name, stamp) in [("edited", None), ("foreign", None), ("stale", Some(2)), ("valid", Some(1))] {
            out.retire(name.as_ref(), stamp).unwrap();
        }
    });
    assert_eq!(content(&folder), ["edited=mine", "foreign=mine", "valid=old"]);
    assert_eq!(Vec::from_iter(changes.removed), [folder.path("stale")]);
    assert_eq!(Vec::from_iter(changes.kept), [folder.path("edited"), folder.path("foreign")]);
}

#[test]
fn runs_that_overlap_or_are_interrupted_forget_nothing() {
    let (folder, guard) = (Folder::new(), Guard::default());
    let interrupted = guard.folder(folder.0.path());
    interrupted.write("cut".as_ref(), BESIDE, None, b"old").unwrap();
    drop(interrupted);
    std::thread::scope(|scope| {
        for shard in 0..4 {
            let (folder, guard) = (&folder, &guard);
            scope.spawn(move || (0..20).for_each(|run| drop(write(guard, folder, &format!("{shard}-{run}"), "old"))));
        }
    });
    let names: Vec<_> = content(&folder).iter().map(|file| file.replace("=old", "")).collect();
    let changes = run(&guard, &folder, |out| {
        for name in &names {
            out.write(name.as_ref(), BESIDE, None, b"new").unwrap();
        }
    });
    assert_eq!((names.len(), changes), (81, Changes::default()));
    assert_eq!(fs::read_dir(folder.path(".senone-written")).unwrap().count(), 1);
}

#[test]
fn names_that_are_too_long_are_cut_and_stay_apart() {
    let (folder, guard) = (Folder::new(), Guard::default());
    for (last, text) in [("a", "old"), ("b", "other"), ("a", "new")] {
        let changes = write(&guard, &folder, &format!("{}{last}.TextGrid", "é".repeat(124)), text);
        assert_eq!(changes.renamed.len(), 1);
    }
    let mut endings: Vec<_> = content(&folder).iter().map(|file| file.split_once('.').unwrap().1.to_owned()).collect();
    endings.sort();
    assert_eq!(endings, ["TextGrid=new", "TextGrid=other"]);
}

#[test]
fn a_set_is_written_whole_or_not_at_all() {
    let (folder, guard) = (Folder::new(), Guard::default());
    let write_set = |guard: &Guard, files: &[(&str, &str)]| {
        let out = guard.folder(folder.0.path());
        out.write_set(files, &["graph", "lda"]).and_then(|()| out.finish()).map_err(|error| error.kind())
    };
    // As release 0.1 listed an export: the XXH3 checksum of no bytes.
    folder.put("lda", "");
    folder.put(".senone-export", "2d06800538d394c2 lda\n");
    write_set(&guard, &[("tree", "1"), ("model", "1")]).unwrap();
    assert_eq!(content(&folder), ["model=1", "tree=1"]);

    let second = [("tree", "2"), ("model", "2")];
    folder.put("graph", "mine");
    write_set(&guard, &[("tree", "1"), ("model", "1")]).unwrap();
    write_set(&guard, &second).unwrap_err();
    fs::remove_file(folder.path("graph")).unwrap();
    folder.put("model", "mine");
    assert_eq!(write_set(&guard, &second), Err(ErrorKind::InTheWay));
    assert_eq!(content(&folder), ["model=mine", "tree=1"]);
    write_set(&overwriting(guard), &second).unwrap();
    assert_eq!(content(&folder), ["model=2", "tree=2"]);
}

#[test]
#[cfg(unix)]
fn a_named_output_is_refused_if_any_path_or_link_makes_it_an_input() {
    let folder = Folder::new();
    folder.put("input", "precious");
    folder.put("older", "model");
    fs::hard_link(folder.path("input"), folder.path("hard")).unwrap();
    std::os::unix::fs::symlink("input", folder.path("soft")).unwrap();
    std::os::unix::fs::symlink(".", folder.path("here")).unwrap();
    let guard = overwriting(Guard::sparing([folder.path("input")]));
    let check = |name: &str| guard.check_file(folder.path(name).as_ref()).map_err(|error| error.kind());
    for name in ["input", "./input", "hard", "soft", "here/input"] {
        assert_eq!(check(name), Err(ErrorKind::OutputIsInput), "{name}");
    }
    assert_eq!((check("older"), check("new")), (Ok(()), Ok(())));
    assert!(check("here").is_err() && check("absent/new").is_err() && check(&"x".repeat(256)).is_err());
    assert_eq!(folder.0.path().read_dir().unwrap().count(), 5);
}

#[test]
fn a_copy_replaces_of_what_it_reads_only_the_whole_source() {
    let folder = Folder::new();
    let copy = |source: &str, destination: &str| {
        let [source, destination] = [source, destination].map(|name| name.replace('@', &folder.path("")));
        any::copy(&source, &destination, Format::Binary, Options::default()).map(drop).map_err(|error| error.kind())
    };
    folder.put("f.ark", "one [\n 1 2\n 3 4 ]\ntwo [\n 5 6 ]\n");
    copy("ark:@f.ark", "ark,scp:@f.ark,@f.scp").unwrap();
    let (archive, script) = (bytes(folder.path("f.ark")), fs::read_to_string(folder.path("f.scp")).unwrap());
    folder.put("part.scp", script.lines().next().unwrap());
    for (source, destination) in [
        ("ark:@f.ark", "ark,scp:@f.ark,@./f.ark"),
        ("ark:@f.ark", "ark,scp:@new.ark,@f.ark"),
        ("ark:@f.ark", "ark,scp:@new.ark,@./new.ark"),
        ("ark,p:@f.ark", "@f.ark"),
        ("@f.ark:4", "@f.ark"),
        ("scp:@f.scp", "ark:@f.scp"),
        ("scp:@part.scp", "ark:@f.ark"),
        ("scp:@part.scp", "ark,scp:@f.ark,@part.scp"),
    ] {
        assert_eq!(copy(source, destination), Err(ErrorKind::OutputIsInput), "{source} {destination}");
    }
    for (source, destination) in [("@f.ark", "@./f.ark"), ("scp:@f.scp", "ark,scp:@f.ark,@f.scp")] {
        copy(source, destination).unwrap();
    }
    assert_eq!(bytes(folder.path("f.ark")), archive);
    assert_eq!(folder.0.path().read_dir().unwrap().count(), 3);
}
