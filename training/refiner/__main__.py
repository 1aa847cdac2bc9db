"""Trains the refiner, and replaces its shipped weights if it does better on held-out talkers."""

from collections.abc import Sequence
from functools import partial

import torch

from rtsep.separation.refiner.refiner import WEIGHTS_PATH
from training.refiner.batches import stretch
from training.refiner.export import export, loaded
from training.refiner.network import RefinerNetwork
from training.refiner.scenes import LONE
from training.refiner.scoring import Judge
from training.refiner.sittings import MEETING
from training.refiner.stores import add_scene_options, stores
from training.refiner.teaching import teach
from training.shipping import ship_if_better, trainer_parser
from training.steps import DEVICE, add_step_options

KINDS = (
    "desk", MEETING, "table", "studio", "studio", "stranger", "call", MEETING,
    "desk", MEETING, "stranger", LONE, "studio", "desk", "call", MEETING,
)  # fmt: skip
_HOPS = 126
_RATE, _FURTHER_RATE = 2.5e-3, 3e-4  # at the first, small batches undo what the shipped weights know


def main(arguments: Sequence[str] | None = None) -> None:
    parser = trainer_parser(__doc__, "refiner", WEIGHTS_PATH)
    add_step_options(parser, steps=40_000, batch=96)
    add_scene_options(parser)
    parser.add_argument("--further", action="store_true", help="start from the shipped weights")
    options = parser.parse_args(arguments)
    made = options.work / WEIGHTS_PATH.name

    with stores(options, KINDS) as (store, development):
        torch.manual_seed(0)
        shipped, first = loaded(options.shipped).to(DEVICE), torch.zeros(1, dtype=torch.int64, device=DEVICE)
        keep = partial(export, example=stretch(development, first, first, _HOPS), path=made)
        network, rate = (shipped, _FURTHER_RATE) if options.further else (RefinerNetwork().to(DEVICE), _RATE)
        best = teach(network, store, judge := Judge(shipped, development), keep, _HOPS, rate, options)
    ship_if_better(made, options.shipped, best, judge.shipped_score)


if __name__ == "__main__":
    torch.set_flush_denormal(True)
    main()
