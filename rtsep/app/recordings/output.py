"""The files that `separate` and `demo` leave: all of them or none, and never in place of the user's own."""

import contextlib
import shutil
import tempfile
from collections.abc import Collection, Iterator
from pathlib import Path

import numpy as np
import soundfile

from rtsep.errors import InputError
from rtsep.events import Audio
from rtsep.signal.framing import RATE
from rtsep_clients.systems import native_path

# A WAV file holds 4 GB, which is 18.6 hours of floats.
MAX_HOURS = 18
_SOFTWARE_TAG = "rtsep"
_DRAFT_PREFIX = ".rtsep-"


@contextlib.contextmanager
def drafted(directory: Path) -> Iterator[Path]:
    """A hidden folder whose files move into `directory` if the block succeeds. Otherwise nothing is left."""
    if directory.exists() and not directory.is_dir():
        raise InputError(f"{directory}: not a directory")
    with _new_folders_removed_if_empty([directory]):
        directory.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=_DRAFT_PREFIX, dir=directory) as draft:
            yield Path(draft)
            # Streams, events.jsonl, and then the rest: a run that is killed midway is neither taken for finished,
            # nor its transcripts for the user's own.
            for file in sorted(Path(draft).iterdir(), key=lambda file: (file.suffix != ".wav", file.name)):
                file.replace(directory / file.name)


@contextlib.contextmanager
def abandoned_drafts_removed(directories: Collection[Path]) -> Iterator[None]:
    """Tidies up after processes that are killed, within the block, while they have `drafted` these directories."""

    def drafts() -> set[Path]:
        return {draft for directory in directories for draft in directory.glob(f"{_DRAFT_PREFIX}*")}

    earlier = drafts()
    with _new_folders_removed_if_empty(directories):
        try:
            yield
        finally:
            for draft in drafts() - earlier:
                shutil.rmtree(draft, ignore_errors=True)


@contextlib.contextmanager
def _new_folders_removed_if_empty(directories: Collection[Path]) -> Iterator[None]:
    new = {folder for directory in directories for folder in (directory, *directory.parents) if not folder.exists()}
    try:
        yield
    finally:
        for folder in sorted(new, reverse=True):
            with contextlib.suppress(OSError):
                folder.rmdir()


class Streams:
    """`<talker>.wav` for each talker, in floats so that peaks past full scale survive, and silent where absent."""

    def __init__(self, draft: Path, source: Path | None = None) -> None:
        """`draft` comes from `drafted`. The file `source` is never replaced."""
        self._draft = draft
        self._source = source
        self._files: dict[str, soundfile.SoundFile] = {}

    def open(self, talker: str) -> soundfile.SoundFile:
        if talker not in self._files:
            self._check_replaceable(self._draft.parent / f"{talker}.wav")
            with _reporting_failure(self._draft.parent):
                file = soundfile.SoundFile(native_path(self._draft / f"{talker}.wav"), "w", RATE, 1, "FLOAT")
            file.software = _SOFTWARE_TAG
            self._files[talker] = file
        return self._files[talker]

    def write(self, audio: Audio) -> None:
        file = self.open(audio.talker)
        with _reporting_failure(self._draft.parent):
            _pad(file, audio.start_sample)
            file.write(audio.samples)

    def finish(self, talker: str, length_samples: int) -> None:
        """Ends a stream with as much silence as brings it to `length_samples`."""
        with self.open(talker) as file, _reporting_failure(self._draft.parent):
            _pad(file, length_samples)

    def close(self) -> None:
        """Deletes the streams that were not finished."""
        for talker, file in self._files.items():
            if not file.closed:
                file.close()
                (self._draft / f"{talker}.wav").unlink()

    def _check_replaceable(self, path: Path) -> None:
        """ann.wav may well be the recording that Ann was enrolled from."""
        if not path.exists():
            return
        if self._source and path.samefile(self._source):
            raise InputError(f"{path} is the input and would be replaced; choose another --out")
        with contextlib.suppress(soundfile.LibsndfileError), soundfile.SoundFile(native_path(path)) as earlier:
            if earlier.software.startswith(_SOFTWARE_TAG):
                return
        raise InputError(f"{path} is not from an earlier run and would be replaced; move it or choose another --out")


def _pad(file: soundfile.SoundFile, length_samples: int) -> None:
    while (missing := length_samples - file.frames) > 0:
        file.write(np.zeros(min(missing, RATE), np.float32))


@contextlib.contextmanager
def _reporting_failure(directory: Path) -> Iterator[None]:
    try:
        yield
    except (soundfile.LibsndfileError, AssertionError) as error:  # soundfile asserts that it wrote every sample
        raise InputError(f"{directory}: cannot write a stream; is the disk full?") from error
