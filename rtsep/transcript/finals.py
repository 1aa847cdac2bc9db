"""Decides when the room is heard for its finals, and which sentences are then finished.

It goes by the sound's own clock alone, so a busy machine gives the same sentences, only later.
"""

from collections.abc import Container, Sequence
from typing import NamedTuple

from rtsep.events import Hop, Mended
from rtsep.signal.framing import RATE
from rtsep.text.recogniser import Recogniser
from rtsep.text.settings import TextSettings
from rtsep.text.speech_detector import SpeechDetector
from rtsep.transcript.hearing import CONTEXT_SAMPLES, Hearing, Request
from rtsep.transcript.sentences import Sentence, best_cut, closed, ends_sentence, is_interrupted, opened, sentences
from rtsep.transcript.tape import LEAD_SAMPLES, Tape
from rtsep.transcript.turn_log import TurnLog

# In a recording nobody waits, and Whisper errs less the more that it hears at once.
_RECORDED_PAUSE_SAMPLES, _RECORDED_SAMPLES = 4 * RATE, 26 * RATE
_BREATH_PAUSES = 3
_HANGOVER_SAMPLES = RATE * 2 // 5
_BARELY_HEARD_SAMPLES = RATE * 7 // 10  # the last words before a cut may be only half there
_TURN_SAMPLES = RATE  # a turn worth a hearing of its own
_STOPPED_SAMPLES = RATE * 3 // 10  # a word that ended this long ago is whole, if its talker has stopped
_RESUMING_SAMPLES = 4 * RATE  # after an interruption, a sentence may be taken up again for this long
_PATIENCE_SAMPLES = 2 * RATE  # with a diariser that is late


class Finished(NamedTuple):
    """Nothing that was said before `end_sample` is still to come."""

    sentences: list[Sentence]
    end_sample: int


