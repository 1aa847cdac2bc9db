"""Trains the voiceprint network on a crowd of speakers. Run it again with the same --work to go on from there."""

import argparse
import copy
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from rtsep.voiceprint.network import WEIGHTS_PATH, load_weights
from rtsep.voiceprint.shape import DIMENSIONS
from training.data import crowd
from training.data.surroundings import read_surroundings
from training.shipping import ship_if_better, trainer_parser
from training.steps import DEVICE, Steps, add_step_options, low_precision, uniform
from training.voiceprint.examples import STEPS, Batch, Examples, grown
from training.voiceprint.export import export
from training.voiceprint.hearings import hear, whitening
from training.voiceprint.network import VoiceprintNetwork
from training.voiceprint.sources import SPEEDS
from training.voiceprint.trials import Trials

_RATE, _WEIGHT_DECAY = 4e-3, 0.1
_SCALE, _MARGIN = 30.0, 0.2
_FREEDOM_GROWS, _MARGIN_GROWS = (0.06, 0.12), (0, 0.25)
_ADAM_MEMORY = 0.999  # long enough to span the steps between two hearings of one centre
_GLIMPSE_STEPS = 10
_WHITENED, _WHITENING_SECONDS = 0.5, 2  # whitened fully, it does better on readers but worse in real meetings
_CENTRE_SPREAD = 0.012  # at first; small, so that the centres keep up with the network


class Centres(nn.Module):
    """Where each person's voiceprint should be at each speed. At first a speed moves everyone by the same linear map.

    Free centres are each heard too seldom to follow a young network, which then starts at a third of the pace.
    """

    def __init__(self, people: int) -> None:
        super().__init__()
        self.people = nn.Parameter(_CENTRE_SPREAD * torch.randn(people, DIMENSIONS))
        self.maps = nn.Parameter(torch.zeros(SPEEDS, DIMENSIONS, DIMENSIONS))
        self.shifts = nn.Parameter(torch.zeros(SPEEDS, DIMENSIONS))
        self.own = nn.Parameter(torch.zeros(people, SPEEDS, DIMENSIONS))

    def forward(self, freedom: Tensor) -> Tensor:
        """(people × SPEEDS, DIMENSIONS), of unit length."""
        moves = torch.einsum("pd,sde->pse", self.people, self.maps) + self.shifts + freedom * self.own
        return functional.normalize((self.people[:, None] + moves).flatten(0, 1))


class Classifier(nn.Module):
    def __init__(self, people: int) -> None:
        super().__init__()
        self.network, self.centres = VoiceprintNetwork(), Centres(people)

    def forward(self, batch: Batch, share: Tensor) -> Tensor:
        """A margin softmax on each speaker's voiceprint, a plain one on a glimpse of it, and the count of voices."""
        wide, weights, counts = self.network(batch.powers)
        middles = (batch.shares * uniform(0, 1, *batch.shares.shape)).argmax(dim=2, keepdim=True)
        glimpses = batch.shares * ((torch.arange(STEPS, device=DEVICE) - middles).abs() < _GLIMPSE_STEPS / 2)
        masks, speakers = torch.cat([batch.shares, glimpses], dim=1), batch.speakers.repeat(1, 2).flatten()
        heard, pooling = masks.sum(dim=2).flatten() * (speakers >= 0), masks * weights[:, None]
        pooled = ((pooling / (pooling.sum(dim=2, keepdim=True) + 1e-6)) @ wide).flatten(0, 1)
        # A replayed step has fixed shapes. Over half of the rows are nearly always someone's.
        kept = ((heard > 2) + uniform(0, 0.5, len(heard))).topk(len(heard) * 9 // 16).indices
        heard, speakers = heard[kept], speakers[kept].clamp(min=0)
        centres, margin = self.centres(grown(share, *_FREEDOM_GROWS)), _MARGIN * grown(share, *_MARGIN_GROWS)
        cosines = (functional.normalize(self.network.last(pooled[kept])) @ centres.T).float()
        # Less is asked of less speech.
        sureness = (heard / 50).clamp(max=1)[:, None]
        cosines = cosines.scatter_add(1, speakers[:, None], -margin * sureness)
        named = functional.cross_entropy(cosines * _SCALE * (0.6 + 0.4 * sureness), speakers, reduction="none")
        emphasis = sureness[:, 0].sqrt() * (heard > 2)
        counted = functional.cross_entropy(counts.flatten(0, 1), batch.counts.flatten())
        return (named * emphasis).sum() / emphasis.sum() + 2 * counted


def train(options: argparse.Namespace, examples: Examples, development: Trials, made: Path) -> VoiceprintNetwork:
    """Saves and scores the weights now and then."""
    classifier = Classifier(len(examples.speakers)).to(DEVICE)
    inner = [p for name, p in classifier.network.named_parameters() if p.ndim == 2 and not name.startswith("heads")]
    steps = Steps(classifier, inner, _WEIGHT_DECAY, options, _ADAM_MEMORY)

    def error() -> Tensor:
        batch = examples.batch(options.batch, steps.share)
        with low_precision():
            return classifier(batch, steps.share)

    for when in steps.run(error, _RATE):
        export(copy.deepcopy(steps.average.network).cpu(), made)
        development.score(made, when)
    return steps.average.network.cpu()


def main(arguments: Sequence[str] | None = None) -> None:
    parser = trainer_parser(__doc__, "voiceprint", WEIGHTS_PATH)
    add_step_options(parser, steps=20_000, batch=448)
    options = parser.parse_args(arguments)

    torch.manual_seed(0)
    around = read_surroundings(options.data.rooms, options.data.noise, np.random.default_rng(0))
    speakers, made = list(crowd.speakers(options.data.crowd).values()), options.work / "weights.npz"
    development = Trials(options.data.readers, around.measured, around.noises)
    network = train(options, Examples(speakers, around.measured, around.noises), development, made)
    export(network, made)
    hearings = hear(speakers, around, load_weights(made), _WHITENING_SECONDS)
    rows = whitening(hearings, _WHITENED)
    export(network, made, rows / np.linalg.norm(hearings @ rows.T, axis=-1).mean())
    scores = development.score(made, "whitened"), development.score(options.shipped, "shipped")
    if ship_if_better(made, options.shipped, *scores):
        print("The cohort, the tracker and the refiner depend on it. Make them again, in that order.")


if __name__ == "__main__":
    torch.set_flush_denormal(True)
    main()
