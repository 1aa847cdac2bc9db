"""Holds one talker's sound until it is in a final, and finds their stretches of speech from the engine's activity."""

import itertools
from collections import deque
from collections.abc import Sequence

import numpy as np
from scipy import ndimage

from rtsep.arrays import Floats, Indices
from rtsep.events import Audio
from rtsep.signal.framing import HOP, RATE
from rtsep.text.recogniser import CONTEXT_SAMPLES

# An active hop is speech if it makes this many among the last few, so that stray ones start and prolong nothing.
_SPEECH_HOPS, _AMONG_HOPS = 6, 16
# Activity misses the soft edges of words.
_PRE_ROLL_HOPS = _AMONG_HOPS + 12
_HANGOVER_SAMPLES = RATE * 3 // 10
# Longer than any correction reaches back.
MEMORY_SAMPLES = 15 * RATE


class Gate:
    """While it `is_open`, an utterance runs from `start_sample`, with speech so far up to `speech_end_sample`.

    Sound is held from `first_sample`, which is earlier only after a cut, to `end_sample`.
    """

    def __init__(self) -> None:
        self.is_open = False
        self.first_sample = self.start_sample = self.speech_end_sample = self.end_sample = 0
        self._hops: deque[Audio] = deque()

    @property
    def heard_end_sample(self) -> int:
        return min(self.end_sample, self.speech_end_sample + _HANGOVER_SAMPLES)

    def push(self, audio: Audio) -> None:
        self._hops.append(audio)
        self.end_sample = _end(audio)
        if audio.active and sum(hop.active for hop in self._last(_AMONG_HOPS)) >= _SPEECH_HOPS:
            self._note_speech(self.start_sample if self.is_open else self._last(_PRE_ROLL_HOPS)[-1].start_sample, audio)
        elif not self.is_open:
            self._forget_before(self.end_sample - MEMORY_SAMPLES)

    def samples(self) -> Floats:
        """From `first_sample` to `heard_end_sample`. Hops that never came are silence, so that times stay true."""
        samples = np.zeros(max(0, self.heard_end_sample - self.first_sample), np.float32)
        for hop in self._hops:
            if 0 <= (at := hop.start_sample - self.first_sample) < len(samples):
                samples[at : at + len(hop.samples)] = hop.samples[: len(samples) - at]
        return samples

    def active_samples(self, end_sample: int) -> Indices:
        """Where the utterance's active hops begin, up to there."""
        starts = (hop.start_sample for hop in self._hops if hop.active)
        return np.array([start for start in starts if self.start_sample <= start < end_sample])

    def lull_sample(self) -> int:
        """The quietest moment in the last third of the utterance."""
        late = [hop for hop in self._hops if 3 * hop.start_sample > self.start_sample + 2 * self.end_sample]
        powers = ndimage.uniform_filter1d([hop.samples @ hop.samples for hop in late], _AMONG_HOPS // 2)
        return late[powers.argmin()].start_sample

    def close(self) -> None:
        """Nothing is heard twice: the next pre-roll starts where this utterance ends."""
        self._forget_before(self.heard_end_sample)
        self.is_open = False

    def cut(self, sample: int) -> None:
        """What came before `sample` is in a final, and a little of it stays as context."""
        self._forget_before(max(self.first_sample, sample - CONTEXT_SAMPLES))
        self.first_sample = min(self._hops[0].start_sample, sample)
        self.start_sample = sample

    def give_up(self, start_sample: int, end_sample: int) -> list[Audio]:
        """Removes the hops between those times, as far as they are not in a final."""
        if self.first_sample < self.start_sample and self.is_open:
            start_sample = max(start_sample, self.start_sample)
        given = [hop for hop in self._hops if start_sample - HOP // 2 < hop.start_sample < end_sample]
        self._hops = deque(hop for hop in self._hops if not start_sample - HOP // 2 < hop.start_sample < end_sample)
        if self.is_open and start_sample < self.speech_end_sample:
            left = [hop for hop in self._hops if hop.active and self.start_sample <= hop.start_sample < start_sample]
            self.speech_end_sample = _end(left[-1]) if len(left) >= _SPEECH_HOPS else self.start_sample
        return given

    def take_over(self, given: Sequence[Audio]) -> None:
        """Adds hops of this talker's speech that went to another stream."""
        speech = [hop for hop in given if hop.active] or [hop for hop in given if hop.samples.any()]
        if not speech:
            return
        start_sample = speech[0].start_sample - (_PRE_ROLL_HOPS - _SPEECH_HOPS) * HOP
        if self.is_open and self.first_sample < self.start_sample and speech[0].start_sample < self.start_sample:
            self._forget_before(self.start_sample)  # the context of a cut would be heard as new
        elif self.is_open and self.first_sample < self.start_sample:
            start_sample = self.start_sample
        hops = {hop.start_sample: hop for hop in self._hops}
        for hop in given:
            own = hops.get(hop.start_sample)
            hops[hop.start_sample] = _mixed(own, hop) if own else hop
        self._hops = deque(hops[at] for at in sorted(hops))
        self.end_sample = _end(self._hops[-1])
        self._note_speech(next(hop.start_sample for hop in self._hops if hop.start_sample >= start_sample), speech[-1])

    def _note_speech(self, start_sample: int, last: Audio) -> None:
        if not self.is_open or start_sample < self.start_sample:
            self.first_sample = self.start_sample = start_sample
        self.speech_end_sample = max(self.speech_end_sample if self.is_open else 0, _end(last))
        self.is_open = True

    def _forget_before(self, sample: int) -> None:
        while self._hops and self._hops[0].start_sample < sample:
            self._hops.popleft()

    def _last(self, hop_count: int) -> list[Audio]:
        """Newest first."""
        oldest = self._hops[-1].start_sample - hop_count * HOP
        return list(itertools.takewhile(lambda hop: hop.start_sample > oldest, reversed(self._hops)))


def _end(hop: Audio) -> int:
    return hop.start_sample + len(hop.samples)


def _mixed(own: Audio, other: Audio) -> Audio:
    return Audio(own.talker, own.start_sample, own.samples + other.samples, own.active or other.active)
