"""The transcriber for a recording, where nobody waits for a final."""

import bisect
import copy
from collections.abc import Iterable
from typing import NamedTuple

from rtsep.events import Audio, Transcript, Word
from rtsep.text import lane
from rtsep.text.recogniser import Recogniser
from rtsep.text.settings import TextSettings
from rtsep.text.speech_detector import SpeechDetector
from rtsep.text.transcriber import Transcriber
from rtsep.text.utterance import Spoken, Utterance

_SKIPPED_HOPS = 50  # Whisper may pass over a turn. This much speech with no words is heard again, alone


class _Waiting(NamedTuple):
    utterance: Utterance
    spoken: Spoken | None
    words: list[Word]


class RecordingTranscriber(Transcriber):
    """Utterances end as they do live. Their finals wait until half a minute of them can be heard in one pass.

    Partials wait among them, so that all come in the order that they would have had.
    """

    def __init__(self, recogniser: Recogniser, settings: TextSettings, detector: SpeechDetector | None = None) -> None:
        super().__init__(recogniser, settings, detector)
        self._waiting: list[_Waiting | Transcript] = []
        self._lanes: list[list[tuple[lane.Piece, _Waiting]]] = []

    def flush(self, hops: Iterable[Audio] = ()) -> list[Transcript]:
        return super().flush(hops) + self._all_waiting()

    def _partials(self) -> list[Transcript]:
        self._waiting += super()._partials()
        return []

    def _cut(self, talker: str) -> list[Transcript]:
        gate = self._gates[talker]
        finals = self._put_by(self._utterances[talker], cut_sample := gate.lull_sample())
        gate.cut(cut_sample)
        self._begin(talker)
        return finals

    def _finish(self, talker: str) -> list[Transcript]:
        gate = self._gates[talker]
        finals = self._put_by(self._utterances.pop(talker), gate.heard_end_sample)
        gate.close()
        return finals

    def _put_by(self, utterance: Utterance, end_sample: int) -> list[Transcript]:
        """Returns all that waited before it, if there is no room beside them."""
        spoken, piece = utterance.piece(end_sample)
        waiting, finals = _Waiting(utterance, spoken, []), []
        utterance.gate = copy.copy(utterance.gate)  # the talker's own goes on to their next utterance
        if piece and not self._joins_a_lane(piece, waiting):
            finals, self._lanes = self._all_waiting(), [[(piece, waiting)]]
        self._waiting.append(waiting)
        return finals

    def _joins_a_lane(self, piece: lane.Piece, waiting: _Waiting) -> bool:
        """The first that it goes with, or a new one. False if those that it goes with are full."""
        fitting = [own for own in self._lanes if all(piece.goes_with(other) for other, _ in own)]
        for own in fitting:
            longer = list(own)
            bisect.insort(longer, (piece, waiting), key=lambda pair: pair[0].passage.start_sample)
            if lane.shifts([each for each, _ in longer])[1] <= lane.LONGEST_SAMPLES:
                own[:] = longer
                return True
        self._lanes += [] if fitting else [[(piece, waiting)]]
        return not fitting

    def _all_waiting(self) -> list[Transcript]:
        for own in self._lanes:
            heard = lane.words_of([piece for piece, _ in own], self._recogniser)
            for (piece, waiting), words in zip(own, heard, strict=True):
                assert waiting.spoken
                if not words and len(own) > 1 and len(piece.active) > _SKIPPED_HOPS:
                    words = lane.words_of([piece], self._recogniser)[0]
                waiting.words[:] = waiting.spoken.kept(words)
        due: list[Transcript] = []
        for each in self._waiting:
            due += [each] if isinstance(each, Transcript) else each.utterance.final(each.words, opening=False)
        self._waiting, self._lanes = [], []
        return due


def recording_transcriber(recogniser: Recogniser, settings: TextSettings) -> Transcriber:
    """A model whose finals are cheap hears only a few seconds around each word, and gains nothing by waiting."""
    return (Transcriber if recogniser.finals_are_cheap else RecordingTranscriber)(recogniser, settings)
