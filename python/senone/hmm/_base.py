"""What the models share: the chain, fitting, and inference."""

from __future__ import annotations

import logging
import sys
from collections import deque
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, ClassVar, Literal, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from .. import _native
from .._arguments import Floats, Integers, given, numbers, one_of, packed, rows, shaped, whole
from .._estimator import Estimator, RandomState, seed_from

if TYPE_CHECKING:
    from typing_extensions import Self

Algorithm: TypeAlias = Literal["viterbi", "map"]
Implementation: TypeAlias = Literal["log", "scaling"]
Method: TypeAlias = Literal["baum-welch", "viterbi"]
Named: TypeAlias = dict[str, Floats]

_log = logging.getLogger("senone.hmm")
# The methods through which a subclass changes hmmlearn's training. Here that runs in Rust, and would pass them over.
_HOOKS = {
    "_accumulate_sufficient_statistics",
    "_check",
    "_compute_likelihood",
    "_compute_log_likelihood",
    "_do_estep",
    "_do_mstep",
    "_generate_sample_from_state",
    "_init",
    "_initialize_sufficient_statistics",
}


class Part(NamedTuple):
    """A parameter: its letter in `params` and `init_params`, where it is stored, and the libraries' name for it."""

    letter: str
    attribute: str
    name: str


CHAIN = (Part("s", "startprob_", "start"), Part("t", "transmat_", "transitions"))


def prior(name: str, value: object, shape: tuple[int, ...]) -> Floats:
    """A prior's values, one for each of a parameter's or else one for all."""
    values = numbers(name, value)
    if values.size == 1:
        return values.reshape([1] * len(shape))
    try:
        return packed(np.broadcast_to(values, shape), np.float64)
    except ValueError:
        raise ValueError(f"{name} must be a number or fit the shape {shape}, not {values.shape}") from None


class ConvergenceMonitor:
    """The log-likelihood before each update of a fit.

    A subclass that is put in a model's `monitor_` hears of each update as it is made, and decides when to stop.
    """

    def __init__(self, tol: float, n_iter: int, verbose: bool) -> None:
        self.tol = tol
        self.n_iter = n_iter
        self.verbose = verbose
        self.history: deque[float] = deque()
        self.iter = 0

    def _reset(self) -> None:
        self.history.clear()
        self.iter = 0

    def report(self, log_prob: float) -> None:
        """Notes an iteration. If `verbose`, prints its number, its log-likelihood and its gain."""
        self.iter += 1
        if self.verbose:
            gain = log_prob - self.history[-1] if self.history else np.nan
            print(f"{self.iter:10d} {log_prob:16.8f} {gain:+16.8f}", file=sys.stderr)
        self.history.append(log_prob)

    @property
    def converged(self) -> bool:
        """Whether the last gain was under `tol` or, as in hmmlearn, `n_iter` updates have been made."""
        has_settled = len(self.history) > 1 and self.history[-1] - self.history[-2] < self.tol
        return self.iter == self.n_iter or has_settled

    def __repr__(self) -> str:
        return (
            f"{type(self).__name__}(iter={self.iter}, n_iter={self.n_iter}, tol={self.tol}, history={[*self.history]})"
        )


