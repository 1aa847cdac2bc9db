"""Keeps what is slow to make, such as a converted model, in the user's cache directory."""

import hashlib
import shutil
from collections.abc import Callable, Iterable
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path

# Raise it whenever anything kept here would be made differently.
_FORMAT = 1


def cached(name: str, sources: Iterable[Path], make: Callable[[Path], None]) -> Path:
    """The directory that `make` fills for `name`, whole or absent, and made again if any of `sources` changes."""
    home = user_cache_path("rtsep") / _digest(name)
    kept = home / _digest([_FORMAT, *((path.stat().st_size, path.stat().st_mtime_ns) for path in sources)])
    if kept.is_dir():
        return kept
    home.mkdir(parents=True, exist_ok=True)
    with FileLock(home / "lock"):
        if not kept.is_dir():
            for outdated in home.glob("*/"):
                shutil.rmtree(outdated)
            draft = home / "draft"
            draft.mkdir()
            try:
                make(draft)
                draft.rename(kept)
            finally:
                shutil.rmtree(draft, ignore_errors=True)
    return kept


def _digest(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:16]
