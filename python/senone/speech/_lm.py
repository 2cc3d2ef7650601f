"""Making a language model."""

import json
import os
from collections.abc import Iterable
from typing import Any, TypeAlias

from .. import _native
from .._arguments import Path, existing, given
from ._input import Lexicon, checked_text, skipping_notes, warn
from ._model import AnyModel, as_model

Sources: TypeAlias = Path | Iterable[Path]


def _paths_and_texts(sources: Sources) -> tuple[list[str], list[str]]:
    if isinstance(sources, str | os.PathLike):
        return [existing(sources)], []
    items = list(sources)
    texts = [checked_text(item) for item in items if not isinstance(item, os.PathLike)]
    if texts and all(os.path.exists(text) for text in texts):
        raise ValueError(f"a str in a list is text, but {texts[0]!r} names a file; give it as a pathlib.Path")
    return [existing(item) for item in items if isinstance(item, os.PathLike)], texts


def estimate_lm(
    sources: Sources,
    output: Path,
    *,
    order: int | None = None,
    test: Sources | None = None,
    max_ngrams: int | None = None,
    prune: float | None = None,
    min_count: int | None = None,
    max_words: int | None = None,
    model: AnyModel = None,
    lexicon: Lexicon | None = None,
    overwrite: bool = False,
) -> dict[str, Any]:
    """Makes a modified Kneser-Ney language model, as `senone lm` does, for a `Recogniser`.

    Args:
        sources: A text file, a folder or a corpus. Or several: then each str is text, and each pathlib.Path is a path.
        output: The file to write, in the ARPA format. A name that ends in .gz is gzipped.
        order: The most words in an n-gram. Default: 3.
        test: Held-out text, given in the same way, whose perplexity to measure.
        max_ngrams: The most n-grams to keep in all.
        prune: Each n-gram whose loss would raise perplexity by less than this share is dropped.
        min_count: Bigrams and longer n-grams that occur fewer times are dropped.
        max_words: Only so many words are kept, the commonest.
        model, lexicon: As for a `Recogniser`. Their words say where those of the text begin and end.
        overwrite: Whether also to replace a file that is not an earlier language model.

    Returns:
        The command's summary: `sentences`, `words`, `ngrams` by order, and under `test` the `perplexity`.
    """
    options = given(order=order, max_ngrams=max_ngrams, prune=prune, min_count=min_count, max_words=max_words)
    held_out = None if test is None else _paths_and_texts(test)
    native = as_model(model, lexicon)._native
    text = _native.estimate_lm(_paths_and_texts(sources), held_out, native, os.fsdecode(output), overwrite, options)
    summary: dict[str, Any] = json.loads(text)
    warn(summary["notes"] + skipping_notes(summary["skipped"], "the summary's skipped"))
    return summary
