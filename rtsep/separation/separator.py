"""The Iroquois model over all of two voices' bands, with their gains."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rtsep.arrays import Floats
from rtsep.separation.band import BandSeparator, Likelihood
from rtsep.separation.gains import Gain
from rtsep.separation.hmm import Hmm
from rtsep.separation.likelihood import MaxFrame
from rtsep.separation.search import Dynamics, Memoryless, Viterbi
from rtsep.settings import Settings
from rtsep.signal.room import Frame
from rtsep.voices.frame_scores import FrameScores
from rtsep.voices.voice import BAND_WIDTHS, Voice

Layer = Callable[[tuple[Voice, Voice], Dynamics], Dynamics]


@dataclass(frozen=True)
class Decision:
    """What the models make of one frame."""

    frame: Frame
    offsets: Floats  # (2, BINS): each talker's gain and channel, in nats against the frame's level
    band_masks: Floats  # (2, all bands' bins, end to end)
    band_spectra: Floats  # the same shape: each talker's expected log spectrum against the frame's level
    masks: Floats  # (2, BINS), the bands' masks averaged
    signature_odds: float  # the log odds, by their signatures, that the frame is the first talker's


class _Pending(NamedTuple):
    frame: Frame
    offsets: Floats
    gains: tuple[Gain, Gain]
    signature_odds: float


class Separator:
    """Takes a frame and decides the one `lag_hops` before it; until there is one, the first."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        widths = BAND_WIDTHS if settings.refined else BAND_WIDTHS[:1]
        self._bands = [BandSeparator(_likelihood(settings.likelihood), settings.lag_hops) for _ in widths]
        self._band_bins = np.concatenate([np.arange(width) for width in widths])
        self._band_shares = (1 / np.bincount(self._band_bins)).astype(np.float32)
        self._signatures = FrameScores(plain=False)
        self._pending: deque[_Pending] = deque(maxlen=settings.lag_hops + 1)

    def seat(self, voices: tuple[Voice, Voice], gains: tuple[Gain, Gain], layer: Layer | None = None) -> None:
        """Sets the two talkers, from the next frame on. `layer` puts further dynamics over the acoustic ones."""
        self._voices, self._gains = voices, gains
        self._signatures.prepare(voices)
        for band, *learned in zip(self._bands, voices[0].bands, voices[1].bands, strict=False):
            a, b = map(Hmm.of, learned)
            acoustic = self._dynamics(a, b)
            band.seat(
                learned[0].bins, (a, b), layer(voices, acoustic) if layer and band is self._bands[0] else acoustic
            )

    def offsets(self, frame: Frame) -> Floats:
        """(2, BINS): each talker's gain and channel, in nats against the frame's level."""
        return np.array([gain.offsets(frame.level_nats) for gain in self._gains])

    def push(self, frame: Frame) -> Decision:
        offsets = self.offsets(frame)
        observed, over_noise = frame.log_powers - offsets, frame.log_powers - frame.noise
        explained = [band.push(observed, over_noise) for band in self._bands]
        first, second = self._signatures.push(frame, self._voices).tolist()
        self._pending.append(_Pending(frame, offsets, self._gains, first - second))
        return self._decide(self._pending[0], explained)

    def _decide(self, due: _Pending, explained: list[Floats]) -> Decision:
        frame, offsets, gains, signature_odds = due
        masks = explained[0][:, 0].copy()
        for band in explained[1:]:
            masks[:, : band.shape[2]] += band[:, 0]
        masks *= self._band_shares
        for gain, mask, talker in zip(gains, masks, explained[0], strict=True):
            gain.learn(frame.powers, mask, talker[2:])
        joined = np.concatenate(explained, axis=2)
        return Decision(frame, offsets, joined[:, 0], joined[:, 1] + offsets[:, self._band_bins], masks, signature_odds)

    def _dynamics(self, a: Hmm, b: Hmm) -> Dynamics:
        if self._settings.dynamics == "none":
            return Memoryless((a.prior, b.prior), self._settings.lag_hops)
        return Viterbi((a.prior, b.prior), (a.transitions, b.transitions), self._settings.lag_hops)


def _likelihood(name: str) -> Likelihood:
    if name == "max":
        return MaxFrame
    from rtsep.separation.algonquin import AlgonquinFrame  # its kernels load only for those who use them

    return AlgonquinFrame
