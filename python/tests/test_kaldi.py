"""Kaldi's files, with kaldiio as the other reader and writer."""

import gc
import gzip
import pickle
from pathlib import Path
from typing import Any

import kaldiio  # type: ignore
import numpy as np
import pytest

from senone import kaldi

RNG = np.random.default_rng(0)
# Keys of every length put the values at every alignment.
MATRICES = {"k" * size: RNG.normal(size=(size + 9, 3)).astype(np.float32) for size in range(1, 6)}
TABLES: dict[str, dict[str, Any]] = {
    "matrices": MATRICES,
    "doubles": {key: value.astype(np.float64) for key, value in MATRICES.items()},
    "vectors": {key: value[0] for key, value in MATRICES.items()},
    "integers": {"a": np.array([3, 1, 1], np.int32), "b": np.array([7], np.int32)},
}


def assert_same(found: Any, expected: dict[str, Any]) -> None:
    found = dict(found)
    assert list(found) == list(expected)
    for key, value in expected.items():
        np.testing.assert_array_equal(found[key], value, strict=True)


@pytest.mark.parametrize("name", TABLES)
def test_tables_go_both_ways(name: str, tmp_path: Path) -> None:
    table = TABLES[name]
    kaldiio.save_ark(f"{tmp_path}/theirs.ark", table, scp=f"{tmp_path}/theirs.scp")
    (tmp_path / "theirs.gz").write_bytes(gzip.compress((tmp_path / "theirs.ark").read_bytes()))
    for source in [f"ark:{tmp_path}/theirs.ark", f"scp:{tmp_path}/theirs.scp", f"ark:cat {tmp_path}/theirs.gz |"]:
        for reader in (kaldi.read, kaldi.Reader, kaldi.Table):
            assert_same(reader(source), table)
    kaldi.write(f"ark,scp:{tmp_path}/ours.ark,{tmp_path}/ours.scp", table)
    assert (tmp_path / "ours.ark").read_bytes() == (tmp_path / "theirs.ark").read_bytes()
    assert_same(kaldiio.load_scp(f"{tmp_path}/ours.scp"), table)


def test_text_compression_and_ranges(tmp_path: Path) -> None:
    path = tmp_path / "a.ark"
    kaldi.write(path, MATRICES, text=True)
    assert_same(kaldi.read(path), MATRICES)
    kaldi.write(path, MATRICES, "compressed-matrix")
    for (_, ours), (_, theirs) in zip(kaldi.Reader(path), kaldiio.load_ark(str(path)), strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-5)
    kaldi.write(path, MATRICES)
    np.testing.assert_array_equal(kaldi.read(f"{path}:2[1:2,0:1]"), MATRICES["k"][1:3, :2])
    assert kaldi.read(path, "double-matrix")["k"].dtype == np.float64


def test_mapped_matrices_are_views_that_outlive_their_reader_and_their_file(tmp_path: Path) -> None:
    kaldi.write(f"ark,scp:{tmp_path}/a.ark,{tmp_path}/a.scp", MATRICES)
    with kaldi.Reader(tmp_path / "a.ark") as reader:
        in_order = dict(reader)
    table = kaldi.Table(tmp_path / "a.scp")
    by_key = dict(table)
    assert all(np.shares_memory(by_key[key], table[key]) and not in_order[key].flags.writeable for key in MATRICES)
    assert kaldi.read(tmp_path / "a.ark", copy=True)["k"].flags.writeable
    del reader, table
    gc.collect()
    kaldi.write(tmp_path / "a.ark", {"other": np.zeros(1)})
    (tmp_path / "a.ark").unlink()
    assert_same(in_order, MATRICES)
    assert_same(by_key, MATRICES)


def test_a_table_is_a_mapping_that_pickles(tmp_path: Path) -> None:
    kaldi.write(tmp_path / "a.ark", MATRICES)
    table = pickle.loads(pickle.dumps(kaldi.Table(tmp_path / "a.ark")))
    assert_same(table, MATRICES)
    assert "k" in table and "x" not in table and table.get("x") is None


@pytest.mark.parametrize("text", [False, True])
@pytest.mark.parametrize(
    ("value", "kind"),
    [
        ([[(1, 0.5), (2, 0.5)], [], [(3, 1.0)]], None),
        (["good", "morning"], None),
        (7, "integer"),
        (0.5, "float"),
        (np.array([[1, 10], [2, 5]]), "integer-pairs"),
        (np.array([[2.0, 1.0], [1.0, 3.0]]), "packed-matrix"),
        (np.zeros((0, 0), np.float32), "matrix"),
    ],
)
def test_other_values_come_back(value: Any, kind: str | None, text: bool, tmp_path: Path) -> None:
    kaldi.write(tmp_path / "a.ark", {"key": value}, kind, text=text)
    found = kaldi.read(tmp_path / "a.ark", kind)["key"]
    assert np.array_equal(found, value) if isinstance(value, np.ndarray) else found == value


def test_audio_is_as_kaldiio_has_it(tmp_path: Path) -> None:
    samples = RNG.integers(-999, 999, (50, 2)).astype(np.int16)
    kaldi.write(tmp_path / "wav.ark", {"a": (8000, samples)})
    for rate, found in [kaldi.read(tmp_path / "wav.ark")["a"], dict(kaldiio.load_ark(f"{tmp_path}/wav.ark"))["a"]]:
        assert rate == 8000 and np.array_equal(found, samples)


@pytest.mark.parametrize("name", ["final.mdl", "tree", "final.mat", "lang/topo", "lang/L.fst"])
def test_objects_are_written_as_they_were_read(model: Any, name: str, tmp_path: Path) -> None:
    model.export(tmp_path / "kaldi")
    value = pickle.loads(pickle.dumps(kaldi.read(tmp_path / "kaldi" / name)))
    kaldi.write(tmp_path / "copy", value, text=name == "lang/topo")
    assert (tmp_path / "copy").read_bytes() == (tmp_path / "kaldi" / name).read_bytes()
    if name == "final.mdl":
        assert value["gmms"][0]["inv_vars"].shape[1] == model.summary()["dim"]


def test_a_failed_writer_leaves_the_old_table(tmp_path: Path) -> None:
    kaldi.write(tmp_path / "a.ark", MATRICES)
    for key, value in [("two words", np.zeros(1)), ("a", np.zeros((1, 1, 1))), ("a", [2**40]), ("a", None)]:
        with pytest.raises((ValueError, TypeError)):
            kaldi.write(tmp_path / "a.ark", {"good": np.zeros(1), key: value})
    assert_same(kaldi.read(tmp_path / "a.ark"), MATRICES)


def test_bad_sources_raise(tmp_path: Path) -> None:
    with pytest.raises(FileNotFoundError, match="absent"):
        kaldi.read(f"ark:{tmp_path}/absent")
    kaldi.write(tmp_path / "a.ark", MATRICES)
    (tmp_path / "cut.ark").write_bytes((tmp_path / "a.ark").read_bytes()[:-5])
    with pytest.raises(ValueError, match="kkkkk"):
        kaldi.read(tmp_path / "cut.ark")
    (tmp_path / "a.scp").write_text("key echo 1 2 3 |\n")
    with pytest.raises(ValueError, match="allow_commands="):
        kaldi.read(tmp_path / "a.scp")
    assert list(kaldi.read(tmp_path / "a.scp", "integers", allow_commands=True)["key"]) == [1, 2, 3]
