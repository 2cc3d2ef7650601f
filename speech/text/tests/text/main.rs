//! Transcripts as people type them, against what people say.

mod readings;
mod tokens;

/// Enough to pass for English.
const ENGLISH: &str = "the and that with which one two three four five a i in no us am dr st may henry then so cafe jose well known \
                       x-ray mr. example million chapter hello 's ann yes a. b. c. d. e. f. g. h. i. k. m. n. o. o.'s p. q. r. s. t. u. w.";

fn vocabulary(words: &str) -> Vec<&str> {
    words.split(' ').collect()
}
