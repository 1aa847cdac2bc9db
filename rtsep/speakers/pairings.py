"""Pairs the leading voice with the next six and `others` under the max model, with recursive gain EM (Iroquois §4)."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from rtsep.arrays import Floats
from rtsep.separation.band import kappa
from rtsep.separation.gains import Gain
from rtsep.separation.hmm import Hmm
from rtsep.separation.likelihood import MaxFrame
from rtsep.separation.search import best_pairs
from rtsep.signal.framing import BINS
from rtsep.signal.room import Frame
from rtsep.voices.voice import Voice

PARTNERS = 6
_REMEMBERED = 16
_CANDIDATES = 16
_SURVIVORS = 8
_KAPPA = np.float32(kappa(slice(0, BINS)))
_WORST_NATS = -40.0
_MEMORY_FRAMES = 60
_NEWCOMER_FRAMES = 6


@dataclass
class _Contender:
    hmm: Hmm
    hopes: Floats
    gain: Gain = field(default_factory=Gain)
    advantage_nats: float = 0.0  # its mean log-likelihood as a partner, against the shortlist's mean
    frames: int = _NEWCOMER_FRAMES


class Pairings:
    def __init__(self) -> None:
        self._contenders: dict[Voice, _Contender] = {}

    def advantage_nats(self, voice: Voice) -> float:
        """How much better than the other partners this voice has explained the frames, on average."""
        return self._contenders[voice].advantage_nats if voice in self._contenders else 0.0

    def gain(self, voice: Voice) -> Gain:
        return self._contenders[voice].gain if voice in self._contenders else Gain()

    def push(self, frame: Frame, leader: Voice, partners: Sequence[Voice]) -> None:
        first, *seconds = (self._contender(voice) for voice in (leader, *partners))
        tried = [_scored(frame, first, second) for second in seconds]
        scores = np.array([each.log_likelihoods.max() for each in tried])
        scores = np.maximum(scores - scores.max(), _WORST_NATS)
        for second, scored, score in zip(seconds, tried, scores - scores.mean(), strict=True):
            second.frames = min(second.frames + 1, _MEMORY_FRAMES)
            second.advantage_nats += (score - second.advantage_nats) / second.frames
            pairs, _ = best_pairs(np.ones_like(scored.log_likelihoods), scored.log_likelihoods * _KAPPA, _SURVIVORS)
            explained = scored.explain(pairs)
            second.gain.learn(frame.powers, explained[1, 0], explained[1, 2:])
            if scored is tried[0]:
                first.gain.learn(frame.powers, explained[0, 0], explained[0, 2:])

    def _contender(self, voice: Voice) -> _Contender:
        """The least recently tried is forgotten."""
        if not (contender := self._contenders.pop(voice, None)):
            hmm = Hmm.of(voice.bands[0])
            contender = _Contender(hmm, np.log(hmm.prior) / _KAPPA)
        self._contenders[voice] = contender
        if len(self._contenders) > _REMEMBERED:
            del self._contenders[next(iter(self._contenders))]
        return contender


def _scored(frame: Frame, a: _Contender, b: _Contender) -> MaxFrame:
    observed = frame.log_powers - np.array([each.gain.offsets(frame.level_nats) for each in (a, b)])
    return MaxFrame((a.hmm, b.hmm), observed, frame.log_powers - frame.noise, (a.hopes, b.hopes), _CANDIDATES)
