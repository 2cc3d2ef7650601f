//! Opens reports from disk in Chromium, and uses them as a reader would. `probe.js` has what is asked of the page.

use crate::chromium::Chromium;
use crate::{MARKUP, sphere, write};
use report::{Interval, Remark, Report, Skipped, UnknownWord, Utterance};
use serde_json::json;
use std::f64::consts::TAU;
use std::ops::{Deref, DerefMut};
use std::path::Path;
use tempfile::TempDir;

const LONG_NAME: &str = "a_speaker_with_a_name_that_goes_on_and_on_and_on_for_a_good_while_longer";

/// A report in a browser.
struct Page {
    browser: Chromium,
    _folder: TempDir,
}

impl Deref for Page {
    type Target = Chromium;

    fn deref(&self) -> &Chromium {
        &self.browser
    }
}

impl DerefMut for Page {
    fn deref_mut(&mut self) -> &mut Chromium {
        &mut self.browser
    }
}

impl Drop for Page {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            self.expect("errors", json!([]));
        }
    }
}

impl Page {
    /// Opens the report that `write` makes, at the address `hash`.
    fn of(write: impl FnOnce(&Path), width: u32, hash: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        write(folder.path());
        let mut browser = Chromium::start(folder.path(), include_str!("probe.js"));
        browser.resize(width, 760);
        let url = format!("file://{}{hash}", folder.path().join("report.html").display());
        browser.call("Page.navigate", json!({ "url": url }));
        browser.expect("view !== null", true);
        Self { browser, _folder: folder }
    }

    fn open(hash: &str) -> Self {
        Self::of(write_tones, 1360, hash)
    }

    #[track_caller]
    fn click(&mut self, selector: &str, text: &str) {
        self.click_at(&format!("pointOf('{selector}', '{text}')"), 1);
    }

    /// Types into the search box, in place of what it holds.
    fn search(&mut self, text: &str) {
        self.click("#search", "");
        self.value("$('search').select()");
        for letter in text.chars() {
            self.press(&[&letter.to_string()]);
        }
    }

    /// Waits until the address has caught up with the page.
    fn settle(&mut self) {
        self.expect("unwritten === null && asked === view.row", true);
    }

    fn reload(&mut self) {
        self.settle();
        self.value("window.isOld = true");
        self.call("Page.reload", json!({}));
        self.expect("!window.isOld && view !== null", true);
    }

    fn back(&mut self) {
        self.settle();
        self.value("history.back()");
    }
}

/// Word n of `text` takes the second n of the recording, and has two phones. One that is only `_` has no label.
fn utterance(id: &str, speaker: &str, confidence: f32, text: &str) -> Utterance {
    let interval = |start: f64, length: f64, label: &str| Interval {
        start,
        end: start + length,
        label: label.replace('_', ""),
        confidence: Some(0.95),
        flag: None,
    };
    let words: Vec<_> = (0..).zip(text.split(' ')).map(|(n, word)| interval(n.into(), 1.0, word)).collect();
    Utterance {
        id: id.into(),
        speaker: speaker.into(),
        end: words.len() as f64,
        confidence: Some(confidence),
        phones: (0..2 * words.len()).map(|n| interval(n as f64 / 2.0, 0.5, "ə")).collect(),
        words,
        ..Default::default()
    }
}

