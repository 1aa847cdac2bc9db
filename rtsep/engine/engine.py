"""The live engine: samples in, events out, and no I/O."""

import unicodedata
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from rtsep.arrays import Complexes, Floats
from rtsep.engine.outlet import Outlet, Waiting
from rtsep.engine.settings import Settings, latency_samples, windows_for
from rtsep.errors import InputError
from rtsep.events import Event
from rtsep.separation.refiner.refiner import Refiner
from rtsep.separation.separator import Decision, Separator
from rtsep.signal.framing import HOP, Analyser, power
from rtsep.signal.front_end import FrontEnd
from rtsep.speakers.roster import Roster
from rtsep.voices.adaptation import Adaptation
from rtsep.voices.voice import OTHERS, Voice

if TYPE_CHECKING:
    from rtsep.grammar.listener import GrammarListener

MAX_VOICES = 1000
_LOUDEST_SAMPLE = 1e5
_CONFIDENT_POSTERIOR = 0.8


class Engine:
    """Separates one 16 kHz mono stream. What comes out does not depend on how the input is cut into blocks.

    `talkers` names one or two of `voices`, or "others" for anyone not enrolled. With none, the engine finds who
    is speaking among all of `voices`. Raises InputError for talkers that it cannot use.

    While `hurried` is set it does less work and separates less well: for a caller who is falling behind.
    """

    hurried = False

    def __init__(self, voices: Mapping[str, Voice], talkers: Sequence[str] = (), settings: Settings | None = None):
        self._settings = settings = settings or Settings()
        windows = windows_for(settings)
        self._analyser, self._front_end = Analyser(windows), FrontEnd(windows)
        self._roster = Roster(voices, _checked(talkers, voices), settings.plain)
        self._separator = Separator(settings)
        self._refiner = Refiner() if settings.refined else None
        self._outlet = Outlet(self._roster, windows)
        self._adaptations: dict[str, Adaptation] = {}
        self._listener = _listener(settings, voices, self._roster.named)
        self._waiting: deque[Waiting] = deque()
        self._samples_in, self._next_start = 0, -windows.lead_hops * HOP
        self._quiet = self._flushed = False
        self._seated: tuple[Voice, ...] = ()
        self._seat()

    @property
    def talkers(self) -> tuple[str, ...]:
        """Whose streams are being published now."""
        return self._roster.talkers

    @property
    def latency_samples(self) -> int:
        """The algorithmic latency: a hop comes out this long after its first sample went in."""
        return latency_samples(self._settings)

    @property
    def resting(self) -> bool:
        """Whether the room is silent, and its silence given out already: no hop can be due for a whole lag."""
        return self._quiet and not self._waiting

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
        return [*self.push(np.zeros(rest, np.float32)), *self._last_words()]

    def flush(self) -> list[Event]:
        """Ends the stream and returns the remaining events."""
        self._flushed = True
        events = self._run(np.zeros(self.latency_samples, np.float32))
        return [*events, *self._last_words()]

    def offer(self, voices: Mapping[str, Voice]) -> None:
        """Replaces the enrolled voices. A named talker who is missing from them keeps the voice they had."""
        _check_count(voices, self._roster.named)
        self._roster.offer(voices)

    def _run(self, block: Floats) -> list[Event]:
        return [event for spectrum in self._analyser.push(block) for event in self._step(spectrum)]

    def _step(self, spectrum: Complexes) -> Iterator[Event]:
        frame = self._front_end.observe(spectrum)
        start_sample, self._next_start = self._next_start, self._next_start + HOP
        self._quiet, decision = frame.quiet, None
        if not frame.quiet:
            self._roster.push(frame, self.hurried)
            self._seat()
            if self._listener:
                self._listener.observe(start_sample, frame, self._separator.offsets(frame))
            decision = self._separator.push(frame, self.hurried)
        self._waiting.append(Waiting(start_sample, frame, (self._seated[0].name, self._seated[1].name), self.talkers))

        if decision and decision.frame is self._waiting[0].frame and len(self._waiting) > self._settings.lag_hops:
            yield from self._separated(decision)
        elif len(self._waiting) > self._settings.lag_hops:
            yield from self._silence()
        if all(waiting.frame.quiet for waiting in self._waiting):  # nothing to decide, so nothing to wait for
            while self._waiting:
                yield from self._silence()

    def _separated(self, decision: Decision) -> Iterator[Event]:
        if self._refiner and not self.hurried:
            spectra = self._refiner.push(decision, [waiting.frame.spectrum for waiting in self._waiting])
        else:
            spectra = np.pad(decision.masks, ((0, 0), (1, 1))) * decision.frame.spectrum
        due, powers = self._waiting.popleft(), power(spectra)
        active = due.active(powers)
        yield from self._outlet.push(due, dict(zip(due.seated, spectra, strict=True)), active, self._samples_in)
        if self._listener:
            yield from self._listener.hear(due.start_sample, due.seated, decision, powers)
        if self._settings.adapt:
            self._adapt(due, decision, active)

    def _silence(self) -> Iterator[Event]:
        yield from self._outlet.push(self._waiting.popleft(), {}, set(), self._samples_in)
        yield from self._last_words()

    def _last_words(self) -> Sequence[Event]:
        return self._listener.flush() if self._listener else ()

    def _seat(self) -> None:
        first, second = self._roster.seats
        voices = self._adapted(first.voice), self._adapted(second.voice)
        if voices != self._seated:
            self._seated = voices
            self._separator.seat(voices, (first.gain, second.gain), self._listener.seat if self._listener else None)

    def _adapted(self, stored: Voice) -> Voice:
        if not self._settings.adapt or stored.name == OTHERS:
            return stored
        if stored.name not in self._adaptations or self._adaptations[stored.name].stored is not stored:
            self._adaptations[stored.name] = Adaptation(stored)
        return self._adaptations[stored.name].voice

    def _adapt(self, due: Waiting, decision: Decision, active: set[str]) -> None:
        posterior = self._roster.posterior()
        for name, offsets in zip(due.seated, decision.offsets, strict=True):
            if adaptation := self._adaptations.get(name):
                if active <= {name} and posterior.get(name, 0) > _CONFIDENT_POSTERIOR:
                    adaptation.push(decision.frame.log_powers - offsets)
                else:
                    adaptation.interrupt()


