"""Reads finals off the search's settled path. Whatever is not a whole sentence gives nothing."""

import itertools
import math
from collections import deque
from collections.abc import Iterator
from dataclasses import replace

from rtsep.events import Transcript, Word
from rtsep.grammar.network import FREE, NO_WORD, QUIET, QUIET_HOPS, Network, lone_state
from rtsep.grammar.search import JointSearch, Scorer, Settled
from rtsep.signal.framing import HOP

MAX_COMMAND_WORDS = 200  # a repeat could otherwise go on for ever
_LEAP_NATS = 1.5
_LEVEL_STEP = 0.05


class Decoder:
    """A search over two sides, 0 and 1, that are empty until a talker is seated."""

    def __init__(self, utterances: Iterator[int] | None = None) -> None:
        nobody = lone_state()
        self.search = JointSearch((nobody, nobody))
        self._utterances = utterances or itertools.count()
        self._readers = [_Reader("", nobody, side, self._utterances) for side in (0, 1)]
        self._unsettled: deque[tuple[int, tuple[_Reader, ...]]] = deque()
        self._level_nats = -math.inf

    def seat(self, side: int, talker: str, network: Network) -> None:
        """The other side's sentence goes on undisturbed."""
        self.search.restart(side, network)
        self._readers[side] = _Reader(talker, network, side, self._utterances)

    def follow_level(self, level_nats: float) -> None:
        """Until someone speaks, the room's noise is the loudest thing and passes for free speech. A leap in the level
        shows that it was not, and must let a command begin at once."""
        if level_nats > self._level_nats + _LEAP_NATS:
            self._level_nats = level_nats
            for side, reader in enumerate(self._readers):
                self.search.restart(side, reader.network, below=QUIET + QUIET_HOPS)
        self._level_nats += _LEVEL_STEP * (level_nats - self._level_nats)

    def push(self, scorer: Scorer, start_sample: int) -> list[Transcript]:
        self._unsettled.append((max(start_sample, 0), tuple(self._readers)))
        return self._read(self.search.advance(scorer))

    def flush(self) -> list[Transcript]:
        """The finals that are still waiting. Both talkers then start afresh."""
        if not self._unsettled:
            return []
        finals = self._read(self.search.finish())
        for side, reader in enumerate(self._readers):
            finals += reader.end()
            self.seat(side, reader.talker, reader.network)
        return finals

    def _read(self, frames: list[Settled]) -> list[Transcript]:
        finals = []
        for frame in frames:
            start_sample, readers = self._unsettled.popleft()
            for reader in readers:
                finals += reader.read(frame, start_sample)
        return finals


class _Reader:
    def __init__(self, talker: str, network: Network, side: int, utterances: Iterator[int]) -> None:
        self.talker, self.network, self._side, self._utterances = talker, network, side, utterances
        self._state = FREE
        self._words: list[Word] = []

    def read(self, frame: Settled, start_sample: int) -> list[Transcript]:
        network, states = self.network, frame.survivors.states[self._side]
        state, last_state = states[frame.place], self._state
        self._state, word = state, network.words[state]
        if state == QUIET:
            return self._final()
        if state == FREE:
            self._words = []
        elif word != NO_WORD and len(self._words) <= MAX_COMMAND_WORDS:
            if network.begins_word[state] and state != last_state:
                self._words.append(Word(network.vocabulary[word], start_sample, start_sample, 0.0))
            # A word's confidence is the largest share of the search's belief that it ever held.
            share = min(float(frame.survivors.weights()[network.words[states] == word].sum()), 1.0)
            heard = self._words[-1]
            self._words[-1] = replace(heard, end_sample=start_sample + HOP, confidence=max(heard.confidence, share))
        return []

    def end(self) -> list[Transcript]:
        """The input ends here, which completes a sentence that is in the last phone of its last word."""
        return self._final() if self._words and self.network.about_to_end(self._state) else []

    def _final(self) -> list[Transcript]:
        words, self._words = tuple(self._words), []
        if not 0 < len(words) <= MAX_COMMAND_WORDS:
            return []
        span = words[0].start_sample, words[-1].end_sample
        return [Transcript(self.talker, next(self._utterances), True, words, len(words), *span)]
