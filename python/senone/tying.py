"""Decision-tree state tying: contexts that sound alike, seen or not, come to share a density, which is called a pdf."""

from collections.abc import Hashable, Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from . import _native
from ._arguments import frame_weights, given, packed, rows, shaped, whole

__all__ = ["Tree", "grow_tree"]


class Tree:
    """A tree from `grow_tree`. It prints as its questions.

    Attributes:
        phones: All the symbols that it knows.
        n_pdfs: The number of its leaves.
        gain: The nats that its splits gained.
    """

    def __init__(self, serialised: str, phones: list[Any], gain: float) -> None:
        self._serialised = serialised
        self._native = _native.Tree(serialised)
        self._ids = {phone: id for id, phone in enumerate(phones, 1)}
        self.phones = phones
        self.n_pdfs = self._native.num_pdfs()
        self.gain = gain

    def lookup(self, context: Sequence[Hashable], state: int = 0) -> int:
        """The pdf, from 0, of a state in a context. A neighbour that the tree does not know is in no question."""
        ids = [self._ids.get(phone, len(self._ids) + 1) for phone in context]
        pdf = self._native.lookup(ids, whole("state", state, 0))
        if pdf is None:
            raise ValueError(
                f"the tree has no state {state} in {tuple(context)}; check its length and its centre phone"
            )
        return pdf

    def to_graphviz(self) -> str:
        """The tree in Graphviz's DOT language."""
        return self._native.render(list(map(str, self.phones)), True)

    def __str__(self) -> str:
        return self._native.render(list(map(str, self.phones)), False)

    def __repr__(self) -> str:
        return f"<senone.tying.Tree: {self.n_pdfs} pdfs, {len(self.phones)} phones>"

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._serialised, self.phones, self.gain)


def grow_tree(
    X: ArrayLike,
    contexts: ArrayLike,
    states: ArrayLike | None = None,
    *,
    questions: Iterable[Iterable[Hashable]] | None = None,
    centre: int | None = None,
    weights: ArrayLike | None = None,
    max_leaves: int | None = None,
    min_gain: float | None = None,
    min_occupancy: float | None = None,
) -> Tree:
    """Ties the contexts of each state of each phone, by the likelihood of diagonal Gaussians.

    Args:
        X: A row for each frame.
        contexts: For each frame a row of phones, which are numbers or strings: three for triphones.
        states: Each frame's state in its phone, from 0. Default: phones have one.
        questions: Sets of phones to ask about. Default: found by clustering the phones.
        centre: The position in a context of the phone that is modelled. Default: the middle.
        weights: Of the frames. Default: 1.
        max_leaves: The most pdfs. Default: no limit.
        min_gain: The fewest nats that a split must gain. The default, 300, suits about 40 dimensions.
        min_occupancy: The fewest frames on either side of a split.
    """
    frames = rows("X", X, np.float32)
    windows = np.asarray(contexts)
    if windows.ndim != 2 or len(windows) != len(frames) or windows.size == 0:
        raise ValueError(f"expected a context for each of {len(frames)} frames, but their shape is {windows.shape}")
    centre = windows.shape[1] // 2 if centre is None else whole("centre", centre, 0, windows.shape[1] - 1)
    positions = np.zeros(len(frames)) if states is None else shaped("states", states, (len(frames),))
    if not np.all((positions >= 0) & (positions < 2**31) & (positions == np.floor(positions))):
        raise ValueError("states must be whole numbers from 0")

    seen, codes = np.unique(windows, return_inverse=True)
    ids = {phone: id for id, phone in enumerate(seen.tolist(), 1)}
    sets = None if questions is None else [[ids.setdefault(it, len(ids) + 1) for it in each] for each in questions]
    coded = packed(codes.reshape(windows.shape) + 1, np.uint32)
    data = {"frames": frames, "contexts": coded, "centre": centre, "states": packed(positions, np.uint32)}
    data["weights"] = frame_weights(weights, len(frames))
    options = given(max_leaves=max_leaves, min_gain=min_gain, min_occupancy=min_occupancy)
    centres = np.unique(coded[:, centre]).tolist()
    serialised, gain = _native.grow_tree(data, centres, int(positions.max()) + 1, sets, options)
    return Tree(serialised, list(ids), gain)
