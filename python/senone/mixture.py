"""A Gaussian mixture with the arguments, methods and attributes of scikit-learn's.

In place of `from sklearn.mixture import GaussianMixture`, write `from senone.mixture import GaussianMixture`. Beyond
scikit-learn, NaN in `X` is a missing value, and `covariance_type` may be "semitied" or "rotation". Random numbers are
not scikit-learn's, so a seed gives other samples and other starts.
"""

from __future__ import annotations

import logging
import warnings
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native
from ._arguments import Floats, Integers, given, one_of, packed, rows, shaped, whole
from ._estimator import (
    STRUCTURED,
    ConvergenceWarning,
    CovarianceType,
    Estimator,
    RandomState,
    amount,
    as_in_sklearn,
    covariance_design,
    covariance_shape,
    seed_from,
)

__all__ = ["GaussianMixture"]

_log = logging.getLogger("senone.mixture")
_ATTRIBUTES = {"weights": "weights_", "means": "means_", "covariances": "covariances_"}
_INITS = {
    "kmeans": "KMeansPlusPlus",
    "k-means++": "KMeansPlusPlus",
    "random": "RandomPartition",
    "random_from_data": "RandomFrames",
}


def _column_names(X: object) -> list[str] | None:
    names = list(getattr(X, "columns", ()))
    return names if names and all(isinstance(name, str) for name in names) else None


def _has_gaps(frames: Floats) -> bool:
    return bool(np.isnan(frames.min()))


def _as_sequence(frames: Floats) -> _native.Data:
    return frames, np.array([len(frames)], np.uintp)


