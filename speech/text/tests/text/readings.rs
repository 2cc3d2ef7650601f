//! What English says for what it types.

use crate::{ENGLISH, vocabulary};
use senone_text::{Kind, Readings, Tokenizer, fold};
use std::collections::BTreeSet;

/// The places in `words` that `readings` can reach from any of the `starts`.
fn reach(readings: &Readings<String>, words: &[&str], starts: BTreeSet<usize>) -> BTreeSet<usize> {
    match readings {
        Readings::Word(word) => {
            starts.into_iter().filter(|&at| words.get(at) == Some(&&**word)).map(|at| at + 1).collect()
        }
        Readings::Sequence(parts) => parts.iter().fold(starts, |starts, part| reach(part, words, starts)),
        Readings::Choice(options) => options.iter().flat_map(|option| reach(option, words, starts.clone())).collect(),
    }
}

fn readings_of(text: &str) -> Readings<String> {
    let tokens = Tokenizer::new(&vocabulary(ENGLISH)[..]).tokenize(text);
    let each = tokens.into_iter().filter_map(|token| match token.kind {
        Kind::Word => Some(Readings::Word(fold(token.text))),
        Kind::Read(readings) => Some(readings),
        Kind::Aside(_) => None,
    });
    Readings::Sequence(each.collect())
}

fn may_be_read(text: &str, spoken: &str) -> bool {
    let words = vocabulary(spoken);
    reach(&readings_of(text), &words, [0].into()).contains(&words.len())
}

/// What is typed, its usual reading, and others.
const CASES: &str = "
7 | seven
0 | zero | oh | nil
105 | one hundred five | a hundred and five | one oh five | one zero five
1984 | nineteen eighty four | one thousand nine hundred and eighty four | nineteen hundred and eighty four | one nine eight four
1905 | nineteen oh five
2007 | two thousand seven | two thousand and seven | twenty oh seven
1,500 | one thousand five hundred | fifteen hundred
1,234,567 | one million two hundred thirty four thousand five hundred sixty seven
10 000 | ten zero zero zero | ten thousand
122959 | one hundred twenty two thousand nine hundred fifty nine | twelve twenty nine five nine
007 | zero zero seven | double oh seven
1990s | nineteen nineties
the '80s | the eighties
1900s | nineteen hundreds
21st | twenty first | the twenty first
100th | one hundredth | hundredth
3.14 | three point one four | three point fourteen
3.5 million | three point five million | three and a half million
1 million | one million | a million
0.5 | zero point five | point five | a half
.25 | point two five
-3 | minus three | negative three
1.2.3 | one dot two dot three | one point two point three
$5 | five dollars | five bucks
$1 | one dollars | a dollar
$5.99 | five dollars ninety nine cents | five ninety nine | five dollars and ninety nine cents
$0.50 | fifty cents
£3 | three pounds
20€ | twenty euros
$5 million | five dollars million dollars | five million dollars
$2.5bn | two point five billion dollars
$5-10 | five dollars to ten dollars | five to ten dollars
$ 5 | dollars five dollars | five dollars
15% | fifteen percent
10-20% | ten to twenty percent
10 % | ten percent
1914–18 | nineteen fourteen to eighteen
5 - 10 | five to ten
555-1234 | five hundred fifty five to twelve thirty four | five five five one two three four
at 10:30 pm | at ten thirty p. m. | at ten thirty at night | at half past ten p. m.
at 7:05am | at seven oh five am | at five past seven a. m.
at 6:45 | at six forty five | at a quarter to seven
at 14:00 | at fourteen | at two o'clock | at fourteen hundred hours
in 2:03:59 | in two three fifty nine | in two hours three minutes and fifty nine seconds
1/2 | one half | a half | half
3/4 | three quarters | three fourths | three over four | march fourth
2½ | two and one half | two and a half
2 1/3 | two and one third
24/7 | twenty four seven
4th of July | fourth of july
July 4, 1776 | july four seventeen seventy six | july the fourth seventeen seventy six
3 Mar. 2001 | three march two thousand one | the third of march two thousand and one
2020-03-04 | march fourth twenty twenty | the fourth of march twenty twenty
25/12/21 | december twenty fifth twenty one | the twenty fifth of december twenty twenty one
Dr. Well | dr well | doctor well | drive well
St John | st john | saint john | street john
Capt. Cook | captain cook
No. 5 | no five | number five
e.g. | for example | e. g.
w/o | without
5 km | five kilometers | five k. m.
20°C | twenty degrees c. | twenty degrees celsius | twenty degrees
60km/h | sixty kilometers per hour
12 m² | twelve m. squared | twelve square meters
6'2\" | six two | six foot two
3x4 | three ex four | three by four
the U.S. | the u. s.
the US | the us | the u. s.
the FBI | the f. b. i.
the NGOs | the n. g. o.'s
a Ph.D. | a p. h. d.
COVID-19 and | c. o. vee i. d. nineteen and | covid nineteen and
Henry's | henry's | henry 's
MP3 | m. p. three
5-year-old | five year old
Henry VIII | henry eight | henry the eighth
Chapter IV | chapter four
Henry I | henry i | henry the first
R&D | r. and d.
C++ | c. plus plus
#1 | number one
one & two + three = five | one and two plus three equals five
ann@example.org | ann at example dot org
https://www.example.com/a | w. w. w. dot example dot com a. | example dot com slash a.
";

