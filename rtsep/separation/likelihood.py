"""One frame of one band, scored for pairs of states under the exact max model."""

from typing import Protocol

from rtsep.arrays import Floats, Indices
from rtsep.separation import max_model
from rtsep.separation.hmm import Hmm
from rtsep.separation.search import Pairs
from rtsep.separation.sketch import shortlists

NOISE_SCALE = 1 / 1.4  # 1 / σ of a noise bin's log power


class Scored(Protocol):
    """A frame whose pairs of candidate states have been scored."""

    states: Indices  # (2, C)
    log_likelihoods: Floats  # (C, C)

    def explain(self, pairs: Pairs) -> Floats:
        """(2, 4, F): each talker's mask, expected log spectrum, and the likelihood's slope and curvature in gain."""


class MaxFrame:
    """Scores every pair of each talker's `candidates` most promising states.

    `observed` (2, F) is the log spectrum less each talker's gain, `over_noise` (F,) the same less the noise floor,
    and `log_priors` (2, D + 1) each state's predicted log probability, on the scale of the log-likelihoods.
    """

    def __init__(
        self, hmms: tuple[Hmm, Hmm], observed: Floats, over_noise: Floats, log_priors: Floats, candidates: int
    ):
        (a, b), noise = hmms, max_model.noise_ratios(over_noise, NOISE_SCALE)
        self.states = shortlists(observed, a.sketch, b.sketch, noise, log_priors, candidates)
        self.log_likelihoods = max_model.score(observed, a.table, b.table, self.states, noise)
        self._scored = observed, a.table, b.table, self.states, noise

    def explain(self, pairs: Pairs) -> Floats:
        return max_model.explain(*self._scored, *pairs)[:, :, : self._scored[0].shape[1]]
