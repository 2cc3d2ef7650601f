//! Dates and times of day, as [patterns](crate::Readings::parse) of words.

use super::numbers::{Form, Number, cardinal, count, pair};

const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];

/// The month that `word` names or abbreviates.
pub(super) fn month(word: &str) -> Option<&'static str> {
    let word = word.trim_end_matches('.');
    let starts_with_word = |month: &&str| month.get(..word.len()).is_some_and(|start| start.eq_ignore_ascii_case(word));
    MONTHS
        .into_iter()
        .find(starts_with_word)
        .filter(|month| word.len() == 3 || word.len() == month.len() || word.eq_ignore_ascii_case("sept"))
}

/// `value` as a day of the month, if it can be one.
pub(super) fn day(value: u64) -> Option<String> {
    (1..=31).contains(&value).then(|| format!("[the] {}", count(value, Form::Ordinal)))
}

/// March the fourth, and the fourth of March.
pub(super) fn month_and_day(month: u64, day_of_month: u64) -> Option<String> {
    let month = MONTHS.get((month as usize).checked_sub(1)?)?;
    let day = day(day_of_month)?;
    Some(format!("{month} ({day}|{})|{day} [of] {month}", cardinal(day_of_month)))
}

/// The same for two numbers in either order.
pub(super) fn either_day(first: u64, second: u64) -> Option<String> {
    let orders = [month_and_day(first, second), month_and_day(second, first)];
    orders.into_iter().flatten().reduce(|one, other| format!("{one}|{other}"))
}

/// `2020-03-04`, `3/4/2020` or `4.3.20`, by the name of the month.
pub(super) fn date([first, second, third]: [&Number; 3]) -> Option<String> {
    let (days, year) = match [first, third].map(|number| number.whole.len()) {
        [4, 1 | 2] => (month_and_day(second.integer()?, third.integer()?)?, first),
        [1 | 2, 2 | 4] => (either_day(first.integer()?, second.integer()?)?, third),
        _ => return None,
    };
    let century = if year.whole.len() == 2 { "[twenty|nineteen|two thousand [and]]" } else { "" };
    Some(format!("({days}) [of] {century} {}", year.read()))
}

/// The hour on a clock of twelve.
fn on_the_dial(hour: u64) -> String {
    cardinal((hour + 11) % 12 + 1)
}

/// `10:30` as a time of day, a length of time, a score or a verse.
pub(super) fn time(hour: u64, minute: u64) -> String {
    let (first, second) = (cardinal(hour), cardinal(minute));
    let hours = match hour {
        0 => "(zero|oh|twelve) [zero|oh]".into(),
        1..10 => format!("[oh|zero] {first}"),
        13..=24 => format!("({first}|{})", on_the_dial(hour)),
        _ => first.clone(),
    };
    let mut options = Vec::new();
    if minute == 0 {
        options.push(format!("{hours} [o'clock|hundred [hours]|zero zero]"));
        options.extend(hour.is_multiple_of(12).then(|| "noon|midnight".into()));
    } else {
        options.push(format!("{hours} {}", pair(minute, Form::Cardinal)));
        options.push(format!("{first} (to|verse|colon|zero) {second}"));
        options.push(format!("{first} (minute/s|hour/s) [and] {second} [second/s|minute/s]"));
    }
    let minutes = |minutes: u64| match minutes {
        15 => "[a] quarter".into(),
        30 => "half".into(),
        _ => format!("{} [minute/s]", cardinal(minutes)),
    };
    match minute {
        _ if hour > 24 => {}
        1..=30 => options.push(format!("{} (past|after) {}", minutes(minute), on_the_dial(hour))),
        31..60 => options.push(format!("{} (to|of|till) {}", minutes(60 - minute), on_the_dial(hour + 1))),
        _ => {}
    }
    options.join("|")
}

/// `2:03:59`.
pub(super) fn time_with_seconds(hours: u64, minutes: u64, seconds: &Number) -> String {
    let minutes = format!("[oh|zero] {} [minute/s]", cardinal(minutes));
    format!("{} [hour/s] {minutes} [and] {} [second/s]", cardinal(hours), seconds.read())
}
