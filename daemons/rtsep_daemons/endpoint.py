"""Binds the daemon's socket without taking another's, and without letting others listen unasked."""

import logging
import os
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import filelock
import zmq

from rtsep.errors import InputError
from rtsep_clients import systems

_OWNER_ONLY_UMASK = 0o177
_LOOPBACK = re.compile(r"tcp://(127\.[\d.]+|\[::1\]|lo0?):")

log = logging.getLogger(__name__)


@contextmanager
def bound(socket: zmq.Socket[bytes], endpoint: str) -> Iterator[None]:
    transport, _, address = endpoint.partition("://")
    if transport not in ("ipc", "tcp") or not address:
        raise InputError(f"cannot bind {endpoint!r}: give ipc://PATH or tcp://ADDRESS:PORT")
    # ZeroMQ would take port 70000 as 4464, and port 0 as any, where no client could find it.
    if transport == "tcp" and not (re.search(r":\d{1,5}$", address) and 0 < int(address.rpartition(":")[2]) < 65536):
        raise InputError(f"cannot bind {endpoint}: it must end in a port from 1 to 65535")
    with ExitStack() as stack:
        if transport == "ipc":
            stack.enter_context(_claimed(Path(address)))
        socket.ipv6 = address.startswith("[")
        umask = os.umask(_OWNER_ONLY_UMASK)
        try:
            socket.bind(endpoint)
        except zmq.ZMQError as error:
            raise InputError(f"cannot bind {endpoint}: {zmq.strerror(error.errno or 0)}") from error
        finally:
            os.umask(umask)
        if transport == "tcp" and not _LOOPBACK.match(endpoint) and socket.mechanism != zmq.CURVE:
            log.warning("anyone who can reach %s can hear this microphone; --key and --allow prevent that", endpoint)
        yield


@contextmanager
def _claimed(path: Path) -> Iterator[None]:
    """ZeroMQ deletes whatever lies at an ipc path, be it a running daemon's socket or somebody's file."""
    if not systems.HAS_IPC:
        raise InputError(f"cannot bind ipc://{path}: this system has no ipc; leave --bind out, or give tcp://")
    if len(os.fsencode(path)) > zmq.IPC_PATH_MAX_LEN:
        raise InputError(f"cannot bind ipc://{path}: the path is longer than {zmq.IPC_PATH_MAX_LEN} bytes")
    if str(path).startswith(("@", "*")):
        raise InputError(f"cannot bind ipc://{path}: only a socket with a file name can be kept private")
    if not path.parent.is_dir():
        raise InputError(f"cannot bind ipc://{path}: there is no directory {path.parent}")
    if path.exists() and not path.is_socket():
        raise InputError(f"cannot bind ipc://{path}: it exists and is not a socket")
    lock = filelock.FileLock(f"{path}.lock", mode=0o600)
    try:
        lock.acquire(blocking=False)
    except filelock.Timeout as error:
        raise InputError(f"ipc://{path} is in use by another rtsepd; stop it, or choose another --bind") from error
    try:
        yield
    finally:
        path.unlink(missing_ok=True)
        lock.release()
