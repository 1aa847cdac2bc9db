"""One step of the network. Its weights are bytes: a step reads each once, so memory sets the pace."""

import numpy as np
from numba import int8, njit, types, void
from numpy.typing import NDArray

from rtsep.arrays import Floats
from rtsep.kernels import FAST, PART, ROW, STACK, TABLE
from rtsep.kernels.simd import LANES, load, maximum, spread, store
from rtsep.voiceprint.shape import DILATIONS, WIDE, WIDTH

PANEL = 4 * LANES
Bytes = NDArray[np.int8]


@njit(**PART)
def _layer(
    inputs: Floats, weights: Bytes, scales_and_biases: Floats, at: tuple[int, int], outputs: Floats, least: float
) -> tuple[int, int]:
    """Fills `outputs`, none under `least`, from the row of `weights` and the column of `scales_and_biases` in `at`.

    Returns where the next layer starts. Most inputs were rectified to zero, and are left out.
    """
    row, column = at
    places, count = np.empty(len(inputs) + 1, np.uintp), np.uintp(0)
    for k in range(len(inputs)):
        places[count] = k
        count += np.uintp(inputs[k] != 0)
    for first in range(0, len(outputs), PANEL):
        a = b = c = d = spread(0)
        for k in places[:count]:
            x, own = inputs[k], np.uintp(row) + k
            a, b = a + x * load(weights, (own, 0)), b + x * load(weights, (own, LANES))
            c, d = c + x * load(weights, (own, 2 * LANES)), d + x * load(weights, (own, 3 * LANES))
        for number, sums in enumerate((a, b, c, d)):
            scales, biases = (
                load(scales_and_biases, (0, column + number * LANES)),
                load(scales_and_biases, (1, column + number * LANES)),
            )
            store(outputs, (first + number * LANES,), maximum(sums * scales + biases, least))
        row, column = row + len(inputs), column + PANEL
    return row, column


@njit(void(ROW, int8[:, ::1], TABLE, STACK, types.intp, ROW), **FAST)
def step(frames: Floats, weights: Bytes, scales_and_biases: Floats, past: Floats, number: int, outputs: Floats) -> None:
    """The latest frames, end to end → `outputs`: the voiceprint, then the heads.

    `past` (blocks, longest dilation, WIDTH) holds what each block was given in the steps before step `number`.
    """
    both, hidden, change = np.empty(2 * WIDTH, np.float32), np.empty(WIDTH, np.float32), np.empty(WIDTH, np.float32)
    rows, wide = both[WIDTH:], np.empty(WIDE, np.float32)
    at = _layer(frames, weights, scales_and_biases, (0, 0), rows, 0.0)
    for block, dilation in enumerate(DILATIONS):
        earlier = past[block, number % dilation]
        for k in range(WIDTH):
            both[k], earlier[k] = earlier[k], rows[k]
        at = _layer(both, weights, scales_and_biases, at, hidden, 0.0)
        at = _layer(hidden, weights, scales_and_biases, at, change, -1e30)
        rows += change
    at = _layer(rows, weights, scales_and_biases, at, wide, 0.0)
    _layer(wide, weights, scales_and_biases, at, outputs, -1e30)
