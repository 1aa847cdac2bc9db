"""Ranks all of a talker's states against a frame, roughly, so that only the best few need exact scores.

This is the one pass over a whole voice in each hop, so it reads a byte for each number, in the order of storage.
"""

import numpy as np
from numba import int32, njit, uint8
from numpy.typing import NDArray

from rtsep.arrays import Floats, Indices
from rtsep.kernels import FAST, LISTS, PART, ROW, STACK, TABLE
from rtsep.kernels.simd import LANES, at_least, load, log, maximum, minimum, spread, store, whole_vectors

Sketch = NDArray[np.uint8]  # (blocks of states, padded F, mean or 1 / σ, LANES)

_LEAST_MEAN, _MEAN_STEP, _SCALE_STEP = -24, 1 / 8, 1 / 128
# With u = max(_SHIFT − z, 0): log cdf ≈ −_CDF_BEND u², and pdf / cdf ≈ u (_RATIO_SLOPE + _RATIO_BEND u).
_SHIFT, _MOST_U = 1.4, 5.4
_CDF_BEND, _RATIO_SLOPE, _RATIO_BEND = 0.35, 0.55, 0.045
_BLAND_RATIO = 0.12
_HOPELESS = -1e30
_GROUP = 8  # this many ratios multiply within range
_STEP = _MEAN_STEP * _SCALE_STEP  # u is kept in these units, which saves a multiplication


_SKETCH = uint8[:, :, :, ::1]


@njit(_SKETCH(STACK), **FAST)
def sketched(table: Floats) -> Sketch:
    """From `Hmm.table`."""
    states, _, width = table.shape
    sketch = np.zeros((whole_vectors(states) // LANES, width, 2, LANES), np.uint8)
    for state in range(states):
        lane = sketch[state // LANES, :, :, state % LANES]
        for f in range(width):
            lane[f, 0] = min(max((table[state, 0, f] - _LEAST_MEAN) / _MEAN_STEP + 0.5, 0), 255)
            lane[f, 1] = min(table[state, 1, f] / _SCALE_STEP + 0.5, 255)
    return sketch


@njit(**PART)
def _scores(y: Floats, sketch: Sketch, noise: Floats) -> Floats:
    blocks, width = sketch.shape[:2]
    steps, rivals = np.zeros(width, np.float32), np.ones(width, np.float32)
    for f in range(len(y)):
        steps[f], rivals[f] = (y[f] - _LEAST_MEAN) / _MEAN_STEP, (noise[f] + _BLAND_RATIO) / _SCALE_STEP
    scores = np.empty(blocks * LANES, np.float32)
    for block in range(blocks):
        squares, logs = spread(0), spread(0)
        for first in range(0, width, _GROUP):
            product = spread(_SCALE_STEP**_GROUP)
            for offset in range(_GROUP):
                f = first + offset
                scale = load(sketch, (block, f, 1, 0))
                u = (load(sketch, (block, f, 0, 0)) - steps[f]) * scale + _SHIFT / _STEP
                u = minimum(maximum(u, 0), _MOST_U / _STEP)
                squares += u * u
                product *= (_RATIO_SLOPE * _STEP + _RATIO_BEND * _STEP**2 * u) * u * scale + rivals[f]
            logs += log(product)
        store(scores, (block * LANES,), logs - _CDF_BEND * _STEP**2 * squares)
    return scores


@njit(**PART)
def _choose(scores: Floats, chosen: Indices) -> None:
    """Fills `chosen` with the places of the best scores. Counting those above each needs no branch, as sorting does."""
    above = np.empty_like(scores)
    for first in range(0, len(scores), LANES):
        own, even, odd = load(scores, (first,)), spread(len(scores)), spread(0)
        for other in range(0, len(scores), 2):
            even, odd = even - at_least(own, scores[other]), odd - at_least(own, scores[other + 1])
        store(above, (first,), even + odd)
    taken = 0
    for place in range(len(scores)):
        if taken < len(chosen):
            chosen[taken] = place
            taken += above[place] < len(chosen)


@njit(LISTS(TABLE, _SKETCH, _SKETCH, ROW, TABLE, int32), **FAST)
def shortlists(observed: Floats, a: Sketch, b: Sketch, noise: Floats, log_priors: Floats, count: int) -> Indices:
    """(2, count): each talker's states that do best under the max model beside a bland rival, in order of number.

    `noise` is the noise's pdf / cdf in each bin, and `log_priors` (2, D) is added to each state's score.
    """
    states = log_priors.shape[1]
    chosen = np.empty((2, min(count, states)), np.int32)
    for talker in range(2):
        scores = np.full(len(a) * LANES, _HOPELESS, np.float32)
        rough = _scores(observed[talker], b if talker else a, noise) if count < states else np.zeros_like(scores)
        for state in range(states):
            scores[state] = rough[state] + log_priors[talker, state]
        _choose(scores, chosen[talker])
    return chosen
