#!/usr/bin/env python3
"""Checks the layering of ARCHITECTURE.md: what each crate may depend on, and that its modules form no cycle."""

import json
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from modules import Crate

ROOT = Path(__file__).resolve().parent.parent
# A crate may use only those before it. Names are those of the packages, less "senone-".
ORDER = [
    *("primitives", "io-formats", "hmm-core", "gmm", "semitied", "tree-tying", "hmm-tables"),
    *("frontend", "text", "ngram", "speech-graph", "report", "model", "inference", "corpus", "training", "interop"),
    *("english", "acoustic", "cli", "python"),
]
# All that a general library may bring of the others under its default features.
BY_DEFAULT = {
    "io-formats": {"primitives"},
    "hmm-core": {"primitives"},
    "gmm": {"primitives"},
    "semitied": {"primitives", "gmm"},
    "tree-tying": {"primitives"},
}
GAUSSIANS = {"gmm", "semitied"}
NUMERICAL = {"hmm-core", "tree-tying", *GAUSSIANS}
AUDIO = {"frontend", "symphonia", "rustfft"}
TERMINAL = {"clap", "indicatif"}
FOREIGN_MODELS = {"zip", "yaml-rust2"}
# What a crate never brings in, however indirectly, and with any features.
NEVER_BRINGS = {
    **dict.fromkeys(ORDER[: ORDER.index("frontend")], AUDIO),
    "frontend": NUMERICAL,
    "text": NUMERICAL | AUDIO,
    "ngram": NUMERICAL | AUDIO,
    "speech-graph": GAUSSIANS | AUDIO,
    # Aligning in memory.
    "inference": {"corpus", "training", "mpi", "interop", "report", *FOREIGN_MODELS},
    "training": FOREIGN_MODELS,
    "interop": {"inference", "corpus", "training", "report"},
    "report": NUMERICAL,
}
# What a crate may get through others, but never names itself.
NEVER_NAMES = {"corpus": GAUSSIANS, "training": {"report"}, "cli": NUMERICAL}


def cargo(*arguments: str) -> str:
    return subprocess.run(["cargo", *arguments], cwd=ROOT, check=True, stdout=subprocess.PIPE, text=True).stdout


def packages() -> list[Any]:
    return list(json.loads(cargo("metadata", "--no-deps", "--format-version", "1"))["packages"])


def short(name: str) -> str:
    return name.removeprefix("senone-")


def brought_in(crate: str, *flags: str) -> set[str]:
    tree = cargo("tree", "--locked", "--package", f"senone-{crate}", "--edges", "normal", "--prefix", "none", *flags)
    return {short(line.split()[0]) for line in tree.splitlines()} - {crate}


def forbidden_dependencies(package: Any) -> set[str]:
    crate = short(package["name"])
    named = {short(dependency["name"]) for dependency in package["dependencies"] if dependency["kind"] != "dev"}
    found = named & {*ORDER[ORDER.index(crate) :], *NEVER_NAMES.get(crate, ())}
    if ORDER.index(crate) < ORDER.index("cli"):
        found |= brought_in(crate, "--all-features") & {"hmm-tables", *TERMINAL, *NEVER_BRINGS.get(crate, ())}
    else:
        found |= brought_in(crate) & {"mpi", "ndarray"}
    if crate in BY_DEFAULT:
        found |= brought_in(crate) & ({*ORDER, "ndarray"} - BY_DEFAULT[crate])
    return found


def faults(package: Any) -> Iterator[str]:
    crate = short(package["name"])
    if crate not in ORDER:
        yield f"{crate} has no place in the layers: give it one in ARCHITECTURE.md and in {Path(__file__).name}"
        return
    if forbidden := forbidden_dependencies(package):
        yield f"{crate} must not depend on {', '.join(sorted(forbidden))}"
    for cycle in Crate(Path(package["manifest_path"]).parent / "src").cycles():
        yield f"{crate} has a cycle of modules: {cycle}"


def main() -> None:
    workspace = packages()
    if found := [fault for package in workspace for fault in faults(package)]:
        raise SystemExit("\n".join(found))
    print(f"{len(workspace)} crates keep to their layers, and their modules form no cycle")


if __name__ == "__main__":
    main()
