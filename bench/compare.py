#!/usr/bin/env python3
"""Times Senone beside Kaldi, from audio to result and on all cores, and counts the word errors of both.

    compare.py SENONE DATA WORK [--corpora an4 libri] [--parts train align decode]

DATA/<corpus>/ holds train.kaldi and test.kaldi (data directories), lexicon.txt, and lm.arpa or lm.arpa.gz.
Where there are wide.kaldi, lexicon-large.txt and lm-large.arpa.gz, those take their places.
Kaldi's programs come from $KALDI_BIN. Later parts use the models that `train` leaves in WORK. Each result is a
line of JSON. Kaldi runs once, and Senone's time is the median of three runs.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

BASELINE = Path(__file__).with_name("kaldi_baseline.py")
# Leaves, Gaussians and other flags, as in Kaldi's recipes for these corpora.
RECIPES = {"an4": (1800, 9000, []), "libri": (2000, 15000, ["--mono-utterances", "500", "--boost-silence", "1.25"])}
Json = dict[str, Any]


def run(*command: object) -> Json:
    """The JSON on the command's last line, with its wall time, CPU time and peak memory."""
    start = time.perf_counter()
    process = subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True)
    assert process.stdout
    output = process.stdout.read()
    _, status, usage = os.wait4(process.pid, 0)
    # 3 says that some inputs were left out.
    if os.waitstatus_to_exitcode(status) not in (0, 3):
        raise SystemExit(f"failed: {' '.join(map(str, command))}")
    cost = {"wall": time.perf_counter() - start, "cpu": usage.ru_utime + usage.ru_stime, "mb": usage.ru_maxrss >> 10}
    return {**json.loads(output.splitlines()[-1]), **cost}


@dataclass
class Comparison:
    senone: Path
    data: Path
    work: Path

    def kaldi(self, *arguments: object) -> Json:
        return run(sys.executable, BASELINE, *arguments)

    def ours(self, *arguments: object) -> Json:
        runs = [run(self.senone, *arguments, "--json") for _ in range(3)]
        return sorted(runs, key=lambda result: result["wall"])[1]

    def report(self, what: str, **figures: object) -> None:
        rounded = {key: round(value, 2) if isinstance(value, float) else value for key, value in figures.items()}
        print(json.dumps({"corpus": self.data.name, "what": what, **rounded}), flush=True)

    def speed(self, what: str, kaldi: float, ours: Json, **more: object) -> None:
        self.report(
            what, kaldi_s=kaldi, senone_s=ours["wall"], ratio=kaldi / ours["wall"], senone_mb=ours["mb"], **more
        )

    def file(self, *names: str) -> Path:
        """The first of them that there is."""
        return next(self.data / name for name in names if (self.data / name).exists())

    def train(self) -> None:
        leaves, gaussians, flags = RECIPES.get(self.data.name, RECIPES["libri"])
        size = ["--leaves", leaves, "--gaussians", gaussians]
        corpus, lexicon = self.data / "train.kaldi", self.file("lexicon-large.txt", "lexicon.txt")
        stages = self.kaldi("train", corpus, lexicon, self.work / "kaldi", *size, *flags)["seconds"]
        total = sum(stages.values())
        for name, options, theirs in (
            ("lda_mllt", ["--until", "lda_mllt", *size], total - stages["sat"]),
            ("sat", [], total),
            ("sat_at_kaldi_size", size, total),
        ):
            ours = self.ours("train", corpus, "--lexicon", lexicon, "-o", self.work / f"{name}.senone", *options)
            self.speed(f"train {name}", theirs, ours, pdfs=ours["model"]["pdfs"], gaussians=ours["model"]["gaussians"])

    def align(self) -> None:
        corpus = self.data / "train.kaldi"
        for stage in ("lda_mllt", "sat"):
            theirs = self.kaldi("align", corpus, self.work / "kaldi" / stage, self.work / "kaldi_aligned")
            ours = self.ours("align", corpus, "--model", self.work / f"{stage}.senone", "-o", self.work / "aligned")
            self.speed(f"align {stage}", theirs["total_seconds"], ours, aligned=[theirs["aligned"], ours["aligned"]])

    def decode(self) -> None:
        test, out = self.file("wide.kaldi", "test.kaldi"), self.work / "decoded"
        lm = self.file("lm-large.arpa.gz", "lm.arpa.gz", "lm.arpa")
        theirs = self.kaldi("decode", test, self.work / "kaldi/sat", self.work / "kaldi_decoded", "--lm", lm)
        ours = self.ours("decode", test, "--model", self.work / "sat.senone", "--lm", lm, "-o", out)
        graph = theirs["seconds"]["graph"]
        self.speed("graph", graph, {**ours, "wall": ours["graph_seconds"]})
        searching = {**ours, "wall": ours["wall"] - ours["graph_seconds"]}
        self.speed(
            "decode sat", theirs["total_seconds"] - graph, searching, kaldi_cpu=theirs["cpu"], senone_cpu=ours["cpu"]
        )
        self.report("errors sat", kaldi=theirs["wer"], senone=run(self.senone, "wer", test, out, "--json")["wer"])


def main() -> None:
    parts = ["train", "align", "decode"]
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for place in ("senone", "data", "work"):
        parser.add_argument(place, type=lambda text: Path(text).resolve())
    parser.add_argument("--corpora", nargs="+", default=list(RECIPES))
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    args = parser.parse_args()
    for corpus in args.corpora:
        comparison = Comparison(args.senone, args.data / corpus, args.work / corpus)
        for part in args.parts:
            getattr(comparison, part)()


if __name__ == "__main__":
    main()
