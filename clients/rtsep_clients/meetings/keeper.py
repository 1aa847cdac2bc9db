"""Decides which meeting a run of the daemon belongs to, and writes it down."""

import logging
import os
import time
from contextlib import suppress
from pathlib import Path

from rtsep_clients import formats, wire
from rtsep_clients.listening import ClientError
from rtsep_clients.meetings import record
from rtsep_clients.meetings.archive import Archive
from rtsep_clients.meetings.meeting import PEOPLE, Meeting
from rtsep_clients.meetings.record import Record
from rtsep_clients.record import Recorder
from rtsep_clients.wire import Message

KEPT_FINALS = 20_000
# A daemon that starts this soon after one that crashed goes on with its meeting.
RESUME_SECONDS = 30 * 60

log = logging.getLogger(__name__)


class Keeper:
    """Without an `archive` it writes nothing, and all runs are one meeting."""

    def __init__(self, archive: Archive | None = None, *, sound: bool = False) -> None:
        self.archive, self.sound = archive, sound
        self.meeting: Meeting | None = None
        # Where the minutes of the last meeting to be closed were written.
        self.minutes: Path | None = None
        self._record: Record | None = None
        self._recorder: Recorder | None = None
        self._sound_fault = ""
        self._people: Message | None = None
        self._ended = self._has_written = False
        self._written_at = 0.0

    @property
    def path(self) -> Path | None:
        return self._record.path if self._record else None

    @property
    def fault(self) -> str:
        """A sentence, if something is not being saved."""
        if self._record and self._record.fault:
            return f"The transcript is not being saved: {self._record.fault}."
        return f"The sound is no longer being saved: {self._sound_fault}." if self._sound_fault else ""

    def reopen_latest(self, *, even_if_ended: bool) -> None:
        """So that a restart shows the meeting before any daemon is heard."""
        with suppress(ClientError, OSError):
            path = next(iter(self.archive.paths().values()), None) if self.archive else None
            if path and time.time() - path.stat().st_mtime < RESUME_SECONDS:
                stored = record.read(path, KEPT_FINALS)
                if even_if_ended or not stored.ended:
                    self._resume(path, stored)

    def enter(self, run: int) -> Meeting:
        """The meeting that this run is part of."""
        if self.meeting and (run in self.meeting.renamings or not self.archive):
            return self.meeting
        if found := self._holding(run):
            return self._resume(*found)
        if self.meeting and not self._ended and time.time() - self._written_at < RESUME_SECONDS:
            return self.meeting
        self.close()
        self.meeting = Meeting(run, KEPT_FINALS)
        return self.meeting

    def write(self, message: Message) -> None:
        """The file begins with the first words, so a silent meeting leaves none."""
        if self.archive and self.meeting and not self._record and wire.family(message) == "text":
            self._begin(self.archive, self.meeting)
        if self._record:
            self._record.append(message)
            self._ended, self._written_at = record.ends(message, self._ended), time.time()
            self._has_written |= wire.family(message) != "status"
            self.write_people()

    def write_people(self) -> None:
        """If they have changed, or something is still waiting to be written."""
        if self._record and self.meeting and (self._has_written or not self._ended):
            shown = self.meeting.shown_people()
            people = [each if each in shown else each | {"merged": True} for each in self.meeting.people.listed()]
            if (line := {"topic": PEOPLE, "people": people}) != self._people:
                self._record.append(line)
                self._people = line
        if self._record and self._record.fault:
            self._record.append()

    def hear(self, audio: Message) -> None:
        if not (self.sound and self.archive and self.meeting) or self._sound_fault:
            return
        path = (self._record or self._begin(self.archive, self.meeting)).path.with_suffix("")
        try:
            if not self._recorder:
                path.mkdir(mode=0o700, exist_ok=True)
                self._recorder = Recorder(path, from_start=True)
            self._recorder.write(self.meeting.timeline.place(audio) | {"started_ms": 0})
        except OSError as error:
            self._sound_fault = error.strerror or str(error)
            log.warning("cannot write sound in %s: %s", path, self._sound_fault)

    def close(self) -> None:
        if self._record:
            self._record.close()
            self._write_minutes(self._record)
        if self._recorder:
            with suppress(OSError):  # the files are playable as they stand
                self._recorder.close()
        self._record = self._recorder = self._people = None
        self._ended = self._has_written = False
        self._written_at, self._sound_fault = 0.0, ""

    def _begin(self, archive: Archive, meeting: Meeting) -> Record:
        self._record = Record.new(archive.directory, meeting.began_ms)
        self._record.append(*(names_line(run, each) for run, each in meeting.renamings.items() if each))
        self._written_at = time.time()
        return self._record

    def _write_minutes(self, closed: Record) -> None:
        """Minutes are replaced only if the record has grown, since someone may have edited them."""
        path = closed.path.with_suffix(".md")
        if not (self.meeting and self.meeting.finals) or (os.path.lexists(path) and not self._has_written):
            return
        try:
            meeting = self.meeting if self.meeting.is_whole else record.read(closed.path).meeting
            path.touch(mode=0o600)
            path.write_text(formats.render("md", meeting.named_finals(), path.stem), "utf-8", "replace")
            self.minutes = path
        except (ClientError, OSError) as error:
            log.warning("cannot write the minutes: %s", error)

    def _holding(self, run: int) -> tuple[Path, record.Stored] | None:
        """Only a file that was written since the run began can have its words."""
        for path in self.archive.paths().values() if self.archive else ():
            with suppress(ClientError, OSError):
                if 1000 * path.stat().st_mtime >= run >= record.began_ms(path):
                    stored = record.read(path, KEPT_FINALS)
                    if run in stored.meeting.renamings:
                        return path, stored
        return None

    def _resume(self, path: Path, stored: record.Stored) -> Meeting:
        self.close()
        self.meeting, self._ended = stored
        self._record, self._written_at = Record(path, stored.meeting.began_ms), path.stat().st_mtime
        return stored.meeting


def names_line(run: int, renamings: list[Message]) -> Message:
    return wire.Stamper(run).stamp(wire.topic("names"), {"renamings": renamings})
