"""The network's layers, for one frame. training/refiner/network.py defines them."""

import numpy as np
from numba import njit

from rtsep.arrays import Floats
from rtsep.kernels import INNER, PART
from rtsep.kernels.layers import linear, lstm, normalised, packed_shape, rectified
from rtsep.kernels.records import Layout, Record
from rtsep.kernels.simd import LANES, load, store
from rtsep.separation.refiner import shape
from rtsep.separation.refiner.shape import LOW_PATCHES, PATCHES, SLICE, WHOLE_WIDTH, WIDTH

_NORM, _SQUARE, _OF_THREE = (2, WIDTH), packed_shape(WIDTH, WIDTH), packed_shape(3 * WIDTH, WIDTH)
_BLOCK = Layout(
    norms_0=_NORM, memory=packed_shape(2 * WIDTH, 4 * WIDTH), recalled=_SQUARE,
    norms_1=_NORM, mixed=_OF_THREE, conferred=_SQUARE,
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
    norm=_NORM,
    low_out=packed_shape(WIDTH, shape.LOW_OUTPUTS * shape.LOW_PATCH),
    high_out=packed_shape(WIDTH, shape.HIGH_OUTPUTS * shape.HIGH_PATCH),
)
MEMORY = Layout(blocks=(2, 2, PATCHES, WIDTH), whole=(2, 1, WHOLE_WIDTH))


@njit(**PART)
def _add(totals: Floats, first: int, terms: Floats) -> None:
    for r in range(len(terms)):
        for c in range(0, WIDTH, LANES):
            store(totals, (first + r, c), load(totals, (first + r, c)) + load(terms, (r, c)))


@njit(**PART)
def _embed(low: Floats, high: Floats, hints: Floats, weights: Record) -> Floats:
    """Each patch's features → (PATCHES, WIDTH)."""
    patches = np.empty((PATCHES, WIDTH), np.float32)
    for k in range(0, patches.size, LANES):
        hinted = load(weights.places, (0, k))
        for number in range(len(hints)):
            hinted += hints[number] * load(weights.hints, (number, k))
        store(patches, (0, k), hinted)
    narrow, beside = linear(low, weights.low_in), np.zeros((LOW_PATCHES + 2, WIDTH), np.float32)
    _add(patches, 0, narrow)
    _add(beside, 1, rectified(narrow))
    _add(patches, 0, linear(beside, weights.low_wide))
    _add(patches, LOW_PATCHES, linear(high, weights.high_in))
    return patches


@njit(**INNER)
def _block(patches: Floats, state: Floats, own: Record) -> None:
    """Each patch remembers its past, then confers with the patches beside it."""
    _add(patches, 0, linear(lstm(normalised(patches, own.norms_0, 0), state, own.memory), own.recalled))
    _add(patches, 0, linear(rectified(linear(normalised(patches, own.norms_1, 1), own.mixed)), own.conferred))


@njit(**PART)
def _whole(patches: Floats, state: Floats, own: Record) -> None:
    """A thin slice of every patch at once: who has which harmonics, and who is speaking at all."""
    padded, slices = linear(normalised(patches, own.norm, 0), own.sliced), np.empty((1, PATCHES * SLICE), np.float32)
    for k in range(PATCHES * SLICE):
        slices[0, k] = padded[k // SLICE, k % SLICE]
    summary = lstm(slices, state, own.memory)
    _add(patches, 0, linear(linear(summary, own.spread).reshape(PATCHES, SLICE), own.widened))
    told = linear(summary, own.shared)
    for first in range(PATCHES):
        _add(patches, first, told)


@njit(**PART)
def outputs(low: Floats, high: Floats, hints: Floats, weights: Record, memory: Record) -> tuple[Floats, Floats]:
    """Of the low patches and of the high ones, from their features."""
    patches = _embed(low, high, hints, weights)
    _block(patches, memory.blocks[0], weights.layers_0)
    _whole(patches, memory.whole, weights.layers_1)
    _block(patches, memory.blocks[1], weights.layers_2)
    patches = normalised(patches, weights.norm, 0)
    return linear(patches[:LOW_PATCHES], weights.low_out), linear(patches[LOW_PATCHES:], weights.high_out)
