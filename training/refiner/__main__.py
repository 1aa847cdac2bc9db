"""Trains the refiner further, from its shipped weights, and replaces them if it does better on held-out talkers."""

import argparse
import copy
import math
import time
from pathlib import Path

import numpy as np
import torch
from tqdm import trange

from rtsep.separation.refiner.refiner import WEIGHTS_PATH
from training.data import acoustics, crowd
from training.data.surroundings import Surroundings
from training.data.talkers import readings
from training.muon import Muon
from training.refiner.batches import Example, shuffled, side_by_side, stretches
from training.refiner.examples import save_example
from training.refiner.export import export, loaded
from training.refiner.loss import Loss, gains_db
from training.refiner.network import RefinerNetwork, empty_state
from training.refiner.scenes import KINDS, Scenes
from training.shipping import DEVICE, corpora_parser, ship_if_better

_SCENES, _HOPS = 16, 32
_RATE, _WARM_UP_STEPS = 1.5e-3, 40
_DEVELOPMENT_SITTINGS, _REPORTS = 10, 8


def examples(options: argparse.Namespace, held_out: bool, sittings: int) -> list[Path]:
    """Each sitting is made once, from its own seed. Several runs on one folder share the work."""
    folder = options.work / ("development" if held_out else "scenes")
    folder.mkdir(parents=True, exist_ok=True)
    if sum(1 for _ in folder.glob("*.begun")) < sittings:
        noises = acoustics.noises(options.noise, np.random.default_rng(0))
        readers = [np.concatenate(reading.utterances) for reading in readings(options.readers, held_out)]
        others = list(crowd.speakers(options.crowd, held_out).values())
        scenes = Scenes(readers, others, Surroundings(acoustics.measured_rooms(options.rooms), noises))
        for number in trange(sittings, desc=folder.name, disable=None):
            if not (begun := folder / f"{number}.begun").exists():
                begun.touch()
                kind = KINDS[number % len(KINDS)]
                for place, scene in enumerate(scenes.sitting(kind, np.random.default_rng([held_out, number]))):
                    save_example(scene, folder / f"{kind}-{number}-{place}.npz")
    return sorted(folder.glob("*.npz"))


def optimisers(network: RefinerNetwork) -> tuple[Muon, torch.optim.Optimizer]:
    """One for the inner matrices, and one for the rest."""
    inner = {name: p for name, p in network.named_parameters() if p.ndim == 2 and "_out" not in name and "." in name}
    others = [p for name, p in network.named_parameters() if name not in inner]
    return Muon(inner.values(), weight_decay=0.08), torch.optim.Adam(others, betas=(0.9, 0.98))


def score(network: RefinerNetwork, development: list[Path], when: str) -> float:
    gains = gains_db(network, development, DEVICE)
    print(f"{when}:", ", ".join(f"{kind} {gain:.2f} dB" for kind, gain in gains.items()), flush=True)
    return float(np.mean(list(gains.values())))


def train(options: argparse.Namespace, paths: list[Path], development: list[Path]) -> float:
    """Returns the best development score, whose weights are in the working folder: later ones may be worse."""
    network = loaded(WEIGHTS_PATH, options.bfloat16).to(DEVICE)
    average, (muon, adam), done = copy.deepcopy(network).eval(), optimisers(network), 0
    best = -math.inf
    parts: dict[str, torch.nn.Module | torch.optim.Optimizer] = {"network": network, "average": average, "adam": adam}
    if (checkpoint := options.work / "checkpoint.pt").exists():
        saved = torch.load(checkpoint, DEVICE)
        for name, part in parts.items():
            part.load_state_dict(saved[name])
        done, best = saved["step"], saved["best"]
    rng, loss, state = np.random.default_rng(done), Loss(_SCENES, DEVICE), empty_state(_SCENES, DEVICE)
    queue = shuffled(paths, rng)
    feeds, started = [stretches(queue, _HOPS, rng) for _ in range(_SCENES)], time.process_time()
    for step in trange(done + 1, options.steps + 1, desc="steps", disable=None):
        drawn, opens = zip(*map(next, feeds), strict=True)
        batch, opening = side_by_side(list(drawn), DEVICE), torch.tensor(opens, device=DEVICE)
        carried = [(part.detach().view(_SCENES, -1) * ~opening[:, None]).view_as(part) for part in state]
        estimates, *state = network(*batch[:5], *carried)
        network.zero_grad()
        loss(estimates, batch, opening).backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        rate = _RATE * min((step - done) / _WARM_UP_STEPS, 1, max(1.15 * (1 - step / options.steps), 0.01))
        with torch.autocast(DEVICE.type, torch.bfloat16, enabled=options.bfloat16):
            muon.step(rate)
        adam.param_groups[0]["lr"] = rate
        adam.step()
        for mean, weights in zip(average.parameters(), network.parameters(), strict=True):
            mean.data.lerp_(weights.data, max(10 / (step + 10), 0.003))
        if (options.steps - step) % -(-options.steps // _REPORTS) == 0:
            minutes = (time.process_time() - started) / 60
            if (now := score(average, development, f"step {step}, {minutes:.0f} min")) > best:
                best = now
                export(average, Example(development[0]).stretch(0, _HOPS), options.work / "weights.npz")
            saved = {name: part.state_dict() for name, part in parts.items()} | {"step": step, "best": best}
            torch.save(saved, draft := checkpoint.with_suffix(".draft"))
            draft.replace(checkpoint)
    return best


def main() -> None:
    parser = corpora_parser(__doc__, "refiner")
    parser.add_argument("--sittings", type=int, default=250, help="each gives about seven scenes of 3 MB")
    parser.add_argument("--steps", type=int, default=8000, help="with 0, it only makes the scenes")
    parser.add_argument("--bfloat16", action="store_true", help="half as fast again, on a CPU that has it")
    options = parser.parse_args()

    torch.manual_seed(0)
    torch.set_flush_denormal(True)
    development, paths = examples(options, True, _DEVELOPMENT_SITTINGS), examples(options, False, options.sittings)
    if options.steps:
        before = score(loaded(WEIGHTS_PATH).to(DEVICE), development, "shipped")
        after = train(options, paths, development)
        ship_if_better(options.work / "weights.npz", WEIGHTS_PATH, after, before)


if __name__ == "__main__":
    main()
