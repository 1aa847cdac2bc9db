"""All that the engine asks of a grammar, whichever dynamics it separates with."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from rtsep.arrays import Floats
from rtsep.events import Transcript
from rtsep.grammar.decoder import Heard
from rtsep.grammar.dynamics import GrammarLayer
from rtsep.grammar.lessons import require_taught
from rtsep.grammar.lexicon import read_grammar
from rtsep.grammar.recogniser import GrammarRecogniser
from rtsep.grammar.verifier import CommandVerifier
from rtsep.separation.search import Dynamics
from rtsep.separation.separator import Decision
from rtsep.signal.front_end import Frame
from rtsep.voices.voice import Voice

if TYPE_CHECKING:
    from rtsep.engine.settings import Settings


class GrammarListener:
    """With grammar dynamics the words come from the joint search; otherwise from the recogniser, after separation."""

    def __init__(self, settings: "Settings", voices: Sequence[Voice]) -> None:
        assert settings.grammar is not None
        grammar, taught = read_grammar(settings.grammar), require_taught(voices)
        jointly = settings.dynamics == "grammar"
        self._source = GrammarLayer(grammar, settings.lag_hops) if jointly else GrammarRecogniser(grammar, taught)
        self._verifier = CommandVerifier()

    def seat(self, voices: tuple[Voice, Voice], acoustic: Dynamics) -> Dynamics:
        """The dynamics for these talkers' first band."""
        self._verifier.seat(voices)
        if isinstance(self._source, GrammarLayer):
            return self._source.seat(voices, acoustic)
        self._source.meet(voices)
        return acoustic

    def observe(self, start_sample: int, frame: Frame, offsets: Floats) -> None:
        """Comes before the separator takes the frame."""
        margins = self._verifier.observe(start_sample, frame, offsets)
        if isinstance(self._source, GrammarLayer):
            self._source.observe(frame.log_powers - offsets, margins, frame.level_nats, start_sample)

    def hear(self, start_sample: int, talkers: Sequence[str], decision: Decision, powers: Floats) -> list[Transcript]:
        """Takes a decided frame, with the (2, BINS) powers of its streams."""
        if isinstance(self._source, GrammarLayer):
            return self._confirmed(self._source.finals())
        level_nats = decision.frame.level_nats
        levelled = powers / np.exp(decision.offsets + level_nats)
        return self._confirmed(self._source.push(talkers, levelled, level_nats, start_sample))

    def flush(self) -> list[Transcript]:
        """The sound has ended, or has a gap here."""
        return self._confirmed(self._source.flush())

    def _confirmed(self, sentences: list[Heard]) -> list[Transcript]:
        return [heard.final for heard in sentences if self._verifier.confirms(heard)]
