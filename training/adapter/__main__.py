"""Trains Whisper's adapter for separated speech, and replaces the shipped one if it does better on held-out talkers."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from rtsep.errors import InputError
from rtsep.text.models import converted
from rtsep.text.settings import DEFAULT_MODEL
from rtsep.text.whisper.adapter import ADAPTER_PATH
from training.adapter.examples import Example, Examples
from training.adapter.network import Adapter
from training.adapter.whisper import Whisper
from training.hindsight.__main__ import KINDS
from training.refiner.sittings import add_sitting_options, sittings
from training.shipping import ship_if_better, trainer_parser
from training.steps import DEVICE, Steps, add_step_options, low_precision, tensor

_SCENES_EACH, _DEVELOPMENT_SCENES_EACH = 6, 2  # of a sitting: more talkers teach more than more of the same ones
_RATE, _WEIGHT_DECAY = 1e-3, 0.05
# The frames' gradient is far less noisy than that of the tokens, but it is the tokens that count in the end.
_FIRST_FRAMES_WEIGHT, _LAST_FRAMES_WEIGHT = 2.0, 0.2


def main(arguments: Sequence[str] | None = None) -> None:
    parser = trainer_parser(__doc__, "adapter", ADAPTER_PATH)
    add_step_options(parser, steps=3000, batch=6)
    add_sitting_options(parser, 270)
    options = parser.parse_args(arguments)
    made, directory = options.work / ADAPTER_PATH.name, converted(DEFAULT_MODEL)
    with sittings(options, KINDS) as made_sittings:
        every = [sitting.paths for sitting in made_sittings]
    held_out, training = every[: options.development_sittings], every[options.development_sittings :]

    whisper, examples = Whisper(directory), Examples(directory, options.work / "examples")
    development = [
        each for paths in held_out for path in paths[:_DEVELOPMENT_SCENES_EACH] for each in examples.of(path)
    ]
    feed = _endless(examples, [path for paths in training for path in paths[:_SCENES_EACH]])
    score = partial(_score, whisper, development)
    torch.manual_seed(0)
    adapter = Adapter(whisper.weights).to(DEVICE)
    shipped_score = score(Adapter(whisper.weights).load(options.shipped).to(DEVICE), "shipped")
    steps = Steps(adapter, [each for each in adapter.parameters() if each.ndim == 2], _WEIGHT_DECAY, options)

    def loss() -> Tensor:
        divergence, tokens, frames_error = _total_errors(whisper, adapter, islice(feed, options.batch))
        frames_weight = _FIRST_FRAMES_WEIGHT + (_LAST_FRAMES_WEIGHT - _FIRST_FRAMES_WEIGHT) * steps.share
        return divergence / tokens + frames_weight * frames_error / options.batch

    for when in steps.run(loss, _RATE, replayed=False):
        if (now := score(steps.average, when)) > steps.best:
            steps.best = now
            steps.average.save(made)
    ship_if_better(made, options.shipped, steps.best, shipped_score)


def _endless(examples: Examples, scenes: list[Path]) -> Iterator[Example]:
    """Each is made when it is first wanted."""
    rng = np.random.default_rng(0)
    while any(map(examples.of, scenes)):
        for number in rng.permutation(len(scenes)):
            yield from examples.of(scenes[number])
    raise InputError("Whisper understands nobody in these scenes, even alone")


def _total_errors(whisper: Whisper, adapter: Adapter, examples: Iterable[Example]) -> Tensor:
    return torch.stack([_errors(whisper, adapter, each) for each in examples]).sum(dim=0)


def _errors(whisper: Whisper, adapter: Adapter, example: Example) -> Tensor:
    """Against the talker alone: the divergence of the decoder's choices, their count, and the frames' squared error."""
    wanted, start, text = tensor(example.frames), tensor(example.start).long(), tensor(example.text).long()
    with low_precision():
        with torch.no_grad():
            taught = whisper.log_probs(wanted, start, text)
        frames = whisper.frames(tensor(example.features), adapter)
        log_probs = whisper.log_probs(torch.cat([frames, wanted[len(frames) :]]), start, text)
    divergence = (taught.exp() * (taught - log_probs)).sum()
    return torch.stack([divergence, tensor(len(taught)), (frames - wanted[: len(frames)]).square().mean()])


@torch.no_grad()
def _score(whisper: Whisper, development: list[Example], adapter: Adapter, when: str) -> float:
    divergence, tokens, frames_error = _total_errors(whisper, adapter, development).tolist()
    print(f"{when}: {divergence / tokens:.3f} nats a token, frames {frames_error / len(development):.3f}", flush=True)
    return -divergence / tokens


if __name__ == "__main__":
    torch.set_flush_denormal(True)
    main()
