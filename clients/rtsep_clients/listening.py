"""What the client commands share: their options, their notices on stderr, and how they stop."""

import argparse
import contextlib
import logging
import sys
import time
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from rtsep_clients import wire
from rtsep_clients.command import Parser, run
from rtsep_clients.formats import printable
from rtsep_clients.signals import stop_signals_raised
from rtsep_clients.subscriber import RoomEndpoint, Subscriber
from rtsep_clients.wire import Message, WireError

# The daemon speaks at least once a second.
PATIENCE_SECONDS = 2.0

log = logging.getLogger(__name__)


class ClientError(Exception):
    """A client cannot do what was asked. The text is one line that names the cause."""


def add_connect_arguments(parser: Parser) -> None:
    add = parser.add_argument
    add("--connect", metavar="ENDPOINT", help="the daemon's --bind (default: this user's own socket)")
    add("--room", dest="connect", type=_room, metavar="NAME", help="follow this live room of `rtsep serve` instead")
    add("--key", type=Path, metavar="FILE", help="your .key_secret file, for a daemon that lists keys")
    add("--daemon-key", type=Path, metavar="FILE", help="that daemon's public .key file")


def _room(name: str) -> RoomEndpoint:
    try:
        return RoomEndpoint(name)
    except (WireError, OSError) as error:
        raise argparse.ArgumentTypeError(str(error)) from error


def connect(options: argparse.Namespace, *topics: str, once: bool = False) -> Subscriber:
    return Subscriber(*topics, endpoint=options.connect, once=once, key=options.key, daemon_key=options.daemon_key)


def add_arguments(parser: Parser) -> None:
    add_connect_arguments(parser)
    parser.add_argument(
        "--talker",
        dest="talkers",
        action="append",
        default=[],
        type=_talker,
        metavar="NAME",
        help="only this talker; may be repeated (default: everyone)",
    )
    parser.add_argument("--once", action="store_true", help="exit when the daemon stops, instead of awaiting the next")


def _talker(name: str) -> str:
    if not name or "/" in name or any(unicodedata.category(letter) in ("Cc", "Cs") for letter in name):
        raise argparse.ArgumentTypeError(f"{name!r} cannot be a talker's name")
    return unicodedata.normalize("NFC", name)


def subscribe(family: str, options: argparse.Namespace) -> Subscriber:
    topics = [wire.topic(family, talker) for talker in options.talkers or [None]]
    return connect(options, *topics, wire.topic("names"), wire.topic("status"), once=options.once)


class Notices:
    """Tells the user on stderr, once each time, why nothing or not everything is coming."""

    def __init__(self, subscriber: Subscriber, talkers: Sequence[str]) -> None:
        self._subscriber = subscriber
        self._talkers = talkers
        self._said: list[str] = []
        self._renamings: list[Message] = []
        self._heard_at = time.monotonic()

    def update(self, message: Message | None) -> None:
        """Takes whatever `receive` gave."""
        if message is not None:
            self._heard_at = time.monotonic()
            if wire.family(message) == "status":
                self._say(self._about(message))
            elif wire.family(message) == "names":
                for each in (each for each in message["renamings"] if each not in self._renamings):
                    log.info("%s", printable(f"{each['old']} is now {each['new']}"))
                self._renamings = message["renamings"]
        elif time.monotonic() - self._heard_at > PATIENCE_SECONDS:
            endpoint = self._subscriber.endpoint
            # A daemon that refuses a key looks just like one that is not there.
            keys_hint = "; if it is running, check --key and --daemon-key" if endpoint.startswith("tcp:") else ""
            self._say([f"waiting for the daemon at {endpoint}{keys_hint}"])

    def _about(self, status: Message) -> list[str]:
        notices = [f"the daemon is {status['state']}", status.get("hint", "")]
        if present := status["talkers"]:
            absent = (name for name in self._talkers if name not in present)
            notices += [f"{name} is not among the current talkers: {', '.join(present)}" for name in absent]
        if self._subscriber.lost:
            notices.append(f"messages lost on the way here: {self._subscriber.lost}")
        return notices

    def _say(self, notices: list[str]) -> None:
        for notice in notices:
            if notice and notice not in self._said:
                log.info("%s", printable(notice))
        self._said = notices


def follow(subscriber: Subscriber, talkers: Sequence[str] = ()) -> Iterator[Message]:
    """The subscriber's messages, with `Notices`."""
    notices = Notices(subscriber, talkers)
    while not subscriber.ended:
        message = subscriber.receive(PATIENCE_SECONDS / 4)
        notices.update(message)
        if message is not None:
            yield message


def run_client(program: str, action: Callable[[], None]) -> int:
    """The exit status of `action`. A signal is the usual way to end a client, so it is a success."""
    erase_partials = "\x1b[J" if sys.stderr.isatty() else ""
    logging.basicConfig(level=logging.INFO, format=f"{erase_partials}{program}: %(message)s")

    def until_interrupted() -> None:
        with contextlib.suppress(KeyboardInterrupt), stop_signals_raised():
            action()

    return run(program, until_interrupted, ClientError, WireError)
