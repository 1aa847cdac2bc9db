"""The recogniser's process: it answers each batch of hops on standard input with transcripts on standard output."""

import _thread
import os
import pickle
import signal
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from queue import SimpleQueue
from typing import IO, Any

from rtsep.errors import InputError
from rtsep_clients.systems import release_free_memory

# The audio path wins any contest for a core, yet other programs do not starve the transcripts.
_NICENESS = 5
_RELEASE_SECONDS = 15  # no oftener, since the next pass has to ask for that memory again
UNWINDING_SECONDS = 0.5
_ended = threading.Event()


def main() -> None:
    # A service manager may signal every process at once; the daemon still needs the last words from this one.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: sys.exit() if _ended.is_set() else None)
    if sys.platform != "win32":  # there the daemon starts it at a low priority
        os.nice(_NICENESS)
    requests: SimpleQueue[Any] = SimpleQueue()
    threading.Thread(target=_read_until_the_daemon_ends, args=[requests], daemon=True).start()
    with suppress(OSError), os.fdopen(os.dup(1), "wb") as answers:
        os.dup2(2, 1)  # or whatever a library prints would be taken for an answer
        _serve(requests.get, lambda answer: send(answers, answer))


def send(pipe: IO[bytes], message: object) -> None:
    pickle.dump(message, pipe)
    pipe.flush()


def _serve(receive: Callable[[], Any], answer: Callable[[object], None]) -> None:
    """The first answer is why the model cannot be loaded, or "" once it is."""
    from rtsep.text.loading import build_transcriber

    try:
        transcriber = build_transcriber(receive(), ThreadPoolExecutor(1))
    except InputError as error:
        answer(str(error))
        return
    answer("")
    released_at = time.monotonic()
    while True:
        hops, transcriber.hurried, flush = receive()
        batch = map(pickle.loads, hops)
        answer(transcriber.flush(batch) if flush else transcriber.catch_up(batch))
        if time.monotonic() - released_at > _RELEASE_SECONDS:
            release_free_memory()
            released_at = time.monotonic()


def _read_until_the_daemon_ends(requests: SimpleQueue[Any]) -> None:
    """The pipe closes however the daemon ends, and this process must not outlive it even in the midst of loading."""
    with suppress(EOFError, OSError, pickle.UnpicklingError), os.fdopen(os.dup(0), "rb") as pipe:
        while True:
            requests.put(pickle.load(pipe))
    _ended.set()
    _thread.interrupt_main()  # a download that is unwound removes its file
    time.sleep(UNWINDING_SECONDS)
    os._exit(0)


if __name__ == "__main__":
    main()
