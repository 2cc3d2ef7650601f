"""Audio, corpora and lexicons, as files or in memory."""

import os
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._arguments import Path, existing, packed, whole

Audio: TypeAlias = Path | ArrayLike
Channel: TypeAlias = int | str | None
Lexicon: TypeAlias = Path | Mapping[str, str | Sequence[str]]
Progress: TypeAlias = Callable[[str, float], object] | None
NativeAudio: TypeAlias = str | tuple[NDArray[Any], int]


@dataclass
class Utterance:
    """One of the utterances of a corpus in memory.

    Attributes:
        audio: A file, or samples as `Aligner.align` takes them.
        text: What is said. Recognition needs none.
        sample_rate: Of the samples, in Hz.
        speaker: A speaker's utterances are normalised and adapted together, which is more accurate. Without one it is
            a speaker of its own.
        id: Its key in the results, without spaces. Default: its position, from "0".
        start, end: Its part of the audio, in seconds. Default: all.
    """

    audio: Audio
    text: str = ""
    sample_rate: int | None = None
    _: KW_ONLY
    speaker: str | None = None
    id: str | None = None
    start: float = 0.0
    end: float | None = None


@dataclass
class Corpus:
    """A corpus on disk, and how to read it. Where the defaults will do, its path does as well.

    Attributes:
        path: A folder of audio files with transcripts beside them, a Kaldi data directory, a manifest, or one audio file.
        transcript: For one audio file, its text, subtitles or ELAN file. Default: the one beside it.
        tiers: The TextGrid tiers that hold the transcripts. Default: chosen by their names and content.
        channel: A number from 0, "left", "right" or "mix".
        allow_commands: Whether the commands in a data directory's wav.scp may run.
        features: Whether to take a data directory's feats.scp, and not its audio.
    """

    path: Path
    _: KW_ONLY
    transcript: Path | None = None
    tiers: Sequence[str] = ()
    channel: Channel = None
    allow_commands: bool = False
    features: bool = False


AnyCorpus: TypeAlias = Path | Corpus | Iterable[Utterance | tuple[Any, ...]]


def native_audio(audio: Audio, sample_rate: float | None) -> NativeAudio:
    """A file's name, or samples with a column for each channel and their rate."""
    if isinstance(audio, str | os.PathLike):
        if sample_rate is not None:
            raise TypeError("a file has its own sample rate; sample_rate= is for samples in memory")
        return os.fsdecode(audio)
    samples = np.asarray(audio)
    is_int16 = samples.dtype.kind == "i" and samples.dtype.itemsize == 2
    if samples.dtype.kind != "f" and not is_int16:
        raise TypeError(f"audio must be a path, or samples that are int16 or floats from -1 to 1, not {samples.dtype}")
    if sample_rate is None:
        raise TypeError("samples need their sample_rate=, in Hz")
    if samples.ndim not in (1, 2) or samples.size == 0:
        raise ValueError(f"expected samples of one or more channels, but the array's shape is {samples.shape}")
    if samples.ndim == 1:
        samples = samples[:, None]
    elif samples.shape[0] < samples.shape[1]:
        samples = samples.T
    rate = int(sample_rate) if isinstance(sample_rate, float) and sample_rate.is_integer() else sample_rate
    return packed(samples, np.int16 if is_int16 else np.float32), whole("sample_rate", rate, 1)


def existing_audio(audio: Audio, sample_rate: float | None) -> NativeAudio:
    native = native_audio(audio, sample_rate)
    return existing(native) if isinstance(native, str) else native


def native_channel(channel: Channel) -> str | None:
    return None if channel is None else str(channel)


def checked_text(text: object) -> str:
    if not isinstance(text, str):
        raise TypeError(f"the text must be a str with the words that are spoken, not {type(text).__name__}")
    return text


def native_corpus(corpus: AnyCorpus) -> object:
    """A `Corpus`, or else recordings and the utterances in them."""
    if isinstance(corpus, str | os.PathLike):
        corpus = Corpus(corpus)
    if isinstance(corpus, Corpus):
        tiers = [corpus.tiers] if isinstance(corpus.tiers, str) else list(corpus.tiers)
        return replace(corpus, path=existing(corpus.path), tiers=tiers, channel=native_channel(corpus.channel))
    recordings: list[tuple[str, NativeAudio]] = []
    utterances = []
    # The parts of one recording share it, so that it is decoded once. The list keeps each array's id its own.
    index_of: dict[object, int] = {}
    for position, item in enumerate(list(corpus)):
        if not isinstance(item, Utterance | tuple):
            raise TypeError(f"expected a senone.Utterance or a tuple (audio, text), not {type(item).__name__}")
        utterance = item if isinstance(item, Utterance) else Utterance(*item)
        name = str(position if utterance.id is None else utterance.id)
        index = len(recordings)
        if utterance.start or utterance.end is not None:
            audio = utterance.audio
            index = index_of.setdefault(audio if isinstance(audio, str | os.PathLike) else id(audio), index)
        if index == len(recordings):
            recordings.append((name, native_audio(utterance.audio, utterance.sample_rate)))
        speaker = None if utterance.speaker is None else str(utterance.speaker)
        text = checked_text(utterance.text)
        utterances.append(vars(utterance) | {"id": name, "recording": index, "speaker": speaker, "text": text})
    if not utterances:
        raise ValueError("the corpus has no utterances")
    return recordings, utterances


def native_lexicon(lexicon: Lexicon) -> str | list[tuple[str, list[str]]]:
    """A file's name, or each pronunciation's word and phones."""
    if not isinstance(lexicon, Mapping):
        return existing(lexicon)
    entries = []
    for word, pronunciations in lexicon.items():
        each = [pronunciations] if isinstance(pronunciations, str) else list(pronunciations)
        if not each or not all(isinstance(phones, str) and phones.split() for phones in each):
            raise ValueError(f'{word!r} needs its phones in a string, as in "K AE1 T", or a list of such strings')
        entries += [(word, phones.split()) for phones in each]
    if not entries:
        raise ValueError("the lexicon has no words")
    return entries


def warn(notes: Iterable[str]) -> None:
    """Warns at the line that called the caller."""
    for note in notes:
        warnings.warn(note, stacklevel=3)


def skipping_notes(skipped: Sequence[Mapping[str, str]], where: str) -> list[str]:
    """A note on the inputs that were left out, if there are any."""
    if not skipped:
        return []
    first = skipped[0]
    return [f"inputs left out: {len(skipped)}, listed in {where}; the first is {first['id']}: {first['reason']}"]
