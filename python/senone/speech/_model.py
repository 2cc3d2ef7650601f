"""Acoustic models: opening, saving, training and adapting them."""

from __future__ import annotations

import json
import os
from typing import Any, Literal, TypeAlias

from .. import _native
from .._arguments import Path, existing, given
from .._native import Model as NativeModel
from ._input import AnyCorpus, Lexicon, Progress, native_corpus, native_lexicon, skipping_notes, warn


class Model:
    """An acoustic model with its lexicon. It never changes, and threads may share it.

    Get one from `Model.english`, `Model.load`, `senone.train` or `senone.adapt`.

    Attributes:
        report: What training or adapting did with its input, as `senone train --json` tells it. None for a model that
            was loaded.
    """

    _native: NativeModel
    report: dict[str, Any] | None

    def __init__(self, *arguments: object) -> None:
        raise TypeError("a model comes from Model.load(path), Model.english(), senone.train or senone.adapt")

    @classmethod
    def _of(cls, native: NativeModel, report: dict[str, Any] | None = None) -> Model:
        model = cls.__new__(cls)
        model._native = native
        model.report = report
        return model

    @classmethod
    def english(cls) -> Model:
        """The built-in English model."""
        return cls._of(_native.Model.english())

    @classmethod
    def load(
        cls, path: Path, lexicon: Path | None = None, *, lang: Path | None = None, mfcc_config: Path | None = None
    ) -> Model:
        """Opens a file of Senone's, or imports a Kaldi model directory or an MFA archive.

        Args:
            lexicon: Words that take the place of the model's own. An MFA model has none without it.
            lang: A Kaldi model's lang directory. Default: `lang` inside its directory.
            mfcc_config: A Kaldi model's MFCC settings. Default: `mfcc.conf` in its directory.
        """
        native, notes = _open(path, lexicon, lang, mfcc_config)
        warn(notes)
        return cls._of(native)

    def with_lexicon(self, lexicon: Lexicon, *, add: bool = False) -> Model:
        """The model with other words: a lexicon file, or a dict like `{"a": ["AH0", "EY1"], "cat": "K AE1 T"}`.

        They take the place of all its own or, with `add`, only of those that are spelt the same.
        """
        native, notes = self._native.with_lexicon(native_lexicon(lexicon), add)
        warn(notes)
        return self._of(native)

    def save(self, path: Path) -> None:
        """Writes a file that `Model.load` and the `senone` command open."""
        self._native.save(os.fsdecode(path))

    def export(self, path: Path, format: Literal["kaldi", "mfa"] = "kaldi", *, overwrite: bool = False) -> list[str]:
        """Writes a Kaldi model directory or an MFA archive, and returns the names of the files in it.

        Only an earlier export is replaced, unless `overwrite` is set.
        """
        return self._native.export(os.fsdecode(path), format, overwrite)

    def summary(self) -> dict[str, Any]:
        """Its size and kind: `stage`, `sample_rate`, `dim`, `phones`, `words`, `pdfs`, `gaussians` and more."""
        return dict(json.loads(self._native.summary()[0]))

    def __str__(self) -> str:
        return self._native.summary()[1]

    def __repr__(self) -> str:
        return "<senone.Model: {stage}, {pdfs} pdfs, {gaussians} Gaussians, {words} words>".format(**self.summary())

    def __getstate__(self) -> tuple[bytes, dict[str, Any] | None]:
        return self._native.to_bytes(), self.report

    def __setstate__(self, state: tuple[bytes, dict[str, Any] | None]) -> None:
        self._native = _native.Model.from_bytes(state[0])
        self.report = state[1]


AnyModel: TypeAlias = Model | Path | None


def _open(
    path: Path, lexicon: Path | None, lang: Path | None = None, mfcc_config: Path | None = None, wordless: bool = False
) -> tuple[_native.Model, list[str]]:
    lexicon, lang, mfcc_config = (None if file is None else existing(file) for file in (lexicon, lang, mfcc_config))
    return _native.Model.open(existing(path), lexicon, lang, mfcc_config, wordless)


