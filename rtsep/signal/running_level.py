"""The level of speech as it arrives, and its sudden drops."""

import math

from numba import njit

from rtsep.arrays import Floats
from rtsep.kernels import PART
from rtsep.kernels.records import Layout, Record
from rtsep.signal.voicing import is_voiced

_MEMORY_HOPS = 600
# The sound has dropped once this many frames in a row are all 13 dB under the level, and is back at 5 dB under it.
_DROPPED_HOPS, _DROPPED_NATS, _BACK_NATS = 45, -3.0, -1.2
_VOICED_HOPS = 4  # among those, or else it is only the hiss or the breathing in a pause

LEVEL = Layout(weight=float, total=float)
# `nats`, which is 0 or less, is how far the sound has fallen below its level after a bang or a turn of the gain.
DROP = Layout(nats=float, soft=LEVEL, soft_hops=int, voiced_hops=int)


@njit(**PART)
def nats_of(level: Record) -> float:
    return level.total / level.weight


@njit(**PART)
def add_to_level(level: Record, power: float, share: float) -> None:
    """`speech_level`, recursively. The past fades only while there is speech."""
    weight = share * math.sqrt(power)
    typical = math.exp(nats_of(level) / 2) if level.weight else weight
    kept = 1 - min(4 * weight / typical, share) / _MEMORY_HOPS
    level.weight = level.weight * kept + weight
    level.total = level.total * kept + weight * math.log(power)


@njit(**PART)
def follow_drop(drop: Record, powers: Floats, power: float, level_nats: float) -> None:
    """Takes the frames that stand well clear of the noise.

    Levels are learned from the sound as lifted by the drop. A soft passage can pass for one, so it is undone at once.
    """
    over_level = math.log(power) - level_nats
    if over_level > _BACK_NATS:
        drop.nats = 0.0
    if over_level - drop.nats <= _DROPPED_NATS:
        add_to_level(drop.soft, power, 1.0)
        drop.soft_hops, drop.voiced_hops = drop.soft_hops + 1, drop.voiced_hops + is_voiced(powers)
        if drop.soft_hops < _DROPPED_HOPS:
            return
        if drop.voiced_hops >= _VOICED_HOPS:
            drop.nats = nats_of(drop.soft) - level_nats
    drop.soft.weight = drop.soft.total = drop.soft_hops = drop.voiced_hops = 0
