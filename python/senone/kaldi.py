"""Kaldi's tables and objects as numpy arrays, with no Kaldi installed.

A source or a destination is a path, or a string as Kaldi takes it: "ark:feats.ark", "scp:feats.scp", "feats.ark:17",
"ark,scp:out.ark,out.scp" or "ark:gunzip -c ali.1.gz |". A command in such a string runs; a `pathlib.Path` is always a
file. Binary, text and gzip are recognised, and so is the kind of the values:

    matrix, double-matrix, compressed-matrix    a float32 or float64 array; packed matrices come whole
    vector, double-vector                       the same, with one axis
    integers, integer-pairs                     an int32 array, with one axis or two columns
    posterior                                   for each frame, a list of (id, weight)
    integer, float, words                       an int, a float, a list of str; a lone number needs its kind
    wave                                        (rate, an int16 array)
    model, tree, fst, lattice and the rest      an `Object`: a dict of fields, with arrays among them

A matrix in a plain binary archive is not copied: the array is a read-only view of the mapped file, and keeps it mapped
after its reader is gone. No other program may shorten or rewrite that file in place meanwhile. Senone's writers never
do, as they rename a new file over the old one.
"""

from __future__ import annotations

import io
import warnings
import wave
from collections.abc import Iterator, Mapping
from types import TracebackType
from typing import TYPE_CHECKING, Any

import numpy as np

from . import _native
from ._arguments import Path, existing, packed

if TYPE_CHECKING:
    from typing_extensions import Self

__all__ = ["Object", "Reader", "Table", "Writer", "read", "write"]

# The kinds that the extension module takes as arrays, with their type and their number of axes.
_ARRAYS: dict[str, tuple[type[np.generic], int]] = {
    "matrix": (np.float32, 2),
    "double-matrix": (np.float64, 2),
    "compressed-matrix": (np.float32, 2),
    "vector": (np.float32, 1),
    "double-vector": (np.float64, 1),
    "integers": (np.int32, 1),
}
_MATRIX_FIELDS = {"rows", "cols", "data"}


class Object(dict[str, Any]):
    """A model, a tree or another structured object: a dict of its fields, which knows its `kind`."""

    def __init__(self, kind: str, fields: Mapping[str, Any]) -> None:
        super().__init__(fields)
        self.kind = kind

    def __repr__(self) -> str:
        return f"<senone.kaldi.Object: {self.kind} with {', '.join(self)}>"


def _with_arrays(value: Any) -> Any:
    if isinstance(value, dict):
        if value.keys() == _MATRIX_FIELDS:
            return np.array(value["data"], float).reshape(value["rows"], value["cols"])
        return {name: _with_arrays(item) for name, item in value.items()}
    if isinstance(value, list):
        is_numbers = bool(value) and set(map(type, value)) <= {float, int}
        return np.array(value) if is_numbers else [_with_arrays(item) for item in value]
    return value


