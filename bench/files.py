#!/usr/bin/env python3
"""Times Senone, with the built-in model, on files as users have them. Each result is a line of JSON.

    files.py SENONE DATA WORK CASE ... [--pocketsphinx PYTHON SCRIPT]

DATA holds timit/all, libri/test and commonvoice/all, as folders of WAV and .lab files. The cases:

    start    one file of 3 s with an unknown word, from start to exit, beside PocketSphinx on its true words
    timit    the TIMIT sentences on one core, beside PocketSphinx
    long     libri/test joined into one file, beside the same as utterances
    mp3      reading that file as 44.1 kHz stereo MP3, beside ffmpeg's conversion to 16 kHz mono
    clips    reading Common Voice's clips as 32 kHz MP3, beside ffmpeg's conversion of all in one stream

The time of reading is that of `senone features` less its time on the same audio as 16 kHz WAV. The serial share is the
part of the work during which the second of two threads is idle; it needs an idle machine.
"""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import time
import wave
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

Command = Sequence[object]
Figures = dict[str, float]
FFMPEG = ["ffmpeg", "-nostdin", "-v", "error", "-y"]


@dataclass
class Cost:
    wall: float
    cpu: float

    def serial_share(self) -> float:
        return 2 * self.wall / self.cpu - 1


def run(command: Command) -> Cost:
    start = time.perf_counter()
    process = subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"failed: {' '.join(map(str, command))}")
    return Cost(time.perf_counter() - start, usage.ru_utime + usage.ru_stime)


def seconds(path: Path) -> float:
    with wave.open(str(path)) as audio:
        return float(audio.getnframes() / audio.getframerate())


def join(files: list[Path], folder: Path) -> Path:
    """One recording of 16 kHz `files`, with its transcript."""
    joined = folder / "all.wav"
    if not joined.exists():
        folder.mkdir(parents=True, exist_ok=True)
        joined.with_suffix(".lab").write_text(" ".join(path.with_suffix(".lab").read_text() for path in files))
        with wave.open(str(joined), "wb") as out:
            out.setparams((1, 2, 16_000, 0, "NONE", ""))
            for path in files:
                with wave.open(str(path)) as audio:
                    out.writeframes(audio.readframes(audio.getnframes()))
    return joined


def encode(source: Path, target: Path, *flags: object) -> Path:
    if not target.exists():
        target.parent.mkdir(parents=True, exist_ok=True)
        run([*FFMPEG, "-i", source, *flags, target])
    return target


