"""The transcriber for a recording, where nobody waits for a final."""

import copy
from collections.abc import Iterable, Sequence
from dataclasses import replace

from rtsep.events import Audio, Transcript, Word
from rtsep.signal.framing import RATE
from rtsep.text import hearing, lane
from rtsep.text.piece import Piece
from rtsep.text.recogniser import Recogniser
from rtsep.text.settings import TextSettings
from rtsep.text.speech_detector import SpeechDetector
from rtsep.text.transcriber import Transcriber
from rtsep.text.utterance import Utterance

_REACH_SAMPLES = 3 * RATE  # of what is said on either side of a pass


class RecordingTranscriber(Transcriber):
    """Utterances end as they do live. Their finals wait until half a minute of them can be heard in one pass.

    Partials wait among them, so that all come in the order that they would have had.
    """

    def __init__(self, recogniser: Recogniser, settings: TextSettings, detector: SpeechDetector | None = None) -> None:
        super().__init__(recogniser, settings, detector)
        self._waiting: list[tuple[Utterance, Piece | None] | Transcript] = []
        self._pieces: list[Piece] = []
        self._earlier: list[Piece] = []

    def flush(self, hops: Iterable[Audio] = ()) -> list[Transcript]:
        return super().flush(hops) + self._all_waiting([])

    def _partials(self) -> list[Transcript]:
        self._waiting += super()._partials()
        return []

    def _cut(self, talker: str) -> list[Transcript]:
        gate = self._gates[talker]
        finals = self._put_by(self._utterances[talker], cut_sample := gate.lull_sample())
        gate.cut(cut_sample)
        self._begin(talker)
        return finals

    def _last_final(self, utterance: Utterance) -> list[Transcript]:
        return self._put_by(utterance, utterance.gate.heard_end_sample)

    def _put_by(self, utterance: Utterance, end_sample: int) -> list[Transcript]:
        """Returns all that waited before it, if there is no room beside them."""
        finals = []
        if piece := utterance.piece(end_sample, self._room):
            if self._pieces and lane.length([each.room for each in (*self._pieces, piece)]) > lane.LONGEST_SAMPLES:
                finals = self._all_waiting([piece, *self._begun_beside(utterance)])
            self._pieces.append(piece)
        ended = copy.copy(utterance)
        ended.gate = copy.copy(utterance.gate)  # the talker's own goes on to their next utterance
        self._waiting.append((ended, piece))
        return finals

    def _all_waiting(self, later: Sequence[Piece]) -> list[Transcript]:
        found: dict[Piece | None, list[Word]] = {None: []}
        if pieces := self._pieces:
            company = lane.company(pieces, [*later, *self._earlier], lane.LONGEST_SAMPLES, _REACH_SAMPLES)
            found |= zip(pieces, hearing.words_of(pieces, company, self._recogniser), strict=True)
        due: list[Transcript] = []
        for each in self._waiting:
            due += [each] if isinstance(each, Transcript) else each[0].final(found[each[1]], opening=False)
        self._waiting, self._pieces, self._earlier = [], [], [replace(each, written=found[each]) for each in pieces]
        return due


def recording_transcriber(recogniser: Recogniser, settings: TextSettings) -> Transcriber:
    """A model whose finals are cheap hears only a few seconds around each word, and gains nothing by waiting."""
    return (Transcriber if recogniser.finals_are_cheap else RecordingTranscriber)(recogniser, settings)
