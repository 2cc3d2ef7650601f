"""scikit-learn's conventions for an estimator, kept without importing it."""

from __future__ import annotations

import inspect
import sys
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, get_args

import numpy as np

from ._arguments import one_of, whole

if TYPE_CHECKING:
    from typing_extensions import Self

RandomState: TypeAlias = int | np.random.RandomState | np.random.Generator | None

CovarianceType: TypeAlias = Literal["spherical", "diag", "full", "tied", "semitied", "rotation"]
# Those that are trained with a structure, and shown as full matrices.
STRUCTURED = ("semitied", "rotation")


class NotFittedError(ValueError, AttributeError):
    """An estimator was used before it had its parameters."""


class ConvergenceWarning(UserWarning):
    """EM stopped at its limit of iterations."""


def as_in_sklearn(own: type[Exception]) -> Any:
    """scikit-learn's class of the same name if the program has imported that, so that its handlers and filters apply."""
    return getattr(sys.modules.get("sklearn.exceptions"), own.__name__, own)


def seed_from(random_state: RandomState) -> int:
    """A seed for the libraries. None draws from numpy's global generator, so that `numpy.random.seed` governs it."""
    limit = 2**31 - 1
    if isinstance(random_state, np.random.Generator):
        return int(random_state.integers(limit))
    if isinstance(random_state, np.random.RandomState):
        return int(random_state.randint(limit))
    if random_state is None or random_state is np.random:  # type: ignore[comparison-overlap]
        return int(np.random.randint(limit))
    return whole("random_state", random_state, 0)


def amount(name: str, value: Any) -> float:
    """A number that is finite and not negative."""
    if not isinstance(value, int | float | np.integer | np.floating) or not 0 <= value < np.inf:
        raise ValueError(f"{name} must be a number, 0 or more, not {value!r}")
    return float(value)


def covariance_design(covariance_type: CovarianceType, n_classes: int | None) -> dict[str, Any]:
    """The form of the covariances, in the libraries' words."""
    name = one_of("covariance_type", covariance_type, get_args(CovarianceType))
    if n_classes is not None and name != "semitied":
        raise ValueError('n_classes needs covariance_type="semitied"')
    classes = None if n_classes is None else whole("n_classes", n_classes, 1)
    return {"covariance": "diagonal" if name == "diag" else name, "classes": classes}


def covariance_shape(covariance_type: CovarianceType, gaussians: tuple[int, ...], dim: int) -> tuple[int, ...]:
    """The shape of the covariances of an array of Gaussians. Tied ones are shared along its last axis."""
    shapes = {"spherical": gaussians, "diag": (*gaussians, dim), "tied": (*gaussians[:-1], dim, dim)}
    return shapes.get(covariance_type, (*gaussians, dim, dim))


class Estimator:
    """Its constructor only stores its arguments, under their own names. Fitted attributes end in an underscore."""

    @classmethod
    def _defaults(cls) -> dict[str, Any]:
        _, *parameters = inspect.signature(cls.__init__).parameters.values()
        return {it.name: it.default for it in parameters if it.kind not in (it.VAR_POSITIONAL, it.VAR_KEYWORD)}

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The constructor's arguments."""
        return {name: getattr(self, name) for name in sorted(self._defaults())}

    def set_params(self, **params: Any) -> Self:
        """Changes some of the constructor's arguments."""
        known = sorted(self._defaults())
        if unknown := params.keys() - known:
            raise ValueError(
                f"Invalid parameter {min(unknown)!r} for {type(self).__name__}; valid are {', '.join(known)}"
            )
        vars(self).update(params)
        return self

    def _fitted(self, name: str) -> Any:
        try:
            return vars(self)[name]
        except KeyError:
            message = f"This {type(self).__name__} instance is not fitted yet. Call fit, or set {name.lstrip('_')}."
            raise as_in_sklearn(NotFittedError)(message) from None

    def __repr__(self) -> str:
        defaults = self._defaults()
        changed = [(name, value) for name, value in self.get_params().items() if repr(value) != repr(defaults[name])]
        return f"{type(self).__name__}({', '.join(f'{name}={value!r}' for name, value in changed)})"

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import InputTags, Tags, TargetTags

        return Tags("density_estimator", TargetTags(required=False), input_tags=InputTags(allow_nan=True))
