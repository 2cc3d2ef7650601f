#!/usr/bin/env python3
"""Trains each method and covariance, and prints a Markdown row with its word errors, times and size.

    models.py SENONE CORPUS WORK [DECODE FLAGS ...]

CORPUS holds train.kaldi, test.kaldi, lexicon.txt, and lm.arpa or lm.arpa.gz.
"""

import sys
from pathlib import Path

from compare import run

VARIANTS = [
    "--method viterbi",
    "--method baum-welch",
    "--covariance rotation",
    "--covariance semitied",
    "--covariance semitied --classes 8",
    "--covariance full",
]


def main() -> None:
    if len(sys.argv) < 4:
        raise SystemExit(__doc__)
    senone, corpus, work = (Path(argument).resolve() for argument in sys.argv[1:4])
    model, test, lm = work / "model.senone", corpus / "test.kaldi", next(corpus.glob("lm.arpa*"))
    work.mkdir(parents=True, exist_ok=True)
    for flags in VARIANTS:
        words = ["--lexicon", corpus / "lexicon.txt"]
        trained = run(senone, "train", corpus / "train.kaldi", *words, "-o", model, "--json", *flags.split())
        decoded = run(senone, "decode", test, "--model", model, "--lm", lm, "-o", work, "--json", *sys.argv[4:])
        errors, size = run(senone, "wer", test, work, "--json")["wer"], trained["model"]["parameters"] / 1e6
        times = f"{trained['wall']:.1f} s | {decoded['wall']:.1f} s"
        print(f"| `{flags}` | {errors:.1f}% | {times} | {size:.2f} M |", flush=True)


if __name__ == "__main__":
    main()
