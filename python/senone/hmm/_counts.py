"""Models of symbols and of counts."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from .. import _native
from .._arguments import Floats, numbers, whole
from .._estimator import RandomState
from ._base import CHAIN, Algorithm, BaseHMM, Implementation, Method, Named, Part, prior

_PROBABILITIES = Part("e", "emissionprob_", "probabilities")


class CategoricalHMM(BaseHMM):
    """Each state emits symbols, which are whole numbers from 0 in the one column of `X`.

    Args:
        emissionprob_prior: A Dirichlet prior, as a number or an array. 1 is none.
        n_features: The number of symbols. Default: one more than the largest in `X`.

    The other arguments are those of `BaseHMM`.

    Attributes:
        emissionprob_: The probability of each symbol in each state. Its letter is "e".
    """

    _family = "discrete"
    _parts = (*CHAIN, _PROBABILITIES)
    emissionprob_prior: ArrayLike
    emissionprob_: Floats

    def __init__(
        self,
        n_components: int = 1,
        startprob_prior: ArrayLike = 1.0,
        transmat_prior: ArrayLike = 1.0,
        *,
        emissionprob_prior: ArrayLike = 1.0,
        n_features: int | None = None,
        algorithm: Algorithm = "viterbi",
        random_state: RandomState = None,
        n_iter: int = 10,
        tol: float = 1e-2,
        verbose: bool = False,
        params: str = "ste",
        init_params: str = "ste",
        implementation: Implementation = "log",
        method: Method = "baum-welch",
        n_init: int | None = None,
    ) -> None:
        self._store(locals())

    def _emission_shapes(self, dim: int) -> dict[str, tuple[int, ...]]:
        return {"probabilities": (self.n_components, dim)}

    def _emission_priors(self, dim: int, start: Named) -> Named:
        return {"probabilities": prior("emissionprob_prior", self.emissionprob_prior, (self.n_components, dim)) - 1}

    def _dim_to_fit(self, frames: Floats, kept: list[Part]) -> int:
        if self.n_features is not None:
            return whole("n_features", self.n_features, 1)
        if _PROBABILITIES in kept:
            return int(np.atleast_1d(self.emissionprob_).shape[-1])
        return whole("the largest symbol", int(frames.max(initial=0, where=np.isfinite(frames))), 0) + 1

    def _data(self, X: ArrayLike, lengths: ArrayLike | None) -> _native.Data:
        # hmmlearn reads several columns as consecutive symbols.
        frames, sizes = super()._data(X, lengths)
        return frames.reshape(-1, 1), sizes * np.uintp(frames.shape[1])


class MultinomialHMM(BaseHMM):
    """Each state emits counts: a row of `X` says how often each symbol came up in some trials.

    Args:
        n_trials: The sum of every row, or a list with that of each. Default: whatever the rows sum to.

    The other arguments are those of `BaseHMM`.

    Attributes:
        emissionprob_: The probability of each symbol in each state. Its letter is "e".
    """

    _family = "multinomial"
    _parts = (*CHAIN, _PROBABILITIES)
    n_trials: ArrayLike | None
    emissionprob_: Floats

    def __init__(
        self,
        n_components: int = 1,
        n_trials: ArrayLike | None = None,
        startprob_prior: ArrayLike = 1.0,
        transmat_prior: ArrayLike = 1.0,
        algorithm: Algorithm = "viterbi",
        random_state: RandomState = None,
        n_iter: int = 10,
        tol: float = 1e-2,
        verbose: bool = False,
        params: str = "ste",
        init_params: str = "ste",
        implementation: Implementation = "log",
        *,
        method: Method = "baum-welch",
        n_init: int | None = None,
    ) -> None:
        self._store(locals())

    def _emission_shapes(self, dim: int) -> dict[str, tuple[int, ...]]:
        return {"probabilities": (self.n_components, dim)}

    def _start(self, frames: Floats, start: Named) -> Named:
        sums = frames.sum(axis=1)
        is_known = ~np.isnan(sums)
        if self.n_trials is not None and np.any((sums != prior("n_trials", self.n_trials, sums.shape))[is_known]):
            raise ValueError("the counts in each row of X must add up to n_trials")
        self._trials_seen = np.unique(sums[is_known])
        return start

    def _trials(self) -> int:
        known = vars(self).get("_trials_seen", []) if self.n_trials is None else self.n_trials
        trials = np.unique(numbers("n_trials", known))
        if len(trials) != 1 or not trials[0].is_integer():
            raise ValueError("sampling needs n_trials to be a single whole number")
        return whole("n_trials", int(trials[0]), 0)


class PoissonHMM(BaseHMM):
    """Each state emits a Poisson count in each column.

    Args:
        lambdas_prior, lambdas_weight: A gamma prior: so many more events, in so many more frames, of each state.

    The other arguments are those of `BaseHMM`.

    Attributes:
        lambdas_: The rate of each column in each state. Its letter is "l".
    """

    _family = "poisson"
    _parts = (*CHAIN, Part("l", "lambdas_", "rates"))
    lambdas_prior: ArrayLike
    lambdas_weight: ArrayLike
    lambdas_: Floats

    def __init__(
        self,
        n_components: int = 1,
        startprob_prior: ArrayLike = 1.0,
        transmat_prior: ArrayLike = 1.0,
        lambdas_prior: ArrayLike = 0.0,
        lambdas_weight: ArrayLike = 0.0,
        algorithm: Algorithm = "viterbi",
        random_state: RandomState = None,
        n_iter: int = 10,
        tol: float = 1e-2,
        verbose: bool = False,
        params: str = "stl",
        init_params: str = "stl",
        implementation: Implementation = "log",
        *,
        method: Method = "baum-welch",
        n_init: int | None = None,
    ) -> None:
        self._store(locals())

    def _emission_shapes(self, dim: int) -> dict[str, tuple[int, ...]]:
        return {"rates": (self.n_components, dim)}

    def _emission_priors(self, dim: int, start: Named) -> Named:
        shape = (self.n_components, dim)
        return {
            "events": prior("lambdas_prior", self.lambdas_prior, shape),
            "exposure": prior("lambdas_weight", self.lambdas_weight, shape),
        }