/// Utterances of one recording whose second n is a tone of 300 + 40 n Hz. They are listed as they stand here.
fn write_tones(folder: &Path) {
    let mut flagged = utterance("flagged", LONG_NAME, 0.9, "we will not go _ there Zork");
    for (word, remark) in [(1, Remark::NotHeard), (4, Remark::Untranscribed), (5, Remark::OddDuration)] {
        flagged.words[word].flag = Some(remark.caption().into());
        flagged.flags.push(remark.caption().into());
    }
    flagged.words[6].flag = Some(Remark::Guessed.caption().into());
    let long_word = |n: usize| if n == 50 || n == 70 { "zork".into() } else { format!("w{n}") };
    let utterances = [
        flagged,
        utterance("long", "ann", 0.5, &(0..80).map(long_word).collect::<Vec<_>>().join(" ")),
        utterance("apart", "anna", 0.6, "the old cat saw a concatenated category"),
        utterance("together", "ann", 0.7, "look at The cat and the cat’s hat"),
        utterance(LONG_NAME, "bo", 0.8, "你好 世界 İki $5.99 Donaudampfschifffahrtsgesellschaftskapitänsmützenfabrik"),
    ];
    let tone = |i: usize| 9000.0 * (TAU * (300 + 40 * (i / 8000)) as f64 * i as f64 / 8000.0).sin();
    let audio = sphere((0..80 * 8000).map(|i| tone(i) as i16));
    let report = Report {
        title: LONG_NAME.into(),
        unknown_words: vec![UnknownWord { word: "Zork".into(), count: 3, guess: Some("Z AO R K".into()) }],
        skipped: vec![Skipped { name: LONG_NAME.into(), reason: format!("/{LONG_NAME}/{LONG_NAME}.wav: it is empty") }],
        ..Default::default()
    };
    report.write(utterances, &|_| Ok(audio.clone()), &folder.join("report.html")).unwrap();
}

#[test]
#[ignore = "needs Chromium, on the PATH or in $CHROMIUM"]
fn it_draws_and_plays_the_right_sound_and_shows_text_as_text() {
    let mut page = Page::of(|folder| write(folder, 1.0), 1360, "");
    page.expect("darkBand()", json!([2, 19.5, 20.5]));
    for (tier, sounds) in [(0, 1), (1, 2)] {
        page.click_at(&format!("pointAt(20.1, {tier})"), 1);
        page.expect("played.length", sounds);
    }
    page.click("#transcript .word", "hush");
    page.expect("loudness()", json!([[1, 1], [0.5, 1], [1, 0]]));

    let shown = "['#title', '#name', '#transcript .word:last-of-type'].map((it) => all(it)[0].textContent)";
    page.expect(shown, vec![MARKUP; 3]);
    for tab in ["Speakers", "Left out", "Unknown words"] {
        page.click("#tabs button", tab);
        page.expect("all('.row .label').some((it) => it.textContent === index.title) && !$('bold')", true);
    }
    page.click(".row", "");
    page.expect("[text('#use').endsWith('use 1 of 1'), $('bold')]", json!([true, null]));
    page.reload();
    page.expect("[$('name').textContent, $('bold')]", json!([MARKUP, null]));

    page.click("#tabs button", "Utterances");
    page.press(&["ArrowDown"]);
    page.expect("text('#notice').split(':', 2).join(':')", "No sound: cannot read the audio");
}

#[test]
#[ignore = "needs Chromium, on the PATH or in $CHROMIUM"]
fn an_unknown_word_opens_marked_and_one_steps_through_its_uses() {
    let mut page = Page::open("");
    page.click("#tabs button", "Unknown words");
    // The second click falls on the list that the first one brought.
    page.click_at("pointOf('.row', 'Zork')", 2);
    let seen = "[marked(), framed(), text('#use')]";
    page.expect(seen, json!(["flagged: Zork", [6, 7], "Zork use 1 of 3"]));
    page.click("#next", "");
    page.expect(seen, json!(["long: zork", [50, 51], "Zork use 2 of 3"]));
    page.press(&["n"]);
    page.expect(seen, json!(["long: zork", [70, 71], "Zork use 3 of 3"]));
    page.press(&["Enter"]);
    page.expect("text('#use')", "Zork use 1 of 3");
    page.press(&["p"]);
    page.expect("framed()", json!([70, 71]));
    // From a word between two uses, the previous one is the nearest.
    page.click("#transcript .word", "w60");
    page.expect("text('#use')", "Zork 3 uses");
    page.click("#previous", "");
    page.expect("[framed(), texts('.hit')]", json!([[50, 51], ["zork", "zork"]]));
    page.click("#tabs button", "Utterances");
    page.expect("[marked(), texts('.hit')]", json!(["long: zork", []]));
}

