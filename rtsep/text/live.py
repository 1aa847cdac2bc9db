"""The transcriber for a live room, where a final cannot wait for what is said next."""

from dataclasses import replace

from rtsep.events import Transcript
from rtsep.signal.framing import RATE
from rtsep.text import hearing, lane
from rtsep.text.gate import MEMORY_SAMPLES
from rtsep.text.piece import Piece
from rtsep.text.recogniser import Recogniser
from rtsep.text.settings import TextSettings
from rtsep.text.speech_detector import SpeechDetector
from rtsep.text.transcriber import Transcriber
from rtsep.text.utterance import Utterance

_MOST_SAMPLES = 10 * RATE  # less than the longest utterance, so that no final is later than that one's
_REAL_OVERLAP_HOPS = 40  # after this much, their own stream alone gives as good a final, in one pass


class LiveTranscriber(Transcriber):
    """A short utterance is heard in one pass with the speech on either side of it, whoever's that is."""

    def __init__(self, recogniser: Recogniser, settings: TextSettings, detector: SpeechDetector | None = None) -> None:
        super().__init__(recogniser, settings, detector)
        self._earlier: list[Piece] = []

    def _last_final(self, utterance: Utterance) -> list[Transcript]:
        if self.hurried or utterance.follows_a_cut:
            return super()._last_final(utterance)
        if not (own := utterance.piece(utterance.gate.heard_end_sample, self._room)):
            return utterance.final(())
        self._earlier = [each for each in self._earlier if own.active[-1] - each.active[-1] < MEMORY_SAMPLES]
        others = *self._begun_beside(utterance), *reversed(self._earlier)
        company = lane.company([own], others, _MOST_SAMPLES, MEMORY_SAMPLES)
        overlapped = sum(map(own.shared_hops, company)) > _REAL_OVERLAP_HOPS
        (words,) = hearing.words_of([own], company, self._recogniser, apart=overlapped)
        self._earlier.append(replace(own, written=words))
        return utterance.final(words, opening=False)


def live_transcriber(recogniser: Recogniser, settings: TextSettings) -> Transcriber:
    """A model whose finals are cheap hears only a few seconds around each word, and gains nothing by company."""
    return (Transcriber if recogniser.finals_are_cheap else LiveTranscriber)(recogniser, settings)
