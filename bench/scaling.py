#!/usr/bin/env python3
"""Measures how Senone scales, and prints a line of JSON for each case.

    scaling.py SENONE CORPUS WORK CASE ...

CORPUS holds train.kaldi, test.kaldi, lexicon.txt, and lm.arpa or lm.arpa.gz. The cases:

    threads    train, align and decode on one thread and on two
    repeat=N   train on the corpus N times over, under new speakers' names, at the size of one copy's model
    files=N    train on and align N of its shortest files, repeated as need be, with 20 files to a speaker
"""

import json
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


def main() -> None:
    if len(sys.argv) < 5:
        raise SystemExit(__doc__)
    senone, corpus, work = (Path(argument).resolve() for argument in sys.argv[1:4])
    data, model, lm = corpus / "train.kaldi", work / "model.senone", next(corpus.glob("lm.arpa*"))
    train = ["--lexicon", corpus / "lexicon.txt", "-o", model]
    use = ["--model", model, "-o", work / "out"]
    for case in sys.argv[4:]:
        kind, _, number = case.partition("=")
        result: Json = {}
        if kind == "threads":
            commands = (
                ["train", data, *train],
                ["align", data, *use],
                ["decode", corpus / "test.kaldi", *use, "--lm", lm],
            )
            for command in commands:
                runs = [run(senone, *command, "--json", "--threads", threads) for threads in (1, 2)]
                one, two = (it["wall"] - it.get("graph_seconds", 0) for it in runs)
                result[str(command[0])] = {"speed_up": round(one / two, 2), "serial_share": round(2 * two / one - 1, 3)}
        elif kind == "repeat":
            once = run(senone, "train", data, *train, "--json")
            size = ["--leaves", once["model"]["pdfs"], "--gaussians", once["model"]["gaussians"]]
            speakers = table(data / "utt2spk")
            entries = [(key, f"{speaker}-{copy}") for copy in range(int(number)) for key, speaker in speakers.items()]
            result = watched(senone, "train", repeated(data, work / "data", entries), *train, *size)
            result["times_as_long"] = round(result["seconds"] / once["wall"], 1)
        else:
            audio = table(data / "wav.scp")
            shortest = sorted(audio, key=lambda key: Path(audio[key]).stat().st_size)[:100]
            entries = [(shortest[at % len(shortest)], f"s{at // 20}") for at in range(int(number))]
            many = repeated(data, work / "data", entries)
            result = {"train": watched(senone, "train", many, *train), "align": watched(senone, "align", many, *use)}
        print(json.dumps({"case": case, **result}), flush=True)


if __name__ == "__main__":
    main()
