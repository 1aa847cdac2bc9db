"""The tokens of a CTC model."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Alphabet:
    """`letters[token]` is in lower case, and empty for the blank, the separator of words, and unused markers."""

    letters: tuple[str, ...]
    blank: int
    separator: int
