"""Builds the cases of recordings.py."""

import shutil
import subprocess
import wave
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

RATE = 16000
Samples = NDArray[np.float64]
# By file: each word's true times, or None if it was not said; the times of single slips; and untranscribed words.
Case = dict[str, dict[str, Any]]


def read(path: Path) -> Samples:
    with wave.open(str(path)) as audio:
        return np.frombuffer(audio.readframes(audio.getnframes()), "<i2").astype(float)


@contextmanager
def writer(path: Path) -> Iterator[wave.Wave_write]:
    path.parent.mkdir(parents=True, exist_ok=True)
    with wave.open(str(path), "w") as audio:
        audio.setparams((1, 2, RATE, 0, "NONE", ""))
        yield audio


def pcm(samples: Samples) -> bytes:
    return np.clip(samples.round(), -32767, 32767).astype("<i2").tobytes()


def write(path: Path, samples: Samples) -> None:
    with writer(path) as audio:
        audio.writeframes(pcm(samples))


@cache
def decoded(path: Path) -> Samples:
    command = ["ffmpeg", "-v", "error", "-i", str(path), "-ac", "1", "-ar", str(RATE), "-f", "s16le", "-"]
    return np.frombuffer(subprocess.run(command, check=True, capture_output=True).stdout, "<i2").astype(float)


