"""The lag. Each frame has one row, into which each stage writes its part."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass

from rtsep.arrays import Complexes
from rtsep.separation.separator import ScoredFrame
from rtsep.signal.front_end import Frame
from rtsep.speakers.slot import Slot


@dataclass(slots=True)
class Row:
    start_sample: int  # of the hop that its frame completes
    frame: Frame
    seats: tuple[Slot, ...] = ()  # who the separator listened for; nobody in a quiet room
    scored: ScoredFrame | None = None


class FrameRing:
    def __init__(self, lag_hops: int) -> None:
        self._rows: deque[Row] = deque(maxlen=lag_hops + 1)

    def __len__(self) -> int:
        return len(self._rows)

    def push(self, start_sample: int, frame: Frame) -> Row:
        self._rows.append(row := Row(start_sample, frame))
        return row

    def due(self) -> Iterator[Row]:
        """Takes out the row that has waited a whole lag. If all are quiet there is nothing to wait for."""
        if len(self._rows) == self._rows.maxlen:
            yield self._rows.popleft()
        if all(row.frame.quiet for row in self._rows):
            while self._rows:
                yield self._rows.popleft()

    def spectra(self) -> list[Complexes]:
        return [row.frame.spectrum for row in self._rows]
