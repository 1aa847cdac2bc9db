"""Who-spoke-when error on recordings of the same two people, against an RTTM reference, as a Markdown table.

Each clip is run with voices enrolled from the stretches of the other clips where one person speaks alone. Every hop
is scored, overlap included, with no collar and no relabelling. The baseline gives every hop that stands 9 dB over
the clip's quietest tenth to whoever spoke most in the other clips.
"""

import math
import sys
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from rtsep.app.pipeline import run_to_end
from rtsep.arrays import Floats
from rtsep.audio.audiofile import find_audio, read_audio
from rtsep.engine.engine import Engine
from rtsep.engine.settings import Settings
from rtsep.errors import InputError
from rtsep.events import Audio
from rtsep.files.textfile import read_text
from rtsep.signal.framing import HOP, HOPS_PER_SECOND, RATE
from rtsep.voices.enrolment import MIN_SPEECH_SECONDS, enroll, speech_frames
from rtsep.voices.voice import Voice
from rtsep_clients.command import Parser, run

Activity = NDArray[np.bool_]  # (talkers, hops)
# References mark turns, which run on through pauses of up to about half a second.
_BRIDGED_HOPS = 33


@dataclass(frozen=True)
class Clip:
    samples: Floats  # a whole number of hops
    reference: Activity


def read_clips(directory: Path) -> tuple[list[str], list[Clip]]:
    """The two talkers, and each clip that reference.rttm names."""
    rttm = directory / "reference.rttm"
    turns = defaultdict(list)
    for number, fields in enumerate(map(str.split, read_text(rttm).splitlines()), 1):
        if fields and fields[0].upper() == "SPEAKER":
            try:
                turns[fields[1]].append((fields[7], float(fields[3]), float(fields[4])))
            except (IndexError, ValueError) as error:
                raise InputError(f"{rttm}:{number}: not an RTTM turn") from error
    talkers = sorted({talker for clip in turns.values() for talker, _, _ in clip})
    paths = [path for path in find_audio([directory]) if path.stem in turns]
    if len(talkers) != 2 or len(paths) < 2:
        raise InputError(f"{rttm}: needs two talkers and at least two clips, not {len(talkers)} and {len(paths)}")
    clips = []
    for path in paths:
        samples = read_audio(path)
        reference = np.zeros((2, len(samples) // HOP), bool)
        for talker, onset, duration in turns[path.stem]:
            first, last = (round(seconds * HOPS_PER_SECOND) for seconds in (onset, onset + duration))
            reference[talkers.index(talker), first:last] = True
        clips.append(Clip(samples[: reference.shape[1] * HOP], reference))
    return talkers, clips


def errors(reference: Activity, found: Activity) -> NDArray[np.int64]:
    """Talker-hops missed, falsely found and confused: the three terms of the diarisation error rate."""
    true_count, found_count, right_count = reference.sum(axis=0), found.sum(axis=0), (reference & found).sum(axis=0)
    paired = np.minimum(true_count, found_count)
    return np.sum([true_count - paired, found_count - paired, paired - right_count], axis=1)


def bridged(activity: Activity) -> Activity:
    """With each talker's short pauses filled."""
    return activity | ndimage.binary_closing(activity, np.ones((1, _BRIDGED_HOPS), bool))


def _solo_voice(talker: str, row: int, clips: Sequence[Clip]) -> Voice:
    """Short clips hold less than enrolment accepts, so their speech is repeated until it is enough."""
    solo = np.concatenate(
        [clip.samples[np.repeat(clip.reference[row] & ~clip.reference[1 - row], HOP)] for clip in clips]
    )
    _, speech_seconds = speech_frames([solo])
    if not speech_seconds:
        raise InputError(f"{talker} never speaks alone in the clips to enrol from")
    repeats = math.floor(MIN_SPEECH_SECONDS / speech_seconds) + 1
    print(f"{talker}: enrolled from {len(solo) / RATE:.1f} s, given {repeats} times", file=sys.stderr)
    return enroll(talker, [solo] * repeats)


def _engine_activity(clip: Clip, voices: Mapping[str, Voice], settings: Settings) -> Activity:
    found, talkers = np.zeros_like(clip.reference), list(voices)
    for event in run_to_end(Engine(voices, talkers, settings), [clip.samples]):
        if isinstance(event, Audio):
            found[talkers.index(event.talker), event.start_sample // HOP] = event.active
    return found


def _baseline_activity(clip: Clip, others: Sequence[Clip]) -> Activity:
    found, powers = np.zeros_like(clip.reference), clip.samples.reshape(-1, HOP).var(axis=1)
    most_talkative = np.hstack([other.reference for other in others]).sum(axis=1).argmax()
    found[most_talkative] = powers > 8 * np.percentile(powers, 10)
    return found


def print_table(directory: Path) -> None:
    talkers, clips = read_clips(directory)
    totals: defaultdict[tuple[str, str], NDArray[np.int64]] = defaultdict(lambda: np.zeros(3, np.int64))
    for clip in clips:
        others = [other for other in clips if other is not clip]
        voices = {talker: _solo_voice(talker, row, others) for row, talker in enumerate(talkers)}
        for system, found in (
            ("energy, one talker", _baseline_activity(clip, others)),
            ("plain", _engine_activity(clip, voices, Settings(plain=True))),
            ("rtsep", _engine_activity(clip, voices, Settings())),
        ):
            totals[system, "kept"] += errors(clip.reference, found)
            totals[system, "bridged"] += errors(clip.reference, bridged(found))
    spoken_hops = sum(clip.reference.sum() for clip in clips)
    print("| system | pauses under 0.5 s | missed (%) | false alarm (%) | confusion (%) | error (%) |")
    print("| --- | --- | ---: | ---: | ---: | ---: |")
    for (system, pauses), counts in totals.items():
        percentages = " | ".join(f"{100 * count / spoken_hops:.1f}" for count in (*counts, counts.sum()))
        print(f"| {system} | {pauses} | {percentages} |")


def main(arguments: Sequence[str] | None = None) -> int:
    parser = Parser(
        prog="python -m bench.quality.meetings",
        description=__doc__,
        example="python -m bench.quality.meetings meetings",
    )
    parser.add_argument("directory", type=Path, help="holds the clips and reference.rttm")
    options = parser.parse_args(arguments)
    return run(parser.prog, lambda: print_table(options.directory), InputError)


if __name__ == "__main__":
    sys.exit(main())
