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
