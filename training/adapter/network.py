"""More inputs for the encoder's first layer, and a change of low rank to each matrix (Hu and others, 2021)."""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from rtsep.text.whisper.adapter import FIRST_LAYER, MARK
from rtsep.text.whisper.weights import Weights

_RANK = 16


class Adapter(nn.Module):
    """It starts out changing nothing. Its weights have the names that `rtsep.text.whisper.adapter` reads."""

    def __init__(self, weights: Weights) -> None:
        super().__init__()
        width, mels, taps = weights.shape(f"{FIRST_LAYER}/weight")
        self.register_buffer(MARK, torch.from_numpy(weights.floats(MARK)))
        self.register_parameter(FIRST_LAYER, nn.Parameter(torch.zeros(width, 3 * mels * taps)))
        self.register_parameter(f"{FIRST_LAYER}/bias", nn.Parameter(torch.zeros(width)))
        for layer in weights.layers("encoder"):
            for name in (f"{layer}/{part}/linear_{n}" for part in ("self_attention", "ffn") for n in range(2)):
                outputs, inputs = weights.shape(f"{name}/weight")
                self.register_parameter(f"{name}/down", nn.Parameter(torch.randn(_RANK, inputs) / inputs**0.5))
                self.register_parameter(f"{name}/up", nn.Parameter(torch.zeros(outputs, _RANK)))

    def forward(self, name: str, given: Tensor) -> Tensor:
        if name == FIRST_LAYER:
            kernel = self.get_parameter(name).unflatten(1, (len(given), -1))
            return functional.conv1d(given, kernel, self.get_parameter(f"{name}/bias"), padding=1)
        return given @ self.get_parameter(f"{name}/down").T @ self.get_parameter(f"{name}/up").T

    def save(self, path: Path) -> None:
        with path.open("wb") as file:
            np.savez(
                file,
                allow_pickle=False,
                **{name: each.half().cpu().numpy() for name, each in self.state_dict().items()},
            )

    def load(self, path: Path) -> "Adapter":
        with np.load(path) as saved:
            self.load_state_dict({name: torch.from_numpy(weights) for name, weights in saved.items()})
        return self
