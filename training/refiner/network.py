"""The refiner: a small causal network that turns the models' evidence about a frame into two spectra.

Its patches share their recurrent weights, so it learns how speech behaves rather than who the training readers are.
rtsep.separation.refiner runs the same network without torch. B counts scenes, T frames, P patches.
"""

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from rtsep.separation.refiner.shape import (
    HIGH_BINS,
    HIGH_FEATURES,
    HIGH_OUTPUTS,
    HIGH_PATCH,
    HINTS,
    LOW_BINS,
    LOW_FEATURES,
    LOW_OUTPUTS,
    LOW_PATCH,
    LOW_PATCHES,
    NOW,
    PATCHES,
    SLICE,
    WHOLE_WIDTH,
    WIDTH,
)
from rtsep.signal.framing import BINS, HOP, WINDOW
from rtsep.signal.level import FLOOR_NATS
from rtsep.voices.voice import BAND_WIDTHS

State = list[Tensor]


def empty_state(scenes: int, device: torch.device) -> State:
    block, whole = (1, scenes * PATCHES, WIDTH), (1, scenes, WHOLE_WIDTH)
    return [torch.zeros(shape, device=device) for shape in (block, whole, block) for _ in range(2)]


def _with_neighbours(patches: Tensor) -> Tensor:
    """(T, B, P, C) → (T, B, P, 3 C)."""
    padded = functional.pad(patches, (0, 0, 1, 1))
    return torch.cat([padded[:, :, :-2], patches, padded[:, :, 2:]], dim=-1)


class Block(nn.Module):
    """Each patch remembers its past, then confers with the patches beside it."""

    def __init__(self) -> None:
        super().__init__()
        self.norms = nn.ModuleList(nn.LayerNorm(WIDTH) for _ in range(2))
        self.memory, self.recalled = nn.LSTM(WIDTH, WIDTH), nn.Linear(WIDTH, WIDTH)
        self.mixed, self.conferred = nn.Linear(3 * WIDTH, WIDTH), nn.Linear(WIDTH, WIDTH)

    def forward(self, patches: Tensor, state: State) -> tuple[Tensor, State]:
        past, after = self.memory(self.norms[0](patches).flatten(1, 2), tuple(state))
        patches = patches + self.recalled(past).view_as(patches)
        return patches + self.conferred(self.mixed(_with_neighbours(self.norms[1](patches))).relu()), list(after)


class Whole(nn.Module):
    """A thin slice of every patch at once: who has which harmonics, and who is speaking at all."""

    def __init__(self) -> None:
        super().__init__()
        self.norm, self.sliced = nn.LayerNorm(WIDTH), nn.Linear(WIDTH, SLICE)
        self.memory = nn.LSTM(PATCHES * SLICE, WHOLE_WIDTH)
        self.spread, self.widened = nn.Linear(WHOLE_WIDTH, PATCHES * SLICE), nn.Linear(SLICE, WIDTH)
        self.shared = nn.Linear(WHOLE_WIDTH, WIDTH)

    def forward(self, patches: Tensor, state: State) -> tuple[Tensor, State]:
        whole, after = self.memory(self.sliced(self.norm(patches)).flatten(2), tuple(state))
        told = self.widened(self.spread(whole).unflatten(2, (PATCHES, SLICE))) + self.shared(whole)[:, :, None]
        return patches + told, list(after)


