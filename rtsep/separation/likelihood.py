"""One frame of one band, scored for pairs of states under the exact max model."""

from typing import Protocol

import numpy as np

from rtsep.arrays import Floats, Indices
from rtsep.separation import max_model
from rtsep.separation.hmm import Hmm
from rtsep.separation.search import Pairs
from rtsep.separation.sketch import shortlist

NOISE_SCALE = 1 / 1.4  # 1 / σ of a noise bin's log power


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
        self._noise = max_model.noise_ratios(over_noise, NOISE_SCALE)
        states_a = shortlist(observed[0], *hmms[0].sketch, self._noise, hopes[0], candidates)
        states_b = shortlist(observed[1], *hmms[1].sketch, self._noise, hopes[1], candidates)
        a = max_model.score_states(observed[0], hmms[0].means, hmms[0].scales, states_a)
        b = max_model.score_states(observed[1], hmms[1].means, hmms[1].scales, states_b)
        self.states, self._ratios = (states_a, states_b), (a[1], b[1])
        self.log_likelihoods = max_model.score_pairs(*a, *b, self._noise)

    def explain(self, pairs: Pairs) -> Floats:
        places = pairs.rows, pairs.columns
        explained = np.zeros((2, 4, len(self._noise)), np.float32)
        for own, rival in ((0, 1), (1, 0)):
            hmm = self._hmms[own]
            max_model.explain(
                self._observed[own], hmm.means, hmm.scales, self.states[own],
                self._ratios[own], self._ratios[rival], self._noise,
                places[own], places[rival], pairs.weights, explained[own],
            )  # fmt: skip
        return explained
