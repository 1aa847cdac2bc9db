"""Algonquin (Iroquois §2.1), with band quantisation to choose the pairs that it is spent on (§2.2).

In each bin y = log(exp x_a + exp x_b) + phase error, whose variance is Ψ. Algonquin linearises that sum at the
current estimate of (x_a, x_b), solves the Gaussian problem that results, and repeats.
"""

import math

import numpy as np
from numba import njit, uint8

from rtsep.arrays import Floats, Indices
from rtsep.kernels import FAST, ROW, TABLE
from rtsep.separation.hmm import Hmm
from rtsep.separation.quantisation import Codes
from rtsep.separation.search import SURVIVORS, Pairs, best_of_each

PHASE_VARIANCE = np.float32(0.3)
_NOISE_VARIANCE = np.float32(1.6)
_PRUNED = -1e6

_Gaussian = tuple[np.float32, np.float32]  # mean and variance
_CODES = uint8[:, ::1]
_ZERO, _ONE, _LOG_2 = np.float32(0), np.float32(1), np.float32(math.log(2))


@njit(inline="always")
def _exp(x: np.float32) -> np.float32:
    """Good to 2 parts in 10^4; unlike the library's, it vectorises."""
    twos = min(max(x, np.float32(-40)), np.float32(40)) * (_ONE / _LOG_2)
    whole = np.floor(twos)
    u = twos - whole
    fraction = _ONE + u * (np.float32(0.695976) + u * (np.float32(0.224940) + u * np.float32(0.079083)))
    return fraction * np.int32((np.int32(whole) + 127) << 23).view(np.float32)


@njit(inline="always")
def _log(x: np.float32) -> np.float32:
    bits = np.float32(x).view(np.int32)
    mantissa = np.int32(bits & 0x007FFFFF | 0x3F800000).view(np.float32)
    u = (mantissa - _ONE) / (mantissa + _ONE)
    series = u * (np.float32(2) + u * u * (np.float32(2 / 3) + u * u * np.float32(0.44)))
    return series + np.float32(np.int32((bits >> 23) - 127)) * _LOG_2


@njit(inline="always")
def _linearised(
    x_a: np.float32, x_b: np.float32, a: _Gaussian, b: _Gaussian, noise: np.float32
) -> tuple[np.float32, np.float32, np.float32, np.float32]:
    """About (x_a, x_b): each talker's share of the power, y's variance, and y's error over that variance."""
    power_a, power_b = _exp(x_a), _exp(x_b)
    total = power_a + power_b + noise
    share_a, share_b, share_noise = power_a / total, power_b / total, noise / total
    predicted = _log(total) + share_a * (a[0] - x_a) + share_b * (b[0] - x_b)
    variance = share_a * share_a * a[1] + share_b * share_b * b[1] + share_noise * share_noise * _NOISE_VARIANCE
    return share_a, share_b, variance + PHASE_VARIANCE, -predicted / (variance + PHASE_VARIANCE)


@njit(inline="always")
def _iterated(
    x_a: np.float32, x_b: np.float32, a: _Gaussian, b: _Gaussian, noise: np.float32
) -> tuple[np.float32, np.float32]:
    share_a, share_b, _, error = _linearised(x_a, x_b, a, b, noise)
    return a[0] + share_a * a[1] * error, b[0] + share_b * b[1] * error


@njit(inline="always")
def _solved(a: _Gaussian, b: _Gaussian, noise: np.float32) -> tuple[np.float32, np.float32, np.float32, np.float32]:
    """`_linearised` after two iterations. The means and the noise's power are against the observation: y = 0."""
    x_a, x_b = _iterated(min(a[0], _ZERO), min(b[0], _ZERO), a, b, noise)
    x_a, x_b = _iterated(x_a, x_b, a, b, noise)
    return _linearised(x_a, x_b, a, b, noise)


@njit(inline="always")
def _log_likelihood(a: _Gaussian, b: _Gaussian, noise: np.float32) -> np.float32:
    _, _, variance, error = _solved(a, b, noise)
    return np.float32(-0.5) * (error * error * variance + _log(np.float32(2 * math.pi) * variance))