class GaussianMixture(Estimator):
    """A mixture of Gaussians, fitted by EM.

    Args:
        n_components: The number of Gaussians.
        covariance_type: "full", "tied", "diag" or "spherical". "semitied" is diagonal after a transform that
            components share, and "rotation" diagonal along the axes of the data. Both are shown as full matrices.
        tol: Stop when an update gains less log-likelihood a row.
        reg_covar: Added to every variance.
        max_iter: The most updates.
        n_init: The starts to try, of which the best result is kept.
        init_params: "kmeans" and "k-means++" both start from k-means++ and a few steps of k-means. "random_from_data"
            takes one step from rows drawn evenly, and "random" one from rows dealt to the components at random.
        weights_init, means_init, precisions_init: Where to start, in the shapes of the attributes.
        random_state: The seed of the starts, and of `sample`.
        warm_start: Whether a second fit goes on from the first.
        verbose, verbose_interval: Whether to print the fit that is kept, and every how many iterations.
        n_classes: With "semitied", the most transforms. Default: one.

    Attributes:
        weights_, means_, covariances_: The parameters. They may be set.
        precisions_, precisions_cholesky_: The inverse covariances, and upper triangular U with precision = U @ U.T.
        converged_, n_iter_: How the fit ended, and after how many iterations.
        lower_bound_, lower_bounds_: The mean log-likelihood in its last iteration, and in each.
        n_features_in_, feature_names_in_: The number of columns and, if they had any, their names.
    """

    weights_: Floats
    means_: Floats
    covariances_: Floats
    feature_names_in_: NDArray[np.object_]

    def __init__(
        self,
        n_components: int = 1,
        *,
        covariance_type: CovarianceType = "full",
        tol: float = 1e-3,
        reg_covar: float = 1e-6,
        max_iter: int = 100,
        n_init: int = 1,
        init_params: Literal["kmeans", "k-means++", "random", "random_from_data"] = "kmeans",
        weights_init: ArrayLike | None = None,
        means_init: ArrayLike | None = None,
        precisions_init: ArrayLike | None = None,
        random_state: RandomState = None,
        warm_start: bool = False,
        verbose: int = 0,
        verbose_interval: int = 10,
        n_classes: int | None = None,
    ) -> None:
        self.n_components = n_components
        self.covariance_type = covariance_type
        self.tol = tol
        self.reg_covar = reg_covar
        self.max_iter = max_iter
        self.n_init = n_init
        self.init_params = init_params
        self.weights_init = weights_init
        self.means_init = means_init
        self.precisions_init = precisions_init
        self.random_state = random_state
        self.warm_start = warm_start
        self.verbose = verbose
        self.verbose_interval = verbose_interval
        self.n_classes = n_classes

    # Between attributes and the libraries.

    def _shapes(self, dim: int) -> dict[str, tuple[int, ...]]:
        count = whole("n_components", self.n_components, 1)
        covariances = covariance_shape(self.covariance_type, (count,), dim)
        return {"weights": (count,), "means": (count, dim), "covariances": covariances}

    def _parameters(self) -> dict[str, Floats]:
        shapes = self._shapes(np.atleast_1d(self._fitted("means_")).shape[-1])
        return {name: shaped(it, self._fitted(it), shapes[name]) for name, it in _ATTRIBUTES.items()}

    def _scored_as(self) -> str:
        design = covariance_design(self.covariance_type, self.n_classes)
        return "full" if self.covariance_type in STRUCTURED else str(design["covariance"])

    def _mixture(self, parameters: dict[str, Floats]) -> _native.Mixture:
        means = parameters["means"].reshape(len(parameters["weights"]), -1)
        return _native.Mixture(self._scored_as(), parameters["weights"], means, parameters["covariances"])

    def _one_state(self, components: int, **more: object) -> dict[str, Any]:
        """The mixture as an HMM of one state, which is how the libraries fit missing values and structure."""
        design = covariance_design(self.covariance_type, self.n_classes)
        return given(family="gaussian", states=1, mixtures=components, **design, **more)

    def _with_gaps(self, frames: Floats) -> tuple[Floats, Floats]:
        """Log-densities and posteriors, from an HMM with a state for each component and no memory."""
        parameters = self._parameters()
        weights = parameters.pop("weights")
        chain = {"start": weights, "transitions": np.tile(weights, (len(weights), 1))}
        shape = {"family": "gaussian", "states": len(weights), "covariance": self._scored_as()}
        return _native.Hmm(shape, parameters | chain).filter(_as_sequence(frames))

    def __sklearn_is_fitted__(self) -> bool:
        return all(attribute in vars(self) for attribute in _ATTRIBUTES.values())

    # Fitting.

    def _train(
        self, frames: Floats, components: int, start: dict[str, Floats] | None, **changes: Any
    ) -> _native.Fitted:
        steps = {"max_iterations": whole("max_iter", self.max_iter, 0), "tolerance": amount("tol", self.tol)}
        starts: dict[str, Any] = {"restarts": whole("n_init", self.n_init, 1), "seed": changes.pop("seed", 0)}
        starts["init"] = _INITS[self.init_params]
        steps |= changes
        update = {"added_variance": amount("reg_covar", self.reg_covar)}
        if self.covariance_type in STRUCTURED or _has_gaps(frames):
            shape = self._one_state(components, **starts)
            fitted = _native.fit_hmm(_as_sequence(frames), shape, start or {}, steps, update, {})
            fitted["parameters"].setdefault("weights", np.ones(1))
            return fitted
        options = steps | starts | {"covariance": self._scored_as(), "update": update}
        return _native.fit_mixture(frames, components, None if start is None else self._mixture(start), options)

    def _given_start(self, dim: int) -> dict[str, Floats]:
        shapes = self._shapes(dim)
        start = {}
        if self.weights_init is not None:
            start["weights"] = shaped("weights_init", self.weights_init, shapes["weights"])
        if self.means_init is not None:
            start["means"] = shaped("means_init", self.means_init, shapes["means"])
        if self.precisions_init is not None:
            start["covariances"] = self._inverse(shaped("precisions_init", self.precisions_init, shapes["covariances"]))
        return start

    def _inverse(self, values: Floats) -> Floats:
        if self.covariance_type not in ("spherical", "diag"):
            return packed(np.linalg.inv(values), np.float64)
        if not np.all(values > 0):
            raise ValueError("precisions must be positive")
        return 1 / values

    def _around(self, frames: Floats, means: Floats) -> dict[str, Floats]:
        """A start with these means, equal weights, and the covariance of all the data."""
        shapes = self._shapes(frames.shape[1])
        pooled = self._train(frames, 1, None, max_iterations=1)["parameters"]["covariances"]
        covariances = np.resize(pooled, shapes["covariances"])
        return {"weights": np.full(len(means), 1 / len(means)), "means": means, "covariances": covariances}

    def _fit_from(self, frames: Floats, start: dict[str, Floats]) -> _native.Fitted:
        """Fits from a start of which any part may be missing."""
        count = self.n_components
        seed = seed_from(self.random_state)
        if len(start) == len(_ATTRIBUTES):
            fitted = self._train(frames, count, start)
            # scikit-learn makes one more update once it has converged, which shows where both have the same start.
            if len(fitted["history"]) <= self.max_iter and self.covariance_type not in STRUCTURED:
                parameters = {name: fitted["parameters"][name] for name in _ATTRIBUTES}
                fitted["parameters"] = self._train(frames, count, parameters, max_iterations=1)["parameters"]
            return fitted
        if "means" in start:
            return self._train(frames, count, self._around(frames, start["means"]) | start)
        if start:
            clustered = self._train(frames, count, None, max_iterations=0, seed=seed)["parameters"]
            return self._train(frames, count, {name: clustered[name] for name in _ATTRIBUTES} | start)
        return self._train(frames, count, None, seed=seed)

    def fit(self, X: ArrayLike, y: object = None) -> GaussianMixture:
        """Estimates the parameters from the rows of `X`, and returns the mixture. `y` is not used."""
        one_of("init_params", self.init_params, _INITS)
        is_warm = self.warm_start and hasattr(self, "converged_")
        frames = self._frames(X) if is_warm else rows("X", X)
        shapes = self._shapes(frames.shape[1])
        if len(frames) < max(self.n_components, 2):
            raise ValueError(f"Expected n_samples >= {max(self.n_components, 2)}, but got n_samples = {len(frames)}")
        fitted = self._fit_from(frames, self._parameters() if is_warm else self._given_start(frames.shape[1]))

        for name, attribute in _ATTRIBUTES.items():
            setattr(self, attribute, fitted["parameters"][name].reshape(shapes[name]))
        self.precisions_ = self._inverse(self.covariances_)
        if self.covariance_type in ("spherical", "diag"):
            self.precisions_cholesky_ = np.sqrt(self.precisions_)
        else:
            self.precisions_cholesky_ = np.triu(np.linalg.inv(np.linalg.cholesky(self.covariances_)).swapaxes(-1, -2))
        self.converged_ = fitted["converged"]
        self.lower_bounds_ = [total / len(frames) for total in fitted["history"][: self.max_iter]]
        self.lower_bound_ = self.lower_bounds_[-1] if self.lower_bounds_ else -np.inf
        self.n_iter_ = len(self.lower_bounds_)
        self.n_features_in_ = frames.shape[1]
        vars(self).pop("feature_names_in_", None)
        if names := _column_names(X):
            self.feature_names_in_ = np.array(names, object)
        self._tell(fitted["notes"])
        return self

    def _tell(self, notes: list[str]) -> None:
        if self.verbose:
            interval = whole("verbose_interval", self.verbose_interval, 1)
            for iteration in range(interval, self.n_iter_ + 1, interval):
                print(f"Iteration {iteration}: lower bound {self.lower_bounds_[iteration - 1]:.5f}")
            print(f"{'Converged' if self.converged_ else 'Did not converge'}: lower bound {self.lower_bound_:.5f}")
        for note in notes:
            _log.warning("%s", note)
        if not self.converged_ and self.max_iter > 0:
            message = f"EM did not converge in {self.max_iter} iterations; raise max_iter or tol"
            warnings.warn(message, as_in_sklearn(ConvergenceWarning), stacklevel=3)

    def fit_predict(self, X: ArrayLike, y: object = None) -> Integers:
        """Fits, and returns the component of each row."""
        return self.fit(X).predict(X)

    # Inference.

    def _frames(self, X: ArrayLike) -> Floats:
        expected = np.atleast_1d(self._fitted("means_")).shape[-1]
        names = _column_names(X)
        if names and names != list(getattr(self, "feature_names_in_", names)):
            raise ValueError(f"The feature names should match those of fit, in order: {list(self.feature_names_in_)}")
        frames = rows("X", X)
        if frames.shape[1] != expected:
            raise ValueError(
                f"X has {frames.shape[1]} features, but GaussianMixture is expecting {expected} features as input"
            )
        return frames

    def score_samples(self, X: ArrayLike) -> Floats:
        """The log-density of each row."""
        frames = self._frames(X)
        return (
            self._with_gaps(frames)[0] if _has_gaps(frames) else self._mixture(self._parameters()).log_densities(frames)
        )

    def score(self, X: ArrayLike, y: object = None) -> float:
        """The mean log-density of the rows."""
        return float(self.score_samples(X).mean())

    def predict_proba(self, X: ArrayLike) -> Floats:
        """The probability of each component, for each row."""
        frames = self._frames(X)
        return self._with_gaps(frames)[1] if _has_gaps(frames) else self._mixture(self._parameters()).posteriors(frames)

    def predict(self, X: ArrayLike) -> Integers:
        """The most probable component of each row."""
        frames = self._frames(X)
        if _has_gaps(frames):
            return packed(self._with_gaps(frames)[1].argmax(axis=1), np.int64)
        return self._mixture(self._parameters()).predict(frames)

    def sample(self, n_samples: int = 1) -> tuple[Floats, Integers]:
        """Draws rows, and returns them with their components, by which they are sorted."""
        mixture = self._mixture(self._parameters())
        frames, labels = mixture.sample(whole("n_samples", n_samples, 1), seed_from(self.random_state))
        order = labels.argsort(kind="stable")
        return frames[order], labels[order]

    def _n_parameters(self) -> int:
        return _native.count_parameters(self._one_state(self.n_components), np.shape(self.means_)[-1])

    def _criteria(self, X: ArrayLike) -> tuple[float, float]:
        densities = self.score_samples(X)
        return _native.criteria(densities.sum(), self._n_parameters(), len(densities))

    def aic(self, X: ArrayLike) -> float:
        """Akaike's information criterion. Lower is better."""
        return self._criteria(X)[0]

    def bic(self, X: ArrayLike) -> float:
        """The Bayesian information criterion. Lower is better."""
        return self._criteria(X)[1]
