"""Live transcripts of every talker's stream."""

import itertools
from collections.abc import Iterable
from typing import Protocol

from rtsep.events import Audio, Transcript
from rtsep.signal.framing import RATE
from rtsep.text.gate import Gate
from rtsep.text.settings import TextSettings
from rtsep.text.utterance import Recogniser, Utterance


class Transcriber(Protocol):
    """Takes every hop of every talker in order of time, silent ones too. Hops may be missing."""

    def push(self, audio: Audio) -> list[Transcript]: ...

    def catch_up(self, hops: Iterable[Audio]) -> list[Transcript]:
        """The finals that pushing each hop would give. Only with none, at most one partial for each talker."""

    def flush(self) -> list[Transcript]:
        """Ends every utterance."""


class CtcTranscriber:
    """The `Transcriber` for a model that hears whole utterances. It runs only while a talker's gate is open."""

    def __init__(self, recogniser: Recogniser, settings: TextSettings) -> None:
        self._recogniser = recogniser
        self._endpoint_samples = settings.endpoint_ms * RATE // 1000
        self._partial_samples = settings.partial_ms * RATE // 1000
        self._max_samples = round(settings.max_utterance_seconds * RATE)
        self._gates: dict[str, Gate] = {}
        self._utterances: dict[str, Utterance] = {}
        self._numbers = itertools.count()

    def push(self, audio: Audio) -> list[Transcript]:
        return self.catch_up([audio])

    def catch_up(self, hops: Iterable[Audio]) -> list[Transcript]:
        if (finals := [final for audio in hops for final in self._hear(audio)]) or not self._partial_samples:
            return finals
        self._prepare_finals()
        return [part for each in self._utterances.values() if self._partial_is_due(each) for part in each.partial()]

    def flush(self) -> list[Transcript]:
        return [final for talker in list(self._utterances) for final in self._finish(talker)]

    def _hear(self, audio: Audio) -> list[Transcript]:
        # Any talker's hop tells the time, since a stream just stops when another talker takes its place.
        ended = [talker for talker in self._utterances if self._gates[talker].has_ended(audio.start_sample)]
        finals = [final for talker in ended for final in self._finish(talker)]
        talker = audio.talker
        if talker not in self._gates:
            self._gates[talker] = Gate(self._endpoint_samples)
        self._gates[talker].push(audio)
        if stretch := self._gates[talker].stretch:
            if talker not in self._utterances:
                number = next(self._numbers)
                self._utterances[talker] = Utterance(self._recogniser, talker, number, stretch, stretch.start_sample)
            if stretch.speech_end_sample - self._utterances[talker].start_sample >= self._max_samples:
                cut_off, self._utterances[talker] = self._utterances[talker].cut(next(self._numbers))
                finals += cut_off
        return finals

    def _finish(self, talker: str) -> list[Transcript]:
        utterance = self._utterances.pop(talker)
        self._gates[talker].close()
        return utterance.final(utterance.whole_pass())

    def _prepare_finals(self) -> None:
        """Past the hangover a final's sound is complete, so its pass need not wait for the endpoint."""
        for utterance in self._utterances.values():
            if utterance.stretch.end_sample > utterance.stretch.heard_end_sample:
                utterance.whole_pass()

    def _partial_is_due(self, utterance: Utterance) -> bool:
        """Once the hangover has been heard, a pause costs nothing more."""
        stretch, last = utterance.stretch, utterance.partial_end_sample
        return self._partial_samples <= stretch.end_sample - last and stretch.heard_end_sample > last
