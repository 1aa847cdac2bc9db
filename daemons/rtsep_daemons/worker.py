"""The recogniser's process: it answers each batch of hops from the daemon with transcripts."""

import os
import pickle
import signal
import sys
import threading
from contextlib import suppress
from multiprocessing.connection import Connection

from rtsep.errors import InputError

# The audio path wins any contest for a core, yet other programs do not starve the transcripts.
_NICENESS = 5


def main() -> None:
    # A service manager may signal every process at once; the daemon still needs the last words from this one.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    os.nice(_NICENESS)
    threading.Thread(target=_exit_with_the_daemon, daemon=True).start()
    with suppress(EOFError, ConnectionError):
        _serve(Connection(int(sys.argv[1])))


def _serve(daemon: Connection) -> None:
    """The first answer is why the model cannot be loaded, or "" once it is."""
    from rtsep.text.loading import build_transcriber

    try:
        transcriber = build_transcriber(daemon.recv())
    except InputError as error:
        daemon.send(str(error))
        return
    daemon.send("")
    while True:
        hops, flush = daemon.recv()
        transcripts = transcriber.catch_up(map(pickle.loads, hops))
        daemon.send(transcripts + transcriber.flush() if flush else transcripts)


def _exit_with_the_daemon() -> None:
    """Standard input is a pipe that the daemon holds open, and that closes however the daemon ends."""
    os.read(0, 1)
    os._exit(0)


if __name__ == "__main__":
    main()
