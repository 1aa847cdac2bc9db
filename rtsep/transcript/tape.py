"""The sound that may still be heard: the microphone's, and each person's own where two speak at once."""

from collections import deque
from collections.abc import Iterable, Sequence

import numpy as np

from rtsep.arrays import Floats
from rtsep.events import Hop, Mended, Turn
from rtsep.signal.framing import HOP

# A hop with someone speaking is speech if it makes this many among the last few, so that stray ones start nothing.
_SPEECH_HOPS, _AMONG_HOPS = 6, 16
LEAD_SAMPLES = (_AMONG_HOPS + 16) * HOP  # how long before that the speech may have begun


class Tape:
    """Hops that never came are silence, so that times stay true."""

    def __init__(self) -> None:
        self._hops: deque[Hop] = deque()
        self._latest: deque[Sequence[str]] = deque(maxlen=_AMONG_HOPS)
        self.end_sample = 0

    def push(self, hop: Hop) -> list[str]:
        """Returns who is really speaking."""
        self._hops.append(hop)
        self._latest.append(names := list(hop.speaking.values()))
        self.end_sample = hop.end_sample
        return [name for name in names if sum(name in each for each in self._latest) >= _SPEECH_HOPS]

    def mend(self, mended: Mended) -> None:
        self._hops = with_mended(self._hops, mended)

    def forget_before(self, sample: int) -> None:
        while self._hops and self._hops[0].end_sample <= sample:
            self._hops.popleft()

    def microphone(self, start_sample: int, end_sample: int) -> Floats:
        return _laid([(hop.start_sample, hop.microphone) for hop in self._hops], start_sample, end_sample)

    def own(self, name: str, start_sample: int, end_sample: int, turns: Sequence[Turn] = ()) -> Floats:
        """Where they have no stream it is the microphone, but silence if another speaks outside their `turns`."""
        parts = []
        for hop in (hop for hop in self._hops if hop.end_sample > start_sample and hop.start_sample < end_sample):
            if (then := _name_in(hop, name, turns)) in hop.streams:
                parts.append((hop.start_sample, hop.streams[then]))
            elif not hop.speaking or then in hop.speaking.values() or _is_during(hop, turns):
                parts.append((hop.start_sample, hop.microphone))
        return _laid(parts, start_sample, end_sample)

    def overlapped_samples(self, name: str, start_sample: int, turns: Sequence[Turn]) -> int:
        """How long, during those `turns`, the engine parted them from someone who was speaking too."""
        return HOP * sum(
            _is_during(hop, turns) and _name_in(hop, name, turns) in hop.streams
            for hop in self._hops
            if hop.start_sample >= start_sample and len(hop.speaking) > 1
        )


def with_mended(hops: Iterable[Hop], mended: Mended) -> deque[Hop]:
    def own(hop: Hop) -> Hop:
        at = hop.start_sample - mended.start_sample
        parts = {name: samples[at : at + len(hop.microphone)] for name, samples in mended.streams.items() if at >= 0}
        sounding = {name: samples for name, samples in parts.items() if samples.any()}
        return hop._replace(streams=sounding) if len(sounding) > 1 else hop

    return deque(map(own, hops))


def _name_in(hop: Hop, name: str, turns: Sequence[Turn]) -> str:
    """The person whose `turns` they are may have been renamed since."""
    return hop.speaking.get(turns[0].person, name) if turns else name


def _is_during(hop: Hop, turns: Sequence[Turn]) -> bool:
    return any(turn.start_sample <= hop.start_sample < turn.end_sample for turn in turns)


def _laid(parts: list[tuple[int, Floats]], start_sample: int, end_sample: int) -> Floats:
    samples = np.zeros(max(end_sample - start_sample, 0), np.float32)
    for at, part in parts:
        if start_sample - len(part) < at < end_sample:
            inside = part[max(start_sample - at, 0) : end_sample - at]
            samples[max(at - start_sample, 0) :][: len(inside)] = inside
    return samples
