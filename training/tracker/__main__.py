"""Trains the tracker's networks for the shipped voiceprint network. Run it again whenever that changes."""

import argparse
import multiprocessing
import pickle
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from tqdm import trange

from rtsep.speakers.networks import WEIGHTS_PATH
from rtsep.voiceprint.network import shipped_weights
from training.data import crowd
from training.data.surroundings import read_surroundings
from training.data.talkers import readings
from training.muon import Muon
from training.shipping import corpora_parser, ship_if_better
from training.tracker.cohort import save_cohort
from training.tracker.examples import Example, example
from training.tracker.networks import ActivityNetwork, activity_loss, calibrated
from training.tracker.scenes import Scenes

# Each kind of scene: how many there are for each of --scenes, how many are in a step, and their weight in it.
_KINDS = {"talks": (1, 3, 1.0), "at-once": (2, 6, 0.5), "meetings": (1, 3, 1.0), "calls": (1, 4, 0.8)}
_TALK_SECONDS, _ALL_AT_ONCE_SECONDS, _CALL_SECONDS = 40, 10, 20
_CHECKED_ONE_IN = 10
_RATE, _JITTER = 1e-2, 0.1


def examples_of(options: argparse.Namespace, kind: str) -> list[Example]:
    """Made once for each voiceprint network."""
    saved = options.work / f"{kind}-{shipped_weights().checksum}-{options.scenes}.pickle"
    if not saved.exists():
        rng = np.random.default_rng(list(_KINDS).index(kind))
        surroundings = read_surroundings(options.rooms, options.noise, rng)
        readers = [np.concatenate(reading.utterances) for reading in readings(options.readers)]
        scenes = Scenes(readers, list(crowd.speakers(options.crowd, held_out=True).values()), surroundings)
        draw = {
            "talks": partial(scenes.draw, _TALK_SECONDS, False),
            "at-once": partial(scenes.draw, _ALL_AT_ONCE_SECONDS, True),
            "meetings": partial(scenes.draw_meeting, _TALK_SECONDS),
            "calls": partial(scenes.draw_call, _CALL_SECONDS),
        }[kind]
        numbers = trange(_KINDS[kind][0] * options.scenes, desc=kind, disable=None)
        saved.write_bytes(pickle.dumps([example(draw(rng), rng) for _ in numbers]))
    return pickle.loads(saved.read_bytes())


def loss(network: ActivityNetwork, examples: list[Example], jitter: float = 0) -> Tensor:
    """Each candidate's features are shifted by `jitter` for a whole scene, so that no scene can be known by them."""
    features, possible, speaking = (torch.from_numpy(np.stack([each[n] for each in examples], 1)) for n in range(3))
    return activity_loss(network(features.float() + jitter * torch.randn(features.shape[1:])), possible, speaking)


def trained(kinds: list[list[Example]], steps: int) -> ActivityNetwork:
    network, rng = ActivityNetwork(), np.random.default_rng(0)
    inner = [network.first.weight, *(p for p in network.memory.parameters() if p.ndim == 2)]
    muon = Muon(inner, weight_decay=0.15)
    adam = torch.optim.Adam([p for p in network.parameters() if all(p is not each for each in inner)])
    checked = len(kinds[0]) // _CHECKED_ONE_IN
    for step in trange(1, steps + 1, desc="steps", disable=None):
        network.zero_grad()
        for own, (_, size, weight) in zip(kinds, _KINDS.values(), strict=True):
            (weight * loss(network, [own[n] for n in rng.integers(checked, len(own), size=size)], _JITTER)).backward()
        nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        rate = adam.param_groups[0]["lr"] = _RATE * min(1.3 * (1.01 - step / steps), 1)
        muon.step(rate)
        adam.step()
        if step % (steps // 5) == 0:
            with torch.no_grad():
                print(f"step {step}: unseen scenes lose", *(f"{loss(network, own[:checked]):.3f}" for own in kinds))
    return network


@torch.no_grad()
def score(path: Path, kinds: list[list[Example]]) -> float:
    """Less the loss on the scenes that are never trained on."""
    network, checked = ActivityNetwork(), len(kinds[0]) // _CHECKED_ONE_IN
    with np.load(path) as saved:
        network.load_state_dict({name: torch.from_numpy(saved[f"activity.{name}"]) for name in network.state_dict()})
    return -sum(loss(network, own[:checked]).item() for own in kinds)


def main() -> None:
    parser = corpora_parser(__doc__, "tracker")
    parser.add_argument("--scenes", type=int, default=500, help="talks; the other kinds are in proportion")
    parser.add_argument("--steps", type=int, default=3500)
    options = parser.parse_args()

    torch.manual_seed(0)
    torch.set_flush_denormal(True)
    options.work.mkdir(parents=True, exist_ok=True)
    around = read_surroundings(options.rooms, options.noise, np.random.default_rng(0))
    save_cohort(crowd.speakers(options.crowd).values(), around)
    with ProcessPoolExecutor(mp_context=multiprocessing.get_context("fork")) as makers:
        kinds = list(makers.map(partial(examples_of, options), _KINDS))
    networks = nn.ModuleDict({"activity": trained(kinds, options.steps)})
    # The voices beside a meeting were chosen for their likeness, so they are no fair sample of strangers.
    for name, examples in (("naming", kinds[0]), ("merging", kinds[0] + kinds[2])):
        networks[name] = calibrated(torch.from_numpy(np.concatenate([getattr(each, name) for each in examples])))
    arrays: dict[str, Any] = {name: each.numpy() for name, each in networks.state_dict().items()}
    made = options.work / "weights.npz"
    np.savez(made, allow_pickle=False, voiceprint_checksum=shipped_weights().checksum, **arrays)
    ship_if_better(made, WEIGHTS_PATH, score(made, kinds), score(WEIGHTS_PATH, kinds))


if __name__ == "__main__":
    main()
