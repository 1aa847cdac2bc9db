"""The network's weights, between torch and the file that rtsep.voiceprint reads."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from rtsep.voiceprint.network import PARTS
from training.voiceprint.network import Layer, VoiceprintNetwork

_USUAL_SCALE = 2.4e-3  # before a normalisation the size of the weights sets only how fast they learn


def _layers(network: VoiceprintNetwork) -> list[Any]:
    blocks = [layer for pair in zip(network.taps, network.mixes, strict=True) for layer in pair]
    return [network.first, *blocks, network.wide, network.last, network.heads]


@torch.no_grad()
def loaded(path: Path, powers: Tensor) -> VoiceprintNetwork:
    """The file has lost each layer's normalisation, which is measured again on these examples."""
    network, hooks = VoiceprintNetwork(), []

    def unfold(norm: Any, inputs: tuple[Tensor]) -> None:
        norm.running_var[:], norm.running_mean[:] = torch.var_mean(inputs[0], dim=0)
        norm.bias += norm.weight * norm.running_mean
        norm.weight *= (norm.running_var + norm.eps).sqrt()

    with np.load(path) as saved:
        for number, layer in enumerate(_layers(network)):
            weights, scales, biases = (torch.from_numpy(saved[f"{number}/{part}"]) for part in PARTS)
            if isinstance(layer, Layer):
                layer.linear.weight[:] = weights * _USUAL_SCALE
                layer.norm.weight[:], layer.norm.bias[:] = scales / _USUAL_SCALE, biases
                hooks.append(layer.norm.register_forward_pre_hook(unfold))
            else:
                layer.weight[:], layer.bias[:] = weights * scales[:, None], biases
    network.last(network.eval()(powers)[0].mean(dim=1))
    for hook in hooks:
        hook.remove()
    return network.train()


@torch.no_grad()
def export(network: VoiceprintNetwork, path: Path) -> None:
    """Each layer in order of use, as a byte for each weight, and a scale and a bias for each output."""
    arrays: dict[str, Any] = {}
    for number, layer in enumerate(_layers(network)):
        weight, bias = layer.folded() if isinstance(layer, Layer) else (layer.weight, layer.bias)
        scales = weight.abs().amax(dim=1) / 127 + 1e-12
        arrays[f"{number}/weights"] = (weight / scales[:, None]).round().to(torch.int8).numpy()
        arrays[f"{number}/scales"], arrays[f"{number}/biases"] = scales.numpy(), bias.detach().numpy()
    np.savez_compressed(path, allow_pickle=False, **arrays)
