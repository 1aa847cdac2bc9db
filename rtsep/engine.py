"""The live engine: samples in, events out, and no I/O."""

import math
import unicodedata
from collections import Counter, deque
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from rtsep.arrays import Complexes, Floats
from rtsep.errors import InputError
from rtsep.events import Audio, Event, Speakers
from rtsep.separation.separator import Decision, Separator
from rtsep.separation.streams import SILENCE, Streams
from rtsep.settings import Settings
from rtsep.signal.framing import HOP, LEAD_HOPS, WINDOW, Analyser, power
from rtsep.signal.level import DB_PER_NAT, FULL_SCALE_NATS
from rtsep.signal.room import Frame, Room
from rtsep.speakers.roster import Roster
from rtsep.voices.voice import OTHERS, Voice

if TYPE_CHECKING:
    from rtsep.grammar.listener import GrammarListener

_REPORT_HOPS = 10
_LOUDEST_SAMPLE = 1e5
# A talker is active with a tenth of a frame's power, unless that is 27 dB under the level of the speech.
_ACTIVE_SHARE = 0.1
_ACTIVE_OVER_LEVEL = 2e-3


class _Waiting(NamedTuple):
    """A frame inside the lag, with who was seated when it came."""

    start_sample: int  # of the hop that it completes
    frame: Frame
    seated: tuple[str, str]
    talkers: tuple[str, ...]


class Engine:
    """Separates one 16 kHz mono stream. What comes out does not depend on how the input is cut into blocks.

    `talkers` names one or two of `voices`, or "others" for anyone not enrolled. With none, the engine finds who
    is speaking among all of `voices`. Raises InputError for talkers that it cannot use.
    """

    def __init__(self, voices: Mapping[str, Voice], talkers: Sequence[str] = (), settings: Settings | None = None):
        self._settings = settings = settings or Settings()
        self._analyser, self._room, self._streams = Analyser(), Room(), Streams()
        self._roster = Roster(voices, _checked(talkers, voices))
        self._separator = Separator(settings)
        self._listener = _listener(settings, voices, self._roster.named)
        self._waiting: deque[_Waiting] = deque(maxlen=settings.lag_hops + 1)
        self._active_hops: Counter[str] = Counter()
        self._samples_in, self._next_start = 0, -LEAD_HOPS * HOP
        self._flushed = False
        self._seat()

    @property
    def talkers(self) -> tuple[str, ...]:
        """Whose streams are being published now."""
        return self._roster.talkers

    @property
    def latency_samples(self) -> int:
        """How much input, from a hop's first sample on, that hop waits for."""
        return WINDOW + self._settings.lag_hops * HOP

    def push(self, samples: ArrayLike) -> list[Event]:
        """Takes any number of samples, with full scale at 1, and returns the events that became ready."""
        block = np.asarray(samples, np.float32)
        if block.ndim != 1:
            raise InputError(f"the engine takes one channel of samples, not an array of shape {block.shape}")
        if self._flushed:
            raise InputError("this engine has been flushed; make a new one for a new stream")
        if len(block) and not np.abs(block).max() < _LOUDEST_SAMPLE:
            block = np.where(np.abs(block) < _LOUDEST_SAMPLE, block, np.float32(0))
        self._samples_in += len(block)
        return self._run(block)

    def skip(self, sample_count: int) -> list[Event]:
        """Says that input was lost, so that later events keep their true times."""
        hops, rest = divmod(sample_count, HOP)
        self._samples_in += hops * HOP
        self._next_start += hops * HOP
        return [*self.push(np.zeros(rest, np.float32)), *(self._listener.flush() if self._listener else ())]

    def flush(self) -> list[Event]:
        """Ends the stream and returns the remaining events."""
        self._flushed = True
        events = self._run(np.zeros(self.latency_samples, np.float32))
        return [*events, *(self._listener.flush() if self._listener else ())]

    def offer(self, voices: Mapping[str, Voice]) -> None:
        """Replaces the enrolled voices. A named talker who is missing from them keeps the voice they had."""
        self._roster.offer(voices)

    def _run(self, block: Floats) -> list[Event]:
        return [event for spectrum in self._analyser.push(block) for event in self._step(spectrum)]

    def _step(self, spectrum: Complexes) -> Iterator[Event]:
        frame = self._room.observe(spectrum)
        self._roster.push(frame)
        if self._roster.voices != self._voices:
            self._seat()
        if self._listener and not frame.quiet:
            self._listener.observe(self._next_start, frame, self._separator.offsets(frame))
        decision = None if frame.quiet else self._separator.push(frame)
        self._waiting.append(_Waiting(self._next_start, frame, self._seated, self.talkers))
        self._next_start += HOP
        if len(self._waiting) <= self._settings.lag_hops:
            return
        due = self._waiting[0]
        if decision and decision.frame is due.frame:
            spectra = self._spectra(decision)
            powers = power(spectra)
            yield from self._publish(due, dict(zip(due.seated, spectra, strict=True)), _active(due, powers))
            if self._listener:
                yield from self._listener.hear(due.start_sample, due.seated, decision, powers)
        else:
            yield from self._publish(due, {}, set())
            if self._listener:
                yield from self._listener.flush()

    def _seat(self) -> None:
        self._voices = a, b = self._roster.voices
        self._seated = a.name, b.name
        self._separator.seat(self._voices, self._roster.gains, self._listener.seat if self._listener else None)

    def _spectra(self, decision: Decision) -> Complexes:
        return np.pad(decision.masks, ((0, 0), (1, 1))) * decision.frame.spectrum

    def _publish(self, due: _Waiting, spectra: Mapping[str, Complexes], active: set[str]) -> Iterator[Event]:
        hops = list(self._streams.push({name: spectra.get(name, SILENCE) for name in due.talkers}))
        if not 0 <= due.start_sample < self._samples_in:
            return
        for name, samples in hops:
            yield Audio(name, due.start_sample, samples[: self._samples_in - due.start_sample], name in active)
        self._active_hops.update(active)
        if due.start_sample // HOP % _REPORT_HOPS == 0:
            yield self._speakers(due)

    def _speakers(self, due: _Waiting) -> Speakers:
        active = tuple(name for name in due.talkers if self._active_hops[name] > 2)
        self._active_hops.clear()
        gain_db = {
            name: DB_PER_NAT * (gain.nats(due.frame.level_nats) - FULL_SCALE_NATS)
            for name, gain in zip(self._seated, self._roster.gains, strict=True)
            if name in self.talkers
        }
        return Speakers(due.start_sample, self._roster.posterior(), active, gain_db)


