#!/usr/bin/env python3
"""Measures alignment of long and imperfect recordings, and prints a line of JSON for each case.

    robustness.py SENONE MODEL DATA WORK [CASE ...]

DATA is a Kaldi data directory of 16 kHz, 16-bit WAV files whose speakers MODEL has not heard. The reference
in every case is Senone's own alignment of those utterances, one by one. Other rates need sox.
"""

import json
import os
import random
import shutil
import subprocess
import sys
import time
import wave
from dataclasses import dataclass
from pathlib import Path
from typing import Any

RATE = 16000
CASES = ["16000", "22050", "44100", "twice", "wrong", "missing", "extra", "preamble", "swapped", "zeros", "noise"]
Json = dict[str, Any]


@dataclass
class Bench:
    senone: str
    model: str
    data: Path
    work: Path

    def table(self, name: str) -> dict[str, str]:
        rows = (line.split(None, 1) for line in (self.data / name).read_text().splitlines())
        return {key: value for key, value in rows}

    def align(self, corpus: Path, *flags: str) -> tuple[dict[str, Json], Json]:
        """The utterances by id, and the time and memory that they took."""
        out = self.work / f"{corpus.stem}.out"
        shutil.rmtree(out, ignore_errors=True)
        command = [self.senone, "align", str(corpus), "--model", self.model, "-o", str(out), "--format", "json", *flags]
        start = time.perf_counter()
        _, status, usage = os.wait4(
            subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL).pid, 0
        )
        if status:
            raise SystemExit(f"failed: {' '.join(command)}")
        cost = {
            "seconds": round(time.perf_counter() - start, 2),
            "cpu": round(usage.ru_utime, 2),
            "mb": usage.ru_maxrss >> 10,
        }
        files = (json.loads(path.read_text()) for path in out.rglob("*.json") if path.name != "report.json")
        return {utterance["id"]: utterance for file in files for utterance in file["utterances"]}, cost

    def align_one(self, name: str, audio: bytes, words: list[str], rate: int = RATE) -> tuple[Json, Json]:
        path = self.work / f"{name}.wav"
        write_wav(path, audio)
        if rate != RATE:
            subprocess.run(["sox", "-V1", path, "-r", str(rate), path.with_suffix(".part.wav")], check=True)
            path.with_suffix(".part.wav").replace(path)
        path.with_suffix(".lab").write_text(" ".join(words))
        found, cost = self.align(path)
        return found[name], cost

    def variant(self, name: str, text: dict[str, str], audio: dict[str, str]) -> dict[str, Json]:
        """The alignment of DATA with other transcripts or audio."""
        folder = self.work / name
        folder.mkdir(exist_ok=True)
        for file, rows in (("text", text), ("wav.scp", audio), ("utt2spk", self.table("utt2spk"))):
            (folder / file).write_text("".join(f"{key} {value}\n" for key, value in rows.items()))
        return self.align(folder)[0]


def read_wav(path: str) -> bytes:
    with wave.open(path) as file:
        return bytes(file.readframes(file.getnframes()))


def write_wav(path: Path, audio: bytes) -> None:
    with wave.open(str(path), "w") as file:
        file.setparams((1, 2, RATE, 0, "NONE", ""))
        file.writeframes(audio)


def percent(hits: list[bool]) -> float:
    return round(100 * sum(hits) / max(len(hits), 1), 1)


def join(bench: Bench, reference: dict[str, Json]) -> tuple[bytes, list[Json]]:
    audio, words = bytearray(), []
    for key, path in bench.table("wav.scp").items():
        offset = len(audio) / 2 / RATE
        words += [
            {**word, "start": word["start"] + offset, "end": word["end"] + offset} for word in reference[key]["words"]
        ]
        audio += read_wav(path)
    return bytes(audio), words


def joined(bench: Bench, reference: dict[str, Json], rate: int, repeats: int = 1) -> Json:
    audio, truth = join(bench, reference)
    found, cost = bench.align_one("joined", audio * repeats, [word["word"] for word in truth] * repeats, rate)
    close = [abs(a[side] - b[side]) <= 0.0201 for a, b in zip(found["words"], truth) for side in ("start", "end")]
    minutes = round(repeats * len(audio) / 2 / RATE / 60)
    return {"minutes": minutes, "within_20ms": percent(close), "flags": len(found["flags"]), **cost}


