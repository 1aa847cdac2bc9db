"""Puts each frame in its setting: the level of the speech and the floor of the noise."""

import math
from typing import NamedTuple

import numpy as np
from numba import boolean, float64, njit, types

from rtsep.arrays import Complexes, Floats
from rtsep.kernels import FAST, PART, ROW, SPECTRUM
from rtsep.kernels.records import Layout, Record
from rtsep.kernels.simd import LANES, load, log, minimum, store
from rtsep.signal.framing import BINS, HANN, LEAD_HOPS, POWER_FLOOR, SPECTRUM_BINS, Windows
from rtsep.signal.level import FLOOR_NATS, SPEECH_OVER_LEVEL
from rtsep.signal.narrowness import BANDWIDTH, follow_bandwidth
from rtsep.signal.noise import NOISE_FLOOR, follow_noise, summed
from rtsep.signal.running_level import DROP, LEVEL, add_to_level, follow_drop, nats_of
from rtsep.signal.voicing import is_voiced

# Speech that never pauses lifts the measured floor, above all at first. The models get it lowered, and capped.
_DOUBT_NATS, _COLD_DOUBT_NATS, _COLD_HOPS = 2.0, 6.0, 150
_NOISE_CEILING_NATS = -7.0
_OFFSET_MEMORY_HOPS = 200
_CLEAR_OF_NOISE = 20.0

_STATE = Layout(floor=NOISE_FLOOR, level=LEVEL, drop=DROP, band=BANDWIDTH, offset=float, hops=int, disturbed=bool)


class Frame(NamedTuple):
    """`log_powers` and `noise` are log spectra (BINS,) against `level_nats`, the level of the mixture."""

    spectrum: Complexes
    powers: Floats
    log_powers: Floats
    noise: Floats
    power: float  # the sum of `powers`
    level_nats: float
    drop_nats: float  # the part of `level_nats` that a sudden drop accounts for
    sounding: bool  # something stands out from the noise
    loud: bool  # and is near enough to the level to say something of a voice
    voiced: bool  # it stands out, and has a pitch
    quiet: bool  # nothing has stood out for over a second
    narrow: bool  # only the telephone's band is there


_ARRAYS, _SETTING = (SPECTRUM, ROW, ROW, ROW), (float64,) * 3 + (boolean,) * 5
FRAME = types.NamedTuple(_ARRAYS + _SETTING, Frame)


@njit(**PART)
def _centre(state: Record, heard: Complexes, of_offset: Complexes, spectrum: Complexes) -> None:
    """Takes out a cheap microphone's DC offset."""
    state.offset += (heard[0].real - state.offset) / min(max(state.hops - LEAD_HOPS, 1), _OFFSET_MEMORY_HOPS)
    for k in range(SPECTRUM_BINS):
        spectrum[k] = heard[k] - np.float32(state.offset) * of_offset[k]


@njit(**PART)
def _against_level(powers: Floats, floor: Floats, level: float, doubt: float, logs: Floats, noise: Floats) -> None:
    scale, least = math.exp(-level), math.exp(FLOOR_NATS)
    for first in range(0, BINS, LANES):
        at = (min(first, BINS - LANES),)
        store(logs, at, log(load(powers, at) * scale + least))
        store(noise, at, minimum(log(load(floor, at) * scale + least) - doubt, _NOISE_CEILING_NATS))


@njit(types.Tuple(_SETTING)(_STATE.kind, SPECTRUM, SPECTRUM, *_ARRAYS), **FAST)
def _observe(
    state: Record, heard: Complexes, of_offset: Complexes, spectrum: Complexes, powers: Floats, log_powers: Floats,
    noise: Floats,
) -> tuple[float, float, float, bool, bool, bool, bool, bool]:  # fmt: skip
    """Fills the arrays of a `Frame`, and returns the rest of it."""
    state.hops += 1
    _centre(state, heard, of_offset, spectrum)
    for f in range(BINS):
        powers[f] = spectrum[f + 1].real ** 2 + spectrum[f + 1].imag ** 2 + np.float32(POWER_FLOOR)
    power, floor, drop = float(summed(powers, 0, BINS)), state.floor, state.drop
    follow_noise(floor, powers)
    voiced = floor.sounding and is_voiced(powers)
    if floor.sounding and floor.measured:
        state.disturbed = True
        if power > _CLEAR_OF_NOISE * summed(floor.powers, 0, BINS):
            follow_drop(drop, power, nats_of(state.level), voiced)
    if not floor.quiet:
        add_to_level(state.level, power * math.exp(-drop.nats), 1.0)
    level = nats_of(state.level) + drop.nats
    if loud := floor.sounding and power > SPEECH_OVER_LEVEL * math.exp(level):
        follow_bandwidth(state.band, powers, power)
    doubt = _DOUBT_NATS + state.disturbed * _COLD_DOUBT_NATS * math.exp(-state.hops / _COLD_HOPS)
    _against_level(powers, floor.powers, level, doubt, log_powers, noise)
    return power, level, drop.nats, floor.sounding, loud, voiced, floor.quiet, state.band.narrow


class FrontEnd:
    def __init__(self, windows: Windows = HANN) -> None:
        self._of_offset, self._state = windows.of_offset, _STATE.new()

    def observe(self, spectrum: Complexes) -> Frame:
        rows = np.empty((3, BINS), np.float32)
        arrays = np.empty_like(spectrum), rows[0], rows[1], rows[2]
        return Frame._make(arrays + _observe(self._state, spectrum, self._of_offset, *arrays))
