"""What a refiner is judged by: its gain in each kind of held-out scene, beside the shipped one's."""

import sys
from collections import defaultdict
from collections.abc import Mapping

import numpy as np
import torch
from tqdm import tqdm

from rtsep.separation.refiner.shape import NOW
from training.refiner.batches import stretch
from training.refiner.network import RefinerNetwork, empty_state
from training.refiner.scenes import LONE
from training.refiner.store import SCENE_HOPS, Store
from training.steps import DEVICE, low_precision

_SCORED_AT_ONCE = 8
_UNHEARD_ERROR = 5e-4  # of a lone talker's energy


class Judge:
    def __init__(self, shipped: RefinerNetwork, development: Store) -> None:
        self._development = development
        self._shipped = self._reported(shipped, "shipped")
        self.shipped_score = score(self._shipped, self._shipped)

    def score(self, network: RefinerNetwork, when: str) -> float:
        return score(self._reported(network, when), self._shipped)

    def _reported(self, network: RefinerNetwork, when: str) -> dict[str, float]:
        gains = gains_db(network, self._development)
        tqdm.write(f"{when}: " + ", ".join(f"{kind} {gain:.2f} dB" for kind, gain in gains.items()))
        sys.stdout.flush()
        return gains


def score(gains: Mapping[str, float], shipped: Mapping[str, float]) -> float:
    """The mean gain. If any kind has fallen, it is the shipped mean less the worst fall, whatever the rest gain."""
    changes = np.array([gains[kind] - shipped[kind] for kind in shipped])
    return float(np.mean(list(shipped.values())) + (changes.min() if changes.min() < 0 else changes.mean()))


@torch.no_grad()
def gains_db(network: RefinerNetwork, store: Store) -> dict[str, float]:
    """SDR gained over the mixture, in the spectral domain, by talkers who are not alone: for each kind of scene.

    Of a meeting, only the overlaps are scored. A lone talker has nothing to gain, so theirs is the SDR itself.
    """
    gains = defaultdict[str, list[float]](list)
    for scenes in torch.arange(len(store.paths), device=DEVICE).split(_SCORED_AT_ONCE):
        batch = stretch(store, scenes, torch.zeros_like(scenes), SCENE_HOPS)
        with low_precision():
            estimates = network(batch.spectra, *network.told(batch), empty_state(len(scenes), DEVICE))[0]
        scales = batch.scales * (batch.worths >= 1)[..., None, None, None]
        whole, before, after = (
            ((guess - batch.targets) * scales).square().sum(dim=(0, 3, 4))
            for guess in (0, batch.spectra[:, :, NOW, None], estimates)
        )
        for scene, said, mixed, left in zip(scenes.tolist(), whole, before, after, strict=True):
            if (kind := store.paths[scene].stem.partition("-")[0]) == LONE:
                gains[kind].append(-10 * (left[said.argmax()] / said.max() + _UNHEARD_ERROR).log10().item())
            elif said.min() > 0:
                gains[kind] += (10 * (mixed / left).log10()).tolist()
    return {kind: float(np.mean(own)) for kind, own in sorted(gains.items())}
