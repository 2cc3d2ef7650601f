//! Telling a file's kind from its content.
//!
//! Kaldi records no type for a table's values and gives several objects the same start, so kinds are tried in turn.
//! The first that accounts for all the bytes wins. If none does, the one that got furthest explains what is wrong.

use super::{Kind, Value};
use crate::error::ensure;
use crate::fst::{self, Fst};
use crate::kaldi::{Decoder, Object};
use crate::lattice::Lattice;
use crate::script::Range;
use crate::symbols::{self, SymbolTable};
use crate::table::archive;
use crate::{Error, ErrorKind, Input, Result, ctm, limits, text, textgrid};

/// How much of an archive, or of a text, is looked at.
const SAMPLE_ENTRIES: usize = 64;
const SAMPLE_BYTES: usize = 1 << 16;

/// Where two kinds can read the same bytes, the likelier or the more complete comes first.
const CANDIDATES: [Kind; 22] = {
    use Kind::*;
    [
        Vector,
        Matrix,
        Packed,
        Model,
        TransitionModel,
        Topology,
        DiagGmm,
        FullGmm,
        Tree,
        TreeStats,
        Questions,
        GmmAccs,
        PdfAccs,
        MlltAccs,
        LdaAccs,
        Wave,
        Integers,
        Pairs,
        Posterior,
        Integer,
        Float,
        Words,
    ]
};

/// The tokens that open an object in text.
const OPENINGS: [&str; 11] = [
    "<Topology>",
    "<TransitionModel>",
    "<DiagGMM>",
    "<FullGMM>",
    "<GMMACCS>",
    "<MlltAccs>",
    "<LDAACCS>",
    "<Questions>",
    "<Nnet3>",
    "<Nnet>",
    "ContextDependency",
];

/// How a file is organised.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Shape {
    /// One object or document, whose kind may be known already.
    Single(Option<Kind>),
    Archive,
    Script,
}

/// Whether a value starts here that is plainly neither words nor a list of numbers.
fn opens_object(input: &mut Decoder) -> bool {
    let start = input.position;
    let head = input.ahead(4);
    if head.starts_with(b"\0B") || head == b"RIFF" || head == fst::MAGIC {
        return true;
    }
    input.next_visible();
    let found = match input.ahead(5) {
        [b'[', next, ..] => !next.is_ascii_alphabetic() && next.is_ascii(),
        [b'B', b'T', b'S', b' ', next] => next.is_ascii_digit(),
        _ => OPENINGS.iter().any(|token| input.accept(token)),
    };
    input.position = start;
    found
}

/// Whether an FST or a lattice starts here: a binary one, or in an archive a line break and then a line of one.
fn opens_fst(input: &mut Decoder) -> bool {
    let start = input.position;
    let found = input.ahead(4) == fst::MAGIC || (input.in_archive && input.line_ends() && has_fst_line(input));
    input.position = start;
    found
}

/// Whether the next line is numbers between tabs, or has a lattice's weight, or is one state and then the end of its value.
fn has_fst_line(input: &mut Decoder) -> bool {
    // A value with no states says nothing, so the next one speaks for it.
    while input.position < SAMPLE_BYTES && input.line_ends() {
        if !matches!(archive::key(input), Ok(Some(_))) || !input.line_ends() {
            return false;
        }
    }
    if input.index().is_err() {
        return false;
    }
    match input.line(SAMPLE_BYTES).map(<[u8]>::trim_ascii_end) {
        Ok([]) => input.peek().is_some() && input.line_ends(),
        Ok([b'\t', ..]) | Err(_) => true,
        Ok(line) => line.contains(&b',') && line.iter().all(|byte| b"0123456789 \t,._+-e".contains(byte)),
    }
}

