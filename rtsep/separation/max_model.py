"""Joint likelihoods under the exact max model, y = max(x_a, x_b, noise), for each bin.

Iroquois §2.2 picks each bin's winner by the means. The exact form costs no more: with r = pdf / cdf,

    log p(y | a, b) = Σ log cdf_a + Σ log cdf_b + Σ log(r_a + r_b + r_noise) + a constant,

and r_a / (r_a + r_b + r_noise) is the probability that talker a holds the bin. C counts candidate states.
"""

import math

import numpy as np
from numba import float32, njit, types, void

from rtsep.arrays import Floats, Indices
from rtsep.kernels import FAST, LIST, ROW, TABLE

# Standard scores are held within this, so that no one bin can veto a state and eight ratios multiply within range.
Z_LIMIT = 4.0
_Z = np.float32(Z_LIMIT)
_GROUP = 8
_LOG_2 = np.float32(math.log(2))


def _polynomials() -> tuple[tuple[np.float32, ...], ...]:
    """log cdf and the eighth root of r: polynomials vectorise, where a table would need gathers."""
    z = Z_LIMIT * np.cos(np.linspace(0, np.pi, 400))
    cdf = np.array([math.erfc(-value / math.sqrt(2)) / 2 for value in z])
    root = (np.exp(-z * z / 2) / math.sqrt(2 * math.pi) / cdf) ** (1 / 8)
    return tuple(tuple(np.polyfit(z, curve, 9).astype(np.float32)) for curve in (np.log(cdf), root))


_LOG_CDF, _RATIO_ROOT = _polynomials()


@njit(inline="always")
def _bits(value: np.float32) -> np.int32:
    return np.float32(value).view(np.int32)


@njit(inline="always")
def _horner(c: tuple[np.float32, ...], z: np.float32) -> np.float32:
    high = (((c[0] * z + c[1]) * z + c[2]) * z + c[3]) * z + c[4]
    return ((((high * z + c[5]) * z + c[6]) * z + c[7]) * z + c[8]) * z + c[9]


@njit(inline="always")
def _cdf_and_ratio(y: np.float32, mean: np.float32, scale: np.float32) -> tuple[np.float32, np.float32]:
    z = min(max((y - mean) * scale, -_Z), _Z)
    ratio = _horner(_RATIO_ROOT, z)
    ratio *= ratio
    ratio *= ratio
    return _horner(_LOG_CDF, z), ratio * ratio * scale


@njit(ROW(ROW, float32), **FAST)
def noise_ratios(over_noise: Floats, scale: float) -> Floats:
    """(F,): r of the noise, from the log spectrum less the noise's mean."""
    ratios = np.empty_like(over_noise)
    for f in range(len(ratios)):
        ratios[f] = _cdf_and_ratio(over_noise[f], np.float32(0), np.float32(scale))[1]
    return ratios


@njit(types.Tuple((ROW, TABLE))(ROW, TABLE, TABLE, LIST), **FAST)
def score_states(y: Floats, means: Floats, scales: Floats, states: Indices) -> tuple[Floats, Floats]:
    """The chosen states' Σ log cdf (C,) and r (C, F). `scales` is 1 / σ."""
    log_cdfs, ratios = np.empty(len(states), np.float32), np.empty((len(states), len(y)), np.float32)
    for c, state in enumerate(states):
        total = np.float32(0)
        for f in range(len(y)):
            log_cdf, ratios[c, f] = _cdf_and_ratio(y[f], means[state, f], scales[state, f])
            total += log_cdf
        log_cdfs[c] = total
    return log_cdfs, ratios


@njit(TABLE(ROW, TABLE, ROW, TABLE, ROW), **FAST)
def score_pairs(log_cdfs_a: Floats, ratios_a: Floats, log_cdfs_b: Floats, ratios_b: Floats, noise: Floats) -> Floats:
    """(Ca, Cb) joint log-likelihoods. Products keep their exponents apart, so each pair needs one logarithm."""
    bins, count_b = len(noise), len(log_cdfs_b)
    padded = -(-bins // _GROUP) * _GROUP
    b = np.ones((padded, count_b), np.float32)
    for c in range(count_b):
        for f in range(bins):
            b[f, c] = ratios_b[c, f]
    a = np.zeros(padded, np.float32)
    mantissas, exponents = np.empty(count_b, np.float32), np.empty(count_b, np.int32)
    scores = np.empty((len(log_cdfs_a), count_b), np.float32)
    for row in range(len(log_cdfs_a)):
        for f in range(bins):
            a[f] = ratios_a[row, f] + noise[f]
        mantissas[:] = 1
        exponents[:] = -127 * (padded // _GROUP)
        for f in range(0, padded, _GROUP):
            a0, a1, a2, a3, a4, a5, a6, a7 = a[f], a[f + 1], a[f + 2], a[f + 3], a[f + 4], a[f + 5], a[f + 6], a[f + 7]
            for c in range(count_b):
                first = (a0 + b[f, c]) * (a1 + b[f + 1, c]) * (a2 + b[f + 2, c]) * (a3 + b[f + 3, c])
                second = (a4 + b[f + 4, c]) * (a5 + b[f + 5, c]) * (a6 + b[f + 6, c]) * (a7 + b[f + 7, c])
                bits = _bits(first * second * mantissas[c])
                exponents[c] += np.int32(bits >> 23)
                mantissas[c] = np.int32(bits & 0x007FFFFF | 0x3F800000).view(np.float32)
        for c in range(count_b):
            u = (mantissas[c] - np.float32(1)) / (mantissas[c] + np.float32(1))
            log = u * (np.float32(2) + u * u * (np.float32(2 / 3) + u * u * np.float32(0.44)))
            scores[row, c] = log_cdfs_a[row] + log_cdfs_b[c] + log + np.float32(exponents[c]) * _LOG_2
    return scores


@njit(void(ROW, TABLE, TABLE, LIST, TABLE, TABLE, ROW, LIST, LIST, ROW, TABLE), **FAST)
def explain(
    y: Floats, means: Floats, scales: Floats, states: Indices, ratios: Floats, rival_ratios: Floats, noise: Floats,
    places: Indices, rival_places: Indices, weights: Floats, out: Floats,
) -> None:  # fmt: skip
    """Adds to `out` (4, F), averaged over weighted pairs: one talker's mask, expected log spectrum, and the slope and
    curvature of the log-likelihood in that talker's gain."""
    bins = len(y)
    holds, shares = np.zeros((len(states), bins), np.float32), np.zeros(len(states), np.float32)
    for k in range(len(weights)):
        own, rival, weight = places[k], rival_places[k], weights[k]
        if weight > 1e-4:
            shares[own] += weight
            for f in range(bins):
                holds[own, f] += weight * ratios[own, f] / (ratios[own, f] + rival_ratios[rival, f] + noise[f])
    mask, expected, slope, curvature = out[0], out[1], out[2], out[3]
    for c in np.flatnonzero(shares):
        share, state = shares[c], states[c]
        for f in range(bins):
            mask[f] += holds[c, f]
            expected[f] += share * means[state, f]
        if state + 1 < len(means):
            for f in range(bins):
                held, scale = holds[c, f], scales[state, f]
                z = min(max((y[f] - means[state, f]) * scale, -_Z), _Z)
                slope[f] += held * z * scale - (share - held) * ratios[c, f]
                curvature[f] += held * scale * scale
