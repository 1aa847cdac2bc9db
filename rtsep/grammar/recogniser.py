"""The SDL recogniser (Iroquois §5), on streams that were separated without the grammar's help."""

import itertools
from collections.abc import Sequence

import numpy as np

from rtsep.arrays import Floats
from rtsep.grammar.decoder import Decoder, Heard
from rtsep.grammar.labelling import Labeller, SpeakerModels
from rtsep.grammar.lessons import combined, lessons_of
from rtsep.grammar.lexicon import Grammar
from rtsep.grammar.units import Units
from rtsep.voices.voice import Voice


class SharedModels:
    """The models of all the `taught` voices for one grammar. Streams share them."""

    def __init__(self, taught: Sequence[Voice], grammar: Grammar, units: Units) -> None:
        speakers = [lessons_of(voice) for voice in taught]
        self.names = {voice.name for voice in taught}
        self.speakers, self.network = SpeakerModels(units, speakers), combined(speakers).network(grammar, units)


class GrammarRecogniser:
    """Labels each stream among all the taught voices. A stream under any other name is not transcribed."""

    def __init__(self, models: SharedModels) -> None:
        self._models = models
        self._streams: dict[str, tuple[Labeller, Decoder]] = {}
        self._utterances = itertools.count()

    def offer(self, models: SharedModels) -> list[Heard]:
        """Every stream starts afresh with these. Returns the finals that were waiting."""
        finals, self._models, self._streams = self.flush(), models, {}
        return finals

    def push(self, talkers: Sequence[str], powers: Floats, level_nats: float, start_sample: int) -> list[Heard]:
        """Takes a frame of each stream: (streams, BINS) powers, each at its voice's level, and the mixture's level."""
        gone = [talker for talker in self._streams if talker not in talkers]
        finals = [final for talker in gone for final in self._streams.pop(talker)[1].flush()]
        for talker, frame in zip(talkers, powers, strict=True):
            if talker in self._models.names:
                finals += self._push(talker, frame, level_nats, start_sample)
        return finals

    def flush(self) -> list[Heard]:
        return [final for _, decoder in self._streams.values() for final in decoder.flush()]

    def _push(self, talker: str, powers: Floats, level_nats: float, start_sample: int) -> list[Heard]:
        if talker not in self._streams:
            self._streams[talker] = Labeller(self._models.speakers), Decoder(self._utterances)
            self._streams[talker][1].seat(0, talker, self._models.network)
        labeller, decoder = self._streams[talker]
        decoder.follow_level(level_nats)
        odds = labeller.push(powers)
        return decoder.push(lambda units, _: np.log(odds[units]), [odds], start_sample)
