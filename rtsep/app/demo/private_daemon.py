"""Runs the real daemon on an endpoint of its own, so that one the user already runs is left alone."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Generator, Sequence
from pathlib import Path

from rtsep.errors import InputError
from rtsep_clients import Subscriber
from rtsep_clients.wire import Message

_POLL_SECONDS = 0.5


def daemon_messages(arguments: Sequence[str]) -> Generator[Message, None, None]:
    """All that `rtsepd` publishes until it stops by itself. Closing the generator stops it."""
    with tempfile.TemporaryDirectory(prefix="rtsep-") as folder, tempfile.TemporaryFile() as log:
        endpoint = f"ipc://{Path(folder, 'socket')}"
        # Through this interpreter, since the directory of its scripts need not be on PATH.
        command = [sys.executable, "-P", "-m", "rtsep_daemons.main", "--bind", endpoint, "--config", os.devnull]
        with (
            Subscriber(endpoint=endpoint, once=True) as subscriber,
            subprocess.Popen([*command, *arguments], stdin=subprocess.DEVNULL, stderr=log) as daemon,
        ):
            try:
                while not subscriber.ended:
                    if message := subscriber.receive(_POLL_SECONDS):
                        yield message
                    elif daemon.poll() is not None:
                        break
                daemon.wait()
            finally:
                daemon.terminate()
        if daemon.returncode:
            log.seek(0)
            last_words = log.read().decode(errors="replace").strip().rpartition("\n")[2]
            raise InputError(f"the daemon ended with status {daemon.returncode}: {last_words}")