class Finals:
    """While `hurried` is set, they are made faster and worse. `start_sample` is where the unwritten speech begins."""

    hurried = False

    def __init__(
        self,
        recogniser: Recogniser,
        detector: SpeechDetector,
        settings: TextSettings,
        turn_log: TurnLog,
        live: bool,
        threads: int = 0,
    ) -> None:
        self._tape, self._turn_log, self._live = Tape(), turn_log, live
        self.hearing = Hearing(recogniser, detector, self._tape, turn_log, best=settings.best, threads=threads)
        self._endpoint_samples = settings.endpoint_ms * RATE // 1000
        self._most_samples = round(settings.max_utterance_seconds * RATE)
        self.start_sample: int | None = None
        self._written_sample = self._speech_sample = 0
        self._punctuates = recogniser.punctuates
        self._unfinished: Finished | None = None  # as it was heard at a pause
        self._turns: dict[str, tuple[int, int]] = {}  # when each talker's speech began and ended
        self._cut_off: set[int] = set()  # the people whose last final stopped in mid-sentence

    def push(self, hop: Hop) -> Finished | None:
        now = hop.end_sample
        for name in self._tape.push(hop):
            self._turns[name], self._speech_sample = (self._turns.get(name, (now,))[0], now), now
            if self.start_sample is None:
                self.start_sample = max(now - LEAD_SAMPLES, self._written_sample)
        if self.start_sample is None:
            self._tape.forget_before(now - LEAD_SAMPLES - CONTEXT_SAMPLES)
            return None
        pause_samples = self._endpoint_samples if self._live else max(self._endpoint_samples, _RECORDED_PAUSE_SAMPLES)
        if self._unfinished and self._unfinished.end_sample > self._speech_sample:
            return self.flush() if now - self._speech_sample >= _BREATH_PAUSES * pause_samples else None
        if now - self._speech_sample >= pause_samples and self._is_diarised(self._speech_sample):
            # The engine misses soft speech that the diariser hears.
            turns = self._turn_log.between(self._speech_sample, now)
            self._speech_sample = min(max([self._speech_sample, *(turn.end_sample for turn in turns)]), now)
            if now - self._speech_sample >= pause_samples:
                return self._pause(self.start_sample)
        if now - self.start_sample >= (min(self._most_samples, _RECORDED_SAMPLES) if self._live else _RECORDED_SAMPLES):
            return self._cut(self.start_sample, forced=True)
        ended = {name: turn for name, turn in self._turns.items() if now - turn[1] >= self._endpoint_samples}
        if not self._live or self._speech_sample < now:
            return None
        if not (ended and all(self._is_diarised(end) for _, end in ended.values())):
            return None
        self._turns = {name: turn for name, turn in self._turns.items() if name not in ended}
        is_worth_it = any(end - start >= _TURN_SAMPLES for start, end in ended.values())
        return self._cut(self.start_sample, forced=False, stopped=ended) if is_worth_it else None

    def mend(self, mended: Mended) -> None:
        self._tape.mend(mended)

    def flush(self) -> Finished | None:
        """All that has been said is finished."""
        if self.start_sample is None:
            return None
        if not (self._unfinished and self._unfinished.end_sample > self._speech_sample):
            self._unfinished = self._until_the_pause(self.start_sample)
        finished = self._finish(*self._unfinished)
        self.start_sample, self._turns, self._unfinished, self._cut_off = None, {}, None, set()
        return finished

    def give_up(self) -> int | None:
        """Drops the unwritten speech, and returns where it began."""
        start_sample, self.start_sample, self._written_sample = self.start_sample, None, self._tape.end_sample
        self._turns, self._unfinished, self._cut_off = {}, None, set()
        return start_sample

    def _is_diarised(self, sample: int) -> bool:
        known_sample = self._turn_log.known_sample
        return known_sample is None or known_sample >= sample or self._tape.end_sample - sample > _PATIENCE_SAMPLES

    def _sentences(self, start_sample: int, end_sample: int, stopped: Container[str] = ()) -> list[Sentence]:
        said = self.hearing.words(Request(start_sample, end_sample, self.hurried, stopped))
        return sentences(
            said, self._endpoint_samples * (_BREATH_PAUSES + 1 if self._punctuates else 1), self._most_samples
        )

    def _until_the_pause(self, start_sample: int) -> Finished:
        end_sample = min(self._speech_sample + _HANGOVER_SAMPLES, self._tape.end_sample)
        return Finished(self._sentences(start_sample, end_sample), end_sample)

    def _pause(self, start_sample: int) -> Finished | None:
        """A sentence that has no end yet waits a little longer, in case the pause was only for breath."""
        heard = self._unfinished = self._until_the_pause(start_sample)
        words = [word for sentence in heard.sentences for word in sentence.words]
        waiting = [
            sentence
            for sentence in {each.person: each for each in heard.sentences}.values()
            if not ends_sentence(sentence.words[-1])
            and self._speech_sample - sentence.end_sample < _BREATH_PAUSES * self._endpoint_samples
            and not is_interrupted(words, sentence.end_sample, heard.end_sample)
        ]
        if not (self._live and self._punctuates and waiting):
            return self.flush()
        self._unfinished = Finished(waiting, heard.end_sample)
        done = [sentence for sentence in heard.sentences if sentence not in waiting]
        self.start_sample = _before(min(each.start_sample for each in waiting), done, start_sample)
        return self._finish(done, self.start_sample, waiting)

    def _cut(self, start_sample: int, *, forced: bool, stopped: Container[str] = ()) -> Finished:
        """Someone is still speaking. Their last sentence is heard again later, unless that would leave too much."""
        now = self._tape.end_sample
        latest_sample = now - min(_BARELY_HEARD_SAMPLES, (now - start_sample) // 3)
        earliest_sample = start_sample + (now - start_sample) // 3 if forced else start_sample
        heard = self._sentences(start_sample, now, stopped)
        last = max(heard, key=lambda sentence: sentence.end_sample, default=None)
        done: list[Sentence] = []
        waiting: list[Sentence] = []
        for sentence in heard:
            person, words = sentence
            is_open = sentence is last or (self._punctuates and not ends_sentence(words[-1]))
            has_stopped = self._turn_log.names[person] in stopped and sentence.end_sample <= now - _STOPPED_SAMPLES
            is_over = has_stopped and ends_sentence(words[-1])
            if any(each.person == person for each in waiting):  # a person's words are written in order
                count = 0
            elif is_over or sentence.end_sample <= latest_sample - is_open * self._endpoint_samples * 2:
                count = len(words)
            elif forced and sentence.start_sample < earliest_sample:
                count = best_cut(words, (start_sample + now) // 2, latest_sample) or len(words)
            else:
                count = 0
            done += [Sentence(person, words[:count])] if count else []
            waiting += [Sentence(person, words[count:])] if count < len(words) else []
        cut_sample = min([latest_sample, self.hearing.unheard_sample, *(each.start_sample for each in waiting)])
        self.start_sample = _before(cut_sample, done, earliest_sample)
        return self._finish(done, self.start_sample, waiting)

    def _finish(self, done: list[Sentence], end_sample: int, waiting: Sequence[Sentence] = ()) -> Finished:
        for sentence in done:
            self.hearing.note_written(*sentence)
        self._written_sample = end_sample
        self._tape.forget_before(end_sample - CONTEXT_SAMPLES)
        return Finished([self._written(each, [*done[n + 1 :], *waiting]) for n, each in enumerate(done)], end_sample)

    def _written(self, sentence: Sentence, later: Sequence[Sentence]) -> Sentence:
        """With a capital and a full stop, except where one sentence has been cut into two finals."""
        person, words = sentence
        words = words if person in self._cut_off else opened(words)
        self._cut_off.discard(person)
        following = next((each for each in later if each.person == person), None)
        if following and not ends_sentence(words[-1]):
            resumes = self._punctuates and following.words[0].word.islower()
            if following.start_sample - sentence.end_sample < (
                _RESUMING_SAMPLES if resumes else self._endpoint_samples
            ):
                self._cut_off.add(person)
                return Sentence(person, words)
        return Sentence(person, closed(words, self.hearing.language(person).code) if self._punctuates else words)


def _before(sample: int, done: list[Sentence], earliest_sample: int) -> int:
    """Midway through the pause before it, since the next hearing may time the words a little otherwise."""
    ends = [word.end_sample for sentence in done for word in sentence.words if word.end_sample <= sample]
    return max((max([*ends, sample - RATE]) + sample) // 2, earliest_sample)
