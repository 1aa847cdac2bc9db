"""Units are the states of pronunciations: three for each phone, and one for the pause.

A unit belongs to its word, so it learns how this talker says that word, whatever the dictionary believes. As far as
it lacks frames it borrows from the same triphone, then the same phone, the same manner, and all speech.
"""

from collections.abc import Hashable, Sequence

import numpy as np
from scipy.sparse import csr_array

from rtsep.arrays import Floats, Indices
from rtsep.grammar.lexicon import phone_classes

PAUSE = "<pause>"
STATES_PER_PHONE = 3
# Depths of context.
SPEECH, MANNER, PHONE, TRIPHONE, WORD = range(5)
PRIOR_FRAMES = 12.0  # what the next wider context counts for


def unit_count(entry: str) -> int:
    return 1 if entry == PAUSE else STATES_PER_PHONE * entry.count(" ")


class Units:
    """Numbers the U units of a list of dictionary entries."""

    def __init__(self, entries: Sequence[str]) -> None:
        self.entries = tuple(entries)
        self.rows: dict[str, range] = {}
        self._contexts: list[tuple[Hashable, ...]] = []
        manners = phone_classes()
        for entry in self.entries:
            self.rows[entry] = range(len(self), len(self) + unit_count(entry))
            self._contexts += _contexts(entry, manners)

    def __len__(self) -> int:
        return len(self._contexts)

    def members(self, labels: Indices) -> csr_array:
        """(U, T): one where a frame is labelled with the unit."""
        return _one_hot(labels, len(self)).T

    def sharing(self, others: "Units", depth: int) -> csr_array:
        """(U, U'): one where a unit here has the same context at `depth` as a unit of `others`."""
        own, theirs = self._grouping(others, depth)
        return own @ theirs

    def averages(self, taught: "Units", frames: Floats, sums: Floats, depth: int = WORD) -> Floats:
        """(U, X) averages for each frame, from the (U',) `frames` and (U', X) `sums` of the units that were taught."""
        totals = np.column_stack([frames, sums]).astype(np.float64)
        estimate = totals[:, 1:].sum(axis=0) / totals[:, 0].sum()
        pooled = [own @ (theirs @ totals) for own, theirs in (self._grouping(taught, d) for d in range(depth + 1))]
        # Each context is estimated without the frames of the narrower one, or they would vouch for themselves.
        for wide, narrow in zip(pooled, [*pooled[1:], 0], strict=True):
            own = np.subtract(wide, narrow)
            estimate = (own[:, 1:] + PRIOR_FRAMES * estimate) / (own[:, :1] + PRIOR_FRAMES)
        return estimate.astype(np.float32)

    def _grouping(self, others: "Units", depth: int) -> tuple[csr_array, csr_array]:
        """(U, G) and (G, U') memberships of the G contexts at `depth`."""
        groups: dict[Hashable, int] = {}
        own, theirs = (
            [groups.setdefault(context[depth], len(groups)) for context in units._contexts] for units in (self, others)
        )
        return _one_hot(own, len(groups)), _one_hot(theirs, len(groups)).T


def _one_hot(groups: list[int] | Indices, count: int) -> csr_array:
    return csr_array((np.ones(len(groups), np.float32), groups, np.arange(len(groups) + 1)), (len(groups), count))


def _contexts(entry: str, manners: dict[str, str]) -> list[tuple[Hashable, ...]]:
    if entry == PAUSE:
        return [(PAUSE,) * (WORD + 1)]
    phones = ["", *entry.split()[1:], ""]
    return [
        ("speech", (manners[phone], state), (phone, state), (*phones[i - 1 : i + 2], state), (entry, i, state))
        for i, phone in enumerate(phones[1:-1], 1)
        for state in range(STATES_PER_PHONE)
    ]
