"""Trains the hindsight refiner, and replaces the shipped one if it does better on held-out talkers."""

import argparse
from collections.abc import Sequence

import torch

from rtsep.separation.refiner import refiner
from rtsep.separation.refiner.hindsight import NETWORK_PATH
from training.hindsight.export import export, loaded
from training.hindsight.network import HindsightNetwork
from training.refiner import export as live
from training.refiner.scoring import Judge
from training.refiner.sittings import MEETING
from training.refiner.store import Store
from training.refiner.stores import add_scene_options, stores
from training.refiner.teaching import inner_matrices, lesson
from training.shipping import ship_if_better, trainer_parser
from training.steps import DEVICE, Steps, add_step_options

KINDS = "desk", MEETING, "table", "desk", "studio", "desk", "table", MEETING
_HOPS, _WEIGHT_DECAY = 250, 0.05
_RATE, _FURTHER_RATE = 1e-3, 5e-4


def train(options: argparse.Namespace, network: HindsightNetwork, store: Store, judge: Judge) -> float:
    """Returns the best development score, whose network is in the working folder."""
    steps = Steps(network, inner_matrices(network), _WEIGHT_DECAY, options)
    error = lesson(network, store, _HOPS, steps.share, options)
    for when in steps.run(error, _FURTHER_RATE if options.further else _RATE):
        if (now := judge.score(steps.average, f"{when}, {len(store.paths)} scenes")) > steps.best:
            steps.best = now
            export(steps.average, options.work / NETWORK_PATH.name)
    return steps.best


def main(arguments: Sequence[str] | None = None) -> None:
    parser = trainer_parser(__doc__, "hindsight", NETWORK_PATH)
    add_step_options(parser, steps=30_000, batch=32)
    add_scene_options(parser)
    parser.add_argument("--further", action="store_true", help="start from the shipped one, and not the live refiner")
    options = parser.parse_args(arguments)

    with stores(options, KINDS) as (store, development):
        torch.manual_seed(0)
        shipped = loaded(options.shipped).to(DEVICE)
        judge = Judge(shipped.eval(), development)
        network = shipped.train() if options.further else HindsightNetwork.grown_from(live.loaded(refiner.WEIGHTS_PATH))
        after = train(options, network.to(DEVICE), store, judge)
    ship_if_better(options.work / NETWORK_PATH.name, options.shipped, after, judge.shipped_score)


if __name__ == "__main__":
    torch.set_flush_denormal(True)
    main()
