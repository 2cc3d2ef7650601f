"""Times the Python package beside hmmlearn, scikit-learn and kaldiio, and its `align` beside the Rust call.

    pip install . hmmlearn scikit-learn kaldiio
    cargo build --release --workspace --example align_timing
    python3 bench/python_package.py [hmm] [mixture] [kaldi] [align] [--frames 100 1000 10000 100000]

Both sides get the same call, through their public Python names, and the best of several runs counts. `fit` is the whole
default call with each side's own starts; `train` is ten updates from the same parameters. hmmlearn has its default
method unless --scaling asks for its quicker one. The data is made up: 4 states, and 4 columns or 8 symbols. Archives have matrices of that
many frames by 40, are read from the page cache, and every value is summed.

The exit code is 1 if any case is slower than its peer, if the geometric mean for fitting HMMs is under 20, or if `align`
takes more than 1.1 times the Rust call.
"""

import argparse
import logging
import statistics
import subprocess
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

ROOT = Path(__file__).parent.parent
STATES, COLUMNS, SYMBOLS, STEPS = 4, 4, 8, 10
# A call is repeated until it has taken this long in all, and this often unless that takes ten times as long.
SECONDS, RUNS = 0.2, 3
ARCHIVE_FRAMES = 500_000
senone = import_module("senone")

# A name, our call, and the peer's.
Case = tuple[str, Callable[[], object], Callable[[], object]]


def best_time(call: Callable[[], object], clock: Callable[[], float]) -> float:
    times: list[float] = []
    while sum(times) < (SECONDS if len(times) >= RUNS else 10 * SECONDS):
        start = clock()
        call()
        times.append(clock() - start)
    return min(times)


def hmm_problems(frames: int) -> Iterator[tuple[str, dict[str, Any], Any, dict[str, Any]]]:
    """Each class with its arguments, data, and emission parameters to start from."""
    rng = np.random.default_rng(frames)
    path = rng.integers(STATES, size=frames + 1)[np.cumsum(rng.random(frames) < 0.1)]
    centres = 2 * rng.normal(size=(STATES, COLUMNS))
    reals = centres[path] + rng.normal(size=(frames, COLUMNS))
    table = rng.dirichlet([0.7] * SYMBOLS, STATES)
    rates = rng.uniform(1, 12, (STATES, COLUMNS))
    yield "GaussianHMM", {"covariance_type": "diag"}, reals, {"means_": centres, "covars_": np.ones_like(centres)}
    identities = np.array([np.eye(COLUMNS)] * STATES)
    yield "GaussianHMM", {"covariance_type": "full"}, reals, {"means_": centres, "covars_": identities}
    pairs = centres[:, None] + [[-0.3], [0.3]]
    mixtures = {"means_": pairs, "covars_": np.ones_like(pairs), "weights_": np.full((STATES, 2), 0.5)}
    yield "GMMHMM", {"n_mix": 2}, reals, mixtures
    yield (
        "CategoricalHMM",
        {"n_features": SYMBOLS},
        rng.multinomial(1, table[path]).argmax(1)[:, None],
        {"emissionprob_": table},
    )
    yield "MultinomialHMM", {"n_trials": 5}, rng.multinomial(5, table[path]), {"emissionprob_": table}
    yield "PoissonHMM", {}, rng.poisson(rates[path]), {"lambdas_": rates}


def hmm_cases(frames: int, implementation: str) -> Iterator[Case]:
    chain = {"startprob_": np.full(STATES, 1 / STATES), "transmat_": 0.8 * np.eye(STATES) + 0.2 / STATES}
    modules = [senone.hmm, import_module("hmmlearn.hmm")]

    def started(kind: Any, parameters: dict[str, Any]) -> Any:
        model = kind(init_params="", n_iter=STEPS, tol=-np.inf)
        for name, value in (chain | parameters).items():
            setattr(model, name, value.copy())
        return model

    def calls(kind: Any, X: Any, parameters: dict[str, Any]) -> dict[str, Callable[[], object]]:
        model = started(kind, parameters)
        return {
            "fit": lambda: kind(random_state=0).fit(X),
            "train": lambda: started(kind, parameters).fit(X),
            **{method: partial(getattr(model, method), X) for method in ("score", "predict", "predict_proba")},
        }

    for name, arguments, X, parameters in hmm_problems(frames):
        kinds = [partial(getattr(it, name), STATES, implementation=implementation, **arguments) for it in modules]
        ours, theirs = (calls(kind, X, parameters) for kind in kinds)
        for call in ours:
            yield f"{name} {arguments.get('covariance_type', '')} {call}".replace("  ", " "), ours[call], theirs[call]


