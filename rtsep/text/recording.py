"""The transcriber for a recording, where nobody waits for a final."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from rtsep.events import Audio, Transcript, Word
from rtsep.signal.framing import RATE
from rtsep.text import hearing, lane
from rtsep.text.deferred import DeferredTranscriber
from rtsep.text.piece import Piece
from rtsep.text.recogniser import Recogniser
from rtsep.text.settings import TextSettings
from rtsep.text.speech_detector import SpeechDetector
from rtsep.text.transcriber import Transcriber
from rtsep.text.utterance import Utterance

_REACH_SAMPLES = 3 * RATE  # of what is said on either side of a pass


class RecordingTranscriber(DeferredTranscriber):
    """Utterances end as they do live. Their finals wait until half a minute of them can be heard in one pass.

    Partials wait among them, so that all come in the order that they would have had.
    """

    def __init__(self, recogniser: Recogniser, settings: TextSettings, detector: SpeechDetector | None = None) -> None:
        super().__init__(recogniser, settings, detector)
        self._waiting: list[tuple[Utterance, Piece | None] | Transcript] = []
        self._earlier: list[Piece] = []

    @property
    def _pieces(self) -> list[Piece]:
        return [each[1] for each in self._waiting if isinstance(each, tuple) and each[1]]

    def flush(self, hops: Iterable[Audio] = ()) -> list[Transcript]:
        return super().flush(hops) + self._all_waiting([])

    def _partials(self) -> list[Transcript]:
        self._waiting += super()._partials()
        return []

    def _put_by(self, utterance: Utterance, piece: Piece | None) -> list[Transcript]:
        """Returns all that waited before it, if there is no room beside them."""
        finals, rooms = [], [each.room for each in self._pieces]
        if piece and rooms and lane.length([*rooms, piece.room]) > lane.LONGEST_SAMPLES:
            finals = self._all_waiting([piece, *self._begun_beside(utterance)])
        self._waiting.append((utterance.ended(), piece))
        return finals

    def _all_waiting(self, later: Sequence[Piece]) -> list[Transcript]:
        found: dict[Piece | None, list[Word]] = {None: []}
        if pieces := self._pieces:
            company = lane.company(pieces, [*later, *self._earlier], lane.LONGEST_SAMPLES, _REACH_SAMPLES)
            found |= zip(pieces, hearing.words_of(pieces, company, self._recogniser), strict=True)
        due: list[Transcript] = []
        for each in self._waiting:
            due += [each] if isinstance(each, Transcript) else each[0].final(found[each[1]], opening=False)
        self._waiting, self._earlier = [], [replace(each, written=found[each]) for each in pieces]
        return due


def recording_transcriber(recogniser: Recogniser, settings: TextSettings) -> Transcriber:
    """A model whose finals are cheap hears only a few seconds around each word, and gains nothing by waiting."""
    return (Transcriber if recogniser.finals_are_cheap else RecordingTranscriber)(recogniser, settings)
