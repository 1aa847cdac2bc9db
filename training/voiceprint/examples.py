"""Endless short examples: one voice, a change of turn or two voices at once, each in a new room and microphone."""

from typing import NamedTuple

import numpy as np
import torch
from scipy import fft, ndimage
from torch import Tensor

from rtsep.arrays import Floats
from rtsep.signal.bandwidth import HZ, telephone
from rtsep.signal.framing import ASYMMETRIC, BINS, HANN, HOP, RATE, WINDOW, power, spectrogram
from rtsep.voiceprint.shape import FILTERBANK, STEP_HOPS
from training.data import acoustics

STEPS = 72
_STEP = STEP_HOPS * HOP
_SAMPLES = 80 * _STEP  # the first steps are dropped: the room's tail wraps round into them
# Squeezed into _SAMPLES, each length gives another pitch and vocal tract, and so another speaker.
_LENGTHS = (32400, 35280, _SAMPLES, 42000, 45360)
SPEEDS = len(_LENGTHS)
_ROOMS = 400
_PITCHES = (0.9, 0.95, 1.05, 1.1, 1.18)
_ENVELOPE_CEPSTRA = 28
_RIPPLE_BINS, _MOST_RIPPLE_NATS = (2, 20), 2.0


class Batch(NamedTuple):
    powers: Tensor  # (B, frames, BANDS)
    speakers: Tensor  # (B, 2), or −1 for nobody
    shares: Tensor  # (B, 2, STEPS): how much of each step is that speaker's speech
    counts: Tensor  # (B, STEPS): how many are speaking


