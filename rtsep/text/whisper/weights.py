"""Reads the weights in a CTranslate2 model, which is the form that every Whisper is kept in."""

import itertools
import struct
from pathlib import Path
from typing import BinaryIO

import ml_dtypes
import numpy as np

from rtsep.arrays import Floats
from rtsep.errors import InputError

_VERSION = 6
_KINDS = (np.float32, np.int8, np.int16, np.int32, np.float16, ml_dtypes.bfloat16)
_INT8_PEAK, _LEAST_PEAK = 127, 1e-30


class Weights:
    """Each is read when it is asked for, so that they are never all in memory."""

    def __init__(self, directory: Path) -> None:
        self._path = directory / "model.bin"
        self._places: dict[str, tuple[type, tuple[int, ...], int]] = {}
        with self._path.open("rb") as file:
            if _number(file, "I") != _VERSION or _text(file) != "WhisperSpec":
                raise InputError("its model.bin is not a Whisper's")
            _number(file, "I")  # the revision
            for _ in range(_number(file, "I")):
                name, shape = _text(file), tuple(_number(file, "I") for _ in range(_number(file, "B")))
                kind, size = _KINDS[_number(file, "B")], _number(file, "I")
                self._places[name] = kind, shape, file.tell()
                file.seek(size, 1)
            for alias, name in [(_text(file), _text(file)) for _ in range(_number(file, "I"))]:
                scales = [ending for ending in ("", "_scale") if name + ending in self._places]
                self._places |= {alias + ending: self._places[name + ending] for ending in scales}

    def __contains__(self, name: str) -> bool:
        return name in self._places

    def layers(self, side: str) -> list[str]:
        """The names of the "encoder" or "decoder" layers, in order."""
        names = (f"{side}/layer_{number}" for number in itertools.count())
        return list(itertools.takewhile(lambda name: f"{name}/ffn/linear_0/weight" in self, names))

    def shape(self, name: str) -> tuple[int, ...]:
        return self._places[name][1]

    def stored(self, name: str) -> np.ndarray:
        kind, shape, offset = self._places[name]
        return np.fromfile(self._path, kind, int(np.prod(shape)), offset=offset).reshape(shape)

    def floats(self, name: str) -> Floats:
        values = self.stored(name).astype(np.float32)
        return (values.T / self.stored(f"{name}_scale")).T if f"{name}_scale" in self else values

    def int8(self, name: str) -> tuple[np.ndarray, Floats]:
        """As `quantised` gives it."""
        if self._places[name][0] is np.int8:
            return self.stored(name), self.stored(f"{name}_scale")
        return quantised(self.floats(name))


def quantised(weight: Floats) -> tuple[np.ndarray, Floats]:
    """Int8, and what each row was multiplied by, as CTranslate2's own converter makes it. `weight` is overwritten."""
    rows = weight.reshape(len(weight), -1)
    peaks = np.maximum(rows.max(axis=1), -rows.min(axis=1))
    scales = np.float32(_INT8_PEAK) / np.where(peaks > _LEAST_PEAK, peaks, np.float32(_INT8_PEAK))
    rows *= scales[:, None]
    return np.rint(rows, out=rows).astype(np.int8).reshape(weight.shape), scales


def _number(file: BinaryIO, kind: str) -> int:
    return struct.unpack(kind, file.read(struct.calcsize(kind)))[0]


def _text(file: BinaryIO) -> str:
    return file.read(_number(file, "H"))[:-1].decode()
