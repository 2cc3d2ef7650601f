#!/usr/bin/env python3
"""Aligns text as it is typed, and compares the times with those of the same speech with its words spelled out.

    typed.py CORPORA SENONE [--model MODEL] [--cases NAME,…] [--noise DB] [--verbose]

CORPORA holds `an4` and `commonvoice`. The case `synthetic` has flite read the sentences of typed.txt. For each case
this prints how many of the tokens in question came out as they should, with both ends within 50 ms, and how many of
the words around them did.
"""

import argparse
import json
import random
import re
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from cases import RATE, Samples, decoded, write

TOLERANCE = 0.05
CLIPS = 150
SMALL = "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen"
VALUES = {word: value for value, word in enumerate(f"{SMALL} seventeen eighteen nineteen".split())} | {"oh": 0}
TENS = ["twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety"]
BRACKETS = [("[", "]"), ("(", ")"), ("{", "}"), ("<", ">")]
NOTES = ["laughs", "music", "a", "sighs", "inaudible", "door slams twice", "a dog barks somewhere far away, and stops"]
LABELS = ["ANN:", "Q:", "A:", "Bob:", ">> DR. LEE:", "Speaker 1:", "[00:01:02]", "12:45 TOM:", "Interviewer (0:03):"]


@dataclass
class Item:
    typed: str
    spoken: str
    # How many words it should come out as, if it is in question.
    words: int | None = None


@dataclass
class Clip:
    speaker: str
    samples: Samples
    items: list[Item]


def plain(text: str) -> list[Item]:
    return [Item(word, word) for word in re.findall(r"[\w'’]+", text)]


def corpus(folder: Path) -> Iterator[Clip]:
    for lab in sorted(folder.rglob("*.lab")):
        yield Clip(lab.parent.name, decoded(lab.with_suffix(".wav")), plain(lab.read_text()))


def sentences(corpora: Path) -> list[Clip]:
    clips = corpus(corpora / "commonvoice/all")
    return [clip for clip, _ in zip(clips, range(CLIPS), strict=False) if len(clip.items) > 4]


def synthetic(_: Path) -> Iterator[Clip]:
    for voice in ["slt", "rms"]:
        for line in Path(__file__).with_suffix(".txt").read_text().splitlines():
            found = re.findall(r"\{(.+?)=([^=}]+)\}|([^\s{]*\w[^\s{]*)", line)
            items = [Item(word, word) if word else Item(typed, spoken, 1) for typed, spoken, word in found]
            # The synthesiser pauses at a full stop, and knows a letter by its capital.
            text = re.sub(r"\b([a-z])\.", lambda letter: letter[1].upper(), " ".join(item.spoken for item in items))
            with tempfile.NamedTemporaryFile(suffix=".wav") as file:
                subprocess.run(["flite", "-voice", voice, "-t", text, "-o", file.name], check=True)
                yield Clip(voice, decoded(Path(file.name)), items)


def digits(corpora: Path) -> Iterator[Clip]:
    """Real speakers' runs of numbers, typed as one: NINETEEN SIXTY EIGHT is 1968."""
    for clip in corpus(corpora / "an4/test"):
        items: list[Item] = []
        for item in clip.items:
            word = item.spoken.lower()
            if word not in VALUES and word not in TENS:
                items.append(item)
                continue
            if not items or items[-1].words is None:
                items.append(Item("", "", 1))
            last = items[-1]
            if last.spoken.endswith(tuple(TENS)) and 0 < VALUES.get(word, 0) < 10:
                last.typed = last.typed[:-1]
            last.typed += str(VALUES.get(word, 0) if word in VALUES else 10 * (TENS.index(word) + 2))
            last.spoken += f" {word}"
        yield Clip(clip.speaker, clip.samples, items)


def unsaid(corpora: Path) -> Iterator[Clip]:
    for clip in sentences(corpora):
        opener, closer = random.choice(BRACKETS)
        clip.items.insert(random.randint(0, len(clip.items)), Item(opener + random.choice(NOTES) + closer, "", 1))
        yield clip


def said(brackets: str) -> Callable[[Path], Iterator[Clip]]:
    def build(corpora: Path) -> Iterator[Clip]:
        for clip in sentences(corpora):
            length = random.randint(1, 4)
            start = random.randint(0, len(clip.items) - length)
            text = " ".join(item.typed for item in clip.items[start : start + length])
            clip.items[start : start + length] = [Item(brackets[0] + text + brackets[1], text, length)]
            yield clip

    return build


