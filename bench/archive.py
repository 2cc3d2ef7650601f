"""Times reading an archive of features, and touching every value, against Kaldi and kaldiio.

    cargo build --release -p senone-io-formats --example archive_sum
    KALDI_BIN=... python3 bench/archive.py FOLDER

FOLDER gets made-up archives, plain and compressed, of utterances with 200 to 1500 frames of 40 values. They are kept
for the next run and read from the page cache. Kaldi's time is the shorter of matrix-sum-rows and
compute-cmvn-stats; that of feat-to-len, which loads every matrix and uses no value, is shown beside it. kaldiio's
leaves out Python's start. Both read on one thread, and Senone is timed on one and on all. The best of the runs counts.
Look-ups by key are timed in the whole archive and in its first hundredth.
"""

import argparse
import itertools
import json
import math
import os
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

import kaldiio  # type: ignore
import numpy as np

EXAMPLE = Path(__file__).parent.parent / "target/release/examples/archive_sum"
LOOKUPS = 5000
T = TypeVar("T")


def run(command: list[str | Path], stdin: bytes = b"") -> bytes:
    return subprocess.run(command, input=stdin, capture_output=True, check=True).stdout


def kaldi(program: str) -> Path:
    return Path(os.environ["KALDI_BIN"], program)


def make(archive: Path, size: int, compressed: bool) -> None:
    """Repeats fifty matrices, as Kaldi writes them, under new keys. The script comes last, and marks the job done."""
    rng = np.random.default_rng(0)
    values = []
    for rows in rng.integers(200, 1500, size=50):
        cells = rng.normal(3, 10, size=(rows, 40)).astype("<f4")
        plain = b"k \0BFM \4" + int(rows).to_bytes(4, "little") + b"\4\x28\0\0\0" + cells.tobytes()
        values.append(run([kaldi("copy-feats"), f"--compress={str(compressed).lower()}", "ark:-", "ark:-"], plain)[2:])
    lines = []
    with archive.open("wb") as out:
        for index, value in enumerate(itertools.cycle(values)):
            if out.tell() >= size:
                break
            key = f"speaker{index // 100:04}-{index:07}"
            out.write(f"{key} ".encode())
            lines.append(f"{key} {archive.resolve()}:{out.tell()}\n")
            out.write(value)
    archive.with_suffix(".small.scp").write_text("".join(lines[: max(1, len(lines) // 100)]))
    archive.with_suffix(".scp").write_text("".join(lines))


def best(runs: int, job: Callable[[], T]) -> tuple[float, T]:
    seconds = math.inf
    for _ in range(runs):
        start = time.perf_counter()
        result = job()
        seconds = min(seconds, time.perf_counter() - start)
    return seconds, result


def measure(archive: Path, example: Path, runs: int) -> dict[str, float]:
    run([example, f"ark:{archive}"])
    ours, output = best(runs, lambda: run([example, f"ark:{archive}"]))
    shared, shared_output = best(runs, lambda: run([example, f"ark:{archive}", "threads"]))

    def timed(program: str) -> float:
        return best(runs, lambda: run([kaldi(program), f"ark:{archive}", f"ark:{os.devnull}"]))[0]

    kaldis = min(timed("matrix-sum-rows"), timed("compute-cmvn-stats"))
    kaldiios, total = best(runs, lambda: sum(float(matrix.sum()) for _, matrix in kaldiio.load_ark(str(archive))))
    for ours_total in [json.loads(output)["sum"], json.loads(shared_output)["sum"]]:
        if not math.isclose(ours_total, total, rel_tol=1e-5):
            raise SystemExit(f"the sums differ: {ours_total} and {total}")
    figures = {
        "senone_seconds": round(ours, 3),
        "senone_all_threads_seconds": round(shared, 3),
        "kaldi_seconds": round(kaldis, 3),
        "kaldi_load_only_seconds": round(timed("feat-to-len"), 3),
        "kaldiio_seconds": round(kaldiios, 3),
        "speed_up": round(min(kaldis, kaldiios) / ours, 1),
        "speed_up_all_threads": round(min(kaldis, kaldiios) / shared, 1),
    }
    for name, suffix in [("small", ".small.scp"), ("whole", ".scp")]:
        timings = json.loads(run([example, f"scp:{archive.with_suffix(suffix)}", str(LOOKUPS)]))
        figures[f"lookup_microseconds_{name}"] = round(1e6 * timings["seconds"] / LOOKUPS, 1)
    figures["open_script_seconds"] = round(timings["opening"], 4)
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--megabytes", type=int, default=1000, help="of each archive")
    parser.add_argument("--storage", nargs="+", choices=["plain", "compressed"], default=["plain", "compressed"])
    parser.add_argument("--runs", type=int, default=3, help="0 only makes the archives")
    parser.add_argument("--example", type=Path, default=EXAMPLE, help="the built `archive_sum` example")
    args = parser.parse_args()
    if "KALDI_BIN" not in os.environ:
        parser.error("set KALDI_BIN to the folder of Kaldi's programs")
    args.folder.mkdir(parents=True, exist_ok=True)
    for storage in args.storage:
        archive = args.folder / f"{storage}-{args.megabytes}.ark"
        if not archive.with_suffix(".scp").exists():
            make(archive, args.megabytes * 10**6, storage == "compressed")
        if args.runs > 0:
            print(json.dumps({"archive": archive.name} | measure(archive, args.example, args.runs)), flush=True)


if __name__ == "__main__":
    main()
