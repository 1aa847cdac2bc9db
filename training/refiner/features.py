"""What goes into the network, and what is made of its outputs. rtsep.separation.refiner.features has the same.

Complex numbers have their real and imaginary parts along the last axis but one. Bin f is bin f + 1 of the spectrum.
"""

import math

import torch
from torch import Tensor
from torch.nn import functional

from rtsep.separation.refiner.shape import HIGH_BINS, LOW_BINS, NEAR, NOW, TAPS
from rtsep.signal.framing import BINS
from rtsep.signal.level import FLOOR_NATS
from rtsep.voices.voice import BAND_WIDTHS


def taps_of(spectra: Tensor, turns: Tensor) -> Tensor:
    """(T, B, NEIGHBOURS, 2, SPECTRUM_BINS) → (T, B, TAPS, 2, LOW_BINS)."""
    now = spectra[:, :, NOW, None]
    near = _times(spectra[:, :, :NEAR, :, 1 : LOW_BINS + 1], turns)
    return torch.cat([near, now[..., :LOW_BINS], now[..., 2 : LOW_BINS + 2]], dim=2)


def features(
    spectra: Tensor, taps: Tensor, sharpeners: Tensor, masks: Tensor, expected: Tensor, noise: Tensor
) -> tuple[Tensor, Tensor, Tensor]:
    """(T, B, features, bins) below and above 2 kHz, and the logit (T, B, bins) of the models' own mask."""
    logs = _log_power(spectra[..., 1:])
    now = logs[:, :, NOW, None]
    over_noise = (now - functional.pad(noise[:, :, None], (0, 1), value=FLOOR_NATS)).clamp(max=9) / 4 - 1
    heard = torch.cat([(now + 9) / 4, over_noise, (_others(logs) - now).clamp(-6, 6) / 3], dim=2)

    def band(number: int, width: int) -> Tensor:
        bins = slice(sum(BAND_WIDTHS[:number]), sum(BAND_WIDTHS[: number + 1]))
        misfit = (expected[..., bins] - now[..., : BAND_WIDTHS[number]]).clamp(-7, 4) / 3 + 0.5
        return functional.pad(torch.cat([2 * masks[..., bins] - 1, misfit], dim=2), (0, width - BAND_WIDTHS[number]))

    full, middle, lowest, low_now = band(0, BINS + 1), band(1, LOW_BINS), band(2, LOW_BINS), now[..., :LOW_BINS]
    long_frames = _times(taps[:, :, None, :NEAR], sharpeners.transpose(1, 2)[..., None]).sum(dim=3)
    sharp = (_log_power(long_frames) - low_now).clamp(-6, 3) / 2 + 0.5
    real, imaginary = taps[:, :, NOW, None].unbind(-2)
    phases = _times(_others(taps), torch.stack([real, -imaginary], dim=-2))
    phases = (phases * (phases.square().sum(dim=3, keepdim=True) + 1e-20).rsqrt()).flatten(2, 3)
    every = torch.cat([heard, full], dim=2)
    low = torch.cat([every[..., :LOW_BINS], middle, lowest, (low_now / 4).exp() * 3, sharp, phases], dim=2)
    votes = torch.cat([0.6 * (full[..., :LOW_BINS] + middle + lowest), full[..., LOW_BINS:]], dim=-1)
    return low, every[..., LOW_BINS:], votes[:, :, 0] - votes[:, :, 1]


def separated(spectra: Tensor, taps: Tensor, low: Tensor, high: Tensor, votes: Tensor) -> Tensor:
    """From the outputs (T, B, outputs, bins), both talkers' spectra (T, B, 2, 2, SPECTRUM_BINS)."""
    logits, heard = torch.cat([low[:, :, :2], high], dim=-1) * 2, spectra[:, :, NOW, :, 1:]
    share, kept = (logits[:, :, :1] + votes[:, :, None]).sigmoid(), (logits[:, :, 1:] + 4).sigmoid()
    moved = _times(low[:, :, 2:].unflatten(2, (TAPS, 2)), taps).sum(dim=2)
    first = share * (heard + (1 - share) * functional.pad(moved, (0, HIGH_BINS)))
    return functional.pad(torch.stack([first, heard - first], dim=2) * kept[:, :, None], (1, 0))


def _others(frames: Tensor) -> Tensor:
    return torch.cat([frames[:, :, :NOW], frames[:, :, NOW + 1 :]], dim=2)


def _log_power(spectra: Tensor) -> Tensor:
    return (spectra.square().sum(dim=-2) + math.exp(FLOOR_NATS)).log()


def _times(a: Tensor, b: Tensor) -> Tensor:
    (a_real, a_imaginary), (b_real, b_imaginary) = a.unbind(-2), b.unbind(-2)
    return torch.stack([a_real * b_real - a_imaginary * b_imaginary, a_real * b_imaginary + a_imaginary * b_real], -2)
