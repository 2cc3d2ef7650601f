#!/usr/bin/env python3
"""Counts the word errors of Senone's defaults and of Kaldi's `sat`, each trained on the same data.

    errors.py SENONE CORPORA SPLITS WORK [CASE ...]

SPLITS is what splits.py wrote. Kaldi's programs come from $KALDI_BIN, and what they made is kept in WORK for the next
run. Each case is a line of JSON. `exported` is Senone's model in Kaldi's decoder.
"""

import argparse
import json
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path

from compare import BASELINE, RECIPES, Json, run
from splits import FOLDS


@dataclass
class Trial:
    model: str
    recipe: str
    train: Path
    lexicon: Path
    test: Path
    lm: Path


def cases(corpora: Path, splits: Path) -> dict[str, list[Trial]]:
    libri, an4, voice = corpora / "libri", corpora / "an4", splits / "commonvoice"
    books = libri / "lm-large.arpa.gz"

    def read(test: Path) -> list[Trial]:
        return [Trial("libri", "libri", libri / "train.kaldi", libri / "lexicon-large.txt", test, books)]

    def fold(number: int) -> Trial:
        train, test = (splits / f"an4/{part}-{number}" for part in ("train", "test"))
        return Trial(f"an4-{number}", "an4", train, an4 / "lexicon.txt", test, an4 / "lm.arpa")

    return {
        "wide": read(libri / "wide.kaldi"),
        "wide-alone": read(splits / "libri/wide-alone"),
        "exported": read(libri / "wide.kaldi"),
        "an4": [fold(number) for number in range(FOLDS)],
        "commonvoice": [Trial("commonvoice", "libri", voice / "train", voice / "lexicon.txt", voice / "test", books)],
    }


def kaldi_decode(trial: Trial, model: Path, out: Path) -> None:
    run(sys.executable, BASELINE, "decode", trial.test, model, out, "--lm", trial.lm)


def kaldi_result(trial: Trial, work: Path) -> Path:
    folder, out = work / f"kaldi-{trial.model}", work / f"kaldi-{trial.model}-{trial.test.name}"
    if not (out / "text").exists():
        if not (folder / "sat/final.alimdl").exists():
            leaves, gaussians, flags = RECIPES[trial.recipe]
            size = ["--leaves", leaves, "--gaussians", gaussians]
            run(sys.executable, BASELINE, "train", trial.train, trial.lexicon, folder, *size, *flags)
        kaldi_decode(trial, folder / "sat", out)
    return out


def senone_result(senone: Path, trial: Trial, work: Path, exported: bool) -> Path:
    model, out = work / f"{trial.model}.senone", work / "decoded"
    shutil.rmtree(out, ignore_errors=True)
    run(senone, "train", trial.train, "--lexicon", trial.lexicon, "-o", model, "--json")
    if exported:
        run(senone, "export", model, "-o", out / "model", "--json")
        kaldi_decode(trial, out / "model", out)
    else:
        run(senone, "decode", trial.test, "--model", model, "--lm", trial.lm, "-o", out, "--json")
    return out


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for place in ("senone", "corpora", "splits", "work"):
        parser.add_argument(place, type=lambda text: Path(text).resolve())
    parser.add_argument("cases", nargs="*")
    args = parser.parse_args()
    args.work.mkdir(parents=True, exist_ok=True)
    known = cases(args.corpora, args.splits)

    def score(trial: Trial, out: Path) -> Json:
        return run(args.senone, "wer", trial.test, out / "text", "--json")

    for name in args.cases or known:
        theirs = [score(trial, kaldi_result(trial, args.work)) for trial in known[name]]
        ours = [score(trial, senone_result(args.senone, trial, args.work, name == "exported")) for trial in known[name]]
        words = sum(result["words"] for result in ours)
        kaldi, senone = (sum(result["errors"] for result in results) for results in (theirs, ours))
        rates = {"kaldi": 100 * kaldi / words, "senone": 100 * senone / words, "fewer": 100 * (1 - senone / kaldi)}
        print(
            json.dumps({"case": name, "words": words, **{key: round(it, 2) for key, it in rates.items()}}), flush=True
        )


if __name__ == "__main__":
    main()
