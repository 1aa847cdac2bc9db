"""The voice file: a NumPy .npz archive of plain arrays, described in docs/design.md."""

import zipfile
from pathlib import Path
from typing import IO, Any

import numpy as np

from rtsep.arrays import Floats
from rtsep.errors import InputError
from rtsep.voiceprint.shape import BANDS, DIMENSIONS
from rtsep.voices.voice import (
    BAND_WIDTHS,
    SIGNATURE_COMPONENTS,
    SIGNATURE_FEATURES,
    STATES,
    Band,
    Excerpt,
    Signature,
    Voice,
)

FORMAT_VERSION = 2
MAX_UNPACKED_BYTES = 256_000_000
_LESSON = "lesson/"


def write_voice(voice: Voice, file: IO[bytes]) -> None:
    arrays: dict[str, Any] = {"format_version": FORMAT_VERSION, "speech_seconds": voice.speech_seconds}
    for number, band in enumerate(voice.bands):
        arrays |= {f"band{number}/{part}": array for part, array in vars(band).items()}
    arrays |= {f"signature/{part}": array for part, array in vars(voice.signature).items()}
    if voice.excerpt:
        arrays |= {f"excerpt/{part}": array for part, array in vars(voice.excerpt).items()}
    arrays |= {_LESSON + key: array for key, array in voice.lessons.items()}
    np.savez_compressed(file, allow_pickle=False, **arrays)


def read_voice(path: Path, name: str) -> Voice:
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
                raise InputError(f"{path}: larger than the limit of {MAX_UNPACKED_BYTES // 10**6} MB for a voice")
        with np.load(path, allow_pickle=False) as arrays:
            if (version := int(arrays["format_version"])) > FORMAT_VERSION:
                raise InputError(f"{path}: voice format {version} needs a newer rtsep")
            bands = tuple(_band(arrays, f"band{number}/", width) for number, width in enumerate(BAND_WIDTHS))
            lessons = {key.removeprefix(_LESSON): arrays[key] for key in arrays if key.startswith(_LESSON)}
            return Voice(name, float(arrays["speech_seconds"]), bands, _signature(arrays), lessons, _excerpt(arrays))
    except InputError:
        raise
    except FileNotFoundError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    except Exception as error:  # a damaged archive can fail anywhere in zipfile, zlib or NumPy's header parser
        raise InputError(f"{path}: not a readable voice file ({error})") from error


def _band(arrays: Any, prefix: str, width: int) -> Band:
    return Band(
        means=_checked(arrays, prefix + "means", -100, STATES, width),
        variances=_checked(arrays, prefix + "variances", 0.01, STATES, width),
        frames=_checked(arrays, prefix + "frames", 0.01, STATES),
        successions=_checked(arrays, prefix + "successions", 0, STATES, STATES),
    )


def _signature(arrays: Any) -> Signature:
    components, features = SIGNATURE_COMPONENTS, SIGNATURE_FEATURES
    signature = Signature(
        frames=_checked(arrays, "signature/frames", 0.01, components),
        means=_checked(arrays, "signature/means", -1e3, components, features),
        covariances=_checked(arrays, "signature/covariances", -1e6, components, features, features),
    )
    np.linalg.cholesky(signature.covariances)  # raises a ValueError unless they are covariances
    return signature


def _excerpt(arrays: Any) -> Excerpt | None:
    if "excerpt/features" not in arrays:
        return None
    features = arrays["excerpt/features"]
    if features.dtype != np.uint8 or features.shape[1:] != (BANDS,):
        raise ValueError("excerpt/features is out of shape or range")
    voiceprints = _checked(arrays, "excerpt/voiceprints", -1, 2, DIMENSIONS)
    return Excerpt(features, voiceprints, int(arrays["excerpt/checksum"]))


def _checked(arrays: Any, key: str, least: float, *shape: int) -> Floats:
    with np.errstate(over="ignore"):  # what overflows is refused below
        array = arrays[key].astype(np.float32, "C", "same_kind")
    if array.shape != shape or not ((array >= least) & (array < 1e12)).all():
        raise ValueError(f"{key} is out of shape or range")
    return array