def noises(corpora: Path) -> Iterator[Clip]:
    """Half a second of a cough's hiss or of a buzz at the end of each sentence, and a note for it."""
    rng = np.random.default_rng(0)
    for clip in sentences(corpora):
        hiss = np.convolve(rng.normal(size=RATE // 2), np.hanning(random.randint(3, 12)), "same")
        buzz = (np.arange(RATE // 2) * random.uniform(150, 400) / RATE) % 1 - 0.5
        sound = random.choice([hiss, buzz]) * np.hanning(RATE // 2)
        clip.samples = np.concatenate([clip.samples, sound * 2 * clip.samples.std() / sound.std()])
        opener, closer = random.choice(BRACKETS[:2])
        clip.items.append(Item(opener + random.choice(["coughs", "laughs", "phone buzzes"]) + closer, "", 1))
        yield clip


def labels(corpora: Path) -> Iterator[Clip]:
    for clip in sentences(corpora):
        clip.items.insert(0, Item(random.choice(LABELS), "", 0))
        yield clip


def said_labels(corpora: Path) -> Iterator[Clip]:
    """What looks like a label and is speech, as in "Warning: …"."""
    for clip in sentences(corpora):
        clip.items[0] = Item(f"{clip.items[0].typed}:", clip.items[0].spoken, 1)
        yield clip


def interview(corpora: Path) -> Iterator[Clip]:
    """A quarter of an hour in one file, with a label on every line and a note on many."""
    clips = list(unsaid(corpora))
    items = [item for clip in clips for item in [Item(f"\n{random.choice(LABELS)}", "", 0), *clip.items]]
    yield Clip("all", np.concatenate([clip.samples for clip in clips]), items)


CASES = {
    "synthetic": synthetic,
    "digits": digits,
    "unsaid-notes": unsaid,
    "noises": noises,
    "said-round": said("()"),
    "said-square": said("[]"),
    "labels": labels,
    "said-labels": said_labels,
    "interview": interview,
}


def align(command: list[str], folder: Path, clips: list[Clip], side: str) -> list[list[list[Any]]]:
    """By clip and item, the words that came out when the items' `side` was the text."""
    for index, clip in enumerate(clips):
        (folder / clip.speaker / f"{index}.lab").write_text(" ".join(getattr(item, side) for item in clip.items) + " ")
    out = folder.with_name(side)
    subprocess.run([*command, str(folder), "-o", str(out), "--format", "json"], check=False, capture_output=True)
    results = []
    for index, clip in enumerate(clips):
        path = out / clip.speaker / f"{index}.json"
        words = json.loads(path.read_text())["utterances"][0]["words"] if path.exists() else []
        ends = np.cumsum([len(getattr(item, side)) + 1 for item in clip.items])
        by_item: list[list[Any]] = [[] for _ in clip.items]
        for word in words:
            by_item[int(np.searchsorted(ends, word["span"]["chars"]["start"], "right"))].append(word)
        results.append(by_item)
    return results


def is_right(item: Item, found: list[Any], expected: list[Any]) -> bool:
    if item.words is not None and len(found) != item.words:
        return False
    if not item.spoken:
        return all(word["status"] == "unknown" for word in found)
    if not found or any(word["status"] == "unknown" for word in found):
        return False
    return bool(
        max(abs(found[0]["start"] - expected[0]["start"]), abs(found[-1]["end"] - expected[-1]["end"])) <= TOLERANCE
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("corpora", type=Path)
    parser.add_argument("senone")
    parser.add_argument("--model")
    parser.add_argument("--cases", default=",".join(CASES))
    parser.add_argument("--noise", type=float, help="add white noise so many dB below the speech")
    parser.add_argument("--verbose", action="store_true", help="list the tokens that came out wrong")
    args = parser.parse_args()
    command = [args.senone, "align", *(["--model", args.model] if args.model else [])]
    for name in args.cases.split(","):
        random.seed(0)
        rng = np.random.default_rng(0)
        clips = list(CASES[name](args.corpora))
        with tempfile.TemporaryDirectory() as work:
            folder = Path(work) / "corpus"
            for index, clip in enumerate(clips):
                level = 0.0 if args.noise is None else clip.samples.std() * 10 ** (-args.noise / 20)
                write(folder / clip.speaker / f"{index}.wav", clip.samples + rng.normal(0, level, len(clip.samples)))
            spoken, typed = (align(command, folder, clips, side) for side in ["spoken", "typed"])
        tokens: list[bool] = []
        others: list[bool] = []
        for clip, found_words, expected_words in zip(clips, typed, spoken, strict=True):
            for item, found, expected in zip(clip.items, found_words, expected_words, strict=True):
                if any(expected_words) and (expected or not item.spoken):
                    right = is_right(item, found, expected)
                    (others if item.words is None else tokens).append(right)
                    if args.verbose and not right:
                        print(
                            repr(item.typed),
                            *([(it["word"], it["start"], it["end"]) for it in side] for side in (found, expected)),
                        )
        seconds = sum(len(clip.samples) for clip in clips) / RATE
        print(f"{name} ({seconds:.0f} s): {sum(tokens)} of {len(tokens)} tokens, {np.mean(others):.1%} of other words")


if __name__ == "__main__":
    main()
