#!/usr/bin/env python3
"""Prints how much speech `senone decode` leaves out as not English, with the built-in model: a line of JSON for each corpus.

    languages.py SENONE LM WORK CORPUS ... [--seconds N]

LM has at least 20,000 words. A CORPUS is a folder of WAV files, of one speaker or with a sub-folder for each, such as
`commonvoice/all` or a voice of Debian's asterisk-core-sounds-es-wav. Of each speaker, files of two seconds or more are taken
until they make N seconds.
"""

import argparse
import json
import subprocess
import wave
from collections.abc import Iterator
from pathlib import Path

LEAST_SECONDS = 2


def sample(speaker: Path, wanted: float) -> Iterator[Path]:
    for path in sorted(speaker.glob("*.wav")):
        with wave.open(str(path)) as audio:
            seconds = audio.getnframes() / audio.getframerate()
        if wanted > 0 and seconds >= LEAST_SECONDS:
            wanted -= seconds
            yield path.resolve()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for place in ("senone", "lm", "work"):
        parser.add_argument(place, type=Path)
    parser.add_argument("corpora", type=Path, nargs="+")
    parser.add_argument("--seconds", type=float, default=120)
    args = parser.parse_args()
    data, out, graph = args.work / "data", args.work / "decoded", args.work / "graph"
    data.mkdir(parents=True, exist_ok=True)
    words = ["--lm", args.lm, "--save-graph", graph]
    for corpus in args.corpora:
        speakers = [corpus] if any(corpus.glob("*.wav")) else sorted(corpus.iterdir())
        files = [(speaker.name, path) for speaker in speakers for path in sample(speaker, args.seconds)]
        (data / "wav.scp").write_text("".join(f"{name}-{path.stem} {path}\n" for name, path in files))
        (data / "utt2spk").write_text("".join(f"{name}-{path.stem} {name}\n" for name, path in files))
        (out / "report.json").unlink(missing_ok=True)
        command = [args.senone, "decode", data, *words, "-o", out, "--overwrite"]
        done = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False)
        if not (out / "report.json").exists():
            raise SystemExit(done.stderr)
        words = ["--graph", graph]
        left_out = sum(
            "not in English" in it["reason"] for it in json.loads((out / "report.json").read_text())["skipped"]
        )
        figures = {"corpus": str(corpus), "speakers": len(dict(files)), "utterances": len(files), "left_out": left_out}
        print(json.dumps(figures), flush=True)


if __name__ == "__main__":
    main()
