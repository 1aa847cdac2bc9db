"""Everyone's words in one stretch of sound.

The microphone's sound has no distortion, but gives only one person's words at a time. So those who spoke over another
are also heard in their own streams, and where the two hearings differ, the surer stands.
"""

import copy
import itertools
from collections import defaultdict
from collections.abc import Callable, Container, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from rtsep.events import UNPUBLISHED, Turn, Word
from rtsep.signal.framing import RATE
from rtsep.text.language import Language
from rtsep.text.recogniser import Passage, Recogniser
from rtsep.text.settings import AUTO_LANGUAGE
from rtsep.text.speech_detector import SpeechDetector
from rtsep.threads import in_order
from rtsep.transcript.assigning import assign
from rtsep.transcript.merging import is_among, mended, without_leaks
from rtsep.transcript.tape import Tape
from rtsep.transcript.turn_log import TurnLog, joined
from rtsep.voices.voice import OTHERS
from rtsep_clients.names import is_guest
from rtsep_clients.systems import release_free_memory

CONTEXT_SAMPLES = RATE * 6 // 5  # of words that are known already
_LEAST_OVERLAP_SAMPLES = RATE // 2
_SHORTEST_WORD_SAMPLES = RATE // 5
_BURIED_SHARE = 0.6  # with this much overlap, the microphone's sound is not worth a pass
_EDGE_SAMPLES = RATE * 3 // 10  # turns miss the soft edges of words
_REACH_SAMPLES = 10 * RATE  # a word that is in nobody's turn goes to the nearest
_LEAST_CONFIDENCE = 0.4  # of a hearing's words, on average
_STRAY_SAMPLES, _STRAY_WORDS, _STRAY_CONFIDENCE = RATE, 2, 0.15
_PROMPT_WORDS = 40
Said = dict[int, list[Word]]


class Request(NamedTuple):
    start_sample: int
    end_sample: int
    hurried: bool
    stopped: Container[str] = ()  # those whose words are wanted now, if not everybody's


