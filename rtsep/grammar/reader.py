"""Turns one talker's settled grammar states into finals. Whatever is not a whole sentence gives nothing."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from rtsep.events import Transcript, Word
from rtsep.grammar.network import FREE, NO_WORD, QUIET, Network
from rtsep.grammar.search import Settled
from rtsep.signal.framing import HOP

MAX_COMMAND_WORDS = 200  # a repeat could otherwise go on for ever


class Reader:
    """Reads side 0 or 1 of a search whose first frame is centred on the hop at `start_sample`."""

    def __init__(self, talker: str, network: Network, side: int, start_sample: int, utterances: Iterator[int]) -> None:
        self._talker, self._network, self._side, self._utterances = talker, network, side, utterances
        self._next_sample = start_sample
        self._state = FREE
        self._words: list[Word] = []

    def read(self, frames: Iterable[Settled]) -> list[Transcript]:
        return [final for frame in frames if (final := self._read(frame))]

    def _read(self, frame: Settled) -> Transcript | None:
        network, states = self._network, frame.survivors.states[self._side]
        state, last_state, start = states[frame.place], self._state, max(self._next_sample, 0)
        self._state = state
        self._next_sample += HOP
        word = network.words[state]
        if word != NO_WORD and len(self._words) <= MAX_COMMAND_WORDS:
            if network.begins_word[state] and state != last_state:
                self._words.append(Word(network.vocabulary[word], start, start, 0.0))
            # The word's confidence is the largest share of the search's belief that it ever held.
            share = min(float(frame.survivors.weights()[network.words[states] == word].sum()), 1.0)
            heard = self._words[-1]
            self._words[-1] = replace(heard, end_sample=start + HOP, confidence=max(heard.confidence, share))
        elif state in (FREE, QUIET):
            words, self._words = tuple(self._words), []
            if state == QUIET and 0 < len(words) <= MAX_COMMAND_WORDS:
                span = words[0].start_sample, words[-1].end_sample
                return Transcript(self._talker, next(self._utterances), True, words, len(words), *span)
        return None
