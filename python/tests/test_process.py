"""The package in its process: imports, the command, threads, forks and Ctrl-C."""

import multiprocessing
import shutil
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from numpy.typing import NDArray

import senone

# Only keeps a hang from lasting.
PATIENCE = 120


def python(code: str) -> str:
    return subprocess.run([sys.executable, "-c", code], check=True, capture_output=True, text=True).stdout


def test_nothing_but_numpy_is_imported() -> None:
    python("""
import sys
sys.modules.update(dict.fromkeys(["sklearn", "scipy", "pandas", "hmmlearn"]))
import senone.__main__
assert "numpy" not in sys.modules
import pickle, numpy, senone
[getattr(senone, name) for name in senone.__all__]
X = numpy.random.default_rng(0).normal(size=(50, 2))
for model in [senone.hmm.GaussianHMM(2), senone.mixture.GaussianMixture(2, max_iter=1, tol=0)]:
    try:
        model.predict(X)
    except ValueError as error:
        assert "not fitted" in str(error)
    assert len(pickle.loads(pickle.dumps(model.fit(X))).predict(X)) == 50
""")


def test_the_command_is_installed_and_keeps_its_exit_codes(tmp_path: Path) -> None:
    program = shutil.which("senone", path=Path(sys.executable).parent)
    assert program is not None
    assert subprocess.check_output([program, "--version"], text=True) == f"senone {senone.__version__}\n"
    assert subprocess.run([program, "info", tmp_path / "absent"], capture_output=True, check=False).returncode == 1
    assert subprocess.run([program, "absent"], capture_output=True, check=False).returncode == 2


def test_other_threads_run_during_a_call() -> None:
    # With no switching, a thread runs only when another lets go of the GIL.
    interval = sys.getswitchinterval()
    sys.setswitchinterval(PATIENCE)
    go, ran = threading.Event(), threading.Event()
    X = np.random.default_rng(0).normal(size=(100_000, 4))
    model = senone.hmm.GaussianHMM(8, random_state=0)

    def other() -> None:
        go.wait()
        ran.set()

    try:
        threading.Thread(target=other).start()
        go.set()
        model.fit(X)
        assert ran.is_set()
    finally:
        sys.setswitchinterval(interval)


def test_results_are_the_same_on_any_threads(aligner: senone.Aligner, samples: NDArray[np.int16], text: str) -> None:
    expected = aligner.align(samples, text, 16000)
    senone.set_num_threads(1)
    try:
        with ThreadPoolExecutor(4) as pool:
            assert all(it == expected for it in pool.map(lambda _: aligner.align(samples, text, 16000), range(8)))
    finally:
        senone.set_num_threads(None)


def test_brief_calls_start_no_threads_and_agree_with_those_on_the_pool() -> None:
    python("""
import concurrent.futures, os, numpy, senone.hmm
X = numpy.random.default_rng(0).normal(size=(100, 1))
threads = lambda: len(os.listdir("/proc/self/task")) if os.path.isdir("/proc/self/task") else 0
work = lambda: senone.hmm.GaussianHMM(2, random_state=0).fit(X).score(X)
before, here = threads(), work()
assert threads() == before
assert concurrent.futures.ThreadPoolExecutor().submit(work).result() == here
""")


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_worker_uses_what_its_parent_made(
    aligner: senone.Aligner, samples: NDArray[np.int16], text: str, tmp_path: Path
) -> None:
    senone.kaldi.write(tmp_path / "a.ark", {"a": senone.features(samples, 16000)})
    table = senone.kaldi.Table(tmp_path / "a.ark")

    def work() -> object:
        frames = np.tile(table["a"], (50, 1))
        return aligner.align(samples, text, 16000), senone.hmm.GaussianHMM(3, random_state=0).fit(frames).score(frames)

    expected = work()
    context = multiprocessing.get_context("fork")
    results = context.Queue()
    worker = context.Process(target=lambda: results.put(work()), daemon=True)
    worker.start()
    assert results.get(timeout=PATIENCE) == expected
    worker.join()


@pytest.mark.parametrize(
    "endless",
    [
        "senone.hmm.GaussianHMM(8, n_iter=10**9, tol=0, n_init=1).fit(X)",
        "senone.mixture.GaussianMixture(8, max_iter=10**9, tol=0).fit(X)",
        "senone.mixture.GaussianMixture(8, max_iter=10**9, tol=0, covariance_type='semitied').fit(X)",
        "senone.Aligner(sys.argv[1]).align_corpus([(sys.argv[2], 'the key')] * 200_000)",
        "senone.train([(sys.argv[2], 'the key')] * 200_000, units='letters')",
    ],
)
def test_ctrl_c_stops_a_call_and_the_next_one_works(endless: str, demo: Path, wav: Path) -> None:
    code = f"""
import os, signal, sys, threading, numpy, senone, senone.hmm, senone.mixture
signal.signal(signal.SIGINT, signal.default_int_handler)
senone.set_num_threads(1)
X = numpy.random.default_rng(0).normal(size=(5000, 4))
threading.Timer(2, os.kill, [os.getpid(), {signal.SIGINT}]).start()
try:
    {endless}
except KeyboardInterrupt:
    print(senone.hmm.GaussianHMM(1).fit(X).means_.shape)
"""
    arguments = [sys.executable, "-c", code, str(demo / "demo.senone"), str(wav)]
    assert subprocess.check_output(arguments, text=True, timeout=PATIENCE) == "(1, 4)\n"


def test_an_exception_from_progress_stops_the_run(aligner: senone.Aligner, demo: Path) -> None:
    with pytest.raises(ZeroDivisionError):
        aligner.align_corpus(demo / "test", progress=lambda task, share: 1 / 0)