@dataclass
class Clip:
    """One utterance of TIMIT, and what may be done to it. A change keeps `times` true."""

    samples: Samples
    times: Samples
    phones: list[tuple[float, float, str]]
    rng: np.random.Generator
    tunes: list[Path]
    voices: list[Path]

    def hiss(self, length: int) -> Samples:
        return self.rng.normal(size=length)

    def pink(self, length: int) -> Samples:
        spectrum = np.fft.rfft(self.rng.normal(size=length))
        return np.fft.irfft(spectrum / np.sqrt(np.maximum(np.fft.rfftfreq(length, 1 / RATE), 50)), length)

    def hum(self, length: int) -> Samples:
        t = np.arange(length) / RATE
        return sum((np.sin(2 * np.pi * 50 * k * t) / k for k in range(1, 12)), 0.02 * self.hiss(length))

    def chords(self, length: int) -> Samples:
        t = np.arange(RATE // 2) / RATE
        roots = 110 * 2 ** (self.rng.integers(0, 18, length // len(t) + 1) / 12)
        partials = [(note * harmonic, harmonic**-1.2) for note in (1, 1.26, 1.5) for harmonic in range(1, 9)]
        bars = [sum(size * np.sin(2 * np.pi * root * ratio * t) for ratio, size in partials) for root in roots]
        return np.concatenate([bar * np.exp(-2 * t) for bar in bars])[:length]

    def music(self, length: int) -> Samples:
        tune = decoded(self.tunes[self.rng.integers(len(self.tunes))])
        start = self.rng.integers(5 * RATE, len(tune) - length - 10 * RATE)
        return tune[start : start + length]

    def babble(self, length: int) -> Samples:
        talkers = [np.resize(read(self.voices[at]), length) for at in self.rng.integers(len(self.voices), size=6)]
        return sum((talker / talker.std() for talker in talkers), np.zeros(length))

    def mix(self, source: Callable[[int], Samples], decibels: float) -> "Clip":
        noise = source(len(self.samples))
        self.samples = self.samples + noise * self.samples.std() / noise.std() * 10 ** (-decibels / 20)
        return self

    def splice(self, time: float, added: Samples, lengthens: bool = False) -> "Clip":
        self.samples = np.insert(self.samples, round(time * RATE), added)
        later = np.c_[self.times[:, 0] >= time - 1e-4, self.times[:, 1] > time + (0 if lengthens else 1e-4)]
        self.times = self.times + later * len(added) / RATE
        return self

    def add(self, where: str, source: Callable[[int], Samples], seconds: float, level: float | None = None) -> "Clip":
        time = {"first": 0, "inside": self.times[len(self.times) // 2, 0], "last": len(self.samples) / RATE}[where]
        added = source(round(seconds * RATE))
        return self.splice(time, added * (self.samples.std() if level is None else level) / added.std())

    def quiet(self) -> "Clip":
        """300 ms of the recording's own quiet go between two words."""
        room = self.samples[RATE // 50 :][: RATE // 20]
        return self.splice(self.times[len(self.times) // 2, 0], np.tile(np.r_[room, room[::-1]], 3))

    def hold(self) -> "Clip":
        """The longest vowel is held for three more seconds, by repeating its middle periods."""
        start, end, _ = max((it for it in self.phones if it[2][0] in "aeiou"), key=lambda it: it[1] - it[0])
        middle = round((start + end) / 2 * RATE)
        here = self.samples[middle - 200 : middle + 200]
        period = max(range(160, 400), key=lambda lag: here @ self.samples[middle - 200 + lag : middle + 200 + lag])
        return self.splice(middle / RATE, np.tile(self.samples[middle : middle + period], 3 * RATE // period), True)

    def reverberate(self) -> "Clip":
        """A room with a decay time of half a second, whose tail is as loud as the direct sound."""
        tail = self.rng.normal(size=RATE // 2) * 10 ** (-3 * np.arange(RATE // 2) / (RATE // 2))
        response = np.r_[1, np.zeros(80), tail / np.linalg.norm(tail)]
        size = len(self.samples) + len(response)
        wet = np.fft.irfft(np.fft.rfft(self.samples, size) * np.fft.rfft(response, size), size)
        self.samples = wet[: len(self.samples)] / 2
        return self


# What happens to each clip. A string is the file's ending and ffmpeg's options.
SOUND: dict[str, Callable[[Clip], Clip] | str] = {
    "clean": lambda it: it,
    "noise-10dB": lambda it: it.mix(it.pink, 10),
    "noise-5dB": lambda it: it.mix(it.pink, 5),
    "music-5dB": lambda it: it.mix(it.chords, 5),
    "real-music-5dB": lambda it: it.mix(it.music, 5),
    "babble-10dB": lambda it: it.mix(it.babble, 10),
    "reverb": Clip.reverberate,
    "telephone": ".wav -af highpass=300,lowpass=3400 -ar 8000 -c:a pcm_mulaw",
    "mp3-32k": ".mp3 -ar 44100 -b:a 32k",
    "aac-16k": ".m4a -b:a 16k",
    "gated": ".wav -af agate=threshold=0.004:ratio=20:range=0:attack=2:release=40",
    "music-first": lambda it: it.add("first", it.chords, 25),
    "hiss-first": lambda it: it.add("first", it.hiss, 40, 3),
    "muted-neighbour": lambda it: it,
    "real-music-first": lambda it: it.add("first", it.music, 25),
    "real-music-inside": lambda it: it.add("inside", it.music, 10),
    "real-music-last": lambda it: it.add("last", it.music, 50),
    "jingle-first": lambda it: it.add("first", it.music, 2),
    "jingle-inside": lambda it: it.add("inside", it.music, 2),
    "hum-inside": lambda it: it.add("inside", it.hum, 6),
    "babble-first": lambda it: it.add("first", it.babble, 10),
    "noisy-with-music": lambda it: it.mix(it.pink, 10).add("first", it.music, 15),
    "quiet-inside": Clip.quiet,
    "held-vowel": Clip.hold,
    "other-transcript": lambda it: it,
}

# Which utterances make the recording, and whether each is there as `audio`, as `text` or as `both`, given those of one
# speaker, of another, and of twenty more. `wrong`, `missing` and `extra` do that to one word in twenty.
Parts = list[tuple[str, list[Path]]]
TEXT: dict[str, Callable[[list[Path], list[Path], list[Path]], Parts]] = {
    "exact": lambda own, other, _: [("both", own)],
    "unread-preface": lambda own, other, _: [("text", other[:30]), ("both", own)],
    "unread-passage": lambda own, other, _: [("both", own[:15]), ("text", other[:4]), ("both", own[15:])],
    "untranscribed-5min": lambda own, other, _: [("both", own[:15]), ("audio", other[:25]), ("both", own[15:])],
    "same-voice-gap": lambda own, other, _: [("both", own[:8]), ("audio", own[8:28]), ("both", own[28:])],
    "excerpt": lambda own, other, _: [("audio", own[:20]), ("both", own[20:21]), ("audio", own[21:24])],
    "abridged": lambda own, other, _: [("text" if at % 3 == 1 else "both", [it]) for at, it in enumerate(own)],
    "ad-libbed": lambda own, other, _: [("audio" if at % 4 == 1 else "both", [it]) for at, it in enumerate(own)],
    "replaced": lambda own, other, _: [
        ("both", own[:9]),
        ("text", other[:8]),
        ("audio", own[9:19]),
        ("both", own[19:]),
    ],
    "short-audio": lambda own, other, many: [("text", many[:200]), ("both", own[:2]), ("text", other)],
    "dialogue": lambda own, other, _: [("both", list(pair)) for pair in zip(own, other)],
    "wrong": lambda own, other, _: [("wrong", own + other)],
    "missing": lambda own, other, _: [("missing", own + other)],
    "extra": lambda own, other, _: [("extra", own + other)],
    "excerpt-3h": lambda own, other, many: [("audio", many[:500]), ("both", own[:5]), ("audio", many[500:860])],
    "20h": lambda own, other, _: [("both", (own + other) * (6000 // len(own + other)))],
}


def ctm(path: Path) -> dict[str, list[tuple[float, float, str]]]:
    spans: dict[str, list[tuple[float, float, str]]] = {}
    for utterance, _, start, length, label, *_ in map(str.split, path.read_text().splitlines()):
        spans.setdefault(utterance, []).append((float(start), float(start) + float(length), label.lower()))
    return spans


@dataclass
class Maker:
    corpora: Path
    music: Path
    seed: int
    align: Callable[[Path], dict[str, Any]]

    def make(self, name: str, folder: Path) -> Case:
        shutil.rmtree(folder, ignore_errors=True)
        return self.sound(name, folder) if name in SOUND else self.text(name, folder)

    def sound(self, name: str, folder: Path) -> Case:
        timit, change, rng = self.corpora / "timit", SOUND[name], np.random.default_rng(self.seed)
        words, phones = ctm(timit / "words.ctm"), ctm(timit / "phones.ctm")
        tunes, voices = sorted(self.music.glob("*.wav")), sorted(self.corpora.glob("libri/train/*/*.wav"))
        sources, case = sorted(timit.glob("all/*/*.wav")), {}
        for at, source in enumerate(sources):
            times = np.array([span[:2] for span in words[source.stem]])
            clip = Clip(read(source), times, phones[source.stem], rng, tunes, voices)
            path = folder / source.relative_to(timit / "all")
            path.parent.mkdir(parents=True, exist_ok=True)
            if isinstance(change, str):
                ending, *options = change.split()
                subprocess.run(["ffmpeg", "-v", "error", "-i", source, *options, path.with_suffix(ending)], check=True)
            else:
                write(path, change(clip).samples)
            is_other = name == "other-transcript"
            shutil.copy(
                (sources[at - 1 - self.seed] if is_other else source).with_suffix(".lab"), path.with_suffix(".lab")
            )
            if name == "muted-neighbour":
                write(path.with_name(f"{path.parent.name}-mute.wav"), np.zeros(60 * RATE))
                path.with_name(f"{path.parent.name}-mute.lab").write_text("hello")
            case[source.stem] = {"words": [] if is_other else clip.times.tolist(), "slips": [], "untranscribed": []}
        return case

    def text(self, name: str, folder: Path) -> Case:
        speakers = sorted(path for path in (self.corpora / "libri/test").iterdir() if path.is_dir())
        own, other = (sorted(speakers[(self.seed + k) % len(speakers)].glob("*.wav")) for k in (0, 1))
        many = sorted(self.corpora.glob("libri/train/*/*.wav"))
        apart = self.align(own[0].parent) | self.align(other[0].parent)
        vocabulary = [word["word"] for utterance in apart.values() for word in utterance["words"]]
        rng, offset = np.random.default_rng(self.seed), 0.0
        typed: list[tuple[str, list[float] | None]] = []
        slips, untranscribed = [], []
        with writer(folder / "long.wav") as audio:
            for what, path in ((what, path) for what, paths in TEXT[name](own, other, many) for path in paths):
                if what == "text":
                    # A word with an apostrophe may come back as two.
                    typed += [(word, None) for word in path.with_suffix(".lab").read_text().split() if word.isalpha()]
                    continue
                samples = read(path)
                said = apart.get(path.stem, {"words": [{"word": "", "start": 0, "end": len(samples) / RATE}]})["words"]
                for word in said:
                    times = [offset + word["start"], offset + word["end"]]
                    if what == "audio":
                        untranscribed.append(times)
                    elif what == "both" or rng.random() >= 0.05:
                        typed.append((word["word"], times))
                    else:
                        another = next(it for it in rng.choice(vocabulary, 20) if it != word["word"])
                        typed += [] if what == "missing" else [(another, None)]
                        typed += [(word["word"], times)] if what == "extra" else []
                        slips.append([times[0], times[0 if what == "extra" else 1]])
                audio.writeframesraw(pcm(samples))
                offset += len(samples) / RATE
        (folder / "long.txt").write_text(" ".join(word for word, _ in typed))
        return {"long": {"words": [times for _, times in typed], "slips": slips, "untranscribed": untranscribed}}
