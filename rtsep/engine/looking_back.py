"""Runs the diariser beside a stream, off the audio thread: when it is asked, and which of its answers stand."""

from collections import deque
from collections.abc import Callable
from functools import partial

from rtsep.diarisation.diariser import Diarisation, Diariser
from rtsep.engine.background import Background
from rtsep.engine.microphone_ring import KEPT_SAMPLES, MicrophoneRing
from rtsep.engine.ring import Row
from rtsep.signal.framing import HOP, RATE
from rtsep.speakers.recent import Observation
from rtsep.speakers.slot import Slot
from rtsep.speakers.tracker import SpeakerTracker
from rtsep.voiceprint.shape import STEP_HOPS

STEP_SAMPLES = RATE
# A stream's first frames stand out from nothing, and the segmentation takes a short window of mere noise for speech.
COLD_SAMPLES = RATE // 10
_PAUSE_SAMPLES = RATE // 5  # it also looks this soon after speech ends, so that a final need not wait for it
_LEAST_STEP_SAMPLES = RATE // 2
_WORKING_HOPS = 12
_SURE_SECONDS = 1.5  # the first voice may yet prove to be a cough
_NAME_WAITS_SAMPLES = 10 * RATE  # for a newcomer whom a user has named, and in whom the diariser hears no speech


class LookingBack:
    """`adopt` is given each answer, on the audio thread. A `live` one never waits for it."""

    def __init__(
        self, diariser: Diariser, tracker: SpeakerTracker, microphone: MicrophoneRing,
        adopt: Callable[[Diarisation], None], live: bool,
    ) -> None:  # fmt: skip
        self._diariser, self._tracker, self._microphone, self._adopt = diariser, tracker, microphone, adopt
        self._people, self._background = tracker.people, Background(live)
        self._observations: deque[Observation] = deque(maxlen=KEPT_SAMPLES // (STEP_HOPS * HOP))
        self._asked_sample = self._end_sample = self._speech_sample = self._sound_sample = 0
        self._forgotten: set[int] = set()
        self._introduced: Slot | None = None
        self._is_overruled = False

    def hop(self, end_sample: int, newest: Row) -> None:
        """The microphone has been heard up to there."""
        self._end_sample = end_sample
        self._background.push()
        if not newest.quiet and (
            self._sound_sample or (newest.start_sample >= COLD_SAMPLES and newest.frame["sounding"])
        ):
            self._note_sound()
        elif self._sound_sample <= self._asked_sample:
            self._asked_sample = max(self._asked_sample, end_sample - _LEAST_STEP_SAMPLES)
        if self._background.job_count:
            return
        newcomer = self._people.newcomer
        if self._is_due() or self._is_overruled or (newcomer.told and newcomer is not self._introduced):
            self._ask(last=False)
        elif newcomer.told and end_sample - newcomer.last_sample > _NAME_WAITS_SAMPLES:
            self._tracker.dismiss_newcomer()

    def finish(self) -> None:
        """Waits while the diariser hears the last of the sound."""
        self._background.finish()
        self._ask(last=True)
        self._background.finish()

    def forget(self, slot: Slot) -> None:
        def forgotten(number: int) -> int:
            self._diariser.forget(number)
            return number

        for number in (number for number, each in self._people.found.items() if each is slot):
            self._forgotten.add(number)  # an answer that is on its way still has them
            self._background.start(partial(forgotten, number), self._forgotten.remove, hops=0)

    def _note_sound(self) -> None:
        floor, self._sound_sample = self._tracker.floor, self._end_sample
        if floor.speech:
            self._speech_sample = self._end_sample
        if observation := self._tracker.observation:
            self._observations.append(observation)
            if floor.speech:
                floor.first.spoken_samples.append(observation.start_sample)

    def _is_due(self) -> bool:
        paused = self._asked_sample - _PAUSE_SAMPLES < self._speech_sample <= self._end_sample - _PAUSE_SAMPLES
        step_samples = _LEAST_STEP_SAMPLES if paused else STEP_SAMPLES
        return self._sound_sample > self._asked_sample and self._end_sample - self._asked_sample >= step_samples

    def _ask(self, *, last: bool) -> None:
        start_sample = max(self._asked_sample, self._microphone.end_sample - KEPT_SAMPLES)
        end_sample = max(self._end_sample if self._sound_sample > start_sample else 0, start_sample)
        samples, observations = self._microphone.between(start_sample, end_sample), list(self._observations)
        self._observations.clear()
        self._asked_sample = end_sample
        pinned = {number for number, slot in self._people.found.items() if slot.told}
        self._introduced = newcomer = self._people.newcomer if self._people.newcomer.told else None
        spoken_samples = list(newcomer.spoken_samples) if newcomer else []
        is_overruled, self._is_overruled = self._is_overruled, False

        def work() -> tuple[Diarisation, int | None]:
            if is_overruled:
                self._diariser.retract()
            self._diariser.hear(start_sample, samples, observations, last=last)
            number = self._diariser.introduce(spoken_samples)
            return self._diariser.decide(pinned if number is None else {*pinned, number}), number

        self._background.start(work, lambda answer: self._take(*answer, pinned, last), _WORKING_HOPS)

    def _take(self, found: Diarisation, introduced: int | None, pinned: set[int], last: bool) -> None:
        people = self._people
        named_meanwhile = {number for number, slot in people.found.items() if slot.told} - pinned
        if named_meanwhile - found.people.keys():  # it would merge someone whom a user has just named
            self._is_overruled, self._introduced = True, None
            return
        if introduced is not None and introduced in found.people and self._introduced is people.newcomer:
            people.open(introduced, people.newcomer)
        sure = {
            number: person
            for number, person in found.people.items()
            if number in people.found or (number not in self._forgotten and (last or person.seconds >= _SURE_SECONDS))
        }
        self._adopt(found._replace(people=sure))
