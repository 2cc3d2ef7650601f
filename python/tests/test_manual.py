"""The examples of docs/python.md, run in order."""

import re
import shutil
from pathlib import Path

import pytest

MANUAL = Path(__file__).parents[2] / "docs/python.md"


def test_the_examples_run(demo: Path, tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(shutil.copytree(demo, tmp_path / "senone-demo"))
    examples = re.findall(r"^```python\n(.*?)^```", MANUAL.read_text(), re.DOTALL | re.MULTILINE)
    assert len(examples) >= 7
    names: dict[str, object] = {}
    for example in examples:
        exec(example, names)  # noqa: S102
    assert Path("bridge.TextGrid").is_file()
