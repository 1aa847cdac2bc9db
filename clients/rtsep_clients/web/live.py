"""Follows the daemon's messages, keeps the meeting, and says what each one changes on the page."""

import time
from collections.abc import Iterator

from rtsep_clients import wire
from rtsep_clients.meetings.keeper import Keeper
from rtsep_clients.meetings.meeting import Meeting, names_line
from rtsep_clients.names import Renaming
from rtsep_clients.revisions import key_of, run_of
from rtsep_clients.web import views
from rtsep_clients.web.attendance import Attendance
from rtsep_clients.web.studio import SoundMemory, Studio
from rtsep_clients.web.views import View
from rtsep_clients.wire import Message

# Longer than any utterance: its final has been lost.
_STALE_SECONDS = 60


class Live:
    def __init__(self, keeper: Keeper, studio: Studio | None = None) -> None:
        self.keeper, self._studio = keeper, studio
        # The meeting's sound, unless that is being saved.
        self.memory: SoundMemory | None = None
        self._run: int | None = None
        # Whether no daemon is left to take a naming.
        self.is_over = True
        self.has_stopped = False
        self._partials: dict[str, tuple[Message, float]] = {}
        self._attendance = Attendance(Meeting(0))
        self._people: View | None = None

    def take(self, message: Message) -> list[View]:
        opening = [] if run_of(message) == self._run else list(self._enter(run_of(message)))
        changes: list[View] = []
        meeting = self.keeper.meeting
        assert meeting
        match wire.family(message):
            case "text":
                changes += self._text(meeting, message)
            case "revisions":
                changes += self._settle(meeting, message)
            case "gaps" if meeting.add(message):
                self.keeper.write(message)
                changes.append(views.gap(meeting, message))
            case "names":
                changes += self._names(meeting, run_of(message), message["renamings"])
            case "status":
                changes += self._status(message)
            case "speakers":
                changes.append({"topic": "speakers/", "active": self._attendance.hear(message)})
            case "audio":
                changes.append(self._audio(meeting, message))
            case wire.MENDED:
                self._mend(meeting, message)
            case "microphone":
                self.keeper.hear(message)
        return opening + self._with_people(meeting, changes)

    @property
    def live_run(self) -> int | None:
        return None if self.is_over else self._run

    def edit(self, meeting: Meeting, line: Message) -> list[View]:
        change = meeting.edit(line)
        self.keeper.write(line)
        return self._with_people(meeting, views.edited(meeting, change))

    def let_go(self) -> None:
        self.keeper.let_go()
        self._run = self.memory = None

    def _with_people(self, meeting: Meeting, changes: list[View]) -> list[View]:
        if (people := views.people(meeting)) == self._people:
            return changes
        self._people = people
        self.keeper.write_people()
        return [people, *changes]

    def _enter(self, run: int) -> Iterator[View]:
        has_crashed, unfinished = not self.has_stopped, [text["start"] for text, _ in self._partials.values()]
        heard = {self._run: min([*unfinished, self._attendance.heard_sample])}
        yield from self._withdraw(list(self._partials))
        before, meeting = self.keeper.meeting, self.keeper.enter(run)
        self._run, self.is_over, self.has_stopped = run, False, False
        self._attendance = Attendance(meeting)
        if meeting is not before:
            self._people = self.memory = None
            yield views.whole(meeting)
        if run not in meeting.renamings:
            last = list(meeting.renamings)[-1]
            yield from self._names(meeting, last, meeting.closing_renamings(last))
            meeting.renamings[run] = []
            if has_crashed and meeting.turns and (gap := _outage(meeting, last, run, heard.get(last, 0))):
                meeting.add(gap)
                self.keeper.write(gap)
                yield views.gap(meeting, gap)

    def _text(self, meeting: Meeting, text: Message) -> Iterator[View]:
        key = key_of(text)
        if not text["text"]:
            yield from self._withdraw([key])
        elif text["final"]:
            yield from self._settle(meeting, text)
        elif key not in meeting.turn_ids:
            self._partials[key] = text, time.monotonic()
            yield views.partial(meeting, text)

    def _settle(self, meeting: Meeting, message: Message) -> Iterator[View]:
        """Takes a final or a revision, of which either may come first."""
        key = key_of(message)
        shown = meeting.turn_ids.get(key, [key])
        self._partials.pop(key, None)
        if meeting.add(message):
            self.keeper.write(message)
            turns = views.turns(meeting, key)
            yield from [{"topic": "revised/", "replaced": shown, "turns": turns}] if key in meeting.revisions else turns

    def _names(self, meeting: Meeting, run: int, renamings: list[Renaming]) -> Iterator[View]:
        if renamings != meeting.renamings[run]:
            yield {"topic": "renamed/", "names": meeting.rename(run, renamings)}
            for text, _ in self._partials.values():
                yield views.partial(meeting, text)
            self.keeper.write(names_line(run, renamings))

    def _status(self, status: Message) -> Iterator[View]:
        has_stopped, now = status["state"] == wire.STOPPED, time.monotonic()
        yield from self._withdraw(
            [key for key, (_, at) in self._partials.items() if has_stopped or now - at > _STALE_SECONDS]
        )
        self._attendance.note_status(status)
        self.is_over = self.has_stopped = has_stopped
        if has_stopped:
            self.keeper.write(status)
        self.keeper.write_people()
        yield status | {"unsaved": self.keeper.fault}

    def _audio(self, meeting: Meeting, audio: Message) -> View:
        self.keeper.hear(audio)
        start_sample = audio["start"] + meeting.timeline.offset_samples(audio)
        if self._studio and not self.keeper.sound:
            self.memory = self.memory or self._studio.new_memory()
            self.memory.hear(audio["talker"], start_sample, audio["pcm"])
        return {"topic": "audio/", "name": meeting.name_of(audio), "start": start_sample, "pcm": audio["pcm"]}

    def _mend(self, meeting: Meeting, mended: Message) -> None:
        self.keeper.mend(mended)
        if self.memory:
            self.memory.hear(mended["talker"], meeting.timeline.place(mended)["start"], mended["pcm"])

    def _withdraw(self, keys: list[str]) -> Iterator[View]:
        for key in keys:
            if self._partials.pop(key, None):
                yield {"topic": "withdrawn/", "id": key}


def _outage(meeting: Meeting, crashed: int, run: int, heard_sample: int) -> Message | None:
    """The gap from the last that is known of a run that crashed to the beginning of the next."""
    ends = (each["end"] for each in (*meeting.turns.values(), *meeting.gaps.values()) if run_of(each) == crashed)
    fields = {"start": max([heard_sample, *ends]), "end": (run - crashed) * wire.RATE // 1000}
    if fields["start"] >= fields["end"]:
        return None
    return wire.Stamper(crashed).stamp(wire.topic("gaps"), fields | {"cause": "input"})
