"""What the transcribers for a slow model share: an utterance ends before its words are known."""

from abc import ABC, abstractmethod

from rtsep.events import Transcript
from rtsep.text.piece import Piece
from rtsep.text.transcriber import Transcriber
from rtsep.text.utterance import Utterance


class DeferredTranscriber(Transcriber, ABC):
    """A long utterance is therefore cut in a lull, and not between two words."""

    @abstractmethod
    def _put_by(self, utterance: Utterance, piece: Piece | None) -> list[Transcript]:
        """Takes an utterance that is ending. Returns any transcripts that are due."""

    def _cut(self, talker: str) -> list[Transcript]:
        utterance = self._utterances[talker]
        finals = self._put_by(utterance, utterance.piece(cut_sample := utterance.gate.lull_sample(), self._room))
        utterance.gate.cut(cut_sample)
        self._begin(talker)
        return finals

    def _last_final(self, utterance: Utterance) -> list[Transcript]:
        return self._put_by(utterance, utterance.piece(utterance.gate.heard_end_sample, self._room))

    def _begun_beside(self, utterance: Utterance) -> list[Piece]:
        """What the others are saying."""
        others = (each for each in self._utterances.values() if each is not utterance)
        return [piece for each in others if (piece := each.piece(each.gate.heard_end_sample, self._room))]
