"""Turning what users pass into the exact types that the extension module takes."""

import os
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

Path: TypeAlias = str | os.PathLike[str]
Floats: TypeAlias = NDArray[np.float64]
Integers: TypeAlias = NDArray[np.int64]


def existing(path: Path) -> str:
    """The name of a file or folder to read. Raises OSError if there is none."""
    name = os.fsdecode(path)
    os.stat(name)
    return name


def given(**options: object) -> dict[str, Any]:
    """The options that are not None, as plain values. The libraries have the defaults of the others."""
    plain = {name: value.item() if isinstance(value, np.generic) else value for name, value in options.items()}
    return {name: value for name, value in plain.items() if value is not None}


def packed(values: ArrayLike, dtype: DTypeLike) -> NDArray[Any]:
    """An aligned array in row-major order, which is `values` itself if that is one."""
    array = np.asarray(values, dtype, order="C")
    return array if array.flags.aligned else array.copy()


def numbers(name: str, values: object, dtype: DTypeLike = np.float64) -> NDArray[Any]:
    """An array of real numbers, of any shape."""
    if hasattr(values, "toarray"):
        raise TypeError(f"{name} is sparse, which is not supported; pass {name}.toarray()")
    array = np.asarray(values)
    if array.dtype.kind == "O" and hasattr(values, "to_numpy"):
        # Only pandas knows its own missing value.
        array = values.to_numpy(na_value=np.nan)
    if array.dtype.kind not in "biufO":
        raise ValueError(f"{name} must hold real numbers, not values of type {array.dtype}")
    try:
        array = packed(array, dtype)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must be an array of numbers: {error}") from None
    if isinstance(values, np.ma.MaskedArray):
        return np.where(np.ma.getmaskarray(values), np.nan, array)
    return array


def rows(name: str, values: object, dtype: DTypeLike = np.float64) -> NDArray[Any]:
    """A matrix with a row for each sample, and at least one of those."""
    array = numbers(name, values, dtype)
    if array.ndim != 2:
        hint = f"; for one feature, pass {name}.reshape(-1, 1)" if array.ndim == 1 else ""
        raise ValueError(f"{name} must have a row for each sample, but its shape is {array.shape}{hint}")
    if array.size == 0:
        raise ValueError(f"{name} is empty: its shape is {array.shape}")
    return array


def shaped(name: str, values: object, shape: tuple[int, ...], dtype: DTypeLike = np.float64) -> NDArray[Any]:
    """An array of exactly this shape."""
    array = numbers(name, values, dtype)
    if array.shape != shape:
        raise ValueError(f"{name} must have shape {shape}, not {array.shape}")
    return array


def frame_weights(weights: ArrayLike | None, count: int) -> NDArray[np.float32]:
    """A weight for each of `count` frames."""
    return np.ones(count, np.float32) if weights is None else shaped("weights", weights, (count,), np.float32)


def whole(name: str, value: object, least: int, most: int = 2**32 - 1) -> int:
    """An integer of Python's or numpy's, within limits."""
    if isinstance(value, bool) or not isinstance(value, int | np.integer) or not least <= value <= most:
        raise ValueError(f"{name} must be an integer from {least} to {most}, not {value!r}")
    return int(value)


def one_of(name: str, value: object, choices: Any) -> str:
    """One of some strings."""
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}")
    return value
