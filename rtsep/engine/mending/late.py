"""Mends a live stream's overlaps a few seconds after their sound has been given out."""

from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
from scipy import ndimage

from rtsep.arrays import Floats
from rtsep.engine.background import Background
from rtsep.engine.mending.mender import WAITED_HOPS, Job, Mender, mended_share
from rtsep.engine.mending.parting import is_whole, synthesised
from rtsep.events import UNPUBLISHED, Audio, Event, Mended
from rtsep.separation.refiner.hindsight import session
from rtsep.signal.framing import HANN, HOP

if TYPE_CHECKING:
    from rtsep.engine.stream import Stream

_LONGEST_HOPS = 320  # short, so that it is done while its words and its sound are still at hand
_WORKING_HOPS, _KEPT_HOPS = 100, 2 * _LONGEST_HOPS + WAITED_HOPS
_MOST_JOBS = 3
_FADE_SAMPLES = HOP // 3


class LateMender:
    """`take` is given each result, on the audio thread. A `live` one leaves out what it has no time for."""

    def __init__(self, stream: "Stream", take: Callable[[Mended], None], live: bool) -> None:
        self._stream, self._take, self._background = stream, take, Background(live)
        self._mender = Mender(stream, _LONGEST_HOPS)
        self.finder = self._mender.finder
        self._given: deque[Audio] = deque()
        self._is_over = False
        session()  # loading it would hold up the sound

    def hop(self, start_sample: int, samples: Floats, events: Iterable[Event], hurried: bool) -> None:
        """Comes after the stream's own, which gave those `events`."""
        self._given += (event for event in events if isinstance(event, Audio))
        while self._given and self._given[0].start_sample < start_sample - _KEPT_HOPS * HOP:
            self._given.popleft()
        self._background.push()
        jobs = self._mender.push(start_sample, samples.copy(), self._stream.follower.speaking())
        self._start(() if hurried else jobs)

    def finish(self) -> None:
        self._is_over = self._background.live
        if not self._is_over:
            self._start(self._mender.flush())
            self._background.finish()

    def _start(self, jobs: Sequence[Job]) -> None:
        for job in jobs:
            if self._background.job_count < _MOST_JOBS or not self._background.live:
                self._background.start(partial(self._sounds, job), partial(self._finish, job), _WORKING_HOPS)

    def _sounds(self, job: Job) -> tuple[Floats, Floats] | None:
        """Each talker's in the overlap, and how far they are to be used at each sample."""
        if self._is_over:
            return None
        spectra, hops = job.work(), slice(job.overlap.first_hop - job.first_hop, job.overlap.end_hop - job.first_hop)
        shares = np.repeat(is_whole(spectra, HANN.lead_hops)[hops], HOP).astype(np.float32)
        shares *= ndimage.uniform_filter1d(shares, 2 * _FADE_SAMPLES, mode="constant") * 2 - 1
        shares *= mended_share(self._stream.model)
        return np.array([synthesised(own)[hops].ravel() for own in spectra.swapaxes(0, 1)]), shares

    def _finish(self, job: Job, made: tuple[Floats, Floats] | None) -> None:
        """It fades in from the live sound and out to it, so that there is no click."""
        slots, start_sample = [slot.current for slot in job.slots], job.overlap.first_hop * HOP
        is_forgotten = self._stream.model.finds_people and not all(slot.steps or slot.name for slot in slots)
        if not made or is_forgotten or not made[1].any() or start_sample < (self.finder.end_hop - _KEPT_HOPS) * HOP:
            return
        shares = np.trim_zeros(made[1], "b")  # or it might reach past the end of the stream
        streams = defaultdict[str, Floats](lambda: np.zeros_like(shares))
        for hop in self._given:
            if 0 <= (at := hop.start_sample - start_sample) < len(shares):
                samples = hop.samples[: len(shares) - at]
                streams[hop.talker][at : at + len(samples)] = samples * (1 - shares[at : at + len(samples)])
        for slot, sound in zip(slots, made[0][:, : len(shares)], strict=True):
            if (name := self._stream.names.told_as(slot)) != UNPUBLISHED:
                streams[name] += sound * shares
        self._take(Mended(start_sample, dict(streams)))
