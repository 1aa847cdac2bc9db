"""Trains the refiner on scenes from training/refiner/mixtures.py and writes it into the package."""

import argparse
import copy
import time
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from rtsep.separation.refiner import refiner
from training.muon import Muon
from training.refiner.batches import Scene, Stretch, side_by_side, stretches
from training.refiner.network import RefinerNetwork, State, empty_state

_SCENES, _HOPS = 16, 32
_RATE = 1.8e-3
_WARM_UP_STEPS = 40
_ERROR_FLOOR = 2.5e-4  # of the mixture's energy: past 36 dB nothing more is asked
_COMPRESSED_WEIGHT = 100.0
_REPORT_SECONDS = 600


class Loss:
    """The error's energy against what each scene has shown so far, as SDR over a whole scene would weigh it; and the
    error in compressed magnitudes, since a recogniser also hears the quiet bins."""

    def __init__(self) -> None:
        self._usual = torch.zeros(_SCENES, 2)

    def __call__(self, estimates: Tensor, batch: Stretch, opening: Tensor) -> Tensor:
        errors = ((estimates - batch.targets).square().sum(dim=(3, 4)) * batch.scales[..., 0, 0] ** 2).mean(dim=0)
        kept = 0.86 * ~opening[:, None]
        self._usual = kept * self._usual + (1 - kept) * errors.detach()
        floor = _ERROR_FLOOR * batch.scales[-1, :, 0, 0] ** 2
        energy = (errors / (0.75 * self._usual + 0.25 * errors.detach() + floor)).mean()
        compressed = (_compressed(estimates) - _compressed(batch.targets)).square().mean()
        return energy + _COMPRESSED_WEIGHT * compressed


def _compressed(spectra: Tensor) -> Tensor:
    return ((spectra[..., 0, :].square() + spectra[..., 1, :].square() + 1e-8).log() * 0.15).exp()


def optimisers(network: RefinerNetwork) -> tuple[Muon, torch.optim.Optimizer]:
    """One for the inner matrices, and one for the rest."""
    inner = {name: p for name, p in network.named_parameters() if p.ndim == 2 and "_out" not in name and "." in name}
    others = [p for name, p in network.named_parameters() if name not in inner]
    return Muon(inner.values(), weight_decay=0.08), torch.optim.Adam(others, betas=(0.9, 0.98))


def carried(state: State, opening: Tensor) -> State:
    return [(part.detach().view(_SCENES, -1) * ~opening[:, None]).view_as(part) for part in state]


@torch.no_grad()
def mean_gain_db(network: RefinerNetwork, scenes: list[Scene]) -> float:
    """SDR gained over the mixture, in the spectral domain, by the talkers who are not alone."""
    gains: list[float] = []
    for first in range(0, len(scenes), 6):
        batch = side_by_side([scene.stretch(0, scene.hops) for scene in scenes[first : first + 6]])
        estimates = network(*batch[:5], *empty_state(batch.scales.shape[1]))[0]
        before, after = (
            ((guess - batch.targets) * batch.scales).square().sum(dim=(0, 3, 4))
            for guess in (batch.spectra[:, :, 1:2], estimates)
        )
        both = batch.targets.square().sum(dim=(0, 3, 4)).amin(dim=1) > 0
        gains += (10 * (before / after)[both].log10()).flatten().tolist()
    return float(np.mean(gains))


@torch.no_grad()
def export(network: RefinerNetwork, example: Stretch, path: Path) -> None:
    """Saves the weights at half precision, and checks that the engine's kernels make the same of them as torch."""
    with path.open("wb") as file:
        np.savez(file, allow_pickle=False, **{name: each.half().numpy() for name, each in network.state_dict().items()})
    wanted = network(*side_by_side([example])[:5], *empty_state(1))[0][:, 0]
    running = refiner.RunningNetwork(refiner.load_weights(path))
    frames = zip(_complex(example.spectra), *(part.numpy() for part in example[1:5]), strict=True)
    made = np.array([running.push(window, masks, means, noise, hints) for window, masks, means, noise, hints in frames])
    if np.linalg.norm(made - _complex(wanted)) > 0.01 * np.linalg.norm(made):
        raise RuntimeError("rtsep.separation.refiner and training.refiner.network disagree")


def _complex(spectra: Tensor) -> np.ndarray:
    return torch.complex(*spectra.unbind(-2)).numpy()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenes", type=Path, help="training scenes")
    parser.add_argument("development", type=Path, help="scenes of the held-out readers")
    parser.add_argument("--minutes", type=float, default=90, help="how long to train")
    parser.add_argument(
        "--out", type=Path, default=refiner.WEIGHTS_PATH, help="kept up to date; training goes on from it"
    )
    parser.add_argument("--bfloat16", action="store_true", help="half as fast again, on a CPU that has it")
    options = parser.parse_args()

    torch.manual_seed(0)
    torch.set_flush_denormal(True)
    network, loss, state = RefinerNetwork(options.bfloat16), Loss(), empty_state(_SCENES)
    if options.out.exists():
        network.load_state_dict({name: torch.from_numpy(saved) for name, saved in np.load(options.out).items()})
    average = copy.deepcopy(network).eval()
    (muon, adam), development = optimisers(network), [Scene(path) for path in options.development.glob("*.npz")]
    last_used: dict[Path, float] = {}
    feeds = [stretches(options.scenes, last_used, _HOPS, rng) for rng in np.random.default_rng().spawn(_SCENES)]
    started = reported = time.monotonic()
    for step, drawn in enumerate(zip(*feeds, strict=True), start=1):
        done = (time.monotonic() - started) / (60 * options.minutes)
        batch, opening = side_by_side([each for each, _ in drawn]), torch.tensor([opens for _, opens in drawn])
        estimates, *state = network(*batch[:5], *carried(state, opening))
        network.zero_grad()
        loss(estimates, batch, opening).backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        rate = _RATE * min(step / _WARM_UP_STEPS, 1, max(1.15 * (1 - done), 0.01))
        with torch.autocast("cpu", torch.bfloat16, enabled=options.bfloat16):
            muon.step(rate)
        adam.param_groups[0]["lr"] = rate
        adam.step()
        for mean, weights in zip(average.parameters(), network.parameters(), strict=True):
            mean.data.lerp_(weights.data, max(10 / (step + 10), 0.003))
        if done >= 1 or time.monotonic() - reported > _REPORT_SECONDS:
            print(f"step {step}: {mean_gain_db(average, development):.2f} dB on held-out readers", flush=True)
            export(average, development[0].stretch(0, _HOPS), options.out)
            reported = time.monotonic()
        if done >= 1:
            return


if __name__ == "__main__":
    main()
