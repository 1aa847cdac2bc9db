"""The voiceprint network. rtsep.voiceprint runs the same one without torch. B counts examples, T steps."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from rtsep.voiceprint import shape
from rtsep.voiceprint.shape import BANDS, DILATIONS, DIMENSIONS, SEEN_HOPS, STEP_HOPS, WIDE, WIDTH


class Layer(nn.Module):
    """A product, normalised over the batch. Once trained, the two fold into one."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.linear, self.norm = nn.Linear(inputs, outputs, bias=False), nn.BatchNorm1d(outputs, momentum=0.02)

    def forward(self, rows: Tensor) -> Tensor:
        return self.norm(self.linear(rows.flatten(0, -2))).unflatten(0, rows.shape[:-1])

    def folded(self) -> tuple[Tensor, Tensor]:
        assert self.norm.running_var is not None and self.norm.running_mean is not None
        gain = self.norm.weight / (self.norm.running_var + self.norm.eps).sqrt()
        return self.linear.weight * gain[:, None], self.norm.bias - self.norm.running_mean * gain


class VoiceprintNetwork(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.first = Layer(SEEN_HOPS * BANDS, WIDTH)
        self.taps = nn.ModuleList(Layer(2 * WIDTH, WIDTH) for _ in DILATIONS)
        self.mixes = nn.ModuleList(nn.Linear(WIDTH, WIDTH) for _ in DILATIONS)
        self.wide, self.last = Layer(WIDTH, WIDE), Layer(WIDE, DIMENSIONS)
        self.heads = nn.Linear(WIDE, 4)

    def forward(self, powers: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """(B, frames, BANDS) → wide features (B, T, WIDE), each step's weight (B, T), logits of 0, 1 or 2 voices.

        `last` makes a voiceprint of the weighted mean of the wide features. It is linear, so it may come first.
        """
        fallen = shape.PEAK_FALL_NATS * torch.arange(powers.shape[1], device=powers.device)
        peaks = (powers.sum(dim=2).log() + fallen).cummax(dim=1).values - fallen
        logs = (powers.log() - peaks[..., None]).clamp(min=shape.FLOOR_NATS)
        frames = functional.pad((logs - shape.CENTRE_NATS) / shape.SPREAD_NATS, (0, 0, SEEN_HOPS - STEP_HOPS, 0))
        rows = self.first(frames.flatten(1).unfold(1, SEEN_HOPS * BANDS, STEP_HOPS * BANDS)).relu()
        for dilation, taps, mix in zip(DILATIONS, self.taps, self.mixes, strict=True):
            earlier = functional.pad(rows, (0, 0, dilation, -dilation))
            rows = rows + mix(taps(torch.cat([earlier, rows], dim=2)).relu())
        wide = self.wide(rows).relu()
        heads = self.heads(wide).float()
        return wide, heads[..., 0].sigmoid(), heads[..., 1:]