#[test]
#[ignore = "needs Chromium, on the PATH or in $CHROMIUM"]
fn search_matches_whole_words_and_several_together() {
    let mut page = Page::open("");
    let cases = [
        ("CAT", &["apart", "together"][..], "apart: cat"),
        ("cate", &[], ""),
        ("cate*", &["apart"], "apart: category"),
        ("cat's", &["together"], "together: cat’s"),
        ("the cat", &["together", "apart"], "together: The cat"),
        ("\"the cat\"", &["together"], "together: The cat"),
        ("hat, look", &["together"], "together: look"),
        ("cat zork", &[], ""),
        ("ann cat", &["together"], "together: cat"),
        ("not", &["flagged"], "flagged: not"),
        ("not heard", &["flagged"], "flagged: will"),
        ("untranscribed", &["flagged"], "flagged: (untranscribed)"),
        ("你好世界", &[LONG_NAME], ": 你好 世界"),
        ("iki $5.99", &[LONG_NAME], ": İki $5.99"),
        ("(a[", &[], ""),
    ];
    for (typed, found, marked) in cases {
        page.search(typed);
        page.expect("[$('search').value, texts('.row .label')]", json!([typed, found]));
        page.expect(&format!("marked().endsWith({})", json!(marked)), true);
    }
    page.click("#tabs button", "Speakers");
    page.click(".row", "2 utterances");
    page.expect("texts('.row .label')", json!(["long", "together"]));
}

#[test]
#[ignore = "needs Chromium, on the PATH or in $CHROMIUM"]
fn reload_and_back_keep_utterance_position_zoom_and_search() {
    let mut page = Page::open("#together");
    page.expect("text('#name')", "together");
    page.search("zork");
    page.press(&["Enter"]);
    page.expect("marked()", "flagged: Zork");
    page.settle();
    page.press(&["n"]);
    page.expect("marked()", "long: zork");
    page.press(&["-", "ArrowRight"]);
    let state = "[marked(), tenths(view.from), tenths(view.to), $('search').value, texts('.row .label'), text('#use')]";
    let before = page.value(state);
    assert!(before[1].as_f64().unwrap() > 51.0, "{before}");
    page.reload();
    page.expect(state, before.clone());

    page.click("#tabs button", "Speakers");
    page.settle();
    page.click(".row", "anna");
    page.expect("text('#name')", "apart");
    page.reload();
    page.expect("texts('.row .label')", json!(["apart"]));
    page.back();
    page.expect("text('#tabs [aria-current=true]')", "Speakers");
    page.back();
    page.expect(state, before);
    page.back();
    page.expect("marked()", "flagged: Zork");
    // The four letters that were typed are one step.
    page.back();
    page.expect("[text('#name'), $('search').value]", json!(["together", ""]));

    page.value("location.hash = '#long?view=9-1e999&words=500-900&tab=none&search=%'");
    page.expect("text('#name')", "long");
}

#[test]
#[ignore = "needs Chromium, on the PATH or in $CHROMIUM"]
fn moving_during_playback_moves_the_sound() {
    let mut page = Page::open("#long?view=10.2-20.2");
    page.press(&[" "]);
    page.expect("heard()[0]", 10);
    page.value("elapsed += 2");
    page.press(&["ArrowRight"]);
    page.expect("[heard()[0], tenths(view.from), sounding]", json!([19, 17.2, 1]));
    page.press(&["ArrowLeft"]);
    page.expect("[heard()[0], tenths(view.from), sounding]", json!([12, 10.2, 1]));
    page.click_at("pointOf('#overview').map((at, axis) => at + (axis ? 0 : 5))", 1);
    page.expect("[heard()[0], sounding]", json!([40, 1]));
    // The view follows the sound, which goes on unbroken.
    page.value("elapsed += 20");
    page.expect("[view.from < 60.4 && view.to > 61, played.length]", json!([true, 4]));
    page.press(&[" ", "ArrowLeft"]);
    page.expect("[sounding, played.length, text('#play')]", json!([0, 4, "Play"]));
}

