"""Feeds saved scenes to the network a stretch at a time, so that its state runs on through each scene."""

import itertools
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from rtsep.separation.refiner.shape import NEIGHBOURS
from rtsep.signal.framing import ASYMMETRIC, HANN, spectrogram

OWNER_HINT = 4  # 1 or −1 where only the first or the second talker is enrolled
_LEANINGS, _UNSIGNED = slice(7, 13), 2
_LEANING_JITTER = 0.2


class Stretch(NamedTuple):
    """Frames of one scene (T, ...), or of several side by side (T, B, ...). The first five are the network's inputs."""

    spectra: Tensor
    masks: Tensor
    expected: Tensor
    noise: Tensor
    hints: Tensor
    targets: Tensor
    scales: Tensor  # what the spectra were divided by


class Example:
    """A saved scene. With `rng`, the talkers may change seats, and the voiceprints' hints are made less sure."""

    def __init__(self, path: Path, rng: np.random.Generator | None = None) -> None:
        with np.load(path) as saved:
            masks, expected, noise, hints, self._numbers = (
                torch.from_numpy(saved[name]) for name in ("band_masks", "band_spectra", "noise", "hints", "numbers")
            )
            self._scales = torch.from_numpy(np.exp(saved["level_nats"] / 2))[:, None, None, None]
            self._lag_hops, windows = int(saved["lag_hops"]), ASYMMETRIC if saved["low_latency"] else HANN
            spectra = np.stack([spectrogram(part, windows) for part in saved["parts"]], axis=1)
        parts = torch.view_as_real(torch.from_numpy(spectra)).transpose(2, 3)
        self._targets, self._mixture = parts[:, :2], torch.nn.functional.pad(parts.sum(dim=1), (0, 0, 0, 0, 0, 4))
        if rng:  # most of these talkers taught the voiceprint network, which knows them too well
            hints[:, _LEANINGS] *= rng.uniform(0.6, 1.1)
            hints[:, _LEANINGS] += torch.from_numpy(rng.normal(0, _LEANING_JITTER, 3).repeat(2))
        if rng and rng.random() < 0.5:
            masks, expected, self._targets = masks.flip(1), expected.flip(1), self._targets.flip(1)
            hints[:, :-_UNSIGNED] *= -1
        self._evidence, self.hops = (masks, expected, noise, hints), len(self._scales)

    def stretch(self, start: int, hops: int) -> Stretch:
        masks, expected, noise, hints, scales = (
            part[start : start + hops].float() for part in (*self._evidence, self._scales)
        )
        numbers = self._numbers[start : start + hops]
        spectra = torch.stack([self._mixture[numbers + n] * (n <= self._lag_hops) for n in NEIGHBOURS], dim=1)
        return Stretch(spectra / scales, masks, expected, noise, hints, self._targets[numbers] / scales, scales)


def shuffled(paths: Sequence[Path], rng: np.random.Generator) -> Iterator[Path]:
    """Each has its turn before any comes again, since the network soon learns one by heart."""
    while True:
        yield from (paths[number] for number in rng.permutation(len(paths)))


def stretches(paths: Iterator[Path], hops: int, rng: np.random.Generator) -> Iterator[tuple[Stretch, bool]]:
    """Endless stretches of one scene after another, each with whether it opens its scene."""
    for number in itertools.count():
        example = Example(next(paths), rng)
        starts = range(0, example.hops - hops + 1, hops)
        # The first scene is cut short, so that the scenes of a batch don't all open together.
        for start in starts[: None if number else rng.integers(1, 24)]:
            yield example.stretch(start, hops), start == 0


def side_by_side(scenes: list[Stretch], device: torch.device) -> Stretch:
    return Stretch(*(torch.stack(parts, dim=1).to(device) for parts in zip(*scenes, strict=True)))
