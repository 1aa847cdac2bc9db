"""The Iroquois model over one band: score, prune, search, explain."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from rtsep.arrays import Floats
from rtsep.separation.hmm import Hmm
from rtsep.separation.likelihood import MaxFrame, Scored
from rtsep.separation.search import CANDIDATES, Dynamics, Pairs, best_of_each, best_pairs

Likelihood = Callable[[tuple[Hmm, Hmm], Floats, Floats, Floats, int], Scored]


class ScoredBand(NamedTuple):
    """What a band keeps of a frame until it is decided."""

    scored: Scored
    dynamics: Dynamics


class BandSeparator:
    """`push` takes each frame, and `explain` then takes the one that was pushed a lag before."""

    def __init__(self, likelihood: Likelihood) -> None:
        self._likelihood = likelihood

    def seat(self, bins: slice, hmms: tuple[Hmm, Hmm], dynamics: Dynamics) -> None:
        """Sets the two voices, from the next frame on."""
        self.bins, self._hmms, self._dynamics = bins, hmms, dynamics
        self._kappa = np.float32(kappa(bins))

    def push(self, observed: Floats, over_noise: Floats, hurried: bool) -> ScoredBand:
        """`observed` is (2, BINS), and `over_noise` (BINS,)."""
        log_priors = self._dynamics.expected() / self._kappa
        observed = np.ascontiguousarray(observed[:, self.bins])
        likelihood = MaxFrame if hurried else self._likelihood
        candidates = self._dynamics.fewest_candidates if hurried else self._dynamics.candidates
        frame = likelihood(self._hmms, observed, over_noise[self.bins], log_priors, candidates)
        self._decided = self._dynamics.advance(frame.states, frame.log_likelihoods * self._kappa)
        return ScoredBand(frame, self._dynamics)

    def explain(self, due: ScoredBand) -> Floats:
        """As `Scored.explain`."""
        (decided, its_dynamics), pairs = due, self._decided
        if its_dynamics is not self._dynamics:
            # The voices have changed since, and the new search knows nothing of this frame.
            rows, columns = best = best_of_each(decided.log_likelihoods, CANDIDATES)
            pairs = best_pairs(decided.log_likelihoods[np.ix_(*best)] * self._kappa)
            pairs = Pairs(rows[pairs.rows], columns[pairs.columns], pairs.weights)
        return decided.explain(pairs)


def kappa(bins: slice) -> float:
    """Scales log-likelihoods, since bins are far from independent: 0.1 for the whole spectrum, 0.6 for 32 bins."""
    return 10 * (bins.stop - bins.start) ** -0.8
