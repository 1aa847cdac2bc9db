"""The slots of one room: who is new, who has which name, and which two are one person."""

import itertools
import math
from collections.abc import Container, Sequence

import numpy as np

from rtsep.arrays import Floats
from rtsep.speakers.enrolled import Enrolled
from rtsep.speakers.local_print import VOICE, cosines, units
from rtsep.speakers.networks import Networks, merging_inputs, naming_inputs
from rtsep.speakers.recent import Moment
from rtsep.speakers.slot import Slot
from rtsep.voiceprint.network import unit

MAX_PEOPLE = 32
STRANGER_PRIOR = 0.2
_KEEPS_NAME, _TAKES_NAME = 0.3, 0.6  # posteriors
MERGING_NATS = 1.0


def credit(slot: Slot, moment: Moment) -> None:
    slot.local_print, slot.steps = slot.local_print + moment.local_print, slot.steps + 1
    add_margins(slot, {name: (margin, 1) for name, margin in moment.margins.items()})


def absorb(slot: Slot, other: Slot) -> None:
    slot.local_print, slot.steps = slot.local_print + other.local_print, slot.steps + other.steps
    add_margins(slot, other.signature_sums)


def add_margins(slot: Slot, more: dict[str, tuple[float, int]]) -> None:
    for name, (margin, steps) in more.items():
        total, count = slot.signature_sums.get(name, (0.0, 0))
        slot.signature_sums[name] = total + margin, count + steps


def name_ratios(slot: Slot, enrolled: Enrolled, networks: Networks) -> Floats:
    """(N,): the log-likelihood ratio of each enrolled voice against a stranger, from all that the slot has said."""
    margins = np.zeros(len(enrolled))
    for name, (total, count) in slot.signature_sums.items():
        if name in enrolled.rows:
            margins[enrolled.rows[name]] = total / count
    alike = enrolled.voiceprints[:-1] @ unit(slot.local_print[VOICE])
    return networks.naming(naming_inputs(alike, slot.steps, enrolled.seconds[:-1], margins))


def name_posterior(ratios: Floats, enrolled: Enrolled) -> Floats:
    """(N + 1,), with a stranger last."""
    stranger = -1e3 if enrolled.closed else math.log(max(len(enrolled), 1) * STRANGER_PRIOR / (1 - STRANGER_PRIOR))
    logits = np.append(ratios, stranger)
    odds = np.exp(logits - logits.max())
    return odds / odds.sum()


class People:
    """`named` has a slot for each enrolled voice, heard or not. `newcomer` stands for whoever else speaks next."""

    def __init__(self, enrolled: Enrolled, networks: Networks) -> None:
        self._networks, self._numbers = networks, itertools.count()
        self.newcomer = self.new_slot()
        self.heard: list[Slot] = []
        self.named: dict[str, Slot] = {}
        self.offer(enrolled)

    def new_slot(self, name: str | None = None) -> Slot:
        return Slot(next(self._numbers), name)

    def offer(self, enrolled: Enrolled) -> None:
        """Someone whose voice is gone goes on as a stranger."""
        self._enrolled = enrolled
        for name in self.named.keys() - enrolled.rows.keys():
            self.named.pop(name).call(None)
        self.named = {name: self.named.get(name) or self.new_slot(name) for name in enrolled.names}

    def admit(self, slot: Slot, seated: Container[Slot]) -> None:
        """They have been heard. If the room is full, whoever has been silent longest is forgotten."""
        if len(self.heard) == MAX_PEOPLE:
            oldest = min((each for each in self.heard if each not in seated), key=lambda each: each.last_sample)
            self.heard.remove(oldest)
            self.rename(oldest, None)
        self.heard.append(slot)
        if slot is self.newcomer:
            self.newcomer = self.new_slot()

    def introduce(self, slots: Sequence[Slot]) -> None:
        """Takes in and names people who were found beforehand."""
        for slot in sorted(slots, key=lambda slot: -slot.steps):
            if self._enrolled.closed:
                own = self.named[self._enrolled.names[name_ratios(slot, self._enrolled, self._networks).argmax()]]
                self.heard += [] if own in self.heard else [own]
                absorb(own, slot)
                slot.merged_into = own
            else:
                self.admit(slot, ())
                self.review(slot, ())

    def review(self, slot: Slot, unsettled: Sequence[Moment]) -> list[Slot]:
        """Merges and names `slot` by all that it has said. Returns the slots that have changed."""
        whole = Slot(slot.number)
        absorb(whole, slot)
        for moment in unsettled:
            credit(whole, moment)
        if twin := self._twin(slot, whole):
            return [self._merge(slot, twin)]
        return self._name(slot, name_ratios(whole, self._enrolled, self._networks)) if self.named else []

    def rename(self, slot: Slot, name: str | None) -> None:
        """No two slots have one name. A rival who loses theirs is a stranger, unless there can be none."""
        old, rival = slot.name, self.named[name] if name else None
        slot.call(name)
        if name and rival:
            self.named[name] = slot
            rival.call(old if self._enrolled.closed else None)
            if not rival.steps and not rival.name:
                rival.merged_into = slot
        if old:
            self.named[old] = rival if rival and rival.name else self.new_slot(old)

    def _twin(self, slot: Slot, whole: Slot) -> Slot | None:
        if self._enrolled.closed or not (rest := [each for each in self.heard if each is not slot]):
            return None
        alike = cosines(units(np.array([each.local_print for each in rest])), units(whole.local_print))
        ratios = self._networks.merging(merging_inputs(alike, whole.steps, np.array([each.steps for each in rest])))
        return rest[ratios.argmax()] if ratios.max() > MERGING_NATS else None

    def _merge(self, a: Slot, b: Slot) -> Slot:
        """Returns the one that is gone: the one that has said less."""
        gone, kept = sorted((a, b), key=lambda each: each.steps)
        name = kept.name or gone.name
        self.rename(gone, None)
        if name != kept.name:
            self.rename(kept, name)
        absorb(kept, gone)
        gone.merged_into = kept
        self.heard.remove(gone)
        return gone

    def _name(self, slot: Slot, ratios: Floats) -> list[Slot]:
        enrolled = self._enrolled
        for rival in self.heard:  # a name stays with whoever fits it better
            row = enrolled.row(rival.name)
            contested = rival is not slot and rival.name and ratios[row] > 0
            if contested and name_ratios(rival, enrolled, self._networks)[row] > ratios[row]:
                ratios[row] = -100
        posterior = name_posterior(ratios, enrolled)
        if slot.name and posterior[enrolled.row(slot.name)] > _KEEPS_NAME:
            return []
        name = enrolled.names[posterior[:-1].argmax()] if posterior[:-1].max() > _TAKES_NAME else None
        if name == slot.name or (enrolled.closed and (not name or ratios[enrolled.row(name)] <= 0)):
            return []
        self.rename(slot, name)
        return [slot]
