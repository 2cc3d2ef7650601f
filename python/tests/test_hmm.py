"""senone.hmm, with hmmlearn and enumeration as the references."""

import inspect
import itertools
import pickle
from typing import Any

import hmmlearn.hmm
import numpy as np
import pandas
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from senone import hmm

RNG = np.random.default_rng(0)
STATES = np.repeat(RNG.integers(3, size=60), 10)
LENGTHS = [250, 1, 349]
CENTRES = np.array([[0.0, 0.0], [3.0, 1.0], [-1.0, 4.0]])
REALS = CENTRES[STATES] + RNG.normal(size=(600, 2)) @ [[1, 0.4], [0, 0.8]]
TABLE = np.array([[0.71, 0.13, 0.09, 0.07], [0.11, 0.61, 0.23, 0.05], [0.06, 0.08, 0.19, 0.67]])
RATES = np.array([[1.0, 9.0], [4.0, 4.0], [12.0, 2.0]])
CHAIN = {"startprob_": np.array([0.5, 0.3, 0.2]), "transmat_": 0.7 * np.eye(3) + 0.3 * RNG.dirichlet([9] * 3, 3)}
SPREADS = {"spherical": np.ones(3), "diag": np.ones((3, 2)), "tied": np.eye(2), "full": np.tile(np.eye(2), (3, 1, 1))}
# A prior lets the likelihood fall, at which hmmlearn would stop.
PRIORS: dict[str, Any] = {"tol": -np.inf, "startprob_prior": 2.0, "transmat_prior": 1 + 3 * np.eye(3)}
GAUSSIAN_PRIORS = PRIORS | {"means_prior": 1.0, "means_weight": 5.0, "covars_prior": 0.5, "covars_weight": 6.0}

# The class, its arguments, the data and the starting parameters.
Case = tuple[str, dict[str, Any], Any, dict[str, Any]]
CASES: list[Case] = [
    *(
        ("GaussianHMM", {"covariance_type": kind, **more}, REALS, {"means_": CENTRES + 0.5, "covars_": spread})
        for kind, spread in SPREADS.items()
        for more in list[dict[str, Any]]([{}, GAUSSIAN_PRIORS, {"params": "tm"}])
    ),
    *(
        ("CategoricalHMM", more, RNG.multinomial(1, TABLE[STATES]).argmax(1)[:, None], {"emissionprob_": TABLE})
        for more in list[dict[str, Any]]([{}, PRIORS | {"emissionprob_prior": 3.0}, {"params": "st"}])
    ),
    ("MultinomialHMM", {"n_trials": 5}, RNG.multinomial(5, TABLE[STATES]), {"emissionprob_": TABLE}),
    ("PoissonHMM", {}, RNG.poisson(RATES[STATES]), {"lambdas_": RATES + 1}),
]
NAMES = ["GaussianHMM", "GMMHMM", "CategoricalHMM", "MultinomialHMM", "PoissonHMM"]
DATA = {name: data for name, _, data, _ in CASES} | {"GMMHMM": REALS}


def both(case: Case, **more: Any) -> list[Any]:
    name, arguments, _, parameters = case
    models = [getattr(module, name)(3, init_params="", **arguments, **more) for module in (hmm, hmmlearn.hmm)]
    for model, (attribute, value) in itertools.product(models, (CHAIN | parameters).items()):
        setattr(model, attribute, value.copy())
    return models


def mixtures(kind: str) -> Case:
    spread = {"spherical": np.ones((3, 2)), "diag": np.ones((3, 2, 2)), "tied": SPREADS["full"]}
    parameters = {"weights_": np.full((3, 2), 0.5), "means_": CENTRES[:, None] + [[-0.5], [0.5]]}
    parameters["covars_"] = spread.get(kind, np.tile(np.eye(2), (3, 2, 1, 1)))
    return "GMMHMM", {"n_mix": 2, "covariance_type": kind}, REALS, parameters


@pytest.mark.parametrize("name", NAMES)
def test_the_arguments_are_hmmlearns(name: str) -> None:
    ours, theirs = (list(inspect.signature(getattr(it, name)).parameters.values()) for it in (hmm, hmmlearn.hmm))
    assert [(it.name, it.kind, it.default) for it in ours[: len(theirs)]] == [
        (it.name, it.kind, it.default) for it in theirs
    ]