#[test]
fn what_people_say_is_among_the_readings() {
    let mut faults = Vec::new();
    for case in CASES.trim().lines() {
        let [text, usual, others @ ..] = &case.split(" | ").collect::<Vec<_>>()[..] else { panic!("{case}") };
        let found = readings_of(text).usual().into_iter().cloned().collect::<Vec<_>>().join(" ");
        faults.extend((found != *usual).then(|| format!("{text} is usually {found}")));
        faults.extend(others.iter().filter(|it| !may_be_read(text, it)).map(|it| format!("{text} is never {it}")));
    }
    assert!(faults.is_empty(), "{faults:#?}");
}

/// The value of a number in words, by the rule that a child learns.
fn value_of(words: &[&String]) -> u64 {
    let small = "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen \
                 seventeen eighteen nineteen twenty thirty forty fifty sixty seventy eighty ninety";
    let (mut total, mut group) = (0, 0);
    for word in words {
        let scale = ["thousand", "million", "billion", "trillion"].iter().position(|scale| scale == word);
        match (small.split(' ').position(|name| name == *word), scale) {
            (Some(place), _) => group += if place < 20 { place as u64 } else { 10 * (place as u64 - 18) },
            (_, Some(power)) => total += std::mem::take(&mut group) * 1000u64.pow(power as u32 + 1),
            _ => group *= 100,
        }
    }
    total + group
}

#[test]
fn a_number_in_words_adds_up_to_its_digits() {
    let large = (0..300).map(|seed| primitives::hash::scramble(seed) % 10u64.pow(5 + seed as u32 % 11));
    for value in (0..1_100).chain(large.filter(|&value| value >= 10_000)) {
        assert_eq!(value_of(&readings_of(&value.to_string()).usual()), value);
    }
}

#[test]
fn plain_words_have_no_other_readings() {
    let words = vocabulary(ENGLISH);
    for text in [
        "Then I am in, so no.",
        "HENRY AND US AM IN THE CHAPTER",
        "a well-known café, José",
        "May the one in a million",
    ] {
        assert!(Tokenizer::new(&words[..]).tokenize(text).iter().all(|token| token.kind == Kind::Word), "{text}");
    }
}

#[test]
fn only_an_english_vocabulary_gives_readings_and_its_own_entries_come_first() {
    let is_read = |words: &[&str]| Tokenizer::new(words).tokenize("42")[0].kind != Kind::Word;
    let loans = ["one", "two", "three", "four", "the", "and"];
    let foreign: Vec<_> = (0..5_000).map(|index| format!("wort{index}")).collect();
    assert!(is_read(&loans) && !is_read(&["eins", "zwei", "six"]));
    assert!(!is_read(&foreign.iter().map(String::as_str).chain(loans).collect::<Vec<_>>()));
    assert!(!is_read(&[&loans[..], &["42"]].concat()));
}

#[test]
fn readings_grow_only_with_the_length_of_their_token() {
    for piece in ["7", "1/", "$9.99-", "10:30+", "aB", "x@"] {
        let token = piece.repeat(190 / piece.len()) + "1";
        assert!(readings_of(&token).words().len() < 40 * token.len(), "{piece}");
    }
}
