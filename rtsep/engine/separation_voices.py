"""Which voice the separator listens for in each of its two channels, and the learning of those voices."""

from collections.abc import Sequence

import numpy as np

from rtsep.engine.background import Background
from rtsep.engine.model import Model
from rtsep.engine.ring import Row
from rtsep.engine.routing import Routed
from rtsep.engine.stages import Stages
from rtsep.signal.framing import HOPS_PER_SECOND, power
from rtsep.speakers.floor import VOICEPRINT_HINTS
from rtsep.speakers.learner import learned_voice
from rtsep.speakers.slot import Slot
from rtsep.speakers.tracker import Tracker
from rtsep.voices.store import background_voice
from rtsep.voices.voice import Voice

_LEARNING_HOPS = 40
_LEAST_OVERLAPPED_SHARE = 0.01


class SeparationVoices:
    def __init__(self, model: Model, stages: Stages, background: Background) -> None:
        self.model, self._stages, self._background = model, stages, background
        self._loaded: tuple[object, ...] = ()

    def load(self, slots: tuple[Slot, Slot]) -> None:
        """Gives the separator their voices, unless it has them."""
        first, second = slots
        voices = self.voice(first), self.voice(second)
        if (*slots, *voices) != self._loaded:
            self._loaded = *slots, *voices
            self._stages.seat(voices, (first.gain, second.gain))

    def learn(self, slot: Slot, *, narrow: bool = False) -> None:
        """On the other thread, if they have said enough alone since the last time."""
        adapts = self.model.adapts(narrow) or not (slot.name or self.model.enrolled.closed)
        if adapts and slot.solo.take():
            self._start_learning(slot)

    def overhear(self, due: Row, routed: Sequence[Routed], tracker: Tracker) -> None:
        """Takes a frame of an overlap. An enrolled voice that is seldom heard alone adapts to the frames that it wins.

        It must not learn the separator's mistakes. So the voiceprint has to agree, and no stranger may be speaking.
        """
        named = [(slot, spectrum) for slot, spectrum, _ in routed if slot.name]
        if not (len(named) == len(routed) > 1 and self.model.settings.refined):
            return
        slot, spectrum = max(named, key=lambda own: np.vdot(own[1], own[1]).real)
        likelier = tracker.seats[sum(tracker.hints[VOICEPRINT_HINTS].tolist()) < 0]
        if slot is likelier and self.model.adapts(due.frame["narrow"]):
            slot.overlapped.add(np.log(power(spectrum[None])) - due.frame["drop_nats"])
            if self._needs_overlaps(slot) and slot.overlapped.take():
                self._start_learning(slot)

    def voice(self, slot: Slot) -> Voice:
        return slot.learned or self.model.enrolled.voices.get(slot.name or "") or background_voice()

    def _start_learning(self, slot: Slot) -> None:
        solo, blocks = slot.solo, [*slot.solo.blocks, *(slot.overlapped.blocks if self._needs_overlaps(slot) else ())]
        base, channel = self.model.enrolled.voices.get(slot.name or ""), slot.gain["channel"].copy()

        def adopt(voice: Voice) -> None:
            if slot.solo is solo:  # or else it was renamed meanwhile
                slot.learned = voice

        self._background.start(lambda: learned_voice(blocks, channel, base), adopt, _LEARNING_HOPS)

    def _needs_overlaps(self, slot: Slot) -> bool:
        """Separated speech is flawed, so a little of it adds nothing to solo speech, or to a long enrolment."""
        enrolled_hops = self.voice(slot).speech_seconds * HOPS_PER_SECOND
        return slot.overlapped.heard_hops > max(slot.solo.heard_hops, _LEAST_OVERLAPPED_SHARE * enrolled_hops)
