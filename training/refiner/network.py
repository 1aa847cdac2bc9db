"""The refiner: a small causal network that turns the models' evidence about a frame into two spectra.

Its patches share their recurrent weights, so it learns how speech behaves rather than who the training readers are.
rtsep.separation.refiner runs the same network without torch. B counts scenes, T frames, P patches.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from rtsep.separation.refiner import shape
from rtsep.separation.refiner.shape import HIGH_PATCH, LOW_PATCH, LOW_PATCHES, PATCHES, SLICE, WHOLE_WIDTH, WIDTH
from training.refiner.batches import SceneStretch
from training.refiner.features import features, separated, taps_of

State = list[Tensor]  # for each layer, (2, B, ...): its memory's outputs and cells


def _of_neighbours(layer: nn.Linear, patches: Tensor) -> Tensor:
    """(T, B, P, C): the layer on each patch and the two beside it. As a convolution, it need not copy them."""
    kernel = layer.weight.unflatten(1, (1, 3, -1)).permute(0, 3, 1, 2)
    return functional.conv2d(patches.permute(0, 3, 1, 2), kernel, layer.bias, padding=(0, 1)).permute(0, 2, 3, 1)


def _across(weights: Tensor, patches: Tensor) -> Tensor:
    """(P, P, C) and (T, B, P, C): mixes each channel over the patches.

    A product with the identity transposes several times as fast as the copies that einsum would make on a CPU.
    """
    identity = torch.eye(WIDTH, device=patches.device)
    channels = (identity @ patches.reshape(-1, WIDTH).T).view(WIDTH, -1, PATCHES)
    return ((channels @ weights.permute(2, 1, 0)).view(WIDTH, -1).T @ identity).view_as(patches)


@torch.compiler.disable
def remembered(memory: nn.LSTM, rows: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
    precision = torch.bfloat16 if torch.is_autocast_enabled(rows.device.type) else torch.float32
    rows, before = rows.to(precision).flatten(1, rows.ndim - 2), state.flatten(1, state.ndim - 2)
    if rows.is_cuda:
        from training.refiner.recurrence import lstm  # Triton comes only with torch for a GPU

        past, after = lstm(memory, rows, before)
    else:
        past, both = memory(rows, tuple(before.to(precision).split(1)))
        after = torch.cat(both)
    return past.view(-1, *state.shape[1:]), after.view_as(state)


class RefinerBlock(nn.Module):
    """Each patch remembers its past, then confers with the patches beside it, and asks what it likes of the rest."""

    state_shape = (PATCHES, WIDTH)

    def __init__(self) -> None:
        super().__init__()
        self.norms = nn.ModuleList(nn.LayerNorm(WIDTH) for _ in range(2))
        self.memory, self.recalled = nn.LSTM(WIDTH, WIDTH), nn.Linear(WIDTH, WIDTH)
        self.mixed, self.gate = nn.Linear(3 * WIDTH, WIDTH), nn.Linear(WIDTH, WIDTH)
        self.across = nn.Parameter(0.1 * torch.randn(PATCHES, PATCHES, WIDTH))
        self.conferred = nn.Linear(2 * WIDTH, WIDTH)

    def forward(self, patches: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        past, after = remembered(self.memory, self.norms[0](patches), state)
        patches = patches + self.recalled(past)
        normal = self.norms[1](patches)
        near = _of_neighbours(self.mixed, normal).relu()
        far = _across(self.across, near) * self.gate(normal)
        return patches + self.conferred(torch.cat([near, far], dim=-1)), after


class Whole(nn.Module):
    """A thin slice of every patch at once: who has which harmonics, and who is speaking at all."""

    state_shape = (WHOLE_WIDTH,)

    def __init__(self) -> None:
        super().__init__()
        self.norm, self.sliced = nn.LayerNorm(WIDTH), nn.Linear(WIDTH, SLICE)
        self.memory = nn.LSTM(PATCHES * SLICE, WHOLE_WIDTH)
        self.spread, self.widened = nn.Linear(WHOLE_WIDTH, PATCHES * SLICE), nn.Linear(SLICE, WIDTH)
        self.shared = nn.Linear(WHOLE_WIDTH, WIDTH)

    def forward(self, patches: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        whole, after = remembered(self.memory, self.sliced(self.norm(patches)).flatten(2), state)
        told = self.widened(self.spread(whole).unflatten(2, (PATCHES, SLICE))) + self.shared(whole)[:, :, None]
        return patches + told, after


LAYERS: tuple[type[RefinerBlock | Whole], ...] = (RefinerBlock, Whole, RefinerBlock) * 2


def empty_state(scenes: int, device: torch.device) -> State:
    return [torch.zeros(2, scenes, *layer.state_shape, device=device) for layer in LAYERS]


class RefinerNetwork(nn.Module):
    turns: Tensor
    sharpeners: Tensor

    def __init__(self, hints: int = shape.HINTS) -> None:
        super().__init__()
        self.low_in = nn.Linear(shape.LOW_FEATURES * LOW_PATCH, WIDTH)
        self.low_wide = nn.Linear(3 * WIDTH, WIDTH)
        self.high_in = nn.Linear(shape.HIGH_FEATURES * HIGH_PATCH, WIDTH)
        self.places = nn.Parameter(0.1 * torch.randn(PATCHES, WIDTH))
        self.hints = nn.Parameter(torch.zeros(hints, PATCHES * WIDTH))
        self.layers = nn.ModuleList(layer() for layer in LAYERS)
        self.norm = nn.LayerNorm(WIDTH)
        self.low_out = nn.Linear(WIDTH, shape.LOW_OUTPUTS * LOW_PATCH)
        self.high_out = nn.Linear(WIDTH, shape.HIGH_OUTPUTS * HIGH_PATCH)
        for weights in (*self.low_out.parameters(), *self.high_out.parameters()):
            nn.init.zeros_(weights)
        self.register_buffer("turns", torch.from_numpy(shape.TURNS), persistent=False)
        self.register_buffer("sharpeners", torch.from_numpy(shape.SHARPENERS), persistent=False)

    def told(self, batch: SceneStretch) -> tuple[Tensor, ...]:
        """What it is given besides the spectra."""
        return batch.evidence

    def forward(
        self, spectra: Tensor, masks: Tensor, expected: Tensor, noise: Tensor, hints: Tensor, state: State
    ) -> tuple[Tensor, State]:
        """spectra (T, B, NEIGHBOURS, 2, SPECTRUM_BINS) as real and imaginary parts; the rest as in a `Decision`.

        Returns the talkers' spectra (T, B, 2, 2, SPECTRUM_BINS), and the new state.
        """
        patches, taps, votes = self._embedded(spectra, masks, expected, noise, hints)
        after = []
        for number, own in enumerate(state):
            patches, own = self._layer(number, patches, own)
            after.append(own)
        return self._separated(patches, spectra, taps, votes), after

    def _layer(self, number: int, patches: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        return self.layers[number](patches, state)

    def _embedded(
        self, spectra: Tensor, masks: Tensor, expected: Tensor, noise: Tensor, hints: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        taps = taps_of(spectra, self.turns)
        low, high, votes = features(spectra, taps, self.sharpeners, masks, expected, noise)
        narrow = self.low_in(_patched(low, LOW_PATCH))
        narrow = narrow + _of_neighbours(self.low_wide, narrow.relu())
        patches = torch.cat([narrow, self.high_in(_patched(high, HIGH_PATCH))], dim=2)
        return patches + self.places + (hints @ self.hints).view_as(patches), taps, votes

    def _separated(self, patches: Tensor, spectra: Tensor, taps: Tensor, votes: Tensor) -> Tensor:
        patches = self.norm(patches)
        low, high = self.low_out(patches[:, :, :LOW_PATCHES]), self.high_out(patches[:, :, LOW_PATCHES:])
        return separated(spectra, taps, _unpatched(low, LOW_PATCH).float(), _unpatched(high, HIGH_PATCH).float(), votes)


def _patched(features: Tensor, size: int) -> Tensor:
    """(T, B, features, bins) → (T, B, P, features × size)."""
    return features.unflatten(3, (-1, size)).transpose(2, 3).flatten(3)


def _unpatched(patches: Tensor, size: int) -> Tensor:
    return patches.unflatten(3, (-1, size)).transpose(2, 3).flatten(3)
