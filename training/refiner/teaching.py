"""A run of training, for either refiner."""

import argparse
import copy
from collections.abc import Callable
from typing import TypeVar

import torch
from torch import Tensor

from training.refiner.batches import Feed
from training.refiner.loss import Loss
from training.refiner.network import RefinerNetwork, empty_state
from training.refiner.scoring import Judge
from training.refiner.store import Store
from training.steps import DEVICE, Steps, compiled, low_precision, uniform

_LAST_REMIXED_SHARE, _WEIGHT_DECAY = 0.05, 0.05
_BLENDS = 0.5, 0.75
_AFRESH_SHARE = 0.6  # of the scenes; the rest keep the last one's memory, since a live stream's is never emptied
Refiner = TypeVar("Refiner", bound=RefinerNetwork)


def teach(
    network: Refiner, store: Store, judge: Judge, keep: Callable[[Refiner], None], hops: int, peak_rate: float,
    options: argparse.Namespace,
) -> float:  # fmt: skip
    """Returns the best development score. It has `keep` save each network that is the best so far."""
    first = copy.deepcopy(network).eval()
    steps = Steps(network, _inner_matrices(network), _WEIGHT_DECAY, options)

    def consider(made: Refiner, when: str) -> None:
        if (now := judge.score(made, when)) > steps.best:
            steps.best = now
            keep(made)

    for when in steps.run(_lesson(network, store, hops, steps.share, options), peak_rate):
        consider(steps.average, f"{when}, {len(store.paths)} scenes")
    for share in _BLENDS if options.further else ():
        consider(_blended(first, steps.average, share), f"{share:.0%} of the way from the shipped weights")
    return steps.best


@torch.no_grad()
def _blended(shipped: Refiner, trained: Refiner, share: float) -> Refiner:
    """A short run also blurs what was known. Part of the way keeps more of its gain than of that harm."""
    network = copy.deepcopy(shipped)
    for own, new in zip(network.parameters(), trained.parameters(), strict=True):
        own.lerp_(new, share)
    return network


def _inner_matrices(network: RefinerNetwork) -> list[Tensor]:
    return [p for name, p in network.named_parameters() if p.ndim == 2 and "_out" not in name and "." in name]


def _lesson(
    network: RefinerNetwork, store: Store, hops: int, done_share: Tensor, options: argparse.Namespace
) -> Callable[[], Tensor]:
    """Each call takes the next `hops` of every lane."""
    feed, state = Feed(store, options.batch, hops), empty_state(options.batch, DEVICE)
    forward, loss = compiled(network), compiled(Loss(options.batch))

    def error() -> Tensor:
        remixed_share = options.remixed + (_LAST_REMIXED_SHARE - options.remixed) * done_share
        batch, opening = feed.next(remixed_share, recency=options.meanwhile)
        afresh = opening & (uniform(0, 1, options.batch) < _AFRESH_SHARE)
        carried = [own.masked_fill(afresh.view(-1, *[1] * (own.ndim - 2)), 0) for own in state]
        with low_precision():
            estimates, after = forward(batch.spectra, *network.told(batch), carried)
        for own, new in zip(state, after, strict=True):
            own.copy_(new.detach())
        return loss(estimates, batch, opening)

    return error
