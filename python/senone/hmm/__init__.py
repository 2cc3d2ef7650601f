"""Hidden Markov models with the arguments, methods and attributes of hmmlearn 0.3.

In place of `from hmmlearn import hmm`, write `from senone import hmm`. Beyond hmmlearn:

- NaN in `X` is a missing value, in fitting and in every other method.
- `method="viterbi"` trains on the best path alone.
- `filter` gives the states' probabilities from past frames only.
- `covariance_type` may be "semitied" or "rotation".
- Small data is fitted from many starts, and the best is kept. `n_init` sets their number.

Random numbers are not hmmlearn's, so a seed gives other samples and other starts.
"""

from ._base import BaseHMM, ConvergenceMonitor
from ._counts import CategoricalHMM, MultinomialHMM, PoissonHMM
from ._gaussian import GMMHMM, GaussianHMM

__all__ = [
    "GMMHMM",
    "BaseHMM",
    "CategoricalHMM",
    "ConvergenceMonitor",
    "GaussianHMM",
    "MultinomialHMM",
    "PoissonHMM",
]
