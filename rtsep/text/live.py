"""The transcriber for a live room, where a final cannot wait for what is said next."""

from collections import deque
from collections.abc import Iterable
from concurrent.futures import Executor, Future
from dataclasses import replace

from rtsep.events import Audio, Transcript
from rtsep.signal.framing import RATE
from rtsep.text import hearing, lane
from rtsep.text.deferred import DeferredTranscriber
from rtsep.text.gate import MEMORY_SAMPLES
from rtsep.text.piece import Piece
from rtsep.text.recogniser import Recogniser
from rtsep.text.settings import TextSettings
from rtsep.text.speech_detector import SpeechDetector
from rtsep.text.transcriber import Transcriber
from rtsep.text.utterance import Utterance

_MOST_SAMPLES = 10 * RATE  # less than the longest utterance, so that no final is later than that one's
_REAL_OVERLAP_HOPS = 40  # after this much, their own stream alone gives as good a final, in one pass
_MOST_UNFINISHED = 2  # past this the caller waits, and so finds out that it is behind


class LiveTranscriber(DeferredTranscriber):
    """A short utterance is heard in one pass with the speech on either side of it, whoever's that is.

    A `finisher` of one thread makes the finals while other talkers' partials go on. Each then comes from a later call.
    """

    def __init__(
        self,
        recogniser: Recogniser,
        settings: TextSettings,
        detector: SpeechDetector | None = None,
        finisher: Executor | None = None,
    ) -> None:
        super().__init__(recogniser, settings, detector)
        self._finisher, self._unfinished = finisher, deque[tuple[str, Future[list[Transcript]]]]()
        self._earlier: list[Piece] = []

    def catch_up(self, hops: Iterable[Audio]) -> list[Transcript]:
        return super().catch_up(hops) + self._finished(_MOST_UNFINISHED if self._utterances else 0)

    def flush(self, hops: Iterable[Audio] = ()) -> list[Transcript]:
        return super().flush(hops) + self._finished(0)

    def _finished(self, most_left: int) -> list[Transcript]:
        finals = []
        while len(self._unfinished) > most_left or self._has_a_final():
            finals += self._unfinished.popleft()[1].result()
        return finals

    def _has_a_final(self) -> bool:
        return bool(self._unfinished) and self._unfinished[0][1].done()

    def _due(self, interval_samples: int) -> list[Utterance]:
        """A talker's partials never come before the final of their last utterance, and hold up none that is made."""
        busy = {talker for talker, _ in self._unfinished}
        return [each for each in super()._due(interval_samples) if each.talker not in busy and not self._has_a_final()]

    def _put_by(self, utterance: Utterance, piece: Piece | None) -> list[Transcript]:
        beside = self._begun_beside(utterance) if piece and not self.hurried else []
        if not self._finisher:
            return self._final(utterance, piece, beside, self.hurried)
        final = self._finisher.submit(self._final, utterance.ended(), piece, beside, self.hurried)
        self._unfinished.append((utterance.talker, final))
        return []

    def _final(self, utterance: Utterance, own: Piece | None, beside: list[Piece], hurried: bool) -> list[Transcript]:
        if not own:
            return utterance.final(())
        if hurried:
            words = own.spans.kept(lane.words_of([own.own], own.language, self._recogniser, hurried=True))
            return utterance.final(words, opening=False)
        self._earlier = [each for each in self._earlier if own.active[-1] - each.active[-1] < MEMORY_SAMPLES]
        company = lane.company([own], [*beside, *reversed(self._earlier)], _MOST_SAMPLES, MEMORY_SAMPLES)
        overlapped = sum(map(own.shared_hops, company)) > _REAL_OVERLAP_HOPS
        (words,) = hearing.words_of([own], company, self._recogniser, apart=overlapped)
        self._earlier.append(replace(own, written=words))
        return utterance.final(words, opening=False)


def live_transcriber(recogniser: Recogniser, settings: TextSettings, finisher: Executor | None = None) -> Transcriber:
    """A model whose finals are cheap hears only a few seconds around each word, and gains nothing by company."""
    if recogniser.finals_are_cheap:
        return Transcriber(recogniser, settings)
    return LiveTranscriber(recogniser, settings, finisher=finisher)