@dataclass
class Bench:
    senone: Path
    data: Path
    work: Path
    pocketsphinx: list[str]
    runs: int
    most_files: int

    def medians(self, *commands: Command, runs: int = 1) -> list[Cost]:
        """The commands take turns, so that all meet the same load, and each writes into an empty folder."""
        costs: list[list[Cost]] = [[] for _ in commands]
        for _ in range(runs * self.runs):
            for own, command in zip(costs, commands, strict=True):
                shutil.rmtree(self.work / "out", ignore_errors=True)
                own.append(run(command))
        return [
            Cost(statistics.median(it.wall for it in own), statistics.median(it.cpu for it in own)) for own in costs
        ]

    def files(self, corpus: str) -> list[Path]:
        return sorted((self.data / corpus).rglob("*.wav"))[: self.most_files]

    def align(self, corpus: Path, *flags: object) -> Command:
        return [self.senone, "align", corpus, "-o", self.work / "out", *flags]

    def features(self, corpus: Path, threads: int) -> Command:
        return [self.senone, "features", corpus, "-o", "ark:-", "--threads", threads]

    def beside_pocketsphinx(self, ours: Cost, theirs: Cost) -> Figures:
        return {
            "seconds": ours.wall,
            "cpu": ours.cpu,
            "pocketsphinx_seconds": theirs.wall,
            "pocketsphinx_cpu": theirs.cpu,
            "gain": theirs.wall / ours.wall,
            "gain_in_cpu": theirs.cpu / ours.cpu,
        }

    def start(self) -> Figures:
        audio = min(self.files("timit/all"), key=lambda path: abs(seconds(path) - 3))
        words = audio.with_suffix(".lab").read_text().split()
        longest = max(words, key=len)
        misspelt = [word + word[-1] * 2 if word == longest else word for word in words]
        # PocketSphinx leaves out a file with an unknown word, which would take it no time.
        for name, text in (("known", words), ("unknown", misspelt)):
            (self.work / name).mkdir(exist_ok=True)
            shutil.copyfile(audio, self.work / name / "one.wav")
            (self.work / name / "one.lab").write_text(" ".join(text))
        peer = [*self.pocketsphinx, self.work / "known", self.work / "out"]
        return self.beside_pocketsphinx(*self.medians(self.align(self.work / "unknown"), peer, runs=5))

    def timit(self) -> Figures:
        corpus = self.data / "timit/all"
        ours = self.align(corpus, "--threads", 1, "--format", "ctm")
        return self.beside_pocketsphinx(*self.medians(ours, [*self.pocketsphinx, corpus, self.work / "out"]))

    def long(self) -> Figures:
        joined = join(sorted((self.data / "libri/test").rglob("*.wav")), self.work / "long")
        one, apart = self.medians(*(self.align(it, "--threads", 2) for it in (joined, self.data / "libri/test")))
        return {
            "seconds": one.wall,
            "as_utterances": apart.wall,
            "ratio": one.wall / apart.wall,
            "ratio_in_cpu": one.cpu / apart.cpu,
            "serial_share": one.serial_share(),
        }

    def beside_ffmpeg(self, mp3: Path, wav: Path, one_mp3: Path, one_wav: Path) -> Figures:
        def convert(source: Path) -> Command:
            return [*FFMPEG, "-threads", 1, "-i", source, "-ac", 1, "-ar", 16_000, "-f", "s16le", "-"]

        commands = [self.features(mp3, 1), self.features(wav, 1), convert(one_mp3), convert(one_wav)]
        ours, ours_plain, theirs, theirs_plain, shared = self.medians(*commands, self.features(mp3, 2))
        return {
            "audio_seconds": seconds(one_wav),
            "features_cpu": ours.cpu,
            "features_cpu_from_wav": ours_plain.cpu,
            "ffmpeg_cpu": theirs.cpu,
            "ffmpeg_cpu_from_wav": theirs_plain.cpu,
            "share_of_ffmpeg": (ours.cpu - ours_plain.cpu) / theirs.cpu,
            "gain_from_two_threads": ours.wall / shared.wall,
        }

    def mp3(self) -> Figures:
        wav = join(self.files("libri/test"), self.work / "stereo")
        # The right channel is late and softer, as from a second microphone.
        stereo = ["-af", "aresample=44100,pan=stereo|c0=c0|c1=0.7*c0,adelay=0|1", "-b:a", "128k"]
        mp3 = encode(wav, wav.with_suffix(".mp3"), *stereo)
        return self.beside_ffmpeg(mp3, wav, mp3, wav)

    def clips(self) -> Figures:
        files = self.files("commonvoice/all")
        for folder in ("mp3", "wav"):
            (self.work / "clips" / folder).mkdir(parents=True, exist_ok=True)
        flags = ["-ar", 32_000, "-b:a", "48k"]
        for path in files:
            encode(path, self.work / "clips/mp3" / path.with_suffix(".mp3").name, *flags)
            shutil.copyfile(path, self.work / "clips/wav" / path.name)
        wav = join(files, self.work / "clips")
        one_mp3 = encode(wav, wav.with_suffix(".mp3"), *flags)
        return self.beside_ffmpeg(self.work / "clips/mp3", self.work / "clips/wav", one_mp3, wav)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for name in ("senone", "data", "work"):
        parser.add_argument(name, type=lambda text: Path(text).resolve())
    parser.add_argument("cases", nargs="+", choices=["start", "timit", "long", "mp3", "clips"])
    parser.add_argument("--pocketsphinx", nargs=2, metavar=("PYTHON", "SCRIPT"), help="the script takes CORPUS and OUT")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--files", type=int, default=100, help="the most that `mp3` and `clips` encode")
    args = parser.parse_args()
    if not args.pocketsphinx and {"start", "timit"} & set(args.cases):
        parser.error("`start` and `timit` need --pocketsphinx")
    args.work.mkdir(parents=True, exist_ok=True)
    bench = Bench(args.senone, args.data, args.work, args.pocketsphinx, args.runs, args.files)
    for case in args.cases:
        figures = {name: round(value, 3) for name, value in getattr(bench, case)().items()}
        print(json.dumps({"case": case, **figures}), flush=True)


if __name__ == "__main__":
    main()
