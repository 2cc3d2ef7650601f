#!/usr/bin/env python3
"""Aligns recordings as people really have them, and prints a line of JSON for each case.

    recordings.py SENONE MODEL CORPORA WORK [--seed N] [--strict] [--alone] [--music DIR] [CASE ...]

CORPORA holds `timit` (`all` and `words.ctm`) and `libri` (`test` and `train`), as folders of 16 kHz WAV files by
speaker. MODEL has not heard `timit` or, for the `text` cases, `libri/test`. It needs numpy and ffmpeg, and a folder of
music such as that of Debian's asterisk-moh-opsound-wav. A case that WORK already holds is not built again. With --alone
each file is a speaker of its own.

In a `sound` case every transcript is right, and the truth is TIMIT's word times. A `text` case joins LibriSpeech
utterances into one recording, and the truth is the aligner's own result on them apart.
"""

import argparse
import json
import os
import shutil
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from cases import SOUND, TEXT, Case, Maker

Json = dict[str, Any]
# Utterances, or parts of one, that a flag touches within this many seconds count as flagged.
TOUCH = 0.1


@dataclass
class Aligner:
    senone: Path
    model: Path
    flags: list[str]

    def __call__(self, corpus: Path, out: Path) -> tuple[dict[str, Json], Json]:
        """The utterances by the name of their file, and what the run took."""
        shutil.rmtree(out, ignore_errors=True)
        command = [self.senone, "align", corpus, "--model", self.model, "--format", "json", "-o", out, *self.flags]
        start = time.perf_counter()
        process = subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        if os.waitstatus_to_exitcode(status) not in (0, 3):
            raise SystemExit(f"failed: {' '.join(map(str, command))}")
        files = [path for path in out.rglob("*.json") if path.name != "report.json" and path.name[0] != "."]
        found = {path.stem: json.loads(path.read_text())["utterances"][0] for path in files}
        return found, {"seconds": round(seconds, 2), "cpu": round(usage.ru_utime, 2), "mb": usage.ru_maxrss >> 10}


def percent(hits: Any) -> float:
    return round(100 * float(np.mean(hits)), 1)


def ranking(wrong: list[float], right: list[float]) -> float:
    """The chance that a wrong word has a lower confidence than a right one: the area under the ROC curve."""
    ordered = np.sort(right)
    below = np.searchsorted(ordered, wrong, "left") + np.searchsorted(ordered, wrong, "right")
    return round(1 - float(np.mean(below)) / 2 / len(right), 3)


def score(case: Case, found: dict[str, Json]) -> Json:
    """An utterance that is missing, or has another number of words, counts as a second off throughout."""
    errors, confidences, unread, slips, covered, on_damage = [], [], [], [], [], []
    for name, truth in case.items():
        words = found.get(name, {}).get("words", [])
        if len(words) != len(truth["words"]):
            words = [{"start": np.inf, "end": np.inf, "confidence": 0}] * len(truth["words"])
        flags = [flag for flag in found.get(name, {}).get("flags", []) if flag["kind"] != "poor_audio"]
        starts, ends = (np.array([flag[side] for flag in flags]) for side in ("start", "end"))
        damage = truth["slips"] + truth["untranscribed"]
        for word, times in zip(words, truth["words"]):
            if times:
                offsets = np.abs([word["start"] - times[0], word["end"] - times[1]])
                errors.append(np.where(np.isfinite(offsets), offsets, 1))
                confidences.append(word["confidence"])
            else:
                unread.append(bool(np.any((starts <= word["end"]) & (word["start"] <= ends))))
                damage.append([word["start"], word["end"]])
        slips += [bool(np.any((starts - TOUCH <= end) & (start <= ends + TOUCH))) for start, end in truth["slips"]]
        for start, end in truth["untranscribed"]:
            moments = np.linspace(start, end, 20)[:, None]
            covered.append(
                [np.any((starts <= moments) & (moments <= ends), axis=1).mean() * (end - start), end - start]
            )
        on_damage += [any(a - TOUCH <= it["end"] and it["start"] <= b + TOUCH for a, b in damage) for it in flags]
    result: Json = {"left_out": sum(name not in found for name in case)}
    if errors:
        all_errors, misplaced = np.array(errors), np.max(errors, axis=1) > 0.1
        result["mean_ms"] = round(1000 * float(all_errors.mean()), 1)
        result |= {f"within_{ms}ms": percent(all_errors <= ms / 1000 + 1e-6) for ms in (50, 250)}
        if 10 <= misplaced.sum() < len(misplaced):
            result["auc"] = ranking(list(np.array(confidences)[misplaced]), list(np.array(confidences)[~misplaced]))
    if len(case) > 1:
        kinds = [{flag["kind"] for flag in found.get(name, {}).get("flags", [])} for name in case]
        result["utterances_flagged"] = percent([bool(own) for own in kinds])
    if slips:
        result["slips_flagged"] = percent(slips)
    elif unread:
        result["unread_flagged"] = percent(unread)
    if covered:
        result["untranscribed_flagged"] = percent(np.divide(*np.sum(covered, axis=0)))
    return {**result, "other_flags": on_damage.count(False)}


def apart(corpus: Path, folder: Path) -> Path:
    """Links the files of a corpus into a folder for each utterance."""
    shutil.rmtree(folder, ignore_errors=True)
    for path in corpus.rglob("*.*"):
        (folder / path.stem).mkdir(parents=True, exist_ok=True)
        (folder / path.stem / path.name).symlink_to(path.resolve())
    return folder


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for place in ("senone", "model", "corpora", "work"):
        parser.add_argument(place, type=Path)
    parser.add_argument("cases", nargs="*", default=[*SOUND, *(name for name in TEXT if not name.endswith("h"))])
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--strict", action="store_true")
    parser.add_argument("--alone", action="store_true")
    parser.add_argument("--music", type=Path, default=Path("/usr/share/asterisk/moh"))
    args = parser.parse_intermixed_args()
    aligner = Aligner(args.senone, args.model, ["--strict"] if args.strict else [])
    work = args.work / f"seed-{args.seed}"
    for name in args.cases:
        folder, truth = work / name, work / f"{name}.truth"
        if not truth.exists():
            maker = Maker(args.corpora, args.music, args.seed, lambda corpus: aligner(corpus, work / "apart.out")[0])
            truth.write_text(json.dumps(maker.make(name, folder)))
        found, cost = aligner(apart(folder, work / "alone") if args.alone else folder, work / f"{name}.out")
        minutes = sum(utterance["end"] - utterance["start"] for utterance in found.values()) / 60
        result = score(json.loads(truth.read_text()), found)
        print(json.dumps({"case": name, **result, "minutes": round(minutes), **cost}), flush=True)


if __name__ == "__main__":
    main()
