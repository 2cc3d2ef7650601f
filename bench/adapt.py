#!/usr/bin/env python3
"""Adapts a model to noise and to Common Voice's speakers, and prints a line of JSON for each case.

    adapt.py SENONE MODEL CORPORA WORK [--half 0|1] [CASE ...]

CORPORA holds `libri` (`wide` and `lm-large.arpa.gz`), `commonvoice/all` and `timit`, as folders of 16 kHz WAV files by
speaker. MODEL has heard none of them. It needs numpy. Corpora that WORK already holds are not built again.

Each figure is a pair: before adapting, and after. `wer` is on speech like that of the corpus but not in it, and
`other_wer` on clean LibriSpeech of other speakers. `mean_ms` and `other_ms` are the errors of word boundaries on TIMIT,
in the same noise and without. Common Voice is recognised with a unigram model of all its text. `--half` says which half
of each set of speakers is adapted to; the other is tested on.
"""

import argparse
import json
import math
import re
import shutil
import subprocess
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from cases import SOUND, Clip, Maker, read, write
from recordings import Aligner, score

Json = dict[str, Any]
# A Common Voice speaker with so many clips is tested on the last `OWN_TEST_CLIPS`, and adapted to on the others.
FREQUENT_CLIPS = 45
OWN_TEST_CLIPS = 20
# Of each new speaker, so that none outweighs the rest.
NEW_TEST_CLIPS = 8


def clips(speakers: list[Path], which: slice = slice(None)) -> list[Path]:
    return [clip for speaker in speakers for clip in sorted(speaker.glob("*.wav"))[which]]


@dataclass(frozen=True)
class Bench:
    senone: Path
    model: Path
    corpora: Path
    work: Path
    half: int

    def run(self, *arguments: object) -> Json:
        done = subprocess.run(list(map(str, [self.senone, *arguments, "--json"])), capture_output=True, check=False)
        if done.returncode not in (0, 3):
            raise SystemExit(done.stderr.decode())
        return dict(json.loads(done.stdout))

    def speakers(self, corpus: str) -> list[Path]:
        return sorted(path for path in (self.corpora / corpus).iterdir() if path.is_dir())

    def halves(self, speakers: list[Path]) -> tuple[list[Path], list[Path]]:
        """Those to adapt to, and those to test on."""
        return speakers[self.half :: 2], speakers[1 - self.half :: 2]

    def corpus(self, name: str, sources: list[Path], sound: str = "clean") -> Path:
        folder, change, rng = self.work / name, SOUND[sound], np.random.default_rng(0)
        assert not isinstance(change, str)
        for source in [] if folder.exists() else sources:
            path = folder / source.parent.name / source.name
            write(path, change(Clip(read(source), np.zeros(0), [], rng, [], [])).samples)
            shutil.copy(source.with_suffix(".lab"), path.with_suffix(".lab"))
        return folder

    def unigrams(self) -> Path:
        counts: Counter[str] = Counter()
        for path in self.corpora.glob("commonvoice/all/*/*.lab"):
            counts.update([*re.findall(r"[a-z]+(?:'[a-z]+)?", path.read_text().lower()), "</s>"])
        lines = [f"{math.log10(count / counts.total()):.4f} {word}" for word, count in sorted(counts.items())]
        lines = ["\\data\\", f"ngram 1={len(lines) + 1}", "", "\\1-grams:", "-99 <s>", *lines, "", "\\end\\", ""]
        path = self.work / "commonvoice.arpa"
        path.write_text("\n".join(lines))
        return path

    def adapt(self, corpus: Path) -> tuple[Path, float]:
        """The adapted model, and the minutes that it was adapted on."""
        model = self.work / f"{corpus.name}.senone"
        return model, round(60 * self.run("adapt", corpus, "--model", self.model, "-o", model)["hours"], 1)

    @cache  # noqa: B019
    def errors(self, model: Path, corpus: Path, lm: Path) -> float:
        # Adaptation leaves a graph valid.
        graph, out = self.work / f"{lm.name}.graph", self.work / "decoded"
        words = ["--graph", graph] if graph.exists() else ["--lm", lm, "--save-graph", graph]
        self.run("decode", corpus, "--model", model, *words, "-o", out)
        return round(float(self.run("wer", corpus, out / "text")["wer"]), 1)

    def wer(self, adapted: Path, corpus: Path, lm: Path) -> list[float]:
        return [self.errors(model, corpus, lm) for model in (self.model, adapted)]

    def libri_wer(self, adapted: Path, sound: str) -> list[float]:
        test = self.corpus(f"wide-{sound}", clips(self.halves(self.speakers("libri/wide"))[1]), sound)
        return self.wer(adapted, test, self.corpora / "libri/lm-large.arpa.gz")

    def boundaries(self, adapted: Path, sound: str) -> list[float]:
        folder = self.work / f"timit-{sound}"
        case = Maker(self.corpora, self.work, 0, lambda _: {}).make(sound, folder)
        found = [Aligner(self.senone, model, [])(folder, self.work / "aligned")[0] for model in (self.model, adapted)]
        return [score(case, utterances)["mean_ms"] for utterances in found]

    def in_sound(self, sound: str, which: slice = slice(None)) -> Json:
        sources = clips(self.halves(self.speakers("libri/wide"))[0], which)
        adapted, minutes = self.adapt(self.corpus(f"{sound}-{len(sources)}", sources, sound))
        errors = {"wer": self.libri_wer(adapted, sound), "other_wer": self.libri_wer(adapted, "clean")}
        times = {"mean_ms": self.boundaries(adapted, sound), "other_ms": self.boundaries(adapted, "clean")}
        return {"minutes": minutes, **errors, **times}

    def in_common_voice(self, name: str, sources: list[Path], test: Path) -> Json:
        adapted, minutes = self.adapt(self.corpus(name, sources))
        errors = self.wer(adapted, test, self.unigrams())
        return {"minutes": minutes, "wer": errors, "other_wer": self.libri_wer(adapted, "clean")}

    def new_speakers(self) -> Json:
        heard, new = self.halves(self.speakers("commonvoice/all"))
        new = [speaker for speaker in new if len(clips([speaker])) >= NEW_TEST_CLIPS]
        return self.in_common_voice("heard", clips(heard), self.corpus("new", clips(new, slice(NEW_TEST_CLIPS))))

    def same_speakers(self) -> Json:
        frequent = [it for it in self.speakers("commonvoice/all") if len(clips([it])) >= FREQUENT_CLIPS]
        test = self.corpus("later", clips(frequent, slice(-OWN_TEST_CLIPS, None)))
        return self.in_common_voice("earlier", clips(frequent, slice(-OWN_TEST_CLIPS)), test)


CASES: dict[str, Callable[[Bench], Json]] = {
    "noise-10dB": lambda it: it.in_sound("noise-10dB"),
    "noise-10dB-short": lambda it: it.in_sound("noise-10dB", slice(1)),
    "reverb": lambda it: it.in_sound("reverb"),
    "new-speakers": Bench.new_speakers,
    "same-speakers": Bench.same_speakers,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for place in ("senone", "model", "corpora", "work"):
        parser.add_argument(place, type=Path)
    parser.add_argument("cases", nargs="*", default=list(CASES))
    parser.add_argument("--half", type=int, choices=(0, 1), default=0)
    args = parser.parse_intermixed_args()
    bench = Bench(args.senone, args.model, args.corpora, args.work / f"half-{args.half}", args.half)
    bench.work.mkdir(parents=True, exist_ok=True)
    for name in args.cases:
        print(json.dumps({"case": name, **CASES[name](bench)}), flush=True)


if __name__ == "__main__":
    main()
