import contextlib
import subprocess
import tempfile
import threading

import pytest

from tests.clients.harness import PATIENCE_SECONDS, Publisher, installed


@pytest.fixture
def endpoint():
    # pytest's own temporary paths can be too long for a socket.
    with tempfile.TemporaryDirectory() as folder:
        yield f"ipc://{folder}/socket"


@pytest.fixture
def publisher(endpoint):
    with contextlib.closing(Publisher(endpoint)) as publisher:
        publisher.start()
        yield publisher


@pytest.fixture
def launch():
    """Starts a process that does not outlive the test."""
    with contextlib.ExitStack() as stack:

        def launch(*command, **options):
            piped = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
            process = stack.enter_context(subprocess.Popen(command, **piped | options))
            stack.callback(process.kill)
            # So that a test which reads from a stuck process fails instead of hanging.
            watchdog = threading.Timer(5 * PATIENCE_SECONDS, process.kill)
            watchdog.start()
            stack.callback(watchdog.cancel)
            return process

        yield launch


@pytest.fixture
def client(launch, publisher):
    """Starts one of the commands, and returns once it has subscribed to `publisher`."""

    def client(command, *arguments, **options):
        process = launch(installed(command), "--connect", publisher.endpoint, *arguments, **options)
        publisher.await_subscriber()
        return process

    return client
