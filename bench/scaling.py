#!/usr/bin/env python3
"""Measures how Senone scales, and prints a line of JSON for each case.

    scaling.py SENONE CORPUS WORK CASE ...

CORPUS holds train.kaldi, test.kaldi, lexicon.txt, and lm.arpa or lm.arpa.gz. The cases:

    threads    train, align and decode on one thread and on two: the medians of three runs, into empty folders
    alone      the same, with all the utterances given to one speaker
    repeat=N   train on the corpus N times over, under new speakers' names, at the size of one copy's model
    files=N    train on and align N of its shortest files, repeated as need be, with 20 files to a speaker
"""

import json
import shutil
import statistics
import subprocess
import sys
import time
from pathlib import Path

from compare import Json, run


def table(path: Path) -> dict[str, str]:
    return {key: value for key, value in (line.split(None, 1) for line in path.read_text().splitlines())}


def repeated(data: Path, folder: Path, entries: list[tuple[str, str]]) -> Path:
    """A data directory with an utterance for each pair of an id of `data` and a speaker."""
    folder.mkdir(parents=True, exist_ok=True)
    for name in ("wav.scp", "text"):
        values = table(data / name)
        (folder / name).write_text("".join(f"u{at} {values[key]}\n" for at, (key, _) in enumerate(entries)))
    (folder / "utt2spk").write_text("".join(f"u{at} {speaker}\n" for at, (_, speaker) in enumerate(entries)))
    return folder


def watched(*command: object) -> Json:
    """Wall time, and the peak of the memory that no file backs."""
    start, peak = time.perf_counter(), 0
    process = subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    while process.poll() is None:
        lines = Path(f"/proc/{process.pid}/status").read_text().splitlines()
        peak = max([peak, *(int(line.split()[1]) for line in lines if line.startswith("RssAnon"))])
        time.sleep(0.05)
    return {"seconds": round(time.perf_counter() - start, 1), "heap_mb": peak >> 10, "exit": process.returncode}


def as_one_speaker(data: Path, folder: Path) -> Path:
    return repeated(data, folder, [(key, "all") for key in table(data / "utt2spk")])


def two_threads(command: list[object], out: Path) -> Json:
    """The serial share is the part of the work during which the second thread has nothing to do."""

    def cost(threads: int) -> tuple[float, float]:
        shutil.rmtree(out, ignore_errors=True)
        result = run(*command, "--json", "--threads", threads)
        graph = result.get("graph_seconds", 0)
        return result["wall"] - graph, result["cpu"] - graph

    runs = [(cost(1)[0], *cost(2)) for _ in range(3)]
    one, two, cpu = (statistics.median(column) for column in zip(*runs, strict=True))
    return {"seconds": round(two, 2), "speed_up": round(one / two, 2), "serial_share": round(2 * two / cpu - 1, 3)}


def main() -> None:
    if len(sys.argv) < 5:
        raise SystemExit(__doc__)
    senone, corpus, work = (Path(argument).resolve() for argument in sys.argv[1:4])
    data, model, lm = corpus / "train.kaldi", work / "model.senone", next(corpus.glob("lm.arpa*"))
    train = ["--lexicon", corpus / "lexicon.txt", "-o", model]
    work.mkdir(parents=True, exist_ok=True)
    use = ["--model", model, "-o", work / "out"]
    for case in sys.argv[4:]:
        kind, _, number = case.partition("=")
        result: Json = {}
        if kind in ("threads", "alone"):
            sets = [data, corpus / "test.kaldi"]
            seen, unseen = sets if kind == "threads" else [as_one_speaker(it, work / it.name) for it in sets]
            for command in (["train", seen, *train], ["align", seen, *use], ["decode", unseen, *use, "--lm", lm]):
                result[str(command[0])] = two_threads([senone, *command], work / "out")
        elif kind == "repeat":
            once = run(senone, "train", data, *train, "--json")
            size = ["--leaves", once["model"]["pdfs"], "--gaussians", once["model"]["gaussians"]]
            speakers = table(data / "utt2spk")
            entries = [(key, f"{speaker}-{copy}") for copy in range(int(number)) for key, speaker in speakers.items()]
            result = watched(senone, "train", repeated(data, work / "data", entries), *train, *size)
            result["times_as_long"] = round(result["seconds"] / once["wall"], 1)
        elif kind == "files":
            audio = table(data / "wav.scp")
            shortest = sorted(audio, key=lambda key: Path(audio[key]).stat().st_size)[:100]
            entries = [(shortest[at % len(shortest)], f"s{at // 20}") for at in range(int(number))]
            many = repeated(data, work / "data", entries)
            result = {"train": watched(senone, "train", many, *train), "align": watched(senone, "align", many, *use)}
        else:
            raise SystemExit(__doc__)
        print(json.dumps({"case": case, **result}), flush=True)


if __name__ == "__main__":
    main()
