"""Saves the network's weights in the file that rtsep.voiceprint reads."""

from pathlib import Path
from typing import Any

import numpy as np
import torch

from rtsep.arrays import Floats
from training.voiceprint.network import Layer, VoiceprintNetwork


def _layers(network: VoiceprintNetwork) -> list[Any]:
    blocks = [layer for pair in zip(network.taps, network.mixes, strict=True) for layer in pair]
    return [network.first, *blocks, network.wide, network.last, network.heads]


@torch.no_grad()
def export(network: VoiceprintNetwork, path: Path, whitening: Floats | None = None) -> None:
    """Each layer in order of use, as a byte for each weight, and a scale and a bias for each output.

    The voiceprint is linear in its last layer, so a `whitening` of it is folded in and costs nothing to run.
    """
    arrays: dict[str, Any] = {}
    for number, layer in enumerate(_layers(network)):
        weight, bias = layer.folded() if isinstance(layer, Layer) else (layer.weight, layer.bias)
        if layer is network.last and whitening is not None:
            weight, bias = (torch.from_numpy(whitening).float() @ each for each in (weight, bias))
        scales = weight.abs().amax(dim=1) / 127 + 1e-12
        arrays[f"{number}/weights"] = (weight / scales[:, None]).round().to(torch.int8).numpy()
        arrays[f"{number}/scales"], arrays[f"{number}/biases"] = scales.numpy(), bias.detach().numpy()
    np.savez_compressed(path, allow_pickle=False, **arrays)
