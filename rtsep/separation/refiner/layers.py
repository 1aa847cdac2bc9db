"""The network's layers, for one frame. training/refiner/network.py defines them."""

import numpy as np
from numba import njit

from rtsep.arrays import Floats
from rtsep.kernels import INNER, PART
from rtsep.kernels.layers import linear, lstm, normalise, packed_shape, rectify
from rtsep.kernels.records import Layout, Record
from rtsep.kernels.scratch import scratch
from rtsep.kernels.simd import LANES, load, spread, store
from rtsep.separation.refiner import shape
from rtsep.separation.refiner.shape import HIGH_PATCHES, LOW_PATCHES, PATCHES, SLICE, WHOLE_WIDTH, WIDTH

LOW_OUT, HIGH_OUT = (
    (LOW_PATCHES, shape.LOW_OUTPUTS * shape.LOW_PATCH),
    (HIGH_PATCHES, shape.HIGH_OUTPUTS * shape.HIGH_PATCH),
)
_NORM, _SQUARE, _OF_THREE = (2, WIDTH), packed_shape(WIDTH, WIDTH), packed_shape(3 * WIDTH, WIDTH)
_BLOCK = Layout(
    norms_0=_NORM, memory=packed_shape(2 * WIDTH, 4 * WIDTH), recalled=_SQUARE,
    norms_1=_NORM, mixed=_OF_THREE, gate=_SQUARE, across=(PATCHES, PATCHES, WIDTH),
    conferred=packed_shape(2 * WIDTH, WIDTH),
)  # fmt: skip
_WHOLE = Layout(
    norm=_NORM,
    sliced=packed_shape(WIDTH, SLICE),
    memory=packed_shape(PATCHES * SLICE + WHOLE_WIDTH, 4 * WHOLE_WIDTH),
    spread=packed_shape(WHOLE_WIDTH, PATCHES * SLICE),
    widened=packed_shape(SLICE, WIDTH),
    shared=packed_shape(WHOLE_WIDTH, WIDTH),
)
WEIGHTS = Layout(
    places=(PATCHES, WIDTH),
    hints=(shape.HINTS, PATCHES * WIDTH),
    low_in=packed_shape(shape.LOW_FEATURES * shape.LOW_PATCH, WIDTH),
    low_wide=_OF_THREE,
    high_in=packed_shape(shape.HIGH_FEATURES * shape.HIGH_PATCH, WIDTH),
    layers_0=_BLOCK,
    layers_1=_WHOLE,
    layers_2=_BLOCK,
    layers_3=_BLOCK,
    layers_4=_WHOLE,
    layers_5=_BLOCK,
    norm=_NORM,
    low_out=packed_shape(WIDTH, LOW_OUT[1]),
    high_out=packed_shape(WIDTH, HIGH_OUT[1]),
)
MEMORY = Layout(blocks=(4, 2, PATCHES, WIDTH), wholes=(2, 2, 1, WHOLE_WIDTH))


@njit(**PART)
def _add(totals: Floats, first: int, terms: Floats) -> None:
    for k in range(0, terms.size, LANES):
        store(totals, (first, k), load(totals, (first, k)) + load(terms, (0, k)))


@njit(**PART)
def _add_product(patches: Floats, first: int, count: int, rows: Floats, panels: Floats) -> None:
    terms = scratch((count, WIDTH), np.float32)
    linear(rows, panels, terms)
    _add(patches, first, terms)


@njit(**PART)
def _clear_margins(rows: Floats) -> None:
    rows[0], rows[-1] = 0, 0


@njit(**PART)
def _embed(low: Floats, high: Floats, hints: Floats, weights: Record, patches: Floats) -> None:
    for k in range(0, patches.size, LANES):
        hinted = load(weights.places, (0, k))
        for number in range(shape.HINTS):
            hinted += hints[number] * load(weights.hints, (number, k))
        store(patches, (0, k), hinted)
    beside = scratch((LOW_PATCHES + 2, WIDTH), np.float32)
    _clear_margins(beside)
    linear(low, weights.low_in, beside[1:-1])
    _add(patches, 0, beside[1:-1])
    rectify(beside)
    _add_product(patches, 0, LOW_PATCHES, beside, weights.low_wide)
    _add_product(patches, LOW_PATCHES, HIGH_PATCHES, high, weights.high_in)


@njit(**INNER)
def _block(patches: Floats, state: Floats, own: Record) -> None:
    """Each patch remembers its past, then confers with the patches beside it, and asks what it likes of the rest."""
    beside, both = scratch((PATCHES + 2, WIDTH), np.float32), scratch((PATCHES, 2 * WIDTH), np.float32)
    normal, near, gates = beside[1:-1], scratch((PATCHES, WIDTH), np.float32), scratch((PATCHES, WIDTH), np.float32)
    _clear_margins(beside)
    normalise(patches, own.norms_0, normal)
    lstm(normal, own.memory, state)
    _add_product(patches, 0, PATCHES, state[0], own.recalled)
    normalise(patches, own.norms_1, normal)
    linear(beside, own.mixed, near)
    rectify(near)
    linear(normal, own.gate, gates)
    for patch in range(PATCHES):
        for c in range(0, WIDTH, 2 * LANES):
            a = b = spread(0)
            for other in range(PATCHES):
                a += load(own.across, (patch, other, c)) * load(near, (other, c))
                b += load(own.across, (patch, other, c + LANES)) * load(near, (other, c + LANES))
            for column, far in ((c, a), (c + LANES, b)):
                store(both, (patch, column), load(near, (patch, column)))
                store(both, (patch, WIDTH + column), far * load(gates, (patch, column)))
    _add_product(patches, 0, PATCHES, both, own.conferred)


@njit(**INNER)
def _whole(patches: Floats, state: Floats, own: Record) -> None:
    """A thin slice of every patch at once: who has which harmonics, and who is speaking at all."""
    normal, padded = scratch((PATCHES, WIDTH), np.float32), scratch((PATCHES, LANES), np.float32)
    slices, told = scratch((1, PATCHES * SLICE), np.float32), scratch((1, WIDTH), np.float32)
    normalise(patches, own.norm, normal)
    linear(normal, own.sliced, padded)
    for patch in range(PATCHES):
        for k in range(SLICE):
            slices[0, patch * SLICE + k] = padded[patch, k]
    lstm(slices, own.memory, state)
    linear(state[0], own.spread, slices)
    _add_product(patches, 0, PATCHES, slices.reshape(PATCHES, SLICE), own.widened)
    linear(state[0], own.shared, told)
    for first in range(PATCHES):
        _add(patches, first, told)


@njit(**INNER)
def fill_outputs(
    low: Floats, high: Floats, hints: Floats, weights: Record, memory: Record, low_out: Floats, high_out: Floats
) -> None:
    """Of the low patches and of the high ones, from their features."""
    patches = scratch((PATCHES, WIDTH), np.float32)
    _embed(low, high, hints, weights, patches)
    _block(patches, memory.blocks[0], weights.layers_0)
    _whole(patches, memory.wholes[0], weights.layers_1)
    _block(patches, memory.blocks[1], weights.layers_2)
    _block(patches, memory.blocks[2], weights.layers_3)
    _whole(patches, memory.wholes[1], weights.layers_4)
    _block(patches, memory.blocks[3], weights.layers_5)
    normalise(patches, weights.norm, patches)
    linear(patches[:LOW_PATCHES], weights.low_out, low_out)
    linear(patches[LOW_PATCHES:], weights.high_out, high_out)