def damaged(bench: Bench, reference: dict[str, Json], kind: str) -> Json:
    """One word in twenty is wrong, missing or extra; or a minute of speech comes before the transcript."""
    audio, truth = join(bench, reference)
    chance = random.Random(1)
    text: list[tuple[str, Json | None]] = []
    spans = []
    for word in truth:
        if kind == "preamble" and word["start"] < 60:
            spans.append((word["start"], word["end"]))
        elif kind == "preamble" or chance.random() >= 0.05:
            text.append((word["word"], word))
        else:
            other = chance.choice([it["word"] for it in chance.sample(truth, 20) if it["word"] != word["word"]])
            if kind != "missing":
                text.append((other, None))
            if kind == "extra":
                text.append((word["word"], word))
            spans.append((word["start"], word["start" if kind == "extra" else "end"]))
    found, cost = bench.align_one(kind, audio, [word for word, _ in text])
    pairs = [(new, old) for new, (_, old) in zip(found["words"], text) if old]
    close = [max(abs(new[side] - old[side]) for side in ("start", "end")) <= 0.0501 for new, old in pairs]
    flags = [(flag["start"], flag["end"]) for flag in found["flags"]]

    def touches(span: tuple[float, float], others: list[tuple[float, float]]) -> bool:
        return any(start - 0.1 <= span[1] and span[0] <= end + 0.1 for start, end in others)

    recall, precision = (percent([touches(span, b) for span in a]) for a, b in ((spans, flags), (flags, spans)))
    return {"others_within_50ms": percent(close), "damage_flagged": recall, "flags_on_damage": precision, **cost}


def swapped(bench: Bench, reference: dict[str, Json]) -> Json:
    """How well confidence ranks the one word that was swapped in a tenth of the transcripts."""
    chance = random.Random(2)
    text = {key: [word["word"] for word in utterance["words"]] for key, utterance in sorted(reference.items())}
    vocabulary = [word for words in text.values() for word in words]
    wrong = {key: chance.randrange(len(text[key])) for key in list(text)[::10]}
    for key, at in wrong.items():
        text[key][at] = chance.choice([word for word in vocabulary if word != text[key][at]])
    found = bench.variant("swapped", {key: " ".join(words) for key, words in text.items()}, bench.table("wav.scp"))
    scores = [
        (word["confidence"], wrong.get(key) == at) for key in found for at, word in enumerate(found[key]["words"])
    ]
    bad, good = ([score for score, is_wrong in scores if is_wrong == side] for side in (True, False))
    auc = sum((a < b) + (a == b) / 2 for a in bad for b in good) / len(bad) / len(good)
    return {"swapped": len(bad), "auc": round(auc, 3)}


def paused(bench: Bench, reference: dict[str, Json], zeros: bool) -> Json:
    """300 ms of digital zeros, or of the quietest part of the recording, go between two words that touch."""
    audio, places = bench.table("wav.scp"), {}
    for key, utterance in reference.items():
        words, samples = utterance["words"], read_wav(audio[key])
        touching = [at for at in range(1, len(words)) if words[at]["start"] == words[at - 1]["end"]]
        values = memoryview(samples).cast("h")
        quietest = min(range(0, len(values) - 2400, 400), key=lambda at: sum(map(abs, values[at : at + 2400 : 8])))
        if touching:
            at = touching[len(touching) // 2]
            cut = 2 * round(words[at]["start"] * RATE)
            room = values[quietest : quietest + 2400]
            gap = bytes(9600) if zeros else room.tobytes() + room[::-1].tobytes()
            audio[key], places[key] = str(bench.work / f"paused-{key}.wav"), (at, cut / 2 / RATE)
            write_wav(Path(audio[key]), samples[:cut] + gap + samples[cut:])
    found = bench.variant("paused", bench.table("text"), audio)
    errors = []
    for key, (at, start) in places.items():
        errors += [found[key]["words"][at - 1]["end"] - start, found[key]["words"][at]["start"] - start - 0.3]
    signed = [round(1000 * sum(errors[side::2]) / len(places), 1) for side in (0, 1)]
    return {
        "pauses": len(places),
        "edges_within_20ms": percent([abs(error) <= 0.0201 for error in errors]),
        "signed_ms": signed,
    }


def main() -> None:
    if len(sys.argv) < 5:
        raise SystemExit(__doc__)
    bench = Bench(sys.argv[1], sys.argv[2], Path(sys.argv[3]), Path(sys.argv[4]).resolve())
    bench.work.mkdir(parents=True, exist_ok=True)
    reference, cost = bench.align(bench.data)
    print(json.dumps({"case": "reference", "flags": sum(len(it["flags"]) for it in reference.values()), **cost}))
    for case in sys.argv[5:] or CASES:
        if case.isdigit() or case == "twice":
            result = joined(bench, reference, int(case)) if case.isdigit() else joined(bench, reference, RATE, 2)
        elif case in ("zeros", "noise"):
            result = paused(bench, reference, case == "zeros")
        else:
            result = swapped(bench, reference) if case == "swapped" else damaged(bench, reference, case)
        print(json.dumps({"case": case, **result}), flush=True)


if __name__ == "__main__":
    main()
