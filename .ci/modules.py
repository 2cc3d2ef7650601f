"""Finds cycles among a crate's modules, from the paths in their source.

A module counts as one with all that lies under it, and modules of one parent must form no cycle. A name counts for
the module that defines it, whichever re-export it is reached through. Tests and documentation do not count.

>>> files = {"lib": "pub use b::B;", "a": "use crate::{B, c};", "b/mod": "", "b/x": "fn f() { super::super::a::g() }"}
>>> list(Crate(files).cycles())
['a -> b (a uses B); b -> a (b::x uses g)']
>>> list(Crate(files | {"b/x": '// crate::a\\n"crate::a" #[cfg(test)] mod tests { use crate::a; }'}).cycles())
[]
"""

import graphlib
import re
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

Names = tuple[str, ...]
NOT_CODE = re.compile(r"""//[^\n]*|/\*.*?\*/|\bb?r(#*)".*?"\1|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])'""", re.DOTALL)
TEST_MODULE = re.compile(r"#\[cfg\(test\)\]\s*(?:pub\S* )?mod \w+ \{")
USE = re.compile(r"\buse\s+([^;]+);")
PATH = re.compile(r"\b(?:crate|super)(?:::\w+)+")


def code_of(source: str) -> str:
    code = NOT_CODE.sub(" ", source)
    while test := TEST_MODULE.search(code):
        end, depth = test.end(), 1
        while depth:
            depth += {"{": 1, "}": -1}.get(code[end], 0)
            end += 1
        code = code[: test.start()] + code[end:]
    return code


def imports_of(code: str) -> Iterator[tuple[str, Names]]:
    """Each name that is imported, with its path.

    >>> list(imports_of("use a::{self, b::{C as D, E}, F};"))
    [('a', ('a',)), ('D', ('a', 'b', 'C')), ('E', ('a', 'b', 'E')), ('F', ('a', 'F'))]
    """
    for tree in USE.findall(code):
        prefixes: list[Names] = [()]
        for text, mark in re.findall(r"([^{},]*)([{},])", tree + ","):
            written, _, alias = text.strip().partition(" as ")
            path = prefixes[-1] + tuple(name for name in written.split("::") if name not in ("", "self"))
            if mark == "{":
                prefixes.append(path)
            elif written:
                yield alias or path[-1], path
            if mark == "}":
                prefixes.pop()


class Crate:
    """The modules of a `src` folder, or of sources by their names within it."""

    def __init__(self, sources: Path | dict[str, str]) -> None:
        if isinstance(sources, Path):
            folder = sources
            sources = {str(file.relative_to(folder).with_suffix("")): file.read_text() for file in folder.rglob("*.rs")}
        self.code: dict[Names, str] = {}
        for file, source in sorted(sources.items()):
            module = () if file in ("lib", "main") else Path(file.removesuffix("/mod")).parts
            if "tests" not in module:
                self.code[module] = code_of(source)
        self.imports = {module: list(imports_of(code)) for module, code in self.code.items()}

    def defining_module(self, module: Names, path: Names) -> Names:
        """Where a path that is written in `module` leads. One to another crate leads nowhere new."""
        for name in path:
            if name == "crate":
                module = ()
            elif name == "super":
                module = module[:-1]
            elif (*module, name) in self.code:
                module = (*module, name)
            else:
                imported = dict(self.imports[module]).get(name)
                return self.defining_module(module, imported) if imported and imported[0] != name else module
        return module

    def paths(self, module: Names) -> Iterator[Names]:
        code = self.code[module]
        yield from (tuple(path.split("::")) for path in PATH.findall(code))
        for name, path in self.imports[module]:
            if name == "*":
                yield from ((*path[:-1], word) for word in sorted(set(re.findall(r"\b[A-Z]\w*", code))))
            else:
                yield path

    def cycles(self) -> Iterator[str]:
        """A description of each cycle, with a name that makes each of its links."""
        links: dict[Names, dict[Names, str]] = {}
        for module in self.code:
            for path in self.paths(module):
                target = self.defining_module(module, path)
                for depth, (own, other) in enumerate(zip(module, target, strict=False), start=1):
                    if own != other:
                        reason = f"{'::'.join(module)} uses {path[-1]}"
                        links.setdefault(module[:depth], {}).setdefault(target[:depth], reason)
                        break
        while True:
            try:
                graphlib.TopologicalSorter(links).prepare()
                return
            except graphlib.CycleError as error:
                steps = list(pairwise(reversed(error.args[1])))
                yield "; ".join(f"{'::'.join(a)} -> {'::'.join(b)} ({links[a][b]})" for a, b in steps)
                del links[steps[0][0]][steps[0][1]]
