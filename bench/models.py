#!/usr/bin/env python3
"""Trains each form of covariance at several sizes, and prints a Markdown table of word errors for each stage.

    models.py SENONE TRAIN LEXICON TEST LM WORK [--stages tri sat] [--leaves N] [--sizes 1 2 6]

A size is the mean number of Gaussians for each state. A cell also has the model's millions of parameters.
"""

import argparse
from pathlib import Path

from compare import run

FORMS = {
    "Diagonal": "diagonal",
    "Rotation": "rotation",
    "One class": "semitied --classes 1",
    "Many classes": "semitied",
    "Full": "full",
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for place in ("senone", "train", "lexicon", "test", "lm", "work"):
        parser.add_argument(place, type=lambda text: Path(text).resolve())
    parser.add_argument("--stages", nargs="+", default=["tri", "sat"])
    parser.add_argument("--leaves", type=int, default=2000)
    parser.add_argument("--sizes", nargs="+", type=int, default=[1, 2, 6])
    args = parser.parse_args()
    args.work.mkdir(parents=True, exist_ok=True)
    model = args.work / "model.senone"

    def cell(stage: str, gaussians: int, form: str) -> str:
        flags = ["--until", stage, "--leaves", args.leaves, "--gaussians", gaussians, "--covariance", *form.split()]
        size = run(args.senone, "train", args.train, "--lexicon", args.lexicon, "-o", model, "--json", *flags)["model"]
        run(args.senone, "decode", args.test, "--model", model, "--lm", args.lm, "-o", args.work, "--json")
        errors = run(args.senone, "wer", args.test, args.work, "--json")["wer"]
        return f"{errors:.1f}% ({size['parameters'] / 1e6:.1f} M)"

    for stage in args.stages:
        print(f"\n| `{stage}`: Gaussians a state | {' | '.join(FORMS)} |\n|{' ---: |' * (len(FORMS) + 1)}")
        for size in args.sizes:
            print(
                f"| {size} | {' | '.join(cell(stage, size * args.leaves, it) for it in FORMS.values())} |", flush=True
            )


if __name__ == "__main__":
    main()
