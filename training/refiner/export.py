"""The refiner's weights, between torch and the file that the engine reads."""

import copy
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from rtsep.separation.refiner import refiner
from rtsep.separation.refiner.layers import MEMORY
from training.refiner.batches import Stretch, side_by_side
from training.refiner.network import RefinerNetwork, empty_state

_CPU = torch.device("cpu")


def loaded(path: Path, bfloat16: bool = False) -> RefinerNetwork:
    network = RefinerNetwork(bfloat16)
    with np.load(path) as saved:
        network.load_state_dict({name: torch.from_numpy(weights) for name, weights in saved.items()})
    return network


@torch.no_grad()
def export(trained: RefinerNetwork, example: Stretch, path: Path) -> None:
    """Saves the weights at half precision, and checks that the engine's kernels make the same of them as torch."""
    network = copy.deepcopy(trained).to(_CPU)
    with path.open("wb") as file:
        np.savez(file, allow_pickle=False, **{name: each.half().numpy() for name, each in network.state_dict().items()})
    wanted = network(*side_by_side([example], _CPU)[:5], *empty_state(1, _CPU))[0][:, 0]
    weights, memory, made = refiner.load_weights(path)[0], MEMORY.new(), np.empty_like(_complex(wanted))
    frames = zip(_complex(example.spectra), *(part.numpy() for part in example[1:5]), made, strict=True)
    for window, masks, means, noise, hints, both in frames:
        refiner.refine(weights, memory, window, 1, masks, means, noise, hints, both)
    if np.linalg.norm(made - _complex(wanted)) > 0.01 * np.linalg.norm(made):
        raise RuntimeError("rtsep.separation.refiner and training.refiner.network disagree")


def _complex(spectra: Tensor) -> np.ndarray:
    return torch.complex(*spectra.unbind(-2)).numpy()
