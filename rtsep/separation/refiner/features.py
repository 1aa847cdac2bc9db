"""What goes into the network and what is made of its outputs, for one frame. training/refiner/network.py defines both.

`window` is (NEIGHBOURS, SPECTRUM_BINS), against the mixture's level. Bin f here is bin f + 1 of the spectrum.
"""

import math

import numpy as np
from numba import complex64, njit, types

from rtsep.arrays import Complexes, Floats
from rtsep.kernels import FAST, ROW, TABLE
from rtsep.separation.refiner.shape import (
    HIGH_FEATURES,
    HIGH_PATCH,
    HIGH_PATCHES,
    LOW_BINS,
    LOW_FEATURES,
    LOW_PATCH,
    LOW_PATCHES,
    NOW,
)
from rtsep.signal.framing import BINS, HOP, SPECTRUM_BINS, WINDOW
from rtsep.signal.level import FLOOR_NATS
from rtsep.voices.voice import BAND_WIDTHS

# Turns the frames on either side, so that a steady tone at a bin's centre keeps its phase.
_TURN = np.exp(2j * np.pi * HOP / WINDOW * np.arange(1, LOW_BINS + 1)).astype(np.complex64)
_BAND_STARTS = tuple(sum(BAND_WIDTHS[:number]) for number in range(len(BAND_WIDTHS)))
_HEARD, _TURNS, _BANDS = 6, 7, 13  # where each kind of low feature ends or starts; the loudness lies between
_HIGH_HEARD = 5

_SPECTRA = complex64[:, ::1]


def log_powers(window: Complexes) -> Floats:
    return np.log(window.real[:, 1:] ** 2 + window.imag[:, 1:] ** 2 + np.float32(math.exp(FLOOR_NATS)))


@njit(types.Tuple((TABLE, TABLE, ROW))(_SPECTRA, TABLE, TABLE, TABLE, ROW), **FAST)
def features(
    window: Complexes, logs: Floats, masks: Floats, expected: Floats, noise: Floats
) -> tuple[Floats, Floats, Floats]:
    """The low and the high patches' features, and the logit (SPECTRUM_BINS,) of the models' own mask."""
    table, model_logits = np.zeros((LOW_FEATURES, BINS + 1), np.float32), np.zeros(SPECTRUM_BINS, np.float32)
    now = logs[NOW]
    for f in range(BINS + 1):
        table[0, f] = (now[f] + 9) * 0.25
        table[1, f] = min(now[f] - (noise[f] if f < BINS else FLOOR_NATS), 9) * 0.25 - 1
    for row in range(2, _HEARD):
        other = logs[row - 2 if row - 2 < NOW else row - 1]
        for f in range(BINS + 1):
            table[row, f] = min(max(other[f] - now[f], np.float32(-6)), np.float32(6)) / np.float32(3)
    for f in range(LOW_BINS):
        table[_HEARD, f] = 3 * math.exp(now[f] / np.float32(4))
        beside = window[NOW - 1, f + 1] * _TURN[f], window[NOW + 1, f + 1] * _TURN[f].conjugate(), window[NOW, f + 2]
        for number, other_bin in enumerate(beside):
            turn = other_bin * window[NOW, f + 1].conjugate()
            size = math.sqrt(turn.real * turn.real + turn.imag * turn.imag + np.float32(1e-20))
            table[_TURNS + 2 * number, f], table[_TURNS + 2 * number + 1, f] = turn.real / size, turn.imag / size
    for band, start in enumerate(_BAND_STARTS):
        row, own_masks, own_expected = _BANDS + 4 * band, masks[:, start:], expected[:, start:]
        for talker in range(2):
            for f in range(BAND_WIDTHS[band]):
                table[row + talker, f] = np.float32(2) * own_masks[talker, f] - np.float32(1)
                misfit = min(max(own_expected[talker, f] - now[f], np.float32(-7)), np.float32(4))
                table[row + 2 + talker, f] = misfit / np.float32(3) + np.float32(0.5)
        for f in range(BAND_WIDTHS[band]):
            model_logits[f + 1] += (table[row, f] - table[row + 1, f]) * (0.6 if f < LOW_BINS else 1)
    model_logits[0] = table[_BANDS, 0] - table[_BANDS + 1, 0]

    low = np.empty((LOW_PATCHES, LOW_FEATURES, LOW_PATCH), np.float32)
    high = np.empty((HIGH_PATCHES, HIGH_FEATURES, HIGH_PATCH), np.float32)
    for patch, row, f in np.ndindex((LOW_PATCHES, LOW_FEATURES, LOW_PATCH)):
        low[patch, row, f] = table[row, patch * LOW_PATCH + f]
    for patch, row in np.ndindex((HIGH_PATCHES, HIGH_FEATURES)):
        source = table[row if row < _HIGH_HEARD else row - _HIGH_HEARD + _BANDS, LOW_BINS + patch * HIGH_PATCH :]
        for f in range(HIGH_PATCH):
            high[patch, row, f] = source[f]
    return low.reshape(LOW_PATCHES, -1), high.reshape(HIGH_PATCHES, -1), model_logits


@njit(inline="always")
def _sigmoid(x: float) -> np.float32:
    return np.float32(1) / (np.float32(1) + math.exp(np.float32(min(-x, 60))))


@njit(_SPECTRA(_SPECTRA, TABLE, TABLE, ROW), **FAST)
def spectra(window: Complexes, low: Floats, high: Floats, model_logits: Floats) -> Complexes:
    """(2, SPECTRUM_BINS): a share of each bin for each talker, less what is noise. Where they meet below 2 kHz, a
    complex filter over three frames does what a mask cannot."""
    both = np.empty((2, SPECTRUM_BINS), np.complex64)
    for k in range(SPECTRUM_BINS):
        f, moved = max(k - 1, 0), np.complex64(0)
        if f < LOW_BINS:
            outputs = low[f // LOW_PATCH, f % LOW_PATCH :: LOW_PATCH]
            frames = window[NOW - 1, k] * _TURN[f], window[NOW, k], window[NOW + 1, k] * _TURN[f].conjugate()
            for tap in range(3 if k else 0):
                moved += np.complex64(complex(outputs[2 + 2 * tap], outputs[3 + 2 * tap])) * frames[tap]
        else:
            outputs = high[(f - LOW_BINS) // HIGH_PATCH, (f - LOW_BINS) % HIGH_PATCH :: HIGH_PATCH]
        share, kept = _sigmoid(2 * outputs[0] + model_logits[k]), _sigmoid(2 * outputs[1] + 4)
        first = share * window[NOW, k] + share * (1 - share) * moved
        both[0, k], both[1, k] = first * kept, (window[NOW, k] - first) * kept
    return both
