"""The network's layers, for one frame. training/refiner/network.py defines them.

The matrices are so small that a general runtime spends most of its time between them, and BLAS would wake threads.
"""

import numpy as np
from numba import njit, types, void

from rtsep.arrays import Floats
from rtsep.kernels import FAST, PART, ROW, STACK, TABLE
from rtsep.kernels.simd import LANES, Vector, aligned, load, maximum, minimum, spread, store, total
from rtsep.separation.refiner.shape import LOW_PATCHES, PATCHES, SLICE, WIDTH

# A product is made in tiles of four rows by two vectors: eight sums, which keep both multipliers busy.
_TILE_ROWS, _TILE_COLUMNS = 4, 2 * LANES


def packed(weight: Floats, bias: Floats) -> Floats:
    """(outputs, inputs) and (outputs,) → (panels, inputs + 1, tile's columns), in the order that `linear` reads."""
    matrix = np.pad(np.column_stack([weight, bias]), ((0, -len(bias) % _TILE_COLUMNS), (0, 0)))
    return aligned(matrix.reshape(-1, _TILE_COLUMNS, matrix.shape[1]).transpose(0, 2, 1))


@njit(**PART)
def _store_tile_row(results: Floats, row: int, column: int, low: Vector, high: Vector) -> None:
    store(results, (row, column), low)
    store(results, (row, column + LANES), high)


@njit(TABLE(TABLE, STACK), **FAST)
def linear(rows: Floats, panels: Floats) -> Floats:
    """rows · weightᵀ + bias, with columns padded to whole panels. Where the weights take n times as many inputs as a
    row has, they see n rows at a time: a convolution."""
    inputs = panels.shape[1] - 1
    count = len(rows) + 1 - inputs // rows.shape[1]
    results = np.empty((count, len(panels) * _TILE_COLUMNS), np.float32)
    for panel in range(len(panels)):
        column = panel * _TILE_COLUMNS
        for first in range(0, count, _TILE_ROWS):
            a, b = np.uintp(first), np.uintp(min(first + 1, count - 1))
            c, d = np.uintp(min(first + 2, count - 1)), np.uintp(min(first + 3, count - 1))
            a0 = b0 = c0 = d0 = load(panels, (panel, inputs, 0))
            a1 = b1 = c1 = d1 = load(panels, (panel, inputs, LANES))
            for k in range(inputs):
                low, high = load(panels, (panel, k, 0)), load(panels, (panel, k, LANES))
                a0, a1 = a0 + low * rows[a, k], a1 + high * rows[a, k]
                b0, b1 = b0 + low * rows[b, k], b1 + high * rows[b, k]
                c0, c1 = c0 + low * rows[c, k], c1 + high * rows[c, k]
                d0, d1 = d0 + low * rows[d, k], d1 + high * rows[d, k]
            _store_tile_row(results, a, column, a0, a1)
            _store_tile_row(results, b, column, b0, b1)
            _store_tile_row(results, c, column, c0, c1)
            _store_tile_row(results, d, column, d0, d1)
    return results


@njit(**PART)
def _tanh(x: Vector) -> Vector:
    """Lambert's continued fraction. It is within 1e-4."""
    x = minimum(maximum(x, -4.97), 4.97)
    s = x * x
    return x * (135135 + s * (17325 + s * (378 + s))) / (135135 + s * (62370 + s * (3150 + s * 28)))


@njit(**PART)
def _sigmoid(x: Vector) -> Vector:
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
            entering = _sigmoid(load(gates, (r, c))) * _tanh(load(gates, (r, 2 * width + c)))
            cells = _sigmoid(load(gates, (r, width + c))) * load(state, (1, r, c)) + entering
            store(state, (0, r, c), _sigmoid(load(gates, (r, 3 * width + c))) * _tanh(cells))
            store(state, (1, r, c), cells)
    return state[0]


@njit(**PART)
def _add(totals: Floats, terms: Floats) -> None:
    for r in range(len(terms)):
        for c in range(0, WIDTH, LANES):
            store(totals, (r, c), load(totals, (r, c)) + load(terms, (r, c)))


@njit(**PART)
def _rectified(rows: Floats) -> Floats:
    for k in range(0, rows.size, LANES):
        store(rows, (0, k), maximum(load(rows, (0, k)), 0))
    return rows


@njit(TABLE(TABLE, TABLE, ROW, STACK, STACK, STACK, TABLE, TABLE), **FAST)
def embed(
    low: Floats, high: Floats, hints: Floats, low_in: Floats, low_wide: Floats, high_in: Floats, places: Floats,
    hinted: Floats,
) -> Floats:  # fmt: skip
    """Each patch's features → (PATCHES, WIDTH)."""
    patches = places.copy()
    for number, hint in enumerate(hints):
        for k in range(0, patches.size, LANES):
            store(patches, (0, k), load(patches, (0, k)) + hint * load(hinted, (number, k)))
    narrow, beside = linear(low, low_in), np.zeros((LOW_PATCHES + 2, WIDTH), np.float32)
    _add(patches, narrow)
    _add(beside[1:], _rectified(narrow))
    _add(patches, linear(beside, low_wide))
    _add(patches[LOW_PATCHES:], linear(high, high_in))
    return patches


@njit(void(TABLE, STACK, TABLE, STACK, STACK, TABLE, STACK, STACK), **FAST)
def block(
    patches: Floats, state: Floats, first_norm: Floats, memory: Floats, recalled: Floats, second_norm: Floats,
    mixed: Floats, conferred: Floats,
) -> None:  # fmt: skip
    """Each patch remembers its past, then confers with the patches beside it."""
    _add(patches, linear(lstm(normalised(patches, first_norm, 0), state, memory), recalled))
    _add(patches, linear(_rectified(linear(normalised(patches, second_norm, 1), mixed)), conferred))


@njit(void(TABLE, STACK, TABLE, STACK, STACK, STACK, STACK, STACK), **FAST)
def whole(
    patches: Floats, state: Floats, norm: Floats, sliced: Floats, memory: Floats, sent: Floats, widened: Floats,
    shared: Floats,
) -> None:  # fmt: skip
    """A thin slice of every patch at once: who has which harmonics, and who is speaking at all."""
    slices = linear(normalised(patches, norm, 0), sliced)[:, :SLICE].copy()
    summary = lstm(slices.reshape(1, -1), state, memory)
    _add(patches, linear(linear(summary, sent).ravel()[: PATCHES * SLICE].reshape(PATCHES, SLICE), widened))
    told = linear(summary, shared)
    for first in range(PATCHES):
        _add(patches[first:], told)
