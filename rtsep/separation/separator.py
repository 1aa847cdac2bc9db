"""The Iroquois model over all of two voices' bands, with their gains."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numba import float32, njit, types

from rtsep.arrays import Floats, Indices
from rtsep.kernels import FAST, LIST, ROW, STACK, TABLE
from rtsep.separation.band import BandSeparator, Likelihood, ScoredBand
from rtsep.separation.gains import Gain
from rtsep.separation.hints import Hints
from rtsep.separation.hmm import Hmm
from rtsep.separation.likelihood import MaxFrame
from rtsep.separation.search import Dynamics, Memoryless, Viterbi
from rtsep.signal.bandwidth import MISSING
from rtsep.signal.front_end import Frame
from rtsep.voices.voice import BAND_WIDTHS, Voice

if TYPE_CHECKING:
    from rtsep.engine.settings import Settings

Layer = Callable[[tuple[Voice, Voice], Dynamics], Dynamics]
_TRUST = 0.49  # in a signature's vote: short of certainty, so that a gain can always learn
_MASKING_NATS = 1.0  # louder than any one bin of speech


@dataclass(frozen=True)
class Decision:
    """What the models make of one frame."""

    frame: Frame
    offsets: Floats  # (2, BINS): each talker's gain and channel, in nats against the frame's level
    band_masks: Floats  # (2, all bands' bins, end to end)
    band_spectra: Floats  # the same shape: each talker's expected log spectrum against the frame's level
    masks: Floats  # (2, BINS), the bands' masks averaged
    hints: Floats  # (SIGNATURE_HINTS,)


class ScoredFrame(NamedTuple):
    """What the separator keeps of a frame until it is decided."""

    number: int
    frame: Frame
    offsets: Floats
    gains: tuple[Gain, ...]
    vote: float
    bands: list[ScoredBand]


@njit(types.Tuple((TABLE, TABLE, TABLE, float32, float32))(STACK, LIST, TABLE, ROW), **FAST)
def _fused(
    explained: Floats, widths: Indices, offsets: Floats, powers: Floats
) -> tuple[Floats, Floats, Floats, float, float]:
    """The bands' explanations, end to end → a `Decision`'s three tables, and the power that each talker holds."""
    band_masks, band_spectra = np.empty_like(explained[:, 0]), np.empty_like(explained[:, 0])
    masks, held = np.zeros_like(offsets), np.zeros(2, np.float32)
    for talker in range(2):
        start = np.uintp(0)
        for number, width in enumerate(widths):
            # Each band lies within those before it, so this is a running mean.
            share = np.float32(1 / (number + 1))
            for f in range(np.uintp(width)):
                band_masks[talker, start + f] = explained[talker, 0, start + f]
                band_spectra[talker, start + f] = explained[talker, 1, start + f] + offsets[talker, f]
                masks[talker, f] += (explained[talker, 0, start + f] - masks[talker, f]) * share
            start += np.uintp(width)
        held[talker] = (masks[talker] * powers).sum()
    return band_masks, band_spectra, masks, held[0], held[1]


class Separator:
    """`push` takes each frame, and `decide` then takes the one that was pushed a lag before."""

    def __init__(self, settings: "Settings") -> None:
        self._settings = settings
        widths = BAND_WIDTHS if settings.refined else BAND_WIDTHS[:1]
        self._bands = [BandSeparator(_likelihood(settings.likelihood)) for _ in widths]
        self._widths = np.array(widths, np.int32)
        self._hints = Hints()
        self._gains: tuple[Gain, ...] = ()
        self._frames = 0

    def seat(self, voices: tuple[Voice, Voice], gains: tuple[Gain, Gain], layer: Layer | None = None) -> None:
        """Sets the two talkers, from the next frame on. `layer` puts further dynamics over the acoustic ones."""
        self._hints.seat(voices, same_people=gains == self._gains)
        self._gains = gains
        for band, *learned in zip(self._bands, voices[0].bands, voices[1].bands, strict=False):
            a, b = map(Hmm.of, learned)
            acoustic = self._dynamics(a, b)
            band.seat(
                learned[0].bins, (a, b), layer(voices, acoustic) if layer and band is self._bands[0] else acoustic
            )

    def offsets(self, frame: Frame) -> Floats:
        """(2, BINS): each talker's gain and channel, in nats against the frame's level."""
        return np.array([gain.offsets(frame) for gain in self._gains])

    def push(self, frame: Frame, hurried: bool = False) -> ScoredFrame:
        offsets = self.offsets(frame)
        observed, over_noise = frame.log_powers - offsets, frame.log_powers - frame.noise
        if frame.narrow:  # a bin that noise drowns fits every state alike
            observed[:, MISSING], over_noise[MISSING] = _MASKING_NATS, 0
        bands = [band.push(observed, over_noise, hurried) for band in self._bands]
        vote = self._hints.push(frame, (self._gains[0].channel + self._gains[1].channel) * 0.5)
        self._frames += 1
        return ScoredFrame(self._frames, frame, offsets, self._gains, vote, bands)

    def decide(self, due: ScoredFrame) -> Decision | None:
        """None if the room fell quiet during the lag, so that the search did not go on."""
        number, frame, offsets, gains, vote, bands = due
        if number != self._frames - self._settings.lag_hops:
            return None
        joined = np.concatenate([band.explain(own) for band, own in zip(self._bands, bands, strict=True)], axis=2)
        band_masks, band_spectra, masks, *held = _fused(joined, self._widths, offsets, frame.powers)
        for talker, belief in enumerate((0.5 + _TRUST * vote, 0.5 - _TRUST * vote)):
            gains[talker].learn(frame, held[talker] / frame.power, belief, joined[talker])
        gains[0].settle_with(gains[1])
        return Decision(frame, offsets, band_masks, band_spectra, masks, self._hints.around(vote))

    def _dynamics(self, a: Hmm, b: Hmm) -> Dynamics:
        priors = np.stack([a.prior, b.prior])
        if self._settings.dynamics == "none":
            return Memoryless(priors, self._settings.lag_hops)
        return Viterbi(priors, (a.transitions, b.transitions), self._settings.lag_hops)


def _likelihood(name: str) -> Likelihood:
    if name == "max":
        return MaxFrame
    from rtsep.separation.algonquin import AlgonquinFrame  # its kernels load only for those who use them

    return AlgonquinFrame