def mixture_cases(frames: int) -> Iterator[Case]:
    _, _, X, _ = next(hmm_problems(frames))

    def calls(module: Any, covariance: str) -> dict[str, Callable[[], object]]:
        model = module.GaussianMixture(STATES, covariance_type=covariance, random_state=0).fit(X)
        return {it: partial(getattr(model, it), X) for it in ("fit", "score", "predict", "predict_proba")}

    for covariance in ("diag", "full"):
        ours, theirs = (calls(module, covariance) for module in (senone.mixture, import_module("sklearn.mixture")))
        for call in ours:
            yield f"GaussianMixture {covariance} {call}", ours[call], theirs[call]


def total(pairs: Any) -> float:
    return float(sum(matrix.sum() for _, matrix in pairs))


def write_anew(write: Callable[..., None], path: str, table: dict[str, Any], **options: object) -> None:
    write(path, table, **options)
    Path(path).unlink()


def kaldi_cases(frames: int) -> Iterator[Case]:
    kaldi, kaldiio = senone.kaldi, import_module("kaldiio")
    matrix = np.random.default_rng(0).normal(size=(frames, 40)).astype(np.float32)
    table = {f"utterance-{number}": matrix for number in range(max(1, ARCHIVE_FRAMES // frames))}
    with tempfile.TemporaryDirectory() as folder:
        ark, scp, other = (f"{folder}/{name}" for name in ("a.ark", "a.scp", "b.ark"))
        for name, kind, method in [("plain", None, None), ("compressed", "compressed-matrix", 1)]:
            kaldi.write(f"ark,scp:{ark},{scp}", table, kind)
            ours = partial(write_anew, kaldi.write, other, table, kind=kind)
            yield f"{name} write", ours, partial(write_anew, kaldiio.save_ark, other, table, compression_method=method)
            yield f"{name} in order", lambda: total(kaldi.Reader(ark)), lambda: total(kaldiio.load_ark(ark))
            yield (
                f"{name} by key",
                lambda: total(kaldi.Table(scp).items()),
                lambda: total(kaldiio.load_scp(scp).items()),
            )


def align_ratios(example: Path) -> Iterator[float]:
    """For a short and a longer recording of the demo corpus, with the built-in model."""
    aligner = senone.Aligner()
    with tempfile.TemporaryDirectory() as folder:
        model = Path(folder, "english.senone")
        aligner.model.save(model)
        for audio in [ROOT / "cli/demo/data" / name for name in ("test/slt3/slt3_1.ogg", "train/rms1/rms1_05.ogg")]:
            text = audio.with_suffix(".lab").read_text()
            samples = (senone.read_audio(audio, 16000)[0] * 32768).astype(np.int16)
            call = partial(aligner.align, samples, text, 16000)
            rust = python = np.inf
            for _ in range(3):
                rust = min(rust, float(subprocess.check_output([example, model, audio, text, "40"])))
                python = min(python, best_time(call, time.perf_counter))
            print(
                f"align {len(samples) / 16000:.1f} s: Python {python * 1e3:.2f} ms, Rust {rust * 1e3:.2f} ms, {python / rust:.3f}x"
            )
            yield python / rust


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("suites", nargs="*", default=["hmm", "mixture", "kaldi", "align"])
    parser.add_argument("--frames", nargs="+", type=int, default=[100, 1000, 10_000, 100_000])
    parser.add_argument("--scaling", action="store_true")
    parser.add_argument("--cpu", action="store_true", help="count the CPU time of all threads, as on a busy machine")
    parser.add_argument("--example", type=Path, default=ROOT / "target/release/examples/align_timing")
    arguments = parser.parse_args()
    logging.disable()
    warnings.simplefilter("ignore")

    clock = time.process_time if arguments.cpu else time.perf_counter
    ratios: dict[str, list[float]] = {}
    suites: dict[str, Callable[[int], Iterator[Case]]] = {"mixture": mixture_cases, "kaldi": kaldi_cases}
    suites["hmm"] = partial(hmm_cases, implementation="scaling" if arguments.scaling else "log")
    for suite in [name for name in arguments.suites if name != "align"]:
        for frames in arguments.frames:
            for name, ours, theirs in suites[suite](frames):
                own, peer = best_time(ours, clock), best_time(theirs, clock)
                print(
                    f"{name:36} {frames:7} frames {own * 1e3:10.3f} ms, peer {peer * 1e3:10.3f} ms {peer / own:7.1f}x"
                )
                group = "HMM " + name.split()[-1] if suite == "hmm" else suite
                ratios.setdefault(group, []).append(peer / own)
    fitting = ratios.get("HMM fit", []) + ratios.get("HMM train", [])
    for group, each in (ratios | ({"HMM fit and train": fitting} if fitting else {})).items():
        print(f"{group}: geometric mean {statistics.geometric_mean(each):.1f}x, least {min(each):.1f}x")

    misses = [min(each) < 1 for each in ratios.values()]
    misses.append(bool(fitting) and statistics.geometric_mean(fitting) < 20)
    if "align" in arguments.suites:
        misses += [ratio > 1.1 for ratio in align_ratios(arguments.example)]
    return int(any(misses))


if __name__ == "__main__":
    raise SystemExit(main())
