#!/usr/bin/env python3
"""Runs an MPI build of Senone with 2 and 3 ranks on this machine, in a folder away from the checkout.

cluster.py SENONE
"""

import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

TRAIN = ["train", "demo/train", "--lexicon", "demo/lexicon.txt", "-o"]


def command(ranks: int, *arguments: str) -> list[str]:
    root = ["--allow-run-as-root"] if os.geteuid() == 0 else []
    local = ["--oversubscribe", "--mca", "btl", "self,vader", "--mca", "oob_tcp_if_include", "lo"]
    launcher = ["mpirun", *root, *local, "-n", str(ranks)] if ranks > 1 else []
    return [*launcher, sys.argv[1], *arguments, "--threads", "1", "--json"]


def run(ranks: int, *arguments: str) -> tuple[Any, str]:
    done = subprocess.run(command(ranks, *arguments), capture_output=True, text=True, timeout=600, check=False)
    expect(done.returncode == 0, f"{done.args} failed: {done.stderr}")
    return json.loads(done.stdout), done.stderr


def expect(holds: bool, message: str) -> None:
    if not holds:
        raise SystemExit(message)


def lines(path: str) -> list[str]:
    return sorted(Path(path).read_text().splitlines())


def check_ranks(ranks: int, demo: Any) -> None:
    report, _ = run(ranks, *TRAIN, f"{ranks}.senone")
    # The second round's likelihood rests on the first one's sums, one search, and one pass of its own.
    ours, alone = report["rounds"][1], demo["train"]["rounds"][1]
    expect(abs(ours["frames"] - alone["frames"]) < 0.1, f"other frames: {ours} and {alone}")
    expect(abs(ours["log_likelihood"] - alone["log_likelihood"]) < 1e-4, f"other statistics: {ours} and {alone}")
    expect(abs(report["log_likelihood"] - demo["train"]["log_likelihood"]) < 0.3, "the final model fits differently")
    run(ranks, "align", "demo/train", "--model", "demo/demo.senone", "-o", "aligned", "--format", "ctm")
    expect(lines("aligned/phones.ctm") == lines("demo/aligned/phones.ctm"), "the alignments differ")
    run(ranks, "decode", "demo/test", "--model", f"{ranks}.senone", "--lm", "demo/lm.arpa", "-o", "decoded")
    errors, _ = run(1, "wer", "demo/test", "decoded")
    expect(errors["wer"] <= demo["wer"]["wer"] + 3, f"more word errors: {errors}")
    adapted = [run(n, "adapt", "demo/test", "--model", "demo/demo.senone", "-o", "adapted")[0] for n in (1, ranks)]
    expect(abs(adapted[0]["log_likelihood"] - adapted[1]["log_likelihood"]) < 1e-2, f"adapting differs: {adapted}")
    print(f"{ranks} ranks train, adapt, align and decode as one process does")


def check_killed_rank() -> None:
    job = subprocess.Popen(command(2, *TRAIN, "killed.senone"), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    while not Path("killed.senone.work/senone.checkpoint").exists():
        expect(job.poll() is None, "the job ended before its first checkpoint")
        time.sleep(0.002)
    ranks = subprocess.run(["pgrep", "-P", str(job.pid)], capture_output=True, text=True, check=True).stdout.split()
    os.kill(int(ranks[-1]), signal.SIGKILL)
    expect(job.wait(timeout=120) != 0 and not Path("killed.senone").exists(), "a killed rank must fail the job")
    _, progress = run(2, *TRAIN, "killed.senone")
    expect("resumed" in progress, "the rerun did not resume")
    expect(Path("killed.senone").read_bytes() == Path("2.senone").read_bytes(), "the resumed model differs")
    print("a killed rank ends the job, and the rerun resumes to the same bytes")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        demo, _ = run(1, "demo", "demo")
        for ranks in (2, 3):
            check_ranks(ranks, demo)
        check_killed_rank()


if __name__ == "__main__":
    main()
