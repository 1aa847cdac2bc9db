"""Encrypts the daemon's socket, and admits only subscribers whose public keys are listed."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import zmq

from rtsep.errors import InputError
from rtsep_clients import keys
from rtsep_clients.wire import WireError


class _Listing:
    """Looks at the directory for each new connection, so that keys come and go without a restart."""

    def __init__(self, directory: Path) -> None:
        self._directory = directory

    def callback(self, _domain: str, key: bytes) -> bool:
        for path in self._directory.glob(f"*{keys.PUBLIC_SUFFIX}"):
            with suppress(OSError, WireError):  # one bad file must not lock everyone out
                if keys.read_public(path) == key:
                    return True
        return False


@contextmanager
def admitting(socket: zmq.Socket[bytes], key: Path, allowed: Path) -> Iterator[None]:
    """Must come before the socket is bound: without an authenticator, CURVE admits any key."""
    from zmq.auth.thread import ThreadAuthenticator

    if not allowed.is_dir():
        raise InputError(f"{allowed}: not a directory; --allow names the one that holds the subscribers' public keys")
    for path in allowed.glob(f"*{keys.PUBLIC_SUFFIX}"):
        keys.read_public(path)
    keys.present_secret(socket, key)
    socket.curve_server = True
    authenticator = ThreadAuthenticator(socket.context)
    authenticator.configure_curve_callback(credentials_provider=_Listing(allowed))
    authenticator.start()
    try:
        yield
    finally:
        authenticator.stop()
