"""Who-spoke-when error on real meetings with nobody enrolled, beside Resemblyzer with clustering. Exits 1 if it loses.

Every hop is scored, overlap included, with no collar, under the best match of streams to people in each clip.
"""

import sys
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage, optimize

from rtsep.app.pipeline import run_to_end
from rtsep.app.transcribing import transcribe
from rtsep.arrays import Floats
from rtsep.audio.audiofile import find_audio, read_audio
from rtsep.engine.engine import Engine
from rtsep.engine.settings import Settings
from rtsep.engine.two_pass import TwoPassEngine
from rtsep.errors import InputError
from rtsep.events import Audio
from rtsep.files.textfile import read_text
from rtsep.signal.framing import HOP, HOPS_PER_SECOND
from rtsep_clients.command import Parser, run

Activity = NDArray[np.bool_]  # (talkers, hops)
# References mark turns, which run on through pauses of up to about half a second.
_BRIDGED_HOPS = 33
_LIVE, _PEER = "rtsep, live", "Resemblyzer, offline"


@dataclass(frozen=True)
class Clip:
    samples: Floats  # a whole number of hops
    reference: Activity


def read_clips(directory: Path) -> Iterator[Clip]:
    """Each that reference.rttm names."""
    rttm = directory / "reference.rttm"
    turns = defaultdict(list)
    for number, fields in enumerate(map(str.split, read_text(rttm).splitlines()), 1):
        if fields and fields[0].upper() == "SPEAKER":
            try:
                turns[fields[1]].append((fields[7], float(fields[3]), float(fields[4])))
            except (IndexError, ValueError) as error:
                raise InputError(f"{rttm}:{number}: not an RTTM turn") from error
    if not (paths := [path for path in find_audio([directory]) if path.stem in turns]):
        raise InputError(f"{rttm}: names none of the recordings beside it")
    for path in paths:
        samples, talkers = read_audio(path), sorted({talker for talker, _, _ in turns[path.stem]})
        reference = np.zeros((len(talkers), len(samples) // HOP), bool)
        for talker, onset, duration in turns[path.stem]:
            first, last = (round(seconds * HOPS_PER_SECOND) for seconds in (onset, onset + duration))
            reference[talkers.index(talker), first:last] = True
        yield Clip(samples[: reference.shape[1] * HOP], reference)


def errors(reference: Activity, found: Activity) -> NDArray[np.int64]:
    """Talker-hops missed, falsely found and confused: the three terms of the diarisation error rate."""
    true_count, found_count = reference.sum(axis=0), found.sum(axis=0)
    paired, shared = np.minimum(true_count, found_count).sum(), reference.astype(int) @ found.T
    right = shared[optimize.linear_sum_assignment(shared, maximize=True)].sum()
    return np.array([true_count.sum() - paired, found_count.sum() - paired, paired - right])


def bridged(activity: Activity) -> Activity:
    """With each talker's short pauses filled."""
    return activity | ndimage.binary_closing(activity, np.ones((1, _BRIDGED_HOPS), bool))


def _activity(engine: Engine, clip: Clip) -> Activity:
    found: defaultdict[str, Activity] = defaultdict(lambda: np.zeros_like(clip.reference[0]))
    for event in run_to_end(engine, [clip.samples]):
        if isinstance(event, Audio):
            found[event.talker][event.start_sample // HOP] = event.active
    return np.array([*found.values(), found[""]])


def _turns(clip: Clip) -> Activity:
    """Those of the RTTM file that `rtsep separate` writes: one for each final."""
    found: defaultdict[str, Activity] = defaultdict(lambda: np.zeros_like(clip.reference[0]))
    for final in transcribe(clip.samples, {}):
        found[final.talker][final.start_sample // HOP : final.end_sample // HOP] = True
    return np.array([*found.values(), found[""]])


def _systems(clip: Clip, peer: bool) -> Iterator[tuple[str, object, Activity]]:
    """Each system's name, its settings, and what it found."""
    yield _LIVE, (), _activity(Engine({}), clip)
    yield "rtsep, two passes", (), _activity(TwoPassEngine({}, (), Settings(), lambda: [clip.samples]), clip)
    yield "rtsep, the turns of its transcript", (), _turns(clip)
    if peer:
        from bench.quality.resemblyzer_peer import activities

        yield from ((_PEER, settings, found) for settings, found in activities(clip.samples))


def report(directory: Path, peer: bool) -> int:
    totals: defaultdict[tuple[str, str], dict[object, NDArray[np.int64]]] = defaultdict(dict)
    spoken_hops = 0
    for clip in read_clips(directory):
        spoken_hops += clip.reference.sum()
        for system, settings, found in _systems(clip, peer):
            for pauses, activity in (("kept", found), ("bridged", bridged(found))):
                counts = totals[system, pauses]
                counts[settings] = counts.get(settings, 0) + errors(clip.reference, activity)
    print("| system | pauses under 0.5 s | missed (%) | false alarm (%) | confusion (%) | error (%) |")
    print("| --- | --- | ---: | ---: | ---: | ---: |")
    best = {row: min(counts.values(), key=np.sum) for row, counts in totals.items()}
    for (system, pauses), least in best.items():
        percentages = " | ".join(f"{100 * count / spoken_hops:.1f}" for count in (*least, least.sum()))
        print(f"| {system} | {pauses} | {percentages} |")
    return int(peer and best[_LIVE, "bridged"].sum() >= best[_PEER, "bridged"].sum())


def main(arguments: Sequence[str] | None = None) -> int:
    command = "python -m bench.quality.meetings"
    parser = Parser(prog=command, description=__doc__, example=f"{command} meetings")
    parser.add_argument("directory", type=Path, help="holds the clips and reference.rttm")
    parser.add_argument("--no-peer", action="store_true", help="leave out Resemblyzer, which needs torch")
    options = parser.parse_args(arguments)
    return run(parser.prog, lambda: report(options.directory, not options.no_peer), InputError)


if __name__ == "__main__":
    sys.exit(main())
