import tempfile
from contextlib import ExitStack
from pathlib import Path

import pytest

from tests.daemon.running import Daemon
from tests.virtual_microphone import VirtualMicrophone


@pytest.fixture
def sockets():
    """A directory with a short path, which pytest's own may not be."""
    with tempfile.TemporaryDirectory() as directory:
        yield Path(directory)


@pytest.fixture
def start(sockets):
    with ExitStack() as stack:

        def start(*arguments, **options):
            daemon = Daemon(*arguments, **{"endpoint": f"ipc://{sockets}/socket"} | options)
            stack.callback(daemon.close)
            return daemon

        yield start


@pytest.fixture
def air():
    with VirtualMicrophone() as microphone:
        yield microphone