class Examples:
    def __init__(self, speech: list[Floats], measured: list[list[Floats]], noises: list[Floats]) -> None:
        rng = np.random.default_rng(0)
        self._speech = [np.resize(x, max(len(x), 2 * _SAMPLES)) / x.std() for x in speech]
        self._ripples = _ripples(self._speech)
        self._odds = np.cumsum([min(len(x), 60 * RATE) ** 0.7 for x in speech])
        self._front_ends = [
            [fft.rfft(seat / np.linalg.norm(seat), _SAMPLES) for seat in acoustics.some_room(measured, rng)]
            for _ in range(_ROOMS)
        ]
        self._noises = noises
        self._repitchers = [torch.from_numpy(_repitcher(ratio)) for ratio in _PITCHES]

    def batch(self, size: int, rng: np.random.Generator) -> Batch:
        rows = [self._row(rng) for _ in range(size)]
        sounds, speakers, shares, counts = (torch.from_numpy(np.stack(part)) for part in zip(*rows, strict=True))
        window = (ASYMMETRIC if rng.random() < 0.15 else HANN).analysis
        frames = sounds[:, -(STEPS * _STEP + WINDOW - HOP) :].unfold(1, WINDOW, HOP) * torch.from_numpy(window)
        spectra = torch.view_as_real(torch.from_numpy(fft.rfft(frames.numpy()))).square_()[:, :, 1:-1]
        powers = spectra[..., 0] + spectra[..., 1] + 1e-9
        strained = slice(size // 3)
        powers[strained] = (powers[strained].log() @ self._repitchers[rng.integers(len(_PITCHES))]).exp()
        powers *= torch.from_numpy(np.stack([_microphone(rng) for _ in rows]))[:, None]
        return Batch(powers @ torch.from_numpy(FILTERBANK), speakers, shares, counts)

    def _row(self, rng: np.random.Generator) -> tuple[np.ndarray, ...]:
        room = self._front_ends[rng.integers(_ROOMS)] if rng.random() < 0.72 else None
        noise = self._noises[rng.integers(len(self._noises))]
        noise = noise[rng.integers(len(noise) - _SAMPLES) :][:_SAMPLES]
        sound = noise * np.float32(10 ** (-rng.uniform(8, 45) / 20)) + np.float32(1e-6)
        speakers, powers = np.full(2, -1), np.zeros((2, STEPS), np.float32)
        loud, spans = np.zeros((2, STEPS), bool), _spans(rng)
        for number, ((start, end, gain_db), seat) in enumerate(
            zip(spans, rng.permutation(acoustics.SEATS), strict=False)
        ):
            speaker, spectrum = self._spoken(start, end, rng)
            heard = fft.irfft(spectrum * room[seat] if room else spectrum)
            own = np.square(heard[-STEPS * _STEP - HOP : -HOP]).reshape(STEPS, -1).mean(axis=1)
            sound += heard * np.float32(10 ** (gain_db / 20))
            powers[number] = own * 10 ** (gain_db / 10)
            if gain_db > -12:
                speakers[number], loud[number] = speaker, own > 8e-3
        if rng.random() < 0.03:
            sound = sound.clip(*np.float32(rng.uniform(0.7, 2.5)) * np.array([-1, 1], np.float32))
        lately = ndimage.maximum_filter1d(loud, 7, origin=3, mode="constant")
        shares = (powers / (powers.sum(axis=0) + 1e-9)) ** 2 * lately
        return sound, speakers, shares.astype(np.float32), lately.sum(axis=0)

    def _spoken(self, start: float, end: float, rng: np.random.Generator) -> tuple[int, np.ndarray]:
        """Someone's number, and the spectrum of their speech between two fractions of the example."""
        person, speed = self._odds.searchsorted(rng.random() * self._odds[-1]), rng.integers(SPEEDS)
        speech, length = self._speech[person], _LENGTHS[speed]
        dry = speech[rng.integers(len(speech) - length) :][:length].copy()
        if start > 0 or end < 1:
            ramp = np.linspace(0, 1, length, dtype=np.float32)
            dry *= (np.minimum(ramp - np.float32(start), np.float32(end) - ramp) * 60).clip(0, 1)
        # Nearly everyone was recorded once, so the ripple of their own desk would name them. It is traded for another.
        other = self._ripples[rng.integers(len(self._ripples))]
        ripple = rng.uniform(-1.4, 1.4) * other - rng.uniform(0.4, 1.2) * self._ripples[person]
        gains = np.interp(fft.rfftfreq(length, 1 / RATE), HZ, np.exp(ripple / 2) * _SAMPLES / length)
        spectrum = fft.rfft(dry) * gains.astype(np.float32)
        bins = _SAMPLES // 2 + 1
        # Slowed speech has no top octave, which would give its speed away.
        missing = bins - len(spectrum)
        filled = np.concatenate([spectrum[:-600], spectrum[-1200 - missing : -600]]) if missing > 0 else spectrum[:bins]
        return int(person * SPEEDS + speed), filled


def _ripples(speech: list[Floats]) -> Floats:
    """(people, BINS): the peaks and dips of each one's mean log spectrum, in nats."""
    means = []
    for said in speech:
        powers = power(spectrogram(said[: 20 * RATE]))
        means.append(np.log(powers[powers.sum(axis=1) > 0.1 * powers.sum(axis=1).mean()]).mean(axis=0))
    fine, broad = (ndimage.gaussian_filter1d(means - np.mean(means, axis=0), bins) for bins in _RIPPLE_BINS)
    return (fine - broad).clip(-_MOST_RIPPLE_NATS, _MOST_RIPPLE_NATS)


def _spans(rng: np.random.Generator) -> list[tuple[float, float, float]]:
    """When each voice starts and ends, as fractions of the example, and its gain in dB."""
    kind, whole = rng.random(), (-1.0, 2.0, 0.0)
    if kind < 0.08:
        return []
    if kind < 0.47:
        return [whole]
    if kind < 0.58:
        return [(rng.uniform(0.1, 0.5), rng.uniform(0.8, 1.4), 0)]
    if kind < 0.65:
        return [whole, (-1, 2, -rng.uniform(13, 24))]
    if kind < 0.82:
        change = rng.uniform(0.3, 0.7)
        return [(-1, change + rng.uniform(-0.15, 0.3), 0), (change, 2, rng.uniform(-6, 6))]
    return [whole, (-1, 2, rng.uniform(-6, 6))]


def _microphone(rng: np.random.Generator) -> Floats:
    """(BINS,) gains in power. The tilt also stands for vocal effort."""
    knots = np.linspace(-1, 1, 12)
    response_db = rng.uniform(0.1, 1) * (rng.normal(0, 5.5, len(knots)) + rng.normal(0, 12) * knots)
    gains = 10 ** (np.interp(np.log(HZ + 300), np.log(np.geomspace(300, 8300, len(knots))), response_db) / 10)
    kind = rng.random()
    if kind < 0.06:
        gains *= telephone(HZ)
    elif kind < 0.3:
        gains /= (1 + (rng.uniform(40, 220) / HZ) ** 4) * (1 + (HZ / rng.uniform(4500, 10000)) ** 12)
    return gains.astype(np.float32)


def _repitcher(ratio: float) -> Floats:
    """(BINS, BINS): moves a log spectrum's harmonics and leaves its envelope."""
    cosines = fft.dct(np.eye(BINS), norm="ortho")[:, :_ENVELOPE_CEPSTRA]
    envelope = cosines @ cosines.T
    moved = np.array([np.interp(HZ / ratio, HZ, one) for one in np.eye(BINS)])
    return (envelope + (np.eye(BINS) - envelope) @ moved).astype(np.float32)
