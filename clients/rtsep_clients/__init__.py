"""Clients of the rtsep daemon."""

from rtsep_clients.subscriber import AsyncSubscriber, Subscriber
from rtsep_clients.wire import Message, WireError

__all__ = ["AsyncSubscriber", "Message", "Subscriber", "WireError"]
