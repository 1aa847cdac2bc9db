"""The SDL recogniser (Iroquois §5), on streams that were separated without the grammar's help."""

import itertools
from collections.abc import Iterable, Sequence

import numpy as np

from rtsep.arrays import Floats
from rtsep.grammar.decoder import Decoder, Heard
from rtsep.grammar.labelling import Labeller, SpeakerModels
from rtsep.grammar.lessons import combined, is_taught, lessons_of
from rtsep.grammar.lexicon import Grammar
from rtsep.grammar.network import grammar_units
from rtsep.voices.voice import Voice


class GrammarRecogniser:
    """Labels each stream among all the `taught` voices. A stream under any other name is not transcribed."""

    def __init__(self, grammar: Grammar, taught: Iterable[Voice]) -> None:
        self._grammar, self._units = grammar, grammar_units(grammar)
        self._taught: dict[str, Voice] = {}
        self._streams: dict[str, tuple[Labeller, Decoder]] = {}
        self._utterances = itertools.count()
        self.meet(taught)

    def meet(self, voices: Iterable[Voice]) -> None:
        """Takes in those of `voices` that are taught and new. A stream that is under way keeps its models."""
        if new := {voice.name: voice for voice in voices if is_taught(voice) and voice.name not in self._taught}:
            self._taught |= new
            speakers = [lessons_of(voice) for voice in self._taught.values()]
            self._models = SpeakerModels(self._units, speakers)
            self._network = combined(speakers).network(self._grammar, self._units)

    def push(self, talkers: Sequence[str], powers: Floats, level_nats: float, start_sample: int) -> list[Heard]:
        """Takes a frame of each stream: (streams, BINS) powers, each at its voice's level, and the mixture's level."""
        gone = [talker for talker in self._streams if talker not in talkers]
        finals = [final for talker in gone for final in self._streams.pop(talker)[1].flush()]
        for talker, frame in zip(talkers, powers, strict=True):
            if talker in self._taught:
                finals += self._push(talker, frame, level_nats, start_sample)
        return finals

    def flush(self) -> list[Heard]:
        return [final for _, decoder in self._streams.values() for final in decoder.flush()]

    def _push(self, talker: str, powers: Floats, level_nats: float, start_sample: int) -> list[Heard]:
        if talker not in self._streams:
            self._streams[talker] = Labeller(self._models), Decoder(self._utterances)
            self._streams[talker][1].seat(0, talker, self._network)
        labeller, decoder = self._streams[talker]
        decoder.follow_level(level_nats)
        odds = labeller.push(powers)
        return decoder.push(lambda units, _: np.log(odds[units]), [odds], start_sample)
