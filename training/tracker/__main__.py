"""Trains the tracker's networks for the shipped voiceprint network. Run it again whenever that changes."""

import argparse
import pickle
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from tqdm import trange

from rtsep.voiceprint.network import shipped_weights
from training.data import acoustics, crowd
from training.data.talkers import readings
from training.muon import Muon
from training.tracker.examples import Example, example
from training.tracker.networks import ActivityNetwork, activity_loss, calibrated
from training.tracker.scenes import Scenes, Surroundings

_TALK_SECONDS, _ALL_AT_ONCE_SECONDS = 40, 10
_CHECKED_ONE_IN = 10
_RATE = 1e-2


def make_examples(options: argparse.Namespace) -> list[list[Example]]:
    """Talks, and scenes of two people at once."""
    rng = np.random.default_rng(0)
    surroundings = Surroundings(acoustics.measured_rooms(options.rooms), acoustics.noises(options.noise, rng))
    readers = [np.concatenate(reading.utterances) for reading in readings(options.readers)]
    scenes = Scenes(readers, list(crowd.speakers(options.crowd, held_out=True).values()), surroundings)
    return [
        [example(scenes.draw(seconds, at_once, rng), rng) for _ in trange(options.scenes, desc="scenes", disable=None)]
        for seconds, at_once in ((_TALK_SECONDS, False), (_ALL_AT_ONCE_SECONDS, True))
    ]


def loss(network: ActivityNetwork, examples: list[Example]) -> Tensor:
    features, possible, speaking = (torch.from_numpy(np.stack([each[n] for each in examples], 1)) for n in range(3))
    return activity_loss(network(features.float()), possible, speaking)


def trained(kinds: list[list[Example]], steps: int) -> ActivityNetwork:
    network, rng = ActivityNetwork(), np.random.default_rng(0)
    inner = [network.first.weight, *(p for p in network.memory.parameters() if p.ndim == 2)]
    muon = Muon(inner, weight_decay=0.02)
    adam = torch.optim.Adam([p for p in network.parameters() if all(p is not each for each in inner)])
    checked = len(kinds[0]) // _CHECKED_ONE_IN
    for step in range(1, steps + 1):
        network.zero_grad()
        talks, at_once = ([own[n] for n in rng.integers(checked, len(own), size=3)] for own in kinds)
        (loss(network, talks) + 0.3 * loss(network, at_once)).backward()
        nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        rate = adam.param_groups[0]["lr"] = _RATE * min(1.3 * (1.01 - step / steps), 1)
        muon.step(rate)
        adam.step()
        if step % (steps // 5) == 0:
            with torch.no_grad():
                print(f"step {step}: unseen scenes lose", *(f"{loss(network, own[:checked]):.3f}" for own in kinds))
    return network


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("crowd", type=Path, help="a folder for each speaker")
    parser.add_argument("readers", type=Path, help="LibriSpeech test-clean")
    parser.add_argument("rooms", type=Path, help="a folder of impulse responses for each room")
    parser.add_argument("noise", type=Path, help="recordings of noise")
    parser.add_argument("--work", type=Path, default=Path("build/tracker"), help="for the scenes and the weights")
    parser.add_argument("--scenes", type=int, default=500, help="of each kind")
    parser.add_argument("--steps", type=int, default=2500)
    options = parser.parse_args()

    torch.manual_seed(0)
    torch.set_flush_denormal(True)
    options.work.mkdir(parents=True, exist_ok=True)
    if not (saved := options.work / f"scenes-{shipped_weights().checksum}-{options.scenes}.pickle").exists():
        saved.write_bytes(pickle.dumps(make_examples(options)))
    kinds = pickle.loads(saved.read_bytes())
    networks = nn.ModuleDict({"activity": trained(kinds, options.steps)})
    for name in ("naming", "merging"):
        networks[name] = calibrated(torch.from_numpy(np.concatenate([getattr(each, name) for each in kinds[0]])))
    arrays: dict[str, Any] = {name: each.numpy() for name, each in networks.state_dict().items()}
    np.savez(options.work / "weights.npz", allow_pickle=False, voiceprint_checksum=shipped_weights().checksum, **arrays)


if __name__ == "__main__":
    main()
