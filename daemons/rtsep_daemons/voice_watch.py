"""Notices voices that are enrolled, changed or removed while the daemon runs, and loads them off the audio path."""

import logging
import threading
from collections import deque
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from rtsep.errors import InputError
from rtsep.voices.store import VoiceFolder
from rtsep.voices.voice import Voice

_PERIOD_SECONDS = 1.0

log = logging.getLogger(__name__)


class VoiceWatch:
    """`folder` is what the engine starts from. A file that cannot be loaded leaves that name's voice as it was."""

    def __init__(self, directory: Path) -> None:
        self.folder = VoiceFolder(directory)
        self._stamps = _stamps(self.folder)
        self._voices: dict[str, Voice] = {}
        self._changed: deque[Mapping[str, Voice]] = deque(maxlen=1)
        self._closing = threading.Event()
        self._looking = threading.Lock()

    def start(self) -> None:
        threading.Thread(target=self._watch, name="voices", daemon=True).start()

    def take(self) -> Mapping[str, Voice] | None:
        """All the voices, loaded, if they have changed since the last call."""
        return self._changed.pop() if self._changed else None

    def look(self) -> None:
        """For a thread that has just changed the directory, and need not wait for that to be noticed."""
        with self._looking, suppress(OSError):  # the directory cannot be read just now: the next look will tell
            self._look()

    def close(self) -> None:
        self._closing.set()

    def _watch(self) -> None:
        while not self._closing.wait(_PERIOD_SECONDS):
            self.look()

    def _look(self) -> None:
        folder = VoiceFolder(self.folder.directory)
        stamps = _stamps(folder)
        if stamps == self._stamps:
            return
        voices = {}
        for name in folder:
            if stamps[name] != self._stamps.get(name):
                try:
                    voices[name] = folder[name]
                    log.info("loaded the voice %r", name)
                except InputError as error:
                    log.warning("%s", error)
            if name not in voices and (known := self._known(name)):
                voices[name] = known
        self._stamps, self._voices = stamps, voices
        self._changed.append(voices)

    def _known(self, name: str) -> Voice | None:
        with suppress(InputError):
            return self._voices.get(name) or self.folder.get(name)
        return None


def _stamps(folder: VoiceFolder) -> dict[str, tuple[int, ...]]:
    return {name: stamp(folder.path(name)) for name in folder}


def stamp(path: Path) -> tuple[int, ...]:
    """Empty for a dangling link, or a file that has just gone."""
    try:
        file = path.stat()
    except OSError:
        return ()
    return file.st_ino, file.st_size, file.st_mtime_ns
