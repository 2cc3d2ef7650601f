//! SubRip and WebVTT as they are really written.

use io_formats::subtitles::{Cue, Dialect, Subtitles};
use rand::{RngExt, SeedableRng, rngs::Xoshiro256PlusPlus};

fn tidy(text: &str) -> Subtitles {
    let mut subtitles = Subtitles::parse(text).unwrap();
    subtitles.tidy();
    subtitles
}

fn texts(subtitles: &Subtitles) -> Vec<String> {
    subtitles.cues.iter().map(Cue::text).collect()
}

#[test]
fn sloppy_files_give_the_cues_of_a_clean_one() {
    let clean = "1\n00:00:01,000 --> 00:00:02,500\nIt was\n1984\n\n2\n00:01:03,000 --> 00:01:04,000\n42\n";
    let cases = [
        clean.replace('\n', "\r\n"),
        clean.replace('\n', "\r"),
        clean.replace('\n', "\r\r\n"),
        clean.replace('\n', "\n\n"),
        clean.replace("\n\n", "\n"),
        clean.replace("\n\n2", "\n \n\n\u{feff}2"),
        clean.replace("\n\n2\n", "\n\n")[2..].into(),
        clean.replace(',', "."),
        clean.replace(',', ":"),
        clean.replace(",000", "").replace(",500", ",5").replace("00:0", "0:"),
        clean.replace(':', ": ").replace("-->", "->"),
        clean.replace(" --> ", "—>"),
        clean.replace("\nIt", " It"),
        clean.replace("500", "500  X1:40 X2:600 Y1:20 Y2:50"),
        format!("My film\n\n{clean}\n3\n00:02:00,000 --> 00:02:01,000\n\n4\n00:02:02,000 --> 00:02:03,000\n<i> </i>"),
        "WEBVTT - a title\nKind: captions\n\nSTYLE\n::cue { color: red }\n\nNOTE by me\n\nfirst\n00:01.000 --> 00:02.500 \
         line:0 align:start\nIt was\n1984\n\nNOTE\ncheck this\n\n01:03.000 --> 01:04.000\n42\n\nNOTE the end"
            .into(),
    ];
    for case in cases {
        let found: Vec<_> = tidy(&case).cues.iter().map(|cue| (cue.start, cue.end, cue.text())).collect();
        assert_eq!(found, [(1.0, 2.5, "It was\n1984".into()), (63.0, 64.0, "42".into())], "{case:?}");
    }
}

#[test]
fn faults_are_named_with_their_line() {
    let error = |text: &str| Subtitles::parse(text).unwrap_err().to_string();
    let first = "1\n00:00:01,000 --> 00:00:02,000\nHello\n\n2\n";
    for times in ["00:00:03,000 --> 00:0", "00:00:O3,000 --> 00:00:04,000", "00:00:03,000 00:00:04,000"] {
        assert!(error(&format!("{first}{times}\nthere")).starts_with("line 6: expected times"), "{times}");
    }
    assert!(error("Just some text.").contains("not subtitles"));
}

#[test]
fn markup_is_taken_out_and_text_that_is_like_it_stays() {
    let cases = [
        ("<i>Tom</I> &amp; <font color=\"#f00\">Jerry</font>", "Tom & Jerry"),
        ("{\\an8}{i}it&#39;s{/i}\\hup<br/>caf&eacute;\\Nhere", "it's up\ncafé\nhere"),
        ("<v.loud Dr. Who>we<00:00:01.500><c.red> go</c></v>", "we go"),
        ("<ruby>漢<rt>kan</rt>字<rt>ji</ruby>だ", "漢字だ"),
        ("<laughs> a < b > c &lt;i&gt; R&D {sic} <b and c>", "<laughs> a < b > c <i> R&D {sic} <b and c>"),
    ];
    for (markup, text) in cases {
        assert_eq!(Cue { markup: markup.into(), ..Cue::default() }.text(), text);
    }
    assert_eq!(Cue { markup: cases[2].0.into(), ..Cue::default() }.voice().unwrap(), "Dr. Who");
}

