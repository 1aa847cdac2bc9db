"""What the page can do only with the engine's libraries. `rtsep listen` and `rtsep open` supply it."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from rtsep_clients.meetings.archive import Archive
from rtsep_clients.meetings.document import Document
from rtsep_clients.meetings.exports import Minutes
from rtsep_clients.meetings.meeting import Meeting
from rtsep_clients.meetings.stretches import KeptStretch


class Sound(Protocol):
    def talkers(self) -> Collection[str]:
        """The names under which the streams were made."""

    def wav(self, stretch: KeptStretch) -> bytes:
        """Cut short where the sound ends. Raises ClientError if none of it is kept."""


class SoundMemory(Sound, Protocol):
    def hear(self, talker: str, start_sample: int, pcm: bytes) -> None:
        """Never waits. It replaces what was heard of the same moments, if they are recent."""


class VoiceChange(NamedTuple):
    """A sentence on what became of someone's voice, and how to take that back."""

    message: str
    undo: Callable[[], object] = lambda: None


class Voices(Protocol):
    """The stored ones. Every method waits for the disk."""

    def names(self) -> list[str]: ...

    def rename(self, old: str, new: str) -> None: ...

    def forget(self, name: str) -> None: ...

    def name(self, old: str, new: str, sound: Any, alone: list[KeptStretch], *, add: bool = False) -> VoiceChange:
        """Stores the voice of someone who has just been named, from the `Sound` of when they spoke `alone`."""


class Studio(Protocol):
    @property
    def voices(self) -> Voices: ...

    def new_memory(self) -> SoundMemory: ...

    def open(self, path: Path) -> Document:
        """A record, or a folder that `rtsep separate` wrote."""

    def sound_of(self, document: Document) -> Sound | None: ...

    def sound_beside(self, record_path: Path, meeting: Meeting) -> Sound | None:
        """What has been saved so far of a meeting that is going on."""

    def folders(self, directory: Path) -> dict[Path, dict[str, Any]]:
        """Those there that `rtsep separate` wrote, each with its `began_ms` and its `summary`."""

    def word(self, minutes: Minutes) -> bytes: ...

    def alike(self, sound: Any, examples: list[KeptStretch], candidates: list[KeptStretch]) -> list[int]:
        """The places of the candidates that sound more like the examples than like the other candidates."""

    def transcription(self, recording: Path, out: Path) -> list[str]:
        """A command that draws its progress on stderr, and ends that with one line if it fails."""


@dataclass(frozen=True)
class Extras:
    """`archive` is listed and takes dropped files, `opened` is listed besides, and `end()` stops the daemon."""

    studio: Studio | None = None
    archive: Archive | None = None
    opened: Path | None = None
    end: Callable[[], object] | None = None