class Hearing:
    """It remembers what has been written, as context, and so as not to write it again.

    With `threads`, the microphone and the streams are heard side by side, which gives the same words.
    """

    def __init__(
        self,
        recogniser: Recogniser,
        detector: SpeechDetector,
        tape: Tape,
        turn_log: TurnLog,
        *,
        best: bool = False,
        threads: int = 0,
    ) -> None:
        self._threads = threads
        self.unheard_sample = 0  # where the speech begins that the last hearing left out
        self._least_overlap_samples = _SHORTEST_WORD_SAMPLES if best else _LEAST_OVERLAP_SAMPLES
        self._recogniser, self._detector, self._tape, self._turn_log = recogniser, detector, tape, turn_log
        self._room_language = Language(recogniser.language)
        self._languages: defaultdict[int, Language] = defaultdict(lambda: Language(recogniser.language))
        self._written: defaultdict[int, list[Word]] = defaultdict(list)
        self._microphone_words: list[Word] = []

    def language(self, person: int) -> Language:
        return self._languages[person] if self._recogniser.language == AUTO_LANGUAGE else self._room_language

    def note_written(self, person: int, words: Sequence[Word]) -> None:
        self._written[person] = [*self._written[person], *words][-_PROMPT_WORDS:]

    def words(self, request: Request) -> Said:
        start_sample, end_sample, *_ = request
        self.unheard_sample = end_sample
        turns = self._turn_log.between(start_sample, end_sample) or self._turn_log.guessed(start_sample, end_sample)
        overlapped = self._overlapped_samples(turns, start_sample)
        spoken_samples = sum(min(end, end_sample) - max(start, start_sample) for _, start, end in turns)
        if self._recogniser.language == AUTO_LANGUAGE or sum(overlapped.values()) > _BURIED_SHARE * spoken_samples:
            self._microphone_words = []
            wanted = [each for each in overlapped if self._turn_log.names[each] in request.stopped] or list(overlapped)
            left = [(turn, self._written_sample(turn.person)) for turn in turns if turn.person not in wanted]
            starts = [max(turn.start_sample - _EDGE_SAMPLES, done) for turn, done in left if turn.end_sample > done]
            self.unheard_sample = min([end_sample, *starts])
            apart = self._all_heard([partial(self._own_words, person, turns, request) for person in wanted])
            return without_leaks({person: words for each in apart for person, words in each.items()})
        parted = [person for person, samples in overlapped.items() if samples >= self._least_overlap_samples]
        passes = [partial(self._own_words, person, turns, request) for person in parted]
        said, *apart = self._all_heard([partial(self._unseparated_words, request), *passes])
        own = without_leaks({person: words for each in apart for person, words in each.items()})
        for person in {*said, *own}:
            taken = [word for other, words in own.items() if other != person for word in words]
            said[person] = mended(own.get(person, []), said.get(person, []), taken)
        return said

    def _all_heard(self, passes: Sequence[Callable[[Language], Said]]) -> list[Said]:
        """They hear the same speech, so only the first adds to what is known of the room's language."""
        room, was_unknown = self._room_language, not self._room_language.code
        languages = [copy.deepcopy(room) if n else room for n in range(len(passes))]
        heard = list(in_order(map(partial, passes, languages), self._threads, len(passes)))
        for n, language in enumerate(languages):
            if was_unknown and room.code and language.code not in ("", room.code):  # it had nothing to go by
                heard[n] = passes[n](copy.deepcopy(room))
        return heard

    def _overlapped_samples(self, turns: Sequence[Turn], start_sample: int) -> dict[int, int]:
        """For each who speaks. The engine also takes noise or laughter for a second talker, so the turns must agree."""
        shared: dict[int, list[Turn]] = {turn.person: [] for turn in turns}
        for one in turns:
            shared[one.person] += [
                Turn(one.person, max(one.start_sample, start), min(one.end_sample, end))
                for person, start, end in turns
                if person != one.person and start < one.end_sample and one.start_sample < end
            ]
        names = self._turn_log.names
        return {
            person: self._tape.overlapped_samples(names[person], start_sample, own) for person, own in shared.items()
        }

    def _unseparated_words(self, request: Request, language: Language) -> Said:
        start_sample, end_sample, *_ = request
        history = [word for word in self._microphone_words if word.start_sample < start_sample][-_PROMPT_WORDS:]
        first_sample = max(start_sample - CONTEXT_SAMPLES, 0)
        samples = self._tape.microphone(first_sample, end_sample)
        passage = Passage(samples, first_sample, start_sample, language, history, separated=False)
        words = self._heard(passage, request.hurried)
        # One that is timed before the passage must not pass for history when the passage is heard again.
        self._microphone_words = history + [replace(w, start_sample=max(w.start_sample, start_sample)) for w in words]
        written = [word for own in self._written.values() for word in own if word.end_sample > start_sample]
        words, log = [word for word in words if not is_among(word, written)], self._turn_log
        turns = log.between(start_sample - _REACH_SAMPLES, end_sample)
        if not any(turn.end_sample > start_sample for turn in turns):  # the diariser took it for noise
            turns = log.guessed(start_sample, end_sample) or turns
        said: Said = {}
        for word, person in zip(words, assign(words, turns), strict=True) if turns else ():
            if _middle(word) > self._written_sample(person):
                said.setdefault(person, []).append(word)
        return said

    def _own_words(self, person: int, turns: Sequence[Turn], request: Request, room: Language) -> Said:
        theirs = [turn for turn in turns if turn.person == person]
        own = joined((Turn(person, start - _EDGE_SAMPLES, end + _EDGE_SAMPLES) for _, start, end in theirs), RATE)
        start_sample = max(request.start_sample, self._written_sample(person), own[0].start_sample)
        first_sample, end_sample = max(start_sample - CONTEXT_SAMPLES, 0), min(request.end_sample, own[-1].end_sample)
        samples = self._tape.own(name := self._turn_log.names[person], first_sample, end_sample, theirs)
        is_parted = self._tape.overlapped_samples(name, first_sample, theirs) > 0
        microphone = self._tape.microphone(first_sample, end_sample) if is_parted else None
        language = self._languages[person] if self._recogniser.language == AUTO_LANGUAGE else room
        passage = Passage(
            samples, first_sample, start_sample, language, self._written.get(person, []), microphone=microphone
        )
        words = self._heard(passage, request.hurried)
        return {person: [word for word in words if any(start <= _middle(word) < end for _, start, end in own)]}

    def _written_sample(self, person: int) -> int:
        return self._written[person][-1].end_sample if self._written.get(person) else 0

    def _heard(self, passage: Passage, hurried: bool) -> list[Word]:
        """Models invent words for any sound, so only those count that lie where the detector finds speech."""
        first_sample, samples = passage.first_sample, passage.samples
        found, is_sure = self._detector.find(samples)
        spans = [(first_sample + span.start, first_sample + min(span.stop, len(samples))) for span in found]
        if not (spans := [(start, end) for start, end in spans if end > passage.start_sample]):
            return []
        trimmed = passage.between(spans[0][0], spans[-1][1])
        named = [
            name for name in self._turn_log.names.values() if name not in (OTHERS, UNPUBLISHED) and not is_guest(name)
        ]
        words = self._recogniser.final_words(replace(trimmed, talkers=named), hurried=hurried)
        if self._threads:  # or each thread's heap would stay as large as its longest pass
            release_free_memory()
        words = [
            word for word in words if any(word.start_sample < end and start <= word.end_sample for start, end in spans)
        ]
        words = _without_strays(words)
        is_sure &= bool(self._turn_log.between(passage.start_sample, first_sample + len(samples)))
        likely = [word.confidence - _LEAST_CONFIDENCE for word in words]
        return words if (sum(likely) if is_sure else min(likely, default=0)) >= 0 else []


def _without_strays(words: list[Word]) -> list[Word]:
    """A sneeze or a laugh comes out as a word or two between pauses, which the model barely believes."""
    pauses = [
        n for n, (a, b) in enumerate(itertools.pairwise(words), 1) if b.start_sample - a.end_sample > _STRAY_SAMPLES
    ]
    runs = [words[first:end] for first, end in itertools.pairwise([0, *pauses, len(words)])]
    return [
        word
        for run in runs
        if len(run) > _STRAY_WORDS or all(each.confidence >= _STRAY_CONFIDENCE for each in run)
        for word in run
    ]


def _middle(word: Word) -> int:
    return (word.start_sample + word.end_sample) // 2
