"""What examples are made of, on the device: everyone's speech at several speeds, rooms, and noise."""

import numpy as np
import torch
from scipy import ndimage
from torch import Tensor
from torch.nn import functional

from rtsep.arrays import Floats
from rtsep.signal.framing import HOP, RATE, power, spectrogram
from rtsep.voiceprint.shape import STEP_HOPS
from training.data import acoustics
from training.steps import DEVICE, tensor, uniform

SAMPLES = 80 * STEP_HOPS * HOP
# Squeezed into SAMPLES, each length gives another pitch and vocal tract, and so another speaker.
_LENGTHS = (32400, 35280, SAMPLES, 42000, 45360)
SPEEDS = len(_LENGTHS)
_ROOMS = 800
_RIPPLE_BINS, _MOST_RIPPLE_NATS = (2, 20), 2.0


def drawn(choices: int, *shape: int) -> Tensor:
    return torch.randint(choices, shape, device=DEVICE)


class Recordings:
    def __init__(self, recordings: list[Floats], least_samples: int) -> None:
        own = [(np.resize(x, max(len(x), least_samples)) / x.std()).astype(np.float16) for x in recordings]
        self._sound = torch.from_numpy(np.concatenate(own)).to(DEVICE)
        self._lengths = torch.tensor([len(each) for each in own], device=DEVICE)
        self._starts = self._lengths.cumsum(0) - self._lengths

    def __len__(self) -> int:
        return len(self._lengths)

    def pieces(self, numbers: Tensor, length: int) -> Tensor:
        """(N, length), at unit level, from anywhere in those recordings."""
        starts = self._starts[numbers] + (uniform(0, 1, len(numbers)) * (self._lengths[numbers] - length)).long()
        return self._sound.unfold(0, length, 1)[starts].float()


class SpeakerSet:
    def __init__(self, speech: list[Floats]) -> None:
        self._speech, self._ripples = Recordings(speech, 2 * SAMPLES), tensor(_ripples(speech))
        odds = np.cumsum([min(len(x), 120 * RATE) ** 0.7 for x in speech])
        self._odds = tensor(odds[:-1] / odds[-1])

    def __len__(self) -> int:
        return len(self._speech)

    def spoken(self, spans: Tensor, rippling: Tensor) -> tuple[Tensor, Tensor]:
        """For (N, 2) fractions of an example: someone's number, and the spectrum of their speech between them."""
        people, rows = torch.searchsorted(self._odds, uniform(0, 1, len(spans))), uniform(0, 1, len(spans)).argsort()
        numbers = people * SPEEDS
        spectra = torch.empty(len(spans), SAMPLES // 2 + 1, dtype=torch.complex64, device=DEVICE)
        for speed, own in enumerate(rows.tensor_split(SPEEDS)):
            numbers[own] += speed
            spectra[own] = self._spectra(people[own], spans[own], _LENGTHS[speed], rippling)
        return numbers, spectra

    def _spectra(self, people: Tensor, spans: Tensor, length: int, rippling: Tensor) -> Tensor:
        ramp, count = torch.linspace(0, 1, length, device=DEVICE), len(people)
        dry = self._speech.pieces(people, length) * (
            torch.minimum(ramp - spans[:, :1], spans[:, 1:] - ramp) * 60
        ).clamp(0, 1)
        # Nearly everyone was recorded once, so the ripple of their own desk would name them. It is traded for another.
        other = self._ripples[drawn(len(self._ripples), count)]
        ripple = uniform(-1.4, 1.4, count, 1) * other - uniform(0.4, 1.2, count, 1) * self._ripples[people]
        gains = (rippling * ripple / 2).exp()[None] * (SAMPLES / length)
        spectra = (
            torch.fft.rfft(dry) * functional.interpolate(gains, length // 2 + 1, mode="linear", align_corners=True)[0]
        )
        # Slowed speech has no top octave, which would give its speed away.
        missing = SAMPLES // 2 + 1 - spectra.shape[1]
        if missing > 0:
            return torch.cat([spectra[:, :-600], spectra[:, -1200 - missing : -600]], dim=1)
        return spectra[:, : SAMPLES // 2 + 1]


def _ripples(speech: list[Floats]) -> Floats:
    """(people, SPECTRUM_BINS): the peaks and dips of each one's mean log spectrum, in nats."""
    means = []
    for said in speech:
        powers = power(spectrogram(said[: 20 * RATE]))
        means.append(np.log(powers[powers.sum(axis=1) > 0.1 * powers.sum(axis=1).mean()]).mean(axis=0))
    fine, broad = (ndimage.gaussian_filter1d(means - np.mean(means, axis=0), bins) for bins in _RIPPLE_BINS)
    return np.pad((fine - broad).clip(-_MOST_RIPPLE_NATS, _MOST_RIPPLE_NATS), ((0, 0), (1, 1)), "edge")


def room_spectra(measured: list[list[Floats]]) -> Tensor:
    """(rooms, SEATS, bins)."""
    rng = np.random.default_rng(0)
    responses = np.zeros((_ROOMS, acoustics.SEATS, SAMPLES), np.float32)
    for room in responses:
        for response, seat in zip(room, acoustics.some_room(measured, rng), strict=True):
            response[: len(seat)] = seat[:SAMPLES] / np.linalg.norm(seat)
    return torch.fft.rfft(torch.from_numpy(responses).to(DEVICE))
