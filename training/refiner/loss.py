"""What the refiner is taught by, and what it is judged by."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from training.refiner.batches import OWNER_HINT, Example, Stretch, side_by_side
from training.refiner.network import RefinerNetwork, empty_state

_ERROR_FLOOR = 5e-4  # of the mixture's energy: past 33 dB nothing more is asked
_COMPRESSED_WEIGHT, _SWALLOWED_WEIGHT = 100.0, 60.0


class Loss:
    """The error's energy against what each scene has shown so far, as SDR over a whole scene would weigh it; and the
    error in compressed magnitudes, since a recogniser also hears the quiet bins.

    Beside a stranger, what is missing from the enrolled talker's stream costs more than what leaks into it.
    """

    def __init__(self, scenes: int, device: torch.device) -> None:
        self._usual = torch.zeros(scenes, 2, device=device)

    def __call__(self, estimates: Tensor, batch: Stretch, opening: Tensor) -> Tensor:
        errors = ((estimates - batch.targets).square().sum(dim=(3, 4)) * batch.scales[..., 0, 0] ** 2).mean(dim=0)
        kept = 0.86 * ~opening[:, None]
        self._usual = kept * self._usual + (1 - kept) * errors.detach()
        floor = _ERROR_FLOOR * batch.scales[-1, :, 0, 0] ** 2
        energy = (errors / (0.75 * self._usual + 0.25 * errors.detach() + floor)).mean()
        missing, owner = _compressed(batch.targets) - _compressed(estimates), batch.hints[..., OWNER_HINT]
        swallowed = missing.relu().square().mean(dim=3) * torch.stack([owner, -owner], dim=2).relu()
        return energy + _COMPRESSED_WEIGHT * missing.square().mean() + _SWALLOWED_WEIGHT * swallowed.mean()


def _compressed(spectra: Tensor) -> Tensor:
    return ((spectra[..., 0, :].square() + spectra[..., 1, :].square() + 1e-8).log() * 0.15).exp()


@torch.no_grad()
def gains_db(network: RefinerNetwork, paths: Sequence[Path], device: torch.device) -> dict[str, float]:
    """SDR gained over the mixture, in the spectral domain, by talkers who are not alone: for each kind of scene."""
    gains = defaultdict[str, list[float]](list)
    for path in paths:
        example = Example(path)
        batch = side_by_side([example.stretch(0, example.hops)], device)
        if batch.targets.square().sum(dim=(0, 1, 3, 4)).min() > 0:
            estimates = network(*batch[:5], *empty_state(1, device))[0]
            before, after = (
                ((guess - batch.targets) * batch.scales).square().sum(dim=(0, 1, 3, 4))
                for guess in (batch.spectra[:, :, 1:2], estimates)
            )
            gains[path.stem.partition("-")[0]] += (10 * (before / after).log10()).tolist()
    return {kind: float(np.mean(own)) for kind, own in sorted(gains.items())}
