"""Puts each frame in its setting: the level of the speech and the floor of the noise."""

from dataclasses import dataclass

import numpy as np

from rtsep.arrays import Complexes, Floats
from rtsep.signal.framing import LEAD_HOPS, power
from rtsep.signal.level import Level, normalised
from rtsep.signal.noise import NoiseFloor

# Speech that never pauses lifts the measured floor, which is therefore held this far under the level in every bin.
_NOISE_CEILING_NATS = -7.0
_LOG_OF_MEAN_TO_MEAN_OF_LOG = -0.577
_OFFSET_MEMORY_HOPS = 200


@dataclass(frozen=True)
class Frame:
    """`log_powers` and `noise` are log spectra (BINS,) against `level_nats`, the level of the mixture."""

    spectrum: Complexes
    powers: Floats
    level_nats: float
    log_powers: Floats
    noise: Floats
    sounding: bool  # something stands out from the noise
    quiet: bool  # nothing has for over a second


class Room:
    def __init__(self) -> None:
        self._floor, self._level = NoiseFloor(), Level()
        self._offset, self._hops = 0.0, 0

    def observe(self, spectrum: Complexes) -> Frame:
        spectrum = self._centred(spectrum)
        powers, floor = power(spectrum), self._floor
        floor.push(powers)
        if not floor.quiet:
            self._level.add(float(powers.sum()))
        level = self._level.nats
        noise = np.minimum(normalised(floor.powers, level) + _LOG_OF_MEAN_TO_MEAN_OF_LOG, _NOISE_CEILING_NATS)
        return Frame(spectrum, powers, level, normalised(powers, level), noise, floor.sounding, floor.quiet)

    def _centred(self, spectrum: Complexes) -> Complexes:
        """Takes out a cheap microphone's DC offset, which the Hann window spreads over the two lowest bins."""
        self._hops += 1
        self._offset += (float(spectrum[0].real) - self._offset) / min(
            max(self._hops - LEAD_HOPS, 1), _OFFSET_MEMORY_HOPS
        )
        centred = spectrum.copy()
        centred[0] -= self._offset
        centred[1] += self._offset / 2
        return centred
