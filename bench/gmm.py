"""Compares Gaussian-mixture EM with scikit-learn's: the same ten steps from the same start, on all cores.

    cargo build --release -p senone-gmm --example em_timing
    python3 bench/gmm.py [--sizes small medium large] [--kinds diag full tied spherical]

Each time is that of a whole call, with its input checks and its last E step, and the best of the runs counts.
scikit-learn is timed on f32 frames, its faster setting, and its results are taken from f64, its more exact one.
The error is the largest difference in any parameter, posterior or log-density, each relative to its natural size.
The exit code is 1 if that exceeds 1e-4, or a speed-up is below 5x (diagonal) or 3x (full).
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.exceptions import ConvergenceWarning  # type: ignore[import-untyped, import-not-found, unused-ignore]
from sklearn.mixture import GaussianMixture  # type: ignore[import-untyped, import-not-found, unused-ignore]

Array = NDArray[np.floating[Any]]

EXAMPLE = Path(__file__).parent.parent / "target/release/examples/em_timing"
STEPS = 10
TOLERANCE = 1e-4
TARGETS = {"diag": 5.0, "full": 3.0}
KINDS = {"diag": "diagonal", "full": "full", "tied": "tied", "spherical": "spherical"}
# Frames, dimensions, and components without and with covariance matrices.
SIZES = {
    "small": [(300, 2, 3, 3), (5_000, 8, 8, 8)],
    "medium": [(200_000, 2, 8, 8), (30_000, 39, 32, 8), (10_000, 128, 16, 4)],
    "large": [(200_000, 40, 256, 16)],
}


def make_frames(count: int, dim: int, components: int) -> tuple[Array, Array]:
    """Correlated clusters that overlap, so that posteriors are soft, and rough guesses of their means."""
    rng = np.random.default_rng(0)
    centres = rng.normal(size=(components, dim)) * 3.0 / np.sqrt(dim)
    noise = rng.normal(size=(count, dim)) @ (np.eye(dim) + rng.normal(size=(dim, dim)) * 0.3 / np.sqrt(dim))
    frames = centres[rng.integers(components, size=count)] + noise
    return frames.astype(np.float32), centres + rng.normal(size=centres.shape) / np.sqrt(dim)


def unit_covariances(kind: str, components: int, dim: int) -> Array:
    if kind == "full":
        return np.tile(np.eye(dim), (components, 1, 1))
    return np.eye(dim) if kind == "tied" else np.ones((components, dim) if kind == "diag" else components)


def to_json(values: Array) -> Any:
    if values.ndim == 2:
        return {"rows": values.shape[0], "cols": values.shape[1], "data": values.ravel().tolist()}
    return values.tolist() if values.ndim == 1 else [to_json(matrix) for matrix in values]


def from_json(value: Any) -> Array:
    if isinstance(value, dict):
        return np.array(value["data"]).reshape(value["rows"], value["cols"])
    return np.array([from_json(item) for item in value] if isinstance(value, list) else value)


def run_ours(example: Path, frames: Array, means: Array, kind: str) -> Any:
    components, dim = means.shape
    covariances = {KINDS[kind]: to_json(unit_covariances(kind, components, dim))}
    start = {"weights": [1 / components] * components, "means": to_json(means), "covariances": covariances}
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        frames.astype("<f4").tofile(folder / "frames")
        (folder / "start.json").write_text(json.dumps(start))
        return json.loads(subprocess.check_output([example, folder / "frames", folder / "start.json", str(STEPS)]))


def run_theirs(frames: Array, means: Array, kind: str) -> tuple[Any, float]:
    components, dim = means.shape
    weights = np.full(components, 1 / components, dtype=frames.dtype)
    model = GaussianMixture(
        components,
        covariance_type=kind,
        tol=0,
        reg_covar=0,
        max_iter=STEPS,
        init_params="random_from_data",
        weights_init=weights / weights.sum(),
        means_init=means.astype(frames.dtype),
        precisions_init=unit_covariances(kind, components, dim).astype(frames.dtype),
    )
    start = time.perf_counter()
    model.fit(frames)
    return model, time.perf_counter() - start


def time_theirs(frames: Array, means: Array, kind: str) -> float:
    times: list[float] = []
    while sum(times) < 1.0:
        times.append(run_theirs(frames, means, kind)[1])
    return min(times)


def largest_error(ours: Any, frames: Array, means: Array, kind: str) -> float:
    frames = frames.astype(np.float64)
    theirs, model, head = run_theirs(frames, means, kind)[0], ours["fit"]["model"], frames[: len(ours["densities"])]
    covariances = theirs.covariances_
    if kind in ("full", "tied"):
        sigmas = np.sqrt(np.diagonal(covariances, axis1=-2, axis2=-1))
        scales = sigmas[..., :, None] * sigmas[..., None, :]
    else:
        sigmas, scales = np.sqrt(covariances).reshape(len(means), -1), covariances
    densities = theirs.score_samples(head)
    errors = [
        from_json(model["weights"]) / theirs.weights_ - 1,
        (from_json(model["means"]) - theirs.means_) / sigmas,
        (from_json(model["covariances"][KINDS[kind]]) - covariances) / scales,
        from_json(ours["posteriors"]) - theirs.predict_proba(head),
        (from_json(ours["densities"]) - densities) / np.maximum(np.abs(densities), 1),
        ours["fit"]["log_likelihood"] / (theirs.score(frames) * len(frames)) - 1,
    ]
    return float(np.max([np.abs(error).max() for error in errors]))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--sizes", nargs="+", choices=SIZES, default=list(SIZES))
    parser.add_argument("--kinds", nargs="+", choices=KINDS, default=list(KINDS))
    parser.add_argument("--only", choices=["speed", "agreement"], help="skip the other comparison")
    parser.add_argument("--example", type=Path, default=EXAMPLE, help="the built `em_timing` example")
    args = parser.parse_args()
    if not args.example.exists():
        parser.error(f"{args.example} is missing; run cargo build --release -p senone-gmm --example em_timing")
    warnings.simplefilter("ignore", ConvergenceWarning)

    print("covariance  frames  dim components | ms a step: senone  sklearn speed-up |   error")
    passed = True
    for count, dim, many, few in (shape for size in args.sizes for shape in SIZES[size]):
        for kind in args.kinds:
            frames, means = make_frames(count, dim, few if kind in ("full", "tied") else many)
            ours = run_ours(args.example, frames, means, kind)
            seconds = np.nan if args.only == "agreement" else time_theirs(frames, means, kind)
            error = np.nan if args.only == "speed" else largest_error(ours, frames, means, kind)
            ratio = seconds / ours["seconds"]
            fast = args.only == "agreement" or ratio >= TARGETS.get(kind, 0.0)
            exact = args.only == "speed" or error <= TOLERANCE
            passed &= fast and exact
            times = f"{ours['seconds'] * 1e3 / STEPS:17.3f} {seconds * 1e3 / STEPS:8.2f} {ratio:7.1f}x"
            verdict = "" if fast and exact else "  FAILED"
            row = f"{kind:<10} {count:7} {dim:4} {len(means):10} | {times} | {error:7.1e}{verdict}"
            print(row.replace("nanx", "   -").replace("nan", "  -") if args.only else row, flush=True)
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
