"""Scenes with what the engine made of them, packed small enough for thousands to stay on the device."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from rtsep.arrays import Floats
from rtsep.separation.band import ALL_BINS
from rtsep.separation.refiner.shape import HINTS
from rtsep.signal.framing import BINS, HOP
from training.steps import DEVICE

SCENE_HOPS = 768
_STEP_NATS, _LEAST_NATS = 0.125, -24.0
# Each has a row for each frame that was kept, except the sound.
_ARRAYS: dict[str, tuple[Any, ...]] = {
    "band_masks": (torch.uint8, SCENE_HOPS, 2, ALL_BINS),
    "band_spectra": (torch.uint8, SCENE_HOPS, 2, ALL_BINS),
    "noise": (torch.uint8, SCENE_HOPS, BINS),
    "hints": (torch.float32, SCENE_HOPS, HINTS),
    "level_nats": (torch.float32, SCENE_HOPS),
    "worths": (torch.float32, SCENE_HOPS),
    "numbers": (torch.int64, SCENE_HOPS),
    "parts": (torch.float16, 3, SCENE_HOPS * HOP),
    "hops": (torch.int64,),
    "lag_hops": (torch.int64,),
    "low_latency": (torch.int64,),
}


class StoredEvidence(NamedTuple):
    masks: Tensor
    expected: Tensor
    noise: Tensor
    hints: Tensor


def packed_nats(nats: Floats) -> np.ndarray:
    return np.rint((nats - _LEAST_NATS) / _STEP_NATS).clip(0, 255).astype(np.uint8)


def packed_shares(shares: Floats) -> np.ndarray:
    return np.rint(shares * 255).clip(0, 255).astype(np.uint8)


class Store:
    """`count` is on the device, where a replayed step can see it grow."""

    def __init__(self, capacity: int) -> None:
        self.arrays = {
            name: torch.zeros(capacity, *shape, dtype=kind, device=DEVICE) for name, (kind, *shape) in _ARRAYS.items()
        }
        self.paths, self.count = list[Path](), torch.zeros((), device=DEVICE)

    def add(self, path: Path) -> None:
        with np.load(path) as saved:
            for name, array in self.arrays.items():
                own, row = torch.from_numpy(saved[name]), array[len(self.paths)]
                (row[: len(own)] if own.ndim else row).copy_(own)
        self.paths.append(path)
        self.count.fill_(len(self.paths))

    def evidence(self, scenes: Tensor, frames: Tensor) -> StoredEvidence:
        """(B,) and (T, B) → (T, B, ...)."""
        masks, expected, noise, hints = (
            self.arrays[name][scenes, frames] for name in ("band_masks", "band_spectra", "noise", "hints")
        )
        return StoredEvidence(masks / 255, expected * _STEP_NATS + _LEAST_NATS, noise * _STEP_NATS + _LEAST_NATS, hints)
