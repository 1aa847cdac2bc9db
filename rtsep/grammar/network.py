"""Grammar states (Iroquois §3.2): a word graph written out as a sparse left-to-right machine of units."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from rtsep.arrays import Floats, Indices
from rtsep.grammar.jsgf import START
from rtsep.grammar.lexicon import Grammar, phone_classes
from rtsep.grammar.units import PAUSE, Units

# A talker waits in IDLE, and leaves it for a sentence or for FREE, which stands for any other speech. Either is
# followed by QUIET_HOPS states of silence, so that a command is never cut out of the middle of other talk.
IDLE, FREE, QUIET = range(3)
QUIET_HOPS = 12
NO_WORD = -1

_TAIL_HOPS = 6  # a sentence may die away in this much sound that fits no unit: an echo, a breath, a mask's edge
_TAIL_ENTRY = -2.0
_SKIP = math.log(0.05)  # quick words are shorter than three hops to a phone
_PAUSE_ENTRY = -5.0
_PAUSE_STAY = -0.15
_SENTENCE_ENTRY = -4.0
_FREE_ENTRY = -12.0
_FREE_STAY = -0.7  # a sentence pays about this much for its own transitions


@dataclass(frozen=True, eq=False)
class StateNetwork:
    """V states. Arcs first_arcs[v]:first_arcs[v + 1] leave state v, the likeliest first."""

    units: Indices  # (V,); FREE has the unit after the last
    words: Indices  # (V,) places in `vocabulary`, or NO_WORD
    begins_word: Indices  # (V,)
    vocabulary: tuple[str, ...]
    first_arcs: Indices  # (V + 1,)
    targets: Indices
    costs: Floats  # negative log probabilities

    def about_to_end(self, state: int) -> bool:
        """Whether a sentence can be over two hops after `state`."""
        return any(QUIET in self._successors(near) for near in self._successors(state) if near != FREE)

    def _successors(self, state: int) -> Indices:
        return self.targets[self.first_arcs[state] : self.first_arcs[state + 1]]


def grammar_units(grammar: Grammar) -> Units:
    """Every phone comes too, alone and in no word: without them a small grammar's sounds would have no rivals."""
    phones = (f"<{phone}> {phone}" for phone in phone_classes())
    return Units([PAUSE, *(entry for entries in grammar.lexicon.values() for entry in entries), *phones])


def lone_state() -> StateNetwork:
    """The network of a talker who has no grammar."""
    builder = _Builder(())
    builder.link(builder.state(0), 0, 0.0)
    return builder.network()


def build_network(
    grammar: Grammar, units: Units, leaving: Floats, spoken: Mapping[str, float], *, free_speech: bool
) -> StateNetwork:
    """`leaving` (U,) is each unit's chance to end after a hop, and `spoken` how often each entry was heard.

    Without `free_speech` the network takes one sentence between two silences, and ends in its state QUIET.
    """
    graph, pause = grammar.graph, units.rows[PAUSE][0]
    vocabulary = {word: place for place, word in enumerate(dict.fromkeys(arc.word for arc in graph.arcs))}
    builder = _Builder(tuple(vocabulary))
    for unit in (pause, len(units), *[pause] * (QUIET_HOPS if free_speech else 1)):
        builder.state(unit)
    builder.link(IDLE, IDLE, 0.0)
    if free_speech:
        builder.link(IDLE, FREE, _FREE_ENTRY)
        builder.link(FREE, FREE, _FREE_STAY)
        for state in range(FREE, QUIET + QUIET_HOPS):
            builder.link(state, (state + 1) % (QUIET + QUIET_HOPS), 0.0)
    else:
        builder.link(QUIET, QUIET, 0.0)
    tail = [builder.state(len(units)) for _ in range(_TAIL_HOPS * free_speech)]
    for state in tail:
        builder.join([(state, _FREE_STAY)], [(QUIET, 0.0)] + [(state + 1, 0.0)] * (state != tail[-1]))

    entrances: dict[int, list[tuple[int, float]]] = {}
    exits: dict[int, list[tuple[int, float]]] = {junction: [] for junction in graph.following}
    for index in sorted({index for following in graph.following.values() for index in following}):
        arc = graph.arcs[index]
        counts = {entry: spoken.get(entry, 0) + 1 for entry in grammar.lexicon[arc.word]}
        for entry, count in counts.items():
            first, last, leave = builder.word(vocabulary[arc.word], units.rows[entry], leaving)
            entrances.setdefault(index, []).append((first, math.log(count / sum(counts.values()))))
            exits[arc.target].append((last, leave))

    for junction, following in graph.following.items():
        onward = [(state, score + share) for index, score in following.items() for state, share in entrances[index]]
        if junction == START:
            builder.join([(IDLE, _SENTENCE_ENTRY)], onward)
            continue
        if onward:
            resting = builder.state(pause)
            builder.link(resting, resting, _PAUSE_STAY)
            builder.join([(resting, 0.0)], onward + [(FREE, _FREE_ENTRY)] * free_speech)
            onward.append((resting, _PAUSE_ENTRY))
        if junction in graph.ending:
            onward.append((QUIET, graph.ending[junction]))
            onward += [(state, graph.ending[junction] + _TAIL_ENTRY) for state in tail[:1]]
        builder.join(exits[junction], onward + [(FREE, _FREE_ENTRY)] * free_speech)
    return builder.network()


class _Builder:
    def __init__(self, vocabulary: tuple[str, ...]) -> None:
        self._vocabulary = vocabulary
        self._states: list[tuple[int, int, bool]] = []
        self._arcs: list[tuple[int, int, float]] = []

    def state(self, unit: int, word: int = NO_WORD, begins_word: bool = False) -> int:
        self._states.append((unit, word, begins_word))
        return len(self._states) - 1

    def link(self, source: int, target: int, score: float) -> None:
        self._arcs.append((source, target, -score))

    def join(self, sources: list[tuple[int, float]], targets: list[tuple[int, float]]) -> None:
        self._arcs += [(source, target, -leave - enter) for source, leave in sources for target, enter in targets]

    def word(self, word: int, units: range, leaving: Floats) -> tuple[int, int, float]:
        """Lays out one pronunciation. Returns its first and last states, and the score of leaving the last."""
        states = [self.state(unit, word, unit == units[0]) for unit in units]
        for state, unit in zip(states, units, strict=True):
            leave = math.log(leaving[unit])
            self.link(state, state, math.log(1 - leaving[unit]))
            for step, score in ((1, leave), (2, leave + _SKIP)):
                if state + step <= states[-1]:
                    self.link(state, state + step, score)
        return states[0], states[-1], leave

    def network(self) -> StateNetwork:
        units, words, begins_word = np.array(self._states, np.int32).T.copy()
        sources, targets, costs = np.array(self._arcs).T
        order = np.lexsort((costs, sources))
        first_arcs = np.searchsorted(sources[order], np.arange(len(units) + 1)).astype(np.int32)
        targets, costs = targets[order].astype(np.int32), costs[order].astype(np.float32)
        return StateNetwork(units, words, begins_word, self._vocabulary, first_arcs, targets, costs)
