"""The slots of one room, and who has which name."""

import itertools
import math
from collections.abc import Mapping, Sequence

import numpy as np

from rtsep.arrays import Floats
from rtsep.events import NOBODY
from rtsep.speakers.enrolled import Enrolled
from rtsep.speakers.local_print import VOICE
from rtsep.speakers.networks import USUAL_FIT_NATS, Networks, naming_inputs
from rtsep.speakers.slot import FoundPerson, Slot
from rtsep.voiceprint.network import unit
from rtsep.voiceprint.shape import STEP_SECONDS
from rtsep.voices.voice import OTHERS

# The prior: the first person heard is as likely to be a stranger as to be one of this many enrolled voices.
_STRANGERS, _STRANGERS_FOR_EACH_VOICE = 2.0, 0.05
_STRANGERS_AMONG_THE_EXPECTED = 0.7
_CONTEXT_STEPS = 100  # whoever has said this much shows what kind of room it is
_STRANGERS_BESIDE_THE_NAMED = 0.4  # on a call, a leak is a nuisance but the owner must be heard
_OWNER_NATS, _HEAD_START_NATS = 5.8, 1.0  # for the first voice on a call: against a stranger, and against a rival
_MOST_LOUDER_NATS = 2.0
_RIVAL_STEPS, _DOUBTFUL_LEADS_NATS = 30, (2.0, 4.0)
_LEAD_OVER_THE_UNHEARD_NATS = 4.5  # so that a first voice which is plainly not the owner's shuts nobody out
_KEEPS_NAME, _TAKES_NAME = 0.5, 0.6  # posteriors
_HOPELESS_NATS = -4.0
# A speaker model's cosine with a voice grows with the seconds of speech: for its owner, and for a similar stranger too.
_MODEL_COSINES = (1.5, 10.0), (0.4, 0.52)  # at which the two are equally likely
_MODEL_NATS, _BESIDE_A_MODEL = 30.0, 0.5
_UNSCORED_NATS = -15.0  # for a voice that was never on the shortlist


def name_evidence(slot: Slot, enrolled: Enrolled) -> Floats:
    """`naming_inputs`, from all that the slot has said."""
    means = {name: total / count for name, (total, count) in slot.gmm_fits.items()}
    margins = np.array([means.get(name, _UNSCORED_NATS) for name in enrolled.names])
    alike = enrolled.likenesses(unit(slot.local_print[VOICE]))
    return naming_inputs(alike, slot.steps, enrolled.seconds[:-1], margins, means.get(OTHERS, USUAL_FIT_NATS))


def name_posterior(
    ratios: Floats, enrolled: Enrolled, context: Sequence[Slot] = (), least_steps: int = _CONTEXT_STEPS
) -> Floats:
    """(N + 1,), with a stranger last. One is less likely in a `context` of enrolled people than of strangers."""
    named = [bool(slot.name) for slot in context if slot.steps >= least_steps]
    odds = (
        _STRANGERS_AMONG_THE_EXPECTED if enrolled.expected else _STRANGERS + _STRANGERS_FOR_EACH_VOICE * len(enrolled)
    )
    odds *= (1 + named.count(False)) / (1 + sum(named))
    strangers = _STRANGERS_BESIDE_THE_NAMED if enrolled.pinned else odds
    logits = np.append(ratios, -1e3 if enrolled.closed else math.log(strangers))
    weights = np.exp(logits - logits.max())
    return weights / weights.sum()


