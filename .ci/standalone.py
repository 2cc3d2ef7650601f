#!/usr/bin/env python3
"""Checks the dependency rules of ARCHITECTURE.md, and builds each library from a project that depends on it alone."""

import json
import shutil
import subprocess
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
NUMERICAL = {"hmm-core", "gmm", "semitied", "tree-tying"}
SPEECH = {"primitives", *NUMERICAL, "io-formats", "frontend", "text", "speech-graph"}
# What each crate may use of the others under its default features.
MAY_USE = {
    "primitives": set[str](),
    "hmm-core": {"primitives"},
    "gmm": {"primitives"},
    "semitied": {"primitives", "gmm"},
    "tree-tying": {"primitives"},
    "io-formats": {"primitives"},
    "frontend": {"primitives"},
    "text": {"primitives"},
    "speech-graph": {"primitives", "hmm-core", "tree-tying", "io-formats", "text"},
    "report": {"primitives", "io-formats", "frontend"},
    "hmm-tables": {"primitives", "hmm-core", "gmm", "semitied", "io-formats"},
    "model": SPEECH,
    "inference": {*SPEECH, "model"},
    "corpus": {*SPEECH, "model", "inference", "report"},
    "training": {*SPEECH, "model", "inference", "corpus", "report"},
    "interop": {*SPEECH, "model"},
    "acoustic": {*SPEECH, "model", "inference", "corpus", "training", "interop", "report"},
}
# A program for each library that the manual shows, and that needs nothing but the library.
EXAMPLES = {
    "hmm-core": "counts",
    "gmm": "clusters",
    "semitied": "covariance_models",
    "tree-tying": "tie_states",
    "io-formats": "archive_sum",
}


def cargo(*arguments: str, folder: Path = ROOT) -> str:
    return subprocess.run(["cargo", *arguments], cwd=folder, check=True, stdout=subprocess.PIPE, text=True).stdout


def dependencies(crate: str, *flags: str) -> set[str]:
    tree = cargo("tree", "--package", f"senone-{crate}", "--edges", "normal", "--prefix", "none", *flags)
    return {line.split()[0] for line in tree.splitlines()} - {f"senone-{crate}"}


def ours(packages: set[str]) -> set[str]:
    return {name.removeprefix("senone-") for name in packages if name.startswith("senone-")}


def check_rules() -> None:
    faults = {crate: ours(dependencies(crate)) - allowed for crate, allowed in MAY_USE.items()}
    faults["io-formats with all features"] = ours(dependencies("io-formats", "--all-features")) & NUMERICAL
    for crate in NUMERICAL:
        faults[f"{crate} with all features"] = dependencies(crate, "--all-features") & {"symphonia", "rubato", "clap"}
    faults["the default build"] = dependencies("cli") & {"mpi", "mpi-sys"}
    for crate, unwanted in faults.items():
        if unwanted:
            raise SystemExit(f"{crate} must not depend on {sorted(unwanted)}")


def build_alone(crate: str, example: str, folder: Path) -> None:
    (folder / "src").mkdir(parents=True)
    shutil.copy(ROOT / crate / "examples" / f"{example}.rs", folder / "src/main.rs")
    shutil.copy(ROOT / "Cargo.lock", folder)
    source = (folder / "src/main.rs").read_text()
    lines = ["[package]", f'name = "uses-{crate}"', 'edition = "2024"', "[dependencies]"]
    lines.append(f"senone-{crate} = {{ path = {json.dumps(str(ROOT / crate))} }}")
    if "rand::" in source:
        lines.append('rand = { version = "0.10", default-features = false, features = ["std"] }')
    (folder / "Cargo.toml").write_text("\n".join([*lines, "[profile.dev]", "debug = false", ""]))
    cargo("build", "--quiet", "--target-dir", str(ROOT / "target/standalone"), folder=folder)
    print(f"senone-{crate} builds alone")


def main() -> None:
    check_rules()
    with tempfile.TemporaryDirectory() as scratch:
        for crate, example in EXAMPLES.items():
            build_alone(crate, example, Path(scratch) / crate)


if __name__ == "__main__":
    main()
