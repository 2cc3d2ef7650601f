#!/usr/bin/env python3
"""Packages every crate, and uses the packages from scratch projects as their READMEs say to."""

import json
import os
import re
import shutil
import subprocess
import tarfile
import tempfile
from pathlib import Path
from typing import Any

from layering import ROOT, cargo, packages, short

# Shared with the lints, which have compiled the same dependencies.
TARGET = ROOT / os.environ.get("CARGO_TARGET_DIR", "target")
# The libraries whose README has whole programs. Each must compile with that README's one dependency.
ALONE = ["primitives", "hmm-core", "gmm", "semitied", "tree-tying", "io-formats"]
SHIPPED = ["README.md", "LICENSE-MIT", "LICENSE-APACHE"]


def code_blocks(readme: Path, language: str) -> list[str]:
    return re.findall(rf"^```{language}\b.*?\n(.*?)^```", readme.read_text(), re.DOTALL | re.MULTILINE)


def unpack(package: Any, checkout: Path) -> Path:
    """Puts the packaged files where the crate lies in a checkout, and checks that users get what they need."""
    stem = f"{package['name']}-{package['version']}"
    with tarfile.open(TARGET / "package" / f"{stem}.crate") as archive:
        archive.extractall(checkout, filter="data")
    folder = checkout / Path(package["manifest_path"]).parent.relative_to(ROOT)
    folder.parent.mkdir(exist_ok=True)
    (checkout / stem).rename(folder)
    lacking = [key for key in ("description", "readme", "keywords", "categories", "license") if not package[key]]
    lacking += [name for name in SHIPPED if not (folder / name).is_file()]
    if not lacking and is_library(package):
        line = f'{package["name"]} = {{ path = "../senone/{folder.relative_to(checkout)}"'
        if not any(line in block and "opt-level" in block for block in code_blocks(folder / "README.md", "toml")):
            lacking.append(f"a README with `{line} }}` and the opt-level of debug builds")
    if lacking:
        raise SystemExit(f"the package {package['name']} lacks {', '.join(lacking)}")
    return folder


def is_library(package: Any) -> bool:
    """Whether it is for other programs to depend on, as the command's package is not."""
    kinds = {kind for target in package["targets"] for kind in target["kind"]}
    return "lib" in kinds and "bin" not in kinds


def check(project: Path, manifest: str, folders: dict[str, Path], *flags: str) -> None:
    """Compiles a project against the unpacked crates, which ask the registry for each other."""
    patches = "".join(f"{name} = {{ path = {json.dumps(str(folder))} }}\n" for name, folder in folders.items())
    (project / "Cargo.toml").write_text(f"{manifest}\n[patch.crates-io]\n{patches}")
    shutil.copy(ROOT / "Cargo.lock", project)
    command = ["cargo", "check", "--quiet", "--release", "--target-dir", str(TARGET), *flags]
    subprocess.run(command, cwd=project, check=True)


def check_readme(name: str, project: Path, folders: dict[str, Path]) -> None:
    readme = folders[name] / "README.md"
    (project / "src/bin").mkdir(parents=True)
    for number, program in enumerate(code_blocks(readme, "rust")):
        (project / f"src/bin/example{number}.rs").write_text(program)
    check(project, f'[package]\nname = "uses-{name}"\nedition = "2024"\n{code_blocks(readme, "toml")[0]}', folders)
    print(f"the README of {name} compiles with it alone")


def check_all(scratch: Path, folders: dict[str, Path]) -> None:
    members = json.dumps([str(folder.relative_to(scratch)) for folder in folders.values()])
    check(scratch, f'[workspace]\nresolver = "3"\nmembers = {members}', folders, "--workspace")
    print(f"all {len(folders)} packages compile from their own files")


def main() -> None:
    # The extension module is shipped as a wheel.
    crates = [package for package in packages() if package["publish"] != []]
    selection = [f"--package={package['name']}" for package in crates]
    cargo("package", "--quiet", *selection, "--no-verify", "--allow-dirty", "--target-dir", str(TARGET))
    with tempfile.TemporaryDirectory() as scratch:
        folders = {package["name"]: unpack(package, Path(scratch) / "senone") for package in crates}
        for name in folders:
            if short(name) in ALONE:
                check_readme(name, Path(scratch) / f"uses-{name}", folders)
        check_all(Path(scratch), folders)


if __name__ == "__main__":
    main()
