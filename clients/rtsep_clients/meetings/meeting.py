"""The finals of one or more runs of the daemon, on one clock and under today's names."""

import sys
from collections import Counter
from collections.abc import Iterator
from typing import Any

from rtsep_clients import wire
from rtsep_clients.meetings.people import People
from rtsep_clients.names import Renaming, is_guest, renamed
from rtsep_clients.timeline import Timeline
from rtsep_clients.wire import Message

# The topic of the record's own lines, which are not from the wire.
PEOPLE = "people/"


def run_of(message: Message) -> int:
    return message.get("started_ms", 0)


def key_of(text: Message) -> str:
    """Shared by a final and its partials, and by nothing else."""
    return f"{run_of(text)}/{text['talker']}/{text['utterance']}"


class Meeting:
    """`began_ms` is the `started_ms` of its first run. Past `most_finals`, the oldest go."""

    def __init__(self, began_ms: int, most_finals: int = sys.maxsize) -> None:
        self.began_ms = began_ms
        self.timeline = Timeline(began_ms)
        self.people = People()
        self.finals: dict[str, Message] = {}
        # Whose each final is now, and how many each name has.
        self.names: dict[str, str] = {}
        self.counts: Counter[str] = Counter()
        self.renamings: dict[int, list[Renaming]] = {began_ms: []}
        self._most_finals = most_finals
        self._dropped: set[str] = set()

    @property
    def is_whole(self) -> bool:
        return not self._dropped

    def name_of(self, talker: str, start_sample: int, run: int) -> str:
        return renamed(talker, start_sample, self.renamings.get(run, ()))

    def add(self, final: Message) -> bool:
        """Returns whether it is new."""
        if (key := key_of(final)) in self.finals or key in self._dropped:
            return False
        self.renamings.setdefault(run_of(final), [])
        self.finals[key] = final
        name = self.names[key] = self.name_of(final["talker"], final["start"], run_of(final))
        self.counts[name] += 1
        self.people.admit(name)
        if len(self.finals) > self._most_finals:
            self._dropped.add(oldest := next(iter(self.finals)))
            del self.finals[oldest], self.names[oldest]
        return True

    def rename(self, run: int, renamings: list[Renaming]) -> dict[str, str]:
        """Takes all of a run's renamings, in place of those before. Returns the new name of each final that has one."""
        before, self.renamings[run] = self.renamings.get(run, []), renamings
        for renaming in renamings:
            if renaming not in before:
                self.people.rename(renaming["old"], renaming["new"])
        concerned, changes = {renaming["old"] for renaming in (*before, *renamings)}, {}
        for key, final in self.finals.items():
            if final["talker"] in concerned and run_of(final) == run:
                name = renamed(final["talker"], final["start"], renamings)
                if name != self.names[key]:
                    self.counts[self.names[key]] -= 1
                    self.counts[name] += 1
                    self.names[key] = changes[key] = name
                    self.people.admit(name)
        return changes

    def closing_renamings(self, run: int) -> list[Renaming]:
        """The next run counts its guests from 1 again, so those of this one get names apart."""
        part = list(self.renamings).index(run) + 1
        guests = [person["name"] for person in self.people.listed() if is_guest(person["name"])]
        closing = [{"old": name, "new": f"{name} (part {part})", "end": sys.maxsize} for name in guests]
        return [*self.renamings[run], *closing]

    def is_past_guest(self, name: str) -> bool:
        return name in self.people and is_guest(name.partition(" (part ")[0]) and not is_guest(name)

    def shown_people(self) -> list[dict[str, Any]]:
        """Without those who have been merged with someone else."""
        olds = {renaming["old"] for renamings in self.renamings.values() for renaming in renamings}
        return [each for each in self.people.listed() if self.counts[each["name"]] or each["name"] not in olds]

    def named_finals(self) -> Iterator[Message]:
        """As `formats` takes them. What is added or renamed after this call is left out."""
        taken = [(final, self.names[key]) for key, final in self.finals.items()]
        return (self.timeline.place(final) | {"talker": name} for final, name in taken)

    def replay(self, line: Message) -> None:
        """Takes one line of a record."""
        if line["topic"] == PEOPLE:
            self.people = People(line["people"])
        elif wire.family(line) == "names":
            self.rename(run_of(line), line["renamings"])
        elif wire.family(line) == "text":
            self.add(line)
