"""The hindsight refiner as the live one's teacher.

Most of a refiner's error is what no network could know, and in a small batch that is noise in the gradient. The
teacher's streams have little of it (Hinton and others, 2015).
"""

from pathlib import Path

import numpy as np

from rtsep.separation.refiner.hindsight import NETWORK_PATH
from rtsep.signal.framing import HOP
from training.hindsight.export import loaded
from training.refiner.scenes import LONE
from training.refiner.store import SCENE_HOPS, Store
from training.refiner.streams import errors
from training.steps import DEVICE


class Teacher:
    def __init__(self, folder: Path) -> None:
        self._folder, self._network = folder, loaded(NETWORK_PATH).to(DEVICE).eval()

    def __call__(self, scene: Path) -> np.ndarray:
        """(2, N): its errors. They are made once. For a lone talker it is no better than its pupil."""
        if scene.name.startswith(LONE):
            return np.zeros((2, SCENE_HOPS * HOP), np.float16)
        if not (kept := self._folder / scene.parent.name / f"{scene.stem}.npy").exists():
            kept.parent.mkdir(parents=True, exist_ok=True)
            (store := Store(1)).add(scene)
            np.save(draft := kept.with_name("draft.npy"), errors(self._network, store).astype(np.float16))
            draft.replace(kept)
        return np.asarray(np.load(kept))
