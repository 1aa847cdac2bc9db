"""The network's layers, for one frame. training/network.py defines them.

The matrices are so small that a general runtime spends most of its time between them, and BLAS would wake threads.
"""

from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba import float32, njit, types, void
from numba.core import cgutils
from numba.extending import intrinsic

from rtsep.arrays import Floats
from rtsep.kernels import FAST, TABLE
from rtsep.refiner.shape import LOW_PATCHES, PATCHES, SLICE, WIDTH

# A product is made in tiles of four rows by two vectors: eight sums, which fill both multipliers and fit in registers.
_LANES = 16 if binding.get_host_cpu_features().get("avx512f") else 8
_TILE_ROWS, _TILE_COLUMNS = 4, 2 * _LANES

_PANELS = float32[:, :, ::1]


def packed(weight: Floats, bias: Floats) -> Floats:
    """(outputs, inputs) and (outputs,) → (panels, inputs + 1, tile's columns), in the order that `linear` reads."""
    matrix = np.pad(np.column_stack([weight, bias]), ((0, -len(bias) % _TILE_COLUMNS), (0, 0)))
    return np.ascontiguousarray(matrix.reshape(-1, _TILE_COLUMNS, matrix.shape[1]).transpose(0, 2, 1), np.float32)


@intrinsic
def _tile(_: Any, *operands: Any) -> Any:
    """Takes the addresses of four rows, a panel and four results, then the number of inputs."""

    def generate(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> None:
        *addresses, inputs = cgutils.unpack_tuple(builder, arguments[0])
        vector, lane = ir.VectorType(ir.FloatType(), _LANES), ir.IntType(32)
        rows = [builder.inttoptr(each, ir.FloatType().as_pointer()) for each in addresses[:_TILE_ROWS]]
        panel, *results = (builder.inttoptr(each, vector.as_pointer()) for each in addresses[_TILE_ROWS:])

        def weights(k: ir.Value) -> list[ir.Value]:
            places = (builder.add(builder.add(k, k), k.type(half)) for half in range(2))
            return [builder.load(builder.gep(panel, [place]), align=4) for place in places]

        sums = [[cgutils.alloca_once_value(builder, bias) for bias in weights(inputs)] for _ in rows]
        with cgutils.for_range(builder, inputs) as loop:
            halves = weights(loop.index)
            for row, totals in zip(rows, sums, strict=True):
                one = builder.insert_element(vector(None), builder.load(builder.gep(row, [loop.index])), lane(0))
                spread = builder.shuffle_vector(one, one, ir.VectorType(lane, _LANES)(None))
                for half, total in zip(halves, totals, strict=True):
                    product = builder.fmul(spread, half, flags=["contract"])
                    builder.store(builder.fadd(builder.load(total), product, flags=["contract"]), total)
        for result, totals in zip(results, sums, strict=True):
            for half, total in enumerate(totals):
                builder.store(builder.load(total), builder.gep(result, [lane(half)]), align=4)

    return types.none(types.StarArgTuple.from_types(operands)), generate


@njit(TABLE(TABLE, _PANELS), **FAST)
def linear(rows: Floats, panels: Floats) -> Floats:
    """rows · weightᵀ + bias, with columns padded to whole panels. Where the weights take n times as many inputs as a
    row has, they see n rows at a time: a convolution."""
    inputs = panels.shape[1] - 1
    count = len(rows) + 1 - inputs // rows.shape[1]
    results = np.empty((count, len(panels) * _TILE_COLUMNS), np.float32)
    x, x_step, y_step = np.intp(rows.ctypes.data), rows.strides[0], results.strides[0]
    for number in range(len(panels)):
        panel = np.intp(panels.ctypes.data) + number * panels.strides[0]
        y = np.intp(results.ctypes.data) + number * _TILE_COLUMNS * results.itemsize
        for a in range(0, count, _TILE_ROWS):
            b, c, d = min(a + 1, count - 1), min(a + 2, count - 1), min(a + 3, count - 1)
            _tile(
                x + a * x_step, x + b * x_step, x + c * x_step, x + d * x_step, panel,
                y + a * y_step, y + b * y_step, y + c * y_step, y + d * y_step, inputs,
            )  # fmt: skip
    return results


@njit(inline="always")
def _tanh(x: np.float32) -> np.float32:
    """Lambert's continued fraction, which vectorises. It is within 1e-4."""
    x = min(max(x, np.float32(-4.97)), np.float32(4.97))
    s = x * x
    above = x * (np.float32(135135) + s * (np.float32(17325) + s * (np.float32(378) + s)))
    return above / (np.float32(135135) + s * (np.float32(62370) + s * (np.float32(3150) + s * np.float32(28))))


@njit(inline="always")
def _sigmoid(x: np.float32) -> np.float32:
    return np.float32(0.5) + np.float32(0.5) * _tanh(np.float32(0.5) * x)


@njit(TABLE(TABLE, TABLE, types.intp), **FAST)
def normalised(rows: Floats, scale_and_shift: Floats, margin: int) -> Floats:
    """Layer normalisation, with `margin` rows of zeros before and after."""
    width = rows.shape[1]
    results = np.zeros((len(rows) + 2 * margin, width), np.float32)
    for r in range(len(rows)):
        total, squares = np.float32(0), np.float32(0)
        for c in range(width):
            total += rows[r, c]
            squares += rows[r, c] * rows[r, c]
        mean = total / np.float32(width)
        gain = np.float32(1) / np.sqrt(max(squares / np.float32(width) - mean * mean, np.float32(0)) + np.float32(1e-5))
        for c in range(width):
            results[r + margin, c] = (rows[r, c] - mean) * gain * scale_and_shift[0, c] + scale_and_shift[1, c]
    return results


@njit(TABLE(TABLE, _PANELS, _PANELS), **FAST)
def lstm(rows: Floats, state: Floats, panels: Floats) -> Floats:
    """One step for each row. `state` (2, rows, width), the outputs and the cells, is updated in place."""
    outputs, cells = state[0], state[1]
    inputs, width = rows.shape[1], cells.shape[1]
    joined = np.empty((len(rows), inputs + width), np.float32)
    for r in range(len(rows)):
        for c in range(inputs):
            joined[r, c] = rows[r, c]
        for c in range(width):
            joined[r, inputs + c] = outputs[r, c]
    gates = linear(joined, panels).reshape(len(rows), 4, width)
    for r in range(len(rows)):
        for c in range(width):
            cells[r, c] = _sigmoid(gates[r, 1, c]) * cells[r, c] + _sigmoid(gates[r, 0, c]) * _tanh(gates[r, 2, c])
        for c in range(width):
            outputs[r, c] = _sigmoid(gates[r, 3, c]) * _tanh(cells[r, c])
    return outputs


@njit(void(TABLE, TABLE), **FAST)
def _add(totals: Floats, terms: Floats) -> None:
    for r in range(len(terms)):
        for c in range(WIDTH):
            totals[r, c] += terms[r, c]


@njit(TABLE(TABLE, TABLE, float32, _PANELS, _PANELS, _PANELS, TABLE, TABLE), **FAST)
def embed(
    low: Floats, high: Floats, odds: float, low_in: Floats, low_wide: Floats, high_in: Floats, places: Floats,
    hints: Floats,
) -> Floats:  # fmt: skip
    """Each patch's features → (PATCHES, WIDTH)."""
    patches = places + _tanh(odds / np.float32(8)) * hints
    narrow, beside = linear(low, low_in), np.zeros((LOW_PATCHES + 2, WIDTH), np.float32)
    _add(beside[1:], np.maximum(narrow, np.float32(0)))
    _add(patches, narrow)
    _add(patches, linear(beside, low_wide))
    _add(patches[LOW_PATCHES:], linear(high, high_in))
    return patches


@njit(void(TABLE, _PANELS, TABLE, _PANELS, _PANELS, TABLE, _PANELS, _PANELS), **FAST)
def block(
    patches: Floats, state: Floats, first_norm: Floats, memory: Floats, recalled: Floats, second_norm: Floats,
    mixed: Floats, conferred: Floats,
) -> None:  # fmt: skip
    """Each patch remembers its past, then confers with the patches beside it."""
    _add(patches, linear(lstm(normalised(patches, first_norm, 0), state, memory), recalled))
    _add(patches, linear(np.maximum(linear(normalised(patches, second_norm, 1), mixed), np.float32(0)), conferred))


@njit(void(TABLE, _PANELS, TABLE, _PANELS, _PANELS, _PANELS, _PANELS, _PANELS), **FAST)
def whole(
    patches: Floats, state: Floats, norm: Floats, sliced: Floats, memory: Floats, spread: Floats, widened: Floats,
    shared: Floats,
) -> None:  # fmt: skip
    """A thin slice of every patch at once: who has which harmonics, and who is speaking at all."""
    slices = linear(normalised(patches, norm, 0), sliced)[:, :SLICE].copy()
    summary = lstm(slices.reshape(1, -1), state, memory)
    _add(patches, linear(linear(summary, spread).ravel()[: PATCHES * SLICE].reshape(PATCHES, SLICE), widened))
    told = linear(summary, shared)
    for first in range(PATCHES):
        _add(patches[first:], told)
