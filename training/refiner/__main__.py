"""Trains the refiner, and replaces its shipped weights if it does better on held-out talkers."""

import argparse
from collections.abc import Sequence
from pathlib import Path

import torch

from rtsep.separation.refiner.refiner import WEIGHTS_PATH
from training.refiner.batches import stretch
from training.refiner.export import export, loaded
from training.refiner.network import RefinerNetwork
from training.refiner.scoring import Judge
from training.refiner.sittings import MEETING
from training.refiner.store import Store
from training.refiner.stores import add_scene_options, stores
from training.refiner.teaching import inner_matrices, lesson
from training.shipping import ship_if_better, trainer_parser
from training.steps import DEVICE, Steps, add_step_options

KINDS = (
    "desk", MEETING, "table", "studio", "studio", "stranger", "call", MEETING,
    "desk", MEETING, "stranger", "desk", "studio", "desk", "call", MEETING,
)  # fmt: skip
_HOPS, _WEIGHT_DECAY = 96, 0.05
_RATE, _FURTHER_RATE = 4e-3, 3e-4  # at the first, small batches undo what the shipped weights know
_BLENDS = 0.5, 0.75


def train(options: argparse.Namespace, store: Store, judge: Judge) -> float:
    """Returns the best development score, whose weights are in the working folder: later ones may be worse."""
    network = (loaded(options.shipped) if options.further else RefinerNetwork()).to(DEVICE)
    steps = Steps(network, inner_matrices(network), _WEIGHT_DECAY, options)

    def consider(made: RefinerNetwork, when: str) -> None:
        if (now := judge.score(made, when)) > steps.best:
            steps.best, first = now, torch.zeros(1, dtype=torch.int64, device=DEVICE)
            export(made, stretch(store, first, first, _HOPS), options.work / "weights.npz")

    error = lesson(network, store, _HOPS, steps.share, options)
    for when in steps.run(error, _FURTHER_RATE if options.further else _RATE):
        consider(steps.average, f"{when}, {len(store.paths)} scenes")
    for share in _BLENDS if options.further else ():
        consider(blended(options.shipped, steps.average, share), f"{share:.0%} of the way from the shipped weights")
    return steps.best


@torch.no_grad()
def blended(shipped: Path, trained: RefinerNetwork, share: float) -> RefinerNetwork:
    """A short run also blurs what was known. Part of the way keeps more of its gain than of that harm."""
    network = loaded(shipped).to(DEVICE)
    for own, new in zip(network.parameters(), trained.parameters(), strict=True):
        own.lerp_(new, share)
    return network


def main(arguments: Sequence[str] | None = None) -> None:
    parser = trainer_parser(__doc__, "refiner", WEIGHTS_PATH)
    add_step_options(parser, steps=30_000, batch=128)
    add_scene_options(parser)
    parser.add_argument("--further", action="store_true", help="start from the shipped weights")
    options = parser.parse_args(arguments)

    with stores(options, KINDS) as (store, development):
        torch.manual_seed(0)
        judge = Judge(loaded(options.shipped).to(DEVICE), development)
        after = train(options, store, judge)
    ship_if_better(options.work / "weights.npz", options.shipped, after, judge.shipped_score)


if __name__ == "__main__":
    torch.set_flush_denormal(True)
    main()
