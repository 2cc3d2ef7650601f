"""Compares the default `senone hmm fit` with the best of six sound fits by hmmlearn, on 25 real tables.

    cargo build --release -p senone-cli
    pip install hmmlearn statsmodels vega_datasets
    python3 bench/hmm_fits.py TABLES [--cache FILE.json]

TABLES is a folder with speed.csv (R's depmixS4), geyser.csv (MASS), nile.csv (datasets) and elk.csv (steps and angles
of moveHMM's elk). The other tables come with statsmodels, vega_datasets and scikit-learn.

hmmlearn runs seeds 0, 1, 2 and so on, for at most 200 steps and to Senone's tolerance, until six fits are sound or
twenty have been tried. A fit is sound if no Gaussian has collapsed: each has six frames (if full, five more than its columns), and
is wider in every direction than a hundredth of the data. Senone's model is scored and judged by the same code. Its start
probabilities have a floor, which costs about 0.1 nat, so it has reached hmmlearn's best if it is within 0.2.

Times are CPU time on one thread: hmmlearn's median `fit`, and the whole `senone` process, of which the last line says how
much is only starting it.
The exit code is 1 if any fit of Senone's is unsound, falls short or is slower.
"""

import argparse
import json
import logging
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

SOUND_FITS, MOST_SEEDS, STEPS, TOLERANCE = 6, 20, 200, 1e-6
SPARE_FRAMES, NARROWEST, MARGIN = 5, 0.01, 0.2


@dataclass
class Case:
    name: str
    frames: Array
    states: int
    # "poisson", "discrete", or the form of the Gaussians.
    kind: str = "diag"
    lengths: list[int] | None = None
    # Whether it was kept aside while the kinds of start were designed. Their number and their race were set on all.
    held_out: bool = False

    def __post_init__(self) -> None:
        self.frames = np.asarray(self.frames).reshape(len(self.frames), -1)
        self.name = f"{self.name}, {self.states} {self.kind}"


def load_cases(tables: Path) -> list[Case]:
    pandas, vega = import_module("pandas"), import_module("vega_datasets").local_data
    speed, geyser, nile, elk = (pandas.read_csv(tables / f"{name}.csv") for name in ("speed", "geyser", "nile", "elk"))
    macro, sunspots, elnino, strikes, equipment = (
        import_module(f"statsmodels.datasets.{name}").load_pandas().data
        for name in ("macrodata", "sunspots", "elnino", "strikes", "elec_equip")
    )
    elk = elk[elk.step > 0]
    herds = elk.groupby("ID", sort=False).size().tolist()
    weather, jobs = vega("seattle-weather"), vega("us-employment")
    returns = [100 * np.diff(np.log(stock.price)) for _, stock in vega("stocks").groupby("symbol")]
    growth = 100 * np.diff(np.log(macro[["realgdp", "realcons", "realinv"]]), axis=0)
    wine = import_module("sklearn.datasets").load_wine().data
    skies = np.unique(weather.weather, return_inverse=True)[1]
    return [
        Case("speed rt", speed.rt, 3),
        Case("speed rt", speed.rt, 4),
        Case("geyser waiting", geyser.waiting, 3),
        Case("geyser duration", geyser.duration, 4),
        Case("geyser both", geyser, 4, "full"),
        Case("nile", nile.value, 3),
        Case("elk log step", np.log(elk.step), 3, lengths=herds),
        Case("GDP growth", growth[:, 0], 3),
        Case("growth of three", growth, 3, "full"),
        Case("inflation, unemployment", macro[["infl", "unemp"]], 4),
        Case("sunspots", sunspots.SUNACTIVITY, 5),
        Case("sunspots", sunspots.SUNACTIVITY.round().astype(int), 4, "poisson"),
        Case("stock returns", np.concatenate(returns), 3, lengths=[len(own) for own in returns]),
        Case("Seattle temperatures, wind", weather[["temp_max", "temp_min", "wind"]], 4, "full"),
        Case("Seattle skies", skies, 3, "discrete"),
        Case("El Nino", elnino.to_numpy()[:, 1:].ravel(), 4),
        Case("wine", wine, 4),
        Case("geyser waiting", geyser.waiting, 5, held_out=True),
        Case("elk log step", np.log(elk.step), 4, lengths=herds, held_out=True),
        Case("interest rate", macro.tbilrate, 5, held_out=True),
        Case("change in jobs", jobs.nonfarm_change, 3, held_out=True),
        Case("strikes", strikes.duration.astype(int), 3, "poisson", held_out=True),
        Case("Seattle wind", weather.wind, 4, held_out=True),
        Case("equipment orders", 100 * np.diff(np.log(equipment.to_numpy().ravel())), 3, held_out=True),
        Case("real rate, inflation", macro[["realint", "infl"]], 4, "tied", held_out=True),
    ]


def new_model(case: Case, seed: int) -> Any:
    hmm = import_module("hmmlearn.hmm")
    options = {"n_iter": STEPS, "tol": TOLERANCE * len(case.frames), "random_state": seed}
    if case.kind == "poisson":
        return hmm.PoissonHMM(case.states, **options)
    if case.kind == "discrete":
        return hmm.CategoricalHMM(case.states, **options)
    return hmm.GaussianHMM(case.states, case.kind, **options)


