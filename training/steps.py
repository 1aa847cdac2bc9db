"""The steps of training, on a GPU where there is one.

These networks are so small that a GPU would wait for Python. So a whole step is recorded once and then replayed: all
that changes from step to step must be a tensor that is changed in place, and nothing in a step may wait for a result.
"""

import argparse
import copy
import math
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import Any, Generic, TypeVar

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor, nn
from tqdm import tqdm

from training.muon import Muon

_ON_GPU = torch.cuda.is_available()
DEVICE = torch.device("cuda" if _ON_GPU else "cpu")
_HAS_BFLOAT16 = _ON_GPU or torch.cpu.get_capabilities().get("avx512_bf16", False)  # it is slow on other CPUs
_WARM_UP_STEPS, _REPORTS, _STEPS_UNWATCHED = 100, 8, 10
Network = TypeVar("Network", bound=nn.Module)


def tensor(values: ArrayLike) -> Tensor:
    return torch.tensor(np.array(values), dtype=torch.float32, device=DEVICE)


def uniform(least: float, most: float, *shape: int) -> Tensor:
    return torch.empty(shape, device=DEVICE).uniform_(least, most)


def normal(deviation: float, *shape: int) -> Tensor:
    return torch.empty(shape, device=DEVICE).normal_(0, deviation)


def low_precision() -> AbstractContextManager[Any]:
    return torch.autocast(DEVICE.type, torch.bfloat16, enabled=_HAS_BFLOAT16, cache_enabled=False)


def compiled(function: Callable[..., Any]) -> Callable[..., Any]:
    return torch.compile(function, dynamic=False) if _ON_GPU else function


@contextmanager
def aside() -> Iterator[None]:
    """For work on the device that the steps need not wait for."""
    if not _ON_GPU:
        yield
        return
    (stream := torch.cuda.Stream()).wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        yield
    stream.synchronize()


def _replayed(step: Callable[[], None]) -> Callable[[], None]:
    if not _ON_GPU:
        return step
    with aside():
        for _ in range(3):
            step()
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph(), capture_error_mode="thread_local"):
        step()
    return graph.replay


def add_step_options(parser: argparse.ArgumentParser, steps: int, batch: int) -> None:
    parser.add_argument("--steps", type=int, default=steps)
    parser.add_argument("--minutes", type=float, default=math.inf, help="take fewer steps, if need be, to end by then")
    parser.add_argument("--batch", type=int, default=batch, help="examples in a step; a CPU wants a fifth as many")


class Steps(Generic[Network]):
    """Muon trains the `inner` matrices, and Adam the rest. `share` is how much of the run is done.

    `average` smooths the weights over the last steps. It and `best` are kept in a checkpoint, from which a run goes on.
    """

    def __init__(
        self, network: Network, inner: Sequence[Tensor], weight_decay: float, options: argparse.Namespace
    ) -> None:
        torch.set_float32_matmul_precision("high")
        self.average, self.share, self.best = copy.deepcopy(network).eval(), tensor(0), -math.inf
        self._network, self._options = network, options
        self._rate, self._blend, self._loss = tensor(0), tensor(0), tensor(0)
        rest = [each for each in network.parameters() if all(each is not matrix for matrix in inner)]
        self._muon = Muon(inner, weight_decay)
        self._adam = torch.optim.Adam(rest, self._rate, betas=(0.9, 0.98), fused=True, capturable=_ON_GPU)
        self._done, self._checkpoint = 0, options.work / "checkpoint.pt"
        options.work.mkdir(parents=True, exist_ok=True)
        if self._checkpoint.exists():
            saved = torch.load(self._checkpoint, DEVICE)
            network.load_state_dict(saved["network"])
            self.average.load_state_dict(saved["average"])
            self._done, self.best = saved["step"], saved["best"]
            self.share.fill_(saved["share"])

    def run(self, loss: Callable[[], Tensor], peak_rate: float) -> Iterator[str]:
        """Stops now and then, and at the end, to say how far it has come."""
        torch.manual_seed(self._done)
        options, step, first_share = self._options, self._done, self.share.item()
        take_step, share, started = _replayed(lambda: self._step(loss)), first_share, time.monotonic()
        with tqdm(total=options.steps, initial=step, desc="steps", disable=None) as progress:
            while share < 1:
                self._rate.fill_(peak_rate * min((step - self._done + 1) / _WARM_UP_STEPS, 1, 1.25 * (1 - share)))
                self._blend.fill_(max(10 / (step + 10), 0.003))
                for _ in range(_STEPS_UNWATCHED):
                    take_step()
                step, error, minutes = step + _STEPS_UNWATCHED, self._loss.item(), (time.monotonic() - started) / 60
                progress.update(_STEPS_UNWATCHED)
                before, share = share, min(max(step / options.steps, first_share + minutes / options.minutes), 1)
                self.share.fill_(share)
                if int(share * _REPORTS) > int(before * _REPORTS):
                    yield f"step {step}, {minutes:.1f} min, loss {error:.3f}"
                    self._save(step, share)

    def _step(self, loss: Callable[[], Tensor]) -> None:
        self._network.zero_grad()
        (error := loss()).backward()
        nn.utils.clip_grad_norm_(self._network.parameters(), 1.0)
        with low_precision():
            self._muon.step(self._rate)
        self._adam.step()
        self._loss.lerp_(error.detach(), self._blend)
        for mean, own in zip(self.average.state_dict().values(), self._network.state_dict().values(), strict=True):
            if mean.is_floating_point():
                mean.lerp_(own, self._blend)

    def _save(self, step: int, share: float) -> None:
        weights = {"network": self._network.state_dict(), "average": self.average.state_dict()}
        torch.save(
            weights | {"step": step, "share": share, "best": self.best}, draft := self._options.work / "draft.pt"
        )
        draft.replace(self._checkpoint)
