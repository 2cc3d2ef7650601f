"""Models of real numbers."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._arguments import Floats, numbers, packed, whole
from .._estimator import STRUCTURED, CovarianceType, RandomState, amount, covariance_design, covariance_shape
from ._base import CHAIN, Algorithm, BaseHMM, Implementation, Method, Named, Part, prior

_MEANS = Part("m", "means_", "means")


class _Default(float):
    """A default of hmmlearn's that is in the units of the data, and so would swamp data of a small scale."""


_MIN_COVAR = _Default(1e-3)
_COVARS_PRIOR = _Default(1e-2)


class _Gaussians(BaseHMM):
    _family = "gaussian"
    covariance_type: CovarianceType
    min_covar: float
    means_prior: ArrayLike
    means_weight: ArrayLike
    n_classes: int | None
    means_: Floats

    def _design(self) -> dict[str, Any]:
        return covariance_design(self.covariance_type, self.n_classes)

    def _takes_up_where_it_stopped(self) -> bool:
        return self.covariance_type not in STRUCTURED

    def _start(self, frames: Floats, start: Named) -> Named:
        if isinstance(self.min_covar, _Default) or "covariances" in start:
            return start
        dim = frames.shape[1]
        pooled = np.cov(frames[np.isfinite(frames).all(axis=1)].T).reshape(dim, dim)
        pooled += amount("min_covar", self.min_covar) * np.eye(dim)
        each = {"spherical": np.diag(pooled).mean(), "diag": np.diag(pooled)}.get(self.covariance_type, pooled)
        return start | {"covariances": np.resize(each, self._emission_shapes(dim)["covariances"])}


def _per_covariance(name: str, values: Floats) -> Floats:
    """One value for each row of `values`, whose columns must agree."""
    if np.any(values != values[..., :1]):
        raise ValueError(f"a {name} that differs between the columns of X is not supported")
    return packed(values[..., 0], np.float64)


class GaussianHMM(_Gaussians):
    """Each state emits a Gaussian.

    Args:
        covariance_type: "spherical", "diag", "full", or "tied" for one matrix in all states. "semitied" is diagonal
            after a transform that states share, and "rotation" diagonal along each state's own axes.
        min_covar: If it is given, covariances start as the data's with this added to the diagonal, as in hmmlearn. In
            any case, no variance falls under the data's own resolution.
        means_prior, means_weight: A mean that counts as so many frames.
        covars_prior, covars_weight: An inverse-gamma or inverse-Wishart prior. The default applies only where training
            starts from given means and covariances.
        n_classes: With "semitied", the most transforms. Default: one.

    The other arguments are those of `BaseHMM`.

    Attributes:
        means_: A row for each state. Its letter is "m".
        covars_: A matrix for each state. It is set in the shape of its type: a number for each state, a row for each,
            one tied matrix, or else a matrix for each. Its letter is "c".
    """

    _parts = (*CHAIN, _MEANS, Part("c", "_covars_", "covariances"))
    covars_prior: ArrayLike
    covars_weight: float

    def __init__(
        self,
        n_components: int = 1,
        covariance_type: CovarianceType = "diag",
        min_covar: float = _MIN_COVAR,
        startprob_prior: ArrayLike = 1.0,
        transmat_prior: ArrayLike = 1.0,
        means_prior: ArrayLike = 0,
        means_weight: ArrayLike = 0,
        covars_prior: ArrayLike = _COVARS_PRIOR,
        covars_weight: float = 1,
        algorithm: Algorithm = "viterbi",
        random_state: RandomState = None,
        n_iter: int = 10,
        tol: float = 1e-2,
        verbose: bool = False,
        params: str = "stmc",
        init_params: str = "stmc",
        implementation: Implementation = "log",
        *,
        method: Method = "baum-welch",
        n_init: int | None = None,
        n_classes: int | None = None,
    ) -> None:
        self._store(locals())

    @property
    def covars_(self) -> Floats:
        """A full matrix for each state."""
        covars: Floats = self._fitted("_covars_")
        if self.covariance_type == "tied":
            return np.tile(covars, (self.n_components, 1, 1))
        if self.covariance_type == "spherical":
            covars = np.outer(covars, np.ones(np.shape(self._fitted("means_"))[-1]))
        return covars[:, :, None] * np.eye(covars.shape[1]) if covars.ndim == 2 else covars

    @covars_.setter
    def covars_(self, covars: ArrayLike) -> None:
        self._design()
        values = numbers("covars_", covars).copy()
        if self.covariance_type == "spherical" and values.ndim > 1 and values.size:
            values = _per_covariance("spherical variance", values.reshape(len(values), -1))
        dim = values.shape[-1] if values.ndim else 1
        shape = covariance_shape(self.covariance_type, (self.n_components,), dim)
        if values.shape != shape:
            raise ValueError(f"{self.covariance_type!r} covars_ must have a shape like {shape}, not {values.shape}")
        self._covars_ = values

    def _emission_shapes(self, dim: int) -> dict[str, tuple[int, ...]]:
        states = self.n_components
        return {"means": (states, dim), "covariances": covariance_shape(self.covariance_type, (states,), dim)}

    def _emission_priors(self, dim: int, start: Named) -> Named:
        shapes = self._emission_shapes(dim)
        is_diagonal = self.covariance_type in ("spherical", "diag")
        is_continued = {"means", "covariances"} <= start.keys() and self.covariance_type not in STRUCTURED
        has_scatter = is_continued or not isinstance(self.covars_prior, _Default)
        scatter = prior(
            "covars_prior", self.covars_prior if has_scatter else 0, shapes["means" if is_diagonal else "covariances"]
        )
        return {
            "means": prior("means_prior", self.means_prior, shapes["means"]),
            "mean_frames": _per_covariance("means_weight", prior("means_weight", self.means_weight, shapes["means"])),
            "scatter": scatter.mean(axis=1) if self.covariance_type == "spherical" else scatter,
            "scatter_frames": np.maximum(
                prior("covars_weight", self.covars_weight, (1,)) - (1 if is_diagonal else dim), 0
            ),
        }


