"""The slots of one room: who is new, who has which name, which two are one person, and which one is two."""

import itertools
import math
from collections.abc import Container, Mapping, Sequence

import numpy as np

from rtsep.arrays import Floats
from rtsep.speakers.enrolled import Enrolled
from rtsep.speakers.local_print import VOICE, cosines, units
from rtsep.speakers.networks import USUAL_FIT_NATS, Networks, merging_inputs, naming_inputs
from rtsep.speakers.recent import Moment
from rtsep.speakers.slot import Slot
from rtsep.speakers.stretches import STRETCH_STEPS
from rtsep.voiceprint.network import unit
from rtsep.voices.voice import OTHERS

MAX_PEOPLE = 32
# The prior: the first person heard is as likely to be a stranger as to be one of this many enrolled voices.
_STRANGERS, _STRANGERS_FOR_EACH_VOICE = 2.0, 0.05
_STRANGERS_AMONG_THE_EXPECTED = 0.7
_COMPANY_STEPS = 100  # whoever has said this much shows what kind of room it is
_STRANGERS_BESIDE_THE_NAMED = 0.4  # on a call, a leak is a nuisance but the owner must be heard
_OWNER_NATS, _HEAD_START_NATS = 5.8, 1.0  # for the first voice on a call: against a stranger, and against a rival
_MOST_LOUDER_NATS = 2.0
_RIVAL_STEPS, _DOUBTFUL_LEADS_NATS = 30, (2.0, 4.0)
_LEAD_OVER_THE_UNHEARD_NATS = 4.5  # so that a first voice which is plainly not the owner's shuts nobody out
_KEEPS_NAME, _TAKES_NAME = 0.5, 0.6  # posteriors
_MERGING_NATS, _PARTING_NATS = 1.0, -1.0
_PARTING_STEPS, _ONE_SEAT_COSINE = 200, 0.45
_HOPELESS_NATS = -4.0
_UNSCORED_NATS = -15.0  # for a voice that was never on the shortlist


def credit(slot: Slot, local_print: Floats, fits: Mapping[str, float]) -> None:
    """Takes one step of the slot's own speech."""
    slot.local_print, slot.steps = slot.local_print + local_print, slot.steps + 1
    add_fits(slot, {name: (fit, 1) for name, fit in fits.items()})


def absorb(slot: Slot, other: Slot) -> None:
    slot.local_print, slot.steps = slot.local_print + other.local_print, slot.steps + other.steps
    add_fits(slot, other.signature_sums)


def _told_apart(a: Slot, b: Slot) -> bool:
    names = a.told or a.name, b.told or b.name
    return bool(a.told and b.told and a.told != b.told) or names[0] in b.refused or names[1] in a.refused


def add_fits(slot: Slot, more: dict[str, tuple[float, int]]) -> None:
    for name, (fit, steps) in more.items():
        total, count = slot.signature_sums.get(name, (0.0, 0))
        slot.signature_sums[name] = total + fit, count + steps


def name_evidence(slot: Slot, enrolled: Enrolled) -> Floats:
    """`naming_inputs`, from all that the slot has said."""
    means = {name: total / count for name, (total, count) in slot.signature_sums.items()}
    margins = np.array([means.get(name, _UNSCORED_NATS) for name in enrolled.names])
    alike = enrolled.likenesses(unit(slot.local_print[VOICE]))
    return naming_inputs(alike, slot.steps, enrolled.seconds[:-1], margins, means.get(OTHERS, USUAL_FIT_NATS))


def name_posterior(
    ratios: Floats, enrolled: Enrolled, company: Sequence[Slot] = (), least_steps: int = _COMPANY_STEPS
) -> Floats:
    """(N + 1,), with a stranger last. One is less likely in the `company` of enrolled people than of strangers."""
    named = [bool(slot.name) for slot in company if slot.steps >= least_steps]
    odds = (
        _STRANGERS_AMONG_THE_EXPECTED if enrolled.expected else _STRANGERS + _STRANGERS_FOR_EACH_VOICE * len(enrolled)
    )
    odds *= (1 + named.count(False)) / (1 + sum(named))
    strangers = _STRANGERS_BESIDE_THE_NAMED if enrolled.pinned else odds
    logits = np.append(ratios, -1e3 if enrolled.closed else math.log(strangers))
    weights = np.exp(logits - logits.max())
    return weights / weights.sum()


