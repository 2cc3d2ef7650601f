"""The demo corpus and its model, made once by the package's own command."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from numpy.typing import NDArray

import senone


@pytest.fixture(scope="session")
def demo(tmp_path_factory: pytest.TempPathFactory) -> Path:
    folder = tmp_path_factory.mktemp("demo")
    subprocess.run([sys.executable, "-m", "senone", "demo"], cwd=folder, check=True, capture_output=True)
    return folder / "senone-demo"


@pytest.fixture(scope="session")
def model(demo: Path) -> senone.Model:
    return senone.Model.load(demo / "demo.senone")


@pytest.fixture(scope="session")
def aligner(model: senone.Model) -> senone.Aligner:
    return senone.Aligner(model)


@pytest.fixture(scope="session")
def text() -> str:
    return "The old man found a silver key under the wooden bridge."


@pytest.fixture(scope="session")
def samples(demo: Path) -> NDArray[np.int16]:
    """That text, at 16 kHz."""
    floats, _ = senone.read_audio(demo / "test/slt3/slt3_1.ogg", 16000)
    return (floats * 32767).astype(np.int16)


@pytest.fixture(scope="session")
def wav(samples: NDArray[np.int16], tmp_path_factory: pytest.TempPathFactory) -> Path:
    """Those samples in a file."""
    path = tmp_path_factory.mktemp("audio") / "bridge.wav"
    senone.kaldi.write(path, (16000, samples))
    return path
