"""Fills the stores of scenes that a refiner is trained and scored on."""

import argparse
import threading
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import takewhile

from tqdm import trange

from training.pieces import end_piece, is_piece_over
from training.refiner.scenes import SCENES
from training.refiner.sittings import Sitting, add_sitting_options, sittings
from training.refiner.store import Store
from training.steps import aside

_FIRST_SITTINGS = 10


def add_scene_options(parser: argparse.ArgumentParser) -> None:
    add_sitting_options(parser, 1500)
    add = parser.add_argument
    add("--remixed", type=float, default=0.4, help="the share of scenes that are remixed at first; it falls to 0.05")
    add("--meanwhile", action="store_true", help="train while the scenes are still being made")


@contextmanager
def stores(options: argparse.Namespace, kinds: Sequence[str]) -> Iterator[tuple[Store, Store]]:
    """For training, and for development. The sittings take those `kinds` in turn."""
    with sittings(options, kinds) as made:
        development, store = Store(options.development_sittings * SCENES), Store(options.sittings * SCENES)
        _fill(development, _awaited(made, options.development_sittings, options))
        first = min(_FIRST_SITTINGS, options.sittings) if options.meanwhile else options.sittings
        with _filling(_fill(store, _awaited(made, first, options)), made):
            yield store, development


def _fill(store: Store, made: Iterable[Sitting]) -> Store:
    with aside():
        for sitting in made:
            for path in sitting.paths:
                store.add(path)
    return store


def _awaited(made: Iterator[Sitting], count: int, options: argparse.Namespace) -> Iterator[Sitting]:
    """That many sittings, unless this piece's time is up first."""
    for number in trange(count, desc="sittings", disable=None):
        yield (sitting := next(made))
        if sitting.is_new and is_piece_over(options):
            end_piece(f"{number + 1} of {count} sittings are made")


@contextmanager
def _filling(store: Store, made: Iterator[Sitting]) -> Iterator[None]:
    """Adds the rest to the store meanwhile."""
    ended = threading.Event()
    with ThreadPoolExecutor(1) as thread:
        filled = thread.submit(_fill, store, takewhile(lambda _: not ended.is_set(), made))
        try:
            yield
        finally:
            ended.set()
            filled.result()
