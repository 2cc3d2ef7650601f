#!/usr/bin/env python3
"""Retimes subtitles whose cues are off in several ways, and prints a line of JSON for each.

    subtitles.py SENONE MODEL CORPORA WORK

CORPORA holds `timit` (`all` and `words.ctm`), which MODEL has not heard. Its sentences are joined into one recording,
and each is a cue. The truth is TIMIT's time of its first and last word.
"""

import json
import random
import re
import statistics
import subprocess
import sys
import wave
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

Cue = tuple[float, float, str]
# Each gives the new start of a cue from its true one.
CASES: dict[str, Callable[[float], float]] = {
    "right": lambda start: start,
    "3 s late": lambda start: start + 3,
    "30 s late": lambda start: start + 30,
    "stretched by 4%": lambda start: 1.04 * start,
    "each up to 5 s off": lambda start: max(0.0, start + random.uniform(-5, 5)),
}


def join(timit: Path, audio: Path) -> list[Cue]:
    words = defaultdict(list)
    for key, _, start, length, word, *_ in map(str.split, (timit / "words.ctm").read_text().splitlines()):
        words[key].append((float(start), float(start) + float(length), word))
    cues = []
    with wave.open(str(audio), "wb") as joined:
        joined.setparams((1, 2, 16000, 0, "NONE", ""))
        for path in sorted((timit / "all").rglob("*.wav")):
            offset, own = joined.tell() / 16000, words[path.stem]
            cues.append((offset + own[0][0], offset + own[-1][1], " ".join(word for _, _, word in own)))
            with wave.open(str(path)) as clip:
                joined.writeframes(clip.readframes(clip.getnframes()))
    return cues


def clock(seconds: float) -> str:
    whole, milliseconds = divmod(round(1000 * seconds), 1000)
    return f"{whole // 3600:02}:{whole // 60 % 60:02}:{whole % 60:02},{milliseconds:03}"


def main() -> None:
    senone, model, corpora, work = map(Path, sys.argv[1:5])
    work.mkdir(parents=True, exist_ok=True)
    audio, given, out = work / "talk.wav", work / "given.srt", work / "out"
    truth = join(corpora / "timit", audio)
    random.seed(0)
    for name, move in CASES.items():
        moved = [(move(start), end - start, text) for start, end, text in truth]
        given.write_text("".join(f"{clock(at)} --> {clock(at + length)}\n{text}\n\n" for at, length, text in moved))
        flags = ["--transcript", str(given), "--model", str(model), "--format", "srt", "-o", str(out)]
        subprocess.run([senone.absolute(), "align", audio, *flags], check=True, stdout=subprocess.DEVNULL)
        clocks = re.findall(r"(\d+):(\d+):(\d+),(\d+)", (out / "talk.srt").read_text())
        found = [3600 * int(h) + 60 * int(m) + int(s) + int(ms) / 1000 for h, m, s, ms in clocks]
        true_times = [time for start, end, _ in truth for time in (start, end)]
        errors = [abs(own - true) for own, true in zip(found, true_times, strict=True)]
        figures = {
            "mean_ms": round(1000 * statistics.fmean(errors), 1),
            "within_100ms": round(100 * statistics.fmean(error <= 0.1 for error in errors), 1),
        }
        print(json.dumps({"case": name, "cues": len(truth), **figures}), flush=True)


if __name__ == "__main__":
    main()
