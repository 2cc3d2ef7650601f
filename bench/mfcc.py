"""Times MFCC extraction from WAV files against Kaldi's compute-mfcc-feats, each on one thread.

    cargo build --release -p senone-frontend --example mfcc
    KALDI_BIN=... python3 bench/mfcc.py CORPUS [--pitch]

CORPUS is a folder with 16 kHz, 16-bit WAV files anywhere below it. Both programs get the same options, with dither
off, which is Kaldi's faster setting, and neither writes its features to disk. The best of the runs counts.
With --pitch, Senone computes both MFCCs and pitch, and Kaldi also runs compute-and-process-kaldi-pitch-feats.
"""

import argparse
import json
import os
import subprocess
import tempfile
import time
from pathlib import Path

EXAMPLE = Path(__file__).parent.parent / "target/release/examples/mfcc"


def timed(command: list[str | Path], stdin: str) -> tuple[float, subprocess.CompletedProcess[str]]:
    one_thread = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "MKL_NUM_THREADS": "1"}
    start = time.perf_counter()
    done = subprocess.run(command, input=stdin, capture_output=True, text=True, env=one_thread, check=True)
    return time.perf_counter() - start, done


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--pitch", action="store_true", help="add the usual pitch features")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--example", type=Path, default=EXAMPLE, help="the built `mfcc` example")
    args = parser.parse_args()
    if "KALDI_BIN" not in os.environ:
        parser.error("set KALDI_BIN to the folder of Kaldi's programs")
    files = sorted(args.corpus.rglob("*.wav"))
    if not files:
        parser.error(f"there are no .wav files in {args.corpus}")

    with tempfile.TemporaryDirectory() as folder:
        options = {"compute-mfcc-feats": "--dither=0\n--use-energy=false\n"}
        if args.pitch:
            options["compute-and-process-kaldi-pitch-feats"] = ""
        kaldi: list[list[str | Path]] = []
        for program, text in options.items():
            conf = Path(folder, program)
            conf.write_text(text)
            kaldi.append([Path(os.environ["KALDI_BIN"], program), f"--config={conf}", "scp:-", f"ark:{os.devnull}"])
        confs = [Path(folder, program) for program in options]
        scp = "".join(f"u{index} {path}\n" for index, path in enumerate(files))
        ours, theirs = [], []
        for _ in range(args.runs):
            seconds, done = timed([args.example, *confs], "".join(f"{path}\n" for path in files))
            if done.stderr:
                raise SystemExit(done.stderr)
            ours.append(seconds)
            theirs.append(sum(timed(command, scp)[0] for command in kaldi))
    figures = {
        "files": len(files),
        "audio_seconds": round(json.loads(done.stdout)["duration"]),
        "senone_seconds": round(min(ours), 3),
        "kaldi_seconds": round(min(theirs), 3),
        "speed_up": round(min(theirs) / min(ours), 1),
    }
    print(json.dumps(figures))


if __name__ == "__main__":
    main()