class GMMHMM(_Gaussians):
    """Each state emits a mixture of Gaussians.

    Args:
        n_mix: The Gaussians in each state.
        weights_prior: A Dirichlet prior, as a number or an array. 1 is none.
        covariance_type: As for `GaussianHMM`, but "tied" is one matrix in each state.
        covars_prior, covars_weight: As in hmmlearn: the shape and the scale of an inverse gamma for "spherical" and
            "diag", and otherwise the scale and the degrees of freedom of an inverse Wishart. Default: none.

    The other arguments are those of `GaussianHMM`.

    Attributes:
        weights_: Of shape (n_components, n_mix). Its letter is "w".
        means_: Of shape (n_components, n_mix, n_features). Its letter is "m".
        covars_: For each Gaussian a number, a row or a matrix; if tied, a matrix for each state. Its letter is "c".
    """

    _parts = (*CHAIN, _MEANS, Part("c", "covars_", "covariances"), Part("w", "weights_", "weights"))
    n_mix: int
    weights_prior: ArrayLike
    covars_prior: ArrayLike | None
    covars_weight: ArrayLike | None
    weights_: Floats
    covars_: Floats

    def __init__(
        self,
        n_components: int = 1,
        n_mix: int = 1,
        min_covar: float = _MIN_COVAR,
        startprob_prior: ArrayLike = 1.0,
        transmat_prior: ArrayLike = 1.0,
        weights_prior: ArrayLike = 1.0,
        means_prior: ArrayLike = 0.0,
        means_weight: ArrayLike = 0.0,
        covars_prior: ArrayLike | None = None,
        covars_weight: ArrayLike | None = None,
        algorithm: Algorithm = "viterbi",
        covariance_type: CovarianceType = "diag",
        random_state: RandomState = None,
        n_iter: int = 10,
        tol: float = 1e-2,
        verbose: bool = False,
        params: str = "stmcw",
        init_params: str = "stmcw",
        implementation: Implementation = "log",
        *,
        method: Method = "baum-welch",
        n_init: int | None = None,
        n_classes: int | None = None,
    ) -> None:
        self._store(locals())

    def _design(self) -> dict[str, Any]:
        design = super()._design() | {"mixtures": whole("n_mix", self.n_mix, 1)}
        # The libraries tie single Gaussians across the states, and hmmlearn does not.
        return design | {"covariance": "full"} if self.n_mix == 1 and self.covariance_type == "tied" else design

    def _emission_shapes(self, dim: int) -> dict[str, tuple[int, ...]]:
        gaussians = (self.n_components, self.n_mix)
        covariances = covariance_shape(self.covariance_type, gaussians, dim)
        return {"weights": gaussians, "means": (*gaussians, dim), "covariances": covariances}

    def _emission_priors(self, dim: int, start: Named) -> Named:
        shapes = self._emission_shapes(dim)
        priors = {
            "weights": prior("weights_prior", self.weights_prior, shapes["weights"]) - 1,
            "means": prior("means_prior", self.means_prior, shapes["means"]),
            "mean_frames": prior("means_weight", self.means_weight, shapes["weights"]),
        }
        shape = shapes["covariances"]
        if self.covariance_type in ("spherical", "diag"):
            # A spherical variance is estimated from all the columns together.
            share = 1 / dim if self.covariance_type == "spherical" else 1
            if self.covars_weight is not None:
                priors["scatter"] = 2 * share * prior("covars_weight", self.covars_weight, shape)
            if self.covars_prior is not None:
                frames = 1 + 2 * share * (prior("covars_prior", self.covars_prior, shape) + 1)
                priors["scatter_frames"] = frames if len(shape) == 2 else _per_covariance("covars_prior", frames)
            return priors
        if self.covars_prior is not None:
            priors["scatter"] = prior("covars_prior", self.covars_prior, shape)
        if self.covars_weight is not None:
            means = self.n_mix if self.covariance_type == "tied" else 1
            priors["scatter_frames"] = prior("covars_weight", self.covars_weight, shape[:-2]) + means + dim + 1
        return priors
