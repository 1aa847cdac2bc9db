"""Pairs the leading voice with the next six and `others` under the max model, with recursive gain EM (Iroquois §4)."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from rtsep.arrays import Floats
from rtsep.kernels.records import Record
from rtsep.separation.band import kappa
from rtsep.separation.gains import gain_nats, learn_gain, new_gain, settle_gains
from rtsep.separation.hmm import Hmm
from rtsep.separation.likelihood import MaxFrame
from rtsep.separation.search import best_pairs
from rtsep.signal.framing import BINS
from rtsep.signal.front_end import Frame
from rtsep.voices.voice import Voice

PARTNERS = 6
_REMEMBERED = 16
_CANDIDATES = 16
_SURVIVORS = 8
_KAPPA = np.float32(kappa(slice(0, BINS)))
_WORST_NATS = -40.0
_MEMORY_FRAMES = 60
_NEWCOMER_FRAMES = 6


@dataclass(eq=False)
class _Contender:
    hmm: Hmm
    log_priors: Floats
    gain: Record = field(default_factory=new_gain)
    advantage_nats: float = 0.0  # its mean log-likelihood as a partner, against the shortlist's mean
    frames: int = _NEWCOMER_FRAMES


class Pairings:
    def __init__(self) -> None:
        self._contenders: dict[Voice, _Contender] = {}

    def advantage_nats(self, voice: Voice) -> float:
        """How much better than the other partners this voice has explained the frames, on average."""
        return self._contenders[voice].advantage_nats if voice in self._contenders else 0.0

    def trial(self, frame: Frame, leader: Voice, partners: Sequence[Voice]) -> Iterator[None]:
        """Tries each partner on one frame. It yields between them, so that the work can be spread over hops."""
        first, tried = self._contender(leader), {}
        for voice in partners:
            second = self._contender(voice)
            tried[second] = _scored(frame, first, second)
            yield
        scores = np.array([scored.log_likelihoods.max() for scored in tried.values()])
        scores = np.maximum(scores - scores.max(), _WORST_NATS)
        for second, score in zip(tried, (scores - scores.mean()).tolist(), strict=True):
            second.frames = min(second.frames + 1, _MEMORY_FRAMES)
            second.advantage_nats += (score - second.advantage_nats) / second.frames
        best = max(tried, key=lambda second: second.advantage_nats)
        for second, scored in tried.items():
            explained = np.ascontiguousarray(scored.explain(best_pairs(scored.log_likelihoods * _KAPPA, _SURVIVORS)))
            shares = (explained[:, 0] @ frame.powers / frame.power).tolist()
            learn_gain(second.gain, frame, shares[1], 1, explained[1])
            if second is best:
                learn_gain(first.gain, frame, shares[0], 1, explained[0])
                settle_gains(first.gain, second.gain)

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
    """Every partner is heard through the leader's channel, or the one who has bent it to fit would always win."""
    gains = [[gain_nats(each.gain, frame.level_nats, frame.drop_nats)] for each in (a, b)]
    levels = np.array(gains, np.float32) - np.float32(frame.level_nats)
    observed = frame.log_powers - a.gain["channel"] - levels
    return MaxFrame(
        (a.hmm, b.hmm), observed, frame.log_powers - frame.noise, np.array([a.log_priors, b.log_priors]), _CANDIDATES
    )
