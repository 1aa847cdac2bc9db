"""Puts each frame in its setting: the level of the speech and the floor of the noise."""

import math
from dataclasses import dataclass

import numpy as np
from numba import complex64, float32, njit, void

from rtsep.arrays import Complexes, Floats
from rtsep.kernels import FAST, ROW
from rtsep.kernels.simd import LANES, load, log, minimum, store
from rtsep.signal.bandwidth import Bandwidth
from rtsep.signal.framing import BINS, HANN, LEAD_HOPS, POWER_FLOOR, Windows
from rtsep.signal.level import FLOOR_NATS, SPEECH_OVER_LEVEL, Drop, Level
from rtsep.signal.noise import NoiseFloor

# Speech that never pauses lifts the measured floor, above all at first. The models get it lowered, and capped.
_DOUBT_NATS, _COLD_DOUBT_NATS, _COLD_HOPS = 2.0, 6.0, 150
_NOISE_CEILING_NATS = -7.0
_OFFSET_MEMORY_HOPS = 200
_CLEAR_OF_NOISE = 20.0


@dataclass(frozen=True)
class Frame:
    """`log_powers` and `noise` are log spectra (BINS,) against `level_nats`, the level of the mixture."""

    spectrum: Complexes
    powers: Floats
    power: float  # their sum
    level_nats: float
    log_powers: Floats
    noise: Floats
    sounding: bool  # something stands out from the noise
    quiet: bool  # nothing has for over a second
    drop_nats: float  # the part of `level_nats` that a sudden drop accounts for
    narrow: bool  # only the telephone's band is there

    @property
    def loud(self) -> bool:
        """Whether it is near enough to the level to say something of a voice."""
        return self.sounding and self.power > SPEECH_OVER_LEVEL * math.exp(self.level_nats)


@njit(float32(complex64[::1], float32, complex64[::1], ROW), **FAST)
def _centre(spectrum: Complexes, offset: float, of_offset: Complexes, powers: Floats) -> float:
    """Takes out a cheap microphone's DC offset. Fills `powers`, and returns their sum."""
    for k in range(len(spectrum)):
        spectrum[k] -= offset * of_offset[k]
    for f in range(len(powers)):
        powers[f] = spectrum[f + 1].real ** 2 + spectrum[f + 1].imag ** 2 + np.float32(POWER_FLOOR)
    return float(powers.sum())


@njit(void(ROW, ROW, float32, float32, ROW, ROW), **FAST)
def _against_level(powers: Floats, floor: Floats, level: float, doubt: float, logs: Floats, noise: Floats) -> None:
    scale, least = math.exp(-level), math.exp(FLOOR_NATS)
    for first in range(0, len(powers), LANES):
        at = (min(first, len(powers) - LANES),)
        store(logs, at, log(load(powers, at) * scale + least))
        store(noise, at, minimum(log(load(floor, at) * scale + least) - doubt, _NOISE_CEILING_NATS))


class FrontEnd:
    def __init__(self, windows: Windows = HANN) -> None:
        self._of_offset = windows.of_offset
        self._floor, self._level, self._drop, self._bandwidth = NoiseFloor(), Level(), Drop(), Bandwidth()
        self._offset, self._hops = 0.0, 0
        self._disturbed = False

    def observe(self, spectrum: Complexes) -> Frame:
        self._hops += 1
        memory_hops = min(max(self._hops - LEAD_HOPS, 1), _OFFSET_MEMORY_HOPS)
        self._offset += (spectrum.item(0).real - self._offset) / memory_hops
        spectrum, floor = spectrum.copy(), self._floor
        powers, log_powers, noise = (np.empty(BINS, np.float32) for _ in range(3))
        power = _centre(spectrum, self._offset, self._of_offset, powers)
        floor.push(powers)
        if floor.sounding and floor.measured and power > _CLEAR_OF_NOISE * floor.powers.sum():
            self._drop.push(power, self._level.nats)
        drop = self._drop.nats
        if not floor.quiet:
            self._level.add(power * math.exp(-drop))
        self._disturbed |= floor.sounding and floor.measured
        level, doubt = self._level.nats + drop, _DOUBT_NATS
        if floor.sounding and power > SPEECH_OVER_LEVEL * math.exp(level):
            self._bandwidth.push(powers, power)
        if self._disturbed:
            doubt += _COLD_DOUBT_NATS * math.exp(-self._hops / _COLD_HOPS)
        _against_level(powers, floor.powers, level, doubt, log_powers, noise)
        setting = floor.sounding, floor.quiet, drop, self._bandwidth.narrow
        return Frame(spectrum, powers, power, level, log_powers, noise, *setting)
