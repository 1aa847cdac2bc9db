"""The words of one stretch of speech: cheap partials while it grows, then one pass over all of it for the final."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rtsep.arrays import Floats
from rtsep.events import Transcript, Word
from rtsep.signal.framing import RATE
from rtsep.text.acoustic import AcousticModel
from rtsep.text.decoder import Decoder
from rtsep.text.gate import Stretch
from rtsep.text.spelling import Writer

# The sound that the model hears again before the first word that is still open.
_CONTEXT_SAMPLES = RATE * 6 // 5
# A word becomes stable once it is this old and two partials agree on it, or in any case once it is older still.
_AGREED_SAMPLES, _OVERDUE_SAMPLES = RATE * 2 // 5, RATE
# Features depend on the utterance's level, so they are kept only once it is long enough to have one.
_LEVEL_SAMPLES = RATE
# A cut falls in the last third of an utterance, but not among the last words, which the model has barely heard.
_CUT_FROM_SHARE, _CUT_MARGIN_SAMPLES = 2 / 3, RATE // 2


@dataclass(frozen=True)
class Recogniser:
    """What all utterances share."""

    model: AcousticModel
    decoder: Decoder
    writer: Writer


class Utterance:
    """The part of `stretch` from `start_sample` on. `history` is what was said before a cut, if this follows one."""

    def __init__(
        self,
        recogniser: Recogniser,
        talker: str,
        number: int,
        stretch: Stretch,
        start_sample: int,
        history: Sequence[Word] = (),
    ) -> None:
        self.stretch = stretch
        self.start_sample = start_sample
        self.partial_end_sample = start_sample
        self._recogniser = recogniser
        self._talker, self._number, self._history = talker, number, tuple(history)
        self._features: Floats | None = None
        self._open_sample = start_sample  # where the words that may still change begin
        self._stable: list[Word] = []
        self._unstable: list[Word] = []
        self._written_stable: tuple[Word, ...] = ()
        self._shown: tuple[str, int] | None = None
        self._whole: list[Word] = []
        self._whole_end_sample: int | None = None

    def partial(self) -> list[Transcript]:
        """The utterance so far, if that is news."""
        self.partial_end_sample = self.stretch.heard_end_sample
        words = self._words(self._extended_features(), self._open_sample, [*self._history, *self._stable])
        self._stabilise(words)
        written = self._written_stable + self._write(self._unstable, first=not self._stable)
        transcript = self._transcript(written, final=False)
        showing = transcript.text, transcript.stable_words
        if showing == (self._shown or ("", 0)):
            return []
        self._shown = showing
        return [transcript]

    def whole_pass(self) -> list[Word]:
        """It is made again only if more has been heard since."""
        if self._whole_end_sample != self.stretch.heard_end_sample:
            samples, model = self.stretch.samples(), self._recogniser.model
            features = model.features(samples) if model.frame_count(len(samples)) and np.ptp(samples) else None
            self._whole = self._words(features, self.start_sample, self._history)
            self._whole_end_sample = self.stretch.heard_end_sample
        return self._whole

    def final(self, words: Sequence[Word]) -> list[Transcript]:
        """Without words there is a final only if there are partials to withdraw."""
        return [self._transcript(self._write(words, first=True), final=True)] if words or self._shown else []

    def cut(self, next_number: int) -> tuple[list[Transcript], "Utterance"]:
        """Ends at the widest late gap between words. Returns the final, and the utterance that goes on from there."""
        words = self.whole_pass()
        end_sample = self.stretch.end_sample
        earliest = self.start_sample + int((end_sample - self.start_sample) * _CUT_FROM_SHARE)
        latest = end_sample - _CUT_MARGIN_SAMPLES
        ends = [self.start_sample, *(word.end_sample for word in words)]
        starts = [*(word.start_sample for word in words), end_sample]
        gaps = [(max(left, earliest), min(right, latest)) for left, right in zip(ends, starts, strict=True)]
        left, right = max(gaps, key=lambda gap: gap[1] - gap[0])
        cut_sample = (left + right) // 2 if left <= right else latest
        said = [word for word in words if word.start_sample < cut_sample]
        cut_sample = max(cut_sample, ends[len(said)])
        self.stretch.forget_before(max(self.stretch.start_sample, cut_sample - _CONTEXT_SAMPLES))
        return self.final(said), Utterance(self._recogniser, self._talker, next_number, self.stretch, cut_sample, said)

    def _extended_features(self) -> Floats | None:
        samples = self.stretch.samples()
        model = self._recogniser.model
        kept = self._features if self._features is not None and len(samples) > _LEVEL_SAMPLES else ()
        if model.frame_count(len(samples)) > len(kept) and np.ptp(samples):
            fresh = model.features(samples, len(kept))
            self._features = np.concatenate([kept, fresh]) if len(kept) else fresh
        return self._features

    def _words(self, features: Floats | None, from_sample: int, history: Sequence[Word]) -> list[Word]:
        """The words from `from_sample` on, heard with a little of what came before."""
        model = self._recogniser.model
        first = -((self.stretch.start_sample - from_sample) // model.frame_samples)
        if features is None or first >= len(features):
            return []
        context = min(first, _CONTEXT_SAMPLES // model.frame_samples)
        log_probs = model.log_probs(features[first - context :])[context:]
        return self._recogniser.decoder.words(
            log_probs, self.stretch.start_sample + first * model.frame_samples, history
        )

    def _stabilise(self, words: list[Word]) -> None:
        now = self.partial_end_sample
        earlier = [word.word for word in self._unstable]

        def is_stable(index: int) -> bool:
            agreed = earlier[index : index + 1] == [words[index].word]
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
        start, end = (words[0].start_sample, words[-1].end_sample) if words else (self.start_sample,) * 2
        stable_words = len(words if final else self._written_stable)
        return Transcript(self._talker, self._number, final, words, stable_words, start, end)
