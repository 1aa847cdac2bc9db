"""A back-off n-gram language model, as the hashed tables that the beam search reads."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from rtsep.arrays import Floats, Indices
from rtsep.text.lm.beam_kernel import ENTRY, Hashes, Records, fold

SENTENCE_START, SENTENCE_END, UNKNOWN = "<s>", "</s>", "<unk>"
# For a model that does not list <unk>.
_UNKNOWN_LOG_PROB = -5.0
_MAX_LETTERS = 64


class Ngrams(NamedTuple):
    """The n-grams of one length, in natural logs. `words` is (count, length), oldest first, in a vocabulary."""

    words: Indices
    log_probs: Floats
    backoffs: Floats


@dataclass(frozen=True)
class NgramModel:
    """`prefixes` gives each beginning of a word the probability of its commonest completion."""

    prefixes: Records
    ngrams: Records
    order: int
    unknown_log_prob: float

    @staticmethod
    def build(vocabulary: Sequence[str], by_length: Sequence[Ngrams]) -> "NgramModel":
        """Case is ignored. Of n-grams that differ only in case, the commonest counts."""
        vocabulary = [word.lower() for word in vocabulary]
        hashes = spelling_hashes(vocabulary)
        keys = []
        for ngrams in by_length:
            key = hashes[ngrams.words[:, -1], -1]
            for older in ngrams.words.T[-2::-1]:
                key = fold(key, hashes[older, -1])
            keys.append(key)
        _, log_probs, backoffs = zip(*by_length, strict=True)
        unigrams = by_length[0]
        unknown = unigrams.log_probs[np.array(vocabulary, object)[unigrams.words[:, 0]] == UNKNOWN]
        return NgramModel(
            table(hashes[unigrams.words[:, 0]].ravel(), unigrams.log_probs.repeat(hashes.shape[1])),
            table(np.concatenate(keys), np.concatenate(log_probs), np.concatenate(backoffs)),
            len(by_length),
            float(unknown[0]) if len(unknown) else _UNKNOWN_LOG_PROB,
        )

    @staticmethod
    def load(directory: Path) -> "NgramModel":
        order, unknown_log_prob = np.load(directory / "scalars.npy").tolist()
        prefixes, ngrams = (np.load(directory / f"{name}.npy", mmap_mode="r") for name in ("prefixes", "ngrams"))
        return NgramModel(prefixes, ngrams, int(order), unknown_log_prob)

    def save(self, directory: Path) -> None:
        np.save(directory / "scalars.npy", [self.order, self.unknown_log_prob])
        np.save(directory / "prefixes.npy", self.prefixes)
        np.save(directory / "ngrams.npy", self.ngrams)


def spelling_hashes(words: Sequence[str]) -> Hashes:
    """(words, letters): the hash of each beginning of each word. A word's own hash fills the rest of its row."""
    longest = min(max(map(len, words), default=1), _MAX_LETTERS)
    codes = np.array(words, f"U{longest}").view(np.uint32).reshape(len(words), longest).astype(np.uint64)
    hashed = np.zeros(len(words), np.uint64)
    for column in codes.T:
        column[:] = hashed = np.where(column > 0, fold(hashed, column), hashed)
    return codes


def table(keys: Hashes, log_probs: Floats | float = 0.0, backoffs: Floats | float = 0.0) -> Records:
    """Sorted by key, with the likeliest entry for each."""
    entries = np.empty(len(keys), ENTRY)
    entries["key"], entries["log_prob"], entries["backoff"] = keys, log_probs, backoffs
    entries = entries[np.lexsort((-entries["log_prob"], keys))]
    first = np.ones(len(entries), bool)
    first[1:] = entries["key"][1:] != entries["key"][:-1]
    return entries[first]