def _active(due: _Waiting, powers: Floats) -> set[str]:
    if not due.frame.sounding:
        return set()
    least = max(_ACTIVE_SHARE * due.frame.powers.sum(), _ACTIVE_OVER_LEVEL * math.exp(due.frame.level_nats))
    return {name for name, own in zip(due.seated, powers.sum(axis=1), strict=True) if own > least}


def _checked(talkers: Sequence[str], voices: Mapping[str, Voice]) -> tuple[str, ...]:
    if isinstance(talkers, str):
        raise InputError(f"talkers must be a list of names, such as [{talkers!r}]")
    names = tuple(unicodedata.normalize("NFC", name) for name in talkers)
    if len(names) > 2 or len(set(names)) < len(names) or names == (OTHERS,):
        raise InputError(f"name one or two different talkers, at least one of them enrolled, not {', '.join(names)}")
    for name in names:
        if name != OTHERS and name not in voices:
            raise InputError(f"no voice named {name!r}; `rtsep voices` lists them")
    if not voices:
        raise InputError("no voices are enrolled; `rtsep enroll NAME AUDIO` makes one")
    return names


def _listener(settings: Settings, voices: Mapping[str, Voice], named: Sequence[str]) -> "GrammarListener | None":
    if not settings.grammar:
        return None
    from rtsep.grammar.listener import GrammarListener  # its kernels and dictionary load only for those who use them

    return GrammarListener(settings, [voices[name] for name in named or voices if name != OTHERS])
