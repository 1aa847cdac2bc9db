"""The engine's last stage: separated spectra become `Audio` and `Speakers` events."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from rtsep.arrays import Complexes, Floats
from rtsep.events import Audio, Event, Speakers
from rtsep.separation.streams import Streams
from rtsep.signal.framing import HOP, Windows
from rtsep.signal.front_end import Frame
from rtsep.signal.level import DB_PER_NAT, FULL_SCALE_NATS
from rtsep.speakers.roster import Roster
from rtsep.voices.voice import OTHERS

_REPORT_HOPS = 10
_REPORTED_ACTIVE_HOPS = 3
# A talker is active with a tenth of a frame's power, unless that is 27 dB under the level of the speech.
_ACTIVE_SHARE = 0.1
_ACTIVE_OVER_LEVEL = 2e-3


class Waiting(NamedTuple):
    """A frame inside the lag, with who was seated and published when it came."""

    start_sample: int  # of the hop that it completes
    frame: Frame
    seated: tuple[str, str]
    talkers: tuple[str, ...]

    def active(self, powers: Floats) -> set[str]:
        """Who is speaking, given the seats' separated powers (2, BINS)."""
        least = max(_ACTIVE_SHARE * self.frame.power, _ACTIVE_OVER_LEVEL * math.exp(self.frame.level_nats))
        loud = {name for name, own in zip(self.seated, powers.sum(axis=1), strict=True) if own > least}
        return loud if self.frame.sounding else set()


class Outlet:
    def __init__(self, roster: Roster, windows: Windows) -> None:
        self._roster, self._streams = roster, Streams(windows)
        self._active_hops: Counter[str] = Counter()

    def push(
        self, due: Waiting, spectra: Mapping[str, Complexes], active: set[str], end_sample: int
    ) -> Iterator[Event]:
        """A talker with no spectrum is silent. Nothing is given out past `end_sample`."""
        published = {name: spectra.get(name) for name in due.talkers}
        if OTHERS in published and (unclaimed := [own for name, own in spectra.items() if name not in published]):
            # A voice that is seated only in case its owner speaks must not take a stranger's sound away.
            published[OTHERS] = spectra[OTHERS] + unclaimed[0]
        hops = self._streams.push(published)
        if not 0 <= due.start_sample < end_sample:
            return
        for name, samples in hops.items():
            yield Audio(name, due.start_sample, samples[: end_sample - due.start_sample], name in active)
        self._active_hops.update(active)
        if due.start_sample // HOP % _REPORT_HOPS == 0:
            yield self._speakers(due)

    def _speakers(self, due: Waiting) -> Speakers:
        active = tuple(name for name in due.talkers if self._active_hops[name] >= _REPORTED_ACTIVE_HOPS)
        self._active_hops.clear()
        gain_db = {
            seat.voice.name: DB_PER_NAT * (seat.gain.nats(due.frame.level_nats) - FULL_SCALE_NATS)
            for seat in self._roster.seats
            if seat.voice.name in self._roster.talkers
        }
        return Speakers(due.start_sample, self._roster.posterior(), active, gain_db)
