"""Aligning, recognising, and the features that both work on."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from .. import _native
from .._arguments import Path, existing, given, one_of, whole
from ._input import (
    AnyCorpus,
    Audio,
    Channel,
    Lexicon,
    Progress,
    checked_text,
    existing_audio,
    native_channel,
    native_corpus,
    skipping_notes,
    warn,
)
from ._model import AnyModel, as_model
from ._results import Alignment, Results, alignment_of, native_hop, results_of


def _with_audio(alignment: Alignment, audio: Audio, sample_rate: int | None) -> Alignment:
    if isinstance(audio, str | os.PathLike):
        alignment.file = os.fsdecode(audio)
        alignment.id = "_".join(os.path.splitext(os.path.basename(alignment.file))[0].split()) or alignment.id
    else:
        alignment._refer_to(audio, sample_rate)
    return alignment


def _folder(output: Path | None, overwrite: bool) -> tuple[str, bool] | None:
    return None if output is None else (os.fsdecode(output), overwrite)


class Aligner:
    """Finds the time of every word and phone. Build it once; threads may share it, and it pickles.

    Args:
        model: A `Model`, or a path that `Model.load` opens. Default: the built-in English model.
        lexicon: A file or a dict of pronunciations, which add to the built-in model's words or replace another's.
        beam: The first beam. A search that fails is tried again with wider ones.
        strict: Whether to take transcripts on trust, and never pass over a word or over speech.
        units: "phones" if the transcripts are phones with spaces between them.
        transition_ids: Whether results are to have Kaldi's transition-ids.
    """

    def __init__(
        self,
        model: AnyModel = None,
        lexicon: Lexicon | None = None,
        *,
        beam: float | None = None,
        strict: bool | None = None,
        units: Literal["phones"] | None = None,
        transition_ids: bool | None = None,
    ) -> None:
        self.model = as_model(model, lexicon, wordless=units is not None)
        self._options = given(beam=beam, strict=strict, units=units, transition_ids=transition_ids)
        self._native = self._build()

    def _build(self, **changes: object) -> _native.Aligner:
        options = self._options | changes
        if "units" in options:
            options["text_is_phones"] = one_of("units", options.pop("units"), ["phones"]) == "phones"
        return _native.Aligner(self.model._native, options)

    def align(
        self,
        audio: Audio,
        text: str,
        sample_rate: int | None = None,
        *,
        channel: Channel = None,
        adaptation: bytes | None = None,
    ) -> Alignment:
        """Aligns a recording of any length to its transcript.

        Args:
            audio: A file, or samples at any rate: int16, or floats from -1 to 1. Of two axes, the shorter is the
                channels.
            text: What is said, with any capitals and punctuation.
            sample_rate: Of the samples, in Hz.
            channel: A number from 0, "left", "right" or "mix". Default: the model's choice, usually the mix.
            adaptation: That of an earlier result of the same speaker. It saves a pass, and serves an utterance that is
                too short to learn the voice from.

        Raises:
            ValueError: The audio is unusable, or the transcript is not its own.
        """
        native = existing_audio(audio, sample_rate)
        result = self._native.align(native, checked_text(text), native_channel(channel), adaptation)
        return _with_audio(alignment_of(result, text), audio, sample_rate)

    def align_corpus(
        self,
        corpus: AnyCorpus,
        output: Path | None = None,
        format: str | Sequence[str] = "textgrid",
        *,
        hop: int | None = None,
        rate: int | None = None,
        overwrite: bool = False,
        progress: Progress = None,
    ) -> Results:
        """Aligns many utterances on all cores, adapting to each speaker, as `senone align` does.

        One that cannot be aligned does not stop the others: it is among the results' `skipped`, with a warning.

        Args:
            corpus: A path, a `Corpus`, or `Utterance`s or tuples of their fields.
            output: A folder for the command's files. Default: nothing is written.
            format: One or more of the command's formats.
            hop, rate: For the format "durations": a synthesiser's samples per frame, and its sample rate.
            overwrite: Whether also to replace files that Senone did not write, or that were changed since.
            progress: Called ten times a second with the present task and the share of it that is done.
        """
        formats = [name.lower() for name in (format.split(",") if isinstance(format, str) else format)]
        native = self._build(transition_ids=True) if "ali" in formats else self._native
        folder = _folder(output, overwrite)
        many = native.align_corpus(native_corpus(corpus), folder, formats, native_hop(hop, rate), progress)
        results = results_of(many, recognised=False)
        warn(skipping_notes(results.skipped, "the results' skipped"))
        return results

    def __reduce__(self) -> tuple[Any, ...]:
        return partial(type(self), **self._options), (self.model,)

    def __repr__(self) -> str:
        return f"<senone.Aligner with {self.model!r}>"


class Recogniser:
    """Finds the words that were spoken, with their times. Build it once; threads may share it.

    A pickle holds the model and the phrases or the name of the file, which is read again.

    Args:
        model: A `Model`, or a path that `Model.load` opens. Default: the built-in English model.
        lm: An n-gram language model in the ARPA format, plain or gzipped, such as `estimate_lm` makes.
        phrases: In place of that, a list of phrases, or a file with one on each line. A result's `text` is one of them,
            as it was written, or is empty for silence and for speech that is none of them.
        forced_choice: Whether to take the likeliest of the phrases, however badly it fits.
        graph: In place of either, a folder from `senone decode --save-graph`, or with Kaldi's HCLG.fst and words.txt.
        lexicon: A file or a dict of pronunciations, which add to the built-in model's words or replace another's.
        lm_weight: How many times as much the language model counts as the audio.
        word_penalty: A cost for each word; more gives fewer words.
        beam, max_active: How far behind the best a path may fall, and the most states to keep at each frame.
        nbest: How many `alternatives` each result is to list.
        lattices: Whether each result is to have its `lattice`.
        any_language: Whether to give words even for speech that is plainly not in the built-in model's language.

    Attributes:
        guessed_words: Words that the lexicon lacks, whose pronunciations were guessed.
        missing_words: Words of the language model that have no guess either, and that cannot be recognised.
        lattice_words: The word of each id in its lattices.
    """

    def __init__(
        self,
        model: AnyModel = None,
        lm: Path | None = None,
        *,
        phrases: Path | Iterable[str] | None = None,
        forced_choice: bool = False,
        graph: Path | None = None,
        lexicon: Lexicon | None = None,
        lm_weight: float | None = None,
        word_penalty: float | None = None,
        beam: float | None = None,
        max_active: int | None = None,
        nbest: int | None = None,
        lattices: bool = False,
        any_language: bool = False,
    ) -> None:
        sources = given(lm=lm, phrases=phrases, graph=graph)
        if len(sources) != 1:
            raise TypeError("a recogniser needs one of lm= (which senone.estimate_lm makes), phrases= and graph=")
        source, value = sources.popitem()
        if forced_choice and source != "phrases":
            raise TypeError("forced_choice= needs phrases=")
        is_list = source == "phrases" and not isinstance(value, str | os.PathLike)
        value = [checked_text(phrase) for phrase in value] if is_list else os.path.abspath(existing(value))
        self.model = as_model(model, lexicon, wordless=source == "graph")
        options = given(lm_weight=lm_weight, word_penalty=word_penalty, beam=beam, max_active=max_active)
        options |= given(nbest=nbest, lattices=lattices, any_language=any_language)
        self._native = _native.Recogniser(self.model._native, (source, value), bool(forced_choice), options)
        self._options = given(**options, forced_choice=forced_choice, **{source: value})
        notes, self.missing_words, self.guessed_words = self._native.account()
        self.lattice_words = {id: word for word, id in self._native.lattice_words()}
        warn(notes)

    def recognise(
        self, audio: Audio, sample_rate: int | None = None, *, channel: Channel = None, adaptation: bytes | None = None
    ) -> Alignment:
        """Recognises a recording of any length. The arguments are as for `Aligner.align`."""
        result = self._native.recognise(existing_audio(audio, sample_rate), native_channel(channel), adaptation)
        return _with_audio(alignment_of(result, None), audio, sample_rate)

    def recognise_corpus(
        self, corpus: AnyCorpus, output: Path | None = None, *, overwrite: bool = False, progress: Progress = None
    ) -> Results:
        """Recognises many utterances, as `senone decode` does. The arguments are as for `Aligner.align_corpus`."""
        many = self._native.recognise_corpus(native_corpus(corpus), _folder(output, overwrite), progress)
        results = results_of(many, recognised=True)
        warn(skipping_notes(results.skipped, "the results' skipped"))
        return results

    def __reduce__(self) -> tuple[Any, ...]:
        return partial(type(self), **self._options), (self.model,)

    def __repr__(self) -> str:
        return f"<senone.Recogniser with {self.model!r}>"


def read_audio(
    path: Path, sample_rate: int | None = None, *, channel: Channel = None
) -> tuple[NDArray[np.float32], int]:
    """The samples of an audio file, from -1 to 1, and their rate.

    Args:
        sample_rate: The rate to convert them to. Default: the file's.
        channel: A number from 0, "left" or "right". Default: the mix.
    """
    rate = None if sample_rate is None else whole("sample_rate", sample_rate, 1)
    return _native.read_audio(existing(path), rate, native_channel(channel))


def features(
    audio: Audio,
    sample_rate: int | None = None,
    *,
    model: AnyModel = None,
    kind: Literal["raw", "frames", "likelihoods"] | None = None,
    mfcc_config: Path | None = None,
    pitch: bool = False,
    channel: Channel = None,
) -> NDArray[np.float32]:
    """The features of a recording, a row for each frame, as `senone features` computes them.

    Args:
        audio, sample_rate, channel: As for `Aligner.align`.
        model: Whose features to compute. Default: none, which gives plain MFCCs.
        kind: With a model, "frames" (the default) as it sees them: normalised, with deltas or projected. "raw" is its
            MFCCs, and "likelihoods" the log-likelihood of each frame under each of its pdfs.
        mfcc_config: Without a model, Kaldi's MFCC settings.
        pitch: Without a model, whether to add pitch features.
    """
    native = None if model is None else as_model(model, wordless=True)._native
    conf = None if mfcc_config is None else existing(mfcc_config)
    return _native.features(existing_audio(audio, sample_rate), native_channel(channel), native, kind, conf, pitch)
