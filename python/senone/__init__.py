"""Senone: forced alignment, speech recognition and acoustic models, and the statistics beneath them.

    result = senone.Aligner().align("speech.wav", "the text that was spoken")
    for word in result.words:
        print(word.text, word.start, word.end)

`senone.hmm` and `senone.mixture` follow hmmlearn and scikit-learn, `senone.kaldi` reads and writes Kaldi's files,
`senone.transforms` has LDA and MLLT, and `senone.tying` ties states with decision trees.

Calls release the GIL, stop on Ctrl-C, and work in forked processes. Bad input raises ValueError or TypeError, and a
file that cannot be read or written raises OSError.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from . import _native

if TYPE_CHECKING:
    from . import hmm, kaldi, mixture, transforms, tying
    from .speech import (
        Aligner,
        Alignment,
        Alternative,
        Corpus,
        Flag,
        Model,
        Phone,
        Recogniser,
        Results,
        Utterance,
        Word,
        adapt,
        estimate_lm,
        features,
        read_audio,
        train,
    )

__version__ = _native.VERSION
__all__ = [
    "Aligner",
    "Alignment",
    "Alternative",
    "Corpus",
    "Flag",
    "Model",
    "Phone",
    "Recogniser",
    "Results",
    "Utterance",
    "Word",
    "adapt",
    "estimate_lm",
    "features",
    "hmm",
    "kaldi",
    "mixture",
    "read_audio",
    "set_num_threads",
    "train",
    "transforms",
    "tying",
]
_MODULES = ("hmm", "kaldi", "mixture", "transforms", "tying")


def set_num_threads(count: int | None) -> None:
    """Sets the threads of later calls, here and in processes forked from here. Results do not depend on it.

    None restores the default: RAYON_NUM_THREADS, or else all cores.
    """
    if count is not None and count < 1:
        raise ValueError(f"the number of threads must be 1 or more, not {count}")
    _native.set_num_threads(count or 0)


if not TYPE_CHECKING:
    # Names are imported on first use, so that the `senone` command starts without numpy.

    def __getattr__(name: str) -> object:
        if name in _MODULES:
            return import_module(f".{name}", __name__)
        if name in __all__:
            return globals().setdefault(name, getattr(import_module(".speech", __name__), name))
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
