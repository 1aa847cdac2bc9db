"""CPU time and peak memory of rtsep's commands at a usual size and at ten times it. It needs no corpus.

Both include starting up. Exits 1 if either grows more than tenfold.
"""

import sys
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from bench.command import run_alone
from bench.speed import jobs

_FACTOR = 10
JOBS: Mapping[str, tuple[jobs.Job, int]] = {
    "voices to look among": (jobs.voices, 34),
    "minutes of enrolment": (jobs.enrolment, 5),
    "seconds to separate": (jobs.recording, 30),
    "words in a grammar": (jobs.grammar, 50),
    "MB in a voice file": (jobs.voice_file, 10),
    "words in a message to `rtsep-tail`": (jobs.message, 1000),
    "pages open on `rtsep-web`": (jobs.pages, 3),
}


def report() -> int:
    missed = False
    with tempfile.TemporaryDirectory() as name:
        jobs.teach_a_voice(folder := Path(name))
        print("| job | size | CPU (s) | peak memory (MB) | |\n| --- | ---: | ---: | ---: | --- |")
        for label, (job, size) in JOBS.items():
            (seconds, mb), (more_seconds, more_mb) = job(folder, size), job(folder, _FACTOR * size)
            steep = more_seconds > _FACTOR * seconds or more_mb > _FACTOR * mb
            cells = f"{size} → {_FACTOR * size} | {seconds:.1f} → {more_seconds:.1f} | {mb:.0f} → {more_mb:.0f}"
            print(f"| {label} | {cells} |", "MISSED |" if steep else "|", flush=True)
            missed |= steep
    return int(missed)


def main(arguments: Sequence[str] | None = None) -> int:
    return run_alone("bench.speed.scaling", __doc__, report, arguments)


if __name__ == "__main__":
    sys.exit(main())
