"""senone.mixture, with scikit-learn as the reference."""

import inspect
import pickle
from typing import Any

import numpy as np
import pandas
import pytest
import sklearn.mixture
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import adjusted_rand_score
from sklearn.model_selection import GridSearchCV

from senone.mixture import GaussianMixture

RNG = np.random.default_rng(0)
LABELS = RNG.integers(3, size=900)
CENTRES = np.array([[0.0, 0.0], [5.0, 1.0], [-1.0, 5.0]])
X = CENTRES[LABELS] + RNG.normal(size=(900, 2)) @ [[1, 0.6], [0, 0.6]]
PRECISIONS = {"spherical": np.ones(3), "diag": np.ones((3, 2)), "tied": np.eye(2), "full": np.array([np.eye(2)] * 3)}


def test_the_arguments_are_scikit_learns() -> None:
    ours, theirs = (inspect.signature(it).parameters for it in (GaussianMixture, sklearn.mixture.GaussianMixture))
    assert all((ours[name].kind, ours[name].default) == (it.kind, it.default) for name, it in theirs.items())


@pytest.mark.parametrize("reg_covar", [1e-6, 0.3])
@pytest.mark.parametrize("kind", PRECISIONS)
def test_from_one_start_everything_is_scikit_learns(kind: Any, reg_covar: float) -> None:
    start: dict[str, Any] = {"weights_init": [0.2, 0.3, 0.5], "means_init": CENTRES + 1}
    ours, theirs = (
        it(3, covariance_type=kind, reg_covar=reg_covar, precisions_init=PRECISIONS[kind], **start).fit(X)
        for it in (GaussianMixture, sklearn.mixture.GaussianMixture)
    )
    for attribute in [name for name in vars(theirs) if name.endswith("_")]:
        assert_allclose(getattr(ours, attribute), getattr(theirs, attribute), rtol=1e-4, atol=1e-4, err_msg=attribute)
    for method in ("predict", "predict_proba", "score", "score_samples", "aic", "bic"):
        assert_allclose(getattr(ours, method)(X), getattr(theirs, method)(X), rtol=1e-4, atol=1e-4, err_msg=method)
    drawn, labels = ours.sample(20000)
    assert np.all(np.diff(labels) >= 0)
    assert_allclose([drawn[labels == k].mean(axis=0) for k in range(3)], ours.means_, atol=0.06)


@pytest.mark.parametrize(
    "arguments",
    [
        *({"init_params": it, "n_init": 5} for it in ("kmeans", "k-means++", "random_from_data")),
        {"init_params": "random", "tol": 1e-7, "max_iter": 2000, "n_init": 5},
        {"means_init": CENTRES},
        {"weights_init": [0.3, 0.3, 0.4]},
        {"precisions_init": PRECISIONS["full"]},
        {"covariance_type": "semitied"},
        {"covariance_type": "rotation"},
    ],
)
def test_every_start_finds_the_clusters(arguments: dict[str, Any]) -> None:
    mixture = GaussianMixture(3, random_state=0, **arguments)
    assert adjusted_rand_score(mixture.fit_predict(X), LABELS) > 0.9
    assert pickle.loads(pickle.dumps(mixture)).score(X) == mixture.score(X)


def test_a_warm_start_goes_on() -> None:
    arguments: dict[str, Any] = {"n_components": 3, "tol": 0, "random_state": 0}
    with pytest.warns(ConvergenceWarning):
        in_steps = GaussianMixture(max_iter=2, warm_start=True, **arguments).fit(X).fit(X)
    with pytest.warns(ConvergenceWarning):
        at_once = GaussianMixture(max_iter=4, **arguments).fit(X)
    assert_allclose(in_steps.means_, at_once.means_, atol=1e-5)


def test_missing_values_are_marginalised() -> None:
    gappy = np.where(RNG.random(X.shape) < 0.1, np.nan, X)
    mixture = GaussianMixture(3, random_state=0).fit(gappy)
    assert_allclose(mixture.means_[np.argsort(mixture.means_[:, 0])], CENTRES[[2, 0, 1]], atol=0.2)
    variances = mixture.covariances_[:, 0, 0]
    joint = (
        mixture.weights_ * np.exp(-((2 - mixture.means_[:, 0]) ** 2) / 2 / variances) / np.sqrt(2 * np.pi * variances)
    )
    assert_allclose(mixture.score_samples([[2, np.nan]] * 2), np.log(joint.sum()), rtol=1e-6)
    assert_allclose(mixture.predict_proba([[2, np.nan]])[0], joint / joint.sum(), atol=1e-6)


def test_model_selection_on_a_data_frame() -> None:
    frame = pandas.DataFrame(X, columns=["height", "weight"])
    grid = {"n_components": [1, 2, 3, 4], "covariance_type": ["diag", "tied", "full"]}
    search = GridSearchCV(GaussianMixture(random_state=0), grid, scoring=lambda it, X: -it.bic(X), error_score="raise")
    assert search.fit(frame).best_params_ == {"n_components": 3, "covariance_type": "tied"}
    assert_array_equal(search.best_estimator_.feature_names_in_, ["height", "weight"])
    with pytest.raises(ValueError, match="feature names"):
        search.predict(frame[["weight", "height"]])


def test_bad_input_raises() -> None:
    for data in [X[:, 0], X[:0], X[:2], X + np.inf, X * np.nan, X.astype(str)]:
        with pytest.raises(ValueError):
            GaussianMixture(3).fit(data)
    bad: list[dict[str, Any]] = [{"covariance_type": "round"}, {"init_params": "x"}, {"tol": -1}, {"reg_covar": -1}]
    bad += [{"max_iter": -1}, {"n_init": 0}, {"means_init": X}, {"weights_init": [1, 1, 1]}, {"n_classes": 2}]
    for arguments in [*bad, {"precisions_init": -PRECISIONS["full"]}, {"precisions_init": 0 * PRECISIONS["full"]}]:
        with pytest.raises(ValueError):
            GaussianMixture(3, **arguments).fit(X)
    with pytest.raises(ValueError, match="features"):
        GaussianMixture(3).fit(X).predict(X[:, :1])
