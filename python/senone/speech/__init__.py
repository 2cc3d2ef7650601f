"""Speech: models, aligning, recognising, training and features. All of it is also at the top of `senone`."""

from ._inference import Aligner, Recogniser, features, read_audio
from ._input import Corpus, Utterance
from ._lm import estimate_lm
from ._model import Model, adapt, train
from ._results import Alignment, Alternative, Flag, Phone, Results, Word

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
    "read_audio",
    "train",
]
