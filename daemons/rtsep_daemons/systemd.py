"""Tells a service manager how the daemon is doing, by the protocol of sd_notify(3)."""

import os
import socket
import sys
from contextlib import suppress


def notify(state: str) -> None:
    """Does nothing unless a manager has asked, and never waits for one."""
    if sys.platform == "linux" and (address := os.environ.get("NOTIFY_SOCKET")):
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager, suppress(OSError):
            manager.setblocking(False)
            manager.sendto(state.encode(), "\0" + address[1:] if address.startswith("@") else address)
