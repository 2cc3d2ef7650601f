"""Linear transforms from labelled frames: LDA, and MLLT (a global semi-tied transform)."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native
from ._arguments import Floats, frame_weights, given, numbers, packed, rows, whole

__all__ = ["Lda", "Mllt", "Transform", "lda", "mllt"]


@dataclass(eq=False)
class Transform:
    """y = matrix @ x."""

    matrix: Floats

    def transform(self, X: ArrayLike) -> Floats:
        """Transforms each row of `X`."""
        result: Floats = numbers("X", X) @ self.matrix.T
        return result


@dataclass(eq=False)
class Lda(Transform):
    """Discriminant directions, best first. Along each, the variance within the classes is 1.

    Attributes:
        separations: The variance of the class means along each direction.
    """

    separations: Floats


@dataclass(eq=False)
class Mllt(Transform):
    """The square transform after which diagonal Gaussians fit the classes best.

    Attributes:
        log_det: ln |det matrix|, which belongs in the log-likelihood of every frame.
        gain: The nats a frame that it gains over the identity.
    """

    log_det: float
    gain: float


def _labelled(
    X: ArrayLike, labels: ArrayLike, weights: ArrayLike | None
) -> tuple[NDArray[Any], NDArray[Any], int, NDArray[Any]]:
    frames = rows("X", X, np.float32)
    if np.shape(labels) != (len(frames),):
        raise ValueError(f"expected a label for each of {len(frames)} frames, but their shape is {np.shape(labels)}")
    classes, codes = np.unique(np.asarray(labels), return_inverse=True)
    return frames, packed(codes, np.uint32), len(classes), frame_weights(weights, len(frames))


def lda(X: ArrayLike, labels: ArrayLike, n_components: int | None = None, *, weights: ArrayLike | None = None) -> Lda:
    """Linear discriminant analysis.

    Args:
        X: A row for each frame.
        labels: Each frame's class, as a number or a string.
        n_components: The directions to keep. Default: as many as `X` has columns.
        weights: Of the frames. Default: 1.
    """
    matrix, separations = _native.lda(*_labelled(X, labels, weights))
    kept = None if n_components is None else whole("n_components", n_components, 1, len(matrix))
    return Lda(matrix[:kept], separations[:kept])


def mllt(
    X: ArrayLike,
    labels: ArrayLike,
    *,
    weights: ArrayLike | None = None,
    blocks: Sequence[int] | None = None,
    max_iterations: int | None = None,
    tolerance: float | None = None,
) -> Mllt:
    """The maximum-likelihood linear transform (Gales, 1999), for one diagonal Gaussian in each class.

    Args:
        X, labels, weights: As for `lda`.
        blocks: The sizes of the blocks of a block-diagonal transform, such as [13, 13, 13]. Default: a full one.
        max_iterations: The most updates.
        tolerance: Stop when an update gains fewer nats a frame.
    """
    sizes = None if blocks is None else list(blocks)
    options = given(blocks=sizes, max_iterations=max_iterations, tolerance=tolerance)
    return Mllt(*_native.mllt(*_labelled(X, labels, weights), options))
