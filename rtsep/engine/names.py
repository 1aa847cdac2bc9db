"""Attaches names to slots, last of all, and decides whose streams are published."""

import itertools
from collections.abc import Container, Iterable
from weakref import WeakKeyDictionary

from rtsep.engine.model import Model
from rtsep.events import Correction
from rtsep.signal.framing import RATE
from rtsep.speakers.slot import Handover, Slot
from rtsep.voices.voice import OTHERS

_LINGER_SAMPLES = RATE // 4


class Names:
    """`speaking` holds the published names, each with the slot that last spoke under it, if one has."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.speaking: dict[str, Slot | None] = dict.fromkeys(model.talkers)
        self._last_samples: dict[str, int] = {}
        self._guest_names = (f"guest-{number}" for number in itertools.count(1))
        self._guests: WeakKeyDictionary[Slot, str] = WeakKeyDictionary()
        self._given: WeakKeyDictionary[Slot, str] = WeakKeyDictionary()

    def known_as(self, slot: Slot) -> str:
        return slot.told or slot.name or self._guests.get(slot, OTHERS)

    def forget(self, slot: Slot) -> None:
        self._guests.pop(slot, None)

    def give(self, slot: Slot, start_sample: int, opening: bool) -> str | None:
        """The stream for a hop of this slot's. Only speech is `opening`: noise gives nobody a name or a stream."""
        if opening and self.model.guests and self.known_as(slot) == OTHERS:
            self._guests[slot] = next(name for name in self._guest_names if name not in self.model.taken)
        name = self.known_as(slot)
        if name not in self.speaking and (self.model.fixed or not opening):
            return None
        self.speaking[name], self._given[slot] = slot, name
        if opening:
            self._last_samples[name] = start_sample
        return name

    def corrections(self, handovers: Iterable[Handover], start_sample: int) -> dict[str, tuple[Correction, ...]]:
        """By the name that they go to."""
        found: dict[str, tuple[Correction, ...]] = {}
        for giver, taker, since_sample in handovers:
            old, new = self._given.get(giver), self.give(taker.current, start_sample, opening=True)
            if old and new and old != new:
                found[new] = (*found.get(new, ()), Correction(old, max(since_sample, 0)))
        return found

    def retire(self, start_sample: int, seats: Container[Slot]) -> None:
        """A stream that was not asked for ends soon after its talker has left the separator's seats."""
        for name, slot in list(self.speaking.items()):
            stays = name in self.model.talkers or (
                slot and slot.steps and slot in seats and self.known_as(slot) == name
            )
            if not stays and start_sample - self._last_samples[name] > _LINGER_SAMPLES:
                del self.speaking[name], self._last_samples[name]
