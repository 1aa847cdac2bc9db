"""Finds one talker's stretches of speech from the engine's activity, hop by hop."""

from collections import deque

import numpy as np

from rtsep.arrays import Floats
from rtsep.events import Audio
from rtsep.signal.framing import HOP, RATE

# An active hop is speech if it makes this many among the last few, so that stray ones start and prolong nothing.
_SPEECH_HOPS, _AMONG_HOPS = 6, 16
# Activity misses the soft edges of words.
_PRE_ROLL_HOPS = _AMONG_HOPS + 12
HANGOVER_SAMPLES = RATE * 3 // 10


class Stretch:
    """Unbroken sound from `start_sample` to `end_sample`, whose speech ends at `speech_end_sample`."""

    def __init__(self, start_sample: int) -> None:
        self.start_sample = self.end_sample = self.speech_end_sample = start_sample
        self._pieces: list[Floats] = []

    @property
    def heard_end_sample(self) -> int:
        return min(self.end_sample, self.speech_end_sample + HANGOVER_SAMPLES)

    def append(self, audio: Audio) -> None:
        """What was lost before `audio` becomes silence, so that word times stay true."""
        self._pieces += [np.zeros(audio.start_sample - self.end_sample, np.float32), audio.samples]
        self.end_sample = audio.start_sample + len(audio.samples)

    def samples(self) -> Floats:
        """Up to `heard_end_sample`."""
        self._pieces = [np.concatenate(self._pieces)]
        return self._pieces[0][: max(0, self.heard_end_sample - self.start_sample)]

    def forget_before(self, sample: int) -> None:
        self._pieces = [np.concatenate(self._pieces)[sample - self.start_sample :]]
        self.start_sample = sample


class Gate:
    """`stretch` is the speech in progress, if there is any."""

    def __init__(self, endpoint_samples: int) -> None:
        self.stretch: Stretch | None = None
        self._endpoint_samples = endpoint_samples
        self._recent: deque[Audio] = deque(maxlen=_PRE_ROLL_HOPS)

    def push(self, audio: Audio) -> None:
        self._recent.append(audio)
        speech = audio.active and sum(hop.active for hop in self._last(_AMONG_HOPS)) >= _SPEECH_HOPS
        if self.stretch:
            self.stretch.append(audio)
        elif speech:
            pre_roll = self._last(_PRE_ROLL_HOPS)
            self.stretch = Stretch(pre_roll[0].start_sample)
            for hop in pre_roll:
                self.stretch.append(hop)
        if self.stretch and speech:
            self.stretch.speech_end_sample = self.stretch.end_sample

    def has_ended(self, now_sample: int) -> bool:
        """Whether the pause is long enough, be it silence or hops that never came."""
        return self.stretch is not None and now_sample - self.stretch.speech_end_sample >= self._endpoint_samples

    def close(self) -> None:
        """Nothing is heard twice: the next pre-roll starts where this stretch ends."""
        while self.stretch and self._recent and self._recent[0].start_sample < self.stretch.heard_end_sample:
            self._recent.popleft()
        self.stretch = None

    def _last(self, hop_count: int) -> list[Audio]:
        return [hop for hop in self._recent if hop.start_sample > self._recent[-1].start_sample - hop_count * HOP]
