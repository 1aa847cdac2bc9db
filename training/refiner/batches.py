"""Feeds saved scenes to the network a stretch at a time, so that its state runs on through each scene."""

import itertools
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from rtsep.separation.refiner.shape import NEIGHBOURS
from rtsep.signal.framing import spectrogram


class Stretch(NamedTuple):
    """Frames of one scene (T, ...), or of several side by side (T, B, ...). The first five are the network's inputs."""

    spectra: Tensor
    masks: Tensor
    expected: Tensor
    noise: Tensor
    hints: Tensor
    targets: Tensor
    scales: Tensor  # what the spectra were divided by


class Scene:
    """A saved scene, held at half precision: 6 MB."""

    def __init__(self, path: Path) -> None:
        with np.load(path) as saved:
            self._evidence = [
                torch.from_numpy(saved[name]) for name in ("band_masks", "band_spectra", "noise", "hints")
            ]
            self._scales = torch.from_numpy(np.exp(saved["level_nats"] / 2))[:, None, None, None]
            self._lag_hops = int(saved["lag_hops"])
            spectra = np.stack([spectrogram(part) for part in saved["parts"]], axis=1)
        parts = torch.view_as_real(torch.from_numpy(spectra)).transpose(2, 3)
        self._parts = torch.nn.functional.pad(parts, (0, 0, 0, 0, 0, 0, 1, max(NEIGHBOURS))).half().contiguous()
        self.hops = len(self._scales)

    def stretch(self, start: int, hops: int, swapped: bool = False) -> Stretch:
        """`swapped` exchanges the two talkers."""
        masks, expected, noise, hints, scales = (
            part[start : start + hops].float() for part in (*self._evidence, self._scales)
        )
        parts = self._parts[start : start + 1 + hops + max(NEIGHBOURS)].float()
        mixture, targets = parts[:, 0] + parts[:, 1] + parts[:, 2], parts[1 : 1 + hops, :2]
        spectra = torch.stack([mixture[1 + n : 1 + n + hops] * (n <= self._lag_hops) for n in NEIGHBOURS], dim=1)
        if swapped:
            masks, expected, hints, targets = masks.flip(1), expected.flip(1), -hints, targets.flip(1)
        return Stretch(spectra / scales, masks, expected, noise, hints, targets / scales, scales)


def stretches(
    folder: Path, last_used: dict[Path, float], hops: int, rng: np.random.Generator
) -> Iterator[tuple[Stretch, bool]]:
    """Endless stretches of one scene after another, each with whether it opens its scene.

    The scene that has waited longest comes next, since the network soon learns one by heart.
    """
    for number in itertools.count():
        path = min(folder.glob("*.npz"), key=lambda path: last_used.get(path, -rng.random()))
        last_used[path] = time.monotonic()
        scene, swapped = Scene(path), rng.random() < 0.5
        starts = range(0, scene.hops, hops)
        # The first scene is cut short, so that the scenes of a batch don't all open together.
        for start in starts[: None if number else rng.integers(1, len(starts) + 1)]:
            yield scene.stretch(start, hops, swapped), start == 0


def side_by_side(scenes: list[Stretch]) -> Stretch:
    return Stretch(*(torch.stack(parts, dim=1) for parts in zip(*scenes, strict=True)))
