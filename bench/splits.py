#!/usr/bin/env python3
"""Writes the Kaldi data directories on which word errors are compared.

    splits.py CORPORA CMUDICT OUT

OUT/an4/{train,test}-K    all of an4's speakers, in three folds
OUT/commonvoice/          train, dev and test by speaker, with plain words and a lexicon without stress
OUT/libri/dev             libri's four test speakers, as speakers of two minutes
OUT/libri/*-alone         dev and wide, with each utterance as its own speaker
"""

import argparse
import re
import wave
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path

FOLDS = 3
SPEAKER_SECONDS = 120
# Of every ten speakers of Common Voice, two are for testing and one is for choosing settings.
COMMON_VOICE_PARTS = ["test", "test", "dev", *["train"] * 7]
# A speaker with more clips is always trained on, so that no one voice decides the result.
MOST_HELD_OUT_CLIPS = 20


@dataclass(frozen=True, order=True)
class Utterance:
    id: str
    speaker: str
    audio: str
    text: str


def table(path: Path) -> dict[str, str]:
    return dict(line.split(None, 1) for line in path.read_text().splitlines())


def read(folder: Path) -> list[Utterance]:
    speakers, audio, text = (table(folder / name) for name in ("utt2spk", "wav.scp", "text"))
    return [Utterance(key, speakers[key], audio[key], text[key]) for key in speakers]


def write(folder: Path, utterances: list[Utterance]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name, field in (("utt2spk", "speaker"), ("wav.scp", "audio"), ("text", "text")):
        (folder / name).write_text("".join(f"{u.id} {getattr(u, field)}\n" for u in sorted(utterances)))


def an4(corpus: Path, out: Path) -> None:
    utterances = read(corpus / "train.kaldi") + read(corpus / "test.kaldi")
    fold_of = {speaker: n % FOLDS for n, speaker in enumerate(sorted({u.speaker for u in utterances}))}
    for fold in range(FOLDS):
        write(out / f"train-{fold}", [u for u in utterances if fold_of[u.speaker] != fold])
        write(out / f"test-{fold}", [u for u in utterances if fold_of[u.speaker] == fold])


def common_voice(corpus: Path, lexicon: Path, cmudict: Path, out: Path) -> None:
    def plain(text: str) -> str:
        return " ".join(re.findall(r"\w+(?:'\w+)*", text.replace("\u2019", "'").upper()))

    utterances = [replace(u, text=plain(u.text)) for u in read(corpus / "all.kaldi")]
    clips = Counter(u.speaker for u in utterances)
    few = sorted(speaker for speaker, count in clips.items() if count <= MOST_HELD_OUT_CLIPS)
    part_of = {speaker: COMMON_VOICE_PARTS[n % len(COMMON_VOICE_PARTS)] for n, speaker in enumerate(few)}
    for part in set(COMMON_VOICE_PARTS):
        write(out / part, [u for u in utterances if part_of.get(u.speaker, "train") == part])
    said = {word for u in utterances for word in u.text.split()}
    entries = set(lexicon.read_text().splitlines())
    for line in cmudict.read_text().splitlines():
        word, *phones = line.split("#")[0].upper().split()
        word = re.sub(r"\(\d+\)$", "", word)
        if word in said:
            entries.add(" ".join([word, *(phone.rstrip("012") for phone in phones)]))
    (out / "lexicon.txt").write_text("".join(f"{entry}\n" for entry in sorted(entries)))


def libri(corpus: Path, out: Path) -> None:
    seconds, dev = Counter[str](), []
    for utterance in read(corpus / "test.kaldi"):
        dev.append(replace(utterance, speaker=f"{utterance.speaker}-{seconds[utterance.speaker] // SPEAKER_SECONDS}"))
        with wave.open(utterance.audio) as audio:
            seconds[utterance.speaker] += round(audio.getnframes() / audio.getframerate())
    write(out / "dev", dev)
    for name, utterances in (("dev", dev), ("wide", read(corpus / "wide.kaldi"))):
        write(out / f"{name}-alone", [replace(u, speaker=u.id) for u in utterances])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for place in ("corpora", "cmudict", "out"):
        parser.add_argument(place, type=Path)
    args = parser.parse_args()
    an4(args.corpora / "an4", args.out / "an4")
    lexicon = args.corpora / "libri/lexicon-large.txt"
    common_voice(args.corpora / "commonvoice", lexicon, args.cmudict, args.out / "commonvoice")
    libri(args.corpora / "libri", args.out / "libri")


if __name__ == "__main__":
    main()
