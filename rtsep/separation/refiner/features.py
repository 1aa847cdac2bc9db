"""What goes into the network and what is made of its outputs, for one frame. training/refiner/network.py defines both.

`window` is (NEIGHBOURS, SPECTRUM_BINS), against the mixture's level. Bin f here is bin f + 1 of the spectrum.
"""

import math

import numpy as np
from numba import njit

from rtsep.arrays import Complexes, Floats
from rtsep.kernels import INNER, PART
from rtsep.kernels.simd import LANES, exp, load, log, maximum, minimum, store, whole_vectors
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


@njit(**PART)
def _log_powers(window: Complexes) -> Floats:
    logs = np.empty((len(window), BINS + 1), np.float32)
    for row in range(len(window)):
        for f in range(BINS + 1):
            logs[row, f] = window[row, f + 1].real ** 2 + window[row, f + 1].imag ** 2
    for k in range(0, logs.size, LANES):
        store(logs, (0, k), log(load(logs, (0, k)) + math.exp(FLOOR_NATS)))
    return logs


@njit(**INNER)
def features(window: Complexes, masks: Floats, expected: Floats, noise: Floats) -> tuple[Floats, Floats, Floats]:
    """The low and the high patches' features, and the logit (SPECTRUM_BINS,) of the models' own mask."""
    table, model_logits = np.zeros((LOW_FEATURES, BINS + 1), np.float32), np.zeros(SPECTRUM_BINS, np.float32)
    logs = _log_powers(window)
    now = logs[NOW]
    for f in range(BINS + 1):
        table[0, f] = (now[f] + 9) * 0.25
        table[1, f] = min(now[f] - (noise[f] if f < BINS else FLOOR_NATS), 9) * 0.25 - 1
    for row in range(2, _HEARD):
        other = logs[row - 2 if row - 2 < NOW else row - 1]
        for f in range(BINS + 1):
            table[row, f] = min(max(other[f] - now[f], np.float32(-6)), np.float32(6)) / np.float32(3)
    for f in range(0, LOW_BINS, LANES):
        store(table, (_HEARD, f), 3 * exp(load(now, (f,)) * 0.25))
    for f in range(LOW_BINS):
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
    for patch in range(LOW_PATCHES):
        for row in range(LOW_FEATURES):
            for f in range(LOW_PATCH):
                low[patch, row, f] = table[row, patch * LOW_PATCH + f]
    for row in range(HIGH_FEATURES):
        source = np.uintp(row if row < _HIGH_HEARD else row - _HIGH_HEARD + _BANDS)
        for patch in range(HIGH_PATCHES):
            for f in range(HIGH_PATCH):
                high[patch, row, f] = table[source, LOW_BINS + patch * HIGH_PATCH + f]
    return low.reshape(LOW_PATCHES, -1), high.reshape(HIGH_PATCHES, -1), model_logits


@njit(**PART)
def _shares(low: Floats, high: Floats, model_logits: Floats) -> Floats:
    """(2, padded SPECTRUM_BINS): the first talker's share of each bin, and the share that is not noise."""
    logits = np.zeros((2, whole_vectors(SPECTRUM_BINS)), np.float32)
    for k in range(SPECTRUM_BINS):
        f = max(k - 1, 0)
        outputs, size, f = (low, LOW_PATCH, f) if f < LOW_BINS else (high, HIGH_PATCH, f - LOW_BINS)
        logits[0, k] = 2 * outputs[f // size, f % size] + model_logits[k]
        logits[1, k] = 2 * outputs[f // size, size + f % size] + 4
    for k in range(0, logits.size, LANES):
        store(logits, (0, k), 1 / (1 + exp(minimum(maximum(0 - load(logits, (0, k)), -60), 60))))
    return logits


@njit(**INNER)
def fill_spectra(
    window: Complexes, low: Floats, high: Floats, model_logits: Floats, scale: float, both: Complexes
) -> None:
    """(2, SPECTRUM_BINS): a share of each bin for each talker, less what is noise. Where they meet below 2 kHz, a
    complex filter over three frames does what a mask cannot."""
    shares = _shares(low, high, model_logits)
    for k in range(SPECTRUM_BINS):
        share, kept, moved = shares[0, k], shares[1, k] * scale, np.complex64(0)
        if 0 < k <= LOW_BINS:
            f = k - 1
            taps = low[f // LOW_PATCH, 2 * LOW_PATCH + f % LOW_PATCH :: LOW_PATCH]
            frames = window[NOW - 1, k] * _TURN[f], window[NOW, k], window[NOW + 1, k] * _TURN[f].conjugate()
            for tap in range(3):
                moved += np.complex64(complex(taps[2 * tap], taps[2 * tap + 1])) * frames[tap]
        first = share * window[NOW, k] + share * (np.float32(1) - share) * moved
        both[0, k], both[1, k] = first * kept, (window[NOW, k] - first) * kept
