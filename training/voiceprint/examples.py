"""Endless short examples: one voice, a change of turn or two voices at once, each in a new room and microphone."""

from typing import Any, NamedTuple

import numpy as np
import torch
from scipy import fft
from torch import Tensor
from torch.nn import functional

from rtsep.arrays import Floats
from rtsep.signal.bandwidth import HZ, telephone
from rtsep.signal.framing import ASYMMETRIC, BINS, HANN, HOP, WINDOW
from rtsep.voiceprint.shape import FILTERBANK, STEP_HOPS
from training.data import acoustics
from training.steps import DEVICE, normal, tensor, uniform
from training.voiceprint.sources import SAMPLES, Recordings, SpeakerSet, drawn, room_spectra

STEPS = 72  # the first steps of SAMPLES are dropped: the room's tail wraps round into them
_STEP = STEP_HOPS * HOP
_PITCHES, _ENVELOPE_CEPSTRA = (0.9, 0.95, 1.05, 1.1, 1.18), 28
_KNOTS = 12
_WHOLE, _ABSENT = [(-1, -1), (2, 2), (0, 0)], [(2, 2), (2, 2), (-99, -99)]
# Each kind's share, and for both voices the ranges of their start and end, in fractions of the example, and gain in dB.
_KINDS: list[tuple[Any, ...]] = [
    (0.08, _ABSENT, _ABSENT),
    (0.37, _WHOLE, _ABSENT),
    (0.11, [(0.1, 0.5), (0.8, 1.4), (0, 0)], _ABSENT),
    (0.07, _WHOLE, [(-1, -1), (2, 2), (-24, -13)]),
    (0.08, [(-1, -1), (0.3, 0.6), (0, 0)], [(0.3, 0.5), (2, 2), (-6, 6)]),
    (0.09, [(-1, -1), (0.45, 0.9), (0, 0)], [(0.5, 0.7), (2, 2), (-6, 6)]),
    (0.20, _WHOLE, [(-1, -1), (2, 2), (-6, 6)]),
]
# The shares of a run over which each grows to its full strength. Hard examples at the start slow the learning.
_MICROPHONES_GROW, _RIPPLE_GROWS = (-0.6, 0.6), (0.5, 0.75)


class Batch(NamedTuple):
    powers: Tensor  # (B, frames, BANDS)
    speakers: Tensor  # (B, 2), or −1 for nobody
    shares: Tensor  # (B, 2, STEPS): how much of each step is that speaker's speech
    counts: Tensor  # (B, STEPS): how many are speaking


def _chance(share: float, *shape: int) -> Tensor:
    return uniform(0, 1, *shape) < share


def grown(share: Tensor, start: float, end: float) -> Tensor:
    return ((share - start) / (end - start)).clamp(0, 1)


class Examples:
    def __init__(self, speech: list[Floats], measured: list[list[Floats]], noises: list[Floats]) -> None:
        self.speakers, self._rooms, self._noises = (
            SpeakerSet(speech),
            room_spectra(measured),
            Recordings(noises, SAMPLES),
        )
        self._kinds, self._ranges = tensor([k[0] for k in _KINDS]).cumsum(0)[:-1], tensor([k[1:] for k in _KINDS])
        self._windows, self._filterbank = tensor([HANN.analysis, ASYMMETRIC.analysis]), tensor(FILTERBANK)
        self._repitchers = tensor(list(map(_repitcher, _PITCHES)))
        self._hz, self._telephone = tensor(HZ), tensor(telephone(HZ))
        knots = np.log(np.geomspace(300, 8300, _KNOTS))
        self._between_knots = tensor([np.interp(np.log(HZ + 300), knots, one) for one in np.eye(_KNOTS)])

    def batch(self, size: int, share: Tensor) -> Batch:
        """They grow harder with the `share` of the run that is done.

        None is used twice, even through another microphone: the network then learns the examples, not the voices.
        """
        least, most = self._ranges[torch.searchsorted(self._kinds, uniform(0, 1, size))].unbind(-1)
        spans = least.lerp(most, uniform(0, 1, size, 2, 3))
        speakers, spectra = self.speakers.spoken(spans[..., :2].flatten(0, 1), grown(share, *_RIPPLE_GROWS))
        seats = uniform(0, 1, size, acoustics.SEATS).argsort()[:, :2]
        rooms = self._rooms[drawn(len(self._rooms), size, 1), seats].where(_chance(0.72, size, 1, 1), 1)
        heard, gains = torch.fft.irfft(spectra.view_as(rooms) * rooms), 10 ** (spans[..., 2:] / 20)
        noise = self._noises.pieces(drawn(len(self._noises), size), SAMPLES) * 10 ** (-uniform(8, 45, size, 1) / 20)
        sounds, peaks = (
            (heard * gains).sum(dim=1) + noise,
            uniform(0.7, 2.5, size, 1).where(_chance(0.05, size, 1), 1e3),
        )

        own, present = (
            heard[..., -STEPS * _STEP - HOP : -HOP].unflatten(2, (STEPS, -1)).square().mean(dim=3),
            gains > 0.25,
        )
        lately = functional.max_pool1d(functional.pad(((own > 8e-3) & present).float(), (6, 0)), 7, stride=1)
        own = own * gains**2
        shares = (own / (own.sum(dim=1, keepdim=True) + 1e-9)) ** 2 * lately
        speakers = speakers.view(size, 2).where(present[..., 0], -1)
        powers = self._powers(sounds.clamp(-peaks, peaks))
        powers = powers * self._microphones(size, grown(share, *_MICROPHONES_GROW))[:, None] + 1e-20
        return Batch(powers, speakers, shares, lately.sum(dim=1).long())

    def _powers(self, sounds: Tensor) -> Tensor:
        size = len(sounds)
        frames = sounds[:, -(STEPS * _STEP + WINDOW - HOP) :].unfold(1, WINDOW, HOP)
        spectra = torch.fft.rfft(frames * self._windows[_chance(0.15, size, 1).long()])[..., 1:-1]
        powers = spectra.real**2 + spectra.imag**2 + 1e-9
        strained = powers[: size // 3 // len(_PITCHES) * len(_PITCHES)].view(len(_PITCHES), -1, BINS)
        strained[:] = (strained.log() @ self._repitchers).exp()
        return powers @ self._filterbank

    def _microphones(self, size: int, strength: Tensor) -> Tensor:
        """(size, BANDS) gains in power. The tilt also stands for vocal effort."""
        tilts = normal(12, size, 1) * torch.linspace(-1, 1, _KNOTS, device=DEVICE)
        response_db = strength * uniform(0.1, 1, size, 1) * (normal(5.5, size, _KNOTS) + tilts) @ self._between_knots
        cheap = (
            1 / (1 + (uniform(40, 220, size, 1) / self._hz) ** 4) / (1 + (self._hz / uniform(4500, 1e4, size, 1)) ** 12)
        )
        passed = self._telephone.where(_chance(0.1, size, 1), cheap.where(_chance(0.26, size, 1), 1))
        return (10 ** (response_db / 10) * passed) @ (self._filterbank / self._filterbank.sum(dim=0))


def _repitcher(ratio: float) -> Floats:
    """(BINS, BINS): moves a log spectrum's harmonics and leaves its envelope."""
    cosines = fft.dct(np.eye(BINS), norm="ortho")[:, :_ENVELOPE_CEPSTRA]
    envelope = cosines @ cosines.T
    moved = np.array([np.interp(HZ / ratio, HZ, one) for one in np.eye(BINS)])
    return (envelope + (np.eye(BINS) - envelope) @ moved).astype(np.float32)
