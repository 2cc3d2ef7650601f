//! The flag that mends a library's error. The libraries themselves know no flags.

use acoustic::{Error, corpus, inference, interop, model, train};
use io_formats::ErrorKind;

type AnyError = dyn std::error::Error + Send + Sync;

/// The error of a file that `error` is, or wraps.
pub fn file_error(error: &AnyError) -> Option<&io_formats::Error> {
    match error.downcast_ref() {
        Some(
            Error::Format(inner)
            | Error::Corpus(corpus::Error::Format(inner))
            | Error::Interop(interop::Error::Format(inner))
            | Error::Inference(inference::Error::Format(inner))
            | Error::Model(model::Error::Format(inner))
            | Error::Training(train::Error::Corpus(corpus::Error::Format(inner))),
        ) => return Some(inner),
        Some(_) => return None,
        None => {}
    }
    match (error.downcast_ref(), error.downcast_ref()) {
        (Some(corpus::Error::Format(inner)), _) | (_, Some(interop::Error::Format(inner))) => Some(inner),
        _ => error.downcast_ref(),
    }
}

/// Whether the fault is in how the command was typed.
pub fn is_usage(error: &AnyError) -> bool {
    file_error(error).is_some_and(|error| error.kind() == ErrorKind::OutputIsInput)
}

/// What to add to an error about a model of Kaldi's or MFA's.
fn interop_remedy(error: &AnyError) -> &'static str {
    let inner = match error.downcast_ref() {
        Some(Error::Interop(inner)) => Some(inner),
        _ => error.downcast_ref(),
    };
    match inner {
        Some(interop::Error::NeedsLexicon { .. }) => " as --lexicon",
        Some(interop::Error::NeedsLang { .. }) => ", with --lang",
        Some(interop::Error::NeedsReadyFeatures { .. }) => ", with --features",
        Some(interop::Error::NotKaldi { .. }) => "; leave out --lang and --mfcc-config",
        Some(interop::Error::NotDiagonal { .. }) => " (--covariance diagonal)",
        _ => "",
    }
}

/// What to add to the error's message.
pub fn remedy(error: &AnyError) -> &'static str {
    if let Some(train::Error::WouldShrink { .. }) = error.downcast_ref() {
        return " (`senone adapt`), or ask for a size with --gaussians";
    }
    match (file_error(error).map(io_formats::Error::kind), error.downcast_ref()) {
        (Some(ErrorKind::CommandRefused), _) => "; if you trust the file, add --allow-commands",
        (Some(ErrorKind::UnknownKind), _) => " with --kind",
        (Some(ErrorKind::InTheWay), _) => ", or add --overwrite",
        (_, Some(Error::NoFeatures { .. })) => ", which --features asks for",
        (_, Some(Error::NoMfccConf { .. })) => " (see --mfcc-config)",
        _ => interop_remedy(error),
    }
}
