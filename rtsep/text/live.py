"""The transcriber for a live room, where a final cannot wait for what is said next."""

from rtsep.events import Transcript
from rtsep.signal.framing import RATE
from rtsep.text import lane
from rtsep.text.gate import MEMORY_SAMPLES
from rtsep.text.recogniser import Recogniser
from rtsep.text.settings import TextSettings
from rtsep.text.speech_detector import SpeechDetector
from rtsep.text.transcriber import Transcriber
from rtsep.text.utterance import Utterance

_MOST_SAMPLES = 10 * RATE  # less than the longest utterance, so that no final is later than that one's


class LiveTranscriber(Transcriber):
    """A short utterance is heard in one pass with the speech on either side of it, whoever's that is."""

    def __init__(self, recogniser: Recogniser, settings: TextSettings, detector: SpeechDetector | None = None) -> None:
        super().__init__(recogniser, settings, detector)
        self._earlier: list[lane.Piece] = []

    def _finish(self, talker: str) -> list[Transcript]:
        utterance = self._utterances[talker]
        spoken, own = utterance.piece(utterance.gate.heard_end_sample)
        if not (spoken and own):
            return super()._finish(talker)
        self._earlier = [each for each in self._earlier if own.active[-1] - each.active[-1] < MEMORY_SAMPLES]
        pieces = [own] if self.hurried or utterance.follows_a_cut else self._around(own, utterance)
        self._earlier.append(own)
        if len(pieces) > 1:
            heard = zip(pieces, lane.words_of(pieces, self._recogniser), strict=True)
            if words := spoken.kept(next(words for piece, words in heard if piece is own)):
                finals = self._utterances.pop(talker).final(words, opening=False)
                utterance.gate.close()
                return finals
        return super()._finish(talker)

    def _around(self, own: lane.Piece, utterance: Utterance) -> list[lane.Piece]:
        """With what others have begun to say, and then the latest that was said before, in order of start."""
        others = (each for each in self._utterances.values() if each is not utterance)
        begun = [each.piece(each.gate.heard_end_sample)[1] for each in others]
        pieces, room = [own], _MOST_SAMPLES - len(own.samples)
        for other in (*filter(None, begun), *reversed(self._earlier)):
            if room >= RATE and all(other.goes_with(each) for each in pieces):
                pieces.append(other.ending(room))
                room -= len(other.samples)
        return sorted(pieces, key=lambda each: each.passage.start_sample)


def live_transcriber(recogniser: Recogniser, settings: TextSettings) -> Transcriber:
    """A model whose finals are cheap hears only a few seconds around each word, and gains nothing by company."""
    return (Transcriber if recogniser.finals_are_cheap else LiveTranscriber)(recogniser, settings)
