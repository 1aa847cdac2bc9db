"""What the two talkers' signatures say about who has the floor. It does not depend on their gains.

Each hint runs from 1, for the first talker, to −1, for the second.
"""

import math

import numpy as np
from numba import njit

from rtsep.arrays import Floats
from rtsep.kernels import PART
from rtsep.kernels.records import Layout, Record
from rtsep.kernels.scratch import scratch
from rtsep.signal.framing import BINS
from rtsep.signal.front_end import Frame
from rtsep.voices.frame_scores import RECENT_CEPSTRA, push_cepstra, signature_score
from rtsep.voices.voice import OTHERS, Voice

_SURE_NATS = 8.0
_MEMORIES_FRAMES = (4, 24, 150)
VOTES = Layout(cepstra=RECENT_CEPSTRA, averages=(len(_MEMORIES_FRAMES),), enrolled=float)


def seat_votes(votes: Record, voices: tuple[Voice, Voice], same_people: bool) -> None:
    """What was said of two other people says nothing of these."""
    votes["enrolled"] = (voices[0].name != OTHERS) - (voices[1].name != OTHERS)
    votes["averages"] *= same_people


@njit(**PART)
def cast_vote(votes: Record, signatures: Floats, frame: Frame, channel_a: Floats, channel_b: Floats) -> float:
    """The frame's own vote, without the mean of the talkers' channels. A narrow frame has none."""
    plain = scratch((BINS,), np.float32)
    for f in range(BINS):
        plain[f] = frame.log_powers[f] - (channel_a[f] + channel_b[f]) * np.float32(0.5)
    push_cepstra(plain, False, votes.cepstra)
    first = signature_score(votes.cepstra, signatures[0], frame.narrow)
    second = signature_score(votes.cepstra, signatures[1], frame.narrow)
    vote = math.tanh((first - second) / _SURE_NATS)
    for number, memory in enumerate(_MEMORIES_FRAMES):
        votes.averages[number] += frame.loud * (vote - votes.averages[number]) / memory
    return vote


@njit(**PART)
def fill_hints(votes: Record, vote: float, hints: Floats) -> None:
    """(SIGNATURE_HINTS,): an earlier frame's vote, the averages now, and which talker alone is enrolled."""
    hints[0], hints[-1] = vote, votes.enrolled
    for number, average in enumerate(votes.averages):
        hints[1 + number] = average
