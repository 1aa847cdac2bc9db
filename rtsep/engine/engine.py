"""The public front: a model and one stream."""

import logging
from collections.abc import Callable, Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike

from rtsep.arrays import Floats
from rtsep.engine import introductions
from rtsep.engine.background import Background
from rtsep.engine.model import Model, check_count
from rtsep.engine.names import Names
from rtsep.engine.settings import Settings, latency_samples
from rtsep.engine.stream import Stream
from rtsep.errors import InputError
from rtsep.events import Event, Hop, Mended, Turns
from rtsep.signal.framing import HOP
from rtsep.signal.transform import Cutter
from rtsep.voices.voice import Voice

log = logging.getLogger(__name__)


def as_block(samples: ArrayLike) -> Floats:
    """Full scale is 1, or the type's own in an array of 16- or 32-bit integers."""
    given = np.asarray(samples)
    block = given.astype(np.float32, copy=False)
    if given.dtype.kind == "i" and given.itemsize in (2, 4):
        block /= -np.iinfo(given.dtype).min
    if block.ndim != 1:
        raise InputError(f"the engine takes one channel of samples, not an array of shape {block.shape}")
    return block


class Engine:
    """Separates one 16 kHz mono stream. What comes out does not depend on how the input is cut into blocks.

    Only `talkers` can be named: any number of `voices`, and "others" for anyone not enrolled. With none, the engine
    finds who is speaking among all of `voices`, and with no voices everyone is a guest. Raises InputError for talkers
    that it cannot use.

    Unless one or two talkers are named outside a call, the first engine that is made downloads the diariser's model.

    People are found and their voices learned on other threads. A `live` engine never waits for those, so
    its results may vary with the load. One that hears the same meeting `beside` another gives its guests other numbers.

    While `hurried` is set it does less work and separates less well: for a caller who is falling behind.
    """

    hurried = False
    # Is given, in order, what a transcript is made from.
    listener: Callable[[Hop | Turns], None] | None = None

    def __init__(
        self,
        voices: Mapping[str, Voice],
        talkers: Sequence[str] = (),
        settings: Settings | None = None,
        *,
        live: bool = False,
        beside: "Engine | None" = None,
    ) -> None:
        self._start(Model(voices, talkers, settings or Settings()), live, beside)

    def sibling(self) -> "Engine":
        """An engine for another microphone. It shares this one's voices and tables, and nothing that it has heard."""
        engine = Engine.__new__(Engine)
        engine._start(self._stream.model, self._live)
        return engine

    def _start(self, model: Model, live: bool, beside: "Engine | None" = None) -> None:
        self._claims: dict[str, Names] = beside._claims if beside else {}
        self._live, self._background = live, Background(live)
        self._cutter, self._stream = Cutter(), self._new_stream(model)
        self._samples_in, self._next_start = 0, -model.windows.lead_hops * HOP
        self._flushed = False

    @property
    def talkers(self) -> tuple[str, ...]:
        """Whose streams are being published now."""
        return tuple(self._stream.names.speaking)

    @property
    def latency_samples(self) -> int:
        """The algorithmic latency: a hop comes out this long after its first sample went in."""
        return latency_samples(self._stream.model.settings)

    @property
    def samples_in(self) -> int:
        """How many have been pushed or skipped."""
        return self._samples_in

    @property
    def resting(self) -> bool:
        """Whether the room is silent, and its silence given out already: no hop can be due for a whole lag."""
        return self._stream.resting

    def push(self, samples: ArrayLike) -> list[Event]:
        """Takes any number of samples and returns the events that became ready.

        Full scale is 1, or the type's own in an array of 16- or 32-bit integers.
        """
        block = as_block(samples)
        if self._flushed:
            raise InputError("this engine has been flushed; make a new one for a new stream")
        self._samples_in += len(block)
        return self._run(block)

    def skip(self, sample_count: int) -> list[Event]:
        """Says that input was lost, so that later events keep their true times."""
        hops, rest = divmod(sample_count, HOP)
        self._samples_in += hops * HOP
        self._next_start += hops * HOP
        return [*self.push(np.zeros(rest, np.float32)), *self._stream.last_words()]

    def flush(self) -> list[Event]:
        """Ends the stream and returns the remaining events."""
        self._flushed = True
        events = self._run(np.zeros(self.latency_samples, np.float32))
        self._stream.finish(self.listener)
        return [*events, *self._stream.last_words()]

    def offer(self, voices: Mapping[str, Voice]) -> None:
        """Replaces the enrolled voices. A named talker who is missing from them keeps the voice they had.

        A `live` engine prepares them on its other thread, and takes them up a moment later.
        """
        model = self._stream.model
        check_count(voices, model.talkers)
        if not self._live:
            self._stream.offer(Model(voices, model.talkers, model.settings, model))
            return

        def prepared() -> Model | None:
            try:
                return Model(voices, model.talkers, model.settings, model)
            except InputError as error:
                log.warning("keeping the voices as they were: %s", error)
                return None

        self._background.start(prepared, lambda made: self._stream.offer(made) if made else None, hops=0)

    def mend_late(self, take: Callable[[Mended], None]) -> None:
        """From now on each overlap is parted again as in a recording, if the settings allow, and given to `take`."""
        from rtsep.engine.mending.late import LateMender
        from rtsep.engine.mending.mender import can_mend

        if can_mend(self._stream.model):
            self._stream.late = LateMender(self._stream, take, self._live)

    def heard_voice(self, talker: str, name: str, base: Voice | None = None) -> Callable[[], Voice]:
        """What makes a voice called `name`, or extends `base`, from all that `talker` has said alone until now.

        That takes a second or more, and may run on any thread. Raises InputError if they have said too little.
        """
        return introductions.heard_voice(self._stream, talker, name, base)

    def rename(self, old: str, new: str) -> Callable[[], None]:
        """Publishes whoever is now `old` as `new`, whatever their voice is like. Returns what undoes that."""
        return introductions.rename(self._stream, old, new)

    def forget(self, name: str) -> None:
        """Drops all that has been learned of this person here."""
        introductions.forget(self._stream, name)

    def _new_stream(self, model: Model) -> Stream:
        return Stream(model, self._background, claims=self._claims)

    def _run(self, block: Floats) -> list[Event]:
        events: list[Event] = []
        for samples in self._cutter.push(block):
            events += self._stream.hop(self._next_start, samples, self._samples_in, self.hurried, self.listener)
            self._next_start += HOP
        return events
