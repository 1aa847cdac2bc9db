"""Finds stretches of one voice with pyannote's segmentation model (Plaquet and Bredin, 2023).

The model hears a window of 10 s, and tells up to three voices apart within it. Windows overlap, and are averaged on
three tracks. A track is not a person: it only keeps simultaneous stretches apart.
"""

import itertools
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from scipy import ndimage, optimize

from rtsep.arrays import Floats, Indices
from rtsep.errors import InputError

if TYPE_CHECKING:
    from rtsep.diarisation.segmentation_network import Network

MODEL, _REVISION = "onnx-community/pyannote-segmentation-3.0", "733a93b6473d019a773298e08cefa686894b1854"
FRAME_SAMPLES, WINDOW_FRAMES = 270, 599
_MARGIN_SAMPLES = 360  # a frame's input reaches this far beyond either end of it
LEAST_SAMPLES = 8 * FRAME_SAMPLES + 2 * _MARGIN_SAMPLES
WINDOW_SAMPLES = WINDOW_FRAMES * FRAME_SAMPLES + 2 * _MARGIN_SAMPLES + 1
_TRACKS = 3
# The model's classes are nobody, each voice alone, and each pair.
_VOICES = np.array([[0, 0, 0], [1, 0, 0], [0, 1, 0], [0, 0, 1], [1, 1, 0], [1, 0, 1], [0, 1, 1]], np.float32)
_COUNTS = np.eye(3, dtype=np.float32)[_VOICES.sum(axis=1).astype(int)]
_EDGE_FRAMES = 100  # the model is less sure near a window's ends
_LEAST_FRAMES, _STRETCH_FRAMES = 4, 90  # the longest is short enough that few hold an unnoticed change of voice
_SETTLING_FRAMES = 180


