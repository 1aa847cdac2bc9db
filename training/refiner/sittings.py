"""Makes the refiner's scenes, a sitting at a time: several with one room, microphone and cast."""

import multiprocessing
import os
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from training.data import crowd
from training.data.folders import DataFolder
from training.data.surroundings import read_surroundings
from training.data.talkers import readings, share_for
from training.data.timings import read_timings
from training.data.vocal import read_vocalists
from training.refiner.examples import meeting_examples, pair_example
from training.refiner.meetings import Meetings
from training.refiner.scenes import SCENES, RefinerScenes

MEETING, _MEETING_SCENES = "meeting", 9
_NICENESS = 10  # or a trainer would wait for a core, and its GPU for the trainer


class Sitting(NamedTuple):
    paths: list[Path]
    is_new: bool  # or else an earlier run made it


def add_sitting_options(parser: ArgumentParser, count: int) -> None:
    add = parser.add_argument
    add("--sittings", type=int, default=count, help=f"each gives up to {SCENES} scenes, of 3 MB in memory and on disk")
    add("--first-sitting", type=int, default=0, help="a further run wants others than the last run has learned")
    add("--scenes", type=Path, help="where they are kept, if not in --work: trainers may share one folder")
    add("--development-sittings", type=int, default=24)
    add("--jobs", type=int, default=os.cpu_count(), help="how many processes make scenes")


@contextmanager
def sittings(options: Namespace, kinds: Sequence[str]) -> Iterator[Iterator[Sitting]]:
    """Those for development and then those for training, each as soon as it is made."""
    first = options.first_sitting
    numbers = (True, range(options.development_sittings)), (False, range(first, first + options.sittings))
    wanted = [(held_out, number, kinds[number % len(kinds)]) for held_out, own in numbers for number in own]
    if options.jobs == 1:
        yield map(partial(_sitting, options), wanted)
        return
    for held_out in (True, False):  # read once, for all the processes
        _makers(options.data, held_out)
    with multiprocessing.get_context("fork").Pool(options.jobs, os.nice, (_NICENESS,)) as pool:
        made = pool.imap(partial(_sitting, options), wanted)
        pool.close()  # or its idle processes would hold gigabytes for the whole run
        yield made


@cache
def _makers(data: DataFolder, held_out: bool) -> tuple[RefinerScenes, Meetings]:
    around = read_surroundings(data.rooms, data.noise, np.random.default_rng(0))
    read = [np.concatenate(each) for each in readings(data.readers, held_out)]
    people = read, list(crowd.speakers(data.crowd, held_out).values()), around
    timings, vocalists = share_for(held_out, read_timings(data.turns)), share_for(held_out, read_vocalists(data.vocal))
    return RefinerScenes(*people), Meetings(*people, timings, vocalists)


def _sitting(options: Namespace, which: tuple[bool, int, str]) -> Sitting:
    """Each is made once, from its own seed."""
    held_out, number, kind = which
    root, use = options.scenes or options.work / "scenes", "development" if held_out else "training"
    folder = root / f"{use}-{number}-{kind}"
    if is_new := not folder.exists():
        (draft := folder.with_suffix(".draft")).mkdir(parents=True, exist_ok=True)
        (pairs, meetings), rng = _makers(options.data, held_out), np.random.default_rng([held_out, number, 1])
        if kind == MEETING:
            examples = meeting_examples(meetings.draw(_MEETING_SCENES, rng))
        else:
            examples = (pair_example(scene) for scene in pairs.sitting(kind, rng))
        for place, example in enumerate(examples):
            np.savez(draft / f"{kind}-{place}.npz", allow_pickle=False, **example)
        draft.rename(folder)
    return Sitting(sorted(folder.iterdir()), is_new)
