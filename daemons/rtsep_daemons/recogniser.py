"""The daemon's side of the recogniser. The audio path only appends to a backlog and empties an outbox."""

import logging
import pickle
import subprocess
import sys
import threading
from collections import deque
from collections.abc import Iterable
from contextlib import suppress
from typing import IO, Any

from rtsep.errors import InputError
from rtsep.events import Audio, Transcript
from rtsep.signal.framing import RATE
from rtsep.text.settings import TextSettings
from rtsep_daemons.ledger import Ledger
from rtsep_daemons.worker import UNWINDING_SECONDS, send

MAX_BACKLOG_SECONDS = 15
_HURRIED_SECONDS = 4
_BEHIND_SECONDS = 5
# Counted in sound that has come, since a machine that was suspended has not hung.
HUNG_SECONDS = 120
_BATCH_SECONDS = 0.03
_SILENT_BATCH_SECONDS = 0.3
_RESTART_SECONDS = (0.1, 1, 5, 30)
_WORKER_GONE = (EOFError, OSError, ValueError, pickle.UnpicklingError)
# In a process group of its own, Ctrl-C cannot reach the worker before it has chosen to ignore that.
_APART: dict[str, Any]
if sys.platform == "win32":
    _APART = {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP | subprocess.BELOW_NORMAL_PRIORITY_CLASS}
else:
    _APART = {"process_group": 0}

log = logging.getLogger(__name__)


class Recogniser:
    """A thread hands the whole backlog to a worker process whenever that is free, and replaces a worker that dies or
    hangs.

    A batch yields at most one partial for each talker, so a slow worker sheds partials first. One that is seconds
    behind makes its finals with a smaller model. Only audio that has waited MAX_BACKLOG_SECONDS is skipped.
    """

    def __init__(self, settings: TextSettings) -> None:
        self.skipped_samples = 0
        self.deaths = 0
        self._settings = settings
        self._lock = threading.Lock()
        self._backlog: deque[Audio] = deque()
        self._outbox: deque[Transcript] = deque()
        self._ledger = Ledger()
        self._flushes_asked = self._flushes_done = 0
        self._flush_is_hurried = False
        self._heard_sample = 0
        self._asked_at_sample: int | None = None
        self._refusal = ""
        self._loaded = self._serving = False
        self._closing = threading.Event()
        self._worker: subprocess.Popen[bytes] | None = None
        self._thread = threading.Thread(target=self._supervise, name="recogniser", daemon=True)
        self._thread.start()

    def is_ready(self) -> bool:
        """Whether the first worker has loaded its model. Raises InputError if it could not."""
        if self.deaths and not self._loaded:
            raise InputError(self._refusal or "the recogniser died while loading; --no-text works without it")
        return self._loaded

    def hear(self, audio: Audio) -> None:
        with self._lock:
            self._backlog.append(audio)
            self._heard_sample = audio.start_sample
            while self._backlog_seconds() > MAX_BACKLOG_SECONDS:
                self.skipped_samples += len(self._backlog.popleft().samples)
            asked_at = self._asked_at_sample
            if self._worker and asked_at is not None and audio.start_sample - asked_at > HUNG_SECONDS * RATE:
                self._asked_at_sample = None
                self._worker.kill()

    def take(self) -> list[Transcript]:
        return [self._outbox.popleft() for _ in range(len(self._outbox))]

    def flush(self, *, hurried: bool = False) -> None:
        """Asks for every utterance to be ended. `is_flushing` holds until the finals can be taken."""
        with self._lock:
            self._flushes_asked += 1
            self._flush_is_hurried = hurried

    def is_flushing(self) -> bool:
        return self._flushes_done < self._flushes_asked and not self._refusal

    def fault(self) -> str:
        if self._loaded and not self._serving:
            return self._refusal or "the recogniser died and is being restarted"
        with self._lock:
            behind = self._backlog_seconds() > _BEHIND_SECONDS
        remedy = "raise --partial-ms" if self._settings.partial_ms else "choose a smaller --model"
        return f"the recogniser is behind, and will skip speech if it stays so: {remedy}" if behind else ""

    def close(self) -> None:
        """Ends the worker at once. What it had shown of unfinished utterances can then be taken as finals."""
        self._closing.set()
        if self._worker and self._worker.stdin and not self._loaded:  # it may have half a download to remove
            with suppress(OSError):
                self._worker.stdin.close()
            self._thread.join(UNWINDING_SECONDS)
        if self._worker:
            self._worker.kill()
        self._thread.join()
        with self._lock:
            self.skipped_samples += sum(len(hop.samples) for hop in self._backlog)
            self._backlog.clear()

    def _backlog_seconds(self) -> float:
        return (self._backlog[-1].start_sample - self._backlog[0].start_sample) / RATE if self._backlog else 0

    def _supervise(self) -> None:
        failures = 0
        while True:
            with suppress(*_WORKER_GONE):
                self._run_worker()
            self._outbox.extend(self._ledger.settle())
            if self._closing.is_set():
                return
            failures = 0 if self._serving else min(failures + 1, len(_RESTART_SECONDS) - 1)
            self._serving = False
            self.deaths += 1
            if not self._loaded or self._closing.wait(_RESTART_SECONDS[failures]):
                return
            log.warning("the recogniser died; starting another")

    def _run_worker(self) -> None:
        command = [sys.executable, "-P", "-m", "rtsep_daemons.worker"]
        self._worker = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, **_APART)
        requests, answers = self._worker.stdin, self._worker.stdout
        assert requests and answers
        with self._worker:
            if self._closing.is_set():  # `close` came too early to see this worker
                self._worker.kill()
            send(requests, self._settings)
            self._refusal = pickle.load(answers)
            if not self._refusal:
                self._loaded = self._serving = True
                sounding = True
                while not self._closing.wait(_BATCH_SECONDS if sounding else _SILENT_BATCH_SECONDS):
                    sounding = any(hop.samples.any() for hop in self._exchange(requests, answers))

    def _exchange(self, requests: IO[bytes], answers: IO[bytes]) -> Iterable[Audio]:
        """Returns the hops that the worker has now answered."""
        with self._lock:
            flush = self._flushes_asked > self._flushes_done
            hurried = self._backlog_seconds() > _HURRIED_SECONDS or (flush and self._flush_is_hurried)
            hops, self._backlog = self._backlog, deque()
            flushes, self._asked_at_sample = self._flushes_asked, self._heard_sample
        try:
            # Hop by hop, since one long pickling would hold the interpreter's lock against the audio path.
            send(requests, ([pickle.dumps(hop) for hop in hops], hurried, flush))
            self._outbox.extend([self._ledger.enter(transcript) for transcript in pickle.load(answers)])
        except _WORKER_GONE:
            with self._lock:
                self.skipped_samples += sum(len(hop.samples) for hop in hops)
            raise
        finally:
            self._asked_at_sample = None
        self._flushes_done = flushes
        return hops
