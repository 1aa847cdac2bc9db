"""Voices on disk: one file each, named for the voice, in one directory."""

import os
import tempfile
import time
import unicodedata
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path

import platformdirs

from rtsep.errors import InputError
from rtsep.voices.archive import read_voice, write_voice
from rtsep.voices.voice import OTHERS, Voice

_ABANDONED_SECONDS = 600
SUFFIX = ".voice"
MAX_NAME_BYTES = 200
BACKGROUND_PATH = Path(__file__).with_name(OTHERS + SUFFIX)


def default_directory() -> Path:
    return platformdirs.user_data_path("rtsep") / "voices"


def check_name(name: str) -> str:
    """`name` in its composed Unicode form, if it is safe as a file name, a topic segment and an item of --talkers."""
    name = unicodedata.normalize("NFC", name)
    unprintable = any(unicodedata.category(letter) in ("Cc", "Cs", "Zl", "Zp") for letter in name)
    if unprintable or any(letter in name for letter in "/\\,"):
        raise InputError(f"the name {name!r} holds a slash, a comma or a control character")
    if not name or name != name.strip() or name.startswith("."):
        raise InputError(f"the name {name!r} is empty, starts with a dot, or starts or ends with a space")
    if len(name.encode()) > MAX_NAME_BYTES:
        raise InputError(f"a name may be at most {MAX_NAME_BYTES} bytes long")
    if name.casefold() == OTHERS:
        raise InputError(f"the name {OTHERS!r} is reserved for anyone who is not enrolled")
    return name


def voice_path(directory: Path, name: str) -> Path:
    return Path(directory, check_name(name) + SUFFIX)


def load_voice(path: Path) -> Voice:
    """The voice in a file; the file's name is the voice's."""
    return read_voice(Path(path), unicodedata.normalize("NFC", Path(path).stem))


@cache
def background_voice() -> Voice:
    """The built-in voice `others`, learned from many talkers by training/background.py."""
    return load_voice(BACKGROUND_PATH)


def save_voice(voice: Voice, directory: Path, *, force: bool = False) -> Path:
    """Writes the voice whole or not at all, for its owner's eyes only. Replacing a voice needs `force`."""
    path = voice_path(directory, voice.name)
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    if path.exists() and not force:
        raise InputError(f"the voice {voice.name!r} exists already; --force replaces it")
    _remove_abandoned_drafts(path.parent)
    descriptor, draft = tempfile.mkstemp(prefix=".", suffix=".draft", dir=directory)
    try:
        with os.fdopen(descriptor, "wb") as file:
            write_voice(voice, file)
            file.flush()
            os.fsync(descriptor)
        Path(draft).replace(path)
    finally:
        Path(draft).unlink(missing_ok=True)
    return path


def _remove_abandoned_drafts(directory: Path) -> None:
    """A writer that was killed leaves one. A recent one may be another enrolment's, still at work."""
    for draft in directory.glob(".*.draft"):
        with suppress(FileNotFoundError):
            if time.time() - draft.stat().st_mtime > _ABANDONED_SECONDS:
                draft.unlink()


def rename_voice(directory: Path, old: str, new: str) -> None:
    source, target = VoiceFolder(directory).path(old), voice_path(directory, new)
    if target.exists():
        raise InputError(f"the voice {new!r} exists already")
    source.rename(target)


def remove_voice(directory: Path, name: str) -> None:
    VoiceFolder(directory).path(name).unlink()


class VoiceFolder(Mapping[str, Voice]):
    """The voices that a directory held when this was made, by name. Each is loaded when first asked for."""

    def __init__(self, directory: Path | None = None) -> None:
        self.directory = Path(directory or default_directory())
        paths = sorted(self.directory.glob(f"[!.]*{SUFFIX}"))
        self._paths = {unicodedata.normalize("NFC", path.stem): path for path in paths}
        self._loaded: dict[str, Voice] = {}

    def __getitem__(self, name: str) -> Voice:
        if name not in self._loaded:
            self._loaded[name] = load_voice(self._paths[name])
        return self._loaded[name]

    def __contains__(self, name: object) -> bool:
        return name in self._paths

    def __iter__(self) -> Iterator[str]:
        return iter(self._paths)

    def __len__(self) -> int:
        return len(self._paths)

    def path(self, name: str) -> Path:
        """Raises InputError if there is no such voice."""
        if path := self._paths.get(unicodedata.normalize("NFC", name)):
            return path
        raise InputError(f"no voice named {name!r} in {self.directory}; `rtsep voices` lists them")

    def require(self, name: str) -> Voice:
        """Raises InputError if there is no such voice."""
        return self[unicodedata.normalize("NFC", self.path(name).stem)]
