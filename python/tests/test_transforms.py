"""LDA, MLLT and tree tying, against their definitions."""

import pickle
from typing import Any

import numpy as np
import pytest

from senone import transforms, tying

RNG = np.random.default_rng(0)
LABELS = np.repeat(["a", "b", "c"], 2000)
# Independent sources with other spreads and means in each class, mixed.
MIXING = RNG.normal(size=(3, 3))
X = np.concatenate([RNG.normal(RNG.normal(size=3), np.roll([1, 2, 4], k), (2000, 3)) for k in range(3)]) @ MIXING.T


def covariances(frames: Any) -> Any:
    return np.array([np.cov(frames[LABELS == label].T, bias=True) for label in "abc"])


def test_lda_whitens_the_classes_and_orders_their_separation() -> None:
    lda = transforms.lda(X, LABELS)
    projected = lda.transform(X)
    np.testing.assert_allclose(covariances(projected).mean(axis=0), np.eye(3), atol=1e-3)
    np.testing.assert_allclose(np.cov(projected.T, bias=True), np.diag(1 + lda.separations), atol=1e-3)
    assert np.all(np.diff(lda.separations) <= 0)
    np.testing.assert_array_equal(transforms.lda(X, LABELS, 2).matrix, lda.matrix[:2])


def test_mllt_undoes_the_mixing_and_gains_what_it_says() -> None:
    mllt = transforms.mllt(X, LABELS, tolerance=1e-8)
    product = np.sort(np.abs(mllt.matrix @ MIXING), axis=1)
    assert np.all(product[:, 1] < 0.1 * product[:, 2])
    before, after = (np.log(covariances(it).diagonal(0, 1, 2)).sum(axis=1).mean() for it in (X, mllt.transform(X)))
    assert mllt.gain == pytest.approx(mllt.log_det + (before - after) / 2, abs=0.01)


@pytest.mark.parametrize("estimate", [transforms.lda, transforms.mllt])
def test_bad_frames_raise(estimate: Any) -> None:
    for frames, labels in [(X[:, 0], LABELS), (X, LABELS[1:]), (X * np.nan, LABELS), (X[:0], LABELS[:0])]:
        with pytest.raises(ValueError):
            estimate(frames, labels)
    with pytest.raises(ValueError, match="weight"):
        estimate(X, LABELS, weights=-np.ones(len(X)))


def test_a_tree_ties_the_contexts_that_sound_alike() -> None:
    contexts = RNG.choice(["a", "m", "n", "s"], (6000, 3))
    states = RNG.integers(2, size=6000)
    is_nasal = np.isin(contexts, ["m", "n"])
    frames = RNG.normal(size=(6000, 2)) + 9 * is_nasal[:, [1]] + 3 * (is_nasal[:, 0] & (states == 0))[:, None]
    tree = pickle.loads(pickle.dumps(tying.grow_tree(frames, contexts, states, min_gain=50)))
    assert tree.n_pdfs == 4 * 3
    assert tree.lookup("mas") == tree.lookup("nam") != tree.lookup("sas")
    assert tree.lookup("mas", 1) == tree.lookup("sas", 1)
    assert "phone[-1] in {" in str(tree)
    with pytest.raises(ValueError, match="centre"):
        tree.lookup("axa")
    with pytest.raises(ValueError):
        tying.grow_tree(frames * np.nan, contexts)
