"""Layers of small networks, for one frame. Each fills its last argument.

The matrices are so small that a general runtime spends most of its time between them, and BLAS would wake threads.
Products are of 16-bit integers, which take a third less time than floats, and are good to about a part in 1,000.
"""

import numpy as np
from numba import njit, void

from rtsep.arrays import Floats
from rtsep.kernels import FAST, PART, STACK, TABLE
from rtsep.kernels.scratch import scratch
from rtsep.kernels.simd import (
    LANES,
    Vector,
    add_pairs,
    aligned,
    from_whole,
    greatest,
    load,
    maximum,
    minimum,
    spread,
    store,
    total,
    whole_vectors,
)

_TILE_ROWS = 5  # with the weights, their sums nearly fill the sixteen registers of AVX2
_MOST_WEIGHT, _MOST_INPUT, _MOST_INPUTS = 1023, 4095, 512  # so that no sum can pass 32 bits


def packed_shape(inputs: int, outputs: int) -> tuple[int, int, int]:
    return whole_vectors(outputs) // LANES, inputs // 2 + 2, LANES


def packed(weight: Floats, bias: Floats) -> Floats:
    """(outputs, an even number of inputs) and (outputs,) → panels of one vector's width, as `linear` reads them.

    Each float's bits hold two weights. The last two rows are the scales and the biases.
    """
    assert weight.shape[1] <= _MOST_INPUTS
    scales = np.abs(weight).max(axis=1) / _MOST_WEIGHT + 1e-20
    pairs = np.rint(weight / scales[:, None]).astype(np.int16, order="C").view(np.int32)
    matrix = np.hstack([pairs, np.column_stack([scales, bias]).astype(np.float32).view(np.int32)])
    matrix = np.pad(matrix, ((0, -len(bias) % LANES), (0, 0)))
    return aligned(matrix.reshape(-1, LANES, matrix.shape[1]).transpose(0, 2, 1).view(np.float32))


@njit(**PART)
def _quantise(rows: Floats, whole: np.ndarray) -> np.float32:
    """Returns the size of a step."""
    most = spread(1e-20)
    for k in range(0, rows.size, LANES):
        own = load(rows, (0, min(k, rows.size - LANES)))
        most = maximum(most, maximum(own, 0 - own))
    scale, flat = np.float32(_MOST_INPUT) / greatest(most), rows.ravel()
    for k in range(np.uintp(len(flat))):
        whole[k] = np.int32(np.rint(flat[k] * scale))
    return np.float32(1) / scale


@njit(**PART)
def _finished(sums: Vector, panels: Floats, panel: int, step: np.float32) -> Vector:
    end = panels.shape[1]
    return from_whole(sums) * (load(panels, (panel, end - 2, 0)) * step) + load(panels, (panel, end - 1, 0))


@njit(**PART)
def _tile(pairs: Floats, width: int, first: int, panels: Floats, panel: int, step: np.float32, results: Floats) -> None:
    w = np.uintp(width)
    a = b = c = d = e = spread(0)
    for k in range(np.uintp(panels.shape[1] - 2)):
        weights, at = load(panels, (panel, k, 0)), np.uintp(first) * w + k
        a, b = add_pairs(a, weights, pairs[at]), add_pairs(b, weights, pairs[at + w])
        c, d = add_pairs(c, weights, pairs[at + w + w]), add_pairs(d, weights, pairs[at + w + w + w])
        e = add_pairs(e, weights, pairs[at + w + w + w + w])
    for offset, sums in enumerate((a, b, c, d, e)):
        store(results, (first + offset, panel * LANES), _finished(sums, panels, panel, step))


@njit(void(TABLE, STACK, TABLE), **FAST)
def linear(rows: Floats, panels: Floats, results: Floats) -> None:
    """rows · weightᵀ + bias, with columns padded to whole panels. Where the weights take n times as many inputs as a
    row has, they see n rows at a time: a convolution. `rows` holds at least a vector."""
    whole, width, count = scratch((rows.size,), np.int16), rows.shape[1] // 2, len(results)
    step, pairs, tiled = _quantise(rows, whole), whole.view(np.float32), count - count % _TILE_ROWS
    for panel in range(len(panels)):
        for first in range(0, tiled, _TILE_ROWS):
            _tile(pairs, width, first, panels, panel, step, results)
        for row in range(tiled, count):
            sums = spread(0)
            for k in range(np.uintp(panels.shape[1] - 2)):
                sums = add_pairs(sums, load(panels, (panel, k, 0)), pairs[np.uintp(row * width) + k])
            store(results, (row, panel * LANES), _finished(sums, panels, panel, step))


@njit(**PART)
def rectify(rows: Floats) -> None:
    for k in range(0, rows.size, LANES):
        store(rows, (0, k), maximum(load(rows, (0, k)), 0))


@njit(**PART)
def _tanh(x: Vector) -> Vector:
    """Lambert's continued fraction. It is within 1e-4."""
    x = minimum(maximum(x, -4.97), 4.97)
    s = x * x
    return x * (135135 + s * (17325 + s * (378 + s))) / (135135 + s * (62370 + s * (3150 + s * 28)))


@njit(**PART)
def sigmoid(x: Vector) -> Vector:
    return 0.5 + 0.5 * _tanh(0.5 * x)


@njit(void(TABLE, TABLE, TABLE), **FAST)
def normalise(rows: Floats, scale_and_shift: Floats, results: Floats) -> None:
    """Layer normalisation."""
    width = rows.shape[1]
    for r in range(len(rows)):
        sums = squares = spread(0)
        for c in range(0, width, LANES):
            sums, squares = sums + load(rows, (r, c)), squares + load(rows, (r, c)) * load(rows, (r, c))
        mean = total(sums) / np.float32(width)
        variance = max(total(squares) / np.float32(width) - mean * mean, np.float32(0))
        gain = np.float32(1) / np.sqrt(variance + np.float32(1e-5))
        for c in range(0, width, LANES):
            scaled = (load(rows, (r, c)) - mean) * gain * load(scale_and_shift, (0, c))
            store(results, (r, c), scaled + load(scale_and_shift, (1, c)))


@njit(void(TABLE, STACK, STACK), **FAST)
def lstm(rows: Floats, panels: Floats, state: Floats) -> None:
    """One step for each row. `state` (2, rows, width) holds the outputs and the cells."""
    inputs, width = rows.shape[1], state.shape[2]
    joined, gates = scratch((len(rows), inputs + width), np.float32), scratch((len(rows), 4 * width), np.float32)
    for r in range(len(rows)):
        for c in range(0, inputs, LANES):
            store(joined, (r, c), load(rows, (r, c)))
        for c in range(0, width, LANES):
            store(joined, (r, inputs + c), load(state, (0, r, c)))
    linear(joined, panels, gates)
    for r in range(len(rows)):
        for c in range(0, width, LANES):
            entering = sigmoid(load(gates, (r, c))) * _tanh(load(gates, (r, 2 * width + c)))
            store(state, (1, r, c), sigmoid(load(gates, (r, width + c))) * load(state, (1, r, c)) + entering)
    for r in range(len(rows)):
        for c in range(0, width, LANES):
            store(state, (0, r, c), sigmoid(load(gates, (r, 3 * width + c))) * _tanh(load(state, (1, r, c))))
