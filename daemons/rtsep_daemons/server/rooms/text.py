"""A room's transcripts, made on a thread of their own, so that its sound never waits for a recogniser."""

import threading
from collections import deque

from rtsep.events import Audio, Transcript
from rtsep.signal.framing import RATE
from rtsep.text.live import live_transcriber
from rtsep.text.transcriber import Transcriber
from rtsep_daemons.ledger import Ledger
from rtsep_daemons.recogniser import MAX_BACKLOG_SECONDS
from rtsep_daemons.server.metrics import Metrics
from rtsep_daemons.server.pooled_recogniser import PoolBusy, PooledRecogniser
from rtsep_daemons.server.refusal import Refusal

_BATCH_SECONDS = 0.05
_HURRIED_SECONDS = 4
BEHIND = "the recognisers are behind, and will skip speech if they stay so: the server needs more of them"


class RoomText:
    """When behind, it sheds what the daemon's `Recogniser` does: partials, then care, and speech last."""

    def __init__(self, recogniser: PooledRecogniser, metrics: Metrics) -> None:
        self.skipped_samples = 0
        self.hurried = False
        self._recogniser, self._metrics = recogniser, metrics
        self._earlier_deaths = recogniser.pool.deaths
        self._lock = threading.Lock()
        self._backlog: deque[Audio] = deque()
        self._outbox: deque[Transcript] = deque()
        self._flush_is_due, self._ending = False, threading.Event()
        self._thread = threading.Thread(target=self._run, name="room text", daemon=True)
        self._thread.start()

    @property
    def deaths(self) -> int:
        return self._recogniser.pool.deaths - self._earlier_deaths

    def hear(self, audio: Audio) -> None:
        with self._lock:
            self._backlog.append(audio)
            while audio.start_sample - self._backlog[0].start_sample > MAX_BACKLOG_SECONDS * RATE:
                self._skip(self._backlog.popleft())

    def take(self) -> list[Transcript]:
        return [self._outbox.popleft() for _ in range(len(self._outbox))]

    def backlog_seconds(self) -> float:
        with self._lock:
            return (self._backlog[-1].start_sample - self._backlog[0].start_sample) / RATE if self._backlog else 0

    def fault(self) -> str:
        return BEHIND if self.backlog_seconds() > _HURRIED_SECONDS else ""

    def flush(self) -> None:
        """Asks for every utterance to be ended."""
        with self._lock:
            self._flush_is_due = True

    def end(self, patience_seconds: float) -> bool:
        """Whether the last finals can be taken."""
        self._ending.set()
        self._thread.join(patience_seconds)
        return not self._thread.is_alive()

    def _run(self) -> None:
        ledger, transcriber, is_last = Ledger(), self._new_transcriber(), False
        while not is_last:
            is_last = self._ending.wait(_BATCH_SECONDS)
            transcriber.hurried = self.hurried or self.backlog_seconds() > _HURRIED_SECONDS
            with self._lock:
                hops, flush = self._backlog, self._flush_is_due or is_last
                self._backlog, self._flush_is_due = deque(), False
            try:
                self._outbox.extend(map(ledger.enter, transcriber.flush(hops) if flush else transcriber.catch_up(hops)))
            except PoolBusy:
                continue
            except Refusal:  # the words that were shown stand as finals
                self._outbox.extend(ledger.settle())
                with self._lock:
                    self._skip(*hops)
                transcriber = self._new_transcriber()

    def _new_transcriber(self) -> Transcriber:
        return live_transcriber(self._recogniser, self._recogniser.pool.settings)

    def _skip(self, *hops: Audio) -> None:
        samples = sum(len(hop.samples) for hop in hops)
        self.skipped_samples += samples
        self._metrics.lost_text.inc(samples)
