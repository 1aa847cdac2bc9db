"""Trains the hindsight refiner, and replaces the shipped one if it does better on held-out talkers."""

from collections.abc import Sequence
from functools import partial

import torch

from rtsep.separation.refiner import refiner
from rtsep.separation.refiner.hindsight import NETWORK_PATH
from training.hindsight.export import export, loaded
from training.hindsight.network import HindsightNetwork
from training.refiner import export as live
from training.refiner.__main__ import KINDS as LIVE_KINDS
from training.refiner.scenes import LONE
from training.refiner.scoring import Judge
from training.refiner.stores import add_scene_options, stores
from training.refiner.teaching import teach
from training.shipping import ship_if_better, trainer_parser
from training.steps import DEVICE, add_step_options

# Most are in the live refiner's places, so the two can share those scenes.
KINDS = tuple({"call": "desk", LONE: "table"}.get(kind, kind) for kind in LIVE_KINDS)
_HOPS = 376
_RATE, _FURTHER_RATE = 1.5e-3, 3e-4


def main(arguments: Sequence[str] | None = None) -> None:
    parser = trainer_parser(__doc__, "hindsight", NETWORK_PATH)
    add_step_options(parser, steps=30_000, batch=32)
    add_scene_options(parser)
    parser.add_argument("--further", action="store_true", help="start from the shipped one, and not the live refiner")
    options = parser.parse_args(arguments)
    made = options.work / NETWORK_PATH.name

    with stores(options, KINDS) as (store, development):
        torch.manual_seed(0)
        shipped = loaded(options.shipped).to(DEVICE)
        judge = Judge(shipped.eval(), development)
        network = shipped.train() if options.further else HindsightNetwork.grown_from(live.loaded(refiner.WEIGHTS_PATH))
        rate = _FURTHER_RATE if options.further else _RATE
        best = teach(network.to(DEVICE), store, judge, partial(export, path=made), _HOPS, rate, options)
    ship_if_better(made, options.shipped, best, judge.shipped_score)


if __name__ == "__main__":
    torch.set_flush_denormal(True)
    main()