@pytest.mark.parametrize("case", CASES + [mixtures(kind) for kind in SPREADS])
def test_inference_is_hmmlearns(case: Case) -> None:
    ours, theirs = both(case)
    X = case[2]
    assert ours.score(X, LENGTHS) == pytest.approx(theirs.score(X, LENGTHS), rel=1e-6)
    assert_allclose(ours.predict_proba(X, LENGTHS), theirs.predict_proba(X, LENGTHS), atol=1e-4)
    for algorithm in ("viterbi", "map"):
        found, expected = (it.decode(X, LENGTHS, algorithm) for it in (ours, theirs))
        assert found[0] == pytest.approx(expected[0], rel=1e-5)
        assert_array_equal(found[1], expected[1])
    assert_allclose(ours.get_stationary_distribution(), theirs.get_stationary_distribution())
    if case[0] != "GMMHMM":
        assert_allclose([ours.aic(X), ours.bic(X)], [theirs.aic(X), theirs.bic(X)], rtol=1e-6)
    drawn, expected = ours.sample(5), theirs.sample(5)
    assert [(it.shape, it.dtype) for it in drawn] == [(it.shape, it.dtype) for it in expected]


@pytest.mark.parametrize("n_iter", [2, 30])
@pytest.mark.parametrize("case", CASES)
def test_training_from_one_start_is_hmmlearns(case: Case, n_iter: int) -> None:
    ours, theirs = (model.fit(case[2], LENGTHS) for model in both(case, n_iter=n_iter))
    assert_allclose(ours.monitor_.history, theirs.monitor_.history, rtol=1e-5)
    assert ours.monitor_.converged
    for attribute in CHAIN | case[3]:
        expected = getattr(theirs, attribute)
        if attribute == "covars_" and ours.covariance_type == "spherical":
            # hmmlearn repeats each state's matrix for every column, once it has trained them.
            expected = expected[:: len(expected) // 3]
        assert_allclose(getattr(ours, attribute), expected, rtol=1e-4, atol=1e-4, strict=True)


@pytest.mark.parametrize("priors", [False, True])
@pytest.mark.parametrize("kind", SPREADS)
def test_mixtures_update_as_hmmlearns_where_their_means_stay(kind: str, priors: bool) -> None:
    scatter = 2.0 if kind in ("diag", "spherical") else 2 * np.eye(2)
    arguments = {"weights_prior": 3.0, "covars_prior": scatter, "covars_weight": 4.0} if priors else {}
    for params, attributes in [("stcw", ["covars_", "weights_", "transmat_"]), ("m", ["means_"])]:
        ours, theirs = (it.fit(REALS, LENGTHS) for it in both(mixtures(kind), n_iter=3, params=params, **arguments))
        for attribute in attributes:
            assert_allclose(getattr(ours, attribute), getattr(theirs, attribute), rtol=1e-3, atol=1e-4, strict=True)


@pytest.mark.parametrize("name", NAMES)
def test_a_default_fit_finds_the_states_and_keeps_the_conventions(name: str) -> None:
    X = DATA[name]
    model = getattr(hmm, name)(3, n_iter=50, random_state=0)
    with pytest.raises(NotFittedError):
        model.predict(X)
    states = model.fit(X).predict(X)
    assert max(np.mean(np.array(order)[states] == STATES) for order in itertools.permutations(range(3))) > 0.8
    assert_array_equal(clone(model).fit(pandas.DataFrame(X)).predict(X.tolist()), states)
    assert pickle.loads(pickle.dumps(model)).score(X) == model.score(X)
    assert model.sample(7, currstate=2)[1][0] == 2


def test_model_selection_and_pipelines() -> None:
    search = GridSearchCV(hmm.GaussianHMM(random_state=0), {"n_components": [1, 3]}, cv=2, error_score="raise")
    assert search.fit(REALS).best_params_ == {"n_components": 3}
    pipeline = make_pipeline(StandardScaler(), hmm.GaussianHMM(3, random_state=0)).fit(REALS)
    assert len(set(pipeline.predict(REALS))) == 3


def test_parameters_that_are_given_are_kept_and_the_rest_is_found() -> None:
    model = hmm.GaussianHMM(3, init_params="cm", params="cmt", random_state=0)
    model.startprob_ = np.array([1.0, 0.0, 0.0])
    model.transmat_ = np.array([[0.5, 0.5, 0.0], [0.0, 0.5, 0.5], [0.0, 0.0, 1.0]])
    model.fit(REALS[np.argsort(-STATES, kind="stable")])
    assert_array_equal(model.startprob_, [1, 0, 0])
    assert_array_equal(np.tril(model.transmat_, -1), 0)
    assert_allclose(model.means_, CENTRES[::-1], atol=0.3)


def test_small_values_are_not_swamped_by_default() -> None:
    large, small = (hmm.GaussianHMM(3, n_iter=50, random_state=0).fit(REALS * scale) for scale in (1, 1e-4))
    assert_allclose(small.covars_ * 1e8, large.covars_, rtol=0.02)
    padded = hmm.GaussianHMM(3, min_covar=7.0, params="stm").fit(REALS)
    assert_allclose(np.diag(padded.covars_[0]), REALS.var(axis=0, ddof=1) + 7, rtol=1e-6)


def test_filtering_and_missing_values_follow_their_definitions() -> None:
    ours, theirs = both(CASES[3])
    expected = [theirs.predict_proba(REALS[: end + 1])[-1] for end in range(30)]
    assert_allclose(ours.filter(REALS[:30]), expected, atol=1e-6)

    without_second = np.column_stack([REALS[:, 0], np.full(600, np.nan)])
    theirs.means_, theirs.covars_ = theirs.means_[:, :1], np.ones((3, 1))
    assert ours.score(without_second) == pytest.approx(theirs.score(REALS[:, :1]), rel=1e-6)
    nullable = pandas.DataFrame(without_second).astype("Float64")
    assert ours.score(nullable) == ours.score(np.ma.masked_invalid(without_second)) == ours.score(without_second)


def test_viterbi_training_averages_the_frames_of_the_best_path() -> None:
    start, _ = both(CASES[3])
    path = start.predict(REALS)
    trained = start.set_params(method="viterbi", n_iter=1).fit(REALS)
    assert_allclose(trained.means_, [REALS[path == state].mean(axis=0) for state in range(3)], atol=1e-5)


@pytest.mark.parametrize("kind", ["semitied", "rotation"])
def test_structured_covariances_fit_better_than_diagonal_ones(kind: Any) -> None:
    diagonal, structured = (hmm.GaussianHMM(3, it, n_iter=50, random_state=0).fit(REALS) for it in ("diag", kind))
    assert structured.score(REALS) > diagonal.score(REALS) + 30
    assert structured.covars_.shape == (3, 2, 2)
    assert hmm.GMMHMM(2, 2, covariance_type=kind).fit(REALS).covars_.shape == (2, 2, 2, 2)


def test_a_monitor_of_ones_own_stops_the_fit() -> None:
    class Thrice(hmm.ConvergenceMonitor):
        @property
        def converged(self) -> bool:
            return self.iter == 3

    ours, theirs = both(CASES[3], n_iter=3, tol=-1)
    ours.n_iter, ours.monitor_ = 50, Thrice(0, 50, False)
    assert_allclose(ours.fit(REALS).means_, theirs.fit(REALS).means_, atol=1e-4)


def test_an_impossible_sequence_has_no_probability() -> None:
    model = hmm.CategoricalHMM(1)
    model.startprob_, model.transmat_, model.emissionprob_ = np.ones(1), np.ones((1, 1)), np.array([[1.0, 0.0]])
    assert model.score([[0], [1]]) == -np.inf


@pytest.mark.parametrize("name", NAMES)
def test_bad_input_raises(name: str) -> None:
    X = DATA[name]
    kind = getattr(hmm, name)
    bad_data = [X[:, 0], X[:0], X[None], X + np.inf, X * np.nan, X.astype(str), X + 1j, None, [[1], [1, 2]]]
    for data in bad_data + ([] if X is REALS else [X - 1, X + 0.5]):
        with pytest.raises(ValueError):
            kind(2).fit(data)
    for lengths in [[599], [601, -1], [0.5, 599.5], 600, []]:
        with pytest.raises(ValueError, match="lengths"):
            kind(2).fit(X, lengths)
    for argument, value in [
        *(("n_components", it) for it in (0, -1, 2.5, 10**6, None)),
        *[("n_iter", -1), ("tol", np.nan), ("algorithm", "best"), ("implementation", "fast"), ("method", "guess")],
        *[("random_state", "x"), ("n_init", 0), ("transmat_prior", [1, 2, 3]), ("startprob_prior", np.nan)],
    ]:
        with pytest.raises(ValueError):
            kind(**{"n_components": 2, argument: value}).fit(X)
    with pytest.raises(TypeError):
        kind(colour="blue")
    with pytest.raises(TypeError, match="_do_mstep"):
        type("Custom", (kind,), {"_do_mstep": print})

    model = kind(2).fit(X)
    with pytest.raises(ValueError):
        model.score(X + 99 if name == "CategoricalHMM" else np.hstack([X, X]))
    for transitions in [np.eye(3), np.ones((2, 2)), np.full((2, 2), np.nan)]:
        model.transmat_ = transitions
        with pytest.raises(ValueError, match="trans"):
            model.score(X)
