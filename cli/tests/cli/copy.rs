//! `senone copy` and `senone info` on Kaldi's tables.

use crate::Work;

const TABLE: &str = "one  [\n  1 2 \n  3 4.5 ]\ntwo  [\n  -1 0 ]\n";

#[test]
fn a_table_survives_every_form_and_is_described() {
    let work = Work::new();
    work.write("text.ark", TABLE);
    let copied = work.run("copy ark:text.ark ark,scp:binary.ark,index.scp --json").expect(0).json();
    assert_eq!(copied["entries"], 2);
    work.run("copy scp:index.scp ark:small.ark.gz").expect(0);
    let back = work.run("copy ark:small.ark.gz ark,t:-").expect(0).stdout;
    assert!(back.split_whitespace().eq(TABLE.split_whitespace()), "{back}");
    insta::assert_snapshot!(work.run("info binary.ark").expect(0).stdout);
}

#[test]
fn a_table_that_is_cut_off_is_named_and_replaces_nothing() {
    let work = Work::new();
    work.write("cut.ark", &TABLE[..TABLE.len() - 3]);
    work.write("copy.ark", "precious");
    work.run("copy ark:cut.ark ark:copy.ark").fails_with(1, "cut.ark");
    work.run("info cut.ark").fails_with(1, "two");
    assert_eq!((work.read("copy.ark"), work.list("").len()), ("precious".into(), 2));
}

#[test]
fn text_that_only_looks_like_numbers_or_commands_stays_text() {
    let work = Work::new();
    work.write("utt2spk", "001 1\n002 02\n");
    assert!(work.run("copy utt2spk - --text").expect(0).stdout.split_whitespace().eq(["001", "1", "002", "02"]));
    work.write("lexicon.txt", "able a b l e |\n");
    assert_eq!(work.run("info lexicon.txt --json").expect(0).json()["kind"], "lexicon");
}

#[test]
fn an_error_names_the_flag_that_mends_it() {
    let work = Work::new();
    work.write("mfcc.conf", "--dither=0\n");
    work.run("copy mfcc.conf -").fails_with(1, "name one with --kind");
    work.write("in.scp", "a echo [ 1 2 ] |\n");
    work.run("copy scp:in.scp ark:-").fails_with(1, "add --allow-commands");
}

#[test]
#[cfg(unix)]
fn standard_output_by_its_file_name_is_added_to() {
    let work = Work::new();
    work.write("text.ark", TABLE);
    work.write("all", "before\n");
    let all = std::fs::File::options().append(true).open(work.path("all")).unwrap();
    assert!(work.command("copy text.ark /dev/stdout --text").stdout(all).status().unwrap().success());
    assert!(work.read("all").starts_with("before\none"));
}
