#!/usr/bin/env python3
"""Measures the confidences and the lattices of `senone decode`, and prints a line of JSON.

    lattices.py SENONE MODEL LM DATA WORK [--kaldi BIN]

DATA is a Kaldi data directory with its `text`. `auc` is the chance that a right word has a higher confidence than a wrong
one, and `right_by_confidence` gives the mean confidence and the share of right words in each fifth of its range.
With Kaldi's programs: the utterances whose lattice has another best path than the result, the mean arcs over a frame,
and the word errors of the best path, of consensus (minimum Bayes risk) decoding and of the oracle.
"""

import argparse
import json
import re
import subprocess
from bisect import bisect_left, bisect_right
from collections import defaultdict
from pathlib import Path
from statistics import mean
from typing import Any

LM_WEIGHT = 15


def run(*command: object) -> subprocess.CompletedProcess[str]:
    return subprocess.run(list(map(str, command)), capture_output=True, text=True, check=True)


def table(text: str) -> dict[str, list[str]]:
    return {key: words for key, *words in map(str.split, text.splitlines())}


def are_right(reference: list[str], found: list[str]) -> list[bool]:
    """For each word that was found, whether an alignment of the fewest edits matches it."""
    edits = [list(range(len(found) + 1))]
    for word in reference:
        above, row = edits[-1], [edits[-1][0] + 1]
        for at, other in enumerate(found):
            row.append(min(above[at] + (word != other), above[at + 1] + 1, row[at] + 1))
        edits.append(row)
    right, i, j = [False] * len(found), len(reference), len(found)
    while i and j:
        if edits[i][j] == edits[i - 1][j - 1] + (reference[i - 1] != found[j - 1]):
            i, j = i - 1, j - 1
            right[j] = reference[i] == found[j]
        elif edits[i][j] == edits[i - 1][j] + 1:
            i -= 1
        else:
            j -= 1
    return right


def confidences(references: dict[str, list[str]], ctm: Path) -> dict[str, Any]:
    rows = defaultdict(list)
    for key, _, _, _, word, confidence in map(str.split, ctm.read_text().upper().splitlines()):
        rows[key].append((word, float(confidence)))
    judged: list[tuple[float, bool]] = []
    for key, own in rows.items():
        judged += zip([it for _, it in own], are_right(references[key], [word for word, _ in own]), strict=True)
    wrong = sorted(confidence for confidence, is_right in judged if not is_right)
    beaten = [bisect_left(wrong, it) + bisect_right(wrong, it) for it, is_right in judged if is_right]
    fifths = [[it for it in judged if min(int(5 * it[0]), 4) == fifth] for fifth in range(5)]
    calibration = [[round(mean(map(float, column)), 2) for column in zip(*own, strict=True)] for own in fifths if own]
    return {"words": len(judged), "auc": round(mean(beaten) / 2 / len(wrong), 3), "right_by_confidence": calibration}


def lattices(kaldi: Path, references: dict[str, list[str]], out: Path) -> dict[str, Any]:
    ids = {word.upper(): id for word, (id,) in table((out / "words.txt").read_text()).items()}
    results = table((out / "text").read_text().upper())

    def numbered(name: str, texts: dict[str, list[str]]) -> str:
        unknown = str(len(ids))
        lines = [" ".join([key, *(ids.get(word, unknown) for word in texts[key.upper()])]) for key in keys]
        (out.parent / name).write_text("\n".join(lines) + "\n")
        return f"ark:{out.parent / name}"

    def wer(text: str) -> float:
        return float(re.findall(r"%WER ([\d.]+)", text)[-1])

    archive, scale = f"ark:{out / 'lat.ark'}", f"--lm-scale={LM_WEIGHT}"
    best = table(run(kaldi / "lattice-best-path", scale, archive, "ark,t:-").stdout)
    keys = list(best)
    truth, ours = numbered("truth", references), numbered("ours", results)
    consensus = f"ark:{kaldi / 'lattice-mbr-decode'} --acoustic-scale={1 / LM_WEIGHT} {archive} ark,t:- |"
    return {
        "other_best_paths": sum(words != [ids[it] for it in results[key.upper()]] for key, words in best.items()),
        "megabytes": round((out / "lat.ark").stat().st_size / 1e6, 1),
        "depth": float(re.findall(r"density is ([\d.]+)", run(kaldi / "lattice-depth", archive).stderr)[-1]),
        "wer": wer(run(kaldi / "compute-wer", truth, ours).stdout),
        "consensus_wer": wer(run(kaldi / "compute-wer", truth, consensus).stdout),
        "oracle_wer": wer(run(kaldi / "lattice-oracle", archive, truth, "ark:/dev/null").stderr),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for place in ("senone", "model", "lm", "data", "work"):
        parser.add_argument(place, type=Path)
    parser.add_argument("--kaldi", type=Path)
    args = parser.parse_args()
    out = args.work / "decoded"
    more = ["--lattices"] if args.kaldi else []
    run(args.senone, "decode", args.data, "--model", args.model, "--lm", args.lm, "-o", out, *more)
    references = table((args.data / "text").read_text().upper())
    figures = confidences(references, out / "words.ctm")
    print(json.dumps(figures | (lattices(args.kaldi, references, out) if args.kaldi else {})))


if __name__ == "__main__":
    main()
