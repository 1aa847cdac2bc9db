"""The lag. Each frame has one row, which it keeps until it is given out."""

from collections import deque
from dataclasses import dataclass
from typing import Any

from rtsep.arrays import Complexes
from rtsep.signal.front_end import Frame
from rtsep.speakers.slot import Slot


@dataclass(slots=True)
class Row:
    start_sample: int  # of the hop that its frame completes
    frame: Frame
    spectrum: Complexes  # this and the next are the frame's, and quicker to read here
    quiet: bool
    seats: tuple[Slot, ...]  # who the separator listened for
    kept: Any  # by the stages, until it is decided


class FrameRing:
    def __init__(self, lag_hops: int) -> None:
        self._rows: deque[Row] = deque(maxlen=lag_hops + 1)
        self.push = self._rows.append

    def __len__(self) -> int:
        return len(self._rows)

    def oldest(self) -> Row | None:
        return self._rows[0] if self._rows else None

    def newest(self) -> Row:
        return self._rows[-1]

    def due(self) -> list[Row]:
        """Takes out the row that has waited a whole lag. If all are quiet there is nothing to wait for."""
        rows = self._rows
        due = [rows.popleft()] if len(rows) == rows.maxlen else []
        if rows and rows[-1].quiet and all(row.quiet for row in rows):
            due += rows
            rows.clear()
        return due

    def spectra(self) -> list[Complexes]:
        return [row.spectrum for row in self._rows]
