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


def speech_level(frame_powers: Floats) -> float:
    """The mean log power of (T,) frames, each weighted by its amplitude, so that pauses hardly count."""
    return float(np.average(np.log(frame_powers), weights=np.sqrt(frame_powers)))


def normalised(powers: Floats, level: float) -> Floats:
    """The log spectrum (..., F) against `level`."""
    return np.log(powers * np.float32(math.exp(-level)) + np.float32(math.exp(FLOOR_NATS)))
