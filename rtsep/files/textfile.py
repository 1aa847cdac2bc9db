"""Reads the text files that users write: grammars, transcripts, hot words and the like."""

from pathlib import Path

from rtsep.errors import InputError


def read_text(path: Path, limit_bytes: int = 64_000_000) -> str:
    """UTF-8, with or without a byte-order mark; every kind of line end becomes a newline."""
    try:
        if path.stat().st_size > limit_bytes:
            raise InputError(f"{path}: larger than the limit of {limit_bytes / 1e6:g} MB")
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}:{line}: not UTF-8 text; save it as UTF-8") from error
