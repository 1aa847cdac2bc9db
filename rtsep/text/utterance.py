"""The words of one stretch of speech: cheap partials while it grows, then one pass over all of it for the final."""

import copy
import itertools
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from rtsep.arrays import Floats
from rtsep.events import Transcript, Word
from rtsep.signal.framing import RATE
from rtsep.text.gate import Gate
from rtsep.text.language import Language
from rtsep.text.piece import Piece, Sound, Spans
from rtsep.text.recogniser import CONTEXT_SAMPLES, Passage, Recogniser
from rtsep.text.room import RoomSound
from rtsep.text.speech_detector import SpeechDetector
from rtsep.text.spelling import plain_words

# A word becomes stable once it is this old and two partials agree on it, or in any case once it is older still.
_AGREED_SAMPLES, _OVERDUE_SAMPLES = RATE * 2 // 5, RATE
# A cut falls in the last third of an utterance, but not among the last words, which the model has barely heard.
_CUT_FROM_SHARE, _CUT_MARGIN_SAMPLES = 2 / 3, RATE // 2
_LEAD_SAMPLES = RATE * 7 // 10  # of the room's sound, since the engine can be late to notice someone


class Spoken(NamedTuple):
    passage: Passage  # without what is not speech at either end
    spans: Spans


class Utterance:
    """What an open `gate` holds. `history` is what was said before a cut, if this follows one."""

    def __init__(
        self,
        recogniser: Recogniser,
        detector: SpeechDetector,
        gate: Gate,
        talker: str,
        language: Language,
        number: int,
        history: Sequence[Word] = (),
    ) -> None:
        self.gate, self.talker = gate, talker
        self.partial_end_sample = gate.start_sample
        self._recogniser, self._detector, self._language = recogniser, detector, language
        self._number, self._history = number, tuple(history)
        self._memo: dict[str, Floats] = {}
        self._open_sample = gate.start_sample  # where the words that may still change begin
        self._stable: list[Word] = []
        self._unstable: list[Word] = []
        self._written_stable: tuple[Word, ...] = ()
        self._shown: tuple[str, int] | None = None
        self._whole: list[Word] = []
        self._whole_end_sample: int | None = None

    def ended(self) -> "Utterance":
        """A copy that can wait for its words, while the gate goes on to the talker's next utterance."""
        ended = copy.copy(self)
        ended.gate = copy.copy(self.gate)
        return ended

    def rehear(self) -> None:
        """The gate's sound has changed. Stable words stay in the partials, as promised, until the final."""
        self._memo, self._whole_end_sample = {}, None
        self._history = tuple(word for word in self._history if word.end_sample <= self.gate.start_sample)
        if not self._stable:
            self._open_sample = self.partial_end_sample = self.gate.start_sample

    def open_passage(self) -> Passage | None:
        """The sound for the next partial, unless there is no new speech in it."""
        news_samples = self.gate.heard_end_sample - self.partial_end_sample
        self.partial_end_sample = self.gate.heard_end_sample
        passage = self._passage(self._open_sample, [*self._history, *self._stable])
        speech = self._detector.find(passage.samples[-max(news_samples, CONTEXT_SAMPLES) :])
        if speech.is_sure or (speech.spans and self._shown):
            return passage
        self._open_sample = max(self._open_sample, self.partial_end_sample - _OVERDUE_SAMPLES - _AGREED_SAMPLES)
        return None

    def partial(self, words: list[Word]) -> list[Transcript]:
        """The utterance so far, if the `words` of its open passage are news."""
        self._stabilise(words)
        written = self._written_stable + self._write(self._unstable, first=not self._stable)
        transcript = self._transcript(written, final=False)
        showing = transcript.text, transcript.stable_words
        if showing == (self._shown or ("", 0)):
            return []
        self._shown = showing
        return [transcript]

    def whole_pass(self, *, hurried: bool) -> list[Word]:
        """It is made again only if more has been heard since."""
        if self._whole_end_sample != self.gate.heard_end_sample:
            self._whole_end_sample = self.gate.heard_end_sample
            spoken = self._spoken(self.gate.heard_end_sample)
            self._whole = []
            if spoken:
                self._whole = spoken.spans.kept(self._recogniser.final_words(spoken.passage, hurried=hurried))
        return self._whole

    def piece(self, end_sample: int, room: RoomSound) -> Piece | None:
        """For a final that ends there, unless there is no speech in it."""
        spoken, active = self._spoken(end_sample), self.gate.active_samples(end_sample)
        if not spoken or not len(active):
            return None
        passage, spans = spoken
        own = Sound(passage.start_sample, passage.samples[passage.start_sample - passage.first_sample :])
        first_sample = max(own.start_sample - _LEAD_SAMPLES, 0)
        whole = Sound(first_sample, room.between(first_sample, own.end_sample))
        return Piece(self.talker, self._language, own, whole, active, spans)

    def _spoken(self, end_sample: int) -> Spoken | None:
        """The sound for a final that ends there, unless there is no speech in it."""
        if self.gate.speech_end_sample <= self.gate.start_sample:
            return None
        passage = self._passage(self.gate.start_sample, self._history)
        first, samples = passage.first_sample, passage.samples[: end_sample - passage.first_sample]
        spans, is_sure = self._detector.find(samples)
        if not spans or first + min(spans[-1].stop, len(samples)) <= passage.start_sample:
            return None
        passage = replace(
            passage,
            samples=samples[spans[0].start : spans[-1].stop],
            first_sample=first + spans[0].start,
            start_sample=max(passage.start_sample, first + spans[0].start),
        )
        return Spoken(passage, Spans([range(first + span.start, first + span.stop) for span in spans], is_sure))

    def final(self, words: Sequence[Word], *, opening: bool = True) -> list[Transcript]:
        """Without words there is a final only if there are partials to withdraw. An `opening` one gets a capital."""
        return [self._transcript(self._write(words, first=opening), final=True)] if words or self._shown else []

    def cut(self, *, hurried: bool) -> tuple[list[Word], int]:
        """The words up to the widest late gap between them, and the sample in that gap at which to go on."""
        words = self.whole_pass(hurried=hurried)
        start_sample, end_sample = self.gate.start_sample, self.gate.end_sample
        earliest = start_sample + int((end_sample - start_sample) * _CUT_FROM_SHARE)
        latest = end_sample - _CUT_MARGIN_SAMPLES
        ends = [start_sample, *(word.end_sample for word in words)]
        starts = [*(word.start_sample for word in words), end_sample]
        gaps = [(max(left, earliest), min(right, latest)) for left, right in zip(ends, starts, strict=True)]
        left, right = max(gaps, key=lambda gap: gap[1] - gap[0])
        cut_sample = (left + right) // 2 if left <= right else latest
        said = [word for word in words if word.start_sample < cut_sample]
        return said, max(cut_sample, ends[len(said)])

    def _passage(self, start_sample: int, history: Sequence[Word]) -> Passage:
        return Passage(self.gate.samples(), self.gate.first_sample, start_sample, self._language, history, self._memo)

    def _stabilise(self, words: list[Word]) -> None:
        if not self._language.is_likely:
            self._unstable = words
            return
        now = self.partial_end_sample
        earlier = [plain_words(word.word) for word in self._unstable]

        def is_stable(index: int) -> bool:
            agreed = earlier[index : index + 1] == [plain_words(words[index].word)]
            return now - words[index].end_sample >= (_AGREED_SAMPLES if agreed else _OVERDUE_SAMPLES)

        count = len(list(itertools.takewhile(is_stable, range(len(words)))))
        self._written_stable += self._write(words[:count], first=not self._stable)
        self._stable += words[:count]
        self._unstable = words[count:]
        # Midway between words, since the next pass may place their letters a frame or two away.
        next_start = self._unstable[0].start_sample if self._unstable else now - _AGREED_SAMPLES
        if count:
            self._open_sample = (words[count - 1].end_sample + next_start) // 2
        self._open_sample = max(self._open_sample, next_start - _OVERDUE_SAMPLES)

    def _write(self, words: Sequence[Word], *, first: bool) -> tuple[Word, ...]:
        return self._recogniser.writer.write(words, opening=first and not self._history)

    def _transcript(self, words: tuple[Word, ...], *, final: bool) -> Transcript:
        start, end = (words[0].start_sample, words[-1].end_sample) if words else (self.gate.start_sample,) * 2
        stable_words = len(words if final else self._written_stable)
        return Transcript(self.talker, self._number, final, words, stable_words, start, end, self._language.code)
