"""The Iroquois model over one band: score, prune, search, explain."""

from collections import deque
from collections.abc import Callable

import numpy as np

from rtsep.arrays import Floats
from rtsep.separation.hmm import Hmm
from rtsep.separation.likelihood import Scored
from rtsep.separation.search import Dynamics, best_pairs

Likelihood = Callable[[tuple[Hmm, Hmm], Floats, Floats, tuple[Floats, Floats], int], Scored]


class BandSeparator:
    """Takes a frame and explains the one `lag_hops` before it."""

    def __init__(self, likelihood: Likelihood, lag_hops: int) -> None:
        self._likelihood = likelihood
        self._pending: deque[tuple[Scored, Dynamics]] = deque(maxlen=lag_hops + 1)

    def seat(self, bins: slice, hmms: tuple[Hmm, Hmm], dynamics: Dynamics) -> None:
        """Sets the two voices, from the next frame on."""
        self.bins, self._hmms, self._dynamics = bins, hmms, dynamics
        self._kappa = np.float32(kappa(bins))

    def push(self, observed: Floats, over_noise: Floats) -> Floats:
        """(2, BINS) and (BINS,) → `Scored.explain` of the decided frame."""
        expected_a, expected_b = self._dynamics.expected()
        hopes = np.log(expected_a) / self._kappa, np.log(expected_b) / self._kappa
        observed = np.ascontiguousarray(observed[:, self.bins])
        frame = self._likelihood(self._hmms, observed, over_noise[self.bins], hopes, self._dynamics.candidates)
        pairs = self._dynamics.advance(*frame.states, frame.log_likelihoods * self._kappa)
        self._pending.append((frame, self._dynamics))
        decided, its_dynamics = self._pending[0]
        if its_dynamics is not self._dynamics:
            # The voices have changed since, and the new search knows nothing of this frame.
            pairs, _ = best_pairs(np.ones_like(decided.log_likelihoods), decided.log_likelihoods * self._kappa)
        return decided.explain(pairs)


def kappa(bins: slice) -> float:
    """Scales log-likelihoods, since bins are far from independent: 0.1 for the whole spectrum, 0.6 for 32 bins."""
    return 10 * (bins.stop - bins.start) ** -0.8
