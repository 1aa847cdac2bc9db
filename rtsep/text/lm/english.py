"""The general English trigram model that CMU Sphinx ships in the `pocketsphinx` package.

Only its file is used, and read here, because the package can query the model but not list it. The file is a trie
from each word back through the words before it, with bit-packed records whose numbers index tables of 2¹⁶ values.
"""

import importlib.util
import io
import math
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import DTypeLike

from rtsep.arrays import Indices
from rtsep.errors import InputError
from rtsep.text.lm.ngrams import NgramModel, Ngrams

_HEADER = b"Trie Language Model\x03"
_NATS = np.float32(math.log(1.0001))
_CODE_BITS = 16
_UNIGRAM = np.dtype([("log_prob", "<f4"), ("backoff", "<f4"), ("first_child", "<u4")])


def english_path() -> Path | None:
    """None unless the package is installed."""
    package = importlib.util.find_spec("pocketsphinx")
    return Path(package.origin).parent / "model/en-us/en-us.lm.bin" if package and package.origin else None


def read_english(path: Path) -> NgramModel:
    file = io.BytesIO(path.read_bytes())
    if file.read(len(_HEADER)) != _HEADER:
        raise InputError(f"{path}: not a Sphinx trigram model; --lm-weight 0 does without it")
    word_count, bigram_room, trigram_room, _ = _read(file, "<u4", 4).tolist()
    bigram_probs, bigram_backoffs, trigram_probs = _read(file, "<f4", 3 << _CODE_BITS).reshape(3, -1) * _NATS
    unigrams = _read(file, _UNIGRAM, word_count + 1)
    word_bits = word_count.bit_length()
    bigrams = _unpack(file, bigram_room, [word_bits, _CODE_BITS, _CODE_BITS, trigram_room.bit_length()])
    trigrams = _unpack(file, trigram_room, [word_bits, _CODE_BITS])
    vocabulary = file.read()[4:].decode().split("\0")[:word_count]

    singles = np.arange(word_count, dtype=np.int32)[:, None]
    pairs = _children(singles, unigrams["first_child"], bigrams[0])
    triples = _children(pairs, bigrams[3], trigrams[0])
    by_length = [
        Ngrams(singles, unigrams["log_prob"][:-1] * _NATS, unigrams["backoff"][:-1] * _NATS),
        Ngrams(pairs, bigram_probs[bigrams[2][: len(pairs)]], bigram_backoffs[bigrams[1][: len(pairs)]]),
        Ngrams(triples, trigram_probs[trigrams[1][: len(triples)]], np.zeros(len(triples), np.float32)),
    ]
    return NgramModel.build(vocabulary, by_length)


def _read(file: io.BytesIO, kind: DTypeLike, count: int) -> np.ndarray:
    return np.frombuffer(file.read(np.dtype(kind).itemsize * count), kind)


def _unpack(file: io.BytesIO, count: int, field_bits: list[int]) -> list[Indices]:
    """Each field of `count` records and the one that closes them. Eight spare bytes follow."""
    record_bits = sum(field_bits)
    packed = _read(file, np.uint8, ((count + 1) * record_bits + 7) // 8 + 8)
    from_each_byte = sliding_window_view(packed, 4).view("<u4")[:, 0]
    offsets = np.arange(count + 1, dtype=np.uint32) * record_bits
    fields = []
    for bits in field_bits:
        fields.append(((from_each_byte[offsets // 8] >> offsets % 8) % (1 << bits)).astype(np.int32))
        offsets += bits
    return fields


def _children(parents: Indices, first_children: np.ndarray, older_words: Indices) -> Indices:
    """(P, length) → (C, length + 1): each parent under each of the words that can come before it."""
    repeated = parents.repeat(np.diff(first_children[: len(parents) + 1]), axis=0)
    return np.column_stack([older_words[: len(repeated)], repeated])