def as_model(model: AnyModel, lexicon: Lexicon | None = None, *, wordless: bool = False) -> Model:
    """A model from an argument that may be a path, or None for the built-in one, to whose words a lexicon adds."""
    if model is None:
        return Model.english() if lexicon is None else Model.english().with_lexicon(lexicon, add=True)
    if not isinstance(model, Model):
        if isinstance(lexicon, str | os.PathLike):
            return Model.load(model, lexicon)
        model = Model._of(_open(model, None, wordless=wordless or lexicon is not None)[0])
    return model if lexicon is None else model.with_lexicon(lexicon)


def _notes(report: dict[str, Any]) -> list[str]:
    return skipping_notes(report["skipped"], "the model's report")


def train(
    corpus: AnyCorpus,
    lexicon: Lexicon | None = None,
    *,
    units: Literal["letters", "phones"] | None = None,
    lang: Path | None = None,
    start: Model | Path | None = None,
    until: Literal["mono", "tri", "lda_mllt", "sat"] | None = None,
    leaves: int | None = None,
    gaussians: int | None = None,
    method: Literal["viterbi", "baum-welch"] | None = None,
    covariance: Literal["diagonal", "rotation", "semitied", "full"] | None = None,
    classes: int | None = None,
    pitch: bool | None = None,
    augment: int | None = None,
    progress: Progress = None,
    **options: object,
) -> Model:
    """Trains an acoustic model, as `senone train` does and with its defaults.

    The words come from `lexicon`, `units`, `lang` or `start`.

    Args:
        corpus: A path, a `Corpus`, or `Utterance`s or tuples of their fields.
        lexicon: A file or a dict of pronunciations.
        units: "letters" makes each letter a phone, and "phones" says that the transcripts are phones.
        lang: A Kaldi lang directory.
        start: A model whose alignments, features, phones and words to start from. A `lexicon` replaces its words.
        until: The last stage.
        leaves, gaussians: The most tied states and Gaussians. Default: from the amount of speech.
        method: How frames are shared among states.
        covariance: The form of the Gaussians.
        classes: With "semitied", the most transforms. Default: one for each phone.
        pitch: Whether to add pitch to the features, as tonal languages need.
        augment: How many copies of the corpus to train on as well, in noise and rooms and through codecs.
        progress: Called ten times a second with the present task and the share of it that is done.
        options: The command's other options for the model, by the names of their flags.

    Returns:
        The model. Its `report` accounts for every utterance, and there is a warning if any was left out.
    """
    origins = given(
        start=None if start is None else as_model(start, lexicon)._native,
        lexicon=None if lexicon is None or start is not None else native_lexicon(lexicon),
        lang=None if lang is None else existing(lang),
        units=units,
    )
    if len(origins) != 1:
        raise TypeError("the words must come from exactly one of lexicon=, units=, lang= and start=")
    form: object = covariance
    if covariance == "semitied":
        form = {"semitied": "by_phone" if classes is None else {"clustered": classes}}
    elif classes is not None:
        raise ValueError('classes= needs covariance="semitied"')
    asked = given(
        until=until,
        leaves=leaves,
        gaussians=gaussians,
        method=method,
        covariance=form,
        pitch=pitch,
        augment=augment,
        **options,
    )
    native, text = _native.train(native_corpus(corpus), origins.popitem(), asked, progress)
    report = json.loads(text)
    warn(_notes(report))
    return Model._of(native, report)


def adapt(
    corpus: AnyCorpus, model: AnyModel = None, lexicon: Lexicon | None = None, *, progress: Progress = None
) -> Model:
    """Fits a model, by default the built-in one, to the voices and the sound of a corpus, as `senone adapt` does.

    The arguments and the result are as for `train`.
    """
    native, text = _native.adapt(native_corpus(corpus), as_model(model, lexicon)._native, progress)
    report = json.loads(text)
    warn(_notes(report))
    return Model._of(native, report)
