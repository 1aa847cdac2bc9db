"""Live transcripts of every talker's stream."""

import itertools
from collections import defaultdict
from collections.abc import Iterable, Sequence

from rtsep.events import Audio, Correction, Transcript, Word
from rtsep.signal.framing import RATE
from rtsep.text.gate import MEMORY_SAMPLES, Gate
from rtsep.text.language import Language
from rtsep.text.recogniser import Recogniser
from rtsep.text.room import RoomSound
from rtsep.text.settings import TextSettings
from rtsep.text.speech_detector import SpeechDetector
from rtsep.text.utterance import Utterance


class Transcriber:
    """Takes every hop of every talker in order of time, silent ones too. Hops may be missing.

    The recogniser runs only while a talker's gate is open. While `hurried` is set, finals are made faster and worse.
    """

    hurried = False

    def __init__(self, recogniser: Recogniser, settings: TextSettings, detector: SpeechDetector | None = None) -> None:
        self._recogniser, self._detector = recogniser, detector or SpeechDetector()
        self._endpoint_samples = settings.endpoint_ms * RATE // 1000
        self._partial_samples = settings.partial_ms * RATE // 1000
        self._max_samples = round(settings.max_utterance_seconds * RATE)
        self._gates: defaultdict[str, Gate] = defaultdict(Gate)
        self._languages: defaultdict[str, Language] = defaultdict(lambda: Language(recogniser.language))
        self._utterances: dict[str, Utterance] = {}
        self._numbers, self._room = itertools.count(), RoomSound()

    def push(self, audio: Audio) -> list[Transcript]:
        return self.catch_up([audio])

    def catch_up(self, hops: Iterable[Audio]) -> list[Transcript]:
        """The finals that pushing each hop would give. Only with none, at most one partial for each talker."""
        if (finals := [final for audio in hops for final in self._hear(audio)]) or not self._partial_samples:
            return finals
        if self._recogniser.finals_are_cheap:
            self._prepare_finals()
        return self._partials()

    def flush(self, hops: Iterable[Audio] = ()) -> list[Transcript]:
        """Takes any last hops, and ends every utterance."""
        finals = [final for audio in hops for final in self._hear(audio)]
        return finals + [final for talker in list(self._utterances) for final in self._finish(talker)]

    def _hear(self, audio: Audio) -> list[Transcript]:
        self._room.push(audio)
        finals = [final for correction in audio.corrections for final in self._correct(correction, audio)]
        # Any talker's hop tells the time, since a stream just stops when its talker leaves.
        now, talker = audio.start_sample, audio.talker
        for name, utterance in list(self._utterances.items()):
            if now - utterance.gate.speech_end_sample >= self._endpoint_samples:
                finals += self._finish(name)
        if talker not in self._gates:
            self._forget_those_who_left(now)
        gate = self._gates[talker]
        gate.push(audio)
        if gate.is_open and talker not in self._utterances:
            self._begin(talker)
        if gate.is_open and gate.speech_end_sample - gate.start_sample >= self._max_samples:
            finals += self._cut(talker)
        return finals

    def _correct(self, correction: Correction, audio: Audio) -> list[Transcript]:
        """An utterance that loses speech ends there, since its partials could not take their stable words back."""
        if correction.talker not in self._gates or correction.talker == audio.talker:
            return []
        loser, owner = self._gates[correction.talker], self._gates[audio.talker]
        speech_end_sample = loser.speech_end_sample
        owner.take_over(loser.give_up(correction.start_sample, audio.start_sample))
        if owner.is_open and audio.talker not in self._utterances:
            self._begin(audio.talker)
        for talker in {correction.talker, audio.talker} & self._utterances.keys():
            self._utterances[talker].rehear()
        return self._finish(correction.talker) if loser.speech_end_sample < speech_end_sample else []

    def _begin(self, talker: str, history: Sequence[Word] = ()) -> None:
        gate, language, number = self._gates[talker], self._languages[talker], next(self._numbers)
        self._utterances[talker] = Utterance(self._recogniser, self._detector, gate, talker, language, number, history)

    def _cut(self, talker: str) -> list[Transcript]:
        utterance = self._utterances[talker]
        said, cut_sample = utterance.cut(hurried=self.hurried)
        finals = utterance.final(said)
        utterance.gate.cut(cut_sample)
        self._begin(talker, said)
        return finals

    def _finish(self, talker: str) -> list[Transcript]:
        utterance = self._utterances.pop(talker)
        finals = self._last_final(utterance)
        utterance.gate.close()
        return finals

    def _last_final(self, utterance: Utterance) -> list[Transcript]:
        return utterance.final(utterance.whole_pass(hurried=self.hurried))

    def _forget_those_who_left(self, now_sample: int) -> None:
        for talker in [name for name, gate in self._gates.items() if now_sample - gate.end_sample > MEMORY_SAMPLES]:
            del self._gates[talker]

    def _prepare_finals(self) -> None:
        """Past the hangover a final's sound is complete, so its pass need not wait for the endpoint."""
        for utterance in self._utterances.values():
            if utterance.gate.end_sample > utterance.gate.heard_end_sample:
                utterance.whole_pass(hurried=self.hurried)

    def _partials(self) -> list[Transcript]:
        """When one is due, those that are half due join it, since a batch costs little more than one."""
        if not self._due(self._partial_samples):
            return []
        due = self._due(self._partial_samples // 2)
        passages = {utterance: passage for utterance in due if (passage := utterance.open_passage())}
        heard = self._recogniser.partial_words(list(passages.values())) if passages else []
        return [part for utterance, words in zip(passages, heard, strict=True) for part in utterance.partial(words)]

    def _due(self, interval_samples: int) -> list[Utterance]:
        """Once the hangover has been heard, a pause costs nothing more."""
        return [
            each
            for each in self._utterances.values()
            if interval_samples <= each.gate.end_sample - each.partial_end_sample
            and each.gate.heard_end_sample > each.partial_end_sample
        ]
