"""Checks each sentence that the search finds, so that the search itself can be lenient with overlapped speech.

Under someone else's speech any sentence fits about as well as silence, and one of them will fit better by chance.
"""

import math
from collections import deque
from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import NamedTuple

import numpy as np

from rtsep.arrays import Floats
from rtsep.events import Transcript
from rtsep.grammar.decoder import Heard
from rtsep.signal.framing import HOP, HOPS_PER_SECOND
from rtsep.signal.front_end import Frame
from rtsep.voices.frame_scores import SignatureScores, signature_tables
from rtsep.voices.store import background_voice
from rtsep.voices.voice import Voice

_MEMORY_HOPS = round(30 * HOPS_PER_SECOND)
_CLEAR_NATS = 3.0  # by which one signature must beat another
_LEAST_SHARE = 0.08  # a command under a stranger as loud has about twice this, or more
_CHANCE_FRAMES = 6  # a stranger can match a signature for this long
_MOST_MISFIT_NATS, _TALKED_OVER_NATS = 3.8, 3.2
_WORST_FRAME_NATS = 14.0  # so that one frame that was talked over cannot refuse a sentence
# A word may fit this much worse than the rest of its sentence in each frame, and `_MOST_EXCESS_NATS` more in all.
_WORD_SCALE, _WORD_SLACK_NATS, _MOST_EXCESS_NATS = 1.5, 0.8, 32.0
# The pauses round a command, in hops from its ends. What is nearer may be its own onset or echo.
_PAUSE_HOPS = range(6, 20)
_LOUD_OVER_LEVEL = 0.05


class _Sighting(NamedTuple):
    """A frame of speech."""

    start_sample: int
    recognised: tuple[str, ...]  # those who sound clearly more like it than `others` does
    owner: str | None  # the one who also clearly beats the other talker
    loud: bool


class CommandVerifier:
    def __init__(self) -> None:
        self._signatures = SignatureScores()
        self._sightings: deque[_Sighting] = deque(maxlen=_MEMORY_HOPS)

    def seat(self, voices: tuple[Voice, Voice]) -> None:
        self._names = [voice.name for voice in voices]
        self._tables = signature_tables([*voices, background_voice()])

    def observe(self, start_sample: int, frame: Frame, offsets: Floats) -> list[float]:
        """Returns by how many nats each talker's signature beats that of `others`."""
        self._signatures.push(frame.log_powers - offsets.mean(axis=0))
        *own, others = self._signatures.scores(self._tables, np.arange(3)).tolist()
        margins = [score - others for score in own]
        if frame.loud:
            clear = tuple(name for name, margin in zip(self._names, margins, strict=True) if margin > _CLEAR_NATS)
            ahead = self._names[own[1] > own[0]]
            owner = ahead if ahead in clear and abs(own[0] - own[1]) > _CLEAR_NATS else None
            loud = frame.power > _LOUD_OVER_LEVEL * math.exp(frame.level_nats)
            self._sightings.append(_Sighting(start_sample, clear, owner, loud))
        return margins

    def confirms(self, heard: Heard) -> bool:
        """Whether it is in its talker's voice, stands between their pauses, and fits as a whole and word by word."""
        final, misfits = heard
        during = [seen for seen in self._sightings if seen.start_sample in misfits]
        recognised = [misfits[seen.start_sample] for seen in during if final.talker in seen.recognised]
        owned = {seen.start_sample: misfits[seen.start_sample] for seen in during if seen.owner == final.talker}
        unclaimed = sum(seen.owner in (None, final.talker) for seen in during)
        if len(recognised) <= _LEAST_SHARE * unclaimed + _CHANCE_FRAMES:
            return False
        # The less of it that is the talker's alone, the more its fit may have been spoiled by someone else.
        alone = len(owned) / len(during)
        return (
            fmean(min(misfit, _WORST_FRAME_NATS) for misfit in recognised)
            < _MOST_MISFIT_NATS + _TALKED_OVER_NATS * (1 - alone) ** 2
            and _worst_excess_nats(final, owned) * alone < _MOST_EXCESS_NATS
            and self._stands_alone(final)
        )

    def _stands_alone(self, final: Transcript) -> bool:
        """The search cannot tell: to it, the talker's own speech beside a command may be anyone's."""
        spoken = [seen.start_sample for seen in self._sightings if seen.loud and seen.owner == final.talker]
        before = sum((final.start_sample - sample) // HOP in _PAUSE_HOPS for sample in spoken)
        after = sum((sample - final.end_sample) // HOP in _PAUSE_HOPS for sample in spoken)
        return max(before, after) < _CHANCE_FRAMES


def _worst_excess_nats(final: Transcript, misfits: Mapping[int, float]) -> float:
    """How much worse than the rest of the sentence its worst word fits."""
    words = [[m for at, m in misfits.items() if word.start_sample <= at < word.end_sample] for word in final.words]
    return max(_excess_nats(word, misfits) for word in words)


def _excess_nats(word: Sequence[float], misfits: Mapping[int, float]) -> float:
    usual = (sum(misfits.values()) - sum(word) + _CHANCE_FRAMES) / (len(misfits) - len(word) + _CHANCE_FRAMES)
    return sum(word) - len(word) * (_WORD_SCALE * usual + _WORD_SLACK_NATS)
