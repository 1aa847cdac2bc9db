"""Hears live finals again, as much of them at once as in a recording."""

import threading
from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

from rtsep.events import Hop, Mended
from rtsep.signal.framing import HOP, RATE
from rtsep.text.recogniser import Recogniser
from rtsep.text.speech_detector import SpeechDetector
from rtsep.transcript.hearing import CONTEXT_SAMPLES, Hearing, Request
from rtsep.transcript.rewording import Reworded, reworded
from rtsep.transcript.segments import Segment
from rtsep.transcript.sentences import Sentence
from rtsep.transcript.tape import LEAD_SAMPLES, Tape, with_mended
from rtsep.transcript.turn_log import TurnLog

_STRETCH_SAMPLES = 28 * RATE  # with its context, this fills Whisper's window
_LEAD_SAMPLES, _PAUSE_SAMPLES = RATE, 5 * RATE
_NEAR_SAMPLES = 10 * RATE  # turns this far off may still get a word


class HeardStretch(NamedTuple):
    """It has all that its hearing needs, so the words are the same whenever that comes."""

    request: Request
    hops: list[Hop]
    turn_log: TurnLog
    segments: list[Segment]
    before: list[Sentence]
    doubt: float


class SecondHearing:
    """One thread gathers the finals into stretches, and another calls `hear`.

    Once more than `most_samples` of sound are waiting, the least doubtful stretches keep their first words.
    """

    def __init__(self, recogniser: Recogniser, detector: SpeechDetector, most_samples: int, *, best: bool) -> None:
        self._recogniser, self._detector, self._most_samples, self._best = recogniser, detector, most_samples, best
        self._hops: deque[Hop] = deque()
        self._gathered: list[Segment] = []
        self._before: list[Sentence] = []
        self._start_sample = self._end_sample = 0  # of those gathered
        self._waiting: list[HeardStretch] = []  # the most doubtful is last
        self._lock, self._in_hand_samples = threading.Lock(), 0

    @property
    def waiting_samples(self) -> int:
        with self._lock:
            return self._in_hand_samples + sum(HOP * len(stretch.hops) for stretch in self._waiting)

    def push(self, hop: Hop, unwritten_sample: int | None, turn_log: TurnLog) -> None:
        """Speech from `unwritten_sample` on has yet to get its finals."""
        self._hops.append(hop)
        next_sample = hop.start_sample - LEAD_SAMPLES if unwritten_sample is None else unwritten_sample
        if next_sample - self._end_sample > _PAUSE_SAMPLES:
            self.end_stretch(turn_log)
        needed_sample = (self._start_sample if self._gathered else next_sample - _LEAD_SAMPLES) - CONTEXT_SAMPLES
        while self._hops[0].end_sample <= min(needed_sample, hop.start_sample):
            self._hops.popleft()

    def mend(self, mended: Mended) -> None:
        """A stretch that has ended keeps the sound that it had."""
        self._hops = with_mended(self._hops, mended)

    def add(self, segments: Sequence[Segment], end_sample: int, turn_log: TurnLog) -> None:
        """These finals finish all that was said before `end_sample`."""
        if not segments:
            return
        if end_sample - self._start_sample > _STRETCH_SAMPLES:
            self.end_stretch(turn_log)
        if not self._gathered:
            self._start_sample = max(
                min(each.final.start_sample for each in segments) - _LEAD_SAMPLES, self._end_sample
            )
        self._gathered += segments
        self._end_sample = end_sample

    def end_stretch(self, turn_log: TurnLog) -> None:
        if not self._gathered:
            return
        start, end, segments, self._gathered = self._start_sample, self._end_sample, self._gathered, []
        hops = [hop for hop in self._hops if start - CONTEXT_SAMPLES < hop.end_sample and hop.start_sample < end]
        turns = turn_log.excerpt(start - _NEAR_SAMPLES, end + _NEAR_SAMPLES)
        stretch = HeardStretch(Request(start, end, False), hops, turns, segments, self._before, _doubt(hops, segments))
        self._before = [Sentence(each.owners[-1], each.final.words) for each in segments]
        with self._lock:
            self._waiting = sorted([*self._waiting, stretch], key=lambda each: each.doubt)
            while sum(HOP * len(each.hops) for each in self._waiting) > self._most_samples:
                del self._waiting[0]

    def leave_out(self, end_sample: int, turn_log: TurnLog) -> None:
        """The speech since the last finals, up to there, has been dealt with in another way."""
        self.end_stretch(turn_log)
        self._end_sample = end_sample

    def hear(self, results: deque[Reworded]) -> bool:
        """The most doubtful stretch, if there is any. It counts as waiting until it is among the `results`."""
        with self._lock:
            if not self._waiting:
                return False
            stretch = self._waiting.pop()
            self._in_hand_samples = HOP * len(stretch.hops)
        try:
            results += self._heard(stretch)
        finally:
            self._in_hand_samples = 0
        return True

    def _heard(self, stretch: HeardStretch) -> list[Reworded]:
        tape = Tape()
        for hop in stretch.hops:
            tape.push(hop)
        hearing = Hearing(self._recogniser, self._detector, tape, stretch.turn_log, best=self._best)
        for sentence in stretch.before:
            hearing.note_written(*sentence)
        said = hearing.words(stretch.request)
        languages = {person: hearing.language(person).code for person in said}
        return reworded(stretch.segments, said, stretch.request.end_sample, languages, self._recogniser)


def _doubt(hops: Sequence[Hop], segments: Sequence[Segment]) -> float:
    """The share that is overlap, and the share of the words that are likely to be wrong."""
    confidences = [word.confidence for segment in segments for word in segment.final.words]
    return sum(len(hop.speaking) > 1 for hop in hops) / max(len(hops), 1) + 1 - sum(confidences) / len(confidences)
