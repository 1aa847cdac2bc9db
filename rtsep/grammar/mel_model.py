"""The max model over mel bands, for pairs of units.

A talker's cepstra are spoiled wherever the other is the louder. Here each band belongs to one of the two: its level
and movement must fit that talker's unit, and the other's unit need only lie below it.
"""

import numpy as np
from numba import njit

from rtsep.arrays import Floats, Indices
from rtsep.grammar.cepstra import MEL_BANDS, MelStream
from rtsep.grammar.gaussians import mean_and_variance
from rtsep.grammar.lessons import Lessons
from rtsep.grammar.units import Units
from rtsep.kernels import FAST, LIST, PART, ROW, STACK, TABLE
from rtsep.kernels.simd import LANES, exp, load, log, maximum, minimum, spread, store, total

_WEIGHT = np.float32(0.2)  # bands are far from independent
_FREE_NATS = np.float32(3)  # at half this, one command in fifteen under another passed for free speech
_ROW_WEIGHTS = np.array([[1], [1], [0.5]], np.float32)  # of the level, its slope and its curvature
_LEAST_VARIANCE, _MOST_SQUARE, _LEAST_DENSITY, _LEAST_CHANCE = 0.1, 30.0, 1e-4, 1e-3
_PROBIT_SLOPE = 1.7  # a logistic curve this steep is nearly the normal distribution
_SHARPNESS, _PEAK = 3, 6  # a unit's rows after its three means


def unit_models(lessons: Lessons, units: Units) -> Floats | None:
    """(U, 7, MEL_BANDS). None if most of the lessons were taught without their bands."""
    frames, sums = lessons.bands[:, 0], lessons.bands[:, 1:]
    if 2 * frames.sum() <= lessons.frames.sum():
        return None
    averages = units.averages(lessons.units, frames, sums)
    means, variances = (each.reshape(-1, 3, MEL_BANDS) for each in mean_and_variance(averages, _LEAST_VARIANCE))
    peaks = -0.5 * (_ROW_WEIGHTS * np.log(variances)).sum(axis=1, keepdims=True)
    return np.concatenate([means, np.sqrt(_ROW_WEIGHTS / variances), peaks], axis=1, dtype=np.float32)


@njit(**PART)
def _fits(models: Floats, heard: Floats, units: Indices) -> Floats:
    """For each of the `units`, each band's density if it is this talker's, and the chance that they lie below it."""
    fits, done = np.empty((len(models), 2, MEL_BANDS), np.float32), np.zeros(len(models), np.bool_)
    for unit in units:
        for band in range(0, 0 if done[unit] else MEL_BANDS, LANES):
            nats, z = load(models, (unit, _PEAK, band)), spread(0)
            for row in (2, 1, 0):  # the level's deviation is kept
                z = load(heard, (row, band)) - load(models, (unit, row, band))
                z *= load(models, (unit, _SHARPNESS + row, band))
                nats -= 0.5 * minimum(z * z, _MOST_SQUARE)
            store(fits, (unit, 0, band), exp(nats) + _LEAST_DENSITY)
            store(fits, (unit, 1, band), 1 / (1 + exp(minimum(maximum(-_PROBIT_SLOPE * z, -30), 30))) + _LEAST_CHANCE)
        done[unit] = True
    return fits


@njit(ROW(STACK, TABLE, LIST, STACK, TABLE, LIST), **FAST)
def pair_nats(
    models_a: Floats, heard_a: Floats, units_a: Indices, models_b: Floats, heard_b: Floats, units_b: Indices
) -> Floats:
    """The log-likelihood of each pair of units, up to a constant."""
    a, b = _fits(models_a, heard_a, units_a), _fits(models_b, heard_b, units_b)
    nats = np.empty(len(units_a), np.float32)
    for k in range(len(nats)):
        u, v, product = units_a[k], units_b[k], spread(1)
        for f in range(0, MEL_BANDS, LANES):
            product *= load(a, (u, 0, f)) * load(b, (v, 1, f)) + load(a, (u, 1, f)) * load(b, (v, 0, f))
        nats[k] = total(log(product))
    return nats


class MelModel:
    """Follows one stream, as each of its two talkers would have made it."""

    def __init__(self) -> None:
        self._streams = MelStream(), MelStream()

    def observe(self, powers: Floats) -> None:
        """(2, BINS), each at that talker's level."""
        self._heard = [stream.push(own) for stream, own in zip(self._streams, powers, strict=True)]

    def scores(self, models_a: Floats, units_a: Indices, models_b: Floats, units_b: Indices) -> Floats:
        """Against the frame's best pair. Free speech has no model here, and lies a fixed way behind."""
        scores = np.full(len(units_a), -_FREE_NATS)
        if len(bound := np.flatnonzero((units_a < len(models_a)) & (units_b < len(models_b)))):
            nats = pair_nats(models_a, self._heard[0], units_a[bound], models_b, self._heard[1], units_b[bound])
            scores[bound] = _WEIGHT * (nats - nats.max())
        return scores
