"""A meeting on disk: JSON Lines that are only ever appended. docs/meetings.md is the specification.

It is a stored format: topics and fields may be added, but never changed or removed.
"""

import itertools
import json
import logging
import os
import sys
import time
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

from rtsep_clients import wire
from rtsep_clients.listening import ClientError
from rtsep_clients.meetings.meeting import PEOPLE, Meeting
from rtsep_clients.wire import Message

FORMAT, VERSION = "rtsep-meeting", 1
SUFFIX = ".jsonl"
# About a hundred hours of talk.
MAX_BYTES = 128_000_000
_MAX_HEADER_BYTES = 1000

log = logging.getLogger(__name__)


class Record:
    """A line reaches the system before `append` returns, and the disk a moment later.

    What cannot be written is kept and tried again, and meanwhile `fault` says why.
    """

    def __init__(self, path: Path, began_ms: int) -> None:
        self.path, self.fault = path, ""
        self._header = _line({"format": FORMAT, "version": VERSION, "began_ms": began_ms})
        self._waiting = b"\n" if os.path.lexists(path) else b""  # a crash may have left half a line
        self._syncing = ThreadPoolExecutor(1, "record")
        self._sync: Future[None] | None = None

    @classmethod
    def new(cls, directory: Path, began_ms: int) -> "Record":
        """Named for the local time. The file is made by the first `append`."""
        stem = time.strftime("%Y-%m-%d_%H-%M-%S")
        names = itertools.chain([stem], (f"{stem}_{number}" for number in itertools.count(2)))
        path = next(path for name in names if not os.path.lexists(path := directory / f"{name}{SUFFIX}"))
        return cls(path, began_ms)

    def append(self, *lines: Message) -> None:
        self._waiting += b"".join(map(_line, lines))
        try:
            self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with open(self.path, "ab", buffering=0, opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
                if not file.tell() and not self._waiting.startswith(self._header):
                    self._waiting = self._header + self._waiting
                while self._waiting:
                    self._waiting = self._waiting[file.write(self._waiting) :]
                # One that has not begun will cover these lines too.
                if not self._sync or self._sync.running() or self._sync.done():
                    self._sync = self._syncing.submit(_sync, os.dup(file.fileno()))
            self.fault = ""
        except OSError as error:
            if not self.fault:
                log.warning("cannot write %s: %s; trying again as the meeting goes on", self.path, error.strerror)
            self.fault = error.strerror or str(error)

    def close(self) -> None:
        if self.fault:
            self.append()
        self._syncing.shutdown()


class Stored(NamedTuple):
    meeting: Meeting
    # Its daemon stopped cleanly, and nothing was said after.
    ended: bool


def read(path: Path, most_finals: int = sys.maxsize) -> Stored:
    """A line that is damaged, as the last may be after a crash, is passed over."""
    meeting, ended = Meeting(began_ms(path), most_finals), False
    if path.stat().st_size > MAX_BYTES:
        raise ClientError(f"{path.name} is larger than {MAX_BYTES // 10**6} MB, the most that can be opened")
    with path.open("rb") as file:
        for line in filter(None, map(parsed, file)):
            meeting.replay(line)
            ended = ends(line, ended)
    return Stored(meeting, ended)


def ends(line: Message, had_ended: bool) -> bool:
    """Whether the meeting is over after this line. People can still be named then."""
    family = wire.family(line)
    return line["state"] == wire.STOPPED if family == "status" else had_ended and family != "text"


def began_ms(path: Path) -> int:
    """Raises ClientError unless the file is a record that this release can read."""
    with path.open("rb") as file:
        header = _loaded(file.readline(_MAX_HEADER_BYTES))
    if header.get("format") == FORMAT and header.get("version") != VERSION:
        raise ClientError(f"{path.name} is of version {header.get('version')}, and this rtsep reads {VERSION}")
    if header.get("format") != FORMAT or type(header.get("began_ms")) is not int:
        raise ClientError(f"{path.name} is not the record of a meeting")
    return header["began_ms"]


def parsed(text: bytes) -> Message | None:
    line = _loaded(text)
    if line.get("topic") == PEOPLE:
        return line if wire.fits(line.get("people"), [{"name": str, "number": int}]) else None
    try:
        return wire.checked(line) if isinstance(line.get("topic"), str) else None
    except wire.WireError:
        return None


def _loaded(text: bytes) -> dict[str, Any]:
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        return {}
    return value if isinstance(value, dict) else {}


def _line(fields: Message) -> bytes:
    return f"{wire.to_json(fields)}\n".encode()


def _sync(descriptor: int) -> None:
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
