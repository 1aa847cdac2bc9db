"""One frame of one band, scored for pairs of states under the exact max model."""

from typing import Protocol

import numpy as np

from rtsep.arrays import Floats, Indices
from rtsep.separation import max_model
from rtsep.separation.hmm import Hmm
from rtsep.separation.search import Pairs

_NOISE_SCALE = 1 / 1.4  # 1 / σ of a noise bin's log power


class Scored(Protocol):
    """A frame whose pairs of candidate states have been scored."""

    states: tuple[Indices, Indices]
    log_likelihoods: Floats  # (Ca, Cb)

    def explain(self, pairs: Pairs) -> Floats:
        """(2, 4, F): each talker's mask, expected log spectrum, and the likelihood's slope and curvature in gain."""


class MaxFrame:
    """Scores every pair of each talker's `candidates` most promising states.

    `observed` (2, F) is the log spectrum less each talker's gain, `over_noise` (F,) the same less the noise floor,
    and `hopes` each state's predicted log probability, on the scale of the log-likelihoods.
    """

    def __init__(
        self, hmms: tuple[Hmm, Hmm], observed: Floats, over_noise: Floats, hopes: tuple[Floats, Floats], candidates: int
    ) -> None:
        self._hmms, self._observed = hmms, observed
        self._noise = max_model.noise_ratios(over_noise, _NOISE_SCALE)
        a, b = (
            max_model.shortlist(y, hmm.means, hmm.scales, self._noise, hope, candidates)
            for hmm, y, hope in zip(hmms, observed, hopes, strict=True)
        )
        self.states, self._ratios = (a[0], b[0]), (a[2], b[2])
        self.log_likelihoods = max_model.score_pairs(*a[1:], *b[1:], self._noise)

    def explain(self, pairs: Pairs) -> Floats:
        places = pairs.rows, pairs.columns
        explained = np.zeros((2, 4, len(self._noise)), np.float32)
        for own, rival in ((0, 1), (1, 0)):
            hmm = self._hmms[own]
            max_model.explain(
                *(self._observed[own], hmm.means, hmm.scales, self.states[own]),
                *(self._ratios[own], self._ratios[rival], self._noise),
                *(places[own], places[rival], pairs.weights, explained[own]),
            )
        return explained
