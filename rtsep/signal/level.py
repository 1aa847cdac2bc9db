"""How loud speech is. Voices are stored at level zero, and the engine measures talkers the same way."""

import math

import numpy as np

from rtsep.arrays import Floats
from rtsep.signal.framing import WINDOW

DB_PER_NAT = 10 / math.log(10)
# A bin's log power is never taken as lower than this against the level, so digital silence is no outlier.
FLOOR_NATS = -19.5
# The level of a steady sound whose root mean square is 1: Parseval, over half of a Hann window's spectrum.
FULL_SCALE_NATS = math.log(WINDOW * WINDOW * 3 / 16)
SPEECH_OVER_LEVEL = 4e-3  # quieter frames say more about the room than the talker
_MEMORY_HOPS = 600
# The sound has dropped once this many frames in a row are all 13 dB under the level, and is back at 5 dB under it.
_DROPPED_HOPS, _DROPPED_NATS, _BACK_NATS = 45, -3.0, -1.2


def speech_level(frame_powers: Floats) -> float:
    """The mean log power of (T,) frames, each weighted by its amplitude, so that pauses hardly count."""
    return float(np.average(np.log(frame_powers), weights=np.sqrt(frame_powers)))


def normalised(powers: Floats, level: float) -> Floats:
    """The log spectrum (..., F) against `level`."""
    return np.log(powers * np.float32(math.exp(-level)) + np.float32(math.exp(FLOOR_NATS)))


class Level:
    """`speech_level`, recursively. The past fades only while there is speech."""

    def __init__(self) -> None:
        self.weight = self.total = 0.0

    @property
    def nats(self) -> float:
        return self.total / self.weight

    def add(self, power: float, share: float = 1.0) -> None:
        weight = share * math.sqrt(power)
        typical = math.exp(self.nats / 2) if self.weight else weight
        kept = 1 - min(4 * weight / typical, share) / _MEMORY_HOPS
        self.weight = self.weight * kept + weight
        self.total = self.total * kept + weight * math.log(power)


class Drop:
    """How far the sound has fallen below its `Level`, after a bang or a turn of the gain: `nats` is 0 or less.

    Levels are learned from the sound as lifted by this. A soft passage can pass for a drop, so it is undone at once.
    """

    def __init__(self) -> None:
        self.nats = 0.0
        self._soft, self._soft_hops = Level(), 0

    def push(self, power: float, level_nats: float) -> None:
        """Takes the frames that stand well clear of the noise."""
        over_level = math.log(power) - level_nats
        if over_level > _BACK_NATS:
            self.nats = 0.0
        if over_level - self.nats > _DROPPED_NATS:
            self._soft, self._soft_hops = Level(), 0
            return
        self._soft.add(power)
        self._soft_hops += 1
        if self._soft_hops == _DROPPED_HOPS:
            self.nats = self._soft.nats - level_nats
            self._soft, self._soft_hops = Level(), 0
