"""Turns what the engine and the diariser tell into partials, finals and revisions."""

import itertools
import sys
import threading
from collections import deque
from dataclasses import replace

from rtsep.events import UNPUBLISHED, Gap, Hop, Mended, Revision, Transcript, Turns
from rtsep.signal.framing import RATE
from rtsep.text.recogniser import Recogniser
from rtsep.text.settings import AUTO_LANGUAGE, TextSettings
from rtsep.text.speech_detector import SpeechDetector
from rtsep.transcript.captions import Captions
from rtsep.transcript.finals import Finals, Finished
from rtsep.transcript.rewording import Reworded
from rtsep.transcript.second_hearing import SecondHearing
from rtsep.transcript.segments import Segments, final_of, withdrawal
from rtsep.transcript.turn_log import TurnLog

_REVISING_SAMPLES = 3 * RATE  # the diariser's last seconds still waver
_REMEMBERED_SAMPLES = 3600 * RATE


class Transcriber:
    """It has two sides, which may each have a thread: `write` makes finals, and `caption` partials.

    Each side is given every hop, in order. What they make gathers in `outbox`. For a recording, which is not `live`,
    finals wait until half a minute can be heard at once. A `second` hearing is a third side: `hear_again`.
    The `threads` are for `Hearing`.
    """

    def __init__(
        self,
        recogniser: Recogniser,
        settings: TextSettings,
        *,
        live: bool,
        detector: SpeechDetector | None = None,
        second: SecondHearing | None = None,
        threads: int = 0,
    ) -> None:
        self._second, self._reworded = second, deque[Reworded]()
        self.outbox: deque[Transcript | Revision | Gap] = deque()
        self._recogniser, self._numbers, self._lock = recogniser, itertools.count(), threading.Lock()
        self._turn_log, detector = TurnLog(), detector or SpeechDetector()
        self.finals, self._segments = (
            Finals(recogniser, detector, settings, self._turn_log, live, threads),
            Segments(self._turn_log),
        )
        self._captions = Captions(recogniser, detector, settings.partial_ms * RATE // 1000, self._numbers)
        self.has_captions = settings.partial_ms > 0
        self._now_sample = self._revised_sample = 0
        self._has_ended = False

    def push(self, item: Hop | Turns) -> None:
        """Both sides, on one thread."""
        if isinstance(item, Hop) and self.has_captions:
            self.caption([item])
        self.write(item)

    def write(self, item: Hop | Turns | Mended) -> None:
        if isinstance(item, Mended):
            self.finals.mend(item)
            if self._second:
                self._second.mend(item)
            return
        if isinstance(item, Turns):
            renamed = {n for n, name in item.names.items() if self._turn_log.names.get(n, name) != name}
            self._segments.note(self._turn_log.revise(item), () if item.by_user else renamed)
            return
        if item.start_sample > self._now_sample:  # sound was lost, and the words on either side must not be joined
            self._end_utterances()
        self._now_sample = item.end_sample
        self._turn_log.hear(item)
        self._publish(self.finals.push(item))
        if self._second:
            self._second.push(item, self.finals.start_sample, self._turn_log)
        if self._now_sample - self._revised_sample >= _REVISING_SAMPLES:
            self._revise()

    def flush(self) -> None:
        """Ends every utterance. More sound may follow."""
        self._end_utterances()
        self._revise()

    def hear_again(self) -> bool:
        """One stretch, if any is waiting. The side that writes must then `take_second_words`."""
        return bool(self._second and self._second.hear(self._reworded))

    def take_second_words(self) -> None:
        if count := len(self._reworded):
            for reworded in list(self._reworded)[:count]:
                self._segments.reword(*reworded)
            self._revise()
            for _ in range(count):  # only now, or they would for a moment be neither waiting nor in the outbox
                self._reworded.popleft()

    @property
    def unrevised_samples(self) -> int:
        """Sound that waits for its second hearing."""
        return (self._second.waiting_samples or len(self._reworded)) if self._second else 0

    def take(self, most: int = sys.maxsize) -> list[Transcript | Revision | Gap]:
        return [self.outbox.popleft() for _ in range(min(len(self.outbox), most))]

    def caption(self, hops: list[Hop], *, hearing: bool = True) -> None:
        """At most one partial for each talker, however many hops."""
        with self._lock:
            for hop in hops:
                self._captions.push(hop)
            passages = self._captions.due() if hearing and not self._has_ended else {}
        if passages:
            heard = self._captions.hear(passages)
            with self._lock:
                self.outbox += self._captions.partials(heard)

    def give_up(self, *, for_good: bool) -> int | None:
        """No finals will come for the speech that is waiting, so its captions stand. Returns where it begins."""
        with self._lock:
            shown = (caption.shown for caption in self._captions.close({}, sys.maxsize) if caption.shown)
            self.outbox += [replace(partial, final=True, stable_words=len(partial.words)) for partial in shown]
            self._captions.close({}, self._now_sample)
            self._has_ended = for_good
            if self._second and not for_good:
                self._second.leave_out(self._now_sample, self._turn_log)
            return self.finals.give_up()

    def _end_utterances(self) -> None:
        self._publish(self.finals.flush())
        if self._second:
            self._second.end_stretch(self._turn_log)

    def _revise(self) -> None:
        self.outbox += self._segments.revisions(self._now_sample)
        self._revised_sample = self._now_sample
        self._turn_log.forget_before(self._now_sample - _REMEMBERED_SAMPLES)

    def _publish(self, finished: Finished | None) -> None:
        """Each talker's first final takes the place of their caption. A caption that gets none is withdrawn."""
        if not finished:
            return
        names, is_per_talker = self._turn_log.names, self._recogniser.language == AUTO_LANGUAGE
        sentences = [each for each in finished.sentences if names[each.person] != UNPUBLISHED]
        with self._lock:
            if self._has_ended:
                return
            for person, _ in sentences:
                if (found := self.finals.hearing.language(person)).is_likely:
                    self._captions.languages[names[person] * is_per_talker] = found.code
            ends = {names[each.person]: each.end_sample for each in sentences}
            shown = {each.talker: each.shown for each in self._captions.close(ends, finished.end_sample) if each.shown}
            self.outbox += [withdrawal(partial) for talker, partial in shown.items() if talker not in ends]
            segments = []
            for person, words in sentences:
                number = shown.pop(names[person]).utterance if names[person] in shown else next(self._numbers)
                language = self.finals.hearing.language(person).code
                final = final_of(names[person], number, self._recogniser.writer.write(words, opening=False), language)
                self.outbox.append(final)
                segments.append(self._segments.add(final, person))
        if self._second:
            self._second.add(segments, finished.end_sample, self._turn_log)
