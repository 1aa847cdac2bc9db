"""Estimates an n-gram model from text, with interpolated Kneser-Ney smoothing (Chen and Goodman, 1998)."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable

from rtsep.errors import InputError
from rtsep.text.lm.arpa import Listing
from rtsep.text.lm.ngrams import SENTENCE_END, SENTENCE_START, UNKNOWN
from rtsep.text.spelling import plain_words

Ngram = tuple[str, ...]
_NEVER = 1e-99


def estimate(texts: Iterable[str], order: int) -> Listing:
    """A line end, or a full stop, question mark or exclamation mark before a space, ends a sentence."""
    sentences = (plain_words(sentence) for text in texts for sentence in re.split(r"[.?!]\s|\n", text))
    counts = _counts(filter(None, sentences), order)
    if not counts[0]:
        raise InputError("the text has no words")
    probabilities: dict[Ngram, float] = {(): 0.0}
    backoffs: dict[Ngram, float] = {}
    for counted in counts:
        discount = _discount(counted)
        totals, kinds = defaultdict[Ngram, int](int), defaultdict[Ngram, int](int)
        for ngram, count in counted.items():
            totals[ngram[:-1]] += count
            kinds[ngram[:-1]] += 1
        backoffs |= {context: discount * kinds[context] / total for context, total in totals.items()}
        for ngram, count in counted.items():
            context = ngram[:-1]
            probabilities[ngram] = (count - discount) / totals[context] + backoffs[context] * probabilities[ngram[1:]]
    # What the discount takes from the single words all goes to words that the text never used.
    probabilities |= {(UNKNOWN,): backoffs[()], (SENTENCE_START,): _NEVER}
    listed = [[*counts[0], (UNKNOWN,), (SENTENCE_START,)], *filter(None, counts[1:])]
    return [
        {ngram: (math.log10(probabilities[ngram]), math.log10(backoffs.get(ngram, 1))) for ngram in ngrams}
        for ngrams in listed
    ]


def _counts(sentences: Iterable[list[str]], order: int) -> list[Counter[Ngram]]:
    """By length. The longest n-grams and those that open a sentence count uses; others count the words they follow."""
    counts = [Counter[Ngram]() for _ in range(order)]
    for sentence in sentences:
        words = (SENTENCE_START, *sentence, SENTENCE_END)
        for end in range(2, len(words) + 1):
            ngram = words[max(0, end - order) : end]
            counts[len(ngram) - 1][ngram] += 1
    for length in range(order - 1, 0, -1):
        counts[length - 1].update(ngram[1:] for ngram in counts[length])
    return counts


def _discount(counted: Counter[Ngram]) -> float:
    """Ney's n₁ / (n₁ + 2n₂), with one of each added so that a tiny text still gives a value between 0 and 1."""
    frequencies = Counter(counted.values())
    once, twice = frequencies[1] + 1, frequencies[2] + 1
    return once / (once + 2 * twice)
