"""An utterance's sound, ready to be heard with others."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from rtsep.arrays import Floats, Indices
from rtsep.events import Word
from rtsep.text.language import Language

_SHARED_HOPS = 16  # more speech at once than this is an overlap
_LEAST_CONFIDENCE = 0.4  # of an utterance's words, on average


class Sound(NamedTuple):
    start_sample: int
    samples: Floats

    @property
    def end_sample(self) -> int:
        return self.start_sample + len(self.samples)

    def within(self, start_sample: int, end_sample: int) -> "Sound":
        skipped = max(start_sample - self.start_sample, 0)
        return Sound(self.start_sample + skipped, self.samples[skipped : max(end_sample - self.start_sample, 0)])


class Spans(NamedTuple):
    """Where the detector found speech. Models invent words for any other sound."""

    ranges: list[range]  # of the stream's samples
    is_sure: bool

    def hold(self, word: Word) -> bool:
        return any(word.start_sample < span.stop and span.start <= word.end_sample for span in self.ranges)

    def believed(self, words: Sequence[Word]) -> list[Word]:
        """Where the detector is unsure that anyone spoke, every word has to be likely."""
        likely = [word.confidence - _LEAST_CONFIDENCE for word in words]
        return list(words) if (sum(likely) if self.is_sure else min(likely, default=0)) >= 0 else []

    def kept(self, words: Sequence[Word]) -> list[Word]:
        return self.believed([word for word in words if self.hold(word)])


@dataclass(frozen=True, eq=False)
class Piece:
    talker: str
    language: Language
    own: Sound  # their stream
    room: Sound  # all streams, from a little earlier
    active: Indices  # the first samples of the hops in which they spoke
    spans: Spans
    written: list[Word] | None = None  # once it is in a final

    def within(self, start_sample: int, end_sample: int) -> "Piece | None":
        """Unless they said nothing then."""
        own, room = (sound.within(start_sample, end_sample) for sound in (self.own, self.room))
        active = self.active[(start_sample <= self.active) & (self.active < end_sample)]
        return replace(self, own=own, room=room, active=active) if len(active) and len(own.samples) else None

    def shared_hops(self, other: "Piece") -> int:
        return len(np.intersect1d(self.active, other.active))

    def overlaps(self, other: "Piece") -> bool:
        return other is not self and self.shared_hops(other) > _SHARED_HOPS

    def shares_language(self, other: "Piece") -> bool:
        own, theirs = self.language, other.language
        return own is theirs or (own.is_settled and theirs.is_settled and own.code == theirs.code)

    def goes_with(self, other: "Piece") -> bool:
        return self.shares_language(other) and not self.overlaps(other)