/// `name` is the file's name in lower case. It decides only between texts that look alike.
pub(super) fn shape(input: &mut Decoder, name: &str, given: Option<Kind>) -> Result<Shape> {
    if matches!(given, Some(Kind::Symbols | Kind::Lexicon | Kind::Arpa | Kind::TextGrid | Kind::Ctm)) {
        return Ok(Shape::Single(given));
    }
    ensure!(input.peek().is_some() || given.is_some(), "the file is empty");
    textgrid::refuse_binary(input.ahead(textgrid::BINARY.len()))?;
    if input.ahead(4) == symbols::MAGIC {
        return Ok(Shape::Single(given.or(Some(Kind::Symbols))));
    }
    if input.in_archive || opens_object(input) {
        return Ok(Shape::Single(given));
    }
    let keyed = matches!(archive::key(input), Ok(Some(_))) && (opens_fst(input) || opens_object(input));
    input.position = 0;
    input.mark = 0;
    if keyed {
        return Ok(Shape::Archive);
    }
    let head = input.ahead(limits::ARPA_GAP_BYTES);
    let ends_line = |byte: &u8| b"\n\r".contains(byte);
    if given.is_none() && head.split(ends_line).any(|line| line.trim_ascii().eq_ignore_ascii_case(b"\\data\\")) {
        return Ok(Shape::Single(Some(Kind::Arpa)));
    }
    let sample = match head.get(..SAMPLE_BYTES) {
        Some(sample) => &sample[..sample.iter().rposition(ends_line).unwrap_or(0)],
        None => head,
    };
    if head.contains(&0) {
        let message = "this is neither text nor a file of Kaldi's or OpenFst's";
        return if given.is_some() {
            Ok(Shape::Single(given))
        } else {
            Err(Error::new(ErrorKind::Unsupported, message))
        };
    }
    let sample = String::from_utf8_lossy(sample);
    let shape = text_shape(&sample, name, given);
    // Any text at all can be read as keys and words, so without a sign of values it is not taken for an archive.
    let has_values = text::lines(&sample).any(|(_, line)| line.contains(' ') || line.contains('\t'));
    if shape == Shape::Archive && given.is_none() && (!has_values || sample.trim_start().starts_with(['-', '#', '{'])) {
        return Err(Error::new(ErrorKind::UnknownKind, "this text is of no kind that is recognised; name one"));
    }
    Ok(shape)
}

fn text_shape(sample: &str, name: &str, given: Option<Kind>) -> Shape {
    let first = text::lines(sample).next().map_or("", |(_, line)| line);
    let rest = first.split_once(char::is_whitespace).map_or("", |(_, rest)| rest.trim_start());
    let points_to_value = match Input::parse(Range::split(rest).map_or(rest, |(name, _)| name)) {
        Input::File { path, offset } => offset > 0 && path.is_file(),
        other => other != Input::Stdin,
    };
    let is_lexicon = name.contains("lexicon") || name.contains(".dict");
    if name.contains(".scp") || (points_to_value && !is_lexicon) {
        return Shape::Script;
    }
    Shape::Single(Some(match given {
        Some(Kind::Fst) => Kind::Fst,
        Some(Kind::Lattice) if !rest.is_empty() || first.parse::<u32>().is_ok() => Kind::Lattice,
        Some(_) => return Shape::Archive,
        None if first.contains("\"ooTextFile") || name.contains(".textgrid") => Kind::TextGrid,
        None if is_lexicon => Kind::Lexicon,
        None if name.contains(".ctm") || (rest.contains('.') && ctm::parse(sample).is_ok()) => Kind::Ctm,
        None if rest == "0" && (first.starts_with("<eps>") || SymbolTable::parse(sample).is_ok()) => Kind::Symbols,
        None if (name.contains("fst") || first.matches('\t').count() > 2) && is_start_of::<Fst>(sample) => Kind::Fst,
        None if rest.contains(',') && rest.contains('\t') && is_start_of::<Lattice>(sample) => Kind::Lattice,
        None => return Shape::Archive,
    }))
}

/// A sample may name states far beyond its own lines.
fn is_start_of<T: Object>(sample: &str) -> bool {
    T::from_bytes(sample.as_bytes()).err().is_none_or(|error| error.kind() == ErrorKind::Limit)
}

/// Decodes a value of `kind`, or of the sister kind that its binary token names, so that nothing is converted.
pub(super) fn as_stored(kind: Kind, input: &mut Decoder, range: Option<&Range>) -> Result<Value> {
    let stored = match (kind, input.ahead(4)) {
        (Kind::Matrix, b"\0BDM") => Kind::DoubleMatrix,
        (Kind::Matrix, b"\0BCM") if range.is_none() => Kind::CompressedMatrix,
        (Kind::Vector, b"\0BDV") => Kind::DoubleVector,
        (Kind::Packed, b"\0BDP") => Kind::DoublePacked,
        _ => kind,
    };
    stored.decode(input, range)
}

