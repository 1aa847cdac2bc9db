"""Trains the tracker's networks for the shipped voiceprint network."""

import argparse
import copy
import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from tqdm import trange

from rtsep.speakers.evidence import FEATURES, STEADY_COLUMNS
from rtsep.speakers.networks import WEIGHTS_PATH, Networks
from rtsep.voiceprint.network import shipped_weights
from training.muon import Muon
from training.shipping import is_better, trainer_parser
from training.steps import keep_free_memory
from training.tracker import calibration
from training.tracker.examples import Example
from training.tracker.kinds import KINDS, Examples, development_examples, shares, training_examples
from training.tracker.networks import ActivityNetwork, batch_of, room_logits, state_numbers
from training.tracker.scores import figures

_RATE, _FURTHER_RATE, _BLEND = 8e-3, 3e-3, 0.003
_JITTER = torch.full((FEATURES,), 0.12).index_fill(0, torch.from_numpy(STEADY_COLUMNS), 0.4)
_TAUGHT = 0.5
_REPORTS = 5


def losses(network: ActivityNetwork, examples: list[Example], teacher: ActivityNetwork | None) -> Tensor:
    """(B,). Each candidate's features are shifted for a whole scene, so that no scene can be known by them.

    A `teacher`'s opinion is a part of the target. That keeps what it learned from more scenes than there are now.
    """
    features, possible, speaking = batch_of(examples)
    features = features + _JITTER * torch.randn(features.shape[1:])
    logits = room_logits(network(features, possible), possible)
    target = functional.one_hot(state_numbers(speaking), logits.shape[2]).float()
    if teacher:
        target = target.lerp(room_logits(teacher(features, possible), possible).softmax(dim=2), _TAUGHT)
    return -(target * logits.log_softmax(dim=2)).sum(dim=2).mean(dim=0)


def batches(
    examples: Examples, further: bool, rng: np.random.Generator
) -> Iterator[tuple[list[Example], Tensor, bool]]:
    """One step's examples, their weights, and whether they are acted. Kinds of one length run faster together."""
    groups = defaultdict(list)
    for kind, (_, size, weight) in shares(further).items():
        for n in rng.integers(len(examples[kind]), size=size):
            groups[len(examples[kind][n].features), KINDS[kind].acted].append((examples[kind][n], weight / size))
    for (_, acted), group in groups.items():
        yield [each for each, _ in group], torch.tensor([weight for _, weight in group]), acted


def trained(start: ActivityNetwork | None, examples: Examples, development: Examples, steps: int) -> ActivityNetwork:
    """From nothing, or on from `start`."""
    network, rng = copy.deepcopy(start or ActivityNetwork()).requires_grad_(), np.random.default_rng(0)
    inner = [network.first.weight, network.second.weight, *(p for p in network.memory.parameters() if p.ndim == 2)]
    muon = Muon(inner, weight_decay=0.15)
    adam = torch.optim.Adam([p for p in network.parameters() if all(p is not each for each in inner)])
    average = copy.deepcopy(network).requires_grad_(False)
    keep_free_memory()
    for step in trange(1, steps + 1, desc="steps", disable=None):
        network.zero_grad()
        for chosen, worths, acted in batches(examples, bool(start), rng):
            (worths @ losses(network, chosen, None if acted else start)).backward()
        nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        rate = adam.param_groups[0]["lr"] = (_FURTHER_RATE if start else _RATE) * min(1.3 * (1.01 - step / steps), 1)
        muon.step(rate)
        adam.step()
        for mean, weights in zip(average.parameters(), network.parameters(), strict=True):
            mean.lerp_(weights.detach(), max(10 / (step + 10), _BLEND))
        if step < steps and step * _REPORTS % steps < _REPORTS:
            score(f"step {step}", average, development)
    return average


def score(title: str, network: ActivityNetwork, development: Examples) -> float:
    """Less the sum of each kind's loss. Prints all the figures."""
    print(title)
    rows = {kind: figures(network, own) for kind, own in development.items()}
    for kind, row in rows.items():
        shown = (f"{name} {value:.{3 if name == 'loss' else 1}f}" for name, value in row.items())
        print(f"  {kind:9}", ", ".join(shown), flush=True)
    return -sum(row["loss"] for row in rows.values())


def train(options: argparse.Namespace, examples: Examples, development: Examples) -> None:
    with np.load(options.shipped) as saved:
        arrays: dict[str, Any] = dict(saved)
    old = ActivityNetwork().requires_grad_(False)
    old.load_state_dict({name: torch.from_numpy(arrays[f"activity.{name}"]) for name in old.state_dict()})
    old_scores = {"activity": score("shipped", old, development)}
    networks = nn.ModuleDict(
        {"activity": (new := trained(old if options.further else None, examples, development, options.steps))}
    )
    scores = {"activity": score(f"step {options.steps}", new, development)}
    if options.calibrate:
        networks.update(calibration.fitted(examples))
    made: dict[str, Any] = arrays | {name: each.numpy() for name, each in networks.state_dict().items()}
    np.savez(made_path := options.work / "weights.npz", allow_pickle=False, **made)
    if options.calibrate:
        scores |= calibration.scores(Networks(made_path), development)
        old_scores |= calibration.scores(Networks(options.shipped), development)
    ship(made, options.shipped, scores, old_scores)


def ship(made: dict[str, Any], shipped: Path, scores: dict[str, float], old_scores: dict[str, float]) -> None:
    """Each network is replaced only by a better one. Those for another voiceprint network stay or go together."""
    with np.load(shipped) as saved:
        arrays: dict[str, Any] = dict(saved)
    if arrays["voiceprint_checksum"] == shipped_weights().checksum:
        better = [name for name in scores if is_better(name, scores[name], old_scores[name])]
    else:
        better = list(scores) if is_better("the set", sum(scores.values()), sum(old_scores.values())) else []
    if better:
        arrays |= {name: each for name, each in made.items() if name.partition(".")[0] in better}
        arrays["voiceprint_checksum"] = shipped_weights().checksum
        np.savez(shipped, allow_pickle=False, **arrays)


def main(arguments: Sequence[str] | None = None) -> None:
    parser = trainer_parser(__doc__, "tracker", WEIGHTS_PATH)
    add = parser.add_argument
    add("--further", action="store_true", help="go on from the shipped weights, mostly on acted scenes")
    add("--calibrate", action="store_true", help="also fit naming, merging and rivalry anew")
    add("--rounds", type=int, default=2, help="of scenes; raise it with --steps, or they are learned by heart")
    add("--steps", type=int, default=4000)
    add("--jobs", type=int, default=os.cpu_count(), help="how many processes make scenes")
    options = parser.parse_args(arguments)

    torch.manual_seed(0)
    options.work.mkdir(parents=True, exist_ok=True)
    development = development_examples(options)
    train(options, training_examples(options), development)


if __name__ == "__main__":
    torch.set_flush_denormal(True)
    main()
