"""The baseline for speed: the engine's three-band model in plain NumPy, with nothing pruned.

It leaves out gains, speakers, the refiner and the transforms, so it does less than the engine that it is timed beside.
"""

from collections import deque

import numpy as np
from scipy import special

from rtsep.arrays import Floats
from rtsep.separation.band import kappa
from rtsep.separation.hmm import Hmm
from rtsep.separation.likelihood import NOISE_SCALE
from rtsep.separation.max_model import Z_LIMIT
from rtsep.voices.voice import Band, Voice


def cdf_and_ratio(y: Floats, means: Floats | float, scales: Floats | np.float32) -> tuple[Floats, Floats]:
    z = np.clip((y - means) * scales, -Z_LIMIT, Z_LIMIT)
    log_cdf = special.log_ndtr(z)
    return log_cdf, np.exp(-z * z / 2 - log_cdf) * scales / np.float32(np.sqrt(2 * np.pi))


def likelihoods(a: Hmm, b: Hmm, y: Floats, over_noise: Floats) -> tuple[Floats, Floats, Floats]:
    """Every pair's log-likelihood (D, D), and each talker's ratios (D, F), the noise's added to the second's."""
    (cdf_a, ratios_a), (cdf_b, ratios_b) = (cdf_and_ratio(y, hmm.means, hmm.scales) for hmm in (a, b))
    rivals = ratios_b + cdf_and_ratio(over_noise, 0.0, np.float32(NOISE_SCALE))[1]
    joint = np.array([np.log(row + rivals).sum(axis=1) for row in ratios_a])  # by rows, which stay in the cache
    return joint + cdf_a.sum(axis=1)[:, None] + cdf_b.sum(axis=1), ratios_a, rivals


def moves(hmm: Hmm) -> Floats:
    return hmm.transitions[:, : len(hmm.prior)]


def step(weights: Floats, moves_a: Floats, moves_b: Floats) -> Floats:
    """One max-product step over all pairs, a talker at a time."""
    half = np.array([(row[:, None] * moves_b).max(axis=0) for row in weights])
    whole = np.array([(column[:, None] * half).max(axis=0) for column in moves_a.T])
    return np.maximum(whole / whole.max(), 1e-10)  # denormal numbers would slow it unfairly


def mask(weights: Floats, ratios: Floats, rivals: Floats) -> Floats:
    """(F,): the first talker's."""
    return sum(row @ (own / (own + rivals)) for row, own in zip(weights, ratios, strict=True)) / weights.sum()


class DenseBand:
    def __init__(self, a: Band, b: Band, lag_hops: int) -> None:
        self.bins, self._a, self._b = a.bins, Hmm.of(a), Hmm.of(b)
        self._frames: deque[tuple[Floats, Floats, Floats, Floats]] = deque(maxlen=lag_hops + 1)

    def push(self, log_powers: Floats, noise: Floats) -> Floats:
        """The first talker's mask for the frame one lag back."""
        a, b, y = self._a, self._b, log_powers[self.bins]
        scores, ratios, rivals = likelihoods(a, b, y, y - noise[self.bins])
        likely = np.exp(np.maximum((scores - scores.max()) * np.float32(kappa(self.bins)), -40))
        before = step(self._frames[-1][0], moves(a), moves(b)) if self._frames else np.outer(a.prior, b.prior)
        self._frames.append((before * likely, likely, ratios, rivals))
        onward = np.ones_like(likely)
        for _, later, _, _ in list(self._frames)[:0:-1]:
            onward = step(onward * later, moves(a).T.copy(), moves(b).T.copy())
        forward, _, ratios, rivals = self._frames[0]
        return mask(forward * onward, ratios, rivals)


def dense_bands(first: Voice, second: Voice, lag_hops: int) -> list[DenseBand]:
    return [DenseBand(a, b, lag_hops) for a, b in zip(first.bands, second.bands, strict=True)]
