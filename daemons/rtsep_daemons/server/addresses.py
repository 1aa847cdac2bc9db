"""Binds HOST:PORT, and beyond this machine only if that was chosen."""

import ipaddress
import re
import socket
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from rtsep.errors import InputError

_ADDRESS = re.compile(r"(?:\[(?P<bracketed>[^\]]+)\]|(?P<plain>[^:/\[\]]+)):(?P<port>[0-9]{1,5})")


@contextmanager
def bound(flag: str, address: str, remedy: str) -> Iterator[socket.socket]:
    """A socket that is not yet listening. If there is a `remedy`, it must be on loopback."""
    match = _ADDRESS.fullmatch(address)
    if not match or int(match["port"]) > 65535:
        raise InputError(f"{flag} needs HOST:PORT, such as 127.0.0.1:8000, not {address!r}")
    try:
        found = socket.getaddrinfo(match["bracketed"] or match["plain"], match["port"], type=socket.SOCK_STREAM)
    except (OSError, UnicodeError) as error:
        raise InputError(f"{flag} {address}: there is no such host") from error
    family, kind, protocol, _, where = min(found, key=lambda each: each[0] != socket.AF_INET)
    if remedy and not ipaddress.ip_address(where[0]).is_loopback:
        raise InputError(f"{flag} {address} can be reached from other machines: {remedy}")
    with socket.socket(family, kind, protocol) as listener:
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, True)  # or an idle peer that vanished would stay
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, sys.platform != "win32")  # there it shares a port
        try:
            listener.bind(where)
        except OSError as error:
            raise InputError(f"cannot listen on {flag} {address}: {error.strerror}") from error
        yield listener


def is_loopback(listener: socket.socket) -> bool:
    return ipaddress.ip_address(listener.getsockname()[0]).is_loopback


def written(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"[{host}]:{port}" if listener.family == socket.AF_INET6 else f"{host}:{port}"
