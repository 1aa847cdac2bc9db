"""Shares a frame out among the slots. Doubt decides only which stream the sound is in, never whether it is in one."""

import math
from typing import NamedTuple

from rtsep.arrays import Complexes
from rtsep.engine.ring import Row
from rtsep.speakers.slot import Floor, Slot

# The second talker is active with a tenth of a frame's power, unless that is 27 dB under the level of the speech.
_ACTIVE_SHARE = 0.1
_ACTIVE_OVER_LEVEL = 2e-3


class Routed(NamedTuple):
    slot: Slot
    spectrum: Complexes
    active: bool


def route(due: Row, separated: Complexes, floor: Floor, whole: bool) -> list[Routed]:
    """`separated` (2, SPECTRUM_BINS) is what the separator gave each of `due.seats`, less what it took for noise.

    The less sure it is that a second person speaks, the nearer the first one's stream comes to the microphone.
    Unless the tracker knows the `whole` truth of who is speaking, each talker is active only while they are loud.
    """
    first, second, share, speech = floor
    frame, seats = due.frame, [slot.current for slot in due.seats]
    if not share or first is second or {first, second} != set(seats):
        return [Routed(first, frame.spectrum, speech)]
    own, other = separated[seats.index(first)], separated[seats.index(second)] * share
    own = frame.spectrum + share * (own - frame.spectrum)
    least = max(_ACTIVE_SHARE * frame.power, _ACTIVE_OVER_LEVEL * math.exp(frame.level_nats))
    return [
        Routed(first, own, speech and (whole or _power(own) > least)),
        Routed(second, other, speech and _power(other) > least),
    ]


def _power(spectrum: Complexes) -> float:
    return float((spectrum.conj() @ spectrum).real)
