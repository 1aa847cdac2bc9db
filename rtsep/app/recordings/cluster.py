"""A Dask cluster behind the executor interface that `Workers` has. Its workers must see the same files."""

import logging
import sys
from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import contextmanager

from rtsep.errors import InputError

_CONNECT_SECONDS = 10


@contextmanager
def cluster_executor(address: str) -> Iterator[Executor]:
    """The scheduler gives a dead worker's task to another. Leaving the block cancels what has not begun."""
    try:
        import distributed
    except ImportError as error:
        raise InputError("--cluster needs Dask: `pip install 'rtsep[cluster]'`") from error
    logging.getLogger("distributed").setLevel(logging.CRITICAL)  # each failure is told once, with its recording
    try:
        client = distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, RuntimeError, TypeError) as error:
        raise InputError(f"cannot reach a Dask scheduler at {address}: {error}") from error
    with client:
        if not client.nthreads():
            print("the cluster has no workers yet: waiting for one", file=sys.stderr)
        yield client.get_executor(pure=False)