def _without_arrays(value: Any) -> Any:
    if isinstance(value, np.ndarray) and value.ndim == 2:
        return {"rows": value.shape[0], "cols": value.shape[1], "data": value.ravel().tolist()}
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, Mapping):
        return {name: _without_arrays(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [_without_arrays(item) for item in value]
    return value


def _from_wav(content: bytes) -> tuple[int, Any]:
    try:
        with wave.open(io.BytesIO(content)) as file:
            if file.getsampwidth() != 2:
                raise wave.Error(f"it has {8 * file.getsampwidth()} bits a sample")
            samples = np.frombuffer(file.readframes(len(content)), np.int16)
            channels = file.getnchannels()
            return file.getframerate(), samples if channels == 1 else samples.reshape(-1, channels)
    except (wave.Error, EOFError) as error:
        raise ValueError(f"expected a 16-bit WAV file, as Kaldi does: {error}") from None


def _to_wav(rate: int, samples: Any) -> bytes:
    if not isinstance(samples, np.ndarray) or samples.dtype != np.int16 or samples.ndim not in (1, 2) or rate < 1:
        raise ValueError("a wave is (rate, samples), where those are int16 with a column for each channel")
    content = io.BytesIO()
    with wave.open(content, "wb") as file:
        file.setparams((1 if samples.ndim == 1 else samples.shape[1], 2, rate, 0, "NONE", ""))
        file.writeframes(samples.tobytes())
    return content.getvalue()


def _from_native(kind: str, content: Any, copy: bool = False) -> Any:
    if kind == "mapped":
        return np.array(content) if copy else np.asarray(content)
    if kind == "wave":
        return _from_wav(content)
    return Object(kind, _with_arrays(content)) if isinstance(content, dict) else content


def _kind_of(value: Any) -> str:
    if isinstance(value, Object):
        return value.kind
    if isinstance(value, tuple) and len(value) == 2 and np.ndim(value[0]) == 0 and np.ndim(value[1]) > 0:
        return "wave"
    is_nested = isinstance(value, list) and bool(value) and all(isinstance(frame, list) for frame in value)
    if is_nested and all(isinstance(item, tuple) for frame in value for item in frame):
        return "posterior"
    array = np.asarray(value)
    precision = "double-" if array.dtype.itemsize == 8 else ""
    match array.dtype.kind, array.ndim:
        case "f", 2:
            return f"{precision}matrix"
        case "f", 1:
            return f"{precision}vector"
        case "f", 0:
            return "float"
        case "i" | "u", 1:
            return "integers"
        case "i" | "u", 0:
            return "integer"
        case "U", 0 | 1:
            return "words"
    raise TypeError(
        f"Kaldi has no obvious kind for {array.dtype} values of shape {array.shape}; convert, or give kind="
    )


def _to_native(value: Any, kind: str | None) -> tuple[str, Any]:
    kind = kind or _kind_of(value)
    if kind in _ARRAYS:
        dtype, axes = _ARRAYS[kind]
        array = np.asarray(value)
        if array.ndim != axes or array.dtype.kind not in "biuf":
            raise ValueError(f"{array.dtype} values of shape {array.shape} are not of the kind {kind}")
        converted = packed(array, dtype)
        if kind == "integers" and converted is not array and not np.array_equal(converted, array):
            raise ValueError("Kaldi's integers are whole numbers of 32 bits")
        return kind, converted
    if kind == "wave":
        return kind, _to_wav(*value)
    if kind == "words" and isinstance(value, str):
        return kind, value.split()
    if kind.endswith("packed-matrix"):
        matrix = np.asarray(value, float)
        if matrix.ndim != 2 or len(matrix) != matrix.shape[1] or not np.allclose(matrix, matrix.T):
            raise ValueError("a packed matrix must be square and symmetric")
        return kind, matrix[np.tril_indices(len(matrix))].tolist()
    return kind, value.tolist() if isinstance(value, np.ndarray) else _without_arrays(value)


def _source(source: Path, kind: str | None, allow_commands: bool) -> tuple[str, str | None, bool]:
    return source if isinstance(source, str) else existing(source), kind, allow_commands


def read(source: Path, kind: str | None = None, *, copy: bool = False, allow_commands: bool = False) -> Any:
    """Reads one object, or a whole table as a dict.

    Args:
        kind: What to read it as, such as "double-matrix". Default: recognised from the content.
        copy: Whether every array is to be a writable copy.
        allow_commands: Whether commands inside a script file may run.
    """
    found, content = _native.read_object(_source(source, kind, allow_commands))
    if found != "table":
        return _from_native(found, content)
    table = {}
    for key, (found, value) in iter(content.next, None):
        if key in table:
            raise ValueError(f"{source}: the key {key} is there twice; a kaldi.Reader gives every entry")
        table[key] = _from_native(found, value, copy)
    return table


class Reader(Iterator[tuple[str, Any]]):
    """Reads a table in order, as pairs of a key and a value. The arguments are as for `read`."""

    def __init__(
        self, source: Path, kind: str | None = None, *, copy: bool = False, allow_commands: bool = False
    ) -> None:
        self._native = _native.Reader(_source(source, kind, allow_commands))
        self._copy = copy

    def __next__(self) -> tuple[str, Any]:
        entry = self._native.next()
        if entry is None:
            raise StopIteration
        key, (kind, content) = entry
        return key, _from_native(kind, content, self._copy)

    def close(self) -> None:
        """Lets go of the file or the command. Arrays that were read stay valid."""
        self._native.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


class Table(Mapping[str, Any]):
    """An archive or a script as a mapping that reads each value when it is asked for. The arguments are as for `read`.

    Threads and forked workers may share it. A pickle holds only the arguments, and opens the source again.
    """

    def __init__(
        self, source: Path, kind: str | None = None, *, copy: bool = False, allow_commands: bool = False
    ) -> None:
        self.__setstate__((_source(source, kind, allow_commands), copy))

    def __getstate__(self) -> tuple[tuple[str, str | None, bool], bool]:
        return self._source, self._copy

    def __setstate__(self, state: tuple[tuple[str, str | None, bool], bool]) -> None:
        self._source, self._copy = state
        self._native = _native.Table(self._source)
        self._keys = dict.fromkeys(self._native.keys())

    def __getitem__(self, key: str) -> Any:
        value = self._native.get(key) if key in self._keys else None
        if value is None:
            raise KeyError(key)
        return _from_native(*value, self._copy)

    def __contains__(self, key: object) -> bool:
        return key in self._keys

    def __iter__(self) -> Iterator[str]:
        return iter(self._keys)

    def __len__(self) -> int:
        return len(self._keys)

    def __repr__(self) -> str:
        return f"<senone.kaldi.Table: {self._source[0]}, {len(self)} entries>"


class Writer:
    """Writes a table, an entry at a time: `writer[key] = value`.

    Use it in a `with` block. Its files take their names when it is closed; after an exception the old ones remain.

    Args:
        destination: An archive's name, or a specifier such as "ark,scp:feats.ark,feats.scp".
        kind: What to write the values as, such as "compressed-matrix". Default: by each one's type and shape.
        text: Whether to write text, as "ark,t:" does.
    """

    def __init__(self, destination: Path, kind: str | None = None, *, text: bool = False) -> None:
        self._native = _native.Writer(destination, text)
        self._kind = kind
        self._is_open = True

    def __setitem__(self, key: str, value: Any) -> None:
        self._native.write(key, *_to_native(value, self._kind))

    def close(self) -> None:
        """Puts the files in place."""
        self.__exit__(None, None, None)

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        self._is_open = False
        self._native.close(error is None)

    def __del__(self) -> None:
        if getattr(self, "_is_open", False):
            warnings.warn("a kaldi.Writer was never closed, so its files were not kept", stacklevel=1)


def write(destination: Path, value: Any, kind: str | None = None, *, text: bool = False) -> None:
    """Writes one object or, if `value` maps keys to values, a table. The other arguments are as for `Writer`."""
    if isinstance(value, Object) or not isinstance(value, Mapping):
        _native.write_object(destination, *_to_native(value, kind), text)
        return
    with Writer(destination, kind, text=text) as writer:
        for key, item in value.items():
            writer[key] = item
