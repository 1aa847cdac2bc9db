"""Makes the shipped voiceprint network's cohort, against which a likeness is judged."""

import argparse
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from rtsep.arrays import Floats
from rtsep.speakers.cohort import COHORT_PATH
from rtsep.voiceprint.network import shipped_weights, unit
from training.data import crowd
from training.data.folders import data_folder
from training.data.surroundings import Surroundings, read_surroundings
from training.voiceprint.hearings import hear, whitening

_SECONDS = 8


def save_cohort(speakers: Sequence[Floats], surroundings: Surroundings, path: Path) -> None:
    """Each speaker's voiceprint is of one dry hearing and one in a room, and a number of it takes a byte."""
    hearings = hear(speakers, surroundings, shipped_weights(), _SECONDS)
    voiceprints = unit(hearings[:, :2].sum(axis=1))
    rounded = np.rint(127 * voiceprints / np.abs(voiceprints).max()).astype(np.int8)
    np.savez(path, voiceprints=rounded, whitening=whitening(hearings).astype(np.float16))


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=data_folder, help="the folder that training.prepare made")
    parser.add_argument("--shipped", type=Path, default=COHORT_PATH, help="the file to replace, if not rtsep's own")
    options = parser.parse_args(arguments)
    around = read_surroundings(options.data.rooms, options.data.noise, np.random.default_rng(0))
    save_cohort(list(crowd.speakers(options.data.crowd).values()), around, options.shipped)


if __name__ == "__main__":
    main()