@dataclass(eq=False)
class Stretch:
    """`votes` holds, for each window that has heard it, the share of it that went to each of that window's voices."""

    track: int
    first_frame: int
    tracks: np.ndarray  # (frames, _TRACKS): which are speaking
    crowded: bool  # most of the speech around it is overlap
    votes: dict[int, Floats] = field(default_factory=dict)

    @property
    def end_frame(self) -> int:
        return self.first_frame + len(self.tracks)

    @property
    def start_sample(self) -> int:
        return _start_sample(self.first_frame)

    @property
    def end_sample(self) -> int:
        return _start_sample(self.end_frame)

    def meets(self, other: "Stretch") -> bool:
        """Whether they share some frame of one track."""
        return self.track == other.track and self.first_frame < other.end_frame and other.first_frame < self.end_frame

    def is_solo(self, samples: np.ndarray) -> np.ndarray:
        """For moments within it."""
        return self.tracks.sum(axis=1)[(samples - self.start_sample) // FRAME_SAMPLES] == 1


@cache
def segmentation_model() -> "Network":
    """Fetched on first use. Any number of threads may run it."""
    from rtsep.diarisation.segmentation_network import Network  # its kernels load only for those who use them

    path = model_file()
    with _explained():
        return Network(path)


def model_file() -> Path:
    from rtsep.files.hub import download

    with _explained():
        return download(MODEL, "onnx/model.onnx", _REVISION)


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except Exception as error:  # the hub, the network, the disk and the parser have errors of their own
        cause = " ".join(str(error).split()).rstrip(".")
        raise InputError(f"cannot use the model {MODEL}: {cause}; two named --talkers need none") from error


class Window(NamedTuple):
    first_frame: int
    voices: Floats  # (frames, _TRACKS): the chance that each is speaking
    counts: Floats  # (frames, 3): the chances of 0, 1 and 2 voices

    @property
    def frame_samples(self) -> Indices:
        """Where each frame starts."""
        return _start_sample(self.first_frame) + FRAME_SAMPLES * np.arange(len(self.counts))


def last_window(start_sample: int, samples: Floats) -> Window | None:
    """What the model makes of the end of that sound. It depends on nothing else, so a recording hears many at once."""
    skipped = max(len(samples) - WINDOW_SAMPLES, 0)
    skipped += -(start_sample + skipped) % FRAME_SAMPLES
    if len(samples) - skipped < LEAST_SAMPLES:
        return None
    chances = segmentation_model().chances(_levelled(samples[skipped:]))
    return Window((start_sample + skipped) // FRAME_SAMPLES, chances @ _VOICES, chances @ _COUNTS)


class Segmenter:
    def __init__(self) -> None:
        segmentation_model()  # so that one which cannot be had is refused now
        self._window_count = 0
        self._windows: deque[tuple[int, int, Floats]] = deque()  # each one's number, first frame and voices
        # From `_first_frame` on, weighted sums: each track's activity, then the chances of 0, 1 and 2 voices.
        self._first_frame, self._sums = 0, np.zeros((0, _TRACKS + 3), np.float32)
        self._settled_frames = [0] * _TRACKS
        self._recent: list[Stretch] = []

    def push(self, window: Window | None, *, last: bool) -> tuple[list[Stretch], list[Stretch]]:
        """Takes the latest window. Returns the stretches that have settled, and those that may still change."""
        if window:
            self._add_window(*window)
        end_frame = self._first_frame + len(self._sums)
        stretches = self._stretches()
        settled = [each for each in stretches if last or each.end_frame <= end_frame - _SETTLING_FRAMES]
        for stretch in settled:
            self._settled_frames[stretch.track] = stretch.end_frame
        self._recent = [each for each in self._recent if each.end_frame > end_frame - WINDOW_FRAMES]
        for stretch in (*self._recent, *stretches):
            self._vote(stretch)
        self._recent += settled
        self._forget_before(end_frame - WINDOW_FRAMES)
        return settled, [each for each in stretches if each not in settled]

    def _add_window(self, first_frame: int, voices: Floats, counts: Floats) -> None:
        if first_frame > self._first_frame + len(self._sums) + WINDOW_FRAMES:  # so that a long silence takes no room
            self._first_frame, self._sums = first_frame, self._sums[:0]
        forgotten = max(self._first_frame - first_frame, 0)
        first_frame, voices, counts = first_frame + forgotten, voices[forgotten:], counts[forgotten:]
        at, length = first_frame - self._first_frame, len(voices)
        self._sums = np.pad(self._sums, ((0, max(at + length - len(self._sums), 0)), (0, 0)))
        own = self._sums[at : at + length]
        agreement = _means(own)[:, :_TRACKS].T @ voices
        voices = voices[:, optimize.linear_sum_assignment(agreement, maximize=True)[1]]
        weights = np.minimum(np.minimum(np.arange(length), np.arange(length)[::-1]) + 1, _EDGE_FRAMES)
        own += weights[:, None] * np.hstack([voices, counts])
        self._windows.append((self._window_count, first_frame, voices))
        self._window_count += 1

    def _stretches(self) -> list[Stretch]:
        """Those that have not settled yet, in order of time."""
        means = _means(self._sums)
        counts = (means[:, -2:].sum(axis=1) > 0.5).astype(int) + (means[:, -1] > 0.5)
        claims = ndimage.uniform_filter1d(means[:, :_TRACKS], 5, axis=0)
        for each in self._recent:  # or else a change of mind would find the same speech again, on another track
            first, end = (max(at - self._first_frame, 0) for at in (each.first_frame, each.end_frame))
            claims[first:end, each.track] += 1
        ranks = (-claims).argsort(axis=1).argsort(axis=1)
        speaking, crowded = ranks < counts[:, None], bool(np.sum(counts == 2) > np.sum(counts == 1))
        stretches = []
        for track, settled_frame in enumerate(self._settled_frames):
            fresh = speaking[:, track] & (np.arange(len(counts)) >= settled_frame - self._first_frame)
            for start, end in np.flatnonzero(np.diff(fresh, prepend=False, append=False)).reshape(-1, 2).tolist():
                cuts = [start, *range(start + _STRETCH_FRAMES, end - _STRETCH_FRAMES // 3, _STRETCH_FRAMES), end]
                for a, b in itertools.pairwise(cuts) if end - start >= _LEAST_FRAMES else ():
                    stretches.append(Stretch(track, self._first_frame + a, speaking[a:b].copy(), crowded))
        return sorted(stretches, key=lambda each: each.first_frame)

    def _vote(self, stretch: Stretch) -> None:
        own = ~stretch.tracks | (np.arange(_TRACKS) == stretch.track)
        for number, first_frame, voices in self._windows:
            at = stretch.first_frame - first_frame
            if number not in stretch.votes and 0 <= at <= len(voices) - len(own):
                shares = (voices[at : at + len(own)] * own).mean(axis=0) + 1e-3
                stretch.votes[number] = shares / shares.sum()

    def _forget_before(self, frame: int) -> None:
        if frame > self._first_frame:
            self._first_frame, self._sums = frame, self._sums[frame - self._first_frame :]
        while self._windows and self._windows[0][1] + len(self._windows[0][2]) < frame:
            self._windows.popleft()


def _start_sample(frame: int) -> int:
    return frame * FRAME_SAMPLES + _MARGIN_SAMPLES


def _means(sums: Floats) -> Floats:
    return sums / (sums[:, _TRACKS:].sum(axis=1, keepdims=True) + np.float32(1e-9))


def _levelled(samples: Floats) -> Floats:
    """The model normalises its input too, but that gives way on a very quiet recording."""
    return ((samples - samples.mean()) * (0.05 / (samples.std() + 1e-7))).astype(np.float32)
