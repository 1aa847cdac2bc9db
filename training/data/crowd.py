"""Many speakers, as `<speaker>/<recording>` in any format that soundfile reads."""

import zlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import soundfile

from rtsep.arrays import Floats

_HELD_OUT_ONE_IN = 24


def is_held_out(speaker: str) -> bool:
    """These speakers never train a network, so that its scores can be calibrated on them."""
    return zlib.crc32(speaker.encode()) % _HELD_OUT_ONE_IN == 0


def speakers(root: Path, held_out: bool = False) -> dict[str, Floats]:
    """Each speaker's recordings, end to end."""
    folders = [path for path in sorted(root.iterdir()) if path.is_dir() and is_held_out(path.name) == held_out]
    with ThreadPoolExecutor() as readers:
        return {folder.name: said for folder, said in zip(folders, readers.map(_speech, folders), strict=True)}


def _speech(folder: Path) -> Floats:
    return np.concatenate([soundfile.read(path, dtype="float32")[0] for path in sorted(folder.iterdir())])