class Roster:
    """`named` has a slot for each enrolled voice, heard or not. `newcomer` stands for whoever else speaks next."""

    def __init__(self, enrolled: Enrolled, networks: Networks) -> None:
        self._networks, self._numbers, self.context_steps = networks, itertools.count(), _CONTEXT_STEPS
        self.found: dict[int, Slot] = {}  # by the diariser's numbers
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

    def admit(self, slot: Slot) -> None:
        """They have been heard."""
        self.heard.append(slot)
        if slot is self.newcomer:
            self.newcomer = self.new_slot()

    def open(self, number: int, slot: Slot) -> None:
        """The slot, which has not been heard yet, is the diariser's person of that number."""
        self.found[number] = slot
        self.admit(slot)

    def follow(self, persons: Mapping[int, FoundPerson], merged: Mapping[int, int]) -> None:
        """Takes the diariser's word for who is here, and names them."""
        changed = []
        for number, person in persons.items():
            if number not in self.found:
                self.open(number, self._slot_for(person))
            steps = (slot := self.found[number]).steps
            slot.stand_for(person)
            changed += [slot] * (steps != slot.steps)
        for number in self.found.keys() - persons.keys():
            gone = self.found.pop(number)
            self.merge(gone, self.found.get(merged.get(number, -1), self.newcomer))
        self.offer(self._enrolled)
        for slot in sorted(changed, key=lambda slot: -slot.steps):
            self.name(slot, slot)

    def merge(self, gone: Slot, kept: Slot) -> None:
        kept.told, kept.refused = kept.told or gone.told, kept.refused | gone.refused
        name = next((name for name in (kept.name, gone.name) if name and kept.told in (None, name)), None)
        self.rename(gone, None)
        if name != kept.name and kept.steps:
            self.rename(kept, name)
        gone.forget()
        gone.merged_into = kept
        self.heard = [slot for slot in self.heard if slot is not gone]

    def drop(self, slot: Slot) -> None:
        """As if they had never spoken. The slot is not used again."""
        self.rename(slot, None)
        self.heard = [each for each in self.heard if each is not slot]
        self.found = {number: each for number, each in self.found.items() if each is not slot}
        slot.forget()
        if slot is self.newcomer:
            self.newcomer = self.new_slot()

    def owner_doubt(self) -> float:
        """On a call, from 0 to 1: how little the voice with the owner's name is to be preferred to another."""
        owner = self.named[self._enrolled.names[0]] if self._enrolled.call else None
        if not (owner and owner.steps >= _RIVAL_STEPS):
            return 0.0
        rivals = [each for each in self.heard if each is not owner and each.steps >= _RIVAL_STEPS]
        leads = [self._lead(owner, owner, each, 0) for each in rivals]
        lead = min(leads) if leads else self._ratios(owner)[0] + _LEAD_OVER_THE_UNHEARD_NATS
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

    def _slot_for(self, person: FoundPerson) -> Slot:
        """If the tracker knew their voice already, they go on in its slot, so that nothing changes in mid-word."""
        spoken_sample = self.newcomer.last_sample
        followed = {
            name: slot for name, slot in self.named.items() if not slot.steps and slot.last_sample > spoken_sample
        }
        if not followed:
            return self.newcomer
        (trial := Slot(NOBODY)).stand_for(person)
        return followed.get(self._best_name(trial, trial) or "", self.newcomer)

    def _ratios(self, slot: Slot) -> Floats:
        """(N,): the log-likelihood ratio of each enrolled voice against a stranger."""
        ratios = self._networks.naming(name_evidence(slot, self._enrolled)) + self._enrolled.allowances
        if not len(slot.embedding):
            return ratios
        cosines = self._enrolled.embeddings @ unit(slot.embedding)
        by_model = (
            _MODEL_NATS * (cosines - np.interp(slot.steps * STEP_SECONDS, *_MODEL_COSINES)) + _BESIDE_A_MODEL * ratios
        )
        return np.where(self._enrolled.embeddings.any(axis=1), by_model, ratios)

    def _spoke_first(self, slot: Slot) -> bool:
        """On a call, whoever did is likely to be its owner."""
        return self._enrolled.call and slot in self.heard[:1]

    def _lead(self, slot: Slot, whole: Slot, rival: Slot, row: int) -> float:
        """In nats, for a name that both fit. The owner of a call is also likely to be the nearer to its microphone."""
        if len(whole.embedding) and self._enrolled.embeddings[row].any():
            return float(self._ratios(whole)[row] - self._ratios(rival)[row])
        lead = self._networks.rivalry(*(name_evidence(each, self._enrolled)[row] for each in (whole, rival)))
        if not self._enrolled.call:
            return lead
        a, b = slot.gain["level"], rival.gain["level"]
        louder = a["total"] / a["weight"] - b["total"] / b["weight"] if a["weight"] and b["weight"] else 0.0
        first = self._spoke_first(slot) - self._spoke_first(rival)
        return lead + _HEAD_START_NATS * first + min(max(louder, -_MOST_LOUDER_NATS), _MOST_LOUDER_NATS)

    def name(self, slot: Slot, whole: Slot) -> bool:
        """By all that they have said, which `whole` sums. Returns whether their name has changed."""
        if slot.told or not self.named or (name := self._best_name(slot, whole)) == slot.name:
            return False
        self.rename(slot, name)
        return True

    def name_the_rest(self) -> None:
        """If there are as many people as names, those who are left get the names that are left, unless hopeless."""
        left = [slot for slot in self.found.values() if not slot.name]
        if len(self.found) != len(self.named) or min((slot.steps for slot in left), default=0) < _CONTEXT_STEPS:
            return
        from scipy.optimize import linear_sum_assignment  # slow to import, and seldom needed

        names = [name for name, slot in self.named.items() if not slot.steps]
        ratios = np.array([self._ratios(slot)[[self._enrolled.rows[name] for name in names]] for slot in left])
        for row, column in zip(*linear_sum_assignment(ratios, maximize=True), strict=True):
            if ratios[row, column] > _HOPELESS_NATS:
                self.rename(left[row], names[column])

    def _best_name(self, slot: Slot, whole: Slot) -> str | None:
        enrolled, ratios = self._enrolled, self._ratios(whole)
        for rival in self.heard:  # a name stays with whoever fits it better
            row = enrolled.row(rival.name)
            contested = rival is not slot and rival.name and ratios[row] > _HOPELESS_NATS - _OWNER_NATS * enrolled.call
            if contested and (rival.told or self._lead(slot, whole, rival, row) < 0):
                ratios[row] = -100
        ratios += _OWNER_NATS * self._spoke_first(slot)
        ratios[[enrolled.rows[name] for name in slot.refused if name in enrolled.rows]] = -100
        context = [each for each in self.heard if each is not slot]
        posterior = name_posterior(ratios, enrolled, context, self.context_steps)
        if slot.name and posterior[enrolled.row(slot.name)] > _KEEPS_NAME:
            return slot.name
        name = enrolled.names[posterior[:-1].argmax()] if posterior[:-1].max() > _TAKES_NAME else None
        return slot.name if enrolled.closed and (not name or ratios[enrolled.row(name)] <= 0) else name
