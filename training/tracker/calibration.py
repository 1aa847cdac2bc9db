"""The small networks that name and merge people. Each learns from rows that end in 1 for one person, or 0 for two."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from rtsep.arrays import Floats
from rtsep.speakers.networks import LENGTH_COLUMN, Networks
from training.tracker.kinds import Examples

_ALIKE_NATS = 0.8  # strangers of one kind, such as the development readers, are more alike than those of the scenes
_STARTS = 4  # from some, so small a network settles without a use for one of its inputs


def fitted(examples: Examples) -> dict[str, nn.Module]:
    naming, merging = (_ratios(torch.from_numpy(rows)) for rows in _pairs(examples))
    naming.get_parameter("2.bias").data -= _ALIKE_NATS
    leads = torch.from_numpy(_leads(examples))
    ones, rivalry = torch.ones(len(leads)), nn.Linear(leads.shape[1], 1, bias=False)
    nn.init.zeros_(rivalry.weight)
    _fit(rivalry, leads, ones, ones / len(leads))
    return {"naming": naming, "merging": merging, "rivalry": rivalry}


def scores(networks: Networks, development: Examples) -> dict[str, float]:
    """Less each one's loss in nats, where one person and two are equally likely beforehand."""
    naming, merging = _pairs(development)
    leads = np.array([networks.rivalry(lead, 0 * lead) for lead in _leads(development)])
    return {
        "naming": -_loss(networks.naming(naming[:, :-1]), naming[:, -1] > 0),
        "merging": -_loss(networks.merging(merging[:, :-1]), merging[:, -1] > 0),
        "rivalry": -float(np.logaddexp(0, -leads).mean()),
    }


def _loss(ratios: Floats, same: np.ndarray) -> float:
    return float(np.logaddexp(0, -ratios[same]).mean() + np.logaddexp(0, ratios[~same]).mean()) / 2


def _pairs(examples: Examples) -> tuple[Floats, Floats]:
    """For naming and for merging. The voices beside a meeting were chosen for their likeness, so are no fair sample."""
    naming = np.concatenate([each.naming for each in examples["talks"]])
    return naming, np.concatenate([each.merging for each in examples["talks"] + examples["meetings"]])


def _leads(examples: Examples) -> Floats:
    """How the naming inputs of a call's owner differ from those of a stranger on it."""
    calls = (each.naming for each in examples["calls"])
    sides = ((rows[rows[:, -1] > 0, :-1], rows[rows[:, -1] == 0, :-1]) for rows in calls)
    leads = np.concatenate([own[: len(other)] - other[: len(own)] for own, other in sides])
    leads[:, LENGTH_COLUMN] = 0  # who has said more tells nothing
    return leads


def _ratios(pairs: Tensor) -> nn.Module:
    inputs, same = pairs[:, :-1], pairs[:, -1]
    weights = 0.5 / torch.where(same > 0, same.sum(), (1 - same).sum())
    networks = (nn.Sequential(nn.Linear(inputs.shape[1], 6), nn.Softplus(), nn.Linear(6, 1)) for _ in range(_STARTS))
    return min(networks, key=lambda network: _fit(network, inputs, same, weights))


def _fit(network: nn.Module, inputs: Tensor, same: Tensor, weights: Tensor) -> float:
    """Returns the loss that is left."""
    adam = torch.optim.Adam(network.parameters(), 0.03, weight_decay=3e-4)
    for _ in range(600):
        adam.zero_grad()
        loss = functional.binary_cross_entropy_with_logits(network(inputs)[:, 0], same, weights, reduction="sum")
        loss.backward()
        adam.step()
    return loss.item()
