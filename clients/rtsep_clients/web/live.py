"""Follows the daemon's messages, keeps the meeting, and says what each one changes on the page."""

import time
from collections import Counter
from collections.abc import Iterator

from rtsep_clients import wire
from rtsep_clients.meetings.amendments import Lists
from rtsep_clients.meetings.keeper import Keeper, names_line
from rtsep_clients.meetings.meeting import Meeting, key_of, run_of
from rtsep_clients.names import Renaming, is_guest
from rtsep_clients.web import views
from rtsep_clients.web.views import View
from rtsep_clients.wire import Message

# Someone known may pass for a guest for a moment, and that guest should not take a colour.
_GUEST_SAMPLES = 2 * wire.RATE
# Longer than any utterance: its final has been lost.
_STALE_SECONDS = 60


class Live:
    def __init__(self, keeper: Keeper) -> None:
        self.keeper = keeper
        self._run: int | None = None
        # Whether no daemon is left to take a naming.
        self.is_over = True
        self._partials: dict[str, tuple[Message, float]] = {}
        self._heard_samples: Counter[str] = Counter()
        self._people: View | None = None

    def take(self, message: Message) -> list[View]:
        opening = [] if run_of(message) == self._run else list(self._enter(run_of(message)))
        changes: list[View] = []
        meeting = self.keeper.meeting
        assert meeting
        match wire.family(message):
            case "text":
                changes += self._text(meeting, message)
            case "names":
                changes += self._names(meeting, run_of(message), message["renamings"])
            case "status":
                changes += self._status(meeting, message)
            case "speakers":
                names = [meeting.name_of(each, message["start"], run_of(message)) for each in message["active"]]
                changes.append({"topic": "speakers/", "active": names})
            case "audio":
                changes.append(self._audio(meeting, message))
        return opening + self._with_people(meeting, changes)

    @property
    def live_run(self) -> int | None:
        return None if self.is_over else self._run

    def amend(self, meeting: Meeting, lists: Lists) -> list[View]:
        changes = [view for run, renamings in lists.items() for view in self._names(meeting, run, renamings)]
        return self._with_people(meeting, changes)

    def _with_people(self, meeting: Meeting, changes: list[View]) -> list[View]:
        if (people := views.people(meeting)) == self._people:
            return changes
        self._people = people
        self.keeper.write_people()
        return [people, *changes]

    def _enter(self, run: int) -> Iterator[View]:
        yield from self._withdraw(list(self._partials))
        before, meeting = self.keeper.meeting, self.keeper.enter(run)
        self._run, self.is_over = run, False
        self._heard_samples.clear()
        if meeting is not before:
            self._people = None
            yield views.whole(meeting)
        if run not in meeting.renamings:
            last = list(meeting.renamings)[-1]
            yield from self._names(meeting, last, meeting.closing_renamings(last))
            meeting.renamings[run] = []

    def _text(self, meeting: Meeting, text: Message) -> Iterator[View]:
        key, name = key_of(text), meeting.name_of(text["talker"], text["start"], run_of(text))
        if not text["text"]:
            yield from self._withdraw([key])
            if is_guest(name) and not meeting.counts[name] and self._heard_samples[name] < _GUEST_SAMPLES:
                meeting.people.dismiss(name)
        elif text["final"]:
            self._partials.pop(key, None)
            if meeting.add(text):
                self.keeper.write(text)
                yield views.turn(meeting, text, name)
        elif key not in meeting.finals:
            self._partials[key] = text, time.monotonic()
            meeting.people.admit(name)
            yield views.turn(meeting, text, name)

    def _names(self, meeting: Meeting, run: int, renamings: list[Renaming]) -> Iterator[View]:
        if renamings != meeting.renamings[run]:
            yield {"topic": "renamed/", "names": meeting.rename(run, renamings)}
            for text, _ in self._partials.values():
                yield views.turn(meeting, text, meeting.name_of(text["talker"], text["start"], run_of(text)))
            self.keeper.write(names_line(run, renamings))

    def _status(self, meeting: Meeting, status: Message) -> Iterator[View]:
        has_stopped, now = status["state"] == wire.STOPPED, time.monotonic()
        yield from self._withdraw(
            [key for key, (_, at) in self._partials.items() if has_stopped or now - at > _STALE_SECONDS]
        )
        for talker in () if has_stopped else status["talkers"]:
            self._admit(meeting, talker)
        self.is_over = has_stopped
        if has_stopped:
            self.keeper.write(status)
        self.keeper.write_people()
        yield status | {"unsaved": self.keeper.fault}

    def _audio(self, meeting: Meeting, audio: Message) -> View:
        self._heard_samples[audio["talker"]] += len(audio["pcm"]) // wire.SAMPLE_BYTES
        self._admit(meeting, audio["talker"])
        self.keeper.hear(audio)
        start_sample = audio["start"] + meeting.timeline.offset_samples(audio)
        name = meeting.name_of(audio["talker"], audio["start"], run_of(audio))
        return {"topic": "audio/", "name": name, "start": start_sample, "pcm": audio["pcm"]}

    def _admit(self, meeting: Meeting, talker: str) -> None:
        """A stream outlasts its renaming by a moment, so only words can bring an old name back."""
        is_doubtful = is_guest(talker) and self._heard_samples[talker] < _GUEST_SAMPLES
        if not is_doubtful and all(each["old"] != talker for each in meeting.renamings[self._run or 0]):
            meeting.people.admit(talker)

    def _withdraw(self, keys: list[str]) -> Iterator[View]:
        for key in keys:
            if self._partials.pop(key, None):
                yield {"topic": "withdrawn/", "id": key}
