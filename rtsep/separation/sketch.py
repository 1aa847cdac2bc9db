"""Ranks all of a talker's states against a frame, roughly, so that only the best few need exact scores.

This is the one pass over a whole voice in each hop, so it reads a byte for each number, in the order of storage.
"""

import numpy as np
from numba import njit, uint8, void
from numpy.typing import NDArray

from rtsep.arrays import Floats, Indices
from rtsep.kernels import FAST, LISTS, PART, ROW, STACK, TABLE
from rtsep.kernels.scratch import scratch
from rtsep.kernels.simd import LANES, at_least, load, log, maximum, minimum, spread, store, total, whole_vectors

Sketch = NDArray[np.uint8]  # (blocks of states, the bins that are read, mean or 1 / σ, LANES)

_LEAST_MEAN, _MEAN_STEP, _SCALE_STEP = -24, 1 / 8, 1 / 128
# With u = max(_SHIFT − z, 0): log cdf ≈ −_CDF_BEND u², and pdf / cdf ≈ u (_RATIO_SLOPE + _RATIO_BEND u).
_SHIFT, _MOST_U = 1.4, 5.4
_CDF_BEND, _RATIO_SLOPE, _RATIO_BEND = 0.35, 0.55, 0.045
_BLAND_RATIO = 0.12
_HOPELESS = -1e30
_BISECTIONS = 24
_WHOLE_BINS, _THINNING = 80, 3  # above 2 kHz, one bin in three speaks for its neighbours
_GROUP = 8  # this many ratios multiply within range
_STEP = _MEAN_STEP * _SCALE_STEP  # u is kept in these units, which saves a multiplication


SKETCH = uint8[:, :, :, ::1]


@njit(**PART)
def _bin(place: int) -> int:
    return place + max(place - _WHOLE_BINS, 0) * (_THINNING - 1)


@njit(SKETCH(STACK), **FAST)
def sketched(table: Floats) -> Sketch:
    """From `Hmm.table`."""
    states, _, width = table.shape
    read = min(width, _WHOLE_BINS) + max(width - _WHOLE_BINS, 0) // (_THINNING * _GROUP) * _GROUP
    sketch = np.zeros((whole_vectors(states) // LANES, read, 2, LANES), np.uint8)
    for state in range(states):
        lane = sketch[state // LANES, :, :, state % LANES]
        for f in range(read):
            lane[f, 0] = min(max((table[state, 0, _bin(f)] - _LEAST_MEAN) / _MEAN_STEP + 0.5, 0), 255)
            lane[f, 1] = min(table[state, 1, _bin(f)] / _SCALE_STEP + 0.5, 255)
    return sketch


@njit(**PART)
def _fill_scores(y: Floats, sketch: Sketch, noise: Floats, scores: Floats) -> None:
    blocks, width = sketch.shape[:2]
    steps, rivals = scratch((width,), np.float32), scratch((width,), np.float32)
    steps[len(y) :], rivals[len(y) :] = 0, 1
    for f in range(min(width, len(y))):
        steps[f], rivals[f] = (y[_bin(f)] - _LEAST_MEAN) / _MEAN_STEP, (noise[_bin(f)] + _BLAND_RATIO) / _SCALE_STEP
    for block in range(blocks):
        sums = spread(0)
        for first in range(0, width, _GROUP):
            squares, product = spread(0), spread(_SCALE_STEP**_GROUP)
            for offset in range(_GROUP):
                f = first + offset
                scale = load(sketch, (block, f, 1, 0))
                u = (load(sketch, (block, f, 0, 0)) - steps[f]) * scale + _SHIFT / _STEP
                u = minimum(maximum(u, 0), _MOST_U / _STEP)
                squares += u * u
                product *= (_RATIO_SLOPE * _STEP + _RATIO_BEND * _STEP**2 * u) * u * scale + rivals[f]
            sums += (log(product) - _CDF_BEND * _STEP**2 * squares) * (1 if first < _WHOLE_BINS else _THINNING)
        store(scores, (block * LANES,), sums)


@njit(**PART)
def _choose(scores: Floats, states: int, chosen: Indices) -> None:
    """Fills `chosen` with the places of the best scores, by halving the range in which the least of them lies."""
    low = high = scores[0]
    for state in range(states):
        low, high = min(low, scores[state]), max(high, scores[state])
    high, spare = high + np.float32(1), len(chosen)
    for _ in range(_BISECTIONS):
        middle, counts = (low + high) / np.float32(2), spread(0)
        for first in range(0, len(scores), LANES):
            counts += at_least(load(scores, (first,)), middle)
        count = int(total(counts))
        if count > len(chosen):
            low = middle
        else:
            high, spare = middle, len(chosen) - count
            if not spare:
                break
    taken = 0
    for state in range(states):
        tied = spare > 0 and low <= scores[state] < high
        if taken < len(chosen):
            chosen[taken] = state
            taken, spare = taken + (tied or scores[state] >= high), spare - tied


@njit(void(TABLE, SKETCH, SKETCH, ROW, TABLE, LISTS), **FAST)
def shortlist(observed: Floats, a: Sketch, b: Sketch, noise: Floats, log_priors: Floats, chosen: Indices) -> None:
    """Fills `chosen` (2, C) with each talker's states that do best beside a bland rival, in order of number.

    `noise` is the noise's pdf / cdf in each bin, and `log_priors` (2, D) is added to each state's score.
    """
    states, scores = log_priors.shape[1], scratch((len(a) * LANES,), np.float32)
    for talker in range(2):
        _fill_scores(observed[talker], b if talker else a, noise, scores)
        for state in range(states):
            scores[state] += log_priors[talker, state]
        scores[states:] = _HOPELESS
        _choose(scores, states, chosen[talker])
