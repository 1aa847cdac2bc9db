"""Transcripts for a live stream, made on threads of their own: the sound never waits for a recogniser."""

import logging
import threading
from collections import deque
from contextlib import suppress
from dataclasses import replace

from rtsep.app.recognisers.pool import NoRecogniser, PoolBusy
from rtsep.app.recognisers.pooled import PooledRecogniser
from rtsep.events import Gap, Hop, Mended, Revision, Transcript, Turns
from rtsep.signal.framing import RATE
from rtsep.text.speech_detector import SpeechDetector
from rtsep.transcript.second_hearing import SecondHearing
from rtsep.transcript.transcriber import Transcriber

MAX_BACKLOG_SECONDS = 3600
MAX_UNREVISED_SECONDS = 600
_RESUMING_SHARE = 0.98  # of that, so that what is skipped comes in few pieces
BEHIND_SECONDS = 4
_BATCH_SECONDS, _SILENT_BATCH_SECONDS = 0.015, 0.3
_MOST_AT_ONCE = 20  # a burst of revisions must not overflow a subscriber's queue

log = logging.getLogger(__name__)


class LiveText:
    """When it is behind, partials stop. Then, unless it is `thorough`, finals are made with less care.

    Speech is skipped only past MAX_BACKLOG_SECONDS, and a `Gap` says where. The caller keeps `unseparated_samples`
    at how much sound waits for the engine, since that makes the words late too. A `second` recogniser, which
    must be of another pool, hears the finals again.
    """

    def __init__(
        self,
        recogniser: PooledRecogniser,
        *,
        thorough: bool = False,
        second: PooledRecogniser | None = None,
        partials: bool = True,
    ) -> None:
        self.skipped_samples, self.unseparated_samples, self.hurried = 0, 0, False
        self._pool, self._thorough, self._earlier_deaths = recogniser.pool, thorough, recogniser.pool.deaths
        most_samples = (MAX_BACKLOG_SECONDS if thorough else MAX_UNREVISED_SECONDS) * RATE
        again = None
        if second:
            again = SecondHearing(second, SpeechDetector(), most_samples, best=second.pool.settings.best)
        settings = self._pool.settings if partials else replace(self._pool.settings, partial_ms=0)
        threads = self._pool.lanes if self._pool.lanes > 1 else 0
        self._transcriber = Transcriber(recogniser, settings, live=True, second=again, threads=threads)
        self.hears_again, self._is_flushed = bool(second), False
        self._backlog: deque[Hop | Turns | Mended | None] = deque()  # None asks for a flush
        self._uncaptioned: deque[Hop] = deque(maxlen=1000)
        self._skipped: Gap | None = None
        self._pushed_sample = self._written_sample = self._speech_sample = 0
        self._queued_samples = self._dequeued_samples = 0  # totals, since the clock also counts sound that was lost
        self._closing = threading.Event()
        sides = [self._write, *[self._caption] * self._transcriber.has_captions, *[self._hear_again] * bool(second)]
        self._threads = [threading.Thread(target=side, name="text", daemon=True) for side in sides]
        for thread in self._threads:
            thread.start()

    @property
    def deaths(self) -> int:
        return self._pool.deaths - self._earlier_deaths

    @property
    def waiting_samples(self) -> int:
        """Sound that the recogniser has yet to get to."""
        return self._queued_samples - self._dequeued_samples if self._backlog else 0

    @property
    def unwritten_samples(self) -> int:
        """That, and the speech that it has got to and not finished. At the end, also what is to be heard again."""
        start_sample = self._transcriber.finals.start_sample
        unfinished_samples = 0 if start_sample is None else max(self._written_sample - start_sample, 0)
        return self.waiting_samples + unfinished_samples + self._awaited_samples

    @property
    def _awaited_samples(self) -> int:
        is_awaited = self._is_flushed and not self.hurried and not self._closing.is_set()
        return self._transcriber.unrevised_samples if is_awaited else 0

    @property
    def _is_behind(self) -> bool:
        return self.unseparated_samples + self.waiting_samples > BEHIND_SECONDS * RATE

    @property
    def is_idle(self) -> bool:
        """Whether all that was pushed has been dealt with, and taken."""
        return not self._backlog and not self._awaited_samples and not self._transcriber.outbox

    def push(self, item: Hop | Turns | Mended) -> None:
        if isinstance(item, Hop):
            if self.waiting_samples > MAX_BACKLOG_SECONDS * RATE * (_RESUMING_SHARE if self._skipped else 1):
                self._skipped = Gap((self._skipped or item).start_sample, item.end_sample, "text")
                self.skipped_samples += len(item.microphone)
                return
            self._end_skipping()
            self._pushed_sample, self._is_flushed = item.end_sample, False
            self._queued_samples += len(item.microphone)
            self._speech_sample = item.end_sample if item.speaking else self._speech_sample
            self._uncaptioned.append(item)
        self._backlog.append(item)

    def flush(self) -> None:
        """Asks for every utterance to be ended."""
        self._end_skipping()
        self._backlog.append(None)
        self._is_flushed = True

    def take(self) -> list[Transcript | Revision | Gap]:
        return self._transcriber.take(_MOST_AT_ONCE)

    def fault(self) -> str:
        if not self._pool.ready_count and not self._closing.is_set():
            return "the recogniser died and is being restarted"
        if self.waiting_samples <= BEHIND_SECONDS * RATE:
            return ""
        return "the recogniser is behind, so words will come late: choose a smaller --model"

    def close(self) -> None:
        """Gives up on the rest. What the captions have shown of it can then be taken as finals, after a `Gap`."""
        if self._closing.is_set():
            return
        self._closing.set()
        self._end_skipping()
        spoken = (item.start_sample for item in list(self._backlog) if isinstance(item, Hop) and item.speaking)
        self._backlog.clear()
        self._give_up(next(spoken, None), self._speech_sample, for_good=True)

    def _end_skipping(self) -> None:
        if self._skipped:
            self._transcriber.outbox.append(self._skipped)
            self._skipped = None

    def _give_up(self, start_sample: int | None, end_sample: int, *, for_good: bool) -> None:
        unwritten_sample = self._transcriber.give_up(for_good=for_good)
        start_sample = start_sample if unwritten_sample is None else unwritten_sample
        if start_sample is not None and start_sample < end_sample:
            self._transcriber.outbox.append(Gap(start_sample, end_sample, "text"))
            self.skipped_samples += end_sample - start_sample

    def _pause(self) -> bool:
        """Whether to go on."""
        is_silent = self._pushed_sample - self._speech_sample > 3 * RATE
        return not self._closing.wait(_SILENT_BATCH_SECONDS if is_silent else _BATCH_SECONDS)

    def _write(self) -> None:
        while self._pause():
            self._transcriber.take_second_words()
            with suppress(IndexError):  # `close` empties the backlog
                while not self._closing.is_set():
                    self._write_one(self._backlog[0])
                    self._backlog.popleft()

    def _write_one(self, item: Hop | Turns | Mended | None) -> None:
        self._transcriber.finals.hurried = self.hurried or (self._is_behind and not self._thorough)
        if isinstance(item, Hop):
            self._written_sample = item.end_sample
            self._dequeued_samples += len(item.microphone)
        try:
            self._transcriber.write(item) if item else self._transcriber.flush()
        except Exception as error:  # without this thread, every later word would wait for ever
            if self._closing.is_set():
                return
            if not isinstance(error, NoRecogniser):
                log.error("some speech could not be transcribed: %r", error)
            self._give_up(None, min(self._written_sample, self._speech_sample), for_good=False)

    def _hear_again(self) -> None:
        while not self._closing.wait(_SILENT_BATCH_SECONDS):
            try:
                while not self._closing.is_set() and self._transcriber.hear_again():
                    pass
            except Exception as error:  # that stretch keeps its first words
                if not isinstance(error, NoRecogniser):
                    log.error("some speech could not be heard again: %r", error)

    def _caption(self) -> None:
        while self._pause():
            hops = [self._uncaptioned.popleft() for _ in range(len(self._uncaptioned))]
            with suppress(PoolBusy):
                self._transcriber.caption(hops, hearing=not self._is_behind)
