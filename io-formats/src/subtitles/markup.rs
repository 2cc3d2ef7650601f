//! The tags and entities in a cue's text.
//!
//! Files of either dialect have the markup of both. Only tags of known names are taken out, so `<laughs>` and `a < b`
//! stay text.

use super::Dialect;
use super::parse::seconds;
use crate::text;

/// The tags that both dialects have.
const STYLES: &[&str] = &["b", "i", "u"];
const BARE_TAGS: &[&str] = &["b", "br", "c", "em", "i", "rt", "ruby", "s", "strong", "u"];
/// These may have more after their name, as in `<v Ann>` and `<font color="red">`.
const ANNOTATED_TAGS: &[&str] = &["font", "lang", "span", "v"];
/// A tag's end is not sought further, so that the time stays linear.
const LONGEST_TAG: usize = 256;
/// It has no width. SubRip has no escapes, and this keeps a player from taking text for markup.
const WORD_JOINER: char = '\u{2060}';

enum Kind<'a> {
    Text,
    /// Its name is in lower case.
    Tag {
        name: String,
        is_closing: bool,
        annotation: &'a str,
    },
    /// The time of the next word.
    Time,
    /// An override of SubStation Alpha's, such as `{\an8}`.
    Override,
    /// What stands for white space.
    Space(char),
}

struct Piece<'a> {
    source: &'a str,
    kind: Kind<'a>,
}

/// What `<inside>` is, if it is markup.
fn angled(inside: &str) -> Option<Kind<'_>> {
    if seconds(inside).is_some() {
        return Some(Kind::Time);
    }
    let is_closing = inside.starts_with('/');
    let inside = inside.trim_start_matches('/').trim_end_matches(['/', ' ']);
    let (head, annotation) = inside.split_once(char::is_whitespace).unwrap_or((inside, ""));
    let name = head.split('.').next()?.to_ascii_lowercase();
    let is_known = ANNOTATED_TAGS.contains(&&*name) || (BARE_TAGS.contains(&&*name) && annotation.is_empty());
    is_known.then(|| if name == "br" { Kind::Space('\n') } else { Kind::Tag { name, is_closing, annotation } })
}

/// The markup that `rest` starts with, if any.
fn markup_at(rest: &str) -> Option<Piece<'_>> {
    let through = |close: u8| Some(&rest[..=rest.bytes().take(LONGEST_TAG).position(|byte| byte == close)?]);
    match rest.as_bytes() {
        [b'<', ..] => {
            let source = through(b'>')?;
            Some(Piece { source, kind: angled(&source[1..source.len() - 1])? })
        }
        [b'{', b'\\', ..] | [b'{', b'b' | b'i' | b'u', b'}', ..] | [b'{', b'/', b'b' | b'i' | b'u', b'}', ..] => {
            Some(Piece { source: through(b'}')?, kind: Kind::Override })
        }
        [b'\\', b'N', ..] => Some(Piece { source: &rest[..2], kind: Kind::Space('\n') }),
        [b'\\', b'h', ..] => Some(Piece { source: &rest[..2], kind: Kind::Space(' ') }),
        _ => None,
    }
}

fn pieces(mut rest: &str) -> impl Iterator<Item = Piece<'_>> {
    std::iter::from_fn(move || {
        let piece = markup_at(rest).or_else(|| {
            let first = rest.chars().next()?.len_utf8();
            let length = rest[first..].find(['<', '{', '\\']).map_or(rest.len(), |at| first + at);
            Some(Piece { source: &rest[..length], kind: Kind::Text })
        })?;
        rest = &rest[piece.source.len()..];
        Some(piece)
    })
}

fn unescape(source: &str) -> String {
    html_escape::decode_html_entities(source).replace(WORD_JOINER, "")
}

fn escape(text: &str, dialect: Dialect) -> String {
    let text = if dialect == Dialect::WebVtt { html_escape::encode_text(text) } else { text.into() };
    let mut escaped = String::with_capacity(text.len());
    for (at, letter) in text.char_indices() {
        let rest = &text[at..];
        // Players also drop the tags that they do not know.
        let is_like_tag =
            letter == '<' && rest[1..].starts_with(|next: char| next.is_ascii_alphanumeric() || next == '/');
        let is_like_entity = letter == '&'
            && dialect == Dialect::SubRip
            && rest[1..].trim_start_matches(|next: char| next.is_ascii_alphanumeric() || next == '#').starts_with(';');
        escaped.push(if letter.is_control() && !matches!(letter, '\n' | '\r') { ' ' } else { letter });
        if is_like_tag || is_like_entity || rest.starts_with("-->") || markup_at(rest).is_some() {
            escaped.push(WORD_JOINER);
        }
    }
    escaped
}

/// The WebVTT that shows `text` as it is.
pub(super) fn of_text(voice: &str, text: &str) -> String {
    let text = escape(text.trim(), Dialect::WebVtt);
    let voice = escape(&voice.replace(char::is_whitespace, " "), Dialect::WebVtt);
    if voice.trim().is_empty() { text } else { format!("<v {voice}>{text}") }
}

/// The text without its markup, and what `tag` makes of each tag. The readings above ruby text are left out.
fn rewrite(markup: &str, text: impl Fn(&str) -> String, tag: impl Fn(&str, bool) -> Option<String>) -> String {
    let mut out = String::new();
    let mut run = String::new();
    let mut is_reading = false;
    for Piece { source, kind } in pieces(markup) {
        match kind {
            Kind::Text if !is_reading => run += &unescape(source),
            Kind::Space(space) => run.push(space),
            Kind::Tag { name, is_closing, .. } if name == "rt" || name == "ruby" => {
                is_reading = name == "rt" && !is_closing;
            }
            Kind::Tag { name, is_closing, .. } => {
                if let Some(kept) = tag(&name, is_closing) {
                    out += &text(&std::mem::take(&mut run));
                    out += &kept;
                }
            }
            _ => {}
        }
    }
    out + &text(&run)
}

pub(super) fn plain(markup: &str) -> String {
    let plain = rewrite(markup, str::to_owned, |_, _| None);
    text::lines(&plain).map(|(_, line)| line).collect::<Vec<_>>().join("\n")
}

pub(super) fn voice(markup: &str) -> Option<String> {
    pieces(markup).find_map(|piece| match piece.kind {
        Kind::Tag { name, annotation, .. } if name == "v" && !annotation.is_empty() => {
            Some(unescape(annotation.trim()))
        }
        _ => None,
    })
}

pub(super) fn convert(markup: &str, from: Dialect, to: Dialect) -> String {
    if from == to {
        // YouTube wraps each timed word in a span, which without a class does nothing.
        let has_classes = markup.contains("<c.");
        let is_kept = |piece: &Piece<'_>| match &piece.kind {
            Kind::Tag { name, .. } => name != "c" || has_classes,
            kind => !matches!(kind, Kind::Time),
        };
        return pieces(markup).filter(is_kept).map(|piece| piece.source).collect();
    }
    let style = |name: &str, is_closing: bool| {
        STYLES.contains(&name).then(|| if is_closing { format!("</{name}>") } else { format!("<{name}>") })
    };
    rewrite(markup, |text| escape(text, to), style)
}