class RefinerNetwork(nn.Module):
    turn: Tensor

    def __init__(self, bfloat16: bool) -> None:
        super().__init__()
        self._in_bfloat16 = bfloat16
        self.low_in = nn.Linear(LOW_FEATURES * LOW_PATCH, WIDTH)
        self.low_wide = nn.Linear(3 * WIDTH, WIDTH)
        self.high_in = nn.Linear(HIGH_FEATURES * HIGH_PATCH, WIDTH)
        self.places = nn.Parameter(0.1 * torch.randn(PATCHES, WIDTH))
        self.hints = nn.Parameter(torch.zeros(HINTS, PATCHES * WIDTH))
        self.layers = nn.ModuleList([Block(), Whole(), Block()])
        self.norm = nn.LayerNorm(WIDTH)
        self.low_out = nn.Linear(WIDTH, LOW_OUTPUTS * LOW_PATCH)
        self.high_out = nn.Linear(WIDTH, HIGH_OUTPUTS * HIGH_PATCH)
        for weights in (*self.low_out.parameters(), *self.high_out.parameters()):
            nn.init.zeros_(weights)
        angles = 2 * math.pi * HOP / WINDOW * torch.arange(1, LOW_BINS + 1)
        self.register_buffer("turn", torch.stack([angles.cos(), angles.sin()]), persistent=False)

    def forward(
        self, spectra: Tensor, masks: Tensor, expected: Tensor, noise: Tensor, hints: Tensor, *state: Tensor
    ) -> list[Tensor]:
        """spectra (T, B, NEIGHBOURS, 2, SPECTRUM_BINS) as real and imaginary parts; the rest as in a `Decision`.

        Returns the talkers' spectra (T, B, 2, 2, SPECTRUM_BINS), followed by the new state.
        """
        low = spectra[..., 1 : LOW_BINS + 2]
        now = low[:, :, NOW, :, :-1]
        # The frames on either side, turned so that a steady tone at a bin's centre keeps its phase.
        before = _times(low[:, :, NOW - 1, :, :-1], self.turn)
        after = _times(low[:, :, NOW + 1, :, :-1], _conjugate(self.turn))
        turns = _times(torch.stack([before, after, low[:, :, NOW, :, 1:]], dim=2), _conjugate(now)[:, :, None])
        turns = turns * (turns.square().sum(dim=3, keepdim=True) + 1e-20).rsqrt()
        logs = (spectra[..., 1:].square().sum(dim=3) + math.exp(FLOOR_NATS)).log()
        low_features, high_features, model_logits = _features(logs, turns.flatten(2, 3), masks, expected, noise)

        with torch.autocast(spectra.device.type, torch.bfloat16, enabled=self._in_bfloat16 and self.training):
            thoughts = self._think(low_features, high_features, hints, state)
        low_outputs, high_outputs, *new_state = (part.float() for part in thoughts)
        logits = torch.cat([low_outputs[:, :, :2, :1], low_outputs[:, :, :2], high_outputs], dim=-1) * 2
        share, kept = (logits[:, :, :1] + model_logits).sigmoid(), (logits[:, :, 1:] + 4).sigmoid()

        # What a mask cannot do, a complex filter over three frames does, where the two talkers meet.
        taps = low_outputs[:, :, 2:].unflatten(2, (3, 2))
        moved = _times(taps, torch.stack([before, now, after], dim=2)).sum(dim=2)
        first = share * spectra[:, :, NOW] + share * (1 - share) * functional.pad(moved, (1, HIGH_BINS))
        return [torch.stack([first, spectra[:, :, NOW] - first], dim=2) * kept[:, :, None], *new_state]

    def _think(self, low: Tensor, high: Tensor, hints: Tensor, state: Sequence[Tensor]) -> list[Tensor]:
        narrow = self.low_in(_patched(low, LOW_PATCH))
        narrow = narrow + self.low_wide(_with_neighbours(narrow.relu()))
        patches = torch.cat([narrow, self.high_in(_patched(high, HIGH_PATCH))], dim=2)
        patches = patches + self.places + (hints @ self.hints).view_as(patches)
        new_state = []
        for number, layer in enumerate(self.layers):
            patches, own = layer(patches, state[2 * number : 2 * number + 2])
            new_state += own
        patches = self.norm(patches)
        low, high = self.low_out(patches[:, :, :LOW_PATCHES]), self.high_out(patches[:, :, LOW_PATCHES:])
        return [_unpatched(low, LOW_PATCH), _unpatched(high, HIGH_PATCH), *new_state]


def _features(
    logs: Tensor, turns: Tensor, masks: Tensor, expected: Tensor, noise: Tensor
) -> tuple[Tensor, Tensor, Tensor]:
    """(T, B, features, bins) below and above 2 kHz, and the logit (T, B, 1, SPECTRUM_BINS) of the models' own mask."""
    now = logs[:, :, NOW, None]
    changes = (torch.cat([logs[:, :, :NOW], logs[:, :, NOW + 1 :]], dim=2) - now).clamp(-6, 6) / 3
    over_noise = (now - functional.pad(noise[:, :, None], (0, 1), value=FLOOR_NATS)).clamp(max=9) / 4 - 1
    heard = torch.cat([(now + 9) / 4, over_noise, changes], dim=2)

    def band(number: int, width: int) -> Tensor:
        bins = slice(sum(BAND_WIDTHS[:number]), sum(BAND_WIDTHS[: number + 1]))
        misfit = (expected[..., bins] - now[..., : BAND_WIDTHS[number]]).clamp(-7, 4) / 3 + 0.5
        return functional.pad(torch.cat([2 * masks[..., bins] - 1, misfit], dim=2), (0, width - BAND_WIDTHS[number]))

    full, middle, lowest = band(0, BINS + 1), band(1, LOW_BINS), band(2, LOW_BINS)
    loudness = (now[..., :LOW_BINS] / 4).exp() * 3
    low = torch.cat([heard[..., :LOW_BINS], loudness, turns, full[..., :LOW_BINS], middle, lowest], dim=2)
    high = torch.cat([heard[:, :, :5, LOW_BINS:], full[..., LOW_BINS:]], dim=2)
    votes = torch.cat([full[..., :1], 0.6 * (full[..., :LOW_BINS] + middle + lowest), full[..., LOW_BINS:]], dim=-1)
    return low, high, votes[:, :, :1] - votes[:, :, 1:2]


def _patched(features: Tensor, size: int) -> Tensor:
    """(T, B, features, bins) → (T, B, P, features × size)."""
    return features.unflatten(3, (-1, size)).transpose(2, 3).flatten(3)


def _unpatched(patches: Tensor, size: int) -> Tensor:
    return patches.unflatten(3, (-1, size)).transpose(2, 3).flatten(3)


def _times(a: Tensor, b: Tensor) -> Tensor:
    """A complex product, with real and imaginary parts along the last axis but one."""
    (a_real, a_imaginary), (b_real, b_imaginary) = a.unbind(-2), b.unbind(-2)
    return torch.stack([a_real * b_real - a_imaginary * b_imaginary, a_real * b_imaginary + a_imaginary * b_real], -2)


def _conjugate(a: Tensor) -> Tensor:
    return a * a.new_tensor([[1.0], [-1.0]])
