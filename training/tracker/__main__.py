"""Trains the tracker's networks for the shipped voiceprint network. Run it again whenever that changes."""

import argparse
import copy
import itertools
import multiprocessing
import pickle
from collections.abc import Callable
from concurrent.futures import Executor, ProcessPoolExecutor
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from tqdm import tqdm, trange

from rtsep.speakers.evidence import FEATURES, STEADY_COLUMNS
from rtsep.speakers.networks import WEIGHTS_PATH
from rtsep.voiceprint.network import shipped_weights
from training.data import crowd
from training.data.surroundings import read_surroundings
from training.data.talkers import readings
from training.muon import Muon
from training.shipping import corpora_parser, ship_if_better
from training.tracker.examples import Example, example
from training.tracker.networks import ActivityNetwork, activity_loss, calibrated, rivalry
from training.tracker.scenes import Scene, Scenes


class Kind(NamedTuple):
    draw: Callable[[Scenes, np.random.Generator], Scene]
    in_a_round: int
    in_a_step: int
    weight: float


_KINDS = {
    "talks": Kind(lambda scenes, rng: scenes.draw(40, False, rng), 500, 3, 1.0),
    "at-once": Kind(lambda scenes, rng: scenes.draw(10, True, rng), 1600, 8, 0.7),
    "meetings": Kind(lambda scenes, rng: scenes.draw_meeting(40, rng), 500, 3, 1.0),
    "calls": Kind(lambda scenes, rng: scenes.draw_call(20, rng), 700, 4, 0.8),
    "pairs": Kind(lambda scenes, rng: scenes.draw_pair(20, rng), 1000, 6, 0.8),
}
_CHECKED = 100  # of each kind
_ALIKE_NATS = 0.8  # strangers of one kind, such as the development readers, are more alike than those of the scenes
_RATE, _BLEND = 8e-3, 0.003
_JITTER = torch.full((FEATURES,), 0.12).index_fill(0, torch.from_numpy(STEADY_COLUMNS), 0.4)


@lru_cache(1)
def _scenes(crowd_path: Path, readers: Path, rooms: Path, noise: Path, seed: int) -> Scenes:
    """Each process has its own, and keeps the voices that it has enrolled."""
    said = [np.concatenate(reading.utterances) for reading in readings(readers)]
    strangers = list(crowd.speakers(crowd_path, held_out=True).values())
    return Scenes(said, strangers, read_surroundings(rooms, noise, np.random.default_rng(seed)), seed)


def _example(options: argparse.Namespace, kind: str, seed: int, number: int) -> Example:
    scenes = _scenes(options.crowd, options.readers, options.rooms, options.noise, seed)
    rng = np.random.default_rng([list(_KINDS).index(kind), number])
    return example(_KINDS[kind].draw(scenes, rng), rng)


def examples_of(options: argparse.Namespace, kind: str, seed: int, makers: Executor) -> list[Example]:
    """Made once for each voiceprint network."""
    saved = options.work / f"{kind}-{shipped_weights().checksum}-{seed}.pickle"
    if not saved.exists():
        count = _KINDS[kind].in_a_round
        made = makers.map(partial(_example, options, kind, seed), range(seed * count, (seed + 1) * count))
        saved.write_bytes(pickle.dumps(list(tqdm(made, kind, count, disable=None))))
    return pickle.loads(saved.read_bytes())


def loss(network: ActivityNetwork, examples: list[Example], jitter: Tensor | float = 0) -> Tensor:
    """Each candidate's features are shifted by `jitter` for a whole scene, so that no scene can be known by them."""
    features, possible, speaking = (torch.from_numpy(np.stack([each[n] for each in examples], 1)) for n in range(3))
    return activity_loss(network(features + jitter * torch.randn(features.shape[1:]), possible), possible, speaking)


def trained(kinds: list[list[Example]], steps: int) -> ActivityNetwork:
    network, rng = ActivityNetwork(), np.random.default_rng(0)
    inner = [network.first.weight, network.second.weight, *(p for p in network.memory.parameters() if p.ndim == 2)]
    muon = Muon(inner, weight_decay=0.15)
    adam = torch.optim.Adam([p for p in network.parameters() if all(p is not each for each in inner)])
    average = copy.deepcopy(network).requires_grad_(False)
    for step in trange(1, steps + 1, desc="steps", disable=None):
        network.zero_grad()
        for own, (_, _, size, weight) in zip(kinds, _KINDS.values(), strict=True):
            (weight * loss(network, [own[n] for n in rng.integers(_CHECKED, len(own), size=size)], _JITTER)).backward()
        nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        rate = adam.param_groups[0]["lr"] = _RATE * min(1.3 * (1.01 - step / steps), 1)
        muon.step(rate)
        adam.step()
        for mean, weights in zip(average.parameters(), network.parameters(), strict=True):
            mean.lerp_(weights.detach(), max(10 / (step + 10), _BLEND))
        if step % (steps // 5) == 0:
            print(f"step {step}: unseen scenes lose", *(f"{loss(average, own[:_CHECKED]):.3f}" for own in kinds))
    return average


@torch.no_grad()
def score(path: Path, kinds: list[list[Example]]) -> float:
    """Less the loss on the scenes that are never trained on."""
    network = ActivityNetwork()
    with np.load(path) as saved:
        network.load_state_dict({name: torch.from_numpy(saved[f"activity.{name}"]) for name in network.state_dict()})
    return -sum(loss(network, own[:_CHECKED]).item() for own in kinds)


def main() -> None:
    parser = corpora_parser(__doc__, "tracker")
    parser.add_argument(
        "--rounds", type=int, default=2, help="of 4,300 scenes; raise it with --steps, or they are learned by heart"
    )
    parser.add_argument("--steps", type=int, default=4000)
    options = parser.parse_args()

    torch.manual_seed(0)
    torch.set_flush_denormal(True)
    options.work.mkdir(parents=True, exist_ok=True)
    with ProcessPoolExecutor(mp_context=multiprocessing.get_context("fork")) as makers:
        rounds = [[examples_of(options, kind, seed, makers) for kind in _KINDS] for seed in range(options.rounds)]
    kinds = [list(itertools.chain(*own)) for own in zip(*rounds, strict=True)]
    networks = nn.ModuleDict({"activity": trained(kinds, options.steps)})
    # The voices beside a meeting were chosen for their likeness, so they are no fair sample of strangers.
    for name, examples in (("naming", kinds[0]), ("merging", kinds[0] + kinds[2])):
        networks[name] = calibrated(torch.from_numpy(np.concatenate([getattr(each, name) for each in examples])))
    networks["rivalry"] = rivalry([each.naming for each in kinds[3]])
    arrays: dict[str, Any] = {name: each.numpy() for name, each in networks.state_dict().items()}
    arrays["naming.2.bias"] -= _ALIKE_NATS
    made = options.work / "weights.npz"
    np.savez(made, allow_pickle=False, voiceprint_checksum=shipped_weights().checksum, **arrays)
    ship_if_better(made, WEIGHTS_PATH, score(made, kinds), score(WEIGHTS_PATH, kinds))


if __name__ == "__main__":
    main()