class People:
    """`named` has a slot for each enrolled voice, heard or not. `newcomer` stands for whoever else speaks next."""

    def __init__(self, enrolled: Enrolled, networks: Networks) -> None:
        self._networks, self._numbers, self._company_steps = networks, itertools.count(), _COMPANY_STEPS
        self.newcomer = self.new_slot()
        self.heard: list[Slot] = []
        self.named: dict[str, Slot] = {}
        self.overruled: set[str] = set()  # names that a user has taken from someone who still sounds like them
        self.offer(enrolled)

    def new_slot(self, name: str | None = None) -> Slot:
        return Slot(next(self._numbers), name)

    def offer(self, enrolled: Enrolled) -> None:
        """Someone whose voice is gone goes on as a stranger. What a user has said of anyone takes effect here."""
        self._enrolled, self.heard = enrolled, [slot for slot in self.heard if slot.steps]
        for name in self.named.keys() - enrolled.rows.keys():
            self.named.pop(name).call(None)
        self.named = {name: self.named.get(name) or self.new_slot(name) for name in enrolled.names}
        for slot in self.heard:
            if slot.name and (slot.name in slot.refused or slot.told not in (None, slot.name)):
                if self._ratios(slot)[enrolled.rows[slot.name]] > 0:
                    self.overruled.add(slot.name)
                self.rename(slot, None)
            if slot.told in self.named and not self.named[slot.told].steps:
                self.rename(slot, slot.told)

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
        """Takes in and names people who were found beforehand. Each is company, however little they say."""
        self._company_steps = 0
        for slot in sorted(slots, key=lambda slot: -slot.steps):
            if self._enrolled.closed:
                own = self.named[self._enrolled.names[self._ratios(slot).argmax()]]
                self.heard += [] if own in self.heard else [own]
                absorb(own, slot)
                slot.merged_into = own
            else:
                self.admit(slot, ())
                self.review(slot, ())

    def review(self, slot: Slot, unsettled: Sequence[Moment]) -> bool:
        """Merges and names `slot` by all that it has said. Returns whether anything has changed."""
        whole = Slot(slot.number)
        absorb(whole, slot)
        for moment in unsettled:
            credit(whole, moment.local_print, moment.fits)
        if twin := self._twin(slot, whole):
            self._merge(slot, twin)
            return True
        return bool(self.named) and not slot.told and self._name(slot, name_evidence(whole, self._enrolled))

    def part(self, slot: Slot) -> bool:
        """Makes two of `slot` if its speech is in two voices, from two seats. One person may change either."""
        if self._enrolled.closed or slot.told or slot.steps < slot.stretches.steps.sum() + STRETCH_STEPS:
            return False
        slot.stretches = slot.stretches.grown_to(slot.local_print, slot.steps)
        halves = slot.stretches.halves()
        prints, steps = (np.array([each.sum(axis=0) for each in part]) for part in zip(*halves, strict=True))
        if steps.min() < _PARTING_STEPS or len(self.heard) == MAX_PEOPLE:
            return False
        alike = cosines(units(prints[:1]), units(prints[1]))
        ratio = self._networks.merging(merging_inputs(alike, steps[:1], steps[1:]))[0]
        if ratio > _PARTING_NATS or alike[0, 1] > _ONE_SEAT_COSINE:
            return False
        other = self.new_slot()
        other.refused, other.last_sample = slot.refused, slot.last_sample
        fits = {name: (total / count, 1) for name, (total, count) in slot.signature_sums.items()}
        for each, half, local_print, own_steps in zip((slot, other), halves, prints, steps, strict=True):
            each.stretches, each.local_print, each.steps = half, local_print, int(own_steps)
            each.signature_sums = dict(fits)
        self.heard.append(other)
        return True

    def owner_doubt(self) -> float:
        """On a call, from 0 to 1: how little the voice with the owner's name is to be preferred to another."""
        owner = self.named[self._enrolled.names[0]] if self._enrolled.call else None
        if not (owner and owner.steps >= _RIVAL_STEPS):
            return 0.0
        rivals = [each for each in self.heard if each is not owner and each.steps >= _RIVAL_STEPS]
        evidence = name_evidence(owner, self._enrolled)
        leads = [self._lead(owner, evidence, each, 0) for each in rivals]
        lead = min(leads) if leads else self._naming(evidence)[0] + _LEAD_OVER_THE_UNHEARD_NATS
        return float(np.interp(lead, _DOUBTFUL_LEADS_NATS, (1, 0)))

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

    def _ratios(self, slot: Slot) -> Floats:
        return self._naming(name_evidence(slot, self._enrolled))

    def _naming(self, evidence: Floats) -> Floats:
        """(N,): the log-likelihood ratio of each enrolled voice against a stranger."""
        return self._networks.naming(evidence) + self._enrolled.allowances

    def _spoke_first(self, slot: Slot) -> bool:
        """On a call, whoever did is likely to be its owner."""
        return self._enrolled.call and slot in self.heard[:1]

    def _lead(self, slot: Slot, evidence: Floats, rival: Slot, row: int) -> float:
        """In nats, for a name that both fit. The owner of a call is also likely to be the nearer to its microphone."""
        lead = self._networks.rivalry(evidence[row], name_evidence(rival, self._enrolled)[row])
        if not self._enrolled.call:
            return lead
        a, b = slot.gain["level"], rival.gain["level"]
        louder = a["total"] / a["weight"] - b["total"] / b["weight"] if a["weight"] and b["weight"] else 0.0
        first = self._spoke_first(slot) - self._spoke_first(rival)
        return lead + _HEAD_START_NATS * first + min(max(louder, -_MOST_LOUDER_NATS), _MOST_LOUDER_NATS)

    def _twin(self, slot: Slot, whole: Slot) -> Slot | None:
        rest = [each for each in self.heard if each is not slot and not _told_apart(each, slot)]
        if self._enrolled.closed or not rest:
            return None
        alike = cosines(units(np.array([each.local_print for each in rest])), units(whole.local_print))
        ratios = self._networks.merging(merging_inputs(alike, whole.steps, np.array([each.steps for each in rest])))
        return rest[ratios.argmax()] if ratios.max() > _MERGING_NATS else None

    def _merge(self, a: Slot, b: Slot) -> None:
        """The one that has said less goes."""
        gone, kept = sorted((a, b), key=lambda each: each.steps)
        kept.told, kept.refused = kept.told or gone.told, kept.refused | gone.refused
        name = next((name for name in (kept.name, gone.name) if name and kept.told in (None, name)), None)
        self.rename(gone, None)
        if name != kept.name:
            self.rename(kept, name)
        absorb(kept, gone)
        gone.merged_into = kept
        self.heard.remove(gone)

    def _name(self, slot: Slot, evidence: Floats) -> bool:
        enrolled, ratios = self._enrolled, self._naming(evidence)
        for rival in self.heard:  # a name stays with whoever fits it better
            row = enrolled.row(rival.name)
            contested = rival is not slot and rival.name and ratios[row] > _HOPELESS_NATS - _OWNER_NATS * enrolled.call
            if contested and (rival.told or self._lead(slot, evidence, rival, row) < 0):
                ratios[row] = -100
        ratios += _OWNER_NATS * self._spoke_first(slot)
        ratios[[enrolled.rows[name] for name in slot.refused if name in enrolled.rows]] = -100
        company = [each for each in self.heard if each is not slot]
        posterior = name_posterior(ratios, enrolled, company, self._company_steps)
        if slot.name and posterior[enrolled.row(slot.name)] > _KEEPS_NAME:
            return False
        name = enrolled.names[posterior[:-1].argmax()] if posterior[:-1].max() > _TAKES_NAME else None
        if name == slot.name or (enrolled.closed and (not name or ratios[enrolled.row(name)] <= 0)):
            return False
        self.rename(slot, name)
        return True
