"""One frame of one band, scored for pairs of states under the exact max model."""

from typing import Protocol

import numpy as np

from rtsep.arrays import Floats, Indices
from rtsep.kernels.simd import whole_vectors
from rtsep.separation import max_model
from rtsep.separation.hmm import Hmm
from rtsep.separation.search import Pairs
from rtsep.separation.sketch import shortlist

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
        (a, b), count = hmms, min(candidates, log_priors.shape[1])
        self.noise = np.empty(whole_vectors(len(over_noise)), np.float32)
        self.states, self.log_likelihoods = np.empty((2, count), np.int32), np.empty((count, count), np.float32)
        self._scored = observed, a.table, b.table, self.states, self.noise
        max_model.fill_noise_ratios(over_noise, NOISE_SCALE, self.noise)
        shortlist(observed, a.sketch, b.sketch, self.noise, log_priors, self.states)
        max_model.score(*self._scored, self.log_likelihoods)

    def explain(self, pairs: Pairs) -> Floats:
        max_model.explain(*self._scored, *pairs, explained := np.empty((2, 4, len(self.noise)), np.float32))
        return explained[:, :, : self._scored[0].shape[1]]