@njit(ROW(TABLE, TABLE, TABLE, TABLE, ROW), **FAST)
def score_pairs(means_a: Floats, variances_a: Floats, means_b: Floats, variances_b: Floats, noise: Floats) -> Floats:
    """(K,) log-likelihoods of K pairs of Gaussians (K, F)."""
    scores = np.empty(len(means_a), np.float32)
    for k in range(len(scores)):
        total = _ZERO
        for f in range(len(noise)):
            total += _log_likelihood((means_a[k, f], variances_a[k, f]), (means_b[k, f], variances_b[k, f]), noise[f])
        scores[k] = total
    return scores


@njit(TABLE(TABLE, TABLE, TABLE, TABLE, ROW, ROW), **FAST)
def _explain(
    means_a: Floats, variances_a: Floats, means_b: Floats, variances_b: Floats, noise: Floats, weights: Floats
) -> Floats:
    """(3, F) for talker a: the mask, and the slope and curvature of the log-likelihood in the gain."""
    masks, slopes, curvatures = np.zeros_like(noise), np.zeros_like(noise), np.zeros_like(noise)
    for k, weight in enumerate(weights):
        for f in range(len(noise)):
            a, b = (means_a[k, f], variances_a[k, f]), (means_b[k, f], variances_b[k, f])
            share, _, variance, error = _solved(a, b, noise[f])
            masks[f] += weight * share
            slopes[f] += weight * share * error
            curvatures[f] += weight * share * share / variance
    return np.stack((masks, slopes, curvatures))


@njit(TABLE(TABLE, TABLE, _CODES, TABLE, TABLE, _CODES, ROW), **FAST)
def score_quantised(
    means_a: Floats, variances_a: Floats, codes_a: Codes, means_b: Floats, variances_b: Floats, codes_b: Codes,
    noise: Floats,
) -> Floats:  # fmt: skip
    """(D, D) log-likelihoods, from d × d evaluations in each bin. Gaussians are (d, F), and codes (F, D)."""
    levels, bins = means_a.shape
    table = np.empty((levels, levels, bins), np.float32)
    for i in range(levels):
        for j in range(levels):
            for f in range(bins):
                a, b = (means_a[i, f], variances_a[i, f]), (means_b[j, f], variances_b[j, f])
                table[i, j, f] = _log_likelihood(a, b, noise[f])
    scores = np.zeros((codes_a.shape[1], codes_b.shape[1]), np.float32)
    rows = np.empty((levels, codes_b.shape[1]), np.float32)
    for f in range(bins):
        for i in range(levels):
            for state_b in range(rows.shape[1]):
                rows[i, state_b] = table[i, codes_b[f, state_b], f]
        for state_a in range(len(scores)):
            level = codes_a[f, state_a]
            for state_b in range(rows.shape[1]):
                scores[state_a, state_b] += rows[level, state_b]
    return scores


class AlgonquinFrame:
    """Scores the best `SURVIVORS` of all pairs of each talker's best `candidates`. See `MaxFrame`."""

    def __init__(
        self, hmms: tuple[Hmm, Hmm], observed: Floats, over_noise: Floats, log_priors: Floats, candidates: int
    ):
        self._hmms, self._observed, self._noise = hmms, observed, np.exp(-over_noise)
        a, b = (hmm.quantised for hmm in hmms)
        rough = score_quantised(
            a.means - observed[0], a.variances, a.codes, b.means - observed[1], b.variances, b.codes, self._noise
        )
        rough += log_priors[0][:, None] + log_priors[1]
        self.states = best_of_each(rough, candidates)
        rough = rough[np.ix_(*self.states)]
        rows, columns = np.divmod(np.argpartition(rough.ravel(), -SURVIVORS)[-SURVIVORS:], len(rough))
        self.log_likelihoods = np.full_like(rough, _PRUNED)
        gaussians = *self._gaussians(0, rows), *self._gaussians(1, columns)
        self.log_likelihoods[rows, columns] = score_pairs(*gaussians, self._noise)

    def explain(self, pairs: Pairs) -> Floats:
        talkers = self._gaussians(0, pairs.rows), self._gaussians(1, pairs.columns)
        explained = []
        for own, rival, y in zip(talkers, talkers[::-1], self._observed, strict=True):
            mask, slope, curvature = _explain(*own, *rival, self._noise, pairs.weights)
            explained.append((mask, pairs.weights @ own[0] + y, slope, curvature))
        return np.array(explained)

    def _gaussians(self, talker: int, places: Indices) -> tuple[Floats, Floats]:
        hmm, states = self._hmms[talker], self.states[talker][places]
        return hmm.means[states] - self._observed[talker], 1 / np.square(hmm.scales[states])
