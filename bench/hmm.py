"""Compares Senone's HMMs with hmmlearn's and dynamax's, for agreement and for speed on all cores.

    cargo build --release -p senone-cli -p senone-hmm-tables --bins --example timing
    pip install hmmlearn dynamax
    python3 bench/hmm.py agreement
    python3 bench/hmm.py speed [--states 4 16 128] [--kinds discrete gaussian gmm] [--shapes short long] [--scale X]

Agreement: from one start, the likelihood, posteriors and best path, and the parameters after ten EM steps, of
`senone hmm` and hmmlearn. Errors are relative to each quantity's natural size.

Speed: Senone's time for an EM step is a tenth of a whole ten-step fit, with its checks, packing and last E step.
Through the CLI it also includes starting the process, reading a .npy file and writing the result. The peers are
timed on a bare E and M step: hmmlearn with `scaling`, and dynamax in f32 after compilation. The best run counts.

The exit code is 1 if an error exceeds 1e-4 or, through the API, a speed target is missed.
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

BUILT = Path(__file__).parent.parent / "target/release"
STEPS = 10
TOLERANCE = 1e-4
SYMBOLS, DIM, MIXTURES, SHORT = 64, 13, 4, 200
# Frames for each number of states. Mixtures get a quarter as many.
FRAMES = {4: 400_000, 16: 200_000, 128: 32_000}


@dataclass
class Problem:
    """Data of shape (sequences, frames, columns), and a model to start from."""

    data: Array
    start: Array
    transitions: Array
    # Symbol probabilities, or mixture weights.
    weights: Array
    # Of shape (states, mixtures, columns), unless the data is symbols.
    means: Array | None
    covariance: str = "diag"

    @property
    def frames(self) -> Array:
        return self.data.reshape(-1, self.data.shape[2])

    @property
    def lengths(self) -> list[int]:
        return [self.data.shape[1]] * len(self.data)


def make_problem(kind: str, states: int, sequences: int, length: int, covariance: str = "diag") -> Problem:
    """Draws from a sticky chain whose states overlap, and starts from a rough guess of it."""
    rng = np.random.default_rng(states)
    total = sequences * length
    path = rng.integers(states, size=total + 1)[np.cumsum(rng.random(total) < 0.1)]
    start, transitions = np.full(states, 1 / states), 0.7 * np.eye(states) + 0.3 * rng.dirichlet([5] * states, states)
    if kind == "discrete":
        table = rng.dirichlet([0.5] * SYMBOLS, states)
        # State i owns the interval from i to i + 1 of one long cumulative distribution.
        symbols = np.searchsorted(table.cumsum(), path + rng.random(total)) % SYMBOLS
        guess = 0.5 * table + 0.5 * rng.dirichlet([5] * SYMBOLS, states)
        return Problem(symbols.reshape(sequences, length, 1), start, transitions, guess, None)
    mixtures = MIXTURES if kind == "gmm" else 1
    centres = 0.6 * (rng.normal(size=(states, 1, DIM)) + rng.normal(size=(states, mixtures, DIM)))
    frames = centres[path, rng.integers(mixtures, size=total)] + rng.normal(size=(total, DIM))
    means, weights = centres + 0.3 * rng.normal(size=centres.shape), np.full((states, mixtures), 1 / mixtures)
    return Problem(frames.reshape(sequences, length, DIM), start, transitions, weights, means, covariance)


def write_problem(problem: Problem, folder: Path) -> tuple[Path, Path]:
    model: dict[str, Any] = {"start": problem.start.tolist(), "transitions": problem.transitions.tolist()}
    if problem.means is None:
        model["states"] = [{"probabilities": row.tolist()} for row in problem.weights]
    else:
        spread = {"covariance": np.eye(DIM).tolist()} if problem.covariance in ("full", "tied") else {"variance": 1}
        model["covariance"] = problem.covariance.replace("diag", "diagonal")
        model["states"] = [{"mixture": [{"mean": mean.tolist(), **spread} for mean in own]} for own in problem.means]
    np.save(folder / "data.npy", problem.data)
    (folder / "start.json").write_text(json.dumps(model))
    return folder / "data.npy", folder / "start.json"


def run_json(*command: object) -> Any:
    return json.loads(subprocess.run([str(word) for word in command], capture_output=True, check=True).stdout)


def run_fit(senone: Path, data: Path, start: Path, output: Path) -> Any:
    options = ["--iterations", STEPS, "--tolerance", 0, "--json"]
    return run_json(senone, "hmm", "fit", data, "--init", start, "-o", output, *options)


def make_hmmlearn(problem: Problem) -> Any:
    hmm, (states, mixtures) = import_module("hmmlearn.hmm"), problem.weights.shape
    if problem.means is None:
        model = hmm.CategoricalHMM(states, n_features=SYMBOLS, implementation="scaling")
        model.emissionprob_ = problem.weights
    elif mixtures == 1:
        model = hmm.GaussianHMM(states, problem.covariance, covars_prior=0, implementation="scaling")
        model.n_features, model.means_ = DIM, problem.means[:, 0]
        model.covars_ = {
            "diag": np.ones((states, DIM)),
            "spherical": np.ones(states),
            "tied": np.eye(DIM),
            "full": np.tile(np.eye(DIM), (states, 1, 1)),
        }[problem.covariance]
    else:
        model = hmm.GMMHMM(states, mixtures, implementation="scaling")
        model.n_features, model.weights_, model.means_ = DIM, problem.weights, problem.means
        model.covars_ = np.ones(problem.means.shape)
        model._init_covar_priors()
        model._fix_priors_shape()
    model.startprob_, model.transmat_ = problem.start, problem.transitions
    model._check()
    return model


def step_hmmlearn(model: Any, problem: Problem) -> None:
    """One iteration of `fit`, without the clustering that it would run first for mixtures."""
    before = getattr(model, "means_", None)
    model._do_mstep(model._do_estep(problem.frames, problem.lengths)[0])
    if hasattr(model, "weights_"):
        # hmmlearn takes a mixture's variances about the means from before the step, which is not the maximum.
        model.covars_ = model.covars_ - (model.means_ - before) ** 2


def parameter_error(ours: Any, theirs: Any, problem: Problem) -> float:
    errors = [ours["start"] - theirs.startprob_, ours["transitions"] - theirs.transmat_]
    if problem.means is None:
        errors.append([state["probabilities"] for state in ours["states"]] - theirs.emissionprob_)
    else:
        gaussians = [gaussian for state in ours["states"] for gaussian in state.get("mixture", [state])]
        if hasattr(theirs, "weights_"):
            errors.append([gaussian["weight"] for gaussian in gaussians] / theirs.weights_.ravel() - 1)
            covariances = [np.diag(variances) for variances in theirs.covars_.reshape(-1, DIM)]
        elif problem.covariance == "spherical":
            covariances = [np.diag(variances) for variances in theirs._covars_]
        else:
            covariances = theirs.covars_
        for gaussian, mean, covariance in zip(gaussians, theirs.means_.reshape(-1, DIM), covariances, strict=True):
            matrix = gaussian.get("covariance", gaussians[0].get("covariance")) or np.eye(DIM) * gaussian["variance"]
            sigmas = np.sqrt(np.diag(covariance))
            errors += [(gaussian["mean"] - mean) / sigmas, (matrix - covariance) / np.outer(sigmas, sigmas)]
    return max(float(np.abs(error).max()) for error in errors)


def check_agreement(args: argparse.Namespace, folder: Path) -> bool:
    print("| Emission | Sequences | Likelihood | Posteriors | Path's score | Frames off the path | Parameters |")
    print("| --- |" + " ---: |" * 6)
    cases = [("discrete", ""), ("gmm", "diag"), *(("gaussian", c) for c in ("diag", "full", "tied", "spherical"))]
    passed = True
    for (kind, covariance), (sequences, length) in product(cases, [(50, 200), (1, 10_000)]):
        problem = make_problem(kind, 5, sequences, length, covariance)
        (data, start), theirs = write_problem(problem, folder), make_hmmlearn(problem)
        apply = [data, "--model", start, "--json", "-o", folder / "out.npy"]
        likelihood, posteriors = theirs.score_samples(problem.frames, problem.lengths)
        errors = [abs(run_json(args.senone, "hmm", "posteriors", *apply)["log_likelihood"] / likelihood - 1)]
        errors.append(np.abs(np.load(folder / "out.npy") - posteriors).max())
        score, path = theirs.decode(problem.frames, problem.lengths)
        errors.append(abs(run_json(args.senone, "hmm", "decode", *apply)["log_probability"] / score - 1))
        errors.append(np.mean(np.load(folder / "out.npy") != path))
        run_fit(args.senone, data, start, folder / "fit.json")
        for _ in range(STEPS):
            step_hmmlearn(theirs, problem)
        errors.append(parameter_error(json.loads((folder / "fit.json").read_text()), theirs, problem))
        passed &= all(error <= TOLERANCE for error in errors)
        print(f"| {kind} {covariance} | {sequences} x {length} |", *(f"{error:.0e} |" for error in errors), flush=True)
    return passed


def best_time(run: Callable[[], object], budget: float = 0.3) -> float:
    times: list[float] = []
    while sum(times) < budget:
        start = time.perf_counter()
        run()
        times.append(time.perf_counter() - start)
    return min(times)


def time_hmmlearn(problem: Problem) -> tuple[float, float]:
    model = make_hmmlearn(problem)
    viterbi = best_time(lambda: model.decode(problem.frames, problem.lengths))
    return best_time(lambda: step_hmmlearn(model, problem)), viterbi


def time_dynamax(problem: Problem) -> tuple[float, float]:
    jax, models = import_module("jax"), import_module("dynamax.hidden_markov_model")
    (states, mixtures), put = problem.weights.shape, jax.numpy.asarray
    if problem.means is None:
        model, emission = models.CategoricalHMM(states, 1, SYMBOLS), {"probs": problem.weights[:, None]}
    else:
        means = problem.means[:, 0] if mixtures == 1 else problem.means
        emission = {"means": means, "scale_diags": np.ones(means.shape)}
        model = models.DiagonalGaussianHMM(states, DIM)
        if mixtures > 1:
            model, emission["weights"] = models.DiagonalGaussianMixtureHMM(states, mixtures, DIM), problem.weights
    given = {f"emission_{name}": put(values) for name, values in emission.items()}
    params, props = model.initialize(
        initial_probs=put(problem.start), transition_matrix=put(problem.transitions), **given
    )
    data, state = put(problem.data), model.initialize_m_step_state(params, props)

    def step(params: Any, data: Any) -> Any:
        stats, likelihoods = jax.vmap(lambda sequence: model.e_step(params, sequence))(data)
        return model.m_step(params, props, stats, state)[0], likelihoods.sum()

    def viterbi(params: Any, data: Any) -> Any:
        return jax.vmap(lambda sequence: model.most_likely_states(params, sequence))(data)

    def time_compiled(function: Callable[[Any, Any], Any]) -> float:
        compiled = jax.jit(function).lower(params, data).compile()
        return min(best_time(lambda: jax.block_until_ready(compiled(params, data)), 0.15) for _ in range(2))

    return time_compiled(step), time_compiled(viterbi)


def time_cell(args: argparse.Namespace, problem: Problem, folder: Path) -> list[tuple[float, ...]]:
    """For an EM step and for Viterbi, the seconds of the API, the CLI, hmmlearn and dynamax."""
    data, start = write_problem(problem, folder)
    api = run_json(args.example, data, start, STEPS)
    fit = best_time(lambda: run_fit(args.senone, data, start, folder / "fit.json"))
    decode = [args.senone, "hmm", "decode", data, "--model", start, "--json", "-o", folder / "out.npy"]
    ours = [(api["fit"] / STEPS, api["viterbi"]), (fit / STEPS, best_time(lambda: run_json(*decode), 0.15))]
    return list(zip(*ours, time_hmmlearn(problem), time_dynamax(problem), strict=True))


def check_speed(args: argparse.Namespace, folder: Path) -> bool:
    print("Milliseconds, and speed-ups over the faster peer.\n")
    times = "API | CLI | hmmlearn | dynamax | API gain | CLI gain |"
    print(f"| States | Emission | Sequences | EM step: {times} Viterbi: {times}\n| ---: | --- |" + " ---: |" * 13)
    cells = []
    for states, kind, shape in product(args.states, args.kinds, args.shapes):
        count = max(1, round(FRAMES[states] * args.scale / SHORT / (MIXTURES if kind == "gmm" else 1)))
        sequences, length = (count, SHORT) if shape == "short" else (1, count * SHORT)
        cells.append(time_cell(args, make_problem(kind, states, sequences, length), folder))
        line = f"| {states} | {kind} | {sequences} x {length} |"
        for task in cells[-1]:
            line += "".join(f" {seconds * 1e3:.1f} |" for seconds in task)
            line += "".join(f" {min(task[2:]) / seconds:.1f}x |" for seconds in task[:2])
        print(line, flush=True)

    print()
    met = []
    for index, way in enumerate(["API", "CLI"]):
        over_hmmlearn = statistics.geometric_mean(em[2] / em[index] for em, _ in cells)
        gains = [min(em[2:]) / em[index] for em, _ in cells]
        over_faster = statistics.geometric_mean(gains)
        viterbi = statistics.geometric_mean(min(task[2:]) / task[index] for _, task in cells)
        print(
            f"{way}, geometric means: EM {over_hmmlearn:.1f}x hmmlearn and {over_faster:.1f}x the faster peer "
            f"(at least {min(gains):.1f}x); Viterbi {viterbi:.1f}x the faster peer."
        )
        met.append(over_hmmlearn >= 10 and over_faster >= 4 and min(gains) >= 2 and viterbi >= 3)
    return met[0]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("comparison", choices=["agreement", "speed"])
    kinds, shapes = ["discrete", "gaussian", "gmm"], ["short", "long"]
    parser.add_argument("--states", nargs="+", type=int, choices=FRAMES, default=list(FRAMES))
    parser.add_argument("--kinds", nargs="+", choices=kinds, default=kinds)
    parser.add_argument("--shapes", nargs="+", choices=shapes, default=shapes)
    parser.add_argument("--scale", type=float, default=1.0, help="multiplies the number of frames")
    parser.add_argument("--senone", type=Path, default=BUILT / "senone")
    parser.add_argument("--example", type=Path, default=BUILT / "examples/timing", help="the built `timing` example")
    args = parser.parse_args()
    args.senone, args.example = args.senone.resolve(), args.example.resolve()
    for program in [args.senone, args.example][: 2 if args.comparison == "speed" else 1]:
        if not program.exists():
            parser.error(f"{program} is missing; --help gives the command that builds it")
    with tempfile.TemporaryDirectory() as folder:
        check = check_agreement if args.comparison == "agreement" else check_speed
        return 0 if check(args, Path(folder)) else 1


if __name__ == "__main__":
    sys.exit(main())
