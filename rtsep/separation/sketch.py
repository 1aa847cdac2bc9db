"""Ranks all of a talker's states against a frame, roughly, so that only the best few need exact scores.

This is the one pass over a whole voice in each hop. With a byte for each number, two voices stay in the L2 cache.
"""

import math
from typing import NamedTuple

import numpy as np
from numba import int32, njit, uint8
from numpy.typing import NDArray

from rtsep.arrays import Floats, Indices
from rtsep.kernels import FAST, ROW

_LANES = 32  # rows are padded to this, so that the vector loop leaves no scalar remainder
_LEAST_MEAN, _MEAN_STEP = np.float32(-24), np.float32(1 / 8)
_SCALE_STEP = np.float32(1 / 128)
# With u = max(_SHIFT − z, 0): log cdf ≈ −_CDF_BEND u², and pdf / cdf ≈ u (_RATIO_SLOPE + _RATIO_BEND u).
_SHIFT, _MOST_U = np.float32(1.4), np.float32(5.4)
_CDF_BEND, _RATIO_SLOPE, _RATIO_BEND = np.float32(0.35), np.float32(0.55), np.float32(0.045)
_BLAND_RATIO = np.float32(0.12)
_FRACTION_BITS = 11
_NATS_PER_UNIT = np.float32(math.log(2) / 2**_FRACTION_BITS)


class Sketch(NamedTuple):
    means: NDArray[np.uint8]  # (D, padded F)
    scales: NDArray[np.uint8]  # 1 / σ


def sketched(means: Floats, scales: Floats) -> Sketch:
    padding = ((0, 0), (0, -means.shape[1] % _LANES))
    steps = (means - _LEAST_MEAN) / _MEAN_STEP, scales / _SCALE_STEP
    return Sketch(*(np.pad(np.clip(part.round(), 0, 255).astype(np.uint8), padding) for part in steps))


_BYTES = uint8[:, ::1]


@njit(int32[::1](ROW, _BYTES, _BYTES, ROW, ROW, int32), **FAST)
def shortlist(
    y: Floats, means: NDArray[np.uint8], scales: NDArray[np.uint8], noise: Floats, hopes: Floats, count: int
) -> Indices:
    """The `count` states that do best under the max model beside a bland rival, in order of number.

    `noise` (F,) is the noise's pdf / cdf, and `hopes` (D,) is added to each state's score.
    """
    width = means.shape[1]
    steps, rivals = np.zeros(width, np.float32), np.ones(width, np.float32)
    for f in range(len(y)):
        steps[f], rivals[f] = (y[f] - _LEAST_MEAN) / _MEAN_STEP, (noise[f] + _BLAND_RATIO) / _SCALE_STEP
    scores = np.empty(len(means), np.float32)
    for state in range(len(means)):
        squares, logs = np.float32(0), np.int32(0)
        for f in range(width):
            scale = np.float32(scales[state, f])
            u = (np.float32(means[state, f]) - steps[f]) * scale * (_MEAN_STEP * _SCALE_STEP) + _SHIFT
            u = min(max(u, np.float32(0)), _MOST_U)
            squares += u * u
            ratio = np.float32((_RATIO_SLOPE + _RATIO_BEND * u) * u * scale + rivals[f])
            # A float's bits are close to its logarithm.
            logs = np.int32(logs + np.int32(ratio.view(np.int32) >> np.int32(23 - _FRACTION_BITS)))
        zero = np.int32(width * 127 << _FRACTION_BITS)
        scores[state] = hopes[state] - _CDF_BEND * squares + np.float32(logs - zero) * _NATS_PER_UNIT
    count = min(count, len(scores))
    least = np.partition(scores, len(scores) - count)[len(scores) - count]
    return np.flatnonzero(scores >= least)[:count].astype(np.int32)