def _checked(talkers: Sequence[str], voices: Mapping[str, Voice]) -> tuple[str, ...]:
    if isinstance(talkers, str):
        raise InputError(f"talkers must be a list of names, such as [{talkers!r}]")
    names = tuple(unicodedata.normalize("NFC", name) for name in talkers)
    if len(names) > 2 or len(set(names)) < len(names) or names == (OTHERS,):
        raise InputError(f"name one or two different talkers, at least one of them enrolled, not {', '.join(names)}")
    for name in names:
        if name != OTHERS and name not in voices:
            raise InputError(f"no voice named {name!r}; `rtsep voices` lists them")
    _check_count(voices, names)
    if not voices:
        raise InputError("no voices are enrolled; `rtsep enroll NAME AUDIO` makes one")
    return names


def _check_count(voices: Mapping[str, Voice], named: Sequence[str]) -> None:
    if not named and len(voices) > MAX_VOICES:
        raise InputError(f"cannot look among {len(voices)} voices: the limit is {MAX_VOICES}; name the talkers")


def _listener(settings: Settings, voices: Mapping[str, Voice], named: Sequence[str]) -> "GrammarListener | None":
    if not settings.grammar:
        return None
    from rtsep.grammar.listener import GrammarListener  # its kernels and dictionary load only for those who use them

    return GrammarListener(settings, [voices[name] for name in named or voices if name != OTHERS])