/// Whether `error` is only that a long stretch of sound text has not ended yet.
fn runs_on(error: &Error, input: &Decoder, start: usize) -> bool {
    error.kind() == ErrorKind::Truncated && !input.binary && input.position > start + SAMPLE_BYTES
}

/// The first kind whose trial succeeds, with its result, or the kind that got furthest, with its error.
fn best<T>(
    input: &mut Decoder,
    plain: bool,
    is_fst: bool,
    mut trial: impl FnMut(Kind, &mut Decoder) -> Result<T>,
) -> (Kind, Result<T>) {
    let candidates =
        if is_fst { &[Kind::Fst, Kind::Lattice] } else { &CANDIDATES[..CANDIDATES.len() - usize::from(!plain)] };
    let start = input.position;
    let mut failures = Vec::new();
    for &kind in candidates {
        input.position = start;
        input.mark = start;
        match trial(kind, input) {
            // Text that reads well as far as it goes would only be read again by the other kinds.
            Err(error) if runs_on(&error, input, start) => return (kind, Err(error)),
            Err(error) if error.kind() != ErrorKind::Unsupported => failures.push((input.mark, kind, error)),
            settled => return (kind, settled),
        }
    }
    let (mark, kind, error) = failures.into_iter().rev().max_by_key(|failure| failure.0).expect("there are candidates");
    input.mark = mark;
    (kind, Err(error))
}

/// Decodes one value of an unknown kind. Gives the kind that reads more like it through [`as_stored`].
pub(super) fn value(input: &mut Decoder, range: Option<&Range>) -> Result<(Kind, Value)> {
    let start = input.position;
    let plain = !opens_object(input);
    let is_fst = opens_fst(input);
    let (kind, value) = best(input, plain, is_fst, |kind, input| {
        let value = as_stored(kind, input, range)?;
        let end = input.position;
        let binary = input.binary;
        // What follows must be the end, or in an archive the next key. Otherwise this is the start of something larger.
        let ends = match (input.in_archive, binary || is_fst || kind == Kind::Wave) {
            (true, true) => archive::key(input).is_ok(),
            (true, false) => input.ends_line() || input.line_ends(),
            (false, _) => {
                input.binary = false;
                input.next_visible().is_none()
            }
        };
        input.position = end;
        input.mark = end;
        if !ends {
            let message = format!("more follows a complete value of kind {kind}; to read only that, ask for {kind}");
            return Err(Error::new(ErrorKind::UnknownKind, message));
        }
        Ok(value)
    });
    let unknown = |error: Error| match error.kind() {
        ErrorKind::Malformed | ErrorKind::UnknownKind if input.mark <= start + 2 && !is_fst => {
            Error::new(ErrorKind::Unsupported, "this is not a kind of Kaldi object that can be read")
        }
        _ => error,
    };
    Ok((kind, value.map_err(unknown)?))
}

/// The kind of an archive's values. Any error is left to be met in its turn.
pub(super) fn archive_kind(input: &mut Decoder) -> Kind {
    let keyed = matches!(archive::key(input), Ok(Some(_)));
    let plain = !(keyed && opens_object(input));
    let is_fst = keyed && opens_fst(input);
    input.position = 0;
    let trial = |kind: Kind, input: &mut Decoder| {
        for _ in 0..SAMPLE_ENTRIES {
            if archive::key(input)?.is_none() || input.position > SAMPLE_BYTES {
                break;
            }
            let start = input.position;
            as_stored(kind, input, None)?;
            let len = std::mem::replace(&mut input.position, start) - start;
            let mut tokens = input.ahead(len).split(u8::is_ascii_whitespace);
            // Read as a number, speaker 01 would be copied as speaker 1.
            let is_padded = plain && tokens.any(|token| matches!(token, [b'0', b'0'..=b'9', ..]));
            input.position += len;
            ensure!(kind == Kind::Words || !is_padded, "a number starts with a zero");
        }
        Ok(())
    };
    let (kind, outcome) = best(input, plain, is_fst, trial);
    if outcome.is_err_and(|error| runs_on(&error, input, 0)) {
        input.wanted = 0;
    }
    kind
}
