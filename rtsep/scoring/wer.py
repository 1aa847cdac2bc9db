"""Word error rates, counted by jiwer and meeteval on words without case or punctuation."""

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence

import jiwer

from rtsep.errors import InputError
from rtsep.events import UNSPACED
from rtsep.scoring.extra import needing_the_score_extra
from rtsep.text.spelling import plain_words

MAX_PERMUTED_TALKERS = 20  # meeteval's limit


def plain(text: str) -> str:
    """Chinese and Japanese have no spaces, so there each character counts as a word."""
    return " ".join(plain_words(re.sub(UNSPACED, r" \g<0> ", text)))


def whisper_normaliser() -> Callable[[str], str]:
    """Whisper's rules for English: no fillers, and one spelling for numbers, titles and contractions."""
    with needing_the_score_extra():
        from whisper_normalizer.english import EnglishTextNormalizer

    return EnglishTextNormalizer()


def word_errors(
    references: Sequence[str], hypotheses: Sequence[str], normalise: Callable[[str], str] = plain
) -> jiwer.WordOutput:
    """Aligns each hypothesis with its reference. The result has the counts of each kind of error, and `wer`."""
    return jiwer.process_words(list(map(normalise, references)), list(map(normalise, hypotheses)))


def counts(errors: jiwer.WordOutput) -> Counter[str]:
    words = errors.hits + errors.substitutions + errors.deletions
    return Counter(words=words, substituted=errors.substitutions, deleted=errors.deletions, inserted=errors.insertions)


def permuted_counts(said: Mapping[str, str], heard: Mapping[str, str], normalise: Callable[[str], str]) -> Counter[str]:
    """Under the match of talkers to streams that gives the fewest errors: cpWER (Watanabe and others, 2020)."""
    with needing_the_score_extra():
        from meeteval.wer import cp_word_error_rate

    if max(len(said), len(heard)) > MAX_PERMUTED_TALKERS:
        raise InputError(f"cpWER takes at most {MAX_PERMUTED_TALKERS} talkers")
    sides = ({name: normalise(text) for name, text in texts.items()} or {"": ""} for texts in (said, heard))
    errors = cp_word_error_rate(*sides, reference_sort=False, hypothesis_sort=False)
    return Counter(
        words=errors.length, substituted=errors.substitutions, deleted=errors.deletions, inserted=errors.insertions
    )


def wer_percent(references: Sequence[str], hypotheses: Sequence[str]) -> float:
    """All errors over all reference words."""
    require_words(references)
    return 100 * word_errors(references, hypotheses).wer


def require_words(references: Sequence[str]) -> None:
    if not any(map(plain_words, references)):
        raise InputError("the reference has no words")


def alignment_report(errors: jiwer.WordOutput) -> str:
    """Each pair that has an error, one text over the other, with S, D or I under each error."""
    return jiwer.visualize_alignment(errors, show_measures=False, line_width=100)
