"""Decides which meeting a run of the daemon belongs to, and writes it down."""

import logging
import time
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from functools import partial
from pathlib import Path

from rtsep_clients import wire
from rtsep_clients.formats import LIVE
from rtsep_clients.listening import ClientError
from rtsep_clients.meetings import exports, minutes, record
from rtsep_clients.meetings.archive import Archive
from rtsep_clients.meetings.claims import Claim
from rtsep_clients.meetings.meeting import TRANSCRIPT, Meeting
from rtsep_clients.meetings.record import Record
from rtsep_clients.record import Recorder
from rtsep_clients.wire import Message

KEPT_FINALS = 20_000
# A daemon that starts this soon after one that crashed goes on with its meeting.
RESUME_SECONDS = 30 * 60

log = logging.getLogger(__name__)


class Keeper:
    """Without an `archive` it writes nothing, and all runs are one meeting.

    With `reopens_ended`, a meeting that has just ended is shown until the next begins.
    """

    def __init__(self, archive: Archive | None = None, *, sound: bool = False, reopens_ended: bool = False) -> None:
        self.archive, self.sound, self._reopens_ended = archive, sound, reopens_ended
        self.meeting: Meeting | None = None
        # Where the minutes of the last meeting to be closed were written.
        self.minutes: Path | None = None
        self._record: Record | None = None
        # For the streams, and for the microphone's own track.
        self._recorders: dict[str, Recorder] = {}
        self._endpoint = self._sound_fault = self._failure = ""
        self._people: Message | None = None
        self._ended = self._has_written = self._has_grown = False
        self._written_at = 0.0

    @property
    def path(self) -> Path | None:
        return self._record.path if self._record else None

    @property
    def topics(self) -> tuple[str, ...]:
        """What to subscribe to."""
        return ("", wire.MICROPHONE) if self.sound else ("",)

    @property
    def fault(self) -> str:
        """A sentence, if something is not being saved."""
        if self._record and self._record.fault:
            return f"The transcript is not being saved: {self._record.fault}."
        return f"The sound is no longer being saved: {self._sound_fault}." if self._sound_fault else ""

    def open(self, endpoint: str) -> None:
        """Takes up the meeting that was last heard at this daemon's endpoint, so that a restart shows it at once."""
        self._endpoint = endpoint
        paths = list(self.archive.paths().values()) if self.archive else []
        for path in paths:
            with suppress(ClientError, OSError):
                is_recent = time.time() - path.stat().st_mtime < RESUME_SECONDS
                if is_recent and record.header(path).endpoint in ("", endpoint):
                    self._resume(path, lambda stored: self._reopens_ended or not stored.ended)
                    break
        for path in paths:
            minutes.recover(path)

    def enter(self, run: int) -> Meeting:
        """The meeting that this run is part of."""
        if self.meeting and (run in self.meeting.renamings or not self.archive):
            return self.meeting
        if self._resume_holding(run) and self.meeting:
            return self.meeting
        if self.meeting and not self._ended and time.time() - self._written_at < RESUME_SECONDS:
            return self.meeting
        self._end_meeting()
        self.meeting = Meeting(run, KEPT_FINALS)
        return self.meeting

    def write(self, message: Message) -> None:
        """Takes what the meeting has just taken. The file begins with speech, so a silent meeting leaves none."""
        if self._record:
            self._record.append(message)
        elif self.archive and self.meeting and not self.meeting.is_silent:
            self._begin(self.archive, self.meeting)
        if self._record:
            if wire.family(message) in TRANSCRIPT and not self._has_grown:
                self._has_grown = True
                # A crash must not leave minutes that look whole and are not.
                with suppress(OSError):
                    minutes.path_of(self._record.path).unlink()
            self._ended, self._written_at = record.ends(message, self._ended), time.time()
            self._has_written |= wire.family(message) != "status"
            self.write_people()

    def write_people(self) -> None:
        """If they have changed, or something is still waiting to be written."""
        line = self.meeting.people_line() if self.meeting and (self._has_written or not self._ended) else None
        if self._record and line and line != self._people:
            self._record.append(line)
            self._people = line
        if self._record and self._record.fault:
            self._record.append()

    def hear(self, audio: Message) -> None:
        """A stream goes into the folder that is named for the record, and the microphone's track beside that."""
        if not (self.sound and self.archive and self.meeting) or self._sound_fault:
            return
        path = (self._record or self._begin(self.archive, self.meeting)).path.with_suffix("")
        try:
            if (family := wire.family(audio)) not in self._recorders:
                path.mkdir(mode=0o700, exist_ok=True)
                self._recorders[family] = Recorder(path if family == "audio" else path.parent, from_start=True)
            placed = {"talker": path.name} | self.meeting.timeline.place(audio)
            self._recorders[family].write(placed | {"topic": wire.topic("audio"), "started_ms": 0})
        except OSError as error:
            self._note_sound_fault(error)

    def mend(self, mended: Message) -> None:
        if self.meeting and "audio" in self._recorders and not self._sound_fault:
            try:
                self._recorders["audio"].replace(self.meeting.timeline.place(mended) | {"started_ms": 0})
            except OSError as error:
                self._note_sound_fault(error)

    def taken(self) -> exports.Minutes:
        """The present meeting as it stands, with all that has left the memory."""
        meeting = self.meeting or Meeting(0)
        if not self.path:
            return exports.Minutes.of(meeting, LIVE)
        return exports.Minutes.of(_whole(meeting, self.path), self.path.stem)

    def rewriting(self) -> Callable[[], object]:
        """For a meeting that has ended and is still shown. The result writes its minutes, on any thread."""
        if not (self.path and self.meeting and self._has_written) or self.meeting.is_silent:
            return lambda: None
        self._has_grown = False
        return partial(minutes.write, self.taken(), self.path)

    def let_go(self) -> None:
        """Of a meeting that has ended, which is then a saved one like any other."""
        self._end_meeting()
        self.meeting = self.minutes = None

    def close(self) -> None:
        """Raises OSError if any meeting could not be saved whole. Nothing is written after this."""
        self._end_meeting()
        self.archive = None
        if self._failure:
            raise OSError(self._failure)

    def _note_sound_fault(self, error: OSError) -> None:
        self._sound_fault = error.strerror or str(error)
        log.warning("cannot write sound in %s: %s", self.path and self.path.with_suffix(""), self._sound_fault)

    def _end_meeting(self) -> None:
        if self._record and self.meeting:
            with closing(self._record):
                self._save(self._record, self.meeting)
        while self._recorders:
            with suppress(OSError):  # the files are playable as they stand
                self._recorders.popitem()[1].close()
        self._record = self._people = None
        self._ended = self._has_written = self._has_grown = False
        self._written_at, self._sound_fault = 0.0, ""

    def _begin(self, archive: Archive, meeting: Meeting) -> Record:
        self._record = Record(archive.directory, record.Header(meeting.began_ms, self._endpoint))
        self._record.append(*meeting.lines())
        self._written_at = time.time()
        return self._record

    def _save(self, ending: Record, meeting: Meeting) -> None:
        """Minutes are replaced only if the record has changed, since someone may have edited them."""
        ending.flush()
        if meeting.is_silent or not (self._has_written or minutes.are_missing(ending.path)):
            return
        taken = exports.Minutes.of(_whole(meeting, ending.path), ending.path.stem)
        try:
            self.minutes = minutes.write(taken, ending.path)
            if ending.fault:
                self._failure = f"{ending.path} is not whole: {ending.fault}; all the words are in {self.minutes}"
        except OSError as error:
            self._failure = f"cannot write {minutes.path_of(ending.path)}: {error.strerror or error}"
            with suppress(OSError):
                print(exports.render("md", taken), flush=True)
                self._failure += "; the minutes are printed above, so copy them now"

    def _resume_holding(self, run: int) -> bool:
        """Only a file that was written since the run began can have its words."""
        for path in self.archive.paths().values() if self.archive else ():
            with suppress(ClientError, OSError):
                may_hold = 1000 * path.stat().st_mtime >= run >= record.header(path).began_ms
                if may_hold and self._resume(path, lambda stored: run in stored.meeting.renamings):
                    return True
        return False

    def _resume(self, path: Path, is_wanted: Callable[[record.Stored], bool]) -> bool:
        """Raises TimeoutError if another process is writing that record."""
        with ExitStack() as stack:
            claim = stack.enter_context(closing(Claim(path)))
            if not is_wanted(stored := record.read(path, KEPT_FINALS)):
                return False
            self._end_meeting()
            self._record, self._written_at = Record(claim, record.header(path)), path.stat().st_mtime
            self.meeting, self._ended = stored
            stack.pop_all()
            return True


def _whole(meeting: Meeting, path: Path) -> Meeting:
    """The record has what has left the memory, and the memory what could not be written."""
    if meeting.is_whole:
        return meeting
    try:
        stored = record.read(path).meeting
    except (ClientError, OSError) as error:
        log.warning("the minutes lack the beginning of the meeting: %s", error)
        return meeting
    for line in meeting.lines():
        stored.replay(line)
    return stored
