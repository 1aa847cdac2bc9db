"""All that the engine asks of a grammar, whichever dynamics it separates with."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from rtsep.arrays import Floats
from rtsep.events import Transcript
from rtsep.grammar.decoder import Heard
from rtsep.grammar.dynamics import GrammarLayer, TaughtVoice, taught_voice
from rtsep.grammar.lessons import is_taught, require_taught
from rtsep.grammar.lexicon import Grammar, read_grammar
from rtsep.grammar.network import grammar_units
from rtsep.grammar.recogniser import GrammarRecogniser, SharedModels
from rtsep.grammar.verifier import CommandVerifier
from rtsep.separation.search import Dynamics
from rtsep.separation.separator import Decision
from rtsep.signal.front_end import Frame
from rtsep.voices.voice import Voice


class GrammarModel:
    """The grammar's networks for the taught among `voices`. What `earlier` built for the same voices is reused."""

    def __init__(self, path: Path, jointly: bool, voices: Iterable[Voice], earlier: "GrammarModel | None") -> None:
        self.grammar: Grammar = earlier.grammar if earlier else read_grammar(path)
        self.voices = [voice for voice in voices if is_taught(voice)] if earlier else require_taught(voices)
        self.shared: SharedModels | None = None
        self.taught: dict[str, TaughtVoice] = {}
        units = grammar_units(self.grammar)
        if jointly:
            built = {voice: earlier.taught[voice.name] for voice in earlier.voices} if earlier else {}
            self.taught = {v.name: built.get(v) or taught_voice(v, self.grammar, units) for v in self.voices}
        elif earlier and self.voices in ([], earlier.voices):
            self.shared = earlier.shared
        else:
            self.shared = SharedModels(self.voices, self.grammar, units)


class GrammarListener:
    """With grammar dynamics the words come from the joint search; otherwise from the recogniser, after separation."""

    def __init__(self, model: GrammarModel, lag_hops: int) -> None:
        self._source = GrammarRecogniser(model.shared) if model.shared else GrammarLayer(model.taught, lag_hops)
        self._verifier, self._shared = CommandVerifier(), model.shared

    def offer(self, model: GrammarModel) -> list[Transcript]:
        """A voice that was taught anew takes effect when it is next seated. Returns the finals that this ends."""
        changed, self._shared = model.shared is not self._shared, model.shared
        if isinstance(self._source, GrammarLayer):
            self._source.taught = model.taught
        elif changed and model.shared:
            return self._confirmed(self._source.offer(model.shared))
        return []

    def seat(self, voices: tuple[Voice, Voice], acoustic: Dynamics) -> Dynamics:
        """The dynamics for these talkers' first band."""
        self._verifier.seat(voices)
        return self._source.seat(voices, acoustic) if isinstance(self._source, GrammarLayer) else acoustic

    def observe(self, start_sample: int, frame: Frame, offsets: Floats) -> None:
        """Comes before the separator takes the frame."""
        margins = self._verifier.observe(start_sample, frame, offsets)
        if isinstance(self._source, GrammarLayer):
            self._source.observe(frame.log_powers - offsets, margins, _steady_nats(frame), start_sample)

    def hear(self, start_sample: int, talkers: Sequence[str], decision: Decision, powers: Floats) -> list[Transcript]:
        """Takes a decided frame, with the (2, BINS) powers of its streams."""
        if isinstance(self._source, GrammarLayer):
            return self._confirmed(self._source.finals())
        levelled = powers / np.exp(decision.offsets + decision.frame.level_nats)
        return self._confirmed(self._source.push(talkers, levelled, _steady_nats(decision.frame), start_sample))

    def flush(self) -> list[Transcript]:
        """The sound has ended, or has a gap here."""
        return self._confirmed(self._source.flush())

    def _confirmed(self, sentences: list[Heard]) -> list[Transcript]:
        return [heard.final for heard in sentences if self._verifier.confirms(heard)]


def _steady_nats(frame: Frame) -> float:
    """The decoder starts afresh when the level leaps, which the end of a drop must not make it do."""
    return frame.level_nats - frame.drop_nats
