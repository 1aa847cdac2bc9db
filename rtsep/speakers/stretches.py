"""A slot's speech in stretches, so that two people who were taken for one can be parted. N counts the stretches."""

from typing import NamedTuple

import numpy as np

from rtsep.arrays import Floats
from rtsep.speakers.local_print import SIZE, units

STRETCH_STEPS = 40
_MOST = 24
_ROUNDS = 2


class Stretches(NamedTuple):
    prints: Floats = np.zeros((0, SIZE), np.float32)  # (N, SIZE): local prints, each summed over its `steps`
    steps: Floats = np.zeros(0, np.float32)

    def grown_to(self, local_print: Floats, steps: int) -> "Stretches":
        """With one more, which brings their sums to these. Past the most that are kept, the two most alike join."""
        prints = np.vstack([self.prints, local_print - self.prints.sum(axis=0)])
        grown = Stretches(prints, np.append(self.steps, np.float32(steps - self.steps.sum())))
        if len(prints) <= _MOST:
            return grown
        kept, gone = divmod(int(np.triu(_products(units(prints)) + 2, 1).argmax()), len(prints))
        for each in grown:
            each[kept] += each[gone]
        return grown._only(np.arange(len(prints)) != gone)

    def halves(self) -> tuple["Stretches", "Stretches"]:
        """By 2-means, from either side of their principal direction. The second is the shorter, and may be empty."""
        scaled = units(self.prints)
        spread = (scaled - np.average(scaled, 0, self.steps)) * np.sqrt(self.steps)[:, None]
        side = np.linalg.eigh(_products(spread))[1][:, -1] > 0
        for _ in range(_ROUNDS):
            side = scaled @ (units(side @ self.prints) - units(~side @ self.prints)) > 0
        longer = side if 2 * (side @ self.steps) > self.steps.sum() else ~side
        return self._only(longer), self._only(~longer)

    def _only(self, chosen: np.ndarray) -> "Stretches":
        return Stretches(self.prints[chosen], self.steps[chosen])


def _products(rows: Floats) -> Floats:
    """BLAS would wake threads."""
    return np.einsum("ad,bd->ab", rows, rows)