class BaseHMM(Estimator):
    """What all the models have.

    In every method `X` has a row for each frame, and `lengths` gives the length of each sequence in it (default: one).

    Args:
        n_components: The number of states.
        startprob_prior, transmat_prior: Dirichlet priors, as numbers or arrays. 1 is none.
        algorithm: How `decode` and `predict` choose states: "viterbi" for the best path, "map" for each frame's best.
        random_state: The seed of the starts, and of `sample`.
        n_iter: The most updates.
        tol: Stop when an update gains less log-likelihood, in all.
        verbose: Whether to print the iterations of the fit that is kept.
        params: The letters of the parameters to train: "s" for `startprob_`, "t" for `transmat_`, and the model's own.
        init_params: The letters of those to start from the data. The others start from the attributes, if they are set.
        implementation: "log" or "scaling". Both give the one method here, which is scaled and never underflows.
        method: "baum-welch" trains on all paths, and "viterbi" on the best one.
        n_init: The starts to try. Default: many for small data, and one for large data.

    Attributes:
        startprob_: The probability of starting in each state.
        transmat_: The probability of going from each state to each.
        n_features: The columns of `X`, or the symbols of a `CategoricalHMM`.
        monitor_: How the last fit went.
    """

    _family: ClassVar[str]
    _parts: ClassVar[tuple[Part, ...]]

    n_components: int
    startprob_prior: ArrayLike
    transmat_prior: ArrayLike
    algorithm: Algorithm
    random_state: RandomState
    n_iter: int
    tol: float
    verbose: bool
    params: str
    init_params: str
    implementation: Implementation
    method: Method
    n_init: int | None

    startprob_: Floats
    transmat_: Floats
    n_features: int | None
    monitor_: ConvergenceMonitor

    def __init_subclass__(cls) -> None:
        if hooks := sorted(_HOOKS & vars(cls).keys()):
            raise TypeError(
                f"{cls.__name__} overrides {', '.join(hooks)}, which Senone's compiled training never calls"
            )

    def _store(self, arguments: dict[str, Any]) -> None:
        vars(self).update((name, value) for name, value in arguments.items() if name != "self")
        self.monitor_ = ConvergenceMonitor(self.tol, self.n_iter, self.verbose)

    # What each model says of itself.

    def _design(self) -> dict[str, Any]:
        """What the libraries need to know besides the family and the states."""
        return {}

    def _emission_shapes(self, dim: int) -> dict[str, tuple[int, ...]]:
        """The shape of each of the emission's parameters, by the libraries' names."""
        raise NotImplementedError

    def _emission_priors(self, dim: int, start: Named) -> Named:
        return {}

    def _dim_to_fit(self, frames: Floats, kept: list[Part]) -> int:
        return int(frames.shape[1])

    def _start(self, frames: Floats, start: Named) -> Named:
        return start

    def _data(self, X: ArrayLike, lengths: ArrayLike | None) -> _native.Data:
        frames = rows("X", X)
        if lengths is None:
            return frames, np.array([len(frames)], np.uintp)
        sizes = numbers("lengths", lengths)
        if sizes.ndim != 1 or not np.all((sizes >= 0) & (sizes == np.floor(sizes))):
            raise ValueError("lengths must be a list of whole numbers, one for each sequence")
        if sizes.sum() != len(frames):
            raise ValueError(f"lengths sum to {sizes.sum():.0f}, but X has {len(frames)} rows")
        return frames, packed(sizes[sizes > 0], np.uintp)

    # Between attributes and the libraries.

    def _shape(self, **more: object) -> dict[str, Any]:
        states = whole("n_components", self.n_components, 1)
        return given(family=self._family, states=states, **self._design(), **more)

    def _shapes(self, dim: int) -> dict[str, tuple[int, ...]]:
        states = self.n_components
        return {"start": (states,), "transitions": (states, states), **self._emission_shapes(dim)}

    def _parameter(self, part: Part, shape: tuple[int, ...]) -> Floats:
        return shaped(part.attribute.lstrip("_"), self._fitted(part.attribute), shape)

    def _dim(self) -> int:
        """The columns, or the symbols, that the parameters are for."""
        self._fitted("startprob_")
        values = np.atleast_1d(self._fitted(self._parts[len(CHAIN)].attribute))
        self.n_features = int(values.shape[-1])
        return self.n_features

    def _model(self) -> _native.Hmm:
        shapes = self._shapes(self._dim())
        return _native.Hmm(self._shape(), {it.name: self._parameter(it, shapes[it.name]) for it in self._parts})

    def __sklearn_is_fitted__(self) -> bool:
        return all(part.attribute in vars(self) for part in self._parts)

    # Fitting.

    def _options(self, frames: int) -> tuple[dict[str, Any], dict[str, Any]]:
        """Those of training, and those of Gaussians."""
        one_of("algorithm", self.algorithm, ("viterbi", "map"))
        one_of("implementation", self.implementation, ("log", "scaling"))
        if not isinstance(self.tol, int | float | np.number) or np.isnan(self.tol):
            raise ValueError(f"tol must be a number, not {self.tol!r}")
        held = {part.name: part.letter not in self.params for part in self._parts}
        chain = {"start": held.pop("start"), "transitions": held.pop("transitions")}
        training = {
            "method": one_of("method", self.method, ("baum-welch", "viterbi")),
            "max_iterations": whole("n_iter", self.n_iter, 0),
            "tolerance": max(float(self.tol), 0) / frames,
            "fixed": chain | {"emission": all(held.values())},
        }
        return training, {"fixed": held} if self._family == "gaussian" else {}

    def _priors(self, dim: int, start: Named) -> Named:
        shapes = self._shapes(dim)
        priors = {
            "start": prior("startprob_prior", self.startprob_prior, shapes["start"]) - 1,
            "transitions": prior("transmat_prior", self.transmat_prior, shapes["transitions"]) - 1,
            **self._emission_priors(dim, start),
        }
        return {name: values for name, values in priors.items() if values.any()}

    def _takes_up_where_it_stopped(self) -> bool:
        """Whether the attributes hold all that training knows."""
        return True

    def _kept_parts(self) -> list[Part]:
        """The parameters that start from their attributes."""
        present = [part for part in self._parts if part.attribute in vars(self)]
        for part in present:
            if part.letter in self.init_params:
                _log.warning(
                    "%s is set, but init_params has %r and replaces it", part.attribute.lstrip("_"), part.letter
                )
        return [part for part in present if part.letter not in self.init_params]

    def _train_at_once(self, train: Callable[..., _native.Fitted], start: Named) -> _native.Fitted:
        monitor = self.monitor_
        monitor.tol, monitor.n_iter, monitor.verbose = self.tol, self.n_iter, self.verbose
        fitted = train(start)
        for log_likelihood in fitted["history"][: self.n_iter]:
            monitor.report(log_likelihood)
        # hmmlearn makes one more update once it has converged, which shows where both have the same start.
        has_update_left = len(fitted["history"]) <= self.n_iter
        if has_update_left and len(start) == len(self._parts) and self._takes_up_where_it_stopped():
            return train(fitted["parameters"], max_iterations=1)
        return fitted

    def _train_as_monitored(self, train: Callable[..., _native.Fitted], start: Named) -> _native.Fitted:
        fitted = train(start, max_iterations=0)
        for _ in range(self.n_iter):
            fitted = train(fitted["parameters"], max_iterations=1)
            self.monitor_.report(fitted["history"][0])
            if self.monitor_.converged:
                break
        return fitted

    def fit(self, X: ArrayLike, lengths: ArrayLike | None = None) -> Self:
        """Estimates the parameters by EM, and returns the model."""
        data = self._data(X, lengths)
        frames = data[0]
        if np.isnan(frames[0, 0]) and np.isnan(frames).all():
            raise ValueError("X is all NaN")
        restarts = None if self.n_init is None else whole("n_init", self.n_init, 1)
        shape = self._shape(restarts=restarts, seed=seed_from(self.random_state))
        training, gaussians = self._options(len(frames))
        kept = self._kept_parts()
        dim = self._dim_to_fit(frames, kept)
        if self._family == "discrete":
            shape["symbols"] = dim
        shapes = self._shapes(dim)
        start = {part.name: self._parameter(part, shapes[part.name]) for part in kept}
        priors = self._priors(dim, start)

        def train(start: Named, **changes: object) -> _native.Fitted:
            return _native.fit_hmm(data, shape, start, training | changes, gaussians, priors)

        self.monitor_._reset()
        run = self._train_at_once if type(self.monitor_) is ConvergenceMonitor else self._train_as_monitored
        fitted = run(train, self._start(frames, start))
        for note in fitted["notes"]:
            _log.warning("%s", note)
        for part in self._parts:
            vars(self)[part.attribute] = fitted["parameters"][part.name].reshape(shapes[part.name])
        self.n_features = dim
        return self

    # Inference.

    def score(self, X: ArrayLike, lengths: ArrayLike | None = None) -> float:
        """The log-likelihood of all of `X`; -inf if it is impossible."""
        return self._model().log_likelihood(self._data(X, lengths))

    def score_samples(self, X: ArrayLike, lengths: ArrayLike | None = None) -> tuple[float, Floats]:
        """The log-likelihood, and the probability of each state at each frame."""
        return self._model().posteriors(self._data(X, lengths))

    def predict_proba(self, X: ArrayLike, lengths: ArrayLike | None = None) -> Floats:
        """The probability of each state at each frame, given its whole sequence."""
        return self.score_samples(X, lengths)[1]

    def filter(self, X: ArrayLike, lengths: ArrayLike | None = None) -> Floats:
        """The probability of each state at each frame, given only that frame and those before it.

        A row times `transmat_` forecasts the next state.
        """
        return self._model().filter(self._data(X, lengths))[1]

    def decode(
        self, X: ArrayLike, lengths: ArrayLike | None = None, algorithm: Algorithm | None = None
    ) -> tuple[float, Integers]:
        """The log-probability of the best path, and its states.

        With "map", as in hmmlearn, the number is the sum of the chosen states' probabilities.
        """
        if one_of("algorithm", algorithm or self.algorithm, ("viterbi", "map")) == "viterbi":
            return self._model().viterbi(self._data(X, lengths))
        posteriors = self.predict_proba(X, lengths)
        return float(posteriors.max(axis=1).sum()), posteriors.argmax(axis=1)

    def predict(self, X: ArrayLike, lengths: ArrayLike | None = None) -> Integers:
        """The state of each frame, as `decode` finds it."""
        return self.decode(X, lengths)[1]

    def _trials(self) -> int:
        return 0

    def sample(
        self, n_samples: int = 1, random_state: RandomState = None, currstate: int | None = None
    ) -> tuple[Any, Integers]:
        """Draws a sequence, which starts in `currstate` if that is given. Returns its frames and its states."""
        model = self._model()
        first = None if currstate is None else whole("currstate", currstate, 0, self.n_components - 1)
        seed = seed_from(self.random_state if random_state is None else random_state)
        frames, states = model.sample(whole("n_samples", n_samples, 1), first, self._trials(), seed)
        return frames if self._family == "gaussian" else frames.astype(np.int64), states

    def get_stationary_distribution(self) -> Floats:
        """The share of its time that the chain spends in each state in the long run."""
        states = self.n_components
        transitions = self._parameter(CHAIN[1], (states, states))
        start = self._parameter(CHAIN[0], (states,)) if hasattr(self, "startprob_") else np.full(states, 1 / states)
        return _native.stationary(start, transitions)

    def _criteria(self, X: ArrayLike, lengths: ArrayLike | None) -> tuple[float, float]:
        data = self._data(X, lengths)
        log_likelihood = self._model().log_likelihood(data)
        return _native.criteria(log_likelihood, _native.count_parameters(self._shape(), self._dim()), len(data[0]))

    def aic(self, X: ArrayLike, lengths: ArrayLike | None = None) -> float:
        """Akaike's information criterion. Lower is better."""
        return self._criteria(X, lengths)[0]

    def bic(self, X: ArrayLike, lengths: ArrayLike | None = None) -> float:
        """The Bayesian information criterion. Lower is better."""
        return self._criteria(X, lengths)[1]
