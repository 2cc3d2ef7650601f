"""What aligning and recognising find, as plain objects. Times are seconds from the start of the recording."""

from __future__ import annotations

import json
import os
import weakref
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from .. import _native
from .._arguments import Path, one_of, packed, whole
from ..kaldi import Object, _from_native
from ._input import Audio, NativeAudio, native_audio

# As many words as a table prints.
_WORDS_SHOWN = 60


@dataclass(slots=True)
class Phone:
    """A phone as the lexicon spells it, with its times and a confidence from 0 to 1."""

    text: str
    start: float
    end: float
    confidence: float


@dataclass(slots=True)
class Word:
    """A word as the transcript spells it.

    Attributes:
        confidence: From 0 to 1. In an alignment it only ranks words by how likely they are to be right; for a word
            that was recognised it is the probability of that.
        phones: Its phones, in order.
        status: Where its pronunciation came from: "known" is the lexicon, "guessed" its spelling, "unknown" nowhere.
        char_start, char_end: Its place in the alignment's `text`.
    """

    text: str
    start: float
    end: float
    confidence: float
    phones: list[Phone] = field(repr=False)
    status: str = field(repr=False)
    char_start: int = field(repr=False)
    char_end: int = field(repr=False)


@dataclass(slots=True)
class Flag:
    """A stretch where audio and transcript disagree. Its `kind` is "unheard", "untranscribed" or "odd_duration"."""

    kind: str
    start: float
    end: float
    words: str


@dataclass(slots=True)
class Alternative:
    """Words that may have been said. `score` is -(`graph_cost` + `acoustic_cost` / the language model's weight)."""

    text: str
    score: float
    graph_cost: float
    acoustic_cost: float


@dataclass(repr=False)
class Alignment:
    """The words and phones of one utterance. It prints as a table, and a notebook shows it as a picture.

    Attributes:
        text: The transcript, or the words that were recognised.
        words: Every word of the text, in order. The gaps between them are pauses, unless they are flagged.
        flags: Where audio and transcript disagree.
        confidence: The mean of the words' confidences.
        poor_audio: Whether much of the audio is noisy or unlike the model's, so that the times are less exact.
        id, speaker: As in its corpus.
        file: Its audio, if that is a file.
        transition_ids: Kaldi's, for each frame, if the aligner was asked for them.
        adaptation: What was learnt of the speaker, to pass to later calls.
        alternatives: The best sequences of words, this one first, if the recogniser was given `nbest`.
        lattice: For `senone.kaldi.write`, if the recogniser was asked for `lattices`.
    """

    text: str
    start: float
    end: float
    words: list[Word]
    flags: list[Flag]
    confidence: float
    poor_audio: bool
    id: str = "utterance"
    speaker: str | None = None
    file: str | None = None
    transition_ids: NDArray[np.int32] | None = field(default=None, compare=False)
    adaptation: bytes | None = field(default=None, compare=False)
    alternatives: list[Alternative] = field(default_factory=list, compare=False)
    lattice: Object | None = field(default=None, compare=False)

    @property
    def phones(self) -> list[Phone]:
        """The phones of all the words."""
        return [phone for word in self.words for phone in word.phones]

    def to_records(self, level: Literal["words", "phones"] = "words") -> list[dict[str, Any]]:
        """A dict for each word or each phone, as `pandas.DataFrame` takes them."""
        if one_of("level", level, ("words", "phones")) == "words":
            return [
                {"word": word.text, **_measures(word), "status": word.status}
                | {"phones": " ".join(phone.text for phone in word.phones)}
                for word in self.words
            ]
        return [
            {"phone": phone.text, **_measures(phone), "word": word.text, "word_index": index}
            for index, word in enumerate(self.words)
            for phone in word.phones
        ]

    def durations(self, hop: int, rate: int) -> list[tuple[str, int]]:
        """Each phone and pause ("sil") with its whole frames, for a synthesiser with `hop` samples a frame at `rate`."""
        return self._single(None).durations((whole("hop", hop, 1), whole("rate", rate, 1)))

    def save(self, path: Path, format: str | None = None, *, hop: int | None = None, rate: int | None = None) -> None:
        """Writes one file, in the format that its extension names.

        Args:
            format: "textgrid", "json", "ctm", "srt", "vtt", "eaf", "html", "svg", "ali" or "durations". A CTM file has
                the words, or the phones if its name ends in phones.ctm.
            hop, rate: For "durations", as in the method of that name.
        """
        self._single(self._audio()).save(os.fsdecode(path), format, native_hop(hop, rate))

    def to_svg(self) -> str:
        """A picture of the first 28 seconds: words, phones and, while its file or array exists, the waveform."""
        return self._single(self._audio()).to_svg()

    def _repr_svg_(self) -> str:
        return self.to_svg()

    def _refer_to(self, samples: Audio, sample_rate: int | None) -> None:
        """Lets pictures show the samples, without keeping them in memory."""
        with suppress(TypeError):
            vars(self)["_samples"] = weakref.ref(samples), sample_rate

    def _audio(self) -> NativeAudio | None:
        reference, sample_rate = vars(self).get("_samples", (lambda: None, None))
        samples = reference()
        return self.file if samples is None else native_audio(samples, sample_rate)

    def _single(self, audio: NativeAudio | None) -> _native.Single:
        result = {
            "start": self.start,
            "end": self.end,
            "confidence": self.confidence,
            "poor_audio": self.poor_audio,
            "words": [_serde_form(word) for word in self.words],
            "flags": [asdict(flag) for flag in self.flags],
        }
        ids = packed([] if self.transition_ids is None else self.transition_ids, np.int32)
        return _native.Single(self.id, self.speaker, self.text, audio, result, ids)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_samples"}

    def __repr__(self) -> str:
        size = f"{len(self.words)} words, {self.start:.2f} to {self.end:.2f} s"
        return f"<senone.Alignment: {size}, confidence {self.confidence:.2f}, {len(self.flags)} flags>"

    def __str__(self) -> str:
        shown = self.words[:_WORDS_SHOWN]
        width = max([len("word"), *(len(word.text) for word in shown)])
        lines = [f"   start      end  confidence  {'word':{width}}  phones"]
        for word in shown:
            phones = " ".join(phone.text for phone in word.phones)
            lines.append(f"{word.start:8.2f} {word.end:8.2f}  {word.confidence:10.2f}  {word.text:{width}}  {phones}")
        if len(self.words) > len(shown):
            lines.append(f"and {len(self.words) - len(shown)} more words")
        lines += [f"{flag.start:8.2f} {flag.end:8.2f}  {flag.kind} {flag.words}".rstrip() for flag in self.flags]
        return "\n".join(lines)


