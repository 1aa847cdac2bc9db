"""The steps of training, on a GPU where there is one.

These networks are so small that a GPU would wait for Python. So a whole step is recorded once and then replayed: all
that changes from step to step must be a tensor that is changed in place, and nothing in a step may wait for a result.
"""

import argparse
import copy
import ctypes
import math
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from typing import Any, Generic, TypeVar

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor, nn
from tqdm import tqdm

from training.muon import Muon
from training.pieces import add_piece_option, end_piece, is_piece_over

_ON_GPU = torch.cuda.is_available()
DEVICE = torch.device("cuda" if _ON_GPU else "cpu")
_HAS_BFLOAT16 = _ON_GPU or torch.cpu.get_capabilities().get("avx512_bf16", False)  # it is slow on other CPUs
_WARM_UP_STEPS, _STEPS_UNWATCHED = 100, 10
_TRIM_THRESHOLD, _MMAP_MAX = -1, -4  # from malloc.h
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


def keep_free_memory() -> None:
    """glibc gives large buffers back to the system, and faulting them in again takes up to a third of a CPU's step."""
    if sys.platform == "linux" and (set_option := getattr(ctypes.CDLL(None), "mallopt", None)):
        set_option(_MMAP_MAX, 0)
        set_option(_TRIM_THRESHOLD, -1)


def add_step_options(parser: argparse.ArgumentParser, steps: int, batch: int) -> None:
    parser.add_argument("--steps", type=int, default=steps)
    parser.add_argument("--minutes", type=float, default=math.inf, help="take fewer steps, if need be, to end by then")
    parser.add_argument("--batch", type=int, default=batch, help="examples in a step; a CPU wants a fifth as many")
    parser.add_argument("--reports", type=int, default=8, help="how often in a run it is scored and saved")
    add_piece_option(parser)


class Steps(Generic[Network]):
    """Muon trains the `inner` matrices, and Adam the rest. `share` is how much of the run is done.

    `average` smooths the weights over the last steps. A run goes on from a checkpoint of it, `best` and the optimisers.
    """

    def __init__(
        self,
        network: Network,
        inner: Sequence[Tensor],
        weight_decay: float,
        options: argparse.Namespace,
        adam_memory: float = 0.98,
    ) -> None:
        torch.set_float32_matmul_precision("high")
        self.average, self.share, self.best = copy.deepcopy(network).eval(), tensor(0), -math.inf
        self._network, self._options = network, options
        self._rate, self._blend, self._loss = tensor(0), tensor(0), tensor(0)
        rest = [each for each in network.parameters() if all(each is not matrix for matrix in inner)]
        self._muon = Muon(inner, weight_decay)
        self._adam = torch.optim.Adam(rest, self._rate, betas=(0.9, adam_memory), fused=True, capturable=_ON_GPU)
        self._done, self._checkpoint = 0, options.work / "checkpoint.pt"
        options.work.mkdir(parents=True, exist_ok=True)
        if self._checkpoint.exists():
            self._load()

    def run(self, loss: Callable[[], Tensor], peak_rate: float, *, replayed: bool = True) -> Iterator[str]:
        """Stops now and then, and at the end, to say how far it has come. Exits when this piece's time is up.

        A `loss` that reads its examples in Python cannot be `replayed`.
        """
        torch.manual_seed(self._done)
        keep_free_memory()
        options, first_share = self._options, self.share.item()
        step = partial(self._step, loss)
        take_step, share, started = _replayed(step) if replayed else step, first_share, time.monotonic()
        with tqdm(total=options.steps, initial=self._done, desc="steps", disable=None) as progress:
            while share < 1:
                self._rate.fill_(peak_rate * min((self._done + 1) / _WARM_UP_STEPS, 1, 1.25 * (1 - share)))
                self._blend.fill_(max(10 / (self._done + 10), 0.003))
                for _ in range(count := min(_STEPS_UNWATCHED, options.steps - self._done)):
                    take_step()
                self._done += count
                error, minutes = self._loss.item(), (time.monotonic() - started) / 60
                progress.update(count)
                before, share = share, min(max(self._done / options.steps, first_share + minutes / options.minutes), 1)
                self.share.fill_(share)
                if int(share * options.reports) > int(before * options.reports):
                    yield f"step {self._done}, {minutes:.1f} min, loss {error:.3f}"
                    self._save(share)
                if share < 1 and is_piece_over(options):
                    self._save(share)
                    end_piece(f"{share:.0%} of the steps are taken")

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

    def _save(self, share: float) -> None:
        weights = {"network": self._network.state_dict(), "average": self.average.state_dict()}
        optimisers = {"muon": self._muon.momenta, "adam": self._adam.state_dict()}
        progress = {"step": self._done, "share": share, "best": self.best}
        torch.save(weights | optimisers | progress, draft := self._options.work / "draft.pt")
        draft.replace(self._checkpoint)

    def _load(self) -> None:
        saved = torch.load(self._checkpoint, DEVICE)
        self._network.load_state_dict(saved["network"])
        self.average.load_state_dict(saved["average"])
        for momentum, kept in zip(self._muon.momenta, saved["muon"], strict=True):
            momentum.copy_(kept)
        self._adam.load_state_dict(saved["adam"])
        self._adam.param_groups[0].update(lr=self._rate, capturable=_ON_GPU)  # loading put the old run's in their place
        self._done, self.best = saved["step"], saved["best"]
        self.share.fill_(saved["share"])
