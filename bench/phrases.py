#!/usr/bin/env python3
"""Measures `decode --phrases`, and prints a line of JSON for each case.

    phrases.py SENONE CORPUS WORK [--model MODEL] [--sound NAME] [--count N]

CORPUS is a folder of 16 kHz WAV files by speaker, with .lab files. It is aligned, and cut at its pauses into `short`
phrases of up to three words and `long` ones. Of each kind, N clips are recognised, each as a speaker of its own. The list
has the words of half of them, and of all the phrases that were not chosen. A listed clip is `right`, `wrong` or `missed`,
and any other is `accepted` or not. Figures are percentages. It needs numpy.
"""

import argparse
import json
import random
import subprocess
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

import numpy as np
from cases import RATE, SOUND, Clip, read, write

# In seconds. A clip has half of the shortest pause at each end.
PAUSE = 0.2
SHORT_WORDS = 3
# A recording's name, the start and the end, and the words.
Phrase = tuple[str, float, float, str]


def senone(*command: object) -> None:
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False)
    if done.returncode not in (0, 3):
        raise SystemExit(done.stderr)


def phrases(ctm: Path) -> Iterator[Phrase]:
    for name, rows in groupby(map(str.split, ctm.read_text().splitlines()), lambda row: row[0]):
        runs: list[Phrase] = []
        for row in rows:
            start, end, word = float(row[2]), float(row[2]) + float(row[3]), row[4].lower()
            if runs and start - runs[-1][2] < PAUSE:
                runs[-1] = (name, runs[-1][1], end, f"{runs[-1][3]} {word}")
            else:
                runs.append((name, start, end, word))
        yield from runs


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for place in ("senone", "corpus", "work"):
        parser.add_argument(place, type=Path)
    parser.add_argument("--model", type=Path)
    parser.add_argument("--sound", default="clean", help="a case of cases.py, such as noise-10dB")
    parser.add_argument("--count", type=int, default=200)
    parser.add_argument("--forced", action="store_true", help="also run with --forced-choice")
    args = parser.parse_args()
    model, change = ["--model", args.model] if args.model else [], SOUND[args.sound]
    assert not isinstance(change, str)
    ctm = args.work / "aligned/words.ctm"
    if not ctm.exists():
        senone(args.senone, "align", args.corpus, *model, "--format", "ctm", "-o", ctm.parent)
    files = {
        name: path for path in args.corpus.glob("*/*.wav") for name in (path.stem, f"{path.parent.name}-{path.stem}")
    }
    every = list(phrases(ctm))
    random.Random(0).shuffle(every)

    for kind in ("short", "long"):
        own = [phrase for phrase in every if (len(phrase[3].split()) <= SHORT_WORDS) == (kind == "short")]
        chosen, folder, rng = (
            own[: args.count],
            args.work / f"{kind}-{args.sound}-{args.count}",
            np.random.default_rng(0),
        )
        for index, (name, start, end, _) in enumerate([] if folder.exists() else chosen):
            samples = read(files[name])[max(0, int(RATE * (start - PAUSE / 2))) : int(RATE * (end + PAUSE / 2))]
            write(folder / f"{index}/{index}.wav", change(Clip(samples, np.zeros(0), [], rng, [], [])).samples)
        listed = {phrase[3] for phrase in own} - {phrase[3] for phrase in chosen[::2]}
        (args.work / "list.txt").write_text("\n".join(sorted(listed)))
        for flags in ([], ["--forced-choice"]) if args.forced else ([],):
            out = args.work / "decoded"
            senone(args.senone, "decode", folder, *model, "--phrases", args.work / "list.txt", *flags, "-o", out)
            rows = (line.partition(" ") for line in (out / "text").read_text().splitlines())
            heard = {int(name.split("-")[-1]): words for name, _, words in rows}
            pairs = [(phrase[3], heard.get(index, "")) for index, phrase in enumerate(chosen)]
            inside = [pair for pair in pairs if pair[0] in listed]
            outcomes = {
                "right": [said == found for said, found in inside],
                "wrong": [found not in (said, "") for said, found in inside],
                "missed": [not found for _, found in inside],
                "accepted": [bool(found) for said, found in pairs if said not in listed],
            }
            figures = {name: round(100 * float(np.mean(values)), 1) for name, values in outcomes.items()}
            print(
                json.dumps({"case": kind, "forced": bool(flags), "clips": len(chosen), "list": len(listed), **figures})
            )


if __name__ == "__main__":
    main()