#[test]
#[ignore = "needs Chromium, on the PATH or in $CHROMIUM"]
fn a_double_click_plays_the_word_that_was_clicked() {
    let mut page = Page::open("#long?view=0-3");
    // The first click takes the view so far that the transcript is set anew.
    page.click_at("pointOf('#transcript .word', 'w42')", 2);
    page.expect("[heard(), marked(), sounding]", json!([[42, 1], "long: w42", 1]));
    page.click_at("pointAt(41.7, -2)", 2);
    page.expect("[heard(), marked(), sounding]", json!([[41, 1], "long: w41", 1]));
    page.click_at("pointAt(43.2, 0)", 2);
    page.expect("[heard(), marked(), sounding]", json!([[43, 1], "long: w43", 1]));
}

#[test]
#[ignore = "needs Chromium, on the PATH or in $CHROMIUM"]
fn zoom_keeps_the_chosen_word() {
    let mut page = Page::open("#long?view=10-26");
    page.click_at("pointAt(11.5, 0)", 1);
    page.press(&["+", "+", "+"]);
    let seen = "[tenths(view.from), tenths(view.to), framed()]";
    page.expect(seen, json!([10.5, 12.5, [11, 12]]));
    page.click("#wider", "");
    page.expect(seen, json!([9.5, 13.5, [11, 12]]));
    page.click_at("pointAt(12.7, 1)", 1);
    page.press(&["+", "+"]);
    page.expect("[view.from, view.to, marked()]", json!([12.25, 13.25, "long: w12"]));
}

#[test]
#[ignore = "needs Chromium, on the PATH or in $CHROMIUM"]
fn the_keyboard_works_after_a_search() {
    let mut page = Page::open("");
    page.press(&["/", "c", "a", "t", "ArrowDown"]);
    page.expect("marked()", "together: cat");
    page.press(&["ArrowUp"]);
    page.expect("marked()", "apart: cat");
    for leave in ["Enter", "Escape"] {
        page.search("w30");
        page.expect("marked()", "long: w30");
        page.press(&[leave, "w"]);
        page.expect("heard()", json!([30, 1]));
        page.press(&["Shift+ArrowRight"]);
        page.expect("[heard(), marked()]", json!([[31, 1], "long: w31"]));
        page.press(&[" ", " "]);
        page.expect("[heard()[1] > 40, text('#play'), $('search').value]", json!([true, "Stop", "w30"]));
    }
}

#[test]
#[ignore = "needs Chromium, on the PATH or in $CHROMIUM"]
fn nothing_is_cut_off_on_a_phone() {
    let mut page = Page::of(write_tones, 375, "");
    page.click("summary", "");
    for tab in ["Speakers", "Unknown words", "Left out", "Utterances"] {
        page.click("#tabs button", tab);
        page.expect("[text('#tabs [aria-current=true]'), cutOff()]", json!([tab, []]));
    }
    page.search("Donau*");
    page.value("scrollTo(0, 0)");
    page.click(".row", "Donau");
    page.expect(
        "[text('#name'), isOnScreen('#plot'), isOnScreen('#next'), cutOff()]",
        json!([LONG_NAME, true, true, []]),
    );
}

#[test]
#[ignore = "needs Chromium, on the PATH or in $CHROMIUM"]
fn flags_are_explained_where_they_occur() {
    let mut page = Page::open("");
    page.expect("[marked(), text('#use')]", json!(["flagged: will", "flag 1 of 3"]));
    page.press(&["n"]);
    page.expect("marked()", "flagged: (untranscribed)");
    let names = json!(["not heard", "untranscribed", "odd duration", "pronunciation guessed"]);
    page.expect("texts('#remarks button')", names);
    let explains =
        "['was not said', 'transcript lacks', 'too long or too short'].every((it) => text('#remarks').includes(it))";
    page.expect(&format!("{explains} && isOnScreen('#remarks p')"), true);
    page.expect("texts('#transcript .flagged')", json!(["will", "(untranscribed)", "there"]));
    page.click("#remarks button", "odd duration");
    page.expect("marked()", "flagged: there");
    page.click("#tabs button", "Utterances");
    page.press(&["ArrowDown"]);
    page.expect("[text('#name'), text('#remarks'), texts('#glossary p').length]", json!(["long", "", 5]));
}
