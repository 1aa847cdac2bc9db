"""Packs the code and the data for a run into one small zip file, for a machine with a GPU and no network."""

import argparse
import io
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile

import numpy as np
import soundfile
from huggingface_hub import constants
from tqdm import tqdm

import rtsep_clients
from rtsep.diarisation import segmentation
from rtsep.errors import InputError
from rtsep.signal.framing import RATE
from training.data.folders import DataFolder, data_folder, paths_in
from training.data.talkers import reader_folders, recordings_in

# All that the trainers import besides torch, numba, NumPy, SciPy, onnx, ONNX Runtime and huggingface_hub.
LIBRARIES = (
    "cffi", "filelock", "kaldi-native-fbank", "msgpack", "platformdirs", "psutil", "pycparser", "pyzmq", "soundfile",
    "soxr", "tqdm", "typing-extensions",
)  # fmt: skip
_ROOT, _DATA = Path(__file__).parents[1], paths_in(Path("data"))
_COMPRESSION = 0.96  # Opus at 16 kbit/s
_READER_SECONDS = {False: 180, True: 120}  # in training and in development
_NOISE_SECONDS, _VOCAL_SECONDS, _VOCALISTS = 30, 30, 96
_LISTING_BYTES, _HEADER_BYTES = 46, 512  # for a file in a zip's index, besides its name; and more than a new one's take


class _Sound(NamedTuple):
    name: Path  # in the pack
    paths: list[Path]
    seconds: float  # at most


def pack(options: argparse.Namespace, archive: ZipFile) -> int:
    """The crowd comes last, the longest recordings first, for as long as there is room. Returns how many fitted."""
    for package in (_ROOT / "rtsep", _ROOT / "training", Path(rtsep_clients.__path__[0])):
        _add_tree(archive, package, Path(package.name))
    diariser = segmentation.model_file()  # a call's scenes need it
    archive.write(diariser, "hub" / diariser.relative_to(constants.HF_HUB_CACHE))
    if options.python:
        _add_libraries(archive, options.python)
    if options.checkpoint:  # with the best weights so far, which lie beside it
        best = (path for path in options.checkpoint.parent.iterdir() if path.suffix in (".npz", ".onnx"))
        for path in (options.checkpoint, *best):
            archive.write(path, Path("build", path.parent.name, path.name))
    _add_tree(archive, options.data.rooms, _DATA.rooms)
    archive.write(options.data.turns, _DATA.turns)
    for name, opus in _encoded(_sounds(options.data)):
        if not _add_sound(archive, name, opus, options.mib):
            raise _too_small(options.mib)
    count = 0
    for name, opus in _encoded(_crowd(options.data, options.speaker_seconds)):
        if not _add_sound(archive, name, opus, options.mib):
            break
        count += 1
    if not count:
        raise _too_small(options.mib)
    return count


def _too_small(mib: float) -> InputError:
    return InputError(f"{mib:g} MiB leave no room for the crowd; raise --mib")


def _add_sound(archive: ZipFile, name: Path, opus: bytes, most_mib: float) -> bool:
    """Returns whether there was room."""
    size = archive.start_dir + sum(_LISTING_BYTES + len(each.encode()) for each in archive.namelist())
    if fits := size + _HEADER_BYTES + len(opus) <= most_mib * 2**20:
        archive.writestr(name.as_posix(), opus, ZIP_STORED)
    return fits


def _add_tree(archive: ZipFile, folder: Path, name: Path) -> None:
    for path in sorted(folder.rglob("*")):
        if path.is_file() and "__pycache__" not in path.parts:
            archive.write(path, name / path.relative_to(folder))


def _add_libraries(archive: ZipFile, python: str) -> None:
    """For that Python, on x86-64 Linux."""
    platforms = ["--platform=manylinux_2_28_x86_64", "--platform=manylinux2014_x86_64"]
    wanted = ["--no-deps", "--only-binary=:all:", f"--python-version={python}", *platforms, *LIBRARIES]
    with tempfile.TemporaryDirectory() as folder:
        if subprocess.run(
            [sys.executable, "-m", "pip", "install", "--quiet", f"--target={folder}", *wanted]
        ).returncode:
            raise InputError(f"pip could not fetch the libraries for Python {python}")
        _add_tree(archive, Path(folder), Path())


def _sounds(data: DataFolder) -> Iterator[_Sound]:
    """All but the crowd's."""
    for development, seconds in _READER_SECONDS.items():
        for folder in reader_folders(data.readers, development):
            yield _Sound(_DATA.readers / folder.name / "0.opus", recordings_in(folder), seconds)
    for path in recordings_in(data.noise):
        yield _Sound(_DATA.noise / f"{path.stem}.opus", [path], _NOISE_SECONDS)
    for path in recordings_in(data.vocal)[:_VOCALISTS]:
        yield _Sound(_DATA.vocal / f"{path.stem}.opus", [path], _VOCAL_SECONDS)


def _crowd(data: DataFolder, seconds: float) -> list[_Sound]:
    folders = (path for path in sorted(data.crowd.iterdir()) if path.is_dir())
    sounds = [_Sound(_DATA.crowd / folder.name / "0.opus", recordings_in(folder), seconds) for folder in folders]
    return sorted(sounds, key=lambda sound: -sum(soundfile.info(path).frames for path in sound.paths))


def _encoded(sounds: Iterable[_Sound]) -> Iterator[tuple[Path, bytes]]:
    """On every core, since one encodes an hour in over a minute."""
    threads = ThreadPoolExecutor(os.cpu_count())
    try:
        yield from tqdm(threads.map(_opus, sounds), "recordings", disable=None)
    finally:
        threads.shutdown(cancel_futures=True)


def _opus(sound: _Sound) -> tuple[Path, bytes]:
    samples, wanted = np.zeros(0, np.float32), round(sound.seconds * RATE)
    for path in sound.paths:
        if len(samples) < wanted:
            samples = np.append(samples, soundfile.read(path, wanted - len(samples), dtype="float32")[0])
    soundfile.write(file := io.BytesIO(), samples, RATE, "OPUS", format="OGG", compression_level=_COMPRESSION)
    return sound.name, file.getvalue()


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("data", type=data_folder, help="the folder that training.prepare made")
    add("out", type=Path, help="the zip file to make")
    add("--mib", type=float, default=64, help="its greatest size")
    add("--speaker-seconds", type=float, default=60, help="of each speaker of the crowd; with less, more of them fit")
    add("--python", metavar="3.N", help="add the small libraries that training needs, for the machine's Python")
    add("--checkpoint", type=Path, help="of a run that is to go on there, such as build/refiner/checkpoint.pt")
    options = parser.parse_args(arguments)

    draft = options.out.with_name(f"{options.out.name}.draft")
    try:
        options.out.parent.mkdir(parents=True, exist_ok=True)
        with ZipFile(draft, "w", ZIP_DEFLATED, strict_timestamps=False) as archive:
            count = pack(options, archive)
        draft.replace(options.out)
    except (InputError, OSError) as error:
        raise SystemExit(str(error)) from None
    finally:
        draft.unlink(missing_ok=True)
    print(f"{options.out}: {options.out.stat().st_size / 2**20:.1f} MiB, with {count} speakers of the crowd")


if __name__ == "__main__":
    main()
