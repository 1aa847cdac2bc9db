"""What lies between a mouth and the engine: a seat in a room, its noise, and a microphone."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from scipy import signal

from rtsep.arrays import Floats
from rtsep.signal.framing import RATE
from training.data import acoustics, rooms

Microphone = Callable[[Floats], Floats]
_TELEPHONES, _COLOURED = 0.12, 0.25  # shares of all microphones


@dataclass(frozen=True)
class Surroundings:
    measured: list[list[Floats]]
    noises: list[Floats]

    def noise(self, length: int, rng: np.random.Generator) -> Floats:
        noise = self.noises[rng.integers(len(self.noises))]
        return np.resize(np.roll(noise, rng.integers(len(noise))), length) * np.float32(10 ** -rng.uniform(0.7, 2.2))

    def bustle(self, length: int, rng: np.random.Generator) -> Floats:
        """Knocks, rustles and breaths."""
        sound = np.zeros(length + RATE, np.float32)
        for start in rng.integers(length, size=rng.integers(1, 1 + length // RATE)):
            count = round(RATE * np.exp(rng.uniform(np.log(0.03), 0)))
            envelope = np.geomspace(1, 0.01, count) if rng.random() < 0.5 else np.hanning(count)
            hiss = coloured(rng.standard_normal(count, np.float32), rooms.colour(rng, 5, rng.uniform(-6, 1)))
            sound[start : start + count] += rooms.at_level(hiss * envelope, -rng.uniform(3, 25))
        return sound[:length]

    def seats(self, rng: np.random.Generator) -> list[Floats]:
        return acoustics.some_room(self.measured, rng)


def read_surroundings(rooms_path: Path, noise_path: Path, rng: np.random.Generator) -> Surroundings:
    return Surroundings(acoustics.measured_rooms(rooms_path), acoustics.noises(noise_path, rng))


def some_microphone(rng: np.random.Generator) -> Microphone:
    """A linear filter: a telephone's, a cheap microphone's, or none."""
    kind = rng.random()
    if kind < _TELEPHONES:
        return telephone(rng)
    return partial(coloured, response_db=rooms.microphone(rng)) if kind < _TELEPHONES + _COLOURED else np.asarray


def telephone(rng: np.random.Generator) -> Microphone:
    band_hz = rng.uniform(150, 350), rng.uniform(3200, 3700)
    return partial(signal.sosfiltfilt, signal.butter(rng.integers(5, 9), band_hz, "bandpass", fs=RATE, output="sos"))


def heard(dry: Floats, seat: Floats) -> Floats:
    return rooms.at_level(signal.oaconvolve(dry, seat)[: len(dry)])


def coloured(samples: Floats, response_db: Floats) -> Floats:
    """Padded to a length whose transform is quick."""
    return rooms.filtered(np.pad(samples, (0, -len(samples) % 16384)), response_db)[: len(samples)]
