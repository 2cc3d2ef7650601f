//! Where words start and end, and what is not a word.

use crate::{ENGLISH, vocabulary};
use rand::{RngExt, SeedableRng, rngs::Xoshiro256PlusPlus};
use senone_text::{Kind, Said, Token, Tokenizer};

const OTHER: &str = "a a: 's l' é um... x-ray x & [noise] th[e]- jahre";

/// A word is followed by `?` if it is unknown and has no readings. An aside shows whether it may be a noise or is a label,
/// `~` if it is seldom said, and the number of its words.
fn describe(token: &Token<'_>) -> String {
    match token.kind {
        Kind::Aside(aside) => {
            let seldom = if aside.said == Said::Often { "" } else { "~" };
            format!("<{seldom}{} {}>", if aside.is_noise { "noise" } else { "label" }, aside.words)
        }
        Kind::Word if token.word.is_none() => format!("{}?", token.text),
        _ => token.text.into(),
    }
}

#[track_caller]
fn check(words: &str, cases: &[(&str, &str)]) {
    let words = vocabulary(words);
    let tokens = |text| Tokenizer::new(&words[..]).tokenize(text).iter().map(describe).collect::<Vec<_>>().join(" ");
    let faults: Vec<_> = cases.iter().map(|&(text, it)| (text, tokens(text), it)).filter(|it| it.1 != it.2).collect();
    assert!(faults.is_empty(), "{faults:#?}");
}

#[test]
fn entries_are_found_before_anything_is_split() {
    check(
        OTHER,
        &[
            ("a: a,\r\n“a:”", "a: a a:"),
            ("É’s l'é", "É ’s l' é"),
            ("X-ray x-a Um...! x-ray—a", "X-ray x a Um... x-ray a"),
            ("[noise], th[e]- 'new'", "[noise] th[e]- new?"),
        ],
    );
}

#[test]
fn numbers_and_signs_keep_their_places_in_any_language() {
    check(
        OTHER,
        &[
            ("& % $ -3,14, 5% 12€. 1.000", "& %? $? -3,14? 5%? 12€? 1.000?"),
            ("20-Jahre x%a x=a", "20? Jahre x <~noise 0> a x a"),
            ("a — * a ... === >> 5 - 6", "a a 5? <~noise 0> 6?"),
        ],
    );
}

#[test]
fn an_english_token_stays_whole() {
    check(
        ENGLISH,
        &[
            ("“$5.99,” (so) 10%... 1990s—then COVID-19!", "$5.99 <noise 1> so 10% 1990s then COVID-19"),
            ("the U.S.-known A.I., AT&T's *well* _known_ and/or", "the U.S. known A.I. AT&T's well known and or"),
            (
                "so: ann@example.org. https://example.com/a?b=1, hello.Then",
                "<label 1> so ann@example.org https://example.com/a?b=1 hello Then",
            ),
            ("yes & no % $ + 1,000,then 1990--95 5'11\"", "yes & no % $ + 1,000 then 1990--95 5'11"),
            ("Café José’s", "Café José’s"),
        ],
    );
}

#[test]
fn notes_labels_and_stamps_are_set_aside() {
    check(
        ENGLISH,
        &[
            (
                "[hello, hello] yes{so}<no> (and [a] so)",
                "<~noise 2> hello hello yes <~noise 1> so <~noise 1> no <noise 4> and <~noise 1> a so",
            ),
            ("one(s) a < two > three (no\n\nso)", "one s a < two > three no so"),
            ("♪♪ hello ♪ [...] <i>so</i> {\\an8}yes", "<~noise 0> hello <~noise 0> <~noise 0> so yes"),
            (
                "ANN: hello\n>> Mr. Henry: yes. Ann: so no HENRY: no",
                "<~label 1> ANN hello <label 2> Mr. Henry yes <label 1> Ann so no <~label 1> HENRY no",
            ),
            ("Ann: yes\nAnn: no\nthe one that is so: no", "<~label 1> Ann yes <~label 1> Ann no the one that is so no"),
            ("[00:01:02] yes 00:01:05.250 no [1:02 - 1:07] [ANN]: so", "yes no <~label 1> ANN so"),
            ("1\n00:00:01,000 --> 00:00:02,000\nhello\n# Chapter", "hello Chapter"),
            ("0:05\nhello\nAnn  1:10\nyes in 10:30", "<~label 1> 0:05 hello <~label 2> Ann 1:10 yes in 10:30"),
            ("10:30", "<label 1> 10:30"),
        ],
    );
}

#[test]
fn scripts_without_spaces_are_split_by_the_vocabulary() {
    let words = "研究 研究生 生命 命 的 起源 我 用 了 个 t恤 私 は 学生 です コーヒー ฉัน กิน ข้าว ก น้ำ";
    check(
        words,
        &[
            ("研究生命的起源。", "研究 生命 的 起源"),
            ("我用iPhone打电话了，3.5个T恤（笑）50%", "我 用 iPhone? 打电话? 了 3.5? 个 T恤 <noise 1> 笑? 50%?"),
            ("「私は学生です」、コーヒー", "私 は 学生 です コーヒー"),
            ("ฉันกินข้าวเกาะน้ำ", "ฉัน กิน ข้าว เกาะ? น้ำ"),
        ],
    );
}

#[test]
fn tokens_are_in_order_and_hold_every_letter() {
    let alphabet: Vec<char> = "aAxlsé71½²  \n'’-–:：.,/[]()<&$%@#\u{ad}\u{301}好เ。♪".chars().collect();
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(0);
    for words in [vocabulary(ENGLISH), vocabulary(OTHER)] {
        let tokenizer = Tokenizer::new(&words[..]);
        for _ in 0..20_000 {
            let transcript: String = (0..12).map(|_| alphabet[rng.random_range(0..alphabet.len())]).collect();
            let tokens = tokenizer.tokenize(&transcript);
            let mut end = 0;
            for (index, token) in tokens.iter().enumerate() {
                assert_eq!(&transcript[token.range()], token.text);
                assert!(
                    end <= token.offset && !transcript[end..token.offset].contains(char::is_alphabetic),
                    "{transcript:?}"
                );
                let inside = &tokens[index + 1..][..token.aside().map_or(0, |aside| aside.words)];
                assert!(inside.iter().all(|inner| inner.range().end <= token.range().end), "{transcript:?}");
                end = if inside.is_empty() { token.range().end } else { token.offset };
            }
            assert!(!transcript[end..].contains(char::is_alphabetic), "{transcript:?}");
        }
    }
}
