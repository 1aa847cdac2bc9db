"""What the refiner is taught by."""

import torch
from torch import Tensor

from training.refiner.batches import OWNER_HINT, SceneStretch
from training.steps import DEVICE

_ERROR_FLOOR = 5e-4  # of the mixture's energy: past 33 dB nothing more is asked
_COMPRESSED_WEIGHT, _SWALLOWED_WEIGHT = 100.0, 60.0


class Loss:
    """The error's energy against what each scene has shown so far, as SDR over a whole scene would weigh it; and the
    error in compressed magnitudes, since a recogniser also hears the quiet bins.

    Beside a stranger, what is missing from the enrolled talker's stream costs more than what leaks into it.
    """

    def __init__(self, scenes: int) -> None:
        self._usual = torch.zeros(scenes, 2, device=DEVICE)

    def __call__(self, estimates: Tensor, batch: SceneStretch, opening: Tensor) -> Tensor:
        worths = batch.worths[..., None]
        errors = (estimates - batch.targets).square().sum(dim=(3, 4)) * batch.scales[..., 0, 0] ** 2
        errors = (errors * worths).mean(dim=0)
        self._usual.lerp_(errors.detach(), 1 - 0.55 * ~opening[:, None])
        floor = _ERROR_FLOOR * batch.scales.amax(dim=0)[:, 0, 0] ** 2 + 1e-9
        energy = (errors / (self._usual + floor)).mean()
        missing, owner = _compressed(batch.targets) - _compressed(estimates), batch.evidence.hints[..., OWNER_HINT]
        swallowed = missing.relu().square().mean(dim=3) * torch.stack([owner, -owner], dim=2).relu()
        return (
            energy
            + (worths * (_COMPRESSED_WEIGHT * missing.square().mean(dim=3) + _SWALLOWED_WEIGHT * swallowed)).mean()
        )


def _compressed(spectra: Tensor) -> Tensor:
    return ((spectra[..., 0, :].square() + spectra[..., 1, :].square() + 1e-8).log() * 0.15).exp()