#[test]
fn cues_keep_all_in_their_own_dialect_and_their_style_in_the_other() {
    let header = "WEBVTT\n\nSTYLE\n::cue(.red) { color: red }\n\n";
    let cue = "intro\n00:00:01.000 --> 00:00:02.000 line:0\n<v Ann><i>You</i> &amp;<00:00:01.500> <c.red>me</c>\n\n";
    let subtitles =
        tidy(&format!("{header}{cue}").replacen('\n', "\nX-TIMESTAMP-MAP=MPEGTS:900000,LOCAL:00:00:00.000\n", 1));
    assert_eq!(subtitles.to_text(Dialect::WebVtt), format!("{header}{}", cue.replace("<00:00:01.500>", "")));
    assert_eq!(subtitles.to_text(Dialect::SubRip), "1\n00:00:01,000 --> 00:00:02,000\n<i>You</i> & me\n\n");
}

#[test]
fn any_text_comes_back_from_either_dialect() {
    let parts = [
        "<i>",
        "<",
        ">",
        "&amp;",
        "&",
        "{\\an8}",
        "\\N",
        "-->",
        "é",
        "x y",
        "\n\nNOTE",
        "\n00:01.000 --> 00:02.000\n7",
    ];
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(0);
    for _ in 0..2_000 {
        let text: String =
            std::iter::once("a").chain((0..5).map(|_| parts[rng.random_range(0..parts.len())])).collect();
        let subtitles = Subtitles { cues: vec![Cue::new(1.0, 2.0, "A <b>", &text); 2], ..Subtitles::default() };
        for dialect in [Dialect::SubRip, Dialect::WebVtt] {
            let read = Subtitles::parse(&subtitles.to_text(dialect)).unwrap();
            assert_eq!(texts(&read), vec![text.replace("\n\n", "\n"); 2], "{dialect:?}");
        }
    }
}

#[test]
fn rolling_captions_give_each_line_once_but_a_line_may_be_said_twice() {
    let file = |cues: &[&str]| {
        let cue = |(at, text): (usize, &&str)| {
            format!("00:{at:02}.000 --> 00:{at:02}.900 align:start position:0%\n{text}\n\n")
        };
        format!("WEBVTT\n\n{}", cues.iter().enumerate().map(cue).collect::<String>())
    };
    let youtube =
        [" \nwe<00:00:00.500><c> go</c>", "we go\n ", "we go\nno", "no\n ", "no\nno", "no\n ", " \nthen", "then"];
    assert_eq!(texts(&tidy(&file(&youtube))), ["we go", "no", "no", "then"]);
    assert!(!tidy(&file(&youtube)).to_text(Dialect::WebVtt).contains('<'));
    assert_eq!(texts(&tidy(&file(&["a", "a\nb", "a\nb\nc", "b\nc\nd"]))), ["a", "b", "c", "d"]);
    for said in [&["No.", "No.", "No."][..], &["Who?\nMe.", "Me.\nYes, you.", "Why?", "Because."]] {
        assert_eq!(texts(&tidy(&file(said))), said);
    }
}

#[test]
fn cues_come_in_the_order_of_their_speech_whether_their_times_or_their_places_are_wrong() {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);
    for _ in 0..100 {
        let mut end = 20.0;
        let mut next = |number: usize| {
            let start = end + rng.random_range(0.0..0.6);
            end = start + rng.random_range(1.0..5.0);
            Cue::new(start, end, "", &format!("line {number}"))
        };
        let said = Subtitles { cues: (0..40).map(&mut next).collect(), ..Subtitles::default() };
        let mut cases = vec![said.clone(); 5];
        cases[0].cues.reverse();
        cases[1].cues.swap(rng.random_range(0..20), rng.random_range(20..40));
        // A second speaker's cues, added at the end.
        cases[2].cues.sort_by_key(|cue| cue.markup.ends_with(['3', '7']));
        let shift = |cue: &mut Cue, seconds: f64| (cue.start, cue.end) = (cue.start + seconds, cue.end + seconds);
        cases[3].cues.iter_mut().for_each(|cue| shift(cue, rng.random_range(-8.0..8.0)));
        // Two discs' files, joined.
        cases[4].cues[20..].iter_mut().for_each(|cue| shift(cue, 20.0 - said.cues[20].start));
        for (index, case) in cases.iter().enumerate() {
            assert_eq!(texts(&tidy(&case.to_text(Dialect::SubRip))), texts(&said), "{index}");
        }
    }
}