def is_sound(model: Any, case: Case) -> bool:
    if not hasattr(model, "means_"):
        return True
    occupancy = model.predict_proba(case.frames, case.lengths).sum(axis=0)
    spread = case.frames.std(axis=0)
    narrowest = np.linalg.eigvalsh(model.covars_ / np.outer(spread, spread)).min()
    # hmmlearn adds 0.01 to each sum of squares, which is all the width that a collapsed state of its own has.
    squares = np.linalg.eigvalsh(model.covars_).min(axis=1) * occupancy
    has_frames = occupancy.min() >= SPARE_FRAMES + (case.frames.shape[1] if case.kind == "full" else 1)
    return bool(has_frames and narrowest > NARROWEST**2 and squares.min() > 2 * model.covars_prior)


def fit_hmmlearn(case: Case) -> dict[str, Any]:
    scores, seconds = [], []
    for seed in range(MOST_SEEDS):
        model, began = new_model(case, seed), time.process_time()
        try:
            model.fit(case.frames, case.lengths)
            seconds.append(time.process_time() - began)
            if is_sound(model, case):
                scores.append(model.score(case.frames, case.lengths))
        except ValueError:
            continue
        if len(scores) == SOUND_FITS:
            break
    return {"scores": scores, "seconds": statistics.median(seconds)}


def as_hmmlearn(file: Any, case: Case) -> Any:
    model, states = new_model(case, 0), file["states"]
    model.startprob_, model.transmat_ = np.array(file["start"]), np.array(file["transitions"])
    if case.kind == "poisson":
        model.lambdas_ = np.array([[column["rate"] for column in state["distributions"]] for state in states])
    elif case.kind == "discrete":
        model.emissionprob_ = np.array([state["probabilities"] for state in states])
    else:
        model.n_features, model.means_ = case.frames.shape[1], np.array([state["mean"] for state in states])
        spreads = [state.get("variance", state.get("covariance")) for state in states]
        model.covars_ = spreads[0] if case.kind == "tied" else spreads
    return model


def cpu_seconds(command: list[str], folder: Path) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def fit_senone(senone: Path, case: Case, folder: Path, *flags: str) -> tuple[Any, float]:
    lengths = case.lengths or [len(case.frames)]
    columns = ",".join(f"x{column}" for column in range(case.frames.shape[1]))
    rows = np.column_stack([np.repeat(np.arange(len(lengths)), lengths), case.frames])
    np.savetxt(folder / "data.csv", rows, fmt="%.17g", delimiter=",", header=f"sequence,{columns}", comments="")
    kind = ["--emission" if case.kind in ("poisson", "discrete") else "--covariance", case.kind]
    command = [str(senone), "hmm", "fit", "data.csv", "--columns", columns, "--states", str(case.states), *kind, *flags]
    seconds = cpu_seconds([*command, "--threads", "1", "-o", "model.json"], folder)
    return as_hmmlearn(json.loads((folder / "model.json").read_text()), case), seconds


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("tables", type=Path)
    parser.add_argument("--senone", type=Path, default=Path(__file__).parent.parent / "target/release/senone")
    parser.add_argument("--cache", type=Path, help="keeps hmmlearn's results between runs")
    args = parser.parse_args()
    logging.disable(logging.WARNING)
    cases = load_cases(args.tables)
    import_module("hmmlearn.hmm")
    import_module("threadpoolctl").threadpool_limits(1)
    theirs = json.loads(args.cache.read_text()) if args.cache and args.cache.exists() else {}
    theirs |= {case.name: fit_hmmlearn(case) for case in cases if case.name not in theirs}
    if args.cache:
        args.cache.write_text(json.dumps(theirs))

    print("| Fit | Frames | hmmlearn's best | Senone | Gain | hmmlearn, ms | Senone, ms | |")
    print("| --- |" + " ---: |" * 6 + " --- |")
    faults, ratios = 0, []
    for case in cases:
        with tempfile.TemporaryDirectory() as folder:
            model, seconds = fit_senone(args.senone.resolve(), case, Path(folder))
        ours, peer = model.score(case.frames, case.lengths), theirs[case.name]
        best = max(peer["scores"], default=-np.inf)
        ratios.append(peer["seconds"] / seconds)
        checks = {"unsound": not is_sound(model, case), "short": ours < best - MARGIN, "slower": ratios[-1] < 1}
        faults += any(checks.values())
        remarks = ", ".join(word for word, holds in {"held out": case.held_out, **checks}.items() if holds)
        likelihoods = f"{best:.2f} | {ours:.2f} | {ours - best:+.2f}"
        times = f"{peer['seconds'] * 1e3:.1f} | {seconds * 1e3:.1f}"
        print(f"| {case.name} | {len(case.frames)} | {likelihoods} | {times} | {remarks} |", flush=True)
    speed = statistics.geometric_mean(ratios)
    print(f"\n{len(cases) - faults} of {len(cases)} pass. One fit of hmmlearn's takes {speed:.1f} times as long.")
    idle = min(cpu_seconds([str(args.senone.resolve()), "--version"], args.tables) for _ in range(5))
    print(f"Starting the process takes {idle * 1e3:.1f} ms.")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
