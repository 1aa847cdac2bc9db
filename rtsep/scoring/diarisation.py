"""Who-spoke-when error (DER) between RTTM files, counted by pyannote.metrics."""

import math
from collections import defaultdict
from pathlib import Path

from rtsep.errors import InputError
from rtsep.files.textfile import read_text
from rtsep.scoring.extra import needing_the_score_extra

Turns = list[tuple[float, float, str]]  # start and end in seconds, and the talker


def read_rttm(path: Path) -> dict[str, Turns]:
    """Each recording's turns, from one file or from all the .rttm files under a folder."""
    recordings = defaultdict(list)
    for file in sorted(path.rglob("*.rttm")) if path.is_dir() else [path]:
        for number, fields in enumerate(map(str.split, read_text(file).split("\n")), 1):
            if fields and not fields[0].startswith((";", "#", "SPKR-INFO")):
                try:
                    turn = _turn(fields)
                except ValueError as error:
                    raise InputError(f"{file}:{number}: not a SPEAKER line of RTTM") from error
                recordings[fields[1]].append(turn)
    return recordings


def paired_turns(reference: Path, scored: Path) -> dict[str, tuple[Turns, Turns]]:
    """Recordings match by name, unless each side has only one. One that was not heard at all is all missed."""
    said, heard = read_rttm(reference), read_rttm(scored)
    if not said:
        raise InputError(f"{reference}: the reference has no turns")
    if len(said) == len(heard) == 1:
        heard = dict(zip(said, heard.values(), strict=True))
    if unknown := sorted(heard.keys() - said.keys()):
        raise InputError(f"{scored}: the recording {unknown[0]!r} is not in {reference}")
    return {name: (turns, heard.get(name, [])) for name, turns in sorted(said.items())}


def error_seconds(said: Turns, heard: Turns, collar_seconds: float) -> dict[str, float]:
    """Under the best match of talkers, overlap included. `collar_seconds` either side of a true boundary is skipped."""
    with needing_the_score_extra():
        from pyannote.core import Annotation, Segment, Timeline
        from pyannote.metrics.diarization import DiarizationErrorRate

    def annotation(turns: Turns) -> Annotation:
        records = ((Segment(start, end), track, talker) for track, (start, end, talker) in enumerate(turns))
        return Annotation.from_records(record for record in records if record[0]).support()

    whole = Timeline([Segment(0, max(end for _, end, _ in said + heard))])
    found = DiarizationErrorRate(2 * collar_seconds)(annotation(said), annotation(heard), uem=whole, detailed=True)
    names = {"speech": "total", "missed": "missed detection", "false_alarm": "false alarm", "confused": "confusion"}
    return {f"{ours}_seconds": float(found[theirs]) for ours, theirs in names.items()}


def _turn(fields: list[str]) -> tuple[float, float, str]:
    kind, _, _, onset, duration, _, _, talker = fields[:8]
    start, end = float(onset), float(onset) + float(duration)
    if kind.upper() != "SPEAKER" or not 0 <= start <= end < math.inf:
        raise ValueError(kind)
    return start, end, talker