def _measures(item: Word | Phone) -> dict[str, float]:
    return {"start": item.start, "end": item.end, "confidence": item.confidence}


def _serde_form(word: Word) -> dict[str, Any]:
    # The library counts the bytes anew.
    span = {unit: {"start": word.char_start, "end": word.char_end} for unit in ("chars", "bytes")}
    phones = [{"phone": phone.text, **_measures(phone)} for phone in word.phones]
    return {"word": word.text, **_measures(word), "status": word.status, "span": span, "phones": phones}


def native_hop(hop: int | None, rate: int | None) -> tuple[int, int] | None:
    return None if hop is None and rate is None else (whole("hop", hop, 1), whole("rate", rate, 1))


def alignment_of(result: _native.One, text: str | None, **origin: Any) -> Alignment:
    """Without a `text`, the words were recognised."""
    serialised, transition_ids, adaptation, (alternatives, lattice) = result
    found = json.loads(serialised)
    words = [
        Word(
            word["word"],
            word["start"],
            word["end"],
            word["confidence"],
            [Phone(it["phone"], it["start"], it["end"], it["confidence"]) for it in word["phones"]],
            word["status"],
            word["span"]["chars"]["start"],
            word["span"]["chars"]["end"],
        )
        for word in found["words"]
    ]
    return Alignment(
        " ".join(word.text for word in words) if text is None else text,
        found["start"],
        found["end"],
        words,
        [Flag(flag["kind"], flag["start"], flag["end"], flag["words"]) for flag in found["flags"]],
        found["confidence"],
        found["poor_audio"],
        transition_ids=np.array(transition_ids, np.int32) if transition_ids else None,
        adaptation=adaptation,
        alternatives=[Alternative(**it) for it in alternatives],
        lattice=_from_native("lattice", lattice),
        **origin,
    )


@dataclass(repr=False)
class Results(Mapping[str, Alignment]):
    """The results of a corpus: a mapping from each utterance's id to its `Alignment`.

    Attributes:
        skipped: The `id`, `file` and `reason` of each input that was left out.
        unknown_words: The `word`, `count` and `guess` of each word that the lexicon lacks, most frequent first.
    """

    alignments: dict[str, Alignment]
    skipped: list[dict[str, str]]
    unknown_words: list[dict[str, Any]]

    def __getitem__(self, id: str) -> Alignment:
        return self.alignments[id]

    def __iter__(self) -> Iterator[str]:
        return iter(self.alignments)

    def __len__(self) -> int:
        return len(self.alignments)

    def to_records(self, level: Literal["words", "phones"] = "words") -> list[dict[str, Any]]:
        """The records of all the alignments, each with its utterance's `id` and `speaker`."""
        return [{"id": it.id, "speaker": it.speaker} | row for it in self.values() for row in it.to_records(level)]

    def __repr__(self) -> str:
        return f"<senone.Results: {len(self)} utterances, {len(self.skipped)} skipped>"


def results_of(many: _native.Many, *, recognised: bool) -> Results:
    entries, report = many
    alignments = {}
    for entry in entries:
        text = None if recognised else entry["text"]
        file = entry["file"] and os.fspath(entry["file"])
        alignments[entry["id"]] = alignment_of(
            entry["result"], text, id=entry["id"], speaker=entry["speaker"], file=file
        )
    return Results(alignments, **json.loads(report))
