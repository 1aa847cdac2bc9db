"""Reads finals off the search's settled path. Whatever is not a whole sentence gives nothing."""

import itertools
import math
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from rtsep.arrays import Floats
from rtsep.events import Transcript, Word
from rtsep.grammar.network import FREE, NO_WORD, QUIET, QUIET_HOPS, StateNetwork, lone_state
from rtsep.grammar.search import JointSearch, Scorer, Settled
from rtsep.signal.framing import HOP

MAX_COMMAND_WORDS = 200  # a repeat could otherwise go on for ever
_LEAP_NATS, _GREAT_LEAP_NATS = 1.5, 3.0
_LEVEL_STEP = 0.05
_LEAST_FIT = 1e-9


class Heard(NamedTuple):
    """A sentence, and by start sample how far each of its frames was from the best-fitting unit, in nats."""

    final: Transcript
    misfits: dict[int, float]


class Decoder:
    """A search over two sides, 0 and 1, that are empty until a talker is seated."""

    def __init__(self, utterances: Iterator[int] | None = None) -> None:
        nobody = lone_state()
        self.search = JointSearch((nobody, nobody))
        self._utterances = utterances or itertools.count()
        self._readers = [_Reader("", nobody, side, self._utterances) for side in (0, 1)]
        self._unsettled: deque[tuple[int, tuple[_Reader, ...], Sequence[Floats]]] = deque()
        self._level_nats, self._recent_nats = -math.inf, 0.0

    def seat(self, side: int, talker: str, network: StateNetwork) -> None:
        """The other side's sentence goes on undisturbed."""
        self.search.restart(side, network)
        self._readers[side] = _Reader(talker, network, side, self._utterances)

    def follow_level(self, level_nats: float) -> None:
        """Until someone speaks, the room's noise is the loudest thing and passes for free speech. A leap in the level
        shows that it was not, and must let a command begin at once. A great leap also undoes words heard in it."""
        rise_nats, self._recent_nats = level_nats - self._recent_nats, (level_nats + self._recent_nats) / 2
        if rise_nats > _GREAT_LEAP_NATS:
            for side, reader in enumerate(self._readers):
                self.seat(side, reader.talker, reader.network)
        if level_nats > self._level_nats + _LEAP_NATS:
            self._level_nats = level_nats
            for side, reader in enumerate(self._readers):
                self.search.restart(side, reader.network, below=QUIET + QUIET_HOPS)
        self._level_nats += _LEVEL_STEP * (level_nats - self._level_nats)

    def push(self, scorer: Scorer, odds: Sequence[Floats], start_sample: int) -> list[Heard]:
        """`odds` is what each side's `Labeller` made of the frame."""
        self._unsettled.append((max(start_sample, 0), tuple(self._readers), odds))
        return self._read(self.search.advance(scorer))

    def flush(self) -> list[Heard]:
        """The finals that are still waiting. Both talkers then start afresh."""
        if not self._unsettled:
            return []
        finals = self._read(self.search.finish())
        for side, reader in enumerate(self._readers):
            finals += reader.end()
            self.seat(side, reader.talker, reader.network)
        return finals

    def _read(self, frames: list[Settled]) -> list[Heard]:
        finals = []
        for frame in frames:
            start_sample, readers, odds = self._unsettled.popleft()
            states = frame.survivors.states
            units = [reader.network.units[own[frame.place]] for reader, own in zip(readers, states, strict=True)]
            # Either talker may account for the frame, unless they were never taught.
            fits = [own[unit] / own.max() for own, unit in zip(odds, units, strict=False) if len(own) > 1]
            misfit = -math.log(max([*fits, _LEAST_FIT]))
            for reader in readers:
                finals += reader.read(frame, start_sample, misfit)
        return finals


class _Reader:
    def __init__(self, talker: str, network: StateNetwork, side: int, utterances: Iterator[int]) -> None:
        self.talker, self.network, self._side, self._utterances = talker, network, side, utterances
        self._state = FREE
        self._words: list[Word] = []
        self._misfits: dict[int, float] = {}

    def read(self, frame: Settled, start_sample: int, misfit: float) -> list[Heard]:
        network, states = self.network, frame.survivors.states[self._side]
        state, last_state = states[frame.place], self._state
        self._state, word = state, network.words[state]
        if state == QUIET:
            return self._final()
        if state == FREE:
            self._words, self._misfits = [], {}
        elif word != NO_WORD and len(self._words) <= MAX_COMMAND_WORDS:
            if network.begins_word[state] and state != last_state:
                self._words.append(Word(network.vocabulary[word], start_sample, start_sample, 0.0))
            self._misfits[start_sample] = misfit
            # A word's confidence is the largest share of the search's belief that it ever held.
            share = min(float(frame.survivors.weights()[network.words[states] == word].sum()), 1.0)
            heard = self._words[-1]
            self._words[-1] = replace(heard, end_sample=start_sample + HOP, confidence=max(heard.confidence, share))
        return []

    def end(self) -> list[Heard]:
        """The input ends here, which completes a sentence that is in the last phone of its last word."""
        return self._final() if self._words and self.network.about_to_end(self._state) else []

    def _final(self) -> list[Heard]:
        words, misfits, self._words, self._misfits = tuple(self._words), self._misfits, [], {}
        if not 0 < len(words) <= MAX_COMMAND_WORDS:
            return []
        span = words[0].start_sample, words[-1].end_sample
        return [Heard(Transcript(self.talker, next(self._utterances), True, words, len(words), *span), misfits)]
