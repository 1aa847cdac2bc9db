"""Layers of small networks, for one frame.

The matrices are so small that a general runtime spends most of its time between them, and BLAS would wake threads.
"""

import numpy as np
from numba import njit, types

from rtsep.arrays import Floats
from rtsep.kernels import FAST, PART, STACK, TABLE
from rtsep.kernels.simd import LANES, Vector, aligned, load, maximum, minimum, spread, store, total, whole_vectors

_TILE_ROWS = 6  # with the weights, their sums just fill the sixteen registers of AVX2


def packed_shape(inputs: int, outputs: int) -> tuple[int, int, int]:
    return whole_vectors(outputs) // LANES, inputs + 1, LANES


def packed(weight: Floats, bias: Floats) -> Floats:
    """(outputs, inputs) and (outputs,) → panels of one vector's width, in the order that `linear` reads."""
    matrix = np.pad(np.column_stack([weight, bias]), ((0, -len(bias) % LANES), (0, 0)))
    return aligned(matrix.reshape(-1, LANES, matrix.shape[1]).transpose(0, 2, 1))


@njit(**PART)
def _six_rows(rows: Floats, first: int, panels: Floats, panel: int, results: Floats) -> None:
    inputs, r = panels.shape[1] - 1, np.uintp(first)
    one, two, three, four, five = r + np.uintp(1), r + np.uintp(2), r + np.uintp(3), r + np.uintp(4), r + np.uintp(5)
    a = b = c = d = e = f = load(panels, (panel, inputs, 0))
    for k in range(np.uintp(inputs)):
        weights = load(panels, (panel, k, 0))
        a, b, c = a + weights * rows[r, k], b + weights * rows[one, k], c + weights * rows[two, k]
        d, e, f = d + weights * rows[three, k], e + weights * rows[four, k], f + weights * rows[five, k]
    for offset, sums in enumerate((a, b, c, d, e, f)):
        store(results, (first + offset, panel * LANES), sums)


@njit(**PART)
def _one_row(rows: Floats, row: int, panels: Floats, panel: int, results: Floats) -> None:
    """In four sums, since each multiply-add waits for the one before."""
    inputs, r = panels.shape[1] - 1, np.uintp(row)
    a, b, c, d = load(panels, (panel, inputs, 0)), spread(0), spread(0), spread(0)
    for k in range(0, inputs - 3, 4):
        a += load(panels, (panel, k, 0)) * rows[r, np.uintp(k)]
        b += load(panels, (panel, k + 1, 0)) * rows[r, np.uintp(k + 1)]
        c += load(panels, (panel, k + 2, 0)) * rows[r, np.uintp(k + 2)]
        d += load(panels, (panel, k + 3, 0)) * rows[r, np.uintp(k + 3)]
    for k in range(inputs - inputs % 4, inputs):
        a += load(panels, (panel, k, 0)) * rows[r, np.uintp(k)]
    store(results, (row, panel * LANES), a + b + (c + d))


@njit(TABLE(TABLE, STACK), **FAST)
def linear(rows: Floats, panels: Floats) -> Floats:
    """rows · weightᵀ + bias, with columns padded to whole panels. Where the weights take n times as many inputs as a
    row has, they see n rows at a time: a convolution."""
    count = len(rows) + 1 - (panels.shape[1] - 1) // rows.shape[1]
    results, tiled = np.empty((count, len(panels) * LANES), np.float32), count - count % _TILE_ROWS
    for panel in range(len(panels)):
        for first in range(0, tiled, _TILE_ROWS):
            _six_rows(rows, first, panels, panel, results)
        for row in range(tiled, count):
            _one_row(rows, row, panels, panel, results)
    return results


@njit(**PART)
def rectified(rows: Floats) -> Floats:
    """In place."""
    for k in range(0, rows.size, LANES):
        store(rows, (0, k), maximum(load(rows, (0, k)), 0))
    return rows


@njit(**PART)
def _tanh(x: Vector) -> Vector:
    """Lambert's continued fraction. It is within 1e-4."""
    x = minimum(maximum(x, -4.97), 4.97)
    s = x * x
    return x * (135135 + s * (17325 + s * (378 + s))) / (135135 + s * (62370 + s * (3150 + s * 28)))


@njit(**PART)
def sigmoid(x: Vector) -> Vector:
    return 0.5 + 0.5 * _tanh(0.5 * x)


@njit(TABLE(TABLE, TABLE, types.intp), **FAST)
def normalised(rows: Floats, scale_and_shift: Floats, margin: int) -> Floats:
    """Layer normalisation, with `margin` rows of zeros before and after."""
    width = rows.shape[1]
    results = np.zeros((len(rows) + 2 * margin, width), np.float32)
    for r in range(len(rows)):
        sums = squares = spread(0)
        for c in range(0, width, LANES):
            sums, squares = sums + load(rows, (r, c)), squares + load(rows, (r, c)) * load(rows, (r, c))
        mean = total(sums) / width
        gain = 1 / np.sqrt(max(total(squares) / width - mean * mean, 0) + 1e-5)
        for c in range(0, width, LANES):
            scaled = (load(rows, (r, c)) - mean) * gain * load(scale_and_shift, (0, c))
            store(results, (r + margin, c), scaled + load(scale_and_shift, (1, c)))
    return results


@njit(TABLE(TABLE, STACK, STACK), **FAST)
def lstm(rows: Floats, state: Floats, panels: Floats) -> Floats:
    """One step for each row. `state` (2, rows, width), the outputs and the cells, is updated in place."""
    inputs, width = rows.shape[1], state.shape[2]
    joined = np.empty((len(rows), inputs + width), np.float32)
    for r in range(len(rows)):
        for c in range(0, inputs, LANES):
            store(joined, (r, c), load(rows, (r, c)))
        for c in range(0, width, LANES):
            store(joined, (r, inputs + c), load(state, (0, r, c)))
    gates = linear(joined, panels)
    for r in range(len(rows)):
        for c in range(0, width, LANES):
            entering = sigmoid(load(gates, (r, c))) * _tanh(load(gates, (r, 2 * width + c)))
            cells = sigmoid(load(gates, (r, width + c))) * load(state, (1, r, c)) + entering
            store(state, (0, r, c), sigmoid(load(gates, (r, 3 * width + c))) * _tanh(cells))
            store(state, (1, r, c), cells)
    return state[0]
