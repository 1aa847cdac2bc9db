"""Runs the real daemon on an endpoint of its own, so that one the user already runs is left alone."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Generator, Sequence
from pathlib import Path

from rtsep.errors import InputError
from rtsep_clients import Subscriber, keys, systems
from rtsep_clients.wire import Message

_POLL_SECONDS = 0.5
_PROGRAM = ["-P", "-m", "rtsep_daemons.main"]


def daemon_messages(arguments: Sequence[str], folder: Path | None = None) -> Generator[Message, None, None]:
    """All that `rtsepd` publishes until it stops by itself. Closing the generator stops it.

    Its endpoint is the private one of `folder`, or of a temporary folder.
    """
    with tempfile.TemporaryDirectory(prefix="rtsep-") as spare, tempfile.TemporaryFile() as log:
        folder = folder or Path(spare)
        endpoint, key = systems.private_endpoint(folder), keys.own(folder)
        # Through this interpreter, since the directory of its scripts need not be on PATH.
        command = [sys.executable, *_PROGRAM, "--bind", endpoint, "--config", os.devnull]
        if key:
            command += [f"--key={key}", f"--allow={key.parent}"]
        with (
            Subscriber(endpoint=endpoint, once=True, key=key, daemon_key=key) as subscriber,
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
